use tierce_proto::{self as pb, DefinitionKind as Kind, change::Action};

use super::{
    Step,
    plan::{About, Planner, flag},
};
use crate::{
    engine::commands::endpoint::DEFAULT_GRACE,
    model::{Endpoint, EndpointName, Refusal, SigningKey, credentials, instant, limits},
};

/// One that is named by a URL may have credentials in that.
pub fn name(definition: &pb::EndpointDefinition) -> String {
    let name = definition.spec.as_ref().and_then(|spec| spec.name.parse::<EndpointName>().ok());
    name.map(|name| name.to_string()).unwrap_or_default()
}

impl Planner<'_> {
    pub fn plan_endpoint(&mut self, about: &About, definition: &pb::EndpointDefinition) -> Result<(), Refusal> {
        let (spec, now) = (definition.spec.clone().unwrap_or_default(), self.engine.now);
        let name: EndpointName = spec.name.parse()?;
        self.endpoints.insert(name.clone());
        let old = self.engine.endpoints.by_name.get(&name);
        let written =
            pb::Written { url: spec.url.clone(), headers: spec.headers.clone(), secret: definition.secret.clone() };
        let pb::Written { url, headers, secret } =
            self.secrets.resolve(&written, old.map(|old| old.credentials()).as_ref())?;
        let secret = (!secret.is_empty()).then(|| SigningKey::parse(&secret)).transpose()?;
        let needs_secret = old.is_none() && secret.is_none();
        let parsed = Endpoint::parse(pb::EndpointSpec { url, headers, ..spec }, SigningKey(Vec::new()), now)?;
        let mut new = old.map_or(parsed.clone(), |old| old.redefined(parsed));
        let was_paused = new.paused;
        new.paused = definition.paused.filter(|&paused| paused || !self.request.paused).unwrap_or(was_paused);
        let mut fields = Vec::from_iter((new.paused != was_paused).then(|| flag("paused", was_paused, new.paused)));
        let kept = new.written.take().filter(|_| written.secret.is_empty()).map(|old| old.secret);
        new.written = Some(pb::Written { secret: kept.unwrap_or(written.secret), ..written }.into());
        match (old, secret) {
            (Some(old), Some(secret)) if secret != old.secret => {
                new.rotate(secret, now, instant::after(now, DEFAULT_GRACE))?;
                let hidden = || vec![credentials::MASK.to_owned()];
                fields.push(pb::FieldChange { field: "secret".into(), old: hidden(), new: hidden() });
            }
            (None, Some(secret)) => new.secret = secret,
            _ => {}
        }
        if let Some(old) = old {
            fields
                .splice(..0, self.changed_fields("EndpointSpec", &old.spec, &new.spec, credentials::hide_in_endpoint));
        }
        if !fields.is_empty() || old.is_none_or(|old| old.written != new.written) {
            self.steps.push(Step::Endpoint { endpoint: new, needs_secret });
        }
        self.note(about, if old.is_some() { Action::Edit } else { Action::Create }, fields);
        Ok(())
    }

    pub fn check_endpoint(&mut self, name: &EndpointName) -> Result<(), Refusal> {
        let stored = &self.engine.endpoints.by_name;
        match (self.endpoints.contains(name), stored.contains_key(name), name.origin()) {
            (true, ..) | (_, true, Some(_)) => {}
            (_, true, None) if !self.request.prune => {}
            (_, false, Some(_)) => drop(self.origins.insert(name.clone())),
            _ => {
                let known = self.endpoints.iter().chain(stored.keys().filter(|_| !self.request.prune));
                let (missing, advice) =
                    (format!("there would be no endpoint `{name}`"), "define it too, or give a URL");
                return Err(Refusal::unknown(missing, name.as_str(), known.map(EndpointName::as_str), advice));
            }
        }
        Ok(())
    }

    /// Those that the center made stay, as the app's own callbacks may use them at any time.
    pub fn prune_endpoints(&mut self) {
        let stored = self.engine.endpoints.by_name.keys();
        for name in Vec::from_iter(stored.filter(|name| name.origin().is_none() && !self.endpoints.contains(*name))) {
            let about = About::pruned(Kind::Endpoint, name);
            self.check(&about, self.engine.check_endpoint_is_idle(name));
            self.note(&about, Action::Delete, Vec::new());
            self.steps.push(Step::DeleteEndpoint(name.clone()));
        }
    }

    pub fn check_room_for_endpoints(&self) -> Result<(), Refusal> {
        let stored = &self.engine.endpoints.by_name;
        let new = self.endpoints.iter().filter(|name| !stored.contains_key(*name)).count() + self.origins.len();
        self.engine.check_room_for(stored.len() + new, limits::ENDPOINTS_PER_APP, "endpoints")
    }
}
