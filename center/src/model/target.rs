use std::{str::FromStr, sync::Arc};

use super::{EndpointName, HttpTarget, Refusal, Signature};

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

/// What the runs of one lane wait for.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum LaneName {
    Handler(Signature),
    Endpoint(EndpointName),
}

impl Target {
    pub fn lane(&self) -> LaneName {
        match self {
            Self::Handler(binding) => LaneName::Handler(binding.handler.clone()),
            Self::Http(http) => LaneName::Endpoint(http.endpoint.clone()),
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

impl LaneName {
    pub fn as_str(&self) -> &str {
        match self {
            Self::Handler(handler) => handler.as_str(),
            Self::Endpoint(endpoint) => endpoint.as_str(),
        }
    }
}

/// An endpoint's name has a slash where a signature cannot.
impl FromStr for LaneName {
    type Err = Refusal;

    fn from_str(text: &str) -> Result<Self, Refusal> {
        Signature::parse(text, &[]).map(Self::Handler).or_else(|_| text.parse().map(Self::Endpoint))
    }
}
