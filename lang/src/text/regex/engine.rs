//! Runs a translated pattern on the `regex` crates.

use std::cell::RefCell;

use fancy_regex::{CompileError, RegexBuilder, RegexInput};
use regex_automata::{Anchored, Input, meta, util::primitives::NonMaxUsize};

use super::{Group, translate::Translation};

/// The most steps back that one search may take: a few tenths of a second. Each place tried costs at least one.
const MAX_BACKTRACKS: usize = 20_000_000;

pub enum Engine {
    Automaton(meta::Regex, RefCell<Box<Scratch>>),
    Backtracker(fancy_regex::Regex),
}

pub struct Scratch {
    cache: meta::Cache,
    /// The start and end of each group.
    slots: Vec<Option<NonMaxUsize>>,
}

/// A search took more steps than it may.
pub struct GaveUp;

impl Engine {
    /// Compiles a pattern, or says what is wrong with it. If `is_whole`, matches must reach the end of the text.
    pub fn new(translation: &Translation, is_whole: bool) -> Result<Self, &'static str> {
        const TOO_LARGE: &str = "is too large, once its repetitions are written out";
        let pattern = if is_whole { &format!(r"(?:{})\z", translation.pattern) } else { &translation.pattern };
        if translation.is_regular {
            let regex = meta::Regex::new(pattern).map_err(|_| TOO_LARGE)?;
            let scratch = Scratch { cache: regex.create_cache(), slots: Vec::new() };
            return Ok(Self::Automaton(regex, RefCell::new(Box::new(scratch))));
        }
        match RegexBuilder::new(pattern).backtrack_limit(MAX_BACKTRACKS).build() {
            Ok(regex) => Ok(Self::Backtracker(regex)),
            Err(fancy_regex::Error::CompileError(error)) => Err(match *error {
                CompileError::InnerError(_) | CompileError::PatternTooComplex => TOO_LARGE,
                CompileError::InvalidBackref(_) => "refers to a group that cannot have matched",
                _ => "has a look-behind that is too involved",
            }),
            Err(_) => Err("is too involved"),
        }
    }

    /// Returns the first match from `from`, and sets `inner` to its groups from the first on.
    pub fn search(&self, text: &str, from: usize, is_anchored: bool, inner: &mut [Group]) -> Result<Group, GaveUp> {
        match self {
            Self::Automaton(regex, scratch) => {
                let Scratch { cache, slots } = &mut **scratch.borrow_mut();
                let input =
                    Input::new(text).range(from..).anchored(if is_anchored { Anchored::Yes } else { Anchored::No });
                if inner.is_empty() {
                    return Ok(regex.search_with(cache, &input).map(|found| found.range()));
                }
                slots.clear();
                slots.resize(2 * (1 + inner.len()), None);
                let found = regex.search_slots_with(cache, &input, slots);
                Ok(found.and_then(|_| fill(inner, |group| Some(slots[2 * group]?.get()..slots[2 * group + 1]?.get()))))
            }
            Self::Backtracker(regex) => {
                let input = RegexInput::new(text).from_pos(from).anchored(is_anchored);
                if inner.is_empty() {
                    return Ok(regex.find_input(input).map_err(|_| GaveUp)?.map(|found| found.range()));
                }
                let found = regex.captures_input(input).map_err(|_| GaveUp)?;
                Ok(found.and_then(|found| fill(inner, |group| found.get(group).map(|group| group.range()))))
            }
        }
    }
}

/// Sets `inner` to the groups from the first on, and returns the whole match.
fn fill(inner: &mut [Group], group: impl Fn(usize) -> Group) -> Group {
    for (index, slot) in inner.iter_mut().enumerate() {
        *slot = group(index + 1);
    }
    group(0)
}
