//! What becomes of a command's processes.

use std::fs;

use tierce_rig::{until, wait_for};

use super::{call, home, staffed};
use crate::support::{Scene, assert_error};

/// Each starts a child, and writes its own id, the child's and its keeper's to a file that is named for the run.
const COMMANDS: &str = "
  - name: polite
    shell: trap 'echo tidied; exit 0' TERM; sleep 100 & echo $$ $! $PPID > $TIERCE_RUN_ID; wait
  - name: stubborn
    shell: (trap '' TERM; exec sh -c 'echo $1 $$ $2 > $TIERCE_RUN_ID; exec sleep 100' - $$ $PPID) & wait";

struct Started {
    run: String,
    processes: Vec<String>,
}

fn start(scene: &Scene, rest: &str) -> Started {
    let run = scene.submit(&format!("exec.{rest} --tiers none"));
    let written = || fs::read_to_string(home(scene.center.cli()).join(&run)).ok().filter(|ids| ids.ends_with('\n'));
    let processes = wait_for("the command to start", written).split_whitespace().map(Into::into).collect();
    Started { run, processes }
}

impl Started {
    #[track_caller]
    fn until_gone(&self) {
        // An orphan that has died stays listed where nothing reaps it.
        let is_alive = |id| fs::read_to_string(format!("/proc/{id}/stat")).is_ok_and(|stat| !stat.contains(") Z "));
        until(&format!("{:?} to end", self.processes), || !self.processes.iter().any(is_alive));
    }
}

#[test]
fn a_cancel_or_a_timeout_ends_the_whole_group_by_force_if_need_be() {
    let (scene, _worker) = staffed(COMMANDS, "");
    let [polite, stubborn, slow] = ["polite", "stubborn", "polite --timeout 3s"].map(|rest| start(&scene, rest));
    scene.tierce(&format!("run cancel {} {}", polite.run, stubborn.run)).ok();

    scene.tierce(&format!("run logs {} --follow", polite.run)).shows(&["output: tidied"]);
    for (started, story) in
        [(polite, "cancelled: cancelled"), (stubborn, "cancelled: cancelled"), (slow, "failed: timed_out")]
    {
        scene.until(&started.run, story);
        started.until_gone();
    }
}

#[test]
fn a_drain_lets_a_command_finish_until_it_is_cut_short() {
    let patient = "\n  - {name: patient, shell: 'echo $PPID > $TIERCE_RUN_ID; until test -e go; do sleep 0.02; done'}";
    let (scene, mut worker) = staffed(&format!("{COMMANDS}{patient}"), "--drain-timeout 5m");
    let [patient, stubborn] = ["patient", "stubborn"].map(|name| start(&scene, name));

    // As a service manager may signal every process of the worker's program.
    scene.center.cli().script(&format!("kill -TERM {} {}", worker.id(), patient.processes[0])).ok();
    worker.until_it_prints("draining");
    scene.center.cli().script("touch go").ok();
    scene.until(&patient.run, "succeeded: succeeded");
    worker.terminate();

    assert_error(&scene.until(&stubborn.run, "failed: failed"), "the worker shut down");
    assert_eq!(worker.wait().code(), Some(0));
    assert!(worker.log().contains("killed by signal 15"), "it did not wait to hear the command end");
    stubborn.until_gone();
}

#[test]
fn a_command_outlives_neither_its_keeper_nor_its_worker() {
    let (scene, mut worker) = staffed(COMMANDS, "");
    let [unkept, orphan] = ["polite"; 2].map(|name| start(&scene, name));

    scene.center.cli().script(&format!("kill -KILL {}", unkept.processes[2])).ok();
    assert_error(&scene.until(&unkept.run, "failed: failed"), "the process that kept it was killed");
    unkept.until_gone();

    worker.kill();
    orphan.until_gone();
}

#[test]
fn a_background_child_holds_up_no_run_and_goes_on() {
    let commands = "
      - name: spawn
        shell: timeout 60 sh -c 'until test -e go; do sleep 0.02; done; echo late && touch done' & echo started";
    let (scene, _worker) = staffed(commands, "");

    assert_eq!(call(&scene, "spawn"), "started\n");
    scene.center.cli().script("touch go").ok();
    until("the child to write and go on", || home(scene.center.cli()).join("done").exists());
}
