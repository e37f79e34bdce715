//! docs/security.md: its table of roles against a real center, and its commands in their order.

use std::fs;
use std::net::{SocketAddr, TcpStream};

use rustls::pki_types::{CertificateDer, pem::PemObject};
use rustls::{ClientConfig, ClientConnection, RootCertStore};
use serde_json::json;
use tierce_rig::{Cli, Database, Folder, Identity, Kind, Port, Process, own_ip, until};

use crate::support::{Scene, TIERCE};

const PAGE: &str = include_str!("../../../docs/security.md");

/// How each row of the table starts, and commands that do what it says. The role is judged before the input.
const DEEDS: [(&str, &[&str]); 10] = [
    (
        "read apps",
        &[
            "status",
            "worker list",
            "task list",
            "run list",
            "run results ID",
            "limit list",
            "calendar list",
            "endpoint list",
            "ledger skip list shop",
            "task why shop/t",
            "task revisions shop/t",
        ],
    ),
    ("read the audit log", &["audit", "diff -f f.yaml"]),
    (
        "submit",
        &[
            "submit shop/a.b",
            "task trigger shop/t --arg 1",
            "run cancel ID",
            "callback send shop e",
            "ledger fail shop T",
        ],
    ),
    ("run workers", &["sample-worker"]),
    (
        "define",
        &[
            "task create shop/t --call a.b --manual",
            "endpoint pause shop/e",
            "endpoint show shop/e --secret",
            "endpoint delete shop/e",
            "export --app shop",
            "apply -f f.yaml",
            "task rollback shop/t",
        ],
    ),
    (
        "set limits",
        &[
            "limit set shop --rate 1/s",
            "calendar create shop/c --exclude sun",
            "task backfill shop/held --from 2024-01-01 --yes",
        ],
    ),
    (
        "retry",
        &[
            "run retry ID",
            "run resolve ID",
            "ledger release shop u k",
            "ledger skip add shop u",
            "app pause shop",
            "app resume shop",
        ],
    ),
    ("read channels", &["alert list"]),
    ("define and test", &["alert test ops"]),
    ("create", &["token create x --role viewer", "token list", "token revoke x"]),
];

#[test]
fn the_table_of_roles_says_what_a_center_allows() {
    let mut scene = Scene::new("");
    scene.tierce("task create shop/held --call a.b --manual --force").ok();
    fs::write(scene.center.data_dir().with_file_name("f.yaml"), "apps: {name: shop}").unwrap();
    // `app resume` asks only for an app that is held, so the roles that may end the hold come last.
    scene.center.set_flags("--restored");
    scene.center.restart();
    let lines = PAGE.lines().skip_while(|line| !line.starts_with("| may |")).take_while(|line| !line.is_empty());
    let table: Vec<Vec<_>> = lines.map(|line| line.trim_matches('|').split('|').map(str::trim).collect()).collect();
    assert_eq!((table[0].len(), table[2..].len()), (5, DEEDS.len()));

    for column in [4, 3, 2, 1] {
        let role = table[0][column];
        let apps = if role == "app" { "--app shop" } else { "" };
        let token = scene.tierce(&format!("token create an-{role} --role {role} {apps}")).ok();
        let cli = scene.center.cli().with("TIERCE_TOKEN", token);
        for (row, (start, commands)) in table[2..].iter().zip(DEEDS) {
            assert!(row[0].starts_with(start), "{row:?}");
            for command in commands {
                let mut process = cli.spawn(command);
                until(command, || process.exit_status().is_some() || process.log().contains("registered with"));
                let log = process.log();
                assert!(!log.contains("Usage:"), "{log}");
                assert_eq!(log.contains("has the role"), row[column] != "yes", "{role}: {command}: {log}");
            }
        }
    }
}

/// One shell that takes the page's scripts in turn, with this machine's addresses for the page's.
struct Reader {
    scripts: Vec<&'static str>,
    places: Vec<(&'static str, String)>,
    /// The scripts so far that only set variables.
    exports: String,
    cli: Cli,
}

impl Reader {
    /// The next script, which must hold `text`.
    fn next(&mut self, text: &str) -> String {
        let script = self.scripts.remove(0);
        assert!(script.contains(text), "no `{text}` in: {script}");
        let script = self.places.iter().fold(script.to_owned(), |script, (page, here)| script.replace(page, here));
        format!("{}{script}", self.exports)
    }

    fn run(&mut self, text: &str) -> String {
        let script = self.next(text);
        self.cli.script(&script).ok()
    }

    fn export(&mut self, text: &str) {
        self.exports = self.next(text);
    }

    fn spawn(&self, name: &str, script: &str) -> Process {
        Process::spawn(name, self.cli.command("bash").args(["-euc", script]))
    }

    fn shell(&self, line: &str) -> tierce_rig::Output {
        self.cli.script(&format!("{}{line}", self.exports))
    }

