//! A database on another machine, for which a tap on this machine's own address beyond loopback stands.

use std::net::Ipv4Addr;
use std::thread;

use tierce_rig::{Authority, Center, Database, Kind, Port, Proxy, own_ip};

use crate::support::TIERCE;

/// A task's name, which can be read on the way to the database if there is no TLS.
const WORDS: &str = "words-for-nobody-else";

/// Starts a center that reaches the database through a tap, and stores something. Says whether the tap could read it.
fn is_overheard(database: &Database, tap: &Proxy, query: &str, flags: &str) -> Result<bool, String> {
    let url = format!("{}{query}", database.url_through(tap.address()));
    let mut center = Center::node_on(TIERCE, Port::reserve(), flags, &[("TIERCE_DATABASE", &url)]);
    center.ready()?;
    let name = format!("app{}/{WORDS}", center.address().port());
    center.cli().run(&format!("task create {name} --call a.b --manual --force")).ok();
    Ok(tap.has_heard(WORDS))
}

/// Asserts that the start fails with each of `texts`, and that the password was neither sent nor shown.
fn assert_refused(database: &Database, tap: &Proxy, query: &str, texts: &[&str]) {
    let log = is_overheard(database, tap, query, "").unwrap_err();
    assert!(texts.iter().all(|text| log.contains(text)), "expected {texts:?} in: {log}");
    let password = database.password();
    assert!(!tap.has_heard(password) && !log.contains(password));
}

/// `ca` and `mode` are the URL's parameters for this kind of server, and `off` is the mode with no TLS.
fn check(kind: Kind, [ca, mode, off]: [&str; 3]) {
    let [own, other] = [(); 2].map(|()| Authority::create());
    let [trusting, wrong] = [&own, &other].map(|it| format!("?{ca}={}", it.certificate().display()));
    let (secure, plain) = (Database::with_tls(kind, &own.issue(own_ip())), Database::start(kind));
    let tap = |database: &Database| Proxy::tap(own_ip(), database.address());
    let near = Proxy::tap(Ipv4Addr::LOCALHOST.into(), secure.address());

    thread::scope(|scope| {
        scope.spawn(|| assert_refused(&secure, &tap(&secure), &wrong, &["certificate", ca]));
        // A CA that is named is meant, even on loopback.
        scope.spawn(|| assert_refused(&secure, &near, &wrong, &["certificate"]));
        scope.spawn(|| assert_refused(&secure, &tap(&secure), "", &["certificate", ca]));
        scope.spawn(|| assert_refused(&plain, &tap(&plain), "", &["TLS", ca, &format!("{mode}={off}")]));
    });
    assert_eq!(is_overheard(&secure, &tap(&secure), &trusting, ""), Ok(false));
    assert_eq!(is_overheard(&plain, &tap(&plain), &format!("?{mode}={off}"), ""), Ok(true));
    assert_eq!(is_overheard(&plain, &tap(&plain), "", "--allow-cleartext"), Ok(true));
}

#[test]
fn a_database_on_another_machine_must_show_a_certificate_of_the_right_ca_on_postgres() {
    check(Kind::Postgres, ["sslrootcert", "sslmode", "disable"]);
}

#[test]
fn a_database_on_another_machine_must_show_a_certificate_of_the_right_ca_on_mariadb() {
    check(Kind::MariaDb, ["ssl-ca", "ssl-mode", "disabled"]);
}

#[test]
fn a_certificate_for_another_host_is_refused_on_postgres() {
    let authority = Authority::create();
    let database = Database::with_tls(Kind::Postgres, &authority.issue(Ipv4Addr::LOCALHOST.into()));
    let query = format!("?sslrootcert={}", authority.certificate().display());
    assert_refused(&database, &Proxy::tap(own_ip(), database.address()), &query, &["certificate", "name"]);
}
