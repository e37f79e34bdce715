//! The process between the worker and one command: it becomes the command's user, keeps its output, and ends it.
//!
//! It reads a job on stdin and reports on stdout. The end of stdin tells it to stop the command, so a worker that is
//! killed stops its commands just as one that cancels them does.

use std::{
    env, future,
    io::{self, Write},
    os::unix::process::{CommandExt, ExitStatusExt},
    process::{Child, Command, ExitStatus, Stdio},
    thread,
    time::Duration,
};

use rustix::process::{Pid, Signal, kill_process_group, setsid, test_kill_process_group};
use serde::{Deserialize, Serialize};
use tokio::{
    net::unix::pipe::Receiver,
    task::spawn_blocking,
    time::{sleep, timeout},
};

use super::{Account, job::Job, transcript::Transcript};
use crate::{
    error::{Error, Result},
    process,
};

/// From SIGTERM to SIGKILL. With `LATE_OUTPUT` it stays within the 5 s that the SDK gives a cancelled handler.
const GRACE: Duration = Duration::from_secs(3);
/// How long after the command's exit its background children's output still counts as its own.
const LATE_OUTPUT: Duration = Duration::from_millis(500);

#[derive(Deserialize, Serialize)]
pub enum Report {
    /// The command runs, in the process group of this id.
    Started(i32),
    /// Its output, or how it failed.
    Ended(Result<String, String>),
}

pub async fn keep() -> Result {
    // Signals that are meant for the worker, which then drains, must not end its keepers.
    let _ignored = process::stop_signal()?;
    // As under cron, the command has no terminal. This fails only in a group's leader, which no worker starts.
    _ = setsid();
    let job = io::stdin().lines().next().and_then(|line| serde_json::from_str(&line.ok()?).ok());
    let job = job.ok_or_else(|| Error::Input("this is for `tierce worker exec` alone to start".into()))?;
    match start(job) {
        Ok((child, output)) => watch(child, output).await,
        Err(why) => report(&Report::Ended(Err(why))),
    }
    Ok(())
}

fn start(job: Job) -> Result<(Child, Receiver), String> {
    let Job { program, args, env, dir, stdin, user } = job;
    if let Some(user) = user {
        Account::named(&user)?.assume()?;
    }
    env::set_current_dir(&dir)
        .map_err(|error| format!("cannot enter {}: {error}; give the command another `dir`", dir.display()))?;
    let spawn = || {
        // One pipe for both keeps their order.
        let (output, writer) = io::pipe()?;
        let output = Receiver::from_owned_fd(output.into())?;
        let (reader, mut input) = io::pipe()?;
        thread::Builder::new().spawn(move || input.write_all(stdin.as_bytes()))?;
        let mut command = Command::new(&program);
        command.args(args).env_clear().envs(env).process_group(0);
        io::Result::Ok((command.stdin(reader).stdout(writer.try_clone()?).stderr(Stdio::from(writer)).spawn()?, output))
    };
    spawn().map_err(|error| format!("cannot start `{program}`: {error}"))
}

async fn watch(mut child: Child, mut output: Receiver) {
    let (group, mut transcript) = (Pid::from_child(&child), Transcript::default());
    report(&Report::Started(group.as_raw_pid()));
    let mut exit = spawn_blocking(move || child.wait());
    let ending = async {
        tokio::select! {
            status = &mut exit => return status,
            _ = spawn_blocking(|| io::copy(&mut io::stdin(), &mut io::sink())) => end_group(group).await,
        }
        exit.await
    };
    let reading = async {
        transcript.read(&mut output).await;
        future::pending().await
    };
    let status = tokio::select! {
        status = ending => status.unwrap_or_else(|error| Err(error.into())),
        never = reading => never,
    };
    _ = timeout(LATE_OUTPUT, transcript.read(&mut output)).await;
    report(&Report::Ended(match status {
        Ok(status) if status.success() => Ok(transcript.as_result()),
        Ok(status) => Err(transcript.as_error(&cause(status))),
        Err(error) => Err(transcript.as_error(&format!("cannot wait for the command: {error}"))),
    }));
    // Cron lets a background child go on, and a closed pipe would kill it at its next write.
    transcript.read(&mut output).await;
}

pub async fn end_group(group: Pid) {
    for signal in [Signal::TERM, Signal::CONT] {
        _ = kill_process_group(group, signal);
    }
    let emptied = async {
        while test_kill_process_group(group).is_ok() {
            sleep(Duration::from_millis(20)).await;
        }
    };
    if timeout(GRACE, emptied).await.is_err() {
        _ = kill_process_group(group, Signal::KILL);
    }
}

fn cause(status: ExitStatus) -> String {
    match (status.code(), status.signal()) {
        (Some(code), _) => format!("the command exited with status {code}"),
        (_, signal) => format!("the command was killed by signal {}", signal.unwrap_or_default()),
    }
}

/// A worker that is gone hears nothing, and the keeper must go on all the same.
fn report(report: &Report) {
    let mut stdout = io::stdout().lock();
    _ = serde_json::to_writer(&mut stdout, report);
    _ = writeln!(stdout);
}
