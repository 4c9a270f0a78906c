//! Tasks whose loops are written in Rust. A segment is known by the partition of its one step.

use std::{
    cell::{Cell, RefCell},
    fs,
    sync::{Arc, Weak},
};

use engine::{Batch, Blob, Closure, JobId, Level, SessionId, TaskId};
use lang::Input;

use super::*;
use crate::{store::tests::block, text};

struct Bench {
    blobs: BlobStore,
    store: Arc<BlockStore>,
    interrupt: Interrupt,
    segments: Vec<Segment>,
    report: Report,
}

impl Bench {
    fn new(memory: Option<usize>) -> Self {
        let (blobs, interrupt, segments) = Default::default();
        let report = Report::new(TaskId { session: SessionId(0), job: JobId(0), index: 0, attempt: 0 });
        Self { blobs, store: BlockStore::new(memory.unwrap_or(usize::MAX)), interrupt, segments, report }
    }

    fn segment(&mut self, inputs: Vec<Vec<Source>>, sink: Sink) -> Source {
        let (number, nothing) = (self.segments.len(), Blob::new([].into()).id);
        let steps = vec![Step { closure: Closure { code: nothing, captures: nothing }, partition: number }];
        self.segments.push(Segment { steps, inputs, sink, is_recovery: false, is_borrowed: false });
        Source::Segment(number)
    }

    fn run(&mut self, body: impl Fn(usize, &mut dyn TaskIo) -> Result<(), Fault>) -> Result<(), Fault> {
        let run_loop = &|steps: &[Step], io: &mut dyn TaskIo| body(steps[0].partition, io).map(|()| Vec::new());
        let surroundings = Surroundings {
            blobs: &self.blobs,
            store: &self.store,
            result_bytes: 1 << 20,
            fetch_now: &|_| None,
            fetched: &Fetched::new(),
            interrupt: &self.interrupt,
            working_bytes: 0,
            run_loop,
        };
        let mut task = Task { segments: self.segments.clone(), tables: Vec::new() };
        Execution::new(&mut task, surroundings, &mut self.report)?.run()
    }
}

/// Writes the sum of input 0 and `extra`, and returns a way to see whether that batch is still alive.
fn add_up(io: &mut dyn TaskIo, extra: u64) -> Result<Weak<[u64]>, Fault> {
    let mut sum = extra;
    while let Input::Shared(batch) | Input::Private(batch) = io.read(0, &mut Vec::new())? {
        sum += batch.iter().sum::<u64>();
    }
    let batch = Batch::from([sum]);
    let weak = Arc::downgrade(&batch);
    io.write(0, batch).map(|()| weak)
}

#[test]
fn a_coalesced_partition_holds_one_of_its_parents_at_a_time() {
    let mut bench = Bench::new(None);
    let parents = (0..10).map(|_| bench.segment(vec![vec![]], Sink::Temporary)).collect();
    bench.segment(vec![parents], Sink::Driver);
    let written = RefCell::new(Vec::<Weak<[u64]>>::new());
    let outcome = bench.run(|number, io| {
        assert!(number == 10 || written.borrow().iter().all(|batch| batch.strong_count() == 0));
        let batch = add_up(io, number as u64)?;
        written.borrow_mut().push(batch);
        Ok(())
    });
    assert_eq!((outcome, bench.report.output.batches.concat()), (Ok(()), vec![55]));
}

#[test]
fn a_parent_that_the_loop_never_reaches_is_not_computed() {
    let mut bench = Bench::new(None);
    let parents = (0..3).map(|_| bench.segment(vec![vec![]], Sink::Temporary)).collect();
    bench.segment(vec![parents], Sink::Driver);
    let outcome = bench.run(|number, io| {
        io.print(&format!("{number} "))?;
        if number == 3 { io.read(0, &mut Vec::new()).map(drop) } else { add_up(io, 0).map(drop) }
    });
    assert_eq!((outcome, bench.report.output.printed.as_str()), (Ok(()), "0 3 "));
}

#[test]
fn deeply_nested_coalescing_uses_a_bounded_stack() {
    let mut bench = Bench::new(None);
    let empty = || Source::Parallelized(Vec::new());
    let last = (0..20_000).fold(empty(), |parent, _| bench.segment(vec![vec![empty(), parent]], Sink::Temporary));
    bench.segment(vec![vec![last]], Sink::Driver);
    let (depth, deepest) = (Cell::new(0), Cell::new(0));
    let outcome = bench.run(|_, io| {
        depth.set(depth.get() + 1);
        deepest.set(deepest.get().max(depth.get()));
        add_up(io, 1).map(|_| depth.set(depth.get() - 1))
    });
    assert_eq!(
        (outcome, bench.report.output.batches.concat(), deepest.get()),
        (Ok(()), vec![20_001], MAX_NESTED_LOOPS)
    );
}

