//! The column of a leaf that leads to no further values, while it is being built.

use std::{arch::asm, mem, slice};

use super::HEADER_WORDS;
use crate::ir::{Kind, Type};

/// Shorter strings are copied as this many bytes, because a branch on their length would be mispredicted.
const SHORT_BYTES: usize = 32;
/// The smallest page of any system that Cranelift supports.
pub const PAGE_BYTES: usize = 4096;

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

    /// Adds each value to the column at the position that comes with it.
    ///
    /// # Safety
    /// The columns have one shape, and the addresses are those of live values of it. `counts` says how many values
    /// there are for each column.
    #[inline(always)]
    pub unsafe fn scatter(
        columns: &mut [&mut Self],
        counts: &[usize],
        values: impl Iterator<Item = (usize, *const u64)>,
    ) {
        // SAFETY: as the caller promises.
        unsafe {
            match columns[0].flat {
                Flat::Word => Self::scatter_words(columns, counts, values),
                Flat::Span { item_bytes: 1 } => Self::scatter_spans::<1>(columns, values),
                Flat::Span { .. } => Self::scatter_spans::<8>(columns, values),
            }
        }
    }

    #[inline(never)]
    unsafe fn scatter_words(
        columns: &mut [&mut Self],
        counts: &[usize],
        values: impl Iterator<Item = (usize, *const u64)>,
    ) {
        let room = |(column, count): (&mut &mut Self, &usize)| {
            column.bytes.reserve(count * 8);
            column.bytes.spare_capacity_mut().as_mut_ptr().cast::<u64>()
        };
        let mut ends: Vec<_> = columns.iter_mut().zip(counts).map(room).collect();
        // SAFETY: each column has room for its count of words, and gets exactly that many.
        unsafe {
            values.for_each(|(position, value)| {
                let end = &mut ends[position];
                mem::replace(end, end.add(1)).write_unaligned(*value);
            });
            columns
                .iter_mut()
                .zip(counts)
                .for_each(|(column, count)| column.bytes.set_len(column.bytes.len() + count * 8));
        }
    }

    #[inline(never)]
    unsafe fn scatter_spans<const ITEM_BYTES: usize>(
        columns: &mut [&mut Self],
        values: impl Iterator<Item = (usize, *const u64)>,
    ) {
        values.for_each(|(position, value)| {
            let Self { offsets, bytes, .. } = &mut *columns[position];
            // SAFETY: a span is the address and the length of live items. A short copy has room, and stays in a page.
            unsafe {
                let (start, length) = (*value as usize, *value.add(1) as usize * ITEM_BYTES);
                let end = bytes.len() + length;
                if (1..=SHORT_BYTES).contains(&length) && start % PAGE_BYTES <= PAGE_BYTES - SHORT_BYTES {
                    bytes.reserve(SHORT_BYTES);
                    copy_short(start, bytes.as_mut_ptr().add(bytes.len()));
                    bytes.set_len(end);
                } else if length > 0 {
                    bytes.extend_from_slice(slice::from_raw_parts(start as *const u8, length));
                }
                // A column that is too long for this is refused before it is written.
                offsets.push((end / ITEM_BYTES) as u32);
            }
        });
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

/// Copies bytes that may lie past the end of their allocation, which Rust itself may not do.
///
/// # Safety
/// [`SHORT_BYTES`] from `source` lie in one readable page, and `target` has room for them.
#[inline(always)]
unsafe fn copy_short(source: usize, target: *mut u8) {
    // SAFETY: as the caller promises.
    unsafe {
        #[cfg(target_arch = "x86_64")]
        asm!(
            "movups {first}, [{source}]", "movups {second}, [{source} + 16]",
            "movups [{target}], {first}", "movups [{target} + 16], {second}",
            source = in(reg) source, target = in(reg) target, first = out(xmm_reg) _, second = out(xmm_reg) _,
            options(nostack, preserves_flags),
        );
        #[cfg(target_arch = "aarch64")]
        asm!(
            "ldp {first:q}, {second:q}, [{source}]", "stp {first:q}, {second:q}, [{target}]",
            source = in(reg) source, target = in(reg) target, first = out(vreg) _, second = out(vreg) _,
            options(nostack, preserves_flags),
        );
    }
}
