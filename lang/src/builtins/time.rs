//! Times and durations, as microseconds. `prelude/time` gives them their types.

use std::{cell::RefCell, convert::Infallible};

use jiff::civil::DateTime;

use crate::{
    fault::Fault,
    runtime::{Machine, abi::Text},
    text::{
        quoted,
        recent::Recent,
        time::{self, Format, Zone},
    },
};

thread_local! {
    static FORMATS: RefCell<Recent<Format>> = const { RefCell::new(Recent::new()) };
    static ZONES: RefCell<Recent<Zone>> = const { RefCell::new(Recent::new()) };
}

/// What the language passes for a year that was not given.
const NO_YEAR: i64 = 0;

#[inline]
pub(super) fn with_zone<T>(name: &str, work: impl FnOnce(&Zone) -> Result<T, Fault>) -> Result<T, Fault> {
    if name == "UTC" { work(&Zone::UTC) } else { ZONES.with_borrow_mut(|zones| work(zones.get(name, Zone::named)?)) }
}

#[cold]
fn missing_year(format: &str) -> Fault {
    Fault::exception("DateTimeException", format!("the format {} has no year", quoted(format)))
        .help("say which it is, as in `year = 2016`")
}

builtins! {
    /// It fails only if the format, the year or the zone is at fault.
    fn Runtime::read_time(text: &str, format: &str, year: i64, zone: &str) -> Result<Option<i64>, Fault> {
        FORMATS.with_borrow_mut(|formats| match formats.get(format, Format::new)? {
            compiled if compiled.needs_year() && year == NO_YEAR => Err(missing_year(format)),
            compiled => with_zone(zone, |zone| Ok(compiled.read(text.trim_ascii(), year, zone))),
        })
    }

    fn Runtime::read_time_field(text: &str) -> Option<i64> {
        time::parse_field(text.trim_ascii())
    }

    fn Runtime::not_a_time(text: &str, format: &str) -> Result<Infallible, Fault> {
        let kind = match format {
            "" => "such as 2015-10-18 18:04:11".to_owned(),
            _ => format!("in the format {}", quoted(format)),
        };
        Err(Fault::exception("DateTimeParseException", format!("{} is not a time {kind}", quoted(text)))
            .help("`Time.parse_option` gives None for such text"))
    }

    fn Runtime::time_text(machine: &mut Machine, time: i64) -> Result<Text, Fault> {
        machine.build(|out| time::write_time(time, out))
    }

    fn Runtime::format_time(machine: &mut Machine, time: i64, format: &str, zone: &str) -> Result<Text, Fault> {
        machine.build(|out| with_zone(zone, |zone| time::write_formatted(time, format, zone, out)))
    }

    /// The year, month and day in UTC.
    fn Runtime::date_at(time: i64) -> Result<(i64, i64, i64), Fault> {
        Zone::UTC.clock_at(time).map(|clock| (clock.year().into(), clock.month().into(), clock.day().into()))
    }

    /// When the clocks of a zone showed this date and time of day.
    fn Runtime::time_of(date: (i64, i64, i64), of_day: (i64, i64, i64), zone: &str) -> Result<i64, Fault> {
        let ((year, month, day), (hour, minute, second)) = (date, of_day);
        let small = |field: i64| i8::try_from(field).ok();
        let clock = || {
            let year = year.try_into().ok()?;
            DateTime::new(year, small(month)?, small(day)?, small(hour)?, small(minute)?, small(second)?, 0).ok()
        };
        with_zone(zone, |zone| Ok(clock().and_then(|clock| zone.time_of(clock))))?.ok_or_else(|| {
            let message = format!("there is no time {year:04}-{month:02}-{day:02} {hour:02}:{minute:02}:{second:02}");
            Fault::exception("DateTimeException", message)
        })
    }

    /// The time at which clocks in UTC show what those of `zone` show at `time`.
    fn Runtime::local_time(time: i64, zone: &str) -> Result<i64, Fault> {
        with_zone(zone, |zone| Ok(Zone::UTC.time_of(zone.clock_at(time)?).unwrap_or(time)))
    }

    /// The reverse of `local_time`.
    fn Runtime::universal_time(local: i64, zone: &str) -> Result<i64, Fault> {
        with_zone(zone, |zone| Ok(zone.time_of(Zone::UTC.clock_at(local)?).unwrap_or(local)))
    }

    fn Runtime::read_duration(text: &str) -> Option<i64> {
        time::parse_duration(text.trim_ascii())
    }

    fn Runtime::not_a_duration(text: &str) -> Result<Infallible, Fault> {
        let message = format!("{} is not a duration such as 250ms or 1h 30m", quoted(text));
        Err(Fault::exception("DateTimeParseException", message)
            .help("`Duration.parse_option` gives None for such text"))
    }

    fn Runtime::duration_text(machine: &mut Machine, duration: i64) -> Result<Text, Fault> {
        machine.build(|out| {
            time::write_duration(duration, out);
            Ok(())
        })
    }
}
