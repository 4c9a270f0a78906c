//! Cuts files into splits where Hadoop's `FileInputFormat` does, so that partitions hold the same lines as in Spark.

use std::{ops::Range, path::Path, sync::Arc};

use serde::{Deserialize, Serialize};

use super::{TextError, error::StreamError, format};
use crate::files::{BlockMap, FixedFile, OpenFile, inspect_files};

/// The last split of a file may be this many times the size of the others.
const SPLIT_SLOP: f64 = 1.1;

/// One partition of a text file.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct TextSplit {
    pub(super) file: Arc<FixedFile>,
    pub(super) extent: Extent,
    #[serde(skip)]
    pub(crate) hosts: Vec<String>,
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
    inspect_files(path, working_dir, |file| Ok(Inspected::of(file)?.split(Extent::Whole)))
}

/// Finds the files that `path` stands for, fixes their lengths, and cuts them into splits.
pub fn splits(path: &str, working_dir: &Path, min_partitions: usize) -> Result<Vec<TextSplit>, TextError> {
    let files = inspect_files(path, working_dir, Inspected::of)?;
    let total_bytes: u64 = files.iter().map(|found| found.file.length).sum();
    if total_bytes.min(min_partitions as u64) > engine::MAX_PARTITIONS as u64 {
        return Err(TextError::TooManySplits { path: path.to_owned(), requested: min_partitions });
    }
    let goal_bytes = total_bytes / min_partitions.max(1) as u64;

    let mut splits = Vec::new();
    for found in files {
        let Some(text_start) = found.plain_start else {
            splits.push(found.split(Extent::Encoded));
            continue;
        };
        let ranges = cut(found.file.length, goal_bytes.clamp(1, found.blocks.bytes));
        splits.extend(ranges.map(|bytes| found.split(Extent::Plain { text_start, bytes })));
    }
    Ok(splits)
}

struct Inspected {
    file: Arc<FixedFile>,
    blocks: BlockMap,
    /// Where its text starts, if it is plain.
    plain_start: Option<u64>,
}

impl Inspected {
    fn of(file: &OpenFile) -> Result<Self, TextError> {
        let content = || Box::new(file.glance(0));
        let plain_start = match format::is_compressed(content()) {
            Ok(true) => Ok(None),
            Ok(false) => format::decode(content()).map(|decoded| decoded.plain_start),
            Err(cause) => Err(StreamError::Io(cause)),
        };
        let plain_start = plain_start.map_err(|error| error.in_file(file))?;
        Ok(Self { file: file.fixed().clone(), blocks: file.blocks().clone(), plain_start })
    }

    fn split(&self, extent: Extent) -> TextSplit {
        let bytes = if let Extent::Plain { bytes, .. } = &extent { bytes.clone() } else { 0..self.file.length };
        TextSplit { file: self.file.clone(), extent, hosts: self.blocks.hosts(bytes) }
    }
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
