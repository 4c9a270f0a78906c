//! Turns a panic into a message for the job that caused it.

use std::{
    cell::Cell,
    panic::{self, AssertUnwindSafe},
};

thread_local! {
    static LATEST: Cell<Option<String>> = const { Cell::new(None) };
}

/// Keeps panics off standard error, where they would garble the prompt. A plugin has its own copy of the standard
/// library, so the host's panics are not affected.
pub fn record_from_now_on() {
    panic::set_hook(Box::new(|panic| {
        let place = panic.location().map(|place| format!(", at {place}")).unwrap_or_default();
        LATEST.set(Some(format!("{}{place}", panic.payload_as_str().unwrap_or("no message"))));
    }));
}

#[inline(always)]
pub fn catch<T>(work: impl FnOnce() -> T) -> Result<T, String> {
    panic::catch_unwind(AssertUnwindSafe(work)).map_err(|_| LATEST.take().unwrap_or_else(|| "no message".to_owned()))
}
