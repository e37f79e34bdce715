use std::fs;

use tierce_sdk::{
    Connection, Error, Handler, Worker,
    proto::{task_dispatcher_client::TaskDispatcherClient, *},
};
use tonic::{
    Code, Status,
    transport::{Server, server::TcpIncoming},
};

use crate::{
    center::{Center, ClosedPort, connection_to, soon},
    harness::*,
};

fn worker(connection: Connection) -> Worker {
    Worker::new("shop").bean(Probe::new()).connection(connection)
}

fn named(name: &str) -> Handler {
    Handler::new(name, |_: i64| async { Ok(()) })
}

#[tokio::test]
async fn a_worker_registers_its_handlers_under_a_new_id_and_secret() {
    let (first, second) = (Pair::start().await.registration, Pair::start().await.registration);
    assert_eq!((first.app.as_str(), first.capacity, first.epoch), ("shop", 256, 0));
    assert!(first.worker_id != second.worker_id && first.secret != second.secret);
    let repeat = first.handlers.iter().find(|handler| handler.method == "repeat").unwrap();
    let parameters: Vec<_> = repeat.parameters.iter().map(|p| format!("{}: {}", p.name, p.r#type)).collect();
    assert_eq!(parameters, ["text: string", "times: uint64", "fail: bool"]);
}

#[tokio::test]
async fn the_advertised_address_follows_the_settings() {
    for (listen, advertise, expected) in [
        ("", "", "127.0.0.1:*"),
        ("0.0.0.0:0", "", "127.0.0.1:*"),
        ("localhost:0", "", "127.0.0.1:*"),
        (":0", "worker.test", "worker.test:*"),
        ("", "worker.test:9000", "worker.test:9000"),
        ("", "http://[::1]:9000/", "[::1]:9000"),
    ] {
        let mut center = Center::start();
        let _worker = Running::start(worker(center.connection()).listen(listen).advertise(advertise));
        let address = center.registers.next().await.request.address;
        match expected.strip_suffix('*') {
            Some(host) => assert_ne!(address.strip_prefix(host).unwrap().parse::<u16>().unwrap(), 0),
            None => assert_eq!(address, expected),
        }
    }
}

#[tokio::test]
async fn a_worker_that_is_set_up_wrongly_says_so_and_calls_nobody() {
    let center = Center::start();
    let base = || worker(center.connection());
    for (worker, problem) in [
        (Worker::new("shop").connection(center.connection()), "no handlers"),
        (base().handler(named("a.b")).handler(named("a.b")), "`a.b(int64)` is defined twice"),
        (base().handler(named("settle")), "write `bean.method`"),
        (base().handler(named("a.b.c")), "write `bean.method`"),
        (base().handler(named(&format!("a.{}", "b".repeat(250)))), "over 255 bytes"),
        (base().handler(named("a.b").parameter_names(["x", "y"])), "2 parameter name"),
        (base().capacity(0), "from 1 to 50,000"),
        (base().capacity(50_001), "from 1 to 50,000"),
        (base().listen("everywhere"), "TIERCE_WORKER_LISTEN"),
        (base().listen(center.url.trim_start_matches("http://")), "cannot listen on 127.0.0.1:"),
        (base().advertise("9000"), "TIERCE_WORKER_ADVERTISE"),
        (base().advertise("worker.test:99999"), "TIERCE_WORKER_ADVERTISE"),
    ] {
        let error = Running::start(worker).ended().await.unwrap_err().to_string();
        assert!(error.contains(problem), "{error}");
    }
    assert!(center.registers.is_empty());
}

#[tokio::test]
async fn a_refusal_that_cannot_heal_ends_the_worker() {
    for (code, advice) in [
        (Code::Unauthenticated, "TIERCE_TOKEN"),
        (Code::FailedPrecondition, ""),
        (Code::InvalidArgument, ""),
        (Code::PermissionDenied, ""),
    ] {
        let mut center = Center::start();
        let worker = Running::start(worker(center.connection()));
        center.registers.next().await.fail(Status::new(code, "the reason"));
        let error = worker.ended().await.unwrap_err();
        assert!(matches!(error, Error::Refused { code: refused, .. } if refused == code), "{error}");
        assert!(error.to_string().contains("the reason") && error.to_string().contains(advice), "{error}");
    }
}

#[tokio::test]
async fn a_worker_started_before_its_center_waits_for_it_and_its_token() {
    let (port, dir) = (ClosedPort::new(), tempfile::tempdir().unwrap());
    let connection = Connection::builder().url(port.url()).data_dir(dir.path()).build().unwrap();
    let _worker = Running::start(worker(connection.clone()));
    let absent = workers_client::WorkersClient::new(connection).report(ReportRequest::default()).await.unwrap_err();
    assert_eq!(absent.code(), Code::Unavailable);

    let mut center = port.open();
    center.registers.next().await.fail(Status::unauthenticated("no token"));
    let second = center.registers.next().await;
    assert_eq!(second.authorization, None);
    fs::write(dir.path().join("admin.token"), "fresh\n").unwrap();
    second.fail(Status::unauthenticated("no token"));
    assert_eq!(center.registers.next().await.authorization.as_deref(), Some("Bearer fresh"));
}

#[tokio::test]
async fn a_worker_that_is_still_waiting_can_be_stopped() {
    let port = ClosedPort::new();
    soon(worker(connection_to(&port.url())).run_until(tokio::task::yield_now())).await.unwrap();
}

#[tokio::test]
async fn a_forgotten_worker_registers_again_as_itself_with_its_highest_call_and_outlasts_a_refusal() {
    let mut pair = Pair::start().await;
    pair.send_in(envelope(&pair.registration, 7, 4), starting([invoke("a", "quick")])).await.unwrap();
    for _ in 0..2 {
        let report = pair.center.reports.next().await.answer(ReportResponse { register_again: true, pull: false });
        assert_eq!((report.epoch, report.sequence), (7, 4));
        let again = pair.center.registers.next().await.fail(Status::failed_precondition("no route for now"));
        assert_eq!(again, RegisterRequest { epoch: 7, sequence: 4, ..pair.registration.clone() });
    }
}

#[tokio::test]
async fn a_mounted_worker_is_called_on_the_apps_own_server() {
    let mut center = Center::start();
    assert!(worker(center.connection()).mount().unwrap_err().to_string().contains("its server's port"));

    let incoming = TcpIncoming::bind(([127, 0, 0, 1], 0).into()).unwrap();
    let address = incoming.local_addr().unwrap();
    let (service, mounted) = worker(center.connection()).listen(address).mount().unwrap();
    tokio::spawn(Server::builder().add_service(service).serve_with_incoming(incoming));
    tokio::spawn(mounted.run_until(std::future::pending()));

    let registration = center.registers.next().await.answer(registered(NO_HEARTBEAT));
    assert_eq!(registration.address, address.to_string());
    center.reports.next().await.answer(ReportResponse::default());
    let request = DispatchRequest { envelope: Some(envelope(&registration, 1, 1)), ..starting([invoke("a", "quick")]) };
    TaskDispatcherClient::connect(format!("http://{address}")).await.unwrap().dispatch(request).await.unwrap();
    assert_eq!(center.reports.next().await.request.outcomes[0].run_id, "a");
}
