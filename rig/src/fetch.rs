use std::io::{Read, Write};
use std::net::{SocketAddr, TcpStream};

use crate::PATIENCE;

/// The answer to a plain HTTP request.
pub struct Fetched {
    pub status: u16,
    head: String,
    pub body: String,
}

impl Fetched {
    /// `name` is in lower case.
    pub fn header(&self, name: &str) -> Option<&str> {
        self.head.lines().find_map(|line| line.strip_prefix(name)?.strip_prefix(": "))
    }
}

/// Makes `request`, such as `GET /readyz`, on a connection of its own. `None` if nothing answers in text.
pub fn fetch(address: SocketAddr, request: &str, headers: &[&str], body: &str) -> Option<Fetched> {
    let (mut stream, mut answer) = (TcpStream::connect(address).ok()?, String::new());
    stream.set_read_timeout(Some(PATIENCE)).ok()?;
    let headers: String = headers.iter().map(|header| format!("{header}\r\n")).collect();
    // In this version an answer is never chunked, and ends with the connection.
    let head = format!("{request} HTTP/1.0\r\nhost: {address}\r\n{headers}content-length: {}\r\n", body.len());
    stream.write_all(format!("{head}\r\n{body}").as_bytes()).ok()?;
    stream.read_to_string(&mut answer).ok()?;
    let (head, body) = answer.split_once("\r\n\r\n")?;
    Some(Fetched { status: head.split(' ').nth(1)?.parse().ok()?, head: head.into(), body: body.into() })
}
