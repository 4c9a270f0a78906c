//! Which workers hold one session's cached partitions and shuffle output, and which of those were lost.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use serde::{Deserialize, Serialize};

use crate::{
    definition::RddId,
    message::{SessionId, WorkerId},
};

/// Names the blocks of one shuffle, or of one RDD from a `persist` to the next `unpersist`.
///
/// A name is never used again, so late news of a block that was freed cannot be taken for news of a live one.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct StorageId {
    pub session: SessionId,
    pub number: u64,
}

/// A cached partition, or all the buckets that one map task wrote.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct BlockId {
    pub storage: StorageId,
    pub partition: usize,
}

/// How the partitions of a persisted RDD are kept. With both places, those that do not fit in memory go to disk.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Level {
    pub memory: bool,
    pub disk: bool,
    pub compressed: bool,
    pub replicas: usize,
}

impl Level {
    pub const MEMORY: Self = Self { memory: true, disk: false, compressed: false, replicas: 1 };
}

/// Where on its worker a block lies, and how many bytes it takes there.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Footprint {
    Memory(u64),
    Disk(u64),
}

/// A block that was once stored, in terms that outlive a master.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Computed {
    pub rdd: RddId,
    pub purpose: Purpose,
    pub partition: usize,
    pub checksum: Option<u64>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Purpose {
    Cache,
    /// The input of a shuffled RDD.
    Shuffle,
}

pub struct Directory {
    next: StorageId,
    open: BTreeMap<StorageId, Blocks>,
}

struct Blocks {
    rdd: RddId,
    purpose: Purpose,
    partitions: usize,
    /// Every block that was ever stored, with its checksum.
    computed: HashMap<usize, Option<u64>>,
    holders: HashMap<usize, WorkerId>,
    /// The inverse of `holders`. It also lists workers whose copies are not in use, because they have to free them.
    held: BTreeMap<WorkerId, BTreeSet<usize>>,
    footprints: HashMap<(WorkerId, usize), Footprint>,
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

    pub fn open(&mut self, rdd: RddId, purpose: Purpose, partitions: usize) -> StorageId {
        self.next.number += 1;
        let (computed, holders, held, footprints) = Default::default();
        self.open.insert(self.next, Blocks { rdd, purpose, partitions, computed, holders, held, footprints });
        self.next
    }

    /// Forgets blocks, and returns the workers that have to free them.
    pub fn close(&mut self, storage: StorageId) -> Vec<WorkerId> {
        self.open.remove(&storage).map_or_else(Vec::new, |blocks| blocks.held.into_keys().collect())
    }

    pub fn all_open(&self) -> Vec<StorageId> {
        self.open.keys().copied().collect()
    }

    /// Notes where a block is. Of several copies, the first is the one in use.
    pub fn record(&mut self, block: BlockId, worker: WorkerId, checksum: Option<u64>) -> Recorded {
        let Some(blocks) = self.open.get_mut(&block.storage) else { return Recorded::Unwanted };
        let (partition, checksum) = (block.partition, checksum.filter(|_| blocks.purpose == Purpose::Shuffle));
        let computed = Computed { rdd: blocks.rdd, purpose: blocks.purpose, partition, checksum };
        let held = blocks.held.entry(worker).or_default();
        if !blocks.holders.contains_key(&partition) {
            if blocks.computed.len() == blocks.partitions && blocks.computed.get(&partition) != Some(&checksum) {
                return Recorded::Changed(computed);
            }
            blocks.computed.insert(partition, checksum);
            blocks.holders.insert(partition, worker);
            held.insert(partition);
        }
        Recorded::Wanted(Computed { checksum: blocks.computed[&partition], ..computed })
    }

    /// Notes where a worker's copy of a block lies, or that it has none any more. Returns whether that lost the block.
    pub fn place(&mut self, block: BlockId, worker: WorkerId, footprint: Option<Footprint>) -> bool {
        if self.holder(block) != Some(worker) {
            return false;
        }
        let blocks = self.open.get_mut(&block.storage).expect("the block has a holder");
        if let Some(footprint) = footprint {
            blocks.footprints.insert((worker, block.partition), footprint);
            return false;
        }
        blocks.footprints.remove(&(worker, block.partition));
        blocks.holders.remove(&block.partition);
        blocks.held.get_mut(&worker).is_some_and(|held| held.remove(&block.partition))
    }

    pub fn footprint(&self, block: BlockId, worker: WorkerId) -> Option<Footprint> {
        self.open.get(&block.storage)?.footprints.get(&(worker, block.partition)).copied()
    }

    /// Notes a block that was lost with an earlier master.
    pub fn recall(&mut self, block: BlockId, checksum: Option<u64>) {
        self.open.entry(block.storage).and_modify(|blocks| _ = blocks.computed.insert(block.partition, checksum));
    }

    /// Takes all of a worker's blocks for lost, and returns how many there were.
    pub fn lose(&mut self, worker: WorkerId) -> usize {
        let mut count = 0;
        for blocks in self.open.values_mut() {
            for partition in blocks.held.get_mut(&worker).map(std::mem::take).unwrap_or_default() {
                blocks.holders.remove(&partition);
                blocks.footprints.remove(&(worker, partition));
                count += 1;
            }
        }
        count
    }

    pub fn holder(&self, block: BlockId) -> Option<WorkerId> {
        self.open.get(&block.storage)?.holders.get(&block.partition).copied()
    }

    pub fn was_computed(&self, block: BlockId) -> bool {
        self.open.get(&block.storage).is_some_and(|blocks| blocks.computed.contains_key(&block.partition))
    }

    /// The partitions that each worker holds.
    pub fn holdings(&self, storage: StorageId) -> impl Iterator<Item = (&WorkerId, &BTreeSet<usize>)> {
        self.open.get(&storage).into_iter().flat_map(|blocks| &blocks.held)
    }

    pub fn count(&self, storage: StorageId) -> usize {
        self.open.get(&storage).map_or(0, |blocks| blocks.holders.len())
    }
}
