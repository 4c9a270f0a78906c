//! Leaves out the block of a persisted partition that is known not to fit, so that reading it costs no more than if it
//! were not persisted. Otherwise every action would write it to disk, read it once and drop it.
//!
//! The loop that would write the block and the loop that would read it become one. That is done only for a partition
//! whose last computation showed that no script could tell: see [`Refusal`].

use std::{collections::BTreeSet, mem};

use engine::{BlockId, JobId, Segment, Sink, Source};
use lang::MAX_STEPS;

use super::writers;
use crate::store::{BlockStore, Refusal, Role};

/// Rewrites a task, and returns the segments whose input 0 now stands for a persisted partition.
pub fn bypass_refused(segments: &mut [Segment], store: &BlockStore, job: JobId) -> BTreeSet<usize> {
    let mut readers = vec![0; segments.len()];
    for writer in writers(segments.iter().flat_map(Segment::sources)) {
        readers.get_mut(writer).into_iter().for_each(|count| *count += 1);
    }
    let mut joined = BTreeSet::new();
    for number in 0..segments.len() {
        let (earlier, [reader, ..]) = segments.split_at_mut(number) else { continue };
        let Some(&[Source::Segment(source)]) = reader.inputs.first().map(Vec::as_slice) else { continue };
        let Some(writer) = earlier.get_mut(source).filter(|_| readers[source] == 1) else { continue };
        if can_join(writer, reader) && is_refused(writer, store, job) {
            writer.steps.pop();
            reader.steps.splice(..1, mem::take(&mut writer.steps));
            reader.inputs.splice(..1, mem::take(&mut writer.inputs));
            joined.insert(number);
        }
    }
    joined
}

/// The last step of a loop says which partition it is for, and a program may ask.
fn can_join(writer: &Segment, reader: &Segment) -> bool {
    let ends = writer.steps.last().zip(reader.steps.last());
    ends.is_some_and(|(one, other)| one.partition == other.partition)
        && writer.is_borrowed == reader.is_borrowed
        && writer.steps.len() + reader.steps.len() - 2 <= MAX_STEPS
}

fn is_refused(writer: &Segment, store: &BlockStore, job: JobId) -> bool {
    let Sink::Cache(id @ BlockId { storage, .. }, level) = writer.sink else { return false };
    let role = Role::Cache { storage, level, job, is_recovery: true };
    let still_holds = |Refusal { steps, bytes }| steps == writer.steps && !store.has_room_for(bytes, role);
    writer.is_recovery && store.refusal(id).is_some_and(still_holds)
}
