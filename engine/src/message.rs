//! Everything that shells, the master and workers say to each other. Each link keeps its messages in order.

use serde::{Deserialize, Serialize};

use crate::{
    blob::{Batch, Blob, BlobId, Blobs, Closure},
    definition::{Definition, RddId},
    storage::{BlockId, StorageId},
    wire::Opaque,
};

/// From a shell to the master.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Request {
    /// The part of a lineage that the master has not seen, parents first.
    Define(Vec<Definition>, Blobs),
    SetPersisted(RddId, bool),
    /// The shell can no longer reach these RDDs.
    Release(Vec<RddId>),
    /// A session runs one job at a time, so this cancels the one before.
    Run(JobRequest, Blobs),
    Cancel(JobId),
    /// The shell has written out this many more bytes of what the job's tasks printed.
    Printed(JobId, usize),
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct JobRequest {
    pub id: JobId,
    pub rdd: RddId,
    pub partitions: Vec<usize>,
    pub action: Action,
}

/// What a job does with the records of each partition.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Action {
    Collect,
    Save { write: Closure, folder: Opaque },
}

impl Action {
    pub(crate) fn blobs(&self) -> Vec<BlobId> {
        match self {
            Self::Collect => Vec::new(),
            Self::Save { write, .. } => write.blobs().to_vec(),
        }
    }
}

/// From the master to a shell.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Reply {
    Welcome {
        cores: usize,
    },
    Job(JobId, JobNews),
    /// The master cannot go on with the session, for this reason, and has freed all that it held.
    Dismissed(String),
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum JobNews {
    Progress {
        finished: usize,
        total: usize,
    },
    /// The output of the next task, in the order of stages and then of partitions.
    Output(TaskOutput),
    /// A task failed, and those after it are cancelled. Those before it go on, so a shell that waits for the end hears
    /// last of the fault that a run in order would have met first.
    Failed(Opaque),
    Ended,
}

/// What a worker brings when it joins.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Offer {
    pub host: String,
    pub cores: usize,
}

/// From the master to a worker.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Order {
    /// A session needs these blobs until it has them forgotten. Another session may need the same ones.
    Keep(Vec<Blob>),
    Forget(Vec<BlobId>),
    /// Runs an encoded [`Task`](crate::Task). Exactly one [`Report`] answers it, even if it is cancelled.
    Run(TaskId, Opaque),
    Cancel(TaskId),
    Free(StorageId),
}

/// From a worker to the master, when a task is over.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Report {
    pub task: TaskId,
    /// The blocks that the task published. They are whole, even if the task failed afterwards.
    pub stored: Vec<BlockId>,
    pub output: TaskOutput,
    pub fault: Option<Opaque>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct TaskOutput {
    pub printed: String,
    pub batches: Vec<Batch>,
    /// What the task added to accumulators.
    pub updates: Vec<Opaque>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct TaskId {
    pub session: SessionId,
    pub job: JobId,
    /// The place of the task in its job's order.
    pub index: usize,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct JobId(pub u64);

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct SessionId(pub u64);

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct WorkerId(pub u64);
