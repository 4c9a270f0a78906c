//! Strings.

use std::cell::RefCell;

use crate::{
    fault::Fault,
    runtime::{
        Machine, Strings,
        abi::{Array, Text},
        routines,
    },
    text::{
        chars, number, quoted,
        regex::Regexes,
        split::{self, Separator},
    },
};

thread_local! {
    /// A regex is just its pattern to the language, so it can be shipped and stored like any string.
    static REGEXES: RefCell<Regexes> = RefCell::default();
}

/// Gives `cut` the separator that a pattern of `split` stands for.
#[inline]
pub fn with_separator<T>(pattern: &str, cut: impl FnOnce(&Separator) -> Result<T, Fault>) -> Result<T, Fault> {
    match *pattern.as_bytes() {
        [plain] if !br".$|()[{^?*+\".contains(&plain) => cut(&Separator::Char(plain.into())),
        _ => REGEXES.with_borrow_mut(|regexes| cut(&Separator::Regex(regexes.get(pattern)?))),
    }
}

builtins! {
    /// The number of characters.
    /// @example "café".length ==> 4
    fn String.length(machine: &mut Machine, text: &str) -> usize {
        machine.chars.count(text)
    }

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

    /// Whether the strings have the same characters, as `==` says.
    /// @example "abc".equals("ab" + "c") ==> true
    fn String.equals(text: &str, other: &str) -> bool {
        text == other
    }

    /// A hash that is the same on every machine and in every run.
    /// @example "hello world".hash_code ==> 3397907815814400320
    fn String.hash_code(text: &str) -> i64 {
        rapidhash::v3::rapidhash_v3(text.as_bytes()) as i64
    }

    /// -1, 0 or 1, as this string sorts before `other`, with it, or after it.
    /// @example "apple".compare("pear") ==> -1
    fn String.compare(text: &str, other: &str) -> i64 {
        text.cmp(other) as i64
    }

    /// The decimal integer that the whole string is.
    /// @example "-42".to_int + 1 ==> -41
    fn String.to_int(text: &str) -> Result<i64, Fault> {
        number::parse_int(text).ok_or_else(|| {
            Fault::exception("NumberFormatException", format!("{} is not an Int", quoted(text)))
                .help("`to_int_option` gives None for such text")
        })
    }

    /// The string without the spaces and control characters at its ends.
    /// @example "[" + "  pad ".trim + "]" ==> [pad]
    fn String.trim(text: &'a str) -> &'a str {
        chars::trim(text)
    }

    fn Runtime::substring(machine: &mut Machine, text: &'a str, from: usize, until: usize) -> Result<&'a str, Fault> {
        let range = machine.chars.byte_offset(text, from).zip(machine.chars.byte_offset(text, until));
        range.and_then(|(start, end)| text.get(start..end)).ok_or_else(|| {
            let index = if from > until { from } else { until };
            routines::bad_index(index as i64, machine.chars.count(text) as i64)
        })
    }

    fn Runtime::concat(machine: &mut Machine, left: &str, right: &str) -> Result<Text, Fault> {
        machine.concatenate([left, right].into_iter())
    }

    fn Runtime::join(machine: &mut Machine, pieces: Array<&str>, separator: &str) -> Result<Text, Fault> {
        machine.concatenate(pieces.flat_map(|piece| [separator, piece]).skip(1))
    }

    fn Runtime::split_by_char(machine: &mut Machine, text: &str, separator: char) -> Result<Strings, Fault> {
        machine.substrings(text, |fields| split::split(text, &Separator::Char(separator), 0, |field| fields.push(field)))
    }

    fn Runtime::split_by_pattern(machine: &mut Machine, text: &str, pattern: &str) -> Result<Strings, Fault> {
        machine.substrings(text, |fields| {
            with_separator(pattern, |separator| split::split(text, separator, 0, |field| fields.push(field)))
        })
    }
}
