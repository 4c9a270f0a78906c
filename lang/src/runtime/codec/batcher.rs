//! Sorts a stream of records into buckets, and cuts each bucket into batches of about the same size.
//!
//! Where a batch ends depends on the records alone, so a task that runs again writes the same bytes.

use std::iter;

use super::{
    Closures, HEADER_WORDS,
    column::{Column, Flat},
    encode::{self, Rows},
};
use crate::{fault::Fault, host::Batch, ir::Type, runtime::Items};

/// The unfinished batches of all buckets should stay in the processor's cache.
const UNFINISHED_BYTES: usize = 1 << 20;
/// A batch ends just short of this size, or of a half, a quarter or an eighth of it. The allocator wastes 2% on these
/// sizes and up to 35% on others, which would all be resident while the batch is cached.
const MAX_BATCH_BYTES: usize = 56 << 10;
const MAX_HALVINGS: u32 = 3;
/// The counts of an `Arc`.
const ALLOCATION_HEADER_BYTES: usize = 16;
/// This bounds batches of records that take no room.
const MAX_BATCH_RECORDS: usize = 8192;
/// Records are handed over in chunks. One of this size pays for the call, and is copied while it is still in cache.
const CHUNK_BYTES: usize = 32 << 10;
/// How much longer a chunk may be than the one before, whose records may have been unusually small.
const CHUNK_GROWTH: usize = 8;

pub struct Batcher {
    item: Type,
    /// `None` if records lead to other values. Each chunk of those is encoded as it comes.
    leaves: Option<Vec<(usize, Flat)>>,
    /// For each bucket, a column for each leaf.
    columns: Vec<Column>,
    /// How many records each bucket's columns hold.
    counts: Vec<usize>,
    batch_bytes: usize,
}

impl Batcher {
    pub fn new(item: Type, buckets: usize) -> Self {
        let leaves = Flat::leaves(item);
        let bucket = || leaves.iter().flatten().map(|&(_, flat)| Column::new(flat, item));
        let columns = (0..buckets).flat_map(|_| bucket()).collect();
        let halvings = (MAX_BATCH_BYTES * buckets).div_ceil(UNFINISHED_BYTES).next_power_of_two().ilog2();
        let batch_bytes = (MAX_BATCH_BYTES >> halvings.min(MAX_HALVINGS)) - ALLOCATION_HEADER_BYTES;
        Self { item, leaves, columns, counts: vec![0; buckets], batch_bytes }
    }

    /// Takes a chunk of records, each for the bucket at its position in `buckets`, and sends the batches that they
    /// fill. If there is only one bucket, `buckets` may be empty. Returns a good length for the next chunk.
    pub fn pour(
        &mut self,
        chunk: Items,
        buckets: &[usize],
        closures: &mut Closures,
        mut send: impl FnMut(usize, Batch) -> Result<(), Fault>,
    ) -> Result<usize, Fault> {
        let count = self.counts.len();
        if chunk.item != self.item || (buckets.len() != chunk.length && (count != 1 || !buckets.is_empty())) {
            return Err(Fault::fatal("records were written with another type, or without their buckets"));
        }
        if let Some(&bucket) = buckets.iter().find(|&&bucket| bucket >= count) {
            return Err(Fault::fatal(format!("a record was sent to partition {} of {count}", bucket as i64)));
        }
        let (bytes, wanted_bytes) = if self.leaves.is_some() {
            if count == 1 {
                self.append(chunk, iter::repeat_n(0, chunk.length));
            } else {
                self.append(chunk, buckets.iter().copied());
            }
            self.send_batches(self.batch_bytes, &mut send)?;
            (weight(chunk)?, CHUNK_BYTES.max(count * size_of::<Column>()))
        } else {
            (self.encode_chunk(chunk, buckets, closures, &mut send)?, self.batch_bytes * count)
        };
        let fitting = (wanted_bytes * chunk.length / bytes.max(1)).min(chunk.length * CHUNK_GROWTH);
        Ok(1 << fitting.clamp(1, MAX_BATCH_RECORDS * count).ilog2())
    }

    /// Sends what is left.
    pub fn finish(mut self, mut send: impl FnMut(usize, Batch) -> Result<(), Fault>) -> Result<(), Fault> {
        self.send_batches(0, &mut send)
    }

