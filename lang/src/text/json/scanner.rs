//! Walks over JSON text and holds it to the grammar of RFC 8259, the parts that nobody asked for included.

use std::{borrow::Cow, mem};

use fearless_simd::{Level, dispatch, prelude::*, u8x16};

use super::unescape;
use crate::{
    runtime::bytes::{self, SHORT_BYTES, Short},
    text::{formats::is_same_name, quoted, scan::LANES},
};

/// How deeply arrays and objects may nest.
pub const MAX_DEPTH: usize = 128;

/// What was wanted at an offset, and is not there.
#[derive(Debug)]
pub struct Problem {
    offset: usize,
    wanted: &'static str,
}

impl Problem {
    pub fn explain(&self, text: &str) -> String {
        let (before, after) = text.split_at(text.floor_char_boundary(self.offset));
        match after {
            "" => format!("it ends where JSON needs {}", self.wanted),
            _ => format!("JSON needs {} at column {}, not {}", self.wanted, before.chars().count() + 1, quoted(after)),
        }
    }
}

#[derive(Clone, Copy)]
pub struct Key<'a> {
    inside: &'a str,
    has_escapes: bool,
}

/// What came before one value of the last object, and what the key in that meant.
#[derive(Clone, Copy, Default)]
#[repr(C)]
pub struct Habit {
    start: Short,
    length: usize,
    meaning: Meaning,
}

/// Whatever the caller makes of a key.
pub type Meaning = [i64; 2];

/// A bit for the first byte of each name, in either case, and one for a key that starts with an escape.
#[inline]
pub fn initials<'a>(names: impl Iterator<Item = &'a str>) -> u32 {
    names.fold(initial("\\"), |bits, name| bits | initial(name))
}

#[inline]
fn initial(name: &str) -> u32 {
    1 << (name.bytes().next().unwrap_or(0) % 32)
}

impl<'a> Key<'a> {
    #[inline]
    pub fn is(self, name: &str) -> bool {
        if self.has_escapes {
            return self.name() == name;
        }
        // Keys are short, and most of one length differ in their first byte, so a call to `memcmp` would not pay.
        self.inside.len() == name.len() && self.inside.bytes().zip(name.bytes()).all(|(own, other)| own == other)
    }

    /// Whether it differs from `name` only in case and in the signs between words. `_id` is not `id`.
    #[inline]
    pub fn resembles(self, name: &str) -> bool {
        let (own, other) = (self.inside.as_bytes(), name.as_bytes());
        let are_alike =
            |own: Option<&u8>, other: Option<&u8>| own.zip(other).is_some_and(|(a, b)| a.eq_ignore_ascii_case(b));
        are_alike(own.first(), other.first()) && are_alike(own.last(), other.last()) && is_same_name(name, self.inside)
    }

    #[inline]
    pub fn initial(self) -> u32 {
        initial(self.inside)
    }

    #[inline(never)]
    pub fn name(self) -> Cow<'a, str> {
        unescape(self.inside)
    }
}

pub struct Scanner<'a> {
    text: &'a str,
    offset: usize,
    /// How many arrays and objects it is in. Each of the inner ones has a copy of the scanner.
    depth: usize,
}

impl<'a> Scanner<'a> {
    /// Runs `read`, which must take all of `text` but the blanks around it.
    #[inline(always)]
    pub fn whole<T>(text: &'a str, read: impl FnOnce(&mut Self) -> Result<T, Problem>) -> Result<T, Problem> {
        let mut scanner = Self { text, offset: 0, depth: 0 };
        let result = read(&mut scanner)?;
        scanner.skip_blanks();
        if scanner.offset < text.len() { Err(scanner.wanted("nothing more")) } else { Ok(result) }
    }

