//! Regular expressions, and splitting.

use std::cell::RefCell;

use crate::{
    fault::Fault,
    runtime::{
        Machine, Strings,
        abi::{Array, Text},
    },
    text::{
        formats::is_same_name,
        pattern::Slot,
        quoted,
        regex::{self, Anchor, Group, Regex, Regexes, resume_after, with_groups},
        split::{self, Separator},
    },
};

thread_local! {
    /// A regex is just its pattern to the language, so it can be shipped and stored like any string.
    static REGEXES: RefCell<Regexes> = RefCell::default();
}

/// The offsets at which a group starts and ends.
type Span = (i64, i64);

/// The span of a group that took no part in a match.
const ABSENT: Span = (-1, -1);

#[inline]
pub fn with_regex<T>(pattern: &str, search: impl FnOnce(&Regex) -> Result<T, Fault>) -> Result<T, Fault> {
    REGEXES.with_borrow_mut(|regexes| search(regexes.get(pattern)?))
}

/// Gives `cut` the separator that a pattern of `split` stands for.
#[inline]
pub fn with_separator<T>(pattern: &str, cut: impl FnOnce(&Separator) -> Result<T, Fault>) -> Result<T, Fault> {
    match plain_separator(pattern) {
        Some(byte) => cut(&Separator::Char(byte.into())),
        None => with_regex(pattern, |regex| cut(&Separator::Regex(regex))),
    }
}

/// The byte that a pattern matches, if it is just that byte.
#[inline]
pub fn plain_separator(pattern: &str) -> Option<u8> {
    match *pattern.as_bytes() {
        [plain] if !br".$|()[{^?*+\".contains(&plain) => Some(plain),
        [b'\\', escaped] if escaped.is_ascii_punctuation() => Some(escaped),
        [b'\\', b't'] => Some(b'\t'),
        _ => None,
    }
}

/// Gives `found` the whole match and then each group, if there is a match.
#[inline]
fn with_match<T>(
    pattern: &str,
    text: &str,
    from: usize,
    anchor: Anchor,
    found: impl FnOnce(&[Group]) -> Result<T, Fault>,
) -> Result<Option<T>, Fault> {
    with_regex(pattern, |regex| {
        with_groups(1 + regex.group_count(), |groups| {
            regex.captures(text, from, anchor, groups)?.then(|| found(groups)).transpose()
        })
    })
}

#[inline]
fn split_by_pattern(machine: &mut Machine, text: &str, pattern: &str, limit: i64) -> Result<Strings, Fault> {
    machine.substrings(text, |fields| {
        with_separator(pattern, |separator| split::split(text, separator, limit, |field| fields.push(field)))
    })
}

