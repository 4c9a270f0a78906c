//! Reads the lines of one split.

use std::{
    io::{self, BufRead, BufReader, Read},
    ops::Range,
};

use lang::{Bookmark, Fault, Interrupt, Place, TextFile};

use super::{
    TextError, TextSplit,
    blocks::{BlockLimits, Blocks, MAX_LINE_BYTES, count_line_endings},
    error::StreamError,
    format::{self, Stream},
    numbering::{self, Mark},
    split::Extent,
};
use crate::{files::OpenFile, io_fault};

pub struct TextReader {
    file: OpenFile,
    blocks: Blocks,
    /// Where the text starts, if the file is plain.
    text_start: Option<u64>,
    own_part: Range<u64>,
    /// Where the latest block lies in the file, if that is plain.
    latest_block: Range<u64>,
    /// How many lines of the file end before the start of that block, and before its end. In a plain file they are
    /// counted only once one has been asked for.
    lines_before: Option<Range<usize>>,
}

impl TextReader {
    /// Fails if the file has changed, other than by growing, since the split was made.
    pub fn open(split: &TextSplit) -> Result<Self, TextError> {
        Self::with_limits(split, BlockLimits::default())
    }

    pub(super) fn with_limits(split: &TextSplit, limits: BlockLimits) -> Result<Self, TextError> {
        let file = split.file.open()?;
        let (text, own_part) = text_of(split, &file).map_err(|error| error.in_file(&file))?;
        let blocks = Blocks::new(text, limits);
        let text_start = if let Extent::Plain { text_start, .. } = split.extent { Some(text_start) } else { None };
        let (latest_block, lines_before) = (own_part.start..own_part.start, text_start.is_none().then_some(0..0));
        Ok(Self { file, blocks, text_start, own_part, latest_block, lines_before })
    }

    /// Reads whole lines with their endings into `buffer`, which may hold anything and is grown if it is too short.
    /// The last line of a file may have no ending. A block is never empty.
    pub fn next_block(&mut self, buffer: &mut Vec<u8>) -> Result<Option<Range<usize>>, TextError> {
        let length = self.blocks.read(buffer).map_err(|error| error.in_file(&self.file))?;
        if length == 0 {
            // The file may have been rewritten in place while it was being read.
            self.file.check_unchanged()?;
            return Ok(None);
        }
        self.latest_block = self.latest_block.end..self.latest_block.end + length as u64;
        if let Some(lines) = &mut self.lines_before {
            *lines = lines.end..lines.end + count_line_endings(&buffer[..length]);
        }
        Ok(Some(0..length))
    }

    /// The URL of the file, and all the text of the split.
    pub fn read_whole(mut self) -> Result<(String, Vec<u8>), TextError> {
        let (mut text, mut buffer) = (Vec::new(), Vec::new());
        while let Some(block) = self.next_block(&mut buffer)? {
            text.extend(&buffer[block]);
        }
        Ok((self.file.fixed().url(), text))
    }

    /// Where a line of the latest block is.
    pub fn locate(&mut self, line_in_block: usize, interrupt: &Interrupt) -> Result<Place, Fault> {
        let count = |offset| numbering::lines_before(&self.file, offset, interrupt);
        let lines = match self.lines_before.clone() {
            Some(known) => known,
            None => count(self.latest_block.start)?..count(self.latest_block.end)?,
        };
        let line = self.lines_before.insert(lines).start + line_in_block + 1;
        Ok(Place { file: self.file.fixed().name.clone(), line })
    }

    pub fn bookmark(&self, line_in_block: usize) -> Bookmark {
        let (offset, lines) = self.lines_before.as_ref().map_or((self.latest_block.start, 0), |known| (0, known.start));
        Mark { file: self.file.fixed().clone(), offset, lines: lines + line_in_block }.into()
    }
}

impl TextFile for TextReader {
    fn name(&self) -> &str {
        &self.file.fixed().name
    }

    fn start(&self) -> u64 {
        self.text_start.unwrap_or(0)
    }

    fn length(&self) -> Option<u64> {
        self.text_start.map(|_| self.file.fixed().length)
    }

    fn own_part(&self) -> Range<u64> {
        self.own_part.clone()
    }

    fn read(&self, bytes: Range<u64>) -> Result<Vec<u8>, Fault> {
        if self.text_start.is_some() {
            return self.file.read(bytes).map_err(|error| io_fault(TextError::File(error)));
        }
        let read = || -> Result<Vec<u8>, StreamError> {
            let mut text = Vec::new();
            format::decode(Box::new(self.file.glance(0)))?.text.take(bytes.end).read_to_end(&mut text)?;
            Ok(text.split_off(text.len().min(bytes.start as usize)))
        };
        read().map_err(|error| io_fault(error.in_file(&self.file)))
    }

    fn tail(&self, bytes: u64) -> Result<Vec<u8>, Fault> {
        if let Some(length) = self.length() {
            return TextFile::read(self, length.saturating_sub(bytes).max(self.start())..length);
        }
        let read = || -> Result<Vec<u8>, StreamError> {
            let (mut text, mut tail) = (format::decode(Box::new(self.file.range(0..u64::MAX)))?.text, Vec::new());
            while text.by_ref().take(bytes.max(64 << 10)).read_to_end(&mut tail)? > 0 {
                tail.drain(..tail.len().saturating_sub(bytes as usize));
            }
            Ok(tail)
        };
        read().map_err(|error| io_fault(error.in_file(&self.file)))
    }
}

/// The text of a split, and where it lies in the file.
fn text_of(split: &TextSplit, file: &OpenFile) -> Result<(Stream, Range<u64>), StreamError> {
    let Extent::Plain { text_start, ref bytes } = split.extent else {
        return Ok((format::decode(Box::new(file.range(0..u64::MAX)))?.text, 0..u64::MAX));
    };
    let length = split.file.length;
    let line_after = |search: Range<u64>| start_of_next_line(file, search.start.max(text_start)..search.end);
    // The search stops at the end of the split, so a line that spans many splits is not scanned by each of them.
    let start = if bytes.start == 0 { Some(text_start) } else { line_after(bytes.clone())? };
    let Some(start) = start else {
        return Ok((Box::new(io::empty()), 0..0));
    };
    let farthest_end = length.min(bytes.end.max(text_start) + MAX_LINE_BYTES as u64);
    let end = line_after(bytes.end..farthest_end)?;
    if end.is_none() && farthest_end < length {
        return Err(StreamError::LineTooLong);
    }
    let own_part = start..end.unwrap_or(length);
    Ok((Box::new(file.range(own_part.clone())), own_part))
}

/// The offset just past the first line ending that has a byte in `search`.
fn start_of_next_line(file: &OpenFile, search: Range<u64>) -> io::Result<Option<u64>> {
    let mut input = BufReader::new(file.glance(search.start));
    let mut offset = search.start;
    while offset < search.end {
        let bytes = input.fill_buf()?;
        let bytes = &bytes[..(search.end - offset).min(bytes.len() as u64) as usize];
        if bytes.is_empty() {
            break;
        }
        let ending = memchr::memchr2(b'\n', b'\r', bytes).map(|at| (at, bytes[at]));
        let used = ending.map_or(bytes.len(), |(at, _)| at + 1);
        input.consume(used);
        offset += used as u64;
        if let Some((_, byte)) = ending {
            let is_crlf = byte == b'\r' && input.fill_buf()?.starts_with(b"\n");
            return Ok(Some(offset + u64::from(is_crlf)));
        }
    }
    Ok(None)
}
