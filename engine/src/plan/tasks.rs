//! Fuses the narrow dependencies of one partition into as few loops as possible.

use std::collections::{BTreeMap, HashMap};

use super::{Catalog, Goal, Stage};
use crate::{
    blob::Closure,
    definition::Codec,
    message::{Action, WorkerId},
    rdd::{Compute, Dependencies, Partition},
    storage::{BlockId, StorageId},
    task::{Segment, Sink, Source, Step, TableInput, Task},
};

pub struct PlannedTask {
    pub task: Task,
    pub preference: Preference,
}

/// Where a task would run best. A later kind outweighs an earlier one.
#[derive(Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Preference {
    Anywhere,
    Hosts(Vec<String>),
    Holder(WorkerId),
}

/// Why a task cannot be planned yet.
#[derive(Clone, Copy)]
pub enum Wait {
    Shuffle(StorageId),
    /// Another task is computing this partition for the cache, and it should be computed once.
    Caching(BlockId),
}

/// Whether another task is computing a partition for the cache.
type IsClaimed<'a> = &'a dyn Fn(BlockId) -> bool;

impl Wait {
    pub fn is_over(self, catalog: &Catalog, is_claimed: IsClaimed) -> bool {
        match self {
            Self::Shuffle(storage) => catalog.directory.is_complete(storage),
            Self::Caching(block) => !is_claimed(block),
        }
    }
}

impl Catalog {
    /// Plans partition `index` of a stage, in loops of at most `max_steps`.
    pub fn plan_task(
        &self,
        stage: &Stage,
        index: usize,
        is_claimed: IsClaimed,
        max_steps: usize,
    ) -> Result<PlannedTask, Wait> {
        let target = Partition { rdd: stage.rdd, index };
        let (needs, preference) = self.trace(target, is_claimed)?;
        let tables = self.tables(&needs)?;
        let mut fuser = Fuser { catalog: self, max_steps, segments: Vec::new(), flows: HashMap::new() };
        for need in needs.into_iter().rev() {
            fuser.provide(need);
        }
        let flow = fuser.take(target);
        let (last, sink) = match &stage.goal {
            &Goal::Shuffle { scatter, storage, buckets } => {
                (scatter, Sink::Shuffle { block: BlockId { storage, partition: index }, buckets })
            }
            Goal::Action(Action::Collect) => (fuser.codec(target).write, Sink::Driver),
            Goal::Action(Action::Save { write, folder }) => {
                (*write, Sink::Save { folder: folder.clone(), partition: index })
            }
        };
        fuser.end(flow, last, sink);
        let mut segments = fuser.segments;
        self.mark_recovery(&mut segments);
        Ok(PlannedTask { task: Task { segments, tables }, preference })
    }

    /// A task starts only when all that it may look up is there, so it never waits for another.
    fn tables(&self, needs: &[Need]) -> Result<Vec<TableInput>, Wait> {
        let mut inputs = BTreeMap::new();
        let computed = needs.iter().filter(|need| matches!(need.origin, Origin::Computed(_)));
        for table in computed.flat_map(|need| self.lineage[need.partition.rdd].rdd.tables()) {
            let (storage, maps) = (self.shuffle_storage(table.rdd), self.lineage[table.rdd].rdd.maps());
            if !self.directory.is_complete(storage) {
                return Err(Wait::Shuffle(storage));
            }
            inputs.insert(table.name, TableInput { name: table.name, storage, maps });
        }
        Ok(inputs.into_values().collect())
    }

    /// Marks the segments that a run without faults would not have: those that write a block for the second time, and
    /// those that only feed them.
    fn mark_recovery(&self, segments: &mut [Segment]) {
        let mut is_needed = vec![false; segments.len()];
        is_needed[segments.len() - 1] = true;
        for (number, segment) in segments.iter_mut().enumerate().rev() {
            let restores = match segment.sink {
                Sink::Cache(block, _) | Sink::Shuffle { block, .. } => {
                    segment.is_borrowed || self.directory.was_computed(block)
                }
                _ => false,
            };
            segment.is_recovery = restores || !is_needed[number];
            if !segment.is_recovery {
                for source in segment.sources() {
                    if let &Source::Segment(writer) = source {
                        is_needed[writer] = true;
                    }
                }
            } else if !restores {
                // If recovery cached something new, the task that should count it would never compute it.
                segment.sink = Sink::Temporary;
            }
        }
    }

    /// Every partition that the task for `target` touches, children first.
    fn trace(&self, target: Partition, is_claimed: IsClaimed) -> Result<(Vec<Need>, Preference), Wait> {
        let wait_for = |wait: Wait| if wait.is_over(self, is_claimed) { Ok(()) } else { Err(wait) };
        let mut needs = Vec::new();
        let mut preference = Preference::Anywhere;
        let mut wanted = BTreeMap::from([(target, 1)]);
        while let Some((partition, readers)) = wanted.pop_last() {
            if let Some((block, holder)) = self.cached(partition) {
                preference = preference.max(Preference::Holder(holder));
                needs.push(Need { partition, readers, origin: Origin::Cached(block) });
                continue;
            }
            self.cache_block(partition).map(Wait::Caching).map_or(Ok(()), wait_for)?;
            let rdd = &self.lineage[partition.rdd].rdd;
            if let hosts @ [_, ..] = rdd.preferred_locations(partition.index) {
                preference = preference.max(Preference::Hosts(hosts.to_vec()));
            }
            let origin = match rdd.dependencies(partition.index) {
                Dependencies::Narrow(parents) => {
                    for &parent in &parents {
                        *wanted.entry(parent).or_default() += 1;
                    }
                    Origin::Computed(parents)
                }
                Dependencies::Wide(shuffle) => {
                    let (storage, maps) = (self.shuffle_storage(partition.rdd), shuffle.maps);
                    wait_for(Wait::Shuffle(storage))?;
                    Origin::Shuffled { storage, maps }
                }
            };
            needs.push(Need { partition, readers, origin });
        }
        Ok((needs, preference))
    }
}

