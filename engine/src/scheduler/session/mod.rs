//! What the master does for one shell: its requests, and its jobs.

mod keeping;

use super::{
    Loss, Outbox, copier::Copier, exposure::Exposure, job::Job, registry::Registry, shipments::Shipments,
    workers::Workers,
};
use crate::{
    blob::Blobs,
    definition::check_partitions,
    lineage::LineageError,
    message::{JobId, JobNews, JobRequest, Order, Reply, Report, Request, SessionId, TaskId, WorkerId},
    plan::Catalog,
    publication::Answer,
    storage::Computed,
    wire::Opaque,
};

pub struct Session {
    id: SessionId,
    max_steps: usize,
    catalog: Catalog,
    shipments: Shipments,
    copier: Copier,
    exposure: Exposure,
    /// By [`Lane`].
    jobs: [Option<Job>; 2],
    /// Notices that wait for the next job.
    untold: Vec<String>,
}

/// The earlier has the first choice of slots.
#[derive(Clone, Copy, PartialEq)]
enum Lane {
    Foreground,
    Background,
}

const LANES: [Lane; 2] = [Lane::Foreground, Lane::Background];

impl Session {
    pub fn new(id: SessionId, max_steps: usize) -> Self {
        let (shipments, exposure, jobs, untold) = Default::default();
        Self { id, max_steps, catalog: Catalog::new(id), shipments, copier: Copier::new(id), exposure, jobs, untold }
    }

    pub fn serve(
        &mut self,
        request: Request,
        workers: &Workers,
        registry: &mut Registry,
        outbox: &mut Outbox,
    ) -> Result<(), SessionError> {
        match request {
            Request::Define(definitions, blobs) => {
                definitions.into_iter().try_for_each(|definition| self.catalog.define(definition, &blobs))?;
            }
            Request::SetPersisted(rdd, level) => self.set_persisted(rdd, level, outbox)?,
            Request::Share(rdd, storage) => self.share(rdd, storage, &registry.directory, outbox)?,
            Request::Cut(rdd, splits) => self.cut(rdd, splits, outbox)?,
            Request::Release(rdds) => rdds.into_iter().try_for_each(|rdd| self.release_for_shell(rdd, outbox))?,
            Request::Run(request, blobs) => self.start_job(Lane::Foreground, request, &blobs, outbox)?,
            Request::RunInBackground(request, blobs) => {
                self.take_for_computed(request.rdd)?;
                self.start_job(Lane::Background, request, &blobs, outbox)?;
            }
            Request::Recall(blocks) => blocks.into_iter().try_for_each(|block| self.catalog.recall(block))?,
            Request::ListWorkers => outbox.replies.push((self.id, Reply::Workers(workers.statuses()))),
            Request::ListStorage => outbox.replies.push((self.id, Reply::Storage(self.catalog.storage_statuses()))),
            Request::Ask(question) => {
                let answer = registry.answer(question, self.id, &self.catalog).unwrap_or_else(Answer::Refused);
                outbox.replies.push((self.id, Reply::Answer(answer)));
            }
            Request::Cancel(job) => self.lane_of(job).into_iter().for_each(|lane| self.end_job(lane, outbox)),
            Request::Printed(id, bytes) => {
                self.jobs().filter(|job| job.request().id == id).for_each(|job| job.confirm_printed(bytes));
            }
        }
        Ok(())
    }

    /// Stops and frees everything.
    pub fn close(mut self, outbox: &mut Outbox) {
        LANES.into_iter().for_each(|lane| self.end_job(lane, outbox));
        self.free_all(outbox);
    }

    pub fn running_tasks(&self) -> usize {
        self.jobs.iter().flatten().map(Job::running_tasks).sum()
    }

    /// Sends a worker a task, after whatever it lacks for that, if there is a task and a slot for it.
    pub fn launch_task(&mut self, workers: &Workers, outbox: &mut Outbox) -> Option<(WorkerId, TaskId)> {
        let (id, task, worker) =
            self.jobs.iter_mut().flatten().find_map(|job| job.next_attempt(workers, &self.catalog))?;
        self.assess(&task);
        let inputs = self.shipments.equip((&task, worker), &self.catalog, workers, outbox);
        outbox.orders.push((worker, Order::Run(id, Opaque::encode(&task), inputs)));
        Some((worker, id))
    }

