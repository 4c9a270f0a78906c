//! `while (i < n) { …; i += 1 }` with a short body, as a quick loop that runs ahead of the plain one.
//!
//! The quick loop does several rounds at a time, and makes no checks of the arrays that `i` indexes: it stops early
//! enough for the shortest of them. The plain one does the rounds that are left, and fails where the program should.
//! Arithmetic on vectors of the expected length gets a third form, which is no loop at all.

use std::collections::BTreeSet;

use cranelift_codegen::ir::{Block, InstBuilder, Value, condcodes::IntCC};
use cranelift_frontend::Variable;

use super::{emitter::Emitter, flow::Frame, lanes::Lanes, value::Val};
use crate::ir::{Comparison, Kind, MemoryOp, NodeId, Op, ScalarOp, Type};

const ROUNDS_AT_ONCE: usize = 2;
/// A longer body gains little, and would take long to compile again and again.
const MAX_BODY_INSTRUCTIONS: usize = 160;

/// Emits one round, given the counter. It gives nothing if the round never ends.
pub(super) type Round<'r, 'e> = dyn FnMut(&mut Emitter<'e>, Value) -> Option<()> + 'r;

/// What is taken for granted inside a quick loop, and so must be tested before it.
pub(super) struct Counting {
    /// Not negative, and below the limit.
    pub index: Value,
    /// Values with lower numbers were made before the loop.
    first_value: usize,
    /// The limit is the least of these.
    lengths: Vec<Value>,
    not_zero: Vec<Value>,
    /// Addresses of which the second is not one word after the first.
    pub not_neighbours: BTreeSet<(Value, Value)>,
    pub lanes: Option<Lanes>,
}

impl Counting {
    pub fn is_from_before(&self, value: Value) -> bool {
        (value.as_u32() as usize) < self.first_value
    }
}

impl<'e> Emitter<'e> {
    /// Emits a `Loop` if its `body` has the counted form, and says whether it has.
    pub fn counted_while(&mut self, frame: &mut Frame, body: NodeId) -> bool {
        let Some(CountedWhile { counter, step, bound, statements, exit }) = counted_while(frame, body) else {
            return false;
        };
        let is_users = statements.iter().any(|&id| frame.node(id).span.is_some());
        let bound = self.value(frame, bound).expect("it is at hand").word();
        self.count(counter, step, bound, is_users, &mut |emitter, _| {
            statements.iter().try_for_each(|&statement| emitter.discard(frame, statement))
        });
        self.discard(frame, exit);
        true
    }

    /// Does a round for each value of `counter` below `bound`. A loop of the prelude's is made quick only if it does
    /// arithmetic on `Double`s, as compiling takes longer than most of them run.
    pub fn count(
        &mut self,
        counter: Variable,
        step: ScalarOp,
        bound: Value,
        is_users: bool,
        round: &mut Round<'_, 'e>,
    ) {
        let [before, header, body, after] = [(); 4].map(|()| self.new_block());
        let (start, outer) = (self.builder.use_var(counter), self.counting.take());
        self.jump(before, &[]);
        self.builder.seal_block(before);

        // The plain loop comes first, to see what a round is like.
        let plain = self.new_block();
        self.builder.switch_to_block(plain);
        self.open_loop(header, &[]);
        let index = self.builder.use_var(counter);
        let has_more = self.builder.ins().icmp(IntCC::SignedLessThan, index, bound);
        self.branch_to(has_more, body, after);
        self.enter(body);
        let (earlier, first_instruction) = (self.tally, self.builder.func.dfg.num_insts());
        let ends = round(self, index).is_some();
        let is_short = self.builder.func.dfg.num_insts() - first_instruction <= MAX_BODY_INSTRUCTIONS;
        let mut is_straight = is_short && self.tally.detours == earlier.detours;
        let (has_doubles, has_branches) =
            (self.tally.doubles > earlier.doubles, self.tally.branches > earlier.branches);
        if ends {
            let last = self.builder.use_var(counter);
            let is_untouched = self.are_same(last, index);
            is_straight &= is_untouched;
            let (one, int) = (self.int(1), Type::new(Kind::Int));
            let next = if is_untouched {
                self.sum(last, 1)
            } else {
                self.scalar(step, &[Val::Word(last), Val::Word(one)], int, int)
            };
            self.builder.def_var(counter, next);
            // A pass over an array ends soon enough by itself, and needs the collector only if it allocates.
            let is_brief =
                is_untouched && self.tally.detours == earlier.detours && self.tally.allocations == earlier.allocations;
            if !(is_brief && self.is_array_length(bound) && self.constant(start).is_some_and(|start| start >= 0)) {
                self.safepoint();
            }
            self.jump(header, &[]);
        }
        self.close_loop();
        self.builder.seal_block(header);

        self.builder.switch_to_block(before);
        // A pass that has made a demand is thrown away.
        if ends && is_straight && self.is_hot() && (is_users || has_doubles) && !self.demands.changed() {
            if let Some(length) = self.vector_length.filter(|_| has_doubles && !has_branches) {
                self.all_rounds(counter, bound, length, round, after);
            }
            self.several_rounds_at_once(counter, bound, round);
        }
        self.jump(plain, &[]);
        self.builder.seal_block(plain);
        self.enter(after);
        self.counting = outer;
    }

    /// Does `length` rounds and goes to `after`, if that is just what the loop would do.
    fn all_rounds(&mut self, counter: Variable, bound: Value, length: usize, round: &mut Round<'_, 'e>, after: Block) {
        let [test, rounds, otherwise] = [(); 3].map(|()| self.new_block());
        let start = self.builder.use_var(counter);
        self.jump(test, &[]);
        self.builder.seal_block(test);
        self.builder.switch_to_block(rounds);
        let zero = self.int(0);
        let Counting { lengths, mut not_zero, not_neighbours, .. } =
            self.rounds(counter, zero, length, self.builder.func.dfg.num_values(), round, |emitter| {
                emitter.jump(after, &[])
            });

        self.builder.switch_to_block(test);
        for (first, second) in not_neighbours {
            let distance = self.builder.ins().isub(second, first);
            not_zero.push(self.sum(distance, -8));
        }
        let lengths = lengths.into_iter().filter(|&length| !self.is_at_most(bound, length)).collect::<Vec<_>>();
        let tests = [(start, IntCC::Equal, 0), (bound, IntCC::Equal, length)].into_iter();
        let tests = tests.chain(lengths.into_iter().map(|own| (own, IntCC::SignedGreaterThanOrEqual, length)));
        for (value, holds, other) in tests.chain(not_zero.into_iter().map(|word| (word, IntCC::NotEqual, 0))) {
            let other = self.int(other as i64);
            let passes = self.compare(holds, value, other);
            self.require(passes, otherwise);
        }
        self.jump(rounds, &[]);
        self.builder.seal_block(rounds);
        self.builder.set_cold_block(otherwise);
        self.enter(otherwise);
    }

    fn several_rounds_at_once(&mut self, counter: Variable, bound: Value, round: &mut Round<'_, 'e>) {
        // The limit is worked out last, when the lengths are known.
        let [before, entrance, header, body, after] = [(); 5].map(|()| self.new_block());
        self.jump(before, &[]);
        self.builder.seal_block(before);
        let first_value = self.builder.func.dfg.num_values();
        let limit = self.builder.append_block_param(entrance, self.builder.func.dfg.value_type(bound));
        self.builder.switch_to_block(entrance);
        self.open_loop(header, &[]);
        let index = self.builder.use_var(counter);
        let has_room = self.builder.ins().icmp(IntCC::UnsignedLessThan, index, limit);
        self.branch_to(has_room, body, after);
        self.enter(body);
        let Counting { lengths, not_zero, .. } =
            self.rounds(counter, index, ROUNDS_AT_ONCE, first_value, round, |emitter| {
                emitter.safepoint();
                emitter.jump(header, &[]);
            });
        self.close_loop();

        self.builder.switch_to_block(before);
        not_zero.into_iter().for_each(|word| self.require(word, after));
        let least = lengths.into_iter().fold(bound, |least, length| self.builder.ins().smin(least, length));
        let spare = self.int(ROUNDS_AT_ONCE as i64 - 1);
        let least = self.builder.ins().smax(least, spare);
        let limit = self.builder.ins().isub(least, spare);
        self.jump(entrance, &[limit]);
        self.builder.seal_block(entrance);
        self.builder.seal_block(header);
        self.enter(after);
    }

    /// Emits rounds one after another and then `go_on`, and gives what they have taken for granted.
    fn rounds(
        &mut self,
        counter: Variable,
        first: Value,
        count: usize,
        first_value: usize,
        round: &mut Round<'_, 'e>,
        go_on: impl FnOnce(&mut Self),
    ) -> Counting {
        let (lengths, not_zero, not_neighbours) = Default::default();
        let mut counting = Counting { index: first, first_value, lengths, not_zero, not_neighbours, lanes: None };
        let is_written_out = self.constant(first) == Some(0);
        for done in 0..count {
            counting.index = if done == 0 { first } else { self.sum(first, done as i64) };
            self.builder.def_var(counter, counting.index);
            match &mut counting.lanes {
                Some(lanes) if done % 2 == 1 => lanes.lane = 1,
                lanes => *lanes = (is_written_out && done + 1 < count).then(|| Lanes::new(0, self.tally.writes)),
            }
            let index = self.counting.insert(counting).index;
            let ends = round(self, index).is_some();
            counting = self.counting.take().expect("whoever takes it puts it back");
            // What an earlier round has assigned may decide that a later one leaves the loop.
            if !ends {
                return counting;
            }
        }
        let end = self.sum(first, count as i64);
        self.builder.def_var(counter, end);
        go_on(self);
        counting
    }

    /// Whether the loop that is being emitted will see to it that `index` is below `length`.
    pub fn is_counted_below(&mut self, index: Value, length: Value) -> bool {
        self.counting.as_ref().is_some_and(|counting| self.are_same(index, counting.index))
            && self.take_for_granted(length, |counting| &mut counting.lengths)
    }

    /// Whether the loop that is being emitted will see to it that `word` is not zero.
    pub fn is_counted_on(&mut self, word: Value) -> bool {
        self.take_for_granted(word, |counting| &mut counting.not_zero)
    }

    fn take_for_granted(&mut self, value: Value, list: impl Fn(&mut Counting) -> &mut Vec<Value>) -> bool {
        let value = self.builder.func.dfg.resolve_aliases(value);
        let Some(counting) = self.counting.as_mut().filter(|counting| counting.is_from_before(value)) else {
            return false;
        };
        if !list(counting).contains(&value) {
            list(counting).push(value);
        }
        true
    }
}

struct CountedWhile<'f> {
    counter: Variable,
    /// The addition that counts.
    step: ScalarOp,
    bound: NodeId,
    /// All but the last, which counts.
    statements: &'f [NodeId],
    exit: NodeId,
}

