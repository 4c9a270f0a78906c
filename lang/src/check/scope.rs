//! The names that are visible at a place. A scope is never changed, so a `def` can keep the one that it saw.

use std::{iter, rc::Rc};

use super::{
    Checker,
    class::ClassId,
    definition::DefId,
    tree::VarId,
    types::{Con, Ty},
};
use crate::syntax::ast;

#[derive(Clone, Default)]
pub(super) struct Scope(Option<Rc<(Entry, Scope)>>);

pub(super) enum Entry {
    Term(Rc<str>, Term),
    Type(Rc<str>, TypeName),
    /// Every member of this is visible: the receiver of a method, or what an import with `_` names.
    Members(Term),
}

/// What a name in an expression can stand for.
#[derive(Clone)]
pub(super) enum Term {
    Variable(VarId),
    Defs(Vec<DefId>),
    /// The constructor of a case class.
    Class(ClassId),
    /// An object of the prelude.
    Object(&'static str),
    Package(Package),
}

/// Scala's and Spark's packages all lead to the prelude, where only mutable collections need telling apart.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Package {
    Plain,
    Mutable,
    /// Only here is `io` a package: it leads to the codecs.
    Hadoop,
}

/// What a name in a type can stand for.
#[derive(Clone)]
pub(super) enum TypeName {
    Exactly(Ty),
    /// A built-in type with one parameter.
    Container(Con),
    Class(ClassId),
    Alias(Rc<ast::Alias>, Scope),
    /// `Like`, with the type that `This` is.
    Like(Ty),
}

impl Scope {
    pub fn with(&self, entry: Entry) -> Self {
        Self(Some(Rc::new((entry, self.clone()))))
    }

    /// From the innermost outwards.
    pub fn entries(&self) -> impl Iterator<Item = &Entry> {
        iter::successors(self.0.as_deref(), |(_, outer)| outer.0.as_deref()).map(|(entry, _)| entry)
    }

    /// The entries that were added since `earlier`, from the innermost outwards.
    pub fn since<'a>(&'a self, earlier: &'a Self) -> impl Iterator<Item = &'a Entry> {
        let last_shared = earlier.entries().next();
        self.entries().take_while(move |&entry| last_shared.is_none_or(|shared| !std::ptr::eq(entry, shared)))
    }

    pub fn term(&self, wanted: &str) -> Option<&Term> {
        self.entries().find_map(|entry| match entry {
            Entry::Term(name, term) if &**name == wanted => Some(term),
            _ => None,
        })
    }
}

/// A session's scope is as long as the session, so it is dropped in a loop.
impl Drop for Scope {
    fn drop(&mut self) {
        while let Some((_, mut outer)) = self.0.take().and_then(Rc::into_inner) {
            self.0 = outer.0.take();
        }
    }
}

impl Checker {
    pub(super) fn declare(&mut self, entry: Entry) {
        self.context.scope = self.context.scope.with(entry);
    }

    pub(super) fn declare_variable(&mut self, name: &Rc<str>, ty: Ty) -> VarId {
        let id = self.new_variable(name, ty);
        self.declare(Entry::Term(name.clone(), Term::Variable(id)));
        id
    }

    pub(super) fn declare_type(&mut self, name: &Rc<str>, ty: Ty) {
        self.declare(Entry::Type(name.clone(), TypeName::Exactly(ty)));
    }
}
