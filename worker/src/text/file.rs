//! A file as it was when an RDD first used it. What is appended later is ignored, and any other change is an error.

use std::{
    ffi::OsString,
    fs::{self, File},
    io::{self, ErrorKind, Read},
    ops::Range,
    os::unix::fs::{FileExt, FileTypeExt},
    path::Path,
    sync::Arc,
};

use rapidhash::v3::rapidhash_v3;
use serde::{Deserialize, Serialize};

use super::{TextError, error::StreamError};

/// How much of each end of a file its checksum covers.
const CHECKED_BYTES: u64 = 4096;

#[derive(Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(super) struct FixedFile {
    /// The path as the user wrote it.
    pub name: String,
    /// Not a `PathBuf`, which serde refuses unless it is UTF-8.
    pub absolute_path: OsString,
    pub length: u64,
    checksum: u64,
}

impl FixedFile {
    /// Opens a file for the first time, and fixes its length.
    pub fn fix(path: &Path, working_dir: &Path) -> Result<(Self, Arc<File>), TextError> {
        let name = path.display().to_string();
        let absolute_path = working_dir.join(path);
        let unreadable = |cause| TextError::unreadable(&name, cause);
        let file = open_regular(&absolute_path, &name)?;
        // Asked before the length, so that a log which has just got its first line is not taken for a file of /proc.
        let has_content = file.read_at(&mut [0], 0).map_err(unreadable)? > 0;
        let length = file.metadata().map_err(unreadable)?.len();
        let checksum = match checksum_of_ends(&file, length) {
            Ok(checksum) if length > 0 || !has_content => checksum,
            Err(cause) if cause.kind() != ErrorKind::UnexpectedEof => return Err(unreadable(cause)),
            _ => return Err(TextError::NotAFile { name, kind: "a file whose length is not that of its content" }),
        };
        Ok((Self { name, absolute_path: absolute_path.into(), length, checksum }, Arc::new(file)))
    }

    pub fn reopen(&self) -> Result<Arc<File>, TextError> {
        let file = open_regular(self.absolute_path.as_ref(), &self.name).map_err(|error| match error {
            TextError::Unreadable { cause, .. } if cause.kind() == ErrorKind::NotFound => {
                self.changed("been moved or deleted")
            }
            other => other,
        })?;
        self.check_unchanged(&file)?;
        Ok(Arc::new(file))
    }

    pub fn check_unchanged(&self, file: &File) -> Result<(), TextError> {
        match checksum_of_ends(file, self.length) {
            Ok(checksum) if checksum == self.checksum => Ok(()),
            Ok(_) => Err(self.changed("been rewritten or replaced")),
            Err(cause) if cause.kind() == ErrorKind::UnexpectedEof => Err(self.changed("become shorter")),
            Err(cause) => Err(TextError::unreadable(&self.name, cause)),
        }
    }

    /// Names the cause of a failed read. A change to the file comes first, because it can look like any damage.
    pub fn explain(&self, file: &File, error: StreamError) -> TextError {
        self.check_unchanged(file).err().unwrap_or_else(|| error.in_file(&self.name))
    }

    fn changed(&self, change: &'static str) -> TextError {
        TextError::Changed { name: self.name.clone(), change }
    }
}

/// Looks before it opens, because opening a pipe waits for a writer.
fn open_regular(path: &Path, name: &str) -> Result<File, TextError> {
    let unreadable = |cause| TextError::unreadable(name, cause);
    let kind = match fs::metadata(path).map_err(unreadable)?.file_type() {
        kind if kind.is_file() || kind.is_dir() => return File::open(path).map_err(unreadable),
        kind if kind.is_fifo() => "a pipe",
        kind if kind.is_socket() => "a socket",
        _ => "a device",
    };
    Err(TextError::NotAFile { name: name.to_owned(), kind })
}

fn checksum_of_ends(file: &File, length: u64) -> io::Result<u64> {
    let end_length = length.min(CHECKED_BYTES);
    let mut ends = vec![0; 2 * end_length as usize];
    let (head, tail) = ends.split_at_mut(end_length as usize);
    file.read_exact_at(head, 0)?;
    file.read_exact_at(tail, length - end_length)?;
    Ok(rapidhash_v3(&ends))
}

/// Reads a range of a file by position, and fails if the file ends before the range does.
pub(super) struct FileRange {
    file: Arc<File>,
    unread: Range<u64>,
}

impl FileRange {
    pub fn new(file: &Arc<File>, range: Range<u64>) -> Self {
        Self { file: Arc::clone(file), unread: range }
    }
}

impl Read for FileRange {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let count = self.unread.end.saturating_sub(self.unread.start).min(buffer.len() as u64);
        // The error loses its kind, or a decoder could take it for the end of its input.
        self.file.read_exact_at(&mut buffer[..count as usize], self.unread.start).map_err(|cause| {
            if cause.kind() == ErrorKind::UnexpectedEof {
                io::Error::other("it shrank while being read")
            } else {
                cause
            }
        })?;
        self.unread.start += count;
        Ok(count as usize)
    }
}
