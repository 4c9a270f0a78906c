//! The state of emitting one function: blocks, calls into Rust, and the paths that failures take.

use std::{
    collections::{HashMap, HashSet},
    mem::offset_of,
    sync::Arc,
};

use cranelift_codegen::ir::{
    Block, BlockArg, Function, InstBuilder, InstructionData, MemFlagsData, SigRef, StackSlot, StackSlotData,
    StackSlotKind, UserFuncName, Value,
    condcodes::{CondCode, IntCC},
    types,
};
use cranelift_frontend::{FunctionBuilder, FunctionBuilderContext};

use super::{
    counted::Counting,
    jit::{self, Kept},
    loops::OpenLoop,
    value::{Demands, Val},
};
use crate::{
    fault::Fault,
    ir::Optimization,
    runtime::{
        Control, Entry,
        abi::Routine,
        routines::{self, FailureSite, Problem},
    },
    source::Span,
};

pub(super) const MEMORY: MemFlagsData = MemFlagsData::trusted();

pub(super) struct Emitter<'a> {
    pub builder: FunctionBuilder<'a>,
    pub optimization: Optimization,
    pub demands: &'a mut Demands,
    pub control: Value,
    /// The innermost expression of the user's that is being emitted.
    pub span: Option<Span>,
    /// Whether the code that is being emitted is seldom run.
    pub cold: bool,
    /// The loops around the code that is being emitted, from the outermost.
    pub loops: Vec<OpenLoop>,
    pub counting: Option<Counting>,
    /// Indexes, each with a length that it is known to be in the bounds of.
    pub in_bounds: Vec<(Value, Value)>,
    /// The lengths that were taken of arrays whose items have a size.
    pub array_lengths: Vec<Value>,
    /// The cells that this function has made, which are neither unset nor read-only.
    pub own_cells: HashSet<Value>,
    pub tally: Tally,
    /// How long arrays of `Double`s are expected to be.
    pub vector_length: Option<usize>,
    pub inline_depth: usize,
    pub inlined_nodes: usize,
    pub search_sites: usize,
    /// The text of each string constant, by the value that is its address.
    pub literals: HashMap<Value, Arc<str>>,
    /// The function that is being compiled, and the block that a call to it in tail position jumps to.
    pub restart: Option<(Arc<Entry>, Block)>,
    /// The innermost handler is the last.
    handlers: Vec<Handler>,
    /// The words of outgoing calls.
    io: StackSlot,
    routine_signature: SigRef,
    trampoline: (SigRef, usize),
    pub kept: Kept,
}

/// How much of each kind has been emitted. The difference between two tallies describes the code between them.
#[derive(Clone, Copy, Default)]
pub(super) struct Tally {
    /// Loops, and calls that are not rare.
    pub detours: usize,
    /// Branches, other than those to a failure.
    pub branches: usize,
    /// Stores that loads could see, and calls that might make them.
    pub writes: usize,
    /// Allocations, and calls of built-ins that might make them.
    pub allocations: usize,
    /// Uses of cells.
    pub variables: usize,
    /// Operations on `Double`s.
    pub doubles: usize,
}

/// Where failures go. Blocks are made when they are first needed.
#[derive(Default)]
struct Handler {
    /// Finds a site and its details in the outgoing words, makes the fault pending, and goes on to `landing`.
    raise: Option<Block>,
    landing: Option<Block>,
}

