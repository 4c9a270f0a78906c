//! Comparing strings, and making them of other strings.

use std::iter;

use memchr::memmem;

use crate::{
    fault::Fault,
    runtime::{
        Machine, Strings,
        abi::{Array, Text},
    },
    text::{
        chars, check_growth,
        format::{Argument, format},
        lines::split_lines,
    },
};

/// `text` in another case, unless that is plainly the same.
#[inline]
fn convert_case(
    machine: &mut Machine,
    text: &str,
    convert_ascii: impl Fn(&u8) -> u8,
    convert: impl Fn(&str) -> String,
) -> Result<Text, Fault> {
    match machine.map_ascii(text, convert_ascii)? {
        Some(converted) => Ok(converted),
        None => machine.concatenate(iter::once(convert(text).as_str())),
    }
}

/// The characters of `text`, such that those which differ only in case are the same.
fn folded(text: &str) -> impl Iterator<Item = char> {
    text.chars().map(|c| chars::to_lower(chars::to_upper(c)))
}

/// What the fields of a `FormatArgument` stand for.
fn format_argument((conversion, bits, text): (char, i64, &str)) -> Argument<'_> {
    match conversion {
        'd' => Argument::Int(bits),
        'f' => Argument::Double(f64::from_bits(bits as u64)),
        'c' => Argument::Char(char::from_u32(bits as u32).unwrap_or_default()),
        'b' => Argument::Bool(bits != 0),
        _ => Argument::Text(text),
    }
}

