//! Finds bytes within one record, as bit masks.
//!
//! A record is too short to repay choosing an instruction set at run time, so these functions use what every CPU of
//! the target has (SSE2 or NEON) and inline into their callers.

use std::ops::RangeInclusive;

use fearless_simd::{Level, dispatch, i8x16, mask8x16, prelude::*, u8x16};

/// The bytes that one mask covers.
pub const CHUNK: usize = u64::BITS as usize;
pub const LANES: usize = 16;
/// Enough for `\w`, `\s`, `\d`, `.` and their opposites.
const VECTOR_RANGES: usize = 4;

/// The offsets at which a needle occurs, in order.
pub struct Positions<'a, N> {
    bytes: &'a [u8],
    needle: N,
    /// The offset of the chunk that `mask` covers.
    base: usize,
    mask: u64,
}

impl<'a, N: Needle> Positions<'a, N> {
    #[inline(always)]
    pub fn new(bytes: &'a [u8], needle: N) -> Self {
        Self { bytes, needle, base: 0, mask: chunk_mask(bytes, 0, needle) }
    }
}

impl<N: Needle> Iterator for Positions<'_, N> {
    type Item = usize;

    #[inline(always)]
    fn next(&mut self) -> Option<usize> {
        while self.mask == 0 {
            self.base += CHUNK;
            if self.base >= self.bytes.len() {
                return None;
            }
            self.mask = later_mask(self.bytes, self.base, self.needle);
        }
        let position = self.base + self.mask.trailing_zeros() as usize;
        self.mask &= self.mask - 1;
        Some(position)
    }
}

/// Out of line, which leaves the registers to the caller's loop over one mask.
#[inline(never)]
fn later_mask(bytes: &[u8], base: usize, needle: impl Needle) -> u64 {
    chunk_mask(bytes, base, needle)
}

/// One bit for each of the `CHUNK` bytes from `base`, or as many as there are, set where the needle is.
#[inline(always)]
fn chunk_mask(bytes: &[u8], base: usize, needle: impl Needle) -> u64 {
    if let Some(chunk) = bytes[base..].first_chunk::<CHUNK>() {
        let (vectors, _) = chunk.as_chunks();
        return (0..CHUNK / LANES).fold(0, |mask, index| mask | needle.mask(&vectors[index]) << (index * LANES));
    }
    let Some(last) = bytes.len().checked_sub(LANES) else { return short_mask(bytes, needle) };
    // Vectors that would run past the end overlap their neighbours instead, so that no branch depends on the length.
    let first = base.min(last);
    let mut mask = 0;
    for index in 0..CHUNK / LANES {
        let at = (first + index * LANES).min(last);
        mask |= bytes[at..].first_chunk().map_or(0, |vector| needle.mask(vector)) << (at - first);
    }
    mask >> (base - first)
}

/// The mask of fewer than `LANES` bytes.
#[inline(always)]
fn short_mask(bytes: &[u8], needle: impl Needle) -> u64 {
    const HALF: usize = LANES / 2;
    if let (Some(&head), Some(&tail)) = (bytes.first_chunk::<HALF>(), bytes.last_chunk::<HALF>()) {
        let mask = needle.mask(&bytemuck::cast([head, tail]));
        return mask & 0xff | mask >> HALF << (bytes.len() - HALF);
    }
    plain_mask(bytes, needle)
}

#[inline(never)]
fn plain_mask(bytes: &[u8], needle: impl Needle) -> u64 {
    bytes.iter().rfold(0, |mask, &byte| mask << 1 | u64::from(needle.accepts(byte)))
}

/// A test that can be made on one byte or on a vector of them.
pub trait Needle: Copy {
    fn accepts(self, byte: u8) -> bool;

    /// One bit for each byte, set where it is accepted.
    fn mask(self, vector: &[u8; LANES]) -> u64;
}

impl Needle for u8 {
    #[inline(always)]
    fn accepts(self, byte: u8) -> bool {
        self == byte
    }

    #[inline(always)]
    fn mask(self, vector: &[u8; LANES]) -> u64 {
        dispatch!(Level::baseline(), simd => u8x16::load_array_ref(simd, vector).simd_eq(self).to_bitmask())
    }
}

/// Either of two bytes.
impl Needle for [u8; 2] {
    #[inline(always)]
    fn accepts(self, byte: u8) -> bool {
        self.contains(&byte)
    }

    #[inline(always)]
    fn mask(self, vector: &[u8; LANES]) -> u64 {
        self[0].mask(vector) | self[1].mask(vector)
    }
}

/// A set of bytes.
pub struct ByteSet {
    members: [bool; 256],
    /// The same bytes, if they lie in few enough ranges to be tested a vector at a time.
    ranges: Option<[VectorRange; VECTOR_RANGES]>,
}

/// A range that may wrap around, in every lane: a byte is outside it if `byte + shift > last`, as signed numbers.
#[derive(Clone, Copy)]
#[repr(align(16))]
struct VectorRange {
    shift: [i8; LANES],
    last: [i8; LANES],
}

