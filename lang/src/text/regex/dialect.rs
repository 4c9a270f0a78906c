//! The assertions on which Java and the `regex` crates disagree.
//!
//! Java's `$`, `^` and `\b` can be spelled exactly only with look-around, which rules out the fast engines. Their
//! nearest equivalents differ only on unusual text. So a pattern has two translations, and the text decides.

use std::{ops::Range, sync::LazyLock};

use regex_syntax::hir::ClassUnicode;

use super::cursor::Flags;
use crate::text::{scan::is_ascii, unicode};

/// How many bytes on either side of a search are checked for unusual characters. Checking the whole text would make a
/// loop over its matches quadratic.
const MARGIN: usize = 256;

const RARE_LINE_ENDINGS: [char; 3] = ['\u{85}', '\u{2028}', '\u{2029}'];

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Dialect {
    Quick,
    Exact,
}

#[derive(Clone, Copy)]
pub enum Assertion {
    /// `^` under the flag `m`.
    LineStart,
    /// `$` under the flag `m`.
    LineEnd,
    /// `\Z`, or `$` without the flag `m`.
    LastLineEnd,
    WordBoundary,
    NotWordBoundary,
}

impl Assertion {
    pub fn spelling(self, dialect: Dialect, flags: Flags) -> String {
        const ENDING: &str = r"[\n\r\x85\x{2028}\x{2029}]";
        const NOT_INSIDE_CRLF: &str = r"(?!(?<=\r)\n)";
        // A mark is a part of a word if it follows a letter or a digit.
        const AFTER_LETTER: &str = r"(?<=[\p{L}\d]\p{Mn}*)";

        if dialect == Dialect::Quick
            || (flags.unicode_classes && matches!(self, Self::WordBoundary | Self::NotWordBoundary))
        {
            return self.quick_spelling(flags).to_owned();
        }
        let (ending, not_inside) = if flags.unix_lines { (r"\n", "") } else { (ENDING, NOT_INSIDE_CRLF) };
        let boundary = || {
            let after_word = format!("(?:(?<=_)|{AFTER_LETTER})");
            format!(r"{after_word}(?![\p{{L}}\d_]|{AFTER_LETTER}\p{{Mn}})|(?=[\p{{L}}\d_])(?!{after_word})")
        };
        match self {
            Self::LineStart => format!(r"(?:\A|(?<={ending}){not_inside})(?!\z)"),
            Self::LineEnd => format!(r"(?=\z|{not_inside}{ending})"),
            Self::LastLineEnd if flags.unix_lines => r"(?=\n?\z)".to_owned(),
            Self::LastLineEnd => format!(r"(?=(?:\r\n|{not_inside}{ending})?\z)"),
            Self::WordBoundary => format!("(?={})", boundary()),
            Self::NotWordBoundary => format!("(?!{})", boundary()),
        }
    }

    fn quick_spelling(self, flags: Flags) -> &'static str {
        match (self, flags.unix_lines) {
            (Self::LineStart, true) => "(?m:^)",
            (Self::LineStart, false) => "(?Rm:^)",
            (Self::LineEnd, true) => "(?m:$)",
            (Self::LineEnd, false) => "(?Rm:$)",
            (Self::LastLineEnd, _) => r"\z",
            (Self::WordBoundary, _) => r"\b",
            (Self::NotWordBoundary, _) => r"\B",
        }
    }
}

/// The kinds of text on which a pattern's quick translation may be wrong.
#[derive(Clone, Copy, Default)]
pub struct Doubts {
    /// Java's `$` also matches before the last line's ending, and its `^` never matches at the very end.
    last_line: bool,
    rare_line_endings: bool,
    /// Java has its own idea of which characters outside ASCII make up words.
    word_characters: bool,
}

impl Doubts {
    pub fn add(&mut self, assertion: Assertion) {
        match assertion {
            Assertion::LineStart => (self.last_line, self.rare_line_endings) = (true, true),
            Assertion::LineEnd => self.rare_line_endings = true,
            Assertion::LastLineEnd => self.last_line = true,
            Assertion::WordBoundary | Assertion::NotWordBoundary => self.word_characters = true,
        }
    }

    #[inline]
    pub fn apply_to_end(self, text: &str) -> bool {
        let ends_line = |c| matches!(c, '\n' | '\r') || RARE_LINE_ENDINGS.contains(&c);
        // Only `^` can be wrong about an empty text, and it raises both doubts.
        self.last_line && text.chars().next_back().map_or(self.rare_line_endings, ends_line)
    }

    /// Whether any applies to the characters in and around `searched`.
    #[inline]
    pub fn apply_near(self, text: &str, searched: Range<usize>) -> bool {
        static DISPUTED: LazyLock<ClassUnicode> = LazyLock::new(|| unicode::known(r"[\w--[\p{L}\d_]]"));
        if !self.rare_line_endings && !self.word_characters {
            return false;
        }
        let start = text.floor_char_boundary(searched.start.saturating_sub(MARGIN));
        let near = &text[start..text.ceil_char_boundary(searched.end + MARGIN)];
        let is_unusual = |c| {
            (self.rare_line_endings && RARE_LINE_ENDINGS.contains(&c))
                || (self.word_characters && unicode::contains(&DISPUTED, c))
        };
        !is_ascii(near.as_bytes()) && near.chars().filter(|c| !c.is_ascii()).any(is_unusual)
    }
}
