//! Patterns and log formats. Each fills a slot for every field of a row, in an array that all lines reuse.

use std::cell::RefCell;

use super::time::with_zone;
use crate::{
    fault::Fault,
    runtime::{
        Machine,
        abi::{Array, Text},
    },
    text::{
        formats::{
            access,
            logfmt::{self, Item},
            syslog,
        },
        pattern::{Calendar, Pattern, Slot},
        quoted,
        recent::Recent,
    },
};

thread_local! {
    static PATTERNS: RefCell<Recent<Pattern>> = const { RefCell::new(Recent::new()) };
}

const MAX_YEAR: i64 = 9999;

/// A year, or 0, and the name of a zone.
type Clocks<'a> = (i64, &'a str);

#[inline]
fn with_pattern<T>(source: &str, work: impl FnOnce(&Pattern) -> Result<T, Fault>) -> Result<T, Fault> {
    PATTERNS.with_borrow_mut(|patterns| work(patterns.get(source, Pattern::new)?))
}

/// Why a line is bad, if it is.
#[inline]
fn fill<const N: usize>(slots: &mut [Slot], row: Result<[Slot; N], &'static str>) -> Option<&'static str> {
    row.map(|row| slots.copy_from_slice(&row)).err()
}

builtins! {
    /// The number of the stretch of the pattern that has no match, if there is one.
    fn Runtime::match_pattern(
        source: &str,
        text: &str,
        clocks: Clocks,
        slots: &mut [Slot],
    ) -> Result<Option<usize>, Fault> {
        with_pattern(source, |pattern| {
            with_zone(clocks.1, |zone| Ok(pattern.find(text, Calendar { year: clocks.0, zone }, slots).err()))
        })
    }

    /// For each stretch of a pattern, the reason that a line has if it fails there.
    fn Runtime::mismatches(source: &str) -> Result<Vec<String>, Fault> {
        let reason = |(number, stretch): (usize, &str)| match number {
            0 => format!("nothing matches `{stretch}`"),
            _ => format!("the pattern matches only up to `{stretch}`"),
        };
        with_pattern(source, |pattern| Ok(pattern.stretches().enumerate().map(reason).collect()))
    }

    fn Runtime::needs_year(source: &str) -> Result<bool, Fault> {
        with_pattern(source, |pattern| Ok(pattern.needs_year()))
    }

    /// The first time with no year that a pattern finds in a line, as if it were in a leap year.
    fn Runtime::yearless_time(source: &str, text: &str) -> Result<Option<i64>, Fault> {
        with_pattern(source, |pattern| Ok(pattern.yearless_time(text)))
    }

    fn Runtime::yearless_syslog_time(text: &str) -> Option<i64> {
        syslog::yearless_time(text)
    }

    fn Runtime::check_clocks(year: i64, zone: &str) -> Result<(), Fault> {
        if !(Calendar::NO_YEAR..=MAX_YEAR).contains(&year) {
            return Err(Fault::exception("DateTimeException", format!("a year is from 1 to {MAX_YEAR}, not {year}")));
        }
        with_zone(zone, |_| Ok(()))
    }

    fn Runtime::read_syslog(text: &str, clocks: Clocks, slots: &mut [Slot]) -> Result<Option<&'static str>, Fault> {
        with_zone(clocks.1, |zone| Ok(fill(slots, syslog::read(text, Calendar { year: clocks.0, zone }))))
    }

    fn Runtime::read_access_log(text: &str, slots: &mut [Slot]) -> Option<&'static str> {
        fill(slots, access::read(text))
    }

    fn Runtime::read_logfmt(text: &str, fields: Array<&str>, slots: &mut [Slot]) -> Option<String> {
        logfmt::read(text, fields, slots).err()
    }

    /// Each key with its value, which still has any quotes.
    fn Runtime::logfmt_pairs(text: &'a str) -> Vec<(&'a str, &'a str)> {
        let pair = |item| match item {
            Item::Pair(key, value) | Item::Unclosed(key, value) => Some((key, value)),
            Item::Bare(_) => None,
        };
        logfmt::items(text).filter_map(pair).collect()
    }

    /// A value without its quotes, and whether it has escapes.
    fn Runtime::inside_quotes(value: &'a str) -> (&'a str, bool) {
        logfmt::inside(value).map_or((value, false), |inside| (inside, inside.contains('\\')))
    }

    fn Runtime::unescaped(machine: &mut Machine, text: &str) -> Result<Text, Fault> {
        machine.build(|out| {
            logfmt::unescape(text, out);
            Ok(())
        })
    }

    /// A text in quotes for a message, on one line and cut short.
    fn Runtime::in_message(text: &str) -> String {
        quoted(text)
    }
}
