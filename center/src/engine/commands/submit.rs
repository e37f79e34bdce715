use prost::Message;
use tierce_proto as pb;

use super::{
    Command,
    batch::{self, Draft, Item},
};
use crate::{
    engine::{Engine, Needs},
    model::{Caller, Origin, Reading, Refusal, Run, Signature, Target, Terms, Trace, limits, parse_timeout, terms_of},
    schedule::Zone,
};

impl Command for pb::SubmitRequest {
    type Reply = pb::SubmitResponse;

    fn needs(&self, _: &Engine, needs: &mut Needs) {
        batch::need_keys(&self.runs, needs);
    }

    fn decide(&self, engine: &mut Engine, caller: &Caller) -> Result<Self::Reply, Refusal> {
        let (zone, reading) =
            (engine.zone(&self.zone)?, if self.bare_strings { Reading::Typed } else { Reading::Json });
        let mut steps = 0;
        let drafts =
            engine.draft_all(&self.runs, |one| engine.draft_submission(one, None, &zone, reading, &mut steps))?;
        Ok(engine.add_all(&self.runs, drafts, Origin::Submit, caller))
    }

    fn may_be_slow(&self) -> bool {
        self.runs.len() > 100 || self.encoded_len() > limits::SMALL_REQUEST_BYTES
    }

    fn brings_runs(&self) -> bool {
        true
    }

    fn weight(&self) -> usize {
        self.runs.len() + self.encoded_len() / 1024
    }
}

impl Item for pb::Submission {
    const NAME: &str = "submission";

    fn key(&self) -> &String {
        &self.key
    }
}

impl Engine {
    /// The terms that a child leaves empty are its `parent`'s. `steps` counts the request's checks so far.
    pub(super) fn draft_submission(
        &self,
        submission: &pb::Submission,
        parent: Option<&Run>,
        zone: &Zone,
        reading: Reading,
        steps: &mut usize,
    ) -> Result<Draft, Refusal> {
        let (call, mut terms) = (Signature::parse(&submission.call, &submission.types)?, terms_of!(submission));
        if let Some(above) = parent.and_then(|parent| parent.terms.as_ref()).map(|terms| terms.record()) {
            let own = [&mut terms.route, &mut terms.group, &mut terms.priority, &mut terms.on_lost];
            let pairs = own.into_iter().zip([above.route, above.group, above.priority, above.on_lost]);
            pairs.filter(|(own, _)| own.is_empty()).for_each(|(own, above)| *own = above);
            if terms.labels.is_empty() {
                terms.labels = above.labels;
            }
        }
        let terms = Terms::parse(&terms)?;
        self.check_reduce(terms.as_deref())?;
        Ok(Draft {
            at: self.start_time(&submission.delay, &submission.at, zone)?,
            target: Target::Handler(self.bind_next(&call, &submission.args, reading, steps)?),
            tiers: batch::tiers(&submission.tiers)?,
            timeout: parse_timeout(&submission.timeout)?,
            terms,
            subject: None,
            supersedes: false,
            trace: Trace::given(submission.trace.as_ref()),
        })
    }
}
