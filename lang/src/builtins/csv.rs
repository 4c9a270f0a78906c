//! Separated values. A dialect is a separator, and whether quotes count.

use crate::{
    fault::Fault,
    host::TextFile,
    runtime::{
        Machine,
        abi::{Array, Parts, Text},
    },
    text::{
        csv::{self, Dialect, Shape, asides, edges, header, names},
        number,
    },
};

/// The dialect, the offset of the data, and the width.
type Measures = ((char, bool), usize, usize);
/// The header as it is written, the names in it, and the row of units below it or nothing.
type Header = (String, Vec<String>, String);

/// Whole numbers up to this are exact as doubles.
const MAX_EXACT: f64 = (1u64 << f64::MANTISSA_DIGITS) as f64;

#[inline]
fn dialect_of((separator, has_quotes): (char, bool)) -> Dialect {
    // The prelude has refused other separators.
    Dialect { separator: separator as u8 & 0x7f, has_quotes }
}

fn file_of<'m>(machine: &'m mut Machine) -> Result<&'m dyn TextFile, Fault> {
    machine.task()?.io.text_file(0).ok_or_else(|| Fault::fatal("CSV was read from something other than a file"))
}

builtins! {
    /// Puts the cells of a record in slots. It gives their number, or -1 for an open quote and -2 for a stray one, and
    /// the number of the last that is not empty.
    fn Runtime::csv_cells(record: &'a str, dialect: (char, bool), cells: Parts<'a>) -> (i64, usize) {
        let mut cells = cells;
        match dialect_of(dialect).split(record, |column, cell| cells.set(column, cell)) {
            Shape::Cells { count, filled } => (count as i64, filled),
            Shape::Open => (-1, 1),
            Shape::Stray => (-2, 1),
        }
    }

    fn Runtime::csv_unescape(machine: &mut Machine, cell: &str, dialect: (char, bool)) -> Result<Text, Fault> {
        machine.concatenate([&*dialect_of(dialect).unescape(cell)].into_iter())
    }

    /// Whether a record that is open before this line still is after it.
    fn Runtime::csv_stays_open(line: &str, dialect: (char, bool)) -> bool {
        dialect_of(dialect).is_open_after(line.as_bytes(), true)
    }

    fn Runtime::csv_max_joined_bytes() -> usize {
        edges::MAX_JOINED_BYTES
    }

    /// The layout of the file that the task is reading, with the column of each field or -1. A NUL asks for the
    /// separator to be found. `reading` is the options `header` and `keep_all`.
    fn Runtime::csv_layout(
        machine: &mut Machine,
        dialect: (char, bool),
        reading: (bool, bool),
        skipped_lines: usize,
        fields: Array<(&str, bool)>,
    ) -> Result<(Measures, Header, Vec<i64>), Fault> {
        let Dialect { separator, has_quotes } = dialect_of(dialect);
        let separator = (separator != 0).then_some(separator);
        let ((has_header, keeps_all), fields) = (reading, fields.collect());
        let request = header::Request { separator, has_quotes, has_header, keeps_all, skipped_lines, fields };
        let layout = header::layout(file_of(machine)?, &request)?;
        let measures = ((layout.dialect.separator.into(), has_quotes), layout.data_start as usize, layout.width);
        let columns = layout.columns.iter().map(|column| column.map_or(-1, |column| column as i64)).collect();
        Ok((measures, (layout.header, layout.names, layout.units.unwrap_or_default()), columns))
    }

    /// How many of the task's first lines are not its to read, and the later lines that finish its last record.
    fn Runtime::csv_edges(
        machine: &mut Machine,
        dialect: (char, bool),
        data_start: usize,
    ) -> Result<(usize, Vec<String>), Fault> {
        edges::edges(file_of(machine)?, dialect_of(dialect), data_start as u64)
    }

    /// The last row of the file if it holds totals, or else nothing.
    fn Runtime::csv_totals(machine: &mut Machine, dialect: (char, bool)) -> Result<String, Fault> {
        asides::totals(file_of(machine)?, dialect_of(dialect)).map(Option::unwrap_or_default)
    }

    /// Whether the file must be decoded from its start.
    fn Runtime::csv_is_encoded(machine: &mut Machine) -> Result<bool, Fault> {
        Ok(file_of(machine)?.length().is_none())
    }

    fn Runtime::csv_is_label_of_totals(cell: &str) -> bool {
        asides::is_label_of_totals(cell)
    }

    fn Runtime::csv_is_empty_record(record: &str) -> bool {
        csv::is_empty_record(record)
    }

    fn Runtime::is_same_column(name: &str, other: &str) -> bool {
        names::letters(name).eq(names::letters(other))
    }

    /// An integer, also as spreadsheets and JavaScript write it: `12.0` or `1.2E+3`. `12.000` may mean 12,000.
    fn Runtime::whole_number(text: &str) -> Option<i64> {
        let text = text.trim_ascii();
        number::parse_int(text).or_else(|| {
            let number: f64 = text.parse().ok()?;
            (number.fract() == 0.0 && number.abs() < MAX_EXACT && !text.ends_with(".000")).then_some(number as i64)
        })
    }
}
