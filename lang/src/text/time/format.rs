//! A format that times are read with.

use jiff::{Timestamp, fmt::strtime::BrokenDownTime};

use super::{
    Zone, invalid,
    steps::{Reading, Steps},
    time_at_offset,
};
use crate::{fault::Fault, text::quoted};

/// The year of a format that has no date at all.
const EPOCH_YEAR: i64 = 1970;
/// Any time will do to try a format on, if none of its numbers needs padding.
const SAMPLE_SECOND: i64 = 1_450_000_271;

pub struct Format {
    reader: Reader,
    needs_year: bool,
    end: End,
    reads_on: bool,
}

/// What a format ends in.
#[derive(Clone, Copy, PartialEq, Eq)]
enum End {
    /// The whole seconds of a time that has a date and no offset.
    Seconds,
    /// Another part of the time of day, likewise.
    Clock,
    Other,
}

enum Reader {
    Iso,
    /// The formats of most logs. They are read several times faster than jiff does, above all where they do not fit.
    Steps(Steps),
    Jiff(Box<str>),
}

impl Format {
    /// ISO 8601 as logs write it: a date, and then perhaps a `T` or a space, a time of day and an offset.
    pub const ISO: Self = Self { reader: Reader::Iso, needs_year: false, end: End::Other, reads_on: false };

    /// A format in the directives of `strptime`. The empty one is [`Self::ISO`].
    pub fn new(format: &str) -> Result<Self, Fault> {
        if format.is_empty() {
            return Ok(Self::ISO);
        }
        let refusal = |cause: &dyn std::fmt::Display| {
            invalid(format!("times cannot be read with the format {}: {cause}", quoted(format)))
                .help(r#"a format looks like "%Y-%m-%d %H:%M:%S", or "%F %T" for short"#)
        };
        if !format.contains('%') {
            return Err(refusal(&"it has no directive"));
        }
        let sample = Zone::UTC.zoned(SAMPLE_SECOND * super::MICROS_PER_SECOND)?;
        let text = BrokenDownTime::from(&sample).to_string(format).map_err(|cause| refusal(&cause))?;
        let fields = BrokenDownTime::parse(format, text).map_err(|cause| refusal(&cause))?;
        if (format.contains("%I") || format.contains("%l")) && fields.meridiem().is_none() {
            return Err(refusal(&"an hour from 1 to 12 needs `%p`"));
        }
        let has_year = fields.year().is_some() || fields.iso_week_year().is_some() || fields.timestamp().is_some();
        let has_date = fields.month().is_some() || fields.day().is_some() || fields.day_of_year().is_some();
        let reader = Steps::new(format).map_or_else(|| Reader::Jiff(format.into()), Reader::Steps);
        let end = match format.as_bytes() {
            _ if !has_date || fields.offset().is_some() || fields.iana_time_zone().is_some() => End::Other,
            [.., b'%', b'T' | b'S'] => End::Seconds,
            [.., b'%', b'M' | b'R' | b'N' | b'p' | b'P'] | [.., b'%' | b'.' | b'1'..=b'9', b'f'] => End::Clock,
            _ => End::Other,
        };
        Ok(Self { reader, needs_year: has_date && !has_year, end, reads_on: false })
    }

    /// Makes it take any fraction, `PM` or offset that follows its time of day, as [`Self::ISO`] does.
    pub fn read_on(&mut self) {
        self.reads_on = self.end != End::Other;
    }

    /// Whether it has a month or a day, but no year.
    pub fn needs_year(&self) -> bool {
        self.needs_year
    }

    /// The time that all of `text` is.
    #[inline]
    pub fn read(&self, text: &str, year: i64, zone: &Zone) -> Option<i64> {
        self.read_start(text, year, zone).and_then(|(time, length)| (length == text.len()).then_some(time))
    }

    /// The time that `text` starts with, and how many bytes it takes. `year` counts only if the format
    /// [needs one](Self::needs_year), and `zone` only if the text has no offset.
    #[inline]
    pub fn read_start(&self, text: &str, year: i64, zone: &Zone) -> Option<(i64, usize)> {
        let year = if self.needs_year { year } else { EPOCH_YEAR }.try_into().ok()?;
        let mut reading = Reading::new(text, year);
        match &self.reader {
            Reader::Iso => reading.iso()?,
            Reader::Steps(steps) => steps.read(&mut reading)?,
            Reader::Jiff(format) if self.reads_on => {
                let (time, length) = read_with_jiff(format, text, year, &Zone::UTC)?;
                reading = Reading::after(Zone::UTC.clock_at(time).ok()?, text.get(length..)?);
            }
            Reader::Jiff(format) => return read_with_jiff(format, text, year, zone),
        }
        if self.reads_on {
            reading.ending(self.end == End::Seconds)?;
        }
        Some((reading.time(zone)?, text.len() - reading.unread()))
    }
}

pub(super) fn read_with_jiff(format: &str, text: &str, year: i16, zone: &Zone) -> Option<(i64, usize)> {
    let (mut fields, length) = BrokenDownTime::parse_prefix(format, text).ok()?;
    if let Some(whole_seconds) = fields.timestamp() {
        let time = Timestamp::new(whole_seconds.as_second(), fields.subsec_nanosecond().unwrap_or(0)).ok()?;
        return Some((time.as_microsecond(), length));
    }
    if fields.year().is_none() && fields.iso_week_year().is_none() {
        fields.set_year(Some(year)).ok()?;
        // The year may be a guess, by which the month is found before New Years are counted.
        fields.set_weekday(None);
    }
    let week = fields.iso_week().or(fields.sunday_based_week()).or(fields.monday_based_week());
    if fields.day_of_year().is_none() && week.is_none() {
        fields.set_month(fields.month().or(Some(1))).and(fields.set_day(fields.day().or(Some(1)))).ok()?;
    }
    let clock = fields.to_datetime().ok()?;
    let time = match (fields.offset(), fields.iana_time_zone()) {
        (Some(offset), _) => time_at_offset(clock, offset),
        (None, Some(name)) => Zone::named(name).ok()?.time_of(clock),
        (None, None) => zone.time_of(clock),
    };
    Some((time?, length))
}