    #[inline(always)]
    fn append(&mut self, chunk: Items, buckets: impl Iterator<Item = usize> + Clone) {
        let (leaves, width) = (self.leaves.as_deref().unwrap_or_default(), self.item.width());
        let mut added = vec![0; self.counts.len()];
        buckets.clone().for_each(|bucket| added[bucket] += 1);
        for (position, &(offset, _)) in leaves.iter().enumerate() {
            let mut columns: Vec<_> = self.columns[position..].iter_mut().step_by(leaves.len()).collect();
            let first = chunk.address.wrapping_add(offset).cast_const();
            let leaves = (0..).map(move |row| first.wrapping_add(row * width));
            // SAFETY: there is a bucket for each of the chunk's records, whose type gave the columns their shapes.
            unsafe { Column::scatter(&mut columns, &added, buckets.clone().zip(leaves)) };
        }
        self.counts.iter_mut().zip(added).for_each(|(count, added)| *count += added);
    }

    fn send_batches(
        &mut self,
        least_bytes: usize,
        send: &mut impl FnMut(usize, Batch) -> Result<(), Fault>,
    ) -> Result<(), Fault> {
        let leaves = self.leaves.as_ref().map_or(0, Vec::len);
        for (bucket, waiting) in self.counts.iter_mut().enumerate() {
            let columns = &mut self.columns[bucket * leaves..][..leaves];
            while *waiting > 0 && (batch_words(columns, *waiting) * 8 >= least_bytes || *waiting >= MAX_BATCH_RECORDS) {
                let count = fitting_records(columns, *waiting, self.batch_bytes / 8);
                let mut batch: Batch = iter::repeat_n(0, encode::within_limit(batch_words(columns, count))?).collect();
                let (header, mut room) = Batch::get_mut(&mut batch).expect("it is new").split_at_mut(HEADER_WORDS);
                header.copy_from_slice(&[self.item.fingerprint, count as u64]);
                for column in &mut *columns {
                    column
                        .drain_into(count, room.split_off_mut(..column.words(count)).expect("the words were added up"));
                }
                *waiting -= count;
                send(bucket, batch)?;
            }
        }
        Ok(())
    }

    /// Sends a batch for each bucket that the chunk has records for, and returns their bytes.
    fn encode_chunk(
        &self,
        chunk: Items,
        buckets: &[usize],
        closures: &mut Closures,
        send: &mut impl FnMut(usize, Batch) -> Result<(), Fault>,
    ) -> Result<usize, Fault> {
        let mut runs = vec![Vec::new(); self.counts.len()];
        for row in 0..chunk.length {
            let address = chunk.address.wrapping_add(row * self.item.width()).cast_const();
            runs[buckets.get(row).copied().unwrap_or(0)].push((address, 1));
        }
        let mut bytes = 0;
        for (bucket, runs) in runs.into_iter().enumerate().filter(|(_, runs)| !runs.is_empty()) {
            let batch = encode::encode_rows(Rows { ty: self.item, runs }, chunk, closures)?;
            bytes += size_of_val(&*batch);
            send(bucket, batch)?;
        }
        Ok(bytes)
    }
}

fn batch_words(columns: &[Column], count: usize) -> usize {
    HEADER_WORDS + columns.iter().map(|column| column.words(count)).sum::<usize>()
}

/// How many of the `waiting` records make the next batch. Each cut moves the rest, so a much longer run is left whole.
fn fitting_records(columns: &[Column], waiting: usize, most_words: usize) -> usize {
    if !(most_words..=4 * most_words).contains(&batch_words(columns, waiting)) {
        return waiting;
    }
    let (mut fitting, mut too_many) = (1, waiting + 1);
    while fitting + 1 < too_many {
        let middle = fitting.midpoint(too_many);
        *(if batch_words(columns, middle) <= most_words { &mut fitting } else { &mut too_many }) = middle;
    }
    fitting
}

/// About how many bytes of memory the values take, with all that they lead to. It depends on nothing but them.
pub fn weight(items: Items) -> Result<usize, Fault> {
    let width = items.item.width();
    let mut bytes = items.length * width * 8;
    for leaf in &items.item.leaves {
        match Flat::of(&leaf.kind) {
            Some(Flat::Word) => {}
            Some(Flat::Span { item_bytes }) => {
                // SAFETY: each of the items has this leaf, whose second word is its length.
                let length = |row: usize| unsafe { *items.address.add(row * width + leaf.offset + 1) } as usize;
                bytes += (0..items.length).map(length).sum::<usize>() * item_bytes;
            }
            None => return Ok(items.length * width * 8 + size_of_val(&*encode::encode(items, &mut Closures::Local)?)),
        }
    }
    Ok(bytes)
}
