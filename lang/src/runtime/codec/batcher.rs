//! Sorts a stream of records into buckets, and cuts each bucket into batches of about the same size.
//!
//! Where a batch ends depends on the records alone, so a task that runs again writes the same bytes.

use std::{array, iter, mem};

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
/// Each bucket is counted in this many places, as neighbours that go to the same one would wait for each other.
const WAYS: usize = 4;

pub struct Batcher {
    item: Type,
    /// `None` if records lead to other values. Each chunk of those is encoded as it comes.
    leaves: Option<Vec<(usize, Flat)>>,
    /// For each bucket, a column for each leaf.
    columns: Vec<Column>,
    /// How many records each bucket's columns hold.
    counts: Vec<usize>,
    batch_bytes: usize,
    /// Room to sort a chunk in.
    rows: Vec<u32>,
}

impl Batcher {
    pub fn new(item: Type, buckets: usize) -> Self {
        let leaves = Flat::leaves(item);
        let bucket = || leaves.iter().flatten().map(|&(_, flat)| Column::new(flat, item));
        let columns = (0..buckets).flat_map(|_| bucket()).collect();
        let halvings = (MAX_BATCH_BYTES * buckets).div_ceil(UNFINISHED_BYTES).next_power_of_two().ilog2();
        let batch_bytes = (MAX_BATCH_BYTES >> halvings.min(MAX_HALVINGS)) - ALLOCATION_HEADER_BYTES;
        Self { item, leaves, columns, counts: vec![0; buckets], batch_bytes, rows: Vec::new() }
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
        if chunk.item != self.item
            || buckets.len() > u32::MAX as usize
            || (buckets.len() != chunk.length && (count != 1 || !buckets.is_empty()))
        {
            return Err(Fault::fatal("records were written with another type, or without their buckets"));
        }
        if let Some(bucket) = buckets.iter().copied().max().filter(|&bucket| bucket >= count) {
            return Err(Fault::fatal(format!("a record was sent to partition {} of {count}", bucket as i64)));
        }
        let (bytes, wanted_bytes) = if self.leaves.is_some() {
            if count == 1 {
                self.append(0, chunk, 0..chunk.length);
            } else {
                self.scatter(chunk, buckets);
            }
            self.send_batches(self.batch_bytes, &mut send)?;
            (weight(chunk)?, CHUNK_BYTES.max(count * size_of::<Column>()))
        } else {
            (self.encode_chunk(chunk, buckets, closures, &mut send)?, self.batch_bytes * count)
        };
        Ok(length_for(wanted_bytes, chunk.length, bytes, MAX_BATCH_RECORDS * count))
    }

    /// Sends what is left.
    pub fn finish(mut self, mut send: impl FnMut(usize, Batch) -> Result<(), Fault>) -> Result<(), Fault> {
        self.send_batches(0, &mut send)
    }

    /// Sorts the positions of the records by their buckets once, so that each column is then filled in one go.
    #[inline(never)]
    fn scatter(&mut self, chunk: Items, buckets: &[usize]) {
        let (mut ends, mut rows) = (vec![[0_u32; WAYS]; self.counts.len()], mem::take(&mut self.rows));
        for_each_row(buckets, |_, bucket, way| ends[bucket][way] += 1);
        ends.as_flattened_mut().iter_mut().fold(0, |start, end| start + mem::replace(end, start));
        rows.resize(buckets.len(), 0);
        for_each_row(buckets, |row, bucket, way| {
            rows[ends[bucket][way] as usize] = row as u32;
            ends[bucket][way] += 1;
        });
        let mut start = 0;
        for (bucket, end) in ends.iter().map(|ends| ends[WAYS - 1] as usize).enumerate() {
            if end > start {
                self.append(bucket, chunk, rows[mem::replace(&mut start, end)..end].iter().map(|&row| row as usize));
            }
        }
        self.rows = rows;
    }

    #[inline(always)]
    fn append(&mut self, bucket: usize, chunk: Items, rows: impl ExactSizeIterator<Item = usize> + Clone) {
        let (leaves, width) = (self.leaves.as_deref().unwrap_or_default(), self.item.width());
        for (column, &(offset, _)) in self.columns[bucket * leaves.len()..].iter_mut().zip(leaves) {
            let first = chunk.address.wrapping_add(offset).cast_const();
            // SAFETY: the rows are the chunk's, whose type gave the columns their shapes.
            unsafe { column.extend(rows.clone().map(|row| first.wrapping_add(row * width)), rows.len()) };
        }
        self.counts[bucket] += rows.len();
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

/// Gives `visit` each row, its bucket, and which of [`WAYS`] runs of rows it is in. It takes from the runs in turn.
#[inline(always)]
fn for_each_row(buckets: &[usize], mut visit: impl FnMut(usize, usize, usize)) {
    let run = buckets.len() / WAYS;
    let runs: [&[usize]; WAYS] = array::from_fn(|way| &buckets[way * run..][..run]);
    for step in 0..run {
        runs.iter().enumerate().for_each(|(way, buckets)| visit(way * run + step, buckets[step], way));
    }
    (WAYS * run..buckets.len()).for_each(|row| visit(row, buckets[row], WAYS - 1));
}

/// A good length for the chunk after this one, which stays in the heap.
pub fn next_chunk_length(chunk: Items) -> Result<usize, Fault> {
    Ok(length_for(CHUNK_BYTES, chunk.length, weight(chunk)?, MAX_BATCH_RECORDS))
}

/// How many records take `wanted_bytes`, if `length` of them took `bytes`. It is a power of two, and so seldom changes.
fn length_for(wanted_bytes: usize, length: usize, bytes: usize, most: usize) -> usize {
    1 << (wanted_bytes * length / bytes.max(1)).min(length * CHUNK_GROWTH).clamp(1, most).ilog2()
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
    let own_bytes = size_of_val(items.as_words());
    if items.item.leaves.iter().any(|leaf| Flat::of(&leaf.kind).is_none()) {
        return Ok(own_bytes + size_of_val(&*encode::encode(items, &mut Closures::Local)?));
    }
    Ok(own_bytes + items.span_bytes())
}
