//! A block while a task writes it. It counts against the budget from its first batch, and moves to disk when there is
//! no room for the next.

use std::{collections::BTreeSet, sync::Arc};

use engine::{Batch, JobId, Level, StorageId};

use super::{
    BlockStore,
    block::{Block, BlockFile, Content},
    pool::Reservation,
};
use crate::{
    batch::{checksum, compress},
    scratch::ScratchError,
};

/// What a batch in memory takes besides its words: its counts, and its place in the block.
const BATCH_OVERHEAD_BYTES: usize = 2 * size_of::<usize>() + size_of::<(usize, Batch)>();
/// Map output with more buckets than this is opened by every reader, as listing them all would take too much memory.
const FEW_BUCKETS: usize = 256;

/// What a block is for, which decides what may be evicted to make room for it.
#[derive(Clone, Copy)]
pub enum Role {
    Cache {
        storage: StorageId,
        level: Level,
        job: JobId,
        is_recovery: bool,
    },
    Shuffle(StorageId),
    Temporary,
    /// The input of a task, from another worker.
    Fetched,
}

impl Role {
    /// For the name of a file.
    pub(super) fn name(self) -> &'static str {
        match self {
            Self::Cache { .. } => "cache",
            Self::Shuffle(_) => "shuffle",
            Self::Temporary => "temporary",
            Self::Fetched => "fetched",
        }
    }

    pub fn level(self) -> Level {
        match self {
            Self::Cache { level, .. } => level,
            _ => Level { disk: true, ..Level::MEMORY },
        }
    }
}

pub struct BlockBuilder {
    store: Arc<BlockStore>,
    role: Role,
    draft: Draft,
    checksum: Option<u64>,
    few_buckets: Option<BTreeSet<usize>>,
}

enum Draft {
    Memory(Vec<(usize, Batch)>, Reservation),
    Disk(BlockFile),
}

impl BlockBuilder {
    pub fn new(store: &Arc<BlockStore>, role: Role) -> Self {
        let draft = Draft::Memory(Vec::new(), Reservation::empty(&store.pool));
        let is_shuffle = matches!(role, Role::Shuffle(_));
        Self {
            store: store.clone(),
            role,
            draft,
            checksum: is_shuffle.then_some(0),
            few_buckets: is_shuffle.then(BTreeSet::new),
        }
    }

    pub fn append(&mut self, bucket: usize, batch: Batch) -> Result<(), ScratchError> {
        self.checksum = self.checksum.map(|before| checksum(&[before, bucket as u64, checksum(&batch)]));
        self.few_buckets.take_if(|buckets| buckets.insert(bucket) && buckets.len() > FEW_BUCKETS);
        let level = self.role.level();
        let batch = if level.compressed { compress(&batch) } else { batch };
        let bytes = size_of_val(&*batch) + BATCH_OVERHEAD_BYTES;
        if let Draft::Memory(batches, reservation) = &mut self.draft {
            if level.memory && self.store.reserve(reservation, bytes, self.role) {
                batches.push((bucket, batch));
                return Ok(());
            }
            self.draft = Draft::Disk(BlockFile::create(self.role.name(), batches)?);
        }
        let Draft::Disk(file) = &mut self.draft else { unreachable!("the block has just moved to disk") };
        file.append(bucket, &batch)
    }

    pub fn finish(self) -> Result<Arc<Block>, ScratchError> {
        let content = match self.draft {
            Draft::Memory(mut batches, reservation) => {
                // The sort is stable, so each bucket keeps the order that it was written in.
                batches.sort_by_key(|&(bucket, _)| bucket);
                batches.shrink_to_fit();
                Content::Memory { batches, reservation }
            }
            Draft::Disk(file) => file.finish()?,
        };
        Ok(Arc::new(Block {
            content,
            is_compressed: self.role.level().compressed,
            checksum: self.checksum,
            few_buckets: self.few_buckets.map(Vec::from_iter),
        }))
    }
}
