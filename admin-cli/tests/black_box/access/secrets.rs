//! No log, error, answer or audit entry shows a secret, however much is logged.

use std::thread;

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use prost::Message;
use serde_json::json;
use tierce_proto::{RegisterRequest, StoredNode};
use tierce_rig::{Center, Cli, Database, Folder, Kind, Output, Port, Receiver, Reply, quote, until};

use super::things::registration;
use crate::support::{Caller, Nodes, Scene, TIERCE};

const TRACE: (&str, &str) = ("RUST_LOG", "trace");
const PASSWORD: &str = "hunter-two";
const QUERY: &str = "open-sesame";
const KEY: &str = "key-of-the-realm";

/// Looks for each secret as text, and as Rust prints bytes.
#[track_caller]
fn assert_hidden(secrets: &[impl AsRef<str>], text: &str) {
    for secret in secrets.iter().map(AsRef::as_ref) {
        assert!(secret.len() >= 8, "`{secret}` is no secret");
        for form in [secret, format!("{:?}", secret.as_bytes()).trim_matches(['[', ']'])] {
            if let Some(at) = text.find(form) {
                let line = &text[text[..at].rfind('\n').unwrap_or(0)..at + form.len()];
                panic!("`{secret}` shows in: {line:.1500}");
            }
        }
    }
}

fn printed(output: Output) -> String {
    assert!(matches!(output.code, Some(0..=2)), "{output}");
    output.stdout + &output.stderr
}

/// A message that cuts a token short has still shown too much.
fn part_of(token: &str) -> String {
    token.trim_start_matches("tierce_")[..16].to_owned()
}

fn bodies<M: Message + Default>(database: &Database, table: &str) -> Vec<M> {
    let rows = database.sql(&format!("SELECT replace(encode(body, 'base64'), chr(10), '') FROM {table}"));
    rows.lines().map(|row| M::decode(&*BASE64_STANDARD.decode(row).unwrap()).unwrap()).collect()
}

/// Each place that takes a credential is given one, and each receiver fails in its own way.
fn use_credentials(cli: &Cli, scene: &Scene<Nodes>) -> String {
    let echo = Receiver::scripted(|request, _| {
        Reply::body(500, format!("{} {} {}", request.target, request.header("x-key"), request.header("authorization")))
    });
    let moved = Receiver::scripted(|request, _| Reply::header(307, format!("location: {}", request.target)));
    let garbled = Receiver::scripted(|request, _| Reply::Raw(request.target.clone().into()));
    let (reset, (untrusted, _), down) = (Receiver::answering([Reply::Reset]), Receiver::https(), Port::reserve());
    let url = |bare: &str| format!("{}/hook?token={QUERY}", bare.replace("://", &format!("://bob:{PASSWORD}@")));
    let (to, header) = (url(&echo.url("")), format!("--header 'X-Key: {KEY}'"));
    let mut lines = Vec::from([
        format!("endpoint edit shop/erp --to {to} {header}"),
        format!("task create shop/ping --http {to} {header} --manual"),
        format!("task create shop/ping --http {to} {header} --manual"),
        format!("task edit shop/ping --http {to}&again {header}"),
        format!("task edit shop/ping --http {to} {header} --timeout soon"),
        "task trigger shop/ping".into(),
        "callback send shop erp --tiers none".into(),
    ]);
    let failing = [&moved, &garbled, &reset, &untrusted].map(|receiver| receiver.url(""));
    let failing = failing.into_iter().chain([format!("http://{}", down.address())]);
    lines.extend(failing.map(|bare| format!("callback send shop {} {header} --tiers none", url(&bare))));
    let retried = scene.send(&echo.url("/"), "--in 1h --tiers none");
    lines.push(format!("run retry {retried} --to {to}"));
    let mut shown: String = lines.iter().map(|line| printed(cli.run(line))).collect();
    scene.until_idle();

    // An endpoint that was made for a bare URL can be named by the whole of one.
    shown += &scene.admin().ok("Callbacks/PauseEndpoint", json!({"name": format!("shop/{to}")})).to_string();
    let requests = echo.requests();
    assert!(requests.len() == 3 && requests.iter().all(|request| request.target.contains(QUERY)));
    let runs = scene.runs().into_iter().filter(|run| run.handler.is_empty());
    let attempts = Vec::from_iter(runs.flat_map(|run| run.attempts));
    assert!(attempts.len() == 8 && attempts.iter().all(|attempt| !attempt.error.is_empty()), "{attempts:#?}");
    shown.extend(attempts.iter().map(|attempt| String::from_utf8_lossy(&attempt.reply)));
    // A search that matched would give the secret away letter by letter.
    assert_eq!(scene.admin().ok("Runs/ListRuns", json!({"error": QUERY}))["runs"], json!([]));
    shown
}

