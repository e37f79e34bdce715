//! What happened, as short texts that a test can compare.

use jiff::Timestamp;
use tierce_center::{model::instant, store::RunFilter};
use tierce_proto as pb;

use super::{Entry, START, World, task};

/// The whole seconds since the start.
pub fn second(at: Timestamp) -> i64 {
    at.as_second() - START.as_second()
}

/// The time of such a second, as users type it.
pub fn time(second: i64) -> String {
    Timestamp::from_second(START.as_second() + second).unwrap().to_string()
}

/// A run's state, then its attempts': `succeeded: failed succeeded`.
pub fn story(run: &pb::Run) -> String {
    let attempts: Vec<_> = run.attempts.iter().map(|attempt| attempt.state().as_str_name()).collect();
    format!("{}: {}", run.state().as_str_name(), attempts.join(" ")).trim_end().to_owned()
}

/// A run's state, then what it counts of its children: `running: 1 active, 2 succeeded`.
pub fn tally(run: &pb::Run) -> String {
    let pb::Children { active, succeeded, failed, parked, cancelled, skipped, .. } =
        run.children.clone().unwrap_or_default();
    let counts = [active, succeeded, failed, parked, cancelled, skipped].into_iter();
    let named = counts.zip(["active", "succeeded", "failed", "parked", "cancelled", "skipped"]);
    let named: Vec<_> = named.filter(|(count, _)| *count > 0).map(|(count, name)| format!("{count} {name}")).collect();
    format!("{}: {}", run.state().as_str_name(), named.join(", ")).trim_end().to_owned()
}

#[track_caller]
pub fn assert_says(text: &str, word: &str) {
    assert!(text.contains(word), "{text:?} does not say {word:?}");
}

fn line(words: impl IntoIterator<Item = impl ToString>) -> String {
    words.into_iter().map(|word| word.to_string()).collect::<Vec<_>>().join(" ")
}

fn began(entry: &Entry) -> i64 {
    second(instant::after(START, entry.began))
}

impl World {
    pub async fn runs_of(&self, name: &str) -> Vec<pb::Run> {
        self.list(RunFilter { app: Some(self.app.clone()), task: Some(task(name)), ..Default::default() }, 1000).await
    }

    /// By index, so the run that reduces them is the last.
    pub async fn children(&self, id: &str) -> Vec<pb::Run> {
        let mut runs = self.runs().await;
        runs.retain(|run| run.parent.as_ref().is_some_and(|parent| parent.run_id == id));
        runs.sort_by_key(|run| run.parent.as_ref().map(|parent| parent.index));
        runs
    }

    pub async fn story(&mut self, id: &str) -> String {
        story(&self.run(id).await)
    }

    pub async fn tally(&mut self, id: &str) -> String {
        tally(&self.run(id).await)
    }

    /// What became of a task's slots, each as its second since the start: `1:succeeded 2..4:skipped`.
    pub async fn slots(&self, name: &str) -> String {
        self.slots_as(name, |at| second(at).to_string()).await
    }

    pub async fn slots_as(&self, name: &str, write: impl Fn(Timestamp) -> String) -> String {
        let write = |at| write(instant::from_proto(at).unwrap());
        line(self.runs_of(name).await.iter().map(|run| match run.skipped_slots {
            0 | 1 => format!("{}:{}", write(run.scheduled_at), run.state().as_str_name()),
            _ => format!("{}..{}:skipped", write(run.scheduled_at), write(run.skipped_through)),
        }))
    }

    /// As [`Self::slots`], but in their order and one by one, however skips are grouped. They must be evenly spaced.
    pub async fn each_slot(&self, name: &str) -> String {
        let (mut slots, second) = (Vec::new(), |at| instant::from_proto(at).map(second));
        for run in self.runs_of(name).await {
            let (first, more) = (second(run.scheduled_at).unwrap(), run.skipped_slots.max(1) as i64 - 1);
            let period = (second(run.skipped_through).unwrap_or(first) - first) / more.max(1);
            slots.extend((0..=more).map(|i| (first + i * period, run.state().as_str_name())));
        }
        slots.sort_by_key(|&(slot, _)| slot);
        line(slots.iter().map(|(slot, state)| format!("{slot}:{state}")))
    }

    pub fn entries(&self) -> impl Iterator<Item = &Entry> {
        self.workers.iter().flat_map(|worker| &worker.journal)
    }

    /// The whole seconds since the start at which handlers were entered.
    pub fn entered_at(&self) -> Vec<u64> {
        self.entries().map(|entry| began(entry).unsigned_abs()).collect()
    }

    /// The second at which each of these runs first entered a handler, or `-`: `0 5 -`.
    pub fn starts(&self, ids: &[impl AsRef<str>]) -> String {
        let start = |id: &str| self.entries().filter(|entry| entry.run == id).map(began).min();
        line(ids.iter().map(|id| start(id.as_ref()).map_or("-".into(), |second| second.to_string())))
    }

    /// As [`Self::starts`], for the runs of a task.
    pub async fn starts_of(&self, name: &str) -> String {
        self.starts(&self.runs_of(name).await.into_iter().map(|run| run.id).collect::<Vec<_>>())
    }

    /// Which workers each of these runs entered, attempt by attempt.
    pub fn placements(&self, ids: &[impl AsRef<str>]) -> Vec<usize> {
        let of_run = |id: &str| {
            let all = self.workers.iter().zip(0..).flat_map(|(worker, i)| worker.journal.iter().map(move |it| (it, i)));
            let mut found: Vec<_> = all.filter(|(entry, _)| entry.run == id).map(|(it, i)| (it.attempt, i)).collect();
            found.sort_unstable();
            found.into_iter().map(|(_, i)| i)
        };
        ids.iter().flat_map(|id| of_run(id.as_ref())).collect()
    }
}
