use std::{
    fs,
    path::{Path, PathBuf},
    sync::Mutex,
};

use tonic::codegen::http::HeaderValue;

use super::Node;
use crate::{Error, lock};

/// Where the `authorization` header comes from.
pub(super) enum Token {
    Given(HeaderValue),
    /// The local center's `admin.token`, which may not exist yet.
    File {
        path: PathBuf,
        read: Mutex<Option<HeaderValue>>,
    },
    None,
}

impl Token {
    pub fn given(token: &str) -> Result<Self, Error> {
        let problem = "the token holds spaces or characters other than ASCII; copy it into TIERCE_TOKEN again";
        header(token).map(Self::Given).ok_or_else(|| Error::Invalid(problem.to_owned()))
    }

    pub fn in_data_dir(dir: Option<PathBuf>) -> Self {
        dir.map_or(Self::None, |dir| Self::File { path: dir.join("admin.token"), read: Mutex::new(None) })
    }

    /// The file that this node's token comes from. The admin token never leaves the machine.
    pub fn file_for(&self, node: &Node) -> Option<&Path> {
        match self {
            Self::File { path, .. } if node.is_loopback() => Some(path),
            _ => None,
        }
    }

    pub fn header_for(&self, node: &Node) -> Option<HeaderValue> {
        match self {
            Self::Given(header) => Some(header.clone()),
            Self::File { read, .. } => {
                let path = self.file_for(node)?;
                let mut read = lock(read);
                if read.is_none() {
                    *read = header(fs::read_to_string(path).ok()?.trim());
                }
                read.clone()
            }
            Self::None => None,
        }
    }

    /// Has the file read again.
    pub fn forget(&self) {
        if let Self::File { read, .. } = self {
            *lock(read) = None;
        }
    }

    /// What to do when this node refuses the token.
    pub fn advice(&self, node: &Node) -> String {
        let next = "set TIERCE_TOKEN, or point TIERCE_DATA_DIR at the center's data folder";
        match (self, self.file_for(node)) {
            (Self::Given(_), _) => "check TIERCE_TOKEN, or the token given in code".to_owned(),
            (_, Some(path)) => match fs::File::open(path) {
                Ok(_) => format!("the token came from {}; {next}", path.display()),
                Err(error) => format!("cannot read {}: {error}; {next}", path.display()),
            },
            (_, None) => "no token was sent; set TIERCE_TOKEN".to_owned(),
        }
    }
}

fn header(token: &str) -> Option<HeaderValue> {
    if token.is_empty() || !token.bytes().all(|byte| byte.is_ascii_graphic()) {
        return None;
    }
    let mut header = HeaderValue::try_from(format!("Bearer {token}")).ok()?;
    header.set_sensitive(true);
    Some(header)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::connection::Trust;

    #[test]
    fn the_admin_token_goes_to_loopback_alone() {
        let dir = tempfile::tempdir().unwrap();
        fs::write(dir.path().join("admin.token"), "secret\n").unwrap();
        let token = Token::in_data_dir(Some(dir.path().to_owned()));
        for (url, sent) in [
            ("http://127.0.0.1:7420", true),
            ("LOCALHOST:7420", true),
            ("http://[::1]:7420", true),
            ("https://127.0.0.1:7420", true),
            ("https://192.0.2.1:7420", false),
            ("http://192.0.2.1:7420", false),
            ("http://localhost.example.com", false),
            ("http://127.0.0.1.example.com", false),
        ] {
            assert_eq!(token.header_for(&Node::parse(url, &Trust::System).unwrap()).is_some(), sent, "{url}");
        }
    }
}
