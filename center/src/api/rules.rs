//! The one table of who may call what. A path that is not in it is refused.

use crate::model::Role::{self, Admin, App, Operator, Viewer};

#[derive(Clone, Copy)]
pub enum Rule {
    /// It tells whether the node is up, or what the public contract is, and nothing else.
    Open,
    /// Needs the secret that this node keeps in the database.
    Nodes,
    /// Needs a token of one of these roles. Each service then keeps the token to its apps.
    Roles(&'static [Role]),
}

const READ: Rule = Rule::Roles(&[Admin, Operator, Viewer, App]);
const INSPECT: Rule = Rule::Roles(&[Admin, Operator, Viewer]);
const ASK_FOR_WORK: Rule = Rule::Roles(&[Admin, Operator, App]);
const DO_WORK: Rule = Rule::Roles(&[Admin, App]);
const OPERATE: Rule = Rule::Roles(&[Admin, Operator]);
const ADMINISTER: Rule = Rule::Roles(&[Admin]);

pub fn rule(path: &str) -> Option<Rule> {
    if path == super::metrics::PATH {
        return Some(READ);
    }
    let Some(rpc) = path.strip_prefix("/tierce.v1.") else { return OPEN.contains(&path).then_some(Rule::Open) };
    Some(match rpc.split_once('/')? {
        ("Apps", "GetStatus" | "GetApp" | "ListApps" | "ListWorkers" | "ListHandlers") => READ,
        ("Apps", "PauseApp" | "ResumeApp") => OPERATE,
        ("Troubles", "ListTroubles") => READ,

        ("Tasks", "GetTask" | "ListTasks" | "GetTaskTree" | "ExplainSlot") => READ,
        ("Tasks", "TriggerTask") => ASK_FOR_WORK,
        ("Tasks", "CreateTask" | "EditTask" | "PauseTask" | "ResumeTask" | "DeleteTask") => OPERATE,
        ("Tasks", "BackfillTask" | "RollBackTask") => OPERATE,
        ("Tasks", "ListRevisions" | "CompareRevisions") => READ,

        ("Insights", "GetActivity" | "GetTimeline" | "ListLatestRuns" | "GetDurations" | "PreviewSchedule") => READ,

        ("Definitions", "Diff") => INSPECT,
        ("Definitions", "Export" | "Apply") => OPERATE,

        ("Limits", "ListLimits") | ("Calendars", "GetCalendar" | "ListCalendars") => READ,
        ("Limits", "SetLimit" | "DeleteLimit") => OPERATE,
        ("Calendars", "CreateCalendar" | "EditCalendar" | "DeleteCalendar") => OPERATE,

        ("Runs", "GetRun" | "ListRuns" | "ListResults") => READ,
        ("Runs", "Submit" | "CancelRun") => ASK_FOR_WORK,
        ("Runs", "RetryRun" | "ResolveRun") => OPERATE,

        ("Logs", "ListLogLines") => READ,
        ("Logs", "WriteLogs") => DO_WORK,

        ("Callbacks", "GetEndpoint" | "ListEndpoints") => READ,
        ("Callbacks", "Send") => ASK_FOR_WORK,
        ("Callbacks", "CreateEndpoint" | "EditEndpoint" | "PauseEndpoint" | "ResumeEndpoint") => OPERATE,
        ("Callbacks", "GetSecret" | "RotateSecret" | "DeleteEndpoint") => OPERATE,

        ("Ledger", "GetEntry" | "ListEntries" | "ListSkipPatterns") => READ,
        ("Ledger", "Prepare" | "Complete" | "Fail" | "Abandon" | "Renew" | "TakeSteps") => ASK_FOR_WORK,
        ("Ledger", "Release" | "EditSkipPatterns") => OPERATE,

        ("Alerts", "ListChannels" | "ListIncidents") => INSPECT,
        ("Alerts", "CreateChannel" | "EditChannel" | "DeleteChannel" | "TestChannel") => OPERATE,
        ("Alerts", "SetRules" | "DeleteRules") => OPERATE,

        ("Workers", "Register" | "Report" | "Pull" | "Stage") => DO_WORK,

        ("Access", "GetOwnToken" | "CreateSignInLink") => READ,
        ("Access", "ListAudit") => INSPECT,
        ("Access", "CreateToken" | "ListTokens" | "RevokeToken") => ADMINISTER,

        ("Nodes", "Greet" | "Forward" | "Dial") => Rule::Nodes,
        _ => return None,
    })
}

/// Whether a path is the API's, known or not. All others are the console's.
pub fn is_api(path: &str) -> bool {
    path.starts_with("/tierce.v1.") || path.starts_with("/grpc.") || rule(path).is_some()
}

const OPEN: [&str; 6] = [
    "/healthz",
    "/readyz",
    "/grpc.health.v1.Health/Check",
    "/grpc.health.v1.Health/Watch",
    "/grpc.reflection.v1.ServerReflection/ServerReflectionInfo",
    "/grpc.reflection.v1alpha.ServerReflection/ServerReflectionInfo",
];
