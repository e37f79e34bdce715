//! One grant, whoever races and whatever crashes, on every database.

use std::time::{Duration, SystemTime};

use tierce_rig::{Database, Receiver, Reply};
use tierce_sdk::{Callback, Decision};
use tokio::task::JoinSet;

use crate::support::{Scene, URI, on};

fn check_one_grant(flags: &str) {
    let (mut scene, at) = (Scene::new(flags), SystemTime::now());
    let mut callers = JoinSet::new();
    for _ in 0..100 {
        let ledger = scene.client().ledger().lease(Duration::from_secs(3600));
        callers.spawn_on(async move { ledger.prepare(URI, "Ké", at).await.unwrap() }, scene.runtime.handle());
    }
    let mut answers = scene.runtime.block_on(callers.join_all());
    answers.retain(|answer| !matches!(answer, Decision::Locked(_)));
    let Ok([Decision::Granted(ticket)]) = <[_; 1]>::try_from(answers) else { panic!("not exactly one grant") };

    scene.center.restart();

    let ledger = scene.client().ledger();
    let prepare = |key, at| scene.runtime.block_on(ledger.prepare(URI, key, at)).unwrap();
    assert!(matches!(prepare("Ké", at), Decision::Locked(_)));
    scene.runtime.block_on(ticket.complete()).unwrap();
    let microsecond = Duration::from_micros(1);
    assert!(matches!(prepare("Ké", at), Decision::Duplicate));
    assert!(matches!(prepare("Ké", at - microsecond), Decision::Outdated));
    for other_key in ["ké", "Ke", "Ké ", "Ké\0"] {
        assert!(matches!(prepare(other_key, at), Decision::Granted(_)), "{other_key:?}");
    }
    assert!(matches!(prepare("Ké", at + microsecond), Decision::Granted(_)));

    check_one_delivery(&scene, at);
}

/// The same rule, for callbacks that race with one subject and timestamp.
fn check_one_delivery(scene: &Scene, at: SystemTime) {
    let (client, receiver) = (scene.client(), Receiver::answering([Reply::body(200, b"\0\xff")]));
    let race = (0..100).map(|_| client.callback(Callback::to(receiver.url("/")).subject("Ké").timestamp(at)));
    scene.runtime.block_on(futures_util::future::try_join_all(race)).unwrap();

    scene.until_idle();

    let replies: Vec<_> = scene.runs().into_iter().flat_map(|run| run.attempts).map(|it| it.reply).collect();
    assert_eq!((receiver.requests().len(), replies), (1, vec![b"\0\xff".to_vec()]));
}

#[test]
fn a_hundred_callers_get_one_grant_which_survives_a_crash_on_sqlite() {
    check_one_grant("");
}

#[test]
fn a_hundred_callers_get_one_grant_which_survives_a_crash_on_postgres() {
    on(Database::postgres(), check_one_grant);
}

#[test]
fn a_hundred_callers_get_one_grant_which_survives_a_crash_on_mariadb() {
    on(Database::mariadb(), check_one_grant);
}

#[test]
fn a_hundred_callers_get_one_grant_which_survives_a_crash_on_mysql() {
    on(Database::mysql(), check_one_grant);
}
