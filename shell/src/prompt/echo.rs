//! Shows a binding as `name: Type = value`, with a table for a collection.

use comfy_table::{CellAlignment, ContentArrangement, ContentLineStyle, Row, Table, presets::UTF8_FULL_CONDENSED};
use engine::WorkerStatus;
use lang::{Column, Echo, Shown, diagnostic::escape_controls};
use unicode_width::UnicodeWidthStr;

/// A cell that would wrap over more lines than this is cut short.
const MAX_CELL_LINES: usize = 3;
const SOLID: ContentLineStyle = ContentLineStyle::new('│', '│', '│');

/// Every string in an [`Echo`] may come from a log, so control characters are escaped in all of them.
pub fn render(echo: &Echo, width: u16) -> String {
    let escaped = |line: String| escape_controls(&line).into_owned();
    let Echo { name, ty, shown } = echo;
    match shown {
        Shown::Nothing => escaped(format!("{name}: {ty}")),
        Shown::Definition => escaped(ty.clone()),
        Shown::Text(value) => escaped(format!("{name}: {ty} = {value}")),
        Shown::Table { columns, rows, total, inline } => {
            let one_line = escaped(format!("{name}: {ty} = {inline}"));
            let is_short_and_plain = columns.len() == 1 && rows.len() == *total && one_line.width() <= width.into();
            if rows.is_empty() || is_short_and_plain {
                return one_line;
            }
            let heading = escaped(format!("{name}: {ty} ="));
            let footer =
                if rows.len() < *total { format!("\nfirst {} of {total} rows", rows.len()) } else { "".into() };
            format!("{heading}\n{}{footer}", table(columns, rows, width))
        }
    }
}

pub fn render_workers(workers: &[WorkerStatus], width: u16) -> String {
    if workers.is_empty() {
        return "no workers have joined".to_owned();
    }
    let columns = ["worker", "address", "cores", "tasks"];
    let columns = columns.map(|heading| Column { heading: heading.into(), numeric: heading != "address" });
    let row = |WorkerStatus { id, offer, tasks }: &WorkerStatus| {
        vec![id.0.to_string(), offer.address.clone(), offer.cores.to_string(), tasks.to_string()]
    };
    table(&columns, &Vec::from_iter(workers.iter().map(row)), width).to_string()
}

fn table(columns: &[Column], rows: &[Vec<String>], width: u16) -> Table {
    let mut table = Table::new();
    table
        .load_style(UTF8_FULL_CONDENSED.header_lines(SOLID).content_lines(SOLID))
        .set_content_arrangement(ContentArrangement::Dynamic)
        .set_truncation_indicator("…")
        .set_width(width)
        .add_rows(rows.iter().map(row));
    if columns.iter().any(|column| !column.heading.is_empty()) {
        table.set_header(row(columns.iter().map(|column| &column.heading)));
    }
    for (drawn, _) in table.column_iter_mut().zip(columns).filter(|(_, column)| column.numeric) {
        drawn.set_cell_alignment(CellAlignment::Right);
    }
    table
}

fn row<'a>(cells: impl IntoIterator<Item = &'a String>) -> Row {
    let mut row = Row::from(cells.into_iter().map(|cell| escape_controls(cell)));
    row.max_height(MAX_CELL_LINES);
    row
}

#[cfg(test)]
mod tests {
    use super::*;

    fn collection(columns: &[(&str, bool)], rows: &[&[&str]], total: usize) -> Echo {
        let shown = Shown::Table {
            columns: columns.iter().map(|&(heading, numeric)| Column { heading: heading.into(), numeric }).collect(),
            rows: rows.iter().map(|row| row.iter().map(|&cell| cell.into()).collect()).collect(),
            total,
            inline: format!("List({})", rows.concat().join(", ")),
        };
        Echo { name: "xs".into(), ty: "Seq[T]".into(), shown }
    }

    #[test]
    fn plain_values_stay_on_one_line_while_they_fit() {
        let echo = collection(&[("", false)], &[&["日本"], &["b"]], 2);
        assert_eq!(render(&echo, 26), "xs: Seq[T] = List(日本, b)");
        assert_eq!(render(&echo, 25), "xs: Seq[T] =\n┌──────┐\n│ 日本 │\n│ b    │\n└──────┘");
    }

    #[test]
    fn a_table_fits_the_width_and_says_what_it_left_out() {
        let long = "word ".repeat(30);
        let echo = collection(&[("text", false), ("n", true)], &[&["\x1b[2J", "7"], &[&long, "1024"]], 90);
        insta::assert_snapshot!(render(&echo, 30), @r"
        xs: Seq[T] =
        ┌─────────────────────┬──────┐
        │ text                │    n │
        ╞═════════════════════╪══════╡
        │ \u001b[2J           │    7 │
        │ word word word word │ 1024 │
        │ word word word word │      │
        │ word word word wor… │      │
        └─────────────────────┴──────┘
        first 2 of 90 rows
        ");
    }
}
