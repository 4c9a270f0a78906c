//! `while (i < n) { …; i += 1 }` with a short body, as two loops.
//!
//! The first does several rounds at a time, and checks no bounds of the arrays that `i` indexes: it stops early enough
//! for the shortest of them. The second is the loop as it was written. It does the rounds that are left, and fails
//! where the program should.

use cranelift_codegen::ir::{InstBuilder, Value, condcodes::IntCC, types};
use cranelift_frontend::Variable;

use super::{emitter::Emitter, flow::Frame, value::Val};
use crate::ir::{Comparison, MemoryOp, NodeId, Op, Optimization, ScalarOp};

const ROUNDS_AT_ONCE: i64 = 2;
/// A longer body gains little, and would take long to compile three times.
const MAX_BODY_NODES: usize = 64;

/// What is known inside the first loop.
pub(super) struct Counting {
    /// Not negative, and below the limit.
    index: Value,
    /// Values with lower numbers were made before the loop.
    first_value: usize,
    /// The limit is the least of these.
    lengths: Vec<Value>,
}

struct CountedLoop<'f> {
    counter: Variable,
    bound: NodeId,
    /// All but the last, which counts.
    statements: &'f [NodeId],
}

impl Emitter<'_> {
    /// Emits the first loop, if the `round` of a `Loop` has that form.
    pub fn run_ahead(&mut self, frame: &mut Frame, round: NodeId) -> Option<()> {
        let is_hot = self.optimization == Optimization::On && !self.cold && !self.loops.is_empty();
        let Some(CountedLoop { counter, bound, statements }) = counted_loop(frame, round).filter(|_| is_hot) else {
            return Some(());
        };
        let bound = self.value(frame, bound)?.word();
        // The limit is worked out last, when the lengths are known.
        let [before, entrance, header, body, after] = [(); 5].map(|()| self.new_block());
        self.jump(before, &[]);
        self.builder.seal_block(before);
        let first_value = self.builder.func.dfg.num_values();
        let limit = self.builder.append_block_param(entrance, types::I64);
        self.builder.switch_to_block(entrance);
        self.open_loop(header, &[]);
        let index = self.builder.use_var(counter);
        let has_room = self.builder.ins().icmp(IntCC::UnsignedLessThan, index, limit);
        self.branch_to(has_room, body, after);
        self.enter(body);
        self.counting = Some(Counting { index, first_value, lengths: Vec::new() });
        for round in 1..=ROUNDS_AT_ONCE {
            statements.iter().try_for_each(|&statement| self.discard(frame, statement)).expect("it has no jumps");
            let next = self.builder.ins().iadd_imm_s(index, round);
            self.builder.def_var(counter, next);
            self.counting.as_mut()?.index = next;
        }
        let Counting { lengths, .. } = self.counting.take()?;
        self.safepoint();
        self.jump(header, &[]);
        self.loops.pop();

        self.builder.switch_to_block(before);
        let least = lengths.into_iter().fold(bound, |least, length| self.builder.ins().smin(least, length));
        let spare = self.int(ROUNDS_AT_ONCE - 1);
        let least = self.builder.ins().smax(least, spare);
        let limit = self.builder.ins().isub(least, spare);
        self.jump(entrance, &[limit]);
        self.builder.seal_block(entrance);
        self.builder.seal_block(header);
        self.enter(after);
        Some(())
    }

    /// Whether the loop that is being emitted will see to it that `index` is below `length`.
    pub fn is_counted_below(&mut self, index: Value, length: Value) -> bool {
        let dfg = &self.builder.func.dfg;
        let (index, length) = (dfg.resolve_aliases(index), dfg.resolve_aliases(length));
        let Some(counting) = &mut self.counting else { return false };
        let is_counted = index == counting.index && (length.as_u32() as usize) < counting.first_value;
        if is_counted && !counting.lengths.contains(&length) {
            counting.lengths.push(length);
        }
        is_counted
    }
}

fn counted_loop<'f>(frame: &Frame<'f>, round: NodeId) -> Option<CountedLoop<'f>> {
    let parts = |id: NodeId| (&frame.node(id).op, frame.node(id).args.as_slice());
    let register = |cell: NodeId| match frame.local(cell) {
        Some(Val::Cell(_, variables)) => variables.first().copied(),
        _ => None,
    };
    let loaded = |id: NodeId| if let (Op::Memory(MemoryOp::Load), &[cell]) = parts(id) { register(cell) } else { None };

    let (Op::If, &[condition, body, _]) = parts(round) else { return None };
    let (Op::Scalar(ScalarOp::Compare(Comparison::Less)), &[count, bound]) = parts(condition) else { return None };
    let (Op::Sequence, [statements @ .., last]) = parts(body) else { return None };
    let (Op::Memory(MemoryOp::Store), &[cell, sum]) = parts(*last) else { return None };
    let (Op::Scalar(ScalarOp::Add | ScalarOp::WrappingAdd), &[old, step]) = parts(sum) else { return None };
    let counter = loaded(count)?;
    if (register(cell), loaded(old), &frame.node(step).op) != (Some(counter), Some(counter), &Op::Integer(1)) {
        return None;
    }

    let is_fixed =
        |id| matches!(parts(id).0, Op::Local(_) | Op::Integer(_) | Op::Field(_) | Op::Memory(MemoryOp::Length));
    let is_straight = |id| match parts(id) {
        (Op::Memory(MemoryOp::Store), &[cell, _]) => register(cell).is_some_and(|other| other != counter),
        (Op::Memory(op), _) => matches!(op, MemoryOp::Get | MemoryOp::Set | MemoryOp::Load | MemoryOp::Length),
        (Op::Sequence | Op::Let(_) | Op::Record | Op::Double(_) | Op::Scalar(_), _) => true,
        _ => is_fixed(id),
    };
    let is_counted = all_nodes(frame, &[bound], is_fixed) && all_nodes(frame, statements, is_straight);
    is_counted.then_some(CountedLoop { counter, bound, statements })
}

/// Whether the trees have few nodes, and `test` holds for each.
fn all_nodes(frame: &Frame, roots: &[NodeId], test: impl Fn(NodeId) -> bool) -> bool {
    let mut pending = roots.to_vec();
    for _ in 0..MAX_BODY_NODES {
        match pending.pop() {
            Some(id) if test(id) => pending.extend(&frame.node(id).args),
            rejected => return rejected.is_none(),
        }
    }
    false
}
