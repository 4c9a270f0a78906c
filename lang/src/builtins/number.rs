//! Numbers and characters.

use crate::{
    fault::Fault,
    runtime::{Generator, Machine, abi::Text},
    text::number,
};

builtins! {
    /// The number in decimal.
    /// @example 42.to_string + "!" ==> 42!
    fn Int.to_string(machine: &mut Machine, value: i64) -> Result<Text, Fault> {
        machine.concatenate([itoa::Buffer::new().format(value)].into_iter())
    }

    /// The shortest decimal that reads back as this number, with an exponent below 0.001 and from 10 million on.
    /// @example (1e7.to_string, 0.5.to_string) ==> (1.0E7,0.5)
    fn Double.to_string(machine: &mut Machine, value: f64) -> Result<Text, Fault> {
        machine.build(|out| {
            number::write_double(value, out);
            Ok(())
        })
    }

    /// A string of this one character.
    /// @example 'a'.to_string + "b" ==> ab
    fn Char.to_string(machine: &mut Machine, value: char) -> Result<Text, Fault> {
        machine.concatenate([&*value.encode_utf8(&mut [0; 4])].into_iter())
    }

    fn Runtime::remainder(dividend: f64, divisor: f64) -> f64 {
        dividend % divisor
    }

    fn Runtime::new_generator(machine: &mut Machine, seed: i64) -> Result<Generator, Fault> {
        machine.new_generator(seed as u64)
    }

    /// 64 random bits.
    fn Runtime::draw(machine: &mut Machine, generator: Generator) -> Result<i64, Fault> {
        machine.draw(generator).map(|bits| bits as i64)
    }
}
