//! Numbers and booleans that are read from strings.

use crate::{
    fault::Fault,
    text::{number, quoted},
};

#[cold]
fn not_a_number(text: &str, kind: &str) -> Fault {
    Fault::exception("NumberFormatException", format!("{} is not {kind}", quoted(text)))
}

fn parse_boolean(text: &str) -> Option<bool> {
    [("true", true), ("false", false)].iter().find(|(word, _)| text.eq_ignore_ascii_case(word)).map(|&(_, value)| value)
}

builtins! {
    fn Runtime::parse_int(text: &str) -> Result<i64, Fault> {
        number::parse_int(text)
            .ok_or_else(|| not_a_number(text, "an Int").help("`to_int_option` gives None for such text"))
    }

    fn Runtime::int_field(text: &str) -> Option<i64> {
        number::parse_int(text.trim_ascii())
    }

    /// Java takes a last `d` or `f` as part of a number, but in data `5d` is more likely five days.
    fn Runtime::double_field(text: &str) -> Option<f64> {
        number::parse_double(text).filter(|_| !text.trim_ascii_end().ends_with(['d', 'D', 'f', 'F']))
    }

    /// The decimal integer that the whole string is, if it is one.
    /// @example ("12".to_int_option, "1x".to_int_option) ==> (Some(12),None)
    fn String.to_int_option(text: &str) -> Option<i64> {
        number::parse_int(text)
    }

    /// The number that the string is. It may have spaces around it.
    /// @example " 1e3 ".to_double ==> 1000.0
    fn String.to_double(text: &str) -> Result<f64, Fault> {
        let problem = || not_a_number(text, "a Double").help("`to_double_option` gives None for such text");
        number::parse_double(text).ok_or_else(problem)
    }

    /// The number that the string is, if it is one.
    /// @example ("2.5".to_double_option, "2,5".to_double_option) ==> (Some(2.5),None)
    fn String.to_double_option(text: &str) -> Option<f64> {
        number::parse_double(text)
    }

    /// Reads `true` or `false`, in any case.
    /// @example "True".to_boolean ==> true
    fn String.to_boolean(text: &str) -> Result<bool, Fault> {
        parse_boolean(text).ok_or_else(|| {
            Fault::exception("IllegalArgumentException", format!("{} is neither true nor false", quoted(text)))
                .help("`to_boolean_option` gives None for such text")
        })
    }

    /// Reads `true` or `false`, in any case, if the string is either.
    /// @example "yes".to_boolean_option ==> None
    fn String.to_boolean_option(text: &str) -> Option<bool> {
        parse_boolean(text)
    }

    /// The integer that the string is, in a base from 2 to 36.
    /// @example Integer.parse_int("ff", 16) ==> 255
    fn Integer::parse_int(text: &str, radix: i64) -> Result<i64, Fault> {
        let parsed = radix.try_into().ok().and_then(|radix| number::parse_int_radix(text, radix));
        parsed.ok_or_else(|| not_a_number(text, &format!("an Int in base {radix}")))
    }
}
