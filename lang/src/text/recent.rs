//! Remembers what was made of a few short texts, for built-ins that are handed the same one for every record.

use crate::fault::Fault;

/// When so many are known, all are forgotten.
const MAX_KNOWN: usize = 16;

pub struct Recent<T>(Vec<(Box<str>, T)>);

impl<T> Recent<T> {
    pub const fn new() -> Self {
        Self(Vec::new())
    }

    #[inline]
    pub fn get(&mut self, text: &str, make: impl FnOnce(&str) -> Result<T, Fault>) -> Result<&mut T, Fault> {
        let place = match self.0.iter().position(|(known, _)| **known == *text) {
            Some(place) => place,
            None => self.insert(text, make(text)?),
        };
        Ok(&mut self.0[place].1)
    }

    #[cold]
    fn insert(&mut self, text: &str, made: T) -> usize {
        if self.0.len() == MAX_KNOWN {
            self.0.clear();
        }
        self.0.push((text.into(), made));
        self.0.len() - 1
    }
}
