//! Callbacks on their tiers, and endpoints.

use std::time::Duration;

use tierce_center::model::State;
use tierce_proto as pb;

use crate::world::*;

/// The seconds between one request and the next.
fn waits(world: &World) -> Vec<f64> {
    world.receiver.journal.windows(2).map(|pair| (pair[1].began - pair[0].began).as_secs_f64()).collect()
}

fn assert_jittered(waits: &[f64], tiers: &[u32]) {
    assert_eq!(waits.len(), tiers.len());
    for (wait, &tier) in waits.iter().zip(tiers) {
        assert!((f64::from(tier)..=f64::from(tier) * 1.1).contains(wait), "{wait} s for a tier of {tier} s");
    }
}

async fn endpoint(world: &mut World, name: &str, concurrency: u32) {
    let spec = pb::EndpointSpec {
        name: format!("shop/{name}"),
        url: format!("https://{name}.example/hook"),
        concurrency,
        ..Default::default()
    };
    world.ask(pb::CreateEndpointRequest { spec: Some(spec), ..Default::default() }).await.unwrap();
}

#[tokio::test]
async fn a_callback_climbs_the_whole_default_gradient_through_crashes_then_parks() {
    let mut world = World::new().await;
    world.workers[0].is_alive = false;
    let id = world.send_one(callback(HOOK, "0s 503")).await;
    for _ in 0..30 {
        world.wait("25m").await;
        world.away("0s").await;
    }
    let (tiers, waits) = ([10, 10, 10, 30, 30, 60, 60, 300, 1800, 3600, 10_800, 21_600], waits(&world));
    assert_jittered(&waits, &tiers);
    assert!(waits.iter().sum::<f64>() > f64::from(tiers.iter().sum::<u32>()), "there was no jitter");
    let run = world.run(&id).await;
    assert_eq!((run.state(), run.attempts.len(), world.receiver.journal[0].began), (State::Parked, 13, Duration::ZERO));
    assert_eq!(
        (run.attempts[12].http_status, &*run.attempts[12].error, &*run.attempts[12].reply),
        (503, "HTTP 503", &b"\xff\0"[..])
    );
}

#[tokio::test]
async fn retry_after_only_lengthens_a_wait_within_an_hour_and_gone_parks_at_once() {
    let mut world = World::new().await;
    world.workers[0].is_alive = false;
    let id = world.send_one(callback(HOOK, "0s 429 1s; 0s 429 2m; 0s 503 9d; 0s 410")).await;
    world.wait("2h").await;
    assert_jittered(&waits(&world), &[10, 120, 3600]);
    assert_eq!(world.run(&id).await.state(), State::Parked);
}

#[tokio::test]
async fn a_request_that_a_crash_cuts_off_goes_again_and_costs_no_attempt() {
    let mut world = World::new().await;
    let id = world.send_one(pb::Callback { tiers: "none".into(), ..callback(HOOK, "5s 200") }).await;
    world.away("1s").await;
    world.wait("5s").await;
    assert_eq!(world.requested(), [&*id, &*id]);
    assert_eq!(story(&world.run(&id).await), "succeeded: succeeded");
}

#[tokio::test]
async fn an_endpoint_that_hangs_gets_its_bound_and_delays_no_other() {
    let mut world = World::new().await;
    endpoint(&mut world, "stuck", 3).await;
    let stuck = world.ask(send(vec![callback("stuck", "1h 200"); 10_000])).await.unwrap().runs;
    let (other, run) =
        (world.send_one(callback(HOOK, "0s 200")).await, world.submit_one(submission("0s ok", "")).await);
    assert_eq!((world.run(&other).await.state(), world.run(&run).await.state()), (State::Succeeded, State::Succeeded));
    assert_eq!(
        world.run(&stuck[9999].id).await.reason,
        "endpoint `shop/stuck` has as many requests under way as it may"
    );
    let shown = world.ask(pb::GetEndpoint { name: "shop/stuck".into() }).await.unwrap();
    assert_eq!((shown.running_runs, shown.waiting_runs), (3, 9997));
}

#[tokio::test]
async fn a_thousand_endpoints_are_all_served_after_a_restart() {
    let mut world = World::new().await;
    let later =
        |i| pb::Callback { delay: "1s".into(), ..callback(&format!("https://h{}.example/", i % 1000), "0s 200") };
    world.ask(send((0..3000).map(later))).await.unwrap();
    world.away("1s").await;
    assert_eq!(world.count(State::Succeeded).await, 3000);
}

