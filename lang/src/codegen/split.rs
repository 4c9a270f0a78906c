//! `split`, where only a few fields at constant positions are used. No array is built.

use cranelift_codegen::ir::{Block, InstBuilder, Value, condcodes::IntCC, types};

use super::{
    emitter::Emitter,
    flow::Flow,
    shortcuts::{UNALIGNED, address, length},
    value::{Site, Val},
};
use crate::{
    builtins,
    ir::{Kind, Type},
    runtime::routines,
};

/// A higher index into the result builds the whole array.
const MAX_FIELDS: usize = 64;
/// How far into a line the inline search looks: a byte for each bit of a word.
const WINDOW_BYTES: i64 = 64;
/// Later fields seldom lie inside the window.
const MAX_INLINE_FIELDS: usize = 12;

impl Emitter<'_> {
    /// The fields that earlier passes have asked for. `separator` is a character or a pattern.
    pub fn wanted_fields(&mut self, text: &Val, separator: &Val, site: Site) -> Val {
        let (positions, string) = (self.demands.fields_wanted(site), Type::new(Kind::String));
        let count = positions.last().map_or(0, |last| last + 1);
        let by_call = |emitter: &mut Self| {
            let is_char = matches!(separator, Val::Word(_));
            let routine = if is_char { routines::first_fields_by_char } else { routines::first_fields_by_pattern };
            let (routine, context) = (emitter.routine(routine), emitter.int(count as i64));
            let words = emitter.words_of_all(&[text.clone(), separator.clone()]);
            let io = emitter.outgoing(&words, 1 + count * 2);
            emitter.invoke(routine, context, io);
            let found = emitter.load(io, 0, Type::new(Kind::Int));
            let fields = positions.iter().map(|position| emitter.load(io, 1 + position * 2, string));
            Flow::Value(Val::Parts([found].into_iter().chain(fields).collect()))
        };
        let flow = match self.plain_byte(separator).filter(|_| (1..=MAX_INLINE_FIELDS).contains(&count)) {
            Some(byte) => {
                let otherwise = self.new_block();
                let found = self.fields_in_window(text, byte, &positions, otherwise);
                self.or_often(found, otherwise, by_call)
            }
            None => by_call(self),
        };
        let ty = Type::record([Type::new(Kind::Int)].into_iter().chain(positions.iter().map(|_| string)));
        let found = self.join(flow, ty).expect("both ways go on");
        let (count, fields) = found.parts().split_first().expect("the count comes first");
        Val::Fields(site, count.word(), positions.into_iter().zip(fields.iter().cloned()).collect())
    }

    /// The one byte that a constant separator matches.
    fn plain_byte(&self, separator: &Val) -> Option<u8> {
        match separator {
            Val::Word(code) => u8::try_from(self.constant(*code)?).ok().filter(u8::is_ascii),
            pattern => builtins::plain_separator(self.literals.get(&address(pattern))?),
        }
    }

    /// Reads the fields off a bit mask of the separators at the start of the text. It goes to `otherwise` if the last
    /// of them does not end there, or is empty: then whether it counts depends on the rest.
    fn fields_in_window(&mut self, text: &Val, separator: u8, positions: &[usize], otherwise: Block) -> Val {
        let mut ends = self.field_ends(text, separator, otherwise);
        let (mut start, mut fields) = (self.int(0), Vec::new());
        for position in 0.. {
            let (end, is_last) = (self.builder.ins().ctz(ends), positions.last() == Some(&position));
            if positions.contains(&position) {
                let field = [self.builder.ins().iadd(address(text), start), self.builder.ins().isub(end, start)];
                fields.push(Val::of_words(&field));
                if is_last {
                    self.require(ends, otherwise);
                    self.require(field[1], otherwise);
                    fields.insert(0, Val::Word(self.int(position as i64 + 1)));
                    break;
                }
            }
            let below_lowest = self.builder.ins().iadd_imm_s(ends, -1);
            (start, ends) = (self.builder.ins().iadd_imm_s(end, 1), self.builder.ins().band(ends, below_lowest));
        }
        Val::Parts(fields.into())
    }

    /// A bit for each byte in the window at which a field ends: at a separator, or just past the text.
    fn field_ends(&mut self, text: &Val, separator: u8, otherwise: Block) -> Value {
        self.require_readable(text, WINDOW_BYTES, otherwise);
        let separator = self.builder.ins().iconst(types::I8, i64::from(separator));
        let (separators, mut mask) = (self.builder.ins().splat(types::I8X16, separator), self.int(0));
        for offset in (0..WINDOW_BYTES).step_by(16) {
            let bytes = self.builder.ins().load(types::I8X16, UNALIGNED, address(text), offset as i32);
            let matches = self.builder.ins().icmp(IntCC::Equal, bytes, separators);
            let bits = self.builder.ins().vhigh_bits(types::I32, matches);
            let bits = self.builder.ins().uextend(types::I64, bits);
            let bits = self.builder.ins().ishl_imm_u(bits, offset);
            mask = self.builder.ins().bor(mask, bits);
        }
        let is_short = self.builder.ins().icmp_imm_u(IntCC::UnsignedLessThan, length(text), WINDOW_BYTES);
        let is_short = self.builder.ins().uextend(types::I64, is_short);
        let past_text = self.builder.ins().ishl(is_short, length(text));
        let inside_text = self.builder.ins().iadd_imm_s(past_text, -1);
        let mask = self.builder.ins().band(mask, inside_text);
        self.builder.ins().bor(mask, past_text)
    }

    /// An item of `array`, if that is a symbolic split and the index is a small constant.
    pub fn field_of_split(&mut self, array: &Val, index: Value) -> Option<Val> {
        let Val::Fields(site, count, fields) = array else { return None };
        let position = usize::try_from(self.constant(index)?).ok().filter(|&position| position < MAX_FIELDS)?;
        self.demands.want_field(*site, position);
        // If the index is not below the count, then the count is the length of the whole array.
        self.check_index(index, *count);
        let field = fields.iter().find(|(own, _)| *own == position).map(|(_, field)| field.clone());
        Some(field.unwrap_or_else(|| self.zero(Type::new(Kind::String))))
    }
}
