//! The workers that have joined, and how busy they are.

use std::collections::{BTreeMap, BTreeSet, HashSet};

use crate::{
    message::{Offer, TaskId, WorkerId},
    plan::Preference,
};

/// One task runs while the next waits on the worker, so that no core idles while the master hears of the first.
const SLOTS_PER_CORE: usize = 2;

#[derive(Default)]
pub struct Workers {
    all: BTreeMap<WorkerId, Worker>,
    with_free_slots: BTreeSet<WorkerId>,
}

struct Worker {
    offer: Offer,
    /// Includes tasks that were cancelled, until the worker says that they have stopped.
    tasks: HashSet<TaskId>,
}

impl Workers {
    pub fn add(&mut self, id: WorkerId, offer: Offer) {
        if offer.cores > 0 {
            self.all.insert(id, Worker { offer, tasks: HashSet::new() });
            self.with_free_slots.insert(id);
        }
    }

    pub fn cores(&self) -> usize {
        self.all.values().map(|worker| worker.offer.cores).sum()
    }

    /// The least busy come first.
    pub fn with_free_slots(&self) -> Vec<WorkerId> {
        let mut ids = Vec::from_iter(self.with_free_slots.iter().copied());
        ids.sort_by_cached_key(|id| self.all[id].tasks.len() / self.all[id].offer.cores);
        ids
    }

    pub fn has_free_slot(&self, id: WorkerId) -> bool {
        self.with_free_slots.contains(&id)
    }

    /// The worker that should run a task, when `asking` has a slot for it.
    pub fn choose(&self, preference: &Preference, asking: WorkerId) -> WorkerId {
        match preference {
            Preference::Anywhere => asking,
            Preference::Holder(holder) => *holder,
            Preference::Hosts(hosts) => {
                let near = self.all.iter().filter(|(_, worker)| hosts.contains(&worker.offer.host));
                near.min_by_key(|&(&id, worker)| (id != asking, worker.tasks.len())).map_or(asking, |(&id, _)| id)
            }
        }
    }

    pub fn start(&mut self, id: WorkerId, task: TaskId) {
        let worker = self.all.get_mut(&id).expect("tasks go to workers that have joined");
        worker.tasks.insert(task);
        if worker.tasks.len() >= worker.offer.cores * SLOTS_PER_CORE {
            self.with_free_slots.remove(&id);
        }
    }

    /// Frees the slot of a task, and returns whether it had one. A repeated report has none.
    pub fn finish(&mut self, id: WorkerId, task: TaskId) -> bool {
        let had_slot = self.all.get_mut(&id).is_some_and(|worker| worker.tasks.remove(&task));
        if had_slot {
            self.with_free_slots.insert(id);
        }
        had_slot
    }

    #[cfg(test)]
    pub fn are_idle(&self) -> bool {
        self.all.values().all(|worker| worker.tasks.is_empty())
    }
}
