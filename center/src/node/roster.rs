//! What one node knows of the others, and of who has which app.
//!
//! A roster only says who should try. Epochs decide who may write, so a wrong one costs time and nothing else.

use std::{collections::BTreeMap, time::Duration};

use tierce_proto::{self as pb, node::State};

use super::spread::spread;
use crate::{
    model::{AppName, NodeId},
    store::{self, Claim, Member, Store},
};

/// The time between one roll call and the next.
pub const BEAT: Duration = Duration::from_millis(250);
/// How long a node may be silent before it is lost.
pub const NODE_LEASE: Duration = Duration::from_secs(3);
/// A node that has been silent for this long is sent nothing, which could only end in doubt.
const LATE: Duration = Duration::from_secs(1);
const FORGOTTEN: Duration = Duration::from_secs(10 * 60);

#[derive(Clone)]
pub struct Roster {
    /// What this node says of itself at its next beat.
    pub me: Member,
    others: BTreeMap<NodeId, Other>,
    apps: BTreeMap<AppName, Place>,
    /// When the last roll call that succeeded began, on the monotonic clock.
    called_at: Option<Duration>,
    /// While this node is skewed: the last that it saw with a sound clock, and when.
    sound: Option<(NodeId, Duration)>,
}

#[derive(Clone)]
struct Other {
    member: Member,
    /// Only time in which this node could have heard it counts.
    silence: Duration,
    /// Until it has been seen to beat, its row may be a copy, and its address that of another center's node.
    has_beaten: bool,
}

#[derive(Clone)]
struct Place {
    /// Its owner is one that is not lost.
    claim: Claim,
    planned: Option<NodeId>,
}

/// What a node should do about an app.
#[derive(Clone, Copy, PartialEq)]
pub enum Duty {
    /// Schedule it, loading it if need be.
    Own {
        seen_epoch: u64,
    },
    /// Stop scheduling it, and then release it.
    HandOver,
    None,
}

impl Roster {
    pub fn new(me: Member) -> Self {
        Self { me, others: BTreeMap::new(), apps: BTreeMap::new(), called_at: None, sound: None }
    }

    /// Beats, deals with the nodes that have not, and plans where each app goes.
    pub async fn call_roll(&mut self, store: &Store, monotonic: Duration) -> Result<(), store::Error> {
        self.me.beat += 1;
        let roll = store.call_roll(&self.me).await?;
        let mut others = BTreeMap::new();
        for member in roll.members.into_iter().filter(|member| member.id != self.me.id) {
            let mut other = self.observe(member, monotonic);
            let (id, is_lost) = (other.member.id.clone(), other.member.node.state() == State::Lost);
            if other.silence >= FORGOTTEN || self.succeeds(&other.member) {
                store.declare_lost(&other.member).await?;
                store.forget_node(&id).await?;
                continue;
            }
            if is_lost {
                // It may have thawed for just long enough to begin another.
                store.end_transactions(&id).await?;
            } else if other.silence >= NODE_LEASE && store.declare_lost(&other.member).await? {
                tracing::warn!(node = %id, address = %other.member.node.address, "a node is lost");
                other.member.node.set_state(State::Lost);
            }
            others.insert(id, other);
        }
        (self.others, self.called_at) = (others, Some(monotonic));
        self.note_sound_clock(monotonic);
        self.plan(roll.claims);
        Ok(())
    }

    fn observe(&self, member: Member, monotonic: Duration) -> Other {
        let waited = self.called_at.map_or(Duration::ZERO, |then| monotonic.saturating_sub(then).min(2 * BEAT));
        match self.others.get(&member.id).filter(|known| known.member.beat == member.beat) {
            Some(known) => Other { member, silence: known.silence + waited, has_beaten: known.has_beaten },
            None => Other { member, silence: Duration::ZERO, has_beaten: self.called_at.is_some() },
        }
    }

    /// A node that has just bound a port knows that the one which had it is gone.
    fn succeeds(&self, member: &Member) -> bool {
        let (mine, theirs) = (&self.me.node, &member.node);
        self.called_at.is_none() && (&mine.host, &mine.address) == (&theirs.host, &theirs.address)
    }

