use std::fmt;

use jiff::Timestamp;

use crate::{
    model::{AppName, EndpointName, Level, RunId, Scope, Signature, State, WorkerId, limits},
    schedule::Rate,
};

pub enum WaitReason {
    Held(AppName),
    AppPaused { app: AppName, until: Option<Timestamp> },
    NotDue { until: Timestamp, attempt: u32 },
    Lingering { attempt: u32 },
    WorkerLost { worker: String },
    Parents(String),
    Overlap { behind: RunId },
    Subject { first: Option<(RunId, State)> },
    NoWorker(Signature),
    WorkersUnreachable(Signature),
    WorkersBusy(Signature),
    NoLabels(Vec<String>),
    LabelledBusy(Vec<String>),
    BroadcastBusy(WorkerId),
    StickyBusy(WorkerId),
    Concurrency { scope: Scope, most: u32 },
    Rate { scope: Scope, rate: Rate, until: Timestamp },
    NoMeter,
    EndpointPaused(EndpointName),
    EndpointBusy(EndpointName),
    EndpointUnreadable(EndpointName),
    Stopping,
    WorkersAwaited,
    // The rest are about to end the run.
    Expired,
    Abandoned,
    BroadcastGone(WorkerId),
}

impl WaitReason {
    /// What other runs must have in common with this one to wait for the same reason.
    pub fn level(&self) -> Level {
        match self {
            Self::NoLabels(_) | Self::LabelledBusy(_) | Self::BroadcastBusy(_) => Level::Kind,
            Self::StickyBusy(_) => Level::Worker,
            Self::Concurrency { scope, .. } | Self::Rate { scope, .. } => match scope {
                Scope::Task(_) => Level::Kind,
                Scope::Group(_) => Level::Group,
                _ => Level::Main,
            },
            _ => Level::Main,
        }
    }
}

impl fmt::Display for WaitReason {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Held(app) => write!(f, "its app is held after a restore, until `tierce app resume {app}`"),
            Self::AppPaused { until: Some(until), .. } => write!(f, "its app is paused until {until:.0}"),
            Self::AppPaused { app, .. } => write!(f, "its app is paused, until `tierce app resume {app}`"),
            Self::NotDue { until, attempt: 1 } => write!(f, "it is due at {until:.0}"),
            Self::NotDue { until, attempt } => write!(f, "attempt {attempt} is due at {until:.0}"),
            Self::Lingering { attempt } => write!(f, "the handler of attempt {attempt} has not returned"),
            Self::WorkerLost { worker } => write!(
                f,
                "worker {worker} is lost and may still be running it; wait for it, or retry, resolve or cancel the run"
            ),
            Self::Parents(why) => f.write_str(why),
            Self::Overlap { behind } => write!(f, "it is queued behind run {behind} of the same task"),
            Self::Subject { first: Some((id, State::Parked)) } => {
                write!(f, "it is behind run {id} of the same subject, which is parked; retry or resolve that one")
            }
            Self::Subject { first: Some((id, _)) } => write!(f, "it is behind run {id} of the same subject"),
            Self::Subject { first: None } => write!(f, "it is taking its turn in its subject"),
            Self::NoWorker(handler) => write!(f, "no live worker offers `{handler}`"),
            Self::WorkersUnreachable(handler) => write!(f, "no worker that offers `{handler}` is answering"),
            Self::WorkersBusy(handler) => write!(f, "every worker that offers `{handler}` is at its capacity"),
            Self::NoLabels(labels) => {
                write!(f, "no live worker that offers its handler carries the label `{}`", labels.join("` and `"))
            }
            Self::LabelledBusy(labels) => {
                write!(f, "every worker that carries the label `{}` is full or not answering", labels.join("` and `"))
            }
            Self::BroadcastBusy(worker) => write!(f, "worker {worker}, which it is for, is full or not answering"),
            Self::StickyBusy(worker) => write!(f, "worker {worker}, which it sticks to, is full or not answering"),
            Self::Concurrency { scope, most } => write!(f, "{scope} is at its concurrency limit of {most}"),
            Self::Rate { scope, rate, until } => write!(f, "{scope} is at its rate limit of {rate} until {until:.0}"),
            Self::NoMeter => write!(f, "a rate is already counting {} groups, which is the limit", limits::METERS),
            Self::EndpointPaused(name) => write!(f, "endpoint `{name}` is paused"),
            Self::EndpointBusy(name) => write!(f, "endpoint `{name}` has as many requests under way as it may"),
            Self::EndpointUnreadable(name) => {
                write!(f, "endpoint `{name}` was deleted or cannot be read; create it again")
            }
            Self::Stopping => write!(f, "its app's node is stopping, or handing the app over"),
            Self::WorkersAwaited => write!(f, "its app has just been loaded, and its workers are being asked"),
            Self::Expired => write!(f, "it has expired, and will not start"),
            Self::Abandoned => write!(f, "its parent was cancelled or resolved, or its task deleted"),
            Self::BroadcastGone(worker) => write!(f, "worker {worker}, which it was for, has gone"),
        }
    }
}
