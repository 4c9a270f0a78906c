//! Java's `String.format`, in the English locale.

mod spec;

use std::fmt::Write;

use self::spec::Spec;
use super::{decimal::Decimal, number::write_double, quoted};
use crate::fault::Fault;

const DEFAULT_PRECISION: usize = 6;

/// A value to format. One of any other type is passed as its text.
#[derive(Clone, Copy, Debug)]
pub enum Argument<'a> {
    Int(i64),
    Double(f64),
    Char(char),
    Bool(bool),
    Text(&'a str),
}

/// Appends `template` to `out`, with each `%` specifier replaced. After a failure, `out` may hold a part of the result.
pub fn format(template: &str, arguments: &[Argument], out: &mut String) -> Result<(), Fault> {
    let mut rest = template;
    // Both count from one, so there is no previous argument at first.
    let (mut in_order, mut previous) = (0usize, 0usize);
    while let Some(percent) = rest.bytes().position(|byte| byte == b'%') {
        out.push_str(&rest[..percent]);
        let spec = Spec::parse(&rest[percent..])?;
        rest = &rest[percent + spec.text.len()..];

        let start = out.len();
        match spec.conversion {
            '%' => out.push('%'),
            'n' => out.push('\n'),
            _ => {
                if !spec.has(b'<') {
                    in_order += usize::from(spec.index.is_none());
                    previous = spec.index.unwrap_or(in_order);
                }
                let argument = previous.checked_sub(1).and_then(|index| arguments.get(index));
                convert(&spec, *argument.ok_or_else(|| missing_argument(&spec, arguments.len()))?, out)?;
            }
        }
        if spec.conversion.is_ascii_uppercase() {
            make_upper_case(out, start);
        }
        if spec.width > 0 {
            pad(out, start, spec.width, if spec.has(b'-') { out.len() } else { start }, ' ');
        }
    }
    out.push_str(rest);
    Ok(())
}

fn convert(spec: &Spec, argument: Argument, out: &mut String) -> Result<(), Fault> {
    match (spec.conversion.to_ascii_lowercase(), argument) {
        ('s', _) | ('b', Argument::Bool(_)) | ('c', Argument::Char(_)) => write_text(argument, spec.precision, out),
        ('b', _) => write_text(Argument::Bool(true), spec.precision, out),
        ('c', Argument::Int(code)) => {
            let not_a_char = || spec.fault("IllegalFormatCodePointException", &format!("has no character for {code}"));
            out.push(u32::try_from(code).ok().and_then(char::from_u32).ok_or_else(not_a_char)?);
        }
        ('d', Argument::Int(value)) => {
            write_signed(spec, value < 0, true, out, |out| {
                out.push_str(itoa::Buffer::new().format(value.unsigned_abs()))
            });
        }
        ('x' | 'o', Argument::Int(value)) => write_bits(spec, value, out),
        ('f' | 'e' | 'g', Argument::Int(value)) => write_float(spec, value as f64, out),
        ('f' | 'e' | 'g', Argument::Double(value)) => write_float(spec, value, out),
        _ => return Err(wrong_type(spec, argument)),
    }
    Ok(())
}

/// Writes what `toString` gives, up to `most` characters of it.
fn write_text(argument: Argument, most: Option<usize>, out: &mut String) {
    let start = out.len();
    match argument {
        Argument::Int(value) => out.push_str(itoa::Buffer::new().format(value)),
        Argument::Double(value) => write_double(value, out),
        Argument::Char(value) => out.push(value),
        Argument::Bool(value) => out.push_str(if value { "true" } else { "false" }),
        Argument::Text(value) => out.push_str(value),
    }
    if let Some((length, _)) = most.and_then(|most| out[start..].char_indices().nth(most)) {
        out.truncate(start + length);
    }
}

/// Writes the 64 bits of `value` in hexadecimal or octal.
fn write_bits(spec: &Spec, value: i64, out: &mut String) {
    let (start, is_octal) = (out.len(), spec.conversion == 'o');
    if spec.has(b'#') {
        out.push_str(if is_octal { "0" } else { "0x" });
    }
    let digits = out.len();
    // Writing to a string cannot fail.
    let _ = if is_octal { write!(out, "{value:o}") } else { write!(out, "{value:x}") };
    if spec.has(b'0') {
        pad(out, start, spec.width, digits, '0');
    }
}

