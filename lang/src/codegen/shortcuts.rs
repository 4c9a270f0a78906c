//! Faster ways to the results of a few built-ins. None changes a result or hides an error, which the tests check
//! by running the same programs without them.

use std::{mem::offset_of, sync::Arc};

use cranelift_codegen::ir::{InstBuilder, MemFlagsData, StackSlotData, StackSlotKind, Value, condcodes::IntCC, types};

use super::{
    emitter::Emitter,
    flow::Flow,
    value::{Site, Val},
};
use crate::{
    ir::{Kind, Optimization, Type},
    runtime::{Control, SEARCH_SITES, SearchedRange, abi::Routine, routines},
};

/// Longer constants are compared by a call.
const MAX_INLINE_LITERAL: usize = 32;
/// A higher index into the result of `split` builds the whole array.
const MAX_FIELDS: usize = 64;

impl Emitter<'_> {
    pub fn builtin(&mut self, name: &str, item: Option<Type>, args: &[Val], result: Type, site: Site) -> Flow {
        let plain = |emitter: &mut Self| Flow::Value(emitter.call_builtin(name, item, args, result));
        if self.optimization == Optimization::Off {
            return plain(self);
        }
        match (name, args) {
            ("String.equals", [text, other] | [other, text]) if let Some(literal) = self.short_literal(other) => {
                self.has_at(text, IntCC::Equal, false, &literal)
            }
            ("String.equals", [text, other]) => {
                let same_length = self.builder.ins().icmp(IntCC::Equal, length(text), length(other));
                self.and_then(same_length, plain)
            }
            ("String.starts_with" | "String.ends_with", [text, affix])
                if let Some(literal) = self.short_literal(affix) =>
            {
                self.has_at(text, IntCC::UnsignedGreaterThanOrEqual, name == "String.ends_with", &literal)
            }
            ("String.contains", [text, needle]) if self.loop_depth > 0 && self.search_sites < SEARCH_SITES => {
                self.contains(text, needle, result)
            }
            ("Runtime.split_by_char", _) if self.demands.may_be_symbolic(site) => {
                self.first_fields(routines::first_fields_by_char, args, site)
            }
            ("Runtime.split_by_pattern", _) if self.demands.may_be_symbolic(site) => {
                self.first_fields(routines::first_fields_by_pattern, args, site)
            }
            ("Runtime.may_be_mutable", _) => Flow::Value(self.boolean(item.is_some_and(Type::may_be_mutable))),
            _ => plain(self),
        }
    }

    fn short_literal(&self, text: &Val) -> Option<Arc<str>> {
        self.literals.get(&address(text)).filter(|literal| literal.len() <= MAX_INLINE_LITERAL).cloned()
    }

    /// Whether the length of `text` compares as `fits` to that of `literal`, and it starts or ends with it.
    fn has_at(&mut self, text: &Val, fits: IntCC, at_end: bool, literal: &str) -> Flow {
        let (bytes, count) = (literal.as_bytes(), literal.len());
        let long_enough = self.builder.ins().icmp_imm_u(fits, length(text), count as i64);
        self.and_then(long_enough, |emitter| {
            let (mut base, mut shift) = (address(text), 0);
            if at_end {
                (base, shift) = (emitter.builder.ins().iadd(base, length(text)), -(count as i32));
            }
            // The widest loads that fit, of which the last may overlap the one before.
            let width = 1 << count.clamp(1, 8).ilog2();
            let word_type = types::Type::int_with_byte_size(width as u16).expect("a power of two up to 8");
            let mut equal = emitter.boolean(true).word();
            for offset in (0..count).step_by(width).map(|offset| offset.min(count - width)) {
                let expected = bytes[offset..offset + width].iter().rfold(0, |word, &byte| word << 8 | u64::from(byte));
                let unaligned = MemFlagsData::new().with_notrap();
                let actual = emitter.builder.ins().load(word_type, unaligned, base, shift + offset as i32);
                let same = emitter.builder.ins().icmp_imm_u(IntCC::Equal, actual, expected as i64);
                equal = if offset == 0 { same } else { emitter.builder.ins().band(equal, same) };
            }
            Flow::Value(Val::Word(equal))
        })
    }

    /// Answers without a call if the text lies in a range that an earlier search has passed over.
    fn contains(&mut self, text: &Val, needle: &Val, result: Type) -> Flow {
        let site = self.search_sites;
        self.search_sites += 1;
        let range = offset_of!(Control, searched) + site * size_of::<SearchedRange>();
        let end = self.builder.ins().iadd(address(text), length(text));
        let (search, absent) = (self.new_block(), self.new_block());
        self.builder.set_cold_block(search);
        for (value, misses, field) in [
            (end, IntCC::UnsignedGreaterThanOrEqual, offset_of!(SearchedRange, end)),
            (address(text), IntCC::UnsignedLessThan, offset_of!(SearchedRange, start)),
            (address(needle), IntCC::NotEqual, offset_of!(SearchedRange, needle_address)),
            (length(needle), IntCC::NotEqual, offset_of!(SearchedRange, needle_length)),
        ] {
            let (remembered, next) = (self.load_control(range + field), self.new_block());
            let miss = self.builder.ins().icmp(misses, value, remembered);
            self.builder.ins().brif(miss, search, &[], next, &[]);
            self.enter(next);
        }
        let no = self.boolean(false);
        self.jump(absent, &[]);
        self.builder.seal_block(absent);

        self.enter(search);
        let (routine, context) = (self.routine(routines::contains), self.int(site as i64));
        let found = self.call_address(routine, context, &[text.clone(), needle.clone()], result);
        Flow::Exits([self.exits(Flow::Value(found)), vec![(absent, no)]].concat())
    }

    /// Splits off only as many fields as constant indexes ask for, into a slot on the stack.
    fn first_fields(&mut self, routine: Routine, args: &[Val], site: Site) -> Flow {
        let (wanted, words) = (self.demands.fields_wanted(site), self.words_of_all(args));
        let bytes = words.len().max(1 + wanted * 2) as u32 * 8;
        let slot = self.builder.create_sized_stack_slot(StackSlotData::new(StackSlotKind::ExplicitSlot, bytes, 3));
        let io = self.builder.ins().stack_addr(types::I64, slot, 0);
        self.store_words(io, 0, &words);
        let (routine, context) = (self.routine(routine), self.int(wanted as i64));
        self.invoke(routine, context, io);
        Flow::Value(Val::Fields(site, slot))
    }

    /// An item of `array`, if that is a symbolic split and the index is a small constant.
    pub fn field_of_split(&mut self, array: &Val, index: Value) -> Option<Val> {
        let &Val::Fields(site, slot) = array else { return None };
        let position = usize::try_from(self.constant(index)?).ok().filter(|&position| position < MAX_FIELDS)?;
        self.demands.want_fields(site, position + 1);
        let io = self.builder.ins().stack_addr(types::I64, slot, 0);
        // If the index is not below the count, then the count is the length of the whole array.
        let count = self.load(io, 0, Type::new(Kind::Int)).word();
        self.check_index(index, count);
        Some(self.load(io, 1 + position * 2, Type::new(Kind::String)))
    }
}

fn address(text: &Val) -> Value {
    text.parts()[0].word()
}

fn length(text: &Val) -> Value {
    text.parts()[1].word()
}
