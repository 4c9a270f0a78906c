//! Reads an input that lies in blocks, a batch at a time.

use std::{sync::Arc, vec};

use engine::{Batch, BlockId, Piece, StorageId};

use super::Surroundings;
use crate::{
    store::{Block, BlockReader},
    trouble::{Loss, Trouble},
};

pub struct StoredReader {
    /// With the name that the block has in this worker's store, if it is there.
    open: Option<(BlockReader, Option<BlockId>)>,
    unopened: Option<Buckets>,
}

/// One bucket of each of some map outputs.
struct Buckets {
    storage: StorageId,
    maps: vec::IntoIter<usize>,
    bucket: usize,
}

impl StoredReader {
    pub fn block(block: Arc<Block>, bucket: usize, id: Option<BlockId>) -> Self {
        Self { open: Some((block.read(bucket), id)), unopened: None }
    }

    /// It holds one map output at a time, so it needs one descriptor, and the others may move to disk meanwhile.
    pub fn shuffle(storage: StorageId, maps: Vec<usize>, bucket: usize) -> Self {
        Self { open: None, unopened: Some(Buckets { storage, maps: maps.into_iter(), bucket }) }
    }

    pub fn next_batch(&mut self, Surroundings { store, fetched, .. }: Surroundings) -> Result<Option<Batch>, Trouble> {
        loop {
            if let Some((reader, id)) = &mut self.open {
                let blame = |error| match *id {
                    Some(id) => Trouble::from(store.give_up(id, &error)),
                    None => Trouble::from(error),
                };
                if let Some(batch) = reader.next_batch().map_err(blame)? {
                    return Ok(Some(batch));
                }
            }
            let Some(Buckets { storage, maps, bucket }) = &mut self.unopened else { return Ok(None) };
            let Some(partition) = maps.next() else { return Ok(None) };
            let id = BlockId { storage: *storage, partition };
            self.open = Some(match fetched.get(&Piece { block: id, bucket: Some(*bucket) }) {
                Some((block, piece)) => (block.clone().read(*piece), None),
                None => (store.get(id, None).ok_or_else(|| Loss::absent(vec![id]))?.read(*bucket), Some(id)),
            });
        }
    }
}
