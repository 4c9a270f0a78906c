//! Cuts a block of a text file into lines.

use fearless_simd::{Level, dispatch, prelude::*, u8x64};

/// The bytes that one mask covers.
const CHUNK: usize = u64::BITS as usize;

/// The chunks that are scanned before their lines are reported: few enough to be still in the CPU's nearest cache.
const WINDOW_CHUNKS: usize = 64;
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
        if !endings.scan(window) {
            validator.check(block, base, base + window.len());
        }
        for &(offset, mut mask) in endings.found() {
            while mask != 0 {
                let end = base + offset + mask.trailing_zeros() as usize;
                mask &= mask - 1;
                // The LF of a CRLF lies before `start`.
                if end >= start {
                    line(start, end - start);
                    start = end + 1 + usize::from(block.get(end..end + 2) == Some(b"\r\n"));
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

    fn found(&self) -> &[(usize, u64)] {
        &self.chunks[..self.count]
    }

    /// Finds the endings of `window`, and returns whether it is all ASCII.
    fn scan(&mut self, window: &[u8]) -> bool {
        dispatch!(Level::new(), simd => self.scan_with(simd, window))
    }

    #[inline(always)]
    fn scan_with<S: Simd>(&mut self, simd: S, window: &[u8]) -> bool {
        let (chunks, rest) = window.as_chunks::<CHUNK>();
        let mut all_bits = u8x64::splat(simd, 0);
        let mut count = 0;
        for (index, chunk) in chunks.iter().enumerate() {
            let bytes = u8x64::load_array_ref(simd, chunk);
            all_bits |= bytes;
            let mask = ending_mask(bytes);
            self.chunks[count] = (index * CHUNK, mask);
            count += usize::from(mask != 0);
        }
        if !rest.is_empty() {
            let mut padded = [0; CHUNK];
            padded[..rest.len()].copy_from_slice(rest);
            let bytes = u8x64::load_array(simd, padded);
            all_bits |= bytes;
            self.chunks[count] = (chunks.len() * CHUNK, ending_mask(bytes));
            count += 1;
        }
        self.count = count;
        all_bits.simd_lt(0x80).all_true()
    }
}

#[inline(always)]
fn ending_mask<S: Simd>(bytes: u8x64<S>) -> u64 {
    (bytes.simd_eq(b'\n') | bytes.simd_eq(b'\r')).to_bitmask()
}

/// Validates the windows that are not all ASCII, in order.
struct Validator {
    checked: usize,
    valid: bool,
}

impl Validator {
    fn check(&mut self, block: &[u8], start: usize, end: usize) {
        if self.valid {
            // A character that straddles two windows is checked with the first.
            let end = end + block[end..].iter().take_while(|&&byte| byte & 0xc0 == 0x80).count();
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
            runs in prop::collection::vec((prop::sample::select(&["\n", "\r", "\r\n", "é", "日", "😀"]), 0..300usize), 0..80),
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
