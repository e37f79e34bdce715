use std::io::{BufReader, Read, Write};
use std::net::{Ipv4Addr, Shutdown, SocketAddr, TcpListener, TcpStream};
use std::sync::{Arc, Condvar, Mutex, MutexGuard, Weak};
use std::thread;

use rustls::{ServerConfig, ServerConnection, StreamOwned};

use crate::{Reply, Request, wait_for};

/// An HTTP/1.1 server on a loopback port of its own, which keeps every request and answers by a script.
pub struct Receiver {
    address: SocketAddr,
    scheme: &'static str,
    shared: Arc<Shared>,
}

/// Is given a request, and how many came before it.
type Script = dyn Fn(&Request, usize) -> Reply + Send + Sync;

struct Shared {
    script: Box<Script>,
    tls: Option<Arc<ServerConfig>>,
    state: Mutex<State>,
    released: Condvar,
}

#[derive(Default)]
struct State {
    requests: Vec<Request>,
    connections: Vec<Weak<TcpStream>>,
    holding: bool,
    closed: bool,
}

impl Receiver {
    /// Answers 200 to everything.
    pub fn willing() -> Self {
        Self::answering([Reply::status(200)])
    }

    /// Gives these replies in order, and the last one from then on.
    pub fn answering<const N: usize>(replies: [Reply; N]) -> Self {
        Self::scripted(move |_, earlier| replies[earlier.min(N - 1)].clone())
    }

    /// `script` is given each request, and how many came before it.
    pub fn scripted(script: impl Fn(&Request, usize) -> Reply + Send + Sync + 'static) -> Self {
        Self::start(Box::new(script), None)
    }

    /// Answers 200 over TLS. Also returns its new, self-signed certificate for 127.0.0.1, as PEM.
    pub fn https() -> (Self, String) {
        let made = rcgen::generate_simple_self_signed(["127.0.0.1".to_owned()]).expect("cannot make a certificate");
        #[allow(deprecated, reason = "the center uses ring too")]
        let provider = rustls::crypto::ring::default_provider();
        let tls = ServerConfig::builder_with_provider(provider.into()).with_safe_default_protocol_versions();
        let tls = tls.expect("ring supports TLS 1.3").with_no_client_auth();
        let tls = tls.with_single_cert(vec![made.cert.der().clone()], made.signing_key.into());
        let tls = Arc::new(tls.expect("the key does not fit its certificate"));
        (Self::start(Box::new(|_, _| Reply::status(200)), Some(tls)), made.cert.pem())
    }

    fn start(script: Box<Script>, tls: Option<Arc<ServerConfig>>) -> Self {
        let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, 0)).expect("cannot listen on loopback");
        let address = listener.local_addr().expect("a listener has an address");
        let scheme = if tls.is_some() { "https" } else { "http" };
        let shared = Arc::new(Shared { script, tls, state: Mutex::default(), released: Condvar::new() });
        let listening = shared.clone();
        thread::spawn(move || listening.accept(&listener));
        Self { address, scheme, shared }
    }

    pub fn address(&self) -> SocketAddr {
        self.address
    }

    /// `path` is empty, or starts with a slash.
    pub fn url(&self, path: &str) -> String {
        format!("{}://{}{path}", self.scheme, self.address)
    }

    /// How many connections it has accepted, whatever they brought.
    pub fn connections(&self) -> usize {
        self.shared.state().connections.len()
    }

    pub fn requests(&self) -> Vec<Request> {
        self.shared.state().requests.clone()
    }

    /// Waits for at least `count` requests.
    #[track_caller]
    pub fn until_requests(&self, count: usize) -> Vec<Request> {
        wait_for(&format!("{count} requests"), || Some(self.requests()).filter(|all| all.len() >= count))
    }

    /// Goes on reading requests, but answers none until [`Self::release`].
    pub fn hold(&self) {
        self.shared.state().holding = true;
    }

    pub fn release(&self) {
        self.shared.state().holding = false;
        self.shared.released.notify_all();
    }
}

impl Drop for Receiver {
    fn drop(&mut self) {
        self.release();
        let mut state = self.shared.state();
        state.closed = true;
        for socket in state.connections.iter().filter_map(Weak::upgrade) {
            let _ = socket.shutdown(Shutdown::Both);
        }
        // The listening thread wakes, finds it closed, and ends.
        let _ = TcpStream::connect(self.address);
    }
}

impl Shared {
    fn state(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap()
    }

    fn accept(self: Arc<Self>, listener: &TcpListener) {
        for socket in listener.incoming().flatten().map(Arc::new) {
            let mut state = self.state();
            if state.closed {
                return;
            }
            state.connections.push(Arc::downgrade(&socket));
            let shared = self.clone();
            thread::spawn(move || match shared.tls.clone() {
                None => shared.converse(&*socket, &socket),
                Some(tls) => {
                    let connection = ServerConnection::new(tls).expect("cannot begin a TLS session");
                    shared.converse(StreamOwned::new(connection, &*socket), &socket);
                }
            });
        }
    }

    fn converse(&self, stream: impl Read + Write, socket: &TcpStream) {
        let mut stream = BufReader::new(stream);
        while let Some(request) = Request::read(&mut stream) {
            let mut state = self.state();
            let earlier = state.requests.len();
            state.requests.push(request.clone());
            drop(self.released.wait_while(state, |state| state.holding));
            if !(self.script)(&request, earlier).play(stream.get_mut(), socket).unwrap_or(false) {
                return;
            }
        }
    }
}
