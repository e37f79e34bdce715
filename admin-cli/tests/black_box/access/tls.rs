//! What travels between machines. This machine's own address beyond loopback stands for another's.

use std::fs;
use std::net::SocketAddr;

use serde_json::json;
use tierce_rig::{Authority, Center, Cli, Database, Folder, Identity, Port, Proxy, Receiver, own_ip, until};
use tonic::Code;

use super::things::registration;
use crate::support::{Scene, TIERCE, node};

const ALLOW: &str = "TIERCE_ALLOW_CLEARTEXT";
const CA: &str = "TIERCE_TLS_CA";
/// An argument, which unlike a header is not compressed, and so can be read wherever there is no TLS.
const WORDS: &str = "words-for-nobody-else";

/// A tap before the center, through which callers come from beyond loopback.
fn tap_before(scene: &Scene) -> Proxy {
    Proxy::tap(own_ip(), SocketAddr::new(own_ip(), scene.center.address().port()))
}

fn cli_at(scene: &Scene, scheme: &str, tap: &Proxy) -> Cli {
    let url = format!("{scheme}://{}", tap.address());
    scene.center.cli().with("TIERCE_URL", url).with("TIERCE_TOKEN", scene.center.token())
}

fn flags(identity: &Identity) -> String {
    format!("--tls-cert {} --tls-key {}", identity.certificate.display(), identity.key.display())
}

/// Asserts that something passed, and that each connection began with a TLS handshake.
#[track_caller]
fn assert_encrypted(tap: &Proxy) {
    let heard = tap.heard();
    assert!(!heard.is_empty() && heard.iter().all(|bytes| bytes[0] == 22) && !tap.has_heard(WORDS));
}

#[test]
fn a_token_goes_in_clear_text_only_if_both_ends_allow_it() {
    let scene = Scene::exposed("");
    let tap = tap_before(&scene);
    let (cli, url) = (cli_at(&scene, "http", &tap), format!("http://{}", tap.address()));

    cli.run("status").fails(2, &["https://", ALLOW]);
    let mut worker = scene.spawn_worker(&[("TIERCE_URL", &url), ("TIERCE_TOKEN", &scene.center.token())]);
    assert!(worker.wait().code() == Some(1) && worker.log().contains(ALLOW));
    assert!(tap.heard().is_empty());

    cli.with(ALLOW, "true").run("status").fails(1, &["--allow-cleartext"]);
    for rpc in ["Apps/GetStatus", "Nodes/Greet"] {
        scene.admin().at(&url).refused(rpc, json!({}), Code::PermissionDenied, "replace any token");
    }
    cli.run("ready").ok();
    assert!(scene.center.process.log().contains("--tls-cert"));

    let scene = Scene::exposed("--allow-cleartext");
    let (tap, _worker) = (tap_before(&scene), scene.worker(&[]));
    let cli = cli_at(&scene, "http", &tap);
    cli.run("status").fails(2, &[ALLOW]);
    cli.with(ALLOW, "true").run(&format!("call shop/probe.echo {WORDS}")).shows(&[WORDS]);
    assert!(tap.has_heard(WORDS));
}

#[test]
fn a_center_with_a_certificate_is_trusted_by_its_ca_alone_and_takes_up_a_new_one() {
    let [first, second] = [(); 2].map(|()| Authority::create());
    let (files, renewed) = (first.issue(own_ip()), second.issue(own_ip()));
    let scene = Scene::exposed(&flags(&files));
    let tap = tap_before(&scene);
    let (url, ca) = (format!("https://{}", tap.address()), first.certificate().display().to_string());
    let _worker = scene.worker(&[("TIERCE_URL", &url), (CA, &ca), ("TIERCE_TOKEN", &scene.center.token())]);
    let (cli, call) = (cli_at(&scene, "https", &tap), format!("call shop/probe.echo {WORDS}"));

    cli.with(CA, &ca).run(&call).shows(&[WORDS]);
    cli.with(CA, second.certificate()).run(&call).fails(1, &[CA]);
    cli.run(&call).fails(1, &[CA]);
    assert_encrypted(&tap);
    scene.admin().at(&url.replace("https", "http")).refused(
        "Apps/GetStatus",
        json!({}),
        Code::PermissionDenied,
        "https://",
    );

    fs::copy(&renewed.certificate, &files.certificate).unwrap();
    until("a warning of the half-replaced pair", || scene.center.process.log().contains("stays as it was"));
    cli.with(CA, &ca).run("status").ok();
    fs::copy(&renewed.key, &files.key).unwrap();
    until("the new certificate", || cli.with(CA, second.certificate()).run("status").code == Some(0));
    cli.with(CA, &ca).run("status").fails(1, &[CA]);
}

