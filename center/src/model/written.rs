//! References, `${NAME}`, which stand for credentials in a file of definitions. No message here quotes a value.

use std::collections::HashMap;

use tierce_proto::Written;

use super::{Refusal, credentials, digest, limits};

const SECRET_WORDS: [&str; 8] = ["auth", "authorization", "cookie", "key", "apikey", "passwd", "sig", "signature"];
const SECRET_PARTS: [&str; 3] = ["token", "secret", "password"];

/// What a request says that references stand for.
pub struct Secrets<'a> {
    pub values: &'a HashMap<String, String>,
    /// Something plausible stands in for one that is missing, as the result will not be stored.
    pub can_guess: bool,
}

/// A stored definition's credentials: as they were written, and as they are.
pub struct Stored {
    pub written: Written,
    pub values: Written,
}

/// The names that `text` refers to.
pub fn references(text: &str) -> impl Iterator<Item = &str> {
    let mut names = Vec::new();
    let _ = substitute(text, |name| {
        names.push(name);
        Ok("")
    });
    names.into_iter()
}

fn substitute<'a, 'b>(
    mut text: &'a str,
    mut value: impl FnMut(&'a str) -> Result<&'b str, Refusal>,
) -> Result<String, Refusal> {
    let is_name = |name: &str| !name.is_empty() && name.bytes().all(|b| b.is_ascii_alphanumeric() || b == b'_');
    let mut filled = String::new();
    while let Some((before, rest)) = text.split_once("${") {
        filled.push_str(before);
        if before.ends_with('$') {
            filled.push('{');
            text = rest;
            continue;
        }
        let (name, rest) = rest.split_once('}').filter(|(name, _)| is_name(name)).ok_or_else(|| {
            Refusal::Invalid(
                "a reference is `${NAME}`, of letters, digits and `_`; write `$${` for a plain `${`".into(),
            )
        })?;
        filled.push_str(value(name)?);
        limits::check_size("with its references filled in", filled.len(), limits::HEADER_BYTES, "shorten it")?;
        text = rest;
    }
    Ok(filled + text)
}

impl Secrets<'_> {
    /// Fills in the references. A text that is as it was written keeps its stored value if one is missing.
    pub fn resolve<'s>(&self, new: &Written, stored: Option<&'s Stored>) -> Result<Written, Refusal> {
        check_for_literals(new)?;
        let kept = |stored: Option<&'s Stored>, own: fn(&Written) -> &String| {
            stored.filter(|stored| own(&stored.written) == own(new)).map(|stored| own(&stored.values))
        };
        let any_url = if new.url.starts_with("${") { "https://unknown.invalid" } else { "1" };
        let url = self.fill(&new.url, kept(stored, |it| &it.url), any_url)?;
        self.check_path(&new.url, &url)?;
        // What was stored for one receiver never goes to another.
        let stored = stored.filter(|stored| receiver(&stored.values.url) == receiver(&url));
        let mut bytes = 0;
        let header = |header: &String| {
            let mut pairs =
                stored.into_iter().flat_map(|stored| stored.written.headers.iter().zip(&stored.values.headers));
            let filled =
                self.fill(header, pairs.find(|(written, _)| *written == header).map(|(_, value)| value), "x")?;
            bytes += filled.len().max(1);
            limits::check_size("the headers", bytes, limits::HEADER_BYTES, "move the data into the body")
                .map(|()| filled)
        };
        let headers = new.headers.iter().map(header).collect::<Result<_, _>>()?;
        Ok(Written { url, headers, secret: self.fill(&new.secret, kept(stored, |it| &it.secret), &"A".repeat(32))? })
    }

    /// Answers hide a segment of a path only if it looks random, so one that does not cannot be kept secret.
    fn check_path(&self, written: &str, filled: &str) -> Result<(), Refusal> {
        let path = |url: &str| Some(url.split_once("://")?.1.split('?').next()?.split_once('/')?.1.to_owned());
        let (path, shown) =
            (path(written).unwrap_or_default(), path(&credentials::hide_in_url(filled)).unwrap_or_default());
        let is_shown =
            |name: &&str| self.values.get(*name).is_some_and(|value| !value.is_empty() && shown.contains(value));
        references(&path).find(is_shown).map_or(Ok(()), |name| {
            Err(Refusal::Invalid(format!(
                "viewers would see `${{{name}}}` in the URL's path, as its value is short; \
                 write it out if it is no secret, or move it to the query or a header"
            )))
        })
    }

    fn fill(&self, text: &str, kept: Option<&String>, guess: &str) -> Result<String, Refusal> {
        let given = |name: &str| self.values.get(name).map(String::as_str).filter(|value| !value.is_empty());
        if let Some(kept) = kept.filter(|_| references(text).any(|name| given(name).is_none())) {
            return Ok(kept.clone());
        }
        substitute(text, |name| {
            let missing = || {
                Refusal::Invalid(format!(
                    "`${{{name}}}` has no value; set {name}, or {name}_FILE, and give --env {name}"
                ))
            };
            given(name).or(self.can_guess.then_some(guess)).ok_or_else(missing)
        })
    }
}

