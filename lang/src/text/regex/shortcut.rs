//! Patterns that are simple enough to need no engine.

use memchr::memmem::Finder;
use regex_syntax::hir::{ClassUnicode, Hir, HirKind, Repetition};

use super::Group;
use crate::text::{
    scan::{ByteSet, Positions},
    unicode,
};

pub enum Shortcut {
    Char(char),
    Literal(Box<Finder<'static>>),
    /// One character of a class, or a run of them. The class has all the characters outside ASCII, or none.
    Class {
        bytes: Box<ByteSet>,
        repeated: bool,
    },
}

impl Shortcut {
    pub fn new(tree: &Hir) -> Option<Self> {
        let (class, repeated) = match tree.kind() {
            HirKind::Literal(literal) => {
                let finder = || Self::Literal(Box::new(Finder::new(&literal.0).into_owned()));
                return Some(str::from_utf8(&literal.0).ok()?.parse().map_or_else(|_| finder(), Self::Char));
            }
            HirKind::Repetition(Repetition { min: 1, max: None, greedy: true, sub }) => (&**sub, true),
            _ => (tree, false),
        };
        let set = unicode::of_hir(class).filter(|set| set.is_ascii() || has_all_but_ascii(set))?;
        Some(Self::Class { bytes: Box::new(sure_bytes(&set)), repeated })
    }

    #[inline]
    pub fn find(&self, text: &str, from: usize) -> Group {
        let rest = &text[from..];
        let (start, end) = match self {
            Self::Char(c) => rest.find(*c).map(|start| (start, start + c.len_utf8()))?,
            Self::Literal(finder) => {
                finder.find(rest.as_bytes()).map(|start| (start, start + finder.needle().len()))?
            }
            Self::Class { bytes, repeated } => {
                let start = Positions::new(rest.as_bytes(), &**bytes).next()?;
                (start, if *repeated { bytes.skip(rest.as_bytes(), start) } else { rest.ceil_char_boundary(start + 1) })
            }
        };
        Some(from + start..from + end)
    }
}

/// The bytes that occur only in members of `set`.
pub fn sure_bytes(set: &ClassUnicode) -> ByteSet {
    let ascii = set.iter().filter(|range| range.start().is_ascii());
    let ascii = ascii.map(|range| range.start() as u8..=range.end().min('\x7f') as u8);
    ByteSet::new(ascii.chain(has_all_but_ascii(set).then_some(0x80..=0xff)))
}

fn has_all_but_ascii(set: &ClassUnicode) -> bool {
    unicode::range_of(set, '\u{80}').is_some_and(|range| range.end() == char::MAX)
}
