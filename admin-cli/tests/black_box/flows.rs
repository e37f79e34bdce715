//! Runs that have children: fan-outs, shards and broadcasts.

use std::collections::BTreeSet;

use serde_json::{Value, json};
use tierce_proto::Run;
use tierce_proto::run::{Origin, State};
use tierce_rig::until;

use crate::support::{Scene, assert_error, probe, second, story, texts};

const LABELS: &str = "TIERCE_WORKER_LABELS";

fn result(run: &Run) -> Value {
    serde_json::from_str(&run.result).unwrap()
}

/// The number of results on each page.
fn pages_of_results(scene: &Scene, id: &str) -> Vec<usize> {
    let (admin, mut request, mut sizes) = (scene.admin(), json!({"id": id}), Vec::new());
    while request["page"] != "" {
        let page = admin.ok("Runs/ListResults", request.clone());
        sizes.push(page["results"].as_array().unwrap().len());
        request["page"] = page["next_page"].clone();
    }
    sizes
}

#[test]
fn each_child_of_a_fan_out_runs_once_through_kills_and_the_reduce_reads_every_page() {
    const CHILDREN: usize = 3000;
    const CAPACITY: usize = 50;
    let mut scene = Scene::new("");
    let _worker = scene.worker(&[(probe::CAPACITY, &CAPACITY.to_string())]);
    let parent = scene.submit(&format!("flow.spread {CHILDREN} 1"));
    scene.journal.until_entries(1);
    assert_eq!(scene.children(&parent), [], "children were made before their attempt had succeeded");

    scene.center.restart();
    scene.journal.open("staged");
    scene.journal.until_entries(2);
    scene.center.restart();
    until("the earlier half", || scene.run(&parent).children.is_some_and(|it| it.succeeded as usize == CHILDREN / 2));
    let halfway = scene.run(&parent);
    let progress = halfway.progress.map(|it| (it.done as usize, it.total as usize));
    assert_eq!((halfway.state(), progress), (State::Running, Some((CHILDREN / 2, CHILDREN))));
    until("the worker to be full", || scene.journal.noted("later").len() == CAPACITY);
    scene.center.process.kill();
    scene.journal.open("later");
    scene.center.restart();

    assert_eq!(result(&scene.until(&parent, "succeeded: succeeded")), json!([CHILDREN, CHILDREN]));
    let children = scene.children(&parent);
    assert_eq!(children.len(), CHILDREN + 1);
    for (index, child) in (0..).zip(&children) {
        let place = child.parent.as_ref().map(|place| (place.run_id.as_str(), place.index));
        assert_eq!((child.origin(), place), (Origin::Child, Some((parent.as_str(), index))));
        assert_eq!(story(child), "succeeded: succeeded");
    }
    assert_eq!(scene.journal.entries().last().unwrap().note, "gather");
    let pages = pages_of_results(&scene, &parent);
    assert!(pages.len() > 1 && pages.iter().sum::<usize>() == CHILDREN, "{pages:?}");
    scene.audit();
}

/// Together the large results are over gRPC's 4 MiB for one answer.
#[test]
fn a_reduce_reads_large_results_and_none_at_all_and_fails_on_one_that_was_cut() {
    let (scene, _worker) = Scene::staffed("");
    ["staged", "later"].into_iter().for_each(|gate| scene.journal.open(gate));

    let parent = scene.submit("flow.spread 30 200000");

    assert_eq!(result(&scene.until(&parent, "succeeded: succeeded")), json!([30, 30 * 200_000]));
    let pages = pages_of_results(&scene, &parent);
    assert!(pages.len() > 1 && pages.iter().sum::<usize>() == 30, "{pages:?}");

    assert_eq!(result(&scene.until(&scene.submit("flow.spread 0 0"), "succeeded: succeeded")), json!([0, 0]));

    let parent = scene.submit("flow.spread 2 300000 --tiers none");
    scene.until(&parent, "failed: succeeded");
    assert_error(&scene.children(&parent)[2], "cut");
}

