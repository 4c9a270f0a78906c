//! Reads a record from the columns of a batch. See [`Columns`](crate::runtime::Columns) for their table.
//!
//! Batches never change, so each read is pure: Cranelift moves it to where its field is used, or drops it.

use cranelift_codegen::ir::{InstBuilder, MemFlagsData, Value, types};

use super::{
    emitter::{Emitter, MEMORY},
    value::{Val, word_types},
};
use crate::{
    ir::Type,
    runtime::{Flat, OWNER_WORD, columnar_leaves, values_word},
};

const UNCHANGING: MemFlagsData = MEMORY.with_readonly().with_can_move();

impl Emitter<'_> {
    /// The record at `index`, unless records of this type lie in rows.
    pub fn record_of_columns(&mut self, columns: &Val, index: Value, item: Type) -> Option<Val> {
        let leaves = columnar_leaves(item)?;
        let &[address, length] = self.words(columns).as_slice() else { unreachable!("columns are two words") };
        self.check_index(index, length);
        // This read stays where it is. The others depend on it, and so cannot move ahead of the check.
        let table = self.builder.ins().atomic_load(types::I64, MEMORY, address);
        let (word_types, mut words) = (Vec::from_iter(word_types(item)), Vec::new());
        for (leaf, (offset, flat)) in leaves.into_iter().enumerate() {
            let values = self.table_word(table, values_word(leaf));
            let Flat::Span { item_bytes } = flat else {
                let place = self.scaled_sum(values, index, 8);
                words.push(self.builder.ins().load(word_types[offset], UNCHANGING, place, 0));
                continue;
            };
            let offsets = self.table_word(table, values_word(leaf) + 1);
            let place = self.scaled_sum(offsets, index, 4);
            let [start, end] = [0, 4].map(|at| {
                let offset = self.builder.ins().load(types::I32, UNCHANGING, place, at);
                self.builder.ins().uextend(types::I64, offset)
            });
            words.extend([self.scaled_sum(values, start, item_bytes), self.builder.ins().isub(end, start)]);
            words.extend((item_bytes > 1).then(|| self.table_word(table, OWNER_WORD)));
        }
        Some(Val::assemble(item, &mut words.into_iter()))
    }

    fn table_word(&mut self, table: Value, word: usize) -> Value {
        self.builder.ins().load(types::I64, UNCHANGING, table, word as i32 * 8)
    }
}
