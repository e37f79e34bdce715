use std::{
    collections::HashMap,
    iter,
    time::{Duration, SystemTime},
};

use tierce_sdk::{Callback, Error, proto, serde_json::json};
use tonic::Status;

use crate::{
    center::{Center, soon},
    client::{client, stored},
};

#[tokio::test]
async fn a_callback_is_sent_as_text() {
    let mut center = Center::start();
    let callback = Callback::to("erp")
        .json(json!({"status": "paid"}))
        .method("PUT")
        .header("X-Order", 7)
        .expect_text("ok")
        .expect_json("data.status", "0")
        .key("k")
        .tiers("10s*3")
        .timeout(Duration::from_secs(9))
        .delay(Duration::from_millis(1500))
        .at(SystemTime::UNIX_EPOCH)
        .group("acme")
        .priority(Duration::from_secs(300))
        .expire(Duration::from_secs(600))
        .subject("order-7")
        .timestamp("2027-03-01T09:00:00.000001Z".parse::<jiff::Timestamp>().unwrap())
        .latest();
    let client = client(&center.url);
    let (sent, request) =
        tokio::join!(client.callback(callback), async { center.sends.next().await.answer(stored("id")) });
    assert_eq!(sent.unwrap().id, "id");
    let expected = proto::Callback {
        trace: None,
        request: Some(proto::HttpRequest {
            to: "erp".into(),
            method: "PUT".into(),
            headers: vec!["X-Order: 7".into()],
            body: br#"{"status":"paid"}"#.into(),
            expect_text: "ok".into(),
            expect_json: r#"data.status="0""#.into(),
        }),
        key: "k".into(),
        tiers: "10s*3".into(),
        timeout: "9s".into(),
        delay: "1500ms".into(),
        at: "1970-01-01T00:00:00Z".into(),
        group: "acme".into(),
        priority: "300s".into(),
        expire: "600s".into(),
        subject: "order-7".into(),
        timestamp: "2027-03-01T09:00:00.000001Z".into(),
        latest: true,
    };
    assert_eq!(request, proto::SendRequest { app: "shop".into(), callbacks: vec![expected], ..Default::default() });
}

#[tokio::test]
async fn only_a_key_makes_a_callback_safe_to_send_again() {
    let mut center = Center::start();
    let client = client(&center.url);
    let callback = Callback::to("erp").subject("order-7").timestamp(SystemTime::now());
    let (sent, _) = tokio::join!(soon(client.callback(callback.clone())), async {
        center.sends.next().await.fail(Status::unavailable("the commit failed"))
    });
    assert!(matches!(sent, Err(Error::OutcomeUnknown(_))) && center.sends.is_empty());

    let (sent, ()) = tokio::join!(client.callback(callback.key("k")), async {
        let first = center.sends.next().await.fail(Status::unavailable("the commit failed"));
        assert_eq!(center.sends.next().await.answer(stored("id")), first);
    });
    assert_eq!(sent.unwrap().id, "id");
}

#[tokio::test]
async fn callbacks_that_cannot_be_right_are_not_sent() {
    let center = Center::start();
    let (client, plain) = (client(&center.url), || Callback::to("https://erp.test/s3cret"));
    for (result, problem) in [
        (client.callback_batch(iter::repeat(plain())).await, "at most 10,000 callbacks"),
        (client.callback_batch([plain().json(HashMap::from([((1, 2), 3)]))]).await, "its body"),
        (client.callback_batch([plain().header("Authorization: s3cret", "")]).await, "header 1"),
        (client.callback_batch([plain().expect_json("code=0", 0)]).await, "`code=0`"),
    ] {
        let Err(Error::Invalid(text)) = result else { panic!("{result:?}") };
        assert!(text.contains(problem) && !text.contains("s3cret"), "{text}");
    }
    assert!(center.sends.is_empty());
}

#[test]
fn debug_shows_no_credential() {
    let callback = Callback::to("https://erp.test/s3cret").header("Authorization", "s3cret").body("s3cret");
    let shown = format!("{callback:?}");
    assert!(shown.contains("Authorization") && !shown.contains("s3cret") && !shown.contains("erp.test"), "{shown}");
}
