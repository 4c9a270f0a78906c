//! Counts the memory of blocks. A block has its share from its first batch until its last reader has let go.

use std::sync::{
    Arc,
    atomic::{AtomicUsize, Ordering::Relaxed},
};

pub struct Pool {
    pub capacity: usize,
    used: AtomicUsize,
}

impl Pool {
    pub fn new(capacity: usize) -> Arc<Self> {
        Arc::new(Self { capacity, used: AtomicUsize::new(0) })
    }

    pub fn free_bytes(&self) -> usize {
        self.capacity - self.used.load(Relaxed)
    }
}

/// Bytes of a pool, which go back when this is dropped.
pub struct Reservation {
    pool: Arc<Pool>,
    bytes: usize,
}

impl Reservation {
    pub fn empty(pool: &Arc<Pool>) -> Self {
        Self { pool: pool.clone(), bytes: 0 }
    }

    pub fn bytes(&self) -> usize {
        self.bytes
    }

    /// Returns whether the pool had that many more.
    pub fn grow(&mut self, bytes: usize) -> bool {
        let add = |used: usize| used.checked_add(bytes).filter(|&used| used <= self.pool.capacity);
        self.pool.used.fetch_update(Relaxed, Relaxed, add).map(|_| self.bytes += bytes).is_ok()
    }
}

impl Drop for Reservation {
    fn drop(&mut self) {
        self.pool.used.fetch_sub(self.bytes, Relaxed);
    }
}
