//! Does one fault's harm, waits, and undoes it.

use std::thread::sleep;
use std::time::{Duration, Instant};

use tierce_rig::Proxy;

use crate::fault::Fault::{self, *};
use crate::journal::{Harm, Millis, now};
use crate::plan::Victim;
use crate::stage::{Node, Server, Stage, Worker};
use crate::trial::within;

/// A node that owns an app commits several times a second.
const NEXT_COMMIT: Duration = Duration::from_secs(2);
/// Between the cuts of one [`CutAfterCommit`], so that some commits get their answer.
const RESPITE: Duration = Duration::from_millis(300);

/// `None` if the fault needs a COMMIT and none came, so that no harm was done.
pub fn harm(stage: &Stage, victim: Victim, fault: Fault, lasts: Duration) -> Option<Harm> {
    let (victim, from) = match victim {
        Victim::Node(index) => {
            let mut node = stage.nodes[index].lock().unwrap();
            (node.name.clone(), harm_node(&mut node, fault, lasts))
        }
        Victim::Worker(index) => {
            let mut worker = stage.workers[index].lock().unwrap();
            (worker.name(), Some(harm_worker(&mut worker, fault, lasts)))
        }
        Victim::Database => ("database".into(), Some(harm_server(&mut stage.server.lock().unwrap(), fault, lasts))),
    };
    Some(Harm { fault, victim, from: from? })
}

fn harm_node(node: &mut Node, fault: Fault, lasts: Duration) -> Option<Millis> {
    let trapped = match fault {
        KillNodeInTransaction | FreezeNodeInTransaction => catch_commit(&node.to_database, Proxy::stall_before_commit),
        CutAfterCommit => catch_commit(&node.to_database, Proxy::cut_after_commit),
        _ => true,
    };
    let from = trapped.then(now)?;
    match fault {
        KillNode | KillNodeInTransaction => {
            node.center.process.kill();
            sleep(lasts);
            node.start_again();
        }
        TerminateNode => {
            node.center.process.terminate();
            sleep(lasts);
            node.center.process.wait();
            node.start_again();
        }
        FreezeNode | FreezeNodeInTransaction => {
            node.center.process.freeze();
            sleep(lasts);
            node.center.process.thaw();
        }
        CutAfterCommit => {
            let began = Instant::now();
            while began.elapsed() < lasts {
                sleep(RESPITE);
                node.to_database.cut_after_commit();
            }
        }
        CutNodeToDatabase => sever([&node.to_database], Proxy::cut, lasts),
        SwallowNodeToDatabase => sever([&node.to_database], Proxy::swallow, lasts),
        CutNodeToNode => sever([&node.from_nodes], Proxy::cut, lasts),
        SwallowNodeToNode => sever([&node.from_nodes], Proxy::swallow, lasts),
        _ => unreachable!("{fault:?} is no fault of a node"),
    }
    node.to_database.mend();
    Some(from)
}

fn harm_worker(worker: &mut Worker, fault: Fault, lasts: Duration) -> Millis {
    let from = now();
    match fault {
        KillWorker => {
            worker.process.kill();
            sleep(lasts);
            worker.start_again();
        }
        FreezeWorker => {
            worker.process.freeze();
            sleep(lasts);
            worker.process.thaw();
        }
        CutNodeToWorker => sever([&worker.from_nodes], Proxy::cut, lasts),
        SwallowNodeToWorker => sever([&worker.from_nodes], Proxy::swallow, lasts),
        CutWorkerToNodes => sever(&worker.to_nodes, Proxy::cut, lasts),
        SwallowWorkerToNodes => sever(&worker.to_nodes, Proxy::swallow, lasts),
        SwallowWorkerToTwoNodes => sever(&worker.to_nodes[..2], Proxy::swallow, lasts),
        _ => unreachable!("{fault:?} is no fault of a worker"),
    }
    from
}

fn harm_server(server: &mut Server, fault: Fault, lasts: Duration) -> Millis {
    let from = now();
    match fault {
        RestartDatabase => server.database.stop(),
        KillDatabase => server.database.kill(),
        _ => unreachable!("{fault:?} is no fault of the database"),
    }
    sleep(lasts);
    server.start_again();
    from
}

fn catch_commit(link: &Proxy, set_trap: fn(&Proxy)) -> bool {
    set_trap(link);
    let caught = within(NEXT_COMMIT, || link.saw_commit());
    if !caught {
        link.mend();
    }
    caught
}

fn sever<'a>(links: impl IntoIterator<Item = &'a Proxy> + Copy, how: fn(&Proxy), lasts: Duration) {
    links.into_iter().for_each(how);
    sleep(lasts);
    links.into_iter().for_each(Proxy::mend);
}
