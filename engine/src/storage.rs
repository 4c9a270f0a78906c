//! The names and kinds of blocks: cached partitions, and map output.

use serde::{Deserialize, Serialize};

use crate::{definition::RddId, message::SessionId};

/// Names the blocks of one shuffle, or of one RDD from a `persist` to the next `unpersist`.
///
/// A name is never used again, so late news of a block that was freed cannot be taken for news of a live one.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct StorageId {
    pub session: SessionId,
    pub number: u64,
}

/// A cached partition, or all the buckets that one map task wrote.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct BlockId {
    pub storage: StorageId,
    pub partition: usize,
}

/// How the partitions of a persisted RDD are kept. With both places, those that do not fit in memory go to disk.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Level {
    pub memory: bool,
    pub disk: bool,
    pub compressed: bool,
    pub replicas: usize,
}

impl Level {
    pub const MEMORY: Self = Self { memory: true, disk: false, compressed: false, replicas: 1 };
    pub const MEMORY_AND_DISK: Self = Self { disk: true, ..Self::MEMORY };
}

/// What the blocks of a storage are.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Shape {
    Cache(Level),
    Shuffle { buckets: usize },
}

impl Shape {
    pub(crate) fn purpose(self) -> Purpose {
        match self {
            Self::Cache(_) => Purpose::Cache,
            Self::Shuffle { .. } => Purpose::Shuffle,
        }
    }

    pub(crate) fn is_replicated(self) -> bool {
        matches!(self, Self::Cache(level) if level.replicas > 1)
    }
}

/// Where on its worker a block lies, and how many bytes it takes there.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Footprint {
    Memory(u64),
    Disk(u64),
}

impl Footprint {
    pub(crate) fn bytes(self) -> u64 {
        let (Self::Memory(bytes) | Self::Disk(bytes)) = self;
        bytes
    }
}

/// A block that was once stored, in terms that outlive a master.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Computed {
    pub rdd: RddId,
    pub purpose: Purpose,
    pub partition: usize,
    pub checksum: Option<u64>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Purpose {
    Cache,
    /// The input of a shuffled RDD.
    Shuffle,
}
