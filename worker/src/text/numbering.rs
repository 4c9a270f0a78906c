//! Finds the number of a line from its offset.
//!
//! Nothing is counted until a number is asked for. The process then remembers how many lines end in each chunk of the
//! file, so that all the tasks on one file read it at most about once more.

use std::{
    collections::VecDeque,
    io::Read,
    ops::Range,
    sync::{Arc, Mutex, OnceLock, PoisonError},
    time::SystemTime,
};

use engine::{Opaque, wire};
use lang::{Bookmark, Fault, Interrupt, Place};
use serde::{Deserialize, Serialize};

use super::{TextError, blocks::count_line_endings};
use crate::{
    files::{FileError, FixedFile, OpenFile},
    internal_fault, io_fault,
};

const CHUNK_BYTES: u64 = if cfg!(test) { 16 } else { 256 << 10 };
/// Each chunk is a request.
const REMOTE_CHUNK_BYTES: u64 = 8 << 20;
/// How many files' counts are remembered.
const MAX_COUNTED_FILES: usize = 64;

/// What a [`Bookmark`] holds.
#[derive(Serialize, Deserialize)]
pub(super) struct Mark {
    pub file: Arc<FixedFile>,
    /// The start of a line in the file itself.
    pub offset: u64,
    /// How many lines later it is.
    pub lines: usize,
}

impl From<Mark> for Bookmark {
    fn from(mark: Mark) -> Self {
        Self(Opaque::encode(&mark).to_batch().to_vec())
    }
}

/// How many lines end in each whole chunk of a file.
struct Counts {
    file: Arc<FixedFile>,
    modified: Option<SystemTime>,
    chunks: Vec<OnceLock<u32>>,
}

pub fn locate(bookmark: &Bookmark, interrupt: &Interrupt) -> Result<Place, Fault> {
    let Mark { file, offset, lines } = wire::decode_batch(&bookmark.0).map_err(internal_fault)?;
    let line = lines_before(&file.open()?, offset, interrupt)? + lines + 1;
    Ok(Place { file: file.name.clone(), line })
}

/// How many lines end before `offset`.
pub(super) fn lines_before(file: &OpenFile, offset: u64, interrupt: &Interrupt) -> Result<usize, Fault> {
    let chunk_bytes = chunk_bytes(file.fixed());
    let (whole_chunks, mut buffer) = (offset / chunk_bytes, Vec::new());
    let mut count = |bytes| count_in(file, bytes, &mut buffer).map_err(|error| io_fault(TextError::File(error)));
    let mut total = count(whole_chunks * chunk_bytes..offset)?;
    if whole_chunks == 0 {
        return Ok(total);
    }
    let counts = counts_of(file);
    // Going backwards, the tasks that start together each count the split before their own, and find the rest done.
    for (index, known) in counts.chunks[..whole_chunks as usize].iter().enumerate().rev() {
        if known.get().is_none() {
            if interrupt.is_raised() {
                return Err(Fault::cancelled());
            }
            let start = index as u64 * chunk_bytes;
            _ = known.set(count(start..start + chunk_bytes)? as u32);
        }
        total += *known.wait() as usize;
    }
    Ok(total)
}

/// How many line endings have their last byte in `bytes`.
fn count_in(file: &OpenFile, bytes: Range<u64>, buffer: &mut Vec<u8>) -> Result<usize, FileError> {
    let with_next = bytes.start..file.fixed().length.min(bytes.end + 1);
    buffer.resize((with_next.end - bytes.start) as usize, 0);
    file.range(with_next).read_exact(buffer).map_err(|cause| file.explain(cause))?;
    let (own, next) = buffer.split_at((bytes.end - bytes.start) as usize);
    Ok(count_line_endings(own) - usize::from(own.ends_with(b"\r") && next == b"\n"))
}

fn chunk_bytes(file: &FixedFile) -> u64 {
    if file.is_remote() { REMOTE_CHUNK_BYTES } else { CHUNK_BYTES }
}

fn counts_of(file: &OpenFile) -> Arc<Counts> {
    static COUNTED: Mutex<VecDeque<Arc<Counts>>> = Mutex::new(VecDeque::new());
    let (fixed, modified) = (file.fixed(), file.modified());
    let mut counted = COUNTED.lock().unwrap_or_else(PoisonError::into_inner);
    if let Some(known) = counted.iter().find(|counts| counts.file == *fixed && counts.modified == modified) {
        return known.clone();
    }
    let chunks = vec![OnceLock::new(); (fixed.length / chunk_bytes(fixed)) as usize];
    let counts = Arc::new(Counts { file: fixed.clone(), modified, chunks });
    counted.truncate(MAX_COUNTED_FILES - 1);
    counted.push_front(counts.clone());
    counts
}
