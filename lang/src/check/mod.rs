//! Type checking, from syntax trees to IR.
//!
//! Inference is local and runs from left to right, as in Scala. A generic `def` is checked once as written, and
//! again for each list of types that it is called with, which gives monomorphic functions. The prelude gets only the
//! second check, and only for what a program uses, so it may use any method that its types turn out to have.

mod arguments;
mod call;
mod captures;
mod class;
mod coerce;
mod definition;
mod derive;
mod environment;
mod errors;
mod expression;
mod function;
mod inquiry;
mod left_out;
mod library;
mod line;
mod lower;
mod member;
mod name;
mod named_tuple;
mod operator;
mod overload;
mod pattern;
mod pattern_literal;
mod reflect;
mod schema;
mod scope;
mod shown;
mod statement;
mod tree;
mod types;
mod unify;
mod written_type;

use std::{collections::HashMap, sync::Arc};

use self::{
    class::{Class, ClassId},
    definition::{Def, DefId},
    library::PreludeCache,
    scope::Scope,
    tree::{Body, BodyId, Expr, VarId, Variable},
    types::Ty,
    unify::Unifier,
};
pub(crate) use self::{
    inquiry::CURSOR,
    line::Line,
    name::{is_package, snake_case},
};
use crate::{diagnostic::Diagnostic, ir, runtime::Interrupt};

/// Checking stops at the first problem, as later ones are mostly its echoes.
type Checked<T> = Result<T, Diagnostic>;

/// Everything that a session has declared. The tables only grow, so a rejected input is undone by going back to
/// the scope before it.
#[derive(Default)]
pub(crate) struct Checker {
    interrupt: Interrupt,
    context: Context,
    unifier: Unifier,
    variables: Vec<Variable>,
    defs: Vec<Def>,
    classes: Vec<Class>,
    bodies: Vec<Body>,
    /// The body of each `def`, for each list of types that it has been called with.
    instances: HashMap<(DefId, Vec<Ty>), BodyId>,
    /// How many of those each `def` has gained from the current input.
    new_instances: HashMap<DefId, usize>,
    /// The IR type of each settled type, and how many parts it has.
    lowered_types: HashMap<Ty, (ir::Type, usize)>,
    prelude: PreludeCache,
    /// The binding of each environment variable that was named, and what computes it.
    environment: HashMap<Arc<str>, (VarId, Expr)>,
    /// The last number that was given to a label or a type parameter.
    serial: u32,
    depth: usize,
    /// How many values of bare expressions have been named at the prompt.
    results: usize,
}

/// Where the code that is being checked stands.
#[derive(Clone, Default)]
pub(crate) struct Context {
    scope: Scope,
    /// The label and the type for `return`, directly inside a `def` that declares its type.
    returns: Option<(u32, Ty)>,
    /// Whether this is part of a `def` or a class, which may be checked again in a later line.
    in_definition: bool,
}

impl Checker {
    /// Checking fails with some problem once `interrupt` is raised.
    pub(crate) fn new(interrupt: Interrupt) -> Self {
        Self { interrupt, ..Self::default() }
    }

    pub(crate) fn is_interrupted(&self) -> bool {
        self.interrupt.is_raised()
    }

    /// Runs `check` in another context, and comes back whatever happens.
    fn within<T>(&mut self, context: Context, check: impl FnOnce(&mut Self) -> T) -> T {
        let outer = std::mem::replace(&mut self.context, context);
        let result = check(self);
        self.context = outer;
        result
    }

    /// Forgets the names that `check` declares.
    fn scoped<T>(&mut self, check: impl FnOnce(&mut Self) -> T) -> T {
        self.within(self.context.clone(), check)
    }

    fn next_serial(&mut self) -> u32 {
        self.serial += 1;
        self.serial
    }

    fn class(&self, id: ClassId) -> &Class {
        &self.classes[id.index]
    }
}
