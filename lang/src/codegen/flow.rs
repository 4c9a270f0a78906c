//! Walks the nodes of a function, and emits its control flow.

use std::{collections::HashMap, mem, rc::Rc};

use cranelift_codegen::ir::{Block, InstBuilder, Value, types};

use super::{
    emitter::Emitter,
    value::{Site, Val, word_types},
};
use crate::{
    ir::{Kind, MemoryOp, Node, NodeId, Op, ScalarOp, Type},
    runtime::{Entry, routines::Problem},
};

/// How control leaves an expression.
pub(super) enum Flow {
    /// With this value, at the end of the current block.
    Value(Val),
    /// Through any of these empty blocks, each with its own value. They are not joined until a single value is
    /// needed, so a lone exit keeps its value symbolic, and a constant condition goes straight to its branch.
    Exits(Vec<(Block, Val)>),
}

impl Flow {
    pub const NEVER: Self = Self::Exits(Vec::new());
}

/// One function whose body is being emitted, possibly inside another.
pub(super) struct Frame<'f> {
    entry: &'f Entry,
    site: Site,
    locals: HashMap<u32, Val>,
    labels: Vec<Label>,
}

struct Label {
    name: u32,
    in_tail_position: bool,
    exits: Vec<(Block, Val)>,
}

impl<'f> Frame<'f> {
    /// `locals` are the captures and then the arguments.
    pub fn new(entry: &'f Entry, site: Site, locals: Vec<Val>) -> Self {
        Self { entry, site, locals: (0..).zip(locals).collect(), labels: Vec::new() }
    }

    pub fn node(&self, id: NodeId) -> &'f Node {
        self.entry.function.node(id)
    }

    /// The value of a node that just names a local.
    pub fn local(&self, id: NodeId) -> Option<&Val> {
        if let Op::Local(local) = self.node(id).op { self.locals.get(&local) } else { None }
    }
}