impl Stored {
    /// What was not stored from a file gets references that are named for `kind` and `name`.
    pub fn new(kind: &str, name: &str, values: Written, written: Option<&Written>) -> Self {
        let written = match written.cloned().unwrap_or_default() {
            written if !written.url.is_empty() => written,
            Written { secret, .. } => Written { secret, ..with_references(&variable(kind, name), &values) },
        };
        Self { written, values }
    }
}

/// A URL's origin, or an endpoint's name.
fn receiver(url: &str) -> String {
    url::Url::parse(url).map_or_else(|_| url.into(), |url| url.origin().ascii_serialization())
}

fn with_references(prefix: &str, values: &Written) -> Written {
    let (escaped, hidden) = (|text: &str| text.replace("${", "$${"), credentials::hide_in_url(&values.url));
    let url = match hidden.split_once(credentials::MASK) {
        Some((first, rest)) => {
            let parts = rest.split(credentials::MASK).zip(1..);
            parts.fold(escaped(first), |url, (part, i)| format!("{url}${{{prefix}__URL_{i}}}{}", escaped(part)))
        }
        None => escaped(&values.url),
    };
    let header = |(hidden, i): (String, usize)| match hidden.strip_suffix(credentials::MASK) {
        Some(name) => format!("{}${{{prefix}__HEADER_{i}}}", escaped(name)),
        None => escaped(&hidden),
    };
    let headers = credentials::hide_in_headers(&values.headers).into_iter().zip(1..).map(header).collect();
    Written { url, headers, secret: String::new() }
}

/// No two names get the same, or one's credential would go to the other's receiver.
fn variable(kind: &str, name: &str) -> String {
    let is_plain = name
        .split(['/', '-'])
        .all(|word| !word.is_empty() && word.bytes().all(|b| b.is_ascii_lowercase() || b.is_ascii_digit()));
    let tidy = name.replacen('/', "__", 1).replace(|c: char| !c.is_ascii_alphanumeric(), "_");
    let tag = if is_plain && name.matches('/').count() == 1 {
        String::new()
    } else {
        format!("__{:08x}", digest([name]) >> 32)
    };
    format!("{kind}_{tidy}{tag}").to_ascii_uppercase()
}

