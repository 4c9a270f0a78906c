//! Faster ways to the results of a few built-ins. None changes a result or hides an error, which the tests check
//! by running the same programs without them.

use std::{mem::offset_of, sync::Arc};

use cranelift_codegen::ir::{Block, InstBuilder, MemFlagsData, Value, condcodes::IntCC, types};

use super::{
    emitter::Emitter,
    flow::Flow,
    value::{Site, Val},
};
use crate::{
    ir::{Kind, Optimization, Type},
    runtime::{self, Control, SEARCH_SITES, SearchedRange, abi::Routine, routines},
    text::chars,
};

/// Longer constants are compared by a call.
const MAX_INLINE_LITERAL: usize = 32;
const PAGE_BYTES: i64 = runtime::PAGE_BYTES as i64;
pub(super) const UNALIGNED: MemFlagsData = MemFlagsData::new().with_notrap();

impl Emitter<'_> {
    pub fn builtin(&mut self, name: &str, item: Option<Type>, args: &[Val], result: Type, site: Site) -> Flow {
        let plain = |emitter: &mut Self| Flow::Value(emitter.call_builtin(name, item, args, result));
        if self.optimization == Optimization::Off {
            return plain(self);
        }
        match (name, args) {
            ("Runtime.first_words", [text]) => Flow::Value(self.first_words(text, plain, result)),
            ("String.starts_with" | "String.ends_with", [text, affix])
                if let Some(literal) = self.short_literal(affix) =>
            {
                self.has_affix(text, name == "String.ends_with", &literal)
            }
            ("String.contains" | "Runtime.may_match", [text, needle])
                if !self.loops.is_empty() && self.search_sites < SEARCH_SITES =>
            {
                let site = self.search_sites;
                self.search_sites += 1;
                match name {
                    "String.contains" => self.search(routines::contains, site, text, needle, result),
                    _ => self.search(routines::may_match, SEARCH_SITES + site, text, needle, result),
                }
            }
            ("Runtime.split_by_char" | "Runtime.split_by_pattern", [text, separator])
                if self.demands.may_be_symbolic(site) =>
            {
                Flow::Value(self.wanted_fields(text, separator, site))
            }
            ("Runtime.span_bytes", [items, index]) if let Some(item) = item => {
                Flow::Value(Val::Word(self.span_bytes(items, index.word(), item)))
            }
            ("Runtime.may_be_mutable", _) => Flow::Value(self.boolean(item.is_some_and(Type::may_be_mutable))),
            _ => plain(self),
        }
    }

    fn span_bytes(&mut self, items: &Val, index: Value, item: Type) -> Value {
        let (address, none) = (self.item_address(items, index, item), self.int(0));
        item.spans().fold(none, |sum, (word, item_bytes)| {
            let length = self.load(address, word, Type::new(Kind::Int)).word();
            self.scaled_sum(sum, length, item_bytes)
        })
    }

    fn short_literal(&self, text: &Val) -> Option<Arc<str>> {
        self.literals.get(&address(text)).filter(|literal| literal.len() <= MAX_INLINE_LITERAL).cloned()
    }

    /// Goes to `otherwise` unless `bytes` can be read from the start of `text`, even past its end. They can if it is
    /// not empty and they lie in the page of its first byte. What is read past the end must be masked out.
    pub fn require_readable(&mut self, text: &Val, bytes: i64, otherwise: Block) {
        let in_page = self.builder.ins().band_imm_u(address(text), PAGE_BYTES - 1);
        let stays_in_page = self.builder.ins().icmp_imm_u(IntCC::UnsignedLessThanOrEqual, in_page, PAGE_BYTES - bytes);
        self.require(stays_in_page, otherwise);
        self.require(length(text), otherwise);
    }

    /// Goes to `otherwise` if `condition` is zero.
    pub fn require(&mut self, condition: Value, otherwise: Block) {
        if self.constant(condition).is_some_and(|known| known != 0) {
            return;
        }
        let next = self.new_block();
        self.branch_to(condition, next, otherwise);
        self.enter(next);
    }

    /// The value that control is carrying, or else what `slow` gives in the block `otherwise`.
    pub fn or_else(&mut self, fast: Val, otherwise: Block, slow: impl FnOnce(&mut Self) -> Flow) -> Flow {
        let mut exits = self.exits(Flow::Value(fast));
        self.enter(otherwise);
        let flow = self.rarely(slow);
        exits.extend(self.exits(flow));
        Flow::Exits(exits)
    }

    /// The same, where the slow way may well be the usual one. Its calls do not stop to save every register.
    pub fn or_often(&mut self, fast: Val, otherwise: Block, slow: impl FnOnce(&mut Self) -> Flow) -> Flow {
        let was_cold = self.cold;
        self.or_else(fast, otherwise, |emitter| {
            emitter.cold = was_cold;
            slow(emitter)
        })
    }

    fn first_words(&mut self, text: &Val, plain: impl FnOnce(&mut Self) -> Flow, result: Type) -> Val {
        /// A window of 16 bytes over this keeps any number of leading ones.
        static MASKS: [[u8; 16]; 2] = [[0xff; 16], [0; 16]];
        if let Some(literal) = self.literals.get(&address(text)) {
            return Val::of_words(&chars::first_words(literal).map(|word| self.int(word)));
        }
        let otherwise = self.new_block();
        self.require_readable(text, 16, otherwise);
        let (most, zeros) = (self.int(16), self.address_of(&MASKS[1]));
        let kept = self.builder.ins().umin(length(text), most);
        let window = self.builder.ins().isub(zeros, kept);
        let words = [0, 8].map(|offset| {
            let [word, mask] =
                [address(text), window].map(|base| self.builder.ins().load(types::I64, UNALIGNED, base, offset));
            self.builder.ins().band(word, mask)
        });
        let (tally, flow) = (self.tally, self.or_else(Val::of_words(&words), otherwise, plain));
        // The call allocates nothing.
        self.tally.allocations = tally.allocations;
        self.join(flow, result).expect("both ways go on")
    }

    /// Whether `text` starts or ends with `literal`.
    fn has_affix(&mut self, text: &Val, at_end: bool, literal: &str) -> Flow {
        let (bytes, count) = (literal.as_bytes(), literal.len());
        let long_enough = self.builder.ins().icmp_imm_u(IntCC::UnsignedGreaterThanOrEqual, length(text), count as i64);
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
                let actual = emitter.builder.ins().load(word_type, UNALIGNED, base, shift + offset as i32);
                let same = emitter.builder.ins().icmp_imm_u(IntCC::Equal, actual, expected as i64);
                equal = if offset == 0 { same } else { emitter.builder.ins().band(equal, same) };
            }
            Flow::Value(Val::Word(equal))
        })
    }

    /// Answers without a call if the text lies in a range that an earlier search has passed over.
    fn search(&mut self, routine: Routine, site: usize, text: &Val, needle: &Val, result: Type) -> Flow {
        let range = offset_of!(Control, searched) + site * size_of::<SearchedRange>();
        let end = self.builder.ins().iadd(address(text), length(text));
        let search = self.new_block();
        for (value, holds, field) in [
            (end, IntCC::UnsignedLessThan, offset_of!(SearchedRange, end)),
            (address(text), IntCC::UnsignedGreaterThanOrEqual, offset_of!(SearchedRange, start)),
            (address(needle), IntCC::Equal, offset_of!(SearchedRange, needle_address)),
            (length(needle), IntCC::Equal, offset_of!(SearchedRange, needle_length)),
        ] {
            let remembered = self.load_control(range + field);
            let is_covered = self.builder.ins().icmp(holds, value, remembered);
            self.require(is_covered, search);
        }
        let absent = self.boolean(false);
        self.or_often(absent, search, |emitter| {
            let (routine, context) = (emitter.routine(routine), emitter.int(site as i64));
            Flow::Value(emitter.call_address(routine, context, &[text.clone(), needle.clone()], result))
        })
    }
}

pub(super) fn address(text: &Val) -> Value {
    text.parts()[0].word()
}

pub(super) fn length(text: &Val) -> Value {
    text.parts()[1].word()
}
