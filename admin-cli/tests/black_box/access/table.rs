//! What each RPC should do for whom. It is written from the roles' descriptions, and shares nothing with the center.

use serde_json::{Value, json};
use tonic::Code::{self, FailedPrecondition, NotFound, PermissionDenied, Unauthenticated};

use super::things::{Things, prepare, registration};

pub struct Row {
    pub rpc: &'static str,
    pub roles: &'static [&'static str],
    /// What a token of one of those roles gets if it is for other apps.
    pub outsider: Code,
    pub request: Value,
}

const ALL: &[&str] = &["admin", "operator", "viewer", "app"];
const PEOPLE: &[&str] = &["admin", "operator", "viewer"];
const WRITERS: &[&str] = &["admin", "operator", "app"];
const OPERATORS: &[&str] = &["admin", "operator"];
const WORKERS: &[&str] = &["admin", "app"];
const ADMINS: &[&str] = &["admin"];
const NO_TOKEN: &[&str] = &[];

/// It is answered, with what belongs to the caller's own apps.
const OWN: Code = Code::Ok;
const DENIED: Code = PermissionDenied;

/// In this order, each request gets its [`Row::insider`] for a role that may make it.
#[rustfmt::skip]
pub fn rows(things: &Things) -> Vec<Row> {
    let Things { app, name, full_name, url, runs, tickets, secret } = things;
    let (new, call) = (format!("{name}-new"), format!("{name}.run"));
    let (of_app, named, all) = (json!({"app": app}), json!({"name": full_name}), json!({}));
    let ticket = |index: usize| json!({"app": app, "ticket": tickets[index]});
    let entry = json!({"app": app, "uri": name, "key": "3"});
    let steps = json!([{"prepare": prepare(app, name, "step")}, {"complete": ticket(4)}, {"fail": ticket(1)}, {"abandon": ticket(2)}]);
    let defined = json!({"definitions": {"calendars": [{"name": format!("{app}/{new}est"), "exclude": ["sat"]}]}});
    let rows = [
        ("Apps/GetStatus", ALL, OWN, all.clone()),
        ("Apps/ListApps", ALL, OWN, all.clone()),
        ("Apps/GetApp", ALL, DENIED, json!({"name": app})),
        ("Apps/PauseApp", OPERATORS, DENIED, json!({"name": app})),
        ("Apps/ResumeApp", OPERATORS, DENIED, json!({"name": app})),
        ("Apps/ListWorkers", ALL, OWN, all.clone()),
        ("Apps/ListWorkers", ALL, DENIED, of_app.clone()),
        ("Troubles/ListTroubles", ALL, DENIED, of_app.clone()),
        ("Troubles/ListTroubles", ALL, DENIED, json!({"task": full_name})),
        ("Apps/ListHandlers", ALL, OWN, all.clone()),
        ("Apps/ListHandlers", ALL, DENIED, json!({"app": app, "call": call})),

        ("Workers/Pull", WORKERS, DENIED, json!({"app": app, "worker_id": name, "secret": secret})),
        ("Workers/Stage", WORKERS, DENIED, json!({"app": app, "worker_id": name, "run_id": runs[0], "attempt": 1, "children": [{"call": call}]})),
        ("Workers/Report", WORKERS, DENIED, json!({"app": app, "worker_id": name, "draining": true})),
        ("Workers/Register", WORKERS, DENIED, registration(app, &new, secret)),

        ("Runs/Submit", WRITERS, DENIED, json!({"app": app, "runs": [{"call": call, "delay": "1h"}]})),
        ("Runs/GetRun", ALL, NotFound, json!({"id": runs[0]})),
        ("Runs/ListResults", ALL, NotFound, json!({"id": runs[0]})),
        ("Runs/ListRuns", ALL, OWN, all.clone()),
        ("Runs/ListRuns", ALL, OWN, json!({"state": "waiting"})),
        ("Runs/ListRuns", ALL, DENIED, of_app.clone()),
        ("Runs/ListRuns", ALL, DENIED, json!({"app": app, "key": name})),
        ("Runs/ListRuns", ALL, DENIED, json!({"task": full_name})),
        ("Runs/ListRuns", ALL, DENIED, json!({"endpoint": full_name})),
        ("Runs/CancelRun", WRITERS, NotFound, json!({"id": runs[1]})),
        ("Runs/ResolveRun", OPERATORS, NotFound, json!({"id": runs[2], "note": "done by hand"})),
        ("Runs/RetryRun", OPERATORS, NotFound, json!({"id": runs[0]})),

        ("Logs/ListLogLines", ALL, NotFound, json!({"id": runs[0]})),
        ("Logs/WriteLogs", WORKERS, DENIED, json!({"app": app, "chunks": [{"run_id": runs[0], "attempt": 1}]})),

        ("Tasks/GetTask", ALL, DENIED, named.clone()),
        ("Tasks/GetTaskTree", ALL, DENIED, named.clone()),
        ("Tasks/ExplainSlot", ALL, DENIED, named.clone()),
        ("Tasks/ListTasks", ALL, OWN, all.clone()),
        ("Tasks/ListTasks", ALL, DENIED, of_app.clone()),
        ("Tasks/ListTasks", ALL, OWN, json!({"search": "/", "with_total": true})),
        ("Tasks/ListTasks", ALL, DENIED, json!({"app": app, "search": name})),
        ("Insights/GetActivity", ALL, OWN, all.clone()),
        ("Insights/GetActivity", ALL, DENIED, of_app.clone()),
        ("Insights/GetTimeline", ALL, OWN, all.clone()),
        ("Insights/GetTimeline", ALL, DENIED, of_app.clone()),
        ("Insights/ListLatestRuns", ALL, DENIED, json!({"tasks": [full_name]})),
        ("Insights/GetDurations", ALL, DENIED, named.clone()),
        ("Insights/PreviewSchedule", ALL, OWN, json!({"spec": {"cron": "@daily"}})),
        ("Tasks/CreateTask", OPERATORS, DENIED, json!({"spec": {"name": format!("{app}/{new}"), "call": call, "manual": true}})),
        ("Tasks/CreateTask", OPERATORS, DENIED, json!({"spec": {"name": format!("{app}/{new}er"), "call": "a.b", "manual": true}, "force": true})),
        ("Tasks/EditTask", OPERATORS, DENIED, json!({"spec": {"name": full_name, "timeout": "7s"}, "fields": ["timeout"]})),
        ("Tasks/ListRevisions", ALL, DENIED, named.clone()),
        ("Tasks/CompareRevisions", ALL, DENIED, json!({"name": full_name, "from": 1})),
        ("Tasks/RollBackTask", OPERATORS, DENIED, named.clone()),
        ("Tasks/PauseTask", OPERATORS, DENIED, named.clone()),
        ("Tasks/ResumeTask", OPERATORS, DENIED, named.clone()),
        ("Tasks/TriggerTask", WRITERS, DENIED, named.clone()),
        ("Tasks/TriggerTask", WRITERS, DENIED, json!({"name": format!("{full_name}-call"), "replace_args": true, "labels": ["gpu"]})),
        ("Tasks/BackfillTask", OPERATORS, DENIED, json!({"name": full_name, "from": "2024-01-01", "dry_run": true})),
        ("Tasks/BackfillTask", OPERATORS, DENIED, json!({"name": full_name, "from": "2024-01-01"})),
        ("Tasks/DeleteTask", OPERATORS, DENIED, named.clone()),

        ("Limits/ListLimits", ALL, OWN, all.clone()),
        ("Limits/ListLimits", ALL, DENIED, of_app.clone()),
        ("Limits/SetLimit", OPERATORS, DENIED, json!({"spec": {"app": app, "group": name, "rate": "7/s"}})),
        ("Limits/DeleteLimit", OPERATORS, DENIED, json!({"spec": {"app": app, "group": name}})),

        ("Calendars/GetCalendar", ALL, DENIED, named.clone()),
        ("Calendars/ListCalendars", ALL, OWN, all.clone()),
        ("Calendars/ListCalendars", ALL, DENIED, of_app.clone()),
        ("Calendars/CreateCalendar", OPERATORS, DENIED, json!({"spec": {"name": format!("{app}/{new}"), "exclude": ["sat"]}})),
        ("Calendars/EditCalendar", OPERATORS, DENIED, json!({"spec": {"name": full_name, "exclude": ["sat"]}, "fields": ["exclude"]})),
        ("Calendars/DeleteCalendar", OPERATORS, DENIED, named.clone()),

        ("Callbacks/Send", WRITERS, DENIED, json!({"app": app, "callbacks": [{"request": {"to": name}, "delay": "1h"}]})),
        ("Callbacks/GetEndpoint", ALL, DENIED, named.clone()),
        ("Callbacks/ListEndpoints", ALL, OWN, all.clone()),
        ("Callbacks/ListEndpoints", ALL, DENIED, of_app.clone()),
        ("Callbacks/CreateEndpoint", OPERATORS, DENIED, json!({"spec": {"name": format!("{app}/{new}"), "url": url}})),
        ("Callbacks/EditEndpoint", OPERATORS, DENIED, json!({"spec": {"name": full_name, "timeout": "7s"}, "fields": ["timeout"]})),
        ("Callbacks/PauseEndpoint", OPERATORS, DENIED, named.clone()),
        ("Callbacks/ResumeEndpoint", OPERATORS, DENIED, named.clone()),
        ("Callbacks/GetSecret", OPERATORS, DENIED, named.clone()),
        ("Callbacks/RotateSecret", OPERATORS, DENIED, named.clone()),
        ("Callbacks/DeleteEndpoint", OPERATORS, DENIED, json!({"name": format!("{app}/{new}")})),

        ("Definitions/Export", OPERATORS, DENIED, of_app.clone()),
        ("Definitions/Diff", PEOPLE, DENIED, defined.clone()),
        ("Definitions/Apply", OPERATORS, DENIED, defined),

        ("Ledger/Prepare", WRITERS, DENIED, prepare(app, name, "new")),
        ("Ledger/Complete", WRITERS, DENIED, ticket(0)),
        ("Ledger/Fail", WRITERS, DENIED, ticket(1)),
        ("Ledger/Abandon", WRITERS, DENIED, ticket(2)),
        ("Ledger/Renew", WRITERS, DENIED, ticket(3)),
        ("Ledger/TakeSteps", WRITERS, OWN, json!({"steps": steps})),
        ("Ledger/GetEntry", ALL, DENIED, entry.clone()),
        ("Ledger/ListEntries", ALL, OWN, all.clone()),
        ("Ledger/ListEntries", ALL, DENIED, of_app.clone()),
        ("Ledger/Release", OPERATORS, DENIED, entry),
        ("Ledger/ListSkipPatterns", ALL, DENIED, of_app.clone()),
        ("Ledger/EditSkipPatterns", OPERATORS, DENIED, json!({"app": app, "add": [new]})),

        ("Alerts/CreateChannel", OPERATORS, DENIED, json!({"spec": {"name": name, "kind": "slack", "url": url}, "no_rules": true})),
        ("Alerts/EditChannel", OPERATORS, DENIED, json!({"spec": {"name": name, "calm": "7s"}, "fields": ["calm"]})),
        ("Alerts/SetRules", OPERATORS, DENIED, json!({"channel": name, "rules": [{"kind": "slow", "scope": app}]})),
        ("Alerts/DeleteRules", OPERATORS, DENIED, json!({"channel": name, "rules": [{"kind": "slow", "scope": app}]})),
        ("Alerts/TestChannel", OPERATORS, DENIED, json!({"name": name})),
        ("Alerts/ListChannels", PEOPLE, DENIED, all.clone()),
        ("Alerts/ListIncidents", PEOPLE, DENIED, all.clone()),
        ("Alerts/DeleteChannel", OPERATORS, DENIED, json!({"name": name})),

        ("Access/GetOwnToken", ALL, OWN, all.clone()),
        ("Access/CreateSignInLink", ALL, OWN, all.clone()),
        ("Access/ListAudit", PEOPLE, OWN, all.clone()),
        ("Access/ListAudit", PEOPLE, DENIED, of_app),
        ("Access/CreateToken", ADMINS, DENIED, json!({"name": new, "role": "app", "apps": [app]})),
        ("Access/ListTokens", ADMINS, DENIED, all.clone()),
        ("Access/RevokeToken", ADMINS, DENIED, json!({"name": new})),

        ("Nodes/Greet", NO_TOKEN, Unauthenticated, all),
        ("Nodes/Forward", NO_TOKEN, Unauthenticated, json!({"app": app, "caller": "admin", "kind": "GetAppRequest"})),
        ("Nodes/Dial", NO_TOKEN, Unauthenticated, registration(app, name, secret)),
    ];
    rows.map(|(rpc, roles, outsider, request)| Row { rpc, roles, outsider, request }).into()
}

impl Row {
    /// What a token that may make the request gets. The things have no attempt to stage children, and no results.
    pub fn insider(&self) -> Code {
        if matches!(self.rpc, "Workers/Stage" | "Runs/ListResults") { FailedPrecondition } else { Code::Ok }
    }

    /// What a token of this role gets, if the request's app is among its own or not.
    pub fn expected(&self, role: &str, is_own_app: bool) -> Code {
        match (self.roles.contains(&role), is_own_app) {
            (true, true) => self.insider(),
            (true, false) => self.outsider,
            (false, _) if self.roles.is_empty() => Unauthenticated,
            (false, _) => PermissionDenied,
        }
    }
}
