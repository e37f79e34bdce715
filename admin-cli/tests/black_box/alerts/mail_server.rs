//! Enough of an SMTP server to take mail, on a loopback port of its own.

use std::io::{self, BufRead, BufReader, Read, Write};
use std::net::TcpListener;
use std::sync::{Arc, Mutex};
use std::thread;

use rustls::pki_types::{CertificateDer, PrivateKeyDer, pem::PemObject};
use rustls::{ServerConfig, ServerConnection, StreamOwned};
use tierce_rig::Identity;

pub struct MailServer {
    pub port: u16,
    heard: Arc<Mutex<String>>,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Offer {
    Tls,
    StartTls,
    ClearText,
}

impl MailServer {
    /// It knows no mailbox named `nobody`.
    pub fn start(offer: Offer, identity: &Identity) -> Self {
        #[allow(deprecated, reason = "the center uses ring too")]
        let tls = ServerConfig::builder_with_provider(rustls::crypto::ring::default_provider().into());
        let chain = vec![CertificateDer::from_pem_file(&identity.certificate).unwrap()];
        let tls = tls.with_safe_default_protocol_versions().unwrap().with_no_client_auth();
        let tls = Arc::new(tls.with_single_cert(chain, PrivateKeyDer::from_pem_file(&identity.key).unwrap()).unwrap());
        let (listener, heard) = (TcpListener::bind("127.0.0.1:0").unwrap(), Arc::<Mutex<String>>::default());
        let server = Self { port: listener.local_addr().unwrap().port(), heard: heard.clone() };
        thread::spawn(move || {
            for socket in listener.incoming().flatten() {
                if offer == Offer::Tls || converse(&socket, true, offer == Offer::StartTls, &heard).unwrap_or(false) {
                    heard.lock().unwrap().push_str("(TLS)\n");
                    let secured = StreamOwned::new(ServerConnection::new(tls.clone()).unwrap(), &socket);
                    let _ = converse(secured, offer == Offer::Tls, false, &heard);
                }
            }
        });
        server
    }

    /// Every line so far, with `(TLS)` where that began.
    pub fn heard(&self) -> String {
        self.heard.lock().unwrap().clone()
    }
}

/// Says whether TLS is to start.
fn converse(stream: impl Read + Write, greets: bool, offers_tls: bool, heard: &Mutex<String>) -> io::Result<bool> {
    let (mut stream, mut in_data) = (BufReader::new(stream), false);
    let mut reply = if greets { "220 ready\r\n" } else { "" };
    loop {
        stream.get_mut().write_all(reply.as_bytes())?;
        stream.get_mut().flush()?;
        let mut line = String::new();
        if reply == "220 go on\r\n" || stream.read_line(&mut line)? == 0 {
            return Ok(reply == "220 go on\r\n");
        }
        heard.lock().unwrap().push_str(&line.replace('\r', ""));
        in_data &= line != ".\r\n";
        reply = match line.split_whitespace().next().unwrap_or_default() {
            _ if in_data => "",
            "EHLO" if offers_tls => "250-hello\r\n250 STARTTLS\r\n",
            "EHLO" => "250-hello\r\n250 AUTH PLAIN\r\n",
            "STARTTLS" => "220 go on\r\n",
            "AUTH" => "235 welcome\r\n",
            "RCPT" if line.contains("nobody") => "550 no such mailbox\r\n",
            "DATA" => {
                in_data = true;
                "354 send it\r\n"
            }
            "QUIT" => "221 bye\r\n",
            _ => "250 ok\r\n",
        };
    }
}
