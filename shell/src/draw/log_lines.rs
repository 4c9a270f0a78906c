//! Plain values need no heading, and rows of `(file, line, text)` are drawn as `grep -n` would draw them.

use lang::Column;
use unicode_width::UnicodeWidthStr;

/// Makes one column of the place, the mark of a match and the text. The mark is a last column with no heading.
pub fn join(columns: &mut Vec<Column>, rows: &mut Vec<Vec<String>>) {
    let headings: Vec<&str> = columns.iter().map(|column| column.heading.as_str()).collect();
    match headings[..] {
        ["value"] => {}
        ["value", ""] => rows.iter_mut().for_each(|row| *row = vec![format!("{} {}", row[1], row[0])]),
        ["file", "line", "text"] | ["file", "line", "text", ""] => join_places(rows),
        ["file", "line", "text", "reason"] => join_rejects(rows),
        _ => return,
    }
    *columns = vec![Column { heading: String::new(), numeric: columns.len() == 1 && columns[0].numeric }];
}

/// A reason stands once above each run of rows that have it, so that neither it nor the text loses half the width.
fn join_rejects(rows: &mut Vec<Vec<String>>) {
    let reasons: Vec<String> = rows.iter_mut().filter_map(Vec::pop).collect();
    join_places(rows);
    let mut lines = std::mem::take(rows).into_iter();
    for run in reasons.chunk_by(|left, right| left == right) {
        rows.push(vec![format!("{}:", run[0])]);
        rows.extend(lines.by_ref().take(run.len()).map(|line| vec![format!("  {}", line[0])]));
    }
}

fn join_places(rows: &mut [Vec<String>]) {
    let folder = shared_folder(rows).len();
    // A reject that came from no file has the line 0.
    let place = |row: &Vec<String>| {
        if row[0].is_empty() && row[1] == "0" { String::new() } else { format!("{}:{}", &row[0][folder..], row[1]) }
    };
    let places: Vec<String> = rows.iter().map(place).collect();
    let width = places.iter().map(|place| place.width()).max().unwrap_or(0);
    for (row, place) in rows.iter_mut().zip(places) {
        let (padding, mark) = (" ".repeat(width - place.width()), row.get(3).map_or("", String::as_str));
        *row = vec![format!("{place}{padding} {mark} {}", row[2])];
    }
}

/// With its last slash.
fn shared_folder(rows: &[Vec<String>]) -> &str {
    let first = &rows[0][0];
    let mut folders = first.rmatch_indices('/').map(|(slash, _)| &first[..=slash]);
    folders.find(|folder| rows.iter().all(|row| row[0].starts_with(folder))).unwrap_or("")
}
