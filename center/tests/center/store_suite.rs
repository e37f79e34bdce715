//! One suite, on SQLite, PostgreSQL and MariaDB.

mod logs;
mod records;
mod sheets;

use std::time::Duration;

use tierce_center::{
    model::{Decision, EntryState, RunId, State, instant},
    store::{EntryFilter, Error, Location, RunFilter, Store},
};
use tierce_proto as pb;
use tierce_rig::Database;

use crate::world::*;
use logs::logs_keep_start_and_end_and_go_with_their_runs;
use records::limits_calendars_chunks_and_side_lanes_read_back;
use sheets::{a_run_on_a_sheet_is_running_to_every_reader, a_run_that_takes_long_gets_a_row};

macro_rules! on_each_database {
    ($($test:ident),+) => {
        on_each_database!(@on sqlite, None::<Database>, $($test),+);
        on_each_database!(@on postgres, Some(Database::postgres()), $($test),+);
        on_each_database!(@on mariadb, Some(Database::mariadb()), $($test),+);
        on_each_database!(@on mysql, Some(Database::mysql()), $($test),+);
    };
    (@on $module:ident, $server:expr, $($test:ident),+) => {
        mod $module {
            use super::*;
            $(#[tokio::test]
            async fn $test() {
                let server = $server;
                let url = server.as_ref().map(Database::url);
                super::$test(World::on(url.as_deref(), 0).await, url.as_deref()).await;
            })+
        }
    };
}

on_each_database!(
    everything_reads_back_after_a_restart,
    an_engine_that_lost_its_epoch_writes_nothing,
    a_long_lane_is_served_in_order_and_listed_in_pages,
    more_tasks_than_a_page_all_load,
    runs_are_found_across_many_buckets,
    large_runs_are_stored_and_listed_whole,
    keys_are_bytes_and_outlast_history,
    pruning_takes_only_what_ended_long_ago,
    ledger_keys_are_bytes_and_only_settled_entries_are_pruned,
    callbacks_keep_their_bytes_endpoint_and_subject,
    limits_calendars_chunks_and_side_lanes_read_back,
    logs_keep_start_and_end_and_go_with_their_runs,
    a_run_on_a_sheet_is_running_to_every_reader,
    a_run_that_takes_long_gets_a_row,
    a_corrupt_row_stops_nothing_else,
    a_broken_constraint_is_told_from_a_failure
);

async fn everything_reads_back_after_a_restart(mut world: World, url: Option<&str>) {
    let odd = "'\"\\ \0 😀 é";
    let created = world.ask(create("T", &format!("at=2040-06-01T01:30:00.000001Z | description={odd}"))).await.unwrap();
    world.ask(create("t", "every=1h")).await.unwrap();
    world.ask(pause("t")).await.unwrap();
    world.ask(create("gone", "manual=yes")).await.unwrap();
    world.ask(delete("gone")).await.unwrap();
    let later = pb::Submission { delay: "1h".into(), ..submission("0s ok", "") };
    let runs =
        [later, submission("1h ok", ""), submission("0s permanent", ""), submission(&format!("0s ok {odd}"), "")];
    world.ask(submit(runs)).await.unwrap();
    let (app, runs) = (world.ask(pb::GetAppRequest::default()).await.unwrap(), world.runs().await);
    assert_eq!(
        runs.iter().map(story).collect::<Vec<_>>(),
        ["waiting:", "running: running", "parked: failed", "succeeded: succeeded"]
    );

    if let Some(url) = url {
        world.store = Store::open(&Location::parse(url, false).unwrap(), &member("a").id).await.unwrap();
    }
    world.away("0s").await;
    assert_eq!(world.ask(pb::GetAppRequest::default()).await.unwrap(), pb::App { epoch: 2, ..app });
    assert_eq!(world.runs().await, runs);
    let (first, more) = world.store.list_tasks(&[], None, 1).await.unwrap();
    assert_eq!((first[0].describe(START, &Default::default()), more), (created, true));
    let (second, more) = world.store.list_tasks(&[], Some(&first[0].name), 1).await.unwrap();
    assert_eq!((second[0].name.as_str(), second[0].is_paused(), more), ("shop/t", true, false));
    assert_eq!(world.ask(create("gone", "manual=yes")).await.unwrap().revision, 2);
}

