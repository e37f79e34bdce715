//! Who a node says that it is, and where.

use std::net::{IpAddr, Ipv4Addr, Ipv6Addr, SocketAddr, UdpSocket};

use jiff::Timestamp;
use tierce_proto as pb;
use uuid::Uuid;

use super::Error;
use crate::{
    dispatch::{is_address, this_host},
    model::{NodeId, instant},
    schedule::quoted,
    store::{Location, Member},
};

pub async fn new(
    advertise: Option<&str>,
    listening: SocketAddr,
    database: &Location,
    certificate: String,
) -> Result<Member, Error> {
    let address = match advertise.map(str::trim).filter(|given| !given.is_empty()) {
        Some(given) => parse(given, listening.port())?,
        None if listening.ip().is_unspecified() => {
            let ip = route_to(database, listening).await.unwrap_or(Ipv4Addr::LOCALHOST.into());
            SocketAddr::new(ip, listening.port()).to_string()
        }
        None => listening.to_string(),
    };
    let node = pb::Node {
        address,
        host: this_host(),
        version: env!("CARGO_PKG_VERSION").into(),
        started_at: instant::to_proto(Timestamp::now()),
        ..Default::default()
    };
    Ok(Member { id: new_id(), beat: 0, node, secret: Uuid::new_v4().simple().to_string(), certificate })
}

pub fn new_id() -> NodeId {
    format!("{:08x}", Uuid::new_v4().as_fields().0).parse().expect("hexadecimal digits make an id")
}

fn parse(given: &str, port: u16) -> Result<String, Error> {
    let bare = given.strip_prefix("http://").unwrap_or(given).trim_end_matches('/');
    let address = match bare.parse::<IpAddr>() {
        Ok(ip) => SocketAddr::new(ip, port).to_string(),
        Err(_) if is_address(bare) => bare.to_owned(),
        Err(_) => format!("{bare}:{port}"),
    };
    let (host, port) = address.rsplit_once(':').unwrap_or_default();
    let leads_nowhere = ["", "0.0.0.0", "[::]"].contains(&host) || host.parse::<u32>().is_ok() || port == "0";
    if leads_nowhere || address.contains('@') || !is_address(&address) {
        let (given, advice) = (quoted(given), "write a HOST or HOST:PORT, such as 10.0.0.5:7420");
        return Err(Error::Setting(format!("--advertise {given} is no address that other nodes could dial; {advice}")));
    }
    Ok(address)
}

/// The other nodes reach the database too, so the interface that leads there is the likeliest to lead to them.
async fn route_to(database: &Location, listening: SocketAddr) -> Option<IpAddr> {
    let Location::Server { url, .. } = database else { return None };
    let url = url::Url::parse(url).ok()?;
    let servers = tokio::net::lookup_host(format!("{}:1", url.host_str()?)).await.ok()?;
    let server = servers.filter(|server| server.is_ipv4() || listening.is_ipv6()).min_by_key(SocketAddr::is_ipv6)?;
    let any = if server.is_ipv4() { IpAddr::from(Ipv4Addr::UNSPECIFIED) } else { Ipv6Addr::UNSPECIFIED.into() };
    // Connecting a UDP socket sends nothing.
    let socket = UdpSocket::bind((any, 0)).ok()?;
    socket.connect(server).ok()?;
    Some(socket.local_addr().ok()?.ip())
}

#[cfg(test)]
mod tests {
    #[test]
    fn an_advertised_address_gets_the_listening_port_unless_it_has_its_own() {
        for (given, address) in [
            ("node-1", Some("node-1:7420")),
            ("http://10.0.0.5:80/", Some("10.0.0.5:80")),
            ("fd00::5", Some("[fd00::5]:7420")),
            ("[fd00::5]:1", Some("[fd00::5]:1")),
            ("0.0.0.0:7420", None),
            (":7420", None),
            ("7420", None),
            ("node-1:port", None),
            ("node-1:70000", None),
            ("a b", None),
        ] {
            assert_eq!(super::parse(given, 7420).ok().as_deref(), address, "{given}");
        }
    }
}
