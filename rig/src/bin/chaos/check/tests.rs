//! Journals that breach each rule, and others that only seem to. Times are in seconds.

use serde_json::{Value, json};

use super::check;
use crate::fault::Fault::{self, *};
use crate::journal::Ending::{self, *};
use crate::journal::{Entry, Event, Harm, Line, Message, Origin};

const A: &str = "shop/0/1";
const B: &str = "shop/1/1";

fn at(second: i64, event: Event) -> Vec<Line> {
    vec![Line { at: second * 1000, event }]
}

fn entered(second: i64, worker: &str, run: &str, attempt: u32, due: i64, origin: Origin) -> Vec<Line> {
    at(second, Event::Entered(Entry { worker: worker.into(), run: run.into(), attempt, due: due * 1000, origin }))
}

fn left(second: i64, run: &str, attempt: u32, ending: Ending) -> Vec<Line> {
    at(second, Event::Left { run: run.into(), attempt, ending })
}

fn slot(second: i64, run: &str) -> Vec<Line> {
    [entered(second, A, run, 1, second, Origin::Task("shop/tick".into())), left(second, run, 1, Succeeded)].concat()
}

/// An attempt of the run `r`, which was submitted at 100 under the key `k`.
fn attempt(second: i64, worker: &str, number: u32, ending: Option<Ending>) -> Vec<Line> {
    let left = ending.map(|ending| left(second, "r", number, ending));
    [entered(second, worker, "r", number, 100, Origin::Key("k".into())), left.unwrap_or_default()].concat()
}

fn harm(fault: Fault, victim: &str, from: i64, until: i64) -> Vec<Line> {
    at(until, Event::Harmed(Harm { fault, victim: victim.into(), from: from * 1000 }))
}

/// The callback `cN`, at place N in its subject.
fn received(second: i64, place: u64, run: &str, accepted: bool) -> Vec<Line> {
    let message = Message { key: format!("c{place}"), place: Some(("s".into(), place)) };
    at(second, Event::Received { run: run.into(), message, accepted })
}

fn ticket(asked: i64, second: i64, uncertain: bool) -> Vec<Line> {
    at(second, Event::Ticket { key: "k".into(), asked: asked * 1000, uncertain })
}

/// Asserts that there is one breach with each of `expected` in it and no other, and returns the figures.
#[track_caller]
fn breaches(journal: &[Vec<Line>], expected: &[&str]) -> Value {
    let mut lines = journal.concat();
    lines.sort_by_key(|line| line.at);
    let (figures, found) = check(&lines);
    let same = found.len() == expected.len() && found.iter().zip(expected).all(|(found, text)| found.contains(text));
    assert!(same, "expected {expected:?}, found {found:?}");
    json!(figures)
}

#[test]
fn a_slot_is_seen_and_has_one_run() {
    let scheduled = || at(9, Event::Scheduled { task: "shop/tick".into(), first: 1, last: 3 });
    breaches(&[scheduled(), slot(1, "a"), slot(2, "b"), slot(3, "c")], &[]);
    let figures = breaches(
        &[scheduled(), slot(1, "a"), slot(2, "b"), slot(2, "c")],
        &["no handler saw the slot 3000", "slot 2000 of shop/tick has several runs"],
    );
    assert_eq!(figures["slots"], json!({ "due": 3, "missed": 1, "doubled": 1 }));
}

#[test]
fn an_attempt_is_entered_once() {
    breaches(&[attempt(100, A, 1, Some(Succeeded)), attempt(101, B, 1, Some(Succeeded))], &["entered twice"]);
}

#[test]
fn only_a_failure_or_the_loss_of_its_worker_explains_another_attempt() {
    let retried = |ending, harm| [attempt(100, A, 1, Some(ending)), harm, attempt(130, B, 2, Some(Succeeded))];
    breaches(&retried(Failed, vec![]), &[]);
    for harm in [harm(KillWorker, A, 101, 102), harm(FreezeWorker, A, 101, 120), harm(CutWorkerToNodes, A, 99, 120)] {
        assert_eq!(breaches(&retried(Succeeded, harm), &[])["attempts"]["lost"], 1);
    }
    for harm in [
        vec![],
        harm(KillNode, "node-0", 101, 120),
        harm(KillDatabase, "database", 101, 120),
        harm(KillWorker, B, 101, 102),
        harm(KillWorker, A, 131, 132),
        harm(FreezeWorker, A, 101, 105),
        harm(FreezeWorker, A, 70, 90),
        harm(CutNodeToWorker, A, 101, 120),
        harm(SwallowWorkerToTwoNodes, A, 101, 120),
    ] {
        breaches(&retried(Succeeded, harm.clone()), &["for no reason"]);
        breaches(&retried(Dropped, harm), &["for no reason"]);
    }
}

