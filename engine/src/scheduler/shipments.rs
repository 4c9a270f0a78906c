//! What each worker has been sent for one session's tasks, so that it is sent once: blobs, and where map output is.

use std::{
    collections::{BTreeMap, BTreeSet},
    sync::Arc,
};

use super::{Outbox, workers::Workers};
use crate::{
    atlas::{Inputs, Locations, MapHolder},
    blob::{Blob, BlobId},
    directory::Directory,
    message::{Fetch, Order, Piece, WorkerId},
    net::parcels,
    plan::Catalog,
    storage::StorageId,
    task::{Segment, Source, Task},
};

#[derive(Default)]
pub struct Shipments {
    blobs: BTreeMap<BlobId, BTreeSet<WorkerId>>,
    locations: BTreeMap<StorageId, Located>,
}

#[derive(Default)]
struct Located {
    /// The directory's version of the storage, and what it said then.
    latest: Option<(u64, Arc<[MapHolder]>)>,
    /// The version that each worker was told of.
    told: BTreeMap<WorkerId, u64>,
}

impl Shipments {
    /// Sends `runner` what it lacks for a task, and returns what the task reads from other workers.
    pub fn equip(
        &mut self,
        (task, runner): (&Task, WorkerId),
        catalog: &Catalog,
        workers: &Workers,
        outbox: &mut Outbox,
    ) -> Inputs {
        let lacking = task.blobs().filter(|&blob| self.blobs.entry(blob).or_default().insert(runner));
        let parcels = parcels(lacking.map(|blob| catalog.lineage.blob(blob)), Blob::bytes);
        outbox.orders.extend(parcels.into_iter().map(|blobs| (runner, Order::Keep(blobs))));

        let (mut cached, mut buckets) = (BTreeMap::<WorkerId, BTreeSet<Piece>>::new(), BTreeSet::new());
        for source in task.segments.iter().flat_map(Segment::sources) {
            match *source {
                Source::Cached(block) if catalog.directory.spare(block) != Some(runner) => {
                    if let Some(holder) = catalog.directory.holder(block).filter(|&holder| holder != runner) {
                        cached.entry(holder).or_default().insert(Piece { block, bucket: None });
                    }
                }
                Source::Shuffle { storage, bucket, .. } => _ = buckets.insert((storage, bucket)),
                _ => {}
            }
        }
        for storage in buckets.iter().map(|&(storage, _)| storage).chain(task.tables.iter().map(|table| table.storage))
        {
            outbox
                .orders
                .extend(self.locate(storage, runner, &catalog.directory, workers).map(|order| (runner, order)));
        }
        let fetch =
            |(holder, pieces)| Fetch { holder, address: address(workers, holder), pieces: Vec::from_iter(pieces) };
        Inputs { cached: cached.into_iter().map(fetch).collect(), buckets: buckets.into_iter().collect() }
    }

    fn locate(
        &mut self,
        storage: StorageId,
        reader: WorkerId,
        directory: &Directory,
        workers: &Workers,
    ) -> Option<Order> {
        let (located, version) = (self.locations.entry(storage).or_default(), directory.version(storage));
        if located.told.insert(reader, version) == Some(version) {
            return None;
        }
        located.latest.take_if(|(latest, _)| *latest != version);
        let (_, holdings) = located.latest.get_or_insert_with(|| {
            let holdings = directory.holdings(storage).filter(|(_, maps)| !maps.is_empty()).map(|(&holder, maps)| {
                MapHolder { holder, address: address(workers, holder), maps: maps.iter().copied().collect() }
            });
            (version, holdings.collect())
        });
        Some(Order::Locate(Locations { storage, reader, holdings: holdings.clone() }))
    }

    /// Returns the workers that were told where a storage is.
    pub fn close(&mut self, storage: StorageId) -> impl Iterator<Item = WorkerId> + use<> {
        self.locations.remove(&storage).unwrap_or_default().told.into_keys()
    }

    pub fn forget(&mut self, blobs: Vec<BlobId>, outbox: &mut Outbox) {
        let mut by_worker = BTreeMap::<WorkerId, Vec<BlobId>>::new();
        for blob in blobs {
            for worker in self.blobs.remove(&blob).unwrap_or_default() {
                by_worker.entry(worker).or_default().push(blob);
            }
        }
        outbox.orders.extend(by_worker.into_iter().map(|(worker, blobs)| (worker, Order::Forget(blobs))));
    }

    pub fn forget_all(&mut self, outbox: &mut Outbox) {
        self.forget(self.blobs.keys().copied().collect(), outbox);
    }

    pub fn lose_worker(&mut self, worker: WorkerId) {
        self.blobs.values_mut().for_each(|workers| _ = workers.remove(&worker));
        self.locations.values_mut().for_each(|located| _ = located.told.remove(&worker));
    }

    #[cfg(test)]
    pub fn is_empty(&self) -> bool {
        self.blobs.is_empty() && self.locations.is_empty()
    }
}

pub fn address(workers: &Workers, holder: WorkerId) -> String {
    workers.address(holder).expect("a lost worker holds no blocks").to_owned()
}
