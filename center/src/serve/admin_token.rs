//! Gives a database its admin token, or a new one.

use std::{
    fs::{self, File},
    io::{self, Write},
    path::Path,
};

use jiff::Timestamp;
use tempfile::NamedTempFile;

use super::{Error, identity, locate};
use crate::{
    model::{ADMIN, hash_token},
    node::{AdminFrom, new_secret},
    store::Store,
};

const FILE: &str = "admin.token";

/// Makes `given` the admin token, or with none given and none ever stored, the one in the data folder.
pub async fn provide(given: Option<&str>, store: &Store, data_dir: &Path) -> Result<(), Error> {
    let Some(token) = given.map(str::trim) else { return provide_from_file(store, &data_dir.join(FILE)).await };
    if token.is_empty() || !token.bytes().all(|byte| byte.is_ascii_graphic()) {
        let rule = "TIERCE_ADMIN_TOKEN must be visible ASCII with no spaces; unset it to have one made";
        return Err(Error::Setting(rule.into()));
    }
    if !set(store, token, AdminFrom::Variable).await? {
        tracing::warn!("TIERCE_ADMIN_TOKEN is ignored, as it was revoked or is another token; unset or change it");
    }
    Ok(())
}

/// Replaces the admin token of a center that may be running, and returns the new one.
/// It is also written to the data folder, if that has a token or is the database's.
pub async fn reset_admin_token(
    database: Option<&str>,
    data_dir: &Path,
    allows_cleartext: bool,
) -> Result<String, Error> {
    let store = Store::visit(&locate(database, data_dir, allows_cleartext)?, &identity::new_id()).await?;
    let (token, path) = (new_secret(), data_dir.join(FILE));
    let was_its_own = match read(&path) {
        Some(old) => store.tokens().await?.iter().any(|stored| stored.hash == hash_token(&old)),
        None => database.is_none(),
    };
    set(&store, &token, AdminFrom::Reset).await?;
    store.close().await;
    if was_its_own && let Err(error) = draft(&path, &token).and_then(|draft| Ok(draft.persist(&path)?)) {
        tracing::warn!("{} was not replaced: {error}", path.display());
    }
    Ok(token)
}

async fn provide_from_file(store: &Store, path: &Path) -> Result<(), Error> {
    let unwritable = |error| Error::Io(format!("cannot write {}", path.display()), error);
    let mut is_new = false;
    if store.tokens().await?.is_empty() {
        // The file comes first and is never replaced, so neither a crash nor a second database can lose a token.
        is_new = read(path).is_none() && make(path).map_err(unwritable)?;
        let token = read(path).ok_or_else(|| {
            Error::Setting(format!("{} is empty or cannot be read; delete it to have a token made", path.display()))
        })?;
        set(store, &token, AdminFrom::File).await?;
    }
    let admin = store.tokens().await?.into_iter().find(|token| token.caller.as_str() == ADMIN && !token.is_revoked());
    if admin.is_some_and(|admin| read(path).is_some_and(|token| hash_token(&token) == admin.hash)) {
        tracing::info!("the admin token is in {}", path.display());
        return Ok(());
    }
    if is_new {
        // Another node was first, and a token that opens nothing would only mislead.
        fs::remove_file(path).map_err(unwritable)?;
    }
    tracing::info!(
        "{} does not hold this database's admin token; if that is lost, run `tierce token reset-admin`",
        path.display()
    );
    Ok(())
}

async fn set(store: &Store, token: &str, from: AdminFrom) -> Result<bool, Error> {
    let set = store.change_tokens(|all, changes| Ok(changes.set_admin(all, hash_token(token), from, Timestamp::now())));
    Ok(set.await? == Ok(true))
}

fn read(path: &Path) -> Option<String> {
    fs::read_to_string(path).ok().map(|token| token.trim().to_owned()).filter(|token| !token.is_empty())
}

/// Says whether it made the file. Nodes that share a data folder may all try at once.
fn make(path: &Path) -> io::Result<bool> {
    match draft(path, &new_secret())?.persist_noclobber(path) {
        Ok(_) => File::open(folder(path))?.sync_all().map(|()| true),
        Err(lost) if lost.error.kind() == io::ErrorKind::AlreadyExists => Ok(false),
        Err(failed) => Err(failed.error),
    }
}

/// A file beside `path`, for its owner alone.
fn draft(path: &Path, token: &str) -> io::Result<NamedTempFile> {
    let mut draft = NamedTempFile::new_in(folder(path))?;
    writeln!(draft, "{token}")?;
    draft.as_file().sync_all()?;
    Ok(draft)
}

fn folder(path: &Path) -> &Path {
    path.parent().unwrap_or(Path::new("."))
}
