//! Cuts files into splits where Hadoop's `FileInputFormat` does, so that partitions hold the same lines as in Spark.

use std::{ops::Range, path::Path, sync::Arc};

use serde::{Deserialize, Serialize};

use super::{TextError, error::StreamError, format};
use crate::files::{FixedFile, OpenFile, inspect_files};

/// Hadoop's block size for local files.
const MAX_SPLIT_BYTES: u64 = 32 << 20;
/// The last split of a file may be this many times the size of the others.
const SPLIT_SLOP: f64 = 1.1;

/// One partition of a text file.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct TextSplit {
    pub(super) file: Arc<FixedFile>,
    pub(super) extent: Extent,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(super) enum Extent {
    /// All of a file that must be decompressed or converted.
    Encoded,
    /// All of any file, as one record.
    Whole,
    /// The lines of a plain file that follow a line ending in `bytes`, and the first line if `bytes` starts at 0.
    /// `text_start` is past any leading NULs and byte order mark.
    Plain { text_start: u64, bytes: Range<u64> },
}

impl TextSplit {
    pub fn is_one_record(&self) -> bool {
        self.extent == Extent::Whole
    }
}

/// A split for all of each file that `path` stands for.
pub fn whole_files(path: &str, working_dir: &Path) -> Result<Vec<TextSplit>, TextError> {
    inspect_files(path, working_dir, |file| Ok(TextSplit { file: inspect(file)?.0, extent: Extent::Whole }))
}

/// Finds the files that `path` stands for, fixes their lengths, and cuts them into splits.
pub fn splits(path: &str, working_dir: &Path, min_partitions: usize) -> Result<Vec<TextSplit>, TextError> {
    let files = inspect_files(path, working_dir, inspect)?;
    let total_bytes: u64 = files.iter().map(|(file, _)| file.length).sum();
    if total_bytes.min(min_partitions as u64) > engine::MAX_PARTITIONS as u64 {
        return Err(TextError::TooManySplits { path: path.to_owned(), requested: min_partitions });
    }
    let split_bytes = (total_bytes / min_partitions.max(1) as u64).clamp(1, MAX_SPLIT_BYTES);

    let mut splits = Vec::new();
    for (file, plain_start) in files {
        let extents = match plain_start {
            Some(text_start) => {
                cut(file.length, split_bytes).map(|bytes| Extent::Plain { text_start, bytes }).collect()
            }
            None => vec![Extent::Encoded],
        };
        splits.extend(extents.into_iter().map(|extent| TextSplit { file: Arc::clone(&file), extent }));
    }
    Ok(splits)
}

/// A file, and where its text starts if it is plain.
fn inspect(file: &OpenFile) -> Result<(Arc<FixedFile>, Option<u64>), TextError> {
    let content = || Box::new(file.glance(0));
    let plain_start = match format::is_compressed(content()) {
        Ok(true) => Ok(None),
        Ok(false) => format::decode(content()).map(|decoded| decoded.plain_start),
        Err(cause) => Err(StreamError::Io(cause)),
    };
    Ok((file.fixed().clone(), plain_start.map_err(|error| error.in_file(file))?))
}

fn cut(length: u64, split_bytes: u64) -> impl Iterator<Item = Range<u64>> {
    let range_from = move |start: u64| {
        let is_last = (length - start) as f64 / split_bytes as f64 <= SPLIT_SLOP;
        start..if is_last { length } else { start + split_bytes }
    };
    std::iter::successors(Some(range_from(0)), move |previous| {
        (previous.end < length).then(|| range_from(previous.end))
    })
}
