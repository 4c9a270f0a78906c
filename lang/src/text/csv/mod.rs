//! Separated values, as in RFC 4180 and as people save them.

pub mod asides;
pub mod edges;
pub mod header;
pub mod names;
#[cfg(test)]
mod tests;

use std::borrow::Cow;

use super::{
    lines::split_lines,
    scan::{LANES, Needle, Positions},
};

const QUOTE: u8 = b'"';

#[derive(Clone, Copy, Debug)]
pub struct Dialect {
    /// It is ASCII.
    pub separator: u8,
    /// Whether a quote at the start of a cell opens it. If not, quotes are text like any other.
    pub has_quotes: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Shape {
    /// So many cells, of which the last that is not empty is number `filled`, from 1.
    Cells { count: usize, filled: usize },
    /// It ends inside quotes, and so goes on in the next line.
    Open,
    /// There is text between a closing quote and the next separator.
    Stray,
}

impl Dialect {
    /// Passes on the position and text of each cell, without the spaces and quotes around it. A cell with doubled
    /// quotes in it keeps its outer ones, and is left to [`unescape`].
    #[inline(always)]
    pub fn split<'a>(self, record: &'a str, mut cell: impl FnMut(usize, &'a str)) -> Shape {
        let bytes = record.as_bytes();
        let mut marks = Positions::new(bytes, self);
        let (mut start, mut count, mut filled, mut is_stray) = (0, 0, 0, false);
        loop {
            let first = marks.next().unwrap_or(bytes.len());
            let (mut end, mut text) = (first, trim(&record[start..first]));
            if bytes.get(first) == Some(&QUOTE) {
                let mut quoted = None;
                if text.is_empty() {
                    let Some((close, has_doubled)) = closing_quote(bytes, &mut marks) else { return Shape::Open };
                    quoted = Some((close, if has_doubled { first..close + 1 } else { first + 1..close }));
                }
                end = marks.find(|&at| bytes[at] != QUOTE).unwrap_or(bytes.len());
                text = match quoted {
                    Some((close, inside)) => {
                        is_stray |= !trim(&record[close + 1..end]).is_empty();
                        &record[inside]
                    }
                    None => trim(&record[start..end]),
                };
            }
            cell(count, text);
            count += 1;
            filled = if text.is_empty() { filled } else { count };
            if end == bytes.len() {
                return if is_stray { Shape::Stray } else { Shape::Cells { count, filled } };
            }
            start = end + 1;
        }
    }

    /// Whether a record goes on after `line`, given whether it came from the line before.
    pub fn is_open_after(self, line: &[u8], was_open: bool) -> bool {
        if !self.has_quotes || memchr::memchr(QUOTE, line).is_none() {
            return was_open;
        }
        let line = String::from_utf8_lossy(line);
        self.split(&if was_open { format!("\"{line}").into() } else { line }, |_, _| ()) == Shape::Open
    }

    /// The text of a cell that [`Self::split`] gave.
    pub fn unescape(self, cell: &str) -> Cow<'_, str> {
        match cell.strip_prefix('"').and_then(|cell| cell.strip_suffix('"')) {
            Some(inside) if self.has_quotes => inside.replace("\"\"", "\"").into(),
            _ => cell.into(),
        }
    }

    #[inline(always)]
    fn other_mark(self) -> u8 {
        if self.has_quotes { QUOTE } else { self.separator }
    }
}

impl Needle for Dialect {
    #[inline(always)]
    fn accepts(self, byte: u8) -> bool {
        byte == self.separator || byte == self.other_mark()
    }

    #[inline(always)]
    fn mask(self, vector: &[u8; LANES]) -> u64 {
        self.separator.mask(vector) | self.other_mark().mask(vector)
    }
}

/// Where the quote is that ends a cell, and whether there were doubled ones before it.
#[inline(always)]
fn closing_quote(bytes: &[u8], marks: &mut impl Iterator<Item = usize>) -> Option<(usize, bool)> {
    let mut has_doubled = false;
    loop {
        let quote = marks.find(|&at| bytes[at] == QUOTE)?;
        if bytes.get(quote + 1) != Some(&QUOTE) {
            return Some((quote, has_doubled));
        }
        has_doubled = true;
        marks.next();
    }
}

#[inline(always)]
fn trim(cell: &str) -> &str {
    match cell.as_bytes() {
        [b' ', ..] | [.., b' '] => cell.trim_matches(' '),
        _ => cell,
    }
}

/// Of a row whose cells are all empty, whether it is a record and not a gap. `save_csv` marks one as Python does, with
/// quotes around the first cell alone.
pub fn is_empty_record(row: &str) -> bool {
    row.strip_prefix("\"\"").is_some_and(|rest| !rest.contains('"'))
}

/// A record that this dialect cannot cut up is one cell.
fn cells_of(record: &str, dialect: Dialect) -> Vec<String> {
    let mut cells = Vec::new();
    match dialect.split(record, |_, cell| cells.push(dialect.unescape(cell).trim().to_owned())) {
        Shape::Cells { .. } => cells,
        Shape::Open | Shape::Stray => vec![record.to_owned()],
    }
}

/// The offset and the bytes of each line.
fn lines_of(text: &[u8]) -> Vec<(usize, &[u8])> {
    let mut lines = Vec::new();
    split_lines(text, |start, length| lines.push((start, &text[start..start + length])));
    lines
}
