//! Patterns become a row of tests and bindings, and a match becomes one labelled block for each case.

use super::{
    Checked, Checker, errors,
    library::internal,
    name::{Designator, is_value},
    tree::Expr,
    types::{Con, Ty},
    written_type::is_exception,
};
use crate::{
    diagnostic::Diagnostic,
    ir::{Comparison, Op, ScalarOp},
    source::Span,
    syntax::ast::{self, Name, Pattern, PatternKind},
};

/// One case of a match.
pub(super) struct Arm {
    /// Each may break to `next`.
    pub tests: Vec<Expr>,
    pub body: Expr,
    next: u32,
}

/// The statements that match a pattern so far.
pub(super) struct Matching<'a> {
    pub statements: &'a mut Vec<Expr>,
    /// What is done when a test fails. It does not come back.
    pub on_mismatch: Expr,
}

impl Matching<'_> {
    fn require(&mut self, condition: Expr) {
        let span = condition.span;
        self.statements.push(condition.if_else(Expr::unit(span), self.on_mismatch.clone(), span));
    }
}

impl Checker {
    pub(super) fn match_or_fail(
        &mut self,
        subject: Expr,
        cases: &[ast::Case],
        hint: Option<&Ty>,
        span: Span,
    ) -> Checked<Expr> {
        self.match_with(subject, cases, span, |checker, body| checker.branch(body, hint))
    }

    pub(super) fn match_with(
        &mut self,
        subject: Expr,
        cases: &[ast::Case],
        span: Span,
        check_body: impl Fn(&mut Self, &ast::Expr) -> Checked<Expr>,
    ) -> Checked<Expr> {
        let mut statements = Vec::new();
        let subject = self.evaluate_once(subject, &mut statements);
        let arms = self.arms(&subject, cases, check_body)?;
        let failure = self.call_runtime("no_match", vec![subject], span)?;
        Ok(Expr { span, ..self.first_matching(arms, failure)?.after(statements) })
    }

    /// `subject` is repeated.
    pub(super) fn arms(
        &mut self,
        subject: &Expr,
        cases: &[ast::Case],
        check_body: impl Fn(&mut Self, &ast::Expr) -> Checked<Expr>,
    ) -> Checked<Vec<Arm>> {
        let arm = |checker: &mut Self, case: &ast::Case| {
            let (mut tests, next) = (Vec::new(), checker.next_serial());
            let mut matching = Matching { statements: &mut tests, on_mismatch: skip_to(next, case.pattern.span) };
            checker.whole_pattern(&case.pattern, subject.clone(), &mut matching)?;
            if let Some(guard) = &case.guard {
                matching.require(checker.check(guard, &Con::Bool.into())?);
            }
            Ok(Arm { tests, body: check_body(checker, &case.body)?, next })
        };
        cases.iter().map(|case| self.scoped(|checker| arm(checker, case))).collect()
    }

    /// Converts the bodies to one type.
    pub(super) fn join_arms(&mut self, arms: &mut [Arm]) -> Checked<Ty> {
        let bodies = arms.iter_mut().map(|arm| std::mem::replace(&mut arm.body, Expr::unit(crate::prelude::NOWHERE)));
        let (bodies, ty) = self.join_branches(bodies.collect())?;
        arms.iter_mut().zip(bodies).for_each(|(arm, body)| arm.body = body);
        Ok(ty)
    }

    pub(super) fn first_matching(&mut self, mut arms: Vec<Arm>, otherwise: Expr) -> Checked<Expr> {
        let (ty, done) = (self.join_arms(&mut arms)?, self.next_serial());
        let attempts =
            arms.into_iter().map(|arm| arm.body.break_to(done, Ty::unit()).after(arm.tests).labelled(arm.next));
        Ok(self.coerce(otherwise, &ty)?.after(attempts.collect()).labelled(done))
    }

    /// Declares the names of a pattern. `value` is repeated.
    pub(super) fn whole_pattern(&mut self, pattern: &Pattern, value: Expr, matching: &mut Matching) -> Checked<()> {
        errors::refuse_repeats(bound_names(pattern))?;
        self.pattern(pattern, value, matching)
    }

