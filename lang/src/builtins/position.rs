//! Positions in strings. An index counts characters, and an offset counts bytes, which users never see.

use memchr::memmem;

use crate::{fault::Fault, runtime::Machine};

const NOT_FOUND: i64 = -1;

/// The offset of the character at `index`, or else of the nearest end.
#[inline]
fn nearest_offset(machine: &mut Machine, text: &str, index: i64) -> usize {
    machine.chars.byte_offset(text, index.max(0) as usize).unwrap_or(text.len())
}

#[inline]
fn index_of(machine: &mut Machine, text: &str, part: &str, from: i64) -> i64 {
    let start = nearest_offset(machine, text, from);
    let found = match *part.as_bytes() {
        [byte] => memchr::memchr(byte, &text.as_bytes()[start..]),
        ref bytes => memmem::find(&text.as_bytes()[start..], bytes),
    };
    found.map_or(NOT_FOUND, |offset| machine.chars.char_index(text, start + offset) as i64)
}

#[inline]
fn last_index_of(machine: &mut Machine, text: &str, part: &str, from: i64) -> i64 {
    let end = text.len().min(nearest_offset(machine, text, from) + part.len());
    let found = match *part.as_bytes() {
        _ if from < 0 => None,
        [byte] => memchr::memrchr(byte, &text.as_bytes()[..end]),
        ref bytes => memmem::rfind(&text.as_bytes()[..end], bytes),
    };
    found.map_or(NOT_FOUND, |offset| machine.chars.char_index(text, offset) as i64)
}

#[cold]
fn out_of_bounds(position: String, text: &str) -> Fault {
    let message = format!("{position} is out of bounds for a string of length {}", text.chars().count());
    Fault::exception("StringIndexOutOfBoundsException", message)
}

builtins! {
    /// The number of characters.
    /// @example "café".length ==> 4
    fn String.length(machine: &mut Machine, text: &str) -> usize {
        machine.chars.count(text)
    }

    /// The character at a position, counted from 0.
    /// @example "café".char_at(3) ==> é
    fn String.char_at(machine: &mut Machine, text: &str, index: usize) -> Result<char, Fault> {
        let found = machine.chars.byte_offset(text, index).and_then(|offset| text[offset..].chars().next());
        found.ok_or_else(|| out_of_bounds(format!("index {}", index as i64), text))
    }

    /// The characters from a position to the end.
    /// @example "block".substring(2) ==> ock
    fn String.substring(machine: &mut Machine, text: &'a str, from: usize) -> Result<&'a str, Fault> {
        let start = machine.chars.byte_offset(text, from);
        start.map(|start| &text[start..]).ok_or_else(|| out_of_bounds(format!("index {}", from as i64), text))
    }

    /// The characters from one position until another. Positions that are out of range count as the nearest end.
    /// @example "block".slice(3, 9) ==> ck
    fn String.slice(machine: &mut Machine, text: &'a str, from: i64, until: i64) -> &'a str {
        let start = nearest_offset(machine, text, from);
        &text[start..nearest_offset(machine, text, until).max(start)]
    }

    fn Runtime::substring(machine: &mut Machine, text: &'a str, from: usize, until: usize) -> Result<&'a str, Fault> {
        let range = machine.chars.byte_offset(text, from).zip(machine.chars.byte_offset(text, until));
        let part = range.and_then(|(start, end)| text.get(start..end));
        part.ok_or_else(|| out_of_bounds(format!("{} until {}", from as i64, until as i64), text))
    }

    /// All but the last `count` characters, and those.
    fn Runtime::split_from_end(text: &'a str, count: i64) -> (&'a str, &'a str) {
        let starts = text.char_indices().rev().take(count.max(0) as usize);
        text.split_at(starts.last().map_or(text.len(), |(start, _)| start))
    }

    fn Runtime::between_offsets(text: &'a str, start: usize, end: usize) -> Result<&'a str, Fault> {
        text.get(start..end).ok_or_else(|| out_of_bounds(format!("byte {start} until {end}"), text))
    }

    /// The character that starts at an offset, and the offset after it.
    fn Runtime::decode(text: &str, offset: usize) -> Result<(char, usize), Fault> {
        let found = text.get(offset..).and_then(|rest| rest.chars().next());
        found.map(|c| (c, offset + c.len_utf8())).ok_or_else(|| out_of_bounds(format!("byte {offset}"), text))
    }

    fn Runtime::index_at_offset(machine: &mut Machine, text: &str, offset: usize) -> usize {
        machine.chars.char_index(text, text.floor_char_boundary(offset))
    }

    fn Runtime::index_of_text(machine: &mut Machine, text: &str, part: &str, from: i64) -> i64 {
        index_of(machine, text, part, from)
    }

    fn Runtime::index_of_char(machine: &mut Machine, text: &str, wanted: char, from: i64) -> i64 {
        index_of(machine, text, wanted.encode_utf8(&mut [0; 4]), from)
    }

    fn Runtime::last_index_of_text(machine: &mut Machine, text: &str, part: &str, from: i64) -> i64 {
        last_index_of(machine, text, part, from)
    }

    fn Runtime::last_index_of_char(machine: &mut Machine, text: &str, wanted: char, from: i64) -> i64 {
        last_index_of(machine, text, wanted.encode_utf8(&mut [0; 4]), from)
    }
}
