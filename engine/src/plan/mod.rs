//! Turns lineage into work: a job into stages, and each partition of a stage into a task.
//!
//! Both walks take RDDs in order of falling number. Every child then comes before its parents, so an RDD is visited
//! once however many paths lead to it, and no stack is needed.

mod stages;
mod status;
mod tasks;

pub use stages::{Goal, Stage};
pub use tasks::{PlannedTask, Preference, Wait};

use crate::{
    blob::Blobs,
    definition::{Definition, Derivation, RddId, Split},
    directory::Directory,
    lineage::{Lineage, LineageError, Removed},
    message::{SessionId, WorkerId},
    rdd::{Partition, Rdd},
    storage::{BlockId, Computed, Level, Purpose, Shape, StorageId},
};

/// All that planning looks at: the RDDs of a session, and what is already computed of them.
pub struct Catalog {
    pub lineage: Lineage<Node>,
    pub directory: Directory,
}

pub struct Node {
    pub rdd: Rdd,
    /// The most shuffles on any path from a source to this RDD.
    depth: usize,
    /// Where its partitions are kept, while it is persisted.
    pub cache: Option<StorageId>,
    /// How they are kept.
    pub level: Level,
    /// Where its parent's buckets are kept, if it is shuffled.
    pub shuffle: Option<StorageId>,
    /// Whether the shell has let go of it. A child or a job may still hold it.
    pub released: bool,
}

impl AsRef<Definition> for Node {
    fn as_ref(&self) -> &Definition {
        self.rdd.as_ref()
    }
}

impl Catalog {
    pub fn new(session: SessionId) -> Self {
        Self { lineage: Lineage::new(), directory: Directory::new(session) }
    }

    pub fn define(&mut self, definition: Definition, blobs: &Blobs) -> Result<(), LineageError> {
        let parents = definition.derivation.parents().into_iter().map(|parent| self.lineage.get(parent));
        let parents = parents.collect::<Result<Vec<_>, _>>()?;
        let counts: Vec<usize> = parents.iter().map(|parent| parent.rdd.partitions()).collect();
        let is_shuffled = matches!(definition.derivation, Derivation::Shuffled { .. });
        if let Derivation::Consulting { tables, .. } = &definition.derivation
            && let Some(table) = tables.iter().find(|table| self.lineage[table.rdd].shuffle.is_none())
        {
            return Err(LineageError::NotATable(table.rdd));
        }
        let id = definition.id;
        let rdd = Rdd::new(definition, &counts)?;
        let shape = Shape::Shuffle { buckets: rdd.partitions() };
        let node = Node {
            depth: parents.iter().map(|parent| parent.depth).max().unwrap_or(0) + usize::from(is_shuffled),
            rdd,
            cache: None,
            level: Level::MEMORY,
            shuffle: is_shuffled.then(|| self.directory.open(id, shape, counts[0])),
            released: false,
        };
        self.lineage.insert(node, blobs)
    }

    pub fn recall(&mut self, Computed { rdd, purpose, partition, checksum }: Computed) -> Result<(), LineageError> {
        let node = self.lineage.get(rdd)?;
        let storage = match purpose {
            Purpose::Cache => node.cache,
            Purpose::Shuffle => node.shuffle,
        };
        if let Some(storage) = storage {
            self.directory.recall(BlockId { storage, partition }, checksum);
        }
        Ok(())
    }

    /// Has an RDD read from splits in the place of its lineage. Returns what that removes, and the shuffle into it.
    pub fn cut(&mut self, id: RddId, splits: Vec<Split>) -> Result<(Removed<Node>, Option<StorageId>), LineageError> {
        let node = self.lineage.get(id)?;
        if splits.len() != node.rdd.partitions() {
            return Err(LineageError::UnequalPartitions(node.rdd.partitions(), splits.len()));
        }
        let rdd = Rdd::new(Definition { derivation: Derivation::Stored(splits), ..*node.as_ref() }, &[])?;
        let shuffle = self.lineage[id].shuffle.take();
        Ok((self.lineage.cut(id, |node| node.rdd = rdd), shuffle))
    }

    /// Where and how an RDD is cached, if it exists and is persisted.
    pub fn cache_of(&self, rdd: RddId) -> Option<(StorageId, Level)> {
        self.lineage.get(rdd).ok().and_then(|node| Some((node.cache?, node.level)))
    }

    /// The name that a partition is cached under, if its RDD is persisted.
    fn cache_block(&self, partition: Partition) -> Option<BlockId> {
        self.lineage[partition.rdd].cache.map(|storage| BlockId { storage, partition: partition.index })
    }

    fn cached(&self, partition: Partition) -> Option<(BlockId, WorkerId)> {
        let block = self.cache_block(partition)?;
        Some((block, self.directory.holder(block)?))
    }

    fn shuffle_storage(&self, rdd: RddId) -> StorageId {
        self.lineage[rdd].shuffle.expect("an RDD with a wide dependency is given storage when it is defined")
    }
}
