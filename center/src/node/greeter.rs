//! Finds out which of the nodes that are up this one cannot reach.

use std::{sync::Arc, time::Duration};

use futures_util::future::join_all;
use tierce_proto as pb;
use tokio::time::sleep;

use super::Shared;
use crate::model::{Map, NodeId};

const BETWEEN_GREETINGS: Duration = Duration::from_secs(1);
/// A node that has died stops beating before it has failed this many.
const FAILURES: u32 = 3;

/// Never returns.
pub async fn run(shared: Arc<Shared>) {
    let mut failures = Map::<NodeId, u32>::default();
    loop {
        let greetings = {
            let view = shared.view.borrow();
            let peers = view.roster.beating().filter_map(|member| Some((member, view.peers.get(&member.id)?)));
            join_all(peers.map(|(member, peer)| {
                let (id, address, greeting) =
                    (member.id.clone(), member.node.address.clone(), peer.clone().greet(Default::default()));
                async move { greeting.await.err().map(|error| (id, address, error)) }
            }))
        };
        let (before, mut unreachable) = (std::mem::take(&mut failures), Vec::new());
        for (id, address, error) in greetings.await.into_iter().flatten() {
            let count = before.get(&id).map_or(1, |count| count.saturating_add(1));
            if count == FAILURES {
                tracing::warn!(node = %id, %address, "a node is up, but cannot be reached: {error}");
            }
            unreachable.extend((count >= FAILURES).then(|| pb::Unreachable { id: id.to_string(), address, error }));
            failures.insert(id, count);
        }
        shared.unreachable.send_replace(unreachable);
        sleep(BETWEEN_GREETINGS).await;
    }
}
