//! Where a worker listens, and where it tells the center to call.

use std::{
    io,
    net::{IpAddr, Ipv4Addr, Ipv6Addr, SocketAddr, UdpSocket},
    time::Duration,
};

use tokio::net::{TcpListener, lookup_host};
use tonic::codegen::http::uri::Authority;

use super::outage::Outage;
use crate::{
    Connection, Error,
    backoff::Backoff,
    settings::{given_or_variable, is_loopback},
};

const LOOKUP_DEADLINE: Duration = Duration::from_secs(10);

pub(super) struct Address {
    /// `None` is the interface that leads to the center.
    ip: Option<IpAddr>,
    /// 0 is a free port.
    port: u16,
    advertise: Option<Authority>,
}

impl Address {
    pub fn new(listen: Option<String>, advertise: Option<String>) -> Result<Self, Error> {
        let listen = given_or_variable(listen, "TIERCE_WORKER_LISTEN")?;
        let advertise = given_or_variable(advertise, "TIERCE_WORKER_ADVERTISE")?;
        let (ip, port) = listen.as_deref().map_or(Ok((None, 0)), parse_listen)?;
        Ok(Self { ip, port, advertise: advertise.as_deref().map(parse_advertise).transpose()? })
    }

    /// A mounted worker binds nothing, so it has to be told the port.
    pub fn require_port(&self) -> Result<(), Error> {
        if self.port == 0 && self.advertise.as_ref().and_then(Authority::port).is_none() {
            let problem = "a mounted worker must be told its server's port; call `.listen(..)` or `.advertise(..)`, \
                           or set TIERCE_WORKER_LISTEN or TIERCE_WORKER_ADVERTISE";
            return Err(Error::Invalid(problem.to_owned()));
        }
        Ok(())
    }

    /// Whether the center is told to call on loopback, so that the worker's secret stays on this machine.
    pub fn advertises_loopback(&self, connection: &Connection) -> bool {
        match (&self.advertise, self.ip.filter(|ip| !ip.is_unspecified())) {
            (Some(given), _) => is_loopback(given.host()),
            (None, Some(ip)) => ip.is_loopback(),
            (None, None) => connection.is_loopback(),
        }
    }

    /// The worker's own port is spared TLS only on loopback, and only if the way to the center is too.
    pub fn needs_tls(&self, connection: &Connection) -> bool {
        let listens_on_loopback = self.ip.map_or(connection.is_loopback(), |ip| ip.is_loopback());
        !listens_on_loopback || !self.advertises_loopback(connection) || connection.uses_tls()
    }

    /// The `host:port` to register, and the listener if asked to bind.
    pub async fn settle(
        &self,
        bind: bool,
        connection: &Connection,
        outage: &mut Outage,
    ) -> Result<(String, Option<TcpListener>), Error> {
        let (mut port, mut listener, mut ip) = (self.port, None, self.ip);
        if bind {
            let ip = *ip.insert(match self.ip {
                Some(ip) => ip,
                None => interface_to(connection, outage).await,
            });
            let local = SocketAddr::new(ip, port);
            let denied =
                |error| Error::System(format!("cannot listen on {local}: {error}; change TIERCE_WORKER_LISTEN"));
            let bound = listener.insert(TcpListener::bind(local).await.map_err(denied)?);
            port = bound.local_addr().map_err(denied)?.port();
        }
        let address = match (&self.advertise, ip.filter(|ip| !ip.is_unspecified())) {
            (Some(given), _) => format!("{}:{}", given.host(), given.port_u16().unwrap_or(port)),
            (None, Some(ip)) => SocketAddr::new(ip, port).to_string(),
            (None, None) => SocketAddr::new(interface_to(connection, outage).await, port).to_string(),
        };
        Ok((address, listener))
    }
}

fn parse_listen(text: &str) -> Result<(Option<IpAddr>, u16), Error> {
    if let Ok(port) = text.strip_prefix(':').unwrap_or(text).parse() {
        return Ok((None, port));
    }
    let address: SocketAddr = text.replacen("localhost:", "127.0.0.1:", 1).parse().map_err(|_| {
        Error::Invalid(format!("cannot listen on `{text}`; write TIERCE_WORKER_LISTEN like 0.0.0.0:7421, or as a port"))
    })?;
    Ok((Some(address.ip()), address.port()))
}

fn parse_advertise(text: &str) -> Result<Authority, Error> {
    let bare = text.strip_prefix("http://").or(text.strip_prefix("https://")).unwrap_or(text).trim_end_matches('/');
    let is_whole = |address: &Authority| match address.port_u16() {
        Some(port) => port != 0 && bare == format!("{}:{port}", address.host()),
        None => bare == address.host() && bare.parse::<u32>().is_err(),
    };
    bare.parse().ok().filter(|address: &Authority| !address.host().is_empty() && is_whole(address)).ok_or_else(|| {
        Error::Invalid(format!("cannot advertise `{text}`; write TIERCE_WORKER_ADVERTISE like 10.0.0.7:7421"))
    })
}

/// Waits for a route, since the center's name may not resolve until the center is up.
async fn interface_to(connection: &Connection, outage: &mut Outage) -> IpAddr {
    let mut backoff = Backoff::new();
    loop {
        for (host, port) in connection.addresses() {
            match tokio::time::timeout(LOOKUP_DEADLINE, route(host, port)).await.unwrap_or_else(|e| Err(e.into())) {
                Ok(ip) => return ip,
                Err(error) => outage.note(&Error::Unreachable(format!(
                    "cannot find a route to the center at {host}:{port} ({error}); check TIERCE_URL"
                ))),
            }
        }
        backoff.wait().await;
    }
}

/// Connecting a UDP socket sends nothing, but has the kernel choose the local address.
async fn route(host: &str, port: u16) -> io::Result<IpAddr> {
    let center = lookup_host((host, port)).await?.min_by_key(SocketAddr::is_ipv6).ok_or(io::ErrorKind::NotFound)?;
    let any = if center.is_ipv4() { IpAddr::from(Ipv4Addr::UNSPECIFIED) } else { Ipv6Addr::UNSPECIFIED.into() };
    let socket = UdpSocket::bind((any, 0))?;
    socket.connect(center)?;
    Ok(socket.local_addr()?.ip())
}
