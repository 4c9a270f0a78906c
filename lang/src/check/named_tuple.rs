//! Tuples whose fields have names.

use super::{
    Checked, Checker,
    arguments::Operand,
    errors,
    name::Designator,
    types::{Con, Ty},
};
use crate::{
    diagnostic::Diagnostic,
    ir::{MemoryOp, Op},
    syntax::ast::Name,
};

/// The constructor of a tuple whose fields have these names.
pub(super) fn tuple_con<'a>(names: impl Iterator<Item = Option<&'a Name>> + Clone) -> Checked<Con> {
    let given: Vec<&Name> = names.clone().flatten().collect();
    let Some(first) = given.first() else { return Ok(Con::Tuple(None)) };
    if given.len() != names.count() {
        return Err(Diagnostic::new("a tuple names all of its fields, or none").at(first.span, "this one has a name"));
    }
    errors::refuse_repeats(given.iter().copied())?;
    Ok(Con::Tuple(Some(given.iter().map(|name| name.text.clone()).collect())))
}

impl Checker {
    /// Whether `(name = value)` assigns, as it does in Scala 2, rather than makes a tuple of one field.
    pub(super) fn means_assignment(&mut self, name: &Name, hint: Option<&Ty>) -> Checked<bool> {
        if let Some(wanted @ Ty::Con(Con::Tuple(_), _)) = hint.map(|hint| self.head(hint)) {
            return Ok(wanted.is_unit());
        }
        let is_var = |found| matches!(found, Designator::Value(value) if value.is_op(&Op::Memory(MemoryOp::Load)));
        Ok(self.lookup(name)?.is_some_and(is_var))
    }

    /// Where a tuple with names is wanted, one that the user writes out must have those names, or none.
    pub(super) fn refuse_other_names(&self, fields: &[Operand], wanted: &Ty) -> Checked<()> {
        let Some(Con::Tuple(Some(names))) = wanted.con() else { return Ok(()) };
        let mut written = fields.iter().zip(names.iter()).filter_map(|(field, own)| Some((field.name?, own)));
        match written.find(|(name, own)| name.span.is_users() && name.text != **own) {
            Some((name, own)) => Err(Diagnostic::new(format!("expected the field `{own}`, found `{}`", name.text))
                .at(name.span, format!("in a tuple of the type {}", self.resolve(wanted)))),
            None => Ok(()),
        }
    }
}
