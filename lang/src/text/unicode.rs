//! Sets of characters, from the Unicode tables that come with the regex parser.

use regex_syntax::hir::{Class, ClassUnicode, ClassUnicodeRange, Hir, HirKind};

/// The set that `class`, in the syntax of the `regex` crate, stands for.
pub fn parse(class: &str) -> Option<ClassUnicode> {
    of_hir(&regex_syntax::parse(class).ok()?)
}

/// Like `parse`, for a class that is written in this program.
pub fn known(class: &str) -> ClassUnicode {
    parse(class).expect("a class in the source is well formed")
}

/// The set that `hir` matches, if it matches exactly one character.
pub fn of_hir(hir: &Hir) -> Option<ClassUnicode> {
    match hir.kind() {
        HirKind::Class(Class::Unicode(set)) => Some(set.clone()),
        HirKind::Literal(literal) => {
            let c: char = str::from_utf8(&literal.0).ok()?.parse().ok()?;
            Some(ClassUnicode::new([ClassUnicodeRange::new(c, c)]))
        }
        _ => None,
    }
}

/// The range of `set` that holds `c`.
pub fn range_of(set: &ClassUnicode, c: char) -> Option<&ClassUnicodeRange> {
    let ranges = set.ranges();
    ranges.get(ranges.partition_point(|range| range.end() < c)).filter(|range| range.start() <= c)
}

pub fn contains(set: &ClassUnicode, c: char) -> bool {
    range_of(set, c).is_some()
}
