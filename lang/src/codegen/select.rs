//! An `if` that only picks between values at hand, as a selection with no branch.
//!
//! Such a condition mostly depends on the data, as in a running minimum, so a branch on it would be mispredicted.

use cranelift_codegen::ir::{InstBuilder, Value};

use super::{emitter::Emitter, flow::Frame, value::Val};
use crate::ir::{Kind, MemoryOp, NodeId, Op, Optimization, ScalarOp};

/// More assignments than this cost more than the branch that they save.
const MAX_ASSIGNMENTS: usize = 4;

impl Emitter<'_> {
    /// Whether the condition is one comparison, and all that the branches do is copy numbers between registers.
    pub fn is_selection(&self, frame: &Frame, [condition, then, otherwise]: [NodeId; 3]) -> bool {
        let mut assignments = 0;
        self.optimization == Optimization::On
            && matches!(frame.node(condition).op, Op::Scalar(ScalarOp::Compare(_)))
            && [then, otherwise].into_iter().all(|branch| only_copies(frame, branch, &mut assignments))
            && (1..=MAX_ASSIGNMENTS).contains(&assignments)
    }

    /// Does the assignments of a branch, each taking effect only if `condition` is as `taken_if` says.
    pub fn assign_if(&mut self, frame: &mut Frame, branch: NodeId, condition: Value, taken_if: bool) {
        let node = frame.node(branch);
        let (Op::Memory(MemoryOp::Store), &[cell, source]) = (&node.op, node.args.as_slice()) else {
            return node.args.iter().for_each(|&statement| self.assign_if(frame, statement, condition, taken_if));
        };
        if let (Some(Val::Cell(_, variables)), Some(new)) = (frame.local(cell).cloned(), self.value(frame, source)) {
            self.tally.variables += 1;
            let (new, old) = (new.word(), self.builder.use_var(variables[0]));
            let (if_true, if_false) = if taken_if { (new, old) } else { (old, new) };
            let chosen = self.builder.ins().select(condition, if_true, if_false);
            self.builder.def_var(variables[0], chosen);
        }
    }
}

fn only_copies(frame: &Frame, id: NodeId, assignments: &mut usize) -> bool {
    let node = frame.node(id);
    match (&node.op, node.args.as_slice()) {
        (Op::Record, []) => true,
        (Op::Sequence, statements) => statements.iter().all(|&statement| only_copies(frame, statement, assignments)),
        (Op::Memory(MemoryOp::Store), &[cell, source]) => {
            *assignments += 1;
            is_register(frame, cell) && is_at_hand(frame, source)
        }
        _ => false,
    }
}

fn is_register(frame: &Frame, cell: NodeId) -> bool {
    matches!(frame.local(cell), Some(Val::Cell(_, variables)) if variables.len() == 1)
}

fn is_at_hand(frame: &Frame, id: NodeId) -> bool {
    let node = frame.node(id);
    let is_number = matches!(node.ty.kind, Kind::Int | Kind::Double);
    is_number
        && match node.op {
            Op::Integer(_) | Op::Double(_) | Op::Local(_) => true,
            Op::Memory(MemoryOp::Load) => is_register(frame, node.args[0]),
            _ => false,
        }
}