async fn an_engine_that_lost_its_epoch_writes_nothing(mut world: World, _: Option<&str>) {
    let mut stale = world.crash().unwrap();
    world.restart().await;
    assert!(matches!(world.stale_turn(&mut stale, submit([submission("0s ok", "")])).await, Err(Error::EpochLost)));
    assert_eq!(world.runs().await, []);
}

async fn a_long_lane_is_served_in_order_and_listed_in_pages(mut world: World, url: Option<&str>) {
    // The runs then span two buckets of history.
    world.tamper(url, "UPDATE tierce_marks SET runs_made = 14000").await;
    world.restart().await;
    world.ask(create("t", "manual=yes | script=0s fail")).await.unwrap();
    let first = world.ask(trigger("t")).await.unwrap().id;
    let delayed = |delay: &str| pb::Submission { delay: delay.into(), ..submission("0s ok", "") };
    let late = world.ask(submit(vec![delayed("2s"); 4500])).await.unwrap().runs;
    let early = world.ask(submit(vec![delayed("1s"); 300])).await.unwrap().runs;
    world.wait("1s").await;
    world.away("1s").await;
    let last = world.ask(trigger("t")).await.unwrap().id;

    let ids = |runs: &[pb::Submitted]| runs.iter().map(|run| run.id.clone()).collect::<Vec<_>>();
    let entered: Vec<_> = world.entries().map(|entry| entry.run.clone()).collect();
    assert!(entered == [vec![first.clone()], ids(&early), ids(&late), vec![last.clone()]].concat());

    let shop = || RunFilter { app: Some("shop".parse().unwrap()), ..Default::default() };
    let listed = async |filter, size| world.list(filter, size).await.into_iter().map(|run| run.id).collect::<Vec<_>>();
    assert!(listed(shop(), 700).await == [vec![first.clone()], ids(&late), ids(&early), vec![last.clone()]].concat());
    assert_eq!(listed(RunFilter { task: Some(task("t")), ..shop() }, 1).await, [&*first, &*last]);
    assert_eq!(listed(RunFilter { state: Some(State::Failed), ..shop() }, 1).await, [&*first, &*last]);
    let a_second_in = Some(RunId::first_at(instant::after(START, Duration::from_secs(1))));
    assert_eq!(listed(RunFilter { from: a_second_in, ..shop() }, 50).await, [&*last]);
    assert_eq!(listed(RunFilter { before: a_second_in, task: Some(task("t")), ..shop() }, 50).await, [&*first]);
    assert!(listed(RunFilter { app: Some("Shop".parse().unwrap()), ..shop() }, 50).await.is_empty());
}

async fn runs_are_found_across_many_buckets(mut world: World, url: Option<&str>) {
    world.ask(create("t", "manual=yes")).await.unwrap();
    world.ask(create("rare", "manual=yes | script=0s fail")).await.unwrap();
    let rare = world.ask(trigger("rare")).await.unwrap().id;
    let hook = world.send_one(callback(HOOK, "0s 200")).await;
    let mut ids = Vec::new();
    for bucket in [0, 1, 2, 7, 8, 300] {
        world.tamper(url, &format!("UPDATE tierce_marks SET runs_made = {}", (bucket << 14) + 10)).await;
        world.away("1s").await;
        for _ in 0..2 {
            ids.push(world.ask(trigger("t")).await.unwrap().id);
        }
    }

    let shop = || RunFilter { app: Some("shop".parse().unwrap()), ..Default::default() };
    let listed = async |filter, size| world.list(filter, size).await.into_iter().map(|run| run.id).collect::<Vec<_>>();
    for (at, id) in ids.iter().enumerate() {
        let (of_task, id) = (|| RunFilter { task: Some(task("t")), ..shop() }, id.parse().ok());
        assert_eq!(listed(RunFilter { from: id, ..of_task() }, 50).await, ids[at..]);
        assert_eq!(listed(RunFilter { before: id, ..of_task() }, 50).await, ids[..at]);
    }
    let among = ["mail", "shop"].map(|app| app.parse().unwrap()).into();
    assert_eq!(
        listed(RunFilter { among, ..Default::default() }, 5).await,
        [&[rare.clone(), hook.clone()], &ids[..]].concat()
    );
    assert_eq!(listed(RunFilter { endpoint: format!("shop/{HOOK}").parse().ok(), ..shop() }, 1).await, [hook]);

    world.ask(edit("t", "script=1h ok")).await.unwrap();
    ids.push(world.ask(trigger("t")).await.unwrap().id);
    let outcomes = world.store.latest_runs(&[task("t"), task("none"), task("rare")], 6).await.unwrap();
    let runs = |at: usize| Vec::from_iter(outcomes[at].runs.iter().rev().map(|run| run.run_id.clone()));
    assert_eq!([runs(0), runs(1), runs(2)], [ids[7..].to_vec(), vec![], vec![rare]]);
    assert_eq!([0, 2].map(|at| outcomes[at].runs[0].state()), [State::Running, State::Failed]);
}

