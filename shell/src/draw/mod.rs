//! Tables and charts as text. Every cell may come from a log, so its control characters are escaped.

mod chart;
mod log_lines;
mod numbers;
pub mod table;

use lang::{Figure, FigureStyle};

use self::table::Layout;

/// What the reader's display can do.
#[derive(Clone, Copy, Debug)]
pub struct Canvas {
    /// `None` for a pipe or a file, where nothing is cut or left out.
    pub width: Option<u16>,
    pub has_colour: bool,
    pub has_unicode: bool,
}

#[derive(Debug, Default, PartialEq, Eq)]
pub struct Drawing {
    /// Whole lines, with their endings.
    pub text: String,
    /// What there was no room for.
    pub remark: Option<String>,
}

pub fn draw(Figure { style, mut columns, mut rows }: Figure, canvas: Canvas) -> Drawing {
    if rows.is_empty() {
        return Drawing::default();
    }
    match style {
        FigureStyle::Chart => chart::draw(columns, rows, canvas),
        FigureStyle::Table { truncate } => {
            log_lines::join_places(&mut columns, &mut rows);
            if let [only] = columns.as_mut_slice()
                && only.heading == "value"
            {
                only.heading.clear();
            }
            numbers::round(&columns, &mut rows);
            table::draw(&columns, &rows, Layout { cell_lines: truncate.then_some(1), is_framed: false }, canvas)
        }
    }
}

#[cfg(test)]
mod tests;
