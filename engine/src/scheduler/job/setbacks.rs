//! What a job does when a live worker has evicted or damaged a block, or its disk has failed.

use std::collections::{BTreeMap, HashMap};

use super::Job;
use crate::{
    message::{JobNews, Report, Setback, WorkerId},
    plan::Catalog,
    scheduler::{Outbox, workers::Workers},
    storage::BlockId,
};

/// How often one task may miss the same block, or meet a disk that fails.
const MAX_SETBACKS: usize = 4;

#[derive(Default)]
pub struct Setbacks {
    misses: HashMap<(usize, BlockId), usize>,
    /// For each task, the workers whose disks have failed it.
    bad_disks: BTreeMap<usize, Vec<WorkerId>>,
    /// Whether a block has gone since the stages were planned. They may have left out what is needed to compute it.
    has_lost_blocks: bool,
}

impl Job {
    pub fn note_lost_blocks(&mut self) {
        self.setbacks.has_lost_blocks = true;
    }

    /// Runs a task again, or accepts its fault if that has been tried enough. `catalog` no longer lists what is lost.
    pub fn set_back(
        &mut self,
        (runner, report, setback): (WorkerId, Report, Setback),
        workers: &Workers,
        catalog: &Catalog,
        outbox: &mut Outbox,
    ) {
        let id = report.task;
        if !self.running.get(&id.index).is_some_and(|attempts| attempts.iter().any(|attempt| attempt.id == id)) {
            return;
        }
        let (is_hopeless, notice) = match setback {
            Setback::Lost { holder, blocks, damage } => {
                let misses = blocks.first().map(|&block| self.setbacks.misses.entry((id.index, block)).or_default());
                let is_hopeless = misses.is_none_or(|misses| {
                    *misses += 1;
                    *misses >= MAX_SETBACKS
                });
                let name = workers.name(holder.unwrap_or(runner));
                (is_hopeless, damage.map(|cause| format!("{name}: {cause}; computing it again")))
            }
            Setback::Disk(cause) => {
                let tried = self.setbacks.bad_disks.entry(id.index).or_default();
                tried.push(runner);
                let is_hopeless = tried.len() >= MAX_SETBACKS || self.refuge(id.index, workers).is_none();
                (is_hopeless, Some(format!("{}: {cause}; trying another worker", workers.name(runner))))
            }
        };
        if is_hopeless {
            return self.finish_task(report, Vec::new(), outbox);
        }
        self.remove_attempt(id);
        self.retry(id.index);
        if let Some(notice) = notice {
            self.tell(JobNews::Notice(notice), outbox);
            self.repair(catalog);
        }
    }

    /// A worker for a task that the disks of others have failed.
    pub(super) fn refuge(&self, index: usize, workers: &Workers) -> Option<WorkerId> {
        let tried = self.setbacks.bad_disks.get(&index)?;
        workers.ids().find(|worker| !tried.contains(worker))
    }

    /// Whether the tasks that are left may be waiting for evicted blocks. A job that has failed does not restore those.
    pub(super) fn may_be_stalled(&self) -> bool {
        self.setbacks.has_lost_blocks && self.running.is_empty()
    }

    /// Planning stages takes a walk over all tasks, so after evictions it waits until the job can go no further.
    pub(super) fn repair_if_stalled(&mut self, catalog: &Catalog) -> bool {
        let is_due = self.may_be_stalled() && !self.has_failed;
        if is_due {
            self.setbacks.has_lost_blocks = false;
            self.repair(catalog);
        }
        is_due
    }
}
