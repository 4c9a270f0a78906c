//! The shell's side of the engine: it holds the lineage, tells the master what that needs to know, and runs jobs.

use std::{cell::RefCell, collections::BTreeSet, mem, rc::Rc, time::Duration};

use crate::{
    blob::Blobs,
    definition::{Codec, Definition, Derivation, RddId, Split, check_partitions},
    lineage::{Lineage, LineageError},
    master::{Connection, Disconnected},
    message::{Action, JobId, JobNews, JobRequest, Reply, Request},
    wire::Opaque,
};

/// Defining an RDD only writes it down. On its first use its files are listed, its partitions are counted, and it is
/// sent to the master, once: a loop pays for what an iteration adds, not for the whole lineage.
pub struct Context {
    shared: Rc<Shared>,
    next_rdd: u64,
    next_job: u64,
}

struct Shared {
    connection: Connection,
    lineage: RefCell<Lineage<Entry>>,
}

struct Entry {
    definition: Definition,
    /// Finds the splits of a stored RDD, until that has succeeded.
    list: Option<Lister>,
    /// Known from its first use on, which is also when the master hears of it.
    partitions: Option<usize>,
    persisted: bool,
}

type Lister = Box<dyn Fn() -> Result<Vec<Split>, Opaque>>;

impl AsRef<Definition> for Entry {
    fn as_ref(&self) -> &Definition {
        &self.definition
    }
}

impl Context {
    pub fn new(connection: Connection) -> Self {
        Self { shared: Rc::new(Shared { connection, lineage: RefCell::new(Lineage::new()) }), next_rdd: 0, next_job: 0 }
    }

    /// How many tasks can run at once.
    pub fn cores(&self) -> usize {
        self.shared.connection.cores()
    }

    /// Adds an RDD to the lineage. `blobs` has the content of those that it names.
    pub fn define(
        &mut self,
        derivation: Derivation,
        codec: Codec,
        partitioner: Option<u64>,
        blobs: &Blobs,
    ) -> Result<Handle, ContextError> {
        let id = RddId(self.next_rdd);
        let definition = Definition { id, derivation, codec, partitioner };
        let entry = Entry { definition, list: None, partitions: None, persisted: false };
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
        let unused = unused_ancestors(lineage, rdd.id);
        let counted = unused.iter().try_fold(0, |_, &id| count_partitions(lineage, id));
        // What was fixed before a failure stays fixed.
        self.announce(lineage, unused.into_iter().filter(|&id| lineage[id].partitions.is_some()).collect());
        counted
    }

    pub fn partitioner(&self, rdd: &Handle) -> Option<u64> {
        self.shared.lineage.borrow()[rdd.id].definition.partitioner
    }

    pub fn set_persisted(&mut self, rdd: &Handle, persisted: bool) {
        let entry = &mut self.shared.lineage.borrow_mut()[rdd.id];
        entry.persisted = persisted;
        if entry.partitions.is_some() {
            self.shared.connection.send(Request::SetPersisted(rdd.id, persisted));
        }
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
        let id = JobId(self.next_job);
        self.next_job += 1;
        let connection = &self.shared.connection;
        connection.send(Request::Run(JobRequest { id, rdd: rdd.id, partitions, action }, blobs));
        Ok(RunningJob { connection, id, being_printed: 0, has_ended: false })
    }

    fn announce(&self, lineage: &Lineage<Entry>, ids: Vec<RddId>) {
        let definitions: Vec<Definition> = ids.iter().map(|&id| lineage[id].definition.clone()).collect();
        let mut blobs = Blobs::default();
        for blob in definitions.iter().flat_map(Definition::blobs) {
            blobs.add(lineage.blob(blob));
        }
        self.shared.connection.send(Request::Define(definitions, blobs));
        for id in ids.into_iter().filter(|&id| lineage[id].persisted) {
            self.shared.connection.send(Request::SetPersisted(id, true));
        }
    }
}

/// An RDD and its ancestors, as far back as they have never been used, parents first.
fn unused_ancestors(lineage: &Lineage<Entry>, rdd: RddId) -> BTreeSet<RddId> {
    let mut unused = BTreeSet::new();
    let mut reached = vec![rdd];
    while let Some(id) = reached.pop() {
        if lineage[id].partitions.is_none() && unused.insert(id) {
            reached.extend(lineage[id].definition.derivation.parents());
        }
    }
    unused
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
        let removed = self.shared.lineage.borrow_mut().release(self.id).rdds;
        let announced = removed.iter().filter(|entry| entry.partitions.is_some());
        let ids: Vec<RddId> = announced.map(|entry| entry.definition.id).collect();
        if !ids.is_empty() {
            self.shared.connection.send(Request::Release(ids));
        }
    }
}

/// Dropping it before its end cancels the job.
pub struct RunningJob<'a> {
    connection: &'a Connection,
    id: JobId,
    /// The length of the text in the last news, which the caller has written out by the time that it asks for more.
    being_printed: usize,
    has_ended: bool,
}

impl RunningJob<'_> {
    /// Waits for news, for no longer than `patience`.
    pub fn news(&mut self, patience: Duration) -> Result<Option<JobNews>, ContextError> {
        if self.being_printed > 0 {
            self.connection.send(Request::Printed(self.id, mem::take(&mut self.being_printed)));
        }
        let news = match self.connection.receive(patience)? {
            Some(Reply::Job(id, news)) if id == self.id => news,
            Some(Reply::Dismissed(reason)) => return Err(ContextError::Dismissed(reason)),
            Some(Reply::Job(..) | Reply::Welcome { .. }) | None => return Ok(None),
        };
        match &news {
            JobNews::Output(output) => self.being_printed = output.printed.len(),
            JobNews::Ended => self.has_ended = true,
            JobNews::Progress { .. } | JobNews::Failed(_) => {}
        }
        Ok(Some(news))
    }
}

impl Drop for RunningJob<'_> {
    fn drop(&mut self) {
        if !self.has_ended {
            self.connection.send(Request::Cancel(self.id));
        }
    }
}

#[derive(Debug, thiserror::Error)]
pub enum ContextError {
    /// With the fault that the listing gave.
    #[error("the input cannot be listed")]
    Listing(Opaque),
    #[error(transparent)]
    Lineage(#[from] LineageError),
    #[error("the master has closed the session: {0}")]
    Dismissed(String),
    #[error(transparent)]
    Disconnected(#[from] Disconnected),
}
