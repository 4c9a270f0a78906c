//! Connects the loop of one segment to its sources and its sink.

use std::{slice, vec};

use engine::{Batch, Piece, Segment, Sink, Source};
use lang::{Bookmark, Fault, Input, Pipe, Place, TaskIo};

use super::{Execution, Surroundings, writers};
use crate::{
    internal_fault, io_fault,
    save::PartFile,
    scratch::Runs,
    text::{TextReader, TextSplit},
};

pub struct SegmentIo<'e, 'a> {
    execution: &'e mut Execution<'a>,
    inputs: Vec<Cursor<'a>>,
    buckets: usize,
    written: Written,
    file: Option<PartFile>,
    runs: Runs,
    is_recovery: bool,
}

/// Batches in the order of writing, and the bucket of each.
#[derive(Default)]
pub struct Written {
    pub batches: Vec<Batch>,
    pub buckets: Vec<usize>,
}

/// How far one input has been read. A source is opened only when the one before it has ended.
struct Cursor<'a> {
    open: Option<Reader>,
    unopened: slice::Iter<'a, Source>,
}

impl Cursor<'_> {
    fn text(&self) -> Option<&TextReader> {
        if let Some(Reader::Text(reader)) = &self.open { Some(reader) } else { None }
    }
}

enum Reader {
    Text(Box<TextReader>),
    WholeFile(Option<Input>),
    Shared(vec::IntoIter<Batch>),
    Private(vec::IntoIter<Batch>),
}

impl<'e, 'a> SegmentIo<'e, 'a> {
    pub fn open(execution: &'e mut Execution<'a>, segment: &'a Segment) -> Result<Self, Fault> {
        let (buckets, file) = match &segment.sink {
            Sink::Temporary | Sink::Cache(_) | Sink::Driver => (1, None),
            Sink::Shuffle { buckets, .. } => (*buckets, None),
            Sink::Save { folder, partition } => (0, Some(PartFile::create(folder, *partition)?)),
        };
        let inputs = segment.inputs.iter().map(|sources| Cursor { open: None, unopened: sources.iter() }).collect();
        Ok(Self {
            execution,
            inputs,
            buckets,
            written: Written::default(),
            file,
            runs: Runs::default(),
            is_recovery: segment.is_recovery,
        })
    }

    pub fn close(self) -> Result<Written, Fault> {
        // A loop may stop before its inputs end.
        for writer in writers(self.inputs.into_iter().flat_map(|cursor| cursor.unopened)) {
            self.execution.leave_block(writer);
        }
        if let Some(file) = self.file {
            self.execution.output.saved = Some(file.close()?);
        }
        Ok(self.written)
    }

    fn open_source(&mut self, source: &Source) -> Result<Reader, Fault> {
        let Surroundings { blobs, blocks, fetched, .. } = self.execution.surroundings;
        Ok(match *source {
            Source::Split(ref split) => {
                let split: TextSplit = split.decode().map_err(internal_fault)?;
                let reader = TextReader::open(&split).map_err(io_fault)?;
                if split.is_one_record() {
                    let (url, text) = reader.read_whole().map_err(io_fault)?;
                    Reader::WholeFile(Some(Input::File(url, text)))
                } else {
                    Reader::Text(Box::new(reader))
                }
            }
            Source::Parallelized(ref ids) => {
                Reader::Shared(ids.iter().map(|&id| blobs.batch(id)).collect::<Result<Vec<_>, _>>()?.into_iter())
            }
            Source::Cached(block) => {
                let remote = fetched.get(&Piece { block, bucket: None }).cloned();
                Reader::Shared(remote.map_or_else(|| blocks.cached(block), Ok)?.into_iter())
            }
            Source::Shuffle { storage, maps, bucket } => {
                Reader::Private(blocks.bucket(storage, maps, bucket, fetched)?.into_iter())
            }
            Source::Segment(writer) => {
                let batches = self.execution.read_block(writer)?.into_iter();
                // A persisted partition is read-only whether or not the cache had room for it.
                match self.execution.segments[writer].sink {
                    Sink::Cache(_) => Reader::Shared(batches),
                    _ => Reader::Private(batches),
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
                Some(Reader::Shared(batches)) => batches.next().map(Input::Shared),
                Some(Reader::Private(batches)) => batches.next().map(Input::Private),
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
        let Some(Cursor { open: Some(Reader::Text(reader)), .. }) = self.inputs.get_mut(input) else { return Ok(None) };
        reader.locate(record, self.execution.surroundings.interrupt).map(Some)
    }

    fn bookmark(&self, input: usize, record: usize) -> Option<Bookmark> {
        Some(self.inputs.get(input)?.text()?.bookmark(record))
    }

    fn file_name(&self, input: usize) -> Option<&str> {
        Some(self.inputs.get(input)?.text()?.file_name())
    }

    fn write(&mut self, bucket: usize, batch: Batch) -> Result<(), Fault> {
        if bucket >= self.buckets {
            return Err(Fault::fatal(format!("a record was sent to partition {bucket} of {}", self.buckets)));
        }
        self.written.batches.push(batch);
        self.written.buckets.push(bucket);
        Ok(())
    }

    fn working_memory(&self) -> usize {
        self.execution.surroundings.working_bytes
    }

    fn spill(&mut self, run: usize, batch: Batch) -> Result<(), Fault> {
        Ok(self.runs.append(run, &batch)?)
    }

    fn read_spilled(&mut self, run: usize, position: usize) -> Result<Option<Batch>, Fault> {
        Ok(self.runs.read(run, position)?)
    }

    fn write_text(&mut self, text: &str) -> Result<(), Fault> {
        self.file.as_mut().ok_or_else(|| internal_fault("a task that saves nothing wrote text"))?.write(text)
    }

    fn pipe(&mut self, pipe: Pipe) -> Result<Vec<u8>, Fault> {
        crate::pipe::run(pipe, self.execution.surroundings.interrupt)
    }

    fn print(&mut self, text: &str) -> Result<(), Fault> {
        if !self.is_recovery {
            self.execution.output.printed.push_str(text);
        }
        Ok(())
    }
}
