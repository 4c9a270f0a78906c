//! Chooses the next attempt of a job, and the worker for it.

use std::time::Duration;

use super::{Attempt, Job, MAX_UNPRINTED_BYTES, Pace};
use crate::{
    message::{TaskId, WorkerId},
    plan::{Catalog, PlannedTask, Wait},
    scheduler::workers::Workers,
    task::Task,
};

/// A task gets a backup when it has taken this many times the mean of its stage, and at least `MIN_STRAGGLE`.
const STRAGGLE_FACTOR: u32 = 4;
const MIN_STRAGGLE: Duration = Duration::from_secs(2);
/// The limit while no task of the stage has finished.
const FIRST_STRAGGLE: Duration = Duration::from_secs(10);

/// A task by its index, its plan, and where it is to run.
type Placement = (usize, Task, WorkerId);

impl Job {
    /// Starts an attempt on a worker that has a free slot, if there is one to start.
    pub fn next_attempt(&mut self, workers: &Workers, catalog: &Catalog) -> Option<(TaskId, Task, WorkerId)> {
        let (index, task, worker) = self
            .next_placement(workers, catalog)
            .or_else(|| self.repair_if_stalled(catalog).then(|| self.next_placement(workers, catalog))?)?;
        let id = TaskId { session: self.session, job: self.request.id, index, attempt: self.tasks[index].attempts };
        self.tasks[index].attempts += 1;
        let attempt = Attempt { id, worker, started: self.now, round: self.recovery.round };
        self.running.entry(index).or_default().push(attempt);
        Some((id, task, worker))
    }

    pub fn slot_freed(&mut self, worker: WorkerId) {
        self.queue.wake(worker);
    }

    pub(super) fn find_stragglers(&mut self) {
        let straggles = |&(&index, attempts): &(&usize, &Vec<Attempt>)| {
            let Pace { tasks, total } = self.stages[self.tasks[index].stage].1;
            let limit =
                (total * STRAGGLE_FACTOR).checked_div(tasks).map_or(FIRST_STRAGGLE, |slow| slow.max(MIN_STRAGGLE));
            matches!(&attempts[..], [only] if self.now - only.started >= limit)
        };
        self.stragglers = self.running.iter().rev().filter(straggles).map(|(&index, _)| index).collect();
    }

    fn next_placement(&mut self, workers: &Workers, catalog: &Catalog) -> Option<Placement> {
        // Tasks that are planned already wait too, unless the printed text may be waiting for one of them.
        let is_draining = self.early.is_empty() || self.running.contains_key(&self.relayed);
        if self.unprinted_bytes > MAX_UNPRINTED_BYTES && is_draining {
            return self.next_backup(workers, catalog);
        }
        (self.next_suspect(workers, catalog))
            .or_else(|| self.next_in_order(workers, catalog))
            .or_else(|| self.queue.pop_overdue(workers, self.now))
            .or_else(|| self.next_backup(workers, catalog))
    }

    /// Plans tasks until one can start. Those on the way that prefer a busy worker queue for it.
    fn next_in_order(&mut self, workers: &Workers, catalog: &Catalog) -> Option<Placement> {
        loop {
            if let Some(placement) = self.queue.pop_local(workers) {
                return Some(placement);
            }
            let (least_busy, first @ &(_, index)) = workers.with_free_slots().next().zip(self.pending.first())?;
            let is_claimed = &|block| self.claims.holds_up(index, block);
            let is_waiting = self.wait.is_some_and(|(task, wait)| task == index && !wait.is_over(catalog, is_claimed));
            // Output that is held back for a task that runs again cannot be written out before that task has.
            let is_first_run = index < self.first_repair && self.tasks[index].attempts == 0 && index > self.relayed;
            let is_throttled = self.unprinted_bytes > MAX_UNPRINTED_BYTES && (is_first_run || self.early.is_empty());
            // Which task fills the cache decides what each one computes, so none overtakes a suspect.
            let is_behind = self.recovery.suspects.first().is_some_and(|suspect| suspect < first);
            if is_waiting || is_throttled || is_behind {
                return None;
            }
            let planned = self.plan(index, catalog);
            self.wait = planned.as_ref().err().map(|&wait| (index, wait));
            let PlannedTask { task, preference } = planned.ok()?;
            self.pending.pop_first();
            match self.refuge(index, workers).or_else(|| workers.preferred(&preference)) {
                Some(worker) => self.queue.push(index, task, worker, self.now),
                None => return Some((index, task, least_busy)),
            }
        }
    }

    /// A worker takes no more suspects than it has cores, so that if it dies too, few share the blame.
    fn next_suspect(&mut self, workers: &Workers, catalog: &Catalog) -> Option<Placement> {
        let first @ &(_, index) = self.recovery.suspects.first()?;
        if self.now < self.recovery.calm_from || self.pending.first().is_some_and(|pending| pending < first) {
            return None;
        }
        let on_trial = self.recovery.crashes.keys().filter_map(|index| self.running.get(index)).flatten();
        let has_room =
            |&id: &WorkerId| on_trial.clone().filter(|trial| trial.worker == id).count() < workers.cores_of(id);
        let worker = workers.with_free_slots().find(has_room)?;
        let planned = self.plan(index, catalog).ok()?;
        self.recovery.suspects.pop_first();
        Some((index, planned.task, worker))
    }

    fn next_backup(&mut self, workers: &Workers, catalog: &Catalog) -> Option<Placement> {
        while let Some(index) = self.stragglers.pop() {
            let Some([slow]) = self.running.get(&index).map(Vec::as_slice) else { continue };
            let Some(worker) = workers.with_idle_cores().find(|&idle| idle != slow.worker) else { continue };
            if let Ok(planned) = self.plan(index, catalog) {
                return Some((index, planned.task, worker));
            }
        }
        None
    }

    fn plan(&mut self, index: usize, catalog: &Catalog) -> Result<PlannedTask, Wait> {
        let is_claimed = &|block| self.claims.holds_up(index, block);
        let planned =
            catalog.plan_task(self.stage_of(index), self.tasks[index].partition, is_claimed, self.max_steps)?;
        self.claims.add(index, &planned.task);
        Ok(planned)
    }
}