fn counted_while<'f>(frame: &Frame<'f>, round: NodeId) -> Option<CountedWhile<'f>> {
    let parts = |id: NodeId| (&frame.node(id).op, frame.node(id).args.as_slice());
    let register = |cell: NodeId| match frame.local(cell) {
        Some(Val::Cell(_, variables)) => variables.first().copied(),
        _ => None,
    };
    let loaded = |id: NodeId| if let (Op::Memory(MemoryOp::Load), &[cell]) = parts(id) { register(cell) } else { None };

    let (Op::If, &[condition, body, exit]) = parts(round) else { return None };
    let (Op::Scalar(ScalarOp::Compare(Comparison::Less)), &[count, bound]) = parts(condition) else { return None };
    let (Op::Sequence, [statements @ .., last]) = parts(body) else { return None };
    let (Op::Memory(MemoryOp::Store), &[cell, sum]) = parts(*last) else { return None };
    let (&Op::Scalar(step @ (ScalarOp::Add | ScalarOp::WrappingAdd)), &[old, one]) = parts(sum) else { return None };
    let counter = loaded(count)?;
    let counts = (register(cell), loaded(old), &frame.node(one).op) == (Some(counter), Some(counter), &Op::Integer(1));
    let is_counted = counts && matches!(parts(exit).0, Op::Break(_)) && is_fixed(frame, bound);
    is_counted.then_some(CountedWhile { counter, step, bound, statements, exit })
}

/// Whether a node has the same value in every round.
fn is_fixed(frame: &Frame, id: NodeId) -> bool {
    match (&frame.node(id).op, frame.node(id).args.as_slice()) {
        (Op::Local(_) | Op::Integer(_), _) => true,
        (Op::Field(_) | Op::Memory(MemoryOp::Length), &[whole]) => is_fixed(frame, whole),
        _ => false,
    }
}