    fn until_revoked(&self, file: &str, nodes: [SocketAddr; 2]) {
        for node in nodes {
            let show = || self.shell(&format!("TIERCE_TOKEN=$(cat {file}) tierce token show --url https://{node}"));
            until("the token to be refused", || show().code != Some(0));
            show().fails(1, &["was revoked"]);
        }
    }
}

/// What a new connection is shown.
fn shown(node: SocketAddr, ca: &CertificateDer<'static>) -> CertificateDer<'static> {
    let mut roots = RootCertStore::empty();
    roots.add(ca.clone()).unwrap();
    #[allow(deprecated, reason = "the center has no other")]
    let builder = ClientConfig::builder_with_provider(rustls::crypto::ring::default_provider().into());
    let config = builder.with_safe_default_protocol_versions().unwrap().with_root_certificates(roots);
    let mut client = ClientConnection::new(config.with_no_client_auth().into(), node.ip().into()).unwrap();
    client.complete_io(&mut TcpStream::connect(node).unwrap()).unwrap();
    client.peer_certificates().unwrap()[0].clone()
}

#[test]
fn the_page_sets_up_tls_on_postgres_renews_it_and_shuts_out_a_wrong_ca_and_a_revoked_token() {
    let (home, ports) = (Folder::create(), [Port::reserve_everywhere(), Port::reserve_everywhere()]);
    let nodes = ports.each_ref().map(|port| SocketAddr::new(own_ip(), port.address().port()));
    let mut reader = Reader {
        scripts: PAGE.split("```sh\n").skip(1).filter_map(|rest| rest.split("```").next()).collect(),
        places: vec![
            ("node1.internal:7420", nodes[0].to_string()),
            ("node2.internal:7420", nodes[1].to_string()),
            ("node1.internal", own_ip().to_string()),
            ("db.internal", "127.0.0.1".into()),
            ("tierce serve", "exec tierce serve".into()),
        ],
        exports: String::new(),
        cli: Cli::new(TIERCE.as_ref(), &home, ports[0].address()),
    };
    let certify = reader.next("tls create");
    reader.cli.script(&certify).ok();
    let identity = Identity { certificate: home.join("tls/database.pem"), key: home.join("tls/database.key") };
    let database = Database::with_tls(Kind::Postgres, &identity);
    reader.cli = reader.cli.with("PASSWORD", database.password());
    reader.places.push((":5432", format!(":{}", database.address().port())));
    reader.export("TIERCE_DATABASE");

    let serve = reader.next("tierce serve");
    let mut processes = nodes.map(|node| reader.spawn("a node", &serve.replace(":7420", &format!(":{}", node.port()))));
    for (process, node) in processes.iter_mut().zip(nodes) {
        process.until("it was ready", |_| reader.cli.run(&format!("ready --url http://{node}")).code == Some(0));
    }
    let sessions = "pg_stat_ssl JOIN pg_stat_activity USING (pid) WHERE usename = 'tierce' AND pid <> pg_backend_pid()";
    assert_eq!(database.sql(&format!("SELECT bool_and(ssl) FROM {sessions}")), "t");

    fs::copy(home.join("data/admin.token"), home.join("admin.token")).unwrap();
    reader.export("TIERCE_URL");
    reader.run("token create");
    let start_worker = reader.next("sample-worker");
    let mut worker = reader.spawn("the worker", &start_worker);
    worker.until_it_prints("registered with");
    assert!(reader.run("tierce call").ends_with(r#""settled 2027-03-01""#));
    let address = reader.shell("tierce worker list --json").json()["workers"][0]["address"].take();
    reader.shell(&format!("tierce ready && TIERCE_TOKEN=$(cat shop.token) tierce ready --worker {address}")).ok();

    reader.cli.run(&format!("tls create --dir other --name {}", own_ip())).ok();
    reader.shell("tierce status --tls-ca other/ca.pem").fails(1, &["not signed by a CA in other/ca.pem", "--tls-ca"]);
    let cleartext = format!("tierce status --url http://{}", nodes[0]);
    reader.shell(&cleartext).fails(2, &["clear text", "--allow-cleartext"]);
    reader.shell(&format!("{cleartext} --allow-cleartext")).fails(1, &["permission denied", "clear text"]);

    let read = |file| CertificateDer::from_pem_file(home.join(file)).unwrap();
    let (ca, first) = (read("tls/ca.pem"), shown(nodes[0], &read("tls/ca.pem")));
    reader.cli.script(&certify).ok();
    assert!(read("tls/ca.pem") == ca && read("tls/node.pem") != first);
    for (process, node) in processes.iter_mut().zip(nodes) {
        process.until("it showed the renewed certificate", |_| shown(node, &ca) == read("tls/node.pem"));
    }

    reader.run("token revoke");
    reader.until_revoked("shop.token", nodes);
    until("the worker to be dropped", || reader.shell("tierce worker list --json").json()["workers"] == json!([]));
    assert_eq!(worker.wait().code(), Some(1));

    fs::copy(home.join("admin.token"), home.join("lost.token")).unwrap();
    reader.run("reset-admin");
    reader.until_revoked("lost.token", nodes);
    let log = reader.run("tierce audit");
    assert!(log.contains("ana") && log.contains("task.create") && log.contains("shop/nightly"), "{log}");
    assert!(reader.scripts.is_empty(), "{:?}", reader.scripts);
}
