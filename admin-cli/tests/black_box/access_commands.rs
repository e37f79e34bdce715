//! `token`, `audit` and `tls`, and what the other commands do when they are refused.

use std::fs;
use std::os::unix::fs::PermissionsExt;

use serde_json::json;
use tierce_rig::{Cli, Folder, Port};

use crate::support::{Scene, TIERCE};

#[test]
fn a_token_is_printed_alone_and_once_and_then_known_by_its_name() {
    let scene = Scene::new("");
    let token = scene.tierce("token create ana --role Operator --app shop,crm --expires 90d").ok();
    let ana = scene.center.cli().with("TIERCE_TOKEN", &token);
    ana.run("token show").shows(&["ana", "operator", "crm,shop"]);
    assert_eq!(ana.run("token show --json").json()["apps"], json!(["crm", "shop"]));
    let made = scene.tierce("token create bob --role viewer --expires never --json").json();
    assert_eq!(made["token"]["expires_at"], json!(null));
    scene.center.cli().with("TIERCE_TOKEN", made["secret"].as_str().unwrap()).run("token show").shows(&["bob"]);
    for list in ["token list", "token list --json", "audit"].map(|command| scene.tierce(command).ok()) {
        assert!(list.contains("ana") && !list.contains(&token), "{list}");
    }
    ana.run("token list").fails(1, &["permission denied", "operator", "TIERCE_TOKEN"]);

    scene.tierce("token revoke anna").fails(2, &["`ana`"]);
    assert_eq!(scene.tierce("token revoke ana --json").json()["name"], "ana");
    ana.run("status").fails(1, &["`ana` was revoked", "TIERCE_TOKEN"]);
    scene.tierce(&format!("token reset-admin --url {}", scene.center.url())).fails(2, &["--database"]);
}

#[test]
fn a_file_that_gets_a_secret_is_made_private_and_no_other_is() {
    let scene = Scene::new("");
    for (command, mode) in [
        ("token create ana --role viewer", "600"),
        ("token create bob --role viewer --json", "600"),
        ("token list", "644"),
        ("endpoint create shop/erp http://127.0.0.1:1/", "600"),
        ("endpoint rotate shop/erp", "600"),
        ("endpoint show shop/erp --secret", "600"),
        ("endpoint show shop/erp", "644"),
        ("alert channel create ops --kind webhook --url-file - <<< http://127.0.0.1:1/", "600"),
        ("console", "600"),
        ("token reset-admin", "600"),
    ] {
        let script = format!("umask 022; rm -f out; tierce {command} > out; test -s out; stat -c %a out");
        assert_eq!(scene.center.cli().script(&script).ok(), mode, "{command}");
    }
}

#[test]
fn the_audit_log_is_filtered_and_paged_and_a_note_cannot_steer_the_terminal() {
    let (scene, _worker) = Scene::staffed("");
    let ids = [(); 3].map(|()| scene.submit("probe.echo x --in 1h"));
    for id in &ids {
        scene.tierce(&format!("run cancel {id} --note 'a\x1b[2J\nb'")).ok();
    }
    let first = scene.tierce("audit --action run --limit 2");
    first.shows(&[&ids[2], &ids[1], r"a\u001b[2J\nb"]);
    let page = first.stderr.split_once("--page").unwrap().1;
    let rest = scene.tierce(&format!("audit --action run --json --page {page}")).json();
    assert_eq!(json!([rest["entries"][0]["target"], rest["entries"][1], rest["next_page"]]), json!([ids[0], null, ""]));

    for (filters, entries) in
        [("--app shop --since 1h", 3), (&format!("--target {}", ids[1]), 1), ("--caller tierce", 1), ("--until 1h", 0)]
    {
        let list = scene.tierce(&format!("audit {filters} --json")).json();
        assert_eq!(list["entries"].as_array().unwrap().len(), entries, "{filters}");
    }
}

#[test]
fn an_action_on_many_runs_waits_out_the_rate_limit_and_stops_at_a_role_that_may_not() {
    let (mut scene, _worker) = Scene::staffed("");
    for _ in 0..8 {
        scene.submit("probe.echo x --in 1h");
    }
    let [viewer, operator] = ["viewer", "operator"].map(|role| {
        scene.center.cli().with("TIERCE_TOKEN", scene.tierce(&format!("token create {role} --role {role}")).ok())
    });
    let refused = viewer.run("run cancel --app shop");
    refused.fails(1, &["Cancelled 0 of 8"]);
    assert_eq!(refused.stderr.matches("permission denied").count(), 1, "{refused}");

    scene.center.set_flags("--rate-limit 4");
    scene.center.restart();

    operator.run("run cancel --app shop").fails(0, &["Cancelled 8 runs"]);
}

#[test]
fn tls_create_keeps_keys_private_and_never_replaces_a_ca_or_a_certificate_that_it_cannot_renew() {
    let (home, closed) = (Folder::create(), Port::reserve());
    let cli = Cli::new(TIERCE.as_ref(), &home, closed.address());
    let made = cli.run("tls create --dir tls --name a.test,*.b.test --name ::1 --json").json();
    assert_eq!(made["names"], json!(["a.test", "*.b.test", "::1"]));
    let files = ["ca.key", "node.key", "ca.pem", "node.pem"].map(|file| home.join("tls").join(file));
    let modes = files.each_ref().map(|file| fs::metadata(file).unwrap().permissions().mode() & 0o777);
    assert_eq!(modes, [0o600, 0o600, 0o644, 0o644]);
    cli.run("tls create --dir other --name a.test").ok();

    for (harm, flags, code, said) in [
        ("", "--dir tls --out CA", 2, "the CA's own"),
        ("", "--dir tls --valid-for 9999d", 2, "7300d"),
        ("", "--dir tls/ca.pem", 1, "--dir"),
        ("cp other/ca.key tls/", "--dir tls", 2, "would refuse"),
        ("echo > tls/ca.key", "--dir tls", 2, "no key"),
        ("rm tls/ca.key", "--dir tls", 2, "where the CA was made"),
    ] {
        cli.script(harm).ok();
        let before = files.each_ref().map(|file| fs::read(file).ok());
        cli.run(&format!("tls create --name a.test {flags}")).fails(code, &[said]);
        assert_eq!(files.each_ref().map(|file| fs::read(file).ok()), before, "{harm} {flags}");
    }
}
