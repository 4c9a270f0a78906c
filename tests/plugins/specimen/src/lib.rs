//! Every type that crosses the ABI, and every way to fail.
#![forbid(unsafe_code)]

use std::borrow::Cow;

type Nested<'a> = Vec<(Option<&'a str>, Vec<Option<i64>>, bool)>;

rddsh_plugin::plugin! {
    name = specimen;

    fn answer() -> i64 {
        42
    }

    fn rotate(a: i64, b: f64, c: bool, d: char, e: &str, f: Option<(i64, char)>)
        -> (Option<(i64, char)>, i64, f64, bool, char, &str)
    {
        (f, a, b, c, d, e)
    }

    fn reverse(rows: Nested<'_>) -> Nested<'_> {
        rows.into_iter().rev().collect()
    }

    fn dot(weights: &[f64], counts: &[i64]) -> f64 {
        weights.iter().zip(counts).map(|(weight, &count)| weight * count as f64).sum()
    }

    fn label<'a>(text: &'a str, prefix: &str) -> Cow<'a, str> {
        if text.starts_with(prefix) { text.into() } else { format!("{prefix}{text}").into() }
    }

    fn copies(text: &str, count: i64) -> Vec<String> {
        (0..count).map(|number| format!("{text}{number}")).collect()
    }

    fn number(text: &str) -> Result<i64, std::num::ParseIntError> {
        text.parse()
    }

    fn unlucky(number: i64) -> i64 {
        assert!(number != 13, "{number} is unlucky");
        number
    }
}
