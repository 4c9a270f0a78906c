//! What the collections of the prelude need from Rust.

use crate::{
    fault::Fault,
    runtime::{Items, Machine, routines},
};

builtins! {
    /// Overwrites the start of `target` with `source`. They may overlap.
    fn Runtime::copy_into(source: Items, target: Items) -> Result<(), Fault> {
        source.copy_into(target)
    }

    /// Sets every item to zero.
    fn Runtime::erase(items: Items) -> Result<(), Fault> {
        items.erase()
    }

    /// The items of two immutable sequences, in time that depends on the shorter one, on average.
    fn Runtime::join_sequences(machine: &mut Machine, front: Items, back: Items) -> Result<Items, Fault> {
        machine.join_sequences(front, back)
    }

    /// How many steps, which are not zero, fit from `start` to `end`. The distance itself need not fit in an integer.
    fn Runtime::range_length(start: i64, end: i64, step: i64, is_inclusive: bool) -> Result<i64, Fault> {
        let leads_to_end = if step > 0 { start <= end } else { start >= end };
        let distance = start.abs_diff(end).checked_sub(u64::from(!is_inclusive)).filter(|_| leads_to_end);
        let Some(steps) = distance.and_then(|distance| distance.checked_div(step.unsigned_abs())) else { return Ok(0) };
        1_i64.checked_add_unsigned(steps).ok_or_else(routines::overflow)
    }

    /// Whether the items, whatever they are, could lead to something that can be changed.
    fn Runtime::may_be_mutable(items: Items) -> bool {
        items.item().may_be_mutable()
    }

    /// Replaces whatever the items lead to, and could be changed or `must_be_writable`, by a copy.
    fn Runtime::detach(machine: &mut Machine, items: Items, must_be_writable: bool) -> Result<(), Fault> {
        machine.detach(items, must_be_writable)
    }

    /// The bytes of the strings and arrays that one item holds itself.
    fn Runtime::span_bytes(items: Items, index: usize) -> Result<usize, Fault> {
        items.only(index).map(Items::span_bytes)
    }
}
