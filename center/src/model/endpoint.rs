use std::time::Duration;

use base64::{Engine, prelude::BASE64_STANDARD};
use jiff::Timestamp;
use tierce_proto as pb;
use url::Url;

use super::{EndpointName, Expectation, Refusal, credentials, http, instant, limits, written::Stored};
use crate::schedule::format_duration;

const DEFAULT_CONCURRENCY: u32 = 100;
const DEFAULT_TIMEOUT: Duration = Duration::from_secs(30);

/// A receiver of callbacks. It has no `Debug`, as it holds secrets.
#[derive(Clone)]
pub struct Endpoint {
    pub name: EndpointName,
    pub spec: pb::EndpointSpec,
    pub url: Url,
    pub timeout: Duration,
    pub paused: bool,
    pub created_at: Timestamp,
    pub secret: SigningKey,
    /// Each with the instant at which it stops signing.
    pub old_secrets: Vec<(SigningKey, Timestamp)>,
    pub written: Option<Box<pb::Written>>,
}

#[derive(Clone, PartialEq)]
pub struct SigningKey(pub Vec<u8>);

impl Endpoint {
    pub fn parse(mut spec: pb::EndpointSpec, secret: SigningKey, created_at: Timestamp) -> Result<Self, Refusal> {
        let (name, url) = (spec.name.parse::<EndpointName>()?, http::parse_url(&spec.url)?);
        if name.origin().is_some_and(|origin| Url::parse(origin).as_ref() != Ok(&url)) {
            return Err(Refusal::Invalid(format!(
                "`{name}` stands for its origin, so its URL is fixed; create an endpoint with a name"
            )));
        }
        http::check_headers(&spec.headers)?;
        Expectation::parse(&spec.expect_text, &spec.expect_json)?;
        let timeout = http::parse_exchange_timeout(&spec.timeout)?.unwrap_or(DEFAULT_TIMEOUT);
        if spec.concurrency > limits::ENDPOINT_CONCURRENCY {
            let most = limits::ENDPOINT_CONCURRENCY;
            return Err(Refusal::Invalid(format!(
                "a concurrency of {} is out of range; use 1 to {most}",
                spec.concurrency
            )));
        }
        spec.concurrency = if spec.concurrency == 0 { DEFAULT_CONCURRENCY } else { spec.concurrency };
        (spec.name, spec.url, spec.timeout) = (name.to_string(), url.to_string(), format_duration(timeout));
        Ok(Self { name, spec, url, timeout, paused: false, created_at, secret, old_secrets: Vec::new(), written: None })
    }

    pub fn from_record(record: pb::StoredEndpoint) -> Option<Self> {
        let (stored, (current, old)) = (record.endpoint?, record.secrets.split_first()?);
        let key = |secret: &pb::Secret| SigningKey::parse(&secret.secret).ok();
        let endpoint = Self::parse(stored.spec?, key(current)?, instant::from_proto(stored.created_at)?).ok()?;
        let old_secrets =
            old.iter().filter_map(|secret| key(secret).zip(instant::from_proto(secret.expires_at))).collect();
        Some(Self { paused: stored.paused, old_secrets, written: record.written.map(Box::new), ..endpoint })
    }

    pub fn record(&self) -> pb::StoredEndpoint {
        let old = self
            .old_secrets
            .iter()
            .map(|(key, until)| pb::Secret { expires_at: instant::to_proto(*until), ..key.reveal() });
        let (spec, created_at) = (Some(self.spec.clone()), instant::to_proto(self.created_at));
        pb::StoredEndpoint {
            endpoint: Some(pb::Endpoint { spec, paused: self.paused, created_at, ..Default::default() }),
            secrets: [self.secret.reveal()].into_iter().chain(old).collect(),
            written: self.written.as_deref().cloned(),
        }
    }

    /// The same endpoint with the definition of `new`.
    pub fn redefined(&self, new: Self) -> Self {
        let mut redefined = Self { spec: new.spec, url: new.url, timeout: new.timeout, ..self.clone() };
        if let Some(written) = &mut redefined.written
            && (&self.spec.url, &self.spec.headers) != (&redefined.spec.url, &redefined.spec.headers)
        {
            (written.url, written.headers) = Default::default();
        }
        redefined
    }

