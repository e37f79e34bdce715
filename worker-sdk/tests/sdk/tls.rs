//! TLS to the center.

use std::{fs, time::Duration};

use rcgen::{BasicConstraints, IsCa, date_time_ymd};
use tierce_sdk::{Client, Connection, Error, Submission, Worker};
use tokio::{io::AsyncWriteExt, net::TcpListener};
use tonic::{Status, transport::Identity};

use crate::{
    authority::Authority,
    balancer::Balancer,
    center::{Center, ClosedPort, soon},
    client::stored,
    harness::*,
};

fn worker(connection: Connection) -> Running {
    Running::start(Worker::new("shop").bean(Probe::new()).connection(connection).pull())
}

async fn submit(connection: &Connection) -> Result<String, Error> {
    let client = Client::with_connection("shop", connection.clone()).retry_for(Duration::from_secs(60));
    Ok(soon(client.submit(Submission::new("billing.settle").key("k"))).await?.id)
}

async fn assert_reaches(connection: &Connection, center: &mut Center) {
    let store = async {
        let call = center.submits.next().await;
        assert_eq!(call.authorization.as_deref(), Some("Bearer given-token"));
        call.answer(stored("id"));
        Ok(())
    };
    assert_eq!(tokio::try_join!(submit(connection), store).unwrap().0, "id");
}

/// A call and a worker both end with the cause and the next step.
async fn assert_untrusted(connection: Connection, parts: [&str; 2]) {
    for error in [submit(&connection).await.unwrap_err(), worker(connection).ended().await.unwrap_err()] {
        assert!(matches!(&error, Error::Untrusted(text) if parts.iter().all(|part| text.contains(part))), "{error}");
    }
}

#[tokio::test]
async fn a_ca_file_is_read_as_editors_save_it() {
    let (ca, other) = (Authority::new(), Authority::new());
    let (mut center, windows) = (ca.center(), |pem: String| format!("\u{feff}{}", pem.replace('\n', "\r\n")));
    for text in [ca.pem(), windows(ca.pem()), windows(other.pem()) + &windows(ca.pem()), format!("Ours:\n{}", ca.pem())]
    {
        fs::write(&ca.file, text).unwrap();
        assert_reaches(&ca.connection_to(&[&center.url]), &mut center).await;
    }
}

#[tokio::test]
async fn a_ca_file_that_is_of_no_use_is_named() {
    let ca = Authority::new();
    let center = ca.center();
    let key = rcgen::KeyPair::generate().unwrap().serialize_pem();
    for (text, cause) in
        [("", "ca.pem holds no certificate"), (&key, "holds no certificate"), (&ca.pem()[..99], "damaged")]
    {
        fs::write(&ca.file, text).unwrap();
        assert_untrusted(ca.connection_to(&[&center.url]), [cause, "TIERCE_TLS_CA"]).await;
    }
    fs::remove_file(&ca.file).unwrap();
    assert_untrusted(ca.connection_to(&[&center.url]), ["cannot read", "TIERCE_TLS_CA"]).await;
}

#[tokio::test]
async fn a_certificate_that_does_not_fit_is_refused_before_anything_is_sent() {
    let (ca, own) = (Authority::new(), rcgen::generate_simple_self_signed(["tierce-node".to_owned()]).unwrap());
    let own = Identity::from_pem(own.cert.pem(), own.signing_key.serialize_pem());
    let changed = |change: fn(&mut rcgen::CertificateParams)| ca.center_as("127.0.0.1", change);
    for (center, parts) in [
        (Authority::new().center(), ["not signed by a CA in", "TIERCE_TLS_CA"]),
        (ca.center_as("other.test", |_| {}), ["other.test", "TIERCE_URL"]),
        (changed(|it| it.not_after = date_time_ymd(2001, 2, 3)), ["expired at 2001-02-03", "renew"]),
        (changed(|it| it.not_before = date_time_ymd(3001, 2, 3)), ["not valid before 3001-02-03", "clock"]),
        (changed(|it| it.is_ca = IsCa::Ca(BasicConstraints::Unconstrained)), ["CaUsedAsEndEntity", "--tls-cert"]),
        (ClosedPort::new().open_with_tls(own), ["it has no certificate", "--tls-cert"]),
    ] {
        assert_untrusted(ca.connection_to(&[&center.url]), parts).await;
        assert!(center.submits.is_empty() && center.registers.is_empty());
    }
}

