//! Getting in, staying in, and being put out.

use std::io::{self, Write};
use std::{fs, net::TcpStream};

use reqwest::Method;
use tierce_rig::{Authority, Clock, Database, own_ip, until};

use super::reader::{Http, Reader};
use crate::support::{Scene, again_on, node};

#[test]
fn a_link_signs_in_once_and_signing_out_ends_the_session_itself() {
    let scene = Scene::new("");
    let (mut reader, mut other) = (Reader::of(&scene.center.url()), Reader::of(&scene.center.url()));
    let link = scene.tierce("console").ok();
    assert_eq!(other.exchange(Method::HEAD, &link, &[]).header("set-cookie"), "");

    let from_a_page = [("sec-fetch-site", "cross-site".to_owned())];
    let asked = Http::trusting(None).ask(Method::GET, link.parse().unwrap(), &from_a_page, String::new()).unwrap();
    assert_eq!(asked.shows(200, &["Sign in with this link"]).header("set-cookie"), "");

    let answer = reader.exchange(Method::GET, &link, &[]);
    assert!(answer.header("set-cookie").ends_with("; HttpOnly; SameSite=Lax") && reader.is_signed_in());
    other.get(&link).shows(401, &["has been used, or has expired"]);
    reader.get(&link).shows(200, &["Overview"]);

    // A link is no session, and a session is neither a link nor a token.
    let (unused, session) = (scene.tierce("console").ok(), reader.cookies["tierce_session"].0.clone());
    other.cookies.insert("tierce_session".into(), (unused.split_once('=').unwrap().1.into(), "/".into()));
    assert!(!other.is_signed_in() && !scene.admin().with(&session).gets_in());
    other.get(&format!("sign-in?code={session}")).shows(401, &[]);
    reader.post("tierce.v1.Access/GetOwnToken", &[]).shows(401, &["needs a token"]);

    other.cookies = reader.cookies.clone();
    assert!(other.is_signed_in());
    reader.submit("sign-out", &[]).shows(200, &["Sign in"]);
    assert!(reader.cookies.is_empty() && !other.is_signed_in());
}

#[test]
fn links_and_sessions_work_on_mariadb() {
    again_on(&Database::mariadb(), &[a_link_signs_in_once_and_signing_out_ends_the_session_itself]);
}

#[test]
fn a_session_works_on_every_node_and_ends_with_its_token_on_postgres() {
    let database = Database::postgres();
    let scene = Scene::of([(); 2].map(|()| node(&database.url(), "")));
    let token = scene.tierce("token create ana --role viewer").ok();
    let link = scene.center[0].cli().with("TIERCE_TOKEN", token).run("console --json").json();
    let (mut first, mut second) = (Reader::of(&scene.center[0].url()), Reader::of(&scene.center[1].url()));
    second.get(link["path"].as_str().unwrap()).shows(200, &["ana", "viewer"]);
    first.cookies = second.cookies.clone();
    assert!(first.is_signed_in());

    scene.tierce("token revoke ana").ok();
    until("both nodes to end the session", || !first.is_signed_in() && !second.is_signed_in());
}

#[test]
fn links_and_sessions_are_stored_as_hashes_and_outlast_a_restart_until_they_expire_under_faketime() {
    let clock = Clock::ahead_by(0);
    let mut scene = Scene::with(&clock.variables());
    let (link, reader) = (scene.tierce("console").ok(), Reader::signed_in(&scene, &scene.center.token()));
    let session = reader.cookies["tierce_session"].0.clone();
    for file in fs::read_dir(scene.center.data_dir()).unwrap() {
        let stored = String::from_utf8_lossy(&fs::read(file.unwrap().path()).unwrap()).into_owned();
        assert!(!stored.contains(link.split_once('=').unwrap().1) && !stored.contains(&session));
    }

    // A node doubts a clock that steps while it runs.
    clock.set(11 * 60);
    scene.center.restart();
    Reader::of(&scene.center.url()).get(&link).shows(401, &["has expired"]);
    assert!(Reader { cookies: reader.cookies.clone(), ..Reader::of(&scene.center.url()) }.is_signed_in());

    clock.set(14 * 24 * 3600 + 60);
    scene.center.restart();
    assert!(!Reader { cookies: reader.cookies, ..Reader::of(&scene.center.url()) }.is_signed_in());
}

#[test]
fn another_machine_signs_in_only_under_tls_and_its_cookie_is_then_secure() {
    let authority = Authority::create();
    let identity = authority.issue(own_ip());
    let scene =
        Scene::exposed(&format!("--tls-cert {} --tls-key {}", identity.certificate.display(), identity.key.display()));
    let (address, token) = (format!("{}:{}", own_ip(), scene.center.address().port()), scene.center.token());
    let mut secure =
        Reader { http: Http::trusting(Some(&authority.certificate())), ..Reader::of(&format!("https://{address}")) };
    assert!(secure.exchange(Method::POST, "sign-in", &[("token", &token)]).header("set-cookie").ends_with("; Secure"));
    assert!(secure.is_signed_in());

    let mut clear = Reader { cookies: secure.cookies.clone(), ..Reader::of(&format!("http://{address}")) };
    for answer in [clear.get("runs"), clear.get("sign-in"), clear.post("sign-in", &[("token", &token)])] {
        assert!(!answer.shows(403, &["clear text"]).body.contains("<form"));
    }
}

#[test]
fn a_browser_that_has_yet_to_sign_in_is_not_cut_off() {
    let scene = Scene::new("");
    let mut stream = TcpStream::connect(scene.center.address()).unwrap();
    let request = "HEAD /sign-in HTTP/1.1\r\nhost: center\r\n";
    let requests = format!("{}{request}connection: close\r\n\r\n", format!("{request}\r\n").repeat(119));
    stream.write_all(requests.as_bytes()).unwrap();
    assert_eq!(io::read_to_string(stream).unwrap().matches("HTTP/1.1 200").count(), 120);
}