#[test]
fn a_token_that_is_mistyped_or_pasted_in_the_place_of_a_name_is_not_quoted() {
    let scene = Scene::with(&[TRACE]);
    let (cli, token) = (scene.center.cli(), scene.caller("ci", "viewer", &[]).token);
    let wrong = [format!("{token}x"), format!("{token}\nx"), format!("Bearer {token}"), format!("{token}é")];
    let wrong = wrong.map(|wrong| cli.with("TIERCE_TOKEN", wrong).run("status"));
    let lines = ["token revoke", "token create --role viewer", "audit --caller"];
    let misplaced = lines.map(|line| cli.run(&format!("{line} {token}")));

    let shown: String = wrong.into_iter().chain(misplaced).map(printed).collect();

    assert_hidden(&[part_of(&token)], &(shown + &scene.center.process.log()));
}

#[test]
fn nothing_shows_a_secret_on_either_node_at_the_level_trace_on_postgres() {
    let database = Database::postgres();
    let url = database.url();
    let mut scene = Scene::of([(); 2].map(|()| Center::node_with(TIERCE, "", &[TRACE, ("TIERCE_DATABASE", &url)])));
    let owner = scene.avoid_the_owner();
    let cli = scene.center[1 - owner].cli().clone();
    let (made, closed) = (cli.run("token create ci --role app --app shop"), Port::reserve());
    let token = made.ok();
    let workers =
        ["false", "true"].map(|pulls| scene.worker(&[("TIERCE_TOKEN", &token), ("TIERCE_WORKER_PULL", pulls)]));
    scene.until(&scene.submit("probe.echo x"), "succeeded: succeeded");
    let signing =
        [scene.endpoint("erp", &format!("http://{}", closed.address()), ""), cli.run("endpoint rotate shop/erp").ok()];

    let mut shown = made.stderr + &use_credentials(&cli, &scene);
    let mut unreachable = registration("shop", "w", KEY);
    (unreachable["pull"], unreachable["address"]) = (false.into(), closed.address().to_string().into());
    let wrong_secret = json!({"app": "shop", "worker_id": workers[1].id, "secret": KEY});
    shown += &format!("{:?}", scene.admin().call("Workers/Register", unreachable).unwrap_err());
    shown += &format!("{:?}", scene.admin().call("Workers/Pull", wrong_secret));
    for list in ["status", "audit", "token list", "token show", "worker list", "run list", "task list", "endpoint list"]
    {
        for output in [cli.run(list), cli.run(&format!("{list} --json"))] {
            shown += &(output.ok() + &output.stderr);
        }
    }
    shown += &printed(cli.run("serve --help"));

    let of_nodes = bodies::<StoredNode>(&database, "tierce_nodes").into_iter().map(|node| node.secret);
    let of_workers = bodies::<RegisterRequest>(&database, "tierce_workers").into_iter().map(|worker| worker.secret);
    let mut secrets = Vec::from_iter(of_nodes.chain(of_workers));
    assert_eq!(secrets.len(), 4);
    secrets.extend([PASSWORD, QUERY, KEY, &BASE64_STANDARD.encode(format!("bob:{PASSWORD}"))].map(String::from));
    secrets.extend(signing.map(|secret| secret.trim_start_matches("whsec_").to_owned()));
    secrets.extend([part_of(&token), scene.center[0].token(), database.password().into()]);
    let processes = scene.center.iter().map(|node| &node.process).chain(workers.iter().map(|worker| &worker.process));
    for log in processes.map(|process| process.log()) {
        assert!(log.contains("TRACE"));
        assert_hidden(&secrets, &log);
    }
    assert_hidden(&secrets, &shown);
}

