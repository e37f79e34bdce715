use std::io;
use std::net::{Ipv4Addr, SocketAddr};

use tokio::net::TcpSocket;

/// A loopback port that the kernel gives to nobody else while this lives, whether or not a server listens on it.
///
/// It is bound with `SO_REUSEADDR` and never listened on. So it refuses connections, and a server that names it and
/// sets that option too, as servers do, can come and go.
pub struct Port {
    address: SocketAddr,
    _hold: TcpSocket,
}

impl Port {
    pub fn reserve() -> Self {
        let bind = || {
            let socket = TcpSocket::new_v4()?;
            socket.set_reuseaddr(true)?;
            socket.bind((Ipv4Addr::LOCALHOST, 0).into())?;
            io::Result::Ok(Self { address: socket.local_addr()?, _hold: socket })
        };
        bind().expect("cannot reserve a loopback port")
    }

    pub fn address(&self) -> SocketAddr {
        self.address
    }
}
