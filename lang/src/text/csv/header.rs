//! Works out the layout of a file from its first rows: the separator, the header, and which column each field takes.
//! Every task on the file does so by itself, and comes to the same answer.

use std::cmp::Reverse;

use super::{
    Dialect, asides, cells_of, is_empty_record, lines_of,
    names::{columns_named, is_near_miss, simplified},
};
use crate::{fault::Fault, host::TextFile, text::quoted};

/// The header must be within so many bytes and rows of the start.
const HEAD_BYTES: u64 = 256 << 10;
const HEAD_ROWS: usize = 100;
/// In order of preference.
const SEPARATORS: [u8; 4] = [b',', b'\t', b';', b'|'];
/// The most names of columns that a message lists.
const MAX_LISTED: usize = 20;
/// How many rows may pass for a title that has as many cells as the header.
const MAX_TITLE_ROWS: usize = 10;

/// What the user said.
pub struct Request<'a> {
    pub separator: Option<u8>,
    pub has_quotes: bool,
    pub has_header: bool,
    /// Whether rows that look like something else are data all the same.
    pub keeps_all: bool,
    pub skipped_lines: usize,
    /// The name of each field, and whether it must have a column. There are none if the rows are maps.
    pub fields: Vec<(&'a str, bool)>,
}

#[derive(Debug)]
pub struct Layout {
    pub dialect: Dialect,
    /// The offset of the line after the header.
    pub data_start: u64,
    /// The header as it is written.
    pub header: String,
    /// The row below it, if that looks like units.
    pub units: Option<String>,
    /// A row has a cell for each of these.
    pub names: Vec<String>,
    /// How many cells a row may have, if those after the named ones are empty.
    pub width: usize,
    /// The column of each field.
    pub columns: Vec<Option<usize>>,
}

/// A row that is not blank.
struct Row {
    line: usize,
    end: u64,
    text: String,
    cells: Vec<String>,
    follows_blank: bool,
}

/// The first rows, as one separator cuts them.
struct Table {
    dialect: Dialect,
    rows: Vec<Row>,
}

pub fn layout(file: &dyn TextFile, request: &Request) -> Result<Layout, Fault> {
    let start = file.start();
    let head = file.read(start..start + HEAD_BYTES)?;
    let (mut lines, is_all) = (lines_of(&head), (head.len() as u64) < HEAD_BYTES);
    let end = if is_all { head.len() } else { lines.pop().map_or(0, |(cut_line, _)| cut_line) };
    let offset_of = |line: usize| start + lines.get(line).map_or(end, |&(offset, _)| offset) as u64;

    let declared = lines.get(request.skipped_lines).and_then(|(_, line)| declared_separator(line));
    let first = request.skipped_lines + usize::from(declared.is_some());
    let separators = request.separator.or(declared).map_or(SEPARATORS.to_vec(), |separator| vec![separator]);
    let table = |separator| Table::new(Dialect { separator, has_quotes: request.has_quotes }, &lines, first, offset_of);
    let tables: Vec<Table> = separators.into_iter().map(table).collect();

    let problem = |Problem(message, help)| {
        Fault::exception("IllegalArgumentException", format!("{} {message}", file.name())).help(help)
    };
    let table = match tables.iter().find(|table| table.rows.is_empty()) {
        None if request.has_header => return with_header(&tables, request).map_err(problem),
        None => most_regular(&tables).map_err(problem)?,
        Some(empty) if is_all => empty,
        Some(_) => {
            let message = format!("has no whole row in its first {} KiB", HEAD_BYTES >> 10);
            return Err(problem(Problem(message, "the header must end within those".into())));
        }
    };
    let width = table.usual_width().0;
    if !table.rows.is_empty() && request.fields.iter().skip(width).any(|&(_, is_required)| is_required) {
        let message = format!("has {width} columns, for {} fields", request.fields.len());
        return Err(problem(Problem(message, "with no header, the fields take the columns in order".into())));
    }
    Ok(Layout {
        dialect: table.dialect,
        data_start: offset_of(first),
        header: String::new(),
        units: None,
        names: (0..width).map(name_of_unnamed).collect(),
        width,
        columns: (0..request.fields.len()).map(|column| (column < width).then_some(column)).collect(),
    })
}