builtins! {
    /// Whether the string begins with `prefix`.
    /// @example "ERROR disk full".starts_with("ERROR") ==> true
    fn String.starts_with(text: &str, prefix: &str) -> bool {
        text.starts_with(prefix)
    }

    /// Whether the string ends with `suffix`.
    /// @example "app.log".ends_with(".gz") ==> false
    fn String.ends_with(text: &str, suffix: &str) -> bool {
        text.ends_with(suffix)
    }

    /// Whether `part` occurs anywhere in the string.
    /// @example "ERROR disk full".contains("disk") ==> true
    fn String.contains(text: &str, part: &str) -> bool {
        text.contains(part)
    }

    /// Whether the strings differ at most in case.
    /// @example "Élan".equals_ignore_case("éLAN") ==> true
    fn String.equals_ignore_case(text: &str, other: &str) -> bool {
        folded(text).eq(folded(other))
    }

    /// The first 16 bytes, and zeros after a shorter text, as two words with the first byte lowest.
    fn Runtime::first_words(text: &str) -> (i64, i64) {
        let [first, second] = chars::first_words(text);
        (first, second)
    }

    fn Runtime::hash_bytes(text: &str) -> i64 {
        rapidhash::v3::rapidhash_v3(text.as_bytes()) as i64
    }

    fn Runtime::order_bytes(text: &str, other: &str) -> i64 {
        text.cmp(other) as i64
    }

    /// The difference of the first characters that differ, or else of the lengths.
    /// @example "apple".compare_to("apricot") ==> -2
    fn String.compare_to(text: &str, other: &str) -> i64 {
        chars::compare(text, other)
    }

    /// Like `compare_to`, with no regard to case.
    /// @example "apple".compare_to_ignore_case("BANANA") ==> -1
    fn String.compare_to_ignore_case(text: &str, other: &str) -> i64 {
        chars::compare(&folded(text).collect::<String>(), &folded(other).collect::<String>())
    }

    /// The string without the spaces and control characters at its ends.
    /// @example "[" + "  pad ".trim + "]" ==> [pad]
    fn String.trim(text: &'a str) -> &'a str {
        chars::trim(text)
    }

    /// The string without the white space, of any script, at its start.
    /// @example "[" + "  pad ".strip_leading + "]" ==> [pad ]
    fn String.strip_leading(text: &'a str) -> &'a str {
        text.trim_start_matches(chars::is_whitespace)
    }

    /// The string without the white space, of any script, at its end.
    /// @example "[" + "  pad ".strip_trailing + "]" ==> [  pad]
    fn String.strip_trailing(text: &'a str) -> &'a str {
        text.trim_end_matches(chars::is_whitespace)
    }

    /// The string without `prefix`, if it begins with that.
    /// @example "blk_42".strip_prefix("blk_") ==> 42
    fn String.strip_prefix(text: &'a str, prefix: &str) -> &'a str {
        text.strip_prefix(prefix).unwrap_or(text)
    }

    /// The string without `suffix`, if it ends with that.
    /// @example "app.log".strip_suffix(".log") ==> app
    fn String.strip_suffix(text: &'a str, suffix: &str) -> &'a str {
        text.strip_suffix(suffix).unwrap_or(text)
    }

    /// The characters in the opposite order.
    /// @example "café".reverse ==> éfac
    fn String.reverse(machine: &mut Machine, text: &str) -> Result<Text, Fault> {
        machine.collect_chars(text.chars().rev())
    }

    /// The string, `count` times over. A negative count is an error.
    /// @example "ab".repeat(3) ==> ababab
    fn String.repeat(machine: &mut Machine, text: &str, count: i64) -> Result<Text, Fault> {
        let negative =
            |_| Fault::exception("IllegalArgumentException", format!("cannot repeat a string {count} times"));
        let count = usize::try_from(count).map_err(negative)?;
        check_growth(text.len().saturating_mul(count))?;
        machine.concatenate(iter::repeat_n(text, if text.is_empty() { 0 } else { count }))
    }

    /// The bytes of the string in UTF-8, each from -128 to 127.
    /// @example "aé".get_bytes ==> Array(97, -61, -87)
    fn String.get_bytes(text: &str) -> Vec<i64> {
        text.bytes().map(|byte| byte.cast_signed().into()).collect()
    }

    /// Each number stands for its lowest byte.
    fn Runtime::decode_utf8(bytes: Array<i64>) -> String {
        String::from_utf8_lossy(&bytes.map(|byte| byte.to_le_bytes()[0]).collect::<Vec<_>>()).into_owned()
    }

    fn Runtime::concat(machine: &mut Machine, left: &str, right: &str) -> Result<Text, Fault> {
        machine.concatenate([left, right].into_iter())
    }

    fn Runtime::join(machine: &mut Machine, pieces: Array<&str>, separator: &str) -> Result<Text, Fault> {
        if separator.is_empty() {
            return machine.concatenate(pieces);
        }
        machine.concatenate(pieces.flat_map(|piece| [separator, piece]).skip(1))
    }

    fn Runtime::string_of(machine: &mut Machine, characters: Array<char>) -> Result<Text, Fault> {
        machine.collect_chars(characters)
    }

    fn Runtime::lower_case(machine: &mut Machine, text: &str) -> Result<Text, Fault> {
        convert_case(machine, text, u8::to_ascii_lowercase, str::to_lowercase)
    }

    fn Runtime::upper_case(machine: &mut Machine, text: &str) -> Result<Text, Fault> {
        convert_case(machine, text, u8::to_ascii_uppercase, str::to_uppercase)
    }

    /// `None` if the text can stay as it is.
    fn Runtime::replace_text(
        machine: &mut Machine,
        text: &str,
        target: &str,
        replacement: &str,
    ) -> Result<Option<Text>, Fault> {
        // An empty target is found at every byte, and Java finds it at every character.
        let mut starts = memmem::find_iter(text.as_bytes(), target).filter(|&at| text.is_char_boundary(at)).peekable();
        if starts.peek().is_none() {
            return Ok(None);
        }
        let replaced = machine.build(|out| {
            let mut copied = 0;
            for start in starts {
                out.extend([&text[copied..start], replacement]);
                check_growth(out.len())?;
                copied = start + target.len();
            }
            out.push_str(&text[copied..]);
            Ok(())
        });
        replaced.map(Some)
    }

    fn Runtime::strip_margin(machine: &mut Machine, text: &str, margin: char) -> Result<Text, Fault> {
        let lines = text.split_inclusive(['\n', '\r']);
        let stripped = lines.map(|line| line.trim_start_matches(|c| c <= ' ').strip_prefix(margin).unwrap_or(line));
        machine.concatenate(stripped)
    }

    fn Runtime::lines_of(machine: &mut Machine, text: &str) -> Result<Strings, Fault> {
        machine.substrings(text, |lines| {
            split_lines(text.as_bytes(), |start, length| lines.push(&text[start..start + length]));
            Ok(())
        })
    }

    fn Runtime::format(
        machine: &mut Machine,
        template: &str,
        arguments: Array<(char, i64, &str)>,
    ) -> Result<Text, Fault> {
        machine.build(|out| format(template, &arguments.map(format_argument).collect::<Vec<_>>(), out))
    }
}
