//! Reads the common directives, with no allocation even when the text does not fit.

use jiff::{
    civil::{Date, DateTime, Time},
    tz::Offset,
};

use super::{MICROS_PER_SECOND, Zone};

const MONTHS: [&[u8; 3]; 12] =
    [b"jan", b"feb", b"mar", b"apr", b"may", b"jun", b"jul", b"aug", b"sep", b"oct", b"nov", b"dec"];
/// As in POSIX, `%y` stands for the hundred years from this one.
const FIRST_SHORT_YEAR: i16 = 1969;
const FRACTION_DIGITS: usize = 6;

pub struct Steps(Vec<Step>);

#[derive(Clone, Copy)]
enum Step {
    Literal(u8),
    Blanks,
    /// `%F` and `%T` are steps of their own, as most formats are little else.
    Date,
    Clock,
    Year,
    ShortYear,
    Month,
    MonthName,
    Day,
    Hour,
    Minute,
    Second,
    Fraction,
    OptionalFraction,
    Offset,
}

impl Steps {
    /// `None` if the format has a rare directive.
    pub fn new(format: &str) -> Option<Self> {
        let (mut steps, mut rest) = (Vec::new(), format.as_bytes());
        loop {
            let (step, after) = match rest {
                [b'%', b'.', b'f', after @ ..] | [b'%', b'.', b'1'..=b'9', b'f', after @ ..] => {
                    (Step::OptionalFraction, after)
                }
                [b'%', b'1'..=b'9', b'f', after @ ..] => (Step::Fraction, after),
                [b'%', b':', b'z', after @ ..] => (Step::Offset, after),
                [b'%', directive, after @ ..] => (Step::of(*directive)?, after),
                [blank, after @ ..] if blank.is_ascii_whitespace() => (Step::Blanks, after),
                [byte, after @ ..] => (Step::Literal(*byte), after),
                [] => return Some(Self(steps)),
            };
            steps.push(step);
            rest = after;
        }
    }

    #[inline(always)]
    pub fn read(&self, reading: &mut Reading) -> Option<()> {
        self.0.iter().try_for_each(|&step| reading.take(step))
    }
}

impl Step {
    fn of(directive: u8) -> Option<Self> {
        Some(match directive {
            b'F' => Self::Date,
            b'T' => Self::Clock,
            b'Y' => Self::Year,
            b'y' => Self::ShortYear,
            b'm' => Self::Month,
            b'b' | b'h' => Self::MonthName,
            b'd' | b'e' => Self::Day,
            b'H' | b'k' => Self::Hour,
            b'M' => Self::Minute,
            b'S' => Self::Second,
            b'f' | b'N' => Self::Fraction,
            b'z' => Self::Offset,
            _ => return None,
        })
    }
}

/// The fields that have been read, and the text after them.
pub struct Reading<'a> {
    rest: &'a [u8],
    year: i16,
    month: i8,
    day: i8,
    hour: i8,
    minute: i8,
    second: i8,
    micros: i32,
    offset: Option<Offset>,
}

impl<'a> Reading<'a> {
    #[inline(always)]
    pub fn new(text: &'a str, year: i16) -> Self {
        Self { rest: text.as_bytes(), year, month: 1, day: 1, hour: 0, minute: 0, second: 0, micros: 0, offset: None }
    }

    /// One that has read `clock`, and goes on with `text`.
    pub fn after(clock: DateTime, text: &'a str) -> Self {
        let (hour, minute, second) = (clock.hour(), clock.minute(), clock.second());
        let (month, day, micros) = (clock.month(), clock.day(), clock.subsec_nanosecond() / 1000);
        Self { month, day, hour, minute, second, micros, ..Self::new(text, clock.year()) }
    }

    #[inline(always)]
    pub fn unread(&self) -> usize {
        self.rest.len()
    }

