//! A job is one list of tasks, in the order of stages and then of partitions.
//!
//! Tasks are planned in that order and their output is relayed in that order, so neither what a task computes nor
//! what the shell hears depends on which task is faster. A task may have several attempts, and the first to finish
//! counts. Recovery adds *repairs* past the end of the list: map tasks whose output the shell has already heard.

mod claims;
mod placement;
mod queue;
mod recovery;
mod setbacks;

use std::{
    collections::{BTreeMap, BTreeSet, HashMap},
    time::Duration,
};

use self::{claims::Claims, queue::Queue, recovery::Recovery, setbacks::Setbacks};
use super::Outbox;
use crate::{
    message::{JobNews, JobRequest, Order, Receipt, Reply, Report, SessionId, TaskId, TaskOutput, WorkerId},
    plan::{Goal, Stage, Wait},
    storage::Computed,
};

/// No more tasks are planned while this much of what others printed has yet to be written out.
pub const MAX_UNPRINTED_BYTES: usize = 8 << 20;

pub struct Job {
    session: SessionId,
    request: JobRequest,
    max_steps: usize,
    /// How long it has run.
    now: Duration,
    stages: Vec<(Stage, Pace)>,
    tasks: Vec<Work>,
    first_repair: usize,
    /// The tasks from here to the repairs are not needed: the one before has failed, or is the last.
    end: usize,
    has_failed: bool,
    finished: usize,
    relayed: usize,

    /// The tasks to plan, each after the rank of its stage.
    pending: BTreeSet<(usize, usize)>,
    /// The task that could not be planned last time, and why.
    wait: Option<(usize, Wait)>,
    queue: Queue,
    running: BTreeMap<usize, Vec<Attempt>>,
    claims: Claims,
    /// Running tasks that deserve a backup.
    stragglers: Vec<usize>,
    recovery: Recovery,
    setbacks: Setbacks,

    /// Output that waits for that of earlier tasks.
    early: HashMap<usize, (TaskOutput, Receipt)>,
    unprinted_bytes: usize,
    result_bytes: usize,
}

struct Work {
    stage: usize,
    partition: usize,
    attempts: u32,
    is_done: bool,
}

struct Attempt {
    id: TaskId,
    worker: WorkerId,
    started: Duration,
    /// The round of recovery that it was launched in.
    round: usize,
}

/// How long the finished tasks of a stage took.
#[derive(Default)]
struct Pace {
    tasks: u32,
    total: Duration,
}

impl Job {
    pub fn start(
        session: SessionId,
        request: JobRequest,
        stages: Vec<Stage>,
        max_steps: usize,
        outbox: &mut Outbox,
    ) -> Self {
        let count = stages.iter().map(|stage| stage.partitions.len()).sum();
        let mut job = Self {
            session,
            request,
            max_steps,
            now: Duration::ZERO,
            stages: Vec::new(),
            tasks: Vec::with_capacity(count),
            first_repair: count,
            end: count,
            has_failed: false,
            finished: 0,
            relayed: 0,
            pending: BTreeSet::new(),
            wait: None,
            queue: Queue::default(),
            running: BTreeMap::new(),
            claims: Claims::default(),
            stragglers: Vec::new(),
            recovery: Recovery::default(),
            setbacks: Setbacks::default(),
            early: HashMap::new(),
            unprinted_bytes: 0,
            result_bytes: 0,
        };
        for stage in stages {
            job.add_stage(stage);
        }
        job.tell_progress(outbox);
        job
    }

    pub fn request(&self) -> &JobRequest {
        &self.request
    }

    pub fn running_tasks(&self) -> usize {
        self.running.len()
    }

    pub fn has_failed(&self) -> bool {
        self.has_failed
    }

    pub fn is_over(&self) -> bool {
        self.relayed >= self.end || (self.has_failed && self.may_be_stalled())
    }