async fn more_tasks_than_a_page_all_load(mut world: World, _: Option<&str>) {
    (0..4100).for_each(|i| drop(world.send(create(&format!("{}{i}", ["a", "B"][i % 2]), "manual=yes"))));
    world.wait("0s").await;
    world.away("0s").await;
    assert_eq!(world.ask(pb::GetAppRequest::default()).await.unwrap().tasks, 4100);
}

async fn large_runs_are_stored_and_listed_whole(mut world: World, _: Option<&str>) {
    // Together they are more than MariaDB takes in one statement.
    let script = format!("0s ok {}", "x".repeat(250_000));
    world.ask(submit(vec![submission(&script, ""); 70])).await.unwrap();
    let runs = world.runs().await;
    assert_eq!(
        runs.iter().filter(|run| run.state() == State::Succeeded && run.args[0].len() == script.len() + 2).count(),
        70
    );
    assert_eq!(world.store.list_runs(&RunFilter::default(), 50).await.unwrap().0.len(), 12);
}

async fn keys_are_bytes_and_outlast_history(mut world: World, _: Option<&str>) {
    let longest = "é".repeat(127);
    let keyed = || {
        submit(
            ["k", "K", "k ", "ķ", "k\0", &longest, "k"]
                .map(|key| pb::Submission { key: key.into(), ..submission("0s ok", "") }),
        )
    };
    let duplicates = |response: pb::SubmitResponse| response.runs.iter().filter(|run| run.duplicate).count();
    let first = world.ask(keyed()).await.unwrap();
    assert_eq!(world.list(RunFilter { key: Some("K".into()), ..Default::default() }, 50).await[0].id, first.runs[1].id);
    assert_eq!((&first.runs[6].id, duplicates(first.clone())), (&first.runs[0].id, 1));

    world.away("167h").await;
    world.prune("1h").await;
    assert_eq!(world.runs().await, []);
    assert_eq!(duplicates(world.ask(keyed()).await.unwrap()), 7);
    world.away("1h").await;
    assert_eq!(duplicates(world.ask(keyed()).await.unwrap()), 1);
    world.away("168h").await;
    assert!(world.prune("1h").await);
}

async fn pruning_takes_only_what_ended_long_ago(mut world: World, _: Option<&str>) {
    world.ask(submit(vec![submission("0s ok", ""); 1100])).await.unwrap();
    world
        .ask(submit([submission("0s permanent", ""), submission("0s fail; 0s ok", "90m"), submission("0s fail", "1d")]))
        .await
        .unwrap();
    world.away("2h").await;
    world.prune("1h").await;
    let left: Vec<_> = world.runs().await.iter().map(story).collect();
    assert_eq!(left, ["parked: failed", "succeeded: failed succeeded", "waiting: failed"]);
}

async fn a_corrupt_row_stops_nothing_else(mut world: World, url: Option<&str>) {
    for name in ["bad", "good"] {
        world.ask(create(name, "every=2s")).await.unwrap();
    }
    let later = pb::Submission { delay: "1s".into(), ..submission("0s ok", "") };
    let bad_run = world.submit_one(later.clone()).await;
    let garbage = if url.is_some() { "'garbage'" } else { "x'ffffff'" };
    world.tamper(url, &format!("UPDATE tierce_tasks SET body = {garbage} WHERE name = 'shop/bad'")).await;
    world.tamper(url, &format!("UPDATE tierce_live_runs SET body = {garbage}")).await;
    let good_run = world.submit_one(later).await;
    world.away("2s").await;

    assert_eq!((world.slots("good").await.as_str(), world.slots("bad").await.as_str()), ("2:succeeded", ""));
    assert_eq!(story(&world.run(&good_run).await), "succeeded: succeeded");
    assert_eq!(world.ask(pb::GetAppRequest::default()).await.unwrap().broken_tasks, ["shop/bad"]);
    let shown = world.store.task(&task("bad")).await.unwrap().unwrap().describe(START, &Default::default());
    assert!(shown.error.starts_with("its stored definition cannot be used"));
    assert!(world.store.run(bad_run.parse().unwrap()).await.unwrap().unwrap().reason.contains("cannot be read"));

    world.ask(edit("bad", "call=job.run | script=0s ok | every=1s")).await.unwrap();
    world.wait("1s").await;
    assert_eq!(world.slots("bad").await, "3:succeeded");
}

