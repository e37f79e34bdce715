use super::Job;
use crate::{
    engine::{Answer, Call, Delivery, Engine, Needs, Now},
    store::{self, Commit, Store},
};

/// A turn that has been decided. Its calls, and its jobs' replies, wait for its commit.
pub struct Turn {
    /// `None` if nothing changed and nothing was promised.
    pub commit: Option<Commit>,
    pub calls: Vec<Call>,
    pub deliveries: Vec<Delivery>,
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
        engine.begin(now, store.load(engine.app(), needs, now.wall).await?);
        load_until_met(engine, store, now, |engine| {
            let mut needs = Needs::default();
            jobs.iter().for_each(|job| job.further_needs(engine, &mut needs));
            needs
        })
        .await?;

        answers.into_iter().for_each(|answer| engine.hear(answer));
        let mut is_binding = false;
        for job in jobs {
            is_binding |= job.decide(engine);
        }
        load_until_met(engine, store, now, Engine::advance_subjects).await?;
        let (changes, calls, deliveries) = engine.finish();
        let commit = (is_binding || changes.weight() > 0).then(|| Commit {
            app: engine.app().clone(),
            epoch: engine.epoch(),
            changes,
        });
        Ok(Self { commit, calls, deliveries })
    }

    /// Waits for `commit`, and meanwhile reads the lanes' next pages, which would otherwise start the next turn.
    pub async fn reading_ahead<T>(engine: &mut Engine, store: &Store, now: Now, commit: impl Future<Output = T>) -> T {
        let needs = engine.needs_ahead();
        let (committed, ahead) = tokio::join!(commit, store.load(engine.app(), needs, now.wall));
        // After a failure the next turn asks again.
        engine.take_in(ahead.unwrap_or_default());
        committed
    }
}

async fn load_until_met(
    engine: &mut Engine,
    store: &Store,
    now: Now,
    needs: impl Fn(&mut Engine) -> Needs,
) -> Result<(), store::Error> {
    while let Some(needs) = Some(needs(engine)).filter(|needs| !needs.is_empty()) {
        engine.take_in(store.load(engine.app(), needs, now.wall).await?);
    }
    Ok(())
}
