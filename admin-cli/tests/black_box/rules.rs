//! When a run may go, as its workers see it: limits, a lost worker's hold, and backfills.

use jiff::civil::{Weekday, date};
use jiff::{Span, Timestamp};
use tierce_proto::run::{Origin, State};
use tierce_rig::until;
use tierce_sdk::Submission;

use crate::support::{Scene, short_lease, story};

fn submit_many(scene: &Scene, count: usize, submission: Submission) -> Vec<String> {
    let runs = scene.runtime.block_on(scene.client().submit_batch(vec![submission; count])).unwrap();
    runs.into_iter().map(|run| run.id).collect()
}

/// By the time that a later run has ended, any that could start has.
fn let_others_pass(scene: &Scene) {
    scene.until(&scene.submit("pick.one '[]'"), "succeeded: succeeded");
}

#[test]
fn limits_hold_across_workers_and_through_a_kill_and_delay_no_other_run() {
    let (mut scene, _first) = Scene::staffed("");
    let _second = scene.worker(&[]);
    scene.tierce("limit set shop --handler probe.hold --concurrency 3").ok();
    scene.tierce("limit set shop --handler flow.clock --rate 4/1h").ok();
    let held = submit_many(&scene, 12, Submission::new("probe.hold").arg("gate"));
    let rated = submit_many(&scene, 6, Submission::new("flow.clock"));
    let check = |scene: &Scene| {
        scene.journal.until_entries(3 + 4);
        let_others_pass(scene);
        assert_eq!(["gate", "clock"].map(|note| scene.journal.noted(note).len()), [3, 4]);
        for id in [&held[11], &rated[5]] {
            assert!(scene.until(id, "waiting:").reason.contains("limit"), "{:?}", scene.run(id));
        }
    };

    check(&scene);
    scene.center.restart();
    check(&scene);

    scene.tierce("limit delete shop --handler flow.clock").ok();
    rated.iter().for_each(|id| drop(scene.until(id, "succeeded: succeeded")));
    scene.journal.open("gate");
    scene.until_idle();
    assert_eq!(scene.journal.most_active_of(|line| line.note == "gate"), 3);

    // A start can only be seen late, so this bound holds on the slowest machine.
    scene.tierce("limit set shop --group slow --rate 5/s").ok();
    let began = Timestamp::now().as_millisecond();
    let paced = submit_many(&scene, 11, Submission::new("flow.clock").group("slow"));
    for (id, index) in paced.iter().zip(0..) {
        let entered: i64 = scene.until(id, "succeeded: succeeded").result.parse().unwrap();
        assert!(entered >= began + index / 5 * 1000, "run {index} started after {} ms", entered - began);
    }
    scene.audit();
}

#[test]
fn a_run_that_holds_on_loss_waits_for_its_frozen_worker_or_a_person() {
    let (mut scene, mut frozen) = Scene::staffed(&short_lease());
    let [awaited, retried] = [(); 2].map(|()| scene.submit("probe.hold gate --on-lost hold --tiers 1ms"));
    let ordinary = scene.submit("probe.hold gate --tiers 1ms");
    scene.journal.until_entries(3);

    frozen.process.freeze();
    let other = scene.worker(&[]);
    scene.journal.open("gate.2");
    scene.until(&ordinary, "succeeded: lost succeeded");
    scene.center.restart();
    let_others_pass(&scene);

    assert_eq!([&awaited, &retried].map(|id| story(&scene.run(id))), ["waiting: lost…"; 2]);
    assert_eq!(scene.app().runs_awaiting_workers, [&*awaited, &*retried]);
    scene.tierce("status").shows(&[&awaited]);
    scene.tierce(&format!("run retry {retried}")).ok();
    assert_eq!(scene.until(&retried, "succeeded: lost succeeded").attempts[1].worker, other.id);

    frozen.process.thaw();

    assert!(scene.journal.until_exit(&retried, 1).cancelled);
    scene.until(&awaited, "running: running");
    scene.journal.open("gate");
    assert_eq!(scene.until(&awaited, "succeeded: succeeded").result, "1");
    assert!(!scene.journal.until_exit(&awaited, 1).cancelled);
    scene.audit();
}

/// There are more slots than the center keeps runs for at once.
#[test]
fn a_backfill_counts_first_and_then_runs_each_slot_once_in_order_through_a_kill() {
    let (mut scene, _worker) = Scene::staffed("");
    scene.tierce("calendar create shop/open --exclude sun").ok();
    scene.create(
        "t --call probe.hold --arg '{{slot-1d:%F}}' --cron '0 2 * * *' --zone Asia/Tokyo --calendar open --paused",
    );
    let days = date(2024, 1, 1).series(Span::new().days(1)).take_while(|day| day.month() <= 5);
    let days = Vec::from_iter(days.filter(|day| day.weekday() != Weekday::Sunday));
    let slots = days.iter().map(|day| day.at(2, 0, 0, 0).in_tz("Asia/Tokyo").unwrap());
    let expected =
        Vec::from_iter(slots.map(|at| (at.timestamp().as_second(), at.date().yesterday().unwrap().to_string())));
    let backfill = "task backfill shop/t --from 2024-01-01 --to 2024-05-31";

    let counted = scene.tierce(&format!("{backfill} --dry-run --json")).json();
    assert_eq!([&counted["slots"], &counted["excluded_slots"]], [131, 21]);
    assert_eq!(scene.runs(), []);

    expected[..10].iter().for_each(|(_, gate)| scene.journal.open(gate));
    scene.tierce(&format!("{backfill} --yes")).ok();
    scene.journal.until_entries(11);
    scene.center.restart();
    assert!(scene.task("t").backfill.is_some_and(|left| left.slots < 131));
    scene.tierce(&format!("{backfill} --yes")).fails(1, &["backfill", "--stop"]);
    expected.iter().for_each(|(_, gate)| scene.journal.open(gate));

    let runs = scene.until_runs("t", expected.len(), State::Succeeded);
    until("the backfill to end", || scene.task("t").backfill.is_none());
    assert!(runs.iter().all(|run| run.origin() == Origin::Backfill));
    assert_eq!(Vec::from_iter(scene.journal.entries().into_iter().map(|line| (line.slot, line.note))), expected);
    scene.audit();
}
