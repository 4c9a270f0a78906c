//! Which workers hold one session's cached partitions and shuffle output, and which of those were lost.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use crate::{
    definition::RddId,
    message::{Report, SessionId, Setback, WorkerId},
    storage::{BlockId, Computed, Footprint, Purpose, Shape, StorageId},
};

pub struct Directory {
    next: StorageId,
    open: BTreeMap<StorageId, Blocks>,
}

#[derive(Clone)]
struct Blocks {
    rdd: RddId,
    shape: Shape,
    partitions: usize,
    /// How many RDDs are kept here. A session may open one publication more than once.
    users: usize,
    /// Every block that was ever stored, with its checksum.
    computed: HashMap<usize, Option<u64>>,
    holders: HashMap<usize, WorkerId>,
    /// The inverse of `holders`. It also lists workers whose copies are not in use, because they have to free them.
    held: BTreeMap<WorkerId, BTreeSet<usize>>,
    /// Where the second copies are, which take over when the first are lost.
    spares: HashMap<usize, WorkerId>,
    footprints: HashMap<(WorkerId, usize), Footprint>,
    /// Counts the changes to `holders`.
    version: u64,
}

pub enum Recorded {
    Wanted(Computed),
    Unwanted,
    /// Map output that is not what it was before it was lost, in a shuffle that tasks may have read.
    Changed(Computed),
}

impl Directory {
    pub fn new(session: SessionId) -> Self {
        Self { next: StorageId { session, number: 0 }, open: BTreeMap::new() }
    }

    pub fn open(&mut self, rdd: RddId, shape: Shape, partitions: usize) -> StorageId {
        self.next.number += 1;
        let (computed, holders, held, spares, footprints) = Default::default();
        let blocks =
            Blocks { rdd, shape, partitions, users: 1, computed, holders, held, spares, footprints, version: 0 };
        self.open.insert(self.next, blocks);
        self.next
    }

    /// Opens a storage that is open in `other`, or opens it once more.
    pub fn share(&mut self, storage: StorageId, rdd: RddId, other: &Self) {
        self.open.entry(storage).or_insert_with(|| Blocks { rdd, users: 0, ..other.open[&storage].clone() }).users += 1;
    }

    pub fn reshape(&mut self, storage: StorageId, shape: Shape) {
        self.open.entry(storage).and_modify(|blocks| blocks.shape = shape);
    }

    /// Forgets blocks, unless they have another user, and returns the workers that have to free them.
    pub fn close(&mut self, storage: StorageId) -> Vec<WorkerId> {
        self.open.entry(storage).and_modify(|blocks| blocks.users -= 1);
        let unused = self.open.extract_if(storage..=storage, |_, blocks| blocks.users == 0);
        unused.flat_map(|(_, blocks)| blocks.held.into_keys()).collect()
    }

    pub fn is_open(&self, storage: StorageId) -> bool {
        self.open.contains_key(&storage)
    }

    pub fn all_open(&self) -> impl Iterator<Item = (StorageId, Shape)> {
        self.open.iter().map(|(&storage, blocks)| (storage, blocks.shape))
    }

    /// Notes where a block is. Of several copies, the first is the one in use, and the next that is alike is its spare.
    pub fn record(&mut self, block: BlockId, worker: WorkerId, checksum: Option<u64>) -> Recorded {
        let Some(blocks) = self.open.get_mut(&block.storage) else { return Recorded::Unwanted };
        let (partition, purpose) = (block.partition, blocks.shape.purpose());
        let checksum = checksum.filter(|_| purpose == Purpose::Shuffle);
        let computed = Computed { rdd: blocks.rdd, purpose, partition, checksum };
        let is_alike = blocks.computed.get(&partition) == Some(&checksum);
        blocks.held.entry(worker).or_default();
        match blocks.holders.get(&partition) {
            None if blocks.computed.len() == blocks.partitions && !is_alike => return Recorded::Changed(computed),
            None => {
                blocks.computed.insert(partition, checksum);
                blocks.hold(partition, worker);
            }
            Some(&holder) if holder != worker && is_alike => _ = blocks.spares.entry(partition).or_insert(worker),
            Some(_) => {}
        }
        Recorded::Wanted(Computed { checksum: blocks.computed[&partition], ..computed })
    }

    /// Notes what the task of another session has stored, moved or missed. Returns whether that lost a block.
    pub fn overhear(&mut self, worker: WorkerId, report: &Report) -> bool {
        report.stored.iter().for_each(|&block| _ = self.record(block, worker, report.checksum));
        self.place_all(worker, report)
    }

