//! Why text could not be read.

use std::io;

use engine::MAX_PARTITIONS;

use super::{blocks::MAX_LINE_BYTES, paths::MAX_ALTERNATIVES};

/// Displays as the whole message for the user. A `name` is a path as the user wrote it.
#[derive(Debug, thiserror::Error)]
pub enum TextError {
    #[error("the path `{list}` is empty, or has an empty item between commas")]
    EmptyPath { list: String },

    #[error("cannot read {name}: only local paths and file:/// URIs are supported")]
    NotLocal { name: String },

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

    #[error("{name} is {kind}, which cannot be read twice as an RDD requires: copy it to a file first")]
    NotAFile { name: String, kind: &'static str },

    #[error("cannot read {name}: {cause}")]
    Unreadable { name: String, cause: io::Error },

    #[error("{name} holds {kind}, which cannot be read as text: unpack or convert it first")]
    NotText { name: String, kind: &'static str },

    #[error("cannot decompress {name}, which is damaged or cut short: {cause}")]
    Damaged { name: String, cause: io::Error },

    #[error("{name} has {change} since this RDD first used it: call `sc.text_file` to read it again")]
    Changed { name: String, change: &'static str },

    #[error("{name} has a line longer than the limit of {} GiB", MAX_LINE_BYTES >> 30)]
    LineTooLong { name: String },

    #[error("cannot cut {path} into {requested} partitions: the limit is {MAX_PARTITIONS}")]
    TooManySplits { path: String, requested: usize },
}

impl TextError {
    pub(super) fn unreadable(name: &str, cause: io::Error) -> Self {
        Self::Unreadable { name: name.to_owned(), cause }
    }
}

fn home_hint(path: &str) -> &'static str {
    if path.starts_with("~/") { r#" (`~` is not expanded: use sys.env("HOME"))"# } else { "" }
}

/// A failure in a stream of bytes, which does not know the name of its file.
#[derive(Debug, thiserror::Error)]
pub(super) enum StreamError {
    #[error(transparent)]
    Io(#[from] io::Error),
    #[error("{0}")]
    NotText(&'static str),
    #[error("line too long")]
    LineTooLong,
}

impl StreamError {
    pub fn in_file(self, name: &str) -> TextError {
        let name = name.to_owned();
        match self {
            Self::Io(cause) if cause.raw_os_error().is_some() => TextError::Unreadable { name, cause },
            Self::Io(cause) => TextError::Damaged { name, cause },
            Self::NotText(kind) => TextError::NotText { name, kind },
            Self::LineTooLong => TextError::LineTooLong { name },
        }
    }
}
