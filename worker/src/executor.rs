//! Carries out the master's orders. Tasks run on a pool of threads, and everything else is done on the spot.

use std::{
    collections::HashMap,
    io,
    panic::{self, AssertUnwindSafe},
    sync::{Arc, Mutex},
    time::Instant,
};

use engine::{
    Atlas, Copying, Inputs, Opaque, Order, Piece, Report, Reporter, Step, TaskId, TaskOutput, WorkerLink,
    net::MAX_PAYLOAD_BYTES,
};
use lang::{AccumulatorUpdate, Fault, Interrupt, Pipelines, TaskIo};
use rayon::{ThreadPool, ThreadPoolBuilder};
use tokio::{runtime::Handle, sync::Notify};

use crate::{
    Budget,
    blobs::BlobStore,
    check_result_size, copies, internal_fault, io_fault, lock,
    peers::Peers,
    scratch,
    store::{BlockStore, Fetched},
    task::{Execution, Surroundings},
    trouble::Trouble,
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
    store: Arc<BlockStore>,
    pipelines: Pipelines,
    /// Absent in the shell's own process.
    peers: Option<Arc<Peers>>,
    atlas: Mutex<Atlas>,
    network: Handle,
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

    async fn unless_cancelled<T>(&self, fetching: impl Future<Output = T>) -> Option<T> {
        tokio::select! {
            outcome = fetching => Some(outcome),
            () = self.fetching.notified() => None,
        }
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
        self.obey(link, self.new_store(), None).await;
    }

    pub(crate) fn cores(&self) -> usize {
        self.pool.current_num_threads()
    }

    pub(crate) fn new_store(&self) -> Arc<BlockStore> {
        BlockStore::new(self.budget.block_bytes())
    }

    pub(crate) async fn obey(&self, link: WorkerLink, store: Arc<BlockStore>, peers: Option<Arc<Peers>>) {
        let WorkerLink { mut orders, reporter } = link;
        let (blobs, pipelines, switches) = Default::default();
        let shared = Arc::new(Shared {
            pool: self.pool.clone(),
            budget: self.budget,
            blobs,
            store,
            pipelines,
            peers,
            atlas: Mutex::default(),
            network: Handle::current(),
            reporter,
            switches,
        });
        while let Some(order) = orders.recv().await {
            match order {
                Order::Keep(blobs) => shared.blobs.keep(blobs),
                Order::Forget(blobs) => shared.blobs.forget(&blobs),
                Order::Run(id, task, inputs) => shared.clone().start(id, task, inputs),
                Order::Locate(locations) => lock(&shared.atlas).learn(locations),
                Order::Copy(id, copying) => _ = tokio::spawn(shared.clone().copy(id, copying)),
                Order::Cancel(id) => lock(&shared.switches).get(&id).into_iter().for_each(|switch| switch.cancel()),
                Order::Free(storage) => {
                    lock(&shared.atlas).forget(storage);
                    shared.store.free(storage);
                }
            }
        }
        lock(&shared.switches).values().for_each(|switch| switch.cancel());
    }
}

impl Shared {
    /// A task takes a core only when all its input is here, so a core waits for the network only in `lookup`.
    fn start(self: Arc<Self>, id: TaskId, task: Opaque, inputs: Inputs) {
        let fetches = lock(&self.atlas).fetches(inputs);
        let switch = lock(&self.switches).entry(id).or_default().clone();
        let Some(peers) = self.peers.clone().filter(|_| !fetches.is_empty()) else {
            return self.spawn(id, task, Fetched::new(), switch);
        };
        tokio::spawn(async move {
            match switch.unless_cancelled(peers.fetch_all(fetches)).await {
                Some(Ok(fetched)) => self.spawn(id, task, fetched, switch),
                Some(Err(trouble)) => {
                    let mut report = Report::new(id);
                    report.fault = Some(Opaque::encode(&trouble.note_in(&mut report)));
                    self.finish(report);
                }
                None => self.finish(Report { fault: Some(Opaque::encode(&Fault::cancelled())), ..Report::new(id) }),
            }
        });
    }

