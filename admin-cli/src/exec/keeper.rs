//! The process between the worker and one command: it becomes the command's user, keeps its output, and ends it.
//!
//! It reads an order on stdin and reports on stdout. The end of stdin tells it to stop the command, so a worker that is
//! killed stops its commands just as one that cancels them does.

use std::{
    env, future,
    io::{self, Write},
    iter,
    os::unix::process::{CommandExt, ExitStatusExt},
    process::{Child, Command, ExitStatus, Stdio},
    thread,
    time::Duration,
};

use rustix::{
    io::retry_on_intr,
    process::{
        Pid, Signal, WaitOptions, getpid, kill_process_group, set_child_subreaper, setsid, test_kill_process_group,
        wait,
    },
};
use serde::{Deserialize, Serialize};
use tokio::{
    net::unix::pipe::Receiver,
    sync::oneshot,
    task::spawn_blocking,
    time::{sleep, timeout},
};

use super::{Account, lines::Lines, order::Order, transcript::Transcript};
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
    /// Its latest lines.
    Wrote(Vec<String>),
    /// Its output, or how it failed.
    Ended(Result<String, String>),
}

pub async fn keep() -> Result {
    // Signals that are meant for the worker, which then drains, must not end its keepers.
    let _ignored = process::stop_signal()?;
    // As under cron, the command has no terminal. This fails only in a group's leader, which no worker starts.
    _ = setsid();
    let order = io::stdin().lines().next().and_then(|line| serde_json::from_str(&line.ok()?).ok());
    let order = order.ok_or_else(|| Error::Input("this is for `tierce worker exec` alone to start".into()))?;
    match start(order) {
        Ok((child, output)) => watch(child, output).await,
        Err(why) => report(&Report::Ended(Err(why))),
    }
    Ok(())
}

fn start(order: Order) -> Result<(Child, Receiver), String> {
    let Order { program, args, env, dir, stdin, user } = order;
    if let Some(user) = user {
        Account::named(&user)?.assume()?;
    }
    env::set_current_dir(&dir)
        .map_err(|error| format!("cannot enter {}: {error}; give the command another `dir`", dir.display()))?;
    let spawn = || {
        // Or else the command's dead orphans would count as its group until init got round to them.
        set_child_subreaper(Some(getpid()))?;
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

async fn watch(child: Child, mut output: Receiver) {
    let (group, mut transcript) = (Pid::from_child(&child), Transcript::default());
    report(&Report::Started(group.as_raw_pid()));
    let (mut exit, mut lines) = (reap(group), Lines::default());
    let mut pass_on = |bytes: &[u8]| report(&Report::Wrote(lines.add(bytes)));
    let ending = async {
        tokio::select! {
            status = &mut exit => return status,
            _ = spawn_blocking(|| io::copy(&mut io::stdin(), &mut io::sink())) => end_group(group).await,
        }
        exit.await
    };
    let reading = async {
        transcript.read(&mut output, &mut pass_on).await;
        future::pending().await
    };
    let status = tokio::select! {
        status = ending => status,
        never = reading => never,
    };
    _ = timeout(LATE_OUTPUT, transcript.read(&mut output, pass_on)).await;
    report(&Report::Wrote(lines.finish()));
    report(&Report::Ended(match status {
        Ok(status) if status.success() => Ok(transcript.as_result()),
        Ok(status) => Err(transcript.as_error(&cause(status))),
        Err(_) => Err(transcript.as_error("the command's exit status was lost")),
    }));
    // Cron lets a background child go on, and a closed pipe would kill it at its next write.
    transcript.read(&mut output, |_| {}).await;
}

/// Reaps every child from now on, and tells how this one ended.
fn reap(command: Pid) -> oneshot::Receiver<ExitStatus> {
    let (sender, receiver) = oneshot::channel();
    spawn_blocking(move || {
        let mut ended = iter::from_fn(|| retry_on_intr(|| wait(WaitOptions::empty())).ok()?);
        if let Some((_, status)) = ended.find(|&(child, _)| child == command) {
            _ = sender.send(ExitStatus::from_raw(status.as_raw()));
        }
        ended.for_each(drop);
    });
    receiver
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
    if let Ok(json) = serde_json::to_string(report) {
        _ = writeln!(io::stdout(), "{json}");
    }
}
