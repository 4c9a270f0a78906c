//! Gives the fractions of one column the same number of decimals, so that they line up and can be read at a glance.

use lang::Column;

/// A column whose numbers need no more decimals than this is shown exactly.
const EXACT_DECIMALS: usize = 3;
/// In any other, the largest number keeps this many digits.
const SIGNIFICANT_DIGITS: i32 = 4;
const MAX_DECIMALS: usize = 9;
/// Larger numbers keep their exponent.
const MAX_PLAIN: f64 = 1e15;

pub fn round(columns: &[Column], rows: &mut [Vec<String>]) {
    for (column, _) in columns.iter().enumerate().filter(|(_, column)| column.numeric) {
        let decimals = decimals(&Vec::from_iter(rows.iter().filter_map(|row| fraction(&row[column]))));
        for cell in rows.iter_mut().map(|row| &mut row[column]) {
            if let Some(number) = fraction(cell) {
                // What is not zero never looks like zero.
                let vanishes = number != 0.0 && number.abs() * 10_f64.powi(decimals as i32) < 0.5;
                *cell = if vanishes { format!("{number:.1E}") } else { format!("{number:.decimals$}") };
            }
        }
    }
}

fn fraction(cell: &str) -> Option<f64> {
    cell.parse().ok().filter(|number: &f64| cell.contains('.') && number.abs() < MAX_PLAIN)
}

fn decimals(numbers: &[f64]) -> usize {
    let is_exact = |&decimals: &usize| {
        numbers.iter().all(|&number| format!("{number:.decimals$}").parse().is_ok_and(|shown: f64| shown == number))
    };
    let magnitudes =
        || numbers.iter().filter(|&&number| number != 0.0).map(|number| number.abs().log10().floor() as i32);
    let for_largest = SIGNIFICANT_DIGITS - 1 - magnitudes().max().unwrap_or(0);
    let for_smallest = (-magnitudes().min().unwrap_or(0)).min(EXACT_DECIMALS as i32);
    let rounded = (for_largest.max(for_smallest).max(1) as usize).min(MAX_DECIMALS);
    (1..=rounded.max(EXACT_DECIMALS)).find(is_exact).unwrap_or(rounded)
}
