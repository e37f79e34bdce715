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
    /// Jobs that bring runs, and have let others pass.
    arrivals: VecDeque<Box<dyn Job>>,
}

impl Queue {
    pub fn new(app: AppName) -> (mpsc::Sender<Box<dyn Job>>, Self) {
        let (sender, inbox) = mpsc::channel(INBOX);
        (sender, Self { app, inbox, suspects: VecDeque::new(), arrivals: VecDeque::new() })
    }

    pub fn has_suspects(&self) -> bool {
        !self.suspects.is_empty()
    }

    pub async fn next(&mut self) -> Option<Box<dyn Job>> {
        match self.arrivals.pop_front() {
            None => self.inbox.recv().await,
            job => job,
        }
    }

    /// Adds to `jobs` as many as one turn takes.
    ///
    /// That is no more new runs than it can start, and fewer while the engine `is_behind`. A run that cannot start at
    /// once costs twice as much, so a center that took all that came would slow down just when it had to catch up.
    pub fn fill(&mut self, jobs: &mut Jobs, is_behind: bool) {
        if let Some(suspects) = self.suspects.pop_front() {
            return jobs.extend(suspects);
        }
        let weigh = |runs| jobs.iter().filter(|job| job.brings_runs() == runs).map(|job| job.weight()).sum::<usize>();
        let (mut brought, mut other) = (weigh(true), weigh(false));
        // Twice what a turn starts, so that outcomes catch up with starts.
        while other < 2 * TURN_WEIGHT
            && self.arrivals.len() < INBOX
            && let Ok(job) = self.inbox.try_recv()
        {
            match job.brings_runs() {
                true => self.arrivals.push_back(job),
                false => other += jobs.push_mut(job).weight(),
            }
        }
        let room = if is_behind { TURN_WEIGHT / 2 } else { TURN_WEIGHT };
        while let Some(job) = self.arrivals.pop_front_if(|job| brought == 0 || brought + job.weight() <= room) {
            brought += jobs.push_mut(job).weight();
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
        let waiting = self.suspects.drain(..).flatten().chain(self.arrivals.drain(..));
        waiting.chain(std::iter::from_fn(|| self.inbox.try_recv().ok())).for_each(|job| job.answer(Err(error())));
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

#[cfg(test)]
mod tests {
    use tierce_proto as pb;

    use super::*;
    use crate::node::outbound::own_job;

    /// The weights of the jobs that each turn takes, when submits of these sizes come before a command.
    fn turns(submits: &[usize], is_behind: bool) -> Vec<Vec<usize>> {
        let (inbox, mut queue) = Queue::new("shop".parse().unwrap());
        let submit = |&runs| own_job(pb::SubmitRequest { runs: vec![Default::default(); runs], ..Default::default() });
        for job in submits.iter().map(submit).chain([own_job(pb::GetAppRequest::default())]) {
            assert!(inbox.try_send(job).is_ok());
        }
        let turn = || {
            let mut jobs = Vec::new();
            queue.fill(&mut jobs, is_behind);
            (!jobs.is_empty()).then(|| jobs.iter().map(|job| job.weight()).collect())
        };
        std::iter::from_fn(turn).collect()
    }

    #[test]
    fn a_turn_takes_the_runs_that_it_can_start_in_their_order_and_other_commands_pass_them() {
        assert_eq!(turns(&[400, 410, 420, 430, 440, 10], false), [vec![1, 400, 410, 420, 430], vec![440, 10]]);
        assert_eq!(turns(&[400, 410, 420], true), [vec![1, 400, 410], vec![420]]);
    }

    #[test]
    fn a_batch_that_is_too_large_for_any_turn_has_one_to_itself() {
        assert_eq!(turns(&[5000, 10], true).iter().map(Vec::len).collect::<Vec<_>>(), [2, 1]);
    }
}
