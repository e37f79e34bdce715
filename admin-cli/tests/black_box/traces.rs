//! One trace through the center, as a collector and a callback's receiver see it.

use opentelemetry_proto::tonic::collector::trace::v1::ExportTraceServiceRequest;
use opentelemetry_proto::tonic::trace::v1::Span;
use prost::Message;
use tierce_rig::{Receiver, Reply, wait_for};

use crate::support::Scene;

const TRACE: &str = "4bf92f3577b34da6a3ce929d0e0e4736";
const CALLER: &str = "00f067aa0ba902b7";

fn hex(bytes: &[u8]) -> String {
    bytes.iter().map(|byte| format!("{byte:02x}")).collect()
}

fn exporting_to(collector: &Receiver) -> Scene {
    Scene::with(&[("OTEL_EXPORTER_OTLP_ENDPOINT", &collector.url("")), ("OTEL_BSP_SCHEDULE_DELAY", "20")])
}

/// Runs a command in the caller's span.
fn traced(scene: &Scene, flags: &str, line: &str) -> String {
    let cli = scene.center.cli().with("TRACEPARENT", format!("00-{TRACE}-{CALLER}-{flags}"));
    cli.with("TRACESTATE", "vendor=7").run(line).ok()
}

fn spans(collector: &Receiver) -> Vec<Span> {
    let requests = collector.requests().into_iter().inspect(|request| assert_eq!(request.target, "/v1/traces"));
    let resources =
        requests.flat_map(|request| ExportTraceServiceRequest::decode(&*request.body).unwrap().resource_spans);
    resources.flat_map(|resource| resource.scope_spans).flat_map(|scope| scope.spans).collect()
}

/// Waits for the spans from the one that a `traceparent` names up to `root`, and gives their names from the top.
fn ancestry(collector: &Receiver, traceparent: &str, root: &str) -> Vec<String> {
    let parts = Vec::from_iter(traceparent.split('-'));
    wait_for(&format!("the spans above {traceparent}"), || {
        let (spans, mut id, mut names) = (spans(collector), parts[2].to_owned(), Vec::new());
        while id != root {
            let span = spans.iter().find(|span| hex(&span.span_id) == id && hex(&span.trace_id) == parts[1])?;
            id = hex(&span.parent_span_id);
            names.insert(0, span.name.split("://").next().unwrap().to_owned());
        }
        Some(names)
    })
}

#[test]
fn a_trace_leads_from_a_submit_through_a_fan_out_and_a_retry_to_a_callback() {
    let (collector, receiver) = (Receiver::willing(), Receiver::willing());
    let scene = exporting_to(&collector);
    let _worker = scene.worker(&[]);

    let id = traced(&scene, "01", &format!("submit shop/scribe.delegate {}", receiver.url("/")));

    let request = receiver.until_requests(1).remove(0);
    assert_eq!((scene.run(&id).trace_id.as_str(), request.header("tracestate").as_str()), (TRACE, "vendor=7"));
    assert_eq!(
        ancestry(&collector, &request.header("traceparent"), CALLER),
        [
            "submit scribe.delegate(string)",
            "attempt scribe.delegate(string)",
            "handler",
            "child scribe.relay(string)",
            "attempt scribe.relay(string)",
            "handler",
            "callback shop/http",
            "attempt shop/http",
        ]
    );
    let tries = spans(&collector).into_iter().filter(|span| span.name == "attempt scribe.relay(string)");
    assert_eq!(Vec::from_iter(tries.map(|span| span.status.unwrap_or_default().message)), ["not yet", ""]);
}

#[test]
fn a_slot_begins_a_trace_that_outlasts_a_restart_and_an_unsampled_one_has_no_spans() {
    let (collector, receiver) =
        (Receiver::willing(), Receiver::answering([Reply::status(200), Reply::status(503), Reply::status(200)]));
    let mut scene = exporting_to(&collector);
    traced(&scene, "00", &format!("callback send shop {}", receiver.url("/")));
    let unsampled = receiver.until_requests(1)[0].header("traceparent");
    scene.create(&format!(
        "ping --http {} --at {} --tiers 1h",
        receiver.url("/"),
        jiff::Timestamp::now() + jiff::SignedDuration::from_secs(2)
    ));
    let id = wait_for("the slot", || scene.runs_of("ping").pop()).id;
    scene.until(&id, "waiting: failed");

    scene.center.process.terminate();
    scene.center.process.wait();
    scene.center.restart();
    scene.tierce(&format!("run retry {id}")).ok();

    let parents = Vec::from_iter(receiver.until_requests(3)[1..].iter().map(|request| request.header("traceparent")));
    for parent in &parents {
        assert!(parent.starts_with(&format!("00-{}-", scene.run(&id).trace_id)) && parent.ends_with("-01"), "{parent}");
        assert_eq!(ancestry(&collector, parent, ""), ["schedule shop/ping", "attempt shop/ping"]);
    }
    assert_ne!(parents[0], parents[1]);
    assert!(unsampled.starts_with(&format!("00-{TRACE}-")) && unsampled.ends_with("-00"), "{unsampled}");
    assert!(spans(&collector).iter().all(|span| hex(&span.trace_id) != TRACE));
}

#[test]
fn a_center_that_exports_nothing_passes_a_context_on_as_it_came() {
    let ((scene, _worker), receiver) = (Scene::staffed(""), Receiver::willing());
    let (url, given) = (receiver.url("/"), format!("00-{TRACE}-{CALLER}-01"));
    scene.create(&format!("ping --http {url} --manual"));
    let by_header = format!(
        "curl -sf --noproxy '*' {}/tierce.v1.Tasks/TriggerTask -H 'authorization: Bearer {}' -H 'traceparent: {given}' \
         -H 'content-type: application/json' -d '{{\"name\": \"shop/ping\"}}'",
        scene.center.url(),
        scene.center.token()
    );
    let sends: [(&dyn Fn() -> String, &str); 6] = [
        (&|| traced(&scene, "01", &format!("submit shop/scribe.relay {url} --tiers 1s")), &given),
        (&|| traced(&scene, "01", "task trigger shop/ping"), &given),
        (&|| scene.center.cli().script(&by_header).ok(), &given),
        (&|| traced(&scene, "01", &format!("callback send shop {url} --header 'traceparent: own'")), "own"),
        (&|| traced(&scene, "malformed", &format!("callback send shop {url}")), ""),
        (&|| scene.send(&url, ""), ""),
    ];

    for (index, (send, traceparent)) in sends.into_iter().enumerate() {
        send();
        assert_eq!(receiver.until_requests(index + 1)[index].header("traceparent"), traceparent, "{index}");
    }
}