#[test]
fn shards_broadcasts_and_labels_choose_their_workers() {
    let scene = Scene::new("");
    let [gpu, plain, both] = ["gpu", "", "gpu, region=eu"].map(|labels| scene.worker(&[(LABELS, labels)]));
    let processes = |id: &str| {
        let ids = Vec::from_iter(scene.children(id).into_iter().map(|child| child.id));
        let entries = scene.journal.entries().into_iter().filter(|line| line.run == id || ids.contains(&line.run));
        let mut processes = Vec::from_iter(entries.map(|line| line.process));
        processes.sort_unstable();
        processes
    };
    scene.tierce("worker list").shows(&["region=eu"]);

    scene.create("split --call flow.shard --manual --shards 4 --reduce flow.read --label region=eu");
    let split = scene.tierce("task trigger shop/split --slot 2024-03-01T00:00:00Z").ok();
    let run = scene.until(&split, "succeeded:");
    assert_eq!(result(&run), json!(["0/4", "1/4", "2/4", "3/4"]));
    assert_eq!(processes(&split), [both.process.id(); 5]);
    assert!(scene.journal.entries().iter().all(|line| line.slot == second(run.scheduled_at)));
    scene.tierce(&format!("run results {split}")).shows(&["0/4", "3/4"]);
    scene.tierce("call shop/flow.read").fails(1, &["has no results to read"]);
    assert_eq!(scene.tierce("call shop/flow.shard").ok(), r#""0/1""#);

    for (flags, workers) in [
        ("--broadcast", &[&gpu, &plain, &both][..]),
        ("--broadcast --label gpu", &[&gpu, &both]),
        ("--label gpu --label region=eu", &[&both]),
    ] {
        let id = scene.submit(&format!("flow.shard {flags}"));
        scene.until_idle();
        let expected = BTreeSet::from_iter(workers.iter().map(|worker| worker.process.id()));
        assert_eq!(processes(&id), Vec::from_iter(expected), "{flags}");
    }
    let listed = scene.tierce(&format!("run list --parent {split} --json")).json();
    assert_eq!(texts(&listed["runs"], "/parent/run_id"), [&*split; 5]);

    let waiting = scene.submit("flow.shard --label fpga");
    scene.until(&scene.submit("flow.shard"), "succeeded: succeeded");
    assert!(scene.until(&waiting, "waiting:").reason.contains("fpga"));
    let late = scene.worker(&[(LABELS, "fpga")]);
    assert_eq!(scene.until(&waiting, "succeeded: succeeded").attempts[0].worker, late.id);

    let held = scene.submit("probe.hold never --shards 3");
    until("the shards to start", || scene.journal.noted("never").len() == 3);
    scene.tierce(&format!("run cancel {held}")).ok();
    assert!(scene.journal.noted("never").iter().all(|line| scene.journal.until_exit(&line.run, 1).cancelled));
    scene.until(&held, "cancelled:");
    scene.audit();
}

/// It stores, loads and deletes a limit, a calendar, a pause, a backfill, staged children and a follower's news.
#[test]
pub fn a_flow_under_every_kind_of_rule_goes_on_through_a_kill_at_each_stage() {
    let (mut scene, _worker) = Scene::staffed("");
    scene.tierce("calendar create shop/open --exclude 2024-03-02").ok();
    scene.create("map --call flow.spread --arg 4 --arg 1 --cron '0 0 * * *' --calendar open --group größe --paused");
    scene.create("report --call flow.read --after shop/map");
    scene.tierce("limit set shop --group größe --concurrency 1").ok();
    scene.tierce("app pause shop").ok();
    scene.tierce("task backfill shop/map --from 2024-03-01 --to 2024-03-03 --yes").ok();

    scene.center.restart();
    assert!(scene.app().pause.is_some() && scene.journal.entries().is_empty());
    scene.tierce("app resume shop").ok();
    scene.journal.until_entries(1);
    scene.center.restart();
    ["staged", "later"].into_iter().for_each(|gate| scene.journal.open(gate));

    let reports = scene.until_runs("report", 2, State::Succeeded);
    let days = reports.iter().map(|run| (run.scheduled_at.unwrap().to_string(), result(run)));
    let expected = ["2024-03-01T00:00:00Z", "2024-03-03T00:00:00Z"].map(|day| (day.into(), json!([[4, 4]])));
    assert_eq!(Vec::from_iter(days), expected);
    assert_eq!(scene.journal.most_active_of(|line| line.note != "read"), 1);
    for line in ["task delete shop/report", "task delete shop/map", "calendar delete shop/open"] {
        scene.tierce(line).ok();
    }
    scene.tierce("limit delete shop --group größe").ok();
    scene.center.restart();
    assert_eq!(scene.tierce("limit list --json").json()["limits"], json!([]));
    assert_eq!(scene.tierce("calendar list --json").json()["calendars"], json!([]));
    scene.audit();
}
