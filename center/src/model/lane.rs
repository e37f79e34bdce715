use std::{fmt, str::FromStr};

use super::{EndpointName, Refusal, Signature};

/// What the runs of one lane wait for.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct LaneName {
    pub to: Destination,
    /// The tag of a [`Side`]; 0 for the main lane.
    pub side: u64,
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Destination {
    Handler(Signature),
    Endpoint(EndpointName),
}

/// A side lane, for runs that wait for something which the others of their handler or endpoint do not.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Side {
    pub level: Level,
    pub tag: u64,
}

/// What the runs of a lane have in common, each beside all that is above it. The numbers are stored.
#[derive(Clone, Copy, Debug, PartialEq, PartialOrd, prost::Enumeration)]
pub enum Level {
    /// Their handler or endpoint.
    Main = 0,
    /// Their task, their labels, and for a broadcast their worker.
    Kind = 1,
    /// The worker that they stick to.
    Worker = 2,
    /// Their group.
    Group = 3,
    /// Apart from the rest: they have a head start, and are not due yet.
    Early = 4,
}

impl Side {
    pub const EARLY: Self = Self { level: Level::Early, tag: 1 };

    pub fn shares_labels(self) -> bool {
        !matches!(self.level, Level::Main | Level::Early)
    }
}

/// A signature cannot start with `#`, and an endpoint's name has a slash where a signature cannot.
impl FromStr for LaneName {
    type Err = Refusal;

    fn from_str(text: &str) -> Result<Self, Refusal> {
        let side = text.strip_prefix('#').and_then(|rest| rest.split_once(' '));
        let (side, to) = side.and_then(|(tag, to)| Some((u64::from_str_radix(tag, 16).ok()?, to))).unwrap_or((0, text));
        let to =
            Signature::parse(to, &[]).map(Destination::Handler).or_else(|_| to.parse().map(Destination::Endpoint))?;
        Ok(Self { to, side })
    }
}

impl fmt::Display for LaneName {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        if self.side != 0 {
            write!(f, "#{:x} ", self.side)?;
        }
        match &self.to {
            Destination::Handler(handler) => f.write_str(handler.as_str()),
            Destination::Endpoint(endpoint) => f.write_str(endpoint.as_str()),
        }
    }
}
