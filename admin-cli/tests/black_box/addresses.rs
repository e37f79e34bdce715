//! How the center comes to reach a worker.

use std::net::{IpAddr, Ipv4Addr, Ipv6Addr, SocketAddr};

use tierce_rig::{Port, Proxy};

use crate::support::Scene;

/// The two loopback addresses stand for two interfaces: no fixed choice and no lookup of the host's name suits both.
#[test]
fn a_worker_registers_the_address_that_leads_to_the_center() {
    for ip in [IpAddr::from(Ipv4Addr::LOCALHOST), Ipv6Addr::LOCALHOST.into()] {
        let scene = Scene::on(Port::reserve_on(ip), "");
        let worker = scene.worker(&[]);
        assert_eq!(worker.address.parse::<SocketAddr>().unwrap().ip(), ip);
        scene.until(&scene.submit("probe.echo x"), "succeeded: succeeded");
    }
}

#[test]
fn a_worker_behind_a_port_mapping_is_reached_through_it() {
    let (scene, inner) = (Scene::new(""), Port::reserve());
    let mapping = Proxy::to(inner.address());
    let (listen, advertise) = (inner.address().to_string(), mapping.address().to_string());

    let worker = scene.worker(&[("TIERCE_WORKER_LISTEN", &listen), ("TIERCE_WORKER_ADVERTISE", &advertise)]);

    assert_eq!(worker.address, advertise);
    scene.until(&scene.submit("probe.echo x"), "succeeded: succeeded");
}

#[test]
fn a_worker_that_advertises_the_wrong_port_is_told_so_at_registration() {
    let (scene, other) = Scene::staffed("");
    let closed = Port::reserve();
    for address in [closed.address().to_string(), other.address] {
        let mut worker = scene.spawn_worker(&[("TIERCE_WORKER_ADVERTISE", &address)]);

        assert_eq!(worker.wait().code(), Some(1));
        let log = worker.log();
        assert!(
            [&address, "TIERCE_WORKER_ADVERTISE", "TIERCE_WORKER_PULL"].iter().all(|text| log.contains(text)),
            "{log}"
        );
        assert_eq!(scene.workers().iter().map(|worker| &worker.id).collect::<Vec<_>>(), [&other.id]);
    }
}
