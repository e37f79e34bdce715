//! The flags of an HTTP request. No message here quotes a header, as it may hold a credential.

use clap::Args;
use tierce_center::model::{limits, parse_header};
use tierce_proto::HttpRequest;

use crate::{
    error::{Error, Result},
    flag::named,
    help::filled,
    input::Input,
};

const HEADING: &str = "Request";
/// Leaves room for UTF-16 and blank lines. The center holds the headers themselves to their limit.
const HEADER_FILE_BYTES: usize = 4 * limits::HEADER_BYTES;

/// All of a request but where it goes.
#[derive(Args)]
pub struct Request {
    /// The body, sent byte for byte; @FILE reads a file, and @- stdin
    #[arg(long, value_name = "TEXT|@FILE", allow_hyphen_values = true, help_heading = HEADING)]
    body: Option<String>,
    /// The HTTP method [default: POST]
    #[arg(long, value_parser = filled(), help_heading = HEADING)]
    method: Option<String>,
    #[command(flatten)]
    terms: Terms,
}

/// What an endpoint can set for all its requests.
#[derive(Args)]
pub struct Terms {
    /// A header, as 'Name: value'. @FILE reads one a line, which keeps credentials out of flags. Repeat it for more
    #[arg(long = "header", value_name = "HEADER|@FILE", value_parser = filled(), help_heading = HEADING)]
    headers: Vec<String>,
    /// A 2xx reply is a success only if its body holds this text
    #[arg(long, value_name = "TEXT", value_parser = filled(), allow_hyphen_values = true, help_heading = HEADING)]
    expect_text: Option<String>,
    /// A 2xx reply is a success only if its JSON has this, such as code=0 or data.status=ok
    #[arg(long, value_name = "FIELD=VALUE", value_parser = filled(), help_heading = HEADING)]
    expect_json: Option<String>,
}

/// What an edit can take away.
#[derive(Args)]
pub struct Clear {
    /// Remove every header
    #[arg(long, conflicts_with = "headers", help_heading = HEADING)]
    no_headers: bool,
    /// Remove what was expected of replies
    #[arg(long, help_heading = HEADING)]
    no_expect: bool,
}

impl Request {
    /// The names of the fields that a flag gave.
    pub fn fields(&self) -> Vec<String> {
        [named([("body", self.body.is_some()), ("method", self.method.is_some())]), self.terms.fields()].concat()
    }

    pub fn read(self, to: String) -> Result<HttpRequest> {
        let terms = self.terms.read(to)?;
        let body = self.body.unwrap_or_default();
        let body = match body.strip_prefix('@') {
            Some(path) => {
                let advice = "keep the data elsewhere and send a reference to it";
                Input { path: path.as_ref(), name: name("body", path), limit: limits::BODY_BYTES, advice }.bytes()?
            }
            None => body.into(),
        };
        Ok(HttpRequest { method: self.method.unwrap_or_default(), body, ..terms })
    }
}

impl Terms {
    /// The names of the fields that a flag gave.
    pub fn fields(&self) -> Vec<String> {
        named([
            ("headers", !self.headers.is_empty()),
            ("expect_text", self.expect_text.is_some()),
            ("expect_json", self.expect_json.is_some()),
        ])
    }

    pub fn read(self, to: String) -> Result<HttpRequest> {
        let mut headers = Vec::new();
        for header in self.headers {
            let Some(path) = header.strip_prefix('@') else {
                headers.push(header);
                continue;
            };
            let advice = "name a file that holds only headers, one a line";
            let file = Input { path: path.as_ref(), name: name("header", path), limit: HEADER_FILE_BYTES, advice };
            headers.extend(header_lines(&file.name, &file.text()?)?);
        }
        let (expect_text, expect_json) = (self.expect_text.unwrap_or_default(), self.expect_json.unwrap_or_default());
        Ok(HttpRequest { to, headers, expect_text, expect_json, ..Default::default() })
    }
}

impl Clear {
    /// The fields to name in an edit, so that they take what the other flags give, or else nothing.
    pub fn fields(&self) -> Vec<String> {
        named([("headers", self.no_headers), ("expect_text", self.no_expect), ("expect_json", self.no_expect)])
    }
}

fn name(kind: &str, path: &str) -> String {
    if path == "-" { format!("the {kind} on stdin") } else { format!("the {kind} file `{path}`") }
}

/// Checks each here, since only this side knows its line.
fn header_lines(name: &str, text: &str) -> Result<Vec<String>> {
    let lines = (1..).zip(text.lines().map(str::trim_ascii)).filter(|(_, line)| !line.is_empty());
    let check = |(number, line): (u32, &str)| match parse_header(line) {
        Ok(_) => Ok(line.into()),
        Err(refusal) => Err(Error::Input(format!("{name}, line {number}: {refusal}"))),
    };
    lines.map(check).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn line_ends_and_blank_lines_do_not_change_a_header_file() {
        for text in ["A: 1\nB: x:y\n", "A: 1\r\nB: x:y", "\n A: 1 \r\n \r\n\nB: x:y\r\n\r\n"] {
            assert_eq!(header_lines("it", text).unwrap(), ["A: 1", "B: x:y"], "{text:?}");
        }
    }

    #[test]
    fn a_bad_line_is_numbered_and_not_quoted() {
        let Err(Error::Input(text)) = header_lines("it", "A: 1\n\nBearer s3cret") else { panic!("it was not refused") };
        assert!(text.starts_with("it, line 3: ") && !text.contains("s3cret"), "{text}");
    }
}
