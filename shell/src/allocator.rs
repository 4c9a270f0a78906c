//! The process's allocator.

use mimalloc::{MiMalloc, sys::mi_option_purge_delay};
use worker::Budget;

#[global_allocator]
static ALLOCATOR: MiMalloc = MiMalloc;

/// A busy worker frees far less than this in a millisecond.
const BUDGET_BYTES_PER_MILLISECOND: usize = 8 << 20;

/// Freed memory stays resident for a while, in case it is needed again. A small budget can afford only a short while.
pub fn keep_within(budget: Budget) {
    let affordable = (budget.bytes() / BUDGET_BYTES_PER_MILLISECOND).max(1).try_into().unwrap_or(i32::MAX);
    let usual = mimalloc::option_get(mi_option_purge_delay);
    mimalloc::option_set(mi_option_purge_delay, usual.min(affordable.into()));
}
