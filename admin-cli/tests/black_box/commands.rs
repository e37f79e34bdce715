//! What each command prints, and how it exits.

use serde_json::json;
use tierce_rig::{Cli, Folder, Port, Proxy};

use crate::support::{Scene, TIERCE, URI};

#[test]
fn every_reading_command_prints_text_and_json() {
    let (scene, worker) = Scene::staffed("");
    scene.create("nightly --call probe.flaky --arg 1 --cron '0 2 29 2 *' --zone Asia/Shanghai --tiers 1ms");
    let id = scene.tierce("task trigger shop/nightly").ok();
    scene.until(&id, "succeeded: failed succeeded");

    for (command, texts, pointer, value) in [
        ("status", &["sqlite", "shop"][..], "/apps/0/tasks", json!(1)),
        ("app list", &["shop"], "/apps/0/name", json!("shop")),
        ("app show shop", &["shop"], "/workers", json!(1)),
        ("worker list", &[&worker.address, "ready"], "/workers/0/state", json!("ready")),
        (&format!("worker show {}", worker.id), &["probe.echo(string)"], "/address", json!(worker.address)),
        ("handler list", &["pick.one(date,int64)", "Returns its text."], "/handlers/0/app", json!("shop")),
        ("handler show shop/probe.echo", &["text", "string"], "/handlers/0/handler/doc", json!("Returns its text.")),
        ("task list", &["shop/nightly", "At 02:00 on the 29th of February"], "/tasks/0/spec/dialect", json!("unix")),
        ("task show shop/nightly", &["probe.flaky(", "Asia/Shanghai"], "/catch_up", json!("latest")),
        ("run list", &[&id, "succeeded"], "/runs/0/id", json!(id)),
        (&format!("run show {id}"), &["succeeded", "invalid digit"], "/attempts/0/state", json!("failed")),
        (&format!("run watch {id}"), &["succeeded"], "/state", json!("succeeded")),
    ] {
        let text = scene.tierce(command);
        text.shows(texts);
        assert!(!text.stdout.contains('\x1b'), "colour in a pipe: {text}");
        let json = scene.tierce(&format!("{command} --json")).json();
        assert_eq!(json.pointer(pointer), Some(&value), "{command}: {json:#}");
    }
}

