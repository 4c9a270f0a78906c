//! Planned tasks that wait for a slot on the worker that they prefer, but not for ever.

use std::{
    collections::{BTreeMap, BTreeSet},
    time::Duration,
};

use crate::{message::WorkerId, scheduler::workers::Workers, task::Task};

/// After this long, a task goes to any worker with an idle core, which fetches its input.
pub const LOCALITY_WAIT: Duration = Duration::from_secs(3);

#[derive(Default)]
pub struct Queue {
    /// By their places in the queue, so the oldest is first.
    tasks: BTreeMap<u64, Queued>,
    by_worker: BTreeSet<(WorkerId, u64)>,
    /// Workers that may have both a free slot and a task here. It spares a search of the whole cluster at each event.
    awake: BTreeSet<WorkerId>,
    next_place: u64,
}

struct Queued {
    index: usize,
    task: Task,
    worker: WorkerId,
    since: Duration,
}

impl Queue {
    pub fn push(&mut self, index: usize, task: Task, worker: WorkerId, now: Duration) {
        self.next_place += 1;
        self.tasks.insert(self.next_place, Queued { index, task, worker, since: now });
        self.by_worker.insert((worker, self.next_place));
        self.wake(worker);
    }

    /// Notes that a worker has a slot again.
    pub fn wake(&mut self, worker: WorkerId) {
        self.awake.insert(worker);
    }

    /// A task whose preferred worker has a free slot.
    pub fn pop_local(&mut self, workers: &Workers) -> Option<(usize, Task, WorkerId)> {
        while let Some(&worker) = self.awake.first() {
            match self.by_worker.range((worker, 0)..=(worker, u64::MAX)).next() {
                Some(&(_, place)) if workers.has_free_slot(worker) => return self.take(place, worker),
                _ => self.awake.remove(&worker),
            };
        }
        None
    }

    /// A task that has waited long enough, and an idle worker for it.
    pub fn pop_overdue(&mut self, workers: &Workers, now: Duration) -> Option<(usize, Task, WorkerId)> {
        let (&place, _) = self.tasks.first_key_value().filter(|(_, oldest)| oldest.since + LOCALITY_WAIT <= now)?;
        self.take(place, workers.with_idle_cores().next()?)
    }

    /// Takes out the tasks whose indices match, and returns those.
    pub fn withdraw(&mut self, matches: impl Fn(usize) -> bool) -> Vec<usize> {
        let withdrawn = self.tasks.extract_if(.., |_, queued| matches(queued.index));
        let unlist = |(place, queued): (u64, Queued)| {
            self.by_worker.remove(&(queued.worker, place));
            queued.index
        };
        withdrawn.map(unlist).collect()
    }

    fn take(&mut self, place: u64, runner: WorkerId) -> Option<(usize, Task, WorkerId)> {
        let Queued { index, task, worker, .. } = self.tasks.remove(&place)?;
        self.by_worker.remove(&(worker, place));
        Some((index, task, runner))
    }
}
