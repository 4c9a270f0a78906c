//! Where map output is, as a worker has been told. The master says so once for each shuffle and not for each task, so
//! the cost of placing a task does not grow with the shuffle that it reads.

use std::{
    collections::{BTreeMap, HashMap},
    sync::Arc,
};

use serde::{Deserialize, Serialize};

use crate::{
    message::{Fetch, Piece, WorkerId},
    storage::{BlockId, StorageId},
};

#[derive(Default)]
pub struct Atlas(HashMap<StorageId, Locations>);

/// The holders of one shuffle, for the worker `reader`.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Locations {
    pub storage: StorageId,
    pub reader: WorkerId,
    pub holdings: Arc<[MapHolder]>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct MapHolder {
    pub holder: WorkerId,
    pub address: String,
    /// In order.
    pub maps: Vec<usize>,
}

/// What a task reads that other workers may hold.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Inputs {
    pub cached: Vec<Fetch>,
    /// Each is a shuffle, and a bucket of all its map output.
    pub buckets: Vec<(StorageId, usize)>,
}

impl Atlas {
    pub fn learn(&mut self, locations: Locations) {
        self.0.insert(locations.storage, locations);
    }

    pub fn forget(&mut self, storage: StorageId) {
        self.0.remove(&storage);
    }

    /// One for each worker that has some of the inputs.
    pub fn fetches(&self, Inputs { cached, buckets }: Inputs) -> Vec<Fetch> {
        let mut fetches: BTreeMap<_, _> = cached.into_iter().map(|fetch| (fetch.holder, fetch)).collect();
        for (storage, bucket) in buckets {
            let piece = |&partition| Piece { block: BlockId { storage, partition }, bucket: Some(bucket) };
            for holding in self.others(storage) {
                let fetch = fetches.entry(holding.holder).or_insert_with(|| holding.fetch(Vec::new()));
                fetch.pieces.extend(holding.maps.iter().map(piece));
            }
        }
        fetches.into_values().collect()
    }

    /// How to get a piece of map output, unless it is on this worker.
    pub fn fetch(&self, piece: Piece) -> Option<Fetch> {
        let has_it = |holding: &&MapHolder| holding.maps.binary_search(&piece.block.partition).is_ok();
        self.others(piece.block.storage).find(has_it).map(|holding| holding.fetch(vec![piece]))
    }

    fn others(&self, storage: StorageId) -> impl Iterator<Item = &MapHolder> {
        let known = self.0.get(&storage).into_iter();
        known.flat_map(|Locations { reader, holdings, .. }| holdings.iter().filter(|holding| holding.holder != *reader))
    }

    #[cfg(test)]
    pub(crate) fn is_empty(&self) -> bool {
        self.0.is_empty()
    }
}

impl MapHolder {
    fn fetch(&self, pieces: Vec<Piece>) -> Fetch {
        Fetch { holder: self.holder, address: self.address.clone(), pieces }
    }
}
