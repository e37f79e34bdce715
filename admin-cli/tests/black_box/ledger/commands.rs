//! The words and exit codes that scripts depend on.

use tierce_rig::{Receiver, until};

use crate::support::{Scene, URI};

const MANUAL: &str = include_str!("../../../../docs/ledger.md");

/// Returns the answer's word, the exit code, and the ticket if there is one.
fn prepare(scene: &Scene, uri: &str, key: &str, second: u8, flags: &str) -> (String, i32, String) {
    let output =
        scene.tierce(&format!("ledger prepare shop {uri} {key} --timestamp 2026-01-01T00:00:{second:02}Z {flags}"));
    let line = output.stdout.strip_suffix('\n').unwrap_or_else(|| panic!("{output}"));
    let (word, ticket) = line.split_once(' ').unwrap_or((line, ""));
    (word.into(), output.code.unwrap(), ticket.into())
}

/// Asserts the answer for `order-7`, such as `granted 0`, and returns its ticket.
#[track_caller]
fn check(scene: &Scene, second: u8, expected: &str) -> String {
    let (word, code, ticket) = prepare(scene, URI, "order-7", second, "");
    assert_eq!(format!("{word} {code}"), expected);
    assert_eq!(!ticket.is_empty(), word == "granted" || word == "uncertain", "{word} {ticket}");
    ticket
}

#[test]
pub fn prepare_answers_with_a_word_and_an_exit_code() {
    let scene = Scene::new("");
    let ticket = check(&scene, 2, "granted 0");
    check(&scene, 3, "locked 75");
    scene.tierce(&format!("ledger fail shop {ticket}")).ok();
    check(&scene, 1, "outdated 3");

    check(&scene, 2, "granted 0");
    scene.tierce(&format!("ledger release shop {URI} order-7")).ok();
    scene.tierce(&format!("ledger show shop {URI} order-7")).shows(&["unknown"]);
    let ticket = check(&scene, 2, "uncertain 4");

    scene.tierce(&format!("ledger complete shop {ticket}")).ok();
    check(&scene, 2, "duplicate 3");
    scene.tierce("ledger list").shows(&[URI, "order-7", "completed"]);
    check(&scene, 3, "granted 0");
}

#[test]
fn a_ticket_can_be_repeated_but_not_reversed_or_used_once_another_is_out() {
    let scene = Scene::new("");
    let ticket = check(&scene, 1, "granted 0");
    let finish = |verb| scene.tierce(&format!("ledger {verb} shop {ticket}"));
    finish("complete").ok();

    finish("complete").ok();
    finish("fail").fails(1, &["completed"]);
    check(&scene, 2, "granted 0");
    finish("complete").fails(1, &["not current"]);
    scene.tierce("ledger complete shop granted").fails(2, &["ticket"]);

    assert_eq!(scene.entry("order-7"), "processing");
}

#[test]
fn a_lease_that_runs_out_leaves_unknown_and_its_ticket_can_still_finish() {
    let scene = Scene::new("");
    let (_, _, ticket) = prepare(&scene, URI, "order-7", 1, "--lease 1s");

    scene.until_entry("order-7", "unknown");

    scene.tierce(&format!("ledger complete shop {ticket}")).ok();
    check(&scene, 1, "duplicate 3");
}

#[test]
pub fn a_pattern_switches_off_the_calls_to_one_system_through_a_restart() {
    let mut scene = Scene::new("");
    let crm = |scene: &Scene, key| prepare(scene, "crm://erp://orders", key, 1, "").0;
    assert_eq!(crm(&scene, "a"), "granted");

    scene.tierce("ledger skip add shop 'erp://*'").ok();
    scene.center.restart();

    check(&scene, 1, "skipped 3");
    assert_eq!([scene.entry("order-7"), &crm(&scene, "b")], ["none", "granted"]);
    scene.tierce("ledger skip remove shop 'erp://*'").ok();
    check(&scene, 1, "granted 0");
}

#[test]
fn entries_expire_only_under_their_own_retention_and_never_while_a_ticket_holds_them() {
    let [keeping, forgetting] = ["--retention 1s", "--ledger-retention 1s"].map(Scene::new);
    prepare(&forgetting, URI, "held", 1, "--lease 1h");
    for scene in [&keeping, &forgetting] {
        scene.tierce(&format!("ledger complete shop {}", check(scene, 1, "granted 0"))).ok();
    }
    // A run that ends after the entry, so its going shows that a pruning has had the chance to take both.
    let receiver = Receiver::willing();
    keeping.send(&receiver.url("/"), "");

    forgetting.until_entry("order-7", "none");
    until("the pruning", || keeping.runs().is_empty());

    check(&forgetting, 1, "granted 0");
    assert_eq!(forgetting.entry("held"), "processing");
    check(&keeping, 1, "duplicate 3");
}

/// The page's lines are alternatives, so each but `prepare` meets an entry that a new ticket holds.
#[test]
fn the_manuals_commands_work() {
    let lines = || MANUAL.lines().filter_map(|line| line.strip_prefix("$ tierce "));
    let scene = Scene::new(lines().find_map(|line| line.strip_prefix("serve ")).unwrap());
    let mut commands = lines().filter(|line| !line.starts_with("serve "));
    assert!(scene.tierce(commands.next().unwrap()).ok().starts_with("granted "));

    for (command, year) in commands.zip(2040..) {
        if scene.entry("order-7") == "processing" {
            scene.tierce(&format!("ledger release shop {URI} order-7")).ok();
        }
        let answer = scene.tierce(&format!("ledger prepare shop {URI} order-7 --timestamp {year}-01-01")).stdout;
        scene.tierce(&command.replace("TICKET", answer.trim_start_matches("granted "))).ok();
    }
}
