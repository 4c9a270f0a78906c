//! What is known of integers while code is emitted. Cranelift finds some of it too, but only after the checks and the
//! branches that depend on it have been laid down.

use cranelift_codegen::ir::{InstBuilder, InstructionData, Opcode, Value, condcodes::IntCC, types};

use super::emitter::Emitter;
use crate::ir::Type;

/// How many minima and maxima are looked through.
const MAX_DEPTH: usize = 6;
/// How many of the latest lengths a value is held against.
const MAX_LENGTHS: usize = 8;

impl Emitter<'_> {
    pub fn constant(&self, value: Value) -> Option<i64> {
        match self.definition(value)? {
            InstructionData::UnaryImm { opcode: Opcode::Iconst, imm } => Some(imm.bits()),
            _ => None,
        }
    }

    pub fn are_same(&self, left: Value, right: Value) -> bool {
        let dfg = &self.builder.func.dfg;
        dfg.resolve_aliases(left) == dfg.resolve_aliases(right)
            || self.constant(left).is_some_and(|known| self.constant(right) == Some(known))
    }

    /// Whether `value` is known to be no more than `other`, or else no more than zero.
    pub fn is_at_most(&self, value: Value, other: Value) -> bool {
        self.is_at_most_within(value, other, MAX_DEPTH)
    }

    fn is_at_most_within(&self, value: Value, other: Value, depth: usize) -> bool {
        let holds = |part: Value| depth > 0 && self.is_at_most_within(part, other, depth - 1);
        self.are_same(value, other)
            || self.constant(value) == Some(0)
            || match self.definition(value) {
                Some(InstructionData::Binary { opcode: Opcode::Smin, args }) => args.into_iter().any(holds),
                Some(InstructionData::Binary { opcode: Opcode::Smax, args }) => args.into_iter().all(holds),
                _ => false,
            }
    }

    /// Notes the length of a string, or of an array of `item`s. Items that take no room can be any number.
    pub fn note_length(&mut self, length: Value, item: Option<Type>) {
        if item.is_none_or(|item| item.width() > 0) && self.constant(length).is_none() {
            self.array_lengths.push(length);
        }
    }

    pub fn is_not_negative(&self, value: Value) -> bool {
        let is_length =
            |value| self.array_lengths.iter().rev().take(MAX_LENGTHS).any(|&length| self.are_same(length, value));
        let is_plainly = |value| is_length(value) || self.constant(value).is_some_and(|known| known >= 0);
        match self.definition(value) {
            Some(InstructionData::Binary { opcode: Opcode::Smin, args }) => args.into_iter().all(is_plainly),
            Some(InstructionData::Binary { opcode: Opcode::Smax, args }) => args.into_iter().any(is_plainly),
            _ => is_plainly(value),
        }
    }

    /// Whether `value` is known to be no more than the length of something that is in memory.
    pub fn is_array_length(&self, value: Value) -> bool {
        self.array_lengths.iter().rev().take(MAX_LENGTHS).any(|&length| self.is_at_most(value, length))
    }

    /// Whether `index` is known to be from zero until `length`.
    pub fn is_in_bounds(&self, index: Value, length: Value) -> bool {
        self.in_bounds.iter().any(|&(own, bound)| self.are_same(own, index) && self.is_at_most(bound, length))
            || matches!((self.constant(index), self.constant(length)), (Some(index), Some(length)) if (0..length).contains(&index))
    }

    /// It wraps around.
    pub fn sum(&mut self, value: Value, step: i64) -> Value {
        match self.constant(value) {
            Some(known) => self.int(known.wrapping_add(step)),
            None => self.builder.ins().iadd_imm_s(value, step),
        }
    }

    pub fn compare(&mut self, condition: IntCC, left: Value, right: Value) -> Value {
        let order = self.constant(left).zip(self.constant(right)).map(|(left, right)| left.cmp(&right));
        let known = match (order, condition) {
            (Some(order), IntCC::Equal) => order.is_eq(),
            (Some(order), IntCC::NotEqual) => order.is_ne(),
            (Some(order), IntCC::SignedLessThan) => order.is_lt(),
            (Some(order), IntCC::SignedLessThanOrEqual) => order.is_le(),
            (Some(order), IntCC::SignedGreaterThan) => order.is_gt(),
            (Some(order), IntCC::SignedGreaterThanOrEqual) => order.is_ge(),
            _ => return self.builder.ins().icmp(condition, left, right),
        };
        self.builder.ins().iconst(types::I8, i64::from(known))
    }

    pub fn definition(&self, value: Value) -> Option<InstructionData> {
        let dfg = &self.builder.func.dfg;
        Some(dfg.insts[dfg.value_def(dfg.resolve_aliases(value)).inst()?])
    }
}
