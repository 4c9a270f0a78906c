//! Writes stripes as a Parquet file. It holds one row group at a time, as compressed pages.

use std::{
    io::{self, Write},
    ops::Range,
    slice,
    sync::Arc,
};

use bytes::Bytes;
use engine::Batch;
use lang::{
    ParquetCodec,
    columnar::{Field, Scalar, Schema, Stripe},
};
use parquet::{
    basic::Compression,
    column::writer::{ColumnWriter, get_column_writer},
    errors::{ParquetError, Result},
    file::{
        properties::{EnabledStatistics, WriterProperties},
        writer::SerializedFileWriter,
    },
};

use super::{VALUE_COLUMN, hints, leaf::Values, pages::Pages, written};

/// A row group ends once its values have taken this much memory, before they were encoded.
const ROW_GROUP_BYTES: usize = 32 << 20;

pub(crate) struct ParquetWriter<W: Write> {
    file: SerializedFileWriter<W>,
    root: Node,
    leaves: Vec<Entries>,
    /// One for each leaf, while a row group is under way.
    encoders: Vec<(ColumnWriter<'static>, Pages)>,
    group_bytes: usize,
}

/// A part of the schema, with the numbers of the leaves in it.
enum Node {
    Scalar(Scalar, usize),
    Option(Box<Node>, Range<usize>),
    /// With how many lists its items are in.
    List(Box<Node>, Range<usize>, i16),
    Record(Vec<Node>),
}

/// What one stripe holds of a leaf.
#[derive(Default)]
struct Entries {
    values: Values,
    definitions: Vec<i16>,
    repetitions: Vec<i16>,
}

impl<W: Write + Send> ParquetWriter<W> {
    pub fn start(out: W, schema: &Schema, codec: ParquetCodec) -> io::Result<Self> {
        let lone = [Field::new(VALUE_COLUMN, schema.clone())];
        let fields = if let Schema::Record(fields) = schema { &fields[..] } else { &lone };
        let properties = WriterProperties::builder()
            .set_compression(compression(codec))
            .set_key_value_metadata(Some(vec![hints::spark_schema(fields)]))
            // What is known of each page would be held until the file ends.
            .set_statistics_enabled(EnabledStatistics::Chunk)
            .set_offset_index_disabled(true);
        let file = SerializedFileWriter::new(out, written::message(fields)?, Arc::new(properties.build()))
            .map_err(io_error)?;
        let mut leaves = Vec::new();
        let root = Node::of(schema, 0, &mut leaves);
        Ok(Self { file, root, leaves, encoders: Vec::new(), group_bytes: 0 })
    }

    pub fn write(&mut self, stripe: &Batch) -> io::Result<()> {
        let stripe = Stripe::decode(stripe).map_err(|fault| io::Error::other(fault.message))?;
        let (text, spans) = (Bytes::copy_from_slice(stripe.strings.as_bytes()), stripe.strings.spans());
        let strings = spans.map(|span| text.slice(span));
        let mut shredder =
            Shredder { ints: stripe.ints.iter(), doubles: stripe.doubles.iter(), strings, leaves: &mut self.leaves };
        let shredded = (0..stripe.rows).try_for_each(|_| shredder.add(&self.root, 0, 0));
        shredded.ok_or_else(|| io::Error::other("a stripe has too few values for its rows"))?;
        self.encode()?;
        self.group_bytes += stripe.bytes();
        if self.group_bytes >= ROW_GROUP_BYTES { self.end_row_group().map_err(io_error) } else { Ok(()) }
    }

    pub fn finish(mut self) -> io::Result<W> {
        if !self.encoders.is_empty() {
            self.end_row_group().map_err(io_error)?;
        }
        self.file.into_inner().map_err(io_error)
    }

    /// Empties the leaves into their encoders.
    fn encode(&mut self) -> Result<()> {
        for column in &self.file.schema_descr().columns()[self.encoders.len()..] {
            let (pages, properties) = (Pages::default(), self.file.properties().clone());
            self.encoders.push((get_column_writer(column.clone(), properties, Box::new(pages.clone())), pages));
        }
        for ((encoder, _), Entries { values, definitions, repetitions }) in
            self.encoders.iter_mut().zip(&mut self.leaves)
        {
            macro_rules! write {
                ($encoder:ident, $values:ident) => {{
                    $encoder.write_batch(&values.$values, Some(definitions), Some(repetitions))?;
                    values.$values.clear();
                }};
            }
            match encoder {
                ColumnWriter::BoolColumnWriter(encoder) => write!(encoder, booleans),
                ColumnWriter::Int64ColumnWriter(encoder) => write!(encoder, int64s),
                ColumnWriter::DoubleColumnWriter(encoder) => write!(encoder, doubles),
                ColumnWriter::ByteArrayColumnWriter(encoder) => write!(encoder, byte_arrays),
                _ => unreachable!("no other type is written"),
            }
            definitions.clear();
            repetitions.clear();
        }
        Ok(())
    }

