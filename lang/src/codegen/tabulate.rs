//! Arrays whose items a function gives, as for `map` and `zip`.
//!
//! If the function only computes, the array stays symbolic and each item is worked out where it is read. So
//! `a.zip(b).map(…).sum` is one loop that allocates nothing. That gives the same items as long as nothing is written to
//! memory between the making of the array and the reading.

use std::rc::Rc;

use cranelift_codegen::ir::{InstBuilder, TrapCode, Value, types};

use super::{
    emitter::Emitter,
    value::{Site, Val},
};
use crate::ir::{ScalarOp, Type};

/// A longer function is not worth working out twice for an item that is read twice.
const MAX_ITEM_INSTRUCTIONS: usize = 60;

pub(super) struct Unmade {
    pub site: Site,
    pub length: Value,
    function: Val,
    /// How many writes and how many values had been emitted when it was due.
    writes: usize,
    values: usize,
}

impl Emitter<'_> {
    /// `length` is not negative.
    pub fn tabulate(&mut self, length: Value, function: Val, item: Type, site: Site) -> Val {
        if self.is_hot() && self.demands.may_be_symbolic(site) {
            let unmade = Unmade {
                site,
                length,
                function: function.clone(),
                writes: self.tally.writes,
                values: self.builder.func.dfg.num_values(),
            };
            if self.only_computes(&unmade, item) {
                return Val::Unmade(Rc::new(unmade));
            }
            self.demands.rule_out(site);
        }
        let (array, counter, zero) = (self.new_array(item, length), self.builder.declare_var(types::I64), self.int(0));
        self.builder.def_var(counter, zero);
        let bound = array.parts()[1].word();
        self.note_length(bound, Some(item));
        self.count(counter, ScalarOp::WrappingAdd, bound, false, &mut |emitter, index| {
            let value = emitter.item_at(&function, index, length, item, site)?;
            let address = emitter.advance(array.parts()[0].word(), index, item);
            emitter.store_item(array.parts()[0].word(), index, address, &value, true);
            Some(())
        });
        array
    }

    pub fn unmade_item(&mut self, array: &Rc<Unmade>, index: Value, item: Type) -> Val {
        self.check_index(index, array.length);
        let earlier_loops = self.loops.partition_point(|open| open.first_value < array.values);
        match &mut self.loops[earlier_loops..] {
            [] if array.writes == self.tally.writes => {}
            [open] => open.unmade.push(array.clone()),
            // In a loop within a loop, each item would be worked out again and again.
            _ => self.demands.make_real(array.site),
        }
        self.item_at(&array.function, index, array.length, item, array.site).expect("it only computes")
    }

    /// A write later in a loop comes before the reads of its next round.
    pub fn review_reads(&mut self, arrays: &[Rc<Unmade>]) {
        let stale = arrays.iter().filter(|array| array.writes != self.tally.writes);
        stale.for_each(|array| self.demands.make_real(array.site));
    }

    fn item_at(&mut self, function: &Val, index: Value, length: Value, item: Type, site: Site) -> Option<Val> {
        self.in_bounds.push((index, length));
        let flow = self.apply(function.clone(), vec![Val::Word(index)], item, site, false);
        self.in_bounds.pop();
        self.join(flow, item)
    }

    /// Whether an item is short to work out, cannot fail, and depends on no variable. It is emitted where control
    /// never comes, to find out.
    fn only_computes(&mut self, array: &Unmade, item: Type) -> bool {
        let (trial, next) = (self.builder.create_block(), self.new_block());
        self.jump(next, &[]);
        let index = self.builder.append_block_param(trial, types::I64);
        self.enter(trial);
        let (earlier, first_instruction) = (self.tally, self.builder.func.dfg.num_insts());
        let counting = self.counting.take();
        self.open_handler();
        let ends = self.item_at(&array.function, index, array.length, item, array.site).is_some();
        let is_short = self.builder.func.dfg.num_insts() - first_instruction <= MAX_ITEM_INSTRUCTIONS;
        if ends {
            self.builder.ins().trap(TrapCode::unwrap_user(1));
        }
        let can_fail = self.enter_handler();
        if can_fail {
            self.builder.ins().trap(TrapCode::unwrap_user(1));
        }
        let is_pure = (self.tally.writes, self.tally.variables) == (earlier.writes, earlier.variables);
        (self.tally, self.counting) = (earlier, counting);
        self.enter(next);
        ends && is_short && is_pure && !can_fail
    }
}
