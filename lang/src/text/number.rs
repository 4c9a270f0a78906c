//! Reads and prints numbers as Java does.

use super::{chars, decimal::Decimal};

/// Java's `Long.parseLong`: an optional sign, then digits, with no spaces.
#[inline]
pub fn parse_int(text: &str) -> Option<i64> {
    parse_int_radix(text, 10)
}

/// Java's `Long.parseLong` in a `radix` from 2 to 36.
#[inline]
pub fn parse_int_radix(text: &str, radix: u32) -> Option<i64> {
    if !(2..=36).contains(&radix) {
        return None;
    }
    i64::from_str_radix(text, radix).ok().or_else(|| parse_foreign_digits(text, radix))
}

/// Java reads the decimal digits of every script.
#[cold]
fn parse_foreign_digits(text: &str, radix: u32) -> Option<i64> {
    if text.is_ascii() {
        return None;
    }
    let to_ascii = |c: char| if c.is_ascii() { Some(c) } else { char::from_digit(chars::digit_value(c)?, 10) };
    i64::from_str_radix(&text.chars().map(to_ascii).collect::<Option<String>>()?, radix).ok()
}

/// Java's `Double.parseDouble`, which allows spaces around the number, a suffix such as `d`, and hexadecimal.
#[inline]
pub fn parse_double(text: &str) -> Option<f64> {
    parse_decimal(text).or_else(|| parse_rare_double(text))
}

#[inline]
fn parse_decimal(text: &str) -> Option<f64> {
    // Rust also reads `inf` and `nan`, which end in a letter.
    matches!(text.as_bytes().last(), Some(b'0'..=b'9' | b'.')).then(|| text.parse().ok())?
}

#[cold]
fn parse_rare_double(text: &str) -> Option<f64> {
    let text = chars::trim(text);
    let unsigned = text.strip_prefix(['+', '-']).unwrap_or(text);
    let number = unsigned.strip_suffix(['d', 'D', 'f', 'F']).unwrap_or(unsigned);
    let magnitude = match (unsigned, number.split_at_checked(2)) {
        ("NaN", _) => return Some(f64::NAN),
        ("Infinity", _) => f64::INFINITY,
        (_, Some(("0x" | "0X", digits))) => parse_hexadecimal(digits)?,
        _ if number.starts_with(['+', '-']) => return None,
        _ => parse_decimal(number)?,
    };
    Some(if text.starts_with('-') { -magnitude } else { magnitude })
}

/// Reads a form such as `1.8p3`, and rounds it to the nearest double.
fn parse_hexadecimal(text: &str) -> Option<f64> {
    const FRACTION_BITS: i64 = f64::MANTISSA_DIGITS as i64 - 1;
    const SMALLEST_POWER: i64 = -1074;

    let (mantissa, exponent) = text.split_once(['p', 'P'])?;
    let (whole, fraction) = mantissa.split_once('.').unwrap_or((mantissa, ""));
    let exponent_digits = exponent.strip_prefix(['+', '-']).unwrap_or(exponent);
    if whole.len() + fraction.len() == 0 || !exponent_digits.bytes().all(|byte| byte.is_ascii_digit()) {
        return None;
    }
    // By way of a double, an exponent of any length saturates.
    let mut power = i64::from(exponent.parse::<f64>().ok()? as i32) - 4 * fraction.len() as i64;
    let mut bits = 0u64;
    for digit in whole.chars().chain(fraction.chars()) {
        let digit = u64::from(digit.to_digit(16)?);
        if bits.leading_zeros() >= 4 {
            bits = bits << 4 | digit;
        } else {
            // Digits past the precision matter only to break a tie.
            bits |= u64::from(digit != 0);
            power += 4;
        }
    }
    let Some(top_bit) = bits.checked_ilog2() else { return Some(0.0) };

    // The result is a whole number of units, each worth two to the power `unit`.
    let unit = (power + i64::from(top_bit) - FRACTION_BITS).max(SMALLEST_POWER);
    let scaled = u128::from(bits) << (power - unit).max(0);
    let dropped = (unit - power).clamp(0, 127);
    let (units, twice_the_rest) = (scaled >> dropped, scaled % (1 << dropped) * 2);
    let rounded = units + u128::from(twice_the_rest + (units & 1) > 1 << dropped);
    let encoded = (((unit - SMALLEST_POWER) as u128) << FRACTION_BITS) + rounded;
    Some(f64::from_bits(encoded.min(f64::INFINITY.to_bits().into()) as u64))
}

