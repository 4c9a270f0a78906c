//! `key=value key="a value" flag`

use std::iter;

use super::{in_quotes, is_misspelt, is_same_name, misspelling, slot_of};
use crate::text::pattern::Slot;

/// One word of a line.
pub enum Item<'a> {
    /// A key, and its value with any quotes.
    Pair(&'a str, &'a str),
    Bare(&'a str),
    /// A key, and the rest of the line from a quote that is never closed.
    Unclosed(&'a str, &'a str),
}

pub fn items(line: &str) -> impl Iterator<Item = Item<'_>> {
    let end_of_word = |text: &str| text.bytes().position(|byte| byte.is_ascii_whitespace()).unwrap_or(text.len());
    let mut rest = line;
    iter::from_fn(move || {
        let text = Some(rest.trim_ascii_start()).filter(|text| !text.is_empty())?;
        let (key, after) = text.split_at(text.bytes().take_while(|&byte| byte != b'=' && byte > b' ').count());
        let Some(value) = after.strip_prefix('=').filter(|_| !key.is_empty()) else {
            let word;
            (word, rest) = text.split_at(end_of_word(text));
            return Some(Item::Bare(word));
        };
        let length = match in_quotes(value) {
            Some((inside, _)) => inside.len() + 2,
            None if value.starts_with('"') => {
                rest = "";
                return Some(Item::Unclosed(key, value));
            }
            None => end_of_word(value),
        };
        rest = &value[length..];
        Some(Item::Pair(key, &value[..length]))
    })
}

/// Fills the slot of each field that has a key in the line. The last of a repeated key counts, and a key that is
/// spelt exactly as the field counts before one that is not.
pub fn read<'f>(line: &str, fields: impl Iterator<Item = &'f str> + Clone, slots: &mut [Slot]) -> Result<(), String> {
    slots.fill(Slot::ABSENT);
    let (mut has_pair, mut is_inexact) = (false, false);
    for item in items(line) {
        match item {
            Item::Unclosed(..) => return Err("a quote is never closed".to_owned()),
            Item::Pair(key, value) => {
                has_pair = true;
                match fields.clone().position(|field| field == key) {
                    Some(field) => slots[field] = slot_of(line, value),
                    None => is_inexact = true,
                }
            }
            Item::Bare(_) => is_inexact = true,
        }
    }
    for (field, slot) in fields.clone().zip(slots).filter(|(_, slot)| is_inexact && **slot == Slot::ABSENT) {
        let mut meant = None;
        let matching = items(line).filter_map(|item| match item {
            Item::Pair(key, value) if is_same_name(field, key) => Some(slot_of(line, value)),
            Item::Bare(word) if is_same_name(field, word) => Some(Slot::FLAG),
            Item::Pair(key, _) if is_misspelt(field, key) && !fields.clone().any(|other| is_same_name(other, key)) => {
                meant = Some(key);
                None
            }
            _ => None,
        });
        *slot = matching.reduce(|last, next| if next == Slot::FLAG { last } else { next }).unwrap_or(Slot::ABSENT);
        if let Some(key) = meant.filter(|_| *slot == Slot::ABSENT) {
            return Err(format!("it{}", misspelling(field, key)));
        }
    }
    if has_pair { Ok(()) } else { Err("it has no key=value pair".to_owned()) }
}

/// The text between the quotes of a value, if it has them.
pub fn inside(value: &str) -> Option<&str> {
    in_quotes(value).map(|(inside, _)| inside)
}

/// Appends a quoted text with its escapes resolved. An unknown one stays, as in a Windows path.
pub fn unescape(mut text: &str, out: &mut String) {
    while let Some((plain, escape)) = text.split_once('\\') {
        let coded = || char::from_u32(u32::from_str_radix(escape.get(1..5)?, 16).ok()?);
        let (character, length) = match escape.as_bytes().first() {
            Some(b'n') => ('\n', 1),
            Some(b'r') => ('\r', 1),
            Some(b't') => ('\t', 1),
            Some(&itself @ (b'"' | b'\\')) => (itself.into(), 1),
            Some(b'u') if let Some(character) = coded() => (character, 5),
            _ => ('\\', 0),
        };
        out.push_str(plain);
        out.push(character);
        text = &escape[length..];
    }
    out.push_str(text);
}
