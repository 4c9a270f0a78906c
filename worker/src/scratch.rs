//! Files for what does not fit in memory. They lie in one private folder, which exists only while it has any.

use std::{
    collections::HashMap,
    env,
    fs::{self, File},
    io::{self, BufWriter, ErrorKind, Write},
    os::unix::fs::FileExt,
    path::PathBuf,
    sync::{Arc, Mutex, Weak},
};

use engine::Batch;

use crate::{
    batch::{checksum, filled_batch},
    folder::{self, OwnedFolder, unique_name},
    lock,
};

const FOLDER_PREFIX: &str = "rddsh-scratch-";
const WRITE_BUFFER_BYTES: usize = 32 << 10;

/// `None` once the process is about to end.
static FOLDER: Mutex<Option<Weak<OwnedFolder>>> = Mutex::new(Some(Weak::new()));

/// Removes the scratch folders of processes that were killed.
pub(crate) fn remove_orphans() {
    OwnedFolder::remove_orphans(&env::temp_dir(), FOLDER_PREFIX);
}

/// Removes this process's scratch folder, for a process that ends without waiting for its threads.
pub fn remove_scratch() {
    if let Some(folder) = lock(&FOLDER).take().and_then(|folder| folder.upgrade()) {
        folder::remove(folder.path());
    }
}

/// This process's scratch folder, which stays while anything holds it.
pub fn scratch_folder() -> io::Result<Arc<OwnedFolder>> {
    let mut current = lock(&FOLDER);
    let current = current.as_mut().ok_or(ErrorKind::Interrupted)?;
    // Whatever cleans the temporary folder may have taken ours.
    let folder = match current.upgrade().filter(|folder| folder.path().exists()) {
        Some(folder) => folder,
        None => Arc::new(OwnedFolder::create(&env::temp_dir(), FOLDER_PREFIX, 0o700)?),
    };
    *current = Arc::downgrade(&folder);
    Ok(folder)
}

/// A file that is removed when this is dropped. It holds no descriptor, so there may be any number.
pub(crate) struct ScratchFile {
    path: PathBuf,
    _folder: Arc<OwnedFolder>,
}

/// Where a batch lies in a file.
#[derive(Clone, Copy)]
pub(crate) struct Extent {
    pub offset: u64,
    pub words: u64,
    pub checksum: u64,
}

impl Extent {
    pub fn end(self) -> u64 {
        self.offset + self.words * size_of::<u64>() as u64
    }
}

impl ScratchFile {
    fn create(kind: &str) -> Result<(Self, File), ScratchError> {
        let folder = scratch_folder().map_err(|cause| ScratchError::Unwritable { path: env::temp_dir(), cause })?;
        let this = Self { path: folder.path().join(unique_name(&format!("{kind}-"))), _folder: folder };
        let file = File::create_new(&this.path).map_err(|cause| this.unwritable(cause))?;
        Ok((this, file))
    }

    pub fn open(&self) -> Result<File, ScratchError> {
        File::open(&self.path).map_err(|cause| self.unreadable(cause))
    }

    pub fn read(&self, file: &File, extent: Extent) -> Result<Batch, ScratchError> {
        let batch = filled_batch(extent.words as usize, |bytes| file.read_exact_at(bytes, extent.offset));
        let batch = batch.map_err(|cause| self.unreadable(cause))?;
        if checksum(&batch) != extent.checksum {
            return Err(self.unreadable(io::Error::other("it has the wrong checksum")));
        }
        Ok(batch)
    }

    fn unreadable(&self, cause: io::Error) -> ScratchError {
        ScratchError::Unreadable { path: self.path.clone(), cause }
    }

    fn unwritable(&self, cause: io::Error) -> ScratchError {
        ScratchError::Unwritable { path: self.path.clone(), cause }
    }
}

impl Drop for ScratchFile {
    fn drop(&mut self) {
        // If this fails, the file goes with its folder.
        let _ = fs::remove_file(&self.path);
    }
}

pub(crate) struct ScratchWriter {
    out: BufWriter<File>,
    length: u64,
    file: ScratchFile,
}

impl ScratchWriter {
    /// `kind` starts the name of the file.
    pub fn create(kind: &str) -> Result<Self, ScratchError> {
        let (file, out) = ScratchFile::create(kind)?;
        Ok(Self { out: BufWriter::with_capacity(WRITE_BUFFER_BYTES, out), length: 0, file })
    }

    pub fn append(&mut self, words: &[u64]) -> Result<Extent, ScratchError> {
        #[cfg(debug_assertions)]
        crate::gates::before_spill(&self.file.path, size_of_val(words)).map_err(|cause| self.file.unwritable(cause))?;
        self.out.write_all(bytemuck::cast_slice(words)).map_err(|cause| self.file.unwritable(cause))?;
        let extent = Extent { offset: self.length, words: words.len() as u64, checksum: checksum(words) };
        self.length = extent.end();
        Ok(extent)
    }

    /// A scratch file is of no use after a crash, so it is not synced.
    pub fn finish(mut self) -> Result<ScratchFile, ScratchError> {
        self.flush()?;
        Ok(self.file)
    }

    fn flush(&mut self) -> Result<(), ScratchError> {
        self.out.flush().map_err(|cause| self.file.unwritable(cause))
    }
}

/// The numbered runs that one loop has spilled, all in one file.
#[derive(Default)]
pub(crate) struct Runs {
    writer: Option<ScratchWriter>,
    extents: HashMap<usize, Vec<Extent>>,
}

impl Runs {
    pub fn append(&mut self, run: usize, batch: &Batch) -> Result<(), ScratchError> {
        let writer = match &mut self.writer {
            Some(writer) => writer,
            None => self.writer.insert(ScratchWriter::create("runs")?),
        };
        self.extents.entry(run).or_default().push(writer.append(batch)?);
        Ok(())
    }

    pub fn read(&mut self, run: usize, position: usize) -> Result<Option<Batch>, ScratchError> {
        let extent = self.extents.get(&run).and_then(|extents| extents.get(position));
        let Some((writer, &extent)) = self.writer.as_mut().zip(extent) else { return Ok(None) };
        writer.flush()?;
        writer.file.read(writer.out.get_ref(), extent).map(Some)
    }
}

#[derive(Debug, thiserror::Error)]
pub enum ScratchError {
    #[error("cannot spill to {}: {cause}", path.display())]
    Unwritable { path: PathBuf, cause: io::Error },
    #[error("cannot read back {}: {cause}", path.display())]
    Unreadable { path: PathBuf, cause: io::Error },
}

#[cfg(test)]
mod tests {
    use std::os::unix::fs::PermissionsExt;

    use super::*;

    #[test]
    fn interleaved_runs_come_back_in_order_from_one_private_file() {
        let mut runs = Runs::default();
        assert_eq!(runs.read(0, 0).unwrap(), None);
        for word in 0..6000 {
            runs.append(word as usize % 2000, &[word; 3].into()).unwrap();
        }
        let run: Vec<Batch> = (0..).map_while(|position| runs.read(1999, position).unwrap()).collect();
        assert_eq!(run, [1999, 3999, 5999].map(|word| Batch::from([word; 3])));

        let path = runs.writer.as_ref().unwrap().file.path.clone();
        assert_eq!(path.parent().unwrap().metadata().unwrap().permissions().mode() & 0o777, 0o700);
        File::options().write(true).open(&path).unwrap().write_all(b"x").unwrap();
        assert!(runs.read(0, 0).unwrap_err().to_string().ends_with("it has the wrong checksum"));
        drop(runs);
        assert!(!path.exists());
    }
}
