//! The partitions that queued and running tasks compute for the cache. Other tasks wait, so each is computed once.

use std::collections::HashMap;

use crate::{storage::BlockId, task::Task};

/// Tasks are known by their indices.
#[derive(Default)]
pub struct Claims {
    claimants: HashMap<BlockId, usize>,
    by_task: HashMap<usize, Vec<BlockId>>,
}

impl Claims {
    pub fn add(&mut self, index: usize, task: &Task) {
        for block in task.caches() {
            self.claimants.insert(block, index);
            self.by_task.entry(index).or_default().push(block);
        }
    }

    pub fn release(&mut self, index: usize) {
        for block in self.by_task.remove(&index).unwrap_or_default() {
            self.claimants.remove(&block);
        }
    }

    /// Whether a task has to wait for a block. A backup does not wait for the attempt that it backs up.
    pub fn holds_up(&self, index: usize, block: BlockId) -> bool {
        self.claimants.get(&block).is_some_and(|&claimant| claimant != index)
    }
}
