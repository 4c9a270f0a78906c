//! Cached partitions and shuffle output, within one budget.
//!
//! A block is published whole or not at all, and a reader keeps it alive if it is evicted or freed under it.

mod block;
mod builder;
mod eviction;
mod pool;
#[cfg(test)]
pub mod tests;

use std::{
    collections::{BTreeSet, HashMap},
    mem,
    sync::{Arc, Mutex},
};

use engine::{BlockId, Footprint, JobId, Piece, Step, StorageId};

use self::pool::{Pool, Reservation};
pub use self::{
    block::{Block, BlockReader},
    builder::{BlockBuilder, Role},
};
use crate::{lock, scratch::ScratchError, trouble::Loss};

pub struct BlockStore {
    pool: Arc<Pool>,
    shelves: Mutex<Shelves>,
}

#[derive(Default)]
struct Shelves {
    by_storage: HashMap<StorageId, Shelf>,
    /// Counts uses.
    clock: u64,
    /// The blocks that have moved or gone since the master last heard.
    moved: BTreeSet<BlockId>,
}

/// The blocks of one RDD or one shuffle.
struct Shelf {
    role: Role,
    blocks: HashMap<usize, Arc<Block>>,
    /// Each block with each bucket that it has, or else with `None` if it may have any.
    by_bucket: BTreeSet<(Option<usize>, usize)>,
    in_memory: BTreeSet<usize>,
    memory_bytes: usize,
    last_use: u64,
    last_job: Option<JobId>,
    refusals: HashMap<usize, Refusal>,
}

/// A partition for which there was no room, and which no script can tell from one that is not persisted. Its records
/// are numbers and strings, and the loop printed nothing, added to no accumulator, and never asked where it was reading.
#[derive(Clone)]
pub struct Refusal {
    pub steps: Vec<Step>,
    pub bytes: usize,
}

/// The inputs of a task that came from other workers. Each is a bucket of a block.
pub type Fetched = HashMap<Piece, (Arc<Block>, usize)>;

impl BlockStore {
    pub fn new(memory_bytes: usize) -> Arc<Self> {
        Arc::new(Self { pool: Pool::new(memory_bytes), shelves: Mutex::default() })
    }

    /// Keeps a block, unless it is on disk and its level is not. A copy that is here already stays, because tasks may
    /// have read it. Returns the copy that counts.
    pub fn publish(&self, id: BlockId, role: Role, block: &Arc<Block>) -> Arc<Block> {
        let shelves = &mut *lock(&self.shelves);
        if role.level().disk || matches!(block.footprint(), Footprint::Memory(_)) {
            let shelf = shelves.by_storage.entry(id.storage).or_insert_with(|| Shelf::new(role));
            if !shelf.blocks.contains_key(&id.partition) {
                shelf.put(id.partition, block.clone());
            }
        }
        shelves.touch(id.storage, if let Role::Cache { job, .. } = role { Some(job) } else { None });
        shelves.find(id).unwrap_or(block).clone()
    }

    pub fn note_refusal(&self, id: BlockId, role: Role, refusal: Refusal) {
        let shelves = &mut *lock(&self.shelves);
        shelves.by_storage.entry(id.storage).or_insert_with(|| Shelf::new(role)).refusals.insert(id.partition, refusal);
    }

    pub fn refusal(&self, id: BlockId) -> Option<Refusal> {
        lock(&self.shelves).by_storage.get(&id.storage)?.refusals.get(&id.partition).cloned()
    }

    /// Whether a block for `role` might get this much, if it evicted all that it may.
    pub fn has_room_for(&self, bytes: usize, role: Role) -> bool {
        bytes <= self.pool.free_bytes() + lock(&self.shelves).evictable_bytes(role, bytes, self.pool.capacity)
    }

    /// Counts as a use, by `job` if that is known.
    pub fn get(&self, id: BlockId, job: Option<JobId>) -> Option<Arc<Block>> {
        lock(&self.shelves).touch(id.storage, job)?.blocks.get(&id.partition).cloned()
    }

    /// Those of the first `maps` blocks of a shuffle that are worth opening for `bucket`. So 10,000 small partitions
    /// do not take 10,000 times as many looks.
    pub fn maps_for(&self, storage: StorageId, maps: usize, bucket: usize) -> Vec<usize> {
        let shelves = lock(&self.shelves);
        let Some(shelf) = shelves.by_storage.get(&storage).filter(|shelf| shelf.blocks.len() == maps) else {
            return (0..maps).collect();
        };
        let listed = |bucket| shelf.by_bucket.range((bucket, 0)..(bucket, maps)).map(|&(_, map)| map);
        let mut found = Vec::from_iter(listed(None).chain(listed(Some(bucket))));
        found.sort();
        found
    }

