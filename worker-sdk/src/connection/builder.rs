use std::{
    env, fmt,
    path::PathBuf,
    sync::{Arc, atomic::AtomicUsize},
};

use super::{Connection, Inner, Node, Token};
use crate::{Error, default_data_dir, settings::given_or_variable};

const DEFAULT_URL: &str = "http://127.0.0.1:7420";

/// Settings for a [`Connection`]. Whatever is not given comes from its variable, else its default.
#[derive(Clone, Default)]
#[must_use]
pub struct ConnectionBuilder {
    url: Option<String>,
    token: Option<String>,
    data_dir: Option<PathBuf>,
}

impl ConnectionBuilder {
    /// The center's URL, or several with commas. Else `TIERCE_URL`, else `http://127.0.0.1:7420`.
    pub fn url(self, url: impl Into<String>) -> Self {
        Self { url: Some(url.into()), ..self }
    }

    /// The token. Else `TIERCE_TOKEN`; else, for a center on loopback alone, `admin.token` in the data folder.
    pub fn token(self, token: impl Into<String>) -> Self {
        Self { token: Some(token.into()), ..self }
    }

    /// The folder that holds `admin.token`. Else `TIERCE_DATA_DIR`, else [`default_data_dir`].
    pub fn data_dir(self, data_dir: impl Into<PathBuf>) -> Self {
        Self { data_dir: Some(data_dir.into()), ..self }
    }

    /// Checks the settings. It opens no connection and reads no file, and needs no runtime.
    pub fn build(self) -> Result<Connection, Error> {
        let urls = given_or_variable(self.url, "TIERCE_URL")?.unwrap_or_else(|| DEFAULT_URL.to_owned());
        let urls = urls.split(',').map(str::trim).filter(|url| !url.is_empty());
        let nodes = urls.map(Node::parse).collect::<Result<Vec<_>, _>>()?;
        if nodes.is_empty() {
            return Err(Error::Invalid(format!("the center's URL holds only commas; write it like {DEFAULT_URL}")));
        }
        let token = match given_or_variable(self.token, "TIERCE_TOKEN")? {
            Some(token) => Token::given(&token)?,
            None => {
                let variable = || env::var_os("TIERCE_DATA_DIR").filter(|dir| !dir.is_empty()).map(PathBuf::from);
                Token::in_data_dir(self.data_dir.or_else(variable).or_else(default_data_dir))
            }
        };
        Ok(Connection(Arc::new(Inner { nodes, current: AtomicUsize::new(0), token: Arc::new(token) })))
    }
}

impl fmt::Debug for ConnectionBuilder {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("ConnectionBuilder").field("data_dir", &self.data_dir).finish_non_exhaustive()
    }
}
