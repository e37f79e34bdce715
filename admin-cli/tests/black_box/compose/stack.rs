//! What Compose would do with the file, done with processes.

use std::collections::BTreeMap;
use std::fs;
use std::net::SocketAddr;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use serde_json::{Value, from_value};
use tierce_rig::{Cli, Database, Folder, Output, Port, Process, installed, until};
use tokio::io::copy_bidirectional;
use tokio::net::{TcpStream, UnixListener};
use tokio::runtime::Runtime;

use crate::deploy_manual::{Image, ROOT};
use crate::support::TIERCE;

/// The machine that runs Compose, as a service whose ports are the published ones.
const HOST: &str = "host";
/// Where the image of PostgreSQL puts its socket.
const SOCKETS: &str = "/var/run/postgresql";

pub fn services() -> BTreeMap<String, Value> {
    let (folder, closed) = (Folder::create(), Port::reserve());
    fs::copy(Path::new(ROOT).join("docker-compose.yml"), folder.join("docker-compose.yml")).unwrap();
    let config = format!("'{}' config --format json", installed("docker-compose").display());
    // It prints a `$` as the file has it, doubled.
    let config = Cli::new(TIERCE.as_ref(), &folder, closed.address()).script(&config).ok().replace("$$", "$");
    from_value(serde_json::from_str::<Value>(&config).unwrap()["services"].take()).unwrap()
}

/// Each volume's name, and where the service has it.
pub fn volumes(service: &Value) -> impl Iterator<Item = (&str, &str)> {
    let volumes = service["volumes"].as_array().into_iter().flatten();
    volumes.map(|volume| (volume["source"].as_str().unwrap(), volume["target"].as_str().unwrap()))
}

pub struct Stack {
    services: BTreeMap<String, Value>,
    /// What stands for each port of each service.
    addresses: BTreeMap<(String, u16), SocketAddr>,
    running: BTreeMap<String, Process>,
    ports: Vec<Port>,
    /// The script that prepares a shell on the host.
    pub login: String,
    pub cli: Cli,
    relay: Runtime,
    database: Database,
    folder: Folder,
}

impl Stack {
    pub fn new() -> Self {
        let (services, database, folder, closed) =
            (services(), Database::postgres(), Folder::create(), Port::reserve());
        let login = &services["postgres"]["environment"];
        assert_eq!([&login["POSTGRES_USER"], &login["POSTGRES_DB"]], ["tierce", "tierce"], "the rig has no others");
        let cli = Cli::new(TIERCE.as_ref(), &folder, closed.address());
        let (addresses, running, login) = Default::default();
        let relay = Runtime::new().unwrap();
        let stack = Self { services, addresses, running, ports: vec![closed], login, cli, relay, database, folder };
        stack.open_socket();
        stack
    }

    /// The rig's server has only a port.
    fn open_socket(&self) {
        let _inside = self.relay.enter();
        let socket = UnixListener::bind(self.place("postgres", SOCKETS).join(".s.PGSQL.5432")).unwrap();
        let server = self.database.address();
        self.relay.spawn(async move {
            while let Ok((mut client, _)) = socket.accept().await {
                let mut server = TcpStream::connect(server).await.unwrap();
                server.set_nodelay(true).unwrap();
                tokio::spawn(async move { copy_bidirectional(&mut client, &mut server).await });
            }
        });
    }

    /// `docker compose up --wait`.
    pub fn up(&mut self) {
        let mut done = vec!["postgres".to_owned()];
        assert!(self.is_healthy("postgres"));
        while done.len() < self.services.len() {
            let may_start = |(name, service): &(&String, &Value)| {
                let mut needs = service["depends_on"].as_object().into_iter().flat_map(|needs| needs.keys());
                !done.contains(name) && needs.all(|need| done.contains(need))
            };
            let wave: Vec<_> = self.services.iter().filter(may_start).map(|(name, _)| name.clone()).collect();
            wave.iter().for_each(|name| self.start(name));
            for name in &wave {
                match self.services[name]["restart"] == "no" {
                    true => assert!(self.process(name).wait().success(), "{name} has failed"),
                    false => self.until_healthy(name),
                }
            }
            done.extend(wave);
        }
    }

