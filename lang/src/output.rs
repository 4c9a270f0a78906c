//! What `show`, `chart` and `--format` hand to the shell, and the text of exported rows.

use std::borrow::Cow;

use crate::diagnostic::escape_controls;

/// Rows to be drawn. None of their texts is escaped.
#[derive(Debug, PartialEq, Eq)]
pub struct Figure {
    pub style: FigureStyle,
    pub columns: Vec<Column>,
    pub rows: Vec<Vec<String>>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum FigureStyle {
    Table {
        /// Whether text that is too wide for the terminal is cut, rather than wrapped.
        truncate: bool,
    },
    /// A bar for each row, as long as its last cell says.
    Chart,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Column {
    /// Empty if the rows are plain values.
    pub heading: String,
    pub numeric: bool,
}

/// How the driver's standard output wants rows.
#[derive(Clone, Copy, Debug, Default)]
pub struct OutputStyle {
    pub format: Format,
    /// Whether CSV keeps text that a spreadsheet would run.
    pub is_exact: bool,
    pub is_terminal: bool,
    /// The most rows of a final value that a table has.
    pub table_rows: usize,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Format {
    #[default]
    Table,
    Csv,
    JsonLines,
}

/// Appends one record of CSV, without its line ending. Each cell says whether it is a number.
pub(crate) fn write_csv<'a>(out: &mut String, cells: impl Iterator<Item = (&'a str, bool)>, sep: char, is_exact: bool) {
    let start = out.len();
    let mut cells = cells.enumerate().peekable();
    while let Some((position, (cell, is_number))) = cells.next() {
        if position > 0 {
            out.push(sep);
        }
        let is_guarded = !is_exact && !is_number && is_formula(cell);
        let cell = if is_guarded { Cow::Owned(format!("'{cell}")) } else { Cow::Borrowed(cell) };
        // Some readers trim a cell that has no quotes.
        let has_blank_end = cell.trim().len() < cell.len();
        // Where a row has no separator, a reader may take another sign for it.
        let seems_split = position == 0 && cells.peek().is_none() && cell.contains([',', '\t', ';', '|']);
        if has_blank_end
            || seems_split
            || cell.bytes().any(|byte| matches!(byte, b'"' | b'\n' | b'\r'))
            || cell.contains(sep)
        {
            out.extend(["\"", &cell.replace('"', "\"\""), "\""]);
        } else {
            out.push_str(&cell);
        }
    }
    // Readers skip a row that looks blank.
    if out[start..].chars().all(|character| character == sep) {
        out.insert_str(start, "\"\"");
    }
}

/// Whether a spreadsheet would run this text. Some look past blanks, and some take the wide forms of the signs.
fn is_formula(text: &str) -> bool {
    let trimmed = text.trim_start();
    let is_number = || trimmed.ends_with(|c: char| c.is_ascii_digit() || c == '.') && trimmed.parse::<f64>().is_ok();
    text.starts_with(['\t', '\r'])
        || (trimmed.starts_with(['=', '+', '-', '@', '＝', '＋', '－', '＠']) && trimmed != "-" && !is_number())
}

/// Appends a JSON string. It escapes more than JSON must, so that it is also safe on a terminal.
pub(crate) fn write_json_string(out: &mut String, text: &str) {
    out.push('"');
    if text.bytes().all(|byte| matches!(byte, b' '..=b'~') && byte != b'"' && byte != b'\\') {
        out.push_str(text);
    } else {
        out.push_str(&escape_controls(&text.replace('\\', r"\\").replace('"', r#"\""#)));
    }
    out.push('"');
}

/// A histogram has about this many bins at most.
const MAX_BINS: f64 = 20.0;

/// The edges of equal bins of a round width, from at or below `low` to above `high`. Both must be finite.
pub(crate) fn bin_edges(low: f64, high: f64, are_whole: bool) -> Vec<f64> {
    // Narrower bins than this would have edges that a Double cannot tell apart.
    let finest = (low.abs().max(high.abs()) * 1e-14).max(if are_whole || low == high { 1.0 } else { 1e-300 });
    let least_width = (high / MAX_BINS - low / MAX_BINS).max(finest);
    let exponent = least_width.log10().floor() as i32;
    // Parsing gives the Double that the same digits in a log would, which multiplying does not.
    let scaled = |digits: i64| format!("{digits}e{exponent}").parse::<f64>().expect("it is a number");
    let step = [1, 2, 5].into_iter().find(|&step| scaled(step) >= least_width).unwrap_or(10);
    let mut bin = (low / scaled(step)).floor() as i64 + 1;
    while scaled(bin * step) > low {
        bin -= 1;
    }
    let mut edges = vec![scaled(bin * step)];
    while edges[edges.len() - 1] <= high {
        bin += 1;
        edges.push(scaled(bin * step));
    }
    edges
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    fn csv(cells: &[&str], is_exact: bool) -> String {
        let mut out = String::new();
        write_csv(&mut out, cells.iter().map(|&cell| (cell, false)), ',', is_exact);
        out
    }

    #[test]
    fn csv_quotes_only_what_it_must() {
        assert_eq!(csv(&["a b", "x,y", "say \"hi\"", "1\n2", ""], false), "a b,\"x,y\",\"say \"\"hi\"\"\",\"1\n2\",");
        assert_eq!([csv(&[""], false), csv(&["", ""], false), csv(&["a "], false)], [r#""""#, r#""","#, r#""a ""#]);
    }

    #[test]
    fn formulas_are_disarmed_and_numbers_are_not() {
        for formula in ["=1+1", "+cmd", "-2+3", "@SUM(A1)", "＝1", "-inf", "--1", "+"] {
            let cell = |is_exact| csv(&[formula], is_exact).trim_matches('"').to_owned();
            assert_eq!((cell(false), cell(true)), (format!("'{formula}"), formula.to_owned()));
        }
        for harmless in ["-", "-5", "+1.5", "-1e-3", "a=b", "1-2"] {
            assert_eq!(csv(&[harmless], false), harmless);
        }
        assert_eq!(csv(&["=f(1,2)", " =1", "\tx"], false), "\"'=f(1,2)\",' =1,'\tx");
    }

    #[test]
    fn json_strings_are_safe_on_a_terminal() {
        let mut out = String::new();
        write_json_string(&mut out, "é\"\\\n\x1b\u{9b}\u{202e}");
        assert_eq!(out, r#""é\"\\\n\u001b\u009b\u202e""#);
    }

    #[test]
    fn bins_have_round_edges() {
        assert_eq!(bin_edges(3.0, 5.0, true), [3.0, 4.0, 5.0, 6.0]);
        assert_eq!(bin_edges(0.3, 1.9, false)[..3], [0.3, 0.4, 0.5]);
        assert_eq!(bin_edges(-7.0, 711.7, false)[..3], [-50.0, 0.0, 50.0]);
        assert_eq!(bin_edges(2.5, 2.5, false), [2.0, 3.0]);
    }

    proptest! {
        #[test]
        fn a_few_bins_cover_any_range(one: f64, other: f64, are_whole: bool) {
            let (low, high) = (one.min(other), one.max(other));
            let edges = bin_edges(low, high, are_whole);
            prop_assert!(edges.len() <= 23 && edges.is_sorted_by(|left, right| left < right));
            prop_assert!(edges[0] <= low && high < edges[edges.len() - 1]);
        }
    }
}