    #[inline(always)]
    pub fn value(&mut self) -> Result<&'a str, Problem> {
        self.skip_blanks();
        let start = self.offset;
        match self.peek() {
            b'"' => _ = self.string()?,
            b'-' | b'0'..=b'9' => self.number()?,
            _ => self.offset = Self { ..*self }.other_value()?,
        }
        Ok(self.since(start))
    }

    #[inline(always)]
    pub fn object(&mut self, mut member: impl FnMut(Key<'a>, &'a str)) -> Result<(), Problem> {
        self.depth += 1;
        let mut is_first = true;
        while let Some(key) = self.next_key(mem::take(&mut is_first))? {
            member(key, self.value()?);
        }
        Ok(())
    }

    /// Like [`Scanner::object`], but passes on what `meaning` makes of each key. Where the text up to a value is as
    /// `habits` remember it, they have the answer.
    #[inline(always)]
    pub fn habitual_object(
        &mut self,
        habits: &mut [Habit],
        meaning: impl Fn(Key) -> Meaning,
        mut member: impl FnMut(Meaning, &'a str),
    ) -> Result<(), Problem> {
        self.depth += 1;
        for position in 0.. {
            let (start, habit) = (self.offset, habits.get_mut(position));
            let known = match habit {
                Some(habit) if habit.is_start_of(self.rest()) => {
                    self.offset += habit.length;
                    habit.meaning
                }
                _ => {
                    let Some(key) = self.next_key(position == 0)? else { break };
                    let (meaning, passed) = (meaning(key), &self.text.as_bytes()[start..self.offset]);
                    if let Some(habit) = habit.filter(|_| passed.len() <= SHORT_BYTES) {
                        *habit = Habit { start: bytes::start_of(passed), length: passed.len(), meaning };
                    }
                    meaning
                }
            };
            member(known, self.value()?);
        }
        Ok(())
    }

    /// Passes all that comes before the next value of an object, or else its end.
    #[inline(always)]
    fn next_key(&mut self, is_first: bool) -> Result<Option<Key<'a>>, Problem> {
        if is_first {
            self.expect(b'{', "an object")?;
            if self.take(b'}') {
                return Ok(None);
            }
        } else if !self.take(b',') {
            return self.expect(b'}', "`,` or `}`").map(|()| None);
        }
        self.skip_blanks();
        if self.peek() != b'"' {
            return Err(self.wanted("a key in double quotes"));
        }
        let key = self.string()?;
        self.expect(b':', "`:`")?;
        self.skip_blanks();
        Ok(Some(key))
    }

    pub fn array(&mut self, mut item: impl FnMut(&'a str)) -> Result<(), Problem> {
        self.expect(b'[', "an array")?;
        self.depth += 1;
        if self.take(b']') {
            return Ok(());
        }
        loop {
            item(self.value()?);
            if !self.take(b',') {
                return self.expect(b']', "`,` or `]`");
            }
        }
    }

    /// Gives the offset after it. Working on a copy lets the caller keep its own offset in a register.
    #[inline(never)]
    fn other_value(mut self) -> Result<usize, Problem> {
        match self.peek() {
            b'{' | b'[' if self.depth == MAX_DEPTH => return Err(self.wanted("to nest at most 128 deep")),
            b'{' => self.object(|_, _| ())?,
            b'[' => self.array(|_| ())?,
            _ => {
                let word = ["null", "true", "false"].into_iter().find(|word| self.rest().starts_with(word.as_bytes()));
                self.offset += word.ok_or_else(|| self.wanted("a value"))?.len();
            }
        }
        Ok(self.offset)
    }

    /// Starts at the opening quote.
    #[inline(always)]
    fn string(&mut self) -> Result<Key<'a>, Problem> {
        self.offset += 1;
        let (start, mut has_escapes) = (self.offset, false);
        loop {
            self.offset = next_special(self.text.as_bytes(), self.offset);
            if self.peek() == b'"' {
                let inside = self.since(start);
                self.offset += 1;
                return Ok(Key { inside, has_escapes });
            }
            has_escapes = true;
            self.offset += match self.rest() {
                [b'\\', b'"' | b'\\' | b'/' | b'b' | b'f' | b'n' | b'r' | b't', ..] => 2,
                [b'\\', b'u', a, b, c, d, ..] if [a, b, c, d].into_iter().all(u8::is_ascii_hexdigit) => 6,
                [] => return Err(self.wanted("a closing quote")),
                _ => return Err(self.wanted("an escape such as `\\n` or `\\\\`")),
            };
        }
    }

    #[inline(always)]
    fn number(&mut self) -> Result<(), Problem> {
        self.offset += usize::from(self.peek() == b'-');
        match self.peek() {
            b'0' => self.offset += 1,
            _ => self.digits()?,
        }
        if self.peek() == b'.' {
            self.offset += 1;
            self.digits()?;
        }
        if let b'e' | b'E' = self.peek() {
            self.offset += 1;
            self.offset += usize::from(matches!(self.peek(), b'+' | b'-'));
            self.digits()?;
        }
        Ok(())
    }

    #[inline(always)]
    fn digits(&mut self) -> Result<(), Problem> {
        let start = self.offset;
        while self.peek().is_ascii_digit() {
            self.offset += 1;
        }
        if self.offset > start { Ok(()) } else { Err(self.wanted("a digit")) }
    }

    #[inline(always)]
    fn expect(&mut self, byte: u8, wanted: &'static str) -> Result<(), Problem> {
        if self.take(byte) { Ok(()) } else { Err(self.wanted(wanted)) }
    }

    /// Passes blanks, and then `byte` if that is next.
    #[inline(always)]
    fn take(&mut self, byte: u8) -> bool {
        if self.peek() != byte {
            self.skip_blanks();
            if self.peek() != byte {
                return false;
            }
        }
        self.offset += 1;
        true
    }

    #[inline(always)]
    fn skip_blanks(&mut self) {
        while let b' ' | b'\t' | b'\n' | b'\r' = self.peek() {
            self.offset += 1;
        }
    }

    /// The next byte, or a NUL at the end, which nothing takes.
    #[inline(always)]
    fn peek(&self) -> u8 {
        self.text.as_bytes().get(self.offset).copied().unwrap_or(0)
    }

    #[inline(always)]
    fn rest(&self) -> &'a [u8] {
        &self.text.as_bytes()[self.offset..]
    }

    /// It cannot panic, so it costs nothing where its result is not used.
    #[inline(always)]
    fn since(&self, start: usize) -> &'a str {
        self.text.get(start..self.offset).unwrap_or_default()
    }

    #[inline(always)]
    fn wanted(&self, wanted: &'static str) -> Problem {
        Problem { offset: self.offset, wanted }
    }
}

