use std::sync::Arc;

use tokio::sync::oneshot;

use super::Error;
use crate::{
    engine::{Audited, Command, Engine, Needs},
    model::{Caller, Refusal},
};

/// A command of any type, with its caller and the way back to them.
pub trait Job: Send + Sync {
    fn needs(&self, engine: &Engine, needs: &mut Needs);
    fn further_needs(&self, engine: &Engine, needs: &mut Needs);
    fn weight(&self) -> usize;
    fn brings_runs(&self) -> bool;
    fn may_be_slow(&self) -> bool;
    /// Decides, and keeps the reply. Says whether that must wait for a commit. It can be done again on a new engine.
    fn decide(&mut self, engine: &mut Engine) -> bool;
    /// Gives the reply that was kept, if the turn was committed, or else the error.
    fn answer(self: Box<Self>, committed: Result<(), Error>);
}

pub type Receiver<C> = oneshot::Receiver<Result<<C as Command>::Reply, Error>>;

struct Asked<C: Command> {
    command: Arc<C>,
    caller: Caller,
    reply: Option<Result<C::Reply, Refusal>>,
    sender: oneshot::Sender<Result<C::Reply, Error>>,
}

pub fn job<C: Audited>(caller: Caller, command: Arc<C>) -> (Box<dyn Job>, Receiver<C>) {
    let (sender, receiver) = oneshot::channel();
    (Box::new(Asked { command, caller, reply: None, sender }), receiver)
}

impl<C: Audited> Job for Asked<C> {
    fn needs(&self, engine: &Engine, needs: &mut Needs) {
        self.command.needs(engine, needs);
    }

    fn further_needs(&self, engine: &Engine, needs: &mut Needs) {
        self.command.further_needs(engine, needs);
    }

    fn weight(&self) -> usize {
        self.command.weight().max(1)
    }

    fn brings_runs(&self) -> bool {
        self.command.brings_runs()
    }

    fn may_be_slow(&self) -> bool {
        self.command.may_be_slow()
    }

    fn decide(&mut self, engine: &mut Engine) -> bool {
        self.reply = Some(engine.obey(&*self.command, &self.caller));
        self.command.is_binding()
    }

    fn answer(self: Box<Self>, committed: Result<(), Error>) {
        let Self { reply, sender, .. } = *self;
        let reply = committed.and_then(|()| Ok(reply.ok_or(Error::Stopping)??));
        // The caller may have hung up, which undoes nothing.
        let _ = sender.send(reply);
    }
}
