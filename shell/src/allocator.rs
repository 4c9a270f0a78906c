//! The process's allocator.

use mimalloc::{MiMalloc, sys::mi_option_purge_delay};
use worker::Budget;

#[global_allocator]
static ALLOCATOR: MiMalloc = MiMalloc;

/// A busy worker frees far less than this in a millisecond.
const BUDGET_BYTES_PER_MILLISECOND: usize = 8 << 20;
/// A budget of this size can afford [`LONGEST_DELAY_MILLISECONDS`].
const AMPLE_BYTES: usize = 4 << 30;
/// Getting memory back from the system takes longer than most of what a job then does with it.
const LONGEST_DELAY_MILLISECONDS: usize = 10_000;

/// Freed memory stays resident for a while, in case it is needed again. A small budget can afford only a short while.
pub fn keep_within(budget: Budget) {
    let delay = match budget.bytes() {
        AMPLE_BYTES.. => LONGEST_DELAY_MILLISECONDS,
        bytes => (bytes / BUDGET_BYTES_PER_MILLISECOND).max(1),
    };
    mimalloc::option_set(mi_option_purge_delay, delay as _);
}