    /// Starts the copies that are wanted, and then ends the jobs that are over and wait for none.
    pub fn launch_copies(&mut self, workers: &mut Workers, outbox: &mut Outbox) {
        self.copier.launch(&self.catalog.directory, workers, outbox);
        for lane in LANES {
            let can_end = |job: &Job| job.is_over() && (job.has_failed() || !self.copier.holds_up_the_job());
            if self.jobs[lane as usize].as_ref().is_some_and(can_end) {
                self.end_job(lane, outbox);
            }
        }
    }

    pub fn slot_freed(&mut self, worker: WorkerId) {
        self.jobs().for_each(|job| job.slot_freed(worker));
    }

    pub fn record(&mut self, worker: WorkerId, mut report: Report, workers: &Workers, outbox: &mut Outbox) {
        let computed = self.record_blocks(worker, &report, outbox);
        let Some(job) = self.jobs.iter_mut().flatten().find(|job| job.request().id == report.task.job) else { return };
        match (computed, report.unfetched.take()) {
            (Err(changed), _) => job.abandon(changed_output(changed), outbox),
            (Ok(_), Some(unfetched)) => {
                job.fail_fetch((report.task, unfetched), workers, &mut self.catalog, outbox);
                let others = self.jobs.iter_mut().flatten().filter(|job| job.request().id != report.task.job);
                others.for_each(|job| job.repair(&self.catalog));
            }
            (Ok(computed), None) => match report.setback.take() {
                Some(setback) => job.set_back((worker, report, setback), workers, &self.catalog, outbox),
                None => job.finish_task(report, computed, outbox),
            },
        }
    }

    pub fn lose_worker(&mut self, worker: WorkerId, name: &str, loss: Loss, cause: &str, outbox: &mut Outbox) {
        self.shipments.lose_worker(worker);
        self.copier.lose_worker(worker);
        let blocks = self.catalog.directory.lose(worker);
        self.replicate_again();
        let jobs = self.jobs.iter_mut().flatten();
        let tasks: usize = jobs.map(|job| job.lose_worker(worker, name, loss, &self.catalog, outbox)).sum();
        let notice = format!("lost {name}: {cause}; redoing what is needed of its {tasks} tasks and {blocks} blocks");
        match self.jobs.iter().flatten().next() {
            _ if tasks + blocks == 0 => {}
            Some(job) if job.is_over() => {}
            Some(job) => job.tell(JobNews::Notice(notice), outbox),
            None => self.untold.push(notice),
        }
    }

    pub fn tick(&mut self, workers: &Workers, outbox: &mut Outbox) {
        self.jobs().filter(|job| !job.is_over()).for_each(|job| job.tick(workers, outbox));
    }

    fn jobs(&mut self) -> impl Iterator<Item = &mut Job> {
        self.jobs.iter_mut().flatten()
    }

    fn lane_of(&self, id: JobId) -> Option<Lane> {
        LANES.into_iter().find(|&lane| self.jobs[lane as usize].as_ref().is_some_and(|job| job.request().id == id))
    }

    fn start_job(
        &mut self,
        lane: Lane,
        request: JobRequest,
        blobs: &Blobs,
        outbox: &mut Outbox,
    ) -> Result<(), LineageError> {
        self.end_job(lane, outbox);
        let lineage = &mut self.catalog.lineage;
        check_partitions(&request.partitions, lineage.get(request.rdd)?.rdd.partitions())?;
        lineage.hold_blobs(&request.action.blobs(), blobs)?;
        lineage.hold(request.rdd);
        let stages = self.catalog.plan_stages(&request);
        let job = self.jobs[lane as usize].insert(Job::start(self.id, request, stages, self.max_steps, outbox));
        self.untold.drain(..).for_each(|notice| job.tell(JobNews::Notice(notice), outbox));
        Ok(())
    }

    fn end_job(&mut self, lane: Lane, outbox: &mut Outbox) {
        let Some(job) = self.jobs[lane as usize].take() else { return };
        let request = job.end(outbox);
        let unused = self.catalog.lineage.release_blobs(&request.action.blobs());
        self.shipments.forget(unused, outbox);
        self.release(request.rdd, outbox);
    }

    #[cfg(test)]
    pub fn is_empty(&self) -> bool {
        let Catalog { lineage, directory } = &self.catalog;
        let holds_nothing = self.shipments.is_empty() && self.exposure.is_empty() && lineage.is_empty();
        holds_nothing && self.jobs.iter().all(Option::is_none) && directory.all_open().next().is_none()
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
    #[error("an RDD was changed under a job that had been planned without that")]
    ChangedDuringJob,
}
