//! Cuts a stream of text into blocks of whole lines.

use std::io::{self, ErrorKind, Read};

use super::{error::StreamError, format::Stream};

/// Small enough that a block is still in the CPU's cache when its lines are used.
const BLOCK_BYTES: usize = 128 << 10;
pub(super) const MAX_LINE_BYTES: usize = 1 << 30;

/// Tests shrink these to reach the rare paths.
#[derive(Clone, Copy)]
pub(super) struct BlockLimits {
    pub block_bytes: usize,
    pub max_line_bytes: usize,
}

impl Default for BlockLimits {
    fn default() -> Self {
        Self { block_bytes: BLOCK_BYTES, max_line_bytes: MAX_LINE_BYTES }
    }
}

pub(super) struct Blocks {
    text: Stream,
    limits: BlockLimits,
    /// What was read after the last line ending of the previous block.
    unfinished_line: Vec<u8>,
    at_end: bool,
}

impl Blocks {
    pub fn new(text: Stream, limits: BlockLimits) -> Self {
        Self { text, limits, unfinished_line: Vec::new(), at_end: false }
    }

    /// Puts the next block at the start of `buffer` and returns its length, which is 0 only at the end.
    pub fn read(&mut self, buffer: &mut Vec<u8>) -> Result<usize, StreamError> {
        let mut filled = self.unfinished_line.len();
        room(buffer, 0, filled).copy_from_slice(&self.unfinished_line);
        self.unfinished_line.clear();
        while !self.at_end {
            // The last byte so far may be a CR that had to wait for the byte after it.
            let unsearched = filled.saturating_sub(1);
            let count = fill(&mut self.text, room(buffer, filled, self.limits.block_bytes))?;
            filled += count;
            self.at_end = count < self.limits.block_bytes;
            if self.at_end {
                break;
            }
            if let Some(end) = end_of_last_line(&buffer[unsearched..filled]) {
                self.unfinished_line.extend_from_slice(&buffer[unsearched + end..filled]);
                return Ok(unsearched + end);
            }
            if filled > self.limits.max_line_bytes {
                return Err(StreamError::LineTooLong);
            }
        }
        Ok(filled)
    }
}

fn room(buffer: &mut Vec<u8>, start: usize, length: usize) -> &mut [u8] {
    if buffer.len() < start + length {
        buffer.resize(start + length, 0);
    }
    &mut buffer[start..start + length]
}

/// Reads until `buffer` is full or the stream ends.
fn fill(stream: &mut impl Read, buffer: &mut [u8]) -> io::Result<usize> {
    let mut filled = 0;
    while filled < buffer.len() {
        match stream.read(&mut buffer[filled..]) {
            Ok(0) => break,
            Ok(count) => filled += count,
            Err(error) if error.kind() == ErrorKind::Interrupted => {}
            Err(error) => return Err(error),
        }
    }
    Ok(filled)
}

/// A final CR does not count, since it may be half of a CRLF.
fn end_of_last_line(bytes: &[u8]) -> Option<usize> {
    let settled = bytes.strip_suffix(b"\r").unwrap_or(bytes);
    memchr::memrchr2(b'\n', b'\r', settled).map(|ending| ending + 1)
}

pub(super) fn count_line_endings(block: &[u8]) -> usize {
    let lone_returns = memchr::memchr_iter(b'\r', block).filter(|&at| block.get(at + 1) != Some(&b'\n'));
    memchr::memchr_iter(b'\n', block).count() + lone_returns.count()
}
