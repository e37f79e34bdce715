//! The worker's side of an order: it starts a keeper, hands the order over and hears how it ended.

use std::{
    io,
    os::{
        fd::OwnedFd,
        unix::{net, process::CommandExt},
    },
    process::{Command, Stdio},
    thread,
};

use rustix::process::Pid;
use tokio::{
    io::{AsyncBufRead, AsyncBufReadExt, AsyncWriteExt, BufReader},
    net::UnixStream,
};

use super::{
    keeper::{Report, end_group},
    order::Order,
};

/// The command's output, or how it failed. Once `stop` completes, or this is dropped, its process group is ended.
/// `log` is given each line as it comes.
pub async fn run(order: &Order, stop: impl Future<Output = ()>, log: impl Fn(&str)) -> Result<String, String> {
    let launched = async {
        let (reports, mut to_keeper) = start_keeper()?.into_split();
        to_keeper.write_all((serde_json::to_string(order)? + "\n").as_bytes()).await?;
        io::Result::Ok((reports, to_keeper))
    };
    let (reports, to_keeper) = launched.await.map_err(|error| format!("cannot start the command's keeper: {error}"))?;
    let stopping = async {
        stop.await;
        drop(to_keeper);
        std::future::pending().await
    };
    tokio::select! {
        outcome = hear(BufReader::new(reports), log) => outcome,
        never = stopping => never,
    }
}

async fn hear(reports: impl AsyncBufRead + Unpin, log: impl Fn(&str)) -> Result<String, String> {
    let (mut lines, mut group) = (reports.lines(), None);
    while let Ok(Some(line)) = lines.next_line().await {
        match serde_json::from_str(&line) {
            Ok(Report::Started(id)) => group = Pid::from_raw(id),
            Ok(Report::Wrote(lines)) => {
                lines.iter().for_each(|line| log(line));
                // Under a flood the next report is always ready, and `stop` has to be heard.
                tokio::task::yield_now().await;
            }
            Ok(Report::Ended(outcome)) => return outcome,
            Err(_) => break,
        }
    }
    if let Some(group) = group {
        end_group(group).await;
    }
    Err("the command was stopped, since the process that kept it was killed".into())
}

/// The order travels on the socket, where `ps` does not show its variables.
fn start_keeper() -> io::Result<UnixStream> {
    let (ours, theirs) = net::UnixStream::pair()?;
    // This link leads to the running program even after an upgrade has replaced its file.
    let mut keeper = Command::new("/proc/self/exe")
        .arg0("tierce")
        .args(["worker", "keep"])
        .env_clear()
        .stdin(OwnedFd::from(theirs.try_clone()?))
        .stdout(OwnedFd::from(theirs))
        .stderr(Stdio::null())
        .spawn()?;
    // It may outlast its attempt, and must be reaped all the same.
    thread::Builder::new().name("tierce-reaper".into()).spawn(move || keeper.wait())?;
    ours.set_nonblocking(true)?;
    UnixStream::from_std(ours)
}