    pub fn remove(&self, id: BlockId) {
        let _dropped_after_the_lock = lock(&self.shelves).take(id);
    }

    /// Drops a block that cannot be read back.
    ///
    /// What damages one file of a shuffle has likely damaged more, and finding each would cost a round of recovery.
    pub fn give_up(&self, id: BlockId, cause: &ScratchError) -> Loss {
        let mut lost = vec![id];
        if let Some(shelf) = lock(&self.shelves).by_storage.get(&id.storage).filter(|shelf| !shelf.is_cache()) {
            let on_disk = shelf.blocks.iter().filter(|(_, block)| matches!(block.footprint(), Footprint::Disk(_)));
            lost.extend(on_disk.map(|(&partition, _)| BlockId { partition, ..id }).filter(|&other| other != id));
        }
        lost.iter().for_each(|&block| self.remove(block));
        Loss { blocks: lost, damage: Some(cause.to_string()) }
    }

    pub fn free(&self, storage: StorageId) {
        let _dropped_after_the_lock = lock(&self.shelves).by_storage.remove(&storage);
    }

    /// Where the blocks that a task has `stored` are now, and any that have moved since this was last asked.
    pub fn news(&self, stored: &[BlockId]) -> Vec<(BlockId, Option<Footprint>)> {
        let shelves = &mut *lock(&self.shelves);
        let mut blocks = mem::take(&mut shelves.moved);
        blocks.extend(stored);
        blocks.into_iter().map(|id| (id, shelves.find(id).map(|block| block.footprint()))).collect()
    }

    /// Adds to a reservation, evicting what `role` may, and returns whether that made room.
    fn reserve(&self, reservation: &mut Reservation, bytes: usize, role: Role) -> bool {
        let wanted = reservation.bytes() + bytes;
        while !reservation.grow(bytes) {
            if wanted > self.pool.capacity || !self.evict_one(role, wanted) {
                return false;
            }
        }
        true
    }

    fn evict_one(&self, role: Role, wanted: usize) -> bool {
        let mut shelves = lock(&self.shelves);
        let Some(id) = shelves.victim(role, wanted, self.pool.capacity) else { return false };
        let shelf = &shelves.by_storage[&id.storage];
        // While this is held the block counts as being read, so no other task chooses it too.
        let (victim, owner) = (shelf.blocks[&id.partition].clone(), shelf.role);
        let mut copy = None;
        if owner.level().disk {
            drop(shelves);
            match victim.spilled(owner.name()) {
                Ok(spilled) => copy = Some(Arc::new(spilled)),
                // The task that wants the room will meet the same disk, and report it.
                Err(_) => return false,
            }
            shelves = lock(&self.shelves);
        }
        if shelves.find(id).is_some_and(|current| Arc::ptr_eq(current, &victim)) {
            shelves.take(id);
            if let Some((shelf, copy)) = shelves.by_storage.get_mut(&id.storage).zip(copy) {
                shelf.put(id.partition, copy);
            }
        }
        drop(shelves);
        true
    }
}

impl Shelves {
    fn find(&self, id: BlockId) -> Option<&Arc<Block>> {
        self.by_storage.get(&id.storage)?.blocks.get(&id.partition)
    }

    fn touch(&mut self, storage: StorageId, job: Option<JobId>) -> Option<&Shelf> {
        let shelf = self.by_storage.get_mut(&storage)?;
        self.clock += 1;
        (shelf.last_use, shelf.last_job) = (self.clock, job.or(shelf.last_job));
        Some(shelf)
    }

    fn take(&mut self, id: BlockId) -> Option<Arc<Block>> {
        let shelf = self.by_storage.get_mut(&id.storage)?;
        let block = shelf.blocks.remove(&id.partition)?;
        block.buckets().for_each(|bucket| _ = shelf.by_bucket.remove(&(bucket, id.partition)));
        shelf.in_memory.remove(&id.partition);
        shelf.memory_bytes -= block.memory_bytes();
        self.moved.insert(id);
        Some(block)
    }
}

impl Shelf {
    fn new(role: Role) -> Self {
        let (blocks, by_bucket, in_memory, refusals) = Default::default();
        Self { role, blocks, by_bucket, in_memory, memory_bytes: 0, last_use: 0, last_job: None, refusals }
    }

    fn is_cache(&self) -> bool {
        matches!(self.role, Role::Cache { .. })
    }

    fn put(&mut self, partition: usize, block: Arc<Block>) {
        if block.memory_bytes() > 0 {
            self.in_memory.insert(partition);
            self.memory_bytes += block.memory_bytes();
        }
        self.by_bucket.extend(block.buckets().map(|bucket| (bucket, partition)));
        self.blocks.insert(partition, block);
    }
}