impl Emitter<'_> {
    /// Wraps `body` in a function with the signature of a routine.
    pub fn emit(
        optimization: Optimization,
        demands: &mut Demands,
        body: impl Fn(&mut Emitter, Value, Value) -> Option<Val>,
    ) -> Result<(Function, Kept), Fault> {
        let isa = jit::isa()?;
        let mut function = Function::with_name_signature(UserFuncName::default(), jit::routine_signature(&isa));
        let mut context = FunctionBuilderContext::new();
        let mut builder = FunctionBuilder::new(&mut function, &mut context);
        let start = builder.create_block();
        builder.append_block_params_for_function_params(start);
        builder.switch_to_block(start);
        builder.seal_block(start);
        let &[control, closure, io] = builder.block_params(start) else { unreachable!("a routine has three") };
        let trampoline_signature = builder.import_signature(jit::trampoline_signature());
        let mut emitter = Emitter {
            io: builder.create_sized_stack_slot(StackSlotData::new(StackSlotKind::ExplicitSlot, 0, 3)),
            routine_signature: builder.import_signature(jit::routine_signature(&isa)),
            trampoline: (trampoline_signature, jit::trampoline()?),
            builder,
            optimization,
            demands,
            control,
            span: None,
            cold: false,
            loops: Vec::new(),
            counting: None,
            in_bounds: Vec::new(),
            array_lengths: Vec::new(),
            own_cells: HashSet::new(),
            tally: Tally::default(),
            vector_length: None,
            inline_depth: 0,
            inlined_nodes: 0,
            search_sites: 0,
            literals: HashMap::new(),
            restart: None,
            handlers: Vec::new(),
            kept: Kept::default(),
        };

        emitter.open_handler();
        if let Some(result) = body(&mut emitter, closure, io) {
            emitter.store(io, 0, &result);
            emitter.return_status(0);
        }
        if emitter.enter_handler() {
            emitter.return_status(1);
        }
        let Emitter { mut builder, kept, .. } = emitter;
        builder.seal_all_blocks();
        builder.finalize(isa.frontend_config());
        Ok((function, kept))
    }

    fn return_status(&mut self, status: i64) {
        let status = self.builder.ins().iconst(types::I8, status);
        self.builder.ins().return_(&[status]);
    }

    pub fn int(&mut self, value: i64) -> Value {
        self.builder.ins().iconst(types::I64, value)
    }

    pub fn address_of<T>(&mut self, target: &T) -> Value {
        self.int(std::ptr::from_ref(target) as i64)
    }

    /// Whether the code that is being emitted is worth more time to compile.
    pub fn is_hot(&self) -> bool {
        self.optimization == Optimization::On && !self.cold && !self.loops.is_empty()
    }

    pub fn load_control(&mut self, offset: usize) -> Value {
        self.builder.ins().load(types::I64, MEMORY, self.control, offset as i32)
    }

    pub fn new_block(&mut self) -> Block {
        let block = self.builder.create_block();
        if self.cold {
            self.builder.set_cold_block(block);
        }
        block
    }

    fn new_cold_block(&mut self) -> Block {
        let block = self.builder.create_block();
        self.builder.set_cold_block(block);
        block
    }

    /// Goes on in a block to which every jump has been emitted.
    pub fn enter(&mut self, block: Block) {
        self.builder.switch_to_block(block);
        self.builder.seal_block(block);
    }

    pub fn jump(&mut self, block: Block, args: &[Value]) {
        let args: Vec<BlockArg> = args.iter().map(|&arg| arg.into()).collect();
        self.builder.ins().jump(block, &args);
    }

    /// Cranelift lays out the second target of a branch first, and judges from the layout what is inside a loop. So
    /// that must be `then`, which is the body if this is the test of a loop.
    pub fn branch_to(&mut self, condition: Value, then: Block, otherwise: Block) {
        self.tally.branches += 1;
        let dfg = &self.builder.func.dfg;
        let fails = match dfg.value_def(condition).inst().map(|inst| dfg.insts[inst]) {
            Some(InstructionData::IntCompare { cond, args, .. }) => {
                self.builder.ins().icmp(cond.complement(), args[0], args[1])
            }
            Some(InstructionData::FloatCompare { .. }) => {
                self.builder.ins().brif(condition, then, &[], otherwise, &[]);
                return;
            }
            _ => self.builder.ins().icmp_imm_s(IntCC::Equal, condition, 0),
        };
        self.builder.ins().brif(fails, otherwise, &[], then, &[]);
    }

    /// Emits `detour` out of line, for when `condition` is not zero. It gets the block to come back to, and must
    /// end its own.
    pub fn detour_if(&mut self, condition: Value, detour: impl FnOnce(&mut Self, Block)) {
        if self.constant(condition) == Some(0) {
            return;
        }
        let (aside, next) = (self.new_cold_block(), self.new_block());
        self.builder.ins().brif(condition, aside, &[], next, &[]);
        self.enter(aside);
        let was_cold = std::mem::replace(&mut self.cold, true);
        detour(self, next);
        self.cold = was_cold;
        self.enter(next);
    }

    pub fn fail_if(&mut self, condition: Value, problem: Problem, details: &[Value]) {
        self.detour_if(condition, |emitter, _| emitter.fail(problem, details));
    }

    /// Ends the current block with a failure.
    pub fn fail(&mut self, problem: Problem, details: &[Value]) {
        if matches!(problem, Problem::Inherited) && self.span.is_none() {
            let landing = self.landing();
            return self.jump(landing, &[]);
        }
        let site = Box::pin(FailureSite { problem, span: self.span });
        // Through memory, as parameters of one block would tie the registers of every loop to each other.
        let words = [&[self.address_of::<FailureSite>(&site)], details].concat();
        self.outgoing(&words, 3);
        self.kept.sites.push(site);
        let raise = self.handler().raise.unwrap_or_else(|| self.new_cold_block());
        self.handler().raise = Some(raise);
        self.jump(raise, &[]);
    }

    fn handler(&mut self) -> &mut Handler {
        self.handlers.last_mut().expect("a function has a handler of its own")
    }

    fn landing(&mut self) -> Block {
        let landing = self.handler().landing.unwrap_or_else(|| self.new_cold_block());
        *self.handler().landing.insert(landing)
    }

    /// Sends failures to a new handler, until `enter_handler`.
    pub fn open_handler(&mut self) {
        self.handlers.push(Handler::default());
    }

    /// Goes on where failures land, with their fault pending. Returns false if nothing could fail.
    pub fn enter_handler(&mut self) -> bool {
        if let Some(raise) = self.handler().raise {
            self.enter(raise);
            let (callee, io) = (self.routine(routines::raise), self.outgoing(&[], 3));
            self.builder.ins().call_indirect(self.routine_signature, callee, &[self.control, io, io]);
            let landing = self.landing();
            self.jump(landing, &[]);
        }
        let landing = self.handlers.pop().and_then(|handler| handler.landing);
        landing.map(|landing| self.enter(landing)).is_some()
    }

    pub fn routine(&mut self, routine: Routine) -> Value {
        self.int(routine as usize as i64)
    }

    /// Writes the arguments of a call, and returns the address of words that have room for its result too.
    pub fn outgoing(&mut self, arguments: &[Value], result_words: usize) -> Value {
        let size = &mut self.builder.func.sized_stack_slots[self.io].size;
        *size = (*size).max(arguments.len().max(result_words) as u32 * 8);
        let io = self.builder.ins().stack_addr(types::I64, self.io, 0);
        self.store_words(io, 0, arguments);
        io
    }

    /// Calls a routine or a generated function, and fails if it does.
    pub fn invoke(&mut self, callee: Value, context: Value, io: Value) {
        self.tally.writes += 1;
        self.tally.detours += usize::from(!self.cold);
        self.invoke_unseen(callee, context, io);
    }

    /// The same for a routine that writes nothing which the program has read.
    pub fn invoke_unseen(&mut self, callee: Value, context: Value, io: Value) {
        let status = if self.cold && !self.loops.is_empty() {
            self.call_aside(callee, context, io)
        } else {
            let call = self.builder.ins().call_indirect(self.routine_signature, callee, &[self.control, context, io]);
            self.builder.inst_results(call)[0]
        };
        self.fail_if(status, Problem::Inherited, &[]);
    }

    /// Calls through [`jit::trampoline`], and gives the status.
    fn call_aside(&mut self, callee: Value, context: Value, io: Value) -> Value {
        let (signature, address) = self.trampoline;
        let trampoline = self.int(address as i64);
        self.builder.ins().call_indirect(signature, trampoline, &[self.control, context, io, callee]);
        self.load_control(offset_of!(Control, status_aside))
    }

    /// Lets the collector run, and stops if the code was interrupted.
    pub fn safepoint(&mut self) {
        const { assert!(offset_of!(Control, safepoint_requested) == 0) };
        let requested = self.builder.ins().atomic_load(types::I64, MEMORY, self.control);
        self.detour_if(requested, |emitter, next| {
            let routine = emitter.routine(routines::safepoint);
            let (failed, landing) = (emitter.call_aside(routine, emitter.control, emitter.control), emitter.landing());
            emitter.builder.ins().brif(failed, landing, &[], next, &[]);
        });
    }
}
