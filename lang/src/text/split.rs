//! Cuts a string into fields, as Java's `String.split` does.

use std::{cell::Cell, ops::Range};

use super::{
    regex::{Regex, Shortcut},
    scan::{ByteSet, Needle, Positions, is_continuation},
};
use crate::fault::Fault;

/// What lies between two fields.
#[derive(Clone, Copy)]
pub enum Separator<'a> {
    Char(char),
    Regex(&'a Regex),
}

/// Calls `field` with the index and text of the first `wanted` fields of `split(text, separator, 0)`, or of all if
/// there are fewer, and returns their number. The fields after those are not searched for.
#[inline]
pub fn first_fields<'a>(
    text: &'a str,
    separator: &Separator,
    wanted: usize,
    field: impl FnMut(usize, &'a str),
) -> Result<usize, Fault> {
    if wanted == 0 { Ok(0) } else { cut(text, separator, Keep::First(wanted), field) }
}

/// Java's `String.split`. A positive `limit` is the most fields there may be, the last taking the rest of the text.
/// Empty fields at the end are dropped only when it is zero.
#[inline]
pub fn split<'a>(
    text: &'a str,
    separator: &Separator,
    limit: i64,
    mut field: impl FnMut(&'a str),
) -> Result<(), Fault> {
    let keep = match limit {
        0 => Keep::First(usize::MAX),
        _ => Keep::AtMost(usize::try_from(limit).unwrap_or(usize::MAX)),
    };
    cut(text, separator, keep, |_, text| field(text)).map(drop)
}

/// Which fields to report. The count is never zero.
#[derive(Clone, Copy)]
enum Keep {
    /// The first so many of the fields that remain when empty ones are dropped from the end.
    First(usize),
    /// So many fields, empty or not, of which the last takes the rest of the text.
    AtMost(usize),
}

#[inline(always)]
fn cut<'a>(
    text: &'a str,
    separator: &Separator,
    keep: Keep,
    field: impl FnMut(usize, &'a str),
) -> Result<usize, Fault> {
    let separator = match *separator {
        Separator::Char(separator) => separator,
        Separator::Regex(regex) => match regex.shortcut() {
            Some(&Shortcut::Char(separator)) => separator,
            Some(Shortcut::Class { bytes, repeated }) => return Ok(cut_at_class(text, bytes, *repeated, keep, field)),
            Some(Shortcut::Literal(_)) | None => return cut_at_matches(text, regex, keep, field),
        },
    };
    Ok(cut_at_char(text, separator, keep, field))
}

#[inline(always)]
fn cut_at_char<'a>(text: &'a str, separator: char, keep: Keep, field: impl FnMut(usize, &'a str)) -> usize {
    if !separator.is_ascii() {
        return cut_at_wide_char(text, separator, keep, field);
    }
    let byte = separator as u8;
    let Some(text) = trim_end(text, keep, |last| last == byte) else { return 0 };
    cut_at_gaps(text, Positions::new(text.as_bytes(), byte).map(|at| at..at + 1), keep, field)
}

#[cold]
fn cut_at_wide_char<'a>(text: &'a str, separator: char, keep: Keep, field: impl FnMut(usize, &'a str)) -> usize {
    let trimmed = if matches!(keep, Keep::First(_)) { text.trim_end_matches(separator) } else { text };
    if trimmed.is_empty() && !text.is_empty() {
        return 0;
    }
    cut_at_gaps(trimmed, trimmed.match_indices(separator).map(|(at, gap)| at..at + gap.len()), keep, field)
}

#[inline(never)]
fn cut_at_class<'a>(
    text: &'a str,
    set: &ByteSet,
    repeated: bool,
    keep: Keep,
    field: impl FnMut(usize, &'a str),
) -> usize {
    let Some(text) = trim_end(text, keep, |last| set.accepts(last)) else { return 0 };
    let bytes = text.as_bytes();
    let mut positions = Positions::new(bytes, set);
    let gaps = std::iter::from_fn(|| {
        let start = positions.next()?;
        let mut end = start + 1;
        while bytes.get(end).is_some_and(|&byte| if repeated { set.accepts(byte) } else { is_continuation(byte) }) {
            positions.next();
            end += 1;
        }
        Some(start..end)
    });
    cut_at_gaps(text, gaps, keep, field)
}

/// The general case, in which only a search from the start can tell what is a separator.
#[inline(never)]
fn cut_at_matches<'a>(
    text: &'a str,
    regex: &Regex,
    keep: Keep,
    mut field: impl FnMut(usize, &'a str),
) -> Result<usize, Fault> {
    let reported = Cell::new(0);
    let (wanted, limit, keeps_empty) = match keep {
        Keep::First(wanted) => (wanted, usize::MAX, text.is_empty()),
        Keep::AtMost(limit) => (limit, limit, true),
    };
    let mut failure = None;
    let mut matches = regex.find_all(text).filter(|found| found.as_ref() != Ok(&(0..0)));
    let gaps = std::iter::from_fn(|| {
        let found = if reported.get() < wanted { matches.next()? } else { return None };
        found.map_err(|fault| failure = Some(fault)).ok()
    });
    cut_at_gaps(text, gaps, Keep::AtMost(limit), |index, piece| {
        // Empty fields wait until one that is not empty shows that they are not at the end.
        if keeps_empty || !piece.is_empty() {
            for waiting in reported.replace(wanted.min(index + 1))..reported.get() {
                field(waiting, if waiting == index { piece } else { &piece[..0] });
            }
        }
    });
    failure.map_or(Ok(reported.get()), Err)
}

