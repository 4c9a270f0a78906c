//! Lets the threads of tasks and of the shell wait for the network, and stop waiting when they are interrupted.

use std::{
    cell::{Cell, RefCell},
    io,
    sync::LazyLock,
    time::Duration,
};

use lang::Interrupt;
use rayon::prelude::*;
use tokio::{
    runtime::{Builder, Runtime},
    time::{sleep, timeout},
};

/// How many small requests one listing or one commit has under way.
pub(super) const REQUESTS_AT_ONCE: usize = 32;
/// The longest that a wait takes to notice an interrupt.
const MAX_NAP: Duration = Duration::from_millis(25);
/// The longest that a save may spend on removing what it no longer needs.
const MAX_CLEANUP: Duration = Duration::from_secs(30);

/// Apart from the runtime of a worker's links, whose heartbeats must not queue behind data.
pub(super) static RUNTIME: LazyLock<Runtime> = LazyLock::new(|| {
    Builder::new_multi_thread().thread_name("remote").enable_all().build().expect("threads should be available")
});

thread_local! {
    // Reads reach the network through decompressors and other `Read`s, which cannot pass an argument on.
    static HEEDED: RefCell<Interrupt> = RefCell::default();
    /// Whether this is a thread of [`map_at_once`].
    static IS_MAPPING: Cell<bool> = const { Cell::new(false) };
}

/// From now on, `interrupt` ends this thread's waits for remote storage.
pub fn heed(interrupt: &Interrupt) {
    HEEDED.set(interrupt.clone());
}

pub fn is_interrupted() -> bool {
    HEEDED.with_borrow(Interrupt::is_raised)
}

pub(super) fn wait<T>(work: impl Future<Output = io::Result<T>>) -> io::Result<T> {
    let interrupted = async {
        while !is_interrupted() {
            sleep(MAX_NAP).await;
        }
    };
    RUNTIME.block_on(async {
        tokio::select! {
            biased;
            // Not `ErrorKind::Interrupted`, which asks a reader to try again.
            () = interrupted => Err(io::Error::other("it was interrupted")),
            outcome = work => outcome,
        }
    })
}

/// Waits even after an interrupt, but not for ever. What is left over is hidden and harmless.
pub(super) fn clean_up(what: &str, work: impl Future<Output = io::Result<()>>) {
    if let Err(cause) = RUNTIME.block_on(async { timeout(MAX_CLEANUP, work).await? }) {
        tracing::warn!("cannot remove {what}: {cause}");
    }
}

/// `work` for each item, in order, on enough threads to hide the time that requests take.
pub fn map_at_once<I: Sync, T: Send, E: Send>(
    items: &[I],
    work: impl Fn(&I) -> Result<T, E> + Sync,
) -> Result<Vec<T>, E> {
    if items.len() < 2 {
        return items.iter().map(work).collect();
    }
    let map = || items.par_iter().with_max_len(1).map(&work).collect();
    // Folders within folders share one pool, or their threads would multiply.
    if IS_MAPPING.get() {
        return map();
    }
    let interrupt = HEEDED.with_borrow(Interrupt::clone);
    let pool = rayon::ThreadPoolBuilder::new().num_threads(REQUESTS_AT_ONCE).start_handler(move |_| {
        heed(&interrupt);
        IS_MAPPING.set(true);
    });
    pool.build().expect("threads should be available").install(map)
}
