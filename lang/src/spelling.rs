//! Finds the name that a mistyped one was meant to be.

use crate::check::snake_case;

/// The one of `known` that is fewest edits from `typed`, unless over a third of `typed` would have to change.
/// Case, and the difference between snake_case and camelCase, do not count.
pub fn nearest<'a>(typed: &str, known: impl IntoIterator<Item = &'a str>) -> Option<&'a str> {
    let plain = |name| snake_case(name).to_lowercase();
    let wanted = snake_case(typed).to_lowercase();
    let distances = known.into_iter().map(|name| (strsim::osa_distance(&wanted, &plain(name)), name));
    distances.min().filter(|(distance, _)| *distance <= wanted.len() / 3).map(|(_, name)| name)
}

#[cfg(test)]
mod tests {
    use super::nearest;

    #[test]
    fn only_a_near_name_is_suggested() {
        let known = ["count", "reduce_by_key", "load"];
        assert_eq!(nearest("reduceByKy", known), Some("reduce_by_key"));
        assert_eq!(nearest("LAOD", known), Some("load"));
        assert_eq!(nearest("amount_due", known), None);
    }
}
