//! What a session has cached and shuffled, for `:storage`.

use super::Catalog;
use crate::{
    message::{Holding, StorageStatus},
    rdd::{Dependencies, Rdd},
    storage::{BlockId, Footprint, StorageId},
};

impl Catalog {
    /// In order of RDD.
    pub fn storage_statuses(&self) -> Vec<StorageStatus> {
        let mut statuses = Vec::new();
        for rdd in self.lineage.ids() {
            let node = &self.lineage[rdd];
            let shuffle = node.shuffle.map(|storage| (storage, None, map_count(&node.rdd)));
            let cache = node.cache.map(|storage| (storage, Some(node.level), node.rdd.partitions()));
            for (storage, level, partitions) in shuffle.into_iter().chain(cache) {
                statuses.push(StorageStatus { rdd, level, partitions, holdings: self.holdings(storage) });
            }
        }
        statuses.sort_by_key(|status| status.rdd);
        statuses
    }

    fn holdings(&self, storage: StorageId) -> Vec<Holding> {
        let mut holdings = Vec::new();
        for (&worker, partitions) in self.directory.holdings(storage).filter(|(_, held)| !held.is_empty()) {
            let mut holding = Holding { worker, blocks: partitions.len(), memory_bytes: 0, disk_bytes: 0 };
            for &partition in partitions {
                match self.directory.footprint(BlockId { storage, partition }, worker) {
                    Some(Footprint::Memory(bytes)) => holding.memory_bytes += bytes,
                    Some(Footprint::Disk(bytes)) => holding.disk_bytes += bytes,
                    None => {}
                }
            }
            holdings.push(holding);
        }
        holdings
    }
}

fn map_count(shuffled: &Rdd) -> usize {
    match shuffled.dependencies(0) {
        Dependencies::Wide(shuffle) => shuffle.maps,
        Dependencies::Narrow(_) => 0,
    }
}
