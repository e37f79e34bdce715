use tokio::{
    runtime::{Handle, RuntimeFlavor},
    task::block_in_place,
};

use super::{Job, committer::Committing};
use crate::{
    engine::{Answer, Effects, Engine, Needs, Now},
    store::{self, Commit, Store},
};

/// A turn that has been decided. Its effects, and its jobs' replies, wait for its commit.
pub struct Turn {
    /// `None` if nothing changed and nothing was promised.
    pub commit: Option<Commit>,
    /// The engine's, once the turn was decided.
    pub epoch: u64,
    pub effects: Effects,
}

/// Where a turn reads its rows.
pub struct Source<'a> {
    pub store: &'a Store,
    /// The commit of the turn before, if that may still be under way. Until it ends the rows are behind the engine.
    pub after: Option<Committing>,
}

impl Turn {
    /// Loads the rows that the events name, and lets the engine decide.
    pub async fn decide(
        engine: &mut Engine,
        source: Source<'_>,
        now: Now,
        answers: Vec<Answer>,
        jobs: &mut [Box<dyn Job>],
    ) -> Result<Self, store::Error> {
        let (epoch, mut needs) = (engine.epoch(), engine.needs());
        answers.iter().for_each(|answer| answer.needs(engine, &mut needs));
        jobs.iter().for_each(|job| job.needs(engine, &mut needs));
        source.meet(engine, needs, now).await?;
        engine.begin(now);
        loop {
            let mut needs = Needs::default();
            jobs.iter().for_each(|job| job.further_needs(engine, &mut needs));
            if !source.meet(engine, needs, now).await? {
                break;
            }
        }

        answers.into_iter().for_each(|answer| engine.hear(answer));
        // Other apps and the node's beats must not wait for this thread. Leaving it is too dear for every turn.
        let is_slow = jobs.iter().any(|job| job.may_be_slow());
        let mut decide = || jobs.iter_mut().fold(false, |is_binding, job| job.decide(engine) | is_binding);
        let can_block = is_slow && Handle::current().runtime_flavor() == RuntimeFlavor::MultiThread;
        let is_binding = if can_block { block_in_place(decide) } else { decide() };
        loop {
            let needs = engine.advance();
            if !source.meet(engine, needs, now).await? {
                break;
            }
        }
        let (changes, effects) = engine.finish();
        let commit = (is_binding || changes.weight() > 0).then(|| Commit { app: engine.app().clone(), epoch, changes });
        Ok(Self { commit, epoch: engine.epoch(), effects })
    }
}

impl Source<'_> {
    /// Gives the engine the rows that it needs, and says whether it needed any.
    async fn meet(&self, engine: &mut Engine, needs: Needs, now: Now) -> Result<bool, store::Error> {
        if needs.is_empty() {
            return Ok(false);
        }
        if let Some(committing) = self.after.clone() {
            committing.await?;
        }
        engine.take_in(self.store.load(engine.app(), needs, now.wall).await?);
        Ok(true)
    }
}
