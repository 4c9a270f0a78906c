//! The first-order parts of percentiles and templates.

use crate::{
    fault::Fault,
    runtime::{
        Machine,
        abi::{Array, Text},
    },
    text::mask::mask,
};

/// A percentile counts to nine decimals. In floating point, 7% of 100 values would be a little over 7 of them.
const PARTS_PER_PERCENT: u128 = 1_000_000_000;

builtins! {
    /// The string with `<date>`, `<host>`, `<hex>` and `<n>` for its times, addresses, ids and numbers, and with one
    /// space for each run of blanks.
    /// @example "login  7 from 10.0.0.1 at 2016-12-10 06:55:46".mask ==> login <n> from <host> at <date>
    fn String.mask(machine: &mut Machine, text: &str) -> Result<Text, Fault> {
        machine.build(|out| {
            mask(text, out);
            Ok(())
        })
    }

    /// The least rank, from 1, that has `percent` of `count` values at or below it.
    fn Runtime::nearest_rank(percent: f64, count: usize) -> usize {
        let parts = (percent * PARTS_PER_PERCENT as f64).round() as u128;
        (parts * count as u128).div_ceil(100 * PARTS_PER_PERCENT).max(1) as usize
    }

    /// The values that sorting would put at these positions.
    fn Runtime::select(values: Array<i64>, positions: Array<usize>) -> Vec<i64> {
        let mut values: Vec<i64> = values.collect();
        let mut in_order: Vec<usize> = positions.clone().collect();
        in_order.sort_unstable();
        in_order.dedup();
        let mut settled = 0;
        for position in in_order {
            values[settled..].select_nth_unstable(position - settled);
            settled = position + 1;
        }
        positions.map(|position| values[position]).collect()
    }
}
