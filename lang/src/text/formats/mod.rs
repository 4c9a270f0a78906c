//! Common formats of logs. Each reader fills a slot for every field of its row, or says why it cannot.

pub mod access;
pub mod logfmt;
pub mod syslog;

use super::pattern::Slot;
use super::{
    csv::names::{is_near_miss, simplified},
    quoted,
};

/// The slot for `part`, which is a piece of `line`.
#[inline]
fn slot_of(line: &str, part: &str) -> Slot {
    let start = part.as_ptr() as usize - line.as_ptr() as usize;
    Slot::text(start..start + part.len())
}

/// The text up to the first space, and what follows the spaces there.
#[inline]
fn first_word(text: &str) -> (&str, &str) {
    let (word, rest) = text.split_at(memchr::memchr(b' ', text.as_bytes()).unwrap_or(text.len()));
    (word, rest.trim_ascii_start())
}

/// The text between the quote that `text` starts with and the next that no backslash shields, and what follows.
#[inline]
fn in_quotes(text: &str) -> Option<(&str, &str)> {
    let (inside, mut from) = (text.strip_prefix('"')?, 0);
    loop {
        let at = from + memchr::memchr2(b'"', b'\\', inside.as_bytes().get(from..)?)?;
        if inside.as_bytes()[at] == b'"' {
            return Some((&inside[..at], &inside[at + 1..]));
        }
        from = at + 2;
    }
}

/// Whether a field that has no key was likely meant for this one. `uid` and `pid` are both common, so the first letter
/// must be right.
#[inline]
pub fn is_misspelt(field: &str, key: &str) -> bool {
    // One slip changes at most two members of the set of letters, and this takes no allocation.
    let letters =
        |name: &str| name.bytes().filter(u8::is_ascii_alphabetic).fold(0_u32, |set, byte| set | 1 << (byte % 32));
    field.bytes().zip(key.bytes()).next().is_some_and(|(own, other)| own.eq_ignore_ascii_case(&other))
        && (letters(field) ^ letters(key)).count_ones() <= 2
        && is_near_miss(&simplified(field), &simplified(key))
}

/// What follows the subject in the reason why a record with such a key is bad.
pub fn misspelling(field: &str, key: &str) -> String {
    let key = quoted(key);
    format!(
        " has no key for the field `{field}`, but has {key}; spell the field so, or give the key a field of its own"
    )
}

/// Whether a field's name means a key or a group. They may differ in case, and in `_`, `-` and `.` between words.
pub fn is_same_name(field: &str, key: &str) -> bool {
    fn letters(name: &str) -> impl Iterator<Item = u8> {
        name.bytes().filter(|byte| !b"_-.".contains(byte)).map(|byte| byte.to_ascii_lowercase())
    }
    letters(field).eq(letters(key))
}
