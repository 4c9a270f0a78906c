//! Which hosts have which bytes of a file.

use std::ops::Range;

#[derive(Clone)]
pub struct BlockMap {
    /// The size of each block but the last.
    pub bytes: u64,
    /// In their order. Only HDFS has any.
    pub(crate) blocks: Vec<Block>,
}

#[derive(Clone)]
pub struct Block {
    pub start: u64,
    /// Their IP addresses, by which workers are known too.
    pub hosts: Vec<String>,
}

impl BlockMap {
    /// With the size that Hadoop assumes where there are no blocks, as on a local disk or in S3.
    pub(crate) const NONE: Self = Self { bytes: 32 << 20, blocks: Vec::new() };

    /// The hosts of the block in the middle of `bytes`.
    pub fn hosts(&self, bytes: Range<u64>) -> Vec<String> {
        let begun = self.blocks.partition_point(|block| block.start <= bytes.start.midpoint(bytes.end));
        self.blocks[..begun].last().map_or_else(Vec::new, |block| block.hosts.clone())
    }
}
