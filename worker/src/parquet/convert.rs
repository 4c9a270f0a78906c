//! Turns the values of a leaf into those of the language. One that would change on the way is refused.

use lang::columnar::{Scalar, Stripe, is_json, quoted};
use parquet::data_type::Int96;

use super::{
    leaf::Values,
    stored::{Stored, Unit},
};

const MICROS_PER_DAY: i128 = 86_400_000_000;
/// A `Double` tells apart all decimals of up to 15 digits, and holds the powers of ten up to the 22nd exactly.
const EXACT_DIGITS: i128 = 10_i128.pow(15);
const EXACT_SCALE: u32 = 22;

/// A value that does not fit.
pub struct Misfit {
    pub position: usize,
    /// It follows the name of the column.
    pub cause: String,
    pub help: Option<&'static str>,
}

type Refusal = (String, Option<&'static str>);

/// Adds the values to the stripe. `scalar` is one of the types of `stored`.
pub fn append(values: &Values, stored: Stored, scalar: Scalar, stripe: &mut Stripe) -> Result<(), Misfit> {
    let Stripe { ints, doubles, strings, .. } = stripe;
    let scale = if let Stored::Decimal(scale) = stored { scale } else { 0 };
    // This is how DuckDB writes the infinities.
    if matches!((stored, scalar), (Stored::Timestamp(_), Scalar::Time))
        && let Some(position) = values.int64s.iter().position(|count| count.unsigned_abs() == i64::MAX as u64)
    {
        return Err(Misfit { position, cause: "is an infinite time".to_owned(), help: None });
    }
    match (stored, scalar) {
        (Stored::Boolean, _) => ints.extend(values.booleans.iter().map(|&value| i64::from(value))),
        (Stored::Signed, Scalar::Int) | (Stored::Timestamp(Unit::Micros) | Stored::Duration(Unit::Micros), _) => {
            ints.extend(values.int32s.iter().map(|&value| i64::from(value)));
            ints.extend_from_slice(&values.int64s);
        }
        (Stored::Float, _) => {
            doubles.extend(values.bytes().map(half_float));
            doubles.extend(values.floats.iter().map(|&value| f64::from(value)));
            doubles.extend_from_slice(&values.doubles);
        }
        (Stored::Text | Stored::Json | Stored::Binary, _) => {
            let help = Some("leave the column out, or read a column of bytes as Seq[Int]");
            let invalid = |position| Misfit { position, cause: "is not valid UTF-8".to_owned(), help };
            strings.extend(values.bytes()).map_err(invalid)?;
            if scalar != Scalar::String {
                each(values.bytes(), |text| check_text(&String::from_utf8_lossy(text), scalar))?;
            }
        }
        (Stored::Uuid, _) => values.bytes().for_each(|value| strings.push(&uuid(value))),
        (Stored::Interval, _) => each(values.bytes(), |value| interval(value).map(|micros| ints.push(micros)))?,
        (_, Scalar::Time | Scalar::Duration) => {
            each(integers(values, stored)?, |count| micros(count, stored).map(|micros| ints.push(micros)))?;
        }
        (_, Scalar::Double) => {
            each(integers(values, stored)?, |digits| double(digits, scale).map(|value| doubles.push(value)))?;
        }
        (_, Scalar::String) => {
            integers(values, stored)?.iter().for_each(|&digits| strings.push(&decimal(digits, scale)))
        }
        (_, _) => each(integers(values, stored)?, |value| {
            let help =
                Some(if stored == Stored::Timestamp(Unit::Nanos) { "read it as Time" } else { "read it as String" });
            let too_large = |_| (format!("is {value}, which is too large for an Int"), help);
            i64::try_from(value).map(|value| ints.push(value)).map_err(too_large)
        })?,
    }
    Ok(())
}

/// For a file whose old days are Julian. The limits are those from which Spark takes the calendars to agree.
pub fn refuse_julian(times: &[i64], stored: Stored) -> Result<(), Misfit> {
    let (first_day, date) = if stored == Stored::Date { (-141_427, "1582-10-15") } else { (-25_567, "1900") };
    let help = Some("have Spark write it again, with its rebase modes set to CORRECTED");
    each(times, |&time| match i128::from(time) < first_day * MICROS_PER_DAY {
        true => Err((format!("is before {date}, in the old calendar of Spark 2"), help)),
        false => Ok(()),
    })
}

fn each<T>(values: impl IntoIterator<Item = T>, mut take: impl FnMut(T) -> Result<(), Refusal>) -> Result<(), Misfit> {
    let take = |(position, value)| take(value).map_err(|(cause, help)| Misfit { position, cause, help });
    values.into_iter().enumerate().try_for_each(take)
}

/// The values of any column that holds whole numbers, in whichever form.
fn integers(values: &Values, stored: Stored) -> Result<Vec<i128>, Misfit> {
    let mut integers = Vec::with_capacity(values.count);
    if stored == Stored::Unsigned {
        integers.extend(values.int32s.iter().map(|value| i128::from(value.cast_unsigned())));
        integers.extend(values.int64s.iter().map(|value| i128::from(value.cast_unsigned())));
    } else {
        integers.extend(values.int32s.iter().map(|&value| i128::from(value)));
        integers.extend(values.int64s.iter().map(|&value| i128::from(value)));
    }
    integers.extend(values.int96s.iter().map(int96_nanos));
    each(values.bytes(), |bytes| big_endian(bytes).map(|value| integers.push(value)))?;
    Ok(integers)
}

/// An INT96 is the nanoseconds of a day, and then its Julian number.
fn int96_nanos(value: &Int96) -> i128 {
    const JULIAN_DAY_OF_1970: i128 = 2_440_588;
    let &[low, high, day] = value.data() else { unreachable!("it has 96 bits") };
    let nanos = (i64::from(high.cast_signed()) << 32) | i64::from(low);
    (i128::from(day.cast_signed()) - JULIAN_DAY_OF_1970) * MICROS_PER_DAY * 1000 + i128::from(nanos)
}

fn big_endian(bytes: &[u8]) -> Result<i128, Refusal> {
    let sign = bytes.first().map_or(0, |&first| i128::from(first.cast_signed() >> 7));
    let append = |value: i128, &byte: &u8| (value << 8 >> 8 == value).then_some(value << 8 | i128::from(byte));
    bytes.iter().try_fold(sign, append).ok_or_else(|| ("has more than 38 digits".to_owned(), None))
}

/// What is finer than a microsecond is dropped, as when a time is read from text.
fn micros(count: i128, stored: Stored) -> Result<i64, Refusal> {
    let micros = match stored {
        Stored::Timestamp(unit) | Stored::Duration(unit) => match unit {
            Unit::Seconds => count * 1_000_000,
            Unit::Millis => count * 1000,
            Unit::Micros => count,
            // Dividing 128 bits is slow.
            Unit::Nanos => {
                i64::try_from(count).map_or_else(|_| count.div_euclid(1000), |count| count.div_euclid(1000).into())
            }
        },
        _ => count * MICROS_PER_DAY,
    };
    micros.try_into().map_err(|_| ("is too far from 1970, or too long, to count in microseconds".to_owned(), None))
}

fn interval(bytes: &[u8]) -> Result<i64, Refusal> {
    let &[months, days, millis] = bytes.as_chunks().0 else { unreachable!("the crate checks that it has 12 bytes") };
    let [months, days, millis] = [months, days, millis].map(u32::from_le_bytes);
    if months != 0 {
        return Err(("counts months, which have no fixed length".to_owned(), Some("read its 12 bytes as Seq[Int]")));
    }
    micros(i128::from(days) * MICROS_PER_DAY + i128::from(millis) * 1000, Stored::Duration(Unit::Micros))
}

/// The nearest `Double`, if that is the decimal exactly or prints as it.
fn double(digits: i128, scale: u32) -> Result<f64, Refusal> {
    if (-EXACT_DIGITS..EXACT_DIGITS).contains(&digits) && scale <= EXACT_SCALE {
        return Ok(digits as i64 as f64 / POWERS_OF_TEN[scale as usize]);
    }
    let text = decimal(digits, scale);
    let nearest: f64 = text.parse().expect("it is a decimal");
    let shortest = if scale == 0 { &text } else { text.trim_end_matches('0').trim_end_matches('.') };
    if nearest.to_string() == shortest || format!("{nearest:.0}") == shortest {
        return Ok(nearest);
    }
    let help = if scale == 0 { "read it as Int" } else { "read it as String, whose `to_double` rounds" };
    Err((format!("is {text}, which has more digits than a Double holds"), Some(help)))
}

const POWERS_OF_TEN: [f64; EXACT_SCALE as usize + 1] = {
    let (mut powers, mut exponent) = ([1.0; _], 1);
    while exponent <= EXACT_SCALE as usize {
        powers[exponent] = powers[exponent - 1] * 10.0;
        exponent += 1;
    }
    powers
};

fn decimal(digits: i128, scale: u32) -> String {
    let (sign, scale) = (if digits < 0 { "-" } else { "" }, scale as usize);
    let mut text = format!("{sign}{:0width$}", digits.unsigned_abs(), width = scale + 1);
    if scale > 0 {
        text.insert(text.len() - scale, '.');
    }
    text
}

fn half_float(bytes: &[u8]) -> f64 {
    let bits = bytes.first_chunk().map_or(0, |&bytes| u16::from_le_bytes(bytes));
    let (exponent, fraction) = (i32::from(bits >> 10 & 0x1f), f64::from(bits & 0x3ff));
    let size = match exponent {
        0 => fraction * 2_f64.powi(-24),
        31 if fraction == 0.0 => f64::INFINITY,
        31 => f64::NAN,
        _ => (1024.0 + fraction) * 2_f64.powi(exponent - 25),
    };
    if bits >> 15 == 0 { size } else { -size }
}

fn uuid(bytes: &[u8]) -> String {
    let hex = format!("{:032x}", bytes.first_chunk().map_or(0, |&bytes| u128::from_be_bytes(bytes)));
    [&hex[..8], &hex[8..12], &hex[12..16], &hex[16..20], &hex[20..]].join("-")
}

fn check_text(text: &str, scalar: Scalar) -> Result<(), Refusal> {
    let fits = if scalar == Scalar::Char { text.chars().count() == 1 } else { is_json(text) };
    let misfit = || (format!("is {}, which does not fit {scalar:?}", quoted(text)), Some("read it as String"));
    fits.then_some(()).ok_or_else(misfit)
}
