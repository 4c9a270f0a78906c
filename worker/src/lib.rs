//! Task execution, sources, sinks and the block store.

mod batch;
mod blobs;
mod budget;
mod copies;
mod executor;
pub mod files;
mod folder;
#[cfg(debug_assertions)]
mod gates;
mod member;
pub mod objects;
#[cfg_attr(not(feature = "parquet"), path = "parquet/absent.rs")]
pub mod parquet;
mod peers;
mod pipe;
mod plugins;
mod remote;
pub mod save;
mod scratch;
mod store;
mod stored_split;
mod task;
pub mod text;
mod trouble;

use std::{
    fmt::Display,
    sync::{Mutex, MutexGuard, PoisonError},
};

use lang::Fault;

pub use self::{
    budget::{Budget, check_result_size},
    executor::Executor,
    folder::OwnedFolder,
    member::serve_cluster,
    plugins::load_plugins,
    remote::heed,
    scratch::{remove_scratch, scratch_folder},
};

/// A failure to find, read or write a file, which a program may catch. `cause` names the path.
///
/// An interrupt makes a wait for remote storage fail, and that no program may catch.
pub fn io_fault(cause: impl Display) -> Fault {
    if remote::is_interrupted() { Fault::cancelled() } else { Fault::exception("IOException", cause.to_string()) }
}

/// A failure of rddsh itself, such as a message that makes no sense.
pub fn internal_fault(cause: impl Display) -> Fault {
    Fault::fatal(format!("internal error: {cause}"))
}

/// Locks state that every change leaves whole, so that a task that panics does not take the worker with it.
fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
