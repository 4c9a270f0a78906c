//! The column of a leaf that leads to no further values, while it is being built.

use std::{
    iter,
    mem::{self, MaybeUninit},
    slice,
};

use super::HEADER_WORDS;
use crate::{
    ir::{Kind, Type},
    runtime::bytes,
};

/// A batch of nothing but strings that is shorter than this has 16-bit offsets. Lines are often short, and are cached
/// in bulk.
pub const NARROW_BATCH_WORDS: usize = (64 << 10) / 8;

/// How a leaf lies in its column, if all of it does.
#[derive(Clone, Copy)]
pub enum Flat {
    Word,
    /// A string, or an array of single words.
    Span {
        item_bytes: usize,
    },
}

impl Flat {
    pub fn of(kind: &Kind) -> Option<Self> {
        match kind {
            Kind::Bool | Kind::Int | Kind::Double | Kind::Char => Some(Self::Word),
            Kind::String => Some(Self::Span { item_bytes: 1 }),
            Kind::Array(item) if item.is_scalar() => Some(Self::Span { item_bytes: 8 }),
            _ => None,
        }
    }

    /// Each leaf's offset and shape, if all of them are flat.
    pub fn leaves(ty: Type) -> Option<Vec<(usize, Self)>> {
        ty.leaves.iter().map(|leaf| Some((leaf.offset, Self::of(&leaf.kind)?))).collect()
    }
}

#[derive(Clone)]
pub struct Column {
    flat: Flat,
    /// Whether it is all that its batch holds, and holds strings.
    may_be_narrow: bool,
    /// Where each span starts, counted in items, and where the last one ends. A column of words has none.
    offsets: Vec<u32>,
    bytes: Vec<u8>,
}

impl Column {
    /// A column for a leaf of records of the type `item`.
    pub fn new(flat: Flat, item: Type) -> Self {
        let offsets = if matches!(flat, Flat::Word) { Vec::new() } else { vec![0] };
        Self { flat, may_be_narrow: item.kind == Kind::String, offsets, bytes: Vec::new() }
    }

    /// Adds values to the column.
    ///
    /// # Safety
    /// The addresses are those of live values of its shape.
    #[inline(always)]
    pub unsafe fn extend(&mut self, values: impl Iterator<Item = *const u64>, count: usize) {
        let Flat::Span { item_bytes } = self.flat else {
            self.bytes.reserve(count * 8);
            let room = self.bytes.spare_capacity_mut().as_chunks_mut::<8>().0;
            // SAFETY: each value is a word, and the column grows by just those that were written.
            return unsafe {
                let written =
                    iter::zip(room, values).map(|(room, value)| *room = (*value).to_ne_bytes().map(MaybeUninit::new));
                let added = written.count() * 8;
                self.bytes.set_len(self.bytes.len() + added);
            };
        };
        let (mut all, shift) = (mem::take(&mut self.bytes), item_bytes.ilog2());
        self.offsets.extend(values.map(|value| {
            // SAFETY: a span is the address and the length of live items. The address of an empty one may be anything.
            let span =
                unsafe { slice::from_raw_parts((*value).max(1) as *const u8, (*value.add(1) as usize) << shift) };
            bytes::append(&mut all, span);
            // A column that is too long for this is refused before it is written.
            (all.len() >> shift) as u32
        }));
        self.bytes = all;
    }

    /// How long its first `count` values are in a batch.
    pub fn words(&self, count: usize) -> usize {
        self.words_with(if self.is_narrow(count) { 4 } else { 2 }, count)
    }

    fn words_with(&self, offsets_per_word: usize, count: usize) -> usize {
        self.offset_count(count).div_ceil(offsets_per_word) + self.byte_count(count).div_ceil(8)
    }

    fn is_narrow(&self, count: usize) -> bool {
        self.may_be_narrow && HEADER_WORDS + self.words_with(4, count) < NARROW_BATCH_WORDS
    }

    /// Moves the first `count` values to `room`, which is [`Column::words`] zeros.
    pub fn drain_into(&mut self, count: usize, room: &mut [u64]) {
        let (offset_count, byte_count) = (self.offset_count(count), self.byte_count(count));
        let (offsets, bytes) = room.split_at_mut(room.len() - byte_count.div_ceil(8));
        if self.is_narrow(count) {
            let narrow = bytemuck::cast_slice_mut::<_, u16>(offsets).iter_mut();
            narrow.zip(&self.offsets[..offset_count]).for_each(|(narrow, &offset)| *narrow = offset as u16);
        } else {
            bytemuck::cast_slice_mut(offsets)[..offset_count].copy_from_slice(&self.offsets[..offset_count]);
        }
        bytemuck::cast_slice_mut(bytes)[..byte_count].copy_from_slice(&self.bytes[..byte_count]);
        self.bytes.drain(..byte_count);
        if let Some(&start) = self.offsets.get(count) {
            self.offsets.drain(..count);
            self.offsets.iter_mut().for_each(|offset| *offset -= start);
        }
    }

    fn offset_count(&self, count: usize) -> usize {
        self.offsets.len().min(count + 1)
    }

    fn byte_count(&self, count: usize) -> usize {
        match self.flat {
            Flat::Word => count * 8,
            // The last offset of a column that is too long has wrapped around.
            Flat::Span { .. } if count + 1 == self.offsets.len() => self.bytes.len(),
            Flat::Span { item_bytes } => self.offsets[count] as usize * item_bytes,
        }
    }
}
