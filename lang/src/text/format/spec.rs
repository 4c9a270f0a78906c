//! One `%` specifier of a format: `%[index$][flags][width][.precision]conversion`.

use crate::{fault::Fault, text::quoted};

/// The greatest width or precision.
const MAX_WIDTH: usize = 1_000_000;

/// The flags, each of which has the bit of its place here. `<` reuses the previous argument.
const FLAGS: &[u8] = b"-#+ 0,(<";

pub struct Spec<'a> {
    /// The specifier as it was written.
    pub text: &'a str,
    /// Counted from one.
    pub index: Option<usize>,
    flags: u8,
    pub width: usize,
    pub precision: Option<usize>,
    pub conversion: char,
}

impl<'a> Spec<'a> {
    /// Reads the specifier at the start of `template`, which is a `%`.
    pub fn parse(template: &'a str) -> Result<Self, Fault> {
        let mut rest = &template[1..];
        let mut after_index = rest;
        let index = take_number(&mut after_index).filter(|_| after_index.starts_with('$'));
        if index.is_some() {
            rest = &after_index[1..];
        }
        let (mut flags, mut repeats_flag) = (0, false);
        while let Some(bit) = rest.bytes().next().map(flag_bit).filter(|&bit| bit != 0) {
            repeats_flag |= flags & bit != 0;
            flags |= bit;
            rest = &rest[1..];
        }
        let width = take_number(&mut rest).unwrap_or(0);
        let mut precision = None;
        if let Some(mut digits) = rest.strip_prefix('.')
            && let Some(number) = take_number(&mut digits)
        {
            (precision, rest) = (Some(number), digits);
        }
        let mut chars = rest.chars();
        let conversion = chars.next().unwrap_or_default();
        let text = &template[..template.len() - chars.as_str().len()];

        let spec = Self { text, index, flags, width, precision, conversion };
        if repeats_flag {
            return Err(spec.fault("DuplicateFormatFlagsException", "repeats a flag"));
        }
        spec.check()?;
        Ok(spec)
    }

    pub fn has(&self, flag: u8) -> bool {
        self.flags & flag_bit(flag) != 0
    }

    fn check(&self) -> Result<(), Fault> {
        // Java refuses a sign on the hexadecimal or octal form of a fixed-size integer.
        let (allowed, takes_precision): (&[u8], _) = match self.conversion {
            's' | 'S' | 'b' | 'B' => (b"-<", true),
            'c' | 'C' => (b"-<", false),
            'd' => (b"-+ 0,(<", false),
            'x' | 'X' | 'o' => (b"-#0<", false),
            'f' => (FLAGS, true),
            'e' | 'E' => (b"-#+ 0(<", true),
            'g' | 'G' => (b"-+ 0,(<", true),
            '%' => (b"-", false),
            'n' => (b"", false),
            _ => {
                let fault = self.fault("UnknownFormatConversionException", "does not end in a conversion");
                return Err(
                    fault.help("the conversions are s, d, x, o, f, e, g, c, b and n; write %% for a percent sign")
                );
            }
        };
        if self.index == Some(0) {
            return Err(self.fault("IllegalFormatArgumentIndexException", "asks for argument 0, but the first is 1"));
        }
        if self.width > MAX_WIDTH {
            return Err(self.fault("IllegalFormatWidthException", &format!("is wider than the limit of {MAX_WIDTH}")));
        }
        if self.width > 0 && self.conversion == 'n' {
            return Err(self.fault("IllegalFormatWidthException", "cannot have a width"));
        }
        if let Some(precision) = self.precision {
            const CLASS: &str = "IllegalFormatPrecisionException";
            if !takes_precision {
                return Err(self.fault(CLASS, "cannot have a precision"));
            } else if precision > MAX_WIDTH {
                return Err(self.fault(CLASS, &format!("has a precision over the limit of {MAX_WIDTH}")));
            }
        }
        if self.flags == 0 { Ok(()) } else { self.check_flags(allowed) }
    }

    fn check_flags(&self, allowed: &[u8]) -> Result<(), Fault> {
        if let Some(&flag) = FLAGS.iter().find(|&&flag| self.has(flag) && !allowed.contains(&flag)) {
            let problem = format!("cannot have the flag '{}'", char::from(flag));
            let takes_argument = !matches!(self.conversion, '%' | 'n');
            let class =
                if takes_argument { "FormatFlagsConversionMismatchException" } else { "IllegalFormatFlagsException" };
            return Err(self.fault(class, &problem));
        }
        if self.width == 0 && (self.has(b'-') || self.has(b'0')) {
            return Err(self.fault("MissingFormatWidthException", "needs a width to pad to"));
        }
        if (self.has(b'-') && self.has(b'0')) || (self.has(b'+') && self.has(b' ')) {
            return Err(self.fault("IllegalFormatFlagsException", "has flags that contradict each other"));
        }
        Ok(())
    }

    #[cold]
    pub fn fault(&self, class: &str, problem: &str) -> Fault {
        Fault::exception(class, format!("the format {} {problem}", quoted(self.text)))
    }
}

/// Zero if `byte` is not a flag.
#[inline]
fn flag_bit(byte: u8) -> u8 {
    FLAGS.iter().position(|&flag| flag == byte).map_or(0, |place| 1 << place)
}

fn take_number(text: &mut &str) -> Option<usize> {
    let (digits, rest) = text.split_at(text.bytes().take_while(u8::is_ascii_digit).count());
    *text = rest;
    (!digits.is_empty()).then(|| digits.parse().unwrap_or(usize::MAX))
}
