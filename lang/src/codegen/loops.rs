//! Keeps what was computed before a loop from being computed inside it.
//!
//! Cranelift moves pure arithmetic to its first use, and does not move it back out of a loop if a constant is among
//! its operands. So a factor such as `1 / (1 + x)` would be divided again in every round.

use std::{collections::HashSet, rc::Rc};

use cranelift_codegen::{
    cursor::{Cursor, FuncCursor},
    ir::{Block, Inst, InstBuilder, StackSlotData, StackSlotKind, Value, types},
};

use super::{emitter::Emitter, tabulate::Unmade, value::Val};
use crate::ir::{Kind, Type};

pub(super) struct OpenLoop {
    /// The jump into the loop.
    entrance: Inst,
    /// Values with lower numbers were made before it.
    pub first_value: usize,
    pinned: HashSet<Value>,
    /// The arrays from before it that are read in it.
    pub unmade: Vec<Rc<Unmade>>,
}

impl Emitter<'_> {
    /// Jumps to the header of a loop, and goes on there.
    pub fn open_loop(&mut self, header: Block, args: &[Value]) {
        self.jump(header, args);
        let (before, func) = (self.builder.current_block().expect("the jump is in one"), &self.builder.func);
        let entrance = func.layout.last_inst(before).expect("it ends with the jump");
        self.loops.push(OpenLoop {
            entrance,
            first_value: func.dfg.num_values(),
            pinned: HashSet::new(),
            unmade: Vec::new(),
        });
        self.tally.detours += 1;
        self.builder.switch_to_block(header);
    }

    pub fn close_loop(&mut self) {
        let closed = self.loops.pop().expect("a loop is open");
        self.review_reads(&closed.unmade);
    }

    /// A value that is about to be used. A record is left alone, as only some of its fields may be.
    pub fn kept_out_of_loops(&mut self, value: Val, ty: Type) -> Val {
        match (&value, &ty.kind) {
            (Val::Word(word), _) => self.keep_out_of_loops(*word),
            (Val::Parts(words), Kind::String | Kind::Array(_)) => {
                words[..2].iter().for_each(|word| self.keep_out_of_loops(word.word()));
            }
            _ => {}
        }
        value
    }

    /// Gives a word a first use, a store, ahead of the loops that it was made before.
    fn keep_out_of_loops(&mut self, word: Value) {
        let Some(outermost) = self.loops.iter_mut().find(|open| (word.as_u32() as usize) < open.first_value) else {
            return;
        };
        let func = &mut *self.builder.func;
        let may_move = func.dfg.value_def(word).inst().is_some_and(|inst| {
            let is_fixed_load = func.dfg.insts[inst].memflags_data(&func.dfg).is_some_and(|flags| !flags.can_move());
            !func.dfg.inst_args(inst).is_empty() && !is_fixed_load
        });
        if may_move && outermost.pinned.insert(word) {
            let slot = func.create_sized_stack_slot(StackSlotData::new(StackSlotKind::ExplicitSlot, 8, 3));
            FuncCursor::new(func).at_inst(outermost.entrance).ins().stack_store(types::I64, word, slot, 0);
        }
    }
}
