//! docker-compose.yml and the Dockerfile, run as processes.
//!
//! Their commands, variables and health checks are used as they are. Only addresses and folders are mapped, and a local
//! server stands for the image of PostgreSQL.

mod stack;

use std::collections::HashSet;

use jiff::Timestamp;
use serde_json::json;
use tierce_rig::{Process, until};

use self::stack::{Stack, services, volumes};
use crate::deploy_manual::snippet;

#[test]
fn the_stack_runs_tasks_on_both_workers_and_outlives_a_node_on_postgres() {
    let mut stack = Stack::new();
    stack.up();
    let [node1, node2] = ["node1", "node2"].map(|name| stack.address(name, 7420).to_string());
    for script in [snippet("docker compose up").split_once('\n').unwrap().1, &snippet("TIERCE_TLS_CA")] {
        stack.on_host(script).shows(&[&node1, &node2, "shop"]);
    }
    let tokens = stack.ask("token list")["tokens"].take();
    assert_eq!(json!([tokens[1]["role"], tokens[1]["apps"]]), json!(["app", ["shop"]]));

    stack.ask("task delete shop/sync-stock");
    stack.up();
    assert_eq!(stack.ask("app show shop")["tasks"], 2, "a second start makes no task");

    until("both workers to have run a task", || {
        // A second worker is chosen only while the first is busy.
        for task in ["settle", "settle-vip"] {
            stack.ask(&format!("task trigger shop/{task}"));
        }
        until("those runs to end", || stack.ask("run list --task shop/settle --state running")["runs"] == json!([]));
        stack.succeeded("").iter().map(|run| run["attempts"][0]["worker"].to_string()).collect::<HashSet<_>>().len()
            == 2
    });

    let status = stack.ask("status");
    let owner = status["nodes"].as_array().unwrap().iter().find(|node| node["id"] == status["apps"][0]["owner"]);
    let (lost, urls) = match owner.unwrap()["address"] == node1 {
        true => ("node1", format!("https://{node1},https://{node2}")),
        false => ("node2", format!("https://{node2},https://{node1}")),
    };
    let watch = format!("{}\nexec tierce run watch --url {urls}", stack.login);
    let mut watch = Process::spawn("`run watch`", stack.cli.command("bash").args(["-c", &watch]));
    watch.until_it_prints("shop/settle");

    stack.process(lost).kill();

    assert!(!stack.is_healthy(lost));
    let since = format!("--since {}", Timestamp::now());
    let run = tierce_rig::wait_for("a slot to run after the loss", || stack.succeeded(&since).pop());
    watch.until_it_prints(run["id"].as_str().unwrap());
    stack.cli.script(&format!("{}\ntierce status", stack.login)).shows(&["is lost"]);
    stack.start(lost);
    for name in [lost, "worker1", "worker2"] {
        stack.until_healthy(name);
    }

    stack.process("worker1").terminate();
    assert!(stack.process("worker1").wait().success());
    assert!(!stack.is_healthy("worker1") && stack.is_healthy("worker2"));
}

#[test]
fn only_the_nodes_are_published_and_on_loopback_alone() {
    let mut published = Vec::new();
    for (name, service) in services() {
        let ports = service["ports"].as_array().into_iter().flatten();
        published.extend(ports.map(|port| json!([name, port["host_ip"]])));
    }
    assert_eq!(published, [json!(["node1", "127.0.0.1"]), json!(["node2", "127.0.0.1"])]);
}

/// What processes on one loopback cannot show.
#[test]
fn clients_use_tls_by_certified_names_and_workers_have_no_way_to_the_database_or_the_admin_token() {
    let services = services();
    assert_eq!(services["postgres"]["network_mode"], "none");
    let certified = services["certificates"]["command"].as_array().unwrap();
    for client in ["shop", "worker1", "worker2"] {
        for url in services[client]["environment"]["TIERCE_URL"].as_str().unwrap().split(',') {
            let host = url.strip_prefix("https://").and_then(|rest| rest.split(':').next());
            assert!(certified.contains(&json!(host)), "{url}");
        }
    }
    let users = |volume| {
        let users = services.iter().filter(|(_, service)| volumes(service).any(|(name, _)| name == volume));
        users.map(|(name, _)| name.as_str()).collect::<Vec<_>>()
    };
    assert_eq!(users("socket"), ["node1", "node2", "postgres"]);
    assert_eq!(users("center"), ["certificates", "node1", "node2", "shop"]);
}
