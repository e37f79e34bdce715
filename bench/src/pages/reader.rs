//! What people read, and how long each answer takes.

use std::time::SystemTime;

use serde_json::{Value, json};
use tierce_rig::{Center, fetch};

use crate::Result;
use crate::center::{APP, time};
use crate::figures::Figures;
use crate::timings::Timings;

pub struct Reader<'a> {
    center: &'a Center,
    cookie: String,
    calls: (Vec<(&'static str, Value)>, Timings),
    commands: (Vec<String>, Timings),
    pages: (Vec<String>, Timings),
}

impl<'a> Reader<'a> {
    /// Deep pages are those at `middle`.
    pub fn new(center: &'a Center, middle: SystemTime) -> Result<Self> {
        let (until, task) = (time(middle)?, format!("{APP}/task-0"));
        let deep = call(center, "Runs/ListRuns", &json!({"app": APP, "until": until, "limit": 1}))?;
        let (page, run) = (text(&deep, "/next_page")?, text(&deep, "/runs/0/id")?);
        let tasks = call(center, "Tasks/ListTasks", &json!({"limit": 50}))?;
        let names = Vec::from_iter(tasks["tasks"].as_array().into_iter().flatten().map(|task| &task["spec"]["name"]));
        let calls = [
            ("Apps/GetStatus", json!({})),
            ("Insights/GetActivity", json!({"period": "day"})),
            ("Insights/GetTimeline", json!({})),
            ("Insights/ListLatestRuns", json!({"tasks": names, "limit": 20})),
            ("Insights/GetDurations", json!({"name": task})),
            ("Tasks/ListTasks", json!({"search": "customer 7", "with_total": true, "limit": 50})),
            ("Runs/ListRuns", json!({"app": APP, "state": "succeeded"})),
            ("Runs/ListRuns", json!({"task": task, "state": "failed"})),
            ("Runs/ListRuns", json!({"endpoint": format!("{APP}/unused")})),
            ("Runs/ListRuns", json!({"app": APP, "page": page})),
            ("Callbacks/ListEndpoints", json!({})),
            ("Access/ListAudit", json!({"target": task})),
        ];
        let commands = [
            "status".into(),
            format!("run list --app {APP} --state failed"),
            format!("run list --app {APP} --until {until}"),
            format!("task show {task}"),
        ];
        let pages = [
            "/",
            "/?period=day",
            "/tasks",
            "/tasks?search=customer+7",
            "/tasks?show=failing",
            "/timeline",
            &format!("/tasks/{task}"),
            &format!("/tasks/{task}/edit"),
            "/runs",
            &format!("/runs?app={APP}&state=failed"),
            &format!("/runs?task={task}"),
            &format!("/runs?app={APP}&page={page}"),
            &format!("/runs/{run}"),
            "/endpoints",
            "/ledger",
            "/workers",
            "/nodes",
            "/audit",
            &format!("/audit?target={task}"),
        ]
        .map(String::from);
        Ok(Self {
            center,
            cookie: sign_in(center)?,
            calls: (calls.into(), Timings::default()),
            commands: (commands.into(), Timings::default()),
            pages: (pages.into(), Timings::default()),
        })
    }

    pub fn read_all(&mut self) -> Result {
        let Self { center, cookie, calls, commands, pages } = self;
        for (rpc, request) in &calls.0 {
            calls.1.time(format!("{rpc} {:.80}", request.to_string()), || call(center, rpc, request))?;
        }
        for line in &commands.0 {
            commands.1.time(format!("tierce {line}"), || center.cli().run(line).ok());
        }
        for path in &pages.0 {
            pages.1.time(path.clone(), || ask(center, &format!("GET {path}"), cookie, ""))?;
        }
        Ok(())
    }

    /// The slowest answer of each kind. Those of each read go to stderr.
    pub fn figures(self) -> Figures {
        let kinds = [("max_call_ms", self.calls.1), ("max_command_ms", self.commands.1), ("max_page_ms", self.pages.1)];
        kinds.map(|(figure, timings)| (figure, json!(timings.report().1.as_micros().div_ceil(1000)))).into()
    }
}

/// The id of the newest run.
pub fn latest_run(center: &Center) -> Result<String> {
    text(&call(center, "Runs/ListRuns", &json!({"limit": 1}))?, "/runs/0/id")
}

pub fn is_pruned(center: &Center, run: &str) -> bool {
    center.cli().run(&format!("run show {run}")).stderr.contains("there is no run")
}

/// Returns the header that holds the session.
fn sign_in(center: &Center) -> Result<String> {
    let link = text(&call(center, "Access/CreateSignInLink", &json!({}))?, "/path")?;
    let answer = fetch(center.address(), &format!("GET /{link}"), &[], "").ok_or("the console does not answer")?;
    let cookie = answer.header("set-cookie").and_then(|cookie| cookie.split(';').next());
    Ok(format!("cookie: {}", cookie.ok_or("the link gave no session")?))
}

fn call(center: &Center, rpc: &str, request: &Value) -> Result<Value> {
    let bearer = format!("authorization: Bearer {}", center.token());
    Ok(ask(center, &format!("POST /tierce.v1.{rpc}"), &bearer, &request.to_string())?.parse()?)
}

fn ask(center: &Center, request: &str, header: &str, body: &str) -> Result<String> {
    match fetch(center.address(), request, &[header], body) {
        Some(answer) if answer.status == 200 => Ok(answer.body),
        Some(answer) => Err(format!("{request} was answered with {}: {:.500}", answer.status, answer.body).into()),
        None => Err(format!("{request} was not answered").into()),
    }
}

fn text(answer: &Value, pointer: &str) -> Result<String> {
    Ok(answer.pointer(pointer).and_then(Value::as_str).ok_or(format!("there is no {pointer} in {answer}"))?.into())
}
