//! `task why`, for every reason that there is.

use jiff::{SignedDuration, Timestamp};
use serde_json::Value;
use tierce_proto::run::State::{self, Cancelled, Failed, Parked, Running, Skipped, Succeeded, Waiting};
use tierce_rig::{Center, Clock, until};

use crate::support::{Front, Nodes, Scene, TIERCE, now, second};
use Slot::{First, Last, Minutes};

/// The slot that is asked about.
#[derive(Clone, Copy)]
enum Slot {
    /// That of the task's first record in this state, which the answer has to bring along.
    First(State),
    /// The latest up to now, whose record is the only one in this state.
    Last(State),
    /// The latest up to so many minutes from now. It has no record.
    Minutes(i64),
}

/// A task, how it is defined, the slot, and what the sentence says. `TICK` is a slot every second, and `ECHO` a handler
/// that succeeds.
type Reason = (&'static str, &'static str, Slot, &'static [&'static str]);

/// These are defined an hour ago, and the center is then down until now. `HALF_PAST` is in the middle of that.
#[rustfmt::skip]
const OLD: &[Reason] = &[
    ("shop/missed", "ECHO --every 10m --catch-up none", First(Skipped), &["skipped", "catch-up"]),
    ("shop/ended", "ECHO --every 10m --end HALF_PAST", Last(Succeeded), &["ended", "last slot"]),
];

#[rustfmt::skip]
const NEW: &[Reason] = &[
    ("shop/a", "ECHO TICK", First(Succeeded), &["succeeded"]),
    ("shop/a", "", Minutes(-10), &["created"]),
    ("shop/a", "", Minutes(10), &["still to come"]),
    ("shop/b", "--call probe.give_up TICK --overlap allow", First(Failed), &["failed", "no such account"]),
    ("shop/c", "--call probe.give_up TICK --tiers 1s --overlap allow", First(Parked), &["parked", "no such account"]),
    ("shop/d", "--call probe.hold --arg never TICK", First(Running), &["running"]),
    ("shop/d", "", First(Skipped), &["skipped", "overlap"]),
    ("shop/e", "--call ghost.run --force TICK", First(Waiting), &["waiting", "worker", "ghost.run"]),
    ("shop/f", "ECHO TICK --label gpu --overlap allow", First(Waiting), &["waiting", "gpu"]),
    ("shop/g", "ECHO TICK --group full", First(Waiting), &["waiting", "limit", "full"]),
    ("shop/h", "ECHO --after shop/f", First(Waiting), &["waiting", "shop/f"]),
    ("shop/i", "ECHO --after shop/b", First(Skipped), &["skipped", "shop/b", "failed"]),
    ("shop/j", "ECHO --after shop/c", First(Waiting), &["waiting", "shop/c", "parked"]),
    ("shop/k", "--call probe.flaky --arg 9 TICK --tiers 1h", First(Waiting), &["waiting", "invalid digit"]),
    ("shop/l", "ECHO TICK --label gpu --expire 1s --overlap allow", First(Skipped), &["expired"]),
    ("shop/cancelled", "ECHO TICK --label gpu", First(Cancelled), &["cancelled", "admin", "not today"]),
    ("shop/n", "ECHO TICK --paused", Minutes(0), &["paused", "admin"]),
    ("shop/resumed", "ECHO TICK --paused", First(Skipped), &["skipped", "paused"]),
    ("mail/p", "ECHO TICK --force", Minutes(0), &["app", "paused", "admin"]),
    ("bank/q", "ECHO TICK --force --overlap allow", First(Skipped), &["skipped", "app", "paused"]),
    ("shop/r", "ECHO TICK --calendar holidays", First(Skipped), &["skipped", "calendar", "holidays"]),
    ("shop/s", "ECHO TICK --start 2099-01-01", Minutes(0), &["start", "2099-01-01"]),
    ("shop/t", "ECHO --manual", Minutes(0), &["trigger"]),
    ("shop/u", "ECHO --after shop/t", Minutes(0), &["shop/t"]),
    ("shop/deleted", "ECHO TICK", First(Succeeded), &["deleted"]),
];

/// This is asked once history is kept for only a second.
const PRUNED: &[&str] = &["history"];

