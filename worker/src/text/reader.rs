//! Reads the lines of one split.

use std::{
    fs::File,
    io::{self, BufRead, BufReader},
    ops::Range,
    sync::Arc,
};

use lang::{Bookmark, Fault, Interrupt, Place};

use super::{
    TextError, TextSplit,
    blocks::{BlockLimits, Blocks, MAX_LINE_BYTES, count_line_endings},
    error::StreamError,
    file::{FileRange, FixedFile},
    format::{self, Stream},
    numbering::{self, Mark},
    split::Extent,
};

pub struct TextReader {
    fixed: Arc<FixedFile>,
    file: Arc<File>,
    blocks: Blocks,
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
        let file = split.file.reopen()?;
        let (text, offset) = text_of(split, &file).map_err(|error| split.file.explain(&file, error))?;
        let blocks = Blocks::new(text, limits);
        let lines_before = (!matches!(split.extent, Extent::Plain { .. })).then_some(0..0);
        Ok(Self { fixed: Arc::clone(&split.file), file, blocks, latest_block: offset..offset, lines_before })
    }

    /// Reads whole lines with their endings into `buffer`, which may hold anything and is grown if it is too short.
    /// The last line of a file may have no ending. A block is never empty.
    pub fn next_block(&mut self, buffer: &mut Vec<u8>) -> Result<Option<Range<usize>>, TextError> {
        let length = self.blocks.read(buffer).map_err(|error| self.fixed.explain(&self.file, error))?;
        if length == 0 {
            // The file may have been rewritten in place while it was being read.
            self.fixed.check_unchanged(&self.file)?;
            return Ok(None);
        }
        self.latest_block = self.latest_block.end..self.latest_block.end + length as u64;
        if let Some(lines) = &mut self.lines_before {
            *lines = lines.end..lines.end + count_line_endings(&buffer[..length]);
        }
        Ok(Some(0..length))
    }

    /// The `file:` URL of the file, and all the text of the split.
    pub fn read_whole(mut self) -> Result<(String, Vec<u8>), TextError> {
        let (mut text, mut buffer) = (Vec::new(), Vec::new());
        while let Some(block) = self.next_block(&mut buffer)? {
            text.extend(&buffer[block]);
        }
        Ok((format!("file:{}", self.fixed.absolute_path.display()), text))
    }

    pub fn file_name(&self) -> &str {
        &self.fixed.name
    }

    /// Where a line of the latest block is.
    pub fn locate(&mut self, line_in_block: usize, interrupt: &Interrupt) -> Result<Place, Fault> {
        let count = |offset| numbering::lines_before(&self.fixed, &self.file, offset, interrupt);
        let lines = match self.lines_before.clone() {
            Some(known) => known,
            None => count(self.latest_block.start)?..count(self.latest_block.end)?,
        };
        let line = self.lines_before.insert(lines).start + line_in_block + 1;
        Ok(Place { file: self.fixed.name.clone(), line })
    }

    pub fn bookmark(&self, line_in_block: usize) -> Bookmark {
        let (offset, lines) = self.lines_before.as_ref().map_or((self.latest_block.start, 0), |known| (0, known.start));
        Mark { file: self.fixed.clone(), offset, lines: lines + line_in_block }.into()
    }
}

/// The text of a split, and its offset in the file.
fn text_of(split: &TextSplit, file: &Arc<File>) -> Result<(Stream, u64), StreamError> {
    let Extent::Plain { text_start, ref bytes } = split.extent else {
        return Ok((whole_text(&split.file, file)?, 0));
    };
    let length = split.file.length;
    let line_after = |search: Range<u64>| start_of_next_line(file, search.start.max(text_start)..search.end, length);
    // The search stops at the end of the split, so a line that spans many splits is not scanned by each of them.
    let start = if bytes.start == 0 { Some(text_start) } else { line_after(bytes.clone())? };
    let Some(start) = start else {
        return Ok((Box::new(io::empty()), 0));
    };
    let farthest_end = length.min(bytes.end.max(text_start) + MAX_LINE_BYTES as u64);
    let end = line_after(bytes.end..farthest_end)?;
    if end.is_none() && farthest_end < length {
        return Err(StreamError::LineTooLong);
    }
    Ok((Box::new(FileRange::new(file, start..end.unwrap_or(length))), start))
}

fn whole_text(fixed: &FixedFile, file: &Arc<File>) -> Result<Stream, StreamError> {
    Ok(format::decode(Box::new(FileRange::new(file, 0..fixed.length)))?.text)
}

/// The offset just past the first line ending that has a byte in `search`.
fn start_of_next_line(file: &Arc<File>, search: Range<u64>, length: u64) -> io::Result<Option<u64>> {
    let mut input = BufReader::new(FileRange::new(file, search.start..length));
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