struct Need {
    partition: Partition,
    /// How often the task reads it.
    readers: usize,
    origin: Origin,
}

enum Origin {
    Cached(BlockId),
    Shuffled { storage: StorageId, maps: usize },
    Computed(Vec<Partition>),
}

/// A loop that has no last step yet, and gives the records of `partition`.
#[derive(Clone)]
struct Flow {
    partition: Partition,
    steps: Vec<Step>,
    inputs: Vec<Vec<Source>>,
}

impl Flow {
    /// Whether it only reads, so that its sources can stand for it.
    fn is_bare(&self) -> bool {
        self.steps.len() == 1
    }
}

struct Fuser<'a> {
    catalog: &'a Catalog,
    max_steps: usize,
    segments: Vec<Segment>,
    /// With how many readers each has left.
    flows: HashMap<Partition, (Flow, usize)>,
}

impl Fuser<'_> {
    /// Makes the flow of a partition from those of its dependencies.
    fn provide(&mut self, Need { partition, readers, origin }: Need) {
        let to_cache = self.catalog.cache_block(partition).filter(|_| !matches!(origin, Origin::Cached(_)));
        let mut flow = match origin {
            Origin::Cached(block) => self.read(partition, vec![Source::Cached(block)]),
            Origin::Shuffled { storage, maps } => {
                self.read(partition, vec![Source::Shuffle { storage, maps, bucket: partition.index }])
            }
            Origin::Computed(parents) => self.compute(partition, &parents),
        };
        if let Some(block) = to_cache {
            flow = self.cut(flow, Sink::Cache(block, self.catalog.lineage[partition.rdd].level));
        } else if readers > 1 && !(flow.is_bare() && flow.inputs[0].len() == 1) {
            // A copy for each reader would double the work at every diamond.
            flow = self.cut(flow, Sink::Temporary);
        }
        self.flows.insert(partition, (flow, readers));
    }

    fn compute(&mut self, partition: Partition, parents: &[Partition]) -> Flow {
        match (self.catalog.lineage[partition.rdd].rdd.compute(partition.index), parents) {
            (Compute::Read(place), _) => self.read(partition, vec![Source::Split(place.clone())]),
            (Compute::Replay(batches), _) => self.read(partition, vec![Source::Parallelized(batches.to_vec())]),
            (Compute::Concatenate, &[only]) => Flow { partition, ..self.take(only) },
            (Compute::Concatenate, _) => {
                let sources = parents.iter().flat_map(|&parent| self.take_sources(parent)).collect();
                self.read(partition, sources)
            }
            (Compute::Apply(closure), _) => {
                let mut flow = self.take(parents[0]);
                // There has to be room for this step and for a last one.
                if flow.steps.len() + 2 > self.max_steps {
                    flow = self.cut(flow, Sink::Temporary);
                }
                flow.steps.push(Step { closure, partition: partition.index });
                flow.inputs.extend(parents[1..].iter().map(|&side| self.take_sources(side)));
                Flow { partition, ..flow }
            }
        }
    }

    fn read(&self, partition: Partition, sources: Vec<Source>) -> Flow {
        let first = Step { closure: self.codec(partition).read, partition: partition.index };
        Flow { partition, steps: vec![first], inputs: vec![sources] }
    }

    /// Ends a loop in a block, and starts one that reads the block.
    fn cut(&mut self, flow: Flow, sink: Sink) -> Flow {
        let partition = flow.partition;
        self.end(flow, self.codec(partition).write, sink);
        self.read(partition, vec![Source::Segment(self.segments.len() - 1)])
    }

    fn end(&mut self, Flow { partition, mut steps, inputs }: Flow, last: Closure, sink: Sink) {
        steps.push(Step { closure: last, partition: partition.index });
        let is_borrowed = self.catalog.lineage[partition.rdd].as_ref().is_borrowed;
        self.segments.push(Segment { steps, inputs, sink, is_recovery: false, is_borrowed });
    }

    fn take(&mut self, partition: Partition) -> Flow {
        let (flow, readers) = self.flows.remove(&partition).expect("parents are provided before their children");
        if readers > 1 {
            self.flows.insert(partition, (flow.clone(), readers - 1));
        }
        flow
    }

    /// A partition as an input. A loop pushes its records, so one that is to be pulled from has to end in a block.
    fn take_sources(&mut self, partition: Partition) -> Vec<Source> {
        let mut flow = self.take(partition);
        if !flow.is_bare() {
            flow = self.cut(flow, Sink::Temporary);
        }
        flow.inputs.swap_remove(0)
    }

    fn codec(&self, partition: Partition) -> Codec {
        self.catalog.lineage[partition.rdd].as_ref().codec
    }
}
