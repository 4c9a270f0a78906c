//! Remembers compiled patterns, for calls such as `line.matches(pattern)` that are handed only the text of one.

use std::collections::HashMap;

use super::Regex;
use crate::fault::Fault;

/// When so many patterns have been compiled, all are forgotten.
const MAX_PATTERNS: usize = 256;
/// So many are found without hashing.
const RECENT: usize = 4;

/// One thread's compiled patterns.
#[derive(Default)]
pub struct Regexes {
    compiled: Vec<Regex>,
    places: HashMap<Box<str>, usize>,
    /// The places in `compiled` that were last looked up by hash.
    recent: [usize; RECENT],
}

impl Regexes {
    #[inline]
    pub fn get(&mut self, pattern: &str) -> Result<&Regex, Fault> {
        let holds_pattern = |&place: &usize| self.compiled.get(place).is_some_and(|regex| regex.pattern() == pattern);
        let place = match self.recent.iter().copied().find(holds_pattern) {
            Some(place) => place,
            None => self.find_or_compile(pattern)?,
        };
        Ok(&self.compiled[place])
    }

    fn find_or_compile(&mut self, pattern: &str) -> Result<usize, Fault> {
        let place = match self.places.get(pattern) {
            Some(&place) => place,
            None => self.insert(Regex::new(pattern)?),
        };
        self.recent.copy_within(..RECENT - 1, 1);
        self.recent[0] = place;
        Ok(place)
    }

    fn insert(&mut self, regex: Regex) -> usize {
        if self.compiled.len() == MAX_PATTERNS {
            *self = Self::default();
        }
        self.places.insert(regex.pattern().into(), self.compiled.len());
        self.compiled.push(regex);
        self.compiled.len() - 1
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_pattern_is_compiled_once_and_the_total_is_bounded() {
        let mut regexes = Regexes::default();
        for number in (0..10).cycle().take(100) {
            assert_eq!(regexes.get(&number.to_string()).unwrap().pattern(), number.to_string());
        }
        assert!(regexes.get("(").is_err());
        assert_eq!(regexes.compiled.len(), 10);

        for number in 0..MAX_PATTERNS + 3 {
            assert_eq!(regexes.get(&number.to_string()).unwrap().pattern(), number.to_string());
        }
        assert_eq!(regexes.compiled.len(), 3);
    }
}
