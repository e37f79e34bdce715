use std::io;
use std::net::{IpAddr, Ipv4Addr, SocketAddr};
use std::process::Command;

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
        Self::reserve_on(Ipv4Addr::LOCALHOST.into())
    }

    /// For a server that listens on 0.0.0.0. Its address is still the one on loopback.
    pub fn reserve_everywhere() -> Self {
        let mut port = Self::reserve_on(Ipv4Addr::UNSPECIFIED.into());
        port.address.set_ip(Ipv4Addr::LOCALHOST.into());
        port
    }

    pub fn reserve_on(ip: IpAddr) -> Self {
        let bind = || {
            let socket = if ip.is_ipv4() { TcpSocket::new_v4() } else { TcpSocket::new_v6() }?;
            socket.set_reuseaddr(true)?;
            socket.bind((ip, 0).into())?;
            io::Result::Ok(Self { address: socket.local_addr()?, _hold: socket })
        };
        bind().unwrap_or_else(|error| panic!("cannot reserve a port on {ip}: {error}"))
    }

    pub fn address(&self) -> SocketAddr {
        self.address
    }
}

/// An address of this machine that is not loopback. What comes through it looks as if it came from another machine.
pub fn own_ip() -> IpAddr {
    let listed = Command::new("hostname").arg("--all-ip-addresses").output().expect("cannot run `hostname`").stdout;
    let found = String::from_utf8_lossy(&listed).split_whitespace().find_map(|word| word.parse().ok());
    IpAddr::V4(found.expect("this test needs a network interface with an IPv4 address besides loopback"))
}
