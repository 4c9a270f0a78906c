//! Runs the steps of a task as one fused loop.

use std::{
    collections::HashMap,
    sync::{Arc, Mutex, OnceLock, PoisonError},
};

use super::{
    Host, Interrupt, KnownClosure, LoadedClosure, Machine, Program, machine::TaskState, pages::KeptPages, pile::Piles,
};
use crate::{
    codegen::{self, MachineCode},
    fault::Fault,
    host::{AccumulatorUpdate, TaskIo},
    ir::{FunctionId, Kind, Type},
};

/// The most steps in one loop, both ends included. A longer chain would compile slowly, and must be cut.
pub const MAX_STEPS: usize = 24;
const MAX_CACHED_LOOPS: usize = 256;

/// A closure that takes the feed of records from the step before, and a partition's index, and gives a feed.
/// The first step takes `Unit` instead, and the last gives it.
pub struct Step {
    pub closure: Arc<LoadedClosure>,
    pub partition: usize,
}

/// The loops that a worker has compiled. They are known by their functions and not by captured values, so an
/// iterative job compiles nothing after its first round.
#[derive(Default)]
pub struct Pipelines(Mutex<HashMap<LoopKey, Arc<FusedLoop>>>);

#[derive(PartialEq, Eq, Hash)]
struct LoopKey {
    /// The identity of the function of each known closure, in pre-order.
    functions: Vec<Option<(u64, FunctionId)>>,
    vector_length: Option<usize>,
}

struct FusedLoop {
    steps: Vec<KnownClosure>,
    vector_length: Option<usize>,
    code: OnceLock<Result<MachineCode, Fault>>,
    /// The code points into them.
    _programs: Vec<Arc<Program>>,
}

impl Pipelines {
    /// Runs the loop to its end on this thread, and returns what it added to accumulators.
    pub fn run(
        &self,
        steps: &[Step],
        io: &mut dyn TaskIo,
        interrupt: &Interrupt,
    ) -> Result<Vec<AccumulatorUpdate>, Fault> {
        let fused = self.find(steps);
        let code = fused.code.get_or_init(|| fused.compile()).as_ref().map_err(Fault::clone)?;
        let mut arguments: Vec<u64> =
            steps.iter().flat_map(|step| [step.closure.address, step.partition as u64]).collect();
        let task = TaskState {
            io,
            inputs: 0,
            noted: None,
            piles: Piles::default(),
            outlets: Vec::new(),
            pages: KeptPages::default(),
            steps,
            streams: HashMap::new(),
        };
        let mut machine = Machine::new(Host::Task(task), interrupt.clone());
        // SAFETY: `fused` keeps the code, which was compiled for closures over exactly these functions.
        unsafe { machine.run(code.address(), &mut arguments) }.map_err(|fault| Fault { ended_task: true, ..fault })?;
        Ok(machine.accumulators)
    }

    fn find(&self, steps: &[Step]) -> Arc<FusedLoop> {
        let vector_length = steps.iter().find_map(|step| step.closure.vector_length);
        let mut key = LoopKey { functions: Vec::new(), vector_length };
        steps.iter().for_each(|step| step.closure.known.describe(&mut key.functions));
        let mut loops = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        if loops.len() == MAX_CACHED_LOOPS && !loops.contains_key(&key) {
            loops.clear();
        }
        let new = || FusedLoop {
            steps: steps.iter().map(|step| step.closure.known.clone()).collect(),
            vector_length,
            code: OnceLock::new(),
            _programs: steps.iter().map(|step| step.closure.program.clone()).collect(),
        };
        loops.entry(key).or_insert_with(|| Arc::new(new())).clone()
    }
}

impl FusedLoop {
    fn compile(&self) -> Result<MachineCode, Fault> {
        let last_result = self.steps.iter().try_fold(Type::unit(), |feed, step| {
            let function = &step.entry.function;
            (function.params == [feed, Type::new(Kind::Int)]).then(|| function.result())
        });
        if last_result != Some(Type::unit()) || !(1..=MAX_STEPS).contains(&self.steps.len()) {
            return Err(Fault::fatal("the steps of a task do not fit together"));
        }
        codegen::compile_pipeline(&self.steps, self.vector_length)
    }
}
