//! The few words that generated code reads directly, and the way to stop it from another thread.

use std::sync::{
    Arc, Mutex, PoisonError, Weak,
    atomic::{AtomicBool, AtomicPtr, AtomicUsize, Ordering},
};

use super::search::{SEARCH_SITES, SearchedRange};

/// The first argument of every generated function. It is apart from the machine, which built-ins borrow exclusively.
#[derive(Default)]
#[repr(C)]
pub struct Control {
    /// Not zero if the code should stop at its next safepoint: a loop's back edge, or a call.
    pub safepoint_requested: AtomicUsize,
    /// The status of the last call that saved every register.
    pub status_aside: AtomicUsize,
    /// Where the heap's pools are, and how many there are.
    pub pools: AtomicUsize,
    pub pool_count: AtomicUsize,
    pub stack_limit: AtomicUsize,
    pub searched: [SearchedRange; 2 * SEARCH_SITES],
    /// The [`Machine`](super::Machine), while it runs code.
    pub(super) machine: AtomicPtr<()>,
}

impl Control {
    #[inline]
    pub fn request_safepoint(&self) {
        self.safepoint_requested.store(1, Ordering::Release);
    }
}

/// Stops running code, from any thread.
#[derive(Clone, Default)]
pub struct Interrupt(Arc<InterruptState>);

#[derive(Default)]
struct InterruptState {
    raised: AtomicBool,
    watchers: Mutex<Vec<Weak<Control>>>,
}

impl Interrupt {
    pub fn raise(&self) {
        self.0.raised.store(true, Ordering::SeqCst);
        let watchers = self.0.watchers.lock().unwrap_or_else(PoisonError::into_inner);
        watchers.iter().filter_map(Weak::upgrade).for_each(|control| control.request_safepoint());
    }

    pub fn clear(&self) {
        self.0.raised.store(false, Ordering::SeqCst);
    }

    pub fn is_raised(&self) -> bool {
        self.0.raised.load(Ordering::SeqCst)
    }

    pub(super) fn watch(&self, control: &Arc<Control>) {
        let mut watchers = self.0.watchers.lock().unwrap_or_else(PoisonError::into_inner);
        watchers.retain(|watcher| watcher.strong_count() > 0);
        watchers.push(Arc::downgrade(control));
    }
}