    fn note_sound_clock(&mut self, monotonic: Duration) {
        let is_skewed = |member: &Member| member.node.state() == State::Skewed;
        let live = self.members().find(|member| member.node.state() == State::Live);
        let sound = live.map(|member| (member.id.clone(), monotonic)).or(self.sound.clone());
        // If that one is skewed now too, it is the database's clock that has moved.
        self.sound = sound.filter(|(id, seen_at)| {
            let is_sound = !self.others.get(id).is_some_and(|other| is_skewed(&other.member));
            is_skewed(&self.me) && is_sound && monotonic < *seen_at + FORGOTTEN
        });
    }

    fn plan(&mut self, claims: Vec<(AppName, Claim)>) {
        let mut claims = BTreeMap::from_iter(claims);
        for claim in claims.values_mut() {
            claim.owner.take_if(|owner| self.is_lost(owner));
        }
        let owners: Vec<_> = claims.values().map(|claim| claim.owner.as_ref()).collect();
        let planned: Vec<_> = spread(&self.eligible(), &owners).into_iter().map(Option::<&NodeId>::cloned).collect();
        self.apps =
            claims.into_iter().zip(planned).map(|((app, claim), planned)| (app, Place { claim, planned })).collect();
    }

    /// The nodes that may own apps. A clock that is far off would fire early or not at all, so those are a last
    /// resort, once a node with a sound one has had ten minutes to come back.
    fn eligible(&self) -> Vec<&NodeId> {
        let in_state = |state| self.members().filter(move |member| member.node.state() == state);
        let state =
            if self.sound.is_some() || in_state(State::Live).next().is_some() { State::Live } else { State::Skewed };
        in_state(state).map(|member| &member.id).collect()
    }

    fn members(&self) -> impl Iterator<Item = &Member> {
        self.others.values().map(|other| &other.member).chain([&self.me])
    }

    pub fn duties(&self) -> impl Iterator<Item = (&AppName, Duty)> {
        let me = Some(&self.me.id);
        self.apps.iter().map(move |(app, Place { claim, planned })| {
            match (claim.owner.as_ref(), planned.as_ref() == me) {
                (owner, true) if owner.is_none() || owner == me => (app, Duty::Own { seen_epoch: claim.epoch }),
                (owner, _) if owner == me => (app, Duty::HandOver),
                _ => (app, Duty::None),
            }
        })
    }

    /// Whether what one node does for all, such as pruning, falls to this one.
    pub fn leads(&self) -> bool {
        self.eligible().into_iter().min() == Some(&self.me.id)
    }

    pub fn apps(&self) -> impl Iterator<Item = &AppName> {
        self.apps.keys()
    }

    pub fn epoch(&self, app: &AppName) -> Option<u64> {
        self.apps.get(app).map(|place| place.claim.epoch)
    }

    /// The node that has the app, or is about to take it.
    pub fn owner(&self, app: &AppName) -> Option<&NodeId> {
        self.apps.get(app).and_then(|place| place.claim.owner.as_ref().or(place.planned.as_ref()))
    }

    pub fn is_lost(&self, node: &NodeId) -> bool {
        *node != self.me.id && self.others.get(node).is_none_or(|other| other.member.node.state() == State::Lost)
    }

    /// The other nodes that are beating on time.
    pub fn beating(&self) -> impl Iterator<Item = &Member> {
        let on_time = self.others.values().filter(|other| other.has_beaten && other.silence < LATE);
        on_time.map(|other| &other.member).filter(|member| member.node.state() != State::Lost)
    }

    /// Whether no other node can yet have found this one silent.
    pub fn is_fresh(&self, monotonic: Duration) -> bool {
        self.called_at.is_some_and(|then| monotonic < then + NODE_LEASE - 2 * BEAT)
    }

    pub fn describe(&self) -> Vec<pb::Node> {
        let describe = |member: &Member| {
            let apps = self.apps.values().filter(|place| place.claim.owner.as_ref() == Some(&member.id)).count();
            pb::Node { id: member.id.to_string(), apps: apps as u32, ..member.node.clone() }
        };
        let mut nodes: Vec<_> = self.members().map(describe).collect();
        nodes.sort_by(|a, b| a.id.cmp(&b.id));
        nodes
    }
}
