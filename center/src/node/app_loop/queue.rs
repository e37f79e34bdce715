//! The commands that wait for an app's next turn. It outlasts any one engine.

use std::collections::VecDeque;

use tokio::sync::mpsc;

use crate::{
    engine::TURN_WEIGHT,
    model::AppName,
    node::{Error, Job},
    store,
};

/// Past this many commands, callers wait for room.
const INBOX: usize = 1024;

pub type Jobs = Vec<Box<dyn Job>>;

pub struct Queue {
    app: AppName,
    inbox: mpsc::Receiver<Box<dyn Job>>,
    /// Batches to take before any new job: halves of one that the database rejected, and any decided after it.
    suspects: VecDeque<Jobs>,
}

impl Queue {
    pub fn new(app: AppName) -> (mpsc::Sender<Box<dyn Job>>, Self) {
        let (sender, inbox) = mpsc::channel(INBOX);
        (sender, Self { app, inbox, suspects: VecDeque::new() })
    }

    pub fn has_suspects(&self) -> bool {
        !self.suspects.is_empty()
    }

    pub async fn next(&mut self) -> Option<Box<dyn Job>> {
        self.inbox.recv().await
    }

    /// Adds to `jobs` as many as one turn takes.
    pub fn fill(&mut self, jobs: &mut Jobs) {
        if let Some(suspects) = self.suspects.pop_front() {
            return jobs.extend(suspects);
        }
        let mut weight: usize = jobs.iter().map(|job| job.weight()).sum();
        // Twice what a turn starts, so that outcomes keep up with starts when submits come too.
        while weight < 2 * TURN_WEIGHT
            && let Ok(job) = self.inbox.try_recv()
        {
            weight += job.weight();
            jobs.push(job);
        }
    }

    /// Keeps the jobs of a turn that was never committed for the next engine.
    pub fn put_back(&mut self, jobs: Jobs) {
        self.suspects.extend((!jobs.is_empty()).then_some(jobs));
    }

    /// Deals with the jobs of a turn that failed.
    pub fn fail(&mut self, mut jobs: Jobs, error: &store::Error) {
        match error {
            // It left nothing behind, so its halves can be tried again until the offender stands alone.
            store::Error::Rejected(_) if jobs.len() > 1 => {
                self.suspects.push_front(jobs.split_off(jobs.len() / 2));
                self.suspects.push_front(jobs);
            }
            store::Error::EpochLost => self.put_back(jobs),
            _ => jobs.into_iter().for_each(|job| job.answer(Err(Error::InDoubt(error.clone())))),
        }
    }

    pub fn refuse_waiting(&mut self, error: impl Fn() -> Error) {
        let waiting = self.suspects.drain(..).flatten().chain(std::iter::from_fn(|| self.inbox.try_recv().ok()));
        waiting.for_each(|job| job.answer(Err(error())));
    }

    /// Sends every caller on to the app's next owner, also those who have a place and have yet to fill it.
    pub async fn close(&mut self) {
        self.inbox.close();
        while let Some(job) = self.inbox.recv().await {
            self.put_back(vec![job]);
        }
        let app = self.app.clone();
        self.refuse_waiting(|| Error::moving(&app));
    }
}
