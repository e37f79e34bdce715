//! What `diff` and `apply` change, and what they leave alone.

use serde_json::json;
use tierce_proto::run::State;
use tierce_rig::{Port, Receiver};

use super::{assert_plan, tasks};
use crate::support::Scene;

const SYNC: &str = "
calendars: {name: shop/days, exclude: sun}
tasks: {name: shop/sync, call: probe.echo, args: 007a, every: 90m, zone: europe/berlin, calendars: days}
limits: {app: shop, task: sync, rate: 10/s}";

#[test]
fn diff_says_what_apply_does_and_a_second_apply_does_nothing() {
    let (scene, _worker) = Scene::staffed("");
    let created = ["create calendar shop/days", "create task shop/sync", "create limit shop task sync"];

    assert_plan(&scene.with_file("diff", SYNC), 1, &created);
    assert_eq!(scene.task_names(), "");
    assert_plan(&scene.with_file("apply", SYNC), 0, &created);

    let state = || (scene.task("sync").anchor, scene.task("sync").revision, scene.tierce("audit --json").json());
    let before = state();
    assert_plan(&scene.with_file("diff", SYNC), 0, &[]);
    let again = scene.with_file("apply --json", SYNC).json();
    assert_eq!((&again["changes"], &again["unchanged"]), (&json!([]), &json!(3)));
    assert_eq!(state(), before);

    let edited = ["edit task shop/sync", "    - every: 1h30m", "    + every: 2h"];
    assert_plan(&scene.with_file("apply", &SYNC.replace("90m", "2h")), 0, &edited);
    assert_eq!(scene.task("sync").revision, 2);
}

#[test]
fn one_problem_stops_every_app_and_each_has_its_line() {
    let (scene, _worker) = Scene::staffed("");
    scene.save("all/good.yaml", tasks("mail/good"));
    let bad = "tasks:
  - {name: shop/good, call: probe.echo, args: x, manual: true}
  - name: shop/zone
    call: probe.panic
    cron: 0 2 * * *
    zone: Europe/Berlim
  - name: shop/text
    call: probe.flaky
    args: ['7']
    manual: true
  - name: shop/handler
    manual: true
    call: probe.ecko
  - name: shop/both
    call: probe.panic
    every: 1h
    manual: true
  - name: shop/good";
    scene.save("all/bad.yaml", bad);

    for command in ["diff", "apply"] {
        let problems = [
            "all/bad.yaml:6: task shop/zone: ",
            "all/bad.yaml:9: task shop/text: ",
            "all/bad.yaml:13: task shop/handler: app `shop` has no handler `probe.ecko`; did you mean",
            "all/bad.yaml:16: task shop/both: a task has one schedule, not `every` and `manual`",
            "all/bad.yaml:18: task shop/good: it is defined twice",
            "5 problems. Nothing was changed.",
        ];
        scene.tierce(&format!("{command} -f all/good.yaml all/bad.yaml")).fails(2, &problems);
    }
    assert_eq!(scene.task_names(), "");
    scene.tierce("app show mail").fails(2, &["mail"]);
}

#[test]
fn diff_never_exits_as_for_changes_when_it_could_not_compare() {
    let (scene, closed) = (Scene::new(""), Port::reserve());
    scene.save("f.yaml", tasks("shop/a"));
    let viewer = scene.center.cli().with("TIERCE_TOKEN", scene.tierce("token create ci --role viewer").ok());

    assert_plan(&viewer.run("diff -f f.yaml"), 1, &["create task shop/a"]);
    viewer.run(&format!("diff -f f.yaml --url http://{}", closed.address())).fails(75, &["error"]);
    viewer.with("TIERCE_TOKEN", "wrong").run("diff -f f.yaml").fails(2, &["token"]);
    viewer.run("diff -f none.yaml").fails(2, &["cannot read none.yaml"]);
    assert!(viewer.run("apply -f f.yaml").stderr.contains("permission denied"));
    assert_eq!(scene.task_names(), "");
}

#[test]
fn a_reader_that_has_gone_does_not_stop_an_apply() {
    let scene = Scene::new("");
    scene.save("f.yaml", tasks("shop/a"));
    let (reader, writer) = std::io::pipe().unwrap();
    drop(reader);

    let mut command = scene.center.cli().command("tierce");
    assert!(command.args(["apply", "-f", "f.yaml"]).stdout(writer).output().unwrap().status.success());

    assert_eq!(scene.task_names(), "shop/a");
}

#[test]
fn a_pause_changes_only_where_a_file_speaks_of_it() {
    let scene = Scene::new("");
    let with = |keys: &str| tasks("shop/a").replace("true", &format!("true, {keys}"));
    scene.with_file("apply", &tasks("shop/a")).ok();
    scene.tierce("task pause shop/a").ok();

    for (command, keys, is_paused) in [
        ("apply", "timeout: 1m", true),
        ("apply --paused", "paused: false", true),
        ("apply", "paused: no", false),
        ("apply --paused", "timeout: 2m", false),
        ("apply", "paused: true", true),
    ] {
        scene.with_file(command, &with(keys)).ok();
        assert_eq!(scene.task("a").paused, is_paused, "{command} of {keys}");
    }
}

#[test]
fn tasks_that_are_applied_paused_fire_nothing() {
    let (scene, receiver) = (Scene::new(""), Receiver::willing());
    let file = |name: &str, schedule: &str| {
        format!("---\ntasks: {{name: shop/{name}, http: '{}', {schedule}}}\n", receiver.url(&format!("/{name}")))
    };
    let paused = file("every", "every: 1s") + &file("cron", "cron: '* * * * * *'") + &file("now", "tiers: 1s");

    scene.with_file("apply --paused", &paused).ok();
    scene.with_file("apply", &(paused + &file("witness", "every: 1s"))).ok();

    scene.until_runs("witness", 2, State::Succeeded);
    assert!(receiver.requests().iter().all(|request| request.target == "/witness"), "{:?}", receiver.requests());
}
