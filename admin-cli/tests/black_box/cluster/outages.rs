//! The database drops connections, stops, falls silent or has no room.

use std::thread::sleep;
use std::time::Duration;

use tierce_rig::{Database, PATIENCE, Process, Proxy, until};
use tierce_sdk::Submission;

use crate::support::{Nodes, Scene, Tickers, node, story};

/// Two nodes whose every connection to the database goes through `link`.
fn behind(link: &Proxy, database: &Database) -> Scene<Nodes> {
    Scene::of([(); 2].map(|()| node(&database.url_through(link.address()), "")))
}

fn check_cuts(database: &Database, seed: u64) {
    let link = Proxy::to(database.address());
    let mut scene = behind(&link, database);
    let _worker = scene.worker(&[]);
    let tickers = Tickers::create(&scene, &["shop"], 3);
    let (client, mut random) = (scene.client().retry_for(PATIENCE), fastrand::Rng::with_seed(seed));

    let submit_through_a_cut = |round: usize| {
        // With a key, the client repeats a call whose outcome it does not know.
        let (client, submission) = (client.clone(), Submission::new("probe.echo").arg("x").key(round.to_string()));
        let is_after_commit = round.is_multiple_of(2);
        if is_after_commit {
            link.cut_after_commit();
        }
        let submit = scene.runtime.spawn(async move { client.submit(submission).await });
        if is_after_commit {
            link.until_commit();
        } else {
            sleep(Duration::from_micros(random.u64(0..20_000)));
            link.drop_connections();
        }
        scene.runtime.block_on(submit).unwrap().unwrap().id
    };
    let acknowledged: Vec<_> = (0..6).map(submit_through_a_cut).collect();

    tickers.until_fired(&scene);
    scene.settle_on_all();
    tickers.audit(&scene);
    let submitted: Vec<_> = scene.runs().into_iter().filter(|run| run.task.is_empty()).collect();
    assert_eq!(submitted.iter().map(|run| &run.id).collect::<Vec<_>>(), Vec::from_iter(&acknowledged));
    submitted.iter().for_each(|run| assert_eq!(story(run), "succeeded: succeeded"));
}

#[test]
fn nothing_stops_or_doubles_when_connections_to_postgres_are_cut() {
    check_cuts(&Database::postgres(), 12);
}

#[test]
fn nothing_stops_or_doubles_when_connections_to_mariadb_are_cut() {
    check_cuts(&Database::mariadb(), 13);
}

fn check_outage(mut database: Database, begin: impl Fn(&mut Database, &Proxy), end: impl Fn(&mut Database, &Proxy)) {
    let link = Proxy::to(database.address());
    let mut scene = behind(&link, &database);
    let _worker = scene.worker(&[]);
    let tickers = Tickers::create(&scene, &["shop"], 3);
    let long = scene.submit("probe.hold gate --tiers none");
    scene.until(&long, "running: running");
    let logged =
        |scene: &Scene<Nodes>| scene.center.iter().map(|node| node.process.log().lines().count()).sum::<usize>();
    let before = logged(&scene);

    begin(&mut database, &link);

    until("readiness to fail", || scene.center.iter().all(|node| node.get("/readyz") == Some(503)));
    assert!(scene.center.iter().all(|node| node.get("/healthz") == Some(200)));
    scene.center[0].cli().run("task create shop/late --call probe.echo --arg x --manual").fails(1, &["database"]);
    scene.journal.open("gate");
    scene.journal.until_exit(&long, 1);
    // By now each node has missed a dozen beats, and each task several slots.
    assert!(logged(&scene) - before <= 10, "the outage took {} lines of log", logged(&scene) - before);

    end(&mut database, &link);

    scene.center.iter_mut().for_each(|node| node.until_ready());
    tickers.until_fired(&scene);
    scene.settle_on_all();
    scene.until(&long, "succeeded: succeeded");
    scene.tierce("task show shop/late").fails(2, &["shop/late"]);
    tickers.audit(&scene);
}

#[test]
fn firing_resumes_by_itself_after_postgres_has_stopped() {
    check_outage(Database::postgres(), |database, _| database.stop(), |database, _| database.start_again());
}

#[test]
fn firing_resumes_by_itself_after_postgres_has_swallowed_packets() {
    check_outage(Database::postgres(), |_, link| link.swallow(), |_, link| link.mend());
}

#[test]
fn firing_resumes_by_itself_after_mariadb_has_crashed() {
    check_outage(Database::mariadb(), |database, _| database.kill(), |database, _| database.start_again());
}

/// A limit on the size of the center's files stands for the disk, as it takes no privilege.
#[test]
fn a_full_disk_refuses_writes_with_the_cause_and_loses_nothing() {
    let (mut scene, _worker) = Scene::staffed("");
    scene.center.process.kill();
    // With the signal ignored, a write past the limit fails as it would on a full disk.
    let mut serve = scene.center.cli().command("bash");
    scene.center.process = Process::spawn("`tierce serve`", serve.args(["-c", "trap '' XFSZ; exec tierce serve"]));
    scene.center.until_ready();
    let limit_files_to = |bytes: &str| {
        scene.center.cli().script(&format!("prlimit --pid {} --fsize={bytes}:", scene.center.process.id())).ok();
    };
    let tickers = Tickers::create(&scene, &["shop"], 1);
    let (text, mut acknowledged) = ("x".repeat(50_000), Vec::new());

    limit_files_to("2000000");
    let refusal = loop {
        let output = scene.tierce(&format!("submit shop/probe.echo {text}"));
        if output.code != Some(0) {
            break output;
        }
        acknowledged.push(output.ok());
        assert!(acknowledged.len() < 100, "the disk never filled");
    };
    refusal.fails(1, &["disk"]);
    limit_files_to("unlimited");

    tickers.until_fired(&scene);
    acknowledged.push(scene.submit("probe.echo room"));
    scene.center.restart();
    tickers.audit(&scene);
    assert!(acknowledged.len() > 1, "the disk was full from the start");
    acknowledged.iter().for_each(|id| assert_eq!(story(&scene.run(id)), "succeeded: succeeded"));
}
