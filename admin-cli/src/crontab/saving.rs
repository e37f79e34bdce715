//! Writing an import's files, and none of them if one would replace something else.

use std::{
    fs,
    path::{self, Path, PathBuf},
};

use crate::{
    error::{Error, Result},
    files,
};

pub struct File<'a> {
    /// The flag that names it.
    pub flag: &'a str,
    pub path: &'a Path,
    pub text: &'a str,
    pub mode: u32,
}

pub fn save(files: &[File], crontab: &Path, force: bool) -> Result {
    let mut taken = vec![place(crontab)];
    for File { flag, path, text, .. } in files {
        let refuse = |why: &str| Err(Error::Input(format!("nothing was written, since {} {why}", path.display())));
        if *path == Path::new("-") || path.exists() && !path.is_file() {
            return refuse(&format!("is not a plain file; give {flag} a file's name"));
        }
        if taken.contains(&place(path)) {
            return refuse(&format!("is named twice; give {flag} another name"));
        }
        if !force && path.exists() && !fs::read(path).is_ok_and(|old| old.is_empty() || old == text.as_bytes()) {
            return refuse(&format!("holds something else; give {flag} another name, or --force to replace it"));
        }
        taken.push(place(path));
    }
    files.iter().try_for_each(|file| files::replace(&place(file.path), file.text, file.mode, file.flag))
}

/// Where a name leads, whether or not a file is there.
fn place(path: &Path) -> PathBuf {
    path.canonicalize().or_else(|_| path::absolute(path)).unwrap_or_else(|_| path.into())
}
