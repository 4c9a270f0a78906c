//! Batches as bytes.

use std::{iter, sync::Arc};

use engine::Batch;
use lz4_flex::block;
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

/// `None` unless the bytes are whole words.
pub fn from_bytes(bytes: &[u8]) -> Option<Batch> {
    let copy = |room: &mut [u8]| (room.len() == bytes.len()).then(|| room.copy_from_slice(bytes)).ok_or(());
    filled_batch(bytes.len() / size_of::<u64>(), copy).ok()
}

/// The number of words, the number of bytes that LZ4 makes of them, and those bytes.
pub fn compress(batch: &[u64]) -> Batch {
    let bytes: &[u8] = bytemuck::cast_slice(batch);
    let mut words = vec![0; 2 + block::get_maximum_output_size(bytes.len()).div_ceil(size_of::<u64>())];
    let length = block::compress_into(bytes, bytemuck::cast_slice_mut(&mut words[2..])).expect("there is room for any");
    (words[0], words[1]) = (batch.len() as u64, length as u64);
    let end = 2 + length.div_ceil(size_of::<u64>());
    words[..end].into()
}

/// Undoes [`compress`].
pub fn decompress(packed: &[u64]) -> Batch {
    let bytes = &bytemuck::cast_slice(&packed[2..])[..packed[1] as usize];
    filled_batch(packed[0] as usize, |room| block::decompress_into(bytes, room).map(drop))
        .expect("this process compressed it, and checked what it read from disk")
}
