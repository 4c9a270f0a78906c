//! The part of sorting that works on numbers alone. See `prelude/collections/sorting.rdd`.

use std::ops::Range;

use crate::runtime::Items;

/// Fewer keys than this are sorted by comparing them.
const FEWEST_BY_DIGITS: usize = 32;
/// More places to write to at once than this would not stay in the processor's cache.
const MAX_DIGIT_BITS: u32 = 10;

builtins! {
    /// Sorts keys of a word and a position. Gives the ranges in which several have one word and `has_more`.
    fn Runtime::sort_by_word(keys: &mut [[i64; 2]]) -> Vec<(usize, usize)> {
        sort(keys)
    }

    /// The same for keys of two words and a position.
    fn Runtime::sort_by_words(keys: &mut [[i64; 3]]) -> Vec<(usize, usize)> {
        sort(keys)
    }

    /// Starts to bring the strings and arrays of the items into the processor's cache.
    fn Runtime::prefetch(items: Items) -> () {
        items.prefetch();
    }

    /// Word number `index` of a text, with zeros past its end.
    fn Runtime::word_at(text: &str, index: usize) -> i64 {
        let (bytes, mut word) = (text.as_bytes().chunks(8).nth(index).unwrap_or_default(), [0; 8]);
        word[..bytes.len()].copy_from_slice(bytes);
        i64::from_le_bytes(word)
    }
}

/// A stable sort by all but the last word of each key, which is odd if the words do not tell all. Gives the ranges of
/// keys that tie, and of which one is odd, from the last.
fn sort<const N: usize>(keys: &mut [[i64; N]]) -> Vec<(usize, usize)> {
    sort_from_word(keys, &mut vec![[0; N]; keys.len()], 0, false);
    let mut end = keys.len();
    let runs = keys.chunk_by(|left, right| left[..N - 1] == right[..N - 1]).rev().filter_map(|tied| {
        end -= tied.len();
        (tied.len() > 1 && tied.iter().any(|key| key[N - 1] & 1 == 1)).then_some((end, end + tied.len()))
    });
    runs.collect()
}

/// A radix sort, which divides the keys by the highest bits in which they differ. They go back and forth between the
/// two slices, and end in `spare` if they `must_move`.
fn sort_from_word<const N: usize>(keys: &mut [[i64; N]], spare: &mut [[i64; N]], word: usize, must_move: bool) {
    if keys.len() < FEWEST_BY_DIGITS || word == N - 1 {
        if word < N - 1 {
            insertion_sort(keys);
        }
        if must_move {
            spare.copy_from_slice(keys);
        }
        return;
    }
    let (least, most) =
        keys.iter().fold((i64::MAX, i64::MIN), |(low, high), key| (low.min(key[word]), high.max(key[word])));
    let Some(top_bit) = most.abs_diff(least).checked_ilog2() else {
        return sort_from_word(keys, spare, word + 1, must_move);
    };
    let bits = (keys.len().ilog2() - 1).min(MAX_DIGIT_BITS).min(top_bit + 1);
    let digit = |key: &[i64; N]| (key[word].wrapping_sub(least) as u64 >> (top_bit + 1 - bits)) as usize;
    let mut groups: Vec<Range<usize>> = vec![0..0; 1 << bits];
    keys.iter().for_each(|key| groups[digit(key)].end += 1);
    groups.iter_mut().fold(0, |start, group| {
        let count = group.end;
        *group = start..start;
        start + count
    });
    for key in &*keys {
        let group = &mut groups[digit(key)];
        spare[group.end] = *key;
        group.end += 1;
    }
    let next_word = word + usize::from(bits == top_bit + 1);
    for group in groups.into_iter().filter(|group| !group.is_empty()) {
        sort_from_word(&mut spare[group.clone()], &mut keys[group], next_word, !must_move);
    }
}

#[inline]
fn insertion_sort<const N: usize>(keys: &mut [[i64; N]]) {
    // As one number, which takes no branch to compare.
    let order =
        |key: &[i64; N]| key[..N - 1].iter().fold(0, |high, &word| high << 64 | u128::from((word ^ i64::MIN) as u64));
    for end in 1..keys.len() {
        let (key, mut place) = (keys[end], end);
        while place > 0 && order(&key) < order(&keys[place - 1]) {
            keys[place] = keys[place - 1];
            place -= 1;
        }
        keys[place] = key;
    }
}

#[cfg(test)]
mod tests {
    use proptest::{prelude::*, test_runner::RngSeed};

    use super::*;

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(3), ..ProptestConfig::default() })]

        #[test]
        fn keys_are_sorted_stably_and_open_ties_are_found(
            words in prop::collection::vec((any::<i64>(), any::<i64>(), any::<bool>()), 0..3000),
            shifts in (0..64_u32, 0..64_u32),
        ) {
            let key = |(at, (first, second, is_open)): (i64, (i64, i64, bool))| {
                [first >> shifts.0, second >> shifts.1, at << 1 | i64::from(is_open)]
            };
            let mut keys: Vec<[i64; 3]> = (0..).zip(words).map(key).collect();
            let mut expected = keys.clone();
            expected.sort();
            let ties = sort(&mut keys);
            prop_assert_eq!(&keys, &expected);
            let open = keys.chunk_by(|a, b| a[..2] == b[..2]).filter(|run| run.len() > 1 && run.iter().any(|key| key[2] & 1 == 1));
            prop_assert!(open.eq(ties.into_iter().rev().map(|(start, end)| &keys[start..end])));
        }
    }
}
