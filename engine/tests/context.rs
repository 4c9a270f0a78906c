//! A shell's context against a running master, with the test in the place of the worker.

use std::{cell::Cell, rc::Rc, thread, time::Duration};

use rddsh_engine::*;

const MAX_STEPS: usize = 24;

struct Bench {
    context: Context,
    worker: WorkerLink,
    blobs: Blobs,
    closure: Closure,
}

impl Bench {
    fn new() -> Self {
        let (master, address) = Master::new(MAX_STEPS);
        let worker = address.join(Offer { host: String::new(), address: String::new(), cores: 3 });
        thread::spawn(|| tokio::runtime::Builder::new_current_thread().build().unwrap().block_on(master.run()));
        let mut blobs = Blobs::default();
        let blob = blobs.add(Blob::new([7].into()));
        let closure = Closure { code: blob, captures: blob };
        Self { context: Context::new(address.connect().unwrap()), worker, blobs, closure }
    }

    fn codec(&self) -> Codec {
        Codec { read: self.closure, write: self.closure }
    }

    fn define(&mut self, derivation: Derivation) -> Handle {
        self.context.define(derivation, self.codec(), None, &self.blobs).unwrap()
    }

    fn empty(&mut self, partitions: usize) -> Handle {
        self.define(Derivation::Parallelized(vec![Vec::new(); partitions]))
    }

    fn zip(&mut self, parent: &Handle, sides: &[&Handle]) -> Handle {
        let sides = sides.iter().map(|side| side.id()).collect();
        self.define(Derivation::Narrow { parent: parent.id(), sides, step: self.closure })
    }

    /// Runs a job on partition 0, and returns its one task.
    fn run_task(&mut self, rdd: &Handle) -> Task {
        let mut job = self.context.run(rdd, vec![0], Action::Collect, Blobs::default()).unwrap();
        assert!(matches!(self.worker.orders.blocking_recv(), Some(Order::Keep(_))));
        let Some(Order::Run(id, task, _)) = self.worker.orders.blocking_recv() else { panic!("no task came") };
        let task: Task = task.decode().unwrap();
        let stored = task.segments.iter().filter_map(|segment| match segment.sink {
            Sink::Cache(block, _) => Some(block),
            _ => None,
        });
        let report = Report { stored: stored.collect(), ..Report::new(id) };
        self.worker.reporter.send(report);
        while job.news(Duration::from_secs(60)).unwrap().expect("the job hangs") != JobNews::Ended {}
        task
    }
}

#[test]
fn files_are_listed_on_first_use_and_again_only_after_a_failure() {
    let mut bench = Bench::new();
    let listings = Rc::new(Cell::new(0));
    let counter = listings.clone();
    let list = move || match counter.replace(counter.get() + 1) {
        0 => Err(Opaque::encode(&"missing")),
        _ => Ok(vec![Split { place: Opaque::encode(&()), hosts: Vec::new() }; 2]),
    };
    let file = bench.context.define_stored(list, bench.codec(), &bench.blobs).unwrap();
    let child = bench.zip(&file, &[]);
    let other = bench.empty(3);
    let both = bench.define(Derivation::Union(vec![child.id(), other.id()]));
    assert_eq!(listings.get(), 0);

    let Err(ContextError::Listing(fault)) = bench.context.partitions(&both) else { panic!("the listing worked") };
    assert_eq!(fault.decode::<String>().unwrap(), "missing");
    assert_eq!([&both, &child, &file].map(|rdd| bench.context.partitions(rdd).unwrap()), [5, 2, 2]);
    assert_eq!(listings.get(), 2);
}

#[test]
fn parents_that_do_not_fit_are_refused_and_the_session_goes_on() {
    let mut bench = Bench::new();
    let (two, many) = (bench.empty(2), bench.empty(5000));
    let zipped = bench.zip(&two, &[&many]);
    let coalesced = bench.define(Derivation::Coalesced { parent: two.id(), groups: vec![vec![0, 2]] });
    let squared = bench.define(Derivation::Cartesian { parent: many.id(), side: many.id(), step: bench.closure });
    assert_eq!(
        [zipped, coalesced, squared].map(|rdd| bench.context.partitions(&rdd).unwrap_err().to_string()),
        [
            "cannot zip RDDs with unequal numbers of partitions: 2 and 5000",
            "there is no partition 2 in an RDD of 2 partitions",
            "an RDD may have at most 1000000 partitions, and this one would have 25000000",
        ]
    );
    assert_eq!(bench.run_task(&two).segments.len(), 1);
}

#[test]
fn a_cache_is_freed_with_the_last_handle_that_reaches_it() {
    let mut bench = Bench::new();
    let parent = bench.empty(1);
    bench.context.set_persisted(&parent, Some(rddsh_engine::Level::MEMORY));
    let child = bench.zip(&parent, &[]);
    drop(parent);
    let Sink::Cache(block, _) = bench.run_task(&child).segments[0].sink else { panic!("nothing was cached") };
    drop(child);
    assert_eq!(bench.worker.orders.blocking_recv(), Some(Order::Free(block.storage)));
    assert_eq!(bench.worker.orders.blocking_recv(), Some(Order::Forget(vec![bench.closure.code])));
    drop(bench.context);
    assert_eq!(bench.worker.orders.blocking_recv(), None, "the master stops with its last connection");
}

#[test]
fn a_job_that_is_dropped_is_cancelled() {
    let mut bench = Bench::new();
    let rdd = bench.empty(1);
    drop(bench.context.run(&rdd, vec![0], Action::Collect, Blobs::default()).unwrap());
    let orders = [(); 3].map(|()| bench.worker.orders.blocking_recv().unwrap());
    assert!(matches!(orders, [Order::Keep(_), Order::Run(run, ..), Order::Cancel(cancelled)] if run == cancelled));
}

#[test]
fn a_hundred_thousand_maps_are_sent_planned_and_dropped() {
    let mut bench = Bench::new();
    let source = bench.empty(1);
    let last = (0..100_000).fold(source, |rdd, _| bench.zip(&rdd, &[]));
    assert_eq!(bench.run_task(&last).segments.len(), 100_000_usize.div_ceil(MAX_STEPS - 2));
    drop(last);
    assert_eq!(bench.worker.orders.blocking_recv(), Some(Order::Forget(vec![bench.closure.code])));
}
