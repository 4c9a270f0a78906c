//! Where the value of a typed hole starts and ends. None is ever a part of a longer number or word.

use super::Slot;
use crate::text::time::{self, Format, Zone};

/// No value is looked for in more bytes than this, which keeps a search linear in a line of nothing but digits.
const MAX_VALUE_BYTES: usize = 400;

pub enum Kind {
    Int,
    Double,
    Boolean,
    Duration {
        /// Whether the next word is for another hole.
        is_one_word: bool,
    },
    Time(Format),
}

/// What a time in a line may leave unsaid.
#[derive(Clone, Copy)]
pub struct Calendar<'a> {
    pub year: i64,
    pub zone: &'a Zone,
}

impl Calendar<'static> {
    pub const NO_YEAR: i64 = 0;
    /// It has every day that any year has.
    pub const LEAP: Self = Self { year: 2000, zone: &UTC };
}

static UTC: Zone = Zone::UTC;

impl Kind {
    /// The end of the longest value that starts at `start`, and its slot.
    #[inline]
    pub fn read(&self, text: &str, start: usize, calendar: Calendar) -> Option<(usize, Slot)> {
        let bytes = &text.as_bytes()[start..text.len().min(start + MAX_VALUE_BYTES)];
        let (length, number) = match self {
            Self::Int => integer(bytes)?,
            Self::Double => (decimal(bytes)?, None),
            Self::Boolean => (boolean(bytes)?, None),
            Self::Duration { is_one_word } => duration(bytes, *is_one_word)?,
            Self::Time(format) => {
                let rest = text.get(start..text.floor_char_boundary(start + bytes.len()))?;
                format.read_start(rest, calendar.year, calendar.zone).map(|(time, length)| (length, Some(time)))?
            }
        };
        let end = start + length;
        (length < MAX_VALUE_BYTES).then(|| (end, number.map_or(Slot::text(start..end), Slot::number)))
    }

    /// Whether a value may start here, where no literal says that one does.
    #[inline]
    pub fn may_start(&self, bytes: &[u8], at: usize) -> bool {
        let is_time = matches!(self, Self::Time(_));
        match (&bytes[..at], bytes[at]) {
            ([.., before], b'+' | b'-' | b'.') => !before.is_ascii_alphanumeric(),
            ([.., before], first) if first.is_ascii_alphabetic() => !before.is_ascii_alphabetic(),
            ([.., b'0'..=b'9'], _) => false,
            ([.., b'0'..=b'9', b'.' | b','], _) => is_time,
            ([.., b'0'..=b'9', b'e' | b'E'] | [.., b'0'..=b'9', b'e' | b'E', b'+' | b'-'], _) => is_time,
            (before, b'0'..=b'9') => !is_in_hexadecimal(before),
            _ => true,
        }
    }

    /// Whether a value may end here, where no literal says that one does. `15` may be read from `15ms`, but `1` not
    /// from `1.5`, `1,234` or `1e-9`, nor `0` from `0xff`.
    #[inline]
    pub fn may_end(&self, bytes: &[u8], at: usize) -> bool {
        match (self, &bytes[at..]) {
            (Self::Int | Self::Double, [next, b'0'..=b'9', ..]) => !next.is_ascii_alphabetic() && !b".,".contains(next),
            (Self::Int, [b'e' | b'E', b'+' | b'-', b'0'..=b'9', ..]) => false,
            (Self::Int | Self::Double, [b'x' | b'X', digit, ..]) => {
                !(digit.is_ascii_hexdigit() && is_in_hexadecimal(&bytes[..=at]))
            }
            _ => true,
        }
    }
}

/// Whether these bytes end in `0x` and any digits of such a number.
fn is_in_hexadecimal(bytes: &[u8]) -> bool {
    let digits = bytes.iter().rev().take(MAX_VALUE_BYTES).take_while(|byte| byte.is_ascii_hexdigit()).count();
    matches!(&bytes[..bytes.len() - digits], [start @ .., b'0', b'x' | b'X'] if !start.last().is_some_and(u8::is_ascii_digit))
}

#[inline]
fn digits(bytes: &[u8]) -> usize {
    bytes.iter().take_while(|byte| byte.is_ascii_digit()).count()
}

#[inline]
fn sign(bytes: &[u8]) -> usize {
    usize::from(matches!(bytes, [b'+' | b'-', ..]))
}

/// The length of an integer, and its value unless it is so long that it may not fit.
#[inline]
fn integer(bytes: &[u8]) -> Option<(usize, Option<i64>)> {
    let (mut length, mut magnitude) = (sign(bytes), 0_i64);
    while let Some(digit @ b'0'..=b'9') = bytes.get(length) {
        magnitude = magnitude.wrapping_mul(10).wrapping_add((digit - b'0').into());
        length += 1;
    }
    let value = || if bytes[0] == b'-' { -magnitude } else { magnitude };
    (length > sign(bytes)).then(|| (length, (length <= i64::MAX.ilog10() as usize).then(value)))
}

#[inline]
fn decimal(bytes: &[u8]) -> Option<usize> {
    let mut length = sign(bytes) + digits(&bytes[sign(bytes)..]);
    if let [b'.', fraction @ ..] = &bytes[length..]
        && let count @ 1.. = digits(fraction)
    {
        length += 1 + count;
    }
    if length == sign(bytes) {
        return None;
    }
    match &bytes[length..] {
        [b'e' | b'E', exponent @ ..] if let Some((count, _)) = integer(exponent) => Some(length + 1 + count),
        _ => Some(length),
    }
}

fn boolean(bytes: &[u8]) -> Option<usize> {
    let word = &bytes[..bytes.iter().take_while(|byte| byte.is_ascii_alphabetic()).count()];
    (word.eq_ignore_ascii_case(b"true") || word.eq_ignore_ascii_case(b"false")).then_some(word.len())
}

/// A word such as `1.5s`, `1h30m` or `01:30:00`, and the smaller units after it, as in `1m 30s` or `1h 5 min`.
fn duration(bytes: &[u8], is_one_word: bool) -> Option<(usize, Option<i64>)> {
    let end_of_word = |start: usize| {
        let is_part = |byte: &&u8| byte.is_ascii_alphanumeric() || ".:µ".as_bytes().contains(byte);
        let word = bytes[start..start + bytes[start..].iter().take_while(is_part).count()].utf8_chunks().next();
        start + word.map_or(0, |word| word.valid().trim_end_matches(['.', ':']).len())
    };
    let up_to = |end: usize| Some((end, time::parse_duration(str::from_utf8(&bytes[..end]).ok()?)?));
    let (mut length, mut micros) = up_to(end_of_word(sign(bytes)))?;
    while !is_one_word && let [b' ', b'0'..=b'9', ..] = bytes[length..] {
        let end = end_of_word(length + 1);
        let with_unit =
            || (bytes[end - 1].is_ascii_digit() && bytes.get(end) == Some(&b' ')).then(|| end_of_word(end + 1));
        let Some(longer) = up_to(end).or_else(|| up_to(with_unit()?)) else { break };
        (length, micros) = longer;
    }
    Some((length, Some(micros)))
}