/// Appends Java's `Double.toString`: plain from 0.001 up to ten million, otherwise with an exponent.
pub fn write_double(value: f64, out: &mut String) {
    if value == 0.0 || (1e-3..1e7).contains(&value.abs()) {
        return out.push_str(zmij::Buffer::new().format_finite(value));
    }
    if value < 0.0 {
        out.push('-');
    }
    if value.is_finite() {
        Decimal::shortest(value).write_scientific(out);
    } else {
        out.push_str(if value.is_nan() { "NaN" } else { "Infinity" });
    }
}

#[cfg(test)]
mod tests {
    use proptest::{prelude::*, test_runner::RngSeed};

    use super::*;

    fn printed(value: f64) -> String {
        let mut out = String::new();
        write_double(value, &mut out);
        out
    }

    #[test]
    fn integers_are_a_sign_and_digits() {
        assert_eq!(["0", "+5", "-007", "99999999"].map(parse_int), [0, 5, -7, 99_999_999].map(Some));
        assert_eq!(parse_int("-9223372036854775808"), Some(i64::MIN));
        for text in ["", "-", " 12", "12 ", "1.0", "1_000", "+-1", "1L", "9223372036854775808"] {
            assert_eq!(parse_int(text), None, "{text:?}");
        }
        assert_eq!(parse_int("-٣４"), Some(-34));
        assert_eq!(parse_int_radix("-fF", 16), Some(-255));
        assert_eq!([1, 2, 37].map(|radix| parse_int_radix("2", radix)), [None; 3]);
    }

    #[test]
    fn doubles_are_read_in_all_of_javas_forms() {
        let cases = [
            ("1.5", 1.5),
            (" 2 \n", 2.0),
            ("+.5", 0.5),
            ("-1.e2", -100.0),
            ("1d", 1.0),
            ("-2.5F", -2.5),
            ("-Infinity", f64::NEG_INFINITY),
            ("1e999", f64::INFINITY),
            ("0x1.8p1", 3.0),
            ("-0X.1P+4d", -1.0),
            ("0x1.00000000000008p0", 1.0),
            ("0x1.000000000000080000001p0", 1.0 + f64::EPSILON),
            ("0x1.fffffffffffff8p1023", f64::INFINITY),
            ("0x1.1p-1075", 5e-324),
            ("0x1p-1075", 0.0),
            ("0x1p-99999999999999999999", 0.0),
        ];
        for (text, expected) in cases {
            assert_eq!(parse_double(text), Some(expected), "{text:?}");
        }
        assert!(parse_double("NaN").unwrap().is_nan());
        for text in ["", ".", "1,5", "inf", "nan", "infinity", "NaNd", "1e", "--1", "1 d", "0x10", "0xp1", "0x1p1.0"] {
            assert_eq!(parse_double(text), None, "{text:?}");
        }
    }

    #[test]
    fn doubles_print_as_on_the_jvm() {
        let cases = [
            (100.0, "100.0"),
            (9_999_999.0, "9999999.0"),
            (1e7, "1.0E7"),
            (12_345_678.9, "1.23456789E7"),
            (0.001, "0.001"),
            (-0.000_123_45, "-1.2345E-4"),
            (0.1 + 0.2, "0.30000000000000004"),
            (-0.0, "-0.0"),
            (f64::MAX, "1.7976931348623157E308"),
            (5e-324, "4.9E-324"),
            (f64::NEG_INFINITY, "-Infinity"),
            (f64::NAN, "NaN"),
        ];
        for (value, expected) in cases {
            assert_eq!(printed(value), expected);
        }
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), cases: 2000, ..ProptestConfig::default() })]

        #[test]
        fn short_integers_agree_with_a_plain_parse(text in "[0-9]{0,9}|[0-9]{0,5}[-+/: é][0-9]{0,4}") {
            prop_assert_eq!(parse_int(&text), text.parse().ok());
        }

        #[test]
        fn a_printed_double_reads_back(value in any::<f64>()) {
            prop_assert_eq!(parse_double(&printed(value)).map(f64::to_bits), Some(value.to_bits()));
        }
    }
}