#[tokio::test]
async fn the_systems_roots_do_not_vouch_for_a_private_ca() {
    let center = Authority::new().center();
    let connection = Connection::builder().url(&center.url).token("t").build().unwrap();
    assert_untrusted(connection, ["this system", "TIERCE_TLS_CA"]).await;
}

#[tokio::test]
async fn a_port_that_speaks_no_tls_is_named() {
    let (ca, listener) = (Authority::new(), TcpListener::bind("127.0.0.1:0").await.unwrap());
    let url = format!("https://{}", listener.local_addr().unwrap());
    tokio::spawn(async move {
        let mut callers = Vec::new();
        while let Ok((mut caller, _)) = listener.accept().await {
            caller.write_all(b"HTTP/1.1 400 Bad Request\r\n\r\n").await.unwrap();
            callers.push(caller);
        }
    });
    assert_untrusted(ca.connection_to(&[&url]), ["does not speak TLS", "TIERCE_URL"]).await;
}

#[tokio::test]
async fn a_registered_worker_outlasts_a_change_of_ca() {
    let (old, new) = (Authority::new(), Authority::new());
    let (mut before, early, mut after) = (old.center(), new.center(), new.center());
    let watched = TcpListener::bind("127.0.0.1:0").await.unwrap();
    let balancer =
        Balancer::over(&[&before.url, &early.url, &format!("https://{}", watched.local_addr().unwrap()), &after.url])
            .await;
    let _worker =
        Running::start(Worker::new("shop").bean(Probe::new()).connection(old.connection_to(&[&balancer.url])));
    before.registers.next().await.answer(registered(NO_HEARTBEAT));
    before.reports.next().await.fail(Status::unavailable("restarting"));
    // It comes this far only by trying again after the certificate that it could not yet trust.
    let passing = soon(watched.accept()).await;
    fs::write(&old.file, new.pem()).unwrap();
    drop(passing);
    after.reports.next().await;
    assert!(early.reports.is_empty());
}

#[tokio::test]
async fn a_call_passes_a_stalled_handshake_and_a_wrong_certificate() {
    let (ca, frozen, wrong) = (Authority::new(), ClosedPort::new(), Authority::new().center());
    let mut live = ca.center();
    let connection = ca.connection_to(&[&frozen.url(), &wrong.url, &live.url]);
    let _frozen = frozen.freeze();
    assert_reaches(&connection, &mut live).await;
    assert_eq!(connection.url(), live.url);
}

#[tokio::test]
async fn a_wrong_certificate_is_not_final_while_another_node_is_away() {
    let (ca, wrong, away) = (Authority::new(), Authority::new().center(), ClosedPort::new());
    let client = Client::with_connection("shop", ca.connection_to(&[&wrong.url, &away.url()]));
    let error = client.retry_for(Duration::ZERO).submit(Submission::new("billing.settle")).await.unwrap_err();
    assert!(matches!(&error, Error::Unreachable(text) if text.contains("not signed")), "{error}");
}

#[tokio::test]
async fn a_worker_dials_its_load_balancer_until_it_is_past_a_stalled_handshake() {
    let (ca, frozen) = (Authority::new(), ClosedPort::new());
    let mut live = ca.center();
    let balancer = Balancer::over(&[&frozen.url(), &live.url]).await;
    let _frozen = frozen.freeze();
    let _worker = worker(ca.connection_to(&[&balancer.url]));
    assert_eq!(live.registers.next().await.request.app, "shop");
}
