//! The shell's side of the engine: it holds the lineage, tells the master what that needs to know, and runs jobs.

mod background;
mod job;
mod publishing;

use std::{cell::RefCell, collections::HashMap, rc::Rc, time::Duration};

pub use self::{background::BackgroundJob, job::RunningJob};
use crate::{
    blob::Blobs,
    connection::{Connection, Disconnected},
    definition::{Codec, Definition, Derivation, RddId, Split, Table, check_partitions},
    lineage::{Lineage, LineageError, Removed},
    message::{Action, JobId, JobRequest, Reply, Request, StorageStatus, WorkerStatus},
    net::{MAX_PAYLOAD_BYTES, parcels},
    publication::Refusal,
    storage::{Computed, Level, Purpose},
    wire::Opaque,
};

/// What a cluster that has had no workers yet is taken to have.
const ASSUMED_CORES: usize = 2;

/// Defining an RDD only writes it down. On its first use its files are listed, its partitions are counted, and it is
/// sent to the master, once: a loop pays for what an iteration adds, not for the whole lineage.
pub struct Context {
    shared: Rc<Shared>,
    next_rdd: u64,
    next_job: u64,
}

struct Shared {
    connection: RefCell<Connection>,
    lineage: RefCell<Lineage<Entry>>,
}

struct Entry {
    definition: Definition,
    /// Finds the splits of a stored RDD, until that has succeeded.
    list: Option<Lister>,
    /// Known from its first use on, which is also when the master hears of it.
    partitions: Option<usize>,
    level: Option<Level>,
    /// Whether it is cached until its checkpoint is written, if it has no level.
    is_kept: bool,
    /// Its blocks that were ever stored, with their checksums, for a master that does not know of them.
    computed: HashMap<(Purpose, usize), Option<u64>>,
}

type Lister = Box<dyn Fn() -> Result<Vec<Split>, Opaque>>;

impl Entry {
    fn level(&self) -> Option<Level> {
        self.level.or(self.is_kept.then_some(Level::MEMORY_AND_DISK))
    }
}

impl AsRef<Definition> for Entry {
    fn as_ref(&self) -> &Definition {
        &self.definition
    }
}

impl Context {
    pub fn new(connection: Connection) -> Self {
        let shared = Shared { connection: RefCell::new(connection), lineage: RefCell::new(Lineage::new()) };
        Self { shared: Rc::new(shared), next_rdd: 0, next_job: 0 }
    }

    pub fn monitor(&self) -> Monitor {
        Monitor(self.shared.clone())
    }

    /// How many tasks can run at once.
    pub fn cores(&self) -> usize {
        match self.shared.connection.borrow_mut().cores() {
            0 => ASSUMED_CORES,
            cores => cores,
        }
    }

    /// Adds an RDD to the lineage. `blobs` has the content of those that it names.
    pub fn define(
        &mut self,
        derivation: Derivation,
        codec: Codec,
        partitioner: Option<u64>,
        blobs: &Blobs,
    ) -> Result<Handle, ContextError> {
        self.shared.check_size(blobs)?;
        self.add(Definition { id: RddId(self.next_rdd), derivation, codec, partitioner, is_borrowed: false }, blobs)
    }

    /// The RDD to give as the parent, in the place of `parent`, to a closure that looks keys up in `tables`.
    pub fn consulting(&mut self, parent: RddId, tables: Vec<Table>) -> Result<Handle, ContextError> {
        let codec = self.shared.lineage.borrow().get(parent)?.definition.codec;
        self.define(Derivation::Consulting { parent, tables }, codec, None, &Blobs::default())
    }

    /// Gives a definition the next number.
    fn add(&mut self, definition: Definition, blobs: &Blobs) -> Result<Handle, ContextError> {
        let id = RddId(self.next_rdd);
        let definition = Definition { id, ..definition };
        let entry =
            Entry { definition, list: None, partitions: None, level: None, is_kept: false, computed: HashMap::new() };
        self.shared.lineage.borrow_mut().insert(entry, blobs)?;
        self.next_rdd += 1;
        Ok(Handle { id, shared: self.shared.clone() })
    }

