//! The workers that have joined, and how busy they are.

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};

use crate::{
    message::{Offer, TaskId, WorkerId, WorkerStatus},
    plan::Preference,
};

/// One task runs while the next waits on the worker, so that no core idles while the master hears of the first.
const SLOTS_PER_CORE: usize = 2;
/// The load of a worker that has a task for each core.
const FULL_LOAD: usize = 1 << 16;

#[derive(Default)]
pub struct Workers {
    all: BTreeMap<WorkerId, Worker>,
    by_host: HashMap<String, BTreeSet<WorkerId>>,
    /// With their loads.
    with_free_slots: BTreeSet<(usize, WorkerId)>,
    cores: usize,
}

struct Worker {
    offer: Offer,
    /// Includes tasks that were cancelled, until the worker says that they have stopped.
    tasks: HashSet<TaskId>,
}

impl Worker {
    fn load(&self) -> usize {
        self.tasks.len() * FULL_LOAD / self.offer.cores
    }

    fn has_free_slot(&self) -> bool {
        self.load() < SLOTS_PER_CORE * FULL_LOAD
    }
}

impl Workers {
    pub fn add(&mut self, id: WorkerId, offer: Offer) {
        if (1..=FULL_LOAD).contains(&offer.cores) {
            self.cores += offer.cores;
            self.by_host.entry(offer.host.clone()).or_default().insert(id);
            self.all.insert(id, Worker { offer, tasks: HashSet::new() });
            self.with_free_slots.insert((0, id));
        }
    }

    pub fn remove(&mut self, id: WorkerId) {
        let Some(worker) = self.all.remove(&id) else { return };
        self.cores -= worker.offer.cores;
        self.with_free_slots.remove(&(worker.load(), id));
        self.by_host.retain(|_, ids| {
            ids.remove(&id);
            !ids.is_empty()
        });
    }

    pub fn cores(&self) -> usize {
        self.cores
    }

    pub fn ids(&self) -> impl Iterator<Item = WorkerId> {
        self.all.keys().copied()
    }

    pub fn cores_of(&self, id: WorkerId) -> usize {
        self.all[&id].offer.cores
    }

    pub fn address(&self, id: WorkerId) -> Option<&str> {
        self.all.get(&id).map(|worker| worker.offer.address.as_str())
    }

    /// What messages call a worker.
    pub fn name(&self, id: WorkerId) -> String {
        format!("worker {}{}", id.0, self.address(id).map(|address| format!(" at {address}")).unwrap_or_default())
    }

    pub fn statuses(&self) -> Vec<WorkerStatus> {
        let status =
            |(&id, worker): (_, &Worker)| WorkerStatus { id, offer: worker.offer.clone(), tasks: worker.tasks.len() };
        self.all.iter().map(status).collect()
    }

    /// The least busy come first.
    pub fn with_free_slots(&self) -> impl Iterator<Item = WorkerId> {
        self.with_free_slots.iter().map(|&(_, id)| id)
    }

    pub fn with_idle_cores(&self) -> impl Iterator<Item = WorkerId> {
        self.with_free_slots.iter().take_while(|&&(load, _)| load < FULL_LOAD).map(|&(_, id)| id)
    }

    pub fn has_free_slot(&self, id: WorkerId) -> bool {
        self.all.get(&id).is_some_and(Worker::has_free_slot)
    }

    /// The worker that a task should wait for, if any is better than the rest.
    pub fn preferred(&self, preference: &Preference) -> Option<WorkerId> {
        match preference {
            Preference::Anywhere => None,
            Preference::Holder(holder) => Some(*holder),
            Preference::Hosts(hosts) => {
                let near = hosts.iter().filter_map(|host| self.by_host.get(host)).flatten();
                near.copied().min_by_key(|id| self.all[id].load())
            }
        }
    }

    /// The least busy of the others, or if none has a free slot, the next in turn.
    pub fn other_than(&self, id: WorkerId) -> Option<WorkerId> {
        let in_turn = self.all.range(id..).chain(self.all.range(..id)).map(|(&other, _)| other);
        self.with_free_slots().chain(in_turn).find(|&other| other != id)
    }

    pub fn start(&mut self, id: WorkerId, task: TaskId) {
        self.change_tasks(id, |tasks| tasks.insert(task));
    }

    /// Frees the slot of a task, and returns whether it had one. A repeated report has none, nor has a lost worker's.
    pub fn finish(&mut self, id: WorkerId, task: TaskId) -> bool {
        self.change_tasks(id, |tasks| tasks.remove(&task))
    }

    fn change_tasks(&mut self, id: WorkerId, change: impl FnOnce(&mut HashSet<TaskId>) -> bool) -> bool {
        let Some(worker) = self.all.get_mut(&id) else { return false };
        self.with_free_slots.remove(&(worker.load(), id));
        let has_changed = change(&mut worker.tasks);
        if worker.has_free_slot() {
            self.with_free_slots.insert((worker.load(), id));
        }
        has_changed
    }

    #[cfg(test)]
    pub fn are_idle(&self) -> bool {
        self.all.values().all(|worker| worker.tasks.is_empty())
    }
}
