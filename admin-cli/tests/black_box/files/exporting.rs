//! An export on another center, and against the schema.

use serde_json::{Value, json};
use tierce_rig::{Receiver, quote};

use super::assert_plan;
use crate::support::Scene;

const ARGUMENTS: [(&str, &str); 7] = [
    ("int64", "-9223372036854775807"),
    ("uint128", "123456789012345678901234567890"),
    ("float64", "1.0"),
    ("string", "007"),
    ("date", "{{slot-1d}}"),
    ("int32", "{{slot:%Y%m%d}}"),
    ("Order", r#"{"z":null,"a":["no","1e3","\u00e9"]}"#),
];

/// A center with one of everything, all made by hand.
fn furnished(receiver: &Receiver) -> Scene {
    let scene = Scene::new("--zone Asia/Tokyo");
    let types = ARGUMENTS.map(|(name, _)| name).join(",");
    let args = ARGUMENTS.map(|(_, text)| format!("--arg {}", quote(text))).join(" ");
    let (url, force) = (receiver.url("/hook"), "--call 'a.b()' --force");
    let script = format!(
        "tierce task create shop/first --call 'a.c({types})' {args} --cron '0 2 29 2 *' --force --paused
         tierce task create mail/second {force} --after shop/first --on failure --description $'two\\nlines'
         tierce task create shop/third {force} --after mail/second --shards 3 --label gpu
         tierce calendar create shop/days --exclude 2030-01-01,sun --window 22:00-06:00
         tierce task create shop/rate {force} --every 1d --calendar days --overlap allow
         tierce task pause shop/rate --until 2099-01-01
         tierce app pause mail
         tierce endpoint create shop/erp '{url}?key=s3cret-1' --header 'Authorization: Bearer s3cret-2' --paused
         tierce task create shop/ping --http erp --body '{{\"a\": 1}}' --manual
         tierce limit set shop --task rate --rate 5/10m"
    );
    scene.center.cli().script(&script).ok();
    scene
}

#[test]
fn an_export_makes_an_empty_center_the_same() {
    let receiver = Receiver::willing();
    let (old, new) = (furnished(&receiver), Scene::new(""));
    let export = old.tierce("export").ok();
    assert!(!export.contains("s3cret") && !export.contains("whsec_"), "{export}");
    assert_plan(&old.with_file("diff --prune", &export), 0, &[]);

    let [url, header] = ["ENDPOINT_SHOP__ERP__URL_1", "ENDPOINT_SHOP__ERP__HEADER_1"];
    assert!([url, header].iter().all(|name| export.contains(&format!("#   {name} "))), "{export}");
    new.with_file("apply", &export).fails(2, &[url]);
    let cli = new.center.cli().with(url, "s3cret-1").with(header, "Bearer s3cret-2");
    let apply = format!("tierce apply -f f.yaml --env {url},{header}");
    cli.script(&apply).ok();

    assert_eq!(new.tierce("export").ok(), export);
    let stored = |scene: &Scene| {
        let tasks = scene.tierce("task list --json").json()["tasks"].as_array().unwrap().clone();
        let tasks =
            Vec::from_iter(tasks.iter().map(|task| json!([task["spec"], task["paused"], task["paused_until"]])));
        let endpoint = scene.tierce("endpoint show shop/erp --json").json();
        let rules = ["calendar", "limit"].map(|kind| scene.tierce(&format!("{kind} list --json")).json());
        json!([
            tasks,
            endpoint["spec"],
            endpoint["paused"],
            rules,
            scene.tierce("app show mail --json").json()["pause"].is_object()
        ])
    };
    assert_eq!(stored(&new), stored(&old));

    assert!(export.contains("`tierce endpoint show APP/NAME --secret`"), "{export}");
    let secret = old.tierce("endpoint show shop/erp --secret").ok();
    new.save("f.yaml", export.replace("name: shop/erp\n", "name: shop/erp\n    secret: ${SIGNING}\n"));
    cli.with("SIGNING", &secret).script(&format!("{apply} --env SIGNING; tierce endpoint resume shop/erp")).ok();
    assert_eq!(new.tierce("endpoint show shop/erp --secret").ok(), secret);
    new.tierce("task trigger shop/ping").ok();
    let request = receiver.until_requests(1).remove(0);
    assert_eq!([&request.target, &request.header("authorization")], ["/hook?key=s3cret-1", "Bearer s3cret-2"]);

    let of_mail = old.center.cli().script("tierce export --app mail -o mail.yaml; cat mail.yaml").ok();
    assert!(of_mail.contains("name: mail/second") && !of_mail.contains("name: shop/"), "{of_mail}");
    old.tierce("export --app mial").fails(2, &["did you mean `mail`?"]);
}

#[test]
fn the_schema_takes_an_export_and_refuses_a_misspelling() {
    let scene = furnished(&Receiver::willing());
    let (schema, export) = (scene.tierce("schema").json(), scene.tierce("export").ok());
    let validator = jsonschema::validator_for(&schema).unwrap();
    let errors = |text: &str| {
        // A `Value` holds no integer of over 64 bits.
        let file: Value = serde_saphyr::from_str(&text.replace(ARGUMENTS[1].1, "1")).unwrap();
        Vec::from_iter(validator.iter_errors(&file).map(|error| error.to_string())).join("\n")
    };

    assert_eq!(errors(&export), "");
    for (right, wrong) in [("cron:", "corn:"), ("limits:", "limts:"), ("allow", "alow")] {
        assert!(errors(&export.replace(right, wrong)).contains(wrong.trim_end_matches(':')), "{wrong}");
    }
    for (list, schema) in schema["properties"].as_object().unwrap() {
        for (key, schema) in schema["items"]["properties"].as_object().unwrap() {
            let description = schema["description"].as_str().unwrap();
            assert!(description.ends_with('.') && !description.starts_with("As in"), "{list}.{key}: {description}");
        }
    }
}

#[test]
fn pages_and_messages_may_be_large() {
    let scene = Scene::new("");
    let body = "x".repeat(250_000);
    let file = |end: &str| {
        let task =
            |index| format!("- {{name: shop/t{index}, manual: true, http: 'http://127.0.0.1:1/', body: *{end}}}\n");
        let small = String::from_iter((10..1010).map(|index| task(index).replace(&format!("*{end}"), "x")));
        format!("x-body: &{end} {body}{end}\ntasks:\n{}{small}", String::from_iter((0..10).map(task)))
    };
    scene.with_file("apply", &file("a")).ok();

    assert!(scene.with_file("diff", &file("b")).stdout.len() > 4 << 20);

    assert_eq!(scene.tierce("export").ok().matches("- name: shop/t").count(), 1010);
}