fn write_float(spec: &Spec, value: f64, out: &mut String) {
    if value.is_nan() {
        return out.push_str("NaN");
    }
    write_signed(spec, value.is_sign_negative(), value.is_finite(), out, |out| {
        if value.is_finite() { write_decimal(spec, Decimal::shortest(value), out) } else { out.push_str("Infinity") }
    });
}

/// Java rounds the shortest decimal form, not the exact value, so 1.005 to two places is 1.01.
fn write_decimal(spec: &Spec, mut decimal: Decimal, out: &mut String) {
    let precision = spec.precision.unwrap_or(DEFAULT_PRECISION) as i32;
    let (is_fixed, decimals) = match spec.conversion {
        'f' => (true, precision),
        'e' | 'E' => (false, precision),
        _ => {
            let significant = precision.max(1);
            decimal.round(significant);
            let is_fixed = (-4..significant).contains(&decimal.exponent());
            (is_fixed, significant - 1 - if is_fixed { decimal.exponent() } else { 0 })
        }
    };
    let bare_point = if decimals == 0 && spec.has(b'#') { "." } else { "" };
    if is_fixed {
        decimal.write_fixed(decimals, out);
        out.push_str(bare_point);
    } else {
        let exponent = decimal.write_mantissa(decimals, out);
        let _ = write!(out, "{bare_point}e{exponent:+03}");
    }
}

/// Writes a number's `magnitude` with the sign, commas and leading zeros that the flags ask for.
fn write_signed(
    spec: &Spec,
    is_negative: bool,
    is_finite: bool,
    out: &mut String,
    magnitude: impl FnOnce(&mut String),
) {
    let (before, after) = match is_negative {
        true if spec.has(b'(') => ("(", ")"),
        true => ("-", ""),
        false if spec.has(b'+') => ("+", ""),
        false if spec.has(b' ') => (" ", ""),
        false => ("", ""),
    };
    let start = out.len();
    out.push_str(before);
    let digits = out.len();
    magnitude(out);
    if spec.has(b',') {
        let whole_digits = out[digits..].bytes().take_while(u8::is_ascii_digit).count();
        for place in (1..whole_digits).rev().skip(2).step_by(3) {
            out.insert(digits + place, ',');
        }
    }
    out.push_str(after);
    if spec.has(b'0') && is_finite {
        pad(out, start, spec.width, digits, '0');
    }
}

/// Inserts `filler` at `at`, until there are `width` characters from `start` on.
fn pad(out: &mut String, start: usize, width: usize, at: usize, filler: char) {
    const SPACES: &str = "                                ";
    const ZEROS: &str = "00000000000000000000000000000000";
    let missing = width.saturating_sub(out[start..].chars().count());
    let fillers = if filler == '0' { ZEROS } else { SPACES };
    match fillers.get(..missing) {
        Some(padding) => out.insert_str(at, padding),
        None => out.insert_str(at, &fillers[..1].repeat(missing)),
    }
}

fn make_upper_case(out: &mut String, start: usize) {
    if out[start..].is_ascii() {
        out[start..].make_ascii_uppercase();
    } else {
        let upper = out[start..].to_uppercase();
        out.replace_range(start.., &upper);
    }
}

#[cold]
fn missing_argument(spec: &Spec, given: usize) -> Fault {
    let were = if given == 1 { "was" } else { "were" };
    spec.fault("MissingFormatArgumentException", &format!("has no argument to show: {given} {were} given"))
}

#[cold]
fn wrong_type(spec: &Spec, argument: Argument) -> Fault {
    let mut text = String::new();
    write_text(argument, None, &mut text);
    let (shown, conversion) = match argument {
        Argument::Int(_) => (format!("the Int {text}"), "%d"),
        Argument::Double(_) => (format!("the Double {text}"), "%f"),
        Argument::Char(_) => (format!("the Char {}", quoted(&text)), "%c"),
        Argument::Bool(_) => (format!("the Boolean {text}"), "%b"),
        Argument::Text(_) => (format!("the text {}", quoted(&text)), "%s"),
    };
    spec.fault("IllegalFormatConversionException", &format!("cannot show {shown}")).help(format!("use {conversion}"))
}

