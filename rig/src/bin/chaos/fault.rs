//! The kinds of fault. A cut link closes its connections and refuses new ones; a swallowed one passes nothing.

use serde::{Deserialize, Serialize};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Deserialize, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Fault {
    KillNode,
    TerminateNode,
    FreezeNode,
    /// The database does not hear of it, so the transaction keeps its locks.
    KillNodeInTransaction,
    FreezeNodeInTransaction,
    CutAfterCommit,
    CutNodeToDatabase,
    SwallowNodeToDatabase,
    /// The other nodes cannot call the victim.
    CutNodeToNode,
    SwallowNodeToNode,
    KillWorker,
    FreezeWorker,
    CutNodeToWorker,
    SwallowNodeToWorker,
    CutWorkerToNodes,
    SwallowWorkerToNodes,
    /// The worker can still reach one node.
    SwallowWorkerToTwoNodes,
    RestartDatabase,
    KillDatabase,
}

use Fault::*;

pub const OF_NODES: [Fault; 10] = [
    KillNode,
    TerminateNode,
    FreezeNode,
    KillNodeInTransaction,
    FreezeNodeInTransaction,
    CutAfterCommit,
    CutNodeToDatabase,
    SwallowNodeToDatabase,
    CutNodeToNode,
    SwallowNodeToNode,
];
pub const OF_WORKERS: [Fault; 5] =
    [KillWorker, FreezeWorker, CutWorkerToNodes, SwallowWorkerToNodes, SwallowWorkerToTwoNodes];
pub const OF_DIALLED_WORKERS: [Fault; 2] = [CutNodeToWorker, SwallowNodeToWorker];
pub const OF_THE_DATABASE: [Fault; 2] = [RestartDatabase, KillDatabase];

/// Those that take a node away, for which the time to the takeover is measured.
pub const TAKEOVERS: [Fault; 5] = [KillNode, TerminateNode, FreezeNode, KillNodeInTransaction, FreezeNodeInTransaction];
