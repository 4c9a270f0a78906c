//! Values to batches and back. One encoding serves the cache, shuffles, results and captures.
//!
//! A batch is the fingerprint of its type, the number of records, and then a column for each leaf of the type:
//!
//! | Leaf | Column |
//! |---|---|
//! | number, character, boolean | a word each |
//! | string | 32-bit offsets of the start of each and the end of the last, then all the bytes |
//! | array | the same offsets, then all the items if they are single words |
//! | cell, closure, dynamic value | a table of tags, then a 32-bit position in it each, or 0 if unset |
//!
//! What other arrays and references point to is queued, and follows as further columns. So depth costs no stack. A short
//! batch whose records are strings has 16-bit offsets.

mod batcher;
mod column;
mod cycle;
mod decode;
mod encode;
mod stripe;
mod view;

pub use self::{
    batcher::{Batcher, next_chunk_length, weight},
    column::Flat,
    decode::{decode, decode_into},
    encode::encode,
    stripe::{Stripe, StripeStrings},
    view::{Columns, OWNER_WORD, columnar_leaves, values_word, view},
};
use super::Program;
use crate::{host::Batch, ir::FunctionId};

const HEADER_WORDS: usize = 2;

pub fn record_count(batch: &Batch) -> usize {
    batch.get(1).map_or(0, |&count| count as usize)
}

/// Whether decoded arrays and cells may be written. The value is their owner or flag.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Access {
    ReadOnly = 0,
    Writable = 1,
}

/// What a closure's function is written as.
pub enum Closures<'a> {
    /// Records cannot hold closures, as their code would not come with them.
    Refused,
    /// Its address, as the batch does not leave this machine.
    Local,
    /// Its position in the first list. Encoding fills that, and the second with the handles that it leaves out.
    Shipping(&'a mut Vec<FunctionId>, &'a mut Vec<usize>),
    /// Its position in the program that was shipped.
    Loading(&'a Program),
}
