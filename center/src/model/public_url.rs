use std::str::FromStr;

use url::Url;

use super::{Refusal, is_loopback, limits, parse_url};

/// Where people reach the console, and so what links to it start with.
#[derive(Clone)]
pub struct PublicUrl(Url);

impl PublicUrl {
    /// With no slash at its end.
    pub fn as_str(&self) -> &str {
        self.0.as_str().trim_end_matches('/')
    }

    /// Its path: empty, or such as `/tierce`.
    pub fn prefix(&self) -> &str {
        self.0.path().trim_end_matches('/')
    }

    pub fn is_https(&self) -> bool {
        self.0.scheme() == "https"
    }

    /// Whether it leads nowhere from another machine.
    pub fn is_loopback(&self) -> bool {
        self.0.host_str().is_some_and(is_loopback)
    }
}

impl FromStr for PublicUrl {
    type Err = Refusal;

    fn from_str(text: &str) -> Result<Self, Refusal> {
        let url = Self(parse_url(text.trim())?);
        limits::check_size("the URL", url.as_str().len(), limits::KEY_BYTES, "shorten it")?;
        // The prefix goes into links, cookies and chat markup as it is.
        let is_plain = url.prefix().bytes().all(|b| b.is_ascii_alphanumeric() || b"/-_.~".contains(&b));
        let has_more = url.as_str() != format!("{}{}", url.0.origin().ascii_serialization(), url.prefix());
        if !is_plain || has_more || url.prefix().contains("//") {
            return Err(Refusal::Invalid(
                "it may have only a host and a plain path; write it as https://ops.example/tierce".into(),
            ));
        }
        Ok(url)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn it_is_a_host_and_a_plain_path() {
        for (typed, parts) in [
            ("http://127.0.0.1:7420", Some(("http://127.0.0.1:7420", ""))),
            (" HTTPS://Ops.example/a/tierce/ ", Some(("https://ops.example/a/tierce", "/a/tierce"))),
            ("ops.example", None),
            ("https://bob:pw@ops.example", None),
            ("https://ops.example/?a=1", None),
            ("https://ops.example/a;b", None),
            ("https://ops.example//other.example", None),
        ] {
            let url = typed.parse::<PublicUrl>().ok();
            assert_eq!(url.as_ref().map(|url| (url.as_str(), url.prefix())), parts, "{typed}");
        }
    }
}
