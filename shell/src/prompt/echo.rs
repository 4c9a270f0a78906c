//! Shows a binding as `name: Type = value`, with a table for a collection.

use engine::WorkerStatus;
use lang::{Column, Echo, Shown, diagnostic::escape_controls};
use unicode_width::UnicodeWidthStr;

use crate::draw::{
    Canvas, Drawing,
    table::{self, Layout},
};

pub const LAYOUT: Layout = Layout { cell_lines: Some(3), is_framed: true };

/// Every string in an [`Echo`] may come from a log, so control characters are escaped in all of them.
pub fn render(Echo { name, ty, shown, .. }: &Echo, canvas: Canvas) -> Drawing {
    match shown {
        Shown::Nothing => line(&format!("{name}: {ty}")),
        Shown::Definition => line(ty),
        Shown::Text(value) => line(&format!("{name}: {ty} = {value}")),
        Shown::Table { columns, rows, total, inline } => {
            let one_line = line(&format!("{name}: {ty} = {inline}"));
            let fits = canvas.width.is_none_or(|width| one_line.text.trim_end().width() <= width.into());
            if rows.is_empty() || (columns.len() <= 1 && rows.len() == *total && fits) {
                return one_line;
            }
            let Drawing { text, remark } = table::draw(columns, rows, LAYOUT, canvas);
            let count = (rows.len() < *total).then(|| format!("{} of {total} rows", rows.len()));
            let remark = count.into_iter().chain(remark).reduce(|first, second| format!("{first}; {second}"));
            Drawing { text: line(&format!("{name}: {ty} =")).text + &text, remark }
        }
    }
}

pub fn render_workers(workers: &[WorkerStatus], canvas: Canvas) -> Drawing {
    if workers.is_empty() {
        return line("no workers have joined");
    }
    let columns = ["worker", "address", "cores", "tasks"];
    let columns = columns.map(|heading| Column { heading: heading.into(), numeric: heading != "address" });
    let row = |WorkerStatus { id, offer, tasks }: &WorkerStatus| {
        vec![id.0.to_string(), offer.address.clone(), offer.cores.to_string(), tasks.to_string()]
    };
    table::draw(&columns, &Vec::from_iter(workers.iter().map(row)), LAYOUT, canvas)
}

pub fn line(text: &str) -> Drawing {
    Drawing { text: format!("{}\n", escape_controls(text)), remark: None }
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
        Echo { name: "xs".into(), ty: "Seq[T]".into(), shown, named_at: None }
    }

    fn render(echo: &Echo, width: u16) -> String {
        let drawing = super::render(echo, Canvas { width: Some(width), has_colour: false, has_unicode: true });
        (drawing.text + &drawing.remark.unwrap_or_default()).trim_end().to_owned()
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
        ├╌╌╌╌╌╌╌╌╌╌╌╌╌╌╌╌╌╌╌╌╌┼╌╌╌╌╌╌┤
        │ word word word word │ 1024 │
        │ word word word word │      │
        │ word word word wor… │      │
        └─────────────────────┴──────┘
        2 of 90 rows
        ");
    }
}
