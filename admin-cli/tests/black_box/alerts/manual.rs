//! docs/alerts.md: its commands in their order, with servers of this test's for the page's.

use serde_json::Value;
use tierce_rig::{Authority, Receiver, Reply, until};

use super::mail_server::{MailServer, Offer};
use crate::support::Scene;

const PAGE: &str = include_str!("../../../../docs/alerts.md");

fn blocks(language: &str) -> impl Iterator<Item = &'static str> {
    PAGE.split("```").skip(1).step_by(2).filter_map(move |block| block.strip_prefix(language))
}

fn fields(object: &Value) -> Vec<&String> {
    object.as_object().unwrap().keys().collect()
}

#[test]
fn the_pages_commands_work_and_its_ping_is_sent() {
    let (scene, receiver) = (Scene::new(""), Receiver::answering([Reply::body(200, "ok")]));
    let mail = MailServer::start(Offer::ClearText, &Authority::create().issue([127, 0, 0, 1].into()));
    for task in ["sync", "nightly"] {
        scene.create(&format!("{task} --http {} --manual", receiver.url("/task")));
    }
    let files = format!("for name in slack bot hook; do echo {}$name > $name.url; done", receiver.url("/"));
    scene.center.cli().script(&format!("{files}; echo s3cret | tee bot.secret > mail.password")).ok();
    for script in blocks("sh\n") {
        let script = script
            .replace("mail.example.com", &format!("127.0.0.1:{}?tls=none", mail.port))
            .replace("https://watchdog.example", &receiver.url(""))
            .replace("--every 1m", "--every 1s");
        scene.center.cli().script(&script).ok();
    }
    until("the ping", || receiver.requests().iter().any(|request| request.target.starts_with("/ping/")));

    let sent = receiver.requests().into_iter().find(|request| request.target == "/hook").unwrap();
    let [sent, shown] = [sent.text(), blocks("json\n").next().unwrap()].map(|text| text.parse::<Value>().unwrap());
    assert_eq!(fields(&sent), fields(&shown));
    let alert: tierce_center::model::Alert = serde_json::from_value(shown).unwrap();
    assert_eq!(alert.text(10, 2048), blocks("text\n").next().unwrap().trim_end());
}
