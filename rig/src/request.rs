use std::io::{BufRead, Read};
use std::time::SystemTime;

use http::{HeaderMap, HeaderName, HeaderValue};

/// An HTTP request, as it reached a [`Receiver`](crate::Receiver).
#[derive(Clone, Debug)]
pub struct Request {
    pub method: String,
    /// The path and the query.
    pub target: String,
    pub headers: HeaderMap,
    pub body: Vec<u8>,
    pub at: SystemTime,
}

impl Request {
    /// `None` once the connection has ended, or if what it brings is not HTTP.
    pub(crate) fn read(stream: &mut impl BufRead) -> Option<Self> {
        let mut head = Vec::new();
        while !head.ends_with(b"\r\n\r\n") {
            stream.read_until(b'\n', &mut head).ok().filter(|&read| read > 0)?;
        }
        let mut fields = [httparse::EMPTY_HEADER; 64];
        let mut parsed = httparse::Request::new(&mut fields);
        parsed.parse(&head).ok()?;
        let mut headers = HeaderMap::new();
        for field in parsed.headers.iter() {
            headers.append(field.name.parse::<HeaderName>().ok()?, HeaderValue::from_bytes(field.value).ok()?);
        }
        let length = headers.get("content-length").map_or(Some(0), |length| length.to_str().ok()?.parse().ok())?;
        let mut body = vec![0; length];
        Read::read_exact(stream, &mut body).ok()?;
        Some(Self { method: parsed.method?.into(), target: parsed.path?.into(), headers, body, at: SystemTime::now() })
    }

    /// Every value of a header, in order, with ` | ` between them. Empty if it is absent.
    pub fn header(&self, name: &str) -> String {
        let values = self.headers.get_all(name).iter().map(|value| String::from_utf8_lossy(value.as_bytes()));
        values.collect::<Vec<_>>().join(" | ")
    }

    #[track_caller]
    pub fn text(&self) -> &str {
        str::from_utf8(&self.body).expect("the body is not UTF-8")
    }
}
