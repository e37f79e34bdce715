//! One of everything that an app can have.

use serde_json::{Value, json};

use crate::support::Caller;

/// It is in every name, so an answer that shows one of them is easy to spot.
pub const MARK: &str = "payroll";

pub struct Things {
    pub app: &'static str,
    /// Of the task, the endpoint, the calendar, the worker, the limited group, the idempotency key and the ledger's
    /// URI, with no app before it.
    pub name: String,
    /// `APP/NAME`. That task sends a request, and `APP/NAME-call` calls the worker.
    pub full_name: String,
    /// Where the endpoint leads.
    pub url: String,
    /// A waiting run each to retry, to cancel and to resolve.
    pub runs: [String; 3],
    /// For the keys `0` to `4`.
    pub tickets: [String; 5],
    /// The worker's. It registers to pull, and never does.
    pub secret: String,
}

impl Things {
    pub fn make(admin: &Caller, app: &'static str, name: &str, url: &str) -> Self {
        let (full_name, secret) = (format!("{app}/{name}"), format!("secret-of-{name}"));
        admin.ok("Workers/Register", registration(app, name, &secret));
        admin.ok("Tasks/CreateTask", json!({"spec": {"name": full_name, "http": url, "cron": "0 0 29 2 *"}}));
        let calling = json!({"name": format!("{full_name}-call"), "call": format!("{name}.run"), "manual": true});
        admin.ok("Tasks/CreateTask", json!({"spec": calling}));
        admin.ok("Calendars/CreateCalendar", json!({"spec": {"name": full_name, "exclude": ["sun"]}}));
        admin.ok("Limits/SetLimit", json!({"spec": {"app": app, "group": name, "concurrency": 1}}));
        admin.ok("Callbacks/CreateEndpoint", json!({"spec": {"name": full_name, "url": url}}));
        admin.ok("Ledger/EditSkipPatterns", json!({"app": app, "add": [format!("{name}-skipped")]}));
        let runs = [name, "", ""].map(|key| {
            let callback = json!({"request": {"to": name}, "delay": "1h", "key": key});
            admin.text("Callbacks/Send", json!({"app": app, "callbacks": [callback]}), "/runs/0/id")
        });
        let tickets =
            ["0", "1", "2", "3", "4"].map(|key| admin.text("Ledger/Prepare", prepare(app, name, key), "/ticket"));
        Self { app, name: name.into(), full_name, url: url.into(), runs, tickets, secret }
    }

    /// Asserts that the answer holds nothing of these things but what the request told it.
    #[track_caller]
    pub fn assert_hidden(&self, request: &Value, answer: &str) {
        let (request, ids) = (request.to_string(), self.runs.iter().chain(&self.tickets).map(String::as_str));
        for sign in [self.app, MARK, "probe", &self.url, &self.secret].into_iter().chain(ids) {
            assert!(
                request.contains(sign) || !answer.contains(sign),
                "`{sign}` is in the answer to {request}: {answer}"
            );
        }
    }

    /// All that the center says of the app, but for what moves with time.
    pub fn state(&self, admin: &Caller) -> String {
        let lists = [
            "Tasks/ListTasks",
            "Calendars/ListCalendars",
            "Limits/ListLimits",
            "Runs/ListRuns",
            "Callbacks/ListEndpoints",
            "Ledger/ListEntries",
            "Ledger/ListSkipPatterns",
            "Apps/ListWorkers",
            "Apps/ListHandlers",
            "Access/ListAudit",
        ];
        let mut lists = lists.map(|rpc| admin.ok(rpc, json!({"app": self.app})));
        // That of a worker which never pulls changes as the center waits for it.
        let workers = lists.iter_mut().filter_map(|list| list.get_mut("workers")?.as_array_mut()).flatten();
        workers.for_each(|worker| worker["error"] = Value::Null);
        let state = format!("{:#}", json!([lists, admin.ok("Access/ListTokens", json!({}))]));
        let moves = |line: &&str| ["\"silent_for\":", "\"lease\":", "\"cursor\":"].iter().any(|key| line.contains(key));
        Vec::from_iter(state.lines().filter(|line| !moves(line))).join("\n")
    }

    #[track_caller]
    pub fn assert_unchanged(&self, admin: &Caller, before: &str) {
        let now = self.state(admin);
        assert_eq!(before.lines().zip(now.lines()).find(|(before, now)| before != now), None);
    }
}

/// A worker that pulls, and offers `ID.run()`.
pub fn registration(app: &str, id: &str, secret: &str) -> Value {
    let handlers = [json!({"bean": id, "method": "run"})];
    json!({"app": app, "worker_id": id, "secret": secret, "capacity": 1, "pull": true, "handlers": handlers})
}

pub fn prepare(app: &str, uri: &str, key: &str) -> Value {
    json!({"app": app, "uri": uri, "key": key, "timestamp": "2026-01-01", "lease": "1h", "request_id": uri})
}