builtins! {
    /// Whether the whole string matches a regular expression.
    /// @example "blk_42".matches("blk_\\d+") ==> true
    fn String.matches(text: &str, regex: &str) -> Result<bool, Fault> {
        with_regex(regex, |regex| regex.matches(text))
    }

    /// The string with every match of a regular expression replaced. In `replacement`, `$1` and `${name}` are groups.
    /// @example "a1b22".replace_all("(\\d+)", "<$1>") ==> a<1>b<22>
    fn String.replace_all(machine: &mut Machine, text: &str, regex: &str, replacement: &str) -> Result<Text, Fault> {
        machine.build(|out| with_regex(regex, |regex| regex.replace_all(text, replacement, out)))
    }

    /// Like `replace_all`, for the first match only.
    /// @example "a1b22".replace_first("\\d+", "#") ==> a#b22
    fn String.replace_first(machine: &mut Machine, text: &str, regex: &str, replacement: &str) -> Result<Text, Fault> {
        machine.build(|out| with_regex(regex, |regex| regex.replace_first(text, replacement, out)))
    }

    /// The fields between the matches of a regular expression. A positive `limit` is the most fields there may be, and
    /// a negative one keeps the empty fields at the end.
    /// @example ("a,b,c".split(",", 2)(1), "a,,".split(",", -1).length) ==> (b,c,3)
    fn String.split(machine: &mut Machine, text: &str, regex: &str, limit: i64) -> Result<Strings, Fault> {
        split_by_pattern(machine, text, regex, limit)
    }

    /// A pattern that matches exactly `text`.
    /// @example "1+1=2".replace_all(Regex.quote("1+1"), "two") ==> two=2
    fn Regex::quote(machine: &mut Machine, text: &str) -> Result<Text, Fault> {
        machine.build(|out| {
            regex::quote(text, out);
            Ok(())
        })
    }

    /// A replacement that inserts exactly `text`.
    /// @example "cost N".replace_all("N", Regex.quote_replacement("$5")) ==> cost $5
    fn Regex::quote_replacement(machine: &mut Machine, text: &str) -> Result<Text, Fault> {
        machine.build(|out| {
            regex::quote_replacement(text, out);
            Ok(())
        })
    }

    fn Runtime::split_by_char(machine: &mut Machine, text: &str, separator: char) -> Result<Strings, Fault> {
        let separator = Separator::Char(separator);
        machine.substrings(text, |fields| split::split(text, &separator, 0, |field| fields.push(field)))
    }

    fn Runtime::split_by_pattern(machine: &mut Machine, text: &str, pattern: &str) -> Result<Strings, Fault> {
        split_by_pattern(machine, text, pattern, 0)
    }

    fn Runtime::check_pattern(pattern: &str) -> Result<(), Fault> {
        with_regex(pattern, |_| Ok(()))
    }

    /// False only if there is no match. In a loop, this finds that out for many texts at once.
    fn Runtime::may_match(_text: &str, _pattern: &str) -> bool {
        true
    }

    fn Runtime::has_match(pattern: &str, text: &str) -> Result<bool, Fault> {
        with_regex(pattern, |regex| regex.is_match(text))
    }

    /// The first match from an offset on, and the offset to look for the next from.
    fn Runtime::find_text(pattern: &str, text: &'a str, from: usize) -> Result<Option<(&'a str, usize)>, Fault> {
        let found = with_regex(pattern, |regex| regex.find_at(text, from))?;
        Ok(found.map(|found| (&text[found.clone()], resume_after(text, &found))))
    }

    /// The offsets of the first match from an offset on and of its groups, and the offset to look for the next from.
    fn Runtime::find_spans(
        pattern: &str,
        text: &str,
        from: usize,
        is_prefix: bool,
    ) -> Result<Option<(Vec<Span>, usize)>, Fault> {
        with_match(pattern, text, from, if is_prefix { Anchor::Prefix } else { Anchor::Anywhere }, |groups| {
            let spans = groups.iter().map(|group| group.as_ref().map_or(ABSENT, |at| (at.start as i64, at.end as i64)));
            Ok((spans.collect(), groups[0].as_ref().map_or(from, |whole| resume_after(text, whole))))
        })
    }

    /// The text of each group, if there is a match.
    fn Runtime::match_groups(
        machine: &mut Machine,
        pattern: &str,
        text: &str,
        is_whole: bool,
    ) -> Result<Option<Strings>, Fault> {
        with_match(pattern, text, 0, if is_whole { Anchor::Whole } else { Anchor::Anywhere }, |groups| {
            machine.substrings(text, |texts| {
                groups[1..].iter().for_each(|group| texts.push(&text[group.clone().unwrap_or_default()]));
                Ok(())
            })
        })
    }

    /// Fills each slot from the group of that number, or from none for 0, if there is a match.
    fn Runtime::match_fields(
        pattern: &str,
        text: &str,
        numbers: Array<usize>,
        slots: &mut [Slot],
    ) -> Result<bool, Fault> {
        let found = with_match(pattern, text, 0, Anchor::Anywhere, |groups| {
            for (slot, number) in slots.iter_mut().zip(numbers) {
                *slot = groups[number].clone().filter(|_| number > 0).map_or(Slot::ABSENT, Slot::text);
            }
            Ok(())
        });
        Ok(found?.is_some())
    }

    /// How many groups there are, whether any has a name, and the number of the one for a field, or 0. `given` are
    /// names for the first groups.
    fn Runtime::group_for(pattern: &str, given: Array<&str>, field: &str) -> Result<(usize, bool, usize), Fault> {
        with_regex(pattern, |regex| {
            let named: Vec<_> = given.zip(1..=regex.group_count()).chain(regex.named_groups()).collect();
            let fitting = named.iter().filter(|(name, _)| is_same_name(field, name));
            let best = fitting.min_by_key(|&&(name, number)| (name != field, number));
            Ok((regex.group_count(), !named.is_empty(), best.map_or(0, |&(_, number)| number)))
        })
    }

    /// The name and the number of each group that has a name.
    fn Runtime::named_groups(pattern: &str, given: Array<&str>) -> Result<Vec<(String, usize)>, Fault> {
        with_regex(pattern, |regex| {
            let named = given.zip(1..=regex.group_count()).chain(regex.named_groups());
            Ok(named.map(|(name, number)| (name.to_owned(), number)).collect())
        })
    }

    fn Runtime::group_named(pattern: &str, name: &str) -> Result<usize, Fault> {
        with_regex(pattern, |regex| Ok(regex.group_index(name)))?.ok_or_else(|| {
            let message = format!("the pattern {} has no group named {}", quoted(pattern), quoted(name));
            Fault::exception("IllegalArgumentException", message)
        })
    }

    /// A replacement, filled in from the `spans` that `find_spans` gave.
    fn Runtime::expand(
        machine: &mut Machine,
        pattern: &str,
        text: &str,
        spans: Array<Span>,
        replacement: &str,
    ) -> Result<Text, Fault> {
        let groups: Vec<Group> =
            spans.map(|span| (span != ABSENT).then_some(span.0 as usize..span.1 as usize)).collect();
        machine.build(|out| with_regex(pattern, |regex| regex.expand(text, &groups, replacement, out)))
    }
}
