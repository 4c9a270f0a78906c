//! Turns a panic into a message for the job that caused it.

use std::{
    any::Any,
    cell::Cell,
    panic::{self, AssertUnwindSafe},
};

thread_local! {
    /// The message of this thread's latest panic, and where that was.
    static LATEST: Cell<Option<(String, String)>> = const { Cell::new(None) };
}

/// Keeps panics off standard error, where they would garble the prompt. A plugin has its own copy of the standard
/// library, so the host's panics are not affected.
pub fn record_from_now_on() {
    panic::set_hook(Box::new(|panic| {
        LATEST.set(panic.location().map(|place| (message(panic.payload()).to_owned(), place.to_string())));
    }));
}

#[inline(always)]
pub fn catch<T>(work: impl FnOnce() -> T) -> Result<T, String> {
    panic::catch_unwind(AssertUnwindSafe(work)).map_err(|payload| describe(&*payload))
}

/// A panic that was passed on from another thread has no place here.
#[cold]
fn describe(payload: &(dyn Any + Send)) -> String {
    match LATEST.take() {
        Some((latest, place)) if latest == message(payload) => format!("{latest}, at {place}"),
        _ => message(payload).to_owned(),
    }
}

fn message(payload: &(dyn Any + Send)) -> &str {
    payload.downcast_ref::<String>().map(String::as_str).or(payload.downcast_ref().copied()).unwrap_or("no message")
}
