//! What a worker is told to do for one partition of a stage.

use serde::{Deserialize, Serialize};

use crate::{
    blob::{BlobId, Closure},
    message::Reads,
    storage::{BlockId, Level, StorageId},
    wire::Opaque,
};

/// The last segment gives the task's result. Every other writes a block for segments after it.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Task {
    pub segments: Vec<Segment>,
    pub tables: Vec<TableInput>,
}

/// A finished shuffle, whose map output the task reads as and when it needs to.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct TableInput {
    pub name: u64,
    pub storage: StorageId,
    pub maps: usize,
}

impl Task {
    /// The blobs that a worker needs for this task, with repeats.
    pub(crate) fn blobs(&self) -> impl Iterator<Item = BlobId> {
        let closures = self.segments.iter().flat_map(|segment| &segment.steps).flat_map(|step| step.closure.blobs());
        let batches = self.segments.iter().flat_map(Segment::sources).flat_map(|source| match source {
            Source::Parallelized(batches) => batches.as_slice(),
            _ => &[],
        });
        closures.chain(batches.copied())
    }

    pub fn reads(&self) -> Reads {
        let count = |is_counted: fn(&&Source) -> bool| {
            self.segments.iter().flat_map(Segment::sources).filter(is_counted).count()
        };
        Reads {
            cached: count(|source| matches!(source, Source::Cached(_))),
            from_source: count(|source| matches!(source, Source::Split(_) | Source::Parallelized(_))),
        }
    }

    /// The cached RDDs and shuffles that it reads, with repeats.
    pub(crate) fn stored_inputs(&self) -> impl Iterator<Item = StorageId> {
        let sources = self.segments.iter().flat_map(Segment::sources).filter_map(|source| match *source {
            Source::Cached(BlockId { storage, .. }) | Source::Shuffle { storage, .. } => Some(storage),
            _ => None,
        });
        sources.chain(self.tables.iter().map(|table| table.storage))
    }

    /// The blocks that it stores, in order.
    pub(crate) fn stored_outputs(&self) -> impl Iterator<Item = BlockId> {
        self.segments.iter().filter_map(|segment| match segment.sink {
            Sink::Cache(block, _) | Sink::Shuffle { block, .. } => Some(block),
            _ => None,
        })
    }

    /// The partitions that this task computes for the cache.
    pub(crate) fn caches(&self) -> impl Iterator<Item = BlockId> {
        self.segments.iter().filter_map(|segment| match segment.sink {
            Sink::Cache(block, _) => Some(block),
            _ => None,
        })
    }
}

/// One fused loop.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Segment {
    /// A step that reads, any narrow steps, and a step that writes.
    pub steps: Vec<Step>,
    /// The first feeds the loop, and the sides of its steps follow. Each is its sources, one after another.
    pub inputs: Vec<Vec<Source>>,
    pub sink: Sink,
    /// Whether it runs only because a block was lost. What it prints or adds to accumulators has been counted before.
    pub is_recovery: bool,
    /// Whether its closures belong to another session, whose accumulators and source text this one does not have.
    pub is_borrowed: bool,
}

impl Segment {
    pub fn sources(&self) -> impl Iterator<Item = &Source> {
        self.inputs.iter().flatten()
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Step {
    pub closure: Closure,
    /// The index of the partition in the RDD that the step belongs to.
    pub partition: usize,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Source {
    Split(Opaque),
    Parallelized(Vec<BlobId>),
    Cached(BlockId),
    /// One bucket from each of the `maps` blocks of a shuffle, in their order.
    Shuffle {
        storage: StorageId,
        maps: usize,
        bucket: usize,
    },
    /// What an earlier segment of this task wrote.
    Segment(usize),
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Sink {
    /// A block for later segments, to be freed after the last of them.
    Temporary,
    /// A block for later segments, which the worker also keeps if it has room.
    Cache(BlockId, Level),
    Shuffle {
        block: BlockId,
        buckets: usize,
    },
    Driver,
    Save {
        folder: Opaque,
        partition: usize,
    },
}
