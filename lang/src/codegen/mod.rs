//! IR to machine code, with Cranelift. This is the only evaluator, on the driver and on workers.
//!
//! Optimization happens on the way: calls are inlined as they are emitted, and closures, `var`s and the results of
//! `split` and `map` stay symbolic until something needs them in memory (see [`value`]).

mod calls;
mod columns;
mod counted;
mod emitter;
mod facts;
mod flow;
mod jit;
mod lanes;
mod loops;
mod memory;
mod scalar;
mod select;
mod shortcuts;
mod split;
mod tabulate;
mod value;

use std::sync::Arc;

use cranelift_codegen::ir::Value;

pub(crate) use self::jit::MachineCode;
use self::{
    emitter::Emitter,
    value::{Demands, Val},
};
use crate::{
    fault::Fault,
    ir::{Kind, Optimization, Type},
    runtime::{Entry, KnownClosure},
};

/// Demands settle in two or three passes. After this many, nothing is kept symbolic that could make another.
const MAX_PASSES: usize = 8;

pub(crate) fn compile_function(entry: Arc<Entry>) -> Result<MachineCode, Fault> {
    compile(entry.program().optimization, |emitter, closure, io| emitter.function(&entry, closure, io))
}

/// One function that calls each step with the result of the one before. Its words are, for each step, the address
/// of the closure and the index of the partition. The code is quickest for vectors of `vector_length`.
pub(crate) fn compile_pipeline(steps: &[KnownClosure], vector_length: Option<usize>) -> Result<MachineCode, Fault> {
    let int = Type::new(Kind::Int);
    compile(steps[0].entry.program().optimization, |emitter, _, io| {
        emitter.vector_length = vector_length;
        let mut feed = Val::unit();
        for (index, step) in steps.iter().enumerate() {
            let (address, partition) = (emitter.load(io, index * 2, int), emitter.load(io, index * 2 + 1, int));
            let closure = emitter.open_closure(address.word(), step);
            let flow = emitter.apply(closure, vec![feed, partition], step.entry.function.result(), index as u64, false);
            feed = emitter.join(flow, step.entry.function.result())?;
        }
        Some(feed)
    })
}

/// Emits `body` again until it has made no new demand, and compiles that. `body` gets the context and the words of
/// the call, and gives the result unless it never returns.
fn compile(
    optimization: Optimization,
    body: impl Fn(&mut Emitter, Value, Value) -> Option<Val>,
) -> Result<MachineCode, Fault> {
    let mut demands = Demands::default();
    for pass in 1.. {
        demands.start_pass(optimization == Optimization::On && pass < MAX_PASSES);
        let (function, kept) = Emitter::emit(optimization, &mut demands, &body)?;
        if !demands.changed() {
            return MachineCode::new(function, kept);
        }
    }
    unreachable!("the last pass makes no demands")
}
