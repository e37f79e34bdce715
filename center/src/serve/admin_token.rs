//! Finds or makes the admin token.

use std::{
    fs::{self, File},
    io::{self, Write},
    path::Path,
};

use tempfile::NamedTempFile;
use uuid::Uuid;

use crate::{
    api::{ADMIN, Access},
    serve::Error,
    store::Store,
};

/// The hash of the token that the node accepts. One that the operator gives is the only one, and is stored nowhere.
pub async fn hash(given: Option<&str>, store: &Store, data_dir: &Path) -> Result<Vec<u8>, Error> {
    if let Some(token) = given.map(str::trim) {
        if token.is_empty() || !token.bytes().all(|byte| byte.is_ascii_graphic()) {
            return Err(Error::Setting(
                "TIERCE_ADMIN_TOKEN must be visible ASCII with no spaces; unset it to have one made".into(),
            ));
        }
        return Ok(Access::hash(token));
    }
    let path = data_dir.join("admin.token");
    let unwritable = |error| Error::Io(format!("cannot write {}", path.display()), error);
    let mut is_new = false;
    if store.token_hash(ADMIN).await?.is_none() {
        // The file comes first and is never replaced, so neither a crash nor a second database can lose a token.
        is_new = read(&path).is_none() && make(&path).map_err(unwritable)?;
        let token = read(&path).ok_or_else(|| {
            Error::Setting(format!("{} is empty or cannot be read; delete it to have a token made", path.display()))
        })?;
        store.add_token(ADMIN, &Access::hash(&token)).await?;
    }
    let hash = store.token_hash(ADMIN).await?.unwrap_or_default();
    if read(&path).is_some_and(|token| Access::hash(&token) == hash) {
        tracing::info!("the admin token is in {}", path.display());
        return Ok(hash);
    }
    if is_new {
        // Another node was first, and a token that opens nothing would only mislead.
        fs::remove_file(&path).map_err(unwritable)?;
    }
    tracing::warn!(
        "{} does not hold this database's admin token, which its first node has; \
         if that is lost, start with TIERCE_ADMIN_TOKEN set",
        path.display()
    );
    Ok(hash)
}

fn read(path: &Path) -> Option<String> {
    fs::read_to_string(path).ok().map(|token| token.trim().to_owned()).filter(|token| !token.is_empty())
}

/// Says whether it made the file. Nodes that share a data folder may all try at once.
fn make(path: &Path) -> io::Result<bool> {
    let folder = path.parent().unwrap_or(Path::new("."));
    // For its owner alone.
    let mut draft = NamedTempFile::new_in(folder)?;
    writeln!(draft, "tierce_{}{}", Uuid::new_v4().simple(), Uuid::new_v4().simple())?;
    draft.as_file().sync_all()?;
    match draft.persist_noclobber(path) {
        Ok(_) => File::open(folder)?.sync_all().map(|()| true),
        Err(lost) if lost.error.kind() == io::ErrorKind::AlreadyExists => Ok(false),
        Err(failed) => Err(failed.error),
    }
}
