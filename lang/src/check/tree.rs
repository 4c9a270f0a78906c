//! Checked code. It is IR already, but for types that may still be unknown, and variables that may be captured.

use std::rc::Rc;

use super::{
    Checker,
    captures::Uses,
    definition::DefId,
    types::{Con, Ty},
};
use crate::{
    builtins::Builtin,
    ir::{FunctionId, MemoryOp, Op, ScalarOp},
    source::Span,
};

#[derive(Clone)]
pub(super) struct Expr {
    pub action: Action,
    pub args: Vec<Expr>,
    pub ty: Ty,
    pub span: Span,
}

#[derive(Clone)]
pub(super) enum Action {
    Op(Op),
    Read(VarId),
    Bind(VarId),
    Call(DefId, Vec<Ty>),
    Closure(BodyId),
    Builtin(&'static Builtin, Option<Ty>),
}

/// Unique in the session, so a function can name the variables of the functions and lines around it.
pub(super) type VarId = u32;
pub(super) type BodyId = usize;

pub(super) struct Variable {
    pub name: Rc<str>,
    /// A `Cell` for a `var`, and a function for a parameter that is passed by name.
    pub ty: Ty,
    pub by_name: bool,
    /// Whether a `def` or class mentions it, and so may need it after its name is hidden.
    pub pinned: bool,
    /// Whether a line defines it, so that later lines can use it.
    pub is_binding: bool,
}

/// A lambda, a line, or a `def` for one list of types.
pub(super) struct Body {
    pub name: Rc<str>,
    pub params: Vec<VarId>,
    pub expr: Rc<Expr>,
    pub is_closure: bool,
    /// Whether it was handed to an RDD operation.
    pub runs_in_task: bool,
    /// Its function, and the variables that it takes from outside, once it is part of the program.
    pub lowered: Option<(FunctionId, Uses)>,
}

impl Expr {
    pub fn op(op: Op, args: impl Into<Vec<Expr>>, ty: impl Into<Ty>, span: Span) -> Self {
        Self { action: Action::Op(op), args: args.into(), ty: ty.into(), span }
    }

    pub fn is_op(&self, op: &Op) -> bool {
        matches!(&self.action, Action::Op(own) if own == op)
    }

    pub fn bound_variable(&self) -> Option<VarId> {
        if let Action::Bind(variable) = self.action { Some(variable) } else { None }
    }

    pub fn breaks_to(&self, label: u32) -> bool {
        self.is_op(&Op::Break(label)) || self.args.iter().any(|arg| arg.breaks_to(label))
    }

    pub fn unit(span: Span) -> Self {
        Self::tuple(Vec::new(), span)
    }

    pub fn boolean(value: bool, span: Span) -> Self {
        Self::op(Op::Integer(value.into()), [], Con::Bool, span)
    }

    pub fn int(value: i64, span: Span) -> Self {
        Self::op(Op::Integer(value), [], Con::Int, span)
    }

    pub fn string(text: &str, span: Span) -> Self {
        Self::op(Op::String(text.into()), [], Con::String, span)
    }

    pub fn tuple(fields: Vec<Expr>, span: Span) -> Self {
        let ty = Ty::tuple(fields.iter().map(|field| field.ty.clone()));
        Self::op(Op::Record, fields, ty, span)
    }

    pub fn array(items: Vec<Expr>, item: Ty, span: Span) -> Self {
        Self::op(Op::Memory(MemoryOp::ArrayOf), items, Ty::of(Con::Array, [item]), span)
    }

    pub fn field(self, index: usize, ty: Ty, span: Span) -> Self {
        Self::op(Op::Field(index as u32), [self], ty, span)
    }

    pub fn not(self) -> Self {
        let span = self.span;
        Self::op(Op::Scalar(ScalarOp::Not), [self], Con::Bool, span)
    }

    pub fn in_cell(self) -> Self {
        let (ty, span) = (Ty::of(Con::Cell, [self.ty.clone()]), self.span);
        Self::op(Op::Memory(MemoryOp::NewCell), [self], ty, span)
    }

    /// What a cell holds, if this is one. Cells are never inferred, so the type says so directly.
    pub fn loaded(self) -> Self {
        let Ty::Con(Con::Cell, held) = &self.ty else { return self };
        let (ty, span) = (held[0].clone(), self.span);
        Self::op(Op::Memory(MemoryOp::Load), [self], ty, span)
    }

    pub fn if_else(self, then: Expr, otherwise: Expr, span: Span) -> Self {
        let ty = then.ty.clone();
        Self::op(Op::If, [self, then, otherwise], ty, span)
    }

    pub fn labelled(self, label: u32) -> Self {
        let (ty, span) = (self.ty.clone(), self.span);
        Self::op(Op::Block(label), [self], ty, span)
    }

    /// Leaves a labelled block with this value. As it gives nothing here, it may have any type.
    pub fn break_to(self, label: u32, ty: Ty) -> Self {
        let span = self.span;
        Self::op(Op::Break(label), [self], ty, span)
    }

    /// This expression, once the statements have run.
    pub fn after(self, mut statements: Vec<Expr>) -> Self {
        if statements.is_empty() {
            return self;
        }
        let (ty, span) = (self.ty.clone(), self.span);
        statements.push(self);
        Self::op(Op::Sequence, statements, ty, span)
    }

    pub fn bound_to(self, variable: VarId) -> Self {
        let span = self.span;
        Self { action: Action::Bind(variable), args: vec![self], ty: Ty::unit(), span }
    }
}

impl Checker {
    pub(super) fn new_variable(&mut self, name: &str, ty: Ty) -> VarId {
        self.variables.push(Variable { name: name.into(), ty, by_name: false, pinned: false, is_binding: false });
        self.variables.len() as VarId - 1
    }

    pub(super) fn variable(&self, id: VarId) -> &Variable {
        &self.variables[id as usize]
    }

    /// The variable itself: for a `var`, its cell.
    pub(super) fn read(&self, id: VarId, span: Span) -> Expr {
        Expr { action: Action::Read(id), args: Vec::new(), ty: self.variable(id).ty.clone(), span }
    }

    /// Adds a statement that evaluates `value`, and returns an expression for the result that may be repeated.
    pub(super) fn evaluate_once(&mut self, value: Expr, statements: &mut Vec<Expr>) -> Expr {
        if matches!(value.action, Action::Read(_) | Action::Op(Op::Integer(_) | Op::String(_))) {
            return value;
        }
        let (id, span) = (self.new_variable("this value", value.ty.clone()), value.span);
        statements.push(value.bound_to(id));
        self.read(id, span)
    }

    pub(super) fn new_body(&mut self, name: &str, params: Vec<VarId>, expr: Expr) -> BodyId {
        let (name, expr) = (name.into(), Rc::new(expr));
        self.bodies.push(Body { name, params, expr, is_closure: false, runs_in_task: false, lowered: None });
        self.bodies.len() - 1
    }

    pub(super) fn closure(&mut self, params: Vec<VarId>, body: Expr, span: Span) -> Expr {
        let ty = Ty::function(params.iter().map(|&param| self.variable(param).ty.clone()), body.ty.clone());
        let id = self.new_body("lambda", params, body);
        self.bodies[id].is_closure = true;
        Expr { action: Action::Closure(id), args: Vec::new(), ty, span }
    }
}
