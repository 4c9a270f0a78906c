//! Finds object files and reads them. No record is used before its checksum has been checked.

use std::{
    io::{self, BufReader, Read},
    path::Path,
    sync::Arc,
};

use engine::Batch;
use lang::{ElementType, Fault};
use serde::{Deserialize, Serialize};

use super::{MAGIC, VERSION, WORD_BYTES, extend_seal};
use crate::{
    batch::{checksum, filled_batch},
    files::{FileError, FileRange, FixedFile, OpenFile, inspect_files, is_saved_folder},
    io_fault,
};

/// One file, as it was when an RDD first used it.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct ObjectSplit {
    file: Arc<FixedFile>,
    seal: u64,
    #[serde(skip)]
    pub(crate) hosts: Vec<String>,
}

/// A split for each file that `path` stands for, once each is known to hold records of `element`.
pub fn splits(path: &str, working_dir: &Path, element: &ElementType) -> Result<Vec<ObjectSplit>, Fault> {
    let mut found = inspect_files(path, working_dir, |file| {
        let name = &file.fixed().name;
        let (reader, header) = ObjectReader::start(file, file.glance(0)).map_err(|problem| problem.in_file(name))?;
        if header.element != *element {
            return Err(wrong_type(name, &header.element, element));
        }
        let hosts = file.hosts(0..file.fixed().length);
        Ok((header.part, header.parts, ObjectSplit { file: file.fixed().clone(), seal: reader.last_word, hosts }))
    })?;
    if is_saved_folder(path, working_dir)? {
        // Names sort wrongly past `part-99999`.
        found.sort_by_key(|&(part, ..)| part);
        let parts = found.first().map_or(0, |&(_, parts, _)| parts);
        let is_there = |wanted: u64| found.binary_search_by_key(&wanted, |&(part, ..)| part).is_ok();
        if let Some(missing) = (0..parts).find(|&part| !is_there(part)) {
            return Err(io_fault(format_args!(
                "cannot read {path}: part-{missing:05} of its {parts} parts is missing"
            ))
            .help(format!("to read those that are there, name them: \"{path}/part-*\"")));
        }
    }
    Ok(found.into_iter().map(|(.., split)| split).collect())
}

fn wrong_type(name: &str, found: &ElementType, wanted: &ElementType) -> Fault {
    let ElementType { schema, .. } = found;
    if *schema == wanted.schema {
        return io_fault(format_args!("cannot read {name}: it lays out {schema} in a way that this rddsh does not"));
    }
    io_fault(format_args!("cannot read {name}: it holds records of type {schema}, not {}", wanted.schema))
        .help("give `object_file` the type that was saved, in brackets")
}

pub(crate) struct ObjectReader {
    name: String,
    file: BufReader<FileRange>,
    unread_bytes: u64,
    /// Of the frames so far.
    seal: u64,
    /// The seal of the whole, if the file is whole.
    last_word: u64,
}

struct Header {
    element: ElementType,
    part: u64,
    parts: u64,
}

impl ObjectReader {
    pub fn open(ObjectSplit { file, seal, .. }: &ObjectSplit) -> Result<Self, Fault> {
        let (name, start) = (&file.name, |file: OpenFile| Self::start(&file, file.range(0..u64::MAX)));
        let (reader, _) =
            file.open().map_err(Problem::from).and_then(start).map_err(|problem| problem.in_file(name))?;
        if reader.last_word != *seal {
            return Err(Problem::Changed.in_file(name));
        }
        Ok(reader)
    }

    pub fn next_batch(&mut self) -> Result<Option<Batch>, Fault> {
        self.next_frame().map_err(|problem| problem.in_file(&self.name))
    }

    fn start(file: &OpenFile, content: FileRange) -> Result<(Self, Header), Problem> {
        let (name, length) = (file.fixed().name.clone(), file.fixed().length);
        let mut reader = Self { name, file: BufReader::new(content), unread_bytes: length, seal: 0, last_word: 0 };
        if length < 2 * WORD_BYTES as u64 {
            return Err(Problem::Foreign);
        }
        match *reader.words(2)? {
            [MAGIC, VERSION] => {}
            [MAGIC, version] => return Err(Problem::Version(version)),
            _ => return Err(Problem::Foreign),
        }
        let header = reader.next_frame()?.and_then(|frame| Header::decode(&frame)).ok_or(Problem::Damaged)?;
        let mut last_word = [0; WORD_BYTES];
        file.range(length - WORD_BYTES as u64..length).read_exact(&mut last_word)?;
        Ok((Self { last_word: u64::from_le_bytes(last_word), ..reader }, header))
    }

    fn next_frame(&mut self) -> Result<Option<Batch>, Problem> {
        let label = self.words(2)?;
        let (length, sum) = (label[0], label[1]);
        if length == 0 {
            return if (sum, self.unread_bytes) == (self.seal, 0) { Ok(None) } else { Err(Problem::Damaged) };
        }
        self.seal = extend_seal(self.seal, sum);
        let frame = self.words(length)?;
        if checksum(&frame) == sum { Ok(Some(frame)) } else { Err(Problem::Damaged) }
    }

    /// A damaged length can claim no more memory than the file has bytes.
    fn words(&mut self, count: u64) -> Result<Batch, Problem> {
        let bytes = count.saturating_mul(WORD_BYTES as u64);
        self.unread_bytes = self.unread_bytes.checked_sub(bytes).ok_or(Problem::Short)?;
        Ok(filled_batch(count as usize, |room| self.file.read_exact(room))?)
    }
}

impl Header {
    fn decode(frame: &[u64]) -> Option<Self> {
        let (&[fingerprint, part, parts, length], text) = frame.split_first_chunk()?;
        let schema = str::from_utf8(bytemuck::cast_slice(text).get(..length as usize)?).ok()?.to_owned();
        Some(Self { element: ElementType { schema, fingerprint }, part, parts })
    }
}

#[derive(Debug, thiserror::Error)]
enum Problem {
    #[error(transparent)]
    File(#[from] FileError),
    #[error("it is not an object file of rddsh")]
    Foreign,
    #[error("it has format version {0}, and this rddsh reads up to version {VERSION}")]
    Version(u64),
    #[error("it is damaged: it ends too soon")]
    Short,
    #[error("it is damaged: a checksum is wrong")]
    Damaged,
    #[error("it has been damaged or replaced since the RDD first read it")]
    Changed,
}

impl From<io::Error> for Problem {
    fn from(error: io::Error) -> Self {
        error.downcast().map_or(Self::Short, Self::File)
    }
}

impl Problem {
    fn in_file(self, name: &str) -> Fault {
        match self {
            Self::File(FileError::Changed { .. }) => Self::Changed.in_file(name),
            Self::File(error) => error.into(),
            _ => io_fault(format_args!("cannot read {name}: {self}")),
        }
    }
}