/// What is wrong with a file, and what to do about it.
struct Problem(String, String);

fn with_header(tables: &[Table], request: &Request) -> Result<Layout, Problem> {
    let fields = &request.fields;
    if fields.is_empty() {
        let table = most_regular(tables)?;
        let header = table.first_after_title()?;
        table.check_names(header)?;
        if !request.keeps_all {
            table.check_no_later_header(header)?;
        }
        return Ok(table.layout(header, Vec::new()));
    }
    let simple_fields: Vec<String> = fields.iter().map(|(name, _)| simplified(name)).collect();
    let candidates = tables.iter().flat_map(|table| (0..table.rows.len()).map(move |row| (table, row)));
    let scored = candidates.map(|(table, row)| {
        let names: Vec<String> = table.rows[row].cells.iter().map(|name| simplified(name)).collect();
        let found = simple_fields.iter().filter(|field| names.contains(field)).count();
        ((Reverse(found), table.rows[row].line, Reverse(names.len())), table, row)
    });
    let (table, header) = match scored.min_by_key(|&(score, ..)| score) {
        Some(((Reverse(1..), ..), table, row)) => (table, row),
        _ => {
            let table = most_regular(tables)?;
            return Err(no_column(fields[0].0, &table.rows[table.first_after_title().unwrap_or(0)]));
        }
    };
    let row = &table.rows[header];
    let columns = fields.iter().map(|&(name, is_required)| column_of(name, is_required, fields, row));
    let columns = columns.collect::<Result<Vec<_>, _>>()?;
    check_spelling(fields, &columns, row)?;
    let width = row.cells.len();
    if table.rows[..header].iter().any(|above| above.cells.len() == width && !above.is_title(width)) {
        let message = format!("has its header on line {}, below what looks like data", row.line);
        return Err(Problem(message, format!("`skip = {}` leaves out the lines above it", row.line - 1)));
    }
    Ok(table.layout(header, columns))
}

/// The table in which the most rows have the same number of cells, and more than one.
fn most_regular(tables: &[Table]) -> Result<&Table, Problem> {
    let score = |table: &Table| Some(table.usual_width()).filter(|&(width, _)| width > 1).map_or(0, |(_, rows)| rows);
    let best = tables.iter().map(score).max().unwrap_or(0);
    let tied: Vec<&Table> = tables.iter().filter(|table| score(table) == best).collect();
    // Tabs are hardly ever part of a text, as the other separators are.
    match (tied.iter().find(|table| table.dialect.separator == b'\t'), &tied[..]) {
        (Some(tabs), _) if best > 0 => Ok(tabs),
        (None, [one, other, ..]) if best > 0 => {
            let [one, other] = [one, other].map(|table| char::from(table.dialect.separator));
            let message = format!("could be separated by {one:?} or by {other:?}");
            Err(Problem(message, format!("say which, as in `sep = {other:?}`")))
        }
        _ => Ok(tied[0]),
    }
}

impl Table {
    fn new(dialect: Dialect, lines: &[(usize, &[u8])], first: usize, offset_of: impl Fn(usize) -> u64) -> Self {
        let (mut rows, mut next, mut follows_blank) = (Vec::new(), first, false);
        while next < lines.len() && rows.len() < HEAD_ROWS {
            let (line, mut is_open) = (next + 1, false);
            let length = lines[next..].iter().position(|(_, line)| {
                is_open = dialect.is_open_after(line, is_open);
                !is_open
            });
            next = length.map_or(lines.len(), |length| line + length);
            let parts: Vec<_> = lines[line - 1..next].iter().map(|(_, line)| String::from_utf8_lossy(line)).collect();
            let text = parts.join("\n");
            let cells = cells_of(&text, dialect);
            let is_blank = cells.iter().all(String::is_empty);
            let is_gap = is_blank && !is_empty_record(&text);
            if !is_blank {
                rows.push(Row { line, end: offset_of(next), text, cells, follows_blank });
            }
            follows_blank = is_gap;
        }
        Self { dialect, rows }
    }

