//! Sets and describes limits.

use tierce_proto as pb;

use super::Command;
use crate::{
    engine::Engine,
    model::{Caller, Limit, RecordKey, RecordKind, Refusal, Scope, Signature, limits, with_fields},
};

impl Command for pb::SetLimitRequest {
    type Reply = pb::Limit;

    fn decide(&self, engine: &mut Engine, _: &Caller) -> Result<pb::Limit, Refusal> {
        let new = self.spec.clone().unwrap_or_default();
        let scope = Scope::parse(&new)?;
        let limit = match engine.throttles.limits.get(&scope) {
            Some(old) if !self.fields.is_empty() => {
                Limit::parse(&with_fields("LimitSpec", &old.spec(&engine.app, &scope), &new, &self.fields)?)?
            }
            Some(_) => Limit::parse(&new)?,
            None => {
                let limit = Limit::parse(&new)?;
                engine.check_new_scope(&scope, self.force)?;
                limit
            }
        };
        engine.put_limit(&scope, Some(limit));
        Ok(engine.describe_limit(&scope, limit))
    }
}

impl Command for pb::DeleteLimitRequest {
    type Reply = pb::Limit;

    fn decide(&self, engine: &mut Engine, _: &Caller) -> Result<pb::Limit, Refusal> {
        let scope = Scope::parse(&self.spec.clone().unwrap_or_default())?;
        let unknown = || Refusal::NotFound(format!("{scope} has no limit; see `tierce limit list`"));
        let described = engine.describe_limit(&scope, *engine.throttles.limits.get(&scope).ok_or_else(unknown)?);
        engine.put_limit(&scope, None);
        Ok(described)
    }
}

impl Command for pb::ListLimitsRequest {
    type Reply = pb::ListLimitsResponse;

    fn decide(&self, engine: &mut Engine, _: &Caller) -> Result<Self::Reply, Refusal> {
        let limits = engine.throttles.limits.iter().map(|(scope, limit)| engine.describe_limit(scope, *limit));
        Ok(pb::ListLimitsResponse { limits: limits.collect() })
    }

    fn is_binding(&self) -> bool {
        false
    }
}

impl Engine {
    /// A limit on a misspelt name would limit nothing, and nobody would know.
    fn check_new_scope(&mut self, scope: &Scope, force: bool) -> Result<(), Refusal> {
        self.check_room_for(self.throttles.limits.len() + 1, limits::LIMITS_PER_APP, "limits")?;
        match scope {
            Scope::Task(task) => self.timetable.find(task).map(drop),
            Scope::Handler(handler) if !force => self.catalogue.find(&Signature::parse(handler, &[])?).map(drop),
            Scope::Endpoint(endpoint) => self.provide_endpoints([endpoint]),
            _ => Ok(()),
        }
    }

    pub(super) fn drop_limit(&mut self, scope: &Scope) {
        if self.throttles.limits.contains_key(scope) {
            self.put_limit(scope, None);
        }
    }

    fn put_limit(&mut self, scope: &Scope, limit: Option<Limit>) {
        self.store_limit(scope, limit);
        self.throttles.recount(self.runs.iter());
    }

    /// Leaves the running attempts to be counted again.
    pub(super) fn store_limit(&mut self, scope: &Scope, limit: Option<Limit>) {
        let old = match limit {
            Some(limit) => self.throttles.limits.insert(scope.clone(), limit),
            None => self.throttles.limits.remove(scope),
        };
        if old != limit {
            let spec = limit.map(|limit| limit.spec(&self.app, scope));
            self.turn.changes.put(RecordKey(RecordKind::Limit, scope.key()), spec.as_ref());
        }
    }

    fn describe_limit(&self, scope: &Scope, limit: Limit) -> pb::Limit {
        let (running, started) = self.throttles.usage(scope, limit, self.now);
        pb::Limit { spec: Some(limit.spec(&self.app, scope)), running, started }
    }
}
