//! Carries out the master's orders. Tasks run on a pool of threads, and everything else is done on the spot.

use std::{
    collections::HashMap,
    io,
    panic::{self, AssertUnwindSafe},
    sync::{Arc, Mutex},
};

use engine::{Opaque, Order, Report, Reporter, Step, TaskId, WorkerLink};
use lang::{AccumulatorUpdate, Fault, Interrupt, Pipelines, TaskIo};
use rayon::{ThreadPool, ThreadPoolBuilder};

use crate::{
    blobs::BlobStore,
    blocks::BlockStore,
    internal_fault, lock,
    task::{Execution, Surroundings},
};

pub struct Executor {
    pool: ThreadPool,
    shared: Arc<Shared>,
}

struct Shared {
    blobs: BlobStore,
    blocks: BlockStore,
    pipelines: Pipelines,
    /// For every task that waits for a core or runs.
    interrupts: Mutex<HashMap<TaskId, Interrupt>>,
}

impl Executor {
    /// Runs `cores` tasks at once, and caches at most `memory` bytes.
    pub fn new(cores: usize, memory: Option<u64>) -> io::Result<Self> {
        let pool = ThreadPoolBuilder::new()
            .num_threads(cores)
            .stack_size(lang::STACK_BYTES)
            .thread_name(|number| format!("task-{number}"))
            .build()
            .map_err(io::Error::other)?;
        let shared = Shared {
            blobs: BlobStore::default(),
            blocks: BlockStore::new(memory),
            pipelines: Pipelines::default(),
            interrupts: Mutex::default(),
        };
        Ok(Self { pool, shared: Arc::new(shared) })
    }

    /// Serves until the master stops.
    pub async fn serve(self, WorkerLink { mut orders, reporter }: WorkerLink) {
        while let Some(order) = orders.recv().await {
            match order {
                Order::Keep(blobs) => self.shared.blobs.keep(blobs),
                Order::Forget(blobs) => self.shared.blobs.forget(&blobs),
                Order::Run(id, task) => self.spawn(id, task, reporter.clone()),
                Order::Cancel(id) => lock(&self.shared.interrupts).get(&id).into_iter().for_each(Interrupt::raise),
                Order::Free(storage) => self.shared.blocks.free(storage),
            }
        }
        lock(&self.shared.interrupts).values().for_each(Interrupt::raise);
    }

    fn spawn(&self, id: TaskId, task: Opaque, reporter: Reporter) {
        let (shared, interrupt) = (self.shared.clone(), Interrupt::default());
        lock(&shared.interrupts).insert(id, interrupt.clone());
        // Tasks start in the order that they came in, which is the order that their output is wanted in.
        self.pool.spawn_fifo(move || {
            let report = shared.run(id, &task, &interrupt);
            lock(&shared.interrupts).remove(&id);
            reporter.send(report);
        });
    }
}

impl Shared {
    fn run(&self, id: TaskId, task: &Opaque, interrupt: &Interrupt) -> Report {
        let run_loop = &|steps: &[Step], io: &mut dyn TaskIo| self.run_loop(steps, io, interrupt);
        let surroundings = Surroundings { blobs: &self.blobs, blocks: &self.blocks, interrupt, run_loop };
        let (mut output, mut stored) = Default::default();
        let outcome = catch_panic(|| {
            let task = task.decode().map_err(internal_fault)?;
            Execution::new(&task, surroundings, &mut output, &mut stored)?.run()
        });
        Report { task: id, stored, output, fault: outcome.err().map(|fault| Opaque::encode(&fault)) }
    }

    fn run_loop(
        &self,
        steps: &[Step],
        io: &mut dyn TaskIo,
        interrupt: &Interrupt,
    ) -> Result<Vec<AccumulatorUpdate>, Fault> {
        let load =
            |step: &Step| Ok(lang::Step { closure: self.blobs.closure(step.closure)?, partition: step.partition });
        self.pipelines.run(&steps.iter().map(load).collect::<Result<Vec<_>, Fault>>()?, io, interrupt)
    }
}

/// A panic that reached rayon would abort the process.
fn catch_panic(work: impl FnOnce() -> Result<(), Fault>) -> Result<(), Fault> {
    panic::catch_unwind(AssertUnwindSafe(work)).unwrap_or_else(|panic| {
        let message = panic.downcast_ref::<String>().map(String::as_str).or(panic.downcast_ref::<&str>().copied());
        Err(internal_fault(format_args!("a task panicked: {}", message.unwrap_or("no message"))))
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_panic_becomes_a_fault() {
        let fault = catch_panic(|| panic!("at record {}", 2 + 5)).unwrap_err();
        assert_eq!(fault, Fault::fatal("internal error: a task panicked: at record 7"));
    }
}
