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

use engine::Opaque;
use serde::{Deserialize, Serialize};

use super::{BlockMap, FileError, local::LocalFile, place::Place};
use crate::remote::{Entry, RemoteFile, RemoteRange, Url};

#[derive(Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct FixedFile {
    /// The path as the user wrote it.
    pub name: String,
    pub length: u64,
    origin: Origin,
}

#[derive(Debug, PartialEq, Eq, Serialize, Deserialize)]
enum Origin {
    Local(LocalFile),
    Remote { url: Url, version: Opaque },
}

impl FixedFile {
    /// If the file has changed, other than by growing, this or the first read fails.
    pub fn open(self: &Arc<Self>) -> Result<OpenFile, FileError> {
        let handle = match &self.origin {
            Origin::Local(local) => Handle::Local(local.reopen(&self.name, self.length)?),
            Origin::Remote { url, version } => {
                let file = url.with_store(|store| store.open(url, self.length, version));
                Handle::Remote(file.map_err(|cause| FileError::unreadable(&self.name, cause))?)
            }
        };
        Ok(OpenFile { fixed: self.clone(), handle: Arc::new(handle) })
    }

    pub fn url(&self) -> String {
        match &self.origin {
            Origin::Local(local) => format!("file:{}", local.absolute_path.display()),
            Origin::Remote { url, .. } => url.to_string(),
        }
    }

    /// Whether each read is a request, which takes long to start.
    pub fn is_remote(&self) -> bool {
        matches!(self.origin, Origin::Remote { .. })
    }
}

/// Its clones share what is open.
#[derive(Clone)]
pub struct OpenFile {
    fixed: Arc<FixedFile>,
    handle: Arc<Handle>,
}

enum Handle {
    Local(File),
    Remote(RemoteFile),
}

impl OpenFile {
    pub(super) fn fix(place: &Place, working_dir: &Path) -> Result<Self, FileError> {
        let name = place.to_string();
        let (origin, handle, length) = match place {
            Place::Local(path) => {
                let (local, file, length) = LocalFile::fix(&name, working_dir.join(path))?;
                (Origin::Local(local), Handle::Local(file), length)
            }
            Place::Remote(_, Entry::Folder) => return Err(FileError::NestedFolder { name }),
            Place::Remote(url, Entry::File(listed)) => {
                let fixed = url.with_store(|store| store.fix(url, listed));
                let (file, version) = fixed.map_err(|cause| FileError::unreadable(&name, cause))?;
                (Origin::Remote { url: url.clone(), version }, Handle::Remote(file), listed.length)
            }
        };
        Ok(Self { fixed: Arc::new(FixedFile { name, length, origin }), handle: Arc::new(handle) })
    }

    pub fn fixed(&self) -> &Arc<FixedFile> {
        &self.fixed
    }

    /// They are known only while the file is inspected.
    pub fn blocks(&self) -> &BlockMap {
        static NONE: BlockMap = BlockMap::NONE;
        if let Handle::Remote(file) = &*self.handle { &file.blocks } else { &NONE }
    }

    /// The hosts that can read these bytes fastest.
    pub fn hosts(&self, bytes: Range<u64>) -> Vec<String> {
        self.blocks().hosts(bytes)
    }

    /// A stream of bytes that will be read to their end. What lies past the file's length is left out.
    pub fn range(&self, bytes: Range<u64>) -> FileRange {
        self.stream(bytes, RemoteFile::range)
    }

    /// A stream of all the bytes from `start`, of which only the first few may be read.
    pub fn glance(&self, start: u64) -> FileRange {
        self.stream(start..u64::MAX, RemoteFile::glance)
    }

    fn stream(&self, bytes: Range<u64>, request: fn(&RemoteFile, Range<u64>) -> RemoteRange) -> FileRange {
        let unread = bytes.start..bytes.end.min(self.fixed.length);
        let remote = if let Handle::Remote(file) = &*self.handle { Some(request(file, unread.clone())) } else { None };
        FileRange { file: self.clone(), unread, remote }
    }

    pub fn read(&self, bytes: Range<u64>) -> Result<Vec<u8>, FileError> {
        let mut range = self.range(bytes);
        let mut content = vec![0; range.unread.end.saturating_sub(range.unread.start) as usize];
        range.read_exact(&mut content).map_err(|cause| self.explain(cause))?;
        Ok(content)
    }

    /// To be called after the last read, since a local file may be rewritten in place while it is open.
    pub fn check_unchanged(&self) -> Result<(), FileError> {
        let FixedFile { name, length, origin } = &*self.fixed;
        let (Origin::Local(local), Handle::Local(file)) = (origin, &*self.handle) else { return Ok(()) };
        local.check_unchanged(file, name, *length)
    }

    /// Names the cause of a failed read. A change to the file comes first, because it can look like any damage.
    pub fn explain(&self, cause: io::Error) -> FileError {
        let unreadable = |cause| FileError::unreadable(&self.fixed.name, cause);
        self.check_unchanged().err().unwrap_or_else(|| cause.downcast().unwrap_or_else(unreadable))
    }

    /// When the file was last written, if it can be written in place.
    pub(crate) fn modified(&self) -> Option<SystemTime> {
        if let Handle::Local(file) = &*self.handle { file.metadata().ok()?.modified().ok() } else { None }
    }
}

/// Reads a range of a file, and fails if the file ends before the range does. Each of its errors holds a [`FileError`].
pub struct FileRange {
    file: OpenFile,
    unread: Range<u64>,
    remote: Option<RemoteRange>,
}

impl FileRange {
    fn read_unexplained(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let Handle::Local(file) = &*self.file.handle else {
            return self.remote.as_mut().map_or(Ok(0), |remote| remote.read(buffer));
        };
        let count = self.unread.end.saturating_sub(self.unread.start).min(buffer.len() as u64) as usize;
        match file.read_exact_at(&mut buffer[..count], self.unread.start) {
            Err(cause) if cause.kind() == ErrorKind::UnexpectedEof => {
                Err(io::Error::other("it shrank while being read"))
            }
            outcome => outcome.map(|()| count),
        }
    }
}

impl Read for FileRange {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let count = self.read_unexplained(buffer).map_err(|cause| {
            if let Origin::Remote { url, .. } = &self.file.fixed.origin {
                url.forget_store();
            }
            // The error loses its kind, or a decoder could take it for the end of its input.
            io::Error::other(FileError::unreadable(&self.file.fixed.name, cause))
        })?;
        self.unread.start += count as u64;
        Ok(count)
    }
}
