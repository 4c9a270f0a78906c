//! The part of sorting that works on numbers alone. See `prelude/collections/sorting.rdd`.

use crate::runtime::Items;

builtins! {
    /// Sorts (word, position) pairs, and gives the ranges in which several have one word, from the last.
    fn Runtime::sort_words(keys: &mut [[i64; 2]]) -> Vec<(usize, usize)> {
        // As one number, which takes no branch to compare.
        keys.sort_unstable_by_key(|&[word, position]| i128::from(word) << 64 | i128::from(position));
        let mut end = keys.len();
        let ranges = keys.chunk_by(|left, right| left[0] == right[0]).rev().map(|tied| {
            end -= tied.len();
            (end, end + tied.len())
        });
        ranges.filter(|(start, end)| end - start > 1).collect()
    }

    /// Brings the strings and arrays of the items into the processor's cache, all at once.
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
