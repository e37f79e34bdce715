//! Runs that have just started, and so are on a sheet.

use tierce_center::{
    model::{LogChunk, State},
    store::RunFilter,
};
use tierce_proto as pb;

use crate::world::*;

pub async fn a_run_on_a_sheet_is_running_to_every_reader(mut world: World, url: Option<&str>) {
    world.ask(create("t", "manual=yes | script=1h ok")).await.unwrap();
    let keyed = pb::Submission { delay: "1s".into(), key: "k".into(), ..submission("1h ok", "") };
    let with_old_row = world.submit_one(keyed).await;
    world.wait("1s").await;
    let with_no_row = world.ask(trigger("t")).await.unwrap().id;
    let both = [with_old_row.clone(), with_no_row.clone()];

    // On their sheets, and then in the rows that a load makes of those.
    for (sheets, restarts) in [(2, true), (0, false)] {
        assert_eq!(world.rows(url, "tierce_sheets").await, sheets);
        let listed = async |filter| Vec::from_iter(world.list(filter, 1).await.into_iter().map(|run| run.id));
        let shop = || RunFilter { app: Some(world.app.clone()), ..Default::default() };
        assert_eq!(listed(RunFilter { state: Some(State::Running), ..shop() }).await, both);
        assert_eq!(listed(RunFilter { state: Some(State::Waiting), ..shop() }).await, [""; 0]);
        assert_eq!(listed(RunFilter { task: Some(task("t")), ..shop() }).await, [&*with_no_row]);
        assert_eq!(listed(RunFilter { key: Some("k".into()), ..shop() }).await, [&*with_old_row]);
        assert_eq!(listed(RunFilter { app: "mail".parse().ok(), ..shop() }).await, [""; 0]);
        assert_eq!(world.store.latest_runs(&[task("t")], 5).await.unwrap()[0].runs[0].state(), State::Running);
        for id in &both {
            let run = id.parse().unwrap();
            assert_eq!(story(&world.store.run(run).await.unwrap().unwrap()), "running: running");
            let chunks = vec![LogChunk { run, attempt: 1, offset: 0, lines: Vec::new() }];
            assert_eq!(world.store.own_chunks(&world.app, chunks).await.unwrap().len(), 1);
        }
        if restarts {
            world.away("0s").await;
        }
    }

    world.wait("1h").await;
    assert_eq!(Vec::from_iter(world.runs().await.iter().map(story)), ["succeeded: succeeded"; 2]);
    assert_eq!((world.entries().count(), world.rows(url, "tierce_live_runs").await), (2, 0));
}

pub async fn a_run_that_takes_long_gets_a_row(mut world: World, url: Option<&str>) {
    world.submit_one(submission("1h ok", "")).await;
    assert_eq!([world.rows(url, "tierce_sheets").await, world.rows(url, "tierce_live_runs").await], [1, 0]);
    world.wait("2s").await;
    assert_eq!([world.rows(url, "tierce_sheets").await, world.rows(url, "tierce_live_runs").await], [0, 1]);
}

/// The started runs' old rows say `waiting`, and the window then shrinks to before them.
#[tokio::test]
async fn no_page_brings_back_a_run_from_a_sheet() {
    let mut world = World::new().await;
    let work = |script, fields: pb::Submission| pb::Submission { args: submission(script, "").args, ..fields };
    let later = pb::Submission { delay: "1s".into(), ..submission("", "") };
    world.ask(submit(vec![work("50ms ok", later); 50])).await.unwrap();
    world.wait("1s").await;
    let urgent = pb::Submission { priority: "1h".into(), ..submission("", "") };
    world.ask(submit(vec![work("0s ok", urgent); 6000])).await.unwrap();
    world.wait("5s").await;
    assert_eq!((world.entries().count(), world.count(State::Succeeded).await), (6050, 6050));
    assert_eq!(world.ask(pb::GetAppRequest::default()).await.unwrap().waiting_runs, 0);
}

#[tokio::test]
async fn a_retried_run_is_no_longer_listed_as_parked() {
    let mut world = World::new().await;
    let id = world.submit_one(submission("0s permanent; 1h ok", "")).await;
    world.ask(retry(&id)).await.unwrap();
    assert_eq!(world.rows(None, "tierce_sheets").await, 1);
    assert_eq!([world.count(State::Parked).await, world.count(State::Running).await], [0, 1]);
}

#[tokio::test]
async fn a_damaged_sheet_stops_its_app_and_repeats_nothing() {
    let mut world = World::new().await;
    world.submit_one(submission("1h ok", "")).await;
    world.tamper(None, "UPDATE tierce_sheets SET body = x'ff'").await;
    let loaded = world.store.load_app(&world.app, &member("b").id, 1).await;
    assert_says(&loaded.err().unwrap().to_string(), "of tierce_sheets cannot be read");
}