    fn pattern(&mut self, pattern: &Pattern, mut value: Expr, matching: &mut Matching) -> Checked<()> {
        let span = pattern.span;
        value.span = span;
        let value = match pattern.kind {
            PatternKind::Wildcard => return Ok(()),
            _ => self.evaluate_once(value, matching.statements),
        };
        match &pattern.kind {
            PatternKind::Wildcard => {}
            PatternKind::Bind(name, inner) => {
                self.pattern(inner, value.clone(), matching)?;
                self.name_value(name, value, matching.statements);
            }
            PatternKind::Equal(expected) => match self.designator(expected)? {
                object @ Designator::Object(name) if is_value(name) => self.extract(object, &[], value, matching)?,
                other => {
                    let expected = self.value_of(other, None, span)?;
                    matching.require(self.equality(value, expected, span)?);
                }
            },
            PatternKind::Tuple(fields) => {
                if !self.make_tuple(&value.ty, fields.len()) {
                    return Err(self.cannot_match(&value.ty, span));
                }
                self.field_patterns(fields, &value, matching)?;
            }
            PatternKind::Extract(extractor, inner) => {
                let extractor = self.designator(extractor)?;
                self.extract(extractor, inner, value, matching)?;
            }
            PatternKind::Typed(inner, written) => {
                self.type_test(written, &value, matching)?;
                self.pattern(inner, value, matching)?;
            }
            PatternKind::Alternatives(alternatives) => self.alternatives(alternatives, &value, matching)?,
            PatternKind::Rest => {
                return Err(
                    Diagnostic::new("`_*` can only end the pattern of a sequence or an array").at(span, "not here")
                );
            }
        }
        Ok(())
    }

    /// Declares a name for a value.
    pub(super) fn name_value(&mut self, name: &Name, value: Expr, statements: &mut Vec<Expr>) {
        let variable = self.declare_variable(&name.text, value.ty.clone());
        statements.push(value.bound_to(variable));
    }

    fn field_patterns(&mut self, patterns: &[Pattern], record: &Expr, matching: &mut Matching) -> Checked<()> {
        let fields = self.fields_of(record)?;
        if fields.len() != patterns.len() {
            return Err(errors::wrong_count("this pattern", "field", fields.len(), patterns.len(), record.span));
        }
        patterns.iter().zip(fields).try_for_each(|(pattern, field)| self.pattern(pattern, field, matching))
    }

    fn type_test(&mut self, written: &ast::Type, value: &Expr, matching: &mut Matching) -> Checked<()> {
        let ty = self.written_type(written)?;
        if !self.unify(&ty, &value.ty) {
            return Err(self.cannot_match(&value.ty, value.span));
        }
        if let ast::TypeKind::Named { path, .. } = &written.kind
            && let Some(class) = path.last().filter(|class| ty.is_library("Throwable") && is_exception(&class.text))
        {
            matching.require(self.call_runtime(
                "is_a",
                vec![value.clone(), Expr::string(&class.text, class.span)],
                value.span,
            )?);
        }
        Ok(())
    }

    fn alternatives(&mut self, alternatives: &[Pattern], value: &Expr, matching: &mut Matching) -> Checked<()> {
        let (matched, mut attempts) = (self.next_serial(), Vec::new());
        for alternative in alternatives {
            if let Some(name) = bound_names(alternative).first() {
                return Err(Diagnostic::new("a pattern with `|` cannot bind names").at(name.span, "use `_` here"));
            }
            let (mut tests, next) = (Vec::new(), self.next_serial());
            let mut own = Matching { statements: &mut tests, on_mismatch: skip_to(next, value.span) };
            self.pattern(alternative, value.clone(), &mut own)?;
            attempts.push(skip_to(matched, value.span).after(tests).labelled(next));
        }
        matching.statements.push(matching.on_mismatch.clone().after(attempts).labelled(matched));
        Ok(())
    }

