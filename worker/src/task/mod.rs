//! Runs the segments of one task on one thread, each when its block is first needed.

mod io;
#[cfg(test)]
mod tests;

use std::mem;

use engine::{Batch, BlockId, Opaque, Segment, Sink, Source, Step, Task, TaskOutput};
use lang::{AccumulatorUpdate, Fault, Interrupt, TaskIo};

use self::io::{SegmentIo, Written};
use crate::{
    blobs::BlobStore,
    blocks::{BlockStore, Fetched},
    internal_fault,
};

/// How many loops may be under way on one stack. An input of several blocks has each computed when the loop reaches
/// it, which bounds memory. Past this depth they are all computed beforehand, which bounds the stack.
const MAX_NESTED_LOOPS: usize = 4;

/// What a task uses of its worker.
#[derive(Clone, Copy)]
pub struct Surroundings<'a> {
    pub blobs: &'a BlobStore,
    pub blocks: &'a BlockStore,
    pub fetched: &'a Fetched,
    pub interrupt: &'a Interrupt,
    pub working_bytes: usize,
    pub run_loop: &'a RunLoop<'a>,
}

type RunLoop<'a> = dyn Fn(&[Step], &mut dyn TaskIo) -> Result<Vec<AccumulatorUpdate>, Fault> + 'a;

pub struct Execution<'a> {
    segments: &'a [Segment],
    surroundings: Surroundings<'a>,
    /// One for each segment.
    blocks: Vec<Block>,
    loops_under_way: usize,
    /// These two are the caller's, because they are reported even if the task fails or panics.
    output: &'a mut TaskOutput,
    stored: &'a mut Vec<BlockId>,
}

#[derive(Clone, Default)]
struct Block {
    is_written: bool,
    /// Taken by the last reader.
    batches: Vec<Batch>,
    readers_left: usize,
    /// Whether its records, or what is made of them, go into the cache or a shuffle.
    is_lasting: bool,
}

impl<'a> Execution<'a> {
    pub fn new(
        task: &'a Task,
        surroundings: Surroundings<'a>,
        output: &'a mut TaskOutput,
        stored: &'a mut Vec<BlockId>,
    ) -> Result<Self, Fault> {
        output.reads = task.reads();
        let mut blocks = vec![Block::default(); task.segments.len()];
        for (reader, segment) in task.segments.iter().enumerate().rev() {
            blocks[reader].is_lasting |= matches!(segment.sink, Sink::Cache(_) | Sink::Shuffle { .. });
            let is_lasting = blocks[reader].is_lasting;
            for writer in writers(segment.sources()) {
                let block = blocks[..reader].get_mut(writer);
                let block = block.ok_or_else(|| internal_fault("the segments of a task are out of order"))?;
                block.readers_left += 1;
                block.is_lasting |= is_lasting;
            }
        }
        Ok(Self { segments: &task.segments, surroundings, blocks, loops_under_way: 0, output, stored })
    }

    pub fn run(mut self) -> Result<(), Fault> {
        self.segments.len().checked_sub(1).map_or(Ok(()), |last| self.run_up_to(last))
    }

    /// The batches that a segment writes, for one of its readers.
    fn read_block(&mut self, writer: usize) -> Result<Vec<Batch>, Fault> {
        self.run_up_to(writer)?;
        Ok(self.leave_block(writer).unwrap_or_else(|| self.blocks[writer].batches.clone()))
    }

    /// Counts one reader less, and takes the batches out if that was the last.
    fn leave_block(&mut self, writer: usize) -> Option<Vec<Batch>> {
        let block = &mut self.blocks[writer];
        block.readers_left -= 1;
        (block.readers_left == 0).then(|| mem::take(&mut block.batches))
    }

    /// Runs a segment unless it has run, after those whose blocks it needs from its start.
    fn run_up_to(&mut self, goal: usize) -> Result<(), Fault> {
        let needed_at_start = if self.loops_under_way + 1 < MAX_NESTED_LOOPS { 1 } else { usize::MAX };
        let mut pending = vec![goal];
        while let Some(&number) = pending.last() {
            if self.blocks[number].is_written {
                pending.pop();
                continue;
            }
            let needed = self.segments[number].inputs.iter().flat_map(|input| input.iter().take(needed_at_start));
            let missing: Vec<usize> = writers(needed).filter(|&writer| !self.blocks[writer].is_written).collect();
            if missing.is_empty() {
                self.run_segment(number)?;
            }
            pending.extend(missing.into_iter().rev());
        }
        Ok(())
    }

    fn run_segment(&mut self, number: usize) -> Result<(), Fault> {
        self.check_interrupt()?;
        let (segment, Surroundings { blocks, run_loop, .. }) = (&self.segments[number], self.surroundings);
        self.loops_under_way += 1;
        let mut io = SegmentIo::open(self, segment)?;
        let mut updates = run_loop(&segment.steps, &mut io)?;
        if segment.is_recovery {
            updates.clear();
        }
        let Written { batches, buckets } = io.close()?;
        self.loops_under_way -= 1;

        let is_lasting = self.blocks[number].is_lasting;
        self.output
            .updates
            .extend(updates.into_iter().map(|update| Opaque::encode(&AccumulatorUpdate { is_lasting, ..update })));
        self.blocks[number].is_written = true;
        match segment.sink {
            Sink::Temporary => self.blocks[number].batches = batches,
            Sink::Cache(block) => {
                self.stored.extend(blocks.cache(block, &batches).then_some(block));
                self.blocks[number].batches = batches;
            }
            Sink::Shuffle { block, .. } => {
                blocks.publish_map_output(block, buckets.into_iter().zip(batches).collect());
                self.stored.push(block);
            }
            Sink::Driver => self.output.batches = batches,
            Sink::Save { .. } => {}
        }
        Ok(())
    }

    fn check_interrupt(&self) -> Result<(), Fault> {
        if self.surroundings.interrupt.is_raised() { Err(Fault::cancelled()) } else { Ok(()) }
    }
}

/// The segments whose blocks are among `sources`.
fn writers<'a>(sources: impl Iterator<Item = &'a Source>) -> impl Iterator<Item = usize> {
    sources.filter_map(|source| match source {
        Source::Segment(writer) => Some(*writer),
        _ => None,
    })
}