fn in_minutes(minutes: i64) -> Timestamp {
    Timestamp::now() + SignedDuration::from_mins(minutes)
}

fn define(scene: &Scene<Nodes>, reasons: &[Reason]) {
    for (task, flags, ..) in reasons.iter().filter(|(_, flags, ..)| !flags.is_empty()) {
        let flags = flags.replace("ECHO", "--call probe.echo --arg x").replace("TICK", "--cron '* * * * * *'");
        let flags = flags.replace("HALF_PAST", &in_minutes(-30).to_string());
        scene.tierce(&format!("task create {task} {flags}")).ok();
    }
}

fn why(scene: &Scene<Nodes>, task: &str, at: impl ToString) -> Value {
    scene.tierce(&format!("task why {task} --at {} --json", at.to_string())).json()
}

/// What is wrong with the answer, if anything.
fn fault(answer: &Value, run: Option<&str>, words: &[&str]) -> Option<String> {
    let sentence = answer["sentence"].as_str().unwrap();
    let is_right = words.iter().all(|word| sentence.contains(word)) && !sentence.contains('\n');
    (!is_right || answer["run"]["id"].as_str() != run).then(|| format!("expected {words:?} and run {run:?}: {answer}"))
}

#[test]
fn why_answers_in_a_sentence_for_every_reason_with_faketime() {
    let clock = Clock::ahead_by(-3600);
    let mut scene = Scene::of([Center::node_with(TIERCE, "", &clock.variables())]);
    let _worker = scene.worker(&[]);
    define(&scene, OLD);
    scene.center[0].process.kill();
    clock.set(0);
    scene.center[0].restart();

    let [yesterday, tomorrow] = [-1, 1].map(|days| in_minutes(days * 24 * 60).strftime("%F").to_string());
    scene.tierce(&format!("calendar create shop/holidays --exclude {yesterday}..{tomorrow}")).ok();
    scene.tierce("limit set shop --group full --concurrency 1").ok();
    scene.submit("probe.hold never --group full");
    define(&scene, NEW);
    scene.center.cli().script("tierce app pause mail; tierce app pause bank").ok();
    let paused = now();
    until("slots to pass", || now() > paused + 1);
    scene.center.cli().script("tierce task resume shop/resumed; tierce app resume bank").ok();
    let cancelled = scene.until_runs("cancelled", 1, Waiting).remove(0).id;
    scene.tierce(&format!("run cancel {cancelled} --note 'not today'")).ok();
    scene.until(&scene.until_runs("k", 1, Waiting)[0].id, "waiting: failed");
    until("the news of a parked parent", || scene.until_runs("j", 1, Waiting)[0].reason.contains("parked"));
    scene.until_runs("deleted", 1, Succeeded);
    scene.tierce("task delete shop/deleted").ok();

    let ask = |&(task, _, slot, words): &Reason| match slot {
        Minutes(minutes) => fault(&why(&scene, task, in_minutes(minutes)), None, words),
        Last(state) => {
            let run = scene.until_runs(task, 1, state).remove(0);
            fault(&why(&scene, task, in_minutes(0)), Some(&run.id), words)
        }
        First(state) => {
            let run = scene.until_runs(task, 1, state).remove(0);
            fault(&why(&scene, task, run.scheduled_at.unwrap()), Some(&run.id), words)
        }
    };
    let mut faults = Vec::from_iter(OLD.iter().chain(NEW).filter_map(ask));
    let first = scene.runs_of("a").remove(0).scheduled_at;
    let sentence = why(&scene, "shop/a", first.unwrap())["sentence"].take();
    assert_eq!(scene.tierce(&format!("task why shop/a --at {}", first.unwrap())).ok(), sentence);
    scene.tierce("task why shop/misse").fails(2, &["did you mean", "missed"]);

    scene.center[0].set_flags("--retention 1s");
    scene.center[0].restart();
    until("the run to be pruned", || scene.runs_of("a").iter().all(|run| second(run.scheduled_at) > second(first)));
    faults.extend(fault(&why(&scene, "shop/a", first.unwrap()), None, PRUNED));
    assert!(faults.is_empty(), "{}", faults.join("\n"));
}
