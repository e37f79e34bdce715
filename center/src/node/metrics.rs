//! What this node has counted since it started. An app's counts stay when it moves away, so none ever goes back.

use std::{
    sync::{Mutex, MutexGuard},
    time::Duration,
};

use super::Node;
use crate::{
    engine::Levels,
    model::{AppName, Histogram, Map, Tally},
};

#[derive(Default)]
pub struct Metrics(Mutex<Counted>);

#[derive(Default)]
struct Counted {
    apps: Map<AppName, (Tally, Levels)>,
    commits: Commits,
}

#[derive(Clone, Default)]
pub struct Commits {
    pub durations: Histogram,
    /// Those that wrote nothing for at least one of their apps.
    pub failures: u64,
}

pub struct AppMetrics {
    pub app: AppName,
    pub tally: Tally,
    /// Set while this node schedules it.
    pub levels: Option<Levels>,
}

impl Metrics {
    /// Takes the counts of a turn that has been committed.
    pub fn count_turn(&self, app: &AppName, (tally, levels): &(Tally, Levels)) {
        let mut counted = self.lock();
        let (total, latest) = counted.apps.entry(app.clone()).or_insert_with(|| (Tally::default(), *levels));
        total.add(tally);
        *latest = *levels;
    }

    pub fn count_commit(&self, took: Duration, has_failed: bool) {
        let commits = &mut self.lock().commits;
        commits.durations.observe(took);
        commits.failures += u64::from(has_failed);
    }

    fn lock(&self) -> MutexGuard<'_, Counted> {
        self.0.lock().expect("nothing panics under this lock")
    }
}

impl Node {
    /// Of every app, also those that were never here: a counter that is first seen above zero loses that much.
    pub fn app_metrics(&self) -> Vec<AppMetrics> {
        let (view, counted) = (self.shared.view.borrow(), self.shared.metrics.lock());
        let of_app = |app: &AppName| {
            let (counts, owned) = (counted.apps.get(app), view.owned.get(app).filter(|_| !view.is_cut_off));
            let is_here = owned.is_some_and(|it| !it.has_ended() && matches!(*it.health.borrow(), Some(Ok(()))));
            AppMetrics {
                app: app.clone(),
                tally: counts.map(|(tally, _)| tally.clone()).unwrap_or_default(),
                levels: counts.map(|(_, levels)| *levels).filter(|_| is_here),
            }
        };
        view.roster.apps().map(of_app).collect()
    }

    pub fn commit_metrics(&self) -> Commits {
        self.shared.metrics.lock().commits.clone()
    }
}
