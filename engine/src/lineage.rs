//! The graph of one session's RDDs, and the blobs that they name. The shell and the master each keep one.
//!
//! It is a table with counts rather than a web of pointers, so that nothing recurses, not even `Drop`.

use std::{
    collections::{BTreeSet, HashMap, hash_map::Entry},
    hash::Hash,
    ops::{Index, IndexMut},
};

use crate::{
    blob::{Batch, Blob, BlobId, Blobs},
    definition::{Definition, MAX_PARTITIONS, RddId},
};

/// `T` is a definition, with whatever its owner has to remember about it. Holding an RDD holds its ancestors.
pub struct Lineage<T> {
    rdds: HashMap<RddId, Held<T>>,
    blobs: HashMap<BlobId, Held<Batch>>,
}

impl<T: AsRef<Definition>> Lineage<T> {
    pub fn new() -> Self {
        Self { rdds: HashMap::new(), blobs: HashMap::new() }
    }

    /// Adds an RDD, which the caller then holds.
    pub fn insert(&mut self, rdd: T, supplied: &Blobs) -> Result<(), LineageError> {
        let definition = rdd.as_ref();
        let (id, parents) = (definition.id, definition.derivation.parents());
        if self.rdds.contains_key(&id) || parents.iter().any(|&parent| parent >= id) {
            return Err(LineageError::OutOfOrder(id));
        }
        parents.iter().try_for_each(|&parent| self.get(parent).map(drop))?;
        self.hold_blobs(&definition.blobs(), supplied)?;
        for parent in parents {
            self.hold(parent);
        }
        self.rdds.insert(id, Held { value: rdd, holders: 1 });
        Ok(())
    }

    /// Looks for an RDD that may not be there. Index the lineage for one that is held.
    pub fn get(&self, id: RddId) -> Result<&T, LineageError> {
        self.rdds.get(&id).map(|held| &held.value).ok_or(LineageError::NoSuchRdd(id))
    }

    pub fn ids(&self) -> impl Iterator<Item = RddId> {
        self.rdds.keys().copied()
    }

    pub fn hold(&mut self, id: RddId) {
        self.rdds.get_mut(&id).expect("only an RDD of the lineage is held").holders += 1;
    }

    /// Lets go of an RDD, and removes whatever nothing holds any longer.
    pub fn release(&mut self, id: RddId) -> Removed<T> {
        self.release_all(vec![id], &[])
    }

    /// Changes an RDD into one with no parents and no new blobs, and removes whatever only it held.
    pub fn cut(&mut self, id: RddId, change: impl FnOnce(&mut T)) -> Removed<T> {
        let (parents, blobs) = (self[id].as_ref().derivation.parents(), self[id].as_ref().blobs());
        change(&mut self[id]);
        self.hold_blobs(&self[id].as_ref().blobs(), &Blobs::default()).expect("it has kept only its codec");
        self.release_all(parents, &blobs)
    }

    fn release_all(&mut self, mut released: Vec<RddId>, blobs: &[BlobId]) -> Removed<T> {
        let mut removed = Removed { rdds: Vec::new(), blobs: self.release_blobs(blobs) };
        while let Some(id) = released.pop() {
            let Some(rdd) = release(&mut self.rdds, id) else { continue };
            released.extend(rdd.as_ref().derivation.parents());
            removed.blobs.extend(self.release_blobs(&rdd.as_ref().blobs()));
            removed.rdds.push(rdd);
        }
        removed
    }

    /// An RDD and its ancestors, parents first, as far back as they are wanted.
    pub fn ancestors(&self, rdd: RddId, is_wanted: impl Fn(&T) -> bool) -> BTreeSet<RddId> {
        let (mut found, mut reached) = (BTreeSet::new(), vec![rdd]);
        while let Some(id) = reached.pop() {
            if is_wanted(&self[id]) && found.insert(id) {
                reached.extend(self[id].as_ref().derivation.parents());
            }
        }
        found
    }

    /// The blobs that these definitions name.
    pub fn blobs_of(&self, definitions: &[Definition]) -> Blobs {
        let mut blobs = Blobs::default();
        definitions.iter().flat_map(Definition::blobs).for_each(|id| _ = blobs.add(self.blob(id)));
        blobs
    }

    pub fn blob(&self, id: BlobId) -> Blob {
        Blob { id, content: self.blobs[&id].value.clone() }
    }

    /// Holds all of the blobs, or none. Those that are not held yet must be `supplied`.
    pub fn hold_blobs(&mut self, ids: &[BlobId], supplied: &Blobs) -> Result<(), LineageError> {
        let content = |id| self.blobs.get(id).map(|held| &held.value).or(supplied.get(*id)).cloned();
        let contents: Option<Vec<Batch>> = ids.iter().map(content).collect();
        for (&id, value) in ids.iter().zip(contents.ok_or(LineageError::MissingBlob)?) {
            self.blobs.entry(id).or_insert(Held { value, holders: 0 }).holders += 1;
        }
        Ok(())
    }

    /// Lets go of blobs, and returns those that nothing holds any longer.
    pub fn release_blobs(&mut self, ids: &[BlobId]) -> Vec<BlobId> {
        ids.iter().copied().filter(|&id| release(&mut self.blobs, id).is_some()).collect()
    }

    #[cfg(test)]
    pub fn is_empty(&self) -> bool {
        self.rdds.is_empty() && self.blobs.is_empty()
    }
}

impl<T> Index<RddId> for Lineage<T> {
    type Output = T;

    fn index(&self, id: RddId) -> &T {
        &self.rdds[&id].value
    }
}

impl<T> IndexMut<RddId> for Lineage<T> {
    fn index_mut(&mut self, id: RddId) -> &mut T {
        &mut self.rdds.get_mut(&id).expect("a held RDD stays in the lineage").value
    }
}

pub struct Removed<T> {
    pub rdds: Vec<T>,
    pub blobs: Vec<BlobId>,
}

struct Held<T> {
    value: T,
    holders: usize,
}

/// Counts one holder less, and takes the value out if that was the last.
fn release<K: Eq + Hash, T>(table: &mut HashMap<K, Held<T>>, key: K) -> Option<T> {
    let Entry::Occupied(mut held) = table.entry(key) else { return None };
    held.get_mut().holders -= 1;
    (held.get().holders == 0).then(|| held.remove().value)
}

#[derive(Debug, PartialEq, Eq, thiserror::Error)]
pub enum LineageError {
    #[error("cannot zip RDDs with unequal numbers of partitions: {0} and {1}")]
    UnequalPartitions(usize, usize),
    #[error("there is no partition {index} in an RDD of {count} partitions")]
    NoSuchPartition { index: usize, count: usize },
    #[error("an RDD may have at most {MAX_PARTITIONS} partitions, and this one would have {0}")]
    TooManyPartitions(usize),
    #[error("there is no RDD {}", .0.0)]
    NoSuchRdd(RddId),
    #[error("RDD {} is defined twice, or before its parents", .0.0)]
    OutOfOrder(RddId),
    #[error("RDD {} is not shuffled, so it cannot be a table", .0.0)]
    NotATable(RddId),
    #[error("a closure or a batch was named but not sent")]
    MissingBlob,
}
