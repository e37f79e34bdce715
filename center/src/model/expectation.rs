use serde_json::Value;

use super::{Refusal, json::check_nesting, limits};
use crate::schedule::quoted;

/// What the body of a 2xx reply must have, for receivers that answer 200 to their own errors.
#[derive(Clone, Copy, Default)]
pub struct Expectation<'a> {
    text: &'a str,
    /// The body has nothing but the text.
    is_whole: bool,
    /// A path with dots, and the value as it was typed.
    field: Option<(&'a str, &'a str)>,
}

impl<'a> Expectation<'a> {
    pub fn parse(text: &'a str, json: &'a str) -> Result<Self, Refusal> {
        limits::check_size("what the reply must have", text.len() + json.len(), limits::NOTE_BYTES, "shorten it")?;
        let field = json
            .split_once('=')
            .map(|(path, value)| (path.trim().trim_start_matches("$."), value.trim_start_matches('=').trim()));
        if !json.is_empty() && field.is_none_or(|(path, _)| path.split('.').any(str::is_empty)) {
            return Err(Refusal::Invalid(format!(
                "{} is not FIELD=VALUE; write `code=0` or `data.status=ok`",
                quoted(json)
            )));
        }
        if let Some((path, value)) = field {
            // The reply would have to be this deep.
            check_nesting(&("[".repeat(path.split('.').count()) + value))
                .map_err(|why| Refusal::Invalid(why).at("the field that the reply must have"))?;
        }
        Ok(Self { text, is_whole: false, field })
    }

    pub fn exactly(text: &'a str) -> Self {
        Self { text, is_whole: true, field: None }
    }

    pub fn field(path: &'a str, value: &'a str) -> Self {
        Self { field: Some((path, value)), ..Self::default() }
    }

    pub fn is_empty(&self) -> bool {
        self.text.is_empty() && self.field.is_none()
    }

    /// Says what is amiss, without quoting the reply.
    pub fn check(&self, body: &[u8]) -> Result<(), String> {
        if self.is_whole && body.trim_ascii() != self.text.as_bytes() {
            return Err(format!("its body is not {}", quoted(self.text)));
        }
        if memchr::memmem::find(body, self.text.as_bytes()).is_none() {
            return Err(format!("its body does not hold {}", quoted(self.text)));
        }
        let Some((path, expected)) = self.field else { return Ok(()) };
        let (text, _) = encoding_rs::UTF_8.decode_with_bom_removal(body);
        check_nesting(&text).map_err(|_| format!("its body is nested over the limit of {} levels", limits::NESTING))?;
        let reply: Value = serde_json::from_str(&text).map_err(|_| "its body is not JSON")?;
        let found =
            path.split('.').try_fold(&reply, child).ok_or_else(|| format!("its body has no field {}", quoted(path)))?;
        // `code=0` takes 0 and "0", as receivers mix them; `code="0"` takes only the string.
        match found.as_str() == Some(expected)
            || serde_json::from_str(expected).is_ok_and(|value: Value| value == *found)
        {
            true => Ok(()),
            false => Err(format!("its field {} is not {}", quoted(path), quoted(expected))),
        }
    }
}

fn child<'v>(parent: &'v Value, key: &str) -> Option<&'v Value> {
    parent.get(key).or_else(|| parent.get(key.parse::<usize>().ok()?))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_reply_is_held_against_a_text_and_a_field() {
        let cases: [(_, _, &[u8], _); 11] = [
            ("", "", b"", true),
            ("ok", "", b"\xff\xfeok", true),
            ("ok", "", b"OK", false),
            ("", "code=0", br#"{"code":0}"#, true),
            ("", "code = 0", b"\xef\xbb\xbf{\"code\":\"0\",\"msg\":\"\xb3\xc9\"}", true),
            ("", r#"code="0""#, br#"{"code":0}"#, false),
            ("", "code=0", br#"{"code":40001}"#, false),
            ("", "$.data.0.status==ok", br#"{"data":[{"status":"ok"}]}"#, true),
            ("", "error=null", b"{}", false),
            ("", "ok=true", b"<html>", false),
            ("done", "ok=true", br#"{"ok":true}"#, false),
        ];
        for (text, json, body, passes) in cases {
            assert_eq!(Expectation::parse(text, json).unwrap().check(body).is_ok(), passes, "{text} {json}");
        }
        assert!(["code", "=0", "a..b=1"].iter().all(|json| Expectation::parse("", json).is_err()));
    }
}
