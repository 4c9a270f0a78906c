//! Checks that IR is well typed. Code generation relies on this for memory safety, so nothing runs without it.

use std::collections::HashMap;

use super::{Function, FunctionId, Kind, MemoryOp, Node, NodeId, Op, ScalarOp, Type};
use crate::builtins;

/// Far above what the parser lets through, as checking wraps a few nodes around each of the user's.
const MAX_DEPTH: usize = 20_000;

/// Checks one function. `find` gives the others that it may refer to.
pub(crate) fn verify<'a>(
    function: &'a Function,
    find: &'a dyn Fn(FunctionId) -> Option<&'a Function>,
) -> Result<(), String> {
    let locals = (0..).zip(function.captures.iter().chain(&function.params).copied()).collect();
    let mut verifier = Verifier { function, find, locals, labels: Vec::new() };
    let checked = if is_tree(&function.nodes) { verifier.check(function.body()) } else { Err(0) };
    checked.map_err(|node| format!("node {node} of `{}` is ill-formed", function.name))
}

/// Whether every node but the last is used exactly once, by a later one, and none lies too deep.
fn is_tree(nodes: &[Node]) -> bool {
    let mut unused_heights: Vec<Option<usize>> = Vec::new();
    for node in nodes {
        let mut heights = node.args.iter().map(|&arg| unused_heights.get_mut(arg as usize)?.take());
        match heights.try_fold(0, |tallest, height| Some(tallest.max(height?))) {
            Some(tallest) if tallest < MAX_DEPTH => unused_heights.push(Some(tallest + 1)),
            _ => return false,
        }
    }
    unused_heights.iter().flatten().count() == 1
}

struct Verifier<'a> {
    function: &'a Function,
    find: &'a dyn Fn(FunctionId) -> Option<&'a Function>,
    locals: HashMap<u32, Type>,
    labels: Vec<(u32, Type)>,
}

impl Verifier<'_> {
    fn check(&mut self, id: NodeId) -> Result<(), NodeId> {
        let node = self.function.node(id);
        let open_labels = self.labels.len();
        if let Op::Block(label) = node.op {
            self.labels.push((label, node.ty));
        }
        let mut bound = Vec::new();
        for &arg in &node.args {
            self.check(arg)?;
            let child = self.function.node(arg);
            if let Op::Let(local) = child.op {
                let ty = self.function.node(child.args[0]).ty;
                if node.op != Op::Sequence || self.locals.insert(local, ty).is_some() {
                    return Err(arg);
                }
                bound.push(local);
            }
        }
        self.labels.truncate(open_labels);
        for local in bound {
            self.locals.remove(&local);
        }
        let args: Vec<Type> = node.args.iter().map(|&arg| self.function.node(arg).ty).collect();
        if self.fits(&node.op, &args, node.ty) { Ok(()) } else { Err(id) }
    }

    fn fits(&self, op: &Op, args: &[Type], ty: Type) -> bool {
        let callee = |id| (self.find)(id).filter(|callee| !callee.nodes.is_empty());
        match (op, args) {
            (Op::Integer(value), []) => match ty.kind {
                Kind::Int => true,
                Kind::Bool => matches!(value, 0 | 1),
                Kind::Char => u32::try_from(*value).ok().and_then(char::from_u32).is_some(),
                _ => false,
            },
            (Op::Double(_), []) => ty.kind == Kind::Double,
            (Op::String(_), []) => ty.kind == Kind::String,
            (Op::Zero, []) | (Op::Loop | Op::Diverge, [_]) => true,
            (Op::Local(local), []) => self.locals.get(local) == Some(&ty),
            (Op::Let(_), [_]) => is_unit(ty),
            (Op::Sequence, [.., last]) | (Op::Block(_) | Op::Rarely | Op::Apart, [last]) => *last == ty,
            (Op::If, [condition, then, otherwise]) => condition.kind == Kind::Bool && *then == ty && *otherwise == ty,
            (Op::Break(label), [value]) => {
                self.labels.iter().rfind(|(open, _)| open == label).is_some_and(|(_, wanted)| wanted == value)
            }
            (Op::Catch, [body, handler]) => *body == ty && *handler == ty,
            (Op::Call(id), _) => {
                callee(*id).is_some_and(|f| f.captures.is_empty() && f.params == args && f.result() == ty)
            }
            (Op::Closure(id), _) => callee(*id).is_some_and(|f| f.captures == args && f.signature() == ty),
            (Op::Apply, [closure, args @ ..]) => {
                matches!(&closure.kind, Kind::Function(params, result) if params == args && *result == ty)
            }
            (Op::Builtin(name, item), _) => {
                builtins::find(name).is_some_and(|builtin| builtin.accepts(*item, args, ty))
            }
            (Op::Record, _) => matches!(&ty.kind, Kind::Record(fields) if fields == args),
            (Op::Field(index), [record]) => {
                matches!(&record.kind, Kind::Record(fields) if fields.get(*index as usize) == Some(&ty))
            }
            (Op::Memory(op), _) => memory_fits(*op, args, ty),
            (Op::Scalar(op), _) => scalar_fits(*op, args, ty),
            _ => false,
        }
    }
}