    /// The most common number of cells, and how many rows have it.
    fn usual_width(&self) -> (usize, usize) {
        let rows_of = |width| self.rows.iter().filter(|row| row.cells.len() == width).count();
        let (rows, width) =
            self.rows.iter().map(|row| (rows_of(row.cells.len()), row.cells.len())).max().unwrap_or((0, 0));
        (width, rows)
    }

    /// With no names to look for, only a comment or a blank row marks off a title.
    fn first_after_title(&self) -> Result<usize, Problem> {
        let width = self.usual_width().0;
        let is_comment = |row: &Row| row.text.starts_with('#') && (row.cells.len() != width || row.filled() == 1);
        let titles = self.rows.iter().take_while(|row| is_comment(row) || row.filled() < width && row.is_title(width));
        let titles = titles.count().min(self.rows.len() - 1);
        let is_marked_off = |&row: &usize| self.rows[row].follows_blank || is_comment(&self.rows[row - 1]);
        let header = (1..=titles).rfind(is_marked_off).unwrap_or(0);
        let Row { line, cells, .. } = &self.rows[header];
        if cells.len() == 1 && width > 1 {
            let message = format!("has one cell on line {line}, and {width} in most rows");
            return Err(Problem(message, format!("if that line is a title, `skip = {line}` leaves it out")));
        }
        Ok(header)
    }

    /// A title with separators in it passes for a header, but then the real one stands out by its words, or
    /// from the numbers below it.
    fn check_no_later_header(&self, header: usize) -> Result<(), Problem> {
        let rows = &self.rows[header..];
        let cells: Vec<&[String]> = rows.iter().map(|row| &*row.cells).collect();
        // Prose has a space after its commas.
        let spaced = format!("{} ", char::from(self.dialect.separator));
        let stands_alone = |row: usize, has: &dyn Fn(&Row) -> bool| has(&rows[row]) && !rows[row + 1..].iter().any(has);
        let is_header = |&row: &usize| {
            let is_known = cells[row] == cells[0] || row == 1 && asides::starts_with_units(&cells[1..]);
            let is_set_off =
                stands_alone(0, &|row| row.text.contains(&spaced)) || stands_alone(row, &|row| row.follows_blank);
            let figures = if rows[row].follows_blank { 1 } else { row + 1 };
            let has_better_names = (row == 1 || rows[row].follows_blank)
                && row + 1 < rows.len()
                && asides::has_better_names(cells[row], cells[0], is_set_off);
            !is_known && (has_better_names || asides::starts_with_names(&cells[row..], figures))
        };
        let Some(later) = (1..rows.len()).take(MAX_TITLE_ROWS).find(is_header) else { return Ok(()) };
        let (first, later) = (rows[0].line, rows[later].line);
        let help = format!("`skip = {}` takes line {later}, and `keep_all = true` reads it as data", later - 1);
        Err(Problem(format!("could have its header on line {first} or on line {later}"), help))
    }

    /// Every column must be able to be a key of a map. The first often has no name because it numbers the rows.
    fn check_names(&self, header: usize) -> Result<(), Problem> {
        let Row { line, cells: names, .. } = &self.rows[header];
        let help = format!("if line {line} is not the header, `skip = {line}` leaves it out; or use `header = false`");
        let has_values = |column| {
            self.rows[header..].iter().any(|row| row.cells.get(column).is_some_and(|cell: &String| !cell.is_empty()))
        };
        if let Some(column) = (1..names.len()).find(|&column| names[column].is_empty() && has_values(column)) {
            return Err(Problem(format!("has no name for column {} on line {line}", column + 1), help));
        }
        let mut sorted: Vec<&String> = names.iter().filter(|name| !name.is_empty()).collect();
        sorted.sort();
        match sorted.windows(2).find(|pair| pair[0] == pair[1]) {
            Some(pair) => Err(Problem(format!("has two columns called {} on line {line}", quoted(pair[0])), help)),
            None => Ok(()),
        }
    }

