//! Records that a task has set aside, outside its heap: in memory while there is room, and then on disk.
//!
//! A program cannot tell where a pile is. So the memory budget changes no result, and no order of records.

use std::{mem, ops::Range};

use super::{
    Items, Machine,
    codec::{self, Access, Closures, Columns},
};
use crate::{
    fault::Fault,
    host::{Batch, TaskIo},
    ir::Type,
};

#[derive(Default)]
pub struct Piles {
    piles: Vec<Pile>,
    held_bytes: usize,
}

#[derive(Default)]
struct Pile {
    /// The first batches. The others are in the spilled run that has the pile's number.
    held: Vec<Batch>,
    spilled: usize,
    records: usize,
    weight: usize,
}

impl Piles {
    /// Makes empty piles, and returns the number of the first.
    pub fn create(&mut self, count: usize) -> usize {
        self.piles.extend((0..count).map(|_| Pile::default()));
        self.piles.len() - count
    }

    /// How many records there are, and how many bytes they would take in a heap.
    pub fn size(&mut self, number: usize) -> Result<(usize, usize), Fault> {
        find(&mut self.piles, number).map(|pile| (pile.records, pile.weight))
    }

    pub fn discard(&mut self, number: usize) -> Result<(), Fault> {
        let held = mem::take(&mut find(&mut self.piles, number)?.held);
        self.held_bytes -= held.iter().map(|batch| size_of_val(&**batch)).sum::<usize>();
        Ok(())
    }

    pub(super) fn add(&mut self, number: usize, item: Type, batch: Batch, io: &mut dyn TaskIo) -> Result<(), Fault> {
        let (pile, bytes) = (find(&mut self.piles, number)?, size_of_val(&*batch));
        pile.records += codec::record_count(&batch);
        pile.weight += bytes + codec::record_count(&batch) * item.width() * 8;
        // The other half is for the heap.
        if pile.spilled == 0 && self.held_bytes + bytes <= io.working_memory() / 2 {
            self.held_bytes += bytes;
            pile.held.push(batch);
            return Ok(());
        }
        pile.spilled += 1;
        io.spill(number, batch)
    }

    fn read(&mut self, number: usize, positions: Range<usize>, io: &mut dyn TaskIo) -> Result<Vec<Batch>, Fault> {
        let Pile { held, spilled, .. } = find(&mut self.piles, number)?;
        let batch = |position: usize| match held.get(position) {
            Some(batch) => Ok(batch.clone()),
            None => io.read_spilled(number, position - held.len())?.ok_or_else(|| Fault::fatal("a spill is cut short")),
        };
        (positions.start..positions.end.min(held.len() + *spilled)).map(batch).collect()
    }
}

fn find(piles: &mut [Pile], number: usize) -> Result<&mut Pile, Fault> {
    piles.get_mut(number).ok_or_else(|| Fault::fatal("there is no such pile"))
}

impl Machine<'_> {
    /// The records of those of a pile's batches that are at `positions`. No batch is empty.
    pub fn read_pile(&mut self, number: usize, positions: Range<usize>, item: Type) -> Result<Items, Fault> {
        let task = self.task()?;
        let batches = task.piles.read(number, positions, task.io)?;
        self.decode_joined(&batches, item, Access::Writable, &Closures::Local)
    }

    /// The same for one batch, without decoding it.
    pub fn view_pile(&mut self, number: usize, position: usize, item: Type) -> Result<Columns, Fault> {
        let task = self.task()?;
        let batch = task.piles.read(number, position..position.saturating_add(1), task.io)?.pop();
        batch.map_or(Ok(Columns::EMPTY), |batch| {
            codec::view(&mut self.heap, &batch, item, Access::Writable, &Closures::Local)
        })
    }
}
