//! docker-compose.yml and the Dockerfile, run as processes.
//!
//! Their commands, variables and health checks are used as they are. Only addresses and the data folder are mapped, and
//! a local server stands for the image of PostgreSQL.

use std::collections::{BTreeMap, HashSet};
use std::fs;
use std::net::SocketAddr;
use std::os::unix::fs::PermissionsExt;
use std::path::Path;
use std::process::{Command, Stdio};

use jiff::Timestamp;
use serde_json::{Value, from_value, json};
use tierce_rig::{Cli, Database, Folder, Port, Process, installed, until};

use crate::deploy_manual::{Image, ROOT, snippet};
use crate::support::TIERCE;

/// The machine that runs Compose, as a service whose ports are the published ones.
const HOST: &str = "host";

/// A copy of the files that Compose reads.
struct Checkout {
    folder: Folder,
    cli: Cli,
    _closed: Port,
}

impl Checkout {
    fn new() -> Self {
        let (folder, closed) = (Folder::create(), Port::reserve());
        fs::create_dir(folder.join("deploy")).unwrap();
        for file in ["docker-compose.yml", "deploy/make-env"] {
            fs::copy(Path::new(ROOT).join(file), folder.join(file)).unwrap();
        }
        Self { cli: Cli::new(TIERCE.as_ref(), &folder, closed.address()), folder, _closed: closed }
    }

    fn config(&self) -> tierce_rig::Output {
        self.cli.script(&format!("'{}' config --format json", installed("docker-compose").display()))
    }

    fn secrets(&self) -> String {
        fs::read_to_string(self.folder.join(".env")).unwrap()
    }
}

struct Stack<'a> {
    checkout: &'a Checkout,
    services: BTreeMap<String, Value>,
    /// What stands for each port of each service.
    addresses: BTreeMap<(String, u16), SocketAddr>,
    running: BTreeMap<String, Process>,
    ports: Vec<Port>,
    database: Database,
}

impl<'a> Stack<'a> {
    /// `docker compose up --wait`.
    fn up(checkout: &'a Checkout) -> Self {
        let services: BTreeMap<String, Value> = from_value(checkout.config().json()["services"].take()).unwrap();
        let (database, login) = (Database::postgres(), &services["postgres"]["environment"]);
        assert_eq!([&login["POSTGRES_USER"], &login["POSTGRES_DB"]], ["tierce", "tierce"], "the rig has no others");
        database.sql(&format!("ALTER USER tierce PASSWORD '{}'", login["POSTGRES_PASSWORD"].as_str().unwrap()));
        let addresses = [(("postgres".into(), 5432), database.address())].into();
        let mut stack = Self { checkout, services, addresses, running: BTreeMap::new(), ports: Vec::new(), database };

        let mut healthy = vec!["postgres".to_owned()];
        assert!(stack.is_healthy("postgres"));
        while healthy.len() < stack.services.len() {
            let may_start = |(name, service): &(&String, &Value)| {
                let mut needs = service["depends_on"].as_object().into_iter().flat_map(|needs| needs.keys());
                !healthy.contains(name) && needs.all(|need| healthy.contains(need))
            };
            let wave: Vec<_> = stack.services.iter().filter(may_start).map(|(name, _)| name.clone()).collect();
            wave.iter().for_each(|name| stack.start(name));
            wave.iter().for_each(|name| stack.until_healthy(name));
            healthy.extend(wave);
        }
        let secrets = stack.map(HOST, &checkout.secrets());
        fs::write(checkout.folder.join(".env"), secrets).unwrap();
        stack
    }

    fn start(&mut self, name: &str) {
        let (image, service) = (Image::read(), self.services[name].clone());
        for port in service["ports"].as_array().into_iter().flatten() {
            let address = self.address(name, port["target"].as_u64().unwrap() as u16);
            self.addresses.insert((HOST.into(), port["published"].as_str().unwrap().parse().unwrap()), address);
        }
        let given = |key, default| from_value::<Option<Vec<String>>>(service[key].clone()).unwrap().unwrap_or(default);
        let words = [given("entrypoint", image.entrypoint), given("command", image.command)].concat();
        let process = Process::spawn(name, &mut self.exec(name, &words));
        self.running.insert(name.into(), process);
    }

    fn is_healthy(&mut self, name: &str) -> bool {
        let test: Vec<String> = from_value(self.services[name]["healthcheck"]["test"].clone()).unwrap();
        assert_eq!(test[0], "CMD");
        self.exec(name, &test[1..]).stdout(Stdio::null()).stderr(Stdio::null()).status().unwrap().success()
    }

    fn until_healthy(&mut self, name: &str) {
        until(&format!("{name} to be healthy"), || {
            assert_eq!(self.process(name).exit_status(), None, "{name} has ended");
            self.is_healthy(name)
        });
    }

    fn process(&mut self, name: &str) -> &mut Process {
        self.running.get_mut(name).unwrap()
    }

    /// A command in a service's container.
    fn exec(&mut self, name: &str, words: &[String]) -> Command {
        if name == "postgres" {
            let mut command = self.checkout.cli.command(installed("initdb").with_file_name(&words[0]));
            command.args(&words[1..]).env("PGPORT", self.database.address().port().to_string());
            return command;
        }
        // The default is spelled out, so that it is mapped too.
        let mut variables = BTreeMap::from([("TIERCE_URL".to_owned(), "http://127.0.0.1:7420".to_owned())]);
        variables.extend(Image::read().variables);
        variables.extend(from_value::<BTreeMap<String, String>>(self.services[name]["environment"].clone()).unwrap());
        let mut command = self.checkout.cli.command(&words[0]);
        command.args(words[1..].iter().map(|word| self.map(name, word)));
        command.envs(variables.iter().map(|(variable, value)| (variable, self.map(name, value))));
        command.env("TIERCE_DATA_DIR", self.checkout.folder.join(name));
        command
    }

