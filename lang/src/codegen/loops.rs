//! Keeps what was computed before a loop from being computed inside it.
//!
//! Cranelift moves pure arithmetic to its first use, and does not move it back out of a loop if a constant is among
//! its operands. So a factor such as `1 / (1 + x)` would be divided again in every round.

use std::collections::HashSet;

use cranelift_codegen::{
    cursor::{Cursor, FuncCursor},
    ir::{Block, Inst, InstBuilder, StackSlotData, StackSlotKind, Value, types},
};

use super::{emitter::Emitter, value::Val};

pub(super) struct OpenLoop {
    /// The jump into the loop.
    entrance: Inst,
    /// Values with lower numbers were made before it.
    first_value: usize,
    pinned: HashSet<Value>,
}

impl Emitter<'_> {
    /// Jumps to the header of a loop, and goes on there.
    pub fn open_loop(&mut self, header: Block, args: &[Value]) {
        self.jump(header, args);
        let (before, func) = (self.builder.current_block().expect("the jump is in one"), &self.builder.func);
        let entrance = func.layout.last_inst(before).expect("it ends with the jump");
        self.loops.push(OpenLoop { entrance, first_value: func.dfg.num_values(), pinned: HashSet::new() });
        self.builder.switch_to_block(header);
    }

    /// Gives a number that is about to be used a first use, a store, ahead of the loops that it was made before.
    pub fn keep_out_of_loops(&mut self, value: &Val) {
        let &Val::Word(word) = value else { return };
        let Some(outermost) = self.loops.iter_mut().find(|open| (word.as_u32() as usize) < open.first_value) else {
            return;
        };
        let func = &mut *self.builder.func;
        let is_arithmetic = func
            .dfg
            .value_def(word)
            .inst()
            .is_some_and(|inst| !func.dfg.inst_args(inst).is_empty() && !func.dfg.insts[inst].opcode().can_load());
        if is_arithmetic && outermost.pinned.insert(word) {
            let slot = func.create_sized_stack_slot(StackSlotData::new(StackSlotKind::ExplicitSlot, 8, 3));
            FuncCursor::new(func).at_inst(outermost.entrance).ins().stack_store(types::I64, word, slot, 0);
        }
    }
}
