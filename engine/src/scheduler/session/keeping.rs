//! The blocks of a session: which are kept, which get a second copy, and when they are freed.

use std::collections::BTreeSet;

use super::{Job, Lane, Outbox, Session, SessionError};
use crate::{
    definition::{RddId, Split},
    directory::{Directory, Recorded},
    lineage::{LineageError, Removed},
    message::{JobId, Order, Report, WorkerId},
    plan::Node,
    scheduler::copier::Reason,
    storage::{BlockId, Computed, Level, Shape, StorageId},
    task::Task,
};

impl Session {
    pub fn uses(&self, storage: StorageId) -> bool {
        self.catalog.directory.is_open(storage)
    }

    /// Notes what the task of another session did to blocks.
    pub fn overhear(&mut self, worker: WorkerId, report: &Report) {
        if self.catalog.directory.overhear(worker, report) {
            self.jobs().for_each(Job::note_lost_blocks);
        }
    }

    /// Asks for the second copies that replicated RDDs lack, now that the workers have changed.
    pub fn replicate_again(&mut self) {
        for (storage, _) in self.catalog.directory.all_open().filter(|(_, shape)| shape.is_replicated()) {
            self.copier.want_all(storage, Reason::Precaution, &self.catalog.directory);
        }
    }

    /// Returns the blocks that a task has computed, or else one that is not what it was before.
    pub(super) fn record_blocks(
        &mut self,
        worker: WorkerId,
        report: &Report,
        outbox: &mut Outbox,
    ) -> Result<Vec<Computed>, Computed> {
        let (mut computed, mut changed) = (Vec::new(), None);
        for &block in &report.stored {
            match self.catalog.directory.record(block, worker, report.checksum) {
                Recorded::Wanted(block) => computed.push(block),
                Recorded::Unwanted => outbox.orders.push((worker, Order::Free(block.storage))),
                Recorded::Changed(block) => changed = Some(block),
            }
        }
        if self.catalog.directory.place_all(worker, report) {
            self.jobs().for_each(Job::note_lost_blocks);
        }
        if report.task.job == JobId::COPYING {
            self.copier.finish(report.task);
        } else {
            self.choose_copies(report);
        }
        changed.map_or(Ok(computed), Err)
    }

    /// Notes what a task depends on. Recovery reads old blocks, which says nothing of what later iterations need.
    pub(super) fn assess(&mut self, task: &Task) {
        if task.segments.last().is_some_and(|last| !last.is_recovery) {
            for storage in self.exposure.launch(task.stored_inputs(), task.stored_outputs().map(|block| block.storage))
            {
                self.copier.want_all(storage, Reason::Precaution, &self.catalog.directory);
            }
        }
    }

    fn choose_copies(&mut self, report: &Report) {
        let (directory, stored) = (&self.catalog.directory, BTreeSet::from_iter(&report.stored));
        for &(block, footprint) in report.placed.iter().filter(|(block, _)| stored.contains(block)) {
            self.exposure.measure(block.storage, footprint.map_or(0, |footprint| footprint.bytes()), report.elapsed);
            if directory.shape(block.storage).is_some_and(Shape::is_replicated) {
                self.copier.want(block, Reason::Level);
            }
        }
        let complete =
            report.stored.iter().map(|block| block.storage).filter(|&storage| directory.is_complete(storage));
        if let Some(storage) = self.exposure.complete(&Vec::from_iter(complete)) {
            self.copier.want_all(storage, Reason::Precaution, directory);
        }
    }

    pub(super) fn set_persisted(
        &mut self,
        rdd: RddId,
        level: Option<Level>,
        outbox: &mut Outbox,
    ) -> Result<(), SessionError> {
        let node = self.catalog.lineage.get(rdd)?;
        let (partitions, directory) = (node.rdd.partitions(), &mut self.catalog.directory);
        let storage = level.map(Shape::Cache).map(|shape| {
            let reshaped = node.cache.inspect(|&storage| directory.reshape(storage, shape));
            reshaped.unwrap_or_else(|| directory.open(rdd, shape, partitions))
        });
        self.catalog.lineage[rdd].level = level.unwrap_or(Level::MEMORY);
        self.set_cache(rdd, storage, outbox)
    }

    /// If the publication has gone meanwhile, the RDD keeps the cache of its own.
    pub(super) fn share(
        &mut self,
        rdd: RddId,
        storage: StorageId,
        published: &Directory,
        outbox: &mut Outbox,
    ) -> Result<(), SessionError> {
        if self.catalog.lineage.get(rdd)?.cache == Some(storage) || !published.is_open(storage) {
            return Ok(());
        }
        self.catalog.directory.share(storage, rdd, published);
        self.set_cache(rdd, Some(storage), outbox)
    }

    fn set_cache(&mut self, rdd: RddId, storage: Option<StorageId>, outbox: &mut Outbox) -> Result<(), SessionError> {
        if self.jobs[Lane::Foreground as usize].is_some() {
            return Err(SessionError::ChangedDuringJob);
        }
        let before = std::mem::replace(&mut self.catalog.lineage[rdd].cache, storage);
        if let Some(before) = before.filter(|&before| Some(before) != storage) {
            self.free(before, outbox);
            self.jobs.iter_mut().flatten().for_each(|job| job.repair(&self.catalog));
        }
        Ok(())
    }

    /// Makes it recovery to cache any partition of an RDD, so that it does not matter which of two jobs does.
    pub(super) fn take_for_computed(&mut self, rdd: RddId) -> Result<(), LineageError> {
        let node = self.catalog.lineage.get(rdd)?;
        if let Some(storage) = node.cache {
            (0..node.rdd.partitions())
                .for_each(|partition| self.catalog.directory.recall(BlockId { storage, partition }, None));
        }
        Ok(())
    }

    pub(super) fn cut(&mut self, rdd: RddId, splits: Vec<Split>, outbox: &mut Outbox) -> Result<(), SessionError> {
        if self.jobs().next().is_some() {
            return Err(SessionError::ChangedDuringJob);
        }
        let (removed, shuffle) = self.catalog.cut(rdd, splits)?;
        shuffle.into_iter().for_each(|storage| self.free(storage, outbox));
        self.free_removed(removed, outbox);
        Ok(())
    }

    pub(super) fn release_for_shell(&mut self, rdd: RddId, outbox: &mut Outbox) -> Result<(), LineageError> {
        if !self.catalog.lineage.get(rdd)?.released {
            self.catalog.lineage[rdd].released = true;
            self.release(rdd, outbox);
        }
        Ok(())
    }

    pub(super) fn release(&mut self, rdd: RddId, outbox: &mut Outbox) {
        let removed = self.catalog.lineage.release(rdd);
        self.free_removed(removed, outbox);
    }

    pub(super) fn free_all(&mut self, outbox: &mut Outbox) {
        while let Some((storage, _)) = { self.catalog.directory.all_open().next() } {
            self.free(storage, outbox);
        }
        self.shipments.forget_all(outbox);
    }

    fn free_removed(&mut self, removed: Removed<Node>, outbox: &mut Outbox) {
        for storage in removed.rdds.iter().flat_map(|node| [node.cache, node.shuffle]).flatten() {
            self.free(storage, outbox);
        }
        self.shipments.forget(removed.blobs, outbox);
    }

    fn free(&mut self, storage: StorageId, outbox: &mut Outbox) {
        self.exposure.close(storage);
        let workers = self.catalog.directory.close(storage).into_iter().chain(self.shipments.close(storage));
        outbox.orders.extend(BTreeSet::from_iter(workers).into_iter().map(|worker| (worker, Order::Free(storage))));
    }
}
