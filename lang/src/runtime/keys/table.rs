//! Numbers rows of a few words in the order in which they first come.
//!
//! A large table is mostly outside the processor's cache. So keys are sought many at a time: first all their slots
//! are asked for, then the rows that those point to, and only then is anything compared.

use std::iter;

use super::dense::Dense;
use crate::{fault::Fault, runtime::bytes};

/// How many keys wait for memory together.
pub const AT_ONCE: usize = 256;
/// A table of fewer keys stays in the processor's cache.
const CACHED_KEYS: usize = 1 << 12;
/// A search that goes past its first slot is mispredicted, so most slots stay free.
const SLOTS_PER_KEY: usize = 3;
const MAX_KEYS: usize = 1 << 30;
const SPREAD: [u64; 4] = [0x9e37_79b9_7f4a_7c15, 0xbf58_476d_1ce4_e5b9, 0x94d0_49bb_1331_11eb, 0xd6e8_feb8_6659_fd93];

/// The number of a key that is not in the table.
pub const ABSENT: i64 = -1;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum IfAbsent {
    Add,
    Leave,
}

#[derive(Clone, Copy)]
pub struct Search {
    pub if_absent: IfAbsent,
    pub beside: Beside,
}

/// An array that the caller will look the numbers up in. It is never read, so it need not be there any more.
#[derive(Clone, Copy, Default)]
pub struct Beside {
    pub address: usize,
    pub item_bytes: usize,
}

impl Beside {
    #[inline(always)]
    fn prefetch(self, number: i64) {
        bytes::prefetch(self.address.wrapping_add(self.item_bytes.wrapping_mul(number as usize)) as *const u8);
    }
}

pub struct Table<const WIDTH: usize> {
    /// 0, or else one more than the number of a key.
    slots: Vec<u32>,
    rows: Vec<[u64; WIDTH]>,
    /// If it is set, each possible key has a slot of its own.
    dense: Option<Dense>,
    expected: usize,
}

/// Tells apart keys whose rows are equal.
pub trait Remainder {
    /// Whether the key that is sought at `index` is the one that has `number`.
    fn matches(&self, index: usize, number: usize) -> bool;
    fn add(&mut self, index: usize, number: usize);
}

/// For keys that are nothing but their rows.
impl Remainder for () {
    fn matches(&self, _: usize, _: usize) -> bool {
        true
    }

    fn add(&mut self, _: usize, _: usize) {}
}

impl<const WIDTH: usize> Table<WIDTH> {
    /// It takes `expected` keys without growing.
    pub fn new(expected: usize) -> Self {
        Self { slots: vec![0; 2], rows: Vec::with_capacity(expected), dense: None, expected }
    }

    /// In the order of their numbers.
    pub fn rows(&self) -> &[[u64; WIDTH]] {
        &self.rows
    }

    /// It depends on the keys alone.
    pub fn bytes(&self) -> usize {
        size_of_val(self.slots.as_slice()) + size_of_val(self.rows.as_slice())
    }