    /// A case class, or something with an `unapply` or an `unapply_seq`.
    fn extract(
        &mut self,
        extractor: Designator,
        patterns: &[Pattern],
        value: Expr,
        matching: &mut Matching,
    ) -> Checked<()> {
        let (span, ty) = (value.span, value.ty.clone());
        let (method, is_sequence) = match extractor {
            Designator::Class(id) => {
                let owner = self.class(id).owner.clone();
                let args: Vec<Ty> = owner.generics.iter().map(|_| self.fresh()).collect();
                if !self.unify(&ty, &owner.receiver.substitute(&owner.generics, &args)) {
                    return Err(self.cannot_match(&ty, span));
                }
                return self.field_patterns(patterns, &value, matching);
            }
            Designator::Object(object) => match self.object_method(object, "unapply", span)? {
                Some(unapply) => (Some(Designator::Defs(unapply)), false),
                None => (self.object_method(object, "unapply_seq", span)?.map(Designator::Defs), true),
            },
            other => {
                let receiver = self.value_of(other, None, span)?;
                (self.own_member(receiver, &internal("unapply_seq"))?, true)
            }
        };
        let method = method.ok_or_else(|| {
            Diagnostic::new("this cannot be used as a pattern").at(span, "not a case class or a regex")
        })?;
        let result = self.apply_to_values(method, vec![value], span).map_err(|_| self.cannot_match(&ty, span))?;
        let result = self.evaluate_once(result, matching.statements);
        let mut fields = self.fields_of(&result)?.into_iter();
        let (Some(is_defined), Some(held)) = (fields.next(), fields.next()) else {
            matching.require(result);
            return if patterns.is_empty() {
                Ok(())
            } else {
                Err(errors::wrong_count("this pattern", "field", 0, patterns.len(), span))
            };
        };
        matching.require(is_defined);
        match patterns {
            _ if is_sequence => self.item_patterns(patterns, held, matching),
            [only] => self.pattern(only, held, matching),
            _ if self.make_tuple(&held.ty, patterns.len()) => self.field_patterns(patterns, &held, matching),
            _ => Err(errors::wrong_count("this pattern", "field", 1, patterns.len(), span)),
        }
    }

    fn item_patterns(&mut self, patterns: &[Pattern], items: Expr, matching: &mut Matching) -> Checked<()> {
        let span = items.span;
        let (fixed, rest) = match patterns {
            [fixed @ .., Pattern { kind: PatternKind::Rest, .. }] => (fixed, Some(None)),
            [fixed @ .., Pattern { kind: PatternKind::Bind(name, inner), .. }] if inner.kind == PatternKind::Rest => {
                (fixed, Some(Some(name)))
            }
            _ => (patterns, None),
        };
        let comparison = if rest.is_some() { Comparison::GreaterOrEqual } else { Comparison::Equal };
        let (length, count) =
            (self.call_method(items.clone(), "length", Vec::new(), span)?, Expr::int(fixed.len() as i64, span));
        matching.require(Expr::op(Op::Scalar(ScalarOp::Compare(comparison)), [length, count.clone()], Con::Bool, span));
        for (index, pattern) in (0..).zip(fixed) {
            let item = self.call_method(items.clone(), "apply", vec![Expr::int(index, span)], span)?;
            self.pattern(pattern, item, matching)?;
        }
        if let Some(Some(name)) = rest {
            let remaining = self.call_method(items, "drop", vec![count], span)?;
            self.name_value(name, remaining, matching.statements);
        }
        Ok(())
    }
}

fn skip_to(label: u32, span: Span) -> Expr {
    Expr::unit(span).break_to(label, Ty::unit())
}

pub(super) fn bound_names(pattern: &Pattern) -> Vec<&Name> {
    match &pattern.kind {
        PatternKind::Bind(name, inner) => [vec![name], bound_names(inner)].concat(),
        PatternKind::Typed(inner, _) => bound_names(inner),
        PatternKind::Tuple(inner) | PatternKind::Extract(_, inner) => inner.iter().flat_map(bound_names).collect(),
        PatternKind::Wildcard | PatternKind::Equal(_) | PatternKind::Rest | PatternKind::Alternatives(_) => Vec::new(),
    }
}
