//! What only a whole process shows: variables, signals, stderr and exit.

use std::{
    env, fs,
    io::{BufRead, BufReader, Read},
    process::{Child, Command, Stdio},
};

use tierce_sdk::{
    Error, Worker,
    proto::{task_dispatcher_client::TaskDispatcherClient, *},
};
use tokio::task::spawn_blocking;
use tonic::Status;

use crate::{
    center::{Center, ClosedPort, soon},
    harness::*,
};

pub struct KillOnDrop(pub Child);

impl Drop for KillOnDrop {
    fn drop(&mut self) {
        let _ = self.0.kill();
    }
}

/// Starts a test again to be the worker, with one variable more.
fn start_worker(test: &str, center: &Center, variable: &str, value: &str) -> KillOnDrop {
    let mut command = Command::new(env::current_exe().unwrap());
    command.args([test, "--nocapture"]).stdout(Stdio::null()).stderr(Stdio::piped());
    command.envs([("BE_THE_WORKER", "1"), ("TIERCE_URL", &center.url), ("TIERCE_TOKEN", "token")]);
    KillOnDrop(command.env(variable, value).spawn().unwrap())
}

/// The test starts itself again to be the worker.
#[tokio::test]
async fn a_worker_process_waits_aloud_and_exits_on_signals_past_a_blocked_handler() {
    if env::var_os("BE_THE_WORKER").is_some() {
        let ended = Worker::new("shop").bean(Probe::new()).drain_timeout(NO_HEARTBEAT).run().await;
        return assert!(matches!(ended, Err(Error::Unreported(1))));
    }
    let (port, dir) = (ClosedPort::new(), tempfile::tempdir().unwrap());
    fs::write(dir.path().join("admin.token"), "local\n").unwrap();
    let child = Command::new(env::current_exe().unwrap())
        .arg("process::a_worker_process")
        .envs([("BE_THE_WORKER", "1"), ("TIERCE_URL", &port.url()), ("TIERCE_TOKEN", "")])
        .envs([("TIERCE_WORKER_LISTEN", "127.0.0.1:0"), ("TIERCE_WORKER_ADVERTISE", "localhost")])
        .env("TIERCE_DATA_DIR", dir.path())
        .stdout(Stdio::null())
        .stderr(Stdio::piped())
        .spawn();
    let mut child = KillOnDrop(child.unwrap());
    let pid = child.0.id();
    let signal =
        |name| assert!(Command::new("sh").args(["-c", &format!("kill -{name} {pid}")]).status().unwrap().success());
    let mut stderr = BufReader::new(child.0.stderr.take().unwrap());
    let first_line = spawn_blocking(move || {
        let mut line = String::new();
        stderr.read_line(&mut line).unwrap();
        (line, stderr)
    });
    let (line, mut stderr) = soon(first_line).await.unwrap();
    assert!(line.starts_with("tierce: waiting for the center: cannot reach") && line.contains(&port.url()), "{line}");

    let mut center = port.open();
    center.registers.next().await.fail(Status::unavailable("still starting"));
    let call = center.registers.next().await;
    assert_eq!(call.authorization.as_deref(), Some("Bearer local"));
    let worker = call.answer(registered(NO_HEARTBEAT));
    center.reports.next().await.answer(ReportResponse::default());
    let address = format!("http://127.0.0.1:{}", worker.address.strip_prefix("localhost:").unwrap());
    let invocations = starting([invoke("a", "block"), invoke("b", "quick")]);
    let request = DispatchRequest { envelope: Some(envelope(&worker, 1, 1)), ..invocations };
    TaskDispatcherClient::connect(address).await.unwrap().dispatch(request).await.unwrap();
    assert_eq!(center.reports.next().await.answer(ReportResponse::default()).outcomes[0].run_id, "b");

    signal("TERM");
    assert!(center.reports.next().await.answer(ReportResponse::default()).draining);
    signal("INT");
    let rest = spawn_blocking(move || {
        let mut rest = String::new();
        stderr.read_to_string(&mut rest).unwrap();
        rest
    });
    assert_eq!(soon(rest).await.unwrap(), format!("tierce: reached the center at {}\n", center.url));
    assert!(child.0.wait().unwrap().success());
    assert!(center.reports.is_empty(), "the blocked handler was given an outcome");
}

#[tokio::test]
async fn labels_come_from_the_code_and_from_the_variable_as_people_type_it() {
    if env::var_os("BE_THE_WORKER").is_some() {
        return Worker::new("shop").bean(Probe::new()).pull().label("gpu").label("arch=arm").run().await.unwrap();
    }
    for (typed, labels) in [("", "arch=arm gpu"), (" region=eu , gpu,,ssd,\r", "arch=arm gpu region=eu ssd")] {
        let mut center = Center::start();
        let _child = start_worker("process::labels_come_from", &center, "TIERCE_WORKER_LABELS", typed);
        assert_eq!(center.registers.next().await.request.labels.join(" "), labels);
    }
}

#[tokio::test]
async fn the_pull_variable_is_read_as_people_type_it() {
    if env::var_os("BE_THE_WORKER").is_some() {
        return Worker::new("shop").bean(Probe::new()).run().await.unwrap();
    }
    let start =
        |center: &Center, typed| start_worker("process::the_pull_variable", center, "TIERCE_WORKER_PULL", typed);
    for (pull, spellings) in [(true, ["true", "TRUE", "1", " Yes "]), (false, ["False", "0", "NO", ""])] {
        for typed in spellings {
            let mut center = Center::start();
            let _child = start(&center, typed);
            let worker = center.registers.next().await.request;
            assert_eq!((worker.pull, worker.address.is_empty()), (pull, pull), "{typed}");
        }
    }
    let center = Center::start();
    let mut child = start(&center, "maybe");
    let stderr = child.0.stderr.take().unwrap();
    let said = soon(spawn_blocking(|| std::io::read_to_string(stderr))).await.unwrap().unwrap();
    assert!(said.contains("TIERCE_WORKER_PULL is `maybe`; set it to true or false"), "{said}");
}
