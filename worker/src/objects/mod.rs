//! Object files: batches as they are, with their type and checksums. `docs/object-files.md` gives the format.

mod reader;
#[cfg(test)]
mod tests;

use std::io::{self, Write};

use lang::ElementType;

pub(crate) use self::reader::ObjectReader;
pub use self::reader::{ObjectSplit, splits};
use crate::batch::checksum;

const MAGIC: u64 = u64::from_le_bytes(*b"RDDSHOBJ");
/// It changes with the layout of a file, of a batch, or of a class of the prelude.
const VERSION: u64 = 1;
const WORD_BYTES: usize = size_of::<u64>();

const _: () = assert!(cfg!(target_endian = "little"), "words are written as they lie in memory");

pub(crate) struct ObjectWriter {
    /// Of the frames so far, in their order.
    seal: u64,
}

impl ObjectWriter {
    /// Starts number `part` of the `parts` files of one save.
    pub fn start(out: &mut impl Write, element: &ElementType, part: usize, parts: usize) -> io::Result<Self> {
        let mut header = vec![element.fingerprint, part as u64, parts as u64, element.schema.len() as u64];
        let text_start = header.len();
        header.resize(text_start + element.schema.len().div_ceil(WORD_BYTES), 0);
        bytemuck::cast_slice_mut(&mut header[text_start..])[..element.schema.len()]
            .copy_from_slice(element.schema.as_bytes());

        write_words(out, &[MAGIC, VERSION])?;
        let mut writer = Self { seal: 0 };
        writer.write(out, &header).map(|()| writer)
    }

    pub fn write(&mut self, out: &mut impl Write, frame: &[u64]) -> io::Result<()> {
        let sum = checksum(frame);
        self.seal = extend_seal(self.seal, sum);
        write_words(out, &[frame.len() as u64, sum])?;
        write_words(out, frame)
    }

    pub fn finish(self, out: &mut impl Write) -> io::Result<()> {
        write_words(out, &[0, self.seal])
    }
}

fn extend_seal(seal: u64, frame_checksum: u64) -> u64 {
    checksum(&[seal, frame_checksum])
}

fn write_words(out: &mut impl Write, words: &[u64]) -> io::Result<()> {
    out.write_all(bytemuck::cast_slice(words))
}