    /// Whether it is just as the center makes one for an origin.
    pub fn is_as_made(&self) -> bool {
        let pb::EndpointSpec { name, url, .. } = self.spec.clone();
        let made =
            Self::parse(pb::EndpointSpec { name, url, ..Default::default() }, self.secret.clone(), self.created_at);
        self.name.origin().is_some()
            && !self.paused
            && self.written.is_none()
            && made.is_ok_and(|made| made.spec == self.spec)
    }

    /// As a file holds it.
    pub fn definition(&self) -> pb::EndpointDefinition {
        let pb::Written { url, headers, secret } = self.credentials().written;
        let spec = Some(pb::EndpointSpec { url, headers, ..self.spec.clone() });
        pb::EndpointDefinition { spec, paused: self.paused.then_some(true), secret }
    }

    pub fn credentials(&self) -> Stored {
        let (url, headers, secret) = (self.spec.url.clone(), self.spec.headers.clone(), self.secret.reveal().secret);
        Stored::new("endpoint", self.name.as_str(), pb::Written { url, headers, secret }, self.written.as_deref())
    }

    pub fn describe(&self, now: Timestamp) -> pb::Endpoint {
        pb::Endpoint {
            spec: Some(credentials::hide_in_endpoint(&self.spec)),
            paused: self.paused,
            automatic: self.name.origin().is_some(),
            created_at: instant::to_proto(self.created_at),
            old_secret_until: self
                .old_secrets
                .iter()
                .map(|(_, until)| *until)
                .filter(|&until| until > now)
                .max()
                .and_then(instant::to_proto),
            ..Default::default()
        }
    }

    /// A run's own URL holds only at this endpoint's origin, since its headers and secret must go nowhere else.
    pub fn url_for(&self, own: &str) -> Url {
        Url::parse(own).ok().filter(|own| own.origin() == self.url.origin()).unwrap_or_else(|| self.url.clone())
    }

    pub fn signing_keys(&self, now: Timestamp) -> impl Iterator<Item = &SigningKey> {
        [&self.secret]
            .into_iter()
            .chain(self.old_secrets.iter().filter(move |(_, until)| *until > now).map(|(key, _)| key))
    }

    /// No earlier secret signs after `until`.
    pub fn rotate(&mut self, secret: SigningKey, now: Timestamp, until: Timestamp) -> Result<(), Refusal> {
        let old = self
            .old_secrets
            .iter()
            .cloned()
            .chain([(self.secret.clone(), until)])
            .map(|(key, own)| (key, own.min(until)));
        let old: Vec<_> = old.filter(|(key, until)| *until > now && *key != secret).collect();
        if old.len() > limits::OLD_SECRETS {
            let most = limits::OLD_SECRETS;
            return Err(Refusal::Conflict(format!(
                "{most} earlier secrets are still signing; wait, or drop them with --grace 0s"
            )));
        }
        (self.secret, self.old_secrets) = (secret, old);
        Ok(())
    }
}

impl SigningKey {
    pub fn parse(text: &str) -> Result<Self, Refusal> {
        let text = text.trim();
        let key = BASE64_STANDARD.decode(text.strip_prefix("whsec_").unwrap_or(text)).ok();
        key.filter(|key| (24..=64).contains(&key.len())).map(Self).ok_or_else(|| {
            Refusal::Invalid(
                "a secret is `whsec_` and then 24 to 64 bytes in base64; leave it out to have one made".into(),
            )
        })
    }

    pub fn reveal(&self) -> pb::Secret {
        pb::Secret { secret: format!("whsec_{}", BASE64_STANDARD.encode(&self.0)), expires_at: None }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn endpoint(name: &str, url: &str) -> Endpoint {
        let spec = pb::EndpointSpec { name: name.into(), url: url.into(), ..Default::default() };
        Endpoint::parse(spec, SigningKey(vec![0; 24]), Timestamp::UNIX_EPOCH).unwrap()
    }

    #[test]
    fn a_corrected_url_does_not_outlast_a_move_of_its_endpoint() {
        let erp = endpoint("shop/erp", "https://new.example/hook");
        assert_eq!(erp.url_for("https://new.example/v2").as_str(), "https://new.example/v2");
        assert_eq!(erp.url_for("https://old.example/v2").as_str(), "https://new.example/hook");
    }

    #[test]
    fn one_that_is_named_by_a_url_keeps_only_its_origin() {
        assert_eq!(
            endpoint("shop/https://bob:pw@h.example/x?token=t", "https://h.example").spec.name,
            "shop/https://h.example"
        );
    }
}
