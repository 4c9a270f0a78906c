//! Arrays, cells and dynamic values. Every access is checked.

use std::mem::offset_of;

use cranelift_codegen::ir::{Block, InstBuilder, Value, condcodes::IntCC, types};

use super::{
    emitter::{Emitter, MEMORY},
    flow::Flow,
    value::{Site, Val, word_types},
};
use crate::{
    ir::{Kind, Layout, MemoryOp, Type},
    runtime::{
        Control, MAX_EXACT_WORDS, Pool,
        routines::{self, Problem},
    },
};

impl Emitter<'_> {
    /// `first` is the type of the first argument, and `ty` that of the result.
    pub fn memory(&mut self, op: MemoryOp, args: &[Val], first: Option<Type>, ty: Type, site: Site) -> Val {
        let item_of = |container: Option<Type>| container.and_then(Type::item).expect("the verifier saw a container");
        match (op, args) {
            (MemoryOp::NewArray | MemoryOp::Tabulate, [length, function @ ..]) => {
                let (length, zero) = (length.word(), self.int(0));
                let negative = self.compare(IntCC::SignedLessThan, length, zero);
                if !self.is_not_negative(length) {
                    self.fail_if(negative, Problem::NegativeLength, &[length]);
                }
                match function {
                    [function] => self.tabulate(length, function.clone(), item_of(Some(ty)), site),
                    _ => self.new_array(item_of(Some(ty)), length),
                }
            }
            (MemoryOp::Length, [Val::Unmade(array)]) => Val::Word(array.length),
            (MemoryOp::Get, [Val::Unmade(array), index]) => self.unmade_item(array, index.word(), ty),
            (MemoryOp::Length | MemoryOp::ByteLength, [array]) => {
                let length = self.words(array)[1];
                self.note_length(length, first.and_then(Type::item));
                Val::Word(length)
            }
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
                let lane = (ty.kind == Kind::Double).then(|| self.load_lane(array, index.word(), address)).flatten();
                lane.map_or_else(|| self.load(address, 0, ty), Val::Word)
            }),
            (MemoryOp::Set, [array, index, value]) => {
                let (address, owner) = (self.item_address(array, index.word(), item_of(first)), self.words(array)[2]);
                self.fail_if_zero(owner, Problem::ReadOnly);
                let start = self.words(array)[0];
                self.store_item(start, index.word(), address, value, false);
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
                let cell = self.new_tagged(writable, value, item_of(Some(ty)));
                self.own_cells.insert(cell);
                Val::Word(cell)
            }
            (MemoryOp::Load, [Val::Cell(_, variables)]) => {
                self.tally.variables += 1;
                Val::assemble(ty, &mut variables.iter().map(|&variable| self.builder.use_var(variable)))
            }
            (MemoryOp::Load, [cell]) => {
                self.tally.variables += 1;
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
            self.tally.variables += 1;
            return variables.iter().zip(words).for_each(|(&variable, word)| self.builder.def_var(variable, word));
        }
        let address = self.dereference(cell);
        if !self.own_cells.contains(&address) {
            let writable = self.builder.ins().load(types::I64, MEMORY, address, 0);
            self.fail_if_zero(writable, Problem::ReadOnly);
        }
        self.store_words(address, 1, &words);
        self.tally.writes += 1;
    }

    /// The address that a reference holds, checked not to be null.
    pub fn dereference(&mut self, reference: &Val) -> Value {
        let address = self.words(reference)[0];
        if !self.own_cells.contains(&address) {
            self.fail_if_zero(address, Problem::UnsetReference);
        }
        address
    }

    pub fn fail_if_zero(&mut self, word: Value, problem: Problem) {
        if self.constant(word).is_none_or(|known| known == 0) && !self.is_counted_on(word) {
            let is_zero = self.builder.ins().icmp_imm_s(IntCC::Equal, word, 0);
            self.fail_if(is_zero, problem, &[]);
        }
    }

    pub fn check_index(&mut self, index: Value, length: Value) {
        if self.is_in_bounds(index, length) || self.is_counted_below(index, length) {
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

    pub fn advance(&mut self, address: Value, count: Value, item: Type) -> Value {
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
        let address = self.allocate(item.layout, length);
        // A value of its own, as what is known of a length must not be taken to hold where no array was made.
        let length = if self.constant(length).is_some() { length } else { self.builder.ins().iadd_imm_s(length, 0) };
        Val::of_words(&[address, length, self.int(1)])
    }

    /// A new object of one word and then a value.
    pub fn new_tagged(&mut self, tag: Value, value: &Val, ty: Type) -> Value {
        let (words, one) = ([vec![tag], self.words(value)].concat(), self.int(1));
        let address = self.allocate(ty.tagged().layout, one);
        self.store_words(address, 0, &words);
        address
    }

    fn allocate(&mut self, layout: &'static Layout, count: Value) -> Value {
        let by_call = |emitter: &mut Self| {
            let (routine, layout) = (emitter.routine(routines::allocate), emitter.address_of(layout));
            let io = emitter.outgoing(&[count], 1);
            emitter.invoke_unseen(routine, layout, io);
            Flow::Value(emitter.load(io, 0, Type::new(Kind::Int)))
        };
        self.tally.allocations += 1;
        self.tally.detours += usize::from(!self.cold);
        let flow = if self.is_hot() && (1..=MAX_EXACT_WORDS).contains(&layout.width) {
            let otherwise = self.new_block();
            let address = self.take_from_pool(layout, count, otherwise);
            self.or_else(Val::Word(address), otherwise, by_call)
        } else {
            by_call(self)
        };
        self.join(flow, Type::new(Kind::Int)).expect("it goes on").word()
    }

    /// Goes to `otherwise` if the object is empty or large, or its pool has no room.
    fn take_from_pool(&mut self, layout: &Layout, count: Value, otherwise: Block) -> Value {
        let fewer = self.sum(count, -1);
        let is_small =
            self.builder.ins().icmp_imm_u(IntCC::UnsignedLessThan, fewer, (MAX_EXACT_WORDS / layout.width) as i64);
        self.require(is_small, otherwise);
        let first = self.int(Pool::first_for(layout) as i64);
        let (index, pool_count) =
            (self.scaled_sum(first, count, layout.width), self.load_control(offset_of!(Control, pool_count)));
        let exists = self.builder.ins().icmp(IntCC::UnsignedLessThan, index, pool_count);
        self.require(exists, otherwise);
        let pools = self.load_control(offset_of!(Control, pools));
        let pool = self.scaled_sum(pools, index, size_of::<Pool>());
        let [next, end] = [offset_of!(Pool, next), offset_of!(Pool, end)]
            .map(|field| self.builder.ins().load(types::I64, MEMORY, pool, field as i32));
        let has_room = self.builder.ins().icmp(IntCC::NotEqual, next, end);
        self.require(has_room, otherwise);
        let after = self.scaled_sum(next, count, layout.width * 8);
        self.builder.ins().store(MEMORY, after, pool, offset_of!(Pool, next) as i32);
        next
    }
}