    fn end_row_group(&mut self) -> Result<()> {
        let mut group = self.file.next_row_group()?;
        for (encoder, pages) in self.encoders.drain(..) {
            let closed = encoder.close()?;
            group.append_column(&pages.take(), closed)?;
        }
        self.group_bytes = 0;
        group.close().map(drop)
    }
}

/// Takes the crate's wrapping off a failure to write.
fn io_error(error: ParquetError) -> io::Error {
    match error {
        ParquetError::External(cause) => io::Error::other(cause),
        other => other.into(),
    }
}

fn compression(codec: ParquetCodec) -> Compression {
    match codec {
        ParquetCodec::None => Compression::UNCOMPRESSED,
        ParquetCodec::Snappy => Compression::SNAPPY,
        ParquetCodec::Gzip => Compression::GZIP(Default::default()),
        ParquetCodec::Zstd => Compression::ZSTD(Default::default()),
        ParquetCodec::Lz4 => Compression::LZ4_RAW,
    }
}

impl Node {
    /// For a part that is in so many lists. It adds the leaves that it has.
    fn of(schema: &Schema, lists: i16, leaves: &mut Vec<Entries>) -> Self {
        let first = leaves.len();
        match schema {
            &Schema::Scalar(scalar) => {
                leaves.push(Entries::default());
                Self::Scalar(scalar, first)
            }
            Schema::Option(value) => Self::Option(Box::new(Self::of(value, lists, leaves)), first..leaves.len()),
            Schema::Seq(item) => {
                Self::List(Box::new(Self::of(item, lists + 1, leaves)), first..leaves.len(), lists + 1)
            }
            Schema::Map(entry) => {
                let pair = Self::Record(entry.iter().map(|part| Self::of(part, lists + 1, leaves)).collect());
                Self::List(Box::new(pair), first..leaves.len(), lists + 1)
            }
            Schema::Record(fields) => {
                Self::Record(fields.iter().map(|field| Self::of(&field.schema, lists, leaves)).collect())
            }
        }
    }
}

/// Deals the values of a stripe out to the leaves.
struct Shredder<'a, S> {
    ints: slice::Iter<'a, i64>,
    doubles: slice::Iter<'a, f64>,
    strings: S,
    leaves: &'a mut [Entries],
}

impl<S: Iterator<Item = Bytes>> Shredder<'_, S> {
    /// Takes one value of `node`, which has the given levels so far.
    fn add(&mut self, node: &Node, definition: i16, repetition: i16) -> Option<()> {
        let ended = match *node {
            Node::Scalar(scalar, leaf) => {
                let values = &mut self.leaves[leaf].values;
                match scalar {
                    Scalar::Boolean => values.booleans.push(*self.ints.next()? != 0),
                    Scalar::Int | Scalar::Time | Scalar::Duration => values.int64s.push(*self.ints.next()?),
                    Scalar::Double => values.doubles.push(*self.doubles.next()?),
                    Scalar::Char | Scalar::String | Scalar::Json => {
                        values.byte_arrays.push(self.strings.next()?.into())
                    }
                }
                leaf..leaf + 1
            }
            Node::Record(ref fields) => {
                return fields.iter().try_for_each(|field| self.add(field, definition, repetition));
            }
            Node::Option(ref value, ref leaves) => match self.ints.next()? {
                0 => leaves.clone(),
                _ => return self.add(value, definition + 1, repetition),
            },
            Node::List(ref item, ref leaves, lists) => match *self.ints.next()? {
                0 => leaves.clone(),
                count => {
                    self.add(item, definition + 1, repetition)?;
                    return (1..count).try_for_each(|_| self.add(item, definition + 1, lists));
                }
            },
        };
        for leaf in &mut self.leaves[ended] {
            leaf.definitions.push(definition);
            leaf.repetitions.push(repetition);
        }
        Some(())
    }
}