    #[inline(always)]
    pub fn time(&self, zone: &Zone) -> Option<i64> {
        // A leap second counts as the one before it.
        let second = if self.second == 60 { 59 } else { self.second };
        let date = Date::new(self.year, self.month, self.day).ok()?;
        let clock = Time::new(self.hour, self.minute, second, self.micros * 1000).ok()?;
        let Some(offset) = self.offset.or(zone.is_utc().then_some(Offset::UTC)) else {
            return zone.time_of(date.to_datetime(clock));
        };
        // This is a good deal quicker than going by way of a `Timestamp`.
        let of_day = (i32::from(self.hour) * 60 + i32::from(self.minute)) * 60 + i32::from(second) - offset.seconds();
        let seconds = date.duration_since(Date::constant(1970, 1, 1)).as_secs() + i64::from(of_day);
        Some(seconds * MICROS_PER_SECOND + i64::from(self.micros))
    }

    /// The year comes first, so a date with slashes or dots is as clear as one with dashes.
    #[inline(always)]
    pub fn iso(&mut self) -> Option<()> {
        let separator = *self.rest.get(4).filter(|byte| b"-/.".contains(byte))?;
        self.date(separator)?;
        let clock = match self.rest {
            [b'T' | b't' | b'_', clock @ ..] => clock,
            [b' ', clock @ ..] => clock.trim_ascii_start(),
            _ => return Some(()),
        };
        let ([b'0'..=b'9', b'0'..=b'9', b':', ..] | [b'0'..=b'9', b':', ..]) = clock else {
            // A time of day in another notation must not pass for midnight.
            return match self.rest {
                [b'T', b'0'..=b'9', ..]
                | [b'_', b'0'..=b'2', b'0'..=b'9', b'-' | b'_' | b'.' | b'0'..=b'5', b'0'..=b'9', ..] => None,
                _ => Some(()),
            };
        };
        self.rest = clock;
        self.hour = self.small_number()?;
        self.minute = self.literal(b':').and_then(|()| self.two_digits())?;
        let has_seconds = self.literal(b':').is_some();
        if has_seconds {
            self.second = self.two_digits()?;
        }
        self.ending(has_seconds)
    }

    /// Whichever follow a time of day: a fraction of its seconds, `AM` or `PM`, and an offset.
    #[inline(always)]
    pub fn ending(&mut self, has_seconds: bool) -> Option<()> {
        // A comma before fewer digits is more likely to start the next field.
        if has_seconds && let [b'.', b'0'..=b'9', ..] | [b',', b'0'..=b'9', b'0'..=b'9', b'0'..=b'9', ..] = self.rest {
            self.rest = &self.rest[1..];
            self.fraction()?;
        }
        if let [half @ (b'A' | b'a' | b'P' | b'p'), b'M' | b'm', rest @ ..] =
            self.rest.strip_prefix(b" ").unwrap_or(self.rest)
            && (1..=12).contains(&self.hour)
            && !rest.first().is_some_and(u8::is_ascii_alphanumeric)
        {
            (self.hour, self.rest) = (self.hour % 12 + if half.eq_ignore_ascii_case(&b'p') { 12 } else { 0 }, rest);
        }
        let before = self.rest;
        let is_apart = self.literal(b' ').is_some();
        let has_offset = self.offset().is_some();
        // Neither ` Zookeeper` nor ` -12` is an offset.
        let is_word = self.rest.first().is_some_and(u8::is_ascii_alphanumeric);
        let is_brief = before.len() - self.rest.len() <= " -12".len() && !matches!(before, [_, b'U' | b'G', ..]);
        if !has_offset || is_word || is_apart && is_brief && !self.rest.is_empty() {
            (self.rest, self.offset) = (before, None);
        }
        Some(())
    }

