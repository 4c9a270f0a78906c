//! Cached partitions and shuffle output, held as the very batches that tasks wrote.
//!
//! A block is published whole or not at all, and a reader keeps its batches alive if the block is freed under it.

use std::{
    collections::{BTreeMap, HashMap},
    sync::Mutex,
};

use engine::{Batch, BlockId, Piece, StorageId};
use lang::Fault;

use crate::{batch::checksum, internal_fault, lock};

pub struct BlockStore {
    cache: Mutex<Cache>,
    shuffles: Mutex<HashMap<StorageId, BTreeMap<usize, MapOutput>>>,
    /// Off in the shell's own process, where a block neither travels nor is lost.
    takes_checksums: bool,
}

struct Cache {
    partitions: HashMap<StorageId, HashMap<usize, Vec<Batch>>>,
    free_bytes: u64,
}

/// Sorted by bucket. An empty bucket takes no room.
type MapOutput = Vec<Written>;

struct Written {
    bucket: usize,
    batch: Batch,
    checksum: u64,
}

/// The inputs of a task that came from other workers.
pub type Fetched = HashMap<Piece, Vec<Batch>>;

impl BlockStore {
    pub fn new(cache_bytes: Option<u64>) -> Self {
        let cache = Cache { partitions: HashMap::new(), free_bytes: cache_bytes.unwrap_or(u64::MAX) };
        Self { cache: Mutex::new(cache), shuffles: Mutex::default(), takes_checksums: false }
    }

    pub fn with_checksums(self) -> Self {
        Self { takes_checksums: true, ..self }
    }

    /// Keeps a partition if there is room for it, and returns whether it is in the cache.
    pub fn cache(&self, block: BlockId, batches: &[Batch]) -> bool {
        let cache = &mut *lock(&self.cache);
        if cache.get(block).is_some() {
            return true;
        }
        let Some(free_bytes) = cache.free_bytes.checked_sub(bytes(batches)) else { return false };
        cache.free_bytes = free_bytes;
        cache.partitions.entry(block.storage).or_default().insert(block.partition, batches.to_vec());
        true
    }

    pub fn cached(&self, block: BlockId) -> Result<Vec<Batch>, Fault> {
        lock(&self.cache).get(block).cloned().ok_or_else(|| internal_fault("a cached partition is not on this worker"))
    }

    /// A copy that is here already stays unless it is damaged, because tasks may have read it.
    pub fn publish_map_output(&self, block: BlockId, batches: Vec<(usize, Batch)>) {
        let checksum = |batch: &Batch| if self.takes_checksums { checksum(batch) } else { 0 };
        let written = |(bucket, batch)| Written { bucket, checksum: checksum(&batch), batch };
        let mut output: MapOutput = batches.into_iter().map(written).collect();
        // The sort is stable, so each bucket keeps the order that it was written in.
        output.sort_by_key(|written| written.bucket);
        let mut shuffles = lock(&self.shuffles);
        let outputs = shuffles.entry(block.storage).or_default();
        let is_intact = |old: &MapOutput| old.iter().all(|written| written.checksum == checksum(&written.batch));
        if !outputs.get(&block.partition).is_some_and(is_intact) {
            outputs.insert(block.partition, output);
        }
    }

    /// A checksum of all the buckets of a map task's output.
    pub fn map_checksum(&self, block: BlockId) -> Option<u64> {
        let shuffles = lock(&self.shuffles);
        let output = shuffles.get(&block.storage)?.get(&block.partition).filter(|_| self.takes_checksums)?;
        Some(checksum(&Vec::from_iter(output.iter().flat_map(|written| [written.bucket as u64, written.checksum]))))
    }