#[test]
fn a_worker_on_another_machine_is_dialled_over_tls_with_nothing_set_and_must_show_what_it_registered() {
    let (scene, inner) = (Scene::new(""), Port::reserve());
    let tap = Proxy::tap(own_ip(), inner.address());
    let (listen, advertise) = (inner.address().to_string(), tap.address().to_string());
    let _worker = scene.worker(&[("TIERCE_WORKER_LISTEN", &listen), ("TIERCE_WORKER_ADVERTISE", &advertise)]);

    scene.tierce(&format!("call shop/probe.echo {WORDS}")).shows(&[WORDS]);

    assert!(!scene.workers()[0].pulls);
    let mut request = registration("shop", "other", WORDS);
    (request["pull"], request["address"]) = (false.into(), advertise.into());
    request["certificate"] = fs::read_to_string(Authority::create().certificate()).unwrap().into();
    scene.admin().refused("Workers/Register", request, Code::FailedPrecondition, "certificate");
    assert_encrypted(&tap);
}

#[test]
fn a_worker_on_another_machine_with_no_certificate_is_dialled_only_if_clear_text_is_allowed() {
    let (scene, worker) = Scene::staffed("");
    let tap = Proxy::tap(own_ip(), worker.address.parse().unwrap());
    let mut request = registration("shop", "bare", WORDS);
    (request["pull"], request["address"]) = (false.into(), tap.address().to_string().into());

    // One that says that it has been called before is spared the ping, but not this.
    for epoch in [1, 0] {
        request["epoch"] = epoch.into();
        scene.admin().refused("Workers/Register", request.clone(), Code::FailedPrecondition, "no certificate");
    }
    assert!(tap.heard().is_empty());

    let lenient = Scene::new("--allow-cleartext");
    lenient.admin().refused("Workers/Register", request, Code::FailedPrecondition, "another worker answers");
    assert!(tap.has_heard(WORDS));
}

#[test]
fn nodes_talk_over_tls_with_nothing_set_on_postgres() {
    let database = Database::postgres();
    let ports = [(); 2].map(|()| Port::reserve());
    let taps = ports.each_ref().map(|port| Proxy::tap(own_ip(), port.address()));
    let start = |(port, tap): (Port, &Proxy)| {
        Center::node_on(TIERCE, port, &format!("--database {} --advertise {}", database.url(), tap.address()), &[])
    };
    let mut scene = Scene::of(ports.into_iter().zip(&taps).map(start));
    let owner = scene.avoid_the_owner();
    let _worker = scene.worker(&[("TIERCE_WORKER_PULL", "true")]);

    scene.tierce(&format!("call shop/probe.echo {WORDS}")).shows(&[WORDS]);

    assert_encrypted(&taps[owner]);
}

#[test]
fn a_node_refuses_any_certificate_but_its_peers_own_on_postgres() {
    let (database, (impostor, _)) = (Database::postgres(), Receiver::https());
    let advertised = format!("--advertise {}", impostor.address());

    let [_hidden, mut caller] = [advertised.as_str(), ""].map(|flags| node(&database.url(), flags));

    // The impostor speaks no gRPC, so only its certificate can lead to these words.
    caller.process.until_it_prints("another node answers there");
    assert!(impostor.connections() > 0 && impostor.requests().is_empty());
}

#[test]
fn certificate_files_that_cannot_be_used_stop_the_start() {
    let (home, port, authority) = (Folder::create(), Port::reserve(), Authority::create());
    let [own, other] = [(); 2].map(|()| authority.issue(port.address().ip()));
    let key = fs::read_to_string(&own.key).unwrap();
    fs::write(home.join("empty.pem"), "").unwrap();
    fs::write(home.join("cut.key"), &key[..key.len() - 40]).unwrap();
    let [certificate, own_key, other_key] =
        [own.certificate, own.key, other.key].map(|path| path.display().to_string());
    let cli = Cli::new(TIERCE.as_ref(), &home, port.address());

    for (flags, texts) in [
        (format!("--tls-cert {certificate}"), &["--tls-key"][..]),
        (format!("--tls-key {own_key}"), &["--tls-cert"]),
        (format!("--tls-cert none.pem --tls-key {own_key}"), &["--tls-cert", "none.pem"]),
        (format!("--tls-cert empty.pem --tls-key {own_key}"), &["empty.pem", "no certificate"]),
        (format!("--tls-cert {own_key} --tls-key {certificate}"), &[&own_key, "no certificate"]),
        (format!("--tls-cert {certificate} --tls-key {certificate}"), &["no private key"]),
        (format!("--tls-cert {certificate} --tls-key cut.key"), &["cut.key", "no private key"]),
        (format!("--tls-cert {certificate} --tls-key {other_key}"), &[&other_key, "not the key"]),
    ] {
        let output = cli.run(&format!("serve {flags}"));
        output.fails(2, texts);
        assert!(!output.stderr.contains(key.lines().nth(1).unwrap()), "{output}");
    }
}
