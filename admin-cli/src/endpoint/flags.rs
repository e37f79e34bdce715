//! An endpoint's fields as flags, shared by `create` and `edit`, and the file of a secret.

use std::path::PathBuf;

use clap::Args;
use tierce_center::model::limits;
use tierce_proto::{EndpointSpec, HttpRequest};

use crate::{error::Result, help::filled, http, input};

const SECRET_FILE_BYTES: usize = 1024;

#[derive(Args)]
pub struct Flags {
    /// How many requests it gets at once, up to 1000 [default: 100]
    #[arg(long, value_name = "N", allow_negative_numbers = true)]
    #[arg(value_parser = clap::value_parser!(u32).range(1..=i64::from(limits::ENDPOINT_CONCURRENCY)))]
    concurrency: Option<u32>,
    /// How long one exchange may take, up to 10m [default: 30s]
    #[arg(long, value_name = "DURATION", value_parser = filled(), allow_hyphen_values = true)]
    timeout: Option<String>,
    #[command(flatten)]
    terms: http::Terms,
}

#[derive(Args)]
pub struct SecretFile {
    /// A file with a signing secret that the receiver already has; - is stdin [default: the center makes one]
    #[arg(long, value_name = "FILE")]
    secret_file: Option<PathBuf>,
}

impl Flags {
    /// The spec, and the names of the fields in it that were given.
    pub fn into_spec(self, name: String, url: Option<String>) -> Result<(EndpointSpec, Vec<String>)> {
        let mut given = self.terms.fields();
        given.extend(url.is_some().then(|| "url".into()));
        given.extend(self.concurrency.is_some().then(|| "concurrency".into()));
        given.extend(self.timeout.is_some().then(|| "timeout".into()));
        let HttpRequest { to: url, headers, expect_text, expect_json, .. } =
            self.terms.read(url.unwrap_or_default())?;
        let (concurrency, timeout) = (self.concurrency.unwrap_or_default(), self.timeout.unwrap_or_default());
        Ok((EndpointSpec { name, url, headers, expect_text, expect_json, concurrency, timeout }, given))
    }
}

impl SecretFile {
    /// Empty if no file is named.
    pub fn read(self) -> Result<String> {
        Ok(input::secret("--secret-file", self.secret_file, SECRET_FILE_BYTES)?.unwrap_or_default())
    }
}
