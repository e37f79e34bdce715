use std::net::IpAddr;

/// Whether a `HOST` or `HOST:PORT` can only mean the machine that uses it.
pub fn is_loopback(address: &str) -> bool {
    let host = address.rsplit_once(':').filter(|(_, port)| !port.ends_with(']')).map_or(address, |(host, _)| host);
    host.eq_ignore_ascii_case("localhost")
        || host.trim_matches(['[', ']']).parse::<IpAddr>().is_ok_and(|ip| ip.to_canonical().is_loopback())
}
