//! Reads the characters of a Java pattern, and holds the flags in force.

use std::fmt::Write;

use super::bad_pattern;
use crate::fault::Fault;

/// The deepest that groups, or classes, may nest. Translation can double it, and fancy-regex stops at 64.
pub const MAX_NESTING: usize = 28;

#[derive(Clone, Copy, Default)]
pub struct Flags {
    /// `i`
    pub ignore_case: bool,
    /// `d`: only LF ends a line.
    pub unix_lines: bool,
    /// `m`
    pub multiline: bool,
    /// `s`
    pub dot_all: bool,
    /// `u`
    pub unicode_case: bool,
    /// `x`: white space and `#` comments are skipped.
    pub comments: bool,
    /// `U`
    pub unicode_classes: bool,
}

#[derive(Clone)]
pub struct Cursor<'a> {
    /// As the user wrote it, for messages.
    pattern: &'a str,
    rest: &'a str,
    depth: usize,
    pub flags: Flags,
}

impl<'a> Cursor<'a> {
    /// Reads `unquoted`, which [`unquote`] made of `pattern`.
    pub fn new(pattern: &'a str, unquoted: &'a str) -> Self {
        Self { pattern, rest: unquoted, depth: 0, flags: Flags::default() }
    }

    /// What is yet to be read, from the next character that counts.
    pub fn rest(&mut self) -> &'a str {
        while self.flags.comments {
            self.rest = self.rest.trim_start_matches([' ', '\t', '\n', '\x0b', '\x0c', '\r']);
            if !self.rest.starts_with('#') {
                break;
            }
            self.rest = self.rest.trim_start_matches(|c| !matches!(c, '\n' | '\r'));
        }
        self.rest
    }

    pub fn peek(&mut self) -> Option<char> {
        self.rest().chars().next()
    }

    pub fn take(&mut self) -> Option<char> {
        self.rest();
        self.take_verbatim()
    }

    /// Takes the next character, even if it is white space or starts a comment.
    pub fn take_verbatim(&mut self) -> Option<char> {
        let mut chars = self.rest.chars();
        let c = chars.next();
        self.rest = chars.as_str();
        c
    }

    pub fn eat(&mut self, expected: &str) -> bool {
        self.rest().strip_prefix(expected).map(|rest| self.rest = rest).is_some()
    }

    /// Takes everything up to `end`, and that too.
    pub fn take_until(&mut self, end: char) -> Option<&'a str> {
        let (taken, rest) = self.rest().split_once(end)?;
        self.rest = rest;
        Some(taken)
    }

    /// Takes a digit and appends it to `number`, unless the result would pass `most`.
    pub fn extend_number(&mut self, number: u32, radix: u32, most: u32) -> Option<u32> {
        let digit = self.peek()?.to_digit(radix)?;
        let longer = number.checked_mul(radix)?.checked_add(digit).filter(|&longer| longer <= most)?;
        self.take();
        Some(longer)
    }

    /// Takes from one to `most_digits` digits, for as long as their value does not pass `most`.
    pub fn take_number(&mut self, radix: u32, most_digits: usize, most: u32) -> Option<u32> {
        let mut number = self.extend_number(0, radix, most)?;
        for _ in 1..most_digits {
            let Some(longer) = self.extend_number(number, radix, most) else { break };
            number = longer;
        }
        Some(number)
    }

    pub fn descend(&mut self) -> Result<(), Fault> {
        self.depth += 1;
        if self.depth > MAX_NESTING { Err(self.fault(&format!("nests more than {MAX_NESTING} deep"))) } else { Ok(()) }
    }

    pub fn ascend(&mut self) {
        self.depth -= 1;
    }

    pub fn fault(&self, problem: &str) -> Fault {
        bad_pattern(self.pattern, problem)
    }

    /// A fault that probably comes from meaning `c` literally.
    pub fn fault_at(&self, c: char, problem: &str) -> Fault {
        self.fault(problem).help(format!(r#"to match the character itself, write "\\{c}""#))
    }
}

/// Replaces each `\Q…\E` with escapes for its characters, as Java does before it parses.
pub fn unquote(pattern: &str) -> String {
    let mut out = String::new();
    let mut rest = pattern;
    while let Some((before, escaped)) = rest.split_once('\\') {
        out.push_str(before);
        if let Some(quoted) = escaped.strip_prefix('Q') {
            let (quoted, after) = quoted.split_once(r"\E").unwrap_or((quoted, ""));
            quoted.chars().for_each(|c| write_char(c, &mut out));
            rest = after;
        } else {
            let (first, after) = escaped.split_at(escaped.ceil_char_boundary(1));
            out.extend([r"\", first]);
            rest = after;
        }
    }
    out + rest
}

/// Writes `c` in a form that stands for itself anywhere, to Java and to the `regex` crates.
pub fn write_char(c: char, out: &mut String) {
    if c.is_ascii_alphabetic() {
        out.push(c);
    } else {
        // Writing to a string cannot fail.
        let _ = write!(out, r"\x{{{:x}}}", u32::from(c));
    }
}
