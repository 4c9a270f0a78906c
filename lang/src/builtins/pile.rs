//! How the steps of a task write records, and set aside those that do not fit in its heap.

use super::driver::partition_count;
use crate::{
    fault::Fault,
    ir::Type,
    runtime::{self, Columns, Items, Machine},
};

builtins! {
    /// An outlet for records like these, to the buckets of the task's output or to piles in a row.
    fn Runtime::open_outlet(
        machine: &mut Machine,
        like: Items,
        buckets: usize,
        first_pile: Option<usize>,
    ) -> Result<usize, Fault> {
        machine.open_outlet(like.item(), partition_count(buckets)?, first_pile)
    }

    /// Sends each record to its bucket, which need not be given if there is only one. Gives a good length for the
    /// next chunk.
    fn Runtime::pour(machine: &mut Machine, outlet: usize, chunk: Items, buckets: &[usize]) -> Result<usize, Fault> {
        machine.pour(outlet, chunk, buckets)
    }

    fn Runtime::close_outlet(machine: &mut Machine, outlet: usize) -> Result<(), Fault> {
        machine.close_outlet(outlet)
    }

    /// Makes empty piles, and gives the number of the first.
    fn Runtime::new_piles(machine: &mut Machine, count: usize) -> Result<usize, Fault> {
        Ok(machine.task()?.piles.create(partition_count(count)?))
    }

    /// The records of the batches from one position until another. There are none past the end.
    fn Runtime::read_pile(
        machine: &mut Machine,
        item: Type,
        pile: usize,
        from: usize,
        until: usize,
    ) -> Result<Items, Fault> {
        machine.read_pile(pile, from..until, item)
    }

    fn Runtime::view_pile(machine: &mut Machine, item: Type, pile: usize, position: usize) -> Result<Columns, Fault> {
        machine.view_pile(pile, position, item)
    }

    fn Runtime::discard_pile(machine: &mut Machine, pile: usize) -> Result<(), Fault> {
        machine.task()?.piles.discard(pile)
    }

    /// How many records a pile has, and their bytes once they are read.
    fn Runtime::pile_size(machine: &mut Machine, pile: usize) -> Result<(usize, usize), Fault> {
        machine.task()?.piles.size(pile)
    }

    /// About how many bytes the items take, with all that they lead to.
    fn Runtime::weight(items: Items) -> Result<usize, Fault> {
        runtime::weight(items)
    }

    /// A good length for the chunk after this one.
    fn Runtime::next_chunk_length(chunk: Items) -> Result<usize, Fault> {
        runtime::next_chunk_length(chunk)
    }

    /// How many bytes the task should hold at most, and how many it may.
    fn Runtime::memory(machine: &mut Machine) -> Result<(usize, usize), Fault> {
        Ok((machine.task()?.io.working_memory(), machine.heap_limit()))
    }

    /// Fails the task, because `what` needs that many bytes.
    fn Runtime::out_of_memory(machine: &mut Machine, what: &str, bytes: usize, help: &str) -> Result<(), Fault> {
        Err(runtime::out_of_memory(what, bytes, machine.heap_limit(), help))
    }
}