#[test]
fn every_writing_command_prints_the_apis_message_as_json() {
    let (scene, _worker) = Scene::staffed("");
    let later = scene.submit("probe.echo x --in 1h");
    let parked = scene.submit("probe.give_up");
    scene.until(&parked, "parked: failed");

    for (command, pointer, value) in [
        ("task create shop/t --call probe.echo --arg x --manual", "/spec/call", json!("probe.echo(string)")),
        ("task edit shop/t --arg y", "/revision", json!(2)),
        ("task pause shop/t", "/paused", json!(true)),
        ("task resume shop/t", "/paused", json!(false)),
        ("task delete shop/t", "/cancelled_runs", json!(0)),
        ("task create shop/t --call probe.echo --arg x --manual", "/revision", json!(3)),
        ("task trigger shop/t", "/origin", json!("trigger")),
        ("call shop/probe.echo x", "/result", json!(r#""x""#)),
        ("submit shop/probe.echo x --key k", "/key", json!("k")),
        (&format!("run cancel {later}"), "/state", json!("cancelled")),
        (&format!("run retry {later}"), "/id", json!(later)),
        (&format!("run resolve {parked}"), "/state", json!("succeeded")),
    ] {
        let json = scene.tierce(&format!("{command} --json")).json();
        assert_eq!(json.pointer(pointer), Some(&value), "{command}: {json:#}");
    }
}

#[test]
fn the_commands_of_callbacks_and_the_ledger_print_the_apis_message_as_json() {
    let (scene, closed) = (Scene::new(""), Port::reserve());
    let (url, entry) = (format!("http://{}/hook", closed.address()), format!("shop {URI} order-7"));

    for (command, pointer, value) in [
        (&*format!("endpoint create shop/erp {url} --paused"), "/paused", json!(true)),
        ("callback send shop erp --body {} --subject order-7", "/subject/name", json!("order-7")),
        ("endpoint edit shop/erp --concurrency 4", "/spec/concurrency", json!(4)),
        ("endpoint show shop/erp", "/waiting_runs", json!(1)),
        ("endpoint list", "/endpoints/0/spec/url", json!(url)),
        ("endpoint resume shop/erp", "/paused", json!(false)),
        (&format!("ledger prepare {entry} --timestamp 2026-01-01"), "/decision", json!("granted")),
        (&format!("ledger show {entry}"), "/state", json!("processing")),
        (&format!("ledger release {entry}"), "/state", json!("unknown")),
        ("ledger list --state unknown", "/entries/0/uri", json!(URI)),
        ("ledger skip add shop erp://*", "/patterns", json!(["erp://*"])),
    ] {
        let json = scene.tierce(&format!("{command} --json")).json();
        assert_eq!(json.pointer(pointer), Some(&value), "{command}: {json:#}");
    }
}

#[test]
fn the_commands_of_limits_calendars_and_pauses_say_what_they_did_and_print_the_apis_message() {
    let scene = Scene::new("");
    scene.create("t --call a.b --cron '0 2 * * *' --force --paused");
    scene.center.cli().script(r"printf 'day;name\r\n2020-01-02;Thursday\r\n' > days.csv").ok();

    for (command, said, pointer, value) in [
        ("limit set shop --task t --rate 5/s", "task t of shop: a rate of 5/s.", "/spec/rate", json!("5/s")),
        ("limit set shop --task t --concurrency 2", "2 at once, and a rate of 5/s", "/spec/concurrency", json!(2)),
        ("limit list", "", "/limits/0/spec/task", json!("t")),
        ("limit delete shop --task t", "Deleted the limit on task t", "/spec/concurrency", json!(2)),
        (
            "calendar create shop/c --exclude @days.csv --window 01:00-03:00",
            "Line 1",
            "/spec/exclude",
            json!(["2020-01-02"]),
        ),
        ("calendar edit shop/c --clear window", "excludes 2020-01-02.", "/spec/windows", json!([])),
        ("task edit shop/t --calendar c --force", "", "/spec/calendars", json!(["c"])),
        ("calendar show shop/c", "", "/tasks", json!(["shop/t"])),
        ("task backfill shop/t --from 2020-01-01 --to 2020-01-03 --dry-run", "Nothing was", "/slots", json!(2)),
        (
            "task pause shop/t --until 2090-01-01",
            "until 2090-01-01 00:00",
            "/paused_until",
            json!("2090-01-01T00:00:00Z"),
        ),
        ("app pause shop --until 1h", "tierce app resume shop", "/pause/paused_by", json!("admin")),
        ("app resume shop", "Resumed shop, which was paused until", "/name", json!("shop")),
    ] {
        let output = scene.tierce(&format!("{command} --json"));
        assert_eq!(output.json().pointer(pointer), Some(&value), "{output}");
        assert!(output.stderr.contains(said), "{output}");
    }
}

#[test]
fn a_task_shows_each_term_that_it_was_given_and_an_edit_clears_each() {
    let (scene, _worker) = Scene::staffed("");
    scene.tierce("calendar create shop/rest --exclude sun").ok();
    scene.create("t --call probe.echo --arg x --cron '0 2 * * *'");
    let spec = || scene.tierce("task show shop/t --json").json()["spec"].take();
    let plain = spec();
    let flags = [
        ("dialect", "unix"),
        ("zone", "America/Cancun"),
        ("overlap", "replace"),
        ("catch-up", "all"),
        ("start", "2090-01-01"),
        ("end", "2091-01-01"),
        ("jitter", "7m"),
        ("calendar", "rest"),
        ("route", "sticky"),
        ("label", "region=eu"),
        ("on-lost", "hold"),
        ("shards", "13"),
        ("reduce", "probe.give_up"),
        ("group", "acme"),
        ("priority", "8m"),
        ("expire", "9m"),
    ];

    let given: String = flags.map(|(flag, value)| format!(" --{flag} {value}")).concat();
    let edit = scene.tierce(&format!("task edit shop/t{given}"));
    assert!(edit.stderr.contains("No live worker of shop has probe.echo(string) and carries region=eu."), "{edit}");
    scene.tierce("task show shop/t").shows(&flags.map(|(_, value)| value));

    scene.tierce("task trigger shop/t").ok();
    scene
        .tierce("status")
        .shows(&["offers probe.echo(string) and carries region=eu", "TIERCE_WORKER_LABELS=region=eu"]);

    scene.tierce("task edit shop/t --label a --clear labels").fails(2, &["--label and --clear label"]);
    scene.tierce(&format!("task edit shop/t --clear {}", flags.map(|(flag, _)| flag).join(","))).ok();
    assert_eq!(spec(), plain);
}

#[test]
fn a_backfill_says_how_many_slots_it_has_and_how_to_stop_it() {
    let scene = Scene::new("");
    scene.create("t --call a.b --cron '0 2 * * *' --zone Asia/Shanghai --force --paused");
    let (backfill, stop) = ("task backfill shop/t --from 2020-01-01 --to 2020-12-31", "task backfill shop/t --stop");
    let range = "366 slots, from 2020-01-01 02:00:00+08:00 to 2020-12-31 02:00:00+08:00";

    scene.tierce(&format!("{backfill} --dry-run")).shows(&[range]);
    scene.tierce("task show shop/t").shows(&["It has no runs."]);
    scene.tierce(backfill).fails(0, &[range, "tierce run watch --task shop/t", stop]);
    scene.tierce("task show shop/t").shows(&["under way, by admin", stop]);
    scene.tierce(stop).fails(0, &["Stopped the backfill", "to 2020-12-31", "tierce run cancel --task shop/t"]);
}

#[test]
fn a_sharded_call_prints_what_reduces_its_shards_or_else_their_results() {
    let scene = Scene::new("");
    let mut worker = scene.center.cli().spawn("sample-worker --label gpu,region=eu");
    worker.until("it registered", |_| scene.tierce("worker list").stdout.contains("gpu,region=eu"));

    let call = "call shop/billing.settle_shard 2027-03-01 --shards 6 --label gpu";
    assert_eq!(scene.tierce(call).ok(), "[1,7]\n[2,8]\n[3,9]\n[4,10]\n[5,11]\n[6,12]");
    assert_eq!(scene.tierce(&format!("{call} --reduce billing.report")).ok(), r#""12 accounts settled by 6 shards""#);
}

#[test]
fn create_prints_the_next_three_slots_in_the_tasks_zone() {
    let (scene, _worker) = Scene::staffed("");
    let create = "task create shop/t --call probe.echo --arg x --cron '0 0 2 1 1 ? 2090-2099' --zone Asia/Shanghai";
    let output = scene.tierce(create);
    output.shows(&["2090-01-01 02:00:00+08:00", "2091-01-01 02:00:00+08:00", "2092-01-01 02:00:00+08:00"]);
    assert!(!output.stdout.contains("2093"), "{output}");
}

#[test]
fn call_prints_the_result_alone_or_exits_1_with_the_error() {
    let (scene, _worker) = Scene::staffed("");
    assert_eq!(scene.tierce("call shop/probe.flaky 0").ok(), "1");
    scene.tierce("call shop/probe.flaky 1").fails(1, &["invalid digit"]);
    scene.tierce("call shop/probe.flaky 1 --shards 2").fails(1, &["tierce run list --parent", "--state failed"]);
    scene.tierce("call shop/probe.panic").fails(1, &["the till is empty"]);
}

#[test]
fn watch_follows_a_run_live_to_its_end() {
    let (scene, _worker) = Scene::staffed("");
    let id = scene.submit("probe.flood gate 1 --tiers none");
    let mut watch = scene.center.cli().spawn(&format!("run watch {id}"));
    watch.until_it_prints("3 of 7");

    scene.journal.open("gate");

    assert_eq!(watch.wait().code(), Some(1));
    assert!(watch.log().contains("failed"));
}

#[test]
fn watch_shows_new_runs_as_they_come() {
    let (scene, _worker) = Scene::staffed("");
    let mut watch = scene.center.cli().spawn("run watch --app shop");
    for _ in 0..2 {
        watch.until_it_prints(&scene.submit("probe.echo x"));
    }
}

#[test]
fn a_command_passes_over_a_node_that_is_gone_or_frozen() {
    let (scene, mut frozen, closed) = (Scene::new(""), Scene::new(""), Port::reserve());
    frozen.center.process.freeze();
    let urls = format!("{},{},{}", closed.address(), frozen.center.url(), scene.center.url());
    scene.tierce(&format!("status --url {urls}")).shows(&[&scene.center.url()]);
}

#[test]
fn a_call_and_a_watch_move_on_without_a_word_when_their_node_goes_away() {
    let (scene, _worker) = Scene::staffed("");
    let first = Proxy::to(scene.center.address());
    let cli = scene.center.cli().with("TIERCE_URL", format!("{},{}", first.address(), scene.center.url()));
    let mut watch = cli.spawn("run watch");
    let mut call = cli.spawn("call shop/probe.flaky 1 --tiers 1h");
    call.until_it_prints("invalid digit");
    watch.until_it_prints("waiting");

    first.cut();

    scene.tierce("run retry --app shop --state waiting").ok();
    assert!(call.wait().success());
    watch.until_it_prints("succeeded");
    assert!(!(call.log() + &watch.log()).contains("away"));
}

#[test]
fn resume_says_what_it_did_to_each_app_and_a_wrong_name_or_a_dry_run_changes_nothing() {
    let mut scene = Scene::new("");
    for app in ["crm", "erp", "shop"] {
        scene.tierce(&format!("task create {app}/t --call a.b --manual --force")).ok();
    }
    scene.center.set_flags("--restored");
    scene.center.restart();
    scene.tierce("status").shows(&["3 apps are held", "tierce app resume --all"]);
    scene.tierce("app list").shows(&["held"]);
    scene.tierce("app show crm").shows(&["held since", "tierce app resume crm"]);
    scene.tierce("app resume shop shpo").fails(2, &["shpo"]);

    for (arguments, said) in [
        ("--all --dry-run", &["Would resume crm", "Would resume erp", "Would resume shop"][..]),
        ("shop shop", &["Resumed shop, which was held"]),
        ("shop crm", &["shop is not paused, held or silent", "Resumed crm"]),
        ("--all", &["Resumed erp"]),
        ("--all", &["No app is paused, held or silent"]),
    ] {
        let output = scene.tierce(&format!("app resume {arguments}"));
        output.fails(0, said);
        assert_eq!(output.stderr.lines().count(), said.len(), "{output}");
    }
    assert_eq!(scene.tierce("app resume crm --json").json()["name"], "crm");
    assert_eq!(scene.tierce("app resume --all --json").json(), json!({ "apps": [] }));
}

#[test]
fn with_no_center_previews_and_completions_work_and_the_rest_say_what_to_do() {
    let (home, closed) = (Folder::create(), Port::reserve());
    let cli = Cli::new(TIERCE.as_ref(), &home, closed.address());

    let preview = "schedule preview '30 2 * * *' --zone Europe/Berlin --after 2027-03-27 --count 2";
    cli.run(preview).shows(&["2027-03-27 02:30:00+01:00", "2027-03-28 03:00:00+02:00"]);
    let times = json!({ "times": ["2027-03-27T01:30:00Z", "2027-03-28T01:00:00Z"] });
    assert_eq!(cli.run(&format!("{preview} --json")).json(), times);
    cli.run("schedule preview '0 25 * * *'").fails(2, &["25", "hour"]);

    cli.script(r#"source <(tierce completion bash); complete -p tierce"#).shows(&["tierce"]);
    cli.run("task create --help").shows(&["Examples", "--cron"]);
    cli.run("status").fails(1, &[&closed.address().to_string(), "tierce serve"]);
}

#[test]
fn a_flag_wins_over_its_variable() {
    let (scene, closed) = (Scene::new(""), Port::reserve());
    let astray = scene.center.cli().with("TIERCE_URL", format!("http://{}", closed.address()));
    let (url, data_dir) = (scene.center.url(), scene.center.data_dir());
    let status = format!("status --url {url} --data-dir '{}'", data_dir.display());
    astray.with("TIERCE_DATA_DIR", "elsewhere").run(&status).shows(&["sqlite"]);
}
