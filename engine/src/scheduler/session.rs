//! What the master holds for one shell, and when it lets go of it.

use std::collections::{BTreeMap, BTreeSet};

use super::{Outbox, job::Job, workers::Workers};
use crate::{
    blob::{BlobId, Blobs},
    definition::{RddId, check_partitions},
    lineage::LineageError,
    message::{JobId, JobRequest, Order, Report, Request, SessionId, TaskId, WorkerId},
    plan::Catalog,
    storage::{BlockId, StorageId},
    wire::Opaque,
};

pub struct Session {
    id: SessionId,
    max_steps: usize,
    catalog: Catalog,
    /// The workers that each blob was sent to.
    shipped: BTreeMap<BlobId, BTreeSet<WorkerId>>,
    job: Option<Job>,
}

impl Session {
    pub fn new(id: SessionId, max_steps: usize) -> Self {
        Self { id, max_steps, catalog: Catalog::new(id), shipped: BTreeMap::new(), job: None }
    }

    pub fn serve(&mut self, request: Request, outbox: &mut Outbox) -> Result<(), SessionError> {
        match request {
            Request::Define(definitions, blobs) => {
                definitions.into_iter().try_for_each(|definition| self.catalog.define(definition, &blobs))?;
            }
            Request::SetPersisted(rdd, persisted) => self.set_persisted(rdd, persisted, outbox)?,
            Request::Release(rdds) => rdds.into_iter().try_for_each(|rdd| self.release_for_shell(rdd, outbox))?,
            Request::Run(request, blobs) => self.start_job(request, &blobs, outbox)?,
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

    /// Sends `worker` a task, after any blobs that it lacks, if there is one for it.
    pub fn launch_task(&mut self, worker: WorkerId, workers: &Workers, outbox: &mut Outbox) -> Option<TaskId> {
        let (id, task) = self.job.as_mut()?.next_task(worker, workers, &self.catalog)?;
        let lacking = task.blobs().filter(|&blob| self.shipped.entry(blob).or_default().insert(worker));
        let blobs: Vec<_> = lacking.map(|blob| self.catalog.lineage.blob(blob)).collect();
        if !blobs.is_empty() {
            outbox.orders.push((worker, Order::Keep(blobs)));
        }
        outbox.orders.push((worker, Order::Run(id, Opaque::encode(&task))));
        Some(id)
    }

    /// Notes where a block is, and returns whether it is still wanted.
    pub fn record_block(&mut self, block: BlockId, worker: WorkerId) -> bool {
        self.catalog.directory.record(block, worker)
    }

    pub fn finish_task(&mut self, report: Report, outbox: &mut Outbox) {
        if let Some(job) = self.job(report.task.job) {
            job.finish_task(report, outbox);
            self.end_job_if_over(outbox);
        }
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
        self.job = Some(Job::start(self.id, request, stages, self.max_steps, outbox));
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

    fn set_persisted(&mut self, rdd: RddId, persisted: bool, outbox: &mut Outbox) -> Result<(), SessionError> {
        if self.job.is_some() {
            return Err(SessionError::PersistedDuringJob);
        }
        self.catalog.lineage[rdd].cache = match (self.catalog.lineage.get(rdd)?.cache, persisted) {
            (None, true) => Some(self.catalog.directory.open()),
            (Some(storage), false) => {
                self.free(storage, outbox);
                None
            }
            (unchanged, _) => unchanged,
        };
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

#[derive(Debug, thiserror::Error)]
pub enum SessionError {
    #[error(transparent)]
    Lineage(#[from] LineageError),
    #[error("an RDD was persisted or unpersisted under a job that had been planned without that")]
    PersistedDuringJob,
}
