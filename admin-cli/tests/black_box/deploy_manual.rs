//! docs/deploy.md and the files that it hands out, each run as far as a plain machine can.

use std::collections::BTreeMap;
use std::fs;
use std::path::Path;

use serde_json::{Value, from_str, from_value, json};
use tierce_rig::{Authority, Center, Cli, Database, Folder, Port, Process, installed};

use crate::support::TIERCE;

pub const ROOT: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/..");

fn read(file: &str) -> String {
    fs::read_to_string(Path::new(ROOT).join(file)).unwrap()
}

/// The manual's first script that holds `text`.
pub fn snippet(text: &str) -> String {
    let manual = read("docs/deploy.md");
    let mut scripts = manual.split("```sh\n").skip(1).filter_map(|rest| rest.split("```").next());
    scripts.find(|script| script.contains(text)).unwrap().into()
}

/// What the Dockerfile's last stage says of a container.
pub struct Image {
    pub variables: BTreeMap<String, String>,
    pub entrypoint: Vec<String>,
    pub command: Vec<String>,
    /// Those that its user may write to.
    pub folders: Vec<String>,
    health_check: Vec<String>,
    user: String,
    port: u16,
}

impl Image {
    pub fn read() -> Self {
        let file = read("Dockerfile");
        let stage = file.rsplit("\nFROM ").next().unwrap();
        let all = |word: &'static str| stage.lines().filter_map(move |line| line.strip_prefix(word));
        let one = |word| all(word).next_back().unwrap();
        Self {
            variables: all("ENV ").map(assignment).collect(),
            entrypoint: from_str(one("ENTRYPOINT ")).unwrap(),
            command: from_str(one("CMD ")).unwrap(),
            folders: one("RUN install ").split(' ').filter(|word| word.starts_with('/')).map(String::from).collect(),
            health_check: from_str(one("HEALTHCHECK ").split_once(" CMD ").unwrap().1).unwrap(),
            user: one("USER ").into(),
            port: one("EXPOSE ").parse().unwrap(),
        }
    }
}

fn assignment(text: &str) -> (String, String) {
    text.split_once('=').map(|(variable, value)| (variable.into(), value.into())).unwrap()
}

#[test]
fn the_image_serves_by_default_as_a_plain_user_and_passes_its_health_check() {
    let (image, home, port) = (Image::read(), Folder::create(), Port::reserve());
    assert_ne!(image.user.split(':').next().unwrap().parse::<u32>().unwrap(), 0);
    // The rig sets these two, to a port and a folder of its own.
    assert_eq!(Vec::from_iter(image.variables.keys()), ["TIERCE_DATA_DIR", "TIERCE_LISTEN"]);
    assert_eq!(image.variables["TIERCE_LISTEN"], format!("0.0.0.0:{}", image.port));
    let (cli, check) = (Cli::new(TIERCE.as_ref(), &home, port.address()), image.health_check.join(" "));
    cli.script(&check).fails(1, &["cannot reach"]);

    let words = [image.entrypoint, image.command].concat();
    let mut container = Process::spawn("the container", cli.command(&words[0]).args(&words[1..]));
    container.until("it was healthy", |_| cli.script(&check).code == Some(0));
}

#[test]
fn the_images_builder_is_sent_a_whole_workspace() {
    let (ignore, context) = (read(".dockerignore"), Folder::create());
    for kept in ignore.lines().filter_map(|line| line.strip_prefix('!')) {
        std::os::unix::fs::symlink(Path::new(ROOT).join(kept), context.join(kept)).unwrap();
    }
    let mut cargo = std::process::Command::new(env!("CARGO"));
    cargo.args(["metadata", "--no-deps", "--offline", "--format-version=1"]).current_dir(&*context);
    assert!(Process::spawn("`cargo metadata`", &mut cargo).wait().success());
    assert!(context.join("Cargo.lock").exists());
    assert!(read("Dockerfile").starts_with(concat!("FROM rust:", env!("CARGO_PKG_RUST_VERSION"), "-")));
}

#[test]
fn systemd_accepts_the_unit_and_its_command_serves_until_sigterm() {
    let (home, port) = (Folder::create(), Port::reserve());
    let cli = Cli::new(TIERCE.as_ref(), &home, port.address());
    let unit = read("deploy/tierce.service").replace("/usr/local/bin/tierce", TIERCE);
    fs::write(home.join("tierce.service"), &unit).unwrap();
    // A key that it does not know is only a warning, which names the file.
    let verdict =
        cli.script(&format!("'{}' verify ./tierce.service 2>&1", installed("systemd-analyze").display())).ok();
    assert!(!verdict.contains("tierce.service"), "{verdict}");

    let words: Vec<_> = unit.lines().find_map(|line| line.strip_prefix("ExecStart=")).unwrap().split(' ').collect();
    let mut service = Process::spawn("the service", cli.command(words[0]).args(&words[1..]));
    service.until("it was ready", |_| cli.run("ready").code == Some(0));
    service.terminate();
    assert!(service.wait().success());
}