#[test]
fn an_attempt_that_nobody_entered_needs_a_recent_loss_in_its_app() {
    let second = || attempt(130, B, 2, Some(Succeeded));
    breaches(&[harm(KillWorker, A, 95, 96), second()], &[]);
    breaches(&[harm(KillWorker, A, 50, 51), second()], &["for no reason"]);
    breaches(&[harm(KillWorker, "bank/2/1", 95, 96), second()], &["for no reason"]);
}

#[test]
fn every_run_comes_to_an_end() {
    let (stuck, second) = (|| attempt(100, A, 1, None), || attempt(130, B, 2, Some(Succeeded)));
    breaches(&[stuck(), harm(KillWorker, A, 101, 102), second()], &[]);
    breaches(&[stuck(), harm(FreezeWorker, A, 101, 120), second()], &["still in its handler"]);
    breaches(&[stuck(), harm(KillWorker, A, 101, 102)], &["never succeeded"]);
    breaches(&[attempt(100, A, 1, Some(Failed))], &["never succeeded"]);
}

#[test]
fn an_acknowledged_submit_is_handled_under_its_id() {
    let submitted = |run: &str| at(100, Event::Submitted { key: "k".into(), run: run.into() });
    let handled = || attempt(101, A, 1, Some(Succeeded));
    breaches(&[submitted("r"), submitted("r"), handled()], &[]);
    breaches(&[submitted("r"), submitted("other"), handled()], &["several runs"]);
    breaches(&[submitted("other"), handled()], &["several runs"]);
    let figures = breaches(&[submitted("r")], &["acknowledged and lost"]);
    assert_eq!(figures["submits"], json!({ "acknowledged": 1, "lost": 1, "doubled": 0 }));
}

#[test]
fn an_acknowledged_callback_is_accepted_and_repeated_only_under_its_id() {
    let sent = || at(0, Event::Sent { key: "c0".into(), run: "r".into() });
    let thrice = [sent(), received(1, 0, "r", false), received(2, 0, "r", true), received(3, 0, "r", true)];
    assert_eq!(breaches(&thrice, &[])["deliveries"]["repeated"], 1);
    breaches(&[sent(), received(1, 0, "r", false)], &["acknowledged and lost"]);
    breaches(&[sent(), received(1, 0, "r", true), received(2, 0, "other", true)], &["several runs"]);
}

#[test]
fn a_subject_keeps_its_order_but_for_a_repeat_from_a_node_that_thaws() {
    breaches(&[received(1, 0, "a", false), received(2, 1, "b", true)], &["before an earlier one"]);
    let repeat = |harm| [received(5, 0, "a", true), received(6, 1, "b", true), received(9, 0, "a", true), harm];
    breaches(&repeat(harm(KillNode, "node-0", 1, 8)), &["after a later one"]);
    breaches(&repeat(harm(FreezeNode, "node-0", 1, 4)), &["after a later one"]);
    assert_eq!(breaches(&repeat(harm(FreezeNode, "node-0", 1, 8)), &[])["deliveries"]["late"], 1);
}

#[test]
fn the_ledger_grants_once_and_remembers_what_was_completed() {
    let (completed, duplicate) = (Event::Completed { key: "k".into() }, Event::Duplicate { key: "k".into() });
    breaches(&[ticket(1, 9, false), ticket(5, 5, true), at(6, completed.clone()), at(7, duplicate.clone())], &[]);
    breaches(&[ticket(1, 1, false), ticket(5, 5, false)], &["granted twice"]);
    breaches(&[ticket(1, 1, false), at(2, completed), ticket(5, 5, true)], &["after it was completed"]);
    breaches(&[at(7, duplicate)], &["nobody had a ticket"]);
}

#[test]
fn what_the_trial_saw_break_is_a_breach() {
    breaches(&[at(1, Event::Broke { what: "`shop` has 1 running".into() })], &["1 running"]);
}

#[test]
fn a_silence_counts_only_under_a_single_fault() {
    let silences = |other| {
        let journal = [slot(9, "a"), slot(14, "b"), slot(15, "c"), harm(KillNode, "node-0", 10, 16), other];
        breaches(&journal, &[])["silences"].take()
    };
    assert_eq!(
        silences(harm(KillDatabase, "database", 1, 5)),
        json!({ "kill_node": { "alone": 1, "longest_ms": 4000 } })
    );
    assert_eq!(silences(harm(KillDatabase, "database", 12, 13)), json!({}));
}
