//! Why a file could not be found or read.

use std::io;

use lang::Fault;

use super::{paths::MAX_ALTERNATIVES, place::BadLocation};
use crate::io_fault;

/// Displays as the whole message for the user. A `name` is a path as the user wrote it.
#[derive(Debug, thiserror::Error)]
pub enum FileError {
    #[error("the path `{list}` is empty, or has an empty item between commas")]
    EmptyPath { list: String },

    #[error("cannot read {name}: {cause}")]
    BadLocation { name: String, cause: BadLocation },

    #[error("no such file or folder: {name}{}", home_hint(name))]
    NotFound { name: String },

    #[error("no file matches {pattern}{}", home_hint(pattern))]
    NoMatch { pattern: String },

    #[error("no file matches {pattern}: patterns skip names that start with `.` or `_`, so write such a name in full")]
    OnlyHiddenMatches { pattern: String },

    #[error("{pattern} is neither a file nor a valid pattern: a `[` or `{{` is not closed")]
    BadPattern { pattern: String },

    #[error("the braces in {pattern} give more than {MAX_ALTERNATIVES} alternatives")]
    TooManyAlternatives { pattern: String },

    #[error("{name} is a folder inside a folder: list it too, or use a pattern that picks only files")]
    NestedFolder { name: String },

    #[error("{name} lacks some of its parts: a save to it is ending just now, or was killed as it ended")]
    Incomplete { name: String },

    #[error("{name} is {kind}, which cannot be read twice as an RDD requires: copy it to a file first")]
    NotAFile { name: String, kind: &'static str },

    #[error("cannot read {name}: {cause}")]
    Unreadable { name: String, cause: io::Error },

    #[error("{name} has {change} since this RDD first used it")]
    Changed { name: String, change: Change },
}

#[derive(Debug, thiserror::Error)]
pub enum Change {
    #[error("been moved or deleted")]
    Deleted,
    #[error("been rewritten or replaced")]
    Replaced,
    #[error("become shorter")]
    Shortened,
}

impl Change {
    pub(super) fn of(self, name: &str) -> FileError {
        FileError::Changed { name: name.to_owned(), change: self }
    }
}

impl From<Change> for io::Error {
    fn from(change: Change) -> Self {
        Self::other(change)
    }
}

impl FileError {
    pub(crate) fn unreadable(name: &str, cause: io::Error) -> Self {
        cause
            .downcast()
            .map_or_else(|cause| Self::Unreadable { name: name.to_owned(), cause }, |change: Change| change.of(name))
    }
}

impl From<FileError> for Fault {
    fn from(error: FileError) -> Self {
        io_fault(error)
    }
}

fn home_hint(path: &str) -> &'static str {
    if path.starts_with("~/") { r#" (`~` is not expanded: use sys.env("HOME"))"# } else { "" }
}
