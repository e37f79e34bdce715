use crate::schedule::{Invalid, nearest};

/// Why a request was turned down. It changed nothing, and the text says the cause and the next step.
#[derive(Clone, Debug, PartialEq, thiserror::Error)]
pub enum Refusal {
    #[error("{0}")]
    Invalid(String),
    #[error("{0}")]
    NotFound(String),
    #[error("{0}")]
    Exists(String),
    /// The request is well formed, but does not suit the state that it found.
    #[error("{0}")]
    Conflict(String),
    #[error("{0}")]
    Forbidden(String),
}

impl Refusal {
    /// Says that `missing`, then offers the known name nearest to `name`, or else `advice`.
    pub fn unknown<'a>(missing: String, name: &str, known: impl IntoIterator<Item = &'a str>, advice: &str) -> Self {
        Self::NotFound(match nearest(name, known) {
            Some(near) => format!("{missing}; did you mean `{near}`?"),
            None => format!("{missing}; {advice}"),
        })
    }

    pub fn not_a_page(list: &str) -> Self {
        Self::Invalid(format!("`page` is not the `next_page` of {list}; leave it out to start again"))
    }

    /// Names the part of the request that is at fault.
    pub fn at(mut self, place: impl std::fmt::Display) -> Self {
        let (Self::Invalid(text)
        | Self::NotFound(text)
        | Self::Exists(text)
        | Self::Conflict(text)
        | Self::Forbidden(text)) = &mut self;
        *text = format!("{place}: {text}");
        self
    }
}

impl From<Invalid> for Refusal {
    fn from(invalid: Invalid) -> Self {
        Self::Invalid(invalid.0)
    }
}
