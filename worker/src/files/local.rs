//! A local file has no version, so a checksum of its ends stands in for one.

use std::{
    ffi::OsString,
    fs::{self, File},
    io::{self, ErrorKind},
    os::unix::fs::{FileExt, FileTypeExt},
    path::{Path, PathBuf},
};

use rapidhash::v3::rapidhash_v3;
use serde::{Deserialize, Serialize};

use super::{FileError, error::Change};

/// How much of each end of a file its checksum covers.
const CHECKED_BYTES: u64 = 4096;

#[derive(Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(super) struct LocalFile {
    /// Not a `PathBuf`, which serde refuses unless it is UTF-8.
    pub absolute_path: OsString,
    checksum: u64,
}

impl LocalFile {
    /// Opens a file for the first time, and fixes its length.
    pub fn fix(name: &str, absolute_path: PathBuf) -> Result<(Self, File, u64), FileError> {
        let unreadable = |cause| FileError::unreadable(name, cause);
        let file = open_regular(&absolute_path, name)?;
        // Asked before the length, so that a log which has just got its first line is not taken for a file of /proc.
        let has_content = file.read_at(&mut [0], 0).map_err(unreadable)? > 0;
        let length = file.metadata().map_err(unreadable)?.len();
        let kind = "a file whose length is not that of its content";
        let checksum = match checksum_of_ends(&file, length) {
            Ok(checksum) if length > 0 || !has_content => checksum,
            Err(cause) if cause.kind() != ErrorKind::UnexpectedEof => return Err(unreadable(cause)),
            _ => return Err(FileError::NotAFile { name: name.to_owned(), kind }),
        };
        Ok((Self { absolute_path: absolute_path.into(), checksum }, file, length))
    }

    pub fn reopen(&self, name: &str, length: u64) -> Result<File, FileError> {
        let file = open_regular(self.absolute_path.as_ref(), name).map_err(|error| match error {
            FileError::Unreadable { cause, .. } if cause.kind() == ErrorKind::NotFound => Change::Deleted.of(name),
            other => other,
        })?;
        self.check_unchanged(&file, name, length)?;
        Ok(file)
    }

    pub fn check_unchanged(&self, file: &File, name: &str, length: u64) -> Result<(), FileError> {
        match checksum_of_ends(file, length) {
            Ok(checksum) if checksum == self.checksum => Ok(()),
            Ok(_) => Err(Change::Replaced.of(name)),
            Err(cause) if cause.kind() == ErrorKind::UnexpectedEof => Err(Change::Shortened.of(name)),
            Err(cause) => Err(FileError::unreadable(name, cause)),
        }
    }
}

/// Looks before it opens, because opening a pipe waits for a writer.
fn open_regular(path: &Path, name: &str) -> Result<File, FileError> {
    let unreadable = |cause| FileError::unreadable(name, cause);
    let kind = match fs::metadata(path).map_err(unreadable)?.file_type() {
        kind if kind.is_file() || kind.is_dir() => return File::open(path).map_err(unreadable),
        kind if kind.is_fifo() => "a pipe",
        kind if kind.is_socket() => "a socket",
        _ => "a device",
    };
    Err(FileError::NotAFile { name: name.to_owned(), kind })
}

fn checksum_of_ends(file: &File, length: u64) -> io::Result<u64> {
    let end_length = length.min(CHECKED_BYTES);
    let mut ends = vec![0; 2 * end_length as usize];
    let (head, tail) = ends.split_at_mut(end_length as usize);
    file.read_exact_at(head, 0)?;
    file.read_exact_at(tail, length - end_length)?;
    Ok(rapidhash_v3(&ends))
}
