//! The way from the center to a worker: its TLS, and what strangers get.

use std::future::{pending, poll_fn};

use futures_util::{StreamExt, future::join_all, stream};
use http_body_util::StreamBody;
use hyper::body::Frame;
use prost::Message;
use tierce_sdk::{
    Connection, Worker,
    proto::{task_dispatcher_client::TaskDispatcherClient, *},
};
use tokio::{
    io::{AsyncReadExt, AsyncWriteExt},
    net::TcpStream,
};
use tonic::{
    Code, Status,
    body::Body,
    codegen::{Bytes, Service, http::Request},
    transport::{Certificate, Channel, ClientTlsConfig, Endpoint, Server, server::TcpIncoming},
};

use crate::{
    authority::Authority,
    balancer::Balancer,
    center::{Center, ClosedPort, soon},
    harness::*,
};

fn worker(connection: Connection) -> Worker {
    Worker::new("shop").bean(Probe::new()).connection(connection)
}

/// On loopback, whatever host it advertises.
fn local_address(worker: &RegisterRequest) -> String {
    format!("127.0.0.1:{}", worker.address.rsplit_once(':').unwrap().1)
}

/// As the center does: trusting the registered certificate alone, or in clear text if there is none.
async fn dial(worker: &RegisterRequest) -> Channel {
    let tls =
        ClientTlsConfig::new().domain_name(WORKER_TLS_NAME).ca_certificate(Certificate::from_pem(&worker.certificate));
    let endpoint = |scheme| Endpoint::from_shared(format!("{scheme}://{}", local_address(worker))).unwrap();
    let endpoint =
        if worker.certificate.is_empty() { endpoint("http") } else { endpoint("https").tls_config(tls).unwrap() };
    soon(endpoint.connect()).await.unwrap()
}

async fn ping(channel: &Channel, worker: &RegisterRequest) -> Result<(), Status> {
    let request = PingRequest { envelope: Some(envelope(worker, 0, 0)) };
    soon(TaskDispatcherClient::new(channel.clone()).ping(request)).await.map(drop)
}

async fn closed(mut stream: TcpStream) {
    let _ = soon(stream.read_to_end(&mut Vec::new())).await;
}

#[tokio::test]
async fn a_worker_serves_tls_unless_everything_is_plain_loopback() {
    let ca = Authority::new();
    for (mut center, listen, advertise, serves_tls) in [
        (Center::start(), "", "", false),
        (Center::start(), "127.0.0.1:0", "localhost", false),
        (Center::start(), "0.0.0.0:0", "", true),
        (Center::start(), "", "worker.test", true),
        (ca.center(), "", "", true),
    ] {
        let connection = Connection::builder().url(&center.url).tls_ca(&ca.file).token("t").build().unwrap();
        let _worker = Running::start(worker(connection).listen(listen).advertise(advertise));
        let registration = center.registers.next().await.answer(registered(NO_HEARTBEAT));
        assert_eq!(!registration.certificate.is_empty(), serves_tls, "{listen} {advertise}");
        ping(&dial(&registration).await, &registration).await.unwrap();
        let plain = Endpoint::from_shared(format!("http://{}", local_address(&registration))).unwrap().connect_lazy();
        assert_eq!(ping(&plain, &registration).await.is_err(), serves_tls);
    }
}

#[tokio::test]
async fn a_mounted_worker_is_called_in_clear_text_beyond_loopback_only_by_choice() {
    let remote = Connection::builder().url("https://center.test").token("t");
    let connection = || remote.clone().build().unwrap();
    for exposed in [
        worker(connection()).listen("0.0.0.0:7421"),
        worker(connection()).listen("192.0.2.1:7421"),
        worker(connection()).listen("127.0.0.1:7421").advertise("worker.test"),
    ] {
        let text = exposed.mount().unwrap_err().to_string();
        let ways_out = ["mount_with_tls", "TIERCE_WORKER_PULL", "TIERCE_ALLOW_CLEARTEXT"];
        assert!(ways_out.iter().all(|way| text.contains(way)), "{text}");
    }
    assert!(worker(connection()).listen("0.0.0.0:7421").pull().mount().is_ok());
    assert!(worker(remote.allow_cleartext().build().unwrap()).listen("0.0.0.0:7421").mount().is_ok());
}

#[tokio::test]
async fn a_mounted_worker_registers_the_certificate_that_it_gave_its_server() {
    let (mut center, incoming) = (Center::start(), TcpIncoming::bind(([127, 0, 0, 1], 0).into()).unwrap());
    let worker = worker(center.connection()).listen(incoming.local_addr().unwrap()).advertise("worker.test");
    let (service, tls, mounted) = worker.mount_with_tls().unwrap();
    let shown = format!("{service:?} {tls:?} {mounted:?}");
    tokio::spawn(Server::builder().tls_config(tls).unwrap().add_service(service).serve_with_incoming(incoming));
    tokio::spawn(mounted.run_until(pending()));
    let registration = center.registers.next().await.answer(registered(NO_HEARTBEAT));
    ping(&dial(&registration).await, &registration).await.unwrap();
    assert!(!shown.contains(&registration.secret) && !shown.to_lowercase().contains("key"), "{shown}");
}

#[tokio::test]
async fn a_wrong_secret_is_refused_before_the_rest_of_its_call_has_come() {
    let pair = Pair::start().await;
    let envelope = Some(Envelope { secret: "wrong".into(), ..envelope(&pair.registration, 1, 1) });
    let message = DispatchRequest { envelope, ..starting((0..100).map(|run| invoke(run, "quick"))) }.encode_to_vec();
    let opening = Bytes::from([&[0][..], &(16u32 << 20).to_be_bytes(), &message].concat());
    let endless = StreamBody::new(stream::iter([Ok::<_, Status>(Frame::data(opening))]).chain(stream::pending()));
    let request = Request::post("/tierce.v1.TaskDispatcher/Dispatch").body(Body::new(endless)).unwrap();
    let mut channel = dial(&pair.registration).await;
    poll_fn(|cx| channel.poll_ready(cx)).await.unwrap();
    let response = soon(channel.call(request)).await.unwrap();
    assert_eq!(Status::from_header_map(response.headers()).unwrap().code(), Code::Unauthenticated);
}

#[tokio::test]
async fn strangers_are_few_and_soon_gone_and_keep_the_center_from_nothing() {
    let mut center = Center::start();
    let _worker = Running::start(worker(center.connection()).advertise("worker.test"));
    let registration = center.registers.next().await.answer(registered(NO_HEARTBEAT));
    // Through a balancer whose second connection leads nowhere, so that dialling again would show.
    let (address, nowhere) = (local_address(&registration), ClosedPort::new());
    let once = Balancer::over(&[&format!("https://{address}"), &nowhere.url()]).await;
    let old = dial(&RegisterRequest { address: once.url.clone(), ..registration.clone() }).await;
    ping(&old, &registration).await.unwrap();

    let mut strangers = Vec::new();
    for number in 0..65 {
        strangers.push(TcpStream::connect(&address).await.unwrap());
        // Every other one starts a handshake, and stalls.
        strangers[number].write_all(&[22, 3, 1][..number % 2 * 3]).await.unwrap();
    }
    closed(strangers.remove(0)).await;
    assert!(strangers[0].try_read(&mut [0]).is_err(), "the oldest did not go ahead of the others");
    ping(&dial(&registration).await, &registration).await.unwrap();
    join_all(strangers.into_iter().map(closed)).await;
    ping(&old, &registration).await.unwrap();
}