#[cfg(test)]
mod tests {
    use super::{Argument::*, *};
    use crate::fault::FaultKind;

    fn formatted(template: &str, arguments: &[Argument]) -> Result<String, Fault> {
        let mut out = String::new();
        format(template, arguments, &mut out).map(|()| out)
    }

    #[test]
    fn one_value_is_shown_as_in_java() {
        let cases = [
            (
                "[%10d|%<-10d|%<010d|%<,d|%<+d|%<x]",
                Int(1_234_567),
                "[   1234567|1234567   |0001234567|1,234,567|+1234567|12d687]",
            ),
            ("%(,012d|%<,d", Int(-123_456), "(000123,456)|-123,456"),
            ("%04X %<#06x %<#o % <d %<.1f %<c", Int(255), "00FF 0x00ff 0377  255 255.0 ÿ"),
            ("%d %<x", Int(i64::MIN), "-9223372036854775808 8000000000000000"),
            ("%f|%<8.3f|%<09.2f|%<.0f|%<#.0f", Double(-1.23456), "-1.234560|  -1.235|-00001.23|-1|-1."),
            (
                "%,.2f %<e %<.0E %<g %<,.9g %<s",
                Double(3_878_503.337),
                "3,878,503.34 3.878503e+06 4E+06 3.87850e+06 3,878,503.34 3878503.337",
            ),
            ("%.2f %<.1e %<g", Double(0.00012), "0.00 1.2e-04 0.000120000"),
            ("%.2f %<.2e %<.3g", Double(999.999), "1000.00 1.00e+03 1.00e+03"),
            ("%.2f %<e %<g", Double(-0.0), "-0.00 -0.000000e+00 -0.00000"),
            ("%.2f", Double(1.005), "1.01"),
            ("%.0f", Double(0.5), "1"),
            ("%.20f", Double(0.1), "0.10000000000000000000"),
            ("%+06.1f %<E", Double(f64::NAN), "   NaN NAN"),
            ("%(011f", Double(f64::NEG_INFINITY), " (Infinity)"),
            ("[%8s|%<-8S|%<.5s|%<b]", Text("straße"), "[  straße|STRASSE |straß|true]"),
            ("%3c%<C%%%n", Char('é'), "  éÉ%\n"),
            ("%b %<.1B", Bool(false), "false F"),
        ];
        for (template, argument, expected) in cases {
            assert_eq!(formatted(template, &[argument]).as_deref(), Ok(expected), "{template}");
        }
        assert_eq!(formatted("%040d", &[Int(7)]), Ok(format!("{:040}", 7)));
    }

    #[test]
    fn an_index_does_not_disturb_the_order() {
        assert_eq!(formatted("%2$s %s %<s %s %1$s", &[Text("a"), Text("b"), Text("c")]).unwrap(), "b a a b a");
    }

    #[test]
    fn bad_formats_name_the_specifier() {
        let cases = [
            ("100%", "UnknownFormatConversion", r#"the format "%" does not end in a conversion"#),
            ("%.f", "UnknownFormatConversion", r#"the format "%." does not end in a conversion"#),
            ("%d", "IllegalFormatConversion", r#"the format "%d" cannot show the Double 1.5"#),
            ("%s %5s", "MissingFormatArgument", r#"the format "%5s" has no argument to show: 1 was given"#),
            ("%.2d", "IllegalFormatPrecision", r#"the format "%.2d" cannot have a precision"#),
            ("%05s", "FormatFlagsConversionMismatch", r#"the format "%05s" cannot have the flag '0'"#),
            ("%-f", "MissingFormatWidth", r#"the format "%-f" needs a width to pad to"#),
            ("%-05f", "IllegalFormatFlags", r#"the format "%-05f" has flags that contradict each other"#),
            ("%++f", "DuplicateFormatFlags", r#"the format "%++f" repeats a flag"#),
            ("%1000001f", "IllegalFormatWidth", r#"the format "%1000001f" is wider than the limit of 1000000"#),
        ];
        for (template, class, message) in cases {
            let fault = formatted(template, &[Double(1.5)]).unwrap_err();
            assert_eq!(fault.kind, FaultKind::Exception(format!("{class}Exception").into()));
            assert_eq!(fault.message, message);
        }
    }
}
