//! Connects the loop of one segment to its sources and its sink.

use std::{cell::Cell, slice, sync::Arc, vec};

use engine::{Batch, Piece, Sink, Source};
use lang::{Bookmark, Fault, Input, Pipe, Place, TaskIo, TextFile};

use super::{Execution, Surroundings, stored::StoredReader, writers};
use crate::{
    internal_fault, io_fault,
    objects::ObjectReader,
    parquet::ParquetReader,
    save::PartFile,
    scratch::Runs,
    store::{Block, BlockBuilder},
    stored_split::StoredSplit,
    text::TextReader,
};

pub struct SegmentIo<'e, 'a> {
    execution: &'e mut Execution<'a>,
    inputs: Vec<Cursor<'a>>,
    buckets: usize,
    output: Output,
    runs: Runs,
    is_recovery: bool,
    has_printed: bool,
    /// The first word of what was written.
    fingerprint: Option<u64>,
}

enum Output {
    Block(BlockBuilder),
    Driver,
    File(Box<PartFile>),
}

/// How far one input has been read. A source is opened only when the one before it has ended.
struct Cursor<'a> {
    open: Option<Reader>,
    unopened: slice::Iter<'a, Source>,
    /// Whether it stands for a persisted partition, whose records come from no file.
    is_anonymous: bool,
    was_located: Cell<bool>,
}

impl Cursor<'_> {
    fn text(&self) -> Option<&TextReader> {
        if let Some(Reader::Text(reader)) = &self.open { self.tells_its_place().then_some(reader) } else { None }
    }

    fn tells_its_place(&self) -> bool {
        self.was_located.set(true);
        !self.is_anonymous
    }
}

enum Reader {
    Text(Box<TextReader>),
    WholeFile(Option<Input>),
    Objects(ObjectReader),
    Parquet(Box<ParquetReader>),
    Parallelized(vec::IntoIter<Batch>),
    /// With the kind of input that its batches are.
    Stored(StoredReader, fn(Batch) -> Input),
}

impl<'e, 'a> SegmentIo<'e, 'a> {
    pub fn open(execution: &'e mut Execution<'a>, number: usize) -> Result<Self, Fault> {
        let (segment, is_joined) = (&execution.segments[number], execution.joined.contains(&number));
        let output = match (execution.role(segment), &segment.sink) {
            (Some(role), _) => Output::Block(BlockBuilder::new(execution.surroundings.store, role)),
            (None, Sink::Save { folder, partition }) => {
                Output::File(Box::new(PartFile::create(folder, *partition).map_err(|trouble| execution.fail(trouble))?))
            }
            (None, _) => Output::Driver,
        };
        let buckets = if let Sink::Shuffle { buckets, .. } = segment.sink { buckets } else { 1 };
        let inputs = segment.inputs.iter().enumerate().map(|(input, sources)| Cursor {
            open: None,
            unopened: sources.iter(),
            is_anonymous: is_joined && input == 0,
            was_located: Cell::new(false),
        });
        let (inputs, is_recovery) = (inputs.collect(), segment.is_recovery);
        Ok(Self {
            execution,
            inputs,
            buckets,
            output,
            runs: Runs::default(),
            is_recovery,
            has_printed: false,
            fingerprint: None,
        })
    }

    /// The type of what the loop wrote, if it printed nothing and never asked where it was reading.
    pub fn quiet_type(&self) -> Option<u64> {
        self.fingerprint.filter(|_| !self.has_printed && !self.inputs.iter().any(|cursor| cursor.was_located.get()))
    }

    /// Gives the block that the loop wrote, if its sink is one.
    pub fn close(self) -> Result<Option<Arc<Block>>, Fault> {
        // A loop may stop before its inputs end.
        for writer in writers(self.inputs.into_iter().flat_map(|cursor| cursor.unopened)) {
            self.execution.leave_block(writer);
        }
        match self.output {
            Output::Block(builder) => return builder.finish().map(Some).map_err(|error| self.execution.fail(error)),
            Output::File(file) => {
                self.execution.report.output.saved =
                    Some(file.close().map_err(|trouble| self.execution.fail(trouble))?);
            }
            Output::Driver => {}
        }
        Ok(None)
    }

    fn open_source(&mut self, source: &Source) -> Result<Reader, Fault> {
        let Surroundings { blobs, fetched, .. } = self.execution.surroundings;
        Ok(match *source {
            Source::Split(ref place) => match place.decode().map_err(internal_fault)? {
                StoredSplit::Text(split) if split.is_one_record() => {
                    let (url, text) = TextReader::open(&split).and_then(TextReader::read_whole).map_err(io_fault)?;
                    Reader::WholeFile(Some(Input::File(url, text)))
                }
                StoredSplit::Text(split) => Reader::Text(Box::new(TextReader::open(&split).map_err(io_fault)?)),
                StoredSplit::Objects(split) => Reader::Objects(ObjectReader::open(&split)?),
                StoredSplit::Parquet(split) => Reader::Parquet(Box::new(ParquetReader::open(&split)?)),
            },
            Source::Parallelized(ref ids) => {
                Reader::Parallelized(ids.iter().map(|&id| blobs.batch(id)).collect::<Result<Vec<_>, _>>()?.into_iter())
            }
            Source::Cached(id) => {
                let reader = match fetched.get(&Piece { block: id, bucket: None }) {
                    Some((block, piece)) => StoredReader::block(block.clone(), *piece, None),
                    None => StoredReader::block(self.execution.cached[&id].clone(), 0, Some(id)),
                };
                Reader::Stored(reader, Input::Shared)
            }
            Source::Shuffle { storage, maps, bucket } => {
                let maps = self.execution.surroundings.store.maps_for(storage, maps, bucket);
                Reader::Stored(StoredReader::shuffle(storage, maps, bucket), Input::Private)
            }
            Source::Segment(writer) => {
                let block = self.execution.read_block(writer)?;
                // A persisted partition is read-only whether or not the cache had room for it.
                match self.execution.segments[writer].sink {
                    Sink::Cache(id, _) => Reader::Stored(StoredReader::block(block, 0, Some(id)), Input::Shared),
                    _ => Reader::Stored(StoredReader::block(block, 0, None), Input::Private),
                }
            }
        })
    }
}

