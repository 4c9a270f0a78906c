//! The text and the bits of numbers, and random ones.

use std::iter;

use crate::{
    fault::Fault,
    runtime::{Generator, Machine, abi::Text},
    text::number,
};

builtins! {
    /// The number in decimal.
    /// @example 42.to_string + "!" ==> 42!
    fn Int.to_string(machine: &mut Machine, value: i64) -> Result<Text, Fault> {
        machine.concatenate(iter::once(itoa::Buffer::new().format(value)))
    }

    /// The shortest decimal that reads back as this number, with an exponent below 0.001 and from 10 million on.
    /// @example (1e7.to_string, 0.5.to_string) ==> (1.0E7,0.5)
    fn Double.to_string(machine: &mut Machine, value: f64) -> Result<Text, Fault> {
        machine.build(|out| {
            number::write_double(value, out);
            Ok(())
        })
    }

    /// How many of the 64 bits are set.
    /// @example Long.bit_count(255) ==> 8
    fn Long::bit_count(value: i64) -> i64 {
        value.count_ones().into()
    }

    /// How many of the 64 bits come before the highest that is set.
    /// @example Long.number_of_leading_zeros(1) ==> 63
    fn Long::number_of_leading_zeros(value: i64) -> i64 {
        value.leading_zeros().into()
    }

    /// How many of the 64 bits come after the lowest that is set.
    /// @example Long.number_of_trailing_zeros(8) ==> 3
    fn Long::number_of_trailing_zeros(value: i64) -> i64 {
        value.trailing_zeros().into()
    }

    /// The number that has these 64 bits.
    /// @example Double.long_bits_to_double(1L << 62) ==> 2.0
    fn Double::long_bits_to_double(bits: i64) -> f64 {
        f64::from_bits(bits as u64)
    }

    /// The digits of the 64 bits, as a number with no sign, in a base from 2 to 36.
    fn Runtime::digits(value: i64, radix: i64) -> String {
        let radix = radix.clamp(2, 36) as u64;
        let quotients = iter::successors(Some(value as u64), |rest| (*rest >= radix).then(|| rest / radix));
        let digits: Vec<_> = quotients.filter_map(|rest| char::from_digit((rest % radix) as u32, 36)).collect();
        digits.into_iter().rev().collect()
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

    fn Runtime::reseed(machine: &mut Machine, generator: Generator, seed: i64) -> Result<(), Fault> {
        machine.reseed(generator, seed as u64)
    }
}
