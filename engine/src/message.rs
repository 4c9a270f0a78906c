//! Everything that shells, the master and workers say to each other. Each link keeps its messages in order.

use std::time::Duration;

use serde::{Deserialize, Serialize};

use crate::{
    atlas::{Inputs, Locations},
    blob::{Batch, Blob, BlobId, Blobs, Closure},
    definition::{Definition, RddId, Split},
    publication::{Answer, Question},
    storage::{BlockId, Computed, Footprint, Level, Shape, StorageId},
    wire::Opaque,
};

/// From a shell to the master.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Request {
    /// The part of a lineage that the master has not seen, parents first.
    Define(Vec<Definition>, Blobs),
    SetPersisted(RddId, Option<Level>),
    /// The shell can no longer reach these RDDs.
    Release(Vec<RddId>),
    /// A session runs one job at a time, so this cancels the one before.
    Run(JobRequest, Blobs),
    /// And one more, on what the first leaves idle. From now on, caching its RDD is recovery.
    RunInBackground(JobRequest, Blobs),
    Cancel(JobId),
    /// The RDD is read from these splits from now on, and has no parents.
    Cut(RddId, Vec<Split>),
    /// The RDD is cached in the storage of a publication.
    Share(RddId, StorageId),
    Ask(Question),
    /// The shell has written out this many more bytes of what the job's tasks printed.
    Printed(JobId, usize),
    /// These blocks were computed under an earlier master, so computing them again is recovery.
    Recall(Vec<Computed>),
    ListWorkers,
    ListStorage,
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
    /// How many the cluster has. This is the first reply, and comes again whenever a worker joins.
    Cores(usize),
    Workers(Vec<WorkerStatus>),
    Storage(Vec<StorageStatus>),
    Answer(Answer),
    Job(JobId, JobNews),
    /// The master cannot go on with the session, for this reason, and has freed all that it held.
    Dismissed(String),
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum JobNews {
    Progress {
        finished: usize,
        total: usize,
        /// Of the records that finished tasks have for the shell, including those that wait for their turn.
        result_bytes: usize,
    },
    /// The output of the next task, in the order of stages and then of partitions.
    Output(TaskOutput, Receipt),
    /// A task failed, and those after it are cancelled. Those before it go on, so a shell that waits for the end hears
    /// last of the fault that a run in order would have met first.
    Failed(Opaque),
    /// The cluster cannot finish the job, for this reason.
    Abandoned(String),
    /// A line for the user about a fault that the job expects to survive.
    Notice(String),
    Ended,
}

/// What a shell has to remember of a task, to go on with the job under another master.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Receipt {
    pub computed: Vec<Computed>,
    /// Whether the task was for one of the partitions that the job asked for.
    pub is_result: bool,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct WorkerStatus {
    pub id: WorkerId,
    pub offer: Offer,
    pub tasks: usize,
}

/// What is kept of one persisted RDD, or of the input of one shuffled RDD.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct StorageStatus {
    pub rdd: RddId,
    /// A shuffle has none.
    pub level: Option<Level>,
    pub partitions: usize,
    pub holdings: Vec<Holding>,
}

/// One worker's part of a [`StorageStatus`].
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Holding {
    pub worker: WorkerId,
    pub blocks: usize,
    pub memory_bytes: u64,
    pub disk_bytes: u64,
}

/// What a worker brings when it joins.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Offer {
    pub host: String,
    /// Where other workers fetch its blocks.
    pub address: String,
    pub cores: usize,
}

/// From the master to a worker.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Order {
    /// A session needs these blobs until it has them forgotten. Another session may need the same ones.
    Keep(Vec<Blob>),
    Forget(Vec<BlobId>),
    /// Runs an encoded [`Task`](crate::Task). Exactly one [`Report`] answers it, even if it is cancelled.
    Run(TaskId, Opaque, Inputs),
    /// It holds for the tasks that follow, until the storage is freed.
    Locate(Locations),
    /// Stores a second copy of a block. A [`Report`] answers it, as if a task had computed the block.
    Copy(TaskId, Copying),
    Cancel(TaskId),
    Free(StorageId),
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Copying {
    pub block: BlockId,
    pub shape: Shape,
    /// Of map output, as it was first written.
    pub checksum: Option<u64>,
    pub holder: WorkerId,
    pub address: String,
}

/// Inputs of a task that another worker holds.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Fetch {
    pub holder: WorkerId,
    pub address: String,
    pub pieces: Vec<Piece>,
}

/// A cached partition, or one bucket of a map task's output.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct Piece {
    pub block: BlockId,
    pub bucket: Option<usize>,
}

/// Why a task lacks an input. No program sees this, so none can catch it.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Unfetched {
    pub holder: WorkerId,
    pub cause: String,
}

/// Why a task that failed may succeed if it runs again.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Setback {
    /// `holder`, or else the task's own worker, no longer has these blocks. The first is one that the task needed.
    Lost { holder: Option<WorkerId>, blocks: Vec<BlockId>, damage: Option<String> },
    /// The worker's disk failed, for this reason.
    Disk(String),
}

/// From a worker to the master, when a task is over.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Report {
    pub task: TaskId,
    /// The blocks that the task computed. They are whole, even if the task failed afterwards.
    pub stored: Vec<BlockId>,
    /// Where those are now, and any blocks that have moved since the worker's last report. `None` is for one that
    /// was evicted, or had no room.
    pub placed: Vec<(BlockId, Option<Footprint>)>,
    /// Of the map output among `stored`.
    pub checksum: Option<u64>,
    /// How long it had a core.
    pub elapsed: Duration,
    pub output: TaskOutput,
    pub fault: Option<Opaque>,
    pub unfetched: Option<Unfetched>,
    pub setback: Option<Setback>,
}

impl Report {
    /// Of a task that has done nothing.
    pub fn new(task: TaskId) -> Self {
        Self {
            task,
            stored: Vec::new(),
            placed: Vec::new(),
            checksum: None,
            elapsed: Duration::ZERO,
            output: TaskOutput::default(),
            fault: None,
            unfetched: None,
            setback: None,
        }
    }
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct TaskOutput {
    pub printed: String,
    pub batches: Vec<Batch>,
    /// What the task added to accumulators.
    pub updates: Vec<Opaque>,
    /// The name of the file that this attempt saved.
    pub saved: Option<String>,
    pub reads: Reads,
}

/// How many partitions were read, by where they came from. Shuffle output counts as neither.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Reads {
    pub cached: usize,
    pub from_source: usize,
}

impl TaskOutput {
    pub fn bytes(&self) -> usize {
        self.printed.len() + self.result_bytes()
    }

    /// What the shell keeps until the job ends.
    pub fn result_bytes(&self) -> usize {
        let batches = self.batches.iter().map(|batch| size_of_val(&**batch));
        batches.chain(self.updates.iter().map(Opaque::bytes)).sum()
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct TaskId {
    pub session: SessionId,
    pub job: JobId,
    /// The place of the task in its job's order.
    pub index: usize,
    pub attempt: u32,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct JobId(pub u64);

impl JobId {
    /// Stands for the job of an [`Order::Copy`], which has none.
    pub const COPYING: Self = Self(u64::MAX);
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct SessionId(pub u64);

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct WorkerId(pub u64);