    /// Notes what a report says of where blocks are, and of which are gone. Returns whether any is lost.
    pub fn place_all(&mut self, worker: WorkerId, report: &Report) -> bool {
        let mut has_lost = false;
        for &(block, footprint) in &report.placed {
            has_lost |= self.place(block, worker, footprint);
        }
        if let Some(Setback::Lost { holder, blocks, .. }) = &report.setback {
            blocks.iter().for_each(|&block| has_lost |= self.place(block, holder.unwrap_or(worker), None));
        }
        has_lost
    }

    /// Notes where a worker's copy of a block lies, or that it has none any more. Returns whether that lost the block.
    fn place(&mut self, block: BlockId, worker: WorkerId, footprint: Option<Footprint>) -> bool {
        let is_listed = [self.holder(block), self.spare(block)].contains(&Some(worker));
        let Some(blocks) = self.open.get_mut(&block.storage).filter(|_| is_listed) else { return false };
        let Some(footprint) = footprint else { return blocks.drop_copy(block.partition, worker) };
        blocks.footprints.insert((worker, block.partition), footprint);
        false
    }

    /// Where each copy lies, the spares included.
    pub fn footprints(&self, storage: StorageId) -> impl Iterator<Item = (WorkerId, Footprint)> {
        let all = self.open.get(&storage).into_iter().flat_map(|blocks| &blocks.footprints);
        all.map(|(&(worker, _), &footprint)| (worker, footprint))
    }

    /// Notes a block that was lost with an earlier master.
    pub fn recall(&mut self, block: BlockId, checksum: Option<u64>) {
        self.open.entry(block.storage).and_modify(|blocks| _ = blocks.computed.insert(block.partition, checksum));
    }

    /// Takes all of a worker's copies for lost, and returns how many blocks have no other.
    pub fn lose(&mut self, worker: WorkerId) -> usize {
        let mut count = 0;
        for blocks in self.open.values_mut() {
            let spares = blocks.spares.iter().filter(|&(_, &spare)| spare == worker).map(|(partition, _)| partition);
            let copies: Vec<usize> = spares.chain(blocks.held.get(&worker).into_iter().flatten()).copied().collect();
            count += copies.into_iter().filter(|&partition| blocks.drop_copy(partition, worker)).count();
        }
        count
    }

    pub fn holder(&self, block: BlockId) -> Option<WorkerId> {
        self.open.get(&block.storage)?.holders.get(&block.partition).copied()
    }

    pub fn spare(&self, block: BlockId) -> Option<WorkerId> {
        self.open.get(&block.storage)?.spares.get(&block.partition).copied()
    }

    pub fn was_computed(&self, block: BlockId) -> bool {
        self.open.get(&block.storage).is_some_and(|blocks| blocks.computed.contains_key(&block.partition))
    }

    pub fn checksum(&self, block: BlockId) -> Option<u64> {
        *self.open.get(&block.storage)?.computed.get(&block.partition)?
    }

    pub fn shape(&self, storage: StorageId) -> Option<Shape> {
        self.open.get(&storage).map(|blocks| blocks.shape)
    }

    /// The partitions that each worker holds the first copy of.
    pub fn holdings(&self, storage: StorageId) -> impl Iterator<Item = (&WorkerId, &BTreeSet<usize>)> {
        self.open.get(&storage).into_iter().flat_map(|blocks| &blocks.held)
    }

    /// Changes whenever the holdings do.
    pub fn version(&self, storage: StorageId) -> u64 {
        self.open.get(&storage).map_or(0, |blocks| blocks.version)
    }

    pub fn is_complete(&self, storage: StorageId) -> bool {
        self.open.get(&storage).is_some_and(|blocks| blocks.holders.len() == blocks.partitions)
    }
}

impl Blocks {
    fn hold(&mut self, partition: usize, worker: WorkerId) {
        self.holders.insert(partition, worker);
        self.held.entry(worker).or_default().insert(partition);
        self.version += 1;
    }

    /// Returns whether it was the last.
    fn drop_copy(&mut self, partition: usize, worker: WorkerId) -> bool {
        self.footprints.remove(&(worker, partition));
        let spare = self.spares.remove(&partition);
        if spare == Some(worker) {
            return false;
        }
        self.holders.remove(&partition);
        self.held.entry(worker).or_default().remove(&partition);
        self.version += 1;
        spare.inspect(|&spare| self.hold(partition, spare)).is_none()
    }
}
