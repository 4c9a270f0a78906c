//! What a task needs from workers other than its own.

use std::collections::{BTreeMap, BTreeSet};

use super::Catalog;
use crate::{
    message::{Piece, WorkerId},
    storage::BlockId,
    task::{Segment, Source, Task},
};

impl Catalog {
    /// The inputs of a task that `runner` lacks, by the workers that hold them.
    pub fn remote_inputs(&self, task: &Task, runner: WorkerId) -> BTreeMap<WorkerId, BTreeSet<Piece>> {
        let mut inputs = BTreeMap::<WorkerId, BTreeSet<Piece>>::new();
        for source in task.segments.iter().flat_map(Segment::sources) {
            match *source {
                Source::Cached(block) => {
                    if let Some(holder) = self.directory.holder(block).filter(|&holder| holder != runner) {
                        inputs.entry(holder).or_default().insert(Piece { block, bucket: None });
                    }
                }
                Source::Shuffle { storage, bucket, .. } => {
                    let piece = |&partition| Piece { block: BlockId { storage, partition }, bucket: Some(bucket) };
                    for (&holder, maps) in self.directory.holdings(storage) {
                        if holder != runner && !maps.is_empty() {
                            inputs.entry(holder).or_default().extend(maps.iter().map(piece));
                        }
                    }
                }
                Source::Split(_) | Source::Parallelized(_) | Source::Segment(_) => {}
            }
        }
        inputs
    }
}
