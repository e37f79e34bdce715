use std::io::{self, Read, Write};
use std::net::{Ipv4Addr, Shutdown, SocketAddr, TcpListener, TcpStream};
use std::sync::{Arc, Condvar, Mutex, MutexGuard, Weak};
use std::thread;

use crate::until;

/// Passes TCP connections from a loopback port of its own to a target, and harms them when told to.
pub struct Proxy {
    address: SocketAddr,
    shared: Arc<Shared>,
}

#[derive(Default)]
struct Shared {
    state: Mutex<State>,
    mended: Condvar,
}

#[derive(Default)]
struct State {
    cut: bool,
    swallowing: bool,
    closed: bool,
    trap: Option<Trap>,
    sprung: bool,
    /// How often it has been mended.
    mends: u64,
    streams: Vec<Weak<TcpStream>>,
}

/// What awaits the next COMMIT.
#[derive(Clone, Copy, PartialEq)]
enum Trap {
    CutAfter,
    StallBefore,
}

impl Proxy {
    pub fn to(target: SocketAddr) -> Self {
        let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, 0)).expect("cannot listen on loopback");
        let address = listener.local_addr().expect("a listener has an address");
        let shared = Arc::new(Shared::default());
        let listening = shared.clone();
        thread::spawn(move || {
            for client in listener.incoming().flatten().take_while(|_| !listening.state().closed) {
                // A target that is down shows to the client as a closed connection.
                let _ = listening.join(client, target);
            }
        });
        Self { address, shared }
    }

    pub fn address(&self) -> SocketAddr {
        self.address
    }

    /// Closes every connection, and each new one until [`Self::mend`].
    pub fn cut(&self) {
        self.shared.state().cut = true;
        self.drop_connections();
    }

    /// Closes every connection, and lets new ones through.
    pub fn drop_connections(&self) {
        for stream in self.shared.state().streams.drain(..).filter_map(|stream| stream.upgrade()) {
            let _ = stream.shutdown(Shutdown::Both);
        }
    }

    /// Passes nothing on until [`Self::mend`], not even that one side has closed. New connections are accepted.
    pub fn swallow(&self) {
        self.shared.state().swallowing = true;
    }

    /// Lets the next COMMIT reach the database, and closes its connection before the answer.
    pub fn cut_after_commit(&self) {
        self.set(Trap::CutAfter);
    }

    /// Holds the next COMMIT back until [`Self::mend`]. Its transaction stays open, whatever becomes of the client.
    pub fn stall_before_commit(&self) {
        self.set(Trap::StallBefore);
    }

    /// Whether a COMMIT has come since the latest call that awaits one.
    pub fn saw_commit(&self) -> bool {
        self.shared.state().sprung
    }

    #[track_caller]
    pub fn until_commit(&self) {
        until("a COMMIT to reach the proxy", || self.saw_commit());
    }

    /// Ends all harm, and passes on what was held.
    pub fn mend(&self) {
        let mut state = self.shared.state();
        (state.cut, state.swallowing, state.trap) = (false, false, None);
        state.mends += 1;
        self.shared.mended.notify_all();
    }

    fn set(&self, trap: Trap) {
        let mut state = self.shared.state();
        (state.trap, state.sprung) = (Some(trap), false);
    }
}

impl Drop for Proxy {
    fn drop(&mut self) {
        self.shared.state().closed = true;
        self.cut();
        self.mend();
        // The listening thread wakes, finds it closed, and ends.
        let _ = TcpStream::connect(self.address);
    }
}

impl Shared {
    fn state(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap()
    }

    fn join(self: &Arc<Self>, client: TcpStream, target: SocketAddr) -> io::Result<()> {
        if self.state().cut {
            return Ok(());
        }
        // Connecting can take long, so the lock is not held, and a cut may come meanwhile.
        let (client, server) = (Arc::new(client), Arc::new(TcpStream::connect(target)?));
        let mut state = self.state();
        if state.cut || state.closed {
            return Ok(());
        }
        state.streams.retain(|stream| stream.strong_count() > 0);
        for (from, to, from_client) in [(client.clone(), server.clone(), true), (server, client, false)] {
            to.set_nodelay(true)?;
            state.streams.push(Arc::downgrade(&from));
            let shared = self.clone();
            thread::spawn(move || {
                let _ = shared.pump(&from, &to, from_client);
                let _ = to.shutdown(Shutdown::Both);
            });
        }
        Ok(())
    }

    fn pump(&self, mut from: &TcpStream, mut to: &TcpStream, from_client: bool) -> io::Result<()> {
        let mut buffer = vec![0; 64 << 10];
        loop {
            let length = from.read(&mut buffer).unwrap_or(0);
            let bytes = &buffer[..length];
            let trap = self.admit(from_client && ends_with_commit(bytes));
            if trap == Some(Trap::CutAfter) {
                let _ = from.shutdown(Shutdown::Both);
            }
            to.write_all(bytes)?;
            if bytes.is_empty() || trap == Some(Trap::CutAfter) {
                return Ok(());
            }
        }
    }

    /// Waits until some bytes may pass, and returns the trap that they sprang.
    fn admit(&self, commit: bool) -> Option<Trap> {
        let mut state = self.mended.wait_while(self.state(), |state| state.swallowing).unwrap();
        let trap = state.trap.take_if(|_| commit)?;
        state.sprung = true;
        let mends = state.mends;
        drop(self.mended.wait_while(state, |state| trap == Trap::StallBefore && state.mends == mends));
        Some(trap)
    }
}

/// A client waits for the answer to its COMMIT, so that is the last that it has sent. PostgreSQL ends it with NUL.
fn ends_with_commit(bytes: &[u8]) -> bool {
    [&b"COMMIT"[..], b"COMMIT\0", b"COMMIT;\0"].iter().any(|commit| bytes.ends_with(commit))
}