    /// Replaces each `HOST:PORT` in a text that a service reads.
    fn map(&mut self, reader: &str, text: &str) -> String {
        const BOUNDS: [char; 5] = [',', '/', '@', '=', '\n'];
        let mapped = text.split_inclusive(BOUNDS).map(|piece| {
            let word = piece.trim_end_matches(BOUNDS);
            let address = match word.split_once(':').map(|(host, port)| (host, port.parse())) {
                Some(("0.0.0.0" | "127.0.0.1", Ok(port))) => self.address(reader, port),
                Some((service, Ok(port))) if self.services.contains_key(service) => self.address(service, port),
                Some((host, Ok(_))) => panic!("no service is called {host}"),
                _ => return piece.into(),
            };
            piece.replace(word, &address.to_string())
        });
        mapped.collect()
    }

    fn address(&mut self, service: &str, port: u16) -> SocketAddr {
        *self.addresses.entry((service.into(), port)).or_insert_with(|| self.ports.push_mut(Port::reserve()).address())
    }

    /// A command on the host, under `--json`.
    fn ask(&self, line: &str) -> Value {
        self.checkout.cli.script(&format!(". ./.env; tierce {line} --json")).json()
    }

    fn succeeded(&self, filters: &str) -> Vec<Value> {
        from_value(self.ask(&format!("run list --state succeeded {filters}"))["runs"].take()).unwrap()
    }
}

#[test]
fn the_stack_runs_tasks_on_both_workers_and_outlives_a_node_on_postgres() {
    let (checkout, manual) = (Checkout::new(), snippet("docker compose up"));
    let (before, after) = manual.split_once("docker compose up --wait").unwrap();
    checkout.cli.script(before).ok();
    let mut stack = Stack::up(&checkout);
    let [node1, node2] = ["node1", "node2"].map(|name| stack.address(name, 7420).to_string());
    checkout.cli.script(after).shows(&[&node1, &node2, "shop"]);

    until("the sample tasks", || stack.ask("app show shop")["tasks"] == 3);
    until("both workers to have run a task", || {
        // A second worker is chosen only while the first is busy.
        for task in ["settle", "settle-vip"] {
            stack.ask(&format!("task trigger shop/{task}"));
        }
        until("those runs to end", || stack.ask("run list --task shop/settle --state running")["runs"] == json!([]));
        stack.succeeded("").iter().map(|run| run["attempts"][0]["worker"].to_string()).collect::<HashSet<_>>().len()
            == 2
    });

    let status = stack.ask("status");
    let owner = status["nodes"].as_array().unwrap().iter().find(|node| node["id"] == status["apps"][0]["owner"]);
    let (lost, urls) = match owner.unwrap()["address"] == node1 {
        true => ("node1", format!("{node1},{node2}")),
        false => ("node2", format!("{node2},{node1}")),
    };
    let watch = format!(". ./.env; exec tierce run watch --url {urls}");
    let mut watch = Process::spawn("`run watch`", checkout.cli.command("sh").args(["-c", &watch]));
    watch.until_it_prints("shop/settle");

    stack.process(lost).kill();

    assert!(!stack.is_healthy(lost));
    let since = format!("--since {}", Timestamp::now());
    let run = tierce_rig::wait_for("a slot to run after the loss", || stack.succeeded(&since).pop());
    watch.until_it_prints(run["id"].as_str().unwrap());
    checkout.cli.script(after).shows(&["is lost"]);
    stack.start(lost);
    for name in [lost, "worker1", "worker2"] {
        stack.until_healthy(name);
    }

    stack.process("worker1").terminate();
    assert!(stack.process("worker1").wait().success());
    assert!(!stack.is_healthy("worker1") && stack.is_healthy("worker2"));
}

#[test]
fn nothing_starts_without_secrets_which_are_new_for_each_checkout_private_and_kept() {
    let [one, other] = [Checkout::new(), Checkout::new()];
    one.config().fails(1, &["deploy/make-env"]);
    for checkout in [&one, &other] {
        checkout.cli.script("deploy/make-env").ok();
    }
    let [mine, theirs] = [&one, &other].map(|checkout| checkout.config().json()["services"].take());
    for secret in ["/postgres/environment/POSTGRES_PASSWORD", "/node1/environment/TIERCE_ADMIN_TOKEN"] {
        assert_ne!(mine.pointer(secret), theirs.pointer(secret), "{secret}");
    }
    assert_eq!(fs::metadata(one.folder.join(".env")).unwrap().permissions().mode() & 0o777, 0o600);

    let secrets = one.secrets();
    one.cli.script("deploy/make-env").ok();
    assert_eq!(one.secrets(), secrets);
}

#[test]
fn only_the_nodes_are_published_and_on_loopback_alone() {
    let checkout = Checkout::new();
    checkout.cli.script("deploy/make-env").ok();
    let mut published = Vec::new();
    for (name, service) in checkout.config().json()["services"].as_object().unwrap() {
        let ports = service["ports"].as_array().into_iter().flatten();
        published.extend(ports.map(|port| json!([name, port["host_ip"]])));
    }
    assert_eq!(published, [json!(["node1", "127.0.0.1"]), json!(["node2", "127.0.0.1"])]);
}