/// Drops the empty fields at the end, if `keep` asks, by dropping their separators. `None` if no field is left.
#[inline(always)]
fn trim_end(text: &str, keep: Keep, is_separator: impl Fn(u8) -> bool) -> Option<&str> {
    match (keep, text.as_bytes().last()) {
        (Keep::First(_), Some(&last)) if is_separator(last) => {
            Some(&text[..=text.bytes().rposition(|byte| !is_separator(byte))?])
        }
        _ => Some(text),
    }
}

/// Reports the fields between `gaps`, empty or not, and returns their number.
#[inline(always)]
fn cut_at_gaps<'a>(
    text: &'a str,
    mut gaps: impl Iterator<Item = Range<usize>>,
    keep: Keep,
    mut field: impl FnMut(usize, &'a str),
) -> usize {
    let (Keep::First(count) | Keep::AtMost(count)) = keep;
    let (mut index, mut start) = (0, 0);
    let end = loop {
        let Some(gap) = gaps.next() else { break text.len() };
        if index + 1 == count {
            break if matches!(keep, Keep::First(_)) { gap.start } else { text.len() };
        }
        field(index, &text[start..gap.start]);
        (index, start) = (index + 1, gap.end);
    };
    field(index, &text[start..end]);
    index + 1
}

#[cfg(test)]
mod tests {
    use proptest::{prelude::*, test_runner::RngSeed};

    use super::*;

    fn fields<'a>(text: &'a str, separator: &Separator, limit: i64) -> Vec<&'a str> {
        let mut fields = Vec::new();
        split(text, separator, limit, |field| fields.push(field)).unwrap();
        fields
    }

    fn first<'a>(text: &'a str, separator: &Separator, wanted: usize) -> Vec<&'a str> {
        let mut fields = Vec::new();
        let count = first_fields(text, separator, wanted, |index, field| {
            assert_eq!(index, fields.len());
            fields.push(field);
        });
        assert_eq!(count, Ok(fields.len()));
        fields
    }

    #[test]
    fn the_limit_decides_what_happens_at_the_end() {
        let comma = Separator::Char(',');
        assert_eq!(fields("a,b,,c,,", &comma, 0), ["a", "b", "", "c"]);
        assert_eq!(fields("a,b,,c,,", &comma, -1), ["a", "b", "", "c", "", ""]);
        assert_eq!(fields("a,b,,c,,", &comma, 1), ["a,b,,c,,"]);
        assert_eq!(fields("a,b,,c,,", &comma, 5), ["a", "b", "", "c", ","]);
        assert_eq!(fields(",a", &comma, 0), ["", "a"]);
        assert_eq!(fields(",,,", &comma, 0), [""; 0]);
        assert_eq!(fields("", &comma, 0), [""]);
    }

    #[test]
    fn patterns_split_as_in_java() {
        let cases: [(&str, &str, &[&str]); 11] = [
            ("abc", "", &["a", "b", "c"]),
            ("", "", &[""]),
            ("  a  b ", " ", &["", "", "a", "", "b"]),
            ("  a  b ", r"\s+", &["", "a", "b"]),
            ("10.0.1", ".", &[]),
            ("10.0.1", r"\.", &["10", "0", "1"]),
            ("a|b", "|", &["a", "|", "b"]),
            ("a, , b, ", ", ", &["a", "", "b"]),
            ("k=v; x=y", "[=;] ?", &["k", "v", "x", "y"]),
            ("naïve→cat", r"\W", &["na", "ve", "cat"]),
            ("OneTwoThree", "(?=[A-Z])", &["One", "Two", "Three"]),
        ];
        for (text, pattern, expected) in cases {
            assert_eq!(fields(text, &Separator::Regex(&Regex::new(pattern).unwrap()), 0), expected, "{pattern}");
        }
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..ProptestConfig::default() })]

        #[test]
        fn shortcuts_agree_with_the_regex_engine(
            text in "[a ,é]{0,12}|[a-c ,é→]{0,100}",
            pattern in prop::sample::select(&[",", "→", ", ", " +", "[, ]", r"\s+", r"\W", r"\W+"]),
            limit in -1..4i64,
            wanted in 0..8usize,
        ) {
            let quick = Regex::new(pattern).unwrap();
            let general = Regex::new(&format!("({pattern})")).unwrap();
            prop_assert!(quick.shortcut().is_some() && general.shortcut().is_none());
            let [quick, general] = [&quick, &general].map(Separator::Regex);
            prop_assert_eq!(fields(&text, &quick, limit), fields(&text, &general, limit));

            let expected: Vec<_> = fields(&text, &general, 0).into_iter().take(wanted).collect();
            prop_assert_eq!(&first(&text, &quick, wanted), &expected);
            prop_assert_eq!(&first(&text, &general, wanted), &expected);
        }

        #[test]
        fn agrees_with_a_plain_split(
            text in "[a,,é→]{0,12}|[a-c,é→]{0,100}",
            separator in prop::sample::select(&[',', '→']),
            wanted in 0..8usize,
        ) {
            let mut expected: Vec<&str> = text.split(separator).collect();
            prop_assert_eq!(&fields(&text, &Separator::Char(separator), -1), &expected);
            while !text.is_empty() && expected.last() == Some(&"") {
                expected.pop();
            }
            prop_assert_eq!(&fields(&text, &Separator::Char(separator), 0), &expected);

            expected.truncate(wanted);
            prop_assert_eq!(first(&text, &Separator::Char(separator), wanted), expected);
        }
    }
}