    /// One bucket from each of the `maps` outputs of a shuffle, in their order.
    pub fn bucket(
        &self,
        storage: StorageId,
        maps: usize,
        bucket: usize,
        fetched: &Fetched,
    ) -> Result<Vec<Batch>, Fault> {
        let shuffles = lock(&self.shuffles);
        let (outputs, mut batches) = (shuffles.get(&storage), Vec::new());
        for partition in 0..maps {
            if let Some(remote) = fetched.get(&Piece { block: BlockId { storage, partition }, bucket: Some(bucket) }) {
                batches.extend_from_slice(remote);
                continue;
            }
            let output = outputs.and_then(|outputs| outputs.get(&partition));
            let output = output.ok_or_else(|| internal_fault("part of a shuffle is not on this worker"))?;
            batches.extend(bucket_of(output, bucket).map(|written| written.batch.clone()));
        }
        Ok(batches)
    }

    /// The batches of a piece for another worker, with their checksums.
    pub fn export(&self, Piece { block, bucket }: Piece) -> Option<Vec<(Batch, u64)>> {
        let Some(bucket) = bucket else {
            return Some(self.cached(block).ok()?.iter().map(|batch| (batch.clone(), checksum(batch))).collect());
        };
        let shuffles = lock(&self.shuffles);
        let output = shuffles.get(&block.storage)?.get(&block.partition)?;
        Some(bucket_of(output, bucket).map(|written| (written.batch.clone(), written.checksum)).collect())
    }

    pub fn free(&self, storage: StorageId) {
        // The batches are dropped after the locks are.
        let _outputs = lock(&self.shuffles).remove(&storage);
        let partitions = lock(&self.cache).partitions.remove(&storage).unwrap_or_default();
        lock(&self.cache).free_bytes += partitions.values().map(|batches| bytes(batches)).sum::<u64>();
    }
}

impl Cache {
    fn get(&self, block: BlockId) -> Option<&Vec<Batch>> {
        self.partitions.get(&block.storage)?.get(&block.partition)
    }
}

fn bucket_of(output: &MapOutput, bucket: usize) -> impl Iterator<Item = &Written> {
    let start = output.partition_point(|written| written.bucket < bucket);
    output[start..].iter().take_while(move |written| written.bucket == bucket)
}

fn bytes(batches: &[Batch]) -> u64 {
    batches.iter().map(|batch| size_of_val::<[u64]>(batch) as u64).sum()
}

#[cfg(test)]
pub mod tests {
    use engine::SessionId;

    use super::*;

    pub fn block(number: u64, partition: usize) -> BlockId {
        BlockId { storage: StorageId { session: SessionId(0), number }, partition }
    }

    #[test]
    fn a_partition_that_does_not_fit_is_not_kept_until_there_is_room() {
        let store = BlockStore::new(Some(40));
        let (three_words, two_words) = ([Batch::from([1, 2]), Batch::from([3])], [Batch::from([4, 5])]);
        assert!(store.cache(block(1, 0), &three_words));
        assert!(store.cache(block(1, 0), &three_words), "a second copy takes no room");
        assert!(!store.cache(block(2, 0), &three_words));
        assert!(store.cached(block(2, 0)).is_err());
        assert!(store.cache(block(2, 1), &two_words));

        let reader = store.cached(block(1, 0)).unwrap();
        store.free(block(1, 0).storage);
        assert_eq!(reader, three_words);
        assert!(store.cached(block(1, 0)).is_err());
        assert!(store.cache(block(2, 0), &three_words));
    }

    #[test]
    fn a_bucket_is_read_whole_and_in_map_order() {
        let store = BlockStore::new(Some(0));
        let storage = block(1, 0).storage;
        store.publish_map_output(block(1, 1), vec![(1, [3].into()), (0, [9].into()), (2, [9].into()), (1, [4].into())]);
        assert!(store.bucket(storage, 2, 1, &Fetched::new()).is_err());
        store.publish_map_output(block(1, 0), vec![(1, [1, 2].into())]);
        assert_eq!(store.bucket(storage, 2, 1, &Fetched::new()).unwrap().concat(), [1, 2, 3, 4]);
        assert_eq!(store.bucket(storage, 2, 3, &Fetched::new()).unwrap(), []);
        assert_eq!(store.bucket(block(2, 0).storage, 0, 0, &Fetched::new()).unwrap(), []);
    }
}
