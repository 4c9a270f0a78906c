//! A file as it was when an RDD first used it. What is appended later is ignored, and any other change is an error.

use std::{
    fs::File,
    io::{self, ErrorKind, Read},
    ops::Range,
    os::unix::fs::FileExt,
    path::Path,
    sync::Arc,
    time::SystemTime,
};

use serde::{Deserialize, Serialize};

use super::{FileError, local::LocalFile};

#[derive(Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct FixedFile {
    /// The path as the user wrote it.
    pub name: String,
    pub length: u64,
    origin: LocalFile,
}

impl FixedFile {
    /// Fails if the file has changed, other than by growing.
    pub fn open(self: &Arc<Self>) -> Result<OpenFile, FileError> {
        Ok(OpenFile { fixed: self.clone(), file: Arc::new(self.origin.reopen(&self.name, self.length)?) })
    }

    pub fn url(&self) -> String {
        format!("file:{}", self.origin.absolute_path.display())
    }
}

/// Its clones share what is open.
#[derive(Clone)]
pub struct OpenFile {
    fixed: Arc<FixedFile>,
    file: Arc<File>,
}

impl OpenFile {
    pub(super) fn fix(path: &Path, working_dir: &Path) -> Result<Self, FileError> {
        let name = path.display().to_string();
        let (origin, file, length) = LocalFile::fix(&name, working_dir.join(path))?;
        Ok(Self { fixed: Arc::new(FixedFile { name, length, origin }), file: Arc::new(file) })
    }

    pub fn fixed(&self) -> &Arc<FixedFile> {
        &self.fixed
    }

    /// The hosts that can read these bytes fastest.
    pub fn hosts(&self, _bytes: Range<u64>) -> Vec<String> {
        Vec::new()
    }

    /// A stream of bytes that will be read to their end. What lies past the file's length is left out.
    pub fn range(&self, bytes: Range<u64>) -> FileRange {
        FileRange { file: self.clone(), unread: bytes.start..bytes.end.min(self.fixed.length) }
    }

    /// A stream of all the bytes from `start`, of which only the first few may be read.
    pub fn glance(&self, start: u64) -> FileRange {
        self.range(start..u64::MAX)
    }

    pub fn read(&self, bytes: Range<u64>) -> Result<Vec<u8>, FileError> {
        let mut range = self.range(bytes);
        let mut content = vec![0; range.unread.end.saturating_sub(range.unread.start) as usize];
        range.read_exact(&mut content).map_err(|cause| self.explain(cause))?;
        Ok(content)
    }

    /// To be called after the last read, since a local file may be rewritten in place while it is open.
    pub fn check_unchanged(&self) -> Result<(), FileError> {
        self.fixed.origin.check_unchanged(&self.file, &self.fixed.name, self.fixed.length)
    }

    /// Names the cause of a failed read. A change to the file comes first, because it can look like any damage.
    pub fn explain(&self, cause: io::Error) -> FileError {
        let unreadable = |cause| FileError::unreadable(&self.fixed.name, cause);
        self.check_unchanged().err().unwrap_or_else(|| cause.downcast().unwrap_or_else(unreadable))
    }

    /// When the file was last written, if it can be written in place.
    pub(crate) fn modified(&self) -> Option<SystemTime> {
        self.file.metadata().ok()?.modified().ok()
    }
}

/// Reads a range of a file, and fails if the file ends before the range does. Each of its errors holds a [`FileError`].
pub struct FileRange {
    file: OpenFile,
    unread: Range<u64>,
}

impl Read for FileRange {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let count = self.unread.end.saturating_sub(self.unread.start).min(buffer.len() as u64);
        // The error loses its kind, or a decoder could take it for the end of its input.
        self.file.file.read_exact_at(&mut buffer[..count as usize], self.unread.start).map_err(|cause| {
            let is_short = cause.kind() == ErrorKind::UnexpectedEof;
            let cause = if is_short { io::Error::other("it shrank while being read") } else { cause };
            io::Error::other(FileError::unreadable(&self.file.fixed.name, cause))
        })?;
        self.unread.start += count;
        Ok(count as usize)
    }
}
