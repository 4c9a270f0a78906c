//! Arrays, cells and dynamic values. Every access is checked.

use cranelift_codegen::ir::{InstBuilder, Value, condcodes::IntCC, types};

use super::{
    emitter::{Emitter, MEMORY},
    value::{Site, Val, word_types},
};
use crate::{
    ir::{Kind, Layout, MemoryOp, Type},
    runtime::routines::{self, Problem},
};

impl Emitter<'_> {
    /// `first` is the type of the first argument, and `ty` that of the result.
    pub fn memory(&mut self, op: MemoryOp, args: &[Val], first: Option<Type>, ty: Type, site: Site) -> Val {
        let item_of = |container: Option<Type>| container.and_then(Type::item).expect("the verifier saw a container");
        match (op, args) {
            (MemoryOp::NewArray, [length]) => {
                let negative = self.builder.ins().icmp_imm_s(IntCC::SignedLessThan, length.word(), 0);
                self.fail_if(negative, Problem::NegativeLength, &[length.word()]);
                self.new_array(item_of(Some(ty)), length.word())
            }
            (MemoryOp::Length | MemoryOp::ByteLength, [array]) => Val::Word(self.words(array)[1]),
            (MemoryOp::Byte, [text, offset]) => {
                let words = self.words(text);
                self.check_index(offset.word(), words[1]);
                let address = self.builder.ins().iadd(words[0], offset.word());
                Val::Word(self.builder.ins().uload8(types::I64, MEMORY, address, 0))
            }
            (MemoryOp::Get, [columns, index])
                if first.is_some_and(|first| matches!(first.kind, Kind::Columns(_)))
                    && let Some(record) = self.record_of_columns(columns, index.word(), ty) =>
            {
                record
            }
            (MemoryOp::Get, [array, index]) => self.field_of_split(array, index.word()).unwrap_or_else(|| {
                let address = self.item_address(array, index.word(), ty);
                self.load(address, 0, ty)
            }),
            (MemoryOp::Set, [array, index, value]) => {
                let (address, owner) = (self.item_address(array, index.word(), item_of(first)), self.words(array)[2]);
                self.fail_if_zero(owner, Problem::ReadOnly);
                self.store(address, 0, value);
                Val::unit()
            }
            (MemoryOp::Slice, [array, from, until]) => self.slice(array, from.word(), until.word(), item_of(first)),
            (MemoryOp::NewCell, [value]) if self.demands.may_be_symbolic(site) => {
                let variables = word_types(item_of(Some(ty))).map(|word| self.builder.declare_var(word)).collect();
                let cell = Val::Cell(site, variables);
                self.assign(&cell, value);
                cell
            }
            (MemoryOp::NewCell, [value]) => {
                let writable = self.int(1);
                Val::Word(self.new_tagged(writable, value, item_of(Some(ty))))
            }
            (MemoryOp::Load, [Val::Cell(_, variables)]) => {
                Val::assemble(ty, &mut variables.iter().map(|&variable| self.builder.use_var(variable)))
            }
            (MemoryOp::Load, [cell]) => {
                let address = self.dereference(cell);
                self.load(address, 1, ty)
            }
            (MemoryOp::Store, [cell, value]) => {
                self.assign(cell, value);
                Val::unit()
            }
            (MemoryOp::Box, [value]) => {
                let held = first.expect("there is an argument");
                let tag = self.address_of(held.info());
                Val::Word(self.new_tagged(tag, value, held))
            }
            (MemoryOp::Unbox, [dynamic]) => {
                let (address, wanted) = (self.dereference(dynamic), self.address_of(ty.info()));
                let tag = self.builder.ins().load(types::I64, MEMORY, address, 0);
                let differs = self.builder.ins().icmp(IntCC::NotEqual, tag, wanted);
                self.fail_if(differs, Problem::OtherType, &[]);
                self.load(address, 1, ty)
            }
            _ => unreachable!("the verifier counted the arguments"),
        }
    }

    fn assign(&mut self, cell: &Val, value: &Val) {
        let words = self.words(value);
        if let Val::Cell(_, variables) = cell {
            return variables.iter().zip(words).for_each(|(&variable, word)| self.builder.def_var(variable, word));
        }
        let address = self.dereference(cell);
        let writable = self.builder.ins().load(types::I64, MEMORY, address, 0);
        self.fail_if_zero(writable, Problem::ReadOnly);
        self.store_words(address, 1, &words);
    }

    /// The address that a reference holds, checked not to be null.
    pub fn dereference(&mut self, reference: &Val) -> Value {
        let address = self.words(reference)[0];
        self.fail_if_zero(address, Problem::UnsetReference);
        address
    }

    pub fn fail_if_zero(&mut self, word: Value, problem: Problem) {
        if self.constant(word).is_none_or(|known| known == 0) {
            let is_zero = self.builder.ins().icmp_imm_s(IntCC::Equal, word, 0);
            self.fail_if(is_zero, problem, &[]);
        }
    }

    pub fn check_index(&mut self, index: Value, length: Value) {
        if self.is_counted_below(index, length) {
            return;
        }
        let outside = self.builder.ins().icmp(IntCC::UnsignedGreaterThanOrEqual, index, length);
        self.fail_if(outside, Problem::Index, &[index, length]);
    }

    pub fn item_address(&mut self, array: &Val, index: Value, item: Type) -> Value {
        let words = self.words(array);
        self.check_index(index, words[1]);
        self.advance(words[0], index, item)
    }

    fn advance(&mut self, address: Value, count: Value, item: Type) -> Value {
        self.scaled_sum(address, count, item.width() * 8)
    }

    pub fn scaled_sum(&mut self, address: Value, count: Value, bytes: usize) -> Value {
        let offset = self.builder.ins().imul_imm_u(count, bytes as i64);
        self.builder.ins().iadd(address, offset)
    }

    fn slice(&mut self, array: &Val, from: Value, until: Value, item: Type) -> Val {
        let words = self.words(array);
        for (lower, upper) in [(until, words[1]), (from, until)] {
            let reversed = self.builder.ins().icmp(IntCC::UnsignedGreaterThan, lower, upper);
            self.fail_if(reversed, Problem::Slice, &[from, until]);
        }
        Val::of_words(&[self.advance(words[0], from, item), self.builder.ins().isub(until, from), words[2]])
    }

    pub fn new_array(&mut self, item: Type, length: Value) -> Val {
        Val::of_words(&[self.allocate(item.layout, length), length, self.int(1)])
    }

    /// A new object of one word and then a value.
    pub fn new_tagged(&mut self, tag: Value, value: &Val, ty: Type) -> Value {
        let (words, one) = ([vec![tag], self.words(value)].concat(), self.int(1));
        let address = self.allocate(ty.tagged().layout, one);
        self.store_words(address, 0, &words);
        address
    }

    fn allocate(&mut self, layout: &'static Layout, count: Value) -> Value {
        let (allocate, layout) = (self.routine(routines::allocate), self.address_of(layout));
        self.call_address(allocate, layout, &[Val::Word(count)], Type::new(Kind::Int)).word()
    }
}
