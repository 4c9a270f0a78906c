//! Chooses among the defs that share a name.

use super::{
    Checked, Checker,
    arguments::{Form, Operand, assign},
    definition::{DefId, Instance},
    tree::Expr,
    types::Ty,
    written_type::primitive_names,
};
use crate::{
    source::Span,
    syntax::ast::{self, Name},
};

/// The defs that a name may mean.
pub(super) struct Overloads {
    pub name: Name,
    pub receiver: Option<Expr>,
    pub candidates: Vec<Candidate>,
    pub type_args: Option<Vec<Ty>>,
}

#[derive(Clone)]
pub(super) struct Candidate {
    pub def: DefId,
    /// What the type parameters of its class, extension or trait are for this receiver.
    pub owner_args: Vec<Ty>,
}

impl Overloads {
    pub fn new(name: &Name, receiver: Option<Expr>, candidates: Vec<Candidate>) -> Self {
        Self { name: name.clone(), receiver, candidates, type_args: None }
    }
}

impl Candidate {
    pub fn plain(def: DefId) -> Self {
        Self { def, owner_args: Vec::new() }
    }
}

impl Checker {
    /// Picks the def that the first list of arguments fits, and prefers one that it fits without conversions.
    pub(super) fn choose(
        &mut self,
        overloads: &Overloads,
        first: Option<&mut (Vec<Operand>, Span)>,
        span: Span,
    ) -> Checked<Instance> {
        let written = overloads.type_args.as_deref();
        let fitting = |checker: &Self, fits: &dyn Fn(&ast::Def) -> bool| -> Vec<&Candidate> {
            overloads.candidates.iter().filter(|candidate| fits(&checker.defs[candidate.def].ast)).collect()
        };
        let Some((operands, span)) = first else {
            let complete = fitting(self, &|def| required_lists(def) == 0);
            return match (complete.first(), overloads.candidates.as_slice()) {
                (Some(&candidate), _) | (None, [candidate]) => self.instantiate(candidate, written, span),
                (None, _) => Err(self.no_overload_fits(overloads, span)),
            };
        };

        let mut candidates = fitting(self, &|def| takes(def, operands));
        if candidates.is_empty() {
            candidates = fitting(self, &|def| def.param_lists.is_empty());
        }
        if candidates.is_empty() && operands.len() > 1 && operands.iter().all(|it| it.name.is_none() && !it.spread) {
            candidates = fitting(self, &|def| def.param_lists[0].params.len() == 1 && may_take_tuple(def));
            if !candidates.is_empty() {
                *operands = vec![Operand::tuple(std::mem::take(operands), *span)];
            }
        }
        if let ([only], _) | ([], [only, ..]) =
            (candidates.as_slice(), overloads.candidates.iter().collect::<Vec<_>>().as_slice())
            && (candidates.len() == 1 || overloads.candidates.len() == 1)
        {
            return self.instantiate(only, written, *span);
        }

        *operands =
            std::mem::take(operands).into_iter().map(|operand| self.precheck(operand)).collect::<Checked<_>>()?;
        for allow_conversions in [false, true] {
            for candidate in &candidates {
                let Ok(instance) = self.instantiate(candidate, written, *span) else { continue };
                if self.probe(|checker| checker.accepts(&instance, operands, allow_conversions)) {
                    return Ok(instance);
                }
            }
        }
        let types = operands.iter().map(|operand| match &operand.form {
            Form::Checked(value) => self.resolve(&value.ty).to_string(),
            _ => "a function".to_owned(),
        });
        let given = types.collect::<Vec<_>>().join(", ");
        Err(self.no_overload_fits(overloads, *span).note("given", format!("({given})")))
    }

    /// Whether naming these defs, with no list after the name, cannot be a call.
    pub(super) fn needs_arguments(&self, overloads: &Overloads) -> bool {
        overloads.candidates.iter().all(|candidate| required_lists(&self.defs[candidate.def].ast) > 0)
    }

    /// Whether naming these defs, with no list after the name, may mean a function of so many parameters.
    pub(super) fn may_be_function(&self, overloads: &Overloads, params: usize) -> bool {
        let mut first_lists =
            overloads.candidates.iter().map(|candidate| self.defs[candidate.def].ast.param_lists.first());
        first_lists.clone().all(|list| list.is_some_and(|list| !list.implicit))
            && (params == 0 || first_lists.any(|list| list.is_some_and(|list| !list.params.is_empty())))
    }
}

/// How many lists a call must write.
pub(super) fn required_lists(def: &ast::Def) -> usize {
    def.param_lists.iter().rposition(|list| !may_be_left_out(list)).map_or(0, |last| last + 1)
}

/// Scala allows this only for an empty or implicit list. Here it also stands in for overloads such as `rdd.distinct`.
pub(super) fn may_be_left_out(list: &ast::ParamList) -> bool {
    list.params.iter().all(|param| param.default.is_some())
}

fn takes(def: &ast::Def, operands: &[Operand]) -> bool {
    def.param_lists.first().is_some_and(|list| assign(def, list, operands, def.name.span).is_ok())
}

/// Scala turns the arguments into one tuple if that is the only way. For most types it would be a confusing guess.
fn may_take_tuple(def: &ast::Def) -> bool {
    match &def.param_lists[0].params[0].ty.kind {
        ast::TypeKind::Named { path, .. } => !primitive_names().any(|name| *name == *path[0].text),
        ast::TypeKind::Tuple(_) => true,
        ast::TypeKind::Function { .. } => false,
    }
}
