//! Looks over all of an app's tasks for what keeps them from running, and remembers since when.

use std::{collections::BTreeMap, time::Duration};

use tierce_proto as pb;

use super::stranded::stranded;
use crate::{
    engine::{Engine, troubles::record_key},
    model::{
        Signature,
        trouble::{Kind, Site, TroubleKey, first_line},
    },
};

/// The rest between surveys, for each task: some hundred times what one takes, so that no caller can slow the app.
const REST_PER_TASK: Duration = Duration::from_micros(50);

impl Engine {
    /// Brings the troubles `stopped` and `no_worker` up to date.
    pub(in crate::engine) fn survey(&mut self) {
        if self.uptime < self.troubles.survey_at {
            return;
        }
        self.troubles.survey_at = self.uptime + REST_PER_TASK * self.timetable.len() as u32;
        let found = self.stoppages();
        let gone = Vec::from_iter(self.surveyed().filter(|key| !found.contains_key(key)).cloned());
        gone.iter().for_each(|key| self.drop_trouble(key));
        for (key, (count, run_id, detail)) in found {
            let known = self.troubles.noted.remove(&key);
            let is_new = known.is_none();
            let begun = known.unwrap_or_else(|| key.begin(&self.app, self.now));
            let trouble = pb::Trouble { count, run_id, detail: first_line(&detail), ..begun };
            if is_new {
                self.turn.changes.put(record_key(&trouble), Some(&trouble));
            }
            self.troubles.noted.insert(key, trouble);
        }
    }

    /// The troubles that the last survey found.
    pub(in crate::engine) fn surveyed(&self) -> impl Iterator<Item = &TroubleKey> {
        self.troubles.noted.keys().take_while(|key| key.0 <= Kind::NoWorker)
    }

    /// Each with its count, its run and its detail.
    fn stoppages(&self) -> BTreeMap<TroubleKey, (u64, String, String)> {
        let stopped = |site, detail| (TroubleKey(Kind::Stopped, site), (1, String::new(), detail));
        let resume = |why| format!("{why}; see `tierce status`, and then `tierce app resume {}`", self.app);
        let of_app = match self.held() {
            Some(_) => Some(resume("it is held after a restore")),
            None => self.silent_until().map(|_| resume("slots were fired under a clock that was ahead")),
        };
        let mut found = BTreeMap::from_iter(of_app.map(|detail| stopped(Site::App, detail)));
        found.extend(self.timetable.broken().filter_map(|stored| {
            Some(stopped(Site::Task(stored.name.clone()), stored.task.as_ref().err()?.to_string()))
        }));
        let unmet = if self.pause().is_some() { Vec::new() } else { stranded(self, |stored| !stored.is_paused()) };
        found.extend(unmet.into_iter().filter_map(|work| {
            let key = TroubleKey(Kind::NoWorker, Site::Handler(Signature::parse(&work.handler, &[]).ok()?));
            Some((
                key,
                (work.task_count + work.run_count, work.runs.first().cloned().unwrap_or_default(), needs(&work)),
            ))
        }));
        found
    }
}

fn needs(work: &pb::Stranded) -> String {
    let who = match (work.tasks.first(), work.task_count) {
        (None, _) => "waiting runs need it".into(),
        (Some(task), 1) => format!("{task} needs it"),
        (Some(task), count) => format!("{count} tasks need it, such as {task}"),
    };
    if work.labels.is_empty() { who } else { format!("{who}, on a worker with `{}`", work.labels.join("` and `")) }
}
