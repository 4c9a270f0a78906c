//! Runs the segments of one task on one thread, each when its block is first needed.

mod bypass;
mod io;
mod pages;
mod stored;
#[cfg(test)]
mod tests;

use std::{
    collections::{BTreeSet, HashMap},
    sync::Arc,
};

use engine::{BlockId, Footprint, Opaque, Piece, Report, Segment, Sink, Source, Step, TableInput, Task};
use lang::{AccumulatorUpdate, Fault, Interrupt, TaskIo};

use self::io::SegmentIo;
use crate::{
    blobs::BlobStore,
    check_result_size, internal_fault,
    store::{Block, BlockStore, Fetched, Refusal, Role},
    trouble::{Loss, Trouble},
};

/// How many loops may be under way on one stack. An input of several blocks has each computed when the loop reaches
/// it, which bounds memory. Past this depth they are all computed beforehand, which bounds the stack.
const MAX_NESTED_LOOPS: usize = 4;

/// What a task uses of its worker.
#[derive(Clone, Copy)]
pub struct Surroundings<'a> {
    pub blobs: &'a BlobStore,
    pub store: &'a Arc<BlockStore>,
    pub fetched: &'a Fetched,
    pub interrupt: &'a Interrupt,
    pub working_bytes: usize,
    /// The most records and text that the task may have for the driver.
    pub result_bytes: usize,
    pub run_loop: &'a RunLoop<'a>,
    /// Gets a piece of a table, unless that is on this worker. It gives nothing if the task is cancelled.
    pub fetch_now: &'a dyn Fn(Piece) -> Option<Result<Fetched, Trouble>>,
}

type RunLoop<'a> = dyn Fn(&[Step], &mut dyn TaskIo) -> Result<Vec<AccumulatorUpdate>, Fault> + 'a;

pub struct Execution<'a> {
    segments: &'a [Segment],
    tables: &'a [TableInput],
    surroundings: Surroundings<'a>,
    /// One for each segment.
    blocks: Vec<Intermediate>,
    /// The inputs that are cached on this worker. Holding them from the start keeps them from being evicted.
    cached: HashMap<BlockId, Arc<Block>>,
    /// The segments that have taken in the loop of a persisted partition.
    joined: BTreeSet<usize>,
    loops_under_way: usize,
    /// The caller's, because it is sent even if the task fails or panics.
    report: &'a mut Report,
    output_bytes: usize,
}

#[derive(Clone, Default)]
struct Intermediate {
    is_written: bool,
    /// Taken by the last reader.
    block: Option<Arc<Block>>,
    readers_left: usize,
    /// Whether its records, or what is made of them, go into the cache or a shuffle.
    is_lasting: bool,
}

impl<'a> Execution<'a> {
    pub fn new(task: &'a mut Task, surroundings: Surroundings<'a>, report: &'a mut Report) -> Result<Self, Fault> {
        report.output.reads = task.reads();
        let joined = bypass::bypass_refused(&mut task.segments, surroundings.store, report.task.job);
        let mut blocks = vec![Intermediate::default(); task.segments.len()];
        for (reader, segment) in task.segments.iter().enumerate().rev() {
            blocks[reader].is_lasting |= matches!(segment.sink, Sink::Cache(..) | Sink::Shuffle { .. });
            let is_lasting = blocks[reader].is_lasting;
            for writer in writers(segment.sources()) {
                let block = blocks[..reader].get_mut(writer);
                let block = block.ok_or_else(|| internal_fault("the segments of a task are out of order"))?;
                block.readers_left += 1;
                block.is_lasting |= is_lasting;
            }
        }
        let cached = hold_cached(task, surroundings, report)?;
        Ok(Self {
            segments: &task.segments,
            tables: &task.tables,
            surroundings,
            blocks,
            cached,
            joined,
            loops_under_way: 0,
            report,
            output_bytes: 0,
        })
    }

    pub fn run(mut self) -> Result<(), Fault> {
        self.segments.len().checked_sub(1).map_or(Ok(()), |last| self.run_up_to(last))
    }

