//! Tables of plain keys. See `prelude/collections/numbering.rdd`.

use crate::{
    fault::Fault,
    ir::Type,
    runtime::{IfAbsent, Items, Machine, abi::Handle},
};

builtins! {
    /// An empty table for keys like these.
    fn Runtime::new_key_table(machine: &mut Machine, like: Items, expected: usize) -> Result<Handle, Fault> {
        machine.new_key_table(like.item(), expected)
    }

    /// Says which array the table's numbers will be looked up in.
    fn Runtime::fetch_beside(machine: &mut Machine, table: Handle, items: Items) -> Result<(), Fault> {
        machine.fetch_beside(table, items)
    }

    /// Writes the number of each pair's key, or -1 if it has none. Gives how many keys the table has, and its bytes.
    fn Runtime::number_keys(
        machine: &mut Machine,
        table: Handle,
        pairs: Items,
        adds: bool,
        numbers: &mut [i64],
    ) -> Result<(usize, usize), Fault> {
        machine.number_keys(table, pairs, if adds { IfAbsent::Add } else { IfAbsent::Leave }, numbers)
    }

    /// The keys from one number until another.
    fn Runtime::numbered_keys(
        machine: &mut Machine,
        key: Type,
        table: Handle,
        from: usize,
        until: usize,
    ) -> Result<Items, Fault> {
        machine.numbered_keys(table, key, from..until)
    }
}