impl ByteSet {
    pub fn new(ranges: impl IntoIterator<Item = RangeInclusive<u8>>) -> Self {
        let mut members = [false; 256];
        for byte in ranges.into_iter().flatten() {
            members[usize::from(byte)] = true;
        }
        // Starting in a gap keeps a run through 255 and 0 in one piece.
        let gap = members.iter().position(|&member| !member).unwrap_or(0);
        let bytes: Vec<u8> = (gap..gap + 256).filter(|byte| members[byte % 256]).map(|byte| byte as u8).collect();
        let runs: Vec<&[u8]> = bytes.chunk_by(|&low, &high| high.wrapping_sub(low) == 1).collect();
        let range = |index: usize| {
            let run = runs[index % runs.len()];
            let (shift, last) = (i8::MIN.wrapping_sub(run[0] as i8), i8::MIN.wrapping_add((run.len() - 1) as i8));
            VectorRange { shift: [shift; LANES], last: [last; LANES] }
        };
        Self { members, ranges: (1..=VECTOR_RANGES).contains(&runs.len()).then(|| std::array::from_fn(range)) }
    }

    /// The first offset from `start` whose byte is not in the set, or else the length.
    #[inline(always)]
    pub fn skip(&self, bytes: &[u8], mut start: usize) -> usize {
        let (Some(_), Some(last)) = (&self.ranges, bytes.last_chunk()) else { return self.skip_plainly(bytes, start) };
        while let Some(vector) = bytes[start..].first_chunk() {
            let members = self.mask(vector).trailing_ones() as usize;
            if members < LANES {
                return start + members;
            }
            start += LANES;
        }
        let rest = bytes.len() - start;
        start + (self.mask(last) >> (LANES - rest)).trailing_ones() as usize
    }

    #[cold]
    fn skip_plainly(&self, bytes: &[u8], start: usize) -> usize {
        start + bytes[start..].iter().take_while(|&&byte| self.accepts(byte)).count()
    }
}

impl Needle for &ByteSet {
    #[inline(always)]
    fn accepts(self, byte: u8) -> bool {
        self.members[usize::from(byte)]
    }

    #[inline(always)]
    fn mask(self, vector: &[u8; LANES]) -> u64 {
        let Some(ranges) = &self.ranges else { return plain_mask(vector, self) };
        dispatch!(Level::baseline(), simd => {
            let bytes = i8x16::load_array(simd, bytemuck::cast(*vector));
            let mut outside = mask8x16::splat(simd, true);
            for VectorRange { shift, last } in ranges {
                outside &= (bytes + i8x16::load_array_ref(simd, shift)).simd_gt(i8x16::load_array_ref(simd, last));
            }
            (!outside).to_bitmask()
        })
    }
}

/// Quicker than `str::is_ascii` on a line of text, which ends with a loop over single bytes.
#[inline]
pub fn is_ascii(bytes: &[u8]) -> bool {
    let Some(last) = bytes.last_chunk::<LANES>() else { return bytes.is_ascii() };
    let (vectors, _) = bytes.as_chunks();
    let all_bits = vectors.iter().fold(u128::from_ne_bytes(*last), |bits, vector| bits | u128::from_ne_bytes(*vector));
    all_bits & u128::from_ne_bytes([0x80; LANES]) == 0
}

/// Whether `byte` is a part of a UTF-8 character other than its first.
#[inline(always)]
pub fn is_continuation(byte: u8) -> bool {
    byte & 0xc0 == 0x80
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn positions_agree_with_a_plain_loop_at_every_length() {
        for length in 0..3 * CHUNK {
            for period in [1, 2, 7, 70] {
                let bytes: Vec<u8> = (1..=length).map(|index| (index % period) as u8).collect();
                let expected: Vec<usize> = (0..length).filter(|&index| bytes[index] == 0).collect();
                assert_eq!(Positions::new(&bytes, 0).collect::<Vec<_>>(), expected);
            }
        }
    }

    #[test]
    fn a_set_tests_vectors_as_it_does_bytes() {
        let scattered = (0..9).map(|index| 7 * index..=7 * index + 2).collect();
        for ranges in [vec![], vec![0..=255], vec![0..=8, 14..=31, 33..=255], vec![5..=200], scattered] {
            let bytes: Vec<u8> = (0..=255).collect();
            let expected: Vec<usize> = ranges.iter().cloned().flatten().map(usize::from).collect();
            assert_eq!(Positions::new(&bytes, &ByteSet::new(ranges)).collect::<Vec<_>>(), expected);
        }
    }

    #[test]
    fn a_set_skips_exactly_its_members() {
        let set = ByteSet::new([b'a'..=b'c', 0x80..=0xff]);
        for length in 0..3 * LANES {
            for stop in 0..=length {
                let byte = |index| if index == stop { b'd' } else { b"ac\xff"[index % 3] };
                let bytes: Vec<u8> = (0..length).map(byte).collect();
                for start in 0..=length {
                    assert_eq!(set.skip(&bytes, start), if start <= stop { stop } else { length });
                }
            }
        }
    }
}