impl Habit {
    #[inline(always)]
    fn is_start_of(&self, text: &[u8]) -> bool {
        let (start, mask) = (bytes::start_of(text), bytes::mask(self.length));
        let differences = (0..start.len()).fold(0, |all, index| all | (start[index] ^ self.start[index]) & mask[index]);
        differences == 0 && (1..=text.len()).contains(&self.length)
    }
}

/// The offset of the first quote, backslash or control character from `offset` on, or else the length.
#[inline(always)]
fn next_special(bytes: &[u8], mut offset: usize) -> usize {
    while let Some(vector) = bytes[offset..].first_chunk() {
        let mask = specials(vector);
        if mask != 0 {
            return offset + mask.trailing_zeros() as usize;
        }
        offset += LANES;
    }
    let left = bytes.len() - offset;
    offset
        + match bytes.last_chunk() {
            Some(last) => ((specials(last) | 1 << LANES) >> (LANES - left)).trailing_zeros() as usize,
            None => bytes[offset..].iter().take_while(|&&byte| !matches!(byte, b'"' | b'\\' | ..b' ')).count(),
        }
}

#[inline(always)]
fn specials(vector: &[u8; LANES]) -> u64 {
    dispatch!(Level::baseline(), simd => {
        let bytes = u8x16::load_array_ref(simd, vector);
        (bytes.simd_eq(b'"') | bytes.simd_eq(b'\\') | bytes.simd_lt(b' ')).to_bitmask()
    })
}
