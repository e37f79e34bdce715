use lettre::message::Mailbox;
use percent_encoding::percent_decode_str;
use tierce_proto as pb;
use url::Url;

use super::{Refusal, is_loopback, limits};
use crate::schedule::quoted;

/// How an e-mail channel reaches its server, and who its mail is from and to.
pub struct Mail {
    pub url: Url,
    pub host: String,
    pub port: u16,
    pub security: MailSecurity,
    /// The user and the password.
    pub login: Option<(String, String)>,
    pub from: Mailbox,
    pub to: Vec<Mailbox>,
}

#[derive(Clone, Copy, PartialEq)]
pub enum MailSecurity {
    Tls,
    /// Required, so that nobody on the way can strip it.
    StartTls,
    None,
}

impl Mail {
    pub fn parse(spec: &pb::ChannelSpec) -> Result<Self, Refusal> {
        let refuse = |why: &str| Refusal::Invalid(why.into());
        let malformed = || {
            refuse(
                "the mail server is malformed; write smtp://USER@HOST:587 for STARTTLS, smtps://USER@HOST:465 for TLS, \
                 or smtp://HOST:25?tls=none",
            )
        };
        limits::check_size("the URL", spec.url.len(), limits::URL_BYTES, "give only the server and the user")?;
        let url = Url::parse(&spec.url).ok().filter(|url| url.path().len() <= 1).ok_or_else(malformed)?;
        let (security, usual_port) = match (url.scheme(), url.query()) {
            ("smtps", None) => (MailSecurity::Tls, 465),
            ("smtp", None) => (MailSecurity::StartTls, 587),
            ("smtp", Some("tls=none")) => (MailSecurity::None, 25),
            _ => return Err(malformed()),
        };
        let (host, port) = (url.host_str().ok_or_else(malformed)?, url.port().unwrap_or(usual_port));
        let user = percent_decode_str(url.username()).decode_utf8_lossy().into_owned();
        let login = match (user.is_empty(), spec.secret.is_empty()) {
            _ if url.password().is_some() => {
                return Err(refuse("the URL has a password; take it out, and give it with --secret-file"));
            }
            (true, true) => None,
            (false, false) if security == MailSecurity::None && !is_loopback(&format!("{host}:{port}")) => {
                return Err(refuse("without TLS others could read the password; leave out `?tls=none`"));
            }
            (false, false) => Some((user, spec.secret.clone())),
            _ => {
                return Err(refuse("a login needs both a user, as in smtp://USER@HOST, and --secret-file; or neither"));
            }
        };
        if spec.from.is_empty() || !(1..=limits::RECIPIENTS).contains(&spec.to.len()) {
            return Err(refuse(&format!("e-mail needs --from, and 1 to {} of --to; give them", limits::RECIPIENTS)));
        }
        let (from, to) = (mailbox(&spec.from)?, spec.to.iter().map(|to| mailbox(to)).collect::<Result<_, _>>()?);
        Ok(Self { host: host.trim_matches(['[', ']']).into(), url, port, security, login, from, to })
    }
}

fn mailbox(text: &str) -> Result<Mailbox, Refusal> {
    let is_sound = text.len() <= limits::KEY_BYTES && !text.contains(char::is_control);
    is_sound.then(|| text.trim().parse().ok()).flatten().ok_or_else(|| {
        Refusal::Invalid(format!(
            "{} is not one address; write `ops@example.com` or `Ops <ops@example.com>`",
            quoted(text)
        ))
    })
}