    /// Adds an RDD whose splits `list` finds on first use. If that gives a fault, the next use tries again.
    pub fn define_stored(
        &mut self,
        list: impl Fn() -> Result<Vec<Split>, Opaque> + 'static,
        codec: Codec,
        blobs: &Blobs,
    ) -> Result<Handle, ContextError> {
        let rdd = self.define(Derivation::Stored(Vec::new()), codec, None, blobs)?;
        self.shared.lineage.borrow_mut()[rdd.id].list = Some(Box::new(list));
        Ok(rdd)
    }

    pub fn partitions(&mut self, rdd: &Handle) -> Result<usize, ContextError> {
        let lineage = &mut *self.shared.lineage.borrow_mut();
        if let Some(count) = lineage[rdd.id].partitions {
            return Ok(count);
        }
        let unused = lineage.ancestors(rdd.id, |entry| entry.partitions.is_none());
        let counted = unused.iter().try_fold(0, |_, &id| count_partitions(lineage, id));
        // What was fixed before a failure stays fixed.
        self.shared.announce(lineage, unused.into_iter().filter(|&id| lineage[id].partitions.is_some()).collect());
        counted
    }

    pub fn partitioner(&self, rdd: &Handle) -> Option<u64> {
        self.shared.lineage.borrow()[rdd.id].definition.partitioner
    }

    pub fn set_persisted(&mut self, rdd: &Handle, level: Option<Level>) {
        self.shared.change_level(rdd.id, |entry| entry.level = level);
    }

    /// Starts a job on some partitions of an RDD. `blobs` has the content of those that the action names.
    pub fn run(
        &mut self,
        rdd: &Handle,
        partitions: Vec<usize>,
        action: Action,
        blobs: Blobs,
    ) -> Result<RunningJob<'_>, ContextError> {
        check_partitions(&partitions, self.partitions(rdd)?)?;
        self.shared.check_size(&blobs)?;
        let id = self.next_job();
        Ok(RunningJob::start(&self.shared, JobRequest { id, rdd: rdd.id, partitions, action }, blobs))
    }

    fn next_job(&mut self) -> JobId {
        self.next_job += 1;
        JobId(self.next_job - 1)
    }
}

impl Shared {
    fn send(&self, request: Request) {
        self.connection.borrow().send(request);
    }

    fn check_size(&self, blobs: &Blobs) -> Result<(), ContextError> {
        let is_too_large = self.connection.borrow().is_remote() && blobs.bytes() > MAX_PAYLOAD_BYTES;
        if is_too_large { Err(ContextError::TooLarge(blobs.bytes())) } else { Ok(()) }
    }

    fn announce(&self, lineage: &Lineage<Entry>, ids: Vec<RddId>) {
        let blobs_of = |definition: &Definition| definition.blobs().into_iter().map(|blob| lineage.blob(blob));
        let definitions = ids.iter().map(|&id| lineage[id].definition.clone());
        for definitions in parcels(definitions, |definition| blobs_of(definition).map(|blob| blob.bytes()).sum()) {
            let blobs = lineage.blobs_of(&definitions);
            self.send(Request::Define(definitions, blobs));
        }
        for id in ids.into_iter().filter(|&id| lineage[id].level().is_some()) {
            self.send(Request::SetPersisted(id, lineage[id].level()));
        }
    }

    fn announce_removal(&self, removed: Removed<Entry>) {
        let announced = removed.rdds.iter().filter(|entry| entry.partitions.is_some());
        let ids: Vec<RddId> = announced.map(|entry| entry.definition.id).collect();
        if !ids.is_empty() {
            self.send(Request::Release(ids));
        }
    }

    fn change_level(&self, id: RddId, change: impl FnOnce(&mut Entry)) {
        let entry = &mut self.lineage.borrow_mut()[id];
        change(entry);
        let level = entry.level();
        entry.computed.retain(|&(purpose, _), _| level.is_some() || purpose != Purpose::Cache);
        if entry.partitions.is_some() {
            self.send(Request::SetPersisted(id, level));
        }
    }

