//! The pages of one leaf in one row group, read from the file a window at a time.

use std::{
    io::{self, Read},
    ops::Range,
    sync::{Arc, Mutex},
};

use bytes::Bytes;
use lang::columnar::quoted;
use parquet::{
    basic::{CompressionCodec, Type as Physical},
    column::{
        page::{Page, PageMetadata, PageReader},
        reader::{ColumnReader, get_column_reader},
    },
    errors::{ParquetError, Result},
    file::{
        metadata::{ColumnChunkMetaData, RowGroupMetaData},
        reader::{ChunkReader, Length},
        serialized_reader::SerializedPageReader,
    },
    schema::types::{ColumnDescriptor, ColumnPath, Type},
};
use serde::{Deserialize, Serialize};

use super::{footer::Column, problem::Problem};
use crate::{files::OpenFile, lock};

/// What the footer says of a column chunk.
#[derive(Serialize, Deserialize)]
pub struct Chunk {
    /// The path of its column, for messages.
    pub name: String,
    pub bytes: Range<u64>,
    /// The format's own numbers for them.
    physical: i32,
    codec: i32,
    fixed_length: i32,
    /// The highest definition and repetition levels.
    pub level: i16,
    pub lists: i16,
}

impl Chunk {
    pub fn of(group: &RowGroupMetaData, leaf: usize, root: &Column, file: &OpenFile) -> Result<Self, Problem> {
        let name = root.leaf(leaf).path.clone();
        let misplaced = || Problem::Damaged("it lies outside the file".to_owned()).in_column(&name);
        let chunk = group.columns().get(leaf).ok_or_else(misplaced)?;
        let refuse = |cause| Err(Problem::unfit(format!("column {} {cause}, which rddsh cannot read", quoted(&name))));
        if chunk.compression_codec() == CompressionCodec::LZO {
            return refuse("is compressed with LZO");
        } else if chunk.file_path().is_some_and(|path| !path.is_empty()) {
            return refuse("lies in another file");
        }
        // Some writers say 0 for a dictionary that is not there.
        let start = chunk.dictionary_page_offset().filter(|&start| start > 0).unwrap_or(chunk.data_page_offset());
        let bytes = u64::try_from(start).ok().zip(u64::try_from(chunk.compressed_size()).ok());
        let bytes = bytes.map(|(start, length)| start..start + length).filter(|bytes| bytes.end <= file.fixed().length);
        let column = chunk.column_descr();
        Ok(Self {
            bytes: bytes.ok_or_else(misplaced)?,
            name,
            physical: column.physical_type() as i32,
            codec: chunk.compression_codec() as i32,
            fixed_length: column.type_length(),
            level: column.max_def_level(),
            lists: column.max_rep_level(),
        })
    }

    /// A decoder that reads the file in pieces of `window_bytes`, or of a page if that is more.
    pub fn open(&self, file: &OpenFile, window_bytes: u64) -> Result<ColumnReader> {
        let physical = Physical::VARIANTS.iter().find(|&&physical| physical as i32 == self.physical);
        let codec = CompressionCodec::VARIANTS.iter().find(|&&codec| codec as i32 == self.codec);
        let (&physical, &codec) = physical.zip(codec).expect("they were the numbers of variants");
        let ty = Type::primitive_type_builder(&self.name, physical).with_length(self.fixed_length).build()?;
        let column = Arc::new(ColumnDescriptor::new(Arc::new(ty), self.level, self.lists, ColumnPath::new(Vec::new())));
        let metadata = ColumnChunkMetaData::builder(column.clone())
            .set_compression_codec(codec)
            .set_data_page_offset(self.bytes.start as i64)
            .set_total_compressed_size((self.bytes.end - self.bytes.start) as i64)
            .build()?;
        let window = Window { file: file.clone(), end: self.bytes.end, window_bytes, start: 0, held: Bytes::new() };
        let source = Source(Arc::new(Mutex::new(window)));
        let pages = SerializedPageReader::new(Arc::new(source), &metadata, 0, None)?;
        Ok(get_column_reader(column, Box::new(CheckedPages(pages))))
    }
}

struct Window {
    file: OpenFile,
    /// Of the chunk.
    end: u64,
    window_bytes: u64,
    /// Where in the file `held` starts.
    start: u64,
    held: Bytes,
}

impl Window {
    /// Fewer bytes only at the end of the chunk. Reading goes forwards, so no byte is fetched twice.
    fn get(&mut self, start: u64, length: usize) -> io::Result<Bytes> {
        let length = self.end.saturating_sub(start).min(length as u64);
        let skipped = start.checked_sub(self.start).map_or(usize::MAX, |skipped| skipped as usize).min(self.held.len());
        (self.start, self.held) = (start, self.held.slice(skipped..));
        if length > self.held.len() as u64 {
            let (kept, end) = (self.held.len(), self.end.min(start + length.max(self.window_bytes)));
            let mut bytes = vec![0; (end - start) as usize];
            bytes[..kept].copy_from_slice(&self.held);
            self.file.range(start + kept as u64..end).read_exact(&mut bytes[kept..])?;
            self.held = bytes.into();
        }
        Ok(self.held.slice(..length as usize))
    }
}

#[derive(Clone)]
struct Source(Arc<Mutex<Window>>);

impl Length for Source {
    fn len(&self) -> u64 {
        lock(&self.0).end
    }
}

impl ChunkReader for Source {
    type T = Cursor;

    fn get_read(&self, start: u64) -> Result<Cursor> {
        Ok(Cursor { source: self.clone(), next: start })
    }

    fn get_bytes(&self, start: u64, length: usize) -> Result<Bytes> {
        Ok(lock(&self.0).get(start, length)?)
    }
}

/// Reads the header of a page.
struct Cursor {
    source: Source,
    next: u64,
}

impl Read for Cursor {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let bytes = lock(&self.source.0).get(self.next, buffer.len())?;
        buffer[..bytes.len()].copy_from_slice(&bytes);
        self.next += bytes.len() as u64;
        Ok(bytes.len())
    }
}

/// Refuses a dictionary that claims more values than it has bits, for which the crate would first allocate room.
struct CheckedPages(SerializedPageReader<Source>);

impl PageReader for CheckedPages {
    fn get_next_page(&mut self) -> Result<Option<Page>> {
        match self.0.get_next_page()? {
            Some(Page::DictionaryPage { buf, num_values, .. }) if num_values as usize > buf.len() * 8 => {
                Err(ParquetError::General("a dictionary is too short for its count of values".to_owned()))
            }
            page => Ok(page),
        }
    }

    fn peek_next_page(&mut self) -> Result<Option<PageMetadata>> {
        self.0.peek_next_page()
    }

    fn skip_next_page(&mut self) -> Result<()> {
        self.0.skip_next_page()
    }
}

impl Iterator for CheckedPages {
    type Item = Result<Page>;

    fn next(&mut self) -> Option<Self::Item> {
        self.get_next_page().transpose()
    }
}
