//! Keeps callbacks from being a way into the center's own network.

use std::{
    net::{IpAddr, Ipv4Addr},
    sync::LazyLock,
};

use ipnet::IpNet;

/// Link-local, where clouds serve a machine's credentials; such services of Alibaba, Azure, AWS and Google
/// outside it; and what is no one host.
static NEVER: LazyLock<Vec<IpNet>> = LazyLock::new(|| {
    ranges(
        "169.254.0.0/16 fe80::/10 100.100.100.200/32 168.63.129.16/32 fd00:ec2::/32 fd20:ce::254/128 \
         0.0.0.0/8 ::/128 224.0.0.0/4 255.255.255.255/32 ff00::/8",
    )
});
/// Loopback, private and carrier ranges, and the reserved ones that clusters use inside.
static INTERNAL: LazyLock<Vec<IpNet>> = LazyLock::new(|| {
    ranges(
        "127.0.0.0/8 10.0.0.0/8 172.16.0.0/12 192.168.0.0/16 100.64.0.0/10 192.0.0.0/24 198.18.0.0/15 240.0.0.0/4 \
         ::1/128 fc00::/7 fec0::/10 64:ff9b:1::/48",
    )
});

fn ranges(list: &str) -> Vec<IpNet> {
    list.split_whitespace().map(|range| range.parse().expect("these ranges are valid")).collect()
}

/// Which addresses a request may connect to.
#[derive(Clone, Default)]
pub struct Guard {
    /// The internal ranges that are open.
    allowed: Vec<IpNet>,
}

#[derive(Debug, PartialEq, thiserror::Error)]
pub enum Forbidden {
    #[error("{0} is a link-local or special address, which the center never calls")]
    Always(IpAddr),
    #[error(
        "{0} is an internal address, which a bare URL may not reach; define an endpoint, or see `serve --allow-callbacks-to`"
    )]
    Internal(IpAddr),
}

impl Guard {
    /// Opens every internal range.
    pub fn trusting() -> Self {
        Self { allowed: INTERNAL.clone() }
    }

    /// Opens the given ranges, each in CIDR form or one address.
    pub fn allowing(ranges: &[String]) -> Result<Self, String> {
        let parse = |range: &str| {
            let parsed = range.parse().or_else(|_| range.parse::<IpAddr>().map(IpNet::from));
            parsed.map_err(|_| format!("`{range}` is not a range of addresses; write it as 10.1.0.0/16"))
        };
        let ranges = ranges.iter().map(|range| range.trim()).filter(|range| !range.is_empty());
        Ok(Self { allowed: ranges.map(parse).collect::<Result<_, _>>()? })
    }

    pub fn judge(&self, address: IpAddr) -> Result<(), Forbidden> {
        let address = embedded(address);
        let is_in = |ranges: &[IpNet]| ranges.iter().any(|range| range.contains(&address));
        match (is_in(&NEVER), is_in(&INTERNAL)) {
            (true, _) => Err(Forbidden::Always(address)),
            (_, true) if !is_in(&self.allowed) => Err(Forbidden::Internal(address)),
            _ => Ok(()),
        }
    }
}

/// The IPv4 address that an IPv6 one leads to, if it is of a kind that does: mapped, compatible, NAT64 or 6to4.
fn embedded(address: IpAddr) -> IpAddr {
    let IpAddr::V6(v6) = address else { return address };
    match v6.segments() {
        [0, 0, 0, 0, 0, 0, 0, 0 | 1] => address,
        [0, 0, 0, 0, 0, 0 | 0xffff, high, low] | [0x64, 0xff9b, 0, 0, 0, 0, high, low] | [0x2002, high, low, ..] => {
            Ipv4Addr::from_bits(u32::from(high) << 16 | u32::from(low)).into()
        }
        _ => address,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Whether each address is open to a bare URL, to one with 10.1.0.0/16 allowed, and to an operator's endpoint.
    fn check(addresses: &str, open: [bool; 3]) {
        let allowed = ["10.1.0.0/16", " 169.254.0.0/16", "fe80::1"].map(String::from);
        let guards = [Guard::default(), Guard::allowing(&allowed).unwrap(), Guard::trusting()];
        for address in addresses.split_whitespace() {
            assert_eq!(guards.each_ref().map(|guard| guard.judge(address.parse().unwrap()).is_ok()), open, "{address}");
        }
    }

    #[test]
    fn public_addresses_are_open() {
        check("203.0.113.9 172.32.0.1 100.128.0.1 2001:db8::1 ::ffff:203.0.113.9 64:ff9b::cb00:7109", [true; 3]);
    }

    #[test]
    fn internal_addresses_are_open_to_operators_and_where_allowed() {
        check(
            "127.0.0.1 127.9.9.9 10.2.0.1 172.31.0.1 192.168.1.1 100.64.0.1 ::1 fd12::1 ::ffff:127.0.0.1 2002:7f00:1::",
            [false, false, true],
        );
        check("10.1.2.3 ::ffff:10.1.2.3", [false, true, true]);
    }

    #[test]
    fn link_local_addresses_are_never_open_however_they_are_written() {
        check(
            "169.254.0.9 ::ffff:169.254.0.9 ::169.254.0.9 64:ff9b::a9fe:9 2002:a9fe:9:: fe80::1 0.0.0.0 :: 224.0.0.1",
            [false; 3],
        );
    }

    #[test]
    fn a_malformed_range_is_refused() {
        assert!(Guard::allowing(&["10.0.0/8".into()]).is_err());
    }
}
