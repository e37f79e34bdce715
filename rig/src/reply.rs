use std::io::{self, Read, Write};
use std::net::TcpStream;
use std::thread::sleep;
use std::time::Duration;

use socket2::SockRef;

const DRIP: Duration = Duration::from_millis(50);

/// What a [`Receiver`](crate::Receiver) does with a request that it has read.
#[derive(Clone)]
pub enum Reply {
    /// A proper reply. Each header is `Name: value`.
    Whole { status: u16, headers: Vec<String>, body: Vec<u8> },
    /// Says nothing, until the client gives up.
    Hang,
    /// Ends the connection with a TCP reset.
    Reset,
    /// Sends these bytes, HTTP or not, and closes the connection.
    Raw(Vec<u8>),
    /// Sends these bytes, and then one more every 50 ms, until the client gives up.
    Drip(Vec<u8>),
    /// A reply with this many bytes of body, sent as fast as the client takes them.
    Flood { status: u16, bytes: u64 },
}

impl Reply {
    pub fn status(status: u16) -> Self {
        Self::body(status, "")
    }

    pub fn body(status: u16, body: impl Into<Vec<u8>>) -> Self {
        Self::Whole { status, headers: Vec::new(), body: body.into() }
    }

    pub fn header(status: u16, header: impl Into<String>) -> Self {
        Self::Whole { status, headers: vec![header.into()], body: Vec::new() }
    }

    /// Returns whether the connection can take another request. `socket` is what `stream` runs over.
    pub(crate) fn play(self, stream: &mut (impl Read + Write), socket: &TcpStream) -> io::Result<bool> {
        let goes_on = matches!(self, Self::Whole { .. });
        match self {
            Self::Whole { status, headers, body } => {
                stream.write_all(&[head(status, &headers, body.len() as u64), body].concat())?;
            }
            Self::Hang => drop(io::copy(stream, &mut io::sink())?),
            Self::Reset => SockRef::from(socket).set_linger(Some(Duration::ZERO))?,
            Self::Raw(bytes) => stream.write_all(&bytes)?,
            Self::Drip(start) => {
                stream.write_all(&start)?;
                loop {
                    sleep(DRIP);
                    stream.write_all(b"x")?;
                }
            }
            Self::Flood { status, bytes } => {
                stream.write_all(&head(status, &[], bytes))?;
                io::copy(&mut io::repeat(b'x').take(bytes), stream)?;
            }
        }
        stream.flush().map(|()| goes_on)
    }
}

fn head(status: u16, headers: &[String], length: u64) -> Vec<u8> {
    let headers: String = headers.iter().map(|header| format!("{header}\r\n")).collect();
    format!("HTTP/1.1 {status} Scripted\r\n{headers}content-length: {length}\r\n\r\n").into()
}