    /// Does nothing to a service that is running.
    pub fn start(&mut self, name: &str) {
        if self.running.get_mut(name).is_some_and(|process| process.exit_status().is_none()) {
            return;
        }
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

    pub fn is_healthy(&mut self, name: &str) -> bool {
        let test: Vec<String> = from_value(self.services[name]["healthcheck"]["test"].clone()).unwrap();
        assert_eq!(test[0], "CMD");
        self.exec(name, &test[1..]).stdout(Stdio::null()).stderr(Stdio::null()).status().unwrap().success()
    }

    pub fn until_healthy(&mut self, name: &str) {
        until(&format!("{name} to be healthy"), || {
            assert_eq!(self.process(name).exit_status(), None, "{name} has ended");
            self.is_healthy(name)
        });
    }

    pub fn process(&mut self, name: &str) -> &mut Process {
        self.running.get_mut(name).unwrap()
    }

    /// A command in a service's container.
    fn exec(&mut self, name: &str, words: &[String]) -> Command {
        if name == "postgres" {
            let mut command = self.cli.command(installed("initdb").with_file_name(&words[0]));
            command.args(&words[1..]).env("PGPORT", self.database.address().port().to_string());
            return command;
        }
        // The default is spelled out, so that it is mapped too.
        let mut variables = BTreeMap::from([("TIERCE_URL".to_owned(), "http://127.0.0.1:7420".to_owned())]);
        variables.extend(Image::read().variables);
        variables.extend(
            from_value::<Option<BTreeMap<_, _>>>(self.services[name]["environment"].clone())
                .unwrap()
                .unwrap_or_default(),
        );
        let mut command = self.cli.command(&words[0]);
        command.args(words[1..].iter().map(|word| self.map(name, word)));
        command.envs(variables.iter().map(|(variable, value)| (variable, self.map(name, value))));
        // The rig's server asks for a password, where the image's trusts its socket.
        command.env("PGPASSWORD", self.database.password());
        command
    }

    /// What stands for a folder of a container: the volume that is put there, or else one of its own.
    fn place(&self, name: &str, path: &str) -> PathBuf {
        let volume = self.services.get(name).and_then(|service| volumes(service).find(|&(_, target)| target == path));
        let place = self.folder.join(volume.map_or(format!("{name}{path}"), |(volume, _)| format!("volumes/{volume}")));
        fs::create_dir_all(&place).unwrap();
        place
    }

    /// Replaces each folder and each `HOST:PORT` in a text that a service reads.
    fn map(&mut self, reader: &str, text: &str) -> String {
        let folders = Image::read().folders.into_iter().chain([SOCKETS.into()]);
        let text = folders
            .fold(text.to_owned(), |text, path| text.replace(&path, self.place(reader, &path).to_str().unwrap()));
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

    pub fn address(&mut self, service: &str, port: u16) -> SocketAddr {
        *self.addresses.entry((service.into(), port)).or_insert_with(|| self.ports.push_mut(Port::reserve()).address())
    }

    /// Runs a script on the host. Each `docker compose exec` in it is run first, and stands there as its output.
    pub fn on_host(&mut self, script: &str) -> Output {
        let mut script = script.to_owned();
        while let Some((before, rest)) = script.split_once("docker compose exec ") {
            let (line, after) = rest.split_at(rest.find(['>', ')', '\n']).unwrap());
            let words: Vec<_> = line.split_whitespace().filter(|&word| word != "-T").map(String::from).collect();
            let output = self.exec(&words[0], &words[1..]).output().unwrap();
            assert!(output.status.success(), "{line}: {output:?}");
            let file = format!("output-{}", fastrand::u64(..));
            fs::write(self.folder.join(&file), output.stdout).unwrap();
            script = format!("{before}cat {file} {after}");
        }
        let script = script.split(' ').map(|word| self.map(HOST, word)).collect::<Vec<_>>().join(" ");
        self.login = script.lines().filter(|line| line.starts_with("export ")).collect::<Vec<_>>().join("\n");
        self.cli.script(&script)
    }

    /// A command on the host, under `--json`, with the variables of its last script.
    pub fn ask(&self, line: &str) -> Value {
        self.cli.script(&format!("{}\ntierce {line} --json", self.login)).json()
    }

    pub fn succeeded(&self, filters: &str) -> Vec<Value> {
        from_value(self.ask(&format!("run list --state succeeded {filters}"))["runs"].take()).unwrap()
    }
}
