//! The real node, on a database that turns some rows down.

use futures_util::future::join_all;
use tierce_center::{
    engine::Settings,
    model::{Caller, limits::PER_APP},
    node::{Guard, Node, Retention},
    schedule::Zone,
    store::{Location, Store},
};
use tierce_proto as pb;

use crate::world::*;

#[tokio::test]
async fn of_a_batch_that_fails_on_its_data_only_the_offender_is_refused() {
    let world = World::new().await;
    let poison = "CREATE TRIGGER poison BEFORE INSERT ON tierce_tasks WHEN new.name = 'shop/t13' \
                  BEGIN SELECT raise(ABORT, 'poisoned'); END";
    world.tamper(None, poison).await;
    let World { store, folder, .. } = world;
    store.close().await;
    drop(store);
    let store = Store::open(&Location::File(folder.path().join("tierce.db")), &member("a").id).await.unwrap();
    let node = Node::start(
        store,
        member("a"),
        Settings { zone: Zone::utc(), worker_lease: LEASE, per_app: PER_APP, tracer: None },
        Retention { runs: LEASE, ledger: None, audit: None },
        Guard::default(),
        Default::default(),
    )
    .await
    .unwrap();

    // On one thread, all of these are queued before the first turn that takes any.
    let names: Vec<_> = (0..40).map(|i| format!("{}/t{}", ["shop", "bank"][i % 2], i / 2)).collect();
    let replies = join_all(names.iter().map(async |name| {
        let spec = pb::TaskSpec { name: name.clone(), ..spec("", "manual=yes") };
        let request = pb::CreateTaskRequest { spec: Some(spec), force: true, ..Default::default() };
        node.ask_or_create(&name[..4].parse().unwrap(), &Caller::new("tester"), request).await
    }));
    let refused: Vec<_> =
        names.iter().zip(replies.await).filter_map(|(name, reply)| Some((name, reply.err()?.to_string()))).collect();

    assert!(
        matches!(&refused[..], [(name, cause)] if *name == "shop/t13" && cause.contains("poisoned")),
        "{refused:?}"
    );
    assert_eq!(node.store().list_tasks(&[], None, 100).await.unwrap().0.len(), 39);
    node.stop().await;
}
