//! Receivers that misbehave.

use std::future;
use std::time::Duration;

use tierce_rig::{Port, Receiver, Reply, until};
use tierce_sdk::{Callback, Handler, Worker};

use crate::support::{Scene, assert_error, story};

const FLOOD: u64 = 100 << 20;

#[test]
fn a_receiver_that_hangs_resets_drips_or_talks_nonsense_costs_one_attempt() {
    let scene = Scene::new("");
    let endless = |status| Reply::Drip(format!("HTTP/1.1 {status} X\r\ncontent-length: 1000000\r\n\r\n").into());
    let short = || Reply::Raw("HTTP/1.1 200 OK\r\ncontent-length: 99\r\n\r\nok".into());
    let cases = [
        (Reply::Hang, "--timeout 2s", "timed_out", "timed out"),
        (Reply::Drip("HTTP/1.1 200 OK\r\nx-endless: ".into()), "--timeout 2s", "timed_out", "timed out"),
        (endless(200), "--timeout 2s --expect-text done", "timed_out", "timed out"),
        (endless(200), "--timeout 10m", "succeeded", ""),
        (endless(500), "--timeout 10m", "failed", "500"),
        (Reply::Reset, "", "failed", "reset"),
        (Reply::Raw(Vec::new()), "", "failed", "closed"),
        (Reply::Raw(b"\0\xff220 mail ready\r\n\r\n".into()), "", "failed", "invalid HTTP"),
        (short(), "--expect-text ok", "failed", "broke off"),
        (short(), "", "succeeded", ""),
    ];

    let sent = cases.map(|(reply, flags, attempt, error)| {
        let receiver = Receiver::answering([reply]);
        (scene.send(&receiver.url("/"), &format!("{flags} --tiers none")), attempt, error, receiver)
    });

    for (id, attempt, error, _receiver) in &sent {
        let state = if *attempt == "succeeded" { "succeeded" } else { "failed" };
        assert_error(&scene.until(id, &format!("{state}: {attempt}")), error);
    }
    assert!(!scene.center.process.log().contains("panic"));
}

#[test]
fn a_receiver_that_is_down_is_named_as_such() {
    let (scene, down) = (Scene::new(""), Port::reserve());
    let id = scene.send(&format!("http://{}/", down.address()), "--tiers 10ms");
    assert_error(&scene.until(&id, "parked: failed failed"), "Connection refused");
}

#[test]
fn a_callbacks_timeout_wins_over_its_endpoints() {
    let (scene, receiver) = (Scene::new(""), Receiver::answering([Reply::Hang]));
    scene.endpoint("erp", &receiver.url("/"), "--timeout 100ms");
    let callback = || Callback::to("erp").tiers("none");
    for (callback, limit) in [(callback(), "100ms"), (callback().timeout(Duration::from_millis(200)), "200ms")] {
        assert_error(&scene.until(&scene.callback(callback), "failed: timed_out"), limit);
    }
}

#[test]
fn replies_of_100_mb_leave_the_centers_memory_flat() {
    let scene = Scene::new("");
    let receiver = Receiver::scripted(|request, earlier| match earlier {
        0 => Reply::status(200),
        _ => Reply::Flood { status: request.text().parse().unwrap(), bytes: FLOOD },
    });
    scene.until(&scene.send(&receiver.url("/"), ""), "succeeded: succeeded");
    let before = scene.center.process.peak_rss_kib();

    for (flags, ending) in [
        ("--body 200", "succeeded: succeeded"),
        ("--body 500", "failed: failed"),
        ("--body 200 --expect-text xxx", "succeeded: succeeded"),
        ("--body 200 --expect-text done", "failed: failed"),
        ("--body 200 --expect-json code=0", "failed: failed"),
    ] {
        let run = scene.until(&scene.send(&receiver.url("/"), &format!("{flags} --tiers none")), ending);
        assert_eq!(run.attempts[0].reply, [b'x'; 2048]);
    }

    let growth = scene.center.process.peak_rss_kib() - before;
    assert!(growth << 10 < FLOOD / 4, "the center grew by {growth} KiB");
}

#[test]
fn ten_thousand_callbacks_to_an_endpoint_that_hangs_and_a_frozen_worker_hold_up_nobody_else() {
    let (scene, mut worker) = Scene::staffed("--worker-lease 10m");
    let (hanging, willing) = (Receiver::answering([Reply::Hang]), Receiver::willing());
    let double = Handler::new("math.double", |n: i64| async move { Ok(2 * n) });
    scene
        .runtime
        .spawn(Worker::new("bank").handler(double).connection(scene.connection()).run_until(future::pending()));
    until("the other app's worker", || scene.workers().iter().any(|worker| worker.app == "bank"));
    scene.endpoint("stuck", &hanging.url("/"), "--timeout 10m");

    worker.process.freeze();
    let frozen = scene.submit("probe.echo x");
    let flood = (0..10_000).map(|n| Callback::to("stuck").json(n));
    let stuck = scene.runtime.block_on(scene.client().callback_batch(flood)).unwrap();
    hanging.until_requests(100);

    let others = (0..100).map(|n| Callback::to(willing.url("/")).json(n));
    for run in scene.runtime.block_on(scene.client().callback_batch(others)).unwrap() {
        scene.until(&run.id, "succeeded: succeeded");
    }
    assert_eq!(scene.tierce("call bank/math.double 21").ok(), "42");

    assert_eq!(hanging.requests().len(), 100);
    let (last, app) = (scene.run(&stuck[9999].id), scene.app());
    assert_eq!(app.waiting_runs + app.running_runs, 10_001);
    assert!(story(&last) == "waiting:" && last.reason.contains("shop/stuck"), "{last:#?}");
    worker.process.thaw();
    scene.until(&frozen, "succeeded: succeeded");
}
