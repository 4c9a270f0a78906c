//! The escapes that stand for one character, and so mean the same inside a class and out.

use regex_syntax::hir::ClassUnicode;

use super::{cursor::Cursor, property};
use crate::{fault::Fault, text::unicode};

const HORIZONTAL_SPACE: &str = r"[ \t\xa0\x{1680}\x{180e}\x{2000}-\x{200a}\x{202f}\x{205f}\x{3000}]";
pub const VERTICAL_SPACE: &str = r"[\n-\r\x85\x{2028}\x{2029}]";

pub enum Item {
    /// A code point, which may be a surrogate: those match nothing, but can bound a range.
    Code(u32),
    Set(ClassUnicode),
}

/// Reads the rest of the escape that began with a backslash and `first`.
pub fn read(cursor: &mut Cursor, first: Option<char>) -> Result<Item, Fault> {
    let first =
        first.ok_or_else(|| cursor.fault(r"ends with a lone \").help(r#"to match a backslash, write "\\\\""#))?;
    let code = match first {
        'd' | 'D' | 's' | 'S' | 'w' | 'W' | 'h' | 'H' | 'v' | 'V' | 'p' | 'P' => {
            let mut set = read_set(cursor, first.to_ascii_lowercase())?;
            if first.is_ascii_uppercase() {
                set.negate();
            }
            return Ok(Item::Set(set));
        }
        'a' => Some(0x07),
        't' => Some(0x09),
        'n' => Some(0x0a),
        'f' => Some(0x0c),
        'r' => Some(0x0d),
        'e' => Some(0x1b),
        'c' => cursor.take().map(|c| u32::from(c) ^ 0x40),
        '0' => cursor.take_number(8, 3, 0o377),
        'x' if cursor.eat("{") => cursor.take_number(16, usize::MAX, char::MAX.into()).filter(|_| cursor.eat("}")),
        'x' => read_hexadecimal(cursor, 2),
        'u' => read_utf16(cursor),
        'N' | 'X' => return Err(cursor.fault(&format!(r"uses \{first}, which is not supported"))),
        _ if first.is_ascii_alphanumeric() => {
            return Err(cursor.fault(&format!(r"has \{first}, which means nothing there")));
        }
        _ => Some(first.into()),
    };
    code.map(Item::Code).ok_or_else(|| cursor.fault(&format!(r"has no valid character code after \{first}")))
}

fn read_set(cursor: &mut Cursor, letter: char) -> Result<ClassUnicode, Fault> {
    Ok(unicode::known(match (letter, cursor.flags.unicode_classes) {
        ('d', false) => "[0-9]",
        ('d', true) => r"\d",
        ('s', false) => r"[\t-\r ]",
        ('s', true) => r"\s",
        ('w', false) => "[0-9A-Za-z_]",
        ('w', true) => r"\w",
        ('h', _) => HORIZONTAL_SPACE,
        ('v', _) => VERTICAL_SPACE,
        _ => return property::read(cursor),
    }))
}

fn read_hexadecimal(cursor: &mut Cursor, digits: usize) -> Option<u32> {
    (0..digits).try_fold(0, |number, _| cursor.extend_number(number, 16, u32::MAX))
}

/// Reads the digits after `\u`, and a second such escape if the two are a surrogate pair.
fn read_utf16(cursor: &mut Cursor) -> Option<u32> {
    let first = read_hexadecimal(cursor, 4)?;
    let mut ahead = cursor.clone();
    if ahead.eat(r"\u")
        && let Some(second) = read_hexadecimal(&mut ahead, 4)
        && let Some(Ok(pair)) = char::decode_utf16([first as u16, second as u16]).next()
        && pair.len_utf16() == 2
    {
        *cursor = ahead;
        return Some(pair.into());
    }
    Some(first)
}
