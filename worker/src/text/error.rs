//! Why text could not be read.

use std::io;

use engine::MAX_PARTITIONS;

use super::blocks::MAX_LINE_BYTES;
use crate::files::{FileError, OpenFile};

/// Displays as the whole message for the user. A `name` is a path as the user wrote it.
#[derive(Debug, thiserror::Error)]
pub enum TextError {
    #[error("{0}{hint}", hint = rereading_hint(.0))]
    File(#[from] FileError),

    #[error("{name} holds {kind}, which cannot be read as text: unpack or convert it first")]
    NotText { name: String, kind: &'static str },

    #[error("cannot decompress {name}, which is damaged or cut short: {cause}")]
    Damaged { name: String, cause: io::Error },

    #[error("{name} has a line longer than the limit of {} GiB", MAX_LINE_BYTES >> 30)]
    LineTooLong { name: String },

    #[error("cannot cut {path} into {requested} partitions: the limit is {MAX_PARTITIONS}")]
    TooManySplits { path: String, requested: usize },
}

fn rereading_hint(error: &FileError) -> &'static str {
    if matches!(error, FileError::Changed { .. }) { ": call `sc.text_file` to read it again" } else { "" }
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
    /// A change to the file comes first, because it can look like any damage.
    pub fn in_file(self, file: &OpenFile) -> TextError {
        if let Err(change) = file.check_unchanged() {
            return change.into();
        }
        let name = file.fixed().name.clone();
        match self {
            Self::Io(cause) => {
                cause.downcast().map_or_else(|cause| TextError::Damaged { name, cause }, TextError::File)
            }
            Self::NotText(kind) => TextError::NotText { name, kind },
            Self::LineTooLong => TextError::LineTooLong { name },
        }
    }
}
