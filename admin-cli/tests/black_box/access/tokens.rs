//! Making, keeping and revoking tokens.

use std::fs;

use serde_json::json;
use sha2::{Digest, Sha256};
use tierce_rig::{Database, until, wait_for};
use tonic::Code;

use super::things::registration;
use super::{LONG_LEASE, admin_token, audit, walk};
use crate::support::{Scene, again_on, texts};

fn hex(bytes: impl AsRef<[u8]>) -> String {
    bytes.as_ref().iter().map(|byte| format!("{byte:02x}")).collect()
}

/// `stored` is all that the database holds, with what is binary in hexadecimal.
fn check_only_hashes(scene: &Scene, stored: impl Fn() -> String) {
    let tokens = [scene.center.token(), scene.tierce("token create ci --role app --app shop").ok()];
    // A registration is stored with the token that made it.
    let _worker = scene.worker(&[("TIERCE_TOKEN", &tokens[1])]);
    let stored = stored().to_lowercase();
    for token in &tokens {
        let random = token.trim_start_matches("tierce_");
        assert!(stored.contains(&hex(Sha256::digest(token))));
        assert!(!stored.contains(random) && !stored.contains(&hex(random)));
    }
}

#[test]
fn the_database_holds_only_the_hashes_of_tokens() {
    let scene = Scene::new("");
    let read = |file| hex(fs::read(scene.center.data_dir().join(file)).unwrap());
    check_only_hashes(&scene, || ["tierce.db", "tierce.db-wal"].map(read).concat());
}

#[test]
fn a_token_works_until_it_is_revoked_through_restarts_and_its_name_is_then_free() {
    let mut scene = Scene::new("");
    let create = |scene: &Scene, rest: &str| scene.admin().with(&scene.tierce(&format!("token create {rest}")).ok());
    let (first, other) = (create(&scene, "ci --role app --app shop"), create(&scene, "CI --role viewer --expires 90d"));
    scene.tierce("token create ci --role viewer").fails(2, &["exists", "revoke"]);
    scene.center.restart();
    let own = first.ok("Access/GetOwnToken", json!({}));
    assert_eq!(
        json!([own["name"], own["role"], own["apps"], own["created_by"]]),
        json!(["ci", "app", ["shop"], "admin"])
    );

    scene.tierce("token revoke ci").ok();

    first.refused("Apps/GetStatus", json!({}), Code::Unauthenticated, "revoked");
    assert_eq!(texts(&scene.tierce("token list --json").json()["tokens"], "/name"), ["CI", "admin"]);
    let second = create(&scene, "ci --role operator");
    scene.center.restart();
    assert_eq!([&first, &second, &other].map(|caller| caller.gets_in()), [false, true, true]);
    scene.center.cli().with("TIERCE_TOKEN", &first.token).run("status").fails(1, &["revoked"]);
    scene.tierce("token list").shows(&["ci", "operator", "viewer"]);
    let entries = &scene.tierce("audit --target ci --json").json()["entries"];
    assert_eq!(texts(entries, "/action"), ["token.create", "token.revoke", "token.create"]);
}

#[test]
fn the_last_admin_token_cannot_be_revoked() {
    let scene = Scene::new("");
    scene.caller("olga", "operator", &[]);
    scene.tierce("token revoke admin").fails(1, &["last admin", "reset-admin"]);

    let ada = scene.caller("ada", "admin", &[]);
    scene.tierce("token revoke admin").ok();

    ada.refused("Access/RevokeToken", json!({"name": "ada"}), Code::FailedPrecondition, "last admin");
    assert_eq!([scene.admin().gets_in(), ada.gets_in()], [false, true]);
}

#[test]
fn a_token_that_expires_is_refused_loses_its_worker_and_counts_as_no_admin() {
    let scene = Scene::new(LONG_LEASE);
    let (admin, mut tries) = (scene.admin(), 0..);
    // A busy machine may take longer than the token lasts.
    let brief = wait_for("a token to be used in time", || {
        let request = json!({"name": format!("brief{}", tries.next()?), "role": "admin", "expires": "1s"});
        let brief = admin.with(&admin.text("Access/CreateToken", request, "/secret"));
        brief.call("Workers/Register", registration("shop", "w", "secret")).is_ok().then_some(brief)
    });

    until("the token to expire", || !brief.gets_in());

    brief.refused("Apps/GetStatus", json!({}), Code::Unauthenticated, "expired");
    until("its worker to be dropped", || scene.workers().is_empty());
    scene.tierce("token list").shows(&["brief0", "expired"]);
    scene.tierce("token revoke admin").fails(1, &["last admin"]);
}

#[test]
fn a_token_that_makes_no_sense_is_not_made() {
    let scene = Scene::new("");
    for (rest, cause) in [
        ("ci --role app", "--app"),
        ("ci --role admin --app shop", "operator"),
        ("ci --role root", "viewer"),
        ("ci --role viewer --app 'a b'", "a b"),
        ("ci --role viewer --expires 2020-01-01", "passed"),
        ("ci --role viewer --expires soon", "90d"),
        ("Admin --role viewer", "choose another"),
        ("tierce --role viewer", "choose another"),
    ] {
        scene.tierce(&format!("token create {rest}")).fails(2, &[cause]);
    }
    assert_eq!(texts(&scene.tierce("token list --json").json()["tokens"], "/name"), ["admin"]);
}

const COMMANDS: [fn(); 2] = [
    a_token_works_until_it_is_revoked_through_restarts_and_its_name_is_then_free,
    audit::the_log_is_filtered_and_paged,
];

fn check_on(database: &Database) {
    let flags = format!("--database {}", database.url());
    admin_token::check_reset(&flags);
    database.restore("");
    audit::check_unrecorded_changes_are_not_made(&Scene::new(&flags), |is_refused| {
        database.sql(match is_refused {
            true => "ALTER TABLE tierce_audit ADD CONSTRAINT not_ada CHECK (caller <> 'ada')",
            false => "ALTER TABLE tierce_audit DROP CONSTRAINT not_ada",
        });
    });
    again_on(database, &COMMANDS);
    again_on(database, &[walk::a_token_for_two_apps_of_three_lists_those_two_on_every_page]);
    again_on(database, &[audit::old_entries_are_pruned_when_a_retention_is_set]);
}

#[test]
fn tokens_and_the_audit_log_work_on_postgres() {
    let database = Database::postgres();
    check_on(&database);
    database.restore("");
    check_only_hashes(&Scene::new(&format!("--database {}", database.url())), || database.dump());
}

#[test]
fn tokens_and_the_audit_log_work_on_mariadb() {
    check_on(&Database::mariadb());
}

#[test]
fn the_token_and_audit_commands_work_on_mysql() {
    again_on(&Database::mysql(), &COMMANDS);
}
