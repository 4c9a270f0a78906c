//! Rows that spreadsheets put among the data, and that would spoil a count or a sum.

use super::{Dialect, cells_of, lines_of, names::simplified};
use crate::{fault::Fault, host::TextFile, text::number};

/// A row of totals is looked for in so many bytes at the end.
const TAIL_BYTES: u64 = 4 << 10;
const TOTALS: [&str; 4] = ["total", "totals", "grandtotal", "sum"];
/// What stands in for a number that is missing, once simplified.
const PLACEHOLDERS: [&str; 6] = ["na", "nan", "null", "none", "nil", "unknown"];

/// The last row of a file that has figures, if it has a word such as `Total` and then only numbers. Notes may follow
/// it, after a blank row or with another number of cells.
pub fn totals(file: &dyn TextFile, dialect: Dialect) -> Result<Option<String>, Fault> {
    let Some(length) = file.length() else { return Ok(None) };
    let tail = file.read(length.saturating_sub(TAIL_BYTES).max(file.start())..length)?;
    let mut below: Vec<String> = Vec::new();
    for (_, line) in lines_of(&tail).into_iter().rev() {
        let text = String::from_utf8_lossy(line);
        let cells = cells_of(&text, dialect);
        if cells[1..].iter().any(|cell| is_number(cell)) {
            let is_last = below.len() != cells.len() || below.iter().all(String::is_empty);
            let has_only_figures = cells[1..].iter().all(|cell| cell.is_empty() || is_number(cell));
            let is_totals = is_last && has_only_figures && TOTALS.contains(&&*simplified(&cells[0]));
            return Ok(is_totals.then(|| text.into_owned()));
        }
        below = cells;
    }
    Ok(None)
}

/// Whether the first row is all words, and has a column of at least `count` numbers and nothing else below it.
pub fn starts_with_names(rows: &[&[String]], count: usize) -> bool {
    let [first, others @ ..] = rows else { return false };
    let is_name = |cell: &String| {
        cell.contains(char::is_alphabetic) && !is_number(cell) && !PLACEHOLDERS.contains(&&*simplified(cell))
    };
    let has_numbers = |column: usize| {
        let cells = others.iter().filter_map(|row| row.get(column)).filter(|cell| !cell.is_empty());
        cells.clone().count() >= count && cells.into_iter().all(|cell| is_number(cell))
    };
    first.iter().all(is_name) && (0..first.len()).any(has_numbers)
}

/// Whether the first row has words only where all the others have numbers, and is empty where they have words.
pub fn starts_with_units(rows: &[&[String]]) -> bool {
    let [first, others @ ..] = rows else { return false };
    let has_numbers = |column| others.iter().all(|row| row.get(column).is_some_and(|cell: &String| is_number(cell)));
    let fits = |(column, cell): (usize, &String)| cell.is_empty() || !is_number(cell) && has_numbers(column);
    !others.is_empty() && first.iter().enumerate().all(fits) && !(0..first.len()).all(has_numbers)
}

fn is_number(cell: &str) -> bool {
    number::parse_double(&cell.replace(',', "")).is_some()
}
