//! The token that a database starts with, and the ways to replace it.

use std::fs;
use std::os::unix::fs::PermissionsExt;

use serde_json::json;
use tierce_rig::{Cli, Database, Folder, Port, until};

use crate::support::{Scene, TIERCE, texts};

const VARIABLE: &str = "TIERCE_ADMIN_TOKEN";
const FIRST: &str = "the-first-that-the-operator-chose-0123456789";
const SECOND: &str = "the-second-that-the-operator-chose-0123456789";

#[test]
fn the_admin_token_is_private_lasting_and_made_anew_for_each_center() {
    let (mut scene, other) = (Scene::new(""), Scene::new(""));
    let token = scene.center.token();
    let mode = fs::metadata(scene.center.data_dir().join("admin.token")).unwrap().permissions().mode();
    assert_eq!(mode & 0o777, 0o600);
    assert!(token.len() >= 32 && token != other.center.token());
    assert!(!scene.center.process.log().contains(&token));

    scene.center.restart();

    assert_eq!(scene.center.token(), token);
}

#[test]
fn the_admin_token_can_be_given() {
    const TOKEN: &str = "a-token-that-the-operator-chose-0123456789";
    let (home, port) = (Folder::create(), Port::reserve());
    let cli = Cli::new(TIERCE.as_ref(), &home, port.address());
    let mut center = cli.with("TIERCE_ADMIN_TOKEN", TOKEN).spawn("serve");

    center.until("the token worked", |_| cli.with("TIERCE_TOKEN", TOKEN).run("status").code == Some(0));

    cli.with("TIERCE_TOKEN", "wrong").run("status").fails(1, &["TIERCE_TOKEN"]);
}

#[test]
fn the_variable_replaces_the_admin_token_at_each_start_but_revives_none_that_was_revoked() {
    let mut scene = Scene::new("");
    let (made, ada) = (scene.admin(), scene.caller("ada", "admin", &[]));
    let mut start_with = |token| {
        scene.center.set_variable(VARIABLE, token);
        scene.center.restart();
        let log = scene.center.process.log();
        assert!(!log.contains(FIRST) && !log.contains(SECOND), "{log}");
        let working = [&made.token, FIRST, SECOND].map(|token| made.with(token).gets_in());
        (working, log.contains("TIERCE_ADMIN_TOKEN is ignored"))
    };

    assert_eq!(start_with(FIRST), ([false, true, false], false));
    assert_eq!(start_with(SECOND), ([false, false, true], false));
    assert_eq!(start_with(""), ([false, false, true], false));
    assert_eq!(start_with(FIRST), ([false, true, false], false));
    ada.ok("Access/RevokeToken", json!({"name": "admin"}));
    assert_eq!(start_with(FIRST), ([false, false, false], true));
    assert!(ada.gets_in());
}

#[test]
fn the_variable_of_one_node_becomes_the_admin_token_of_all_on_postgres() {
    let database = Database::postgres();
    let mut scene = Scene::cluster(&database, 2);
    let old = scene.admin();

    scene.center[1].set_variable(VARIABLE, FIRST);
    scene.center[1].restart();

    assert!(old.with(FIRST).gets_in());
    until("the other node to refuse the old token", || !old.gets_in());
}

/// `flags` select the database.
pub fn check_reset(flags: &str) {
    let mut scene = Scene::new(flags);
    let (old, ada) = (scene.admin(), scene.caller("ada", "viewer", &[]));
    let _worker = scene.worker(&[("TIERCE_TOKEN", &scene.caller("ci", "app", &["shop"]).token)]);
    let (running, epoch) = (scene.submit("probe.hold gate --tiers none"), scene.app().epoch);
    scene.until(&running, "running: running");

    let new =
        old.with(&scene.center.cli().with("TIERCE_TOKEN", "lost").run(&format!("token reset-admin {flags}")).ok());

    assert!(new.gets_in() && ada.gets_in());
    until("the old token to be refused", || !old.gets_in());
    let mode = fs::metadata(scene.center.data_dir().join("admin.token")).unwrap().permissions().mode();
    assert_eq!((scene.center.token(), mode & 0o777), (new.token.clone(), 0o600));
    assert_eq!(texts(&scene.tierce("audit --action token.reset --json").json()["entries"], "/caller"), ["tierce"]);
    scene.journal.open("gate");
    scene.until(&running, "succeeded: succeeded");
    assert_eq!(scene.app().epoch, epoch);

    scene.center.set_variable(VARIABLE, &old.token);
    scene.center.restart();
    assert_eq!([old.gets_in(), new.gets_in()], [false, true]);
}

#[test]
fn a_lost_admin_token_is_replaced_beside_the_running_center() {
    check_reset("");
}

#[test]
fn a_reset_makes_no_database_where_there_is_none() {
    let (home, port) = (Folder::create(), Port::reserve());
    Cli::new(TIERCE.as_ref(), &home, port.address()).run("token reset-admin").fails(2, &["--data-dir", "--database"]);
    assert_eq!(fs::read_dir(&*home).unwrap().count(), 0);
}

#[test]
fn a_short_admin_token_is_refused_where_other_machines_could_guess_it() {
    let (home, port) = (Folder::create(), Port::reserve_everywhere());
    let cli = Cli::new(TIERCE.as_ref(), &home, port.address()).with(VARIABLE, &FIRST[..15]);

    let output = cli.run(&format!("serve --listen 0.0.0.0:{}", port.address().port()));

    output.fails(2, &[VARIABLE, "16"]);
    assert!(!output.stderr.contains(&FIRST[..15]), "{output}");
    cli.run("serve --listen 127.0.0.1:0 --public-url https://ops.example").fails(2, &[VARIABLE, "16"]);
}