    async fn copy(self: Arc<Self>, id: TaskId, copying: Copying) {
        let (block, mut report) = (copying.block, Report::new(id));
        if let Some(peers) = &self.peers {
            match copies::copy(copying, peers, &self.store).await {
                Ok(checksum) => (report.stored, report.checksum) = (vec![block], checksum),
                Err(trouble) => tracing::warn!("cannot copy a block: {}", trouble.note_in(&mut report).message),
            }
        }
        self.finish(report);
    }

    /// Gets a piece for a running task, if another worker has it. There is nothing if the task is cancelled meanwhile.
    fn fetch_now(&self, piece: Piece, switch: &Switch) -> Option<Result<Fetched, Trouble>> {
        let Some((peers, fetch)) = self.peers.clone().zip(lock(&self.atlas).fetch(piece)) else {
            return Some(Ok(Fetched::new()));
        };
        self.network.block_on(switch.unless_cancelled(peers.fetch_all(vec![fetch])))
    }

    fn spawn(self: Arc<Self>, id: TaskId, task: Opaque, fetched: Fetched, switch: Arc<Switch>) {
        // Tasks start in the order that they came in, which is the order that their output is wanted in.
        self.pool.clone().spawn_fifo(move || {
            let report = self.run(id, &task, &fetched, &switch);
            // Its room is free before the master hears that the task is over.
            drop(fetched);
            #[cfg(debug_assertions)]
            crate::gates::before_report(&task, &report, &switch.running);
            self.finish(report);
        });
    }

    fn finish(&self, report: Report) {
        // Under one lock, so that news of blocks reaches the master in the order that it was gathered in.
        let mut switches = lock(&self.switches);
        switches.remove(&report.task);
        self.reporter.send(Report { placed: self.store.news(&report.stored), ..report });
    }

    fn run(&self, id: TaskId, task: &Opaque, fetched: &Fetched, switch: &Switch) -> Report {
        let (interrupt, started) = (&switch.running, Instant::now());
        crate::heed(interrupt);
        let link_limit = if self.peers.is_some() { MAX_PAYLOAD_BYTES } else { usize::MAX };
        let result_bytes = self.budget.result_bytes().min(link_limit);
        let run_loop = &|steps: &[Step], io: &mut dyn TaskIo| self.run_loop(steps, io, interrupt);
        let surroundings = Surroundings {
            blobs: &self.blobs,
            store: &self.store,
            result_bytes,
            fetched,
            interrupt,
            working_bytes: self.budget.working_bytes(self.pool.current_num_threads()),
            run_loop,
            fetch_now: &|piece| self.fetch_now(piece, switch),
        };
        let mut report = Report::new(id);
        let mut outcome = catch_panic(|| {
            let mut task = task.decode().map_err(internal_fault)?;
            Execution::new(&mut task, surroundings, &mut report)?.run()
        });
        if report.setback.is_some() || report.unfetched.is_some() {
            // The next attempt would read these, and what this one added to accumulators on the way would be lost.
            report.stored.drain(..).for_each(|block| self.store.remove(block));
        }
        if let Err(fault) = check_result_size("the output of one task", report.output.bytes(), result_bytes) {
            (report.output, outcome) = (TaskOutput::default(), Err(fault));
        }
        if let Some(peers) = &self.peers {
            outcome = outcome.map_err(|fault| name_worker(fault, &peers.own_address));
        }
        Report { fault: outcome.err().map(|fault| Opaque::encode(&fault)), elapsed: started.elapsed(), ..report }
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
    let rule = if fault.message.contains("://") {
        "each worker uses its own settings and credentials"
    } else {
        "workers must see the same files at the same paths as the shell"
    };
    fault.help(format!("this was on the worker at {address}; {rule}"))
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
