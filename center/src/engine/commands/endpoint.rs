//! Defines and describes endpoints.

use std::{ops::Bound, time::Duration};

use tierce_proto as pb;

use super::Command;
use crate::{
    engine::Engine,
    model::{Caller, Destination, Endpoint, EndpointName, Refusal, Run, Scope, State, instant, optional, with_fields},
    schedule::parse_duration,
};

pub const DEFAULT_GRACE: Duration = Duration::from_secs(24 * 60 * 60);

impl Command for pb::CreateEndpointRequest {
    type Reply = pb::Endpoint;

    fn decide(&self, engine: &mut Engine, _: &Caller) -> Result<pb::Endpoint, Refusal> {
        let endpoint =
            Endpoint::parse(self.spec.clone().unwrap_or_default(), engine.signing_key(&self.secret)?, engine.now)?;
        let name = &endpoint.name;
        if engine.endpoints.by_name.contains_key(name) {
            return Err(Refusal::Exists(format!(
                "endpoint `{name}` exists; change it with `tierce endpoint edit {name}`"
            )));
        }
        engine.endpoints.check_room_for(1)?;
        Ok(engine.put_endpoint(Endpoint { paused: self.paused, ..endpoint }))
    }
}

impl Command for pb::EditEndpointRequest {
    type Reply = pb::Endpoint;

    fn decide(&self, engine: &mut Engine, _: &Caller) -> Result<pb::Endpoint, Refusal> {
        let new = self.spec.clone().unwrap_or_default();
        let old = engine.endpoints.find(&new.name.parse()?)?.clone();
        let edited = Endpoint::parse(
            with_fields("EndpointSpec", &old.spec, &new, &self.fields)?,
            old.secret.clone(),
            old.created_at,
        )?;
        Ok(engine.put_endpoint(old.redefined(edited)))
    }
}

impl Command for pb::PauseEndpoint {
    type Reply = pb::Endpoint;

    fn decide(&self, engine: &mut Engine, _: &Caller) -> Result<pb::Endpoint, Refusal> {
        let endpoint = Endpoint::clone(engine.endpoints.find(&self.name.parse()?)?);
        Ok(engine.put_endpoint(Endpoint { paused: self.paused, ..endpoint }))
    }
}

impl Command for pb::RotateSecretRequest {
    type Reply = pb::Secret;

    fn decide(&self, engine: &mut Engine, _: &Caller) -> Result<pb::Secret, Refusal> {
        let mut endpoint = Endpoint::clone(engine.endpoints.find(&self.name.parse()?)?);
        let grace = if self.grace.is_empty() { DEFAULT_GRACE } else { parse_duration(&self.grace)? };
        endpoint.rotate(engine.signing_key(&self.secret)?, engine.now, instant::after(engine.now, grace))?;
        endpoint.written.iter_mut().for_each(|written| written.secret.clear());
        let secret = endpoint.secret.reveal();
        engine.store_endpoint(endpoint);
        Ok(secret)
    }
}

impl Command for pb::DeleteEndpoint {
    type Reply = pb::Endpoint;

    fn decide(&self, engine: &mut Engine, _: &Caller) -> Result<pb::Endpoint, Refusal> {
        let name = self.name.parse()?;
        let described = engine.describe_endpoint(engine.endpoints.find(&name)?);
        if let Some(user) =
            engine.timetable.tasks().find(|it| it.task.as_ref().is_ok_and(|task| task.target.endpoint() == Some(&name)))
        {
            return Err(Refusal::Conflict(format!(
                "endpoint `{name}` is used by `{}`; edit its tasks first",
                user.name
            )));
        }
        engine.check_endpoint_is_idle(&name)?;
        engine.delete_endpoint(&name);
        Ok(described)
    }
}

impl Command for pb::GetSecret {
    type Reply = pb::Secret;

    fn decide(&self, engine: &mut Engine, _: &Caller) -> Result<pb::Secret, Refusal> {
        Ok(engine.endpoints.find(&self.name.parse()?)?.secret.reveal())
    }
}

impl Command for pb::GetEndpoint {
    type Reply = pb::Endpoint;

    fn decide(&self, engine: &mut Engine, _: &Caller) -> Result<pb::Endpoint, Refusal> {
        Ok(engine.describe_endpoint(engine.endpoints.find(&self.name.parse()?)?))
    }

    fn is_binding(&self) -> bool {
        false
    }
}

impl Command for pb::ListEndpoints {
    type Reply = pb::ListEndpointsResponse;

    fn decide(&self, engine: &mut Engine, _: &Caller) -> Result<Self::Reply, Refusal> {
        let from = optional::<EndpointName>(&self.after)?.map_or(Bound::Unbounded, Bound::Excluded);
        let endpoints = engine.endpoints.by_name.range((from, Bound::Unbounded)).take(self.limit as usize);
        let endpoints = endpoints.map(|(_, endpoint)| engine.describe_endpoint(endpoint)).collect();
        Ok(pb::ListEndpointsResponse { endpoints, next_page: String::new() })
    }

    fn is_binding(&self) -> bool {
        false
    }
}

impl Engine {
    pub(super) fn check_endpoint_is_idle(&self, name: &EndpointName) -> Result<(), Refusal> {
        // A task's run is in no lane while it waits for its jitter, its parents or its turn.
        let is_its = |run: &&Run| run.state == State::Waiting && run.target.endpoint() == Some(name);
        match self.runs_to(name).max(self.runs.iter().filter(is_its).count() as u64) {
            0 => Ok(()),
            runs => Err(Refusal::Conflict(format!(
                "endpoint `{name}` has runs that have not ended ({runs}); wait for them, or cancel them first"
            ))),
        }
    }

    pub(super) fn delete_endpoint(&mut self, name: &EndpointName) {
        self.endpoints.by_name.remove(name);
        self.turn.changes.endpoints.insert(name.clone(), None);
        self.drop_limit(&Scope::Endpoint(name.clone()));
    }

    fn put_endpoint(&mut self, endpoint: Endpoint) -> pb::Endpoint {
        let described = self.describe_endpoint(&endpoint);
        self.store_endpoint(endpoint);
        described
    }

    fn describe_endpoint(&self, endpoint: &Endpoint) -> pb::Endpoint {
        pb::Endpoint {
            waiting_runs: self.lanes.len_to(Destination::Endpoint(endpoint.name.clone())),
            running_runs: self.endpoints.requests(&endpoint.name) as u32,
            ..endpoint.describe(self.now)
        }
    }
}
