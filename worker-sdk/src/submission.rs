use std::time::Duration;

use serde::Serialize;

use crate::{
    Error, Time, proto,
    text::{delay_text, duration_text, time_text},
};

/// One run for a [`Client`](crate::Client) to submit. The center checks it against the app's handlers.
#[derive(Clone, Debug)]
#[must_use]
pub struct Submission {
    message: proto::Submission,
    /// The first thing that could not be encoded, kept for the submit to report.
    problem: Option<String>,
}

impl Submission {
    /// A run of `bean.method`, or of a whole signature such as `billing.settle(date,int64)`.
    pub fn new(call: impl Into<String>) -> Self {
        Self { message: proto::Submission { call: call.into(), ..Default::default() }, problem: None }
    }

    /// Adds the next argument. Together they may take 256 KiB of JSON.
    pub fn arg(mut self, value: impl Serialize) -> Self {
        match serde_json::to_string(&value) {
            Ok(json) => self.message.args.push(json),
            Err(error) => {
                let number = self.message.args.len() + 1;
                self.problem.get_or_insert(format!("argument {number} cannot be written as JSON: {error}"));
            }
        }
        self
    }

    /// Selects an overload by its exact parameter types, such as `["date", "int64"]`.
    pub fn types(mut self, types: impl IntoIterator<Item = impl Into<String>>) -> Self {
        self.message.types = types.into_iter().map(Into::into).collect();
        self
    }

    /// Sets an idempotency key of at most 255 bytes. Until 7 days after the run ends, a submission with the same key
    /// stores nothing and gets this run's id.
    pub fn key(mut self, key: impl Into<String>) -> Self {
        self.message.key = key.into();
        self
    }

    /// Sets the waits between attempts, such as `10s*3,1m`; or `none`. Without it, the center's default tiers apply.
    pub fn tiers(mut self, tiers: impl Into<String>) -> Self {
        self.message.tiers = tiers.into();
        self
    }

    /// Limits how long one attempt may take. Without it, there is no limit.
    pub fn timeout(mut self, timeout: Duration) -> Self {
        self.message.timeout = duration_text(timeout);
        self
    }

    /// Starts the run this long after the center stores it.
    pub fn delay(mut self, delay: Duration) -> Self {
        self.message.delay = delay_text(delay);
        self
    }

    /// Starts the run at this time.
    pub fn at(mut self, time: impl Time) -> Self {
        match time_text("its start", time) {
            Ok(time) => self.message.at = time,
            Err(problem) => drop(self.problem.get_or_insert(problem)),
        }
        self
    }

    pub(crate) fn into_message(self) -> Result<proto::Submission, Error> {
        match self.problem {
            Some(problem) => Err(Error::Invalid(format!("cannot submit `{}`: {problem}", self.message.call))),
            None => Ok(self.message),
        }
    }
}
