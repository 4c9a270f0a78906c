//! Tables, charts, and rows as CSV or JSON.

use crate::{
    diagnostic::escape_controls,
    fault::Fault,
    output::{self, Column, Figure, FigureStyle, Format},
    runtime::{
        Machine,
        abi::{Array, Text},
    },
};

/// The text of a cell, and whether it is a number.
type Cell<'a> = (&'a str, bool);

fn draw(
    machine: &mut Machine,
    style: FigureStyle,
    headings: Array<&str>,
    rows: Array<Array<Cell>>,
) -> Result<(), Fault> {
    let rows: Vec<Vec<Cell>> = rows.map(Iterator::collect).collect();
    let columns = headings.enumerate().map(|(column, heading)| Column {
        heading: heading.to_owned(),
        numeric: rows.iter().map(|row| row[column]).all(|(text, is_number)| is_number || text.is_empty()),
    });
    let texts = rows.iter().map(|row| row.iter().map(|(text, _)| (*text).to_owned()).collect());
    machine.driver()?.driver.draw(Figure { style, columns: columns.collect(), rows: texts.collect() })
}

builtins! {
    fn Runtime::draw_table(
        machine: &mut Machine,
        headings: Array<&str>,
        rows: Array<Array<Cell>>,
        truncate: bool,
    ) -> Result<(), Fault> {
        draw(machine, FigureStyle::Table { truncate }, headings, rows)
    }

    fn Runtime::draw_chart(
        machine: &mut Machine,
        headings: Array<&str>,
        rows: Array<Array<Cell>>,
    ) -> Result<(), Fault> {
        draw(machine, FigureStyle::Chart, headings, rows)
    }

    /// Says something about the output, on standard error.
    fn Runtime::remark(machine: &mut Machine, text: &str) -> Result<(), Fault> {
        machine.driver()?.driver.remark(text)
    }

    fn Runtime::output_format(machine: &mut Machine) -> Result<&'static str, Fault> {
        Ok(match machine.driver()?.driver.output_style().format {
            Format::Table => "table",
            Format::Csv => "csv",
            Format::JsonLines => "jsonl",
        })
    }

    fn Runtime::output_is_exact(machine: &mut Machine) -> Result<bool, Fault> {
        Ok(machine.driver()?.driver.output_style().is_exact)
    }

    fn Runtime::output_is_terminal(machine: &mut Machine) -> Result<bool, Fault> {
        Ok(machine.driver()?.driver.output_style().is_terminal)
    }

    fn Runtime::output_table_rows(machine: &mut Machine) -> Result<usize, Fault> {
        Ok(machine.driver()?.driver.output_style().table_rows)
    }

    fn Runtime::escape_controls(text: &str) -> String {
        escape_controls(text).into_owned()
    }

    fn Runtime::csv_record(machine: &mut Machine, cells: Array<Cell>, sep: char, exact: bool) -> Result<Text, Fault> {
        machine.build(|out| {
            output::write_csv(out, cells, sep, exact);
            Ok(())
        })
    }

    fn Runtime::json_string(machine: &mut Machine, text: &str) -> Result<Text, Fault> {
        machine.build(|out| {
            output::write_json_string(out, text);
            Ok(())
        })
    }

    /// Each member is a name and the JSON of its value.
    fn Runtime::json_object(machine: &mut Machine, members: Array<(&str, &str)>) -> Result<Text, Fault> {
        machine.build(|out| {
            out.push('{');
            for (position, (name, value)) in members.enumerate() {
                out.push_str(if position > 0 { "," } else { "" });
                output::write_json_string(out, name);
                out.extend([":", value]);
            }
            out.push('}');
            Ok(())
        })
    }

    /// Each edge with its shortest text.
    fn Runtime::bin_edges(low: f64, high: f64, are_whole: bool) -> Vec<(f64, String)> {
        let text = |edge: f64| match edge.abs() {
            0.0 | 1e-6..1e15 => edge.to_string(),
            _ => format!("{edge:e}"),
        };
        output::bin_edges(low, high, are_whole).into_iter().map(|edge| (edge, text(edge))).collect()
    }
}
