//! Cuts a block of a text file into lines.

use fearless_simd::{Level, dispatch, prelude::*, u8x64};

use super::scan::{CHUNK, is_continuation};

/// The chunks that are scanned before their lines are reported: few enough to be still in the CPU's nearest cache.
const WINDOW_CHUNKS: usize = u64::BITS as usize;
const WINDOW: usize = WINDOW_CHUNKS * CHUNK;

/// Calls `line` with the start and length of each line of `block`, and returns whether the block is valid UTF-8.
///
/// A line ends with LF, CRLF or a lone CR, which is no part of it. The last line needs no ending.
#[inline]
pub fn split_lines(block: &[u8], mut line: impl FnMut(usize, usize)) -> bool {
    let mut endings = Endings::new();
    let mut validator = Validator { checked: 0, valid: true };
    let mut start = 0;
    for (index, window) in block.chunks(WINDOW).enumerate() {
        let base = index * WINDOW;
        let not_ascii = endings.scan(window);
        if let Some(last) = not_ascii.checked_ilog2() {
            let (first, last) = (not_ascii.trailing_zeros() as usize, last as usize);
            validator.check(block, base + first * CHUNK, block.len().min(base + (last + 1) * CHUNK));
        }
        for &(offset, mut mask) in endings.found() {
            while mask != 0 {
                let end = base + offset + mask.trailing_zeros() as usize;
                mask &= mask - 1;
                // The LF of a CRLF lies before `start`.
                if end >= start {
                    line(start, end - start);
                    start = end + 1;
                    if block[end] == b'\r' && block.get(start) == Some(&b'\n') {
                        start += 1;
                    }
                }
            }
        }
    }
    if start < block.len() {
        line(start, block.len() - start);
    }
    validator.valid
}

/// The CRs and LFs of one window: the offset and bit mask of each chunk that has any.
///
/// Whether a chunk has one is a coin toss, so leaving the others out here spares the CPU a wrong guess on every line.
struct Endings {
    chunks: [(usize, u64); WINDOW_CHUNKS],
    count: usize,
}

impl Endings {
    fn new() -> Self {
        Self { chunks: [(0, 0); WINDOW_CHUNKS], count: 0 }
    }

    #[inline]
    fn found(&self) -> &[(usize, u64)] {
        &self.chunks[..self.count]
    }

    /// Finds the endings of `window`, and returns a bit for each chunk, set if it is not all ASCII.
    fn scan(&mut self, window: &[u8]) -> u64 {
        dispatch!(Level::new(), simd => self.scan_with(simd, window))
    }

    #[inline(always)]
    fn scan_with<S: Simd>(&mut self, simd: S, window: &[u8]) -> u64 {
        let (chunks, rest) = window.as_chunks::<CHUNK>();
        let (mut count, mut not_ascii) = (0, 0);
        for (index, chunk) in chunks.iter().enumerate() {
            let (mask, is_wide) = scan_chunk(simd, chunk);
            self.chunks[count] = (index * CHUNK, mask);
            count += usize::from(mask != 0);
            not_ascii |= u64::from(is_wide) << index;
        }
        if !rest.is_empty() {
            let mut padded = [0; CHUNK];
            padded[..rest.len()].copy_from_slice(rest);
            let (mask, is_wide) = scan_chunk(simd, &padded);
            self.chunks[count] = (chunks.len() * CHUNK, mask);
            count += 1;
            not_ascii |= u64::from(is_wide) << chunks.len();
        }
        self.count = count;
        not_ascii
    }
}

/// The mask of the CRs and LFs in `chunk`, and whether it has a byte outside ASCII.
#[inline(always)]
fn scan_chunk<S: Simd>(simd: S, chunk: &[u8; CHUNK]) -> (u64, bool) {
    let bytes = u8x64::load_array_ref(simd, chunk);
    ((bytes.simd_eq(b'\n') | bytes.simd_eq(b'\r')).to_bitmask(), bytes.cast_signed().simd_lt(0).any_true())
}

/// Validates the stretches that are not all ASCII, in order.
struct Validator {
    checked: usize,
    valid: bool,
}

impl Validator {
    fn check(&mut self, block: &[u8], start: usize, end: usize) {
        if self.valid {
            // A character that straddles two stretches is checked with the first.
            let end = end + block[end..].iter().take_while(|&&byte| is_continuation(byte)).count();
            self.valid = simdutf8::basic::from_utf8(&block[start.max(self.checked)..end]).is_ok();
            self.checked = end;
        }
    }
}

#[cfg(test)]
mod tests {
    use proptest::{prelude::*, test_runner::RngSeed};

    use super::*;

    fn split(block: &[u8]) -> (Vec<&[u8]>, bool) {
        let mut lines = Vec::new();
        let valid = split_lines(block, |start, length| lines.push(&block[start..][..length]));
        (lines, valid)
    }

    fn split_plainly(block: &[u8]) -> (Vec<&[u8]>, bool) {
        let mut lines = Vec::new();
        let mut rest = block;
        while !rest.is_empty() {
            let (line, after) = rest.split_at(rest.iter().take_while(|byte| !b"\r\n".contains(byte)).count());
            lines.push(line);
            rest = after.strip_prefix(b"\r\n").or(after.get(1..)).unwrap_or_default();
        }
        (lines, str::from_utf8(block).is_ok())
    }

    #[test]
    fn every_kind_of_ending_ends_one_line() {
        assert_eq!(split(b"a\nb\r\nc\r\r\n\nd"), (vec![&b"a"[..], b"b", b"c", b"", b"", b"d"], true));
        assert_eq!(split(b"a\r\n"), (vec![&b"a"[..]], true));
        assert_eq!(split(b"\xff\n"), (vec![&b"\xff"[..]], false));
        assert_eq!(split(b""), (vec![], true));
    }

    #[test]
    fn endings_and_characters_may_straddle_chunks_and_windows() {
        let pieces: [&[u8]; 6] = [b"\r\n", b"\r\r", "😀".as_bytes(), b"\xf0\x9f\x98", b"\x80", b"\xc3\xa9\x80"];
        for edge in [CHUNK, WINDOW, 2 * WINDOW] {
            for before in edge - 4..=edge {
                for piece in pieces {
                    for after in [0, 1, WINDOW] {
                        let block = [&vec![b'a'; before], piece, &vec![b'b'; after]].concat();
                        assert_eq!(split(&block), split_plainly(&block), "{piece:?} at {before}");
                    }
                }
            }
        }
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..ProptestConfig::default() })]

        #[test]
        fn agrees_with_a_plain_loop(
            runs in prop::collection::vec(("[\r\né日😀]|\r\n", 0..300usize), 0..80),
            damage in prop::option::of(any::<(prop::sample::Index, u8)>()),
        ) {
            let mut block = Vec::new();
            for (piece, length) in runs {
                block.extend(piece.bytes().chain(std::iter::repeat_n(b'x', length.saturating_sub(100))));
            }
            if let Some((place, byte)) = damage {
                block.insert(place.index(block.len() + 1), byte);
            }
            prop_assert_eq!(split(&block), split_plainly(&block));
        }
    }
}
