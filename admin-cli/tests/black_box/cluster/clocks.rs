//! Clocks that disagree or step, and zones that differ.

use std::collections::HashSet;

use tierce_proto::node::State;
use tierce_rig::{Center, Clock, Database, Kind, until};

use crate::support::{APPS, Nodes, Scene, TIERCE, Tickers, now};

const DAY: i64 = 86_400;

fn alone_on(clock: &Clock) -> Scene<Nodes> {
    Scene::of([Center::node_with(TIERCE, "", &clock.variables())])
}

/// The apps are driven from the clock that is ahead to the one that is behind, and back.
#[test]
fn workers_see_each_slot_once_from_nodes_whose_clocks_differ_on_postgres_with_faketime() {
    let (database, offsets) = (Database::postgres(), [-2, 0, 2]);
    let (clocks, flags) = (offsets.map(Clock::ahead_by), format!("--database {}", database.url()));
    let mut scene = Scene::of(clocks.iter().map(|clock| Center::node_with(TIERCE, &flags, &clock.variables())));
    let _workers = scene.staff();
    for (node, offset) in offsets.into_iter().enumerate() {
        scene.until_status(node, "its skew", |status| {
            let skew = status.nodes.iter().find(|it| it.id == status.node).and_then(|it| it.skew).unwrap_or_default();
            (skew.seconds as f64 + f64::from(skew.nanos) / 1e9).round() as i64 == offset
        });
    }
    let tickers = Tickers::create(&scene, &APPS, 50);
    tickers.until_fired(&scene);

    for node in [2, 1] {
        scene.center[node].process.terminate();
        scene.settle(&scene.others(node));
    }
    tickers.until_fired_after(&scene, now() + 1);
    clocks[1].set(3600);
    [1, 2].into_iter().for_each(|node| scene.center[node].restart());

    scene.settle(&[0, 2]);
    let far_ahead = scene.status(1).node;
    scene.until_status(0, "a skewed node", |status| {
        status.nodes.iter().any(|node| node.id == far_ahead && node.state() == State::Skewed && node.apps == 0)
    });
    scene.tierce("status").shows(&["skewed"]);
    tickers.audit(&scene);
    assert!(scene.journal.entries().iter().all(|line| line.slot <= now() + 2), "the skewed node fired");
}

#[test]
fn a_clock_that_steps_is_named_and_no_slot_repeats_or_comes_early_with_faketime() {
    let clock = Clock::ahead_by(0);
    let scene = alone_on(&clock);
    let _worker = scene.worker(&[]);
    let tickers = Tickers::create(&scene, &["shop"], 1);
    let tomorrow = scene.submit("probe.echo tomorrow --in 24h");

    for step in [-DAY, 24 * DAY] {
        clock.set(step);
        scene.until_status(0, "a warning", |status| !status.warnings.is_empty());
        scene.tierce("status").shows(&["clock stepped"]);
        tickers.until_fired(&scene);

        clock.set(0);
        scene.until_status(0, "the warning to go", |status| status.warnings.is_empty());
    }

    scene.tierce(&format!("run cancel {tomorrow}")).ok();
    tickers.audit(&scene);
    assert!(scene.journal.entries().iter().all(|line| line.slot <= now()), "something ran early");
}

#[test]
fn tasks_that_fired_under_a_clock_far_ahead_are_silent_until_resumed_with_faketime() {
    let clock = Clock::ahead_by(24 * DAY);
    let mut scene = alone_on(&clock);
    let _worker = scene.worker(&[]);
    let tickers = Tickers::create(&scene, &["shop"], 1);
    tickers.until_fired(&scene);

    scene.center[0].process.kill();
    clock.set(0);
    scene.center[0].restart();

    let silent_until = scene.app().silent_until.expect("nothing says that the tasks are silent");
    assert!(silent_until.seconds > now() + 23 * DAY, "{silent_until}");
    scene.tierce("status").shows(&["clock", "tierce app resume"]);
    scene.until(&scene.submit("probe.echo meanwhile"), "succeeded: succeeded");
    let ticks = || scene.journal.entries().into_iter().filter(|line| line.note == "shop/tick-0").map(|line| line.slot);
    let (resumed, true_ticks) = (now(), || ticks().filter(|&slot| slot <= now()));
    assert_eq!(true_ticks().count(), 0);

    scene.tierce("app resume --all").ok();

    until("the task to fire on the right time", || true_ticks().count() >= 2);
    assert_eq!(scene.app().silent_until, None);
    assert!(true_ticks().all(|slot| slot >= resumed), "slots from before the command ran");
    let ticks: Vec<_> = ticks().collect();
    assert_eq!(ticks.len(), HashSet::<_>::from_iter(&ticks).len(), "{ticks:?}");
}

/// A node that took the server's local time for UTC would be skewed, and the scene would not settle. Berlin's
/// clocks change just before the first instant, and the second is past the end of a 32-bit timestamp.
fn check_zones(kind: Kind) {
    let database = Database::in_zone(kind, "Europe/Berlin");
    let flags = format!("--database {} --zone America/St_Johns", database.url());
    let mut scene = Scene::of([Center::node_with(TIERCE, &flags, &[("TZ", "America/St_Johns")])]);
    let _worker = scene.worker(&[]);
    scene.create("t --call probe.echo --arg '{{slot:%F %R}}' --zone Asia/Kathmandu --at '2040-07-01 05:45'");
    let cases = [("2027-03-28T01:30:00Z", "\"2027-03-28 07:15\""), ("2040-07-01T00:00:00Z", "\"2040-07-01 05:45\"")];
    let ids = cases.map(|(slot, _)| scene.tierce(&format!("task trigger shop/t --slot {slot}")).ok());
    let waiting = scene.submit("probe.echo x --at 2040-07-01T00:00:00.000001Z");
    ids.iter().for_each(|id| drop(scene.until(id, "succeeded: succeeded")));

    scene.center[0].restart();

    for (id, (slot, local)) in ids.iter().zip(cases) {
        let run = scene.run(id);
        assert_eq!([run.scheduled_at.unwrap().to_string(), run.result], [slot, local]);
    }
    assert_eq!(scene.run(&waiting).due_at.unwrap().to_string(), "2040-07-01T00:00:00.000001Z");
    assert_eq!(scene.task("t").next_slots[0].to_string(), "2040-07-01T00:00:00Z");
}

#[test]
fn instants_read_back_exactly_across_three_zones_on_postgres() {
    check_zones(Kind::Postgres);
}

#[test]
fn instants_read_back_exactly_across_three_zones_on_mysql() {
    check_zones(Kind::MySql);
}
