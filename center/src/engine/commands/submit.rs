use prost::Message;
use tierce_proto as pb;

use super::{
    Command,
    batch::{self, Draft, Item},
};
use crate::{
    engine::{Engine, Needs},
    model::{Caller, Origin, Reading, Refusal, Signature, Target, limits, parse_timeout},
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
        let drafts = engine.draft_all(&self.runs, |submission| {
            let call = Signature::parse(&submission.call, &submission.types)?;
            Ok(Draft {
                at: engine.start_time(&submission.delay, &submission.at, &zone)?,
                target: Target::Handler(engine.bind_next(&call, &submission.args, reading, &mut steps)?),
                tiers: batch::tiers(&submission.tiers)?,
                timeout: parse_timeout(&submission.timeout)?,
                subject: None,
                supersedes: false,
            })
        })?;
        Ok(engine.add_all(&self.runs, drafts, Origin::Submit, caller))
    }

    fn may_be_slow(&self) -> bool {
        self.runs.len() > 100 || self.encoded_len() > limits::SMALL_REQUEST_BYTES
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
