//! Arithmetic on two neighbouring `Double`s at once, in a loop that is written out.
//!
//! The rounds are emitted one by one as ever. But an even round loads its neighbour's items too, and computes on
//! both, so the odd round finds its results made. Each is what it would be alone, as no sum changes its order.

use std::collections::HashMap;

use cranelift_codegen::ir::{InstBuilder, InstructionData, Opcode, Value, types};

use super::{emitter::Emitter, shortcuts::UNALIGNED, value::Val};
use crate::ir::ScalarOp;

/// What two rounds share.
#[derive(Default)]
pub(super) struct Lanes {
    /// 0 in an even round, and 1 in the next.
    pub lane: u8,
    /// By the address of their array.
    loaded: HashMap<Value, Value>,
    computed: HashMap<(ScalarOp, Operand, Operand), Value>,
    /// The array that the even round has stored an item of, and the vector whose half that was.
    stored: Option<(Value, Option<Value>)>,
    /// How many writes had been emitted when `loaded` was last right.
    writes: usize,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Operand {
    Both(Value),
    /// A number that is the same in every round.
    Fixed(Value),
}

impl Lanes {
    pub fn new(lane: u8, writes: usize) -> Self {
        Self { lane, writes, ..Self::default() }
    }
}

impl Emitter<'_> {
    /// The item at `index` and `address`, if that is the round's.
    pub fn load_lane(&mut self, array: &Val, index: Value, address: Value) -> Option<Value> {
        let words = self.words(array);
        let (start, writes) = (self.fixed_array(words[0], index)?, self.tally.writes);
        // This vouches for the neighbour too.
        self.is_counted_below(index, words[1]).then_some(())?;
        let lanes = self.counting.as_mut()?.lanes.as_mut()?;
        if lanes.writes != writes {
            *lanes = Lanes::new(lanes.lane, writes);
        }
        // After a store, only the second half of what was loaded before it still holds.
        if lanes.lane == 0 && lanes.stored.is_some() {
            return None;
        }
        if lanes.lane == 0 {
            lanes.loaded.entry(start).or_insert_with(|| self.builder.ins().load(types::F64X2, UNALIGNED, address, 0));
        }
        Some(self.builder.ins().extractlane(*lanes.loaded.get(&start)?, lanes.lane))
    }

    /// Stores the item at `index` of the array at `start`. If the array `is_new`, nothing has read it.
    pub fn store_item(&mut self, start: Value, index: Value, address: Value, item: &Val, is_new: bool) {
        let earlier_writes = self.tally.writes;
        self.tally.writes += usize::from(!is_new);
        let both = if let Val::Word(word) = item {
            self.pair_stores(start, index, *word, is_new, earlier_writes)
        } else {
            None
        };
        match both {
            // A later load of both halves would have to wait for two stores.
            Some(both) => _ = self.builder.ins().store(UNALIGNED, both, address, -8),
            None => self.store(address, 0, item),
        }
    }

    /// Gives a vector if the round before has stored its first half, and `word` is its second.
    fn pair_stores(
        &mut self,
        start: Value,
        index: Value,
        word: Value,
        is_new: bool,
        earlier_writes: usize,
    ) -> Option<Value> {
        let (start, operand) = (self.fixed_array(start, index)?, self.operand(word));
        let both = if let Some(Operand::Both(both)) = operand { Some(both) } else { None };
        let counting = self.counting.as_mut()?;
        let lanes = counting.lanes.as_mut().filter(|lanes| lanes.writes == earlier_writes)?;
        if lanes.lane == 1 {
            return both.filter(|_| lanes.stored.take() == Some((start, both)));
        }
        if lanes.stored.is_none() {
            // The store changes no second half, unless another array starts one item before this one.
            let others = lanes.loaded.keys().filter(|&&other| other != start && !is_new);
            counting.not_neighbours.extend(others.map(|&other| (other, start)));
            (lanes.writes, lanes.stored) = (self.tally.writes, Some((start, both)));
        }
        None
    }

    pub fn compute_lane(&mut self, op: ScalarOp, left: Value, right: Value) -> Option<Value> {
        let operands = [self.operand(left)?, self.operand(right)?];
        let is_arithmetic = matches!(op, ScalarOp::Add | ScalarOp::Subtract | ScalarOp::Multiply | ScalarOp::Divide);
        if !is_arithmetic || !operands.iter().any(|operand| matches!(operand, Operand::Both(_))) {
            return None;
        }
        let lanes = self.counting.as_ref()?.lanes.as_ref()?;
        let (key, lane) = ((op, operands[0], operands[1]), lanes.lane);
        let both = lanes.computed.get(&key).copied().unwrap_or_else(|| {
            let [left, right] = operands.map(|operand| match operand {
                Operand::Both(both) => both,
                Operand::Fixed(number) => self.builder.ins().splat(types::F64X2, number),
            });
            self.floating(op, left, right)
        });
        self.counting.as_mut()?.lanes.as_mut()?.computed.insert(key, both);
        Some(self.builder.ins().extractlane(both, lane))
    }

    /// The address of an array that the loop does not change, if `index` is the round's.
    fn fixed_array(&self, start: Value, index: Value) -> Option<Value> {
        let (counting, start) = (self.counting.as_ref()?, self.builder.func.dfg.resolve_aliases(start));
        (self.are_same(index, counting.index) && counting.is_from_before(start)).then_some(start)
    }

    fn operand(&self, value: Value) -> Option<Operand> {
        let counting = self.counting.as_ref()?;
        let (own_lane, value) = (counting.lanes.as_ref()?.lane, self.builder.func.dfg.resolve_aliases(value));
        match self.definition(value) {
            _ if counting.is_from_before(value) => Some(Operand::Fixed(value)),
            Some(InstructionData::BinaryImm8 { opcode: Opcode::Extractlane, arg, imm }) if imm == own_lane => {
                Some(Operand::Both(arg))
            }
            _ => None,
        }
    }
}
