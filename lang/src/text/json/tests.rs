use proptest::{prelude::*, test_runner::RngSeed};
use serde_json::Value;

use super::*;

/// The tree that our own pieces make of a text. Only numbers and words are left to the oracle.
fn tree(text: &str) -> Option<Value> {
    let text = value(text).ok()?;
    let (mut object, mut array) = (serde_json::Map::new(), Vec::new());
    Some(if let Some(inside) = inside_quotes(text) {
        unescape(inside).into()
    } else if members(text, |key, value| _ = object.insert(key.name().into(), tree(value).unwrap())).is_ok() {
        object.into()
    } else if items(text, |item| array.push(tree(item).unwrap())).is_ok() {
        array.into()
    } else {
        serde_json::from_str(text).unwrap()
    })
}

fn documents() -> impl Strategy<Value = String> {
    let string = r#""([a-z é😀,:{]{0,20}|\\["\\/bfnrt]|\\u00[0-9a-fA-F]{2}|\\ud83d\\ude00){0,4}""#;
    let leaf = prop_oneof![string, r"-?(0|[1-9][0-9]{0,3})(\.[0-9]{1,2})?([eE][+-]?[0-9])?|true|false|null"];
    leaf.prop_recursive(3, 20, 5, move |inner| {
        let padded = ("[ \t]?", inner, "[ \r\n]?").prop_map(|(before, value, after)| before + &value + &after).boxed();
        let member =
            (string, " ?", padded.clone()).prop_map(|(key, blank, value)| format!("{blank}{key}{blank}:{value}"));
        prop_oneof![
            prop::collection::vec(padded, 0..5).prop_map(|items| format!("[{}]", items.join(","))),
            prop::collection::vec(member, 0..5).prop_map(|members| format!("{{{}}}", members.join(","))),
        ]
    })
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 2000, rng_seed: RngSeed::Fixed(1), ..ProptestConfig::default() })]

    #[test]
    fn agrees_with_serde_json(text in documents()) {
        let (expected, mut compact) = (serde_json::from_str::<Value>(&text).unwrap(), String::new());
        write_compact(&text, &mut compact);
        prop_assert_eq!(tree(&text), Some(expected.clone()));
        prop_assert_eq!(tree(&compact), Some(expected));
    }

    #[test]
    fn habits_change_nothing(
        text in documents(),
        edits in prop::collection::vec((any::<prop::sample::Index>(), r#"[{}",:a ]?"#, 0..2usize), 1..4),
    ) {
        let meaning = |key: Key| [key.name().bytes().map(i64::from).sum(), key.name().len() as i64];
        let mut habits = [Habit::default(); 3];
        for (place, damage, removed) in edits {
            let start = text.floor_char_boundary(place.index(text.len()));
            let edited = [&text[..start], &damage, &text[text.ceil_char_boundary(start + removed)..]].concat();
            for text in [&text, &edited, &text[..start]] {
                let (mut found, mut expected) = (Vec::new(), Vec::new());
                let outcome = habitual_members(text, &mut habits, meaning, |key, value| found.push((key, value)));
                prop_assert_eq!(outcome.is_ok(), members(text, |key, value| expected.push((meaning(key), value))).is_ok());
                prop_assert_eq!(found, expected);
            }
        }
    }

    #[test]
    fn refuses_what_serde_json_refuses(
        text in documents(),
        place in any::<prop::sample::Index>(),
        damage in r#"[\[\]{}",:\\0e.\t\x00 -]?"#,
        removed in 0..2usize,
    ) {
        let start = text.floor_char_boundary(place.index(text.len()));
        let text = [&text[..start], &damage, &text[text.ceil_char_boundary(start + removed)..]].concat();
        // Skipping a value, it minds neither half a surrogate pair nor a number that is out of range.
        let expected = serde_json::from_str::<serde::de::IgnoredAny>(&text);
        prop_assert_eq!(value(&text).map_err(|problem| problem.explain(&text)).is_ok(), expected.is_ok());
    }
}

#[test]
fn half_a_surrogate_pair_is_replaced() {
    assert_eq!(unescape(r"a\ud83db\ude00\ud83d\ude00"), "a\u{fffd}b\u{fffd}😀");
}

#[test]
fn nesting_is_limited() {
    let nested = |depth| "[".repeat(depth) + &"]".repeat(depth);
    assert!(items(&nested(scanner::MAX_DEPTH), |_| ()).is_ok());
    assert!(value(&nested(scanner::MAX_DEPTH)).is_ok());
    let text = nested(1_000_000);
    assert!(value(&text).unwrap_err().explain(&text).contains(&format!("at most {} deep", scanner::MAX_DEPTH)));
}
