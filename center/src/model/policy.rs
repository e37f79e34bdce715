use std::{fmt, str::FromStr, time::Duration};

use super::Refusal;
use crate::schedule::{parse_duration, quoted};

macro_rules! policy {
    ($(#[$doc:meta])* $name:ident, $what:literal, $($variant:ident = $word:literal),+) => {
        $(#[$doc])*
        #[derive(Clone, Copy, Debug, PartialEq)]
        pub enum $name {
            $($variant),+
        }

        impl $name {
            pub const WORDS: &[&str] = &[$($word),+];
        }

        impl FromStr for $name {
            type Err = Refusal;

            fn from_str(text: &str) -> Result<Self, Refusal> {
                match text.trim().to_ascii_lowercase().replace(['_', ' '], "-").as_str() {
                    $($word => Ok(Self::$variant),)+
                    _ => Err(Refusal::Invalid(format!(
                        "{} is not {}; use one of {}", quoted(text), $what, Self::WORDS.join(", ")
                    ))),
                }
            }
        }

        impl fmt::Display for $name {
            fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
                f.write_str(match self { $(Self::$variant => $word),+ })
            }
        }
    };
}

policy!(
    /// What a slot does while an earlier run of its task is active.
    Overlap, "an overlap policy", Skip = "skip", Queue = "queue", Replace = "replace", Allow = "allow"
);
policy!(
    /// Which slots run after a gap of over a minute.
    CatchUp, "a catch-up policy", Latest = "latest", All = "all", None = "none"
);

policy!(
    /// How a run's worker is chosen.
    Route, "a route", LeastBusy = "least-busy", RoundRobin = "round-robin", Random = "random", First = "first",
    Sticky = "sticky"
);
policy!(
    /// What follows the loss of a run's worker.
    OnLost, "a policy for lost workers", Tiers = "tiers", Hold = "hold"
);
policy!(
    /// How the tasks that one follows must end.
    On, "a way to end", Success = "success", Failure = "failure", Either = "either"
);

policy!(
    /// What is at the other end of a channel.
    ChannelKind, "a kind of channel", Webhook = "webhook", Email = "email", Slack = "slack", DingTalk = "dingtalk",
    Feishu = "feishu", WeCom = "wecom"
);

/// Reads the limit on one attempt. Empty and `none` mean that there is no limit.
pub fn parse_timeout(text: &str) -> Result<Option<Duration>, Refusal> {
    if text.is_empty() || text.trim().eq_ignore_ascii_case("none") {
        return Ok(None);
    }
    match parse_duration(text).map_err(|invalid| Refusal::from(invalid).at("timeout"))? {
        Duration::ZERO => Err(Refusal::Invalid("a timeout of zero would fail every attempt; write `none`".into())),
        timeout => Ok(Some(timeout)),
    }
}
