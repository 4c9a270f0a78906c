//! Gives each environment variable that a program names a binding of its own, so that a closure which reads one takes
//! no other to the workers.

use std::sync::Arc;

use super::{
    Checked, Checker,
    definition::DefId,
    tree::{Action, Expr, VarId},
};
use crate::{ir::Op, prelude};

/// The methods of a map whose result depends on one key only.
const BY_KEY: [&str; 5] = ["apply", "get", "get_or_else", "contains", "is_defined_at"];

impl Checker {
    /// The same call, but on a map of one variable if it asks the environment for a name that is written out.
    pub(super) fn narrow_environment(&mut self, mut call: Expr) -> Checked<Expr> {
        let Action::Call(def, _) = call.action else { return Ok(call) };
        match &call.args[..] {
            [Expr { action: Action::Op(Op::String(name)), .. }] if self.is_prelude_def(def, "getenv") => {
                let variable = self.environment_binding(name)?;
                self.call_runtime("only_value", vec![self.read(variable, call.span)], call.span)
            }
            [Expr { action: Action::Call(map, _), .. }, Expr { action: Action::Op(Op::String(name)), .. }, ..]
                if self.is_prelude_def(*map, "env") && BY_KEY.iter().any(|method| self.is_prelude_def(def, method)) =>
            {
                let variable = self.environment_binding(name)?;
                call.args[0] = self.read(variable, call.span);
                Ok(call)
            }
            _ => Ok(call),
        }
    }

    /// What computes a binding, if it is that of an environment variable.
    pub(super) fn environment_initializer(&self, variable: VarId) -> Option<Expr> {
        self.environment.values().find(|(own, _)| *own == variable).map(|(_, value)| value.clone())
    }

    pub(super) fn is_prelude_def(&self, def: DefId, name: &str) -> bool {
        let own = &self.defs[def].ast.name;
        !own.span.is_users() && &*own.text == name
    }

    fn environment_binding(&mut self, name: &Arc<str>) -> Checked<VarId> {
        if let Some(&(known, _)) = self.environment.get(name) {
            return Ok(known);
        }
        let span = prelude::NOWHERE;
        let value = self.call_runtime("one_variable", vec![Expr::string(name, span)], span)?;
        let variable = self.new_variable("sys.env", value.ty.clone());
        self.variables[variable as usize].is_binding = true;
        self.environment.insert(name.clone(), (variable, value));
        Ok(variable)
    }
}
