//! An RDD is five things: partitions, preferred locations, dependencies, a way to compute a partition, and a
//! partitioner (section 4 of the paper).

use serde::{Deserialize, Serialize};

use crate::{
    blob::{BlobId, Closure},
    definition::{Definition, Derivation, RddId, Table},
    lineage::LineageError,
    wire::Opaque,
};

/// A definition, together with the number of partitions that each of its parents has.
#[derive(Debug)]
pub struct Rdd {
    definition: Definition,
    partitions: usize,
    /// Running totals of the parents' partitions.
    parent_ends: Vec<usize>,
}

impl Rdd {
    pub fn new(definition: Definition, parent_partitions: &[usize]) -> Result<Self, LineageError> {
        let partitions = definition.derivation.count_partitions(parent_partitions)?;
        let parent_ends = parent_partitions.iter().scan(0, |total, count| {
            *total += count;
            Some(*total)
        });
        Ok(Self { definition, partitions, parent_ends: parent_ends.collect() })
    }

    pub fn partitions(&self) -> usize {
        self.partitions
    }

    /// The hosts that can read a partition fastest.
    pub fn preferred_locations(&self, partition: usize) -> &[String] {
        match &self.definition.derivation {
            Derivation::Stored(splits) => &splits[partition].hosts,
            _ => &[],
        }
    }

    /// What a partition is computed from.
    pub fn dependencies(&self, partition: usize) -> Dependencies {
        let of = |rdd: &RddId, index| Partition { rdd: *rdd, index };
        Dependencies::Narrow(match &self.definition.derivation {
            Derivation::Stored(_) | Derivation::Parallelized(_) => Vec::new(),
            Derivation::Narrow { parent, sides, .. } => {
                [parent].into_iter().chain(sides).map(|rdd| of(rdd, partition)).collect()
            }
            Derivation::Cartesian { parent, side, .. } => {
                let width = self.parent_ends[1] - self.parent_ends[0];
                vec![of(parent, partition / width), of(side, partition % width)]
            }
            Derivation::Union(parents) => {
                let parent = self.parent_ends.partition_point(|&end| end <= partition);
                let start = self.parent_ends[..parent].last().unwrap_or(&0);
                vec![of(&parents[parent], partition - start)]
            }
            Derivation::Coalesced { parent, groups } => {
                groups[partition].iter().map(|&index| of(parent, index)).collect()
            }
            Derivation::Consulting { parent, .. } => vec![of(parent, partition)],
            &Derivation::Shuffled { parent, scatter, .. } => {
                return Dependencies::Wide(Shuffle { parent, scatter, maps: self.maps() });
            }
        })
    }

    /// How many map tasks the shuffle into it has, if it is shuffled.
    pub(crate) fn maps(&self) -> usize {
        self.parent_ends[0]
    }

    /// What every partition depends on besides, as a whole.
    pub fn tables(&self) -> &[Table] {
        match &self.definition.derivation {
            Derivation::Consulting { tables, .. } => tables,
            _ => &[],
        }
    }

    /// How to get the records of a partition, given those of its dependencies. The paper calls this `iterator`.
    pub fn compute(&self, partition: usize) -> Compute<'_> {
        match &self.definition.derivation {
            Derivation::Stored(splits) => Compute::Read(&splits[partition].place),
            Derivation::Parallelized(partitions) => Compute::Replay(&partitions[partition]),
            Derivation::Narrow { step, .. } | Derivation::Cartesian { step, .. } => Compute::Apply(*step),
            Derivation::Union(_)
            | Derivation::Coalesced { .. }
            | Derivation::Shuffled { .. }
            | Derivation::Consulting { .. } => Compute::Concatenate,
        }
    }

    /// RDDs with equal partitioners and equally many partitions put equal keys in the same partition.
    pub fn partitioner(&self) -> Option<u64> {
        self.definition.partitioner
    }
}

impl AsRef<Definition> for Rdd {
    fn as_ref(&self) -> &Definition {
        &self.definition
    }
}

/// Partitions sort after everything that they depend on.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct Partition {
    pub rdd: RddId,
    pub index: usize,
}

pub enum Dependencies {
    /// Partitions that the same task can compute.
    Narrow(Vec<Partition>),
    /// One bucket from every partition of the parent.
    Wide(Shuffle),
}

#[derive(Clone, Copy)]
pub struct Shuffle {
    pub parent: RddId,
    pub scatter: Closure,
    /// How many partitions the parent has.
    pub maps: usize,
}

pub enum Compute<'a> {
    /// Read a split of a file.
    Read(&'a Opaque),
    /// Give out batches that came from the driver.
    Replay(&'a [BlobId]),
    /// Feed the first dependency to a step, which may read the others.
    Apply(Closure),
    /// Give out the dependencies, one after another.
    Concatenate,
}
