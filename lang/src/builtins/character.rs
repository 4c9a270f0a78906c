//! Characters. The prelude answers for ASCII itself, where a call would cost more than the answer.

use crate::{
    fault::Fault,
    runtime::{Machine, abi::Text},
    text::chars,
};

builtins! {
    /// A string of this one character.
    /// @example 'a'.to_string + "b" ==> ab
    fn Char.to_string(machine: &mut Machine, value: char) -> Result<Text, Fault> {
        machine.concatenate([&*value.encode_utf8(&mut [0; 4])].into_iter())
    }

    /// Negative if it is no decimal digit.
    fn Runtime::digit_value(value: char) -> i64 {
        chars::digit_value(value).map_or(-1, i64::from)
    }

    fn Runtime::is_letter(value: char) -> bool {
        chars::is_letter(value)
    }

    fn Runtime::is_whitespace(value: char) -> bool {
        chars::is_whitespace(value)
    }

    fn Runtime::is_upper(value: char) -> bool {
        value.is_uppercase()
    }

    fn Runtime::is_lower(value: char) -> bool {
        value.is_lowercase()
    }

    fn Runtime::to_upper(value: char) -> char {
        chars::to_upper(value)
    }

    fn Runtime::to_lower(value: char) -> char {
        chars::to_lower(value)
    }
}
