//! Reads the pages of the tables that a task looks keys up in. A page is one bucket of one map output.

use engine::{Batch, BlockId, Piece, TableInput};
use lang::Fault;

use super::{Execution, Surroundings, stored::StoredReader};

impl Execution<'_> {
    pub(super) fn table(&self, name: u64) -> Option<TableInput> {
        self.tables.iter().find(|table| table.name == name).copied()
    }

    pub(super) fn read_page(&mut self, name: u64, partition: usize, page: usize) -> Result<Vec<Batch>, Fault> {
        let storage = self.table(name).ok_or_else(Fault::rdd_in_task)?.storage;
        let piece = Piece { block: BlockId { storage, partition }, bucket: Some(page) };
        let fetched = (self.surroundings.fetch_now)(piece).ok_or_else(Fault::cancelled)?;
        let fetched = fetched.map_err(|trouble| self.fail(trouble))?;
        let surroundings = Surroundings { fetched: &fetched, ..self.surroundings };
        let mut reader = StoredReader::shuffle(storage, vec![partition], page);
        let batches: Result<_, _> = std::iter::from_fn(|| reader.next_batch(surroundings).transpose()).collect();
        batches.map_err(|trouble| self.fail(trouble))
    }
}
