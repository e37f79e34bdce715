//! Listing, comparing and restoring a task's definitions.

use serde_json::json;

use super::{assert_plan, tasks};
use crate::support::Scene;

#[test]
fn revisions_are_listed_compared_and_rolled_back() {
    let (scene, _worker) = Scene::staffed("");
    scene.create("a --call probe.echo --arg one --every 1h");
    scene.tierce("task edit shop/a --arg two").ok();
    scene.with_file("apply", "tasks: {name: shop/a, call: probe.echo, args: two, every: 2h}").ok();

    let table = scene.tierce("task revisions shop/a").ok();
    let rows = table.lines().skip(1).map(|row| Vec::from_iter(row.split_whitespace()));
    let rows = Vec::from_iter(rows.map(|cells| format!("{} {}", cells[0], cells[cells.len() - 1])));
    assert_eq!(rows, ["3 every", "2 args", "1 admin"]);
    let newest = scene.tierce("task revisions shop/a --limit 1 --json").json();
    assert_eq!((newest["revisions"].as_array().unwrap().len(), &newest["revisions"][0]["revision"]), (1, &json!(3)));

    let (args, every) = ([r#"- args: "one""#, r#"+ args: "two""#], ["- every: 1h", "+ every: 2h"]);
    for (revisions, lines) in [("", &every[..]), ("1 2", &args), ("1", &[args, every].concat()), ("2 2", &[])] {
        assert_plan(&scene.tierce(&format!("task diff shop/a {revisions}")), 0, lines);
    }
    scene.tierce("task diff shop/a 9").fails(2, &["no revision 9"]);

    for (flags, same) in [("", "2 4"), ("--to 1", "1 5")] {
        scene.tierce(&format!("task rollback shop/a {flags}")).ok();
        assert_plan(&scene.tierce(&format!("task diff shop/a {same}")), 0, &[]);
    }
    scene.tierce("task delete shop/a").ok();
    let back = scene.tierce("task rollback shop/a --json").json();
    assert_eq!(json!([back["revision"], back["paused"], back["spec"]["args"]]), json!([6, true, [r#""one""#]]));
}

#[test]
fn a_change_that_is_based_on_a_stale_revision_is_refused() {
    let scene = Scene::new("");
    scene.with_file("apply", &tasks("shop/a")).ok();
    scene.tierce("task edit shop/a --timeout 1m --if-revision 1").ok();

    for command in ["edit shop/a --timeout 2m", "rollback shop/a --to 1"] {
        scene.tierce(&format!("task {command} --if-revision 1")).fails(1, &["revision 2"]);
    }

    assert_eq!(scene.task("a").revision, 2);
}
