use std::{collections::BTreeMap, sync::Arc};

use tierce_proto as pb;

use super::Engine;
use crate::model::{Destination, Endpoint, EndpointName, Map, Refusal, Set, SigningKey, limits};

/// An app's endpoints, and the requests under way to each.
#[derive(Default)]
pub struct Endpoints {
    pub by_name: BTreeMap<EndpointName, Arc<Endpoint>>,
    requests: Map<EndpointName, usize>,
    all_requests: usize,
}

impl Endpoints {
    pub fn find(&self, name: &EndpointName) -> Result<&Arc<Endpoint>, Refusal> {
        self.by_name.get(name).ok_or_else(|| {
            let (known, advice) =
                (self.by_name.keys().map(EndpointName::as_str), "create it, or give a URL that starts with https://");
            Refusal::unknown(format!("there is no endpoint `{name}`"), name.as_str(), known, advice)
        })
    }

    pub fn requests(&self, name: &EndpointName) -> usize {
        self.requests.get(name).copied().unwrap_or(0)
    }

    pub fn count_request(&mut self, name: &EndpointName, change: isize) {
        let requests = self.requests.entry(name.clone()).or_default();
        *requests = requests.saturating_add_signed(change);
        self.all_requests = self.all_requests.saturating_add_signed(change);
    }

    pub fn has_room(&self, endpoint: &Endpoint) -> bool {
        let requests = self.requests(&endpoint.name);
        requests == 0 || requests < endpoint.spec.concurrency as usize && self.all_requests < limits::REQUESTS_PER_APP
    }

    pub fn check_room_for(&self, more: usize) -> Result<(), Refusal> {
        let most = limits::ENDPOINTS_PER_APP;
        if self.by_name.len() + more > most {
            return Err(Refusal::Conflict(format!(
                "the app would be over the limit of {most} endpoints, one for each origin; use another app"
            )));
        }
        Ok(())
    }
}

impl Engine {
    /// Where a run goes: to one of the app's endpoints, or for an alert to its channel.
    pub(super) fn endpoint(&self, name: &EndpointName) -> Option<&Arc<Endpoint>> {
        self.endpoints.by_name.get(name).or_else(|| Some(&self.alerts.watches.get(name)?.channel.endpoint))
    }

    /// How many runs are waiting for it or under way, apart from those behind another of their subject.
    pub(super) fn runs_to(&self, name: &EndpointName) -> u64 {
        self.lanes.len_to(Destination::Endpoint(name.clone())) + self.endpoints.requests(name) as u64
    }

    /// Makes the endpoints for origins that have none yet. It makes none if it refuses, so call it after all other checks.
    pub(super) fn provide_endpoints<'a>(
        &mut self,
        names: impl IntoIterator<Item = &'a EndpointName>,
    ) -> Result<(), Refusal> {
        let missing: Set<_> = names.into_iter().filter(|&name| self.endpoint(name).is_none()).collect();
        self.endpoints.check_room_for(missing.len())?;
        let mut made = Vec::new();
        for name in missing {
            let Some(origin) = name.origin() else { return self.endpoints.find(name).map(drop) };
            let spec = pb::EndpointSpec { name: name.to_string(), url: origin.to_owned(), ..Default::default() };
            made.push(Endpoint::parse(spec, self.new_signing_key(), self.now)?);
        }
        made.into_iter().for_each(|endpoint| self.store_endpoint(endpoint));
        Ok(())
    }

    pub(super) fn store_endpoint(&mut self, endpoint: Endpoint) {
        self.turn.changes.endpoints.insert(endpoint.name.clone(), Some(endpoint.record()));
        self.endpoints.by_name.insert(endpoint.name.clone(), Arc::new(endpoint));
    }

    /// The secret that was given, or else a new one.
    pub(super) fn signing_key(&mut self, given: &str) -> Result<SigningKey, Refusal> {
        if given.is_empty() { Ok(self.new_signing_key()) } else { SigningKey::parse(given) }
    }

    pub(super) fn new_signing_key(&mut self) -> SigningKey {
        SigningKey(self.entropy.bytes().into())
    }
}
