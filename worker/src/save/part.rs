//! The file that one attempt at a task writes.

use std::io::{self, BufWriter, IntoInnerError, Write};

use bzip2::write::BzEncoder;
use engine::{Batch, Opaque};
use flate2::write::GzEncoder;
use lang::{Compression, ParquetCodec, SaveFormat};

use super::{Attempt, Staging, cannot_save};
use crate::{internal_fault, objects::ObjectWriter, parquet::ParquetWriter, trouble::Trouble};

const WRITE_BUFFER_BYTES: usize = 64 << 10;

pub(crate) struct PartFile {
    /// The destination as the user wrote it.
    destination: String,
    writer: Writer,
}

enum Writer {
    Text(BufWriter<Encoder>),
    Objects(ObjectWriter, BufWriter<Encoder>),
    Parquet(Box<ParquetWriter<BufWriter<Encoder>>>),
}

impl PartFile {
    pub fn create(folder: &Opaque, partition: usize) -> Result<Self, Trouble> {
        let staging: Staging = folder.decode().map_err(internal_fault).map_err(Trouble::Disk)?;
        let Staging { ref name, ref format, partitions, .. } = staging;
        let open = || {
            let file = staging.begin_attempt(partition)?;
            let mut out = BufWriter::with_capacity(WRITE_BUFFER_BYTES, Encoder::new(file, format)?);
            let writer = match format {
                SaveFormat::Text(_) => Writer::Text(out),
                SaveFormat::Objects(element) => {
                    Writer::Objects(ObjectWriter::start(&mut out, element, partition, partitions)?, out)
                }
                SaveFormat::Parquet(schema, codec) => {
                    Writer::Parquet(ParquetWriter::start(out, schema, *codec)?.into())
                }
            };
            Ok(Self { destination: name.clone(), writer })
        };
        open().map_err(failure(name))
    }

    pub fn write_text(&mut self, text: &str) -> Result<(), Trouble> {
        let written = match &mut self.writer {
            Writer::Text(out) => out.write_all(text.as_bytes()),
            Writer::Objects(..) | Writer::Parquet(_) => Err(io::Error::other("text was sent to a file of records")),
        };
        written.map_err(failure(&self.destination))
    }

    pub fn write_batch(&mut self, batch: &Batch) -> Result<(), Trouble> {
        let written = match &mut self.writer {
            Writer::Text(_) => Err(io::Error::other("records were sent to a text file")),
            Writer::Objects(objects, out) => objects.write(out, batch),
            Writer::Parquet(parquet) => parquet.write(batch),
        };
        written.map_err(failure(&self.destination))
    }

    /// Returns the receipt of the attempt, once all of it is durable.
    pub fn close(self) -> Result<String, Trouble> {
        let finish = || {
            let out = match self.writer {
                Writer::Text(out) => out,
                Writer::Objects(objects, mut out) => objects.finish(&mut out).map(|()| out)?,
                Writer::Parquet(parquet) => parquet.finish()?,
            };
            out.into_inner().map_err(IntoInnerError::into_error)?.finish()?.finish()
        };
        finish().map_err(failure(&self.destination))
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
        SaveFormat::Parquet(_, ParquetCodec::None) => ".parquet",
        SaveFormat::Parquet(_, ParquetCodec::Snappy) => ".snappy.parquet",
        SaveFormat::Parquet(_, ParquetCodec::Gzip) => ".gz.parquet",
        SaveFormat::Parquet(_, ParquetCodec::Zstd) => ".zstd.parquet",
        SaveFormat::Parquet(_, ParquetCodec::Lz4) => ".lz4raw.parquet",
    }
}

enum Encoder {
    Plain(Box<dyn Attempt>),
    Gzip(Box<GzEncoder<Box<dyn Attempt>>>),
    Zstd(zstd::Encoder<'static, Box<dyn Attempt>>),
    Bzip2(BzEncoder<Box<dyn Attempt>>),
}

impl Encoder {
    fn new(file: Box<dyn Attempt>, format: &SaveFormat) -> io::Result<Self> {
        Ok(match format {
            SaveFormat::Text(None) | SaveFormat::Objects(_) | SaveFormat::Parquet(..) => Self::Plain(file),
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

    fn finish(self) -> io::Result<Box<dyn Attempt>> {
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
