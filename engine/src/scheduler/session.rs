//! What the master holds for one shell, and when it lets go of it.

use std::collections::{BTreeMap, BTreeSet};

use super::{Loss, Outbox, job::Job, workers::Workers};
use crate::{
    blob::{Blob, BlobId, Blobs},
    definition::{RddId, check_partitions},
    lineage::LineageError,
    message::{Fetch, JobId, JobNews, JobRequest, Order, Reply, Report, Request, SessionId, Setback, TaskId, WorkerId},
    net::parcels,
    plan::Catalog,
    storage::{Computed, Level, Purpose, Recorded, StorageId},
    wire::Opaque,
};

pub struct Session {
    id: SessionId,
    max_steps: usize,
    catalog: Catalog,
    /// The workers that each blob was sent to.
    shipped: BTreeMap<BlobId, BTreeSet<WorkerId>>,
    job: Option<Job>,
    /// Notices that wait for the next job.
    untold: Vec<String>,
}

impl Session {
    pub fn new(id: SessionId, max_steps: usize) -> Self {
        Self { id, max_steps, catalog: Catalog::new(id), shipped: BTreeMap::new(), job: None, untold: Vec::new() }
    }

    pub fn serve(&mut self, request: Request, workers: &Workers, outbox: &mut Outbox) -> Result<(), SessionError> {
        match request {
            Request::Define(definitions, blobs) => {
                definitions.into_iter().try_for_each(|definition| self.catalog.define(definition, &blobs))?;
            }
            Request::SetPersisted(rdd, level) => self.set_persisted(rdd, level, outbox)?,
            Request::Release(rdds) => rdds.into_iter().try_for_each(|rdd| self.release_for_shell(rdd, outbox))?,
            Request::Run(request, blobs) => self.start_job(request, &blobs, outbox)?,
            Request::Recall(blocks) => blocks.into_iter().try_for_each(|block| self.catalog.recall(block))?,
            Request::ListWorkers => outbox.replies.push((self.id, Reply::Workers(workers.statuses()))),
            Request::ListStorage => outbox.replies.push((self.id, Reply::Storage(self.catalog.storage_statuses()))),
            Request::Cancel(job) => {
                if self.job(job).is_some() {
                    self.end_job(outbox);
                }
            }
            Request::Printed(job, bytes) => {
                if let Some(job) = self.job(job) {
                    job.confirm_printed(bytes);
                }
            }
        }
        Ok(())
    }

    /// Stops and frees everything.
    pub fn close(mut self, outbox: &mut Outbox) {
        self.end_job(outbox);
        for storage in self.catalog.directory.all_open() {
            self.free(storage, outbox);
        }
        self.forget(self.shipped.keys().copied().collect(), outbox);
    }

    pub fn running_tasks(&self) -> usize {
        self.job.as_ref().map_or(0, Job::running_tasks)
    }

    /// Sends a worker a task, after any blobs that it lacks, if there is a task and a slot for it.
    pub fn launch_task(&mut self, workers: &Workers, outbox: &mut Outbox) -> Option<(WorkerId, TaskId)> {
        let (id, task, worker) = self.job.as_mut()?.next_attempt(workers, &self.catalog)?;
        let lacking = task.blobs().filter(|&blob| self.shipped.entry(blob).or_default().insert(worker));
        let parcels = parcels(lacking.map(|blob| self.catalog.lineage.blob(blob)), Blob::bytes);
        outbox.orders.extend(parcels.into_iter().map(|blobs| (worker, Order::Keep(blobs))));
        let fetches = self.catalog.remote_inputs(&task, worker).into_iter().map(|(holder, pieces)| {
            let address = workers.address(holder).expect("a lost worker holds no blocks").to_owned();
            Fetch { holder, address, pieces: pieces.into_iter().collect() }
        });
        outbox.orders.push((worker, Order::Run(id, Opaque::encode(&task), fetches.collect())));
        Some((worker, id))
    }

    pub fn slot_freed(&mut self, worker: WorkerId) {
        if let Some(job) = &mut self.job {
            job.slot_freed(worker);
        }
    }

    pub fn record(&mut self, worker: WorkerId, mut report: Report, workers: &Workers, outbox: &mut Outbox) {
        let (mut computed, mut changed) = (Vec::new(), None);
        for &block in &report.stored {
            match self.catalog.directory.record(block, worker, report.checksum) {
                Recorded::Wanted(block) => computed.push(block),
                Recorded::Unwanted => outbox.orders.push((worker, Order::Free(block.storage))),
                Recorded::Changed(block) => changed = Some(block),
            }
        }
        self.place_blocks(worker, &report);
        let Some(job) = self.job.as_mut().filter(|job| job.request().id == report.task.job) else { return };
        match (changed, report.unfetched.take()) {
            (Some(block), _) => job.abandon(changed_output(block), outbox),
            (None, Some(unfetched)) => job.fail_fetch((report.task, unfetched), workers, &mut self.catalog, outbox),
            (None, None) => match report.setback.take() {
                Some(setback) => job.set_back((worker, report, setback), workers, &self.catalog, outbox),
                None => job.finish_task(report, computed, outbox),
            },
        }
        self.end_job_if_over(outbox);
    }

    /// Notes what a report says of where blocks are, and of which are gone.
    pub fn place_blocks(&mut self, worker: WorkerId, report: &Report) {
        let (directory, mut has_lost) = (&mut self.catalog.directory, false);
        for &(block, footprint) in &report.placed {
            has_lost |= directory.place(block, worker, footprint);
        }
        if let Some(Setback::Lost { holder, blocks, .. }) = &report.setback {
            blocks.iter().for_each(|&block| has_lost |= directory.place(block, holder.unwrap_or(worker), None));
        }
        if let Some(job) = self.job.as_mut().filter(|_| has_lost) {
            job.note_lost_blocks();
        }
    }

