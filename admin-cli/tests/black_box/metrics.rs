//! `/metrics`, and the files and the manual that name its metrics.

use std::collections::BTreeSet;

use serde_json::{Value, json};
use tierce_rig::{Center, Database, fetch, quote, until};

use crate::deploy_manual::ROOT;
use crate::support::{Front, Scene};

const MANUAL: &str = include_str!("../../../docs/observing.md");
const DASHBOARD: &str = include_str!("../../../deploy/grafana.json");
const RULES: &str = include_str!("../../../deploy/prometheus-rules.yaml");
const SUCCEEDED: &str = r#"tierce_runs_total{app="shop",state="succeeded"}"#;

fn scrape(center: &Center, token: &str) -> String {
    let answer = fetch(center.address(), "GET /metrics", &[&format!("authorization: Bearer {token}")], "").unwrap();
    assert_eq!(answer.status, 200, "{}", answer.body);
    answer.body
}

fn value(text: &str, series: &str) -> Option<u64> {
    text.lines().find_map(|line| line.strip_prefix(series)?.strip_prefix(' ')?.parse().ok())
}

fn names(text: &str) -> BTreeSet<&str> {
    text.split(|c: char| !c.is_ascii_alphanumeric() && c != '_').filter(|word| word.starts_with("tierce_")).collect()
}

fn section() -> &'static str {
    MANUAL.split("\n## ").find(|section| section.starts_with("Metrics\n")).unwrap()
}

fn snippet(language: &str) -> &'static str {
    section().split(&format!("```{language}\n")).nth(1).unwrap().split("```").next().unwrap()
}

#[test]
fn metrics_count_what_happened_and_keep_a_token_to_its_apps() {
    let (scene, _worker) = Scene::staffed("");
    scene.until(&scene.submit("probe.flaky 1 --tiers 1ms"), "succeeded: failed succeeded");
    scene.until(&scene.submit("probe.flaky 9 --tiers 1ms"), "parked: failed failed");
    scene.submit("probe.echo later --in 1h");
    scene.create("idle --call probe.echo --arg x --manual --paused");
    scene.tierce("task create mail/other --call a.b --manual --force").ok();

    let all = scrape(&scene.center, &scene.center.token());
    for (series, expected) in [
        (SUCCEEDED, 1),
        (r#"tierce_runs_total{app="shop",state="parked"}"#, 1),
        (r#"tierce_attempts_total{app="shop",state="failed"}"#, 3),
        (r#"tierce_run_lateness_seconds_bucket{app="shop",le="300"}"#, 2),
        (r#"tierce_attempt_duration_seconds_count{app="shop"}"#, 4),
        (r#"tierce_live_runs{app="shop",state="waiting"}"#, 1),
        (r#"tierce_live_runs{app="shop",state="parked"}"#, 1),
        (r#"tierce_workers{app="shop"}"#, 1),
        (r#"tierce_paused_tasks{app="shop"}"#, 1),
        (r#"tierce_nodes{state="live"}"#, 1),
        ("tierce_commit_failures_total", 0),
    ] {
        assert_eq!(value(&all, series), Some(expected), "{series} in:\n{all}");
    }
    assert!(value(&all, "tierce_commit_duration_seconds_count") >= Some(5));
    assert_eq!(all.lines().filter(|line| line.contains(r#"app="shop""#)).count(), 36 + 9);

    let own = scrape(&scene.center, &scene.caller("mail", "app", &["mail"]).token);
    assert_eq!(value(&own, r#"tierce_tasks{app="mail"}"#), Some(1));
    assert!(["shop", "tierce_nodes", "tierce_commit"].iter().all(|hidden| !own.contains(hidden)), "{own}");
    assert_eq!(scene.center.get("/metrics"), Some(401));

    let served = names(&all);
    assert!(names(DASHBOARD).is_subset(&served) && names(RULES).is_subset(&served));
    let types = Vec::from_iter(all.lines().filter(|line| line.starts_with("# TYPE"))).join("\n");
    assert_eq!(names(section()), names(&types));
}

#[test]
fn promtool_accepts_the_metrics_the_manuals_set_up_the_rules_and_the_dashboards_queries() {
    let (scene, _worker) = Scene::staffed("");
    let dashboard: Value = serde_json::from_str(DASHBOARD).unwrap();
    let targets = dashboard["panels"].as_array().unwrap().iter().flat_map(|panel| panel["targets"].as_array().unwrap());
    let queries = targets.map(|target| target["expr"].as_str().unwrap().replace("$__rate_interval", "1m"));
    let rules = Vec::from_iter(queries.map(|expr| json!({"record": "query", "expr": expr})));
    let rules = json!({"groups": [{"name": "dashboard", "rules": rules}]}).to_string();
    let script = [
        snippet("sh"),
        &format!("cp {ROOT}/deploy/prometheus-rules.yaml . && printf %s {} >prometheus.yaml", quote(snippet("yaml"))),
        "promtool check config prometheus.yaml",
        &format!("printf %s {} >queries.yaml && promtool check rules --lint=none queries.yaml", quote(&rules)),
        r#"curl -sSf -H "Authorization: Bearer $(cat tierce.token)" "$TIERCE_URL/metrics" | promtool check metrics"#,
    ];
    let rule_count = RULES.matches("alert:").count();
    scene.center.cli().script(&script.join("\n")).shows(&[&format!("{rule_count} rules found")]);
}

#[test]
fn counts_and_activity_hold_when_an_app_moves_on_postgres() {
    let database = Database::postgres();
    let mut scene = Scene::cluster(&database, 2);
    let (_worker, token) = (scene.worker(&[]), scene.center.token());
    scene.create("daily --call probe.echo --arg x --every 23h");
    let old = scene.avoid_the_owner();
    let new = 1 - old;
    scene.until(&scene.submit("probe.echo one"), "succeeded: succeeded");

    let shown = |center: &Center| {
        let text = scrape(center, &token);
        [SUCCEEDED, r#"tierce_app_scheduled{app="shop"}"#, r#"tierce_tasks{app="shop"}"#].map(|it| value(&text, it))
    };
    until("the owner to count the run", || shown(&scene.center[old]) == [Some(1), Some(1), Some(2)]);
    assert_eq!(shown(&scene.center[new]), [Some(0), Some(0), None]);
    let admin = scene.admin();
    assert_eq!(admin.text("Insights/GetTimeline", json!({}), "/infrequent_tasks/0/task"), "shop/daily");

    scene.center[old].process.terminate();
    scene.center[old].process.wait();
    scene.settle(&[new]);
    scene.until(&scene.submit("probe.echo two"), "succeeded: succeeded");
    until("the new owner to count its own run", || shown(&scene.center[new]) == [Some(1), Some(1), Some(2)]);
    assert_eq!(admin.text("Insights/GetActivity", json!({}), "/total/succeeded"), "2");
}
