//! Cuts a job into stages at its shuffles, leaving out whatever a cache or an earlier shuffle makes needless.

use std::collections::{BTreeMap, BTreeSet};

use super::Catalog;
use crate::{
    blob::Closure,
    definition::RddId,
    message::{Action, JobRequest},
    rdd::{Dependencies, Partition, Shuffle},
    storage::{BlockId, StorageId},
};

/// A task for each of some partitions of one RDD.
pub struct Stage {
    pub rdd: RddId,
    pub partitions: Vec<usize>,
    pub goal: Goal,
    /// A stage reads only from stages of lower rank.
    pub rank: usize,
}

impl Stage {
    /// The block that the task for a partition writes, if this is a map stage.
    pub fn map_output(&self, partition: usize) -> Option<BlockId> {
        match self.goal {
            Goal::Shuffle { storage, .. } => Some(BlockId { storage, partition }),
            Goal::Action(_) => None,
        }
    }
}

pub enum Goal {
    Shuffle { scatter: Closure, storage: StorageId, buckets: usize },
    Action(Action),
}

impl Catalog {
    /// The stages that a job needs, each after those that it reads from. Stages that do not depend on each other are
    /// neighbours where possible, so that one fills the cores while the other ends.
    pub fn plan_stages(&self, job: &JobRequest) -> Vec<Stage> {
        let mut stages = self.map_stages(job.partitions.iter().map(|&index| (job.rdd, index)));
        let goal = Goal::Action(job.action.clone());
        stages.push(Stage { rdd: job.rdd, partitions: job.partitions.clone(), goal, rank: usize::MAX });
        stages
    }

    /// The stages that write whatever map output is missing to compute these partitions of these RDDs.
    pub fn map_stages(&self, partitions: impl Iterator<Item = (RddId, usize)>) -> Vec<Stage> {
        let mut stages = Vec::new();
        let mut needed = BTreeMap::<RddId, BTreeSet<usize>>::new();
        for (rdd, index) in partitions {
            needed.entry(rdd).or_default().insert(index);
        }
        // It is their map output that is read, so a cache does not stand in for them.
        let mut tables = BTreeSet::new();
        while let Some((rdd, indices)) = needed.pop_last() {
            let is_table = tables.remove(&rdd);
            for index in
                indices.into_iter().filter(|&index| is_table || self.cached(Partition { rdd, index }).is_none())
            {
                match self.lineage[rdd].rdd.dependencies(index) {
                    Dependencies::Narrow(parents) => {
                        for parent in parents {
                            needed.entry(parent.rdd).or_default().insert(parent.index);
                        }
                        for table in self.lineage[rdd].rdd.tables() {
                            needed.entry(table.rdd).or_default().insert(0);
                            tables.insert(table.rdd);
                        }
                    }
                    Dependencies::Wide(shuffle) => {
                        if let Some(stage) = self.map_stage(rdd, shuffle) {
                            needed.entry(stage.rdd).or_default().extend(&stage.partitions);
                            stages.push(stage);
                        }
                        // The other partitions depend on the same shuffle.
                        break;
                    }
                }
            }
        }
        stages.reverse();
        stages.sort_by_key(|stage| stage.rank);
        stages
    }

    /// The stage that writes what is missing of the shuffle into `rdd`, if anything is.
    fn map_stage(&self, rdd: RddId, Shuffle { parent, scatter, maps }: Shuffle) -> Option<Stage> {
        let storage = self.shuffle_storage(rdd);
        let is_missing = |&partition: &usize| self.directory.holder(BlockId { storage, partition }).is_none();
        (!self.directory.is_complete(storage)).then(|| Stage {
            rdd: parent,
            rank: self.lineage[parent].depth,
            partitions: (0..maps).filter(is_missing).collect(),
            goal: Goal::Shuffle { scatter, storage, buckets: self.lineage[rdd].rdd.partitions() },
        })
    }
}
