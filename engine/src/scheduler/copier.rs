//! Gives blocks a copy on a second worker, for replicated storage levels and for automatic checkpoints.
//!
//! A copy is only ever a shortcut around the lineage, so one that fails is not tried again until the workers change.

use std::collections::{BTreeMap, BTreeSet};

use super::{Outbox, shipments::address, workers::Workers};
use crate::{
    directory::Directory,
    message::{Copying, JobId, Order, SessionId, TaskId, WorkerId},
    storage::{BlockId, StorageId},
};

/// Copies take no core, so this is what keeps them from flooding the network.
const COPIES_PER_CORE: usize = 2;

pub struct Copier {
    session: SessionId,
    wanted: BTreeSet<(Reason, BlockId)>,
    /// By the number of the order.
    under_way: BTreeMap<usize, (Reason, BlockId, WorkerId)>,
    orders: usize,
}

/// The earlier goes first.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Reason {
    /// The user asked for it, so the job that computed the block does not end before it is there.
    Level,
    Precaution,
}

impl Copier {
    pub fn new(session: SessionId) -> Self {
        Self { session, wanted: BTreeSet::new(), under_way: BTreeMap::new(), orders: 0 }
    }

    pub fn want(&mut self, block: BlockId, reason: Reason) {
        if self.under_way.values().all(|&(_, other, _)| other != block) {
            self.wanted.insert((reason, block));
        }
    }

    pub fn want_all(&mut self, storage: StorageId, reason: Reason, directory: &Directory) {
        for &partition in directory.holdings(storage).flat_map(|(_, partitions)| partitions) {
            self.want(BlockId { storage, partition }, reason);
        }
    }

    pub fn holds_up_the_job(&self) -> bool {
        self.wanted.first().is_some_and(|&(reason, _)| reason == Reason::Level)
            || self.under_way.values().any(|&(reason, ..)| reason == Reason::Level)
    }

    pub fn launch(&mut self, directory: &Directory, workers: &mut Workers, outbox: &mut Outbox) {
        while self.under_way.len() <= COPIES_PER_CORE * workers.cores()
            && let Some((reason, block)) = self.wanted.pop_first()
        {
            let holder = directory.holder(block).filter(|_| directory.spare(block).is_none());
            let Some((holder, target)) = holder.and_then(|holder| Some((holder, workers.other_than(holder)?))) else {
                continue;
            };
            let Some(shape) = directory.shape(block.storage) else { continue };
            self.orders += 1;
            self.under_way.insert(self.orders, (reason, block, target));
            let id = TaskId { session: self.session, job: JobId::COPYING, index: self.orders, attempt: 0 };
            workers.start(target, id);
            let checksum = directory.checksum(block);
            let copying = Copying { block, shape, checksum, holder, address: address(workers, holder) };
            outbox.orders.push((target, Order::Copy(id, copying)));
        }
    }

    pub fn finish(&mut self, id: TaskId) {
        self.under_way.remove(&id.index);
    }

    /// Stops waiting for copies to this worker.
    pub fn lose_worker(&mut self, worker: WorkerId) {
        self.under_way.retain(|_, &mut (.., target)| target != worker);
    }
}
