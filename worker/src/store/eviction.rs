//! Chooses what leaves memory when a new block needs room (section 5.3 of the paper).
//!
//! Shuffle output goes first, as it only moves to disk. Then, and only for a partition that is to be cached, goes a
//! partition of the least recently used RDD.

use std::{collections::HashMap, sync::Arc};

use engine::{BlockId, JobId, SessionId, StorageId};

use super::{Role, Shelf, Shelves};

impl Shelves {
    /// The block to evict for one that wants to grow to `wanted` bytes, of a pool of `capacity`.
    pub(super) fn victim(&self, role: Role, wanted: usize, capacity: usize) -> Option<BlockId> {
        let shares = self.shares(role, wanted, capacity);
        let ranked = self.by_storage.iter().filter(|(_, shelf)| !shelf.in_memory.is_empty());
        let ranked = ranked.filter_map(|(&storage, shelf)| {
            let rank = (rank(role, storage, shelf, &shares)?, shelf.last_use);
            Some((rank, BlockId { storage, partition: shelf.spare_partition()? }))
        });
        ranked.min().map(|(_, block)| block)
    }

    pub(super) fn evictable_bytes(&self, role: Role, wanted: usize, capacity: usize) -> usize {
        let shares = self.shares(role, wanted, capacity);
        let evictable =
            self.by_storage.iter().filter(|&(&storage, shelf)| rank(role, storage, shelf, &shares).is_some());
        evictable.map(|(_, shelf)| shelf.memory_bytes).sum()
    }

    fn shares(&self, role: Role, wanted: usize, capacity: usize) -> Shares {
        let mut cached = HashMap::new();
        if let Role::Cache { storage, .. } = role {
            cached.insert(storage.session, wanted);
            let caches = self.by_storage.iter().filter(|(_, shelf)| shelf.is_cache() && shelf.memory_bytes > 0);
            caches.for_each(|(storage, shelf)| *cached.entry(storage.session).or_default() += shelf.memory_bytes);
        }
        Shares { fair: capacity / cached.len().max(1), cached }
    }
}

/// The sessions that cache anything have equal shares, and each may use what the others leave.
struct Shares {
    fair: usize,
    cached: HashMap<SessionId, usize>,
}

impl Shares {
    fn is_exceeded_by(&self, session: SessionId) -> bool {
        self.cached.get(&session).is_some_and(|&bytes| bytes > self.fair)
    }
}

/// The first kind goes first.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
enum Rank {
    ShuffleOutput,
    OverItsShare,
    OfTheSameSession,
}

/// `None` if a block for `role` may not take room from `shelf`.
fn rank(role: Role, owner: StorageId, shelf: &Shelf, shares: &Shares) -> Option<Rank> {
    match role {
        // The partitions of one RDD are read in turn, so each would only evict the next that is needed.
        Role::Cache { storage, .. } | Role::Shuffle(storage) if storage == owner => None,
        _ if !shelf.is_cache() => Some(Rank::ShuffleOutput),
        // A copy that nobody asked for takes only room that is free.
        Role::Cache { job: JobId::COPYING, level, .. } if level.replicas == 1 => None,
        Role::Cache { storage, job, is_recovery, .. } => {
            let is_own = owner.session == storage.session;
            // Two RDDs of one job would likewise evict each other in turn.
            if is_own && is_recovery && shelf.last_job == Some(job) {
                None
            } else if shares.is_exceeded_by(owner.session) {
                Some(Rank::OverItsShare)
            } else {
                is_own.then_some(Rank::OfTheSameSession)
            }
        }
        Role::Shuffle(_) | Role::Temporary | Role::Fetched => None,
    }
}

impl Shelf {
    /// The partition that a scan needs last. Evicting one that is being read would free nothing.
    fn spare_partition(&self) -> Option<usize> {
        self.in_memory.iter().rev().copied().find(|partition| Arc::strong_count(&self.blocks[partition]) == 1)
    }
}
