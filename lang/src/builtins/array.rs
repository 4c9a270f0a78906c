//! What the collections of the prelude need from Rust.

use crate::{
    fault::Fault,
    runtime::{Items, Machine},
};

builtins! {
    /// Overwrites the start of `target` with `source`. They may overlap.
    fn Runtime::copy_into(source: Items, target: Items) -> Result<(), Fault> {
        source.copy_into(target)
    }

    /// The items of two immutable sequences, in time that depends on the shorter one, on average.
    fn Runtime::join_sequences(machine: &mut Machine, front: Items, back: Items) -> Result<Items, Fault> {
        machine.join_sequences(front, back)
    }

    /// Whether the items, whatever they are, could lead to something that can be changed.
    fn Runtime::may_be_mutable(items: Items) -> bool {
        items.item().may_be_mutable()
    }

    fn Runtime::deep_copy(machine: &mut Machine, items: Items) -> Result<Items, Fault> {
        machine.deep_copy(items)
    }
}