    #[inline(always)]
    fn take(&mut self, step: Step) -> Option<()> {
        match step {
            Step::Literal(byte) => self.literal(byte)?,
            Step::Blanks => self.rest = self.rest.trim_ascii_start(),
            Step::Date => self.date(b'-')?,
            Step::Clock => {
                self.hour = self.padded_number()?;
                self.minute = self.literal(b':').and_then(|()| self.small_number())?;
                self.second = self.literal(b':').and_then(|()| self.small_number())?;
            }
            Step::Year => self.year = self.four_digits()?,
            Step::ShortYear => {
                self.year = FIRST_SHORT_YEAR + (i16::from(self.two_digits()?) - FIRST_SHORT_YEAR).rem_euclid(100);
            }
            Step::Month => self.month = self.small_number()?,
            Step::MonthName => {
                let (name, rest) = self.rest.split_first_chunk::<3>()?;
                let name = name.map(|letter| letter.to_ascii_lowercase());
                (self.month, self.rest) = (MONTHS.iter().position(|&month| *month == name)? as i8 + 1, rest);
            }
            Step::Day => self.day = self.padded_number()?,
            Step::Hour => self.hour = self.padded_number()?,
            Step::Minute => self.minute = self.small_number()?,
            Step::Second => self.second = self.small_number()?,
            Step::Fraction => self.fraction()?,
            Step::OptionalFraction => self.literal(b'.').map_or(Some(()), |()| self.fraction())?,
            Step::Offset => self.offset()?,
        }
        Some(())
    }

    #[inline(always)]
    fn date(&mut self, separator: u8) -> Option<()> {
        self.year = self.four_digits()?;
        self.month = self.literal(separator).and_then(|()| self.small_number())?;
        self.day = self.literal(separator).and_then(|()| self.small_number())?;
        Some(())
    }

    /// Digits past a microsecond are dropped.
    #[inline(always)]
    fn fraction(&mut self) -> Option<()> {
        let length = self.rest.iter().take_while(|byte| byte.is_ascii_digit()).count();
        let (digits, rest) = self.rest.split_at(length);
        let digit = |place: usize| digits.get(place).map_or(0, |digit| i32::from(digit - b'0'));
        (self.micros, self.rest) = ((0..FRACTION_DIGITS).fold(0, |micros, place| micros * 10 + digit(place)), rest);
        (length > 0).then_some(())
    }

    /// `Z`, `UTC`, `GMT`, `+02`, `+0200`, `+02:00` or `UTC+2`.
    #[inline(always)]
    fn offset(&mut self) -> Option<()> {
        let named = self.rest.strip_prefix(b"UTC").or(self.rest.strip_prefix(b"GMT"));
        let (sign, rest) = match named.unwrap_or(self.rest) {
            [b'+', rest @ ..] if rest.first().is_some_and(u8::is_ascii_digit) => (1, rest),
            [b'-', rest @ ..] if rest.first().is_some_and(u8::is_ascii_digit) => (-1, rest),
            rest if named.is_some() => (0, rest),
            [b'Z' | b'z', rest @ ..] => (0, rest),
            _ => return None,
        };
        self.rest = rest;
        let mut minutes = 0;
        if sign != 0 {
            minutes = 60 * i32::from(if named.is_some() { self.small_number() } else { self.two_digits() }?);
            if let [b':', b'0'..=b'9', ..] | [b'0'..=b'9', ..] = self.rest {
                self.literal(b':');
                minutes += i32::from(self.two_digits().filter(|&minutes| minutes < 60)?);
            }
        }
        self.offset = Some(Offset::from_seconds(sign * minutes * 60).ok()?);
        Some(())
    }

    #[inline(always)]
    fn literal(&mut self, byte: u8) -> Option<()> {
        self.rest = self.rest.strip_prefix(&[byte])?;
        Some(())
    }

    #[inline(always)]
    fn four_digits(&mut self) -> Option<i16> {
        Some(i16::from(self.two_digits()?) * 100 + i16::from(self.two_digits()?))
    }

    #[inline(always)]
    fn two_digits(&mut self) -> Option<i8> {
        let [tens @ b'0'..=b'9', ones @ b'0'..=b'9', rest @ ..] = self.rest else { return None };
        self.rest = rest;
        Some(((tens - b'0') * 10 + (ones - b'0')) as i8)
    }

    /// One digit or two.
    #[inline(always)]
    fn small_number(&mut self) -> Option<i8> {
        self.two_digits().or_else(|| {
            let [ones @ b'0'..=b'9', rest @ ..] = self.rest else { return None };
            self.rest = rest;
            Some((ones - b'0') as i8)
        })
    }

    #[inline(always)]
    fn padded_number(&mut self) -> Option<i8> {
        self.literal(b' ');
        self.small_number()
    }
}
