//! The page's commands, as it has them.

use std::fs;

use tierce_rig::Process;

use super::{home, registered};
use crate::support::Scene;

const PAGE: &str = include_str!("../../../../docs/crontab.md");
/// Stands in for the program, so that the machine's own crontab is left alone.
const CRONTAB: &str = "crontab() { case $1 in -l) cat installed;; -r) rm installed;; *) false;; esac; }";

fn blocks<const N: usize>(language: &str) -> [&'static str; N] {
    let fence = format!("```{language}\n");
    let blocks = PAGE.split(&fence).skip(1).map(|rest| rest.split("```").next().unwrap());
    Vec::from_iter(blocks).try_into().unwrap()
}

fn start(scene: &Scene, block: &str) -> Process {
    registered(scene, scene.center.cli().spawn(block.strip_prefix("tierce ").unwrap()), 1)
}

#[test]
fn ten_everyday_lines_are_imported_applied_and_seen_running() {
    let ([crontab], [import, worker, apply, switch, _]) = (blocks("crontab"), blocks("sh"));
    let scene = Scene::new("");
    let script = |block: &str| scene.center.cli().script(&format!("{CRONTAB}\n{block}"));
    let paused = || {
        let list = scene.tierce("task list --json").json();
        Vec::from_iter(list["tasks"].as_array().unwrap().iter().map(|task| task["paused"] == true))
    };
    fs::write(home(scene.center.cli()).join("installed"), crontab).unwrap();

    script(import).ok();
    let _worker = start(&scene, worker);
    script(apply).shows(&["succeeded", "Mounted on\n"]);
    scene.tierce("task resume --app cron-web1 --dry-run").shows(&["cron-web1/backup-", "cron-web1/sync-stock-"]);
    scene.tierce("task resume --app cron-web2").fails(2, &["cron-web1"]);
    assert_eq!(paused(), [true; 10]);
    script(switch).shows(&["cron-web1/df-", "succeeded"]);
    assert_eq!(paused(), [false; 10]);
    scene.tierce("diff -f tasks.yaml").ok();
}

#[test]
fn the_sample_commands_file_answers_as_the_page_says() {
    let ([file], [_, worker, _, _, calls]) = (blocks("yaml"), blocks("sh"));
    let scene = Scene::new("");
    fs::write(home(scene.center.cli()).join("tierce-commands.yaml"), file).unwrap();
    let _worker = start(&scene, worker);

    let printed = scene.center.cli().script(calls).ok();
    let quoted: Vec<_> = printed.lines().map(|line| format!("`{line}`")).collect();
    assert!(quoted.len() == 2 && PAGE.contains(&quoted.join(" and ")), "{printed}");
}
