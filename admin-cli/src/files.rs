//! Files that a reader sees whole or not at all. Errors name the `flag` that chose the place.

use std::{
    fs::{self, Permissions},
    io::{self, ErrorKind, Write},
    os::unix::fs::{MetadataExt, PermissionsExt, fchown},
    path::Path,
};

use tempfile::NamedTempFile;

use crate::error::{Error, Result};

pub const PRIVATE: u32 = 0o600;
pub const PUBLIC: u32 = 0o644;

/// The file keeps its owner, so that a node can still read a key that root has renewed.
pub fn replace(path: &Path, text: &str, mode: u32, flag: &str) -> Result {
    let replace = || {
        let draft = draft(path, text, mode)?;
        fchown(&draft, fs::metadata(path).ok().map(|old| old.uid()), None)?;
        io::Result::Ok(draft.persist(path)?)
    };
    replace().map(drop).map_err(|error| unwritable(path, flag, &error))
}

/// Leaves a file that exists as it is, even one that another process has only just made.
pub fn create(path: &Path, text: &str, mode: u32, flag: &str) -> Result {
    match draft(path, text, mode).map_err(|error| unwritable(path, flag, &error))?.persist_noclobber(path) {
        Err(lost) if lost.error.kind() != ErrorKind::AlreadyExists => Err(unwritable(path, flag, &lost.error)),
        _ => Ok(()),
    }
}

pub fn read(path: &Path) -> Result<String> {
    let unreadable = |error| format!("cannot read {}: {error}; run this as the file's owner", path.display());
    let bytes = fs::read(path).map_err(|error| Error::Failed(unreadable(error)))?;
    Ok(encoding_rs::UTF_8.decode(&bytes).0.into_owned())
}

fn draft(path: &Path, text: &str, mode: u32) -> io::Result<NamedTempFile> {
    let folder = path.parent().unwrap_or(Path::new("."));
    fs::create_dir_all(folder)?;
    let mut draft = NamedTempFile::new_in(folder)?;
    draft.write_all(text.as_bytes())?;
    draft.as_file().set_permissions(Permissions::from_mode(mode))?;
    draft.as_file().sync_all()?;
    Ok(draft)
}

fn unwritable(path: &Path, flag: &str, error: &io::Error) -> Error {
    Error::Failed(format!("cannot write {}: {error}; give {flag} a place that you may write to", path.display()))
}
