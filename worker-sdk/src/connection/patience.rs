use std::time::Duration;

/// How long a connection bears with a node that is silent.
#[derive(Clone, Copy)]
pub(super) struct Patience {
    /// A connection that has been quiet this long is pinged.
    pub ping_after: Duration,
    /// It is closed if the ping takes this long, which fails the calls under way.
    pub ping_deadline: Duration,
    /// For this long after an answer, the node is given calls without a probe.
    pub trust_for: Duration,
    pub probe_deadline: Duration,
    /// Whether to probe with no other URL to turn to. Dialling a load balancer again may lead to another node.
    pub probes_lone_url: bool,
}

impl Patience {
    /// A call that is given up leaves its outcome unknown, so this is slow to give up and quick to probe.
    pub const CLIENT: Self = Self {
        ping_after: Duration::from_secs(5),
        ping_deadline: Duration::from_secs(5),
        trust_for: Duration::from_secs(1),
        probe_deadline: Duration::from_secs(5),
        probes_lone_url: false,
    };

    /// A worker's calls are safe to repeat, and it must be at another node when that takes over a frozen one's apps.
    pub const WORKER: Self = Self {
        ping_after: Duration::from_secs(1),
        ping_deadline: Duration::from_secs(2),
        trust_for: Duration::from_secs(3),
        probe_deadline: Duration::from_secs(1),
        probes_lone_url: true,
    };
}
