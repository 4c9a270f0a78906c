//! What a session has cached and shuffled, for `:storage`.

use std::collections::BTreeMap;

use super::Catalog;
use crate::{
    message::{Holding, StorageStatus},
    storage::{Footprint, StorageId},
};

impl Catalog {
    /// In order of RDD.
    pub fn storage_statuses(&self) -> Vec<StorageStatus> {
        let mut statuses = Vec::new();
        for rdd in self.lineage.ids() {
            let node = &self.lineage[rdd];
            let shuffle = node.shuffle.map(|storage| (storage, None, node.rdd.maps()));
            let cache = node.cache.map(|storage| (storage, Some(node.level), node.rdd.partitions()));
            for (storage, level, partitions) in shuffle.into_iter().chain(cache) {
                statuses.push(StorageStatus { rdd, level, partitions, holdings: self.holdings(storage) });
            }
        }
        statuses.sort_by_key(|status| status.rdd);
        statuses
    }

    fn holdings(&self, storage: StorageId) -> Vec<Holding> {
        let mut holdings = BTreeMap::new();
        for (worker, footprint) in self.directory.footprints(storage) {
            let holding =
                holdings.entry(worker).or_insert(Holding { worker, blocks: 0, memory_bytes: 0, disk_bytes: 0 });
            holding.blocks += 1;
            match footprint {
                Footprint::Memory(bytes) => holding.memory_bytes += bytes,
                Footprint::Disk(bytes) => holding.disk_bytes += bytes,
            }
        }
        holdings.into_values().collect()
    }
}