impl TaskIo for SegmentIo<'_, '_> {
    fn read(&mut self, input: usize, buffer: &mut Vec<u8>) -> Result<Input, Fault> {
        loop {
            self.execution.check_interrupt()?;
            let cursor = self.inputs.get_mut(input).ok_or_else(|| internal_fault("a step reads a missing input"))?;
            let piece = match &mut cursor.open {
                Some(Reader::Text(reader)) => reader.next_block(buffer).map_err(io_fault)?.map(Input::Text),
                Some(Reader::WholeFile(file)) => file.take(),
                Some(Reader::Objects(reader)) => reader.next_batch()?.map(Input::Private),
                Some(Reader::Parquet(reader)) => reader.next_batch()?.map(Input::Shared),
                Some(Reader::Parallelized(batches)) => batches.next().map(Input::Shared),
                Some(Reader::Stored(reader, kind)) => {
                    let batch = reader.next_batch(self.execution.surroundings);
                    batch.map_err(|trouble| self.execution.fail(trouble))?.map(*kind)
                }
                None => None,
            };
            if let Some(piece) = piece {
                return Ok(piece);
            }
            cursor.open = None;
            let Some(source) = cursor.unopened.next() else { return Ok(Input::End) };
            self.inputs[input].open = Some(self.open_source(source)?);
        }
    }

    fn locate(&mut self, input: usize, record: usize) -> Result<Option<Place>, Fault> {
        let cursor = self.inputs.get_mut(input).filter(|cursor| cursor.tells_its_place());
        let Some(Cursor { open: Some(Reader::Text(reader)), .. }) = cursor else { return Ok(None) };
        reader.locate(record, self.execution.surroundings.interrupt).map(Some)
    }

    fn bookmark(&self, input: usize, record: usize) -> Option<Bookmark> {
        Some(self.inputs.get(input)?.text()?.bookmark(record))
    }

    fn text_file(&self, input: usize) -> Option<&dyn TextFile> {
        Some(self.inputs.get(input)?.text()?)
    }

    fn write(&mut self, bucket: usize, batch: Batch) -> Result<(), Fault> {
        if bucket >= self.buckets {
            return Err(Fault::fatal(format!("a record was sent to partition {bucket} of {}", self.buckets)));
        }
        self.fingerprint = batch.first().copied();
        match &mut self.output {
            Output::Block(builder) => builder.append(bucket, batch).map_err(|error| self.execution.fail(error)),
            Output::File(file) => file.write_batch(&batch).map_err(|trouble| self.execution.fail(trouble)),
            Output::Driver => {
                self.execution.count_output(size_of_val(&*batch))?;
                self.execution.report.output.batches.push(batch);
                Ok(())
            }
        }
    }

    fn working_memory(&self) -> usize {
        self.execution.surroundings.working_bytes
    }

    fn spill(&mut self, run: usize, batch: Batch) -> Result<(), Fault> {
        self.runs.append(run, &batch).map_err(|error| self.execution.fail(error))
    }

    fn read_spilled(&mut self, run: usize, position: usize) -> Result<Option<Batch>, Fault> {
        self.runs.read(run, position).map_err(|error| self.execution.fail(error))
    }

    fn table_partitions(&self, name: u64) -> Option<usize> {
        self.execution.table(name).map(|table| table.maps)
    }

    fn read_page(&mut self, name: u64, partition: usize, page: usize) -> Result<Vec<Batch>, Fault> {
        self.execution.read_page(name, partition, page)
    }

    fn write_text(&mut self, text: &str) -> Result<(), Fault> {
        let Output::File(file) = &mut self.output else {
            return Err(internal_fault("a task that saves nothing wrote text"));
        };
        file.write_text(text).map_err(|trouble| self.execution.fail(trouble))
    }

    fn pipe(&mut self, pipe: Pipe) -> Result<Vec<u8>, Fault> {
        crate::pipe::run(pipe, self.execution.surroundings.result_bytes, self.execution.surroundings.interrupt)
    }

    fn print(&mut self, text: &str) -> Result<(), Fault> {
        self.has_printed = true;
        if !self.is_recovery {
            self.execution.count_output(text.len())?;
            self.execution.report.output.printed.push_str(text);
        }
        Ok(())
    }
}
