//! Starting, probing and stopping a center.

use futures_util::stream;
use tierce_rig::{Cli, Database, Folder, Port};
use tonic::transport::Channel;
use tonic_health::pb::HealthCheckRequest;
use tonic_health::pb::health_check_response::ServingStatus;
use tonic_health::pb::health_client::HealthClient;
use tonic_reflection::pb::v1::ServerReflectionRequest;
use tonic_reflection::pb::v1::server_reflection_client::ServerReflectionClient;
use tonic_reflection::pb::v1::server_reflection_request::MessageRequest;
use tonic_reflection::pb::v1::server_reflection_response::MessageResponse;

use crate::support::{Scene, TIERCE};

#[test]
fn health_checks_need_no_token() {
    let scene = Scene::new("");
    assert_eq!(["/healthz", "/readyz"].map(|path| scene.center.get(path)), [Some(200); 2]);
    let channel = scene.runtime.block_on(Channel::from_shared(scene.center.url()).unwrap().connect()).unwrap();
    let health = scene.answer(HealthClient::new(channel).check(HealthCheckRequest::default()));
    assert_eq!(health.status(), ServingStatus::Serving);
}

#[test]
fn reflection_lists_the_services() {
    let scene = Scene::new("");
    let list = Some(MessageRequest::ListServices(String::new()));
    let requests = stream::iter([ServerReflectionRequest { message_request: list, host: String::new() }]);
    let mut answers = scene.answer(ServerReflectionClient::new(scene.connection()).server_reflection_info(requests));
    let answer = scene.runtime.block_on(answers.message()).unwrap().unwrap().message_response;

    let Some(MessageResponse::ListServicesResponse(list)) = answer else { panic!("{answer:?}") };
    for name in
        ["Access", "Apps", "Callbacks", "Ledger", "Runs", "Tasks", "Workers"].map(|name| format!("tierce.v1.{name}"))
    {
        assert!(list.service.iter().any(|service| service.name == name), "{name} is not in {list:?}");
    }
    assert!(list.service.iter().all(|service| !service.name.ends_with("TaskDispatcher")), "{list:?}");
}

#[test]
fn sigterm_stops_the_center_cleanly_and_costs_no_attempt() {
    let (mut scene, _worker) = Scene::staffed("");
    let id = scene.submit("probe.hold gate --tiers none");
    let mut watch = scene.center.cli().spawn(&format!("run watch {id}"));
    watch.until_it_prints("running");

    scene.center.process.terminate();

    assert_eq!(scene.center.process.wait().code(), Some(0));
    let log = scene.center.process.log();
    assert!(!["WARN", "ERROR", "panic"].iter().any(|word| log.contains(word)), "{log}");
    scene.journal.open("gate");
    scene.center.restart();
    assert!(watch.wait().success());
    scene.until(&id, "succeeded: succeeded");
    scene.audit();
}

#[test]
fn a_second_center_on_one_sqlite_file_is_refused() {
    let (scene, _worker) = Scene::staffed("");
    let (port, epoch) = (Port::reserve(), scene.app().epoch);

    let second = scene.tierce(&format!("serve --listen {}", port.address()));

    second.fails(1, &["another", scene.center.data_dir().to_str().unwrap()]);
    scene.until(&scene.submit("probe.echo x"), "succeeded: succeeded");
    assert_eq!(scene.app().epoch, epoch);
}

#[test]
fn a_taken_port_is_named() {
    let scene = Scene::new("");
    scene.tierce("serve --data-dir other").fails(1, &[&scene.center.address().to_string(), "--listen"]);
}

#[test]
fn bad_settings_are_refused() {
    let (home, port) = (Folder::create(), Port::reserve());
    let cli = Cli::new(TIERCE.as_ref(), &home, port.address());
    for (flags, name) in [
        ("--listen nowhere", "nowhere"),
        ("--database oracle://127.0.0.1/db", "postgres://"),
        ("--zone Europe/Pariss", "Europe/Paris"),
        ("--retention 30", "unit"),
        ("--worker-lease 10ms", "1s"),
        ("--ledger-retention 10ms", "1s"),
        ("--audit-retention 10ms", "1s"),
        ("--rate-limit 0", "--rate-limit"),
        ("--allow-callbacks-to 127.0.0/8", "127.0.0/8"),
    ] {
        cli.run(&format!("serve {flags}")).fails(2, &[name]);
    }
}

#[test]
fn a_password_that_postgres_refuses_is_reported_and_not_shown() {
    let (database, home, port) = (Database::postgres(), Folder::create(), Port::reserve());
    let url = format!("postgres://tierce:hunter2@{}/postgres", database.address());

    let output = Cli::new(TIERCE.as_ref(), &home, port.address()).with("TIERCE_DATABASE", url).run("serve");

    output.fails(1, &["password"]);
    assert!(!output.stderr.contains("hunter2"), "{output}");
}
