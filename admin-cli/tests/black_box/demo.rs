//! `tierce demo`, and the manual's examples, which are written for it.

use serde_json::Value;
use tierce_rig::{Cli, Folder, Port, Process};

use crate::support::{Scene, TIERCE};

const MANUAL: &str = include_str!("../../../docs/cli.md");
const MIGRATING: &str = include_str!("../../../docs/migrating.md");
const README: &str = include_str!("../../../README.md");

struct Demo {
    process: Process,
    cli: Cli,
    _place: (Folder, Port),
}

impl Demo {
    fn start() -> Self {
        let (home, port) = (Folder::create(), Port::reserve());
        let cli = Cli::new(TIERCE.as_ref(), &home, port.address()).with("TIERCE_DATA_DIR", home.join("demo"));
        let mut process = cli.spawn(&format!("demo --listen {} --data-dir demo", port.address()));
        process.until_it_prints("export TIERCE_URL=");
        Self { process, cli, _place: (home, port) }
    }

    /// Waits for a run of `task` that succeeded.
    fn success(&mut self, task: &str) -> Value {
        self.until_run(&format!("--task {task} --state succeeded"), "")
    }

    /// Waits for a run that these filters list, and whose JSON holds `text`.
    fn until_run(&mut self, filters: &str, text: &str) -> Value {
        let mut found = None;
        self.process.until(&format!("`run list {filters}` had `{text}`"), |_| {
            let list = self.cli.run(&format!("run list {filters} --json")).json();
            found = list["runs"].as_array().unwrap().iter().find(|run| run.to_string().contains(text)).cloned();
            found.is_some()
        });
        found.unwrap()
    }
}

fn statuses(run: &Value) -> Vec<u64> {
    run["attempts"].as_array().unwrap().iter().map(|attempt| attempt["http_status"].as_u64().unwrap()).collect()
}

#[test]
fn the_demo_shows_a_cron_task_an_overload_and_a_climb_of_tiers() {
    let mut demo = Demo::start();
    let [settle, overload, climb] =
        ["shop/settle", "shop/settle-vip", "shop/sync-stock"].map(|task| demo.success(task));

    let [one, other] = [&settle, &overload].map(|run| run["handler"].as_str().unwrap().split_once('(').unwrap());
    assert!(one.0 == other.0 && one.1 != other.1, "{one:?} and {other:?} are no overloads");
    assert!(climb["attempts"].as_array().unwrap().len() > 1);
    demo.process.until_it_prints(climb["id"].as_str().unwrap());

    demo.process.terminate();
    assert_eq!(demo.process.wait().code(), Some(0));
}

#[test]
fn the_demo_shows_a_sharded_settlement_and_then_a_report_of_its_shards_results() {
    let mut demo = Demo::start();
    demo.process.until_it_prints("shop/settlement runs in four shards, and shop/report");
    let report = demo.until_run("--task shop/report --state succeeded", "trigger");
    assert_eq!(report["result"], r#""12 accounts settled by 4 shards""#);
    demo.process.until_it_prints("12 accounts settled by 4 shards");

    let [report, settlement] =
        [&report["id"], &report["following"]["parents"][0]["run_id"]].map(|id| id.as_str().unwrap());
    for (command, texts) in [
        ("task show shop/report".into(), &["after shop/settlement", "shop/settlement\n└─ shop/report"][..]),
        (format!("run show {report}"), &["shop/settlement  succeeded", "tierce run results"]),
        (format!("run show {settlement}"), &["4 shards", "4 succeeded  of 4", "tierce run list --parent"]),
        (format!("run list --parent {settlement}"), &["shop/settlement[0]", "shop/settlement[3]"]),
        (format!("run results {report}"), &["shop/settlement  0", "[1,5,9]", "[4,8,12]"]),
    ] {
        demo.cli.run(&command).shows(texts);
    }
}

#[test]
fn the_demo_shows_a_callback_that_climbs_one_that_parks_and_a_guard_that_turns_two_away() {
    let mut demo = Demo::start();
    for outcome in ["told the CRM", "duplicate", "outdated"] {
        demo.until_run("--state succeeded", outcome);
    }
    demo.cli.run("ledger show shop crm://orders/status order-7").shows(&["completed"]);
    let parked = demo.until_run("--endpoint shop/erp --state parked", "order-8");
    assert_eq!(statuses(&parked), [503, 503, 503]);

    let log = demo.process.log();
    demo.cli.script(log.lines().find(|line| line.contains("tierce run retry")).unwrap()).ok();

    for order in ["order-7", "order-8"] {
        assert_eq!(statuses(&demo.until_run("--endpoint shop/erp --state succeeded", order)), [503, 503, 503, 200]);
    }
    demo.process.until_it_prints(parked["id"].as_str().unwrap());
}

#[test]
fn the_commands_that_the_demo_suggests_work_as_printed() {
    let mut demo = Demo::start();
    demo.success("shop/settle");
    let log = demo.process.log();
    let lines = log.lines().filter(|line| line.starts_with("  ")).map(str::trim);
    let commands: Vec<_> = lines.filter(|line| line.starts_with("export ") || line.starts_with("tierce ")).collect();
    assert!(commands.len() > 1, "{log}");

    demo.cli.with("TIERCE_DATA_DIR", "elsewhere").script(&commands.join("\n")).ok();
}

#[test]
fn the_demo_starts_again_on_its_own_data_and_never_on_a_centers() {
    let mut demo = Demo::start();
    demo.process.terminate();
    demo.process.wait();
    demo.cli.spawn("demo --data-dir demo").until_it_prints("export TIERCE_URL=");

    let mut scene = Scene::new("");
    scene.center.process.terminate();
    scene.center.process.wait();
    scene.tierce("demo --data-dir data").fails(2, &["holds a center's data"]);
}

#[test]
fn the_manuals_examples_work_in_order() {
    run_examples(MANUAL);
}

#[test]
fn the_examples_of_migrating_work_in_order() {
    run_examples(MIGRATING);
}

fn run_examples(page: &str) {
    let demo = Demo::start();
    let blocks: Vec<_> = page.split("```sh\n").skip(1).map(|rest| rest.split("```").next().unwrap()).collect();
    assert!(!blocks.is_empty());
    for block in blocks {
        demo.cli.script(block).ok();
    }
}

#[test]
fn the_examples_of_the_console_work_in_order() {
    run_examples(include_str!("../../../docs/console.md"));
}

#[test]
fn the_readmes_commands_put_a_handler_on_a_schedule() {
    let mut demo = Demo::start();
    let commands = README.lines().filter_map(|line| line.strip_prefix("$ "));
    for command in commands.filter(|line| line.starts_with("tierce call") || line.starts_with("tierce task")) {
        demo.cli.script(command).ok();
    }
    assert_eq!(demo.success("shop/often")["handler"], "billing.settle(date)");
}
