//! Rows that spreadsheets put among the data, and that would spoil a count or a sum.

use super::{Dialect, cells_of, lines_of, names::simplified};
use crate::{fault::Fault, host::TextFile, text::number};

/// A row of totals is looked for in so many bytes at the end.
const TAIL_BYTES: u64 = 4 << 10;
const TOTALS: [&str; 4] = ["total", "totals", "grandtotal", "sum"];

/// The last row of a file, if it has a word such as `Total` and then only numbers.
pub fn totals(file: &dyn TextFile, dialect: Dialect) -> Result<Option<String>, Fault> {
    let Some(length) = file.length() else { return Ok(None) };
    let tail = file.read(length.saturating_sub(TAIL_BYTES).max(file.start())..length)?;
    let texts = lines_of(&tail).into_iter().rev().map(|(_, line)| String::from_utf8_lossy(line));
    let mut rows = texts.map(|text| (cells_of(&text, dialect), text));
    Ok(rows.find(|(cells, _)| !cells.iter().all(String::is_empty)).and_then(|(cells, text)| {
        let mut figures = cells[1..].iter().filter(|cell| !cell.is_empty()).peekable();
        let is_totals = TOTALS.contains(&&*simplified(&cells[0])) && figures.peek().is_some();
        (is_totals && figures.all(|cell| is_number(cell))).then(|| text.into_owned())
    }))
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
