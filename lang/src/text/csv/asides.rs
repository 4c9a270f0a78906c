//! Rows that spreadsheets put among the data, and that would spoil a count or a sum.

use super::{
    Dialect, cells_of, lines_of,
    names::{letters, simplified},
};
use crate::{
    fault::Fault,
    host::TextFile,
    text::{number, time},
};

/// A row of totals is looked for in so many bytes at the end.
const TAIL_BYTES: u64 = 4 << 10;
const TOTALS: [&str; 4] = ["total", "totals", "grandtotal", "sum"];
/// What stands in for a number that is missing, once simplified.
const PLACEHOLDERS: [&str; 6] = ["na", "nan", "null", "none", "nil", "unknown"];
const USUAL_NAMES: &str = "address author category city code comment company country customer date department \
    description email host id item key label level location message name note notes owner path phone product region \
    role service source state status team time title type url user username value";

/// The last row of a file that has figures, if it has a word such as `Total` and then only numbers. Notes may follow
/// it, after a blank row or with another number of cells.
pub fn totals(file: &dyn TextFile, dialect: Dialect) -> Result<Option<String>, Fault> {
    let tail = file.tail(TAIL_BYTES)?;
    let mut below: Vec<String> = Vec::new();
    for (_, line) in lines_of(&tail).into_iter().rev() {
        let text = String::from_utf8_lossy(line);
        let cells = cells_of(&text, dialect);
        if cells[1..].iter().any(|cell| is_number(cell)) {
            let is_last = below.len() != cells.len() || below.iter().all(String::is_empty);
            let has_only_figures = cells[1..].iter().all(|cell| cell.is_empty() || is_number(cell));
            let is_totals = is_last && has_only_figures && is_label_of_totals(&cells[0]);
            return Ok(is_totals.then(|| text.into_owned()));
        }
        below = cells;
    }
    Ok(None)
}

#[inline]
pub fn is_label_of_totals(cell: &str) -> bool {
    let initial = cell.bytes().find(u8::is_ascii_alphanumeric).map(|byte| byte.to_ascii_lowercase());
    TOTALS.iter().any(|word| word.bytes().next() == initial && letters(cell).eq(word.chars()))
}

/// Whether the first row is all words, and has a column of at least `count` numbers or times and nothing else below it.
pub fn starts_with_names(rows: &[&[String]], count: usize) -> bool {
    let [first, others @ ..] = rows else { return false };
    let has_figures = |column: usize| {
        let cells = others.iter().filter_map(|row| row.get(column)).filter(|cell| !cell.is_empty());
        cells.clone().count() >= count && cells.into_iter().all(|cell| is_figure(cell))
    };
    first.iter().all(|cell| is_name(cell)) && (0..first.len()).any(has_figures)
}

/// Whether `row` is more like a header than `first`, by their words alone. Either it has more of the usual names of
/// columns, or `first` has a phrase and `is_set_off`.
pub fn has_better_names(row: &[String], first: &[String], is_set_off: bool) -> bool {
    let is_usual = |cell: &&String| {
        let last_word = cell.rsplit([' ', '_', '-']).next().unwrap_or(cell);
        USUAL_NAMES.split(' ').any(|name| letters(last_word).eq(name.chars()))
    };
    let (own, others) = (row.iter().filter(is_usual).count(), first.iter().filter(is_usual).count());
    let is_phrase = |cell: &String| {
        let words = cell.split(' ').count();
        words > 2
            || cell.ends_with(':')
            || is_figure(cell)
            || words == 2 && cell.ends_with(|c: char| c.is_ascii_digit())
    };
    let has_names = row.len() > 1 && row.len() == first.len() && row.iter().all(|cell| is_name(cell));
    has_names && (own > others.max(1) || own >= others && is_set_off && first.iter().any(is_phrase))
}

fn is_name(cell: &str) -> bool {
    cell.contains(char::is_alphabetic) && !is_figure(cell) && !PLACEHOLDERS.contains(&&*simplified(cell))
}

fn is_figure(cell: &str) -> bool {
    is_number(cell) || time::parse_field(cell).is_some()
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
