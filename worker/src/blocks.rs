//! Cached partitions and shuffle output, held as the very batches that tasks wrote.
//!
//! A block is published whole or not at all, and a reader keeps its batches alive if the block is freed under it.

use std::{
    collections::{BTreeMap, HashMap},
    sync::Mutex,
};

use engine::{Batch, BlockId, StorageId};
use lang::Fault;

use crate::{internal_fault, lock};

pub struct BlockStore {
    cache: Mutex<Cache>,
    shuffles: Mutex<HashMap<StorageId, BTreeMap<usize, MapOutput>>>,
}

struct Cache {
    partitions: HashMap<StorageId, HashMap<usize, Vec<Batch>>>,
    free_bytes: u64,
}

/// Batches with their buckets, by which they are sorted. An empty bucket takes no room.
type MapOutput = Vec<(usize, Batch)>;

impl BlockStore {
    pub fn new(cache_bytes: Option<u64>) -> Self {
        let cache = Cache { partitions: HashMap::new(), free_bytes: cache_bytes.unwrap_or(u64::MAX) };
        Self { cache: Mutex::new(cache), shuffles: Mutex::default() }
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

    pub fn publish_map_output(&self, block: BlockId, mut output: MapOutput) {
        // The sort is stable, so each bucket keeps the order that it was written in.
        output.sort_by_key(|(bucket, _)| *bucket);
        lock(&self.shuffles).entry(block.storage).or_default().insert(block.partition, output);
    }

    /// One bucket from each of the `maps` outputs of a shuffle, in their order.
    pub fn bucket(&self, storage: StorageId, maps: usize, bucket: usize) -> Result<Vec<Batch>, Fault> {
        let shuffles = lock(&self.shuffles);
        let outputs = shuffles.get(&storage);
        if outputs.map_or(0, BTreeMap::len) != maps {
            return Err(internal_fault("part of a shuffle is not on this worker"));
        }
        let batches = outputs.into_iter().flat_map(BTreeMap::values).flat_map(|output| {
            let start = output.partition_point(|(written_to, _)| *written_to < bucket);
            output[start..].iter().take_while(|(written_to, _)| *written_to == bucket)
        });
        Ok(batches.map(|(_, batch)| batch.clone()).collect())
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
        assert!(store.bucket(storage, 2, 1).is_err());
        store.publish_map_output(block(1, 0), vec![(1, [1, 2].into())]);
        assert_eq!(store.bucket(storage, 2, 1).unwrap().concat(), [1, 2, 3, 4]);
        assert_eq!(store.bucket(storage, 2, 3).unwrap(), []);
        assert_eq!(store.bucket(block(2, 0).storage, 0, 0).unwrap(), []);
    }
}