/// Files are kept in git, so what is plainly a credential does not belong in one.
fn check_for_literals(written: &Written) -> Result<(), Refusal> {
    let is_literal = |value: &str| !value.trim().is_empty() && references(value).next().is_none();
    let is_secret = |name: &str| {
        let name = name.trim().to_ascii_lowercase();
        SECRET_PARTS.iter().any(|part| name.contains(part))
            || !name.contains("idempotency") && name.split(['-', '_']).any(|word| SECRET_WORDS.contains(&word))
    };
    let authority = written.url.split_once("://").and_then(|(_, rest)| rest.split(['/', '?']).next());
    let user = authority.and_then(|authority| authority.rsplit_once('@')).map(|(user, _)| user);
    let query = written.url.split_once('?').into_iter().flat_map(|(_, query)| query.split('&'));
    let named =
        query.filter_map(|pair| pair.split_once('=')).chain(written.headers.iter().filter_map(|it| it.split_once(':')));
    let literal = match named.filter(|(name, value)| is_secret(name) && is_literal(value)).map(|(name, _)| name).next()
    {
        Some(name) => format!("the value of {}", crate::schedule::quoted(name.trim())),
        None if user.is_some_and(|user| is_literal(user.split_once(':').map_or(user, |(_, password)| password))) => {
            "the password in the URL".into()
        }
        None if is_literal(&written.secret) => "the secret".into(),
        None => return Ok(()),
    };
    Err(Refusal::Invalid(format!(
        "{literal} is a credential; write a reference such as `${{ERP_TOKEN}}`, and set that variable"
    )))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn written(url: &str, headers: &[&str]) -> Written {
        Written {
            url: url.into(),
            headers: headers.iter().map(|&header| header.into()).collect(),
            secret: String::new(),
        }
    }

    fn resolve(new: &Written, values: &[(&str, &str)], stored: Option<&Stored>) -> Result<Written, Refusal> {
        let values = values.iter().map(|&(name, value)| (name.into(), value.into())).collect();
        Secrets { values: &values, can_guess: false }.resolve(new, stored)
    }

    #[test]
    fn an_export_holds_no_credential_and_stands_for_the_stored_ones() {
        let values = written("https://bob:pw@h.example/a?token=t0p", &["Authorization: Bearer b", "Accept: ${x}"]);
        let stored = Stored::new("task", "shop/my-ping", values.clone(), None);
        let name = |part| format!("TASK_SHOP__MY_PING__{part}");
        let [user, token, header] = ["URL_1", "URL_2", "HEADER_1"].map(name);
        let url = format!("https://${{{user}}}@h.example/a?token=${{{token}}}");
        assert_eq!(stored.written, written(&url, &[&format!("Authorization: ${{{header}}}"), "Accept: $${x}"]));
        assert_eq!(resolve(&stored.written, &[], Some(&stored)), Ok(values.clone()));
        assert_eq!(
            resolve(&stored.written, &[(&user, "bob:pw"), (&token, "t0p"), (&header, "Bearer b")], None),
            Ok(values)
        );
        assert!(resolve(&stored.written, &[], None).unwrap_err().to_string().contains(&user));
    }

    #[test]
    fn a_stored_credential_stays_with_its_receiver_and_out_of_sight() {
        let stored = Stored::new("task", "a/b", written("https://h.example/a?debug=", &["X-Pin: 1", "X-Empty:"]), None);
        let moved = |url: &str| resolve(&Written { url: url.into(), ..stored.written.clone() }, &[], Some(&stored));
        assert_eq!(
            stored.written,
            written("https://h.example/a?debug=", &["X-Pin: ${TASK_A__B__HEADER_1}", "X-Empty:"])
        );
        assert_eq!(moved("https://h.example/b").unwrap().headers, stored.values.headers);
        assert!(moved("https://other.example/a").unwrap_err().to_string().contains("has no value"));

        let topic = |value| resolve(&written("https://h.example/${TOPIC}", &[]), &[("TOPIC", value)], None);
        assert!(
            topic("short").unwrap_err().to_string().contains("viewers would see") && topic("l0ngAndRandom").is_ok()
        );
        let flood = resolve(&written(&"${A}".repeat(99), &[]), &[("A", &"a".repeat(999))], None);
        assert!(flood.unwrap_err().to_string().contains("over the limit"));
    }

    #[test]
    fn names_that_look_alike_get_their_own_variables() {
        let variables = ["a-b/c", "a/b-c", "a/b_c", "a/B-c", "a/b.c", "a/b--c"].map(|name| variable("task", name));
        assert_eq!(std::collections::BTreeSet::from(variables).len(), 6);
    }

    #[test]
    fn a_literal_credential_is_refused_unquoted() {
        for literal in [
            written("https://bob:hunter2@h.example", &[]),
            written("https://h.example?x=1&access_token=hunter2", &[]),
            written("erp", &["X-Api-Key: hunter2"]),
            Written { secret: "hunter2".into(), ..Default::default() },
        ] {
            let message = resolve(&literal, &[], None).unwrap_err().to_string();
            assert!(message.contains("is a credential") && !message.contains("hunter2"), "{message}");
        }
        let harmless = written("https://bob:${PW}@h.example/a@b?author=me&monkey=1", &["Idempotency-Key: 7"]);
        assert!(resolve(&harmless, &[("PW", "pw")], None).is_ok());
    }
}