/// Tries the URL with each command that takes one. Returns the output of those that failed, as all must.
fn refusals_of(url: &str) -> String {
    let (home, port) = (Folder::create(), Port::reserve());
    let cli = Cli::new(TIERCE.as_ref(), &home, port.address()).with(TRACE.0, TRACE.1);
    let mut processes = [
        cli.with("TIERCE_DATABASE", url).spawn("serve"),
        cli.spawn(&format!("token reset-admin --database {}", quote(url))),
    ];
    let logs = processes.iter_mut().map(|process| {
        assert!(matches!(process.wait().code(), Some(1 | 2)), "{url}");
        process.log()
    });
    logs.collect()
}

#[test]
fn a_database_url_that_is_malformed_or_leads_nowhere_is_not_quoted() {
    let closed = Port::reserve();
    let at = closed.address();
    let urls = [
        format!("postgres://tierce:{PASSWORD}@{at}/tierce"),
        format!("mysql://tierce:{PASSWORD}@{at}/tierce"),
        format!("postgres://tierce@{at}/tierce?password={PASSWORD}"),
        format!("postgres://tierce@{at}/tierce?passwd={PASSWORD}"),
        format!("postgres://tierce:{PASSWORD}@{at}/tierce?sslmode=maybe"),
        format!("postgres://tierce:{PASSWORD}@127.0.0.1:99999/tierce"),
        format!("mysql://tierce:{PASSWORD}#1@{at}/tierce"),
        format!("postgres://tierce:{PASSWORD}/1@{at}/tierce"),
        format!("postgre://tierce:{PASSWORD}@{at}/tierce"),
        format!("jdbc:mysql://{at}/tierce?password={PASSWORD}"),
        format!("host=127.0.0.1 password={PASSWORD}"),
    ];
    // A server that is away is waited for, so they are all tried at once.
    thread::scope(|scope| {
        for url in &urls {
            scope.spawn(|| assert_hidden(&[PASSWORD], &refusals_of(url)));
        }
    });
}

fn check_password(kind: Kind) {
    let mut database = Database::start(kind);
    let password = database.password();
    let refusals = refusals_of(&database.url().replace(password, PASSWORD));
    assert!(refusals.contains("password"), "{refusals}");
    assert_hidden(&[PASSWORD], &refusals);

    let scene = Scene::with(&[TRACE, ("TIERCE_DATABASE", &database.url())]);
    scene.create("a --call a.b --manual --force");
    database.kill();
    until("readiness to fail", || scene.center.get("/readyz") == Some(503));

    let answers = thread::scope(|scope| {
        let (admin, ask) =
            (scene.admin(), |caller: Caller, rpc| scope.spawn(move || format!("{:?}", caller.call(rpc, json!({})))));
        let asked = [
            ask(admin.with("unknown"), "Apps/GetStatus"),
            ask(admin.clone(), "Apps/GetStatus"),
            ask(admin, "Tasks/ListTasks"),
        ];
        asked.map(|answer| answer.join().unwrap())
    });
    assert_hidden(&[password], &(answers.concat() + &scene.center.process.log()));
}

#[test]
fn the_password_shows_neither_when_it_is_wrong_nor_in_an_outage_on_postgres() {
    check_password(Kind::Postgres);
}

#[test]
fn the_password_shows_neither_when_it_is_wrong_nor_in_an_outage_on_mariadb() {
    check_password(Kind::MariaDb);
}
