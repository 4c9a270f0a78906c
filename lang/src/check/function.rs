//! Function literals. The types of their parameters come from the function that is wanted.

use super::{
    Checked, Checker, Context, errors,
    tree::{Expr, VarId},
    types::Ty,
};
use crate::{
    diagnostic::Diagnostic,
    ir::Op,
    source::Span,
    syntax::ast::{self, LambdaParam},
};

/// The function that is wanted.
struct Wanted {
    params: Vec<Ty>,
    result: Ty,
    /// The type, if it is a `PartialFunction`. That holds a function that gives an `Option`.
    partial: Option<Ty>,
}

impl Checker {
    pub(super) fn in_lambda<T>(&mut self, check: impl FnOnce(&mut Self) -> T) -> T {
        self.within(Context { returns: None, ..self.context.clone() }, check)
    }

    fn wanted_function(&self, hint: Option<&Ty>) -> Option<Wanted> {
        let hint = self.head(hint?);
        let (result, params) = hint.args().split_last()?;
        let partial = hint.is_library("PartialFunction").then(|| hint.clone());
        (partial.is_some() || hint.as_function().is_some()).then(|| Wanted {
            params: params.to_vec(),
            result: result.clone(),
            partial,
        })
    }

    pub(super) fn lambda(
        &mut self,
        params: &[LambdaParam],
        body: &ast::Expr,
        hint: Option<&Ty>,
        span: Span,
    ) -> Checked<Expr> {
        errors::refuse_repeats(params.iter().map(|param| &param.name))?;
        let wanted = self.wanted_function(hint).unwrap_or_else(|| Wanted {
            params: params.iter().map(|_| self.fresh()).collect(),
            result: self.fresh(),
            partial: None,
        });
        self.in_lambda(|checker| {
            let (variables, mut values) = checker.parameters(&wanted, span);
            // As in Scala 3, `(key, value) => …` takes a pair apart.
            if let [tuple] = values.as_slice()
                && params.len() > 1
                && checker.make_tuple(&tuple.ty, params.len())
            {
                values = checker.fields_of(tuple)?;
            }
            if values.len() != params.len() {
                return Err(errors::wrong_count(
                    "the function that is wanted here",
                    "parameter",
                    values.len(),
                    params.len(),
                    span,
                ));
            }
            let mut statements = Vec::new();
            for (param, mut value) in params.iter().zip(values) {
                value.span = param.name.span;
                if let Some(annotation) = &param.annotation {
                    let ty = checker.written_type(annotation)?;
                    value = checker.coerce(value, &ty)?;
                }
                checker.name_value(&param.name, value, &mut statements);
            }
            let body = checker.check(body, &wanted.result)?.after(statements);
            Ok(checker.closure(variables, body, span))
        })
    }

    /// Makes a type a tuple of this many fields, if it can be.
    pub(super) fn make_tuple(&mut self, ty: &Ty, fields: usize) -> bool {
        let tuple = Ty::tuple((0..fields).map(|_| self.fresh()).collect::<Vec<_>>());
        self.unify(ty, &tuple)
    }

    /// `{ case … }`
    pub(super) fn function_of_cases(&mut self, cases: &[ast::Case], hint: Option<&Ty>, span: Span) -> Checked<Expr> {
        let wanted = self.wanted_function(hint).ok_or_else(|| {
            Diagnostic::new("the type of what these cases match is not known")
                .at(span, "this function")
                .help("declare it, as in `val f: Int => String = { case … }`")
        })?;
        self.in_lambda(|checker| {
            let (variables, mut values) = checker.parameters(&wanted, span);
            let subject = if values.len() == 1 { values.remove(0) } else { Expr::tuple(values, span) };
            let Some(partial) = wanted.partial else {
                let body = checker.match_or_fail(subject, cases, Some(&wanted.result), span)?;
                let body = checker.coerce(body, &wanted.result)?;
                return Ok(checker.closure(variables, body, span));
            };
            let mut arms = checker.arms(&subject, cases, |checker, body| checker.branch(body, Some(&wanted.result)))?;
            let ty = checker.join_arms(&mut arms)?;
            if !checker.unify(&ty, &wanted.result) {
                return Err(checker.mismatch(&wanted.result, &ty, span));
            }
            let option = checker.library_type("Option", [ty])?;
            for arm in &mut arms {
                let value = std::mem::replace(&mut arm.body, Expr::unit(span));
                arm.body = Expr::op(Op::Record, [Expr::boolean(true, span), value], option.clone(), span);
            }
            let body = checker.first_matching(arms, Expr::op(Op::Zero, [], option, span))?;
            let lifted = checker.closure(variables, body, span);
            checker.construct(partial, vec![lifted], span)
        })
    }

    fn parameters(&mut self, wanted: &Wanted, span: Span) -> (Vec<VarId>, Vec<Expr>) {
        let variables: Vec<VarId> = wanted.params.iter().map(|ty| self.new_variable("argument", ty.clone())).collect();
        let values = variables.iter().map(|&variable| self.read(variable, span)).collect();
        (variables, values)
    }
}
