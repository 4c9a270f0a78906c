//! Closure IR: typed, monomorphic functions in flat vectors. It has no global variables and no machine code.

mod display;
#[cfg(test)]
mod tests;
mod types;
mod verify;

use std::sync::Arc;

use serde::{Deserialize, Serialize};

pub use self::types::is_plain;
pub(crate) use self::{
    types::{Kind, Layout, Slot, Type, TypeInfo},
    verify::verify,
};
use crate::{plugins, source::Span};

/// The functions that one shipped closure can reach. They refer to each other by position.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Code {
    pub(crate) functions: Vec<Function>,
    pub(crate) optimization: Optimization,
    /// The plugins that they call.
    pub(crate) plugins: Vec<plugins::Identity>,
}

/// Whether code generation may inline and take shortcuts. Tests hold the one against the other.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Optimization {
    On,
    Off,
}

pub(crate) type FunctionId = u32;
pub(crate) type NodeId = u32;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Function {
    pub name: Arc<str>,
    /// What a closure over this function holds. These are the first locals; the parameters come next.
    pub captures: Vec<Type>,
    pub params: Vec<Type>,
    /// A tree in post-order, so the body is the last node.
    pub nodes: Vec<Node>,
}

impl Function {
    pub fn body(&self) -> NodeId {
        self.nodes.len() as NodeId - 1
    }

    pub fn node(&self, id: NodeId) -> &Node {
        &self.nodes[id as usize]
    }

    pub fn result(&self) -> Type {
        self.node(self.body()).ty
    }

    /// The type of a closure over this function.
    pub fn signature(&self) -> Type {
        Type::new(Kind::Function(self.params.clone(), self.result()))
    }

    /// The functions that this one calls or makes closures of.
    pub fn references(&self) -> impl Iterator<Item = FunctionId> {
        self.nodes.iter().filter_map(|node| match node.op {
            Op::Call(id) | Op::Closure(id) => Some(id),
            _ => None,
        })
    }
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Node {
    pub op: Op,
    pub args: Vec<NodeId>,
    pub ty: Type,
    /// Where the user wrote this. A failure in the prelude is blamed on the nearest caller that has a span.
    pub span: Option<Span>,
}

/// What a node does. Unless it says otherwise, its arguments are evaluated first, in order.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) enum Op {
    /// An `Int`, `Char` or `Boolean`.
    Integer(i64),
    Double(f64),
    String(Arc<str>),
    /// The value whose words are all zero: 0, false, "", an empty array, or a reference that fails when used.
    Zero,
    Local(u32),
    /// Binds a local for the rest of the `Sequence` that this node is directly in.
    Let(u32),

    /// Gives the value of the last argument.
    Sequence,
    /// Evaluates the condition and one of the two branches.
    If,
    /// Gives the value of its argument, or of a `Break` with the same label inside it.
    Block(u32),
    Break(u32),
    /// Evaluates its argument again and again.
    Loop,
    /// Evaluates the second argument only if the first fails. The fault stays pending until a built-in settles it.
    Catch,
    /// Evaluates an argument that is expected to fail, and so may have any type.
    Diverge,
    /// Gives the value of an argument that is seldom reached, and so should stay out of the hot loop.
    Rarely,
    /// Gives a closure that is not inlined where it is called, and so is compiled only if it ever is.
    Apart,

    Call(FunctionId),
    /// The arguments are the captures.
    Closure(FunctionId),
    /// Calls the closure that is the first argument.
    Apply,
    /// Calls a Rust function, with the type that its `T` stands for.
    Builtin(Arc<str>, Option<Type>),

    Record,
    Field(u32),
    Memory(MemoryOp),
    Scalar(ScalarOp),
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) enum MemoryOp {
    /// An array of the arguments.
    ArrayOf,
    /// An array of the given length, filled with `Zero`.
    NewArray,
    /// An array of the given length, with what a closure gives for each index.
    Tabulate,
    Length,
    Get,
    Set,
    /// A view of the items from one index until another, which shares them.
    Slice,
    NewCell,
    Load,
    Store,
    /// Hides the type of a value.
    Box,
    /// Fails unless the value has the node's type.
    Unbox,
    /// The length of a string in bytes.
    ByteLength,
    /// The byte of a string at an offset.
    Byte,
}

/// Operations on numbers, characters and booleans. Integer arithmetic fails on overflow.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub(crate) enum ScalarOp {
    Add,
    Subtract,
    Multiply,
    Divide,
    Remainder,
    Negate,
    WrappingAdd,
    WrappingSubtract,
    WrappingMultiply,
    /// The upper half of the unsigned 128-bit product.
    MultiplyHigh,
    ReverseBytes,
    Least,
    Greatest,
    And,
    Or,
    Xor,
    Not,
    ShiftLeft,
    ShiftRight,
    ShiftRightUnsigned,
    Compare(Comparison),
    SquareRoot,
    Absolute,
    Floor,
    /// Between `Int` and `Double` or `Char`, or from `Bool` to 0 or 1, as the types say.
    Convert,
    /// The bits of a `Double`, as an `Int`.
    Bits,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub(crate) enum Comparison {
    Equal,
    NotEqual,
    Less,
    LessOrEqual,
    Greater,
    GreaterOrEqual,
}