#[test]
fn a_block_with_two_readers_is_written_once_and_freed_after_both() {
    let mut bench = Bench::new(None);
    let shared = bench.segment(vec![vec![]], Sink::Temporary);
    let reader = bench.segment(vec![vec![shared.clone()]], Sink::Temporary);
    let ignorer = bench.segment(vec![vec![reader], vec![shared]], Sink::Temporary);
    bench.segment(vec![vec![ignorer]], Sink::Driver);
    let written = RefCell::new(Vec::<Weak<[u64]>>::new());
    let outcome = bench.run(|_, io| {
        io.print(&format!("{:?} ", written.borrow().first().map(|first| first.strong_count())))?;
        add_up(io, 1).map(|batch| written.borrow_mut().push(batch))
    });
    assert_eq!((outcome, bench.report.output.printed.as_str()), (Ok(()), "None Some(1) Some(1) Some(0) "));
}

#[test]
fn a_persisted_partition_is_read_only_even_without_room_for_it() {
    for (memory, is_kept) in [(48, true), (47, false)] {
        let mut bench = Bench::new(Some(memory));
        let cached = bench.segment(vec![vec![]], Sink::Cache(block(1, 0), Level::MEMORY));
        bench.segment(vec![vec![cached]], Sink::Driver);
        let outcome = bench.run(|number, io| match io.read(0, &mut Vec::new())? {
            Input::Shared(batch) if number == 1 => io.write(0, batch),
            _ => io.write(0, [5 + number as u64].into()),
        });
        assert_eq!((outcome, bench.report.stored), (Ok(()), vec![block(1, 0)]));
        assert_eq!(
            (bench.report.output.batches.concat(), bench.store.get(block(1, 0), None).is_some()),
            (vec![5], is_kept)
        );
    }
}

#[test]
fn an_interrupted_task_keeps_its_whole_partitions_and_no_half_built_one() {
    let mut bench = Bench::new(None);
    let whole = bench.segment(vec![vec![]], Sink::Cache(block(1, 0), Level::MEMORY));
    let half = bench.segment(vec![vec![whole]], Sink::Cache(block(2, 0), Level::MEMORY));
    bench.segment(vec![vec![half]], Sink::Driver);
    let interrupt = bench.interrupt.clone();
    let outcome = bench.run(|number, io| {
        io.write(0, [1].into())?;
        if number == 1 {
            interrupt.raise();
        }
        add_up(io, 0).map(drop)
    });
    assert_eq!((outcome, bench.report.stored), (Err(Fault::cancelled()), vec![block(1, 0)]));
    assert!(bench.store.get(block(2, 0), None).is_none());
}

#[test]
fn a_bucket_that_does_not_exist_is_refused() {
    let mut bench = Bench::new(None);
    bench.segment(vec![vec![]], Sink::Shuffle { block: block(1, 0), buckets: 2 });
    let outcome = bench.run(|_, io| io.write(2, [1].into()));
    assert_eq!((outcome, bench.report.stored), (Err(Fault::fatal("a record was sent to partition 2 of 2")), vec![]));
}

#[test]
fn splits_are_read_in_turn_and_locate_their_lines() {
    let folder = tempfile::tempdir().unwrap();
    fs::write(folder.path().join("app.log"), "a\nb\nc\nd\n").unwrap();
    let splits = text::splits("app.log", folder.path(), 2).unwrap();
    let mut bench = Bench::new(None);
    bench.segment(
        vec![splits.into_iter().map(|split| Source::Split(engine::Split::from(split).place)).collect()],
        Sink::Driver,
    );
    let copy = |_, io: &mut dyn TaskIo| {
        let mut buffer = Vec::new();
        while let Input::Text(lines) = io.read(0, &mut buffer)? {
            let lang::Place { file, line } = io.locate(0, 0)?.unwrap();
            io.print(&format!("{file}:{line} {}", String::from_utf8_lossy(&buffer[lines])))?;
        }
        Ok(())
    };
    assert_eq!((bench.run(copy), bench.report.output.printed.as_str()), (Ok(()), "app.log:1 a\nb\nc\napp.log:4 d\n"));

    fs::remove_file(folder.path().join("app.log")).unwrap();
    let fault = bench.run(copy).unwrap_err();
    assert!(fault.message.contains("app.log") && fault.kind == crate::io_fault("").kind, "{fault:?}");
}