#[test]
fn a_pod_of_the_manifest_passes_its_probes_on_postgres() {
    let objects: Vec<Value> = serde_saphyr::from_multiple(&read("deploy/kubernetes.yaml")).unwrap();
    let (pod, database) = (&objects[0]["spec"]["template"], Database::postgres());
    let container = &pod["spec"]["containers"][0];
    assert_eq!(objects[1]["spec"]["selector"], pod["metadata"]["labels"]);
    assert_eq!(container["ports"], json!([{ "name": "api", "containerPort": Image::read().port }]));

    let (url, token) = (database.url(), fastrand::u128(..).to_string());
    let authority = Authority::create();
    let identity = authority.issue([127, 0, 0, 1].into());
    let (mount, volume) = (&container["volumeMounts"][0], &pod["spec"]["volumes"][0]);
    assert_eq!([&volume["name"], &volume["secret"]["secretName"]], [&mount["name"], &json!("tierce-tls")]);
    let value = |name: &str| {
        let variable = container["env"].as_array().unwrap().iter().find(|variable| variable["name"] == name).unwrap();
        let source = &variable["valueFrom"];
        let file = variable["value"].as_str().and_then(|path| path.strip_prefix(mount["mountPath"].as_str().unwrap()));
        match source["secretKeyRef"]["key"].as_str().or(source["fieldRef"]["fieldPath"].as_str()).or(file) {
            Some("/tls.crt") => identity.certificate.to_str().unwrap(),
            Some("/tls.key") => identity.key.to_str().unwrap(),
            Some("database") => url.as_str(),
            Some("admin-token") => &token,
            Some("status.podIP") => "127.0.0.1",
            _ => panic!("the manual does not provide {variable}"),
        }
    };
    let variables = ["TIERCE_DATABASE", "TIERCE_ADMIN_TOKEN", "TIERCE_ADVERTISE", "TIERCE_TLS_CERT", "TIERCE_TLS_KEY"]
        .map(|name| (name, value(name)));
    assert_eq!(container["env"].as_array().unwrap().len(), variables.len());
    let arguments = from_value::<Vec<String>>(container["args"].clone()).unwrap().join(" ");
    let flags = arguments.strip_prefix("serve").unwrap();
    let node = Center::start_with(TIERCE.as_ref(), Port::reserve(), flags, &variables).unwrap();

    for probe in ["startupProbe", "livenessProbe", "readinessProbe"] {
        assert_eq!(node.get(container[probe]["httpGet"]["path"].as_str().unwrap()), Some(200), "{probe}");
    }
    let client = node.cli().with("TIERCE_TOKEN", &token).with("TIERCE_TLS_CA", authority.certificate());
    let status = client.run(&format!("status --url https://{} --json", node.address())).json();
    assert_eq!(status["nodes"][0]["address"], node.address().to_string());
    assert!(!node.data_dir().exists(), "a pod's files are read-only");
}

/// Takes the manual's steps, with the scripts that hold these texts. `login` prepares a shell for the database's tools.
fn check_backup_and_restore(database: Option<&Database>, login: &str, [backup, restore]: [&str; 2]) {
    let flags = database.map(|database| format!("--database {}", database.url())).unwrap_or_default();
    let (mut center, closed) = (Center::start(TIERCE, Port::reserve(), &flags).unwrap(), Port::reserve());
    let cli = center.cli().clone();
    let send = || cli.run(&format!("callback send shop http://{}/hook --tiers 1h", closed.address())).ok();
    let run_script = |text| cli.script(&format!("{login}\n{}", snippet(text))).ok();
    let kept = send();
    run_script(backup);
    send();

    center.process.kill();
    database.inspect(|database| database.restore(""));
    run_script(restore);
    center.set_flags(&format!("{flags} {}", snippet("--restored").strip_prefix("tierce serve").unwrap()));
    center.restart();
    center.process.terminate();
    center.process.wait();
    center.set_flags(&flags);
    center.restart();

    assert!(run_script("app resume").contains("shop is held"));
    let runs = cli.run("run list --json").json()["runs"].take();
    assert_eq!(json!([runs[0]["id"], runs[0]["state"], runs[1]]), json!([kept, "cancelled", null]));
    assert_eq!(cli.run("app show shop --json").json()["hold"], Value::Null);
}

/// The host, the port and the password.
fn login(database: &Database) -> (String, u16, String) {
    let (url, address) = (database.url(), database.address());
    (address.ip().to_string(), address.port(), url.split([':', '@']).nth(2).unwrap().into())
}

#[test]
fn a_backup_by_sqlite3_is_restored_held_and_resumed() {
    check_backup_and_restore(None, "", ["VACUUM INTO", "install -m"]);
}

#[test]
fn a_backup_of_postgres_is_restored_held_and_resumed() {
    let database = Database::postgres();
    let (host, port, password) = login(&database);
    let login = format!("export PGHOST={host} PGPORT={port} PGUSER=tierce PGPASSWORD={password}");
    check_backup_and_restore(Some(&database), &login, ["pg_dump", "pg_restore"]);
}

#[test]
fn a_backup_of_mariadb_is_restored_held_and_resumed() {
    let database = Database::mariadb();
    let (host, port, password) = login(&database);
    let login =
        format!("printf '%s\\n' '[client]' host={host} port={port} user=tierce password={password} > ~/.my.cnf");
    check_backup_and_restore(Some(&database), &login, ["mariadb-dump", "mariadb tierce <"]);
}