    /// Writes the number of each of up to [`AT_ONCE`] keys.
    #[inline]
    pub fn number(
        &mut self,
        sought: &[[u64; WIDTH]],
        remainder: &mut impl Remainder,
        Search { if_absent, beside }: Search,
        numbers: &mut [i64],
    ) -> Result<(), Fault> {
        if if_absent == IfAbsent::Add && !self.has_room_for(sought) {
            self.rebuild(sought)?;
        }
        let (slots, rows) = (self.slots.as_mut_slice(), &mut self.rows);
        let add = |slot: &mut u32, rows: &mut Vec<_>, row| {
            rows.push(row);
            *slot = rows.len() as u32;
        };
        if let Some(dense) = self.dense.filter(|_| WIDTH == 1) {
            for (row, number) in iter::zip(sought, numbers) {
                *number = slots.get_mut(dense.place(row[0])).map_or(ABSENT, |slot| {
                    if if_absent == IfAbsent::Add && *slot == 0 {
                        add(slot, rows, *row);
                    }
                    i64::from(*slot) - 1
                });
                beside.prefetch(*number);
            }
            return Ok(());
        }

        let mut places = [0; AT_ONCE];
        let places = &mut places[..sought.len()];
        for (place, row) in iter::zip(&mut *places, sought) {
            *place = home(row, slots.len()) as u32;
            bytes::prefetch(slots.as_ptr().wrapping_add(*place as usize));
        }
        if rows.len() > CACHED_KEYS {
            let before_first = rows.as_ptr().wrapping_sub(1);
            places.iter().for_each(|&place| bytes::prefetch(before_first.wrapping_add(slots[place as usize] as usize)));
        }
        for (index, ((row, &mut place), number)) in iter::zip(sought, places).zip(numbers).enumerate() {
            let mut place = place as usize;
            *number = loop {
                // A free slot leads past the rows.
                let found = (slots[place] as usize).wrapping_sub(1);
                match rows.get(found) {
                    Some(other) if are_equal(row, other) && remainder.matches(index, found) => break found as i64,
                    Some(_) => place = (place + 1) & (slots.len() - 1),
                    None if if_absent == IfAbsent::Leave => break ABSENT,
                    None => {
                        remainder.add(index, rows.len());
                        add(&mut slots[place], rows, *row);
                        break rows.len() as i64 - 1;
                    }
                }
            };
            beside.prefetch(*number);
        }
        Ok(())
    }

    fn has_room_for(&self, new: &[[u64; WIDTH]]) -> bool {
        match self.dense {
            Some(dense) => new.iter().all(|row| dense.place(row[0]) < self.slots.len()),
            None => (self.rows.len() + new.len()) * SLOTS_PER_KEY <= self.slots.len(),
        }
    }

    #[cold]
    fn rebuild(&mut self, new: &[[u64; WIDTH]]) -> Result<(), Fault> {
        let count = (self.rows.len() + new.len()).max(self.expected);
        if count > MAX_KEYS / SLOTS_PER_KEY {
            return Err(Fault::fatal(format!("a table cannot have more than {} keys", MAX_KEYS / SLOTS_PER_KEY)));
        }
        let words = self.rows.iter().chain(new).map(|row| row[0]);
        let dense = if WIDTH == 1 { Dense::covering(words, count) } else { None };
        // Most tables that outgrow the cache go on growing, so the early steps are long.
        let growth = if (CACHED_KEYS..1 << 16).contains(&count) && count > self.expected { 2 } else { 1 };
        let length = dense.map_or((count * growth * SLOTS_PER_KEY).next_power_of_two(), |(_, length)| length);
        (self.slots, self.dense) = (vec![0; length], dense.map(|(dense, _)| dense));
        let home = |row: &[u64; WIDTH]| self.dense.map_or_else(|| home(row, length), |dense| dense.place(row[0]));
        for (first, rows) in (1..).step_by(AT_ONCE).zip(self.rows.chunks(AT_ONCE)) {
            rows.iter().for_each(|row| bytes::prefetch(self.slots.as_ptr().wrapping_add(home(row))));
            for (slot, row) in (first..).zip(rows) {
                let mut place = home(row);
                while self.slots[place] != 0 {
                    place = (place + 1) & (length - 1);
                }
                self.slots[place] = slot;
            }
        }
        Ok(())
    }
}

/// The slot where the search for a row starts. The number of slots is a power of two.
#[inline(always)]
fn home<const WIDTH: usize>(row: &[u64; WIDTH], slots: usize) -> usize {
    let fold = |(pair, keys): (&[u64; 2], &[u64; 2])| {
        let product = u128::from(pair[0] ^ keys[0]) * u128::from(pair[1] ^ keys[1]);
        product as u64 ^ (product >> 64) as u64
    };
    let (pairs, odd) = row.as_chunks();
    let word = iter::zip(pairs, SPREAD.as_chunks().0).map(fold).chain(odd.iter().copied()).fold(0, u64::wrapping_add);
    (word.wrapping_mul(SPREAD[0]) >> (u64::BITS - slots.trailing_zeros())) as usize
}

#[inline(always)]
fn are_equal<const WIDTH: usize>(left: &[u64; WIDTH], right: &[u64; WIDTH]) -> bool {
    iter::zip(left, right).fold(0, |differences, (left, right)| differences | left ^ right) == 0
}
