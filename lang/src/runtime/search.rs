//! `contains`, and the text that a regular expression needs, across a whole batch at once.
//!
//! Searching each short line is slow, so a search runs on past the end of its string, into the records that follow
//! in the same batch. Generated code then answers by itself for any string inside the range that had no match.

use std::{
    ops::Range,
    sync::atomic::{AtomicUsize, Ordering::Relaxed},
};

use memchr::memmem::Finder;

use super::control::Control;

/// How many calls of `contains` in one loop can each remember a range. As many sites follow for regular expressions,
/// which may be written like a needle and still match other text.
pub const SEARCH_SITES: usize = 8;
const MAX_LOOKAHEAD: usize = 256 << 10;

/// Addresses that do not hold the needle.
#[derive(Default)]
pub struct SearchedRange {
    pub needle_address: AtomicUsize,
    pub needle_length: AtomicUsize,
    pub start: AtomicUsize,
    pub end: AtomicUsize,
}

#[derive(Default)]
pub struct Searches {
    sites: [Site; 2 * SEARCH_SITES],
    /// The addresses of the batch that was read last.
    batch: Range<usize>,
}

#[derive(Default)]
struct Site {
    finder: Option<Finder<'static>>,
    /// Grows while one needle is sought in records that follow each other, and drops to zero otherwise. So the
    /// bytes that are searched in vain stay in proportion to those that are passed.
    lookahead: usize,
    previous: usize,
}

impl Searches {
    /// # Safety
    /// The bytes stay readable and unchanged until this is called again.
    pub unsafe fn enter_batch(&mut self, batch: &[u8]) {
        self.batch = batch.as_ptr() as usize..batch.as_ptr() as usize + batch.len();
    }

    pub fn batch_address(&self) -> usize {
        self.batch.start
    }

    /// To be called whenever an address may come to hold other text.
    pub fn forget(control: &Control) {
        control.searched.iter().for_each(|range| range.end.store(0, Relaxed));
    }

    pub fn contains(&mut self, control: &Control, site: usize, text: &str, needle: &str) -> bool {
        let Some(ahead) = self.look_ahead(control, site, text, needle) else { return text.contains(needle) };
        let finder = &mut self.sites[site].finder;
        finder.take_if(|finder| finder.needle() != needle.as_bytes());
        let found = finder.get_or_insert_with(|| Finder::new(needle).into_owned()).find(ahead);
        remember(&control.searched[site], text, found.map_or(ahead.len(), |at| at + needle.len() - 1))
    }

    /// Whether a match of `pattern` may lie in `text`. `clear` says how many bytes at the start of a run hold none.
    pub fn may_match(
        &mut self,
        control: &Control,
        site: usize,
        text: &str,
        pattern: &str,
        clear: impl FnOnce(&[u8]) -> Option<usize>,
    ) -> bool {
        let clear = self.look_ahead(control, site, text, pattern).and_then(clear);
        clear.is_none_or(|clear| remember(&control.searched[site], text, clear))
    }

    /// The bytes to search from the start of `text` on, if it lies in the batch and the needle is the same as before.
    fn look_ahead<'t>(&mut self, control: &Control, site: usize, text: &'t str, needle: &str) -> Option<&'t [u8]> {
        let (state, searched) = (&mut self.sites[site], &control.searched[site]);
        let start = text.as_ptr() as usize;
        let same_needle = searched.needle_address.load(Relaxed) == needle.as_ptr() as usize
            && searched.needle_length.load(Relaxed) == needle.len();
        if !same_needle || needle.is_empty() {
            searched.needle_address.store(needle.as_ptr() as usize, Relaxed);
            searched.needle_length.store(needle.len(), Relaxed);
            searched.end.store(0, Relaxed);
            state.lookahead = 0;
            return None;
        }
        if !self.batch.contains(&start) {
            return None;
        }
        let in_order = start > state.previous || start - self.batch.start < text.len().max(8 << 10);
        state.lookahead = if in_order { (state.lookahead * 2 + text.len()).min(MAX_LOOKAHEAD) } else { 0 };
        state.previous = start;
        let length = (text.len() + state.lookahead).min(self.batch.end - start);
        // SAFETY: the range lies inside the batch, which `enter_batch` was promised stays readable.
        Some(unsafe { std::slice::from_raw_parts(start as *const u8, length) })
    }
}

/// Notes that so many bytes from the start of `text` are `clear`, and returns whether some of its own are not.
fn remember(searched: &SearchedRange, text: &str, clear: usize) -> bool {
    searched.start.store(text.as_ptr() as usize, Relaxed);
    searched.end.store(text.as_ptr() as usize + clear, Relaxed);
    clear < text.len()
}
