//! Input that is turned down.

use tierce_rig::Receiver;

use super::create;
use crate::support::Scene;

#[test]
fn the_name_tierce_is_kept_for_alerts() {
    let (scene, receiver) = (Scene::new(""), Receiver::willing());
    let url = receiver.url("/");
    for has_channel in [false, true] {
        if has_channel {
            create(&scene, "ops", "--kind webhook --url-file url", &url, "");
        }
        for command in [
            "task create tierce/a --call a.b --manual --force".into(),
            format!("callback send tierce {url}"),
            format!("endpoint create tierce/a {url}"),
            "token create spy --role viewer --app tierce".into(),
        ] {
            scene.tierce(&command).fails(2, &["`tierce` is the center's own"]);
        }
        assert_eq!(scene.tierce("app list").ok().contains("tierce"), has_channel);
    }
    scene.tierce("endpoint show tierce/ops --secret").fails(2, &["`tierce` is the center's own"]);
}

#[test]
fn a_channel_or_a_rule_that_cannot_work_is_refused_with_the_cause() {
    let (scene, receiver) = (Scene::new(""), Receiver::willing());
    scene.tierce("alert test ops").fails(2, &["there is no channel `ops`"]);
    scene.create("a --call a.b --manual --force");
    create(&scene, "ops", "--kind webhook --url-file url --no-rules", &receiver.url("/"), "short");
    let mail = "channel create new --kind email --from t@example.com --to ops@example.com --smtp";
    for (command, cause) in [
        ("channel create ops --kind slack --url-file url", "exists"),
        ("channel create new --kind teams --url-file url", "use one of webhook, email"),
        ("channel create new --kind webhook --url-file url --secret-file secret", "whsec_"),
        ("channel create new --kind wecom --url-file url --secret-file secret", "no secret but its URL"),
        ("channel create new --kind slack --url-file url --app shoq", "did you mean `shop`"),
        ("channel create new --kind slack --url-file secret", "must start with http"),
        (&format!("{mail} mail.example"), "smtp://USER@HOST"),
        (&format!("{mail} smtp://t:pw@mail.example"), "--secret-file"),
        (&format!("{mail} smtp://t@mail.example?tls=none --secret-file secret"), "without TLS"),
        (&format!("{mail} smtp://mail.example --to 'a@example.com\nBcc: b@example.com'"), "not one address"),
        ("channel edit opz --calm 1m", "did you mean `ops`"),
        ("rule set ops late", "not a kind of trouble"),
        ("rule set ops failed --task shop/b", "no task `shop/b`"),
        ("rule set ops failed --count 11", "limit of 10"),
        ("rule set ops slow --count 2", "counts nothing"),
        ("rule set ops no-worker --task shop/a", "for its app"),
        ("rule delete ops failed", "has no rule"),
    ] {
        scene.tierce(&format!("alert {command}")).fails(2, &[cause]);
    }
    assert_eq!(scene.tierce("alert rule list").ok(), "");
}
