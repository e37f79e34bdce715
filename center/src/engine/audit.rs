//! The one list of what each command leaves in the audit log. A command cannot be given until it is here.

use tierce_proto as pb;

use super::{Command, Delivered, DismissWorkers, Engine, Look, Posted, Watching};
use crate::model::{Caller, EndpointName, Refusal, Scope, instant, limits};

/// Every action in the log, those of tokens too.
pub const ACTIONS: &str = "task.create task.edit task.pause task.resume task.delete task.trigger task.backfill \
    run.retry run.cancel run.resolve \
    endpoint.create endpoint.edit endpoint.pause endpoint.resume endpoint.rotate endpoint.reveal endpoint.delete \
    limit.set limit.delete calendar.create calendar.edit calendar.delete \
    channel.create channel.edit channel.delete channel.test rule.set rule.delete \
    ledger.release ledger.skip app.hold app.pause app.resume token.create token.revoke token.reset";

/// What was done: an action, its target, and any detail. It never holds a field's value, which may be a secret.
pub struct Deed(&'static str, String, String);

pub trait Audited: Command {
    fn deed(&self, reply: &Self::Reply) -> Option<Deed>;
}

impl Engine {
    /// Decides a command, and records it in the same turn.
    pub fn obey<C: Audited>(&mut self, command: &C, caller: &Caller) -> Result<C::Reply, Refusal> {
        self.check_suits(command)?;
        let epoch = self.epoch;
        let reply = command.decide(self, caller)?;
        let hold = self.held().filter(|_| self.epoch != epoch);
        let hold = hold.and_then(|hold| deed("app.hold", self.app.as_str(), hold.record().reason));
        if let Some(Deed(action, target, detail)) = command.deed(&reply).or(hold) {
            self.record(action.into(), target, detail, caller);
        }
        Ok(reply)
    }

    pub(super) fn record(&mut self, action: String, target: String, detail: String, caller: &Caller) {
        debug_assert!(ACTIONS.split_whitespace().any(|listed| listed == action), "{action} could not be searched for");
        let (at, caller, app) = (instant::to_proto(self.now), caller.to_string(), self.app.to_string());
        self.turn
            .changes
            .audit
            .push((self.ids.next(self.now), pb::AuditEntry { at, caller, action, app, target, detail }));
    }
}

macro_rules! audited {
    ($($command:ty => |$this:pat_param, $reply:pat_param| $deed:expr,)+) => {
        $(impl Audited for $command {
            fn deed(&self, $reply: &Self::Reply) -> Option<Deed> {
                let $this = self;
                $deed
            }
        })+
    };
}

macro_rules! unaudited {
    ($($command:ty),+) => {
        audited! { $($command => |_, _| None,)+ }
    };
}

audited! {
    pb::CreateTaskRequest => |_, task| deed("task.create", name(task), format!("revision {}", task.revision)),
    pb::EditTaskRequest => |edit, task| {
        let what = if edit.restores > 0 { format!("rolled back to revision {}", edit.restores) } else { fields(&edit.fields) };
        deed("task.edit", name(task), format!("revision {}: {what}", task.revision))
    },
    pb::PauseTaskRequest => |pause, task| deed("task.pause", &pause.name, until(task.paused_until)),
    pb::ResumeTask => |task, _| deed("task.resume", &task.name, ""),
    pb::DeleteTask => |task, _| deed("task.delete", &task.name, ""),
    pb::TriggerTaskRequest => |task, run| {
        let other = if task.replace_args { ", with other arguments" } else { "" };
        deed("task.trigger", &task.name, format!("run {}{other}", run.id))
    },
    pb::BackfillTaskRequest => |it, range| {
        let (first, last) = (instant::from_proto(range.first)?, instant::from_proto(range.last)?);
        let stopped = if it.stop { "stopped: " } else { "" };
        deed("task.backfill", &it.name, format!("{stopped}{} slots from {first} to {last}", range.slots)).filter(|_| !it.dry_run)
    },

    pb::SetLimitRequest => |_, limit| limit_deed("limit.set", limit),
    pb::DeleteLimitRequest => |_, limit| limit_deed("limit.delete", limit),
    pb::CreateCalendarRequest => |_, it| deed("calendar.create", &it.spec.as_ref()?.name, ""),
    pb::EditCalendarRequest => |edit, it| deed("calendar.edit", &it.spec.as_ref()?.name, fields(&edit.fields)),
    pb::DeleteCalendar => |calendar, _| deed("calendar.delete", &calendar.name, ""),

    pb::RetryRunRequest => |retry, run| deed("run.retry", &run.id, noted(&corrections(retry), &retry.note)),
    pb::CancelRunRequest => |cancel, run| deed("run.cancel", &run.id, &cancel.note),
    pb::ResolveRunRequest => |resolve, run| {
        deed("run.resolve", &run.id, noted(&format!("as {}", run.state().as_str_name()), &resolve.note))
    },

    pb::CreateEndpointRequest => |_, endpoint| deed("endpoint.create", &endpoint.spec.as_ref()?.name, ""),
    pb::EditEndpointRequest => |edit, endpoint| {
        deed("endpoint.edit", &endpoint.spec.as_ref()?.name, fields(&edit.fields))
    },
    pb::PauseEndpoint => |it, _| deed(if it.paused { "endpoint.pause" } else { "endpoint.resume" }, &origin_only(&it.name)?, ""),
    pb::DeleteEndpoint => |_, endpoint| deed("endpoint.delete", &endpoint.spec.as_ref()?.name, ""),
    pb::RotateSecretRequest => |endpoint, _| deed("endpoint.rotate", &origin_only(&endpoint.name)?, ""),
    pb::GetSecret => |endpoint, _| deed("endpoint.reveal", &origin_only(&endpoint.name)?, ""),

    pb::CreateChannelRequest => |_, it| deed("channel.create", &it.spec.as_ref()?.name, &it.spec.as_ref()?.kind),
    pb::EditChannelRequest => |edit, it| deed("channel.edit", &it.spec.as_ref()?.name, fields(&edit.fields)),
    pb::DeleteChannelRequest => |channel, _| deed("channel.delete", &channel.name, ""),
    pb::SendTest => |channel, run| deed("channel.test", &channel.name, format!("run {}", run.id)),
    pb::SetRulesRequest => |set, _| deed("rule.set", &set.channel, rules(&set.rules)),
    pb::DeleteRulesRequest => |delete, _| deed("rule.delete", &delete.channel, rules(&delete.rules)),

    pb::ReleaseEntry => |entry, _| deed("ledger.release", &entry.uri, format!("key {}", entry.key)),
    pb::EditSkipPatternsRequest => |edit, _| {
        let changes = [("skips", &edit.add), ("no longer skips", &edit.remove)];
        let changes = changes.iter().filter(|(_, all)| !all.is_empty()).map(|(verb, all)| format!("{verb} {}", fields(all)));
        let changes = changes.collect::<Vec<_>>().join("; ");
        deed("ledger.skip", &edit.app, &changes).filter(|_| !changes.is_empty())
    },
    pb::PauseAppRequest => |_, app| deed("app.pause", &app.name, until(app.pause.as_ref()?.until)),
    pb::ResumeAppRequest => |_, app| deed("app.resume", &app.name, ""),
}

// Reads.
unaudited!(pb::GetAppRequest, pb::ListWorkersRequest, pb::ListHandlersRequest, pb::ExplainRuns, pb::ExportApp);
unaudited!(pb::GetEndpoint, pb::ListEndpoints, pb::ListLimitsRequest, pb::GetCalendar, pb::ListCalendarsRequest);
unaudited!(pb::FindTroubles, pb::ListChannelsRequest, pb::ListIncidentsRequest, Watching);
unaudited!(pb::GetActivityRequest, super::ReadDirectory, super::ReadProspects);
// The apps' own work. Runs and ledger entries name the token that made them.
unaudited!(pb::SubmitRequest, pb::SendRequest, pb::PrepareRequest, pb::FinishTicket, pb::RenewTicket);
unaudited!(pb::RegisterRequest, pb::ReportRequest, pb::StageRequest, Delivered, DismissWorkers);
unaudited!(pb::Post, Posted, Look);
// It records each of its changes itself.
unaudited!(pb::ApplyApp);

fn deed(action: &'static str, target: &str, detail: impl Into<String>) -> Option<Deed> {
    Some(Deed(action, target.into(), detail.into()))
}

fn limit_deed(action: &'static str, limit: &pb::Limit) -> Option<Deed> {
    let spec = limit.spec.as_ref()?;
    let concurrency = (spec.concurrency > 0).then(|| format!("concurrency {}", spec.concurrency));
    let values =
        Vec::from_iter(concurrency.into_iter().chain((!spec.rate.is_empty()).then(|| format!("rate {}", spec.rate))));
    deed(action, &spec.app, format!("{}: {}", Scope::parse(spec).ok()?, values.join(", ")))
}

fn until(until: Option<prost_types::Timestamp>) -> String {
    instant::from_proto(until).map(|until| format!("until {until:.0}")).unwrap_or_default()
}

fn name(task: &pb::Task) -> &str {
    task.spec.as_ref().map_or("", |spec| &spec.name)
}

/// An endpoint may be named by a whole URL, credentials and all.
fn origin_only(endpoint: &str) -> Option<String> {
    Some(endpoint.parse::<EndpointName>().ok()?.to_string())
}

/// Once each, however often the request names it.
fn fields(names: &[String]) -> String {
    Vec::from_iter(std::collections::BTreeSet::from_iter(names.iter().map(String::as_str))).join(", ")
}

fn rules(rules: &[pb::AlertRule]) -> String {
    let words = |rule: &pb::AlertRule| {
        let scope = if rule.scope.is_empty() { "all apps" } else { &rule.scope };
        format!("{} for {scope}{}", rule.kind.trim(), if rule.off { " off" } else { "" })
    };
    limits::cut(&fields(&Vec::from_iter(rules.iter().map(words))), limits::NOTE_BYTES, 0)
}

fn noted(what: &str, note: &str) -> String {
    Vec::from_iter([what, note].into_iter().filter(|part| !part.is_empty())).join(": ")
}

fn corrections(retry: &pb::RetryRunRequest) -> String {
    let corrections = [
        (!retry.call.is_empty() || !retry.types.is_empty()).then_some("with another handler"),
        retry.replace_args.then_some("with other arguments"),
        (!retry.to.is_empty()).then_some("to another URL"),
    ];
    Vec::from_iter(corrections.into_iter().flatten()).join(", ")
}
