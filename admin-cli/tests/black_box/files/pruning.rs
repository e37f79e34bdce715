//! What `--prune` may delete.

use super::{assert_plan, tasks};
use crate::support::Scene;

const RULES: &str = "
calendars: {name: shop/days, exclude: sun}
endpoints: {name: shop/erp, url: 'http://127.0.0.1:1/'}
limits: {app: shop, concurrency: 5}
";

#[test]
fn prune_deletes_only_in_the_apps_that_are_named_and_says_where() {
    let scene = Scene::new("");
    scene.with_file("apply", &(tasks("mail/a shop/a shop/b") + RULES)).ok();

    scene.with_file("apply", &tasks("shop/a")).ok();
    assert_eq!(scene.with_file("diff --prune", &tasks("shop/a")).code, Some(1));
    assert_eq!(scene.task_names(), "mail/a shop/a shop/b");

    let pruned = scene.with_file("apply --prune", &tasks("shop/a"));
    let doomed = ["limit shop", "task shop/b", "endpoint shop/erp", "calendar shop/days"];
    assert_plan(&pruned, 0, &doomed.map(|what| format!("delete {what}")).each_ref().map(String::as_str));
    let notice = format!("--prune deletes 4 definitions at {}:\n  {}\n", scene.center.url(), doomed.join("\n  "));
    assert!(pruned.stderr.contains(&notice), "{pruned}");
    assert_eq!(scene.task_names(), "mail/a shop/a");

    assert_plan(&scene.with_file("apply --prune", "apps: {name: mail}"), 0, &["delete task mail/a"]);
    assert_eq!(scene.task_names(), "shop/a");
}

#[test]
fn files_that_are_empty_or_not_all_there_delete_nothing() {
    let scene = Scene::new("");
    scene.with_file("apply", &tasks("shop/a shop/b")).ok();
    scene.save("empty/notes.txt", tasks("shop/a"));
    scene.save("part/a.yaml", tasks("shop/a"));

    for text in ["", "# nothing\n---\n", "tasks: []"] {
        scene.with_file("apply --prune", text).fails(2, &["no definitions in f.yaml"]);
    }
    for (script, cause) in [
        ("tierce apply --prune -f empty", "no definitions in empty"),
        ("true | tierce apply --prune -f -", "no definitions"),
        ("tierce apply --prune -f part b.yaml", "cannot read b.yaml"),
        ("ln -s gone part/b.yaml; tierce apply --prune -f part", "part/b.yaml"),
    ] {
        scene.center.cli().script(script).fails(2, &[cause]);
    }
    assert_eq!(scene.task_names(), "shop/a shop/b");
}

#[test]
fn on_a_terminal_prune_deletes_only_what_was_agreed_to() {
    let scene = Scene::new("");
    scene.with_file("apply", &tasks("shop/a shop/b")).ok();
    scene.save("f.yaml", tasks("shop/a"));
    let answer = |script: &str| {
        let asked = "rm -f screen; (until grep -qs 'y/N' screen; do sleep 0.02; done";
        let script = format!("{asked}; {script}) | script -qefc 'tierce apply --prune -f f.yaml' screen");
        scene.center.cli().script(&script)
    };

    let refused = answer("echo n");
    assert!(refused.code == Some(1) && refused.stdout.contains(&format!("{}? [y/N]", scene.center.url())), "{refused}");
    let overtaken = answer("tierce task create shop/c --call 'a.b()' --manual --force >&2; echo y");
    assert!(overtaken.code == Some(1) && overtaken.stdout.contains("has changed since it was shown"), "{overtaken}");
    assert_eq!(scene.task_names(), "shop/a shop/b shop/c");

    answer("echo y").shows(&["2 deleted"]);
    assert_eq!(scene.task_names(), "shop/a");
}

#[test]
fn an_endpoint_is_deleted_once_no_task_uses_it() {
    let scene = Scene::new("");
    scene.with_file("apply", &format!("{RULES}tasks: {{name: shop/ping, http: erp, manual: true}}")).ok();

    scene.tierce("endpoint delete shop/erp").fails(1, &["shop/ping"]);
    scene.tierce("task delete shop/ping").ok();

    assert_eq!(scene.tierce("endpoint delete shop/erp --json").json()["spec"]["name"], "shop/erp");
    scene.tierce("endpoint show shop/erp").fails(2, &["shop/erp"]);
}
