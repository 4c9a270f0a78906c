//! Times and durations as text. Both are microseconds to the language, and a time counts them from 1970 in UTC.

mod format;
mod steps;
#[cfg(test)]
mod tests;

use std::iter;

use jiff::{
    SignedDuration, Span, SpanRelativeTo, Timestamp, ZonedDateTime,
    civil::DateTime,
    fmt::{
        friendly::{Direction, SpanPrinter},
        strtime::BrokenDownTime,
        temporal::DateTimeParser,
    },
    tz::{Offset, TimeZone},
};

pub use self::format::Format;
use super::quoted;
use crate::fault::Fault;

const MICROS_PER_SECOND: i64 = 1_000_000;

/// Where the clocks are that a text was read off. The rules are built in, so every worker has the same.
pub struct Zone(Option<TimeZone>);

impl Zone {
    pub const UTC: Self = Self(None);

    /// The zone with a name such as `Europe/Paris`, or at an offset such as `+05:30`.
    pub fn named(name: &str) -> Result<Self, Fault> {
        if name == "UTC" {
            return Ok(Self::UTC);
        }
        let unknown = |_| {
            invalid(format!("there is no time zone called {}", quoted(name)))
                .help(r#"write a name such as "Europe/Paris", or an offset such as "+05:30""#)
        };
        DateTimeParser::new().parse_time_zone(name).map(|zone| Self(Some(zone))).map_err(unknown)
    }

    #[inline]
    fn is_utc(&self) -> bool {
        self.0.is_none()
    }

    /// When the clocks showed `clock`. If they did twice it is the first time, and a skipped hour reads as the next.
    pub fn time_of(&self, clock: DateTime) -> Option<i64> {
        match &self.0 {
            None => time_at_offset(clock, Offset::UTC),
            Some(zone) => zone.to_timestamp(clock).ok().map(|time| time.as_microsecond()),
        }
    }

    /// What the calendar and the clocks showed at `time`.
    pub fn clock_at(&self, time: i64) -> Result<DateTime, Fault> {
        let beyond = |_| beyond_calendar(time);
        match self.0 {
            // Unlike a `Timestamp`, this reaches the last day of 9999, which often stands for "never".
            None => DateTime::constant(1970, 1, 1, 0, 0, 0, 0)
                .checked_add(SignedDuration::from_micros(time))
                .map_err(beyond),
            Some(_) => Ok(self.zoned(time)?.datetime()),
        }
    }

    fn zoned(&self, time: i64) -> Result<ZonedDateTime, Fault> {
        let zone = self.0.clone().unwrap_or(TimeZone::UTC);
        Ok(Timestamp::from_microsecond(time).map_err(|_| beyond_calendar(time))?.to_zoned_datetime(zone))
    }
}

fn time_at_offset(clock: DateTime, offset: Offset) -> Option<i64> {
    offset.to_timestamp(clock).ok().map(|time| time.as_microsecond())
}

/// Reads a field whose format nobody gave: ISO 8601, or a count since 1970 whose length tells its unit.
#[inline]
pub fn parse_field(text: &str) -> Option<i64> {
    Format::ISO.read(text, 0, &Zone::UTC).or_else(|| parse_epoch(text))
}

/// Seconds, milliseconds, microseconds or nanoseconds, from September 2001 on.
fn parse_epoch(text: &str) -> Option<i64> {
    const DIGITS_IN_MICROS: usize = 16;
    let (whole, fraction) = text.split_once('.').unwrap_or((text, ""));
    let digits = whole.bytes().chain(fraction.bytes());
    let is_count = matches!(whole.len(), 10 | 13 | 16 | 19) && digits.clone().all(|byte| byte.is_ascii_digit());
    let digits = digits.chain(iter::repeat(b'0')).take(DIGITS_IN_MICROS);
    is_count.then(|| digits.fold(0, |micros, digit| micros * 10 + i64::from(digit - b'0')))
}

/// Appends a time as `strftime` would.
pub fn write_formatted(time: i64, format: &str, zone: &Zone, out: &mut String) -> Result<(), Fault> {
    let bad_format = |cause| invalid(format!("{} is not a format for times: {cause}", quoted(format)));
    BrokenDownTime::from(&zone.zoned(time)?).format(format, out).map_err(bad_format)
}

/// Appends a time in UTC, such as `2015-10-18 18:04:11.250`, with a fraction only if it has one.
pub fn write_time(time: i64, out: &mut String) -> Result<(), Fault> {
    let format = match time % MICROS_PER_SECOND {
        0 => "%F %T",
        fraction if fraction % 1000 == 0 => "%F %T%.3f",
        _ => "%F %T%.6f",
    };
    BrokenDownTime::from(Zone::UTC.clock_at(time)?).format(format, out).map_err(|cause| invalid(cause.to_string()))
}

/// Appends a duration, such as `1h 30m`.
pub fn write_duration(duration: i64, out: &mut String) {
    const PRINTER: SpanPrinter = SpanPrinter::new().direction(Direction::Sign);
    PRINTER.print_duration(&SignedDuration::from_micros(duration), out).expect("a string takes any text");
}

/// Reads a duration such as `250ms`, `1h 30m`, `2 days`, `01:30:00` or `PT90M`. A day is 24 hours.
pub fn parse_duration(text: &str) -> Option<i64> {
    let duration = text.parse::<Span>().ok()?.to_duration(SpanRelativeTo::days_are_24_hours()).ok()?;
    duration.as_micros().try_into().ok()
}

fn beyond_calendar(time: i64) -> Fault {
    invalid(format!("the time {time} microseconds after 1970 is at the end of the year 9999, or beyond"))
}

fn invalid(message: String) -> Fault {
    Fault::exception("DateTimeException", message)
}
