//! JSON, read in place. A value is the part of the text that it spans, and no tree is built.

pub mod infer;
mod scanner;
#[cfg(test)]
mod tests;

use std::borrow::Cow;

use self::scanner::Scanner;
pub use self::scanner::{Habit, Key, Meaning, Problem, initials};

/// Checks all of `text`, and gives its value without the blanks around it.
pub fn value(text: &str) -> Result<&str, Problem> {
    Scanner::whole(text, Scanner::value)
}

/// Checks that `text` is one object, and passes on each key with its value.
#[inline]
pub fn members<'a>(text: &'a str, member: impl FnMut(Key<'a>, &'a str)) -> Result<(), Problem> {
    Scanner::whole(text, |scanner| scanner.object(member))
}

/// The same, with what `meaning` makes of each key. It is quicker for objects whose keys are those of the one before.
#[inline]
pub fn habitual_members<'a>(
    text: &'a str,
    habits: &mut [Habit],
    meaning: impl Fn(Key) -> Meaning,
    member: impl FnMut(Meaning, &'a str),
) -> Result<(), Problem> {
    Scanner::whole(text, |scanner| scanner.habitual_object(habits, meaning, member))
}

/// Checks that `text` is one array, and passes on each item.
pub fn items<'a>(text: &'a str, item: impl FnMut(&'a str)) -> Result<(), Problem> {
    Scanner::whole(text, |scanner| scanner.array(item))
}

/// What is between the quotes of a value that has been checked, if it is a string.
#[inline]
pub fn inside_quotes(value: &str) -> Option<&str> {
    value.strip_prefix('"')?.strip_suffix('"')
}

/// The text that the inside of a checked string stands for. Half a surrogate pair becomes U+FFFD.
pub fn unescape(mut inside: &str) -> Cow<'_, str> {
    let mut text = String::new();
    while let Some((plain, escaped)) = inside.split_once('\\') {
        text.push_str(plain);
        inside = &inside[plain.len()..];
        let units = std::iter::from_fn(|| {
            let (digits, rest) = inside.strip_prefix("\\u")?.split_at_checked(4)?;
            inside = rest;
            u16::from_str_radix(digits, 16).ok()
        });
        let length = text.len();
        text.extend(char::decode_utf16(units).map(|c| c.unwrap_or(char::REPLACEMENT_CHARACTER)));
        if text.len() == length {
            let mut rest = escaped.chars();
            text.extend(rest.next().map(|letter| match letter {
                'b' => '\u{8}',
                'f' => '\u{c}',
                'n' => '\n',
                'r' => '\r',
                't' => '\t',
                other => other,
            }));
            inside = rest.as_str();
        }
    }
    if text.is_empty() { inside.into() } else { (text + inside).into() }
}

/// Appends a checked value without the blanks between its parts.
pub fn write_compact(value: &str, out: &mut String) {
    let (mut is_in_string, mut is_escaped) = (false, false);
    out.extend(value.chars().filter(|&c| {
        is_in_string ^= c == '"' && !is_escaped;
        is_escaped = c == '\\' && !is_escaped;
        is_in_string || !c.is_ascii_whitespace()
    }));
}
