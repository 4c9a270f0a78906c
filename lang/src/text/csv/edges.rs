//! Finds where records cross the edges of a partition, so that tasks can read one file at once.
//!
//! A line may start inside quotes or outside, and only the text before it says which. But a well-formed quoted cell
//! ends outside under both assumptions, so looking back as far as the nearest one is enough. Where there is none,
//! [`MAX_JOINED_BYTES`] of lines rule out that they are all inside.

use super::{Dialect, lines_of};
use crate::{fault::Fault, host::TextFile};

/// The longest record of several lines.
pub const MAX_JOINED_BYTES: usize = 1 << 20;
const WINDOW_BYTES: u64 = if cfg!(test) { 4 } else { 64 << 10 };

/// How many of the first lines of the task's own part are not its to read, and the lines after that part which finish
/// its last record. `data_start` is the offset of the line after the header.
pub fn edges(file: &dyn TextFile, dialect: Dialect, data_start: u64) -> Result<(usize, Vec<String>), Fault> {
    let own = file.own_part();
    let rest_at = |offset| match dialect.has_quotes && is_open_at(file, dialect, data_start, offset)? {
        true => rest_of_record(file, dialect, offset),
        false => Ok(Vec::new()),
    };
    let foreign = match data_start.checked_sub(own.start) {
        Some(_) => lines_of(&file.read(own.start..data_start)?).len(),
        None => rest_at(own.start)?.len(),
    };
    Ok((foreign, if file.length().is_some_and(|length| own.end < length) { rest_at(own.end)? } else { Vec::new() }))
}

/// Whether the line at `offset` starts inside quotes.
fn is_open_at(file: &dyn TextFile, dialect: Dialect, data_start: u64, offset: u64) -> Result<bool, Fault> {
    // The answer if the line at `end` starts outside, and if it starts inside.
    let (mut answers, mut end) = ([false, true], offset);
    // How long a record would be that was open at `end`.
    let mut joined = 0;
    let mut window = WINDOW_BYTES;
    while end > data_start {
        let start = end.saturating_sub(window).max(data_start);
        let text = file.read(start..end)?;
        let lines = lines_of(&text);
        let whole = &lines[usize::from(start > data_start)..];
        for &(_, line) in whole.iter().rev() {
            let is_open = [false, true].map(|was_open| dialect.is_open_after(line, was_open));
            answers = is_open.map(|is_open| answers[usize::from(is_open)]);
            joined = if is_open[1] { joined + line.len() + 1 } else { 0 };
            if answers[0] == answers[1] || joined > MAX_JOINED_BYTES {
                return Ok(answers[0]);
            }
        }
        match whole.first() {
            Some(&(first, _)) => end = start + first as u64,
            None => window *= 2,
        }
    }
    Ok(answers[0])
}

/// The lines from `offset` that finish a record. If it is too long, they stop somewhere past the limit.
fn rest_of_record(file: &dyn TextFile, dialect: Dialect, offset: u64) -> Result<Vec<String>, Fault> {
    let mut window = WINDOW_BYTES;
    loop {
        let text = file.read(offset..offset + window)?;
        let (mut lines, is_all) = (lines_of(&text), (text.len() as u64) < window);
        lines.truncate(lines.len() - usize::from(!is_all));
        let last = lines.iter().position(|(_, line)| !dialect.is_open_after(line, true));
        if last.is_some() || is_all || lines.iter().map(|(_, line)| line.len() + 1).sum::<usize>() > MAX_JOINED_BYTES {
            lines.truncate(last.map_or(lines.len(), |last| last + 1));
            return Ok(lines.iter().map(|(_, line)| String::from_utf8_lossy(line).into_owned()).collect());
        }
        window *= 4;
    }
}