    fn layout(&self, header: usize, columns: Vec<Option<usize>>) -> Layout {
        let (row, data) = (&self.rows[header], &self.rows[header + 1..]);
        let named = row.cells.iter().rposition(|name| !name.is_empty()).map_or(0, |last| last + 1);
        let name =
            |(column, name): (usize, &String)| if name.is_empty() { name_of_unnamed(column) } else { name.clone() };
        let data_cells: Vec<&[String]> = data.iter().map(|row| &*row.cells).collect();
        // Some programs end every row but the header with a separator.
        let ends_bare = |data: &Row| data.cells.len() == row.cells.len() + 1 && data.cells[row.cells.len()].is_empty();
        Layout {
            dialect: self.dialect,
            data_start: row.end,
            header: row.text.clone(),
            units: asides::starts_with_units(&data_cells).then(|| data[0].text.clone()),
            names: row.cells[..named].iter().enumerate().map(name).collect(),
            width: row.cells.len() + usize::from(data.iter().all(ends_bare)),
            columns,
        }
    }
}

impl Row {
    fn filled(&self) -> usize {
        self.cells.iter().filter(|cell| !cell.is_empty()).count()
    }

    fn is_title(&self, width: usize) -> bool {
        self.text.starts_with('#') || self.filled() * 2 <= width
    }
}

/// The separator that a first line such as `sep=;` names for Excel.
fn declared_separator(line: &[u8]) -> Option<u8> {
    match *line {
        [b's' | b'S', b'e' | b'E', b'p' | b'P', b'=', separator] if separator.is_ascii() && separator != b'"' => {
            Some(separator)
        }
        _ => None,
    }
}

fn column_of(field: &str, is_required: bool, fields: &[(&str, bool)], header: &Row) -> Result<Option<usize>, Problem> {
    match columns_named(field, fields.iter().map(|&(name, _)| name), header.cells.iter().map(String::as_str))[..] {
        [] if is_required => Err(no_column(field, header)),
        [] => Ok(None),
        [column] => Ok(Some(column)),
        [one, other, ..] => {
            let [one, other] = [one, other].map(|column| format!("{} ({})", column + 1, quoted(&header.cells[column])));
            let help = "spell the field exactly as one of them, in backquotes, or use `header = false, skip = 1`";
            Err(Problem(format!("has two columns for the field `{field}`: {one} and {other}"), help.into()))
        }
    }
}

/// A field that needs no column would keep its default in every row if its name were mistyped.
fn check_spelling(fields: &[(&str, bool)], columns: &[Option<usize>], header: &Row) -> Result<(), Problem> {
    for ((field, _), _) in fields.iter().zip(columns).filter(|(_, column)| column.is_none()) {
        let mut spare = header.cells.iter().enumerate().filter(|&(column, _)| !columns.contains(&Some(column)));
        if let Some((_, name)) = spare.find(|(_, name)| is_near_miss(&simplified(field), &simplified(name))) {
            let message = format!("has no column for the field `{field}`, but has {}", quoted(name));
            return Err(Problem(
                message,
                "spell the field as that column, or give the column a field of its own".into(),
            ));
        }
    }
    Ok(())
}

fn no_column(field: &str, header: &Row) -> Problem {
    let mut names: Vec<String> = header.cells.iter().take(MAX_LISTED).map(|name| quoted(name)).collect();
    names.extend((header.cells.len() > MAX_LISTED).then(|| "…".to_owned()));
    let message = format!("has no column for the field `{field}`; line {} has {}", header.line, names.join(", "));
    Problem(message, "an Option field needs no column, and `header = false` takes the columns in order".into())
}

fn name_of_unnamed(column: usize) -> String {
    format!("_{}", column + 1)
}
