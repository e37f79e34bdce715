//! The center is no way into its own network. Only the tests' own receivers on loopback are ever named.

use tierce_rig::Receiver;

use crate::support::{Scene, assert_error};

fn url(host: &str, receiver: &Receiver) -> String {
    format!("http://{host}:{}/", receiver.address().port())
}

#[track_caller]
fn assert_refused(scene: &Scene, url: &str) -> String {
    let run = scene.until(&scene.send(url, ""), "parked: failed");
    assert_error(&run, "--allow-callbacks-to");
    run.id
}

#[test]
fn a_bare_url_to_loopback_is_parked_without_a_connection_however_it_is_written() {
    let (scene, receiver) = (Scene::exposed(""), Receiver::willing());
    for host in ["127.0.0.1", "localhost", "127.1", "2130706433", "[::ffff:127.0.0.1]"] {
        assert_refused(&scene, &url(host, &receiver));
    }
    assert_eq!(receiver.connections(), 0);
}

#[test]
fn an_operators_endpoint_or_task_reaches_loopback_and_opens_it_to_no_bare_url() {
    let (scene, receiver) = (Scene::exposed(""), Receiver::willing());
    let url = receiver.url("/");
    scene.endpoint("erp", &url, "");
    scene.create(&format!("ping --http {url} --manual"));

    scene.until(&scene.send("erp", ""), "succeeded: succeeded");
    scene.until(&scene.tierce("task trigger shop/ping").ok(), "succeeded: succeeded");
    let parked = assert_refused(&scene, &url);
    assert_eq!(receiver.requests().len(), 2);

    scene.tierce(&format!("run retry {parked} --to erp")).ok();
    scene.until(&parked, "succeeded: failed succeeded");
}

#[test]
fn an_allowed_range_is_open_to_bare_urls_and_no_other_is() {
    let receiver = Receiver::willing();
    assert_refused(&Scene::exposed("--allow-callbacks-to 127.0.1.0/24"), &receiver.url("/"));
    assert_eq!(receiver.connections(), 0);

    let scene = Scene::exposed("--allow-callbacks-to 127.0.0.0/8");
    for host in ["127.0.0.1", "localhost"] {
        scene.until(&scene.send(&url(host, &receiver), ""), "succeeded: succeeded");
    }
    assert_eq!(receiver.requests().len(), 2);
}

#[test]
fn a_center_on_loopback_with_a_proxy_before_it_is_no_way_inside() {
    let receiver = Receiver::willing();
    assert_refused(&Scene::new("--public-url https://ops.example/tierce"), &receiver.url("/"));
    assert_eq!(receiver.connections(), 0);

    let scene = Scene::new("--public-url http://localhost:8080");
    scene.until(&scene.send(&receiver.url("/"), ""), "succeeded: succeeded");
}