fn is_unit(ty: Type) -> bool {
    matches!(&ty.kind, Kind::Record(fields) if fields.is_empty())
}

fn memory_fits(op: MemoryOp, args: &[Type], ty: Type) -> bool {
    use {Kind::*, MemoryOp::*};
    let kinds: Vec<&Kind> = args.iter().map(|arg| &arg.kind).collect();
    match (op, kinds.as_slice(), &ty.kind) {
        (ArrayOf, _, Array(item)) => args.iter().all(|arg| arg == item),
        (NewArray, [Int], Array(_)) | (Length, [Array(_) | Columns(_)], Int) | (ByteLength, [String], Int) => true,
        (Byte, [String, Int], Int) | (Box, [_], Dynamic) | (Unbox, [Dynamic], _) => true,
        (Get, [Array(item) | Columns(item), Int], _) | (Load, [Cell(item)], _) => *item == ty,
        (Set, [Array(item), Int, _], _) | (Store, [Cell(item), _], _) => args.last() == Some(item) && is_unit(ty),
        (Tabulate, [Int, Function(params, result)], Array(item)) => params[..] == args[..1] && result == item,
        (Slice, [Array(_), Int, Int], _) => args[0] == ty,
        (NewCell, [_], Cell(item)) => args[0] == *item,
        _ => false,
    }
}

fn scalar_fits(op: ScalarOp, args: &[Type], ty: Type) -> bool {
    use {Kind::*, ScalarOp::*};
    let (operand, result) = match args {
        [only] => (&only.kind, &ty.kind),
        [left, right] if left == right => (&left.kind, &ty.kind),
        _ => return false,
    };
    matches!(
        (op, args.len(), operand, result),
        (Add | Subtract | Multiply | Divide, 2, Double, Double)
            | (Add | Subtract | Multiply | Divide | Remainder | And | Or | Xor, 2, Int, Int)
            | (WrappingAdd | WrappingSubtract | WrappingMultiply | MultiplyHigh, 2, Int, Int)
            | (ShiftLeft | ShiftRight | ShiftRightUnsigned | Least | Greatest, 2, Int, Int)
            | (And | Or | Xor, 2, Bool, Bool)
            | (Compare(_), 2, Int | Double | Char | Bool, Bool)
            | (Negate | Not | ReverseBytes, 1, Int, Int)
            | (Not, 1, Bool, Bool)
            | (Negate | SquareRoot | Absolute | Floor, 1, Double, Double)
            | (Convert, 1, Int, Double | Char)
            | (Convert, 1, Double | Char | Bool, Int)
            | (Bits, 1, Double, Int)
    )
}
