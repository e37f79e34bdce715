//! What callers can ask of an app, one verb to a file.

mod apply;
mod backfill;
mod batch;
mod calendar;
mod cancel;
mod channel;
mod define;
mod delete;
mod describe;
mod dismiss;
mod endpoint;
mod explain;
mod find_troubles;
mod limit;
mod pause;
mod pause_app;
mod prepare;
mod register;
mod report;
mod resolve;
mod retry;
mod revise;
mod send;
mod skips;
mod stage;
mod stranded;
mod submit;
mod summaries;
mod survey;
mod ticket;
mod trigger;

pub use dismiss::DismissWorkers;
pub use summaries::{ReadDirectory, ReadProspects};

use super::{Engine, Needs};
use crate::model::{Binding, CENTER, Caller, Reading, Refusal, Run, Signature, Terms, limits, reserved_app};

/// A request to one app. Most are the API's own messages.
pub trait Command: Send + Sync + 'static {
    type Reply: Send + Sync + 'static;

    /// Names the rows that [`Self::decide`] will look at.
    fn needs(&self, _: &Engine, _: &mut Needs) {}

    /// Names the rows that those in turn name. It is asked again after each load, until it needs nothing.
    fn further_needs(&self, _: &Engine, _: &mut Needs) {}

    /// Either refuses before changing anything, or does all of it.
    fn decide(&self, engine: &mut Engine, caller: &Caller) -> Result<Self::Reply, Refusal>;

    /// Whether the reply promises something, and so must wait for a commit even if nothing changed.
    /// Only that proves that this node still owns the app.
    fn is_binding(&self) -> bool {
        true
    }

    /// Whether the app `tierce` takes it. That has no work of users', but can be read like any other.
    fn suits_center(&self) -> bool {
        !self.is_binding()
    }

    /// Whether it does much work with users' schemas, the worst of which take seconds.
    fn may_be_slow(&self) -> bool {
        false
    }

    /// Whether its weight is that of new runs, which the app then has to start.
    fn brings_runs(&self) -> bool {
        false
    }

    /// Roughly how much of a turn it takes, in units of [`Run::weight`].
    fn weight(&self) -> usize {
        1
    }
}

impl Engine {
    pub fn check_suits(&self, command: &impl Command) -> Result<(), Refusal> {
        if self.app.as_str() == CENTER && !command.suits_center() { Err(reserved_app()) } else { Ok(()) }
    }

    fn bind(&self, call: &Signature, args: &[String], reading: Reading) -> Result<Binding, Refusal> {
        self.bind_next(call, args, reading, &mut 0)
    }

    fn check_reduce(&self, terms: Option<&Terms>) -> Result<(), Refusal> {
        let reduce = terms.and_then(|terms| terms.reduce.as_ref());
        reduce.map_or(Ok(()), |reduce| self.catalogue.find(reduce).map(drop).map_err(|refusal| refusal.at("reduce")))
    }

    /// For one of a batch, whose checks have taken `steps` so far.
    fn bind_next(
        &self,
        call: &Signature,
        args: &[String],
        reading: Reading,
        steps: &mut usize,
    ) -> Result<Binding, Refusal> {
        self.catalogue.bind(call, args, reading, |handler| self.workers.offer(handler), steps)
    }
}

/// Says who did something to a run, and why.
fn signed(done: &str, caller: &Caller, note: &str) -> Result<String, Refusal> {
    limits::check_size("the note", note.len(), limits::NOTE_BYTES, "shorten it")?;
    Ok(if note.is_empty() { format!("{done} by {caller}") } else { format!("{done} by {caller}: {note}") })
}

fn wrong_state(run: &Run, rule: &str) -> Refusal {
    Refusal::Conflict(format!("the state of run {} is `{}`; {rule}", run.id, run.state.as_str_name()))
}
