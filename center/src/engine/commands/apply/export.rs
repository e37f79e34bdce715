use tierce_proto as pb;

use crate::{
    engine::{Command, Engine},
    model::{CENTER, Caller, Refusal},
};

/// Tasks are read from the store, a page at a time.
impl Command for pb::ExportApp {
    type Reply = pb::DefinitionSet;

    fn decide(&self, engine: &mut Engine, _: &Caller) -> Result<pb::DefinitionSet, Refusal> {
        let app = engine.pause().filter(|_| engine.app.as_str() != CENTER).map(|pause| pb::AppDefinition {
            name: engine.app.to_string(),
            paused: Some(true),
            paused_until: pause.until.map(|until| until.to_string()).unwrap_or_default(),
        });
        let endpoints = engine.endpoints.by_name.values().filter(|endpoint| !endpoint.is_as_made());
        Ok(pb::DefinitionSet {
            apps: Vec::from_iter(app),
            calendars: engine.calendars.0.values().map(|calendar| calendar.spec.clone()).collect(),
            endpoints: endpoints.map(|endpoint| endpoint.definition()).collect(),
            tasks: Vec::new(),
            limits: engine.throttles.limits.iter().map(|(scope, limit)| limit.spec(&engine.app, scope)).collect(),
        })
    }

    fn is_binding(&self) -> bool {
        false
    }
}
