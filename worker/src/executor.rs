//! Carries out the master's orders. Tasks run on a pool of threads, and everything else is done on the spot.

use std::{
    collections::HashMap,
    io, mem,
    panic::{self, AssertUnwindSafe},
    sync::{Arc, Mutex},
};

use engine::{Fetch, Opaque, Order, Report, Reporter, Step, TaskId, WorkerLink, net::MAX_PAYLOAD_BYTES};
use lang::{AccumulatorUpdate, Fault, Interrupt, Pipelines, TaskIo};
use rayon::{ThreadPool, ThreadPoolBuilder};
use tokio::sync::Notify;

use crate::{
    Budget,
    blobs::BlobStore,
    blocks::{BlockStore, Fetched},
    internal_fault, io_fault, lock,
    peers::Peers,
    scratch,
    task::{Execution, Surroundings},
};

pub struct Executor {
    pool: Arc<ThreadPool>,
    budget: Budget,
}

/// All that a worker holds for one master. It starts afresh for the next.
struct Shared {
    pool: Arc<ThreadPool>,
    budget: Budget,
    blobs: BlobStore,
    blocks: Arc<BlockStore>,
    pipelines: Pipelines,
    /// Absent in the shell's own process.
    peers: Option<Arc<Peers>>,
    reporter: Reporter,
    /// For every task that fetches, waits for a core or runs.
    switches: Mutex<HashMap<TaskId, Arc<Switch>>>,
}

/// Stops one task.
#[derive(Default)]
struct Switch {
    running: Interrupt,
    fetching: Notify,
}

impl Switch {
    fn cancel(&self) {
        self.running.raise();
        self.fetching.notify_one();
    }
}

impl Executor {
    /// Runs `cores` tasks at once, within `budget`.
    pub fn new(cores: usize, budget: Budget) -> io::Result<Self> {
        scratch::remove_orphans();
        let pool = ThreadPoolBuilder::new()
            .num_threads(cores)
            .stack_size(lang::STACK_BYTES)
            .thread_name(|number| format!("task-{number}"))
            .build()
            .map_err(io::Error::other)?;
        Ok(Self { pool: Arc::new(pool), budget })
    }

    /// Serves a master in this process, as its only worker, until it stops.
    pub async fn serve(self, link: WorkerLink) {
        self.obey(link, Arc::new(self.new_store()), None).await;
    }

    pub(crate) fn cores(&self) -> usize {
        self.pool.current_num_threads()
    }

    pub(crate) fn new_store(&self) -> BlockStore {
        BlockStore::new(Some(self.budget.block_bytes() as u64))
    }

    pub(crate) async fn obey(&self, link: WorkerLink, blocks: Arc<BlockStore>, peers: Option<Arc<Peers>>) {
        let WorkerLink { mut orders, reporter } = link;
        let (blobs, pipelines, switches) = Default::default();
        let shared = Arc::new(Shared {
            pool: self.pool.clone(),
            budget: self.budget,
            blobs,
            blocks,
            pipelines,
            peers,
            reporter,
            switches,
        });
        while let Some(order) = orders.recv().await {
            match order {
                Order::Keep(blobs) => shared.blobs.keep(blobs),
                Order::Forget(blobs) => shared.blobs.forget(&blobs),
                Order::Run(id, task, fetches) => shared.clone().start(id, task, fetches),
                Order::Cancel(id) => lock(&shared.switches).get(&id).into_iter().for_each(|switch| switch.cancel()),
                Order::Free(storage) => shared.blocks.free(storage),
            }
        }
        lock(&shared.switches).values().for_each(|switch| switch.cancel());
    }
}

impl Shared {
    /// A task takes a core only when all its input is here, so no core ever waits for the network.
    fn start(self: Arc<Self>, id: TaskId, task: Opaque, fetches: Vec<Fetch>) {
        let switch = lock(&self.switches).entry(id).or_default().clone();
        let Some(peers) = self.peers.clone().filter(|_| !fetches.is_empty()) else {
            return self.spawn(id, task, Fetched::new(), switch);
        };
        tokio::spawn(async move {
            let outcome = tokio::select! {
                outcome = peers.fetch_all(fetches) => Some(outcome),
                () = switch.fetching.notified() => None,
            };
            match outcome {
                Some(Ok(fetched)) => self.spawn(id, task, fetched, switch),
                Some(Err(unfetched)) => self.finish(Report { unfetched: Some(unfetched), ..Report::new(id) }),
                None => self.finish(Report { fault: Some(Opaque::encode(&Fault::cancelled())), ..Report::new(id) }),
            }
        });
    }

    fn spawn(self: Arc<Self>, id: TaskId, task: Opaque, fetched: Fetched, switch: Arc<Switch>) {
        // Tasks start in the order that they came in, which is the order that their output is wanted in.
        self.pool.clone().spawn_fifo(move || {
            let report = self.run(id, &task, &fetched, &switch.running);
            #[cfg(debug_assertions)]
            crate::gates::before_report(&task, &report, &switch.running);
            self.finish(report);
        });
    }

    fn finish(&self, report: Report) {
        lock(&self.switches).remove(&report.task);
        self.reporter.send(report);
    }

    fn run(&self, id: TaskId, task: &Opaque, fetched: &Fetched, interrupt: &Interrupt) -> Report {
        let run_loop = &|steps: &[Step], io: &mut dyn TaskIo| self.run_loop(steps, io, interrupt);
        let surroundings = Surroundings {
            blobs: &self.blobs,
            blocks: &self.blocks,
            fetched,
            interrupt,
            working_bytes: self.budget.working_bytes(self.pool.current_num_threads()),
            run_loop,
        };
        let mut report = Report::new(id);
        let mut outcome = catch_panic(|| {
            let task = task.decode().map_err(internal_fault)?;
            Execution::new(&task, surroundings, &mut report.output, &mut report.stored)?.run()
        });
        if let Some(peers) = &self.peers {
            report.checksum = report.stored.last().and_then(|&block| self.blocks.map_checksum(block));
            outcome = outcome.map_err(|fault| name_worker(fault, &peers.own_address));
            if report.output.bytes() > MAX_PAYLOAD_BYTES {
                outcome = Err(too_large(mem::take(&mut report.output).bytes()));
            }
        }
        Report { fault: outcome.err().map(|fault| Opaque::encode(&fault)), ..report }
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

/// The shell has seen the file, so its user needs to hear that a worker has not.
fn name_worker(fault: Fault, address: &str) -> Fault {
    if fault.kind != io_fault("").kind || fault.help.is_some() {
        return fault;
    }
    fault.help(format!(
        "this was on the worker at {address}; workers must see the same files at the same paths as the shell"
    ))
}

fn too_large(bytes: usize) -> Fault {
    let (size, limit) = (bytes >> 20, MAX_PAYLOAD_BYTES >> 20);
    Fault::fatal(format!("a task has {size} MiB for the driver, and the limit is {limit} MiB"))
        .help("use more partitions, or `take`, or save the RDD")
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
