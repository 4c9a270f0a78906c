//! A job is one list of tasks, in the order of stages and then of partitions.
//!
//! Tasks are planned in that order and their output is relayed in that order, so neither what a task computes nor
//! what the shell hears depends on which task is faster.

use std::collections::{BTreeMap, HashMap, HashSet, VecDeque};

use super::{Outbox, workers::Workers};
use crate::{
    message::{JobNews, JobRequest, Order, Reply, Report, SessionId, TaskId, TaskOutput, WorkerId},
    plan::{Catalog, PlannedTask, Stage, Wait},
    storage::BlockId,
    task::Task,
};

/// No more tasks are planned while this much of what others printed has yet to be written out.
pub const MAX_UNPRINTED_BYTES: usize = 8 << 20;

pub struct Job {
    session: SessionId,
    request: JobRequest,
    max_steps: usize,
    stages: Vec<Stage>,
    /// The stage and the partition of each task.
    tasks: Vec<(usize, usize)>,
    /// The tasks from here on are not needed: the one before has failed, or is the last.
    end: usize,
    planned: usize,
    finished: usize,
    relayed: usize,
    /// What held up the first task that is not planned.
    wait: Option<Wait>,
    /// Planned tasks that wait for a slot on the worker that they prefer.
    queued: HashMap<WorkerId, VecDeque<(usize, Task)>>,
    running: BTreeMap<usize, Running>,
    /// The partitions that queued and running tasks compute for the cache.
    caching: HashSet<BlockId>,
    /// Output that waits for that of earlier tasks.
    early: HashMap<usize, TaskOutput>,
    unprinted_bytes: usize,
}

struct Running {
    worker: WorkerId,
    caches: Vec<BlockId>,
}

impl Job {
    pub fn start(
        session: SessionId,
        request: JobRequest,
        stages: Vec<Stage>,
        max_steps: usize,
        outbox: &mut Outbox,
    ) -> Self {
        let tasks: Vec<_> = (stages.iter().enumerate())
            .flat_map(|(number, stage)| stage.partitions.iter().map(move |&partition| (number, partition)))
            .collect();
        let job = Self {
            session,
            request,
            max_steps,
            stages,
            end: tasks.len(),
            tasks,
            planned: 0,
            finished: 0,
            relayed: 0,
            wait: None,
            queued: HashMap::new(),
            running: BTreeMap::new(),
            caching: HashSet::new(),
            early: HashMap::new(),
            unprinted_bytes: 0,
        };
        job.tell_progress(outbox);
        job
    }

    pub fn request(&self) -> &JobRequest {
        &self.request
    }

    pub fn running_tasks(&self) -> usize {
        self.running.len()
    }

    pub fn is_over(&self) -> bool {
        self.relayed == self.end
    }

    /// The next task for a free slot of `worker`. Tasks on the way to it that prefer another worker queue for that one.
    pub fn next_task(&mut self, worker: WorkerId, workers: &Workers, catalog: &Catalog) -> Option<(TaskId, Task)> {
        loop {
            if let Some((index, task)) = self.queued.get_mut(&worker).and_then(VecDeque::pop_front) {
                self.running.insert(index, Running { worker, caches: task.caches().collect() });
                return Some((self.task_id(index), task));
            }
            let PlannedTask { task, preference } = self.plan_next(catalog)?;
            self.caching.extend(task.caches());
            self.queued.entry(workers.choose(&preference, worker)).or_default().push_back((self.planned, task));
            self.planned += 1;
        }
    }

    fn plan_next(&mut self, catalog: &Catalog) -> Option<PlannedTask> {
        let is_waiting = self.wait.is_some_and(|wait| !wait.is_over(catalog, &self.caching));
        if is_waiting || self.planned >= self.end || self.unprinted_bytes > MAX_UNPRINTED_BYTES {
            return None;
        }
        let (stage, partition) = self.tasks[self.planned];
        let planned = catalog.plan_task(&self.stages[stage], partition, &self.caching, self.max_steps);
        self.wait = planned.as_ref().err().copied();
        planned.ok()
    }

    pub fn finish_task(&mut self, Report { task, output, fault, .. }: Report, outbox: &mut Outbox) {
        let Some(running) = self.running.remove(&task.index) else { return };
        for block in &running.caches {
            self.caching.remove(block);
        }
        if let Some(fault) = fault {
            self.cancel_from(task.index + 1, outbox);
            self.tell(JobNews::Failed(fault), outbox);
        }
        self.finished += 1;
        self.tell_progress(outbox);
        self.unprinted_bytes += output.printed.len();
        self.early.insert(task.index, output);
        while let Some(output) = self.early.remove(&self.relayed) {
            self.relayed += 1;
            if output != TaskOutput::default() {
                self.tell(JobNews::Output(output), outbox);
            }
        }
    }

    pub fn confirm_printed(&mut self, bytes: usize) {
        self.unprinted_bytes = self.unprinted_bytes.saturating_sub(bytes);
    }

    /// Cancels whatever still runs, without waiting for it to stop.
    pub fn end(mut self, outbox: &mut Outbox) -> JobRequest {
        self.cancel_from(0, outbox);
        self.tell(JobNews::Ended, outbox);
        self.request
    }

    fn cancel_from(&mut self, end: usize, outbox: &mut Outbox) {
        self.end = end;
        self.early.retain(|&index, _| index < end);
        for queue in self.queued.values_mut() {
            queue.retain(|&(index, _)| index < end);
        }
        // The last goes first, so that a core that one task gives up does not start the next.
        for (index, running) in self.running.split_off(&end).into_iter().rev() {
            outbox.orders.push((running.worker, Order::Cancel(self.task_id(index))));
        }
    }

    fn task_id(&self, index: usize) -> TaskId {
        TaskId { session: self.session, job: self.request.id, index }
    }

    fn tell_progress(&self, outbox: &mut Outbox) {
        self.tell(JobNews::Progress { finished: self.finished, total: self.tasks.len() }, outbox);
    }

    fn tell(&self, news: JobNews, outbox: &mut Outbox) {
        outbox.replies.push((self.session, Reply::Job(self.request.id, news)));
    }
}
