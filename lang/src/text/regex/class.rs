//! Character classes. Each is worked out to a plain set here, so no engine has to know Java's rules for them.

use regex_syntax::hir::{ClassUnicode, ClassUnicodeRange};

use super::{
    cursor::{Cursor, Flags, write_char},
    escape::{self, Item},
};
use crate::fault::Fault;

/// Reads a class from after its `[`.
pub fn read(cursor: &mut Cursor) -> Result<ClassUnicode, Fault> {
    cursor.descend()?;
    let is_negated = cursor.eat("^");
    // The class is the intersection of the unions between its `&&`s. Java skips a union that has no members.
    let mut unions: Vec<Vec<ClassUnicodeRange>> = Vec::new();
    let mut starts_union = true;
    // A `]` that comes first is a member.
    while unions.is_empty() || !cursor.eat("]") {
        if cursor.eat("&&") {
            starts_union = true;
            continue;
        }
        let member = if cursor.eat("[") { read(cursor)? } else { read_range(cursor)? };
        match unions.last_mut() {
            Some(union) if !starts_union => union.extend(member.ranges()),
            _ => unions.push(member.ranges().to_vec()),
        }
        starts_union = false;
    }
    let mut set = ClassUnicode::new([ClassUnicodeRange::new('\0', char::MAX)]);
    for union in unions {
        set.intersect(&ClassUnicode::new(union));
    }
    if is_negated {
        set.negate();
    }
    cursor.ascend();
    Ok(set)
}

fn read_range(cursor: &mut Cursor) -> Result<ClassUnicode, Fault> {
    let first = match read_item(cursor)? {
        Item::Code(code) => code,
        Item::Set(set) => return Ok(set),
    };
    let rest = cursor.rest();
    if rest.starts_with("-]") || rest.starts_with("-[") || !cursor.eat("-") {
        return Ok(of_range(first, first, cursor.flags));
    }
    match read_item(cursor)? {
        Item::Code(last) if first <= last => Ok(of_range(first, last, cursor.flags)),
        _ => Err(cursor.fault_at('-', "has a range that does not run from one character up to another")),
    }
}

fn read_item(cursor: &mut Cursor) -> Result<Item, Fault> {
    match cursor.take() {
        Some('\\') => {
            let first = cursor.take_verbatim();
            escape::read(cursor, first)
        }
        Some(c) => Ok(Item::Code(c.into())),
        None => Err(cursor.fault_at('[', "has a [ that is never closed")),
    }
}

/// The characters from `first` to `last`, with their other cases if `flags` ignore case.
pub fn of_range(first: u32, last: u32, flags: Flags) -> ClassUnicode {
    // An end that is a surrogate moves inwards.
    let (first, last) = (char::from_u32(first).unwrap_or('\u{e000}'), char::from_u32(last).unwrap_or('\u{d7ff}'));
    let mut set = ClassUnicode::new((first <= last).then(|| ClassUnicodeRange::new(first, last)));
    if flags.ignore_case && flags.unicode_case {
        set.case_fold_simple();
    } else if flags.ignore_case {
        let letters = (first..=last.min('z')).filter(char::is_ascii_alphabetic);
        let others = letters.map(|c| char::from(c as u8 ^ 0x20));
        set.union(&ClassUnicode::new(others.map(|c| ClassUnicodeRange::new(c, c))));
    }
    set
}

/// Writes `set` for the `regex` crates.
pub fn write(set: &ClassUnicode, out: &mut String) {
    match set.ranges() {
        [] => out.push_str(r"[^\s\S]"),
        [only] if only.start() == only.end() => write_char(only.start(), out),
        ranges => {
            out.push('[');
            for range in ranges {
                write_char(range.start(), out);
                out.push('-');
                write_char(range.end(), out);
            }
            out.push(']');
        }
    }
}
