//! JSON. A value is the text that it spans, and the empty string stands for one that is missing.

use std::borrow::Cow;

use crate::{
    columnar::classes::classes,
    fault::Fault,
    runtime::{
        Machine, Strings,
        abi::{Array, Parts, Text},
    },
    text::{
        formats::{is_misspelt, misspelling},
        json::{self, Habit, Key, infer},
    },
};

/// What a key is to the fields that are wanted. The first two come with a slot, and the last with the key's initial.
const EXACT: i64 = 0;
const ALIKE: i64 = 1;
const SPARE: i64 = 2;

builtins! {
    /// Puts the value of each of `keys` in its slot, and says whether `text` is an object. Of a repeated key the last
    /// value counts. A key that is spelt otherwise counts where none is exact. It also says whether an empty slot and a
    /// key that has none start alike.
    fn Runtime::json_fields(text: &'a str, keys: Array<&str>, values: Parts<'a>, habits: &mut [Habit]) -> (bool, bool) {
        let (mut values, mut spare_initials) = (values, 0);
        values.clear();
        let initials = |key: Key| key.initial() & json::initials(keys.clone());
        let meaning = |key: Key| {
            let exact = keys.clone().position(|wanted| key.is(wanted)).map(|slot| [EXACT, slot as i64]);
            let alike = || keys.clone().position(|wanted| key.resembles(wanted)).map(|slot| [ALIKE, slot as i64]);
            exact.or_else(alike).unwrap_or_else(|| [SPARE, initials(key).into()])
        };
        let found = json::habitual_members(text, habits, meaning, |[kind, number], value| match kind {
            SPARE => spare_initials |= number as u32,
            ALIKE if !values.is_empty_at(number as usize) => {}
            _ => values.set(number as usize, value),
        });
        let unfilled = keys.enumerate().filter(|&(slot, _)| values.is_empty_at(slot)).map(|(_, wanted)| wanted);
        (found.is_ok(), spare_initials != 0 && spare_initials & json::initials(unfilled) != 0)
    }

    /// What to say of an object if one of the `keys` that has no value seems to be misspelt, or else nothing.
    fn Runtime::json_misspelling(text: &str, keys: Array<&str>, values: Array<&str>) -> String {
        let mut problem = String::new();
        _ = json::members(text, |key, _| {
            let name = key.name();
            let mut unfilled = keys.clone().zip(values.clone()).filter(|(_, value)| value.is_empty());
            if let Some((field, _)) = unfilled.find(|(field, _)| is_misspelt(field, &name))
                && !keys.clone().any(|wanted| key.is(wanted) || key.resembles(wanted))
            {
                problem = misspelling(field, &name);
            }
        });
        problem
    }

    /// The value that `text` is, or nothing if it is not JSON.
    fn Runtime::json_value(text: &'a str) -> &'a str {
        json::value(text).unwrap_or_default()
    }

    /// Why `text` is not JSON.
    fn Runtime::json_problem(text: &str) -> String {
        json::value(text).err().map(|problem| problem.explain(text)).unwrap_or_default()
    }

    fn Runtime::json_member(value: &'a str, name: &str) -> &'a str {
        let mut found = "";
        _ = json::members(value, |key, value| found = if key.is(name) { value } else { found });
        found
    }

    fn Runtime::json_members(value: &'a str) -> Vec<(String, &'a str)> {
        let mut members = Vec::new();
        _ = json::members(value, |key, value| members.push((key.name().into_owned(), value)));
        members
    }

    fn Runtime::json_items(machine: &mut Machine, value: &str) -> Result<Strings, Fault> {
        machine.substrings(value, |items| {
            _ = json::items(value, |item| items.push(item));
            Ok(())
        })
    }

    /// The text of a string that has no escapes, or else a number or a boolean as it is written.
    fn Runtime::plain_json_text(value: &'a str) -> Option<&'a str> {
        match json::inside_quotes(value) {
            Some(inside) => inside.bytes().all(|byte| byte != b'\\').then_some(inside),
            None => (!matches!(value.as_bytes(), [] | [b'{' | b'[' | b'n', ..])).then_some(value),
        }
    }

    /// The text of any string.
    fn Runtime::json_text(value: &str) -> Option<String> {
        json::inside_quotes(value).map(json::unescape).map(Cow::into_owned)
    }

    fn Runtime::compact_json(machine: &mut Machine, value: &str) -> Result<Text, Fault> {
        machine.build(|out| {
            json::write_compact(value, out);
            Ok(())
        })
    }

    /// Case classes that fit these lines.
    fn Runtime::infer_classes(lines: Array<&str>, name: &str) -> Result<String, Fault> {
        infer::fields(lines).map(|fields| classes(&fields, name)).map_err(|reason| {
            Fault::exception("IllegalArgumentException", format!("no class fits these lines: {reason}"))
                .help("`sc.json_file(path)` reads any JSON lines without a class")
        })
    }
}
