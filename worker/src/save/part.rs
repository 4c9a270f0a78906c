//! The file that one attempt at a task writes.

use std::{
    fs::{self, File},
    io::{self, BufWriter, IntoInnerError, Write},
    path::{Path, PathBuf},
};

use bzip2::write::BzEncoder;
use engine::Opaque;
use flate2::write::GzEncoder;
use lang::{Compression, SaveFormat};

use super::{Staging, cannot_save};
use crate::{folder::unique_name, internal_fault, objects::ObjectWriter, trouble::Trouble};

const WRITE_BUFFER_BYTES: usize = 64 << 10;

pub(crate) struct PartFile {
    /// The destination as the user wrote it.
    destination: String,
    out: BufWriter<Encoder>,
    objects: Option<ObjectWriter>,
    attempt: Attempt,
}

/// Removes a file that was not finished, which on a full disk makes room for the next attempt.
struct Attempt {
    path: PathBuf,
    is_finished: bool,
}

impl Drop for Attempt {
    fn drop(&mut self) {
        if !self.is_finished {
            let _ = fs::remove_file(&self.path);
        }
    }
}

impl PartFile {
    pub fn create(folder: &Opaque, partition: usize) -> Result<Self, Trouble> {
        let Staging { name, folder, format, partitions } =
            folder.decode().map_err(internal_fault).map_err(Trouble::Disk)?;
        let path = Path::new(&folder).join(unique_name(&format!("attempt-{partition}-")));
        let open = || {
            let file = File::create_new(&path)?;
            let attempt = Attempt { path, is_finished: false };
            let mut out = BufWriter::with_capacity(WRITE_BUFFER_BYTES, Encoder::new(file, &format)?);
            let objects = match &format {
                SaveFormat::Objects(element) => Some(ObjectWriter::start(&mut out, element, partition, partitions)?),
                SaveFormat::Text(_) => None,
            };
            Ok(Self { destination: name.clone(), out, objects, attempt })
        };
        open().map_err(failure(&name))
    }

    pub fn write_text(&mut self, text: &str) -> Result<(), Trouble> {
        self.out.write_all(text.as_bytes()).map_err(failure(&self.destination))
    }

    pub fn write_batch(&mut self, batch: &[u64]) -> Result<(), Trouble> {
        let objects = self.objects.as_mut().ok_or_else(|| io::Error::other("records were sent to a text file"));
        objects.and_then(|objects| objects.write(&mut self.out, batch)).map_err(failure(&self.destination))
    }

    /// Returns the name of the file, once all of it is on the disk.
    pub fn close(self) -> Result<String, Trouble> {
        let Self { destination, mut out, objects, mut attempt } = self;
        let finish = || {
            objects.map_or(Ok(()), |objects| objects.finish(&mut out))?;
            let file = out.into_inner().map_err(IntoInnerError::into_error)?.finish()?;
            #[cfg(debug_assertions)]
            crate::gates::before_disk("sync")?;
            // This also brings out any error that closing the file would.
            file.sync_all()
        };
        finish().map_err(failure(&destination))?;
        attempt.is_finished = true;
        Ok(attempt.path.file_name().unwrap_or_default().to_string_lossy().into_owned())
    }
}

fn failure(destination: &str) -> impl Fn(io::Error) -> Trouble {
    move |cause| Trouble::Disk(cannot_save(destination, cause))
}

/// What follows `part-NNNNN`.
pub(super) fn extension(format: &SaveFormat) -> &'static str {
    match format {
        SaveFormat::Text(None) | SaveFormat::Objects(_) => "",
        SaveFormat::Text(Some(Compression::Gzip)) => ".gz",
        SaveFormat::Text(Some(Compression::Zstd)) => ".zst",
        SaveFormat::Text(Some(Compression::Bzip2)) => ".bz2",
    }
}

enum Encoder {
    Plain(File),
    Gzip(Box<GzEncoder<File>>),
    Zstd(zstd::Encoder<'static, File>),
    Bzip2(BzEncoder<File>),
}

impl Encoder {
    fn new(file: File, format: &SaveFormat) -> io::Result<Self> {
        Ok(match format {
            SaveFormat::Text(None) | SaveFormat::Objects(_) => Self::Plain(file),
            SaveFormat::Text(Some(Compression::Gzip)) => Self::Gzip(Box::new(GzEncoder::new(file, Default::default()))),
            SaveFormat::Text(Some(Compression::Bzip2)) => Self::Bzip2(BzEncoder::new(file, Default::default())),
            SaveFormat::Text(Some(Compression::Zstd)) => {
                let mut encoder = zstd::Encoder::new(file, zstd::DEFAULT_COMPRESSION_LEVEL)?;
                encoder.include_checksum(true)?;
                Self::Zstd(encoder)
            }
        })
    }

    fn writer(&mut self) -> &mut dyn Write {
        match self {
            Self::Plain(file) => file,
            Self::Gzip(encoder) => encoder,
            Self::Zstd(encoder) => encoder,
            Self::Bzip2(encoder) => encoder,
        }
    }

    fn finish(self) -> io::Result<File> {
        match self {
            Self::Plain(file) => Ok(file),
            Self::Gzip(encoder) => encoder.finish(),
            Self::Zstd(encoder) => encoder.finish(),
            Self::Bzip2(encoder) => encoder.finish(),
        }
    }
}

impl Write for Encoder {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        #[cfg(debug_assertions)]
        crate::gates::before_disk("write")?;
        self.writer().write(bytes)
    }

    fn flush(&mut self) -> io::Result<()> {
        self.writer().flush()
    }
}