#[tokio::test]
async fn a_paused_endpoint_holds_its_callbacks_and_says_so() {
    let mut world = World::new().await;
    endpoint(&mut world, "erp", 0).await;
    let pause = |paused| pb::PauseEndpoint { name: "shop/erp".into(), paused };
    world.ask(pause(true)).await.unwrap();
    let id = world.send_one(callback("shop/erp", "0s 200")).await;
    world.away("1d").await;
    assert_eq!(world.run(&id).await.reason, "endpoint `shop/erp` is paused");
    world.ask(pause(false)).await.unwrap();
    assert_eq!(story(&world.run(&id).await), "succeeded: succeeded");
}

#[tokio::test]
async fn only_what_an_operator_defined_is_trusted_with_the_inside() {
    let mut world = World::new().await;
    endpoint(&mut world, "erp", 0).await;
    world.send_one(callback("erp", "0s 200")).await;
    world.send_one(callback("HTTPS://ERP.example:443/hook", "0s 200")).await;
    let spec = pb::TaskSpec {
        name: "shop/t".into(),
        http: "https://erp.example/t".into(),
        body: "0s 200".into(),
        tiers: "1s".into(),
        ..Default::default()
    };
    world.ask(pb::CreateTaskRequest { spec: Some(spec), ..Default::default() }).await.unwrap();
    let seen: Vec<_> =
        world.receiver.journal.iter().map(|request| (&*request.endpoint, request.is_operators)).collect();
    assert_eq!(seen, [("shop/erp", true), ("shop/https://erp.example", false), ("shop/https://erp.example", true)]);
}

#[tokio::test]
async fn a_corrected_url_takes_an_endpoints_credentials_to_no_other_origin() {
    let mut world = World::new().await;
    endpoint(&mut world, "erp", 0).await;
    let id = world.send_one(callback("erp", "0s 410")).await;
    for (to, endpoint) in [
        ("https://erp.example/v2", "shop/erp"),
        ("https://other.example/", "shop/https://other.example"),
        ("erp", "shop/erp"),
    ] {
        let run = world.ask(pb::RetryRunRequest { to: to.into(), note: "moved".into(), ..retry(&id) }).await.unwrap();
        assert_eq!((&*run.endpoint, &*run.note), (endpoint, "retried by tester: moved"));
    }
    assert_eq!(world.requested().len(), 4);
}

#[tokio::test]
async fn both_secrets_sign_until_the_grace_ends() {
    let mut world = World::new().await;
    endpoint(&mut world, "erp", 0).await;
    let secret = async |world: &mut World| world.ask(pb::GetSecret { name: "shop/erp".into() }).await.unwrap().secret;
    let old = secret(&mut world).await;
    let new =
        world.ask(pb::RotateSecretRequest { name: "shop/erp".into(), ..Default::default() }).await.unwrap().secret;
    for away in ["23h", "1h"] {
        world.away(away).await;
        world.send_one(callback("erp", "0s 200")).await;
    }
    assert_eq!(world.receiver.journal.iter().map(|request| request.secrets).collect::<Vec<_>>(), [2, 1]);
    assert!(old != new && secret(&mut world).await == new);
}

#[tokio::test]
async fn a_bad_callback_is_refused_without_its_credentials_and_its_batch_stores_nothing() {
    let mut world = World::new().await;
    let with_header = |header: &str| {
        let request = pb::HttpRequest { to: HOOK.into(), headers: vec![header.into()], ..Default::default() };
        pb::Callback { request: Some(request), ..Default::default() }
    };
    for (bad, cause) in [
        (callback("erp.example/hook?token=hunter2", ""), "must start with http://"),
        (callback("ftp://bob:hunter2@erp.example", ""), "must start with http://"),
        (callback("https://bob:hunter2@/", ""), "malformed"),
        (callback("erp", ""), "there is no endpoint `shop/erp`"),
        (callback(HOOK, &"x".repeat(300_000)), "over the limit"),
        (with_header("Bearer hunter2"), "header 1: it is not `Name: value`"),
        (with_header("A: hunter2\r\nB: c"), "on one line"),
        (with_header("Webhook-Id: hunter2"), "sets `webhook-id` itself"),
        (pb::Callback { latest: true, ..callback(HOOK, "") }, "give --subject too"),
        (pb::Callback { timeout: "1h".into(), ..callback(HOOK, "") }, "10m at most"),
    ] {
        let refusal = world.ask(send([callback(HOOK, "0s 200"), bad])).await.unwrap_err();
        assert!(refusal.contains(cause) && !refusal.contains("hunter2"), "{refusal}");
    }
    assert_eq!(
        (world.runs().await, world.ask(pb::ListEndpoints { after: String::new(), limit: 9 }).await.unwrap().endpoints),
        (vec![], vec![])
    );
}
