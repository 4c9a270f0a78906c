//! Which workers hold one session's cached partitions and shuffle output.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use serde::{Deserialize, Serialize};

use crate::message::{SessionId, WorkerId};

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

pub struct Directory {
    next: StorageId,
    open: BTreeMap<StorageId, Blocks>,
}

#[derive(Default)]
struct Blocks {
    holders: HashMap<usize, WorkerId>,
    /// Includes workers whose copy of a block is not the one in `holders`.
    workers: BTreeSet<WorkerId>,
}

impl Directory {
    pub fn new(session: SessionId) -> Self {
        Self { next: StorageId { session, number: 0 }, open: BTreeMap::new() }
    }

    pub fn open(&mut self) -> StorageId {
        self.next.number += 1;
        self.open.insert(self.next, Blocks::default());
        self.next
    }

    /// Forgets blocks, and returns the workers that have to free them.
    pub fn close(&mut self, storage: StorageId) -> BTreeSet<WorkerId> {
        self.open.remove(&storage).unwrap_or_default().workers
    }

    pub fn all_open(&self) -> Vec<StorageId> {
        self.open.keys().copied().collect()
    }

    /// Notes where a block is, and returns whether it is still wanted.
    pub fn record(&mut self, block: BlockId, worker: WorkerId) -> bool {
        let Some(blocks) = self.open.get_mut(&block.storage) else { return false };
        blocks.holders.insert(block.partition, worker);
        blocks.workers.insert(worker);
        true
    }

    pub fn holder(&self, block: BlockId) -> Option<WorkerId> {
        self.open.get(&block.storage)?.holders.get(&block.partition).copied()
    }

    pub fn count(&self, storage: StorageId) -> usize {
        self.open.get(&storage).map_or(0, |blocks| blocks.holders.len())
    }
}
