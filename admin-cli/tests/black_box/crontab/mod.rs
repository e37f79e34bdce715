//! `tierce import crontab` and `tierce worker exec`.

mod import;
mod manual;
mod running;
mod stopping;

use std::fs;
use std::path::PathBuf;

use tierce_proto::worker::State;
use tierce_rig::{Cli, Process};

use crate::support::Scene;

/// The folder in which commands are typed.
fn home(cli: &Cli) -> PathBuf {
    cli.command("sh").get_current_dir().unwrap().into()
}

/// Waits until the center has this many workers ready.
fn registered(scene: &Scene, mut worker: Process, count: usize) -> Process {
    let ready = || scene.workers().iter().filter(|worker| worker.state() == State::Ready).count();
    worker.until("it registered", |_| ready() == count);
    worker
}

/// A center, and a worker of `shop` that offers these commands. It has a token in its environment.
fn staffed(commands: &str, flags: &str) -> (Scene, Process) {
    let scene = Scene::new("");
    let cli = scene.center.cli().with("TIERCE_TOKEN", scene.center.token());
    let file = format!("app: shop\nenv: {{HOME: {:?}}}\ncommands:{commands}", home(&cli));
    fs::write(home(&cli).join("commands.yaml"), file).unwrap();
    let worker = registered(&scene, cli.spawn(&format!("worker exec -f commands.yaml {flags}")), 1);
    (scene, worker)
}

/// What the command printed.
#[track_caller]
fn call(scene: &Scene, rest: &str) -> String {
    scene.tierce(&format!("call shop/exec.{rest}")).json().as_str().unwrap().into()
}
