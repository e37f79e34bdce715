use std::{
    fmt,
    path::PathBuf,
    sync::{Arc, atomic::AtomicUsize},
};

use super::{Connection, Inner, Node, Token, Trust};
use crate::{
    Error, default_data_dir,
    settings::{given_or_variable, path_or_variable, switch},
};

const DEFAULT_URL: &str = "http://127.0.0.1:7420";

/// Settings for a [`Connection`]. Whatever is not given comes from its variable, else its default.
#[derive(Clone, Default)]
#[must_use]
pub struct ConnectionBuilder {
    url: Option<String>,
    token: Option<String>,
    data_dir: Option<PathBuf>,
    tls_ca: Option<PathBuf>,
    allows_cleartext: bool,
    is_anonymous: bool,
}

impl ConnectionBuilder {
    /// The center's URL, or several with commas. Else `TIERCE_URL`, else `http://127.0.0.1:7420`.
    ///
    /// With no scheme it means `https://`, but `http://` on loopback.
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

    /// Trusts the certificates in this PEM file, and no others. Else `TIERCE_TLS_CA`, else the system's roots.
    ///
    /// The file may hold several, with a BOM or CRLF. It is read for each new connection, so a CA can be renewed
    /// without a restart.
    pub fn tls_ca(self, path: impl Into<PathBuf>) -> Self {
        Self { tls_ca: Some(path.into()), ..self }
    }

    /// Allows an `http://` URL beyond loopback, where anyone on the way can read the token, and lets a
    /// [mounted](crate::Worker::mount) worker be called there without TLS. Else `TIERCE_ALLOW_CLEARTEXT`.
    pub fn allow_cleartext(self) -> Self {
        Self { allows_cleartext: true, ..self }
    }

    /// Sends no token, whatever else is set, and so takes any `http://` URL. The center then answers only its health
    /// checks and reflection.
    pub fn without_token(self) -> Self {
        Self { is_anonymous: true, ..self }
    }

    /// Checks the settings. It opens no connection and reads no file, and needs no runtime.
    pub fn build(self) -> Result<Connection, Error> {
        let urls = given_or_variable(self.url, "TIERCE_URL")?.unwrap_or_else(|| DEFAULT_URL.to_owned());
        let urls = urls.split(',').map(str::trim).filter(|url| !url.is_empty());
        let trust = Trust::new(path_or_variable(self.tls_ca, "TIERCE_TLS_CA"))?;
        let nodes = urls.map(|url| Node::parse(url, &trust)).collect::<Result<Vec<_>, _>>()?;
        if nodes.is_empty() {
            return Err(Error::Invalid(format!("the center's URL holds only commas; write it like {DEFAULT_URL}")));
        }
        let allows_cleartext = self.allows_cleartext || switch("TIERCE_ALLOW_CLEARTEXT")?;
        let exposed = nodes.iter().find(|node| !node.uses_tls() && !node.is_loopback());
        if let Some(Node { url, .. }) = exposed.filter(|_| !allows_cleartext && !self.is_anonymous) {
            return Err(Error::Invalid(format!(
                "{url} would carry the token to another machine in clear text; use https://, \
                 or set TIERCE_ALLOW_CLEARTEXT=true if the network is private"
            )));
        }
        let token = match given_or_variable(self.token, "TIERCE_TOKEN")? {
            _ if self.is_anonymous => Token::None,
            Some(token) => Token::given(&token)?,
            None => Token::in_data_dir(path_or_variable(self.data_dir, "TIERCE_DATA_DIR").or_else(default_data_dir)),
        };
        let (current, token) = (AtomicUsize::new(0), Arc::new(token));
        Ok(Connection(Arc::new(Inner { nodes, current, token, allows_cleartext })))
    }
}

impl fmt::Debug for ConnectionBuilder {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("ConnectionBuilder").field("data_dir", &self.data_dir).finish_non_exhaustive()
    }
}