impl Emitter<'_> {
    /// `tail` says that the function that is being compiled returns this node's value.
    pub fn flow(&mut self, frame: &mut Frame, id: NodeId, tail: bool) -> Flow {
        let node = frame.node(id);
        let outer_span = self.span;
        self.span = node.span.or(outer_span);
        let flow = self.control_flow(frame, id, tail).unwrap_or(Flow::NEVER);
        self.span = outer_span;
        flow
    }

    /// The value of a node, unless control never gets past it.
    pub fn value(&mut self, frame: &mut Frame, id: NodeId) -> Option<Val> {
        let flow = self.flow(frame, id, false);
        self.join(flow, frame.node(id).ty)
    }

    fn control_flow(&mut self, frame: &mut Frame, id: NodeId, tail: bool) -> Option<Flow> {
        let node = frame.node(id);
        Some(match (&node.op, node.args.as_slice()) {
            (Op::Sequence, [statements @ .., last]) => {
                for &statement in statements {
                    self.discard(frame, statement)?;
                }
                self.flow(frame, *last, tail)
            }
            (Op::If, &[condition, then, otherwise]) if self.is_selection(frame, [condition, then, otherwise]) => {
                let condition = self.value(frame, condition)?.word();
                self.assign_if(frame, then, condition, true);
                self.assign_if(frame, otherwise, condition, false);
                Flow::Value(Val::unit())
            }
            (Op::If, &[condition, then, otherwise]) => {
                let mut exits = Vec::new();
                for (block, branch) in self.branch(frame, condition).into_iter().zip([then, otherwise]) {
                    let Some(block) = block else { continue };
                    self.enter(block);
                    let flow = self.flow(frame, branch, tail);
                    exits.extend(self.exits(flow));
                }
                Flow::Exits(exits)
            }
            (&Op::Block(name), &[body]) => {
                frame.labels.push(Label { name, in_tail_position: tail, exits: Vec::new() });
                let flow = self.flow(frame, body, tail);
                let mut exits = frame.labels.pop()?.exits;
                exits.extend(self.exits(flow));
                Flow::Exits(exits)
            }
            (&Op::Break(name), &[value]) => {
                let label = frame.labels.iter().rposition(|label| label.name == name)?;
                let flow = self.flow(frame, value, frame.labels[label].in_tail_position);
                frame.labels[label].exits.extend(self.exits(flow));
                Flow::NEVER
            }
            (Op::Loop, &[body]) => {
                if !self.counted_while(frame, body) {
                    self.repeat(frame, body);
                }
                Flow::NEVER
            }
            (Op::Catch, &[body, handler]) => self.catch(frame, body, handler),
            (Op::Rarely, &[body]) => self.rarely(|emitter| emitter.flow(frame, body, tail)),
            (Op::Diverge, &[body]) => self.rarely(|emitter| {
                if emitter.discard(frame, body).is_some() {
                    emitter.fail(Problem::Unreachable, &[]);
                }
                Flow::NEVER
            }),
            (Op::Memory(MemoryOp::ArrayOf), items) => Flow::Value(self.array_of(frame, items, node.ty.item()?)?),
            _ => {
                let args = node.args.iter().map(|&arg| self.value(frame, arg)).collect::<Option<_>>()?;
                self.operation(frame, id, args, tail)
            }
        })
    }

    /// A node whose arguments have been evaluated.
    fn operation(&mut self, frame: &mut Frame, id: NodeId, mut args: Vec<Val>, tail: bool) -> Flow {
        let (node, entry) = (frame.node(id), frame.entry);
        let site = rapidhash::v3::rapidhash_v3(bytemuck::cast_slice(&[frame.site, u64::from(id)]));
        let first_type = || entry.function.node(node.args[0]).ty;
        Flow::Value(match &node.op {
            Op::Integer(value) if node.ty.kind == Kind::Bool => self.boolean(*value != 0),
            Op::Integer(value) => Val::Word(self.int(*value)),
            Op::Double(value) => Val::Word(self.builder.ins().f64const(*value)),
            Op::String(text) => {
                let words = [self.int(text.as_ptr() as i64), self.int(text.len() as i64)];
                self.literals.insert(words[0], text.clone());
                Val::of_words(&words)
            }
            Op::Zero => self.zero(node.ty),
            Op::Local(local) => self.kept_out_of_loops(frame.locals[local].clone(), node.ty),
            Op::Let(local) => {
                frame.locals.insert(*local, args.remove(0));
                Val::unit()
            }
            Op::Record => Val::Parts(args.into()),
            Op::Field(index) => self.kept_out_of_loops(args[0].parts()[*index as usize].clone(), node.ty),
            Op::Closure(function) => Val::Closure(entry.sibling(*function), Rc::from(args)),
            Op::Apart => self.set_apart(args.remove(0), node.ty),
            Op::Call(function) => return self.call(entry.sibling(*function), args, site, tail),
            Op::Apply => return self.apply(args.remove(0), args, node.ty, site, tail),
            Op::Builtin(name, item) => return self.builtin(name, *item, &args, node.ty, site),
            Op::Memory(op) => self.memory(*op, &args, node.args.first().map(|_| first_type()), node.ty, site),
            Op::Scalar(op) => Val::Word(self.scalar(*op, &args, first_type(), node.ty)),
            _ => unreachable!("the verifier checked the arguments of control flow"),
        })
    }

    /// Stores each item as soon as it is known. Allocating registers for thousands at once would take quadratic time.
    fn array_of(&mut self, frame: &mut Frame, items: &[NodeId], item: Type) -> Option<Val> {
        let length = self.int(items.len() as i64);
        let array = self.new_array(item, length);
        for (position, &id) in items.iter().enumerate() {
            let value = self.value(frame, id)?;
            self.store(array.parts()[0].word(), position * item.width(), &value);
        }
        Some(array)
    }

    /// Evaluates a node for its effects alone.
    pub fn discard(&mut self, frame: &mut Frame, id: NodeId) -> Option<()> {
        let flow = match self.flow(frame, id, false) {
            Flow::Value(_) => return Some(()),
            Flow::Exits(exits) => Flow::Exits(exits.into_iter().map(|(block, _)| (block, Val::unit())).collect()),
        };
        self.join(flow, Type::unit()).map(drop)
    }

    /// Evaluates a condition, and returns the blocks that are reached if it holds and if it does not.
    fn branch(&mut self, frame: &mut Frame, condition: NodeId) -> [Option<Block>; 2] {
        let node = frame.node(condition);
        if node.op == Op::Scalar(ScalarOp::Not) {
            let [then, otherwise] = self.branch(frame, node.args[0]);
            return [otherwise, then];
        }
        let mut targets = [None; 2];
        match self.flow(frame, condition, false) {
            Flow::Value(value) => self.branch_on(value.word(), &mut targets),
            Flow::Exits(exits) => {
                for (block, value) in exits {
                    self.builder.switch_to_block(block);
                    self.branch_on(value.word(), &mut targets);
                }
            }
        }
        targets
    }

    fn branch_on(&mut self, condition: Value, targets: &mut [Option<Block>; 2]) {
        let known = self.constant(condition);
        let mut target = |holds: bool| *targets[usize::from(!holds)].get_or_insert_with(|| self.new_block());
        if let Some(known) = known {
            let only = target(known != 0);
            self.jump(only, &[]);
        } else {
            let (then, otherwise) = (target(true), target(false));
            self.branch_to(condition, then, otherwise);
        }
    }

    fn repeat(&mut self, frame: &mut Frame, body: NodeId) {
        let header = self.new_block();
        self.open_loop(header, &[]);
        if self.discard(frame, body).is_some() {
            self.safepoint();
            self.jump(header, &[]);
        }
        self.close_loop();
        self.builder.seal_block(header);
    }

    fn catch(&mut self, frame: &mut Frame, body: NodeId, handler: NodeId) -> Flow {
        self.tally.branches += 1;
        self.open_handler();
        // A call that jumped back to the start from in here would leave the handler behind.
        let restart = self.restart.take();
        let flow = self.flow(frame, body, false);
        self.restart = restart;
        let mut exits = self.exits(flow);
        if self.enter_handler() {
            let flow = self.rarely(|emitter| emitter.flow(frame, handler, false));
            exits.extend(self.exits(flow));
        }
        Flow::Exits(exits)
    }

    pub fn rarely(&mut self, emit: impl FnOnce(&mut Self) -> Flow) -> Flow {
        let layout = &self.builder.func.layout;
        let untouched = self.builder.current_block().filter(|&block| layout.first_inst(block).is_none());
        if let Some(block) = untouched.filter(|_| layout.entry_block().is_some()) {
            self.builder.set_cold_block(block);
        }
        let was_cold = mem::replace(&mut self.cold, true);
        let flow = emit(self);
        self.cold = was_cold;
        flow
    }

    /// Ends the current block if control is still in it.
    pub fn exits(&mut self, flow: Flow) -> Vec<(Block, Val)> {
        match flow {
            Flow::Exits(exits) => exits,
            Flow::Value(value) => {
                let exit = self.new_block();
                if self.builder.current_block().is_some_and(|block| self.builder.func.layout.is_cold(block)) {
                    self.builder.set_cold_block(exit);
                }
                self.jump(exit, &[]);
                self.builder.seal_block(exit);
                vec![(exit, value)]
            }
        }
    }

    /// Brings control together in one block, with one value.
    pub fn join(&mut self, flow: Flow, ty: Type) -> Option<Val> {
        let mut exits = match flow {
            Flow::Value(value) => return Some(value),
            Flow::Exits(exits) => exits,
        };
        if exits.len() <= 1 {
            let (block, value) = exits.pop()?;
            self.builder.switch_to_block(block);
            return Some(value);
        }
        let joined = self.new_block();
        for (block, value) in exits {
            self.builder.switch_to_block(block);
            let words = self.words(&value);
            self.jump(joined, &words);
        }
        let value = self.block_parameters(joined, ty);
        self.enter(joined);
        Some(value)
    }

    pub fn block_parameters(&mut self, block: Block, ty: Type) -> Val {
        Val::assemble(ty, &mut word_types(ty).map(|word_type| self.builder.append_block_param(block, word_type)))
    }

    /// Gives `false` unless `condition` holds, and otherwise what `rest` gives.
    pub fn and_then(&mut self, condition: Value, rest: impl FnOnce(&mut Self) -> Flow) -> Flow {
        let no = Val::Word(self.builder.ins().iconst(types::I8, 0));
        let (then, otherwise) = (self.new_block(), self.new_block());
        self.branch_to(condition, then, otherwise);
        self.builder.seal_block(otherwise);
        self.enter(then);
        let flow = rest(self);
        let mut exits = self.exits(flow);
        exits.push((otherwise, no));
        Flow::Exits(exits)
    }
}
