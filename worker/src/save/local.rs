//! Saves to a local disk. Attempts write in a hidden folder beside the destination. The driver gathers the accepted
//! ones in a subfolder, and renames that once.

use std::{
    fs::{self, File},
    io::{self, ErrorKind, Write},
    path::{Path, PathBuf},
};

use super::{Attempt, Commit, Part, STAGING_PREFIX, SUCCESS};
use crate::folder::{OwnedFolder, unique_name};

pub(super) struct LocalCommit {
    destination: PathBuf,
    attempts: OwnedFolder,
    /// Dropped after `attempts`, which is inside them.
    new_parents: NewParents,
}

impl LocalCommit {
    /// It also clears what saves beside it left when their shells were killed.
    pub fn begin(destination: &Path) -> io::Result<Self> {
        let destination: PathBuf = destination.components().collect();
        refuse_existing(&destination)?;
        let parent = destination.parent().filter(|_| destination.file_name().is_some());
        let parent = parent.ok_or_else(|| io::Error::other("the path does not end in a name"))?;
        let is_missing = |folder: &&Path| folder.symlink_metadata().is_err();
        let new_parents = NewParents(parent.ancestors().take_while(is_missing).map(Path::to_owned).collect());
        OwnedFolder::remove_orphans(parent, STAGING_PREFIX);
        let attempts = fs::create_dir_all(parent).and_then(|()| OwnedFolder::create(parent, STAGING_PREFIX, 0o777));
        // It loses its kind, since what exists already here is not the destination.
        Ok(Self { attempts: attempts.map_err(io::Error::other)?, destination, new_parents })
    }

    pub fn hidden_folder(&self) -> &Path {
        self.attempts.path()
    }

    fn file_of(&self, part: &Part) -> PathBuf {
        self.attempts.path().join(Path::new(part.receipt).file_name().unwrap_or_default())
    }

    fn sync_parents(&self) -> io::Result<()> {
        let mut changed = self.destination.ancestors().skip(1).take(self.new_parents.0.len() + 1);
        let unsure = |cause| io::Error::other(format!("it is in place, but may not outlast a loss of power: {cause}"));
        changed.try_for_each(sync_folder).map_err(unsure)
    }
}

impl Commit for LocalCommit {
    fn publish_folder(&mut self, parts: &[Part]) -> io::Result<()> {
        let folder = self.attempts.path().join("accepted");
        fs::create_dir(&folder)?;
        for (partition, part) in parts.iter().enumerate() {
            let missing = |cause| io::Error::other(format!("part {partition} is not where a worker put it: {cause}"));
            fs::rename(self.file_of(part), folder.join(&part.name)).map_err(missing)?;
        }
        File::create_new(folder.join(SUCCESS))?;
        sync_folder(&folder)?;
        // A rename cannot replace a file or a folder with content, so a race after this check destroys no data.
        refuse_existing(&self.destination)?;
        fs::rename(folder, &self.destination)
            .map_err(|cause| refuse_existing(&self.destination).err().unwrap_or(cause))?;
        self.sync_parents()
    }

    fn publish_file(&mut self, header: &str, parts: &[Part]) -> io::Result<()> {
        let mut whole = tempfile::Builder::new().make_in(self.attempts.path(), |path| File::create_new(path))?;
        whole.write_all(header.as_bytes())?;
        for file in parts.iter().map(|part| self.file_of(part)) {
            io::copy(&mut File::open(&file)?, whole.as_file_mut())?;
            fs::remove_file(file)?;
        }
        whole.as_file().sync_all()?;
        whole.persist_noclobber(&self.destination)?;
        self.sync_parents()
    }
}

pub(super) struct LocalAttempt {
    file: File,
    path: PathBuf,
    is_finished: bool,
}

impl LocalAttempt {
    pub fn begin(folder: &Path, partition: usize) -> io::Result<Self> {
        let path = folder.join(unique_name(&format!("attempt-{partition}-")));
        Ok(Self { file: File::create_new(&path)?, path, is_finished: false })
    }
}

impl Attempt for LocalAttempt {
    fn finish(mut self: Box<Self>) -> io::Result<String> {
        #[cfg(debug_assertions)]
        crate::gates::before_disk("sync")?;
        // This also brings out any error that closing the file would.
        self.file.sync_all()?;
        self.is_finished = true;
        Ok(self.path.file_name().unwrap_or_default().to_string_lossy().into_owned())
    }
}

impl Write for LocalAttempt {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.file.write(bytes)
    }

    fn flush(&mut self) -> io::Result<()> {
        self.file.flush()
    }
}

/// On a full disk, this makes room for the next attempt.
impl Drop for LocalAttempt {
    fn drop(&mut self) {
        if !self.is_finished {
            let _ = fs::remove_file(&self.path);
        }
    }
}

/// The folders on the way to a destination that did not exist, innermost first. Dropping this removes them.
struct NewParents(Vec<PathBuf>);

impl Drop for NewParents {
    fn drop(&mut self) {
        for parent in &self.0 {
            // This fails, as it should, once the destination or anything else is there.
            let _ = fs::remove_dir(parent);
        }
    }
}

/// Makes the names in a folder outlast a loss of power.
fn sync_folder(folder: &Path) -> io::Result<()> {
    File::open(folder)?.sync_all()
}

/// A link counts as existing even if it leads nowhere.
fn refuse_existing(destination: &Path) -> io::Result<()> {
    match destination.symlink_metadata() {
        Ok(_) => Err(ErrorKind::AlreadyExists.into()),
        Err(cause) if cause.kind() == ErrorKind::NotFound => Ok(()),
        Err(cause) => Err(cause),
    }
}
