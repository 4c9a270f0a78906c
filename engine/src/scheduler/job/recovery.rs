//! What a job does when workers or their blocks are lost, and when it gives up.

use std::{
    collections::{BTreeMap, BTreeSet, HashSet},
    time::Duration,
};

use super::Job;
use crate::{
    message::{JobNews, TaskId, Unfetched, WorkerId},
    plan::Catalog,
    scheduler::{Loss, Outbox, TICK, workers::Workers},
};

/// How many workers may die under one task.
const MAX_VICTIMS: usize = 2;
/// How many times in a row blocks may prove unreachable, or workers be cut off under one task.
const MAX_FRUITLESS_ROUNDS: usize = 4;
const WORKER_WAIT: Duration = Duration::from_secs(30);
/// Workers often die together, and a task that was moved from one to the next is not to blame for that.
const SUSPECT_DELAY: Duration = Duration::from_millis(300);

#[derive(Default)]
pub struct Recovery {
    /// Counts the times that blocks were given up. A fetch that fails in a later round than it began in is old news.
    pub round: usize,
    fruitless_rounds: usize,
    /// How many workers have died under each task.
    pub crashes: BTreeMap<usize, usize>,
    cut_offs: BTreeMap<usize, usize>,
    /// The tasks of `crashes` that wait to run again, each after the rank of its stage.
    pub suspects: BTreeSet<(usize, usize)>,
    pub calm_from: Duration,
    without_workers_since: Option<Duration>,
}

impl Recovery {
    pub fn note_progress(&mut self) {
        self.fruitless_rounds = 0;
    }

    /// Returns how many such losses are held against a task.
    fn count_loss(&mut self, index: usize, loss: Loss) -> usize {
        let counts = match loss {
            Loss::Crashed => &mut self.crashes,
            Loss::CutOff => &mut self.cut_offs,
            Loss::Left => return 0,
        };
        *counts.entry(index).and_modify(|count| *count += 1).or_insert(1)
    }
}

impl Job {
    pub fn tick(&mut self, workers: &Workers, outbox: &mut Outbox) {
        self.now += TICK;
        self.find_stragglers();
        if workers.cores() > 0 {
            self.recovery.without_workers_since = None;
            return;
        }
        let seconds = WORKER_WAIT.as_secs();
        match self.recovery.without_workers_since {
            None => {
                self.recovery.without_workers_since = Some(self.now);
                self.tell(JobNews::Notice(format!("no workers: waiting up to {seconds} s for one to join")), outbox);
            }
            Some(since) if self.now - since >= WORKER_WAIT => {
                self.abandon(format!("the cluster has had no workers for {seconds} s"), outbox);
            }
            Some(_) => {}
        }
    }

    /// Takes back the attempts of a worker whose blocks `catalog` no longer lists, and returns how many there were.
    pub fn lose_worker(
        &mut self,
        worker: WorkerId,
        name: &str,
        loss: Loss,
        catalog: &Catalog,
        outbox: &mut Outbox,
    ) -> usize {
        let attempts = self.running.values().flatten().filter(|attempt| attempt.worker == worker);
        let lost: Vec<TaskId> = attempts.map(|attempt| attempt.id).collect();
        let (limit, fate) = match loss {
            Loss::Crashed => (MAX_VICTIMS, "died"),
            Loss::CutOff | Loss::Left => (MAX_FRUITLESS_ROUNDS, "were cut off"),
        };
        let mut culprits = Vec::new();
        for &id in &lost {
            self.remove_attempt(id);
            if self.recovery.count_loss(id.index, loss) >= limit {
                let (partition, rdd) = (self.tasks[id.index].partition, self.stage_of(id.index).rdd.0);
                culprits.push(format!("partition {partition} of RDD {rdd}"));
            }
            self.retry(id.index);
        }
        if !culprits.is_empty() {
            let culprits = culprits.join(" and ");
            self.abandon(format!("{limit} workers {fate} while they computed {culprits}; the last was {name}"), outbox);
        }
        self.recovery.calm_from = self.now + SUSPECT_DELAY;
        self.repair(catalog);
        lost.len()
    }

    /// Takes back an attempt that could not fetch its input, and gives up all the blocks of the worker that had it.
    pub fn fail_fetch(
        &mut self,
        (id, Unfetched { holder, cause }): (TaskId, Unfetched),
        workers: &Workers,
        catalog: &mut Catalog,
        outbox: &mut Outbox,
    ) {
        let Some(attempt) = self.remove_attempt(id) else { return };
        self.retry(id.index);
        if attempt.round < self.recovery.round {
            return;
        }
        let problem = format!("{} cannot fetch from {}: {cause}", workers.name(attempt.worker), workers.name(holder));
        self.recovery.fruitless_rounds += 1;
        if self.recovery.fruitless_rounds >= MAX_FRUITLESS_ROUNDS {
            return self.abandon(format!("{problem}; gave up after {MAX_FRUITLESS_ROUNDS} rounds"), outbox);
        }
        let blocks = catalog.directory.lose(holder);
        self.tell(JobNews::Notice(format!("{problem}; recomputing what is needed of its {blocks} blocks")), outbox);
        self.repair(catalog);
    }

    /// Has a task planned again, unless another attempt at it still runs.
    pub(super) fn retry(&mut self, index: usize) {
        if self.running.get(&index).is_some_and(Vec::is_empty) {
            self.running.remove(&index);
            self.unplan(index);
        }
    }

    fn unplan(&mut self, index: usize) {
        self.claims.release(index);
        let entry = (self.stage_of(index).rank, index);
        let is_suspect = self.recovery.crashes.contains_key(&index);
        if is_suspect { &mut self.recovery.suspects } else { &mut self.pending }.insert(entry);
    }

    /// Adds a task for each lost map output that an unfinished task needs. A lost cached partition needs none: the
    /// task that reads it is planned to compute it.
    pub fn repair(&mut self, catalog: &Catalog) {
        if self.has_failed {
            self.end = 0;
            return;
        }
        self.recovery.round += 1;
        self.wait = None;
        for index in self.queue.withdraw(|_| true) {
            self.unplan(index);
        }
        let unfinished = self.tasks.iter().filter(|task| !task.is_done);
        let unfinished = unfinished.map(|task| (&self.stages[task.stage].0, task.partition));
        let under_way: HashSet<_> = unfinished.clone().filter_map(|(stage, index)| stage.map_output(index)).collect();
        for mut stage in catalog.map_stages(unfinished.map(|(stage, index)| (stage.rdd, index))) {
            let is_new = |&index: &usize| stage.map_output(index).is_some_and(|block| !under_way.contains(&block));
            stage.partitions = stage.partitions.iter().copied().filter(is_new).collect();
            if !stage.partitions.is_empty() {
                self.add_stage(stage);
            }
        }
    }
}
