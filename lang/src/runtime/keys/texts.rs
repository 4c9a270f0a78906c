//! Numbers strings of bytes. One that is short enough is its own row, with its length in the last byte.

use std::{array, ops::Range};

use super::table::{AT_ONCE, Remainder, Search, Table};
use crate::{fault::Fault, runtime::bytes};

/// The last byte of the row of a longer key, whose other words are its hash and its length.
const LONG: u64 = 0xff;
const LAST_BYTE: u32 = u64::BITS - 8;

pub struct Texts<const WIDTH: usize> {
    table: Table<WIDTH>,
    long: LongKeys,
}

#[derive(Default)]
struct LongKeys {
    bytes: Vec<u8>,
    /// By number, as far as the last long key.
    starts: Vec<usize>,
}

/// The keys that are being sought.
struct Sought<'a, F, const WIDTH: usize> {
    key: F,
    rows: &'a [[u64; WIDTH]],
    long: &'a mut LongKeys,
}

impl<const WIDTH: usize> Texts<WIDTH> {
    pub const LONGEST_SHORT: usize = WIDTH * 8 - 1;

    pub fn new(expected: usize) -> Self {
        Self { table: Table::new(expected), long: LongKeys::default() }
    }

    /// How many keys there are, and their bytes.
    pub fn size(&self) -> (usize, usize) {
        (self.table.rows().len(), self.table.bytes() + self.long.bytes.len() + size_of_val(self.long.starts.as_slice()))
    }

    /// Writes the number of the key at each index.
    #[inline]
    pub fn number<'k>(
        &mut self,
        key: impl Fn(usize) -> &'k [u8],
        search: Search,
        numbers: &mut [i64],
    ) -> Result<(), Fault> {
        let mut rows = Vec::with_capacity(numbers.len().min(AT_ONCE));
        for (first, numbers) in (0..).step_by(AT_ONCE).zip(numbers.chunks_mut(AT_ONCE)) {
            let key = |index| key(first + index);
            rows.clear();
            rows.extend((0..numbers.len()).map(|index| Self::row(key(index))));
            self.table.number(&rows, &mut Sought { key, rows: &rows, long: &mut self.long }, search, numbers)?;
        }
        Ok(())
    }

    pub fn keys(&self, numbers: Range<usize>) -> impl Iterator<Item = &[u8]> + Clone {
        numbers.map(|number| {
            let row = &self.table.rows()[number];
            match row[WIDTH - 1] >> LAST_BYTE {
                LONG => &self.long.bytes[self.long.starts[number]..][..(row[WIDTH - 1] << 8 >> 8) as usize],
                length => &bytemuck::cast_slice(row)[..length as usize],
            }
        })
    }

    #[inline(always)]
    fn row(key: &[u8]) -> [u64; WIDTH] {
        let length = key.len() as u64;
        if key.len() > Self::LONGEST_SHORT {
            let mut row = [0; WIDTH];
            (row[0], row[WIDTH - 1]) = (rapidhash::v3::rapidhash_v3(key), LONG << LAST_BYTE | length);
            return row;
        }
        let (words, mask) = (bytes::start_of(key), bytes::mask(key.len()));
        array::from_fn(|index| words[index] & mask[index] | if index == WIDTH - 1 { length << LAST_BYTE } else { 0 })
    }
}

impl<'k, F: Fn(usize) -> &'k [u8], const WIDTH: usize> Sought<'_, F, WIDTH> {
    #[inline(always)]
    fn long_key(&self, index: usize) -> Option<&'k [u8]> {
        (self.rows[index][WIDTH - 1] >> LAST_BYTE == LONG).then(|| (self.key)(index))
    }
}

impl<'k, F: Fn(usize) -> &'k [u8], const WIDTH: usize> Remainder for Sought<'_, F, WIDTH> {
    #[inline(always)]
    fn matches(&self, index: usize, number: usize) -> bool {
        self.long_key(index).is_none_or(|key| self.long.bytes[self.long.starts[number]..].starts_with(key))
    }

    #[inline(always)]
    fn add(&mut self, index: usize, number: usize) {
        if let Some(key) = self.long_key(index) {
            self.long.starts.resize(number + 1, self.long.bytes.len());
            self.long.bytes.extend_from_slice(key);
        }
    }
}
