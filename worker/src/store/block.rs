//! A block is batches in numbered buckets, all in memory or all in one file. It never changes.

use std::{fs::File, sync::Arc, vec};

use engine::{Batch, Footprint};

use super::pool::Reservation;
use crate::{
    batch::decompress,
    scratch::{Extent, ScratchError, ScratchFile, ScratchWriter},
};

/// A file ends in its index, in pages of this many batches. Only a line for each page stays in memory.
const PAGE_ENTRIES: usize = 64;
/// A bucket and an extent.
const ENTRY_WORDS: usize = 4;

pub struct Block {
    pub(super) content: Content,
    pub(super) is_compressed: bool,
    /// Of map output only: of all its batches and their buckets.
    pub checksum: Option<u64>,
    /// Of map output only: the buckets that have records, if they are few.
    pub(super) few_buckets: Option<Vec<usize>>,
}

/// Both kinds are sorted by bucket, and an empty bucket takes no room.
pub(super) enum Content {
    /// The very batches that a task wrote.
    Memory { batches: Vec<(usize, Batch)>, reservation: Reservation },
    /// Each page comes with the last bucket that it lists.
    Disk { file: ScratchFile, pages: Vec<(usize, Extent)> },
}

impl Block {
    pub fn footprint(&self) -> Footprint {
        match &self.content {
            Content::Memory { reservation, .. } => Footprint::Memory(reservation.bytes() as u64),
            Content::Disk { pages, .. } => Footprint::Disk(pages.last().map_or(0, |(_, page)| page.end())),
        }
    }

    pub fn memory_bytes(&self) -> usize {
        match &self.content {
            Content::Memory { reservation, .. } => reservation.bytes(),
            Content::Disk { .. } => 0,
        }
    }

    /// The buckets that have records, or else one `None` if any may.
    pub(super) fn buckets(&self) -> impl Iterator<Item = Option<usize>> {
        self.few_buckets.iter().flatten().copied().map(Some).chain(self.few_buckets.is_none().then_some(None))
    }

    /// A copy on disk of a block that is in memory.
    pub(super) fn spilled(&self, kind: &str) -> Result<Self, ScratchError> {
        let Content::Memory { batches, .. } = &self.content else { unreachable!("only memory is made room in") };
        Ok(Self {
            content: BlockFile::create(kind, batches)?.finish()?,
            few_buckets: self.few_buckets.clone(),
            ..*self
        })
    }

    pub fn read(self: Arc<Self>, bucket: usize) -> BlockReader {
        let next = match &self.content {
            Content::Memory { batches, .. } => batches.partition_point(|&(other, _)| other < bucket),
            Content::Disk { pages, .. } => pages.partition_point(|&(last, _)| last < bucket),
        };
        BlockReader { block: self, bucket, next, open: None, listed: vec::IntoIter::default() }
    }
}

/// The batches of one bucket, in the order of writing. It keeps its block alive.
pub struct BlockReader {
    block: Arc<Block>,
    bucket: usize,
    /// A batch in memory, or a page of the index.
    next: usize,
    open: Option<File>,
    /// What is left of the bucket in the last page that was read.
    listed: vec::IntoIter<Extent>,
}

impl BlockReader {
    pub fn next_batch(&mut self) -> Result<Option<Batch>, ScratchError> {
        let stored = self.next_stored()?;
        Ok(if self.block.is_compressed { stored.map(|batch| decompress(&batch)) } else { stored })
    }

    fn next_stored(&mut self) -> Result<Option<Batch>, ScratchError> {
        let (file, pages) = match &self.block.content {
            Content::Memory { batches, .. } => {
                let found = batches.get(self.next).filter(|&&(bucket, _)| bucket == self.bucket);
                self.next += 1;
                return Ok(found.map(|(_, batch)| batch.clone()));
            }
            Content::Disk { file, pages } => (file, pages),
        };
        let mut read = |extent| match &mut self.open {
            Some(open) => file.read(open, extent),
            closed => file.read(closed.insert(file.open()?), extent),
        };
        if let Some(&(last, page)) = pages.get(self.next).filter(|_| self.listed.len() == 0) {
            let page = read(page)?;
            let entries = page.as_chunks::<ENTRY_WORDS>().0.iter().filter(|entry| entry[0] == self.bucket as u64);
            let extents = entries.map(|&[_, offset, words, checksum]| Extent { offset, words, checksum });
            self.listed = extents.collect::<Vec<_>>().into_iter();
            self.next = if last == self.bucket { self.next + 1 } else { pages.len() };
        }
        self.listed.next().map(read).transpose()
    }
}

/// The file of a block, while it is written.
pub(super) struct BlockFile {
    writer: ScratchWriter,
    index: Vec<[u64; ENTRY_WORDS]>,
}

impl BlockFile {
    pub fn create(kind: &str, batches: &[(usize, Batch)]) -> Result<Self, ScratchError> {
        let mut file = Self { writer: ScratchWriter::create(kind)?, index: Vec::new() };
        batches.iter().try_for_each(|(bucket, batch)| file.append(*bucket, batch))?;
        Ok(file)
    }

    pub fn append(&mut self, bucket: usize, batch: &Batch) -> Result<(), ScratchError> {
        let Extent { offset, words, checksum } = self.writer.append(batch)?;
        self.index.push([bucket as u64, offset, words, checksum]);
        Ok(())
    }

    pub fn finish(mut self) -> Result<Content, ScratchError> {
        // By bucket and then by offset, which is the order of writing.
        self.index.sort_unstable();
        let write_page = |page: &[[u64; ENTRY_WORDS]]| {
            Ok((page[page.len() - 1][0] as usize, self.writer.append(page.as_flattened())?))
        };
        let pages = self.index.chunks(PAGE_ENTRIES).map(write_page).collect::<Result<_, _>>()?;
        Ok(Content::Disk { file: self.writer.finish()?, pages })
    }
}
