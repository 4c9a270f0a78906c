//! What a checkpoint needs of the lineage: an RDD that is kept meanwhile, a job beside the user's, and the cut.

use std::{collections::BTreeSet, time::Duration};

use super::{Context, ContextError, Handle, Shared};
use crate::{
    blob::Blobs,
    definition::{Codec, Derivation, RddId, Split},
    lineage::LineageError,
    message::{Action, JobId, JobNews, JobRequest, Request},
    storage::Purpose,
};

/// A job that runs on whatever the user's jobs leave idle. Dropping it before its end cancels it.
pub struct BackgroundJob {
    id: JobId,
    rdd: Handle,
}

impl Context {
    /// Has the partitions of an RDD kept as they are computed, even if it is not persisted, or stops that.
    pub fn set_kept(&mut self, rdd: &Handle, is_kept: bool) {
        self.shared.change_level(rdd.id, |entry| entry.is_kept = is_kept);
    }

    pub fn codec(&self, rdd: &Handle) -> Codec {
        self.shared.lineage.borrow()[rdd.id].definition.codec
    }

    /// A new handle, if the RDD is still in the lineage.
    pub fn find(&self, id: RddId) -> Option<Handle> {
        let lineage = &mut *self.shared.lineage.borrow_mut();
        lineage.get(id).ok()?;
        lineage.hold(id);
        Some(Handle { id, shared: self.shared.clone() })
    }

    /// An RDD and its ancestors, as far back as the number `oldest`.
    pub fn ancestors(&self, rdd: &Handle, oldest: RddId) -> BTreeSet<RddId> {
        self.shared.lineage.borrow().ancestors(rdd.id, |entry| entry.definition.id >= oldest)
    }

    /// Starts a job on all of an RDD that has been used. There may be one such job at a time. If the RDD is kept,
    /// computing it adds nothing to accumulators from now on, whichever job comes first to a partition.
    pub fn run_in_background(
        &mut self,
        rdd: Handle,
        action: Action,
        blobs: Blobs,
    ) -> Result<BackgroundJob, ContextError> {
        let (partitions, id) = ((0..self.partitions(&rdd)?).collect(), self.next_job());
        self.shared.connection.borrow_mut().set_aside(id);
        self.shared.send(Request::RunInBackground(JobRequest { id, rdd: rdd.id, partitions, action }, blobs));
        Ok(BackgroundJob { id, rdd })
    }

    /// Replaces the lineage of an RDD that has been used with a split for each partition. No job may be running.
    pub fn cut(&mut self, rdd: &Handle, splits: Vec<Split>) -> Result<(), ContextError> {
        let partitions = self.partitions(rdd)?;
        if splits.len() != partitions {
            return Err(LineageError::UnequalPartitions(partitions, splits.len()).into());
        }
        let removed = self.shared.lineage.borrow_mut().cut(rdd.id, |entry| {
            entry.definition.derivation = Derivation::Stored(splits.clone());
            entry.computed.retain(|&(purpose, _), _| purpose == Purpose::Cache);
        });
        self.shared.send(Request::Cut(rdd.id, splits));
        self.shared.announce_removal(removed);
        Ok(())
    }
}

impl BackgroundJob {
    pub fn rdd(&self) -> &Handle {
        &self.rdd
    }

    /// Waits for news, for no longer than `patience`, between the user's jobs. The job is lost with its master.
    pub fn news(&mut self, patience: Duration) -> Result<Option<JobNews>, ContextError> {
        let shared: &Shared = &self.rdd.shared;
        let news = shared.connection.borrow_mut().news_set_aside(patience)?;
        if let Some(JobNews::Output(output, _)) = &news
            && !output.printed.is_empty()
        {
            shared.send(Request::Printed(self.id, output.printed.len()));
        }
        Ok(news)
    }
}

impl Drop for BackgroundJob {
    fn drop(&mut self) {
        self.rdd.shared.send(Request::Cancel(self.id));
    }
}
