//! Automatic checkpoints: which shuffles and cached RDDs deserve a second copy, going by what losing them would cost.
//!
//! Each storage inherits the cost of those that its tasks read, so the cost grows along an iterative job until one is
//! chosen. That ends an *epoch*. Whatever an earlier epoch left that is read again, such as the links in PageRank, has
//! turned out to be needed after the checkpoint, and joins it. Plans never change, so no script can tell.

use std::{collections::HashMap, time::Duration};

use crate::storage::StorageId;

/// A lineage of fewer shuffles and caches than this is left to itself.
const MIN_GENERATIONS: usize = 3;
/// From there on, a checkpoint is taken if it saves this many times what it costs.
const SAVING_FACTOR: u32 = 20;
/// And from here on, if it saves as much as it costs.
pub const MAX_GENERATIONS: usize = 6;
/// What the network is taken to carry.
const COPIED_BYTES_PER_SECOND: f64 = 1e9;
/// The messages for one task, or for one copy.
const DISPATCH_TIME: Duration = Duration::from_micros(200);

#[derive(Default)]
pub struct Exposure {
    accounts: HashMap<StorageId, Account>,
    epoch: u64,
}

#[derive(Default)]
struct Account {
    /// To compute it again from what was safe when its epoch began, without the time of its own tasks.
    recent: Cost,
    /// The same, from sources and copies only.
    total: Cost,
    own_time: Duration,
    copy_time: Duration,
    /// The one in which its last block was stored.
    epoch: Option<u64>,
    is_copied: bool,
}

#[derive(Clone, Copy, Default)]
struct Cost {
    generations: usize,
    time: Duration,
}

impl Cost {
    fn max(self, other: Self) -> Self {
        Self { generations: self.generations.max(other.generations), time: self.time.max(other.time) }
    }

    fn plus(self, generations: usize, time: Duration) -> Self {
        Self { generations: self.generations + generations, time: self.time + time }
    }
}

impl Exposure {
    /// Notes a task that reads `inputs` and then stores `outputs`, in order. Returns the inputs that are to be copied.
    pub fn launch(
        &mut self,
        inputs: impl Iterator<Item = StorageId>,
        outputs: impl Iterator<Item = StorageId>,
    ) -> Vec<StorageId> {
        let (mut recent, mut total, mut chosen) = (Cost::default(), Cost::default(), Vec::new());
        for storage in inputs {
            let Some(input) = self.accounts.get_mut(&storage).filter(|input| !input.is_copied) else { continue };
            let whole = input.total.plus(0, input.own_time);
            if input.epoch.is_none_or(|epoch| epoch == self.epoch) {
                recent = recent.max(input.recent.plus(0, input.own_time));
            } else if whole.time >= 2 * input.copy_time {
                input.is_copied = true;
                chosen.push(storage);
                continue;
            }
            total = total.max(whole);
        }
        for (generations, storage) in (1..).zip(outputs) {
            let output = self.accounts.entry(storage).or_default();
            if output.epoch.is_none() {
                output.recent = output.recent.max(recent.plus(generations, Duration::ZERO));
                output.total = output.total.max(total.plus(generations, Duration::ZERO));
            }
        }
        chosen
    }

    /// Notes a block, and how long the task that stored it took.
    pub fn measure(&mut self, storage: StorageId, bytes: u64, time: Duration) {
        if let Some(account) = self.accounts.get_mut(&storage).filter(|account| account.epoch.is_none()) {
            account.own_time += DISPATCH_TIME + time;
            account.copy_time += DISPATCH_TIME + Duration::from_secs_f64(bytes as f64 / COPIED_BYTES_PER_SECOND);
        }
    }

    /// Notes the storages that one task has completed, in order. Returns the last, if it is to be a checkpoint.
    pub fn complete(&mut self, storages: &[StorageId]) -> Option<StorageId> {
        let mut last = None;
        for storage in storages {
            if let Some(account) = self.accounts.get_mut(storage).filter(|account| account.epoch.is_none()) {
                account.epoch = Some(self.epoch);
                last = Some(*storage);
            }
        }
        let account = self.accounts.get_mut(&last?)?;
        let Cost { generations, time } = account.recent.plus(0, account.own_time);
        let factor = if generations >= MAX_GENERATIONS { 1 } else { SAVING_FACTOR };
        account.is_copied = generations >= MIN_GENERATIONS && time >= factor * account.copy_time;
        self.epoch += u64::from(account.is_copied);
        last.filter(|_| account.is_copied)
    }

    pub fn close(&mut self, storage: StorageId) {
        self.accounts.remove(&storage);
    }

    #[cfg(test)]
    pub fn is_empty(&self) -> bool {
        self.accounts.is_empty()
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::message::SessionId;

    /// Which of a chain of storages are chosen, if each is one block of this size that takes this long.
    fn chosen_of_twelve(bytes: u64, milliseconds: u64) -> Vec<u64> {
        let (mut exposure, storage) = (Exposure::default(), |number| StorageId { session: SessionId(0), number });
        let is_chosen = |&number: &u64| {
            exposure.launch([storage(number - 1)].into_iter(), [storage(number)].into_iter());
            exposure.measure(storage(number), bytes, Duration::from_millis(milliseconds));
            exposure.complete(&[storage(number)]).is_some()
        };
        (1..=12).filter(is_chosen).collect()
    }

    #[test]
    fn what_is_small_and_slow_is_copied_often_and_what_is_large_and_quick_seldom() {
        assert_eq!(chosen_of_twelve(1 << 20, 1000), [3, 6, 9, 12]);
        assert_eq!(chosen_of_twelve(1 << 30, 1000), [6, 12]);
        assert_eq!(chosen_of_twelve(1 << 30, 100), [11]);
    }
}
