//! An RDD as the shell describes it. Parents and closures are named, never nested, so a lineage of any depth is a
//! flat list.

use serde::{Deserialize, Serialize};

use crate::{
    blob::{BlobId, Closure},
    lineage::LineageError,
    wire::Opaque,
};

/// The most partitions that one RDD may have.
pub const MAX_PARTITIONS: usize = 1_000_000;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Definition {
    pub id: RddId,
    pub derivation: Derivation,
    pub codec: Codec,
    pub partitioner: Option<u64>,
    /// Whether it came with a published RDD, so that its closures belong to another session.
    pub is_borrowed: bool,
}

impl Definition {
    /// Every blob that the definition names, as often as it names it.
    pub fn blobs(&self) -> Vec<BlobId> {
        let mut blobs = [self.codec.read.blobs(), self.codec.write.blobs()].concat();
        match &self.derivation {
            Derivation::Parallelized(partitions) => blobs.extend(partitions.iter().flatten()),
            Derivation::Narrow { step, .. }
            | Derivation::Cartesian { step, .. }
            | Derivation::Shuffled { scatter: step, .. } => blobs.extend(step.blobs()),
            Derivation::Stored(_)
            | Derivation::Union(_)
            | Derivation::Coalesced { .. }
            | Derivation::Consulting { .. } => {}
        }
        blobs
    }

    /// The same definition, with other numbers for its parents.
    pub(crate) fn renumbered(mut self, number: impl Fn(RddId) -> RddId) -> Self {
        let parents: Vec<&mut RddId> = match &mut self.derivation {
            Derivation::Stored(_) | Derivation::Parallelized(_) => Vec::new(),
            Derivation::Narrow { parent, sides, .. } => sides.iter_mut().chain([parent]).collect(),
            Derivation::Cartesian { parent, side, .. } => vec![parent, side],
            Derivation::Union(parents) => parents.iter_mut().collect(),
            Derivation::Coalesced { parent, .. } | Derivation::Shuffled { parent, .. } => vec![parent],
            Derivation::Consulting { parent, tables } => {
                tables.iter_mut().map(|table| &mut table.rdd).chain([parent]).collect()
            }
        };
        parents.into_iter().for_each(|parent| *parent = number(*parent));
        self
    }
}

/// Numbers the RDDs of one session. An RDD has a higher number than its parents, so sorting is topological.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct RddId(pub u64);

/// How an RDD comes from storage or from its parents.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Derivation {
    /// A partition for each split.
    Stored(Vec<Split>),
    /// A partition for each list of batches.
    Parallelized(Vec<Vec<BlobId>>),
    /// `step` is fed a partition of `parent`, and may read the same partition of each of `sides`.
    Narrow { parent: RddId, sides: Vec<RddId>, step: Closure },
    /// Like `Narrow`, with a partition for every pair of a partition of `parent` and one of `side`.
    Cartesian { parent: RddId, side: RddId, step: Closure },
    /// The partitions of all the parents, one after another.
    Union(Vec<RddId>),
    /// Each partition is the listed partitions of `parent`, one after another.
    Coalesced { parent: RddId, groups: Vec<Vec<usize>> },
    /// Partition `i` is what `scatter` writes to bucket `i` from every partition of `parent`, in their order.
    Shuffled { parent: RddId, scatter: Closure, partitions: usize },
    /// The partitions of `parent`, for a child whose closure looks keys up in `tables`.
    Consulting { parent: RddId, tables: Vec<Table> },
}

/// A shuffled RDD, of which a task may read any bucket of any map output, and the name that its closure knows it by.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Table {
    pub name: u64,
    pub rdd: RddId,
}

impl Derivation {
    pub(crate) fn parents(&self) -> Vec<RddId> {
        match self {
            Self::Stored(_) | Self::Parallelized(_) => Vec::new(),
            Self::Narrow { parent, sides, .. } => [parent].into_iter().chain(sides).copied().collect(),
            Self::Cartesian { parent, side, .. } => vec![*parent, *side],
            Self::Union(parents) => parents.clone(),
            Self::Coalesced { parent, .. } | Self::Shuffled { parent, .. } => vec![*parent],
            Self::Consulting { parent, tables } => {
                [*parent].into_iter().chain(tables.iter().map(|table| table.rdd)).collect()
            }
        }
    }

    /// How many partitions there are, given how many each parent has, or why the parents do not fit.
    pub(crate) fn count_partitions(&self, parents: &[usize]) -> Result<usize, LineageError> {
        let count = match self {
            Self::Stored(splits) => splits.len(),
            Self::Parallelized(partitions) => partitions.len(),
            Self::Narrow { .. } => match parents.iter().find(|&&side| side != parents[0]) {
                Some(&side) => return Err(LineageError::UnequalPartitions(parents[0], side)),
                None => parents[0],
            },
            Self::Cartesian { .. } => parents[0].saturating_mul(parents[1]),
            Self::Union(_) => parents.iter().sum(),
            Self::Coalesced { groups, .. } => {
                check_partitions(groups.iter().flatten(), parents[0])?;
                groups.len()
            }
            Self::Shuffled { partitions, .. } => *partitions,
            Self::Consulting { .. } => parents[0],
        };
        if count <= MAX_PARTITIONS { Ok(count) } else { Err(LineageError::TooManyPartitions(count)) }
    }
}

/// Checks that an RDD with `count` partitions has all of `indices`.
pub fn check_partitions<'a>(indices: impl IntoIterator<Item = &'a usize>, count: usize) -> Result<(), LineageError> {
    match indices.into_iter().find(|&&index| index >= count) {
        Some(&index) => Err(LineageError::NoSuchPartition { index, count }),
        None => Ok(()),
    }
}

/// The two ends of a fused loop over the records of one RDD.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Codec {
    pub read: Closure,
    pub write: Closure,
}

/// A piece of an input that one task reads.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Split {
    /// Tells a worker what to read.
    pub place: Opaque,
    /// The machines that hold it, if only some do.
    pub hosts: Vec<String>,
}
