//! Fits rows into the width of a terminal.

use comfy_table::{
    CellAlignment, ColumnConstraint, ContentLineStyle, LineStyle, Row, Table, Width,
    presets::{NOTHING, UTF8_FULL, UTF8_FULL_CONDENSED},
};
use lang::{Column, diagnostic::escape_controls};

use super::{Canvas, Drawing};

/// A column of text is left out rather than made narrower than this, which is enough for a time.
const MIN_TEXT_WIDTH: usize = 19;
/// No screen shows more of a cell that is cut, and comfy-table would wrap all of it first.
const MAX_CUT_CELL_CHARS: usize = 4000;
const SOLID: ContentLineStyle = ContentLineStyle::new('│', '│', '│');
const BLANK: LineStyle = LineStyle::none().fill(' ');
/// A remark names no more of the columns that were left out.
const MAX_NAMED_COLUMNS: usize = 3;

#[derive(Clone, Copy)]
pub struct Layout {
    /// The most lines that a cell wraps over before it is cut.
    pub cell_lines: Option<usize>,
    pub is_framed: bool,
}

pub fn draw(columns: &[Column], rows: &[Vec<String>], layout: Layout, canvas: Canvas) -> Drawing {
    let cell_lines = layout.cell_lines.filter(|_| canvas.width.is_some());
    let breaks_lines = layout.cell_lines.is_none() && canvas.width.is_some();
    let mut table = Table::new();
    table
        .set_truncation_indicator(if canvas.has_unicode || layout.is_framed { "…" } else { "..." })
        .add_rows(rows.iter().map(|cells| row(cells, cell_lines, breaks_lines)));
    if cell_lines == Some(1) {
        // No escaped text has this, so a cut falls at the edge and not after the last whole word.
        table.set_delimiter('\0');
    }
    let has_headings = columns.iter().any(|column| !column.heading.is_empty());
    if has_headings {
        table.set_header(row(columns.iter().map(|column| &column.heading), cell_lines, false));
    }

    let natural: Vec<usize> = table.column_max_content_widths().into_iter().map(usize::from).collect();
    let widths = canvas.width.map_or_else(|| natural.clone(), |width| fit(columns, &natural, layout, width.into()));
    let is_narrowed = widths.iter().zip(&natural).any(|(width, natural)| width < natural);
    let wraps = (is_narrowed && cell_lines != Some(1))
        || (breaks_lines && rows.iter().flatten().any(|cell| cell.contains('\n')));
    // Without a rule between them, rows that wrap would run together.
    table.load_style(match (layout.is_framed, wraps) {
        (true, true) => UTF8_FULL.header_lines(SOLID).content_lines(SOLID),
        (true, false) => UTF8_FULL_CONDENSED.header_lines(SOLID).content_lines(SOLID),
        (false, true) => NOTHING.row_separator(BLANK),
        (false, false) => NOTHING,
    });
    for (index, (drawn, column)) in table.column_iter_mut().zip(columns).enumerate() {
        drawn.set_cell_alignment(if column.numeric { CellAlignment::Right } else { CellAlignment::Left });
        if index >= widths.len() {
            drawn.set_constraint(ColumnConstraint::Hidden);
        } else if widths[index] < natural[index] {
            drawn
                .set_constraint(ColumnConstraint::Absolute(Width::Fixed(widths[index] as u16 + drawn.padding_width())));
        }
    }

    let mut lines: Vec<String> = table.lines().map(|line| format!("{}\n", line.trim_end())).collect();
    if has_headings && canvas.has_colour && !layout.is_framed {
        lines[0] = format!("\x1b[1m{}\x1b[0m\n", lines[0].trim_end());
    }
    Drawing { text: lines.concat(), remark: describe_hidden(&columns[widths.len()..]) }
}

fn describe_hidden(columns: &[Column]) -> Option<String> {
    let names: Vec<_> = columns.iter().take(MAX_NAMED_COLUMNS).map(|column| column.heading.as_str()).collect();
    let more =
        if columns.len() > names.len() { format!(" and {} more", columns.len() - names.len()) } else { "".into() };
    (!names.is_empty()).then(|| format!("no room for {}{more}", names.join(", ")))
}

fn row<'a>(cells: impl IntoIterator<Item = &'a String>, lines: Option<usize>, breaks_lines: bool) -> Row {
    let limit = if lines.is_some() { MAX_CUT_CELL_CHARS } else { usize::MAX };
    let start = |cell: &'a str| cell.char_indices().nth(limit).map_or(cell, |(end, _)| &cell[..end]);
    let escaped = |cell: &'a String| {
        start(cell).split(|c| c == '\n' && breaks_lines).map(escape_controls).collect::<Vec<_>>().join("\n")
    };
    let mut row = Row::from(cells.into_iter().map(escaped));
    if let Some(lines) = lines {
        row.max_height(lines);
    }
    row
}

/// The widths of as many columns as fit, and of at least one. Numbers stay whole, and the widest texts give way.
fn fit(columns: &[Column], natural: &[usize], layout: Layout, width: usize) -> Vec<usize> {
    let (gap, edge) = if layout.is_framed { (3, 1) } else { (2, 0) };
    let capped = |count: usize, cap: usize| {
        let columns = columns.iter().zip(natural).take(count);
        columns.map(move |(column, &natural)| if column.numeric { natural } else { natural.min(cap) })
    };
    let fits = |count, cap| capped(count, cap).map(|width| width + gap).sum::<usize>() + edge <= width;
    let count = (2..=columns.len()).take_while(|&count| fits(count, MIN_TEXT_WIDTH)).last().unwrap_or(1);
    capped(count, (1..=width).rev().find(|&cap| fits(count, cap)).unwrap_or(1)).collect()
}
