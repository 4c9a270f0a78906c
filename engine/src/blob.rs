//! Code, captured values and parallelized records are named by their content, so that each is sent and held once.

use std::{collections::BTreeMap, sync::Arc};

use rapidhash::v3::{RapidSecrets, rapidhash_v3_seeded};
use serde::{Deserialize, Serialize};

/// Words that the engine carries and never reads.
pub type Batch = Arc<[u64]>;

/// A batch, with the name that its content gives it.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Blob {
    pub id: BlobId,
    pub content: Batch,
}

impl Blob {
    pub fn new(content: Batch) -> Self {
        static SEEDS: [RapidSecrets; 2] = [RapidSecrets::seed(1), RapidSecrets::seed(2)];
        let id = BlobId(SEEDS.each_ref().map(|seed| rapidhash_v3_seeded(bytemuck::cast_slice(&content), seed)));
        Self { id, content }
    }

    pub(crate) fn bytes(&self) -> usize {
        size_of_val(&*self.content)
    }
}

/// A hash of 128 bits, which is too long for two contents to share by chance.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct BlobId([u64; 2]);

/// Code and captures are apart, because a loop ships the same code with new values in every iteration.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Closure {
    pub code: BlobId,
    pub captures: BlobId,
}

impl Closure {
    pub fn blobs(self) -> [BlobId; 2] {
        [self.code, self.captures]
    }
}

/// The content of the blobs that a request names.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Blobs(BTreeMap<BlobId, Batch>);

impl Blobs {
    pub fn add(&mut self, blob: Blob) -> BlobId {
        self.0.insert(blob.id, blob.content);
        blob.id
    }

    pub(crate) fn bytes(&self) -> usize {
        self.0.values().map(|content| size_of_val(&**content)).sum()
    }

    pub(crate) fn get(&self, id: BlobId) -> Option<&Batch> {
        self.0.get(&id)
    }
}
