use std::sync::Arc;

use super::{Destination, EndpointName, HttpTarget, Signature};

/// What a run calls.
#[derive(Clone, Debug)]
pub enum Target {
    Handler(Binding),
    Http(Arc<HttpTarget>),
}

/// A handler and its arguments, one JSON text each.
#[derive(Clone, Debug)]
pub struct Binding {
    pub handler: Signature,
    pub args: Vec<String>,
}

impl Target {
    pub fn destination(&self) -> Destination {
        match self {
            Self::Handler(binding) => Destination::Handler(binding.handler.clone()),
            Self::Http(http) => Destination::Endpoint(http.endpoint.clone()),
        }
    }

    pub fn binding(&self) -> Option<&Binding> {
        if let Self::Handler(binding) = self { Some(binding) } else { None }
    }

    pub fn handler(&self) -> Option<&Signature> {
        self.binding().map(|binding| &binding.handler)
    }

    pub fn http(&self) -> Option<&Arc<HttpTarget>> {
        if let Self::Http(http) = self { Some(http) } else { None }
    }

    pub fn endpoint(&self) -> Option<&EndpointName> {
        self.http().map(|http| &http.endpoint)
    }

    pub fn bytes(&self) -> usize {
        match self {
            Self::Handler(binding) => binding.args.iter().map(String::len).sum(),
            Self::Http(http) => prost::Message::encoded_len(&http.request),
        }
    }
}
