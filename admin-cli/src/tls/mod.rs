//! `tierce tls`.

mod authority;

use std::{path::PathBuf, time::Duration};

use clap::Subcommand;
use jiff::Timestamp;
use serde_json::json;
use tierce_center::schedule::parse_duration;

use self::authority::{Authority, Name};
use crate::{
    error::{Error, Result},
    files,
    output::{self, Fields, Format, time},
};

/// Make certificates, where you have no CA of your own
#[derive(Subcommand)]
#[command(before_help = "tierce tls create --dir tls --name tierce.internal")]
pub enum Command {
    /// Make or renew a certificate and its key, under a private CA that is made if the folder has none
    #[command(before_help = "
        tierce tls create --dir tls --name node1.internal --name node2.internal
        tierce tls create --dir tls --name 10.0.0.5 --valid-for 90d
        tierce tls create --dir tls --name db.internal --out database")]
    #[command(after_help = "\
        Nodes get node.pem and node.key, as --tls-cert and --tls-key. Clients and workers get ca.pem, as \
        TIERCE_TLS_CA. Nothing but this command needs ca.key. The CA is never replaced, so running the command again \
        is a renewal, which a running node takes up.")]
    Create {
        /// The folder of the files
        #[arg(long)]
        dir: PathBuf,
        /// Each host name or IP address that clients have in their URLs
        #[arg(long = "name", value_name = "HOST_OR_IP", required = true, num_args = 1.., value_delimiter = ',')]
        names: Vec<Name>,
        /// How long the certificate lasts
        #[arg(long, value_name = "DURATION", default_value = "365d", value_parser = parse_duration)]
        valid_for: Duration,
        /// Write NAME.pem and NAME.key
        #[arg(long, value_name = "NAME", default_value = "node", value_parser = stem)]
        out: String,
    },
}

impl Command {
    pub fn execute(self, format: Format) -> Result {
        let Self::Create { dir, names, valid_for, out } = self;
        if !(Duration::from_secs(1)..=authority::LIFE).contains(&valid_for) {
            let days = authority::LIFE.as_secs() / 86_400;
            return Err(Error::Input(format!("--valid-for must be from 1s to {days}d, which is the life of the CA")));
        }
        let (authority, expires_at) = (Authority::in_folder(&dir)?, Timestamp::now() + valid_for);
        let issued = authority.issue(&names, valid_for)?;
        let [certificate, key] = ["pem", "key"].map(|extension| dir.join(format!("{out}.{extension}")));
        // A node keeps the pair that it has for as long as these two do not match.
        files::replace(&key, &issued.key, files::PRIVATE, "--dir")?;
        files::replace(&certificate, &issued.certificate, files::PUBLIC, "--dir")?;

        let names: Vec<_> = names.iter().map(Name::as_str).collect();
        let [ca, certificate, key] = [&authority.path, &certificate, &key].map(|path| path.display().to_string());
        if format == Format::Json {
            let expires_at = format!("{expires_at:.0}");
            let made =
                json!({ "ca": ca, "certificate": certificate, "key": key, "names": names, "expires_at": expires_at });
            return output::print_text(&format!("{made:#}"));
        }
        let mut fields = Fields::default();
        fields.add("ca", ca);
        fields.add("certificate", certificate);
        fields.add("key", key);
        fields.add("names", names.join(", "));
        fields.add("expires", time::local(expires_at));
        output::print(fields.lines())
    }
}

fn stem(text: &str) -> Result<String, &'static str> {
    match text {
        _ if text.eq_ignore_ascii_case(authority::STEM) => Err("those files are the CA's own; choose another name"),
        _ if text.is_empty() || text.contains(std::path::is_separator) => Err("give a name alone, such as `database`"),
        _ => Ok(text.into()),
    }
}
