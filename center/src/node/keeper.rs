//! Calls the roll at every beat, and starts and ends the apps' loops to suit it.

use std::{
    collections::BTreeMap,
    sync::{Arc, atomic::Ordering},
    time::Duration,
};

use jiff::SignedDuration;
use tierce_proto::{GreetRequest, node::State};
use tokio::time::{Instant, sleep_until};

use super::{
    App, Shared,
    app_loop::AppLoop,
    roster::{BEAT, Duty, NODE_LEASE, Roster},
};
use crate::{
    dispatch::Peer,
    model::{AppName, Map, NodeId},
    store,
};

const WIDEST_SKEW: Duration = Duration::from_secs(60);

/// What the keeper last made of the cluster.
#[derive(Clone)]
pub struct View {
    pub roster: Roster,
    /// The apps that have a loop on this node.
    pub owned: BTreeMap<AppName, App>,
    /// The nodes that are beating on time.
    pub peers: Map<NodeId, Peer>,
    /// The number of the last roll call that has ended.
    pub round: u64,
    /// Why that failed, if it did.
    pub failure: Option<store::Error>,
    /// Roll calls have failed for so long that the others will have taken this node's apps.
    pub is_cut_off: bool,
}

pub struct Keeper {
    shared: Arc<Shared>,
    view: View,
    failing_since: Option<Instant>,
}

impl View {
    pub fn new(roster: Roster) -> Self {
        Self { roster, owned: BTreeMap::new(), peers: Map::default(), round: 0, failure: None, is_cut_off: false }
    }

    pub fn check_not_cut_off(&self) -> Result<(), store::Error> {
        self.failure.clone().filter(|_| self.is_cut_off).map_or(Ok(()), Err)
    }
}

impl Keeper {
    pub fn new(shared: Arc<Shared>) -> Self {
        let view = shared.view.borrow().clone();
        Self { shared, view, failing_since: None }
    }

    /// Runs until the node stops, and then takes it off the roll.
    pub async fn run(mut self) {
        let (shared, mut began) = (self.shared.clone(), Instant::now());
        loop {
            tokio::select! {
                biased;
                () = shared.stop.cancelled() => break,
                () = shared.roll_wanted.notified() => {}
                // Alone on SQLite, nothing changes that this node does not know of.
                () = sleep_until(began + BEAT), if shared.store.is_shared() || self.view.failure.is_some() => {}
            }
            began = Instant::now();
            let _ = self.round().await;
        }
        // The others free the locks only of a node that has a row. If this fails, they find it lost a little later.
        let me = &self.view.roster.me.id;
        if shared.store.end_transactions(me).await.is_ok() {
            let _ = shared.store.forget_node(me).await;
        }
    }

    pub async fn round(&mut self) -> Result<(), store::Error> {
        let began = Instant::now();
        self.view.round = self.shared.rounds_begun.fetch_add(1, Ordering::SeqCst) + 1;
        // Before the roll, so that it shows what these loops did last.
        self.view.owned.retain(|_, app| !app.has_ended());
        let result = self.follow_roll().await;
        self.failing_since = result.is_err().then(|| self.failing_since.unwrap_or(began));
        let is_long = self.failing_since.is_some_and(|since| since.elapsed() >= NODE_LEASE);
        let is_cut_off = is_long && self.shared.store.is_shared();
        match (&result, self.view.is_cut_off, is_cut_off) {
            (Err(error), false, true) => tracing::error!("this node is cut off until the database is back: {error}"),
            (Ok(()), true, _) => tracing::info!("the database is back"),
            _ => {}
        }
        (self.view.failure, self.view.is_cut_off) = (result.clone().err(), is_cut_off);
        self.shared.view.send_replace(self.view.clone());
        if is_cut_off {
            self.shared.store.hang_up().await;
        }
        result
    }

    async fn follow_roll(&mut self) -> Result<(), store::Error> {
        // A node that cannot write must not beat, or it would keep its apps.
        self.shared.store.check_writer().await?;
        self.describe_myself().await?;
        let (shared, View { roster, owned, peers, .. }) = (&self.shared, &mut self.view);
        roster.call_roll(&shared.store, shared.clock.now().monotonic).await?;

        let mut known = std::mem::take(peers);
        peers.extend(roster.beating().filter_map(|member| {
            let peer = known
                .remove(&member.id)
                .or_else(|| Peer::new(&member.node.address, &member.secret, &member.certificate).ok());
            Some((member.id.clone(), peer?))
        }));

        let mut finished = Vec::new();
        for (app, duty) in roster.duties() {
            match (duty, owned.get(app)) {
                (Duty::Own { seen_epoch }, None) if !shared.leaving.is_cancelled() => {
                    owned.insert(app.clone(), AppLoop::spawn(app.clone(), seen_epoch, shared));
                }
                (Duty::HandOver | Duty::None, Some(running)) => running.hand_over(),
                (Duty::HandOver, None) => finished.push(app.clone()),
                _ => {}
            }
        }
        if !finished.is_empty() {
            shared.store.release_apps(&roster.me.id, &finished).await?;
            shared.roll_wanted.notify_one();
            for peer in peers.values() {
                shared.tasks.spawn(peer.clone().greet(GreetRequest { has_released: true }));
            }
        }
        Ok(())
    }

    async fn describe_myself(&mut self) -> Result<(), store::Error> {
        let Shared { clock, store, leaving, unreachable, .. } = &*self.shared;
        let (before, theirs, after) = (clock.now().wall, store.clock().await?, clock.now().wall);
        // The database read its clock somewhere in between, so only what lies outside is known to be skew.
        let skew = theirs.map_or(SignedDuration::ZERO, |theirs| theirs.min(after).max(before).duration_since(theirs));
        let me = &mut self.view.roster.me.node;
        me.skew = Some(prost_types::Duration { seconds: skew.as_secs(), nanos: skew.subsec_nanos() });
        me.unreachable = unreachable.borrow().clone();
        me.set_state(match skew.unsigned_abs() > WIDEST_SKEW {
            _ if leaving.is_cancelled() => State::Leaving,
            true => State::Skewed,
            false => State::Live,
        });
        Ok(())
    }
}
