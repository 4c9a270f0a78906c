//! Arithmetic, comparisons and conversions. Nothing here can trap.

use cranelift_codegen::ir::{
    InstBuilder, MemFlagsData, Value,
    condcodes::{FloatCC, IntCC},
    types,
};

use super::{emitter::Emitter, value::Val};
use crate::{
    ir::{Comparison, Kind, ScalarOp, Type},
    runtime::routines::Problem,
};

impl Emitter<'_> {
    pub fn scalar(&mut self, op: ScalarOp, args: &[Val], operand: Type, result: Type) -> Value {
        let (left, right) = (args[0].word(), args[args.len() - 1].word());
        if operand.kind == Kind::Double {
            self.tally.doubles += 1;
            return self.compute_lane(op, left, right).unwrap_or_else(|| self.floating(op, left, right));
        }
        match (op, self.constant(left), self.constant(right)) {
            (ScalarOp::Compare(comparison), ..) => return self.compare(conditions(comparison).0, left, right),
            (ScalarOp::Add | ScalarOp::WrappingAdd, Some(0), _) => return right,
            (ScalarOp::Greatest, _, Some(0)) if self.is_not_negative(left) => return left,
            (ScalarOp::Add | ScalarOp::WrappingAdd | ScalarOp::Subtract, _, Some(0))
            | (ScalarOp::WrappingMultiply, _, Some(1)) => return left,
            _ => {}
        }
        if let (ScalarOp::Add | ScalarOp::Subtract, Some(1..)) = (op, self.constant(right)) {
            return self.step(op, left, right);
        }
        let ins = self.builder.ins();
        let (value, overflowed) = match op {
            ScalarOp::Add => ins.sadd_overflow(left, right),
            ScalarOp::Subtract => ins.ssub_overflow(left, right),
            ScalarOp::Multiply => ins.smul_overflow(left, right),
            ScalarOp::Negate => {
                let zero = self.int(0);
                self.builder.ins().ssub_overflow(zero, left)
            }
            ScalarOp::Divide | ScalarOp::Remainder => return self.divide(op, left, right),
            ScalarOp::WrappingAdd => return ins.iadd(left, right),
            ScalarOp::WrappingSubtract => return ins.isub(left, right),
            ScalarOp::WrappingMultiply => return ins.imul(left, right),
            ScalarOp::MultiplyHigh => return ins.umulhi(left, right),
            ScalarOp::ReverseBytes => return ins.bswap(left),
            ScalarOp::And => return ins.band(left, right),
            ScalarOp::Or => return ins.bor(left, right),
            ScalarOp::Xor => return ins.bxor(left, right),
            ScalarOp::Not if operand.kind == Kind::Bool => return ins.icmp_imm_s(IntCC::Equal, left, 0),
            ScalarOp::Not => return ins.bnot(left),
            ScalarOp::ShiftLeft => return ins.ishl(left, right),
            ScalarOp::ShiftRight => return ins.sshr(left, right),
            ScalarOp::ShiftRightUnsigned => return ins.ushr(left, right),
            ScalarOp::Least => return ins.smin(left, right),
            ScalarOp::Greatest => return ins.smax(left, right),
            ScalarOp::Convert if result.kind == Kind::Double => return ins.fcvt_from_sint(types::F64, left),
            ScalarOp::Convert if result.kind == Kind::Char => return self.character(left),
            ScalarOp::Convert if operand.kind == Kind::Bool => return ins.uextend(types::I64, left),
            ScalarOp::Convert => return left,
            ScalarOp::SquareRoot | ScalarOp::Absolute | ScalarOp::Floor | ScalarOp::Bits | ScalarOp::Compare(_) => {
                unreachable!("these were dealt with above")
            }
        };
        self.fail_if(overflowed, Problem::Overflow, &[]);
        value
    }

    /// Adds or subtracts a positive number. One comparison tells an overflow, which is cheaper than the flag.
    fn step(&mut self, op: ScalarOp, start: Value, distance: Value) -> Value {
        let (end, wrong_way) = match op {
            ScalarOp::Add => (self.builder.ins().iadd(start, distance), IntCC::SignedLessThan),
            _ => (self.builder.ins().isub(start, distance), IntCC::SignedGreaterThan),
        };
        let overflowed = self.builder.ins().icmp(wrong_way, end, start);
        self.fail_if(overflowed, Problem::Overflow, &[]);
        end
    }

    pub fn floating(&mut self, op: ScalarOp, left: Value, right: Value) -> Value {
        let ins = self.builder.ins();
        match op {
            ScalarOp::Add => ins.fadd(left, right),
            ScalarOp::Subtract => ins.fsub(left, right),
            ScalarOp::Multiply => ins.fmul(left, right),
            ScalarOp::Divide => ins.fdiv(left, right),
            ScalarOp::Negate => ins.fneg(left),
            ScalarOp::SquareRoot => ins.sqrt(left),
            ScalarOp::Absolute => ins.fabs(left),
            ScalarOp::Floor => ins.floor(left),
            ScalarOp::Compare(comparison) => ins.fcmp(conditions(comparison).1, left, right),
            ScalarOp::Convert => ins.fcvt_to_sint_sat(types::I64, left),
            ScalarOp::Bits => ins.bitcast(types::I64, MemFlagsData::new(), left),
            _ => unreachable!("the verifier saw an Int here"),
        }
    }

    fn divide(&mut self, op: ScalarOp, dividend: Value, divisor: Value) -> Value {
        self.fail_if_zero(divisor, Problem::DivisionByZero);
        if op == ScalarOp::Remainder {
            return self.builder.ins().srem(dividend, divisor);
        }
        if self.constant(divisor).is_none_or(|known| known == -1) {
            let is_least = self.builder.ins().icmp_imm_s(IntCC::Equal, dividend, i64::MIN);
            let by_minus_one = self.builder.ins().icmp_imm_s(IntCC::Equal, divisor, -1);
            let overflows = self.builder.ins().band(is_least, by_minus_one);
            self.fail_if(overflows, Problem::Overflow, &[]);
        }
        self.builder.ins().sdiv(dividend, divisor)
    }

    fn character(&mut self, code: Value) -> Value {
        let too_large = self.builder.ins().icmp_imm_u(IntCC::UnsignedGreaterThan, code, i64::from(char::MAX as u32));
        let block_start = self.builder.ins().band_imm_s(code, !0x7ff);
        let is_surrogate = self.builder.ins().icmp_imm_u(IntCC::Equal, block_start, 0xd800);
        let invalid = self.builder.ins().bor(too_large, is_surrogate);
        self.fail_if(invalid, Problem::NotACharacter, &[code]);
        code
    }
}

fn conditions(comparison: Comparison) -> (IntCC, FloatCC) {
    match comparison {
        Comparison::Equal => (IntCC::Equal, FloatCC::Equal),
        Comparison::NotEqual => (IntCC::NotEqual, FloatCC::NotEqual),
        Comparison::Less => (IntCC::SignedLessThan, FloatCC::LessThan),
        Comparison::LessOrEqual => (IntCC::SignedLessThanOrEqual, FloatCC::LessThanOrEqual),
        Comparison::Greater => (IntCC::SignedGreaterThan, FloatCC::GreaterThan),
        Comparison::GreaterOrEqual => (IntCC::SignedGreaterThanOrEqual, FloatCC::GreaterThanOrEqual),
    }
}
