//! Questions about a session that run nothing: the type of an expression, what is bound, and what may be typed next.
//!
//! To complete a name, [`CURSOR`] is written in its place and the input is checked. No such name exists, so checking
//! stops there, at the point that looks through every name that would have done for the nearest one.

use super::{
    Checked, Checker,
    line::newest_of_each_name,
    scope::{Entry, Scope, Term},
    statement::groups,
};
use crate::{
    diagnostic::Diagnostic,
    session::{Echo, Shown},
    syntax::ast::{self, Statement},
};

pub(crate) const CURSOR: &str = "at$cursor";

/// The problem with [`CURSOR`], which carries the names that could stand there.
pub(super) fn offer<'a>(problem: Diagnostic, names: impl Iterator<Item = &'a str>) -> Diagnostic {
    names.fold(problem, |problem, name| problem.note(CURSOR, name))
}

impl Checker {
    /// The names that could stand where the statements have [`CURSOR`], unless checking stops before it.
    pub(crate) fn names_at_cursor(&mut self, statements: &[Statement]) -> Option<Vec<String>> {
        let checked = self.scoped(|checker| {
            groups(statements).try_for_each(|group| checker.statements(group, true, &mut Vec::new()))
        });
        let offered = checked.err()?.notes.into_iter().filter(|(heading, _)| *heading == CURSOR);
        Some(offered.map(|(_, name)| name).collect::<Vec<_>>()).filter(|names| !names.is_empty())
    }

    pub(crate) fn type_of(&mut self, expr: &ast::Expr) -> Checked<String> {
        let value = self.scoped(|checker| checker.infer(expr, None))?;
        Ok(self.settle(&value.ty).to_string())
    }

    /// Everything that the user has named and not hidden, oldest first, without values.
    pub(crate) fn bindings(&mut self) -> Checked<Vec<Echo>> {
        let (scope, empty, mut echoes) = (self.context.scope.clone(), Scope::default(), Vec::new());
        for entry in newest_of_each_name(&scope, &empty) {
            if let Entry::Term(name, Term::Variable(id)) = entry {
                let ty = self.resolve(&self.read(*id, crate::prelude::NOWHERE).loaded().ty).to_string();
                echoes.push(Echo { name: name.to_string(), ty, shown: Shown::Nothing, named_at: None });
            } else {
                self.echo_definition(entry, &mut echoes)?;
            }
        }
        Ok(echoes)
    }
}
