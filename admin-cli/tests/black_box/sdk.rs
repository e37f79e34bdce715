//! The SDK inside an app's own process.

use std::future;

use futures_util::future::join_all;
use tierce_proto::{TaskRequest, tasks_client::TasksClient};
use tierce_rig::until;
use tierce_sdk::{Client, Error, Handler, Submission, Worker};
use tonic::Code;
use tonic::transport::Server;
use tonic::transport::server::TcpIncoming;
use tonic_health::pb::HealthCheckRequest;
use tonic_health::pb::health_client::HealthClient;

use crate::support::{Scene, story};

fn echo(text: impl ToString) -> Submission {
    Submission::new("probe.echo").arg(text.to_string())
}

#[test]
pub fn a_batch_is_answered_in_order_and_each_key_runs_once() {
    let (scene, _worker) = Scene::staffed("");
    let client = Client::with_connection("shop", scene.connection());
    let submit = |keys: Vec<usize>| {
        scene.runtime.block_on(client.submit_batch(keys.iter().map(|key| echo(key).key(key.to_string())))).unwrap()
    };

    let first = submit((0..1000).collect());
    let second = submit(vec![999, 1000, 1000]);

    assert!(first.iter().all(|run| !run.duplicate));
    assert_eq!(second.iter().map(|run| run.duplicate).collect::<Vec<_>>(), [true, false, true]);
    assert_eq!([&second[0].id, &second[2].id], [&first[999].id, &second[1].id]);
    scene.until_idle();
    let runs = scene.runs();
    assert_eq!(runs.len(), 1001);
    for (index, (run, submitted)) in runs.iter().zip(&first).enumerate() {
        assert_eq!((&run.id, &run.result), (&submitted.id, &format!("\"{index}\"")));
    }
    scene.audit();
}

#[test]
fn one_bad_submission_refuses_its_whole_batch() {
    let (scene, _worker) = Scene::staffed("");
    let client = Client::with_connection("shop", scene.connection());
    let batch = [echo("good").key("k"), Submission::new("probe.flaky").arg("many")];

    let error = scene.runtime.block_on(client.submit_batch(batch)).unwrap_err();

    assert!(matches!(&error, Error::Refused { code: Code::InvalidArgument, message } if message.contains("failures")));
    assert_eq!(scene.runs(), []);
    assert!(!scene.runtime.block_on(client.submit(echo("good").key("k"))).unwrap().duplicate);
}

#[test]
fn callers_that_race_with_one_key_get_one_run() {
    let (scene, _worker) = Scene::staffed("");
    let client = Client::with_connection("shop", scene.connection());
    let race = futures_util::future::try_join_all((0..64).map(|caller| client.submit(echo(caller).key("k"))));

    let answers = scene.runtime.block_on(race).unwrap();

    assert_eq!(answers.iter().filter(|answer| !answer.duplicate).count(), 1);
    assert!(answers.iter().all(|answer| answer.id == answers[0].id));
    scene.until_idle();
    assert_eq!(scene.runs().iter().map(story).collect::<Vec<_>>(), ["succeeded: succeeded"]);
}

#[test]
fn a_worker_shares_the_apps_own_server() {
    let scene = Scene::new("");
    let address = scene.runtime.block_on(async {
        let incoming = TcpIncoming::bind("127.0.0.1:0".parse().unwrap()).unwrap();
        let address = incoming.local_addr().unwrap();
        let double = Handler::new("math.double", |n: i64| async move { Ok(2 * n) });
        let worker = Worker::new("shop").handler(double).connection(scene.connection()).advertise(address);
        let (service, worker) = worker.mount().unwrap();
        let (_, own_service) = tonic_health::server::health_reporter();
        tokio::spawn(Server::builder().add_service(own_service).add_service(service).serve_with_incoming(incoming));
        tokio::spawn(worker.run_until(future::pending()));
        address
    });
    until("the worker to register", || scene.workers().iter().any(|worker| worker.address == address.to_string()));

    assert_eq!(scene.tierce("call shop/math.double 21").ok(), "42");
    let channel = tonic::transport::Channel::from_shared(format!("http://{address}")).unwrap();
    let channel = scene.runtime.block_on(channel.connect()).unwrap();
    scene.answer(HealthClient::new(channel).check(HealthCheckRequest::default()));
}

/// The center closes a connection that makes many requests before one with a token, and probes have none.
#[test]
fn a_crowd_of_first_calls_shares_one_probe() {
    let (scene, _worker) = Scene::staffed("");
    let tasks = TasksClient::new(scene.connection_to(format!("{0},{0}", scene.center.url())));
    let get = async |_| tasks.clone().get_task(TaskRequest { name: "shop/none".into() }).await.unwrap_err().code();
    let codes = scene.answer(async { Ok(tonic::Response::new(join_all((0..500).map(get)).await)) });
    assert_eq!(codes, [Code::NotFound; 500]);
}
