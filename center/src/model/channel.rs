//! Ways to reach people. No message here quotes a URL or a secret.

use std::{sync::Arc, time::Duration};

use jiff::Timestamp;
use tierce_proto as pb;
use url::Url;

use super::{
    AppName, CENTER, ChannelKind, Endpoint, EndpointName, Expectation, Mail, Refusal, SigningKey, credentials::MASK,
    limits, parse_url,
};
use crate::schedule::{format_duration, parse_duration};

const DEFAULT_CALM: Duration = Duration::from_mins(1);
/// What RFC 5321 gives a server that has the whole message. One that is cut off sooner may deliver each attempt.
const MAIL_TIMEOUT: Duration = Duration::from_mins(10);
/// Its one message, and tests.
const CONCURRENCY: u32 = 4;

/// It has no `Debug`, as it holds secrets.
pub struct Channel {
    pub spec: pb::ChannelSpec,
    pub kind: ChannelKind,
    pub calm: Duration,
    /// What it is to the runs that carry its messages. No list of endpoints has it.
    pub endpoint: Arc<Endpoint>,
    pub mail: Option<Mail>,
}

impl Channel {
    /// For a request, and for any test, as a person waits for that.
    pub const TIMEOUT: Duration = Duration::from_secs(15);

    pub fn endpoint_name(name: &str) -> Result<EndpointName, Refusal> {
        let invalid =
            |_| Refusal::Invalid("a channel's name has ASCII letters, digits, `-`, `_` and `.`, such as `ops`".into());
        name.parse::<AppName>().map_err(invalid).and_then(|name| format!("{CENTER}/{name}").parse())
    }

    pub fn parse(mut spec: pb::ChannelSpec, created_at: Timestamp) -> Result<Self, Refusal> {
        let (name, kind) = (Self::endpoint_name(&spec.name)?, spec.kind.parse::<ChannelKind>()?);
        limits::check_size("the secret", spec.secret.len(), limits::NOTE_BYTES, "check that it is the right one")?;
        (spec.url, spec.secret) = (spec.url.trim().into(), spec.secret.trim().into());
        let mail = (kind == ChannelKind::Email).then(|| Mail::parse(&spec)).transpose()?;
        let url = match &mail {
            Some(mail) => mail.url.clone(),
            None => parse_hook(kind, &spec)?,
        };
        let calm = match spec.calm.as_str() {
            "" => DEFAULT_CALM,
            calm => parse_duration(calm).map_err(|invalid| Refusal::from(invalid).at("calm"))?,
        };
        (spec.kind, spec.calm) = (kind.to_string(), format_duration(calm));
        let endpoint = Endpoint {
            name,
            spec: pb::EndpointSpec { concurrency: CONCURRENCY, ..Default::default() },
            url,
            timeout: if mail.is_some() { MAIL_TIMEOUT } else { Self::TIMEOUT },
            paused: false,
            created_at,
            secret: if kind == ChannelKind::Webhook {
                SigningKey::parse(&spec.secret)?
            } else {
                SigningKey(Vec::new())
            },
            old_secrets: Vec::new(),
            written: None,
        };
        Ok(Self { spec, kind, calm, endpoint: endpoint.into(), mail })
    }

    /// How its service says that it has taken a message, if a 200 does not.
    pub fn expectation(&self) -> Option<Expectation<'static>> {
        match self.kind {
            ChannelKind::DingTalk | ChannelKind::WeCom => Some(Expectation::field("errcode", "0")),
            ChannelKind::Feishu => Some(Expectation::field("code", "0")),
            ChannelKind::Slack => Some(Expectation::exactly("ok")),
            ChannelKind::Webhook | ChannelKind::Email => None,
        }
    }

    /// As answers show it. Whoever has a chat's URL can write there, so all of it but the origin is hidden.
    pub fn describe(&self) -> pb::ChannelSpec {
        let url = match self.mail {
            Some(_) => self.spec.url.clone(),
            None => format!("{}/{MASK}", self.endpoint.url.origin().ascii_serialization()),
        };
        let secret = if self.spec.secret.is_empty() { "" } else { MASK };
        pb::ChannelSpec { url, secret: secret.into(), ..self.spec.clone() }
    }
}

fn parse_hook(kind: ChannelKind, spec: &pb::ChannelSpec) -> Result<Url, Refusal> {
    if !spec.from.is_empty() || !spec.to.is_empty() {
        return Err(Refusal::Invalid("only e-mail has a sender and recipients; leave out --from and --to".into()));
    }
    if matches!(kind, ChannelKind::Slack | ChannelKind::WeCom) && !spec.secret.is_empty() {
        return Err(Refusal::Invalid(format!("a {kind} channel has no secret but its URL; leave the secret out")));
    }
    if spec.url.contains(char::is_whitespace) || spec.url.contains(MASK) {
        return Err(Refusal::Invalid("the URL has white space or a hidden part; give it whole, and alone".into()));
    }
    parse_url(&spec.url)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_mail_server_gets_the_time_that_its_standard_asks_for() {
        let (name, kind, url) = ("ops".into(), "email".into(), "smtp://mail.example".into());
        let (from, to) = ("t@example.com".into(), vec!["ops@example.com".into()]);
        let spec = pb::ChannelSpec { name, kind, url, from, to, ..Default::default() };
        assert_eq!(Channel::parse(spec, Timestamp::UNIX_EPOCH).unwrap().endpoint.timeout, Duration::from_mins(10));
    }
}
