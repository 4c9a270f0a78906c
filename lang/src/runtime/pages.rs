//! The pages that a task has read of the tables that it looks keys up in.

use super::{
    Dynamic, Items, Machine,
    codec::{Access, Closures},
};
use crate::{fault::Fault, ir::Type};

/// A page and its index take about this many times its encoded size, and `PAGE_OVERHEAD_BYTES` more.
const PAGE_EXPANSION: usize = 6;
const PAGE_OVERHEAD_BYTES: usize = 512;

/// For each table, by its name, the object in which the prelude keeps pages.
#[derive(Default)]
pub struct KeptPages {
    tables: Vec<(u64, Dynamic)>,
    bytes: usize,
}

impl KeptPages {
    pub fn get(&self, name: u64) -> Option<Dynamic> {
        self.tables.iter().find_map(|&(own, pages)| (own == name).then_some(pages))
    }

    pub fn keep(&mut self, name: u64, pages: Dynamic) {
        self.tables.push((name, pages));
    }

    pub(super) fn roots(&self) -> impl Iterator<Item = usize> {
        self.tables.iter().map(|(_, pages)| pages.0 as usize)
    }
}

impl Machine<'_> {
    /// The records of a page. Once the pages that were read fill the task's working memory, they are all let go.
    pub fn read_page(&mut self, name: u64, partition: usize, page: usize, item: Type) -> Result<Items, Fault> {
        let task = self.task()?;
        let batches = task.io.read_page(name, partition, page)?;
        let encoded: usize = batches.iter().map(|batch| size_of_val(&**batch)).sum();
        task.pages.bytes += encoded * PAGE_EXPANSION + PAGE_OVERHEAD_BYTES;
        if task.pages.bytes > task.io.working_memory() {
            task.pages = KeptPages::default();
        }
        self.decode_joined(&batches, item, Access::ReadOnly, &Closures::Refused)
    }
}
