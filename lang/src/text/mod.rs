//! Operations on text, with Java's behaviour. The built-ins wrap them.
//!
//! They sit in per-record loops, so their common cases allocate nothing. They know nothing of the language's values.

pub mod chars;
pub mod csv;
mod decimal;
pub mod format;
pub mod formats;
pub mod json;
pub mod lines;
pub mod mask;
pub mod number;
pub mod pattern;
pub mod recent;
pub mod regex;
mod scan;
pub mod split;
pub mod time;
mod unicode;

use crate::fault::Fault;

/// The longest string that repeating or replacing may make, in bytes. Either can exhaust memory in a single call.
const MAX_GROWN_BYTES: usize = i32::MAX as usize;
/// The most characters of the user's text that a message shows.
const MAX_QUOTED: usize = 60;

/// `text` in quotes for a message, on one line and cut short.
pub fn quoted(text: &str) -> String {
    let mut shown = String::from('"');
    let mut chars = text.chars();
    for c in chars.by_ref().take(MAX_QUOTED) {
        if c.is_control() {
            shown.extend(c.escape_default());
        } else {
            shown.push(c);
        }
    }
    shown + if chars.next().is_some() { "…\"" } else { "\"" }
}

/// Fails if a string may not grow to `bytes`.
#[inline]
pub fn check_growth(bytes: usize) -> Result<(), Fault> {
    if bytes > MAX_GROWN_BYTES {
        let message = format!("the string would be longer than {MAX_GROWN_BYTES} bytes");
        return Err(Fault::exception("OutOfMemoryError", message));
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn quoted_text_is_short_and_on_one_line() {
        assert_eq!(quoted("a\tb\n\\d"), r#""a\tb\n\d""#);
        assert_eq!(quoted(&"é".repeat(MAX_QUOTED + 1)), format!("\"{}…\"", "é".repeat(MAX_QUOTED)));
    }
}
