//! Numeric literals.

use super::{Lexer, is_name_part};
use crate::diagnostic::Diagnostic;
use crate::syntax::token::Token;

impl Lexer<'_> {
    pub(super) fn number(&mut self) -> Result<Token, Diagnostic> {
        let start = self.at;
        let radix = if self.eat("0x") || self.eat("0X") {
            16
        } else if self.eat("0b") || self.eat("0B") {
            2
        } else {
            10
        };
        let first_digit = self.at;
        self.take_while(|c| c.is_digit(radix) || c == '_');
        let whole_end = self.at;
        if radix == 10 {
            self.digits_after(&["."]);
            self.digits_after(&["e", "E", "e+", "E+", "e-", "E-"]);
        }
        let is_whole = self.at == whole_end;
        let written = &self.text[first_digit..self.at];
        let digits = written.replace('_', "");
        let suffix = self.take_while(is_name_part);

        let token = match suffix {
            _ if digits.is_empty() || written.ends_with('_') => return Err(self.malformed_number(start)),
            "" | "l" | "L" if is_whole => integer(&digits, radix, !suffix.is_empty()).map(Token::Int),
            "" | "d" | "D" | "f" | "F" if radix == 10 => {
                digits.parse().ok().filter(|value: &f64| value.is_finite()).map(Token::Double)
            }
            _ => return Err(self.malformed_number(start)),
        };
        token.ok_or_else(|| self.problem("this number does not fit in 64 bits", start))
    }

    /// Reads one of `prefixes` and the digits after it, unless there are none: the dot in `1.max(2)` is no fraction.
    fn digits_after(&mut self, prefixes: &[&str]) {
        let mut remainders = prefixes.iter().filter_map(|prefix| self.rest().strip_prefix(prefix));
        if let Some(digits) = remainders.find(|rest| rest.starts_with(|c: char| c.is_ascii_digit())) {
            self.at = self.text.len() - digits.len();
            self.take_while(|c| c.is_ascii_digit() || c == '_');
        }
    }

    fn malformed_number(&self, start: usize) -> Diagnostic {
        self.problem("this is not a valid number", start).help("numbers look like 42, 42L, 1_000, 0xff, 2.5 or 1e-3")
    }
}

/// As in Scala, hexadecimal and binary digits spell a bit pattern: `0xffffffff` is -1 and `0xffffffffL` is not.
fn integer(digits: &str, radix: u32, is_long: bool) -> Option<i128> {
    let bits = u64::from_str_radix(digits, radix).ok()?;
    Some(match u32::try_from(bits) {
        _ if radix == 10 => bits.into(),
        Ok(bits) if !is_long => bits.cast_signed().into(),
        _ => bits.cast_signed().into(),
    })
}
