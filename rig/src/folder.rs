use std::ops::Deref;
use std::path::Path;

use tempfile::TempDir;

use crate::tether::Tether;

/// A folder under `$TMPDIR`, removed on drop.
pub struct Folder {
    folder: TempDir,
    _tether: Tether,
}

impl Folder {
    pub fn create() -> Self {
        let folder = TempDir::with_prefix("tierce-").expect("cannot create a folder under $TMPDIR");
        // The pause lets the processes that write here die first.
        let tether = Tether::new(r#"sleep 2; rm -rf -- "$1""#, folder.path());
        Self { folder, _tether: tether }
    }
}

impl Deref for Folder {
    type Target = Path;

    fn deref(&self) -> &Path {
        self.folder.path()
    }
}
