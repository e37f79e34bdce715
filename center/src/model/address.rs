use std::net::IpAddr;

/// Whether a `HOST` or `HOST:PORT` can only mean the machine that uses it.
pub fn is_loopback(address: &str) -> bool {
    let is_local = |host: &str| host.parse::<IpAddr>().is_ok_and(|ip| ip.to_canonical().is_loopback());
    let host = address.rsplit_once(':').filter(|(_, port)| !port.ends_with(']')).map_or(address, |(host, _)| host);
    is_local(address) || is_local(host.trim_matches(['[', ']'])) || host.eq_ignore_ascii_case("localhost")
}