    pub fn lose_worker(&mut self, worker: WorkerId, name: &str, loss: Loss, cause: &str, outbox: &mut Outbox) {
        self.shipped.values_mut().for_each(|workers| _ = workers.remove(&worker));
        let blocks = self.catalog.directory.lose(worker);
        let tasks = self.job.as_mut().map_or(0, |job| job.lose_worker(worker, name, loss, &self.catalog, outbox));
        let notice = format!("lost {name}: {cause}; redoing what is needed of its {tasks} tasks and {blocks} blocks");
        match &self.job {
            _ if tasks + blocks == 0 => {}
            Some(job) if job.is_over() => {}
            Some(job) => job.tell(JobNews::Notice(notice), outbox),
            None => self.untold.push(notice),
        }
        self.end_job_if_over(outbox);
    }

    pub fn tick(&mut self, workers: &Workers, outbox: &mut Outbox) {
        if let Some(job) = &mut self.job {
            job.tick(workers, outbox);
        }
        self.end_job_if_over(outbox);
    }

    fn job(&mut self, id: JobId) -> Option<&mut Job> {
        self.job.as_mut().filter(|job| job.request().id == id)
    }

    fn start_job(&mut self, request: JobRequest, blobs: &Blobs, outbox: &mut Outbox) -> Result<(), LineageError> {
        self.end_job(outbox);
        let lineage = &mut self.catalog.lineage;
        check_partitions(&request.partitions, lineage.get(request.rdd)?.rdd.partitions())?;
        lineage.hold_blobs(&request.action.blobs(), blobs)?;
        lineage.hold(request.rdd);
        let stages = self.catalog.plan_stages(&request);
        let job = self.job.insert(Job::start(self.id, request, stages, self.max_steps, outbox));
        self.untold.drain(..).for_each(|notice| job.tell(JobNews::Notice(notice), outbox));
        self.end_job_if_over(outbox);
        Ok(())
    }

    fn end_job_if_over(&mut self, outbox: &mut Outbox) {
        if self.job.as_ref().is_some_and(Job::is_over) {
            self.end_job(outbox);
        }
    }

    fn end_job(&mut self, outbox: &mut Outbox) {
        let Some(job) = self.job.take() else { return };
        let request = job.end(outbox);
        let unused = self.catalog.lineage.release_blobs(&request.action.blobs());
        self.forget(unused, outbox);
        self.release(request.rdd, outbox);
    }

    fn set_persisted(&mut self, rdd: RddId, level: Option<Level>, outbox: &mut Outbox) -> Result<(), SessionError> {
        if self.job.is_some() {
            return Err(SessionError::PersistedDuringJob);
        }
        let node = self.catalog.lineage.get(rdd)?;
        self.catalog.lineage[rdd].cache = match (node.cache, level.is_some()) {
            (None, true) => Some(self.catalog.directory.open(rdd, Purpose::Cache, node.rdd.partitions())),
            (Some(storage), false) => {
                self.free(storage, outbox);
                None
            }
            (unchanged, _) => unchanged,
        };
        self.catalog.lineage[rdd].level = level.unwrap_or(Level::MEMORY);
        Ok(())
    }

    fn release_for_shell(&mut self, rdd: RddId, outbox: &mut Outbox) -> Result<(), LineageError> {
        if !self.catalog.lineage.get(rdd)?.released {
            self.catalog.lineage[rdd].released = true;
            self.release(rdd, outbox);
        }
        Ok(())
    }

    fn release(&mut self, rdd: RddId, outbox: &mut Outbox) {
        let removed = self.catalog.lineage.release(rdd);
        for storage in removed.rdds.iter().flat_map(|node| [node.cache, node.shuffle]).flatten() {
            self.free(storage, outbox);
        }
        self.forget(removed.blobs, outbox);
    }

    fn free(&mut self, storage: StorageId, outbox: &mut Outbox) {
        let holders = self.catalog.directory.close(storage);
        outbox.orders.extend(holders.into_iter().map(|worker| (worker, Order::Free(storage))));
    }

    fn forget(&mut self, blobs: Vec<BlobId>, outbox: &mut Outbox) {
        let mut by_worker = BTreeMap::<WorkerId, Vec<BlobId>>::new();
        for blob in blobs {
            for worker in self.shipped.remove(&blob).unwrap_or_default() {
                by_worker.entry(worker).or_default().push(blob);
            }
        }
        outbox.orders.extend(by_worker.into_iter().map(|(worker, blobs)| (worker, Order::Forget(blobs))));
    }

    #[cfg(test)]
    pub fn is_empty(&self) -> bool {
        let Catalog { lineage, directory } = &self.catalog;
        self.job.is_none() && self.shipped.is_empty() && lineage.is_empty() && directory.all_open().is_empty()
    }
}

fn changed_output(Computed { rdd, partition, .. }: Computed) -> String {
    format!(
        "input {partition} of the shuffle into RDD {} was lost, and gave other records when it was computed again: \
         a function before the shuffle depends on chance or on the time, so the RDD has to be defined anew",
        rdd.0
    )
}

#[derive(Debug, thiserror::Error)]
pub enum SessionError {
    #[error(transparent)]
    Lineage(#[from] LineageError),
    #[error("an RDD was persisted or unpersisted under a job that had been planned without that")]
    PersistedDuringJob,
}
