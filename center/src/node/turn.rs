use super::Job;
use crate::{
    engine::{Answer, Call, Engine, Now},
    store::{self, Commit, Store},
};

/// A turn that has been decided. Its calls, and its jobs' replies, wait for its commit.
pub struct Turn {
    /// `None` if nothing changed and nothing was promised.
    pub commit: Option<Commit>,
    pub calls: Vec<Call>,
}

impl Turn {
    /// Loads the rows that the events name, and lets the engine decide.
    pub async fn decide(
        engine: &mut Engine,
        store: &Store,
        now: Now,
        answers: Vec<Answer>,
        jobs: &mut [Box<dyn Job>],
    ) -> Result<Self, store::Error> {
        let mut needs = engine.needs();
        answers.iter().for_each(|answer| answer.needs(engine, &mut needs));
        jobs.iter().for_each(|job| job.needs(engine, &mut needs));
        let loaded = store.load(engine.app(), needs, now.wall).await?;

        engine.begin(now, loaded);
        answers.into_iter().for_each(|answer| engine.hear(answer));
        let mut is_binding = false;
        for job in jobs {
            is_binding |= job.decide(engine);
        }
        let (changes, calls) = engine.finish();
        let commit = (is_binding || changes.weight() > 0).then(|| Commit {
            app: engine.app().clone(),
            epoch: engine.epoch(),
            changes,
        });
        Ok(Self { commit, calls })
    }
}
