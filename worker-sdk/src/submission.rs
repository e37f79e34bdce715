use serde::Serialize;

use crate::{Error, proto, setters::shared_setters};

/// One run for a [`Client`](crate::Client) to submit, or for a handler to [fan out](crate::Context::fan_out). The
/// center checks it against the app's handlers.
#[derive(Clone, Debug, PartialEq)]
#[must_use]
pub struct Submission {
    message: proto::Submission,
    /// The first thing that could not be encoded, kept for the submit to report.
    problem: Option<String>,
}

impl Submission {
    /// A run of `bean.method`, or of a whole signature such as `billing.settle(date,int64)`.
    pub fn new(call: impl Into<String>) -> Self {
        Self::from_message(proto::Submission { call: call.into(), ..Default::default() })
    }

    /// Adds the next argument. Together they may take 256 KiB of JSON.
    pub fn arg(mut self, value: impl Serialize) -> Self {
        let number = self.message.args.len() + 1;
        let json = serde_json::to_string(&value)
            .map_err(|error| format!("argument {number} cannot be written as JSON: {error}"));
        let json = self.or_note(json);
        self.message.args.push(json);
        self
    }

    /// Selects an overload by its exact parameter types, such as `["date", "int64"]`.
    pub fn types(mut self, types: impl IntoIterator<Item = impl Into<String>>) -> Self {
        self.message.types = types.into_iter().map(Into::into).collect();
        self
    }

    shared_setters!();

    /// Says how its worker is chosen: `least-busy` (the default), `round-robin`, `random`, `first` or `sticky`.
    pub fn route(mut self, route: impl Into<String>) -> Self {
        self.message.route = route.into();
        self
    }

    /// Adds [labels](crate::Worker::label) that its worker must carry, such as `["gpu", "region=eu"]`.
    pub fn labels(mut self, labels: impl IntoIterator<Item = impl Into<String>>) -> Self {
        self.message.labels.extend(labels.into_iter().map(Into::into));
        self
    }

    /// Says what follows the loss of its worker: `tiers` (the default), or `hold`, which waits for that worker or a
    /// person.
    pub fn on_lost(mut self, policy: impl Into<String>) -> Self {
        self.message.on_lost = policy.into();
        self
    }

    /// Makes it this many children, each with its arguments and a [shard](crate::Context::shard) of its own. At most
    /// 10,000; 0 leaves it one run.
    pub fn shards(mut self, shards: u32) -> Self {
        self.message.shards = shards;
        self
    }

    /// Makes it one such child for each worker that offers the handler and carries the labels.
    pub fn broadcast(mut self) -> Self {
        self.message.broadcast = true;
        self
    }

    /// Names a handler without parameters that runs once its [`shards`](Self::shards) or its
    /// [`broadcast`](Self::broadcast) have all succeeded, and can read their [results](crate::Context::results).
    pub fn reduce(mut self, call: impl Into<String>) -> Self {
        self.message.reduce = call.into();
        self
    }

    pub(crate) fn from_message(message: proto::Submission) -> Self {
        Self { message, problem: None }
    }

    pub(crate) fn into_message(self) -> Result<proto::Submission, Error> {
        match self.problem {
            Some(problem) => Err(Error::Invalid(format!("cannot submit `{}`: {problem}", self.message.call))),
            None => Ok(proto::Submission { trace: self.message.trace.or_else(crate::trace::current), ..self.message }),
        }
    }
}
