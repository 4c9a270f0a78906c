//! The ways by which records leave a task's heap: to the buckets of its output, or to piles.

use super::{
    Items, Machine,
    codec::{Batcher, Closures},
    machine::TaskState,
};
use crate::{fault::Fault, host::Batch, ir::Type};

pub(super) struct Outlet {
    batcher: Batcher,
    item: Type,
    /// The pile that stands for bucket 0, unless the buckets are the task's output.
    first_pile: Option<usize>,
}

impl Machine<'_> {
    /// Returns the number of the outlet.
    pub fn open_outlet(&mut self, item: Type, buckets: usize, first_pile: Option<usize>) -> Result<usize, Fault> {
        let outlets = &mut self.task()?.outlets;
        outlets.push(Some(Outlet { batcher: Batcher::new(item, buckets), item, first_pile }));
        Ok(outlets.len() - 1)
    }

    /// See [`Batcher::pour`].
    pub fn pour(&mut self, number: usize, chunk: Items, buckets: &[usize]) -> Result<usize, Fault> {
        let task = self.task()?;
        let mut outlet = task.take_outlet(number)?;
        let Outlet { item, first_pile, .. } = outlet;
        let mut closures = if first_pile.is_some() { Closures::Local } else { Closures::Refused };
        let send = |bucket, batch| task.send(item, first_pile, bucket, batch);
        let next_length = outlet.batcher.pour(chunk, buckets, &mut closures, send);
        task.outlets[number] = Some(outlet);
        next_length
    }

    pub fn close_outlet(&mut self, number: usize) -> Result<(), Fault> {
        let task = self.task()?;
        let Outlet { batcher, item, first_pile } = task.take_outlet(number)?;
        batcher.finish(|bucket, batch| task.send(item, first_pile, bucket, batch))
    }
}

impl TaskState<'_> {
    fn take_outlet(&mut self, number: usize) -> Result<Outlet, Fault> {
        self.outlets.get_mut(number).and_then(Option::take).ok_or_else(|| Fault::fatal("an outlet is not open"))
    }

    fn send(&mut self, item: Type, first_pile: Option<usize>, bucket: usize, batch: Batch) -> Result<(), Fault> {
        match first_pile {
            Some(first) => self.piles.add(first.saturating_add(bucket), item, batch, self.io),
            None => self.io.write(bucket, batch),
        }
    }
}
