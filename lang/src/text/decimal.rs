//! The decimal digits of a double, from which Java prints it.

use std::ops::Range;

/// Seventeen digits tell any two doubles apart.
const MAX_DIGITS: usize = 17;

/// A number that is not negative: `0.DIGITS` times ten to the power `point`.
#[derive(Clone, Copy)]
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

    /// Keeps the first `significant` digits. A half rounds up.
    pub fn round(&mut self, significant: i32) {
        let Ok(kept) = usize::try_from(significant) else { return self.length = 0 };
        if kept >= self.length {
            return;
        }
        let rounds_up = self.digits[kept] >= b'5';
        let dropped = if rounds_up { b'9' } else { b'0' };
        self.length = self.digits[..kept].iter().rposition(|&digit| digit != dropped).map_or(0, |last| last + 1);
        if rounds_up && self.length == 0 {
            (self.digits[0], self.length, self.point) = (b'1', 1, self.point + 1);
        } else if rounds_up {
            self.digits[self.length - 1] += 1;
        }
    }

    /// Writes the number with `decimals` digits after the point.
    pub fn write_fixed(mut self, decimals: i32, out: &mut String) {
        self.round(self.point + decimals);
        self.write_digits((self.point - 1).min(0)..self.point, out);
        self.write_fraction(self.point, decimals, out);
    }

    /// Writes the number with one digit before the point and `decimals` after it, and returns the exponent.
    pub fn write_mantissa(mut self, decimals: i32, out: &mut String) -> i32 {
        self.round(1 + decimals);
        self.write_digits(0..1, out);
        self.write_fraction(1, decimals, out);
        self.exponent()
    }

    /// Writes Java's scientific form of a number other than zero, such as `1.0E7` or `1.25E-4`.
    pub fn write_scientific(self, out: &mut String) {
        let exponent = self.write_mantissa(self.length.max(2) as i32 - 1, out);
        out.push('E');
        out.push_str(itoa::Buffer::new().format(exponent));
    }

    fn write_fraction(&self, first: i32, count: i32, out: &mut String) {
        if count > 0 {
            out.push('.');
            self.write_digits(first..first + count, out);
        }
    }

    /// Writes the digits at `places`, counted from the first significant one, with zeros on either side of those.
    fn write_digits(&self, places: Range<i32>, out: &mut String) {
        let digit = |place| usize::try_from(place).ok().and_then(|place| self.digits[..self.length].get(place));
        out.extend(places.map(|place| digit(place).map_or('0', |&digit| char::from(digit))));
    }
}