    /// The block that a segment writes, for one of its readers.
    fn read_block(&mut self, writer: usize) -> Result<Arc<Block>, Fault> {
        self.run_up_to(writer)?;
        let block = self.blocks[writer].block.clone();
        self.leave_block(writer);
        block.ok_or_else(|| internal_fault("a segment reads one that writes no block"))
    }

    /// Counts one reader less, and lets go of the block if that was the last.
    fn leave_block(&mut self, writer: usize) {
        let block = &mut self.blocks[writer];
        block.readers_left -= 1;
        block.block.take_if(|_| block.readers_left == 0);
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
        let (segment, Surroundings { store, run_loop, .. }) = (&self.segments[number], self.surroundings);
        self.loops_under_way += 1;
        let mut io = SegmentIo::open(self, number)?;
        let place = |fault: Fault| Fault { span: fault.span.filter(|_| !segment.is_borrowed), ..fault };
        let mut updates = run_loop(&segment.steps, &mut io).map_err(place)?;
        let quiet_type = io.quiet_type().filter(|_| updates.is_empty());
        if segment.is_recovery {
            updates.clear();
        }
        let block = io.close()?;
        self.loops_under_way -= 1;

        let is_lasting = self.blocks[number].is_lasting;
        self.report
            .output
            .updates
            .extend(updates.into_iter().map(|update| Opaque::encode(&AccumulatorUpdate { is_lasting, ..update })));
        self.blocks[number].is_written = true;
        if let Sink::Cache(id, _) | Sink::Shuffle { block: id, .. } = segment.sink
            && let Some((role, block)) = self.role(segment).zip(block.as_ref())
        {
            self.report.checksum = store.publish(id, role, block).checksum;
            self.report.stored.push(id);
            if let Footprint::Disk(bytes) = block.footprint()
                && !role.level().disk
                && quiet_type.is_some_and(lang::is_plain)
            {
                store.note_refusal(id, role, Refusal { steps: segment.steps.clone(), bytes: bytes as usize });
            }
        }
        self.blocks[number].block = block;
        Ok(())
    }

    /// What the block of a segment is for, if it writes one.
    fn role(&self, segment: &Segment) -> Option<Role> {
        match segment.sink {
            Sink::Temporary => Some(Role::Temporary),
            Sink::Cache(BlockId { storage, .. }, level) => {
                Some(Role::Cache { storage, level, job: self.report.task.job, is_recovery: segment.is_recovery })
            }
            Sink::Shuffle { block, .. } => Some(Role::Shuffle(block.storage)),
            Sink::Driver | Sink::Save { .. } => None,
        }
    }

    /// Counts more records or text for the driver.
    fn count_output(&mut self, bytes: usize) -> Result<(), Fault> {
        self.output_bytes += bytes;
        check_result_size("the output of one task", self.output_bytes, self.surroundings.result_bytes)
    }

    fn fail(&mut self, trouble: impl Into<Trouble>) -> Fault {
        trouble.into().note_in(self.report)
    }

    fn check_interrupt(&self) -> Result<(), Fault> {
        if self.surroundings.interrupt.is_raised() { Err(Fault::cancelled()) } else { Ok(()) }
    }
}

fn hold_cached(
    task: &Task,
    surroundings: Surroundings,
    report: &mut Report,
) -> Result<HashMap<BlockId, Arc<Block>>, Fault> {
    let (mut held, mut absent) = (HashMap::new(), Vec::new());
    for source in task.segments.iter().flat_map(Segment::sources) {
        let &Source::Cached(id) = source else { continue };
        if !surroundings.fetched.contains_key(&Piece { block: id, bucket: None }) {
            match surroundings.store.get(id, Some(report.task.job)) {
                Some(block) => _ = held.insert(id, block),
                None => absent.push(id),
            }
        }
    }
    if absent.is_empty() { Ok(held) } else { Err(Trouble::from(Loss::absent(absent)).note_in(report)) }
}

/// The segments whose blocks are among `sources`.
fn writers<'a>(sources: impl Iterator<Item = &'a Source>) -> impl Iterator<Item = usize> {
    sources.filter_map(|source| match source {
        Source::Segment(writer) => Some(*writer),
        _ => None,
    })
}
