//! Finds or makes the admin token.

use std::{
    fs::{self, File},
    io::{self, Write},
    os::unix::fs::OpenOptionsExt,
    path::Path,
};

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
    let saved = fs::read_to_string(&path).ok().map(|token| token.trim().to_owned()).filter(|token| !token.is_empty());
    if let Some(hash) = store.token_hash(ADMIN).await? {
        if saved.is_none_or(|token| Access::hash(&token) != hash) {
            tracing::warn!(
                "{} does not hold this database's admin token; if that is lost, start with TIERCE_ADMIN_TOKEN set",
                path.display()
            );
        }
        return Ok(hash);
    }
    // The file comes first and is never replaced, so neither a crash nor a second database can lose a token.
    let token = match saved {
        Some(token) => token,
        None => make(&path).map_err(|error| Error::Io(format!("cannot write {}", path.display()), error))?,
    };
    let hash = Access::hash(&token);
    store.add_token(ADMIN, &hash).await?;
    tracing::info!("the admin token is in {}", path.display());
    Ok(hash)
}

fn make(path: &Path) -> io::Result<String> {
    let token = format!("tierce_{}{}", Uuid::new_v4().simple(), Uuid::new_v4().simple());
    let draft = path.with_added_extension("new");
    let mut file = File::options().write(true).create(true).truncate(true).mode(0o600).open(&draft)?;
    writeln!(file, "{token}")?;
    file.sync_all()?;
    fs::rename(draft, path)?;
    path.parent().map_or(Ok(()), |folder| File::open(folder)?.sync_all())?;
    Ok(token)
}
