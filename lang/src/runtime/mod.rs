//! What generated code runs on: memory, calls back into Rust, and the encoding of values.
//!
//! This module and the few lines of `codegen` that free machine code hold the crate's `unsafe`. It all rests on one
//! invariant: generated code comes from verified IR, so the words it passes have the layout of their IR type.
#![allow(unsafe_code)]

pub mod abi;
pub(crate) mod bytes;
mod codec;
mod collector;
mod control;
mod heap;
mod items;
mod keys;
mod machine;
mod native;
mod outlet;
mod pages;
mod pile;
mod pipeline;
mod program;
mod random;
pub mod routines;
mod search;
mod shipping;

pub use self::{
    bytes::PAGE_BYTES,
    codec::{Columns, Stripe, StripeStrings, next_chunk_length, weight},
    control::{Control, Interrupt},
    heap::out_of_memory,
    items::{Items, Strings},
    keys::IfAbsent,
    machine::{DriverState, Host, Machine, STACK_BYTES},
    native::Native,
    pipeline::{MAX_STEPS, Pipelines, Step},
    program::Program,
    random::Generator,
    search::{SEARCH_SITES, SearchedRange},
    shipping::{Dynamic, LoadedClosure},
};
pub(crate) use self::{
    codec::{Flat, OWNER_WORD, columnar_leaves, values_word},
    heap::{MAX_EXACT_WORDS, Pool},
    program::Entry,
    shipping::KnownClosure,
};
