//! Batches as bytes.

use std::{iter, sync::Arc};

use engine::Batch;
use rapidhash::v3::rapidhash_v3;

/// Object files hold these, so the function can never change.
pub fn checksum(words: &[u64]) -> u64 {
    rapidhash_v3(bytemuck::cast_slice(words))
}

/// A new batch whose bytes `fill` writes in place.
pub fn filled_batch<E>(words: usize, fill: impl FnOnce(&mut [u8]) -> Result<(), E>) -> Result<Batch, E> {
    let mut batch: Batch = iter::repeat_n(0, words).collect();
    fill(bytemuck::cast_slice_mut(Arc::get_mut(&mut batch).expect("a new batch has one owner")))?;
    Ok(batch)
}
