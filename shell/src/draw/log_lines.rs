//! Rows of `(file, line, text)` are drawn as `grep -n` would, to leave the most room for their text.

use lang::Column;

/// Makes one column of the file, the line and the mark of a match, which is a last column with no heading.
pub fn join_places(columns: &mut Vec<Column>, rows: &mut [Vec<String>]) {
    let headings: Vec<&str> = columns.iter().map(|column| column.heading.as_str()).collect();
    if !matches!(headings[..], ["file", "line", "text"] | ["file", "line", "text", ""]) {
        return;
    }
    let folder = shared_folder(rows).len();
    let places: Vec<String> = rows.iter().map(|row| format!("{}:{}", &row[0][folder..], row[1])).collect();
    let width = places.iter().map(|place| place.chars().count()).max().unwrap_or(0);
    for (row, place) in rows.iter_mut().zip(places) {
        let text = std::mem::take(&mut row[2]);
        *row = vec![row.get(3).map_or(place.clone(), |mark| format!("{place:width$} {mark}")), text];
    }
    // A place is never cut, as its end is what tells the rows apart.
    *columns = [true, false].map(|numeric| Column { heading: String::new(), numeric }).into();
    rows.iter_mut().for_each(|row| row[0] = format!("{:1$}", row[0], width));
}

/// With its last slash.
fn shared_folder(rows: &[Vec<String>]) -> &str {
    let first = &rows[0][0];
    let mut folders = first.rmatch_indices('/').map(|(slash, _)| &first[..=slash]);
    folders.find(|folder| rows.iter().all(|row| row[0].starts_with(folder))).unwrap_or("")
}
