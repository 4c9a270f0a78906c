use std::{collections::HashMap, hash::Hash};

use proptest::{prelude::*, test_runner::RngSeed};

use super::{
    number_words,
    table::{ABSENT, Beside, IfAbsent, Search, Table},
    texts::Texts,
};

fn search(if_absent: IfAbsent) -> Search {
    Search { if_absent, beside: Beside::default() }
}

/// Adds the first half of the keys a few at a time, seeks all, and holds the numbers against a map's.
fn check<K: Clone + Eq + Hash>(keys: &[K], mut number: impl FnMut(&[K], Search, &mut [i64])) -> Vec<K> {
    let (mut model, mut distinct, mut numbers) = (HashMap::new(), Vec::new(), vec![0; keys.len()]);
    for chunk in keys[..keys.len() / 2].chunks(37) {
        number(chunk, search(IfAbsent::Add), &mut numbers[..chunk.len()]);
        for (key, &number) in chunk.iter().zip(&numbers) {
            let expected = model.entry(key).or_insert_with(|| {
                distinct.push(key.clone());
                distinct.len() as i64 - 1
            });
            assert_eq!(number, *expected);
        }
    }
    number(keys, search(IfAbsent::Leave), &mut numbers);
    assert_eq!(numbers, Vec::from_iter(keys.iter().map(|key| model.get(key).copied().unwrap_or(ABSENT))));
    distinct
}

fn check_texts<const WIDTH: usize>(keys: &[Vec<u8>]) {
    let mut texts = Texts::<WIDTH>::new(0);
    let distinct = check(keys, |keys, how, numbers| texts.number(|index| &keys[index], how, numbers).unwrap());
    assert_eq!(Vec::from_iter(texts.keys(0..texts.size().0)), distinct);
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(7), ..ProptestConfig::default() })]

    /// The keys differ only in how many zeros they have, and in where the one other byte is.
    #[test]
    fn texts_are_numbered_as_they_first_come(shapes in prop::collection::vec((0..40_usize, 0..40_usize), 0..900)) {
        let key = |&(length, other): &(usize, usize)| (0..length).map(|at| if at == other { 0xff } else { 0 }).collect();
        let keys: Vec<Vec<u8>> = shapes.iter().map(key).collect();
        check_texts::<2>(&keys);
        check_texts::<4>(&keys);
    }

    /// They are evenly spaced, up to and across the ends of the integers, but for a few.
    #[test]
    fn integers_are_numbered_as_they_first_come(
        first in prop_oneof![-9..9_i64, Just(i64::MIN), Just(i64::MAX - 500), any::<i64>()],
        distance in prop_oneof![0..20_i64, (0..63).prop_map(|power| 1_i64 << power), any::<i64>()],
        steps in prop::collection::vec(0..400_i64, 0..900),
        strays in prop::collection::vec((0..900_usize, prop_oneof![-3..3_i64, any::<i64>()]), 0..3),
    ) {
        let mut keys: Vec<u64> = steps.iter().map(|step| first.wrapping_add(step.wrapping_mul(distance)) as u64).collect();
        for (index, offset) in strays {
            keys.get_mut(index).into_iter().for_each(|key| *key = key.wrapping_add_signed(offset));
        }
        let mut table = Table::<1>::new(0);
        let distinct = check(&keys, |keys, how, numbers| number_words(&mut table, keys, 1, how, numbers).unwrap());
        prop_assert_eq!(table.rows().as_flattened(), distinct);
    }
}

#[test]
fn the_ids_of_one_partition_get_a_slot_each() {
    let keys: Vec<u64> = (0..9000).map(|id| id * 7919 % 9000 * 12 + 5).collect();
    let mut table = Table::<1>::new(0);
    number_words(&mut table, &keys, 1, search(IfAbsent::Add), &mut vec![0; keys.len()]).unwrap();
    assert!(table.bytes() <= keys.len() * (8 + 2 * 4) + 16, "{} bytes", table.bytes());
}
