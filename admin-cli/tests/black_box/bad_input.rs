//! Wrong input exits 2 with its cause, and stores nothing.

use crate::support::Scene;

const ECHO: &str = "--call probe.echo --arg x";
const NO_RUN: &str = "01900000-0000-7000-8000-000000000000";

/// Each case is the rest of a command, and what its message must name.
#[track_caller]
fn check(command: &str, cases: &[(&str, &[&str])]) {
    let (scene, _worker) = Scene::staffed("");
    scene.create(&format!("taken {ECHO} --manual"));
    let stored = || (scene.tierce("task list --json").json(), scene.tierce("app list --json").json(), scene.runs());
    let before = stored();
    for (rest, names) in cases {
        scene.tierce(&format!("{command}{rest}")).fails(2, names);
    }
    assert_eq!(stored(), before);
}

const BAD_SCHEDULES_AND_POLICIES: &[(&str, &[&str])] = &[
    ("--cron '61 * * * *'", &["61", "minute"]),
    ("--cron '* * *'", &["field"]),
    ("--cron '0 0 30 2 *'", &["never"]),
    ("--cron '0 0 12 ? * 2'", &["spring", "quartz", "--dialect"]),
    ("--cron '0 2 * * *' --dialect vixie", &["vixie", "unix"]),
    ("--cron 0 2 1 1 1", &["quotes"]),
    ("--cron '0 2 * * *' --zone Asia/Shangai", &["Asia/Shanghai"]),
    ("--every 30", &["30", "unit"]),
    ("--every 0s", &["1s"]),
    ("--delay soon", &["soon"]),
    ("--at 2031-02-30", &["2031-02-30"]),
    ("--at 2001-01-01", &["2001"]),
    ("--every 1s --manual", &["--every", "--manual"]),
    ("--manual --tiers '10s*'", &["10s*"]),
    ("--manual --tiers '1s*99999999999999999999'", &["10000"]),
    ("--manual --timeout forever", &["forever"]),
    ("--manual --overlap never", &["never", "skip"]),
    ("--manual --catch-up some", &["some", "latest"]),
];

#[test]
fn a_task_with_a_bad_schedule_or_policy_is_refused() {
    check(&format!("task create shop/new {ECHO} "), BAD_SCHEDULES_AND_POLICIES);
}

#[test]
fn a_bad_edit_leaves_the_task_as_it_was() {
    check("task edit shop/taken ", BAD_SCHEDULES_AND_POLICIES);
}

#[test]
fn a_task_with_a_bad_name_or_target_is_refused() {
    check(
        "task create --manual ",
        &[
            (&format!("nightly {ECHO}"), &["APP/NAME"]),
            (&format!("'shop/two words' {ECHO}"), &["two words", "letters"]),
            (&format!("shop/{} {ECHO}", "n".repeat(200)), &["128"]),
            (&format!("shop/taken {ECHO}"), &["shop/taken", "edit"]),
            (&format!("shpo/new {ECHO}"), &["shpo", "shop"]),
            ("shop/new --call probe.ehco --arg x", &["probe.ehco", "probe.echo(string)"]),
            ("shop/new --call echo --arg x", &["echo"]),
            ("shop/new --call probe.echo --arg '{{slot-1x}}'", &["slot-1x"]),
            ("shop/new --call probe.flaky --arg '{{slot}}'", &["failures"]),
            ("other/new --call a.b --zone Mars --force", &["Mars"]),
        ],
    );
}

#[test]
fn a_submit_that_fits_no_handler_or_several_is_refused() {
    let long = "x".repeat(100_000);
    check(
        "submit shop/",
        &[
            ("pick.one 5", &["pick.one(int32)", "pick.one(int64)", "--types"]),
            ("pick.one 5 --types float64", &["float64", "pick.one(int32)"]),
            ("pick.one 5000000000 --types int", &["5000000000"]),
            (r#"pick.one '{"item":"tea","count":300}' --types Order"#, &["count", "300"]),
            (r#"pick.one '{"item":' --types Order"#, &["JSON"]),
            ("report.send 2027-02-30", &["2027-02-30", "date"]),
            ("probe.echo", &["probe.echo(string)", "1 argument"]),
            ("probe.flaky many", &["failures", "many"]),
            ("probe.flaky -1", &["failures", "-1"]),
            ("probe.echo x --in 5", &["unit"]),
            ("probe.echo x --at noon", &["noon"]),
            ("probe.echo x --tiers soon", &["soon"]),
            (&format!("probe.echo x --key {}", "k".repeat(256)), &["255"]),
            (&format!("probe.echo {long} {long} {long}"), &["limit"]),
        ],
    );
}

#[test]
fn an_unknown_name_is_wrong_input() {
    check(
        "",
        &[
            ("task show shop/takn", &["shop/taken"]),
            ("task pause shop/none", &["shop/none"]),
            ("task resume shop/none", &["shop/none"]),
            ("task trigger shop/none", &["shop/none"]),
            ("task trigger shop/taken --slot yesterday", &["yesterday"]),
            ("task delete none/none", &["none"]),
            ("task list --app shpo", &["shop"]),
            ("call shpo/probe.echo x", &["shop"]),
            ("run show 123", &["123", "run list"]),
            (&format!("run show {NO_RUN}"), &[NO_RUN]),
            (&format!("run watch {NO_RUN}"), &[NO_RUN]),
            (&format!("run retry {NO_RUN}"), &[NO_RUN]),
            (&format!("run cancel {NO_RUN}"), &[NO_RUN]),
            (&format!("run resolve {NO_RUN}"), &[NO_RUN]),
            ("run list --state done", &["done", "succeeded"]),
            ("run list --since lately", &["lately"]),
            ("app show shpo", &["shop"]),
            ("worker show nobody", &["nobody"]),
            ("handler show shop/probe.ehco", &["probe.echo"]),
            ("tsak list", &["task"]),
        ],
    );
}
