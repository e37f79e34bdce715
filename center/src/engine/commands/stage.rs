use prost::Message;
use tierce_proto as pb;

use super::Command;
use crate::{
    engine::{
        Engine,
        brood::{child_of, chunk_key},
    },
    model::{AttemptState, Caller, Reading, Refusal, Run, RunId, WorkerId, limits},
};

impl Command for pb::StageRequest {
    type Reply = pb::StageResponse;

    fn decide(&self, engine: &mut Engine, _: &Caller) -> Result<Self::Reply, Refusal> {
        let (id, worker): (RunId, WorkerId) = (self.run_id.parse()?, self.worker_id.parse()?);
        let goes_on = |run: &&Run| {
            let state = run.held_attempt().map(pb::Attempt::state);
            run.is_held_by(&worker, self.attempt) && matches!(state, Some(AttemptState::Running | AttemptState::Lost))
        };
        let parent = engine.runs.get(id).filter(goes_on).ok_or_else(|| {
            Refusal::Conflict(format!("attempt {} of run {id} is over, so it can have no children", self.attempt))
        })?;
        let (staged, chunks) = parent.staged.as_ref().map_or((0, 0), |brood| (brood.staged, brood.chunks));
        if self.chunk < chunks {
            return Ok(pb::StageResponse {});
        }
        check(self, parent, staged, chunks)?;
        let more = self.children.iter().map(|child| child.shards.clamp(1, limits::SHARDS) as usize).sum::<usize>();
        engine.check_room_to_wait(staged as usize + more)?;

        let mut steps = 0;
        let mut draft = |submission| draft_child(engine, parent, submission, &mut steps);
        let reduce = self.reduce.as_ref().map(&mut draft).transpose().map_err(|refusal| refusal.at("reduce"))?;
        let numbered = self.children.iter().zip(staged + 1..);
        let runs = numbered.map(|(child, number)| draft(child).map_err(|it| it.at(format_args!("child {number}"))));
        let chunk = pb::StoredChunk { runs: runs.collect::<Result<_, _>>()? };

        engine.turn.changes.put(chunk_key(id, chunks), Some(&chunk));
        // The attempt may end in this very turn.
        engine.turn.chunks.insert(chunk_key(id, chunks), chunk.encode_to_vec());
        engine.update_run(id, |run| {
            run.attempts.last_mut().into_iter().for_each(|attempt| attempt.fans_out = true);
            let brood = run.staged.get_or_insert_default();
            (brood.staged, brood.chunks) = (staged + chunk.runs.len() as u32, chunks + 1);
            brood.reduce = reduce.unwrap_or(std::mem::take(&mut brood.reduce));
        });
        Ok(pb::StageResponse {})
    }

    fn may_be_slow(&self) -> bool {
        true
    }

    fn weight(&self) -> usize {
        self.children.len() + self.encoded_len() / 1024
    }
}

fn check(request: &pb::StageRequest, parent: &Run, staged: u32, chunks: u32) -> Result<(), Refusal> {
    limits::check_size("the chunk", request.encoded_len(), limits::CHUNK_BYTES, "put fewer children in each")?;
    let over = |what: &str, most: u32| Err(Refusal::Invalid(format!("the fan-out is over the limit of {most} {what}")));
    match request.children.len() {
        _ if request.chunk > chunks => {
            Err(Refusal::Invalid(format!("chunk {} came before chunk {chunks}; send them in order", request.chunk)))
        }
        more if more > limits::CHUNK_CHILDREN => over("children in a chunk; split it", limits::CHUNK_CHILDREN as u32),
        more if staged + more as u32 > limits::CHILDREN => {
            over("children; let those fan out in turn", limits::CHILDREN)
        }
        _ if chunks >= limits::CHUNKS => over("chunks; put more children in each", limits::CHUNKS),
        _ if parent.depth() >= limits::FAMILY_DEPTH => over("levels; submit the runs instead", limits::FAMILY_DEPTH),
        _ => Ok(()),
    }
}

/// The child as it will be stored, but for its place.
fn draft_child(engine: &Engine, parent: &Run, own: &pb::Submission, steps: &mut usize) -> Result<Vec<u8>, Refusal> {
    if !own.key.is_empty() {
        return Err(Refusal::Invalid("a child is made exactly once, so it takes no key; leave that out".into()));
    }
    let draft = engine.draft_submission(own, Some(parent), &engine.settings.zone, Reading::Json, steps)?;
    let child = child_of(parent, draft.target);
    let tiers = if own.tiers.is_empty() { child.tiers.clone() } else { draft.tiers };
    let timeout = if own.timeout.is_empty() { child.timeout } else { draft.timeout };
    let trace = draft.trace.or_else(|| child.trace.clone());
    Ok(Run { tiers, timeout, trace, terms: draft.terms, due_at: draft.at, ..child }.encode())
}
