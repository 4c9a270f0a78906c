//! The texts that a session has read, and places in them.

use std::ops::Range;

use serde::{Deserialize, Serialize};

/// Names one text: an input at the prompt, a script, or a file of the prelude.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum SourceId {
    /// The position of a text in [`Sources`].
    User(u32),
    /// The position of a file in the prelude.
    Prelude(u32),
}

/// A range of bytes in one text.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Span {
    pub source: SourceId,
    pub start: u32,
    pub end: u32,
}

impl Span {
    /// The span from the start of this one to the end of `last`.
    pub fn to(self, last: Span) -> Span {
        Span { end: last.end, ..self }
    }

    pub fn range(self) -> Range<usize> {
        self.start as usize..self.end as usize
    }

    /// Whether the user wrote this. Errors point only at such spans.
    pub fn is_users(self) -> bool {
        matches!(self.source, SourceId::User(_))
    }
}

/// A text with the name that errors call it by.
#[derive(Debug)]
pub struct Source {
    pub name: String,
    pub text: String,
}

/// Every text that the user gave a session. They are kept, because a closure may fail long after its line ran.
#[derive(Debug, Default)]
pub struct Sources(Vec<Source>);

impl Sources {
    pub fn add(&mut self, name: &str, text: &str) -> SourceId {
        let id = self.next_id();
        self.0.push(Source { name: name.to_owned(), text: text.to_owned() });
        id
    }

    pub fn next_id(&self) -> SourceId {
        SourceId::User(self.0.len() as u32)
    }

    pub fn get(&self, id: SourceId) -> Option<&Source> {
        match id {
            SourceId::User(index) => self.0.get(index as usize),
            SourceId::Prelude(_) => None,
        }
    }
}
