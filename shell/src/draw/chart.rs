//! A table of labels and numbers, with a bar after each row.

use lang::Column;
use unicode_width::UnicodeWidthStr;

use super::{
    Canvas, Drawing, numbers,
    table::{self, Layout},
};

/// The longest bar. A longer one would not be easier to compare.
const MAX_BAR: usize = 60;
/// The length of the longest bar in a pipe or a file.
const PLAIN_BAR: usize = 40;
const EIGHTHS: [&str; 8] = ["", "▏", "▎", "▍", "▌", "▋", "▊", "▉"];

pub fn draw(mut columns: Vec<Column>, mut rows: Vec<Vec<String>>, canvas: Canvas) -> Drawing {
    let number = |cell: &String| cell.parse().ok().or_else(|| Some(lang::parse_duration(cell)? as f64));
    let value = |row: &Vec<String>| number(row.last()?).filter(|value: &f64| value.is_finite());
    let values: Vec<f64> = rows.iter().map(|row| value(row).unwrap_or(0.0)).collect();
    numbers::round(&columns, &mut rows);
    columns.iter_mut().for_each(|column| column.heading.clear());
    // One column holds all the labels, so that the number is never the one to be left out.
    if let [first, _, .., last] = columns.as_mut_slice() {
        columns = vec![Column { numeric: false, ..first.clone() }, last.clone()];
        for row in &mut rows {
            let number = row.pop().unwrap_or_default();
            *row = vec![row.join(" "), number];
        }
    }
    shorten_times(&mut columns[0], &mut rows);

    let for_labels = Canvas { width: canvas.width.map(|width| width - width / 3), ..canvas };
    let labels = table::draw(&columns, &rows, Layout { cell_lines: Some(1), is_framed: false }, for_labels).text;
    let used = labels.lines().map(str::width).max().unwrap_or(0);
    let room = canvas.width.map_or(PLAIN_BAR, |width| usize::from(width).saturating_sub(used + 2).min(MAX_BAR));
    let largest = values.iter().fold(f64::MIN_POSITIVE, |largest, value| largest.max(value.abs()));
    let lines = labels.lines().zip(values).map(|(label, value)| {
        let line = format!("{label} {}", bar(value / largest * room as f64, canvas.has_unicode));
        format!("{}\n", line.trim_end())
    });
    Drawing { text: lines.collect(), remark: None }
}

/// Any length but zero shows. A negative one is hatched.
fn bar(cells: f64, has_unicode: bool) -> String {
    let steps = |per_cell: f64| ((cells.abs() * per_cell).round() as usize).max(usize::from(cells != 0.0));
    match (has_unicode, cells < 0.0) {
        (true, false) => "█".repeat(steps(8.0) / 8) + EIGHTHS[steps(8.0) % 8],
        (true, true) => "░".repeat(steps(1.0)),
        (false, false) => "#".repeat(steps(1.0)),
        (false, true) => "-".repeat(steps(1.0)),
    }
}

/// If the labels are times, drops the seconds or the clock where all are zero, and the date where it repeats.
fn shorten_times(column: &mut Column, rows: &mut [Vec<String>]) {
    const SHAPE: &str = "0000-00-00 00:00:00";
    const DATE: usize = "0000-00-00".len();
    let shape = |label: &str| label.replace(|c: char| c.is_ascii_digit(), "0");
    if !rows.iter().all(|row| shape(&row[0]) == SHAPE) {
        return;
    }
    let zeros = [" 00:00:00", ":00"].into_iter().find(|zeros| rows.iter().all(|row| row[0].ends_with(zeros)));
    let length = SHAPE.len() - zeros.map_or(0, str::len);
    let mut date = String::new();
    for label in rows.iter_mut().map(|row| &mut row[0]) {
        let repeats = length > DATE && date == label[..DATE];
        date = label[..DATE].to_owned();
        *label = label[if repeats { DATE } else { 0 }..length].to_owned();
    }
    column.numeric = true;
}
