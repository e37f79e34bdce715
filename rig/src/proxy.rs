use std::io;
use std::net::{Ipv4Addr, Shutdown, SocketAddr, TcpListener, TcpStream};
use std::sync::{Arc, Mutex, Weak};
use std::thread;

/// Passes TCP connections from a loopback port of its own to a target, except while it is cut.
pub struct Proxy {
    address: SocketAddr,
    links: Arc<Mutex<Links>>,
}

#[derive(Default)]
struct Links {
    cut: bool,
    streams: Vec<Weak<TcpStream>>,
}

impl Proxy {
    pub fn to(target: SocketAddr) -> Self {
        let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, 0)).expect("cannot listen on loopback");
        let address = listener.local_addr().expect("a listener has an address");
        let links = Arc::new(Mutex::new(Links::default()));
        let shared = Arc::downgrade(&links);
        thread::spawn(move || {
            for client in listener.incoming().flatten() {
                let Some(links) = shared.upgrade() else { return };
                // A target that is down shows to the client as a closed connection.
                let _ = links.lock().unwrap().join(client, target);
            }
        });
        Self { address, links }
    }

    pub fn address(&self) -> SocketAddr {
        self.address
    }

    /// Closes every connection, and each new one until [`Self::mend`].
    pub fn cut(&self) {
        let mut links = self.links.lock().unwrap();
        links.cut = true;
        for stream in links.streams.drain(..).filter_map(|stream| stream.upgrade()) {
            let _ = stream.shutdown(Shutdown::Both);
        }
    }

    pub fn mend(&self) {
        self.links.lock().unwrap().cut = false;
    }
}

impl Drop for Proxy {
    fn drop(&mut self) {
        self.cut();
        // The listening thread wakes, finds its links gone, and ends.
        self.links = Arc::default();
        let _ = TcpStream::connect(self.address);
    }
}

impl Links {
    fn join(&mut self, client: TcpStream, target: SocketAddr) -> io::Result<()> {
        if self.cut {
            return Ok(());
        }
        let (client, server) = (Arc::new(client), Arc::new(TcpStream::connect(target)?));
        for (from, to) in [(client.clone(), server.clone()), (server, client)] {
            to.set_nodelay(true)?;
            self.streams.push(Arc::downgrade(&from));
            thread::spawn(move || {
                let _ = io::copy(&mut &*from, &mut &*to);
                let _ = to.shutdown(Shutdown::Both);
            });
        }
        Ok(())
    }
}