    fn remember(&self, computed: &[Computed]) {
        let lineage = &mut *self.lineage.borrow_mut();
        for &Computed { rdd, purpose, partition, checksum } in computed {
            if self.connection.borrow().is_remote() && lineage.get(rdd).is_ok() {
                lineage[rdd].computed.insert((purpose, partition), checksum);
            }
        }
    }

    /// A link that falls silent fails by itself, so this needs no deadline.
    fn ask<T>(&self, request: Request, answer: fn(Reply) -> Option<T>) -> Result<T, Disconnected> {
        let attempt = || {
            self.send(request.clone());
            loop {
                if let Some(answer) = self.connection.borrow_mut().receive(Duration::MAX)?.and_then(answer) {
                    return Ok(answer);
                }
            }
        };
        attempt().or_else(|_: Disconnected| {
            self.reconnect();
            attempt()
        })
    }

    /// Opens a new session, and tells it all that the lost one knew.
    fn reconnect(&self) {
        self.connection.borrow_mut().reopen();
        let lineage = &*self.lineage.borrow();
        let mut used: Vec<RddId> = lineage.ids().filter(|&id| lineage[id].partitions.is_some()).collect();
        used.sort_unstable();
        let computed = used.iter().flat_map(|&rdd| {
            let blocks = lineage[rdd].computed.iter();
            blocks.map(move |(&(purpose, partition), &checksum)| Computed { rdd, purpose, partition, checksum })
        });
        let recall = Request::Recall(computed.collect());
        self.announce(lineage, used);
        self.send(recall);
    }
}

/// Asks about the cluster, between jobs.
pub struct Monitor(Rc<Shared>);

impl Monitor {
    pub fn workers(&self) -> Result<Vec<WorkerStatus>, Disconnected> {
        self.0.ask(Request::ListWorkers, |reply| if let Reply::Workers(workers) = reply { Some(workers) } else { None })
    }

    pub fn storage(&self) -> Result<Vec<StorageStatus>, Disconnected> {
        self.0.ask(Request::ListStorage, |reply| if let Reply::Storage(kept) = reply { Some(kept) } else { None })
    }
}

/// Fixes the partitions of an RDD whose parents have theirs.
fn count_partitions(lineage: &mut Lineage<Entry>, id: RddId) -> Result<usize, ContextError> {
    let parents = lineage[id].definition.derivation.parents().into_iter();
    let counts: Vec<usize> = parents.map(|id| lineage[id].partitions.expect("parents are counted first")).collect();
    let entry = &mut lineage[id];
    if let Some(list) = &entry.list {
        entry.definition.derivation = Derivation::Stored(list().map_err(ContextError::Listing)?);
        entry.list = None;
    }
    Ok(*entry.partitions.insert(entry.definition.derivation.count_partitions(&counts)?))
}

/// Keeps an RDD and its ancestors in the lineage, and their blocks on the workers.
pub struct Handle {
    id: RddId,
    shared: Rc<Shared>,
}

impl Handle {
    pub fn id(&self) -> RddId {
        self.id
    }
}

impl Drop for Handle {
    fn drop(&mut self) {
        let removed = self.shared.lineage.borrow_mut().release(self.id);
        self.shared.announce_removal(removed);
    }
}

#[derive(Debug, thiserror::Error)]
pub enum ContextError {
    /// With the fault that the listing gave.
    #[error("the input cannot be listed")]
    Listing(Opaque),
    #[error(transparent)]
    Lineage(#[from] LineageError),
    #[error("{} MiB of records and captured values are too many to send to a cluster: the limit is {} MiB", .0 >> 20, MAX_PAYLOAD_BYTES >> 20)]
    TooLarge(usize),
    #[error(transparent)]
    Refused(#[from] Refusal),
    #[error("the master has answered another question")]
    WrongAnswer,
    #[error("the master has closed the session: {0}")]
    Dismissed(String),
    #[error(transparent)]
    Disconnected(#[from] Disconnected),
}
