//! Tables and charts as text. Every cell may come from a log, so its control characters are escaped.

mod chart;
mod log_lines;
mod numbers;
pub mod table;

use lang::{Column, Figure, FigureStyle};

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
            log_lines::join(&mut columns, &mut rows);
            numbers::round(&columns, &mut rows);
            let layout = Layout { cell_lines: truncate.then_some(1), is_framed: false };
            match table::draw(&columns, &rows, layout, canvas) {
                Drawing { text, remark: Some(remark) } if truncate => {
                    Drawing { text, remark: Some(format!("{remark}; try show(truncate = false)")) }
                }
                Drawing { remark: Some(_), .. } => draw_upright(&columns, rows, layout, canvas),
                whole => whole,
            }
        }
    }
}

/// A line for each field, and a blank one between rows.
fn draw_upright(columns: &[Column], rows: Vec<Vec<String>>, layout: Layout, canvas: Canvas) -> Drawing {
    let block = |row: Vec<String>| {
        let lines = columns.iter().zip(row).map(|(column, cell)| match column.heading.as_str() {
            "" => vec![cell],
            heading => vec![format!("{heading}: {cell}")],
        });
        let plain = [Column { heading: String::new(), numeric: false }];
        lines.map(|line| table::draw(&plain, &[line], layout, canvas).text).collect::<String>()
    };
    Drawing { text: rows.into_iter().map(block).collect::<Vec<_>>().join("\n"), remark: None }
}

#[cfg(test)]
mod tests;
