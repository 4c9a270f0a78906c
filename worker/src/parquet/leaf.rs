//! Decodes one leaf column, some rows at a time.

use parquet::{
    column::reader::ColumnReader,
    data_type::{ByteArray, FixedLenByteArray, Int96},
};

use super::{
    chunk::Chunk,
    problem::{Problem, decoding},
};
use crate::files::OpenFile;

/// The rows that were last read. There is an *entry* for each value, each null and each empty list.
pub struct Leaf {
    pub chunk: Chunk,
    decoder: ColumnReader,
    /// Those that are not null.
    pub values: Values,
    /// For each entry, how much of the path to the leaf is there. It is empty if all of that is required.
    pub definitions: Vec<i16>,
    /// For each entry, which list it goes on, or 0 if it starts a row. It is empty if the leaf is in no list.
    pub repetitions: Vec<i16>,
}

/// Only the one for the column's physical type is used.
#[derive(Default)]
pub struct Values {
    pub booleans: Vec<bool>,
    pub int32s: Vec<i32>,
    pub int64s: Vec<i64>,
    pub int96s: Vec<Int96>,
    pub floats: Vec<f32>,
    pub doubles: Vec<f64>,
    pub byte_arrays: Vec<ByteArray>,
    pub fixed_arrays: Vec<FixedLenByteArray>,
    pub count: usize,
}

impl Values {
    /// The bytes of each value, if it has some.
    pub fn bytes(&self) -> impl Iterator<Item = &[u8]> {
        self.byte_arrays.iter().map(ByteArray::data).chain(self.fixed_arrays.iter().map(|value| value.data()))
    }
}

impl Leaf {
    pub fn open(chunk: Chunk, file: &OpenFile, window_bytes: u64) -> Result<Self, Problem> {
        let decoder = decoding(|| chunk.open(file, window_bytes)).map_err(|problem| problem.in_column(&chunk.name))?;
        Ok(Self { chunk, decoder, values: Values::default(), definitions: Vec::new(), repetitions: Vec::new() })
    }

    /// Reads the next rows in the place of the last, and says how many there were.
    pub fn read(&mut self, rows: usize) -> Result<usize, Problem> {
        fn emptied<T>(values: &mut Vec<T>) -> &mut Vec<T> {
            values.clear();
            values
        }
        let Self { chunk, decoder, values, definitions, repetitions } = self;
        macro_rules! read {
            ($decoder:ident, $values:ident) => {{
                let (definitions, repetitions) = (Some(emptied(definitions)), Some(emptied(repetitions)));
                $decoder.read_records(rows, definitions, repetitions, emptied(&mut values.$values))
            }};
        }
        let counts = decoding(|| match decoder {
            ColumnReader::BoolColumnReader(decoder) => read!(decoder, booleans),
            ColumnReader::Int32ColumnReader(decoder) => read!(decoder, int32s),
            ColumnReader::Int64ColumnReader(decoder) => read!(decoder, int64s),
            ColumnReader::Int96ColumnReader(decoder) => read!(decoder, int96s),
            ColumnReader::FloatColumnReader(decoder) => read!(decoder, floats),
            ColumnReader::DoubleColumnReader(decoder) => read!(decoder, doubles),
            ColumnReader::ByteArrayColumnReader(decoder) => read!(decoder, byte_arrays),
            ColumnReader::FixedLenByteArrayColumnReader(decoder) => read!(decoder, fixed_arrays),
        });
        let (rows, count, _) = counts.map_err(|problem| problem.in_column(&chunk.name))?;
        values.count = count;
        let are_within =
            |levels: &[i16], most: i16| levels.iter().map(|&level| level as u16).max() <= Some(most as u16);
        let starts_a_row = repetitions.first().is_none_or(|&level| level == 0);
        if !(are_within(definitions, chunk.level) && are_within(repetitions, chunk.lists) && starts_a_row) {
            return Err(self.damaged("its levels make no sense"));
        }
        Ok(rows)
    }

    /// The definition and repetition level of each entry.
    pub fn levels(&self) -> impl Iterator<Item = (i16, i16)> {
        let repetition = |entry| self.repetitions.get(entry).copied().unwrap_or(0);
        self.definitions.iter().enumerate().map(move |(entry, &definition)| (definition, repetition(entry)))
    }

    pub fn row_of_entry(&self, entry: usize) -> usize {
        self.repetitions.get(1..=entry).map_or(entry, |levels| levels.iter().filter(|&&level| level == 0).count())
    }

    pub fn row_of_value(&self, value: usize) -> usize {
        let mut entries = (0..self.definitions.len()).filter(|&entry| self.definitions[entry] == self.chunk.level);
        self.row_of_entry(entries.nth(value).unwrap_or(value))
    }

    pub fn damaged(&self, cause: &str) -> Problem {
        Problem::Damaged(cause.to_owned()).in_column(&self.chunk.name)
    }
}