    /// Accepts an attempt, unless another was first. `computed` are the blocks that it stored.
    pub fn finish_task(&mut self, report: Report, computed: Vec<Computed>, outbox: &mut Outbox) {
        let Report { task: id @ TaskId { index, .. }, output, fault, .. } = report;
        let Some(attempt) = self.remove_attempt(id) else { return };
        self.cancel(index, outbox);
        self.tasks[index].is_done = true;
        let (stage, pace) = &mut self.stages[self.tasks[index].stage];
        *pace = Pace { tasks: pace.tasks + 1, total: pace.total + (self.now - attempt.started) };
        let receipt = Receipt { computed, is_result: matches!(stage.goal, Goal::Action(_)) };

        let is_repair = index >= self.first_repair;
        if let Some(fault) = fault {
            self.fail_from(if is_repair { 0 } else { index + 1 }, JobNews::Failed(fault), outbox);
        }
        self.finished += 1;
        self.result_bytes += output.result_bytes();
        self.tell_progress(outbox);
        if !is_repair {
            self.recovery.note_progress();
            self.unprinted_bytes += output.printed.len();
            self.early.insert(index, (output, receipt));
        }
        while let Some((output, receipt)) = self.early.remove(&self.relayed) {
            self.relayed += 1;
            self.tell(JobNews::Output(output, receipt), outbox);
        }
    }

    pub fn confirm_printed(&mut self, bytes: usize) {
        self.unprinted_bytes = self.unprinted_bytes.saturating_sub(bytes);
    }

    /// Gives the job up, for a reason that is not the fault of any record.
    pub fn abandon(&mut self, reason: String, outbox: &mut Outbox) {
        if self.has_failed {
            self.end = 0;
        } else {
            self.fail_from(0, JobNews::Abandoned(reason), outbox);
        }
    }

    /// Cancels whatever still runs, without waiting for it to stop.
    pub fn end(mut self, outbox: &mut Outbox) -> JobRequest {
        while let Some((&index, _)) = self.running.last_key_value() {
            self.cancel(index, outbox);
        }
        self.tell(JobNews::Ended, outbox);
        self.request
    }

    pub fn tell(&self, news: JobNews, outbox: &mut Outbox) {
        outbox.replies.push((self.session, Reply::Job(self.request.id, news)));
    }

    fn add_stage(&mut self, stage: Stage) {
        for &partition in &stage.partitions {
            self.pending.insert((stage.rank, self.tasks.len()));
            self.tasks.push(Work { stage: self.stages.len(), partition, attempts: 0, is_done: false });
        }
        self.stages.push((stage, Pace::default()));
    }

    fn stage_of(&self, index: usize) -> &Stage {
        &self.stages[self.tasks[index].stage].0
    }

    fn fail_from(&mut self, end: usize, news: JobNews, outbox: &mut Outbox) {
        (self.end, self.has_failed) = (end, true);
        let needless = end..self.first_repair;
        self.early.retain(|index, _| !needless.contains(index));
        self.pending.retain(|(_, index)| !needless.contains(index));
        self.recovery.suspects.retain(|(_, index)| !needless.contains(index));
        let queued = self.queue.withdraw(|index| needless.contains(&index));
        // The last goes first, so that a core that one task gives up does not start the next.
        let running: Vec<usize> = self.running.range(needless).rev().map(|(&index, _)| index).collect();
        for index in queued.into_iter().chain(running) {
            self.cancel(index, outbox);
        }
        self.tell(news, outbox);
    }

    fn cancel(&mut self, index: usize, outbox: &mut Outbox) {
        self.claims.release(index);
        for attempt in self.running.remove(&index).unwrap_or_default() {
            outbox.orders.push((attempt.worker, Order::Cancel(attempt.id)));
        }
    }

    /// The task stays in `running`, even with no attempt left.
    fn remove_attempt(&mut self, id: TaskId) -> Option<Attempt> {
        let attempts = self.running.get_mut(&id.index)?;
        Some(attempts.remove(attempts.iter().position(|attempt| attempt.id == id)?))
    }

    fn tell_progress(&self, outbox: &mut Outbox) {
        self.tell(
            JobNews::Progress { finished: self.finished, total: self.tasks.len(), result_bytes: self.result_bytes },
            outbox,
        );
    }
}
