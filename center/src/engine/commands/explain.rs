use tierce_proto as pb;

use super::Command;
use crate::{
    engine::{Engine, Needs},
    model::{Caller, Refusal, RunId, State},
};

impl Command for pb::ExplainRuns {
    type Reply = pb::ListRunsResponse;

    fn needs(&self, engine: &Engine, needs: &mut Needs) {
        self.ids.iter().for_each(|id| engine.need_run(id, needs));
    }

    fn further_needs(&self, engine: &Engine, needs: &mut Needs) {
        self.ids.iter().for_each(|id| engine.need_subject_of(id, needs));
    }

    fn decide(&self, engine: &mut Engine, _: &Caller) -> Result<Self::Reply, Refusal> {
        let runs = self.ids.iter().filter_map(|id| engine.describe_run(id.parse().ok()?).ok()).collect();
        Ok(pb::ListRunsResponse { runs, ..Default::default() })
    }

    fn is_binding(&self) -> bool {
        false
    }

    fn weight(&self) -> usize {
        self.ids.len()
    }
}

impl Engine {
    /// The entry of the run's subject, and once that is there, the first run in its line.
    pub(super) fn need_subject_of(&self, id: &str, needs: &mut Needs) {
        let Some(run) = id.parse().ok().and_then(|id| self.runs.get(id)) else { return };
        run.subject_key().into_iter().for_each(|subject| self.ledger.need(subject, needs));
        if let Some(first) = self.first_of_subject(run) {
            self.need_run_by_id(first, needs);
        }
    }

    pub(super) fn describe_run(&self, id: RunId) -> Result<pb::Run, Refusal> {
        let run = self.runs.find(id)?;
        let mut described = run.describe(&self.app);
        if run.state == State::Waiting {
            described.reason =
                self.admit(run).map_or_else(|reason| reason.to_string(), |_| "it is about to start".into());
        }
        Ok(described)
    }
}
