//! The decimal digits of a double, from which Java prints it.

use std::fmt::Write;

/// Seventeen digits tell any two doubles apart.
const MAX_DIGITS: usize = 17;

/// A number that is not negative: `0.DIGITS` times ten to the power `point`.
pub struct Decimal {
    /// ASCII digits, of which the first and the last in use are not zero. Zero has none.
    digits: [u8; MAX_DIGITS],
    length: usize,
    point: i32,
}

impl Decimal {
    /// The fewest digits that read back as the magnitude of `value`, which must be finite.
    pub fn shortest(value: f64) -> Self {
        let decimal = Self::parse(zmij::Buffer::new().format_finite(value.abs()));
        // Java shows two digits anyway, so it takes the nearest two: 4.9E-324, although 5E-324 reads back too.
        if value.is_subnormal() && decimal.length == 1 { Self::parse(&format!("{:.1e}", value.abs())) } else { decimal }
    }

    /// Reads a form such as `0.012` or `1.2e-7`, with at most `MAX_DIGITS` significant digits.
    fn parse(text: &str) -> Self {
        let (mantissa, exponent) = text.split_once('e').unwrap_or((text, "0"));
        let whole_digits = mantissa.bytes().take_while(u8::is_ascii_digit).count();
        let point = whole_digits as i32 + exponent.parse::<i32>().unwrap_or_default();
        let mut decimal = Self { digits: [0; MAX_DIGITS], length: 0, point };
        for digit in mantissa.trim_end_matches(['0', '.']).bytes().filter(u8::is_ascii_digit) {
            if decimal.length == 0 && digit == b'0' {
                decimal.point -= 1;
            } else {
                decimal.digits[decimal.length] = digit;
                decimal.length += 1;
            }
        }
        decimal
    }

    /// The power of ten that the first digit stands for.
    pub fn exponent(&self) -> i32 {
        if self.length == 0 { 0 } else { self.point - 1 }
    }

    /// Writes Java's scientific form of a number other than zero, such as `1.0E7` or `1.25E-4`.
    pub fn write_scientific(&self, out: &mut String) {
        self.write_digits(0..1, out);
        out.push('.');
        self.write_digits(1..self.length.max(2) as i32, out);
        let _ = write!(out, "E{}", self.exponent());
    }

    /// Writes the digits at `places`, counted from the first significant one, with zeros on either side of those.
    fn write_digits(&self, places: std::ops::Range<i32>, out: &mut String) {
        let digit = |place| usize::try_from(place).ok().and_then(|place| self.digits[..self.length].get(place));
        out.extend(places.map(|place| digit(place).map_or('0', |&digit| char::from(digit))));
    }
}