async fn a_broken_constraint_is_told_from_a_failure(mut world: World, url: Option<&str>) {
    world.ask(create("first", "manual=yes")).await.unwrap();
    let mut engine = world.crash().unwrap();
    let check = match url {
        Some(_) => "ALTER TABLE tierce_tasks ADD CHECK (name = 'shop/first')",
        None => "CREATE UNIQUE INDEX one_each ON tierce_tasks (app)",
    };
    world.tamper(url, check).await;
    assert!(matches!(world.stale_turn(&mut engine, create("second", "manual=yes")).await, Err(Error::Rejected(_))));
    world.tamper(url, "DROP TABLE tierce_revisions").await;
    assert!(matches!(world.stale_turn(&mut engine, create("t", "manual=yes")).await, Err(Error::Failed(_))));
}

async fn ledger_keys_are_bytes_and_only_settled_entries_are_pruned(mut world: World, _: Option<&str>) {
    let longest = "é".repeat(250);
    let keys = ["K", "k", "k\0", "k ", &longest, "ķ"];
    for (i, key) in keys.into_iter().enumerate() {
        let granted = world.ask(prepare(key, 1)).await.unwrap();
        assert_eq!(granted.decision(), Decision::Granted, "{key:?}");
        if i > 0 {
            world.ask(pb::FinishTicket { ticket: granted.ticket, state: EntryState::Completed.into() }).await.unwrap();
        }
    }
    world.ask(pb::PrepareRequest { uri: "z".repeat(500), ..prepare(&longest, 1) }).await.unwrap();
    let listed = async |world: &World, state| {
        let (mut filter, mut keys) =
            (EntryFilter { uri_prefix: "erp:".into(), state, ..Default::default() }, Vec::new());
        loop {
            let (entries, more) = world.store.list_entries(&filter, 4).await.unwrap();
            keys.extend(entries.iter().map(|(_, key, _)| key.parts().1.to_owned()));
            filter.after = entries.last().map(|(app, key, _)| (app.clone(), key.clone()));
            if !more {
                return keys;
            }
        }
    };
    assert_eq!(listed(&world, None).await, keys);
    assert_eq!(listed(&world, Some(EntryState::Processing)).await, ["K"]);

    world.away("1h").await;
    assert_eq!(world.ask(prepare("k", 1)).await.unwrap().decision(), Decision::Duplicate);
    let now = world.now_on(0).wall;
    assert!(!world.store.prune_entries(instant::before(START, instant::TICK)).await.unwrap());
    assert!(world.store.prune_entries(now).await.unwrap());
    assert_eq!(listed(&world, None).await, ["K"]);
    world.wait("10s").await;
    assert_eq!(listed(&world, Some(EntryState::Unknown)).await, ["K"]);
}

async fn callbacks_keep_their_bytes_endpoint_and_subject(mut world: World, _: Option<&str>) {
    let mut first =
        pb::Callback { subject: "o'7 😀".into(), tiers: "1h".into(), ..callback(HOOK, "0s 500; 0s 200;") };
    first.request.as_mut().unwrap().body.extend(0..=255);
    let runs = world
        .ask(send([first.clone(), first.clone(), callback("https://other.example", "0s 200")]))
        .await
        .unwrap()
        .runs;
    world.away("2h").await;
    assert_eq!(world.requested()[2..], [&*runs[0].id, &*runs[1].id]);

    let filter = RunFilter {
        app: Some(world.app.clone()),
        endpoint: "shop/https://erp.example".parse().ok(),
        ..Default::default()
    };
    let listed = world.list(filter, 1).await;
    assert_eq!(listed.iter().map(story).collect::<Vec<_>>(), ["succeeded: failed succeeded", "waiting: failed"]);
    assert_eq!(listed[0].request.as_ref().unwrap().body, first.request.unwrap().body);
}
