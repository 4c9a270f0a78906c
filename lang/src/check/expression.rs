//! Expressions other than calls, functions and matches.

use super::{
    Checked, Checker,
    arguments::Operand,
    tree::Expr,
    types::{Con, Ty},
};
use crate::{
    diagnostic::Diagnostic,
    fault::Fault,
    ir::{Op, Type},
    source::Span,
    syntax::ast::{self, ExprKind, Literal, Part},
};

/// The parser limits the depth of one text, but defaults and inferred results lead from one into another.
const MAX_DEPTH: usize = 2000;

impl Checker {
    pub(super) fn check(&mut self, expr: &ast::Expr, expected: &Ty) -> Checked<Expr> {
        let value = self.infer(expr, Some(expected))?;
        self.coerce(value, expected)
    }

    /// A `hint` is the type that the caller will convert the value to. `Unit` means that it is discarded.
    pub(super) fn infer(&mut self, expr: &ast::Expr, hint: Option<&Ty>) -> Checked<Expr> {
        self.deeper(expr.span, |checker| checker.infer_kind(expr, hint))
    }

    /// Checks a part of an expression, within the limits on depth and on the size of types.
    pub(super) fn deeper(&mut self, span: Span, check: impl FnOnce(&mut Self) -> Checked<Expr>) -> Checked<Expr> {
        if self.interrupt.is_raised() {
            return Err(Fault::cancelled().into());
        }
        if self.depth == MAX_DEPTH {
            return Err(Diagnostic::new(format!("definitions depend on each other more than {MAX_DEPTH} levels deep"))
                .at(span, "while checking this"));
        }
        self.depth += 1;
        let value = check(self);
        self.depth -= 1;
        let value = value?;
        self.refuse_if_huge(&value.ty, span)?;
        Ok(value)
    }

    pub(super) fn refuse_if_huge(&self, ty: &Ty, span: Span) -> Checked<()> {
        if self.is_within(ty, &mut (Type::MAX_PARTS / 4)) { Ok(()) } else { Err(super::errors::type_too_large(span)) }
    }

    fn infer_kind(&mut self, expr: &ast::Expr, hint: Option<&Ty>) -> Checked<Expr> {
        let span = expr.span;
        match &expr.kind {
            ExprKind::Literal(literal) => self.literal(literal, span),
            ExprKind::Interpolated(parts) => self.interpolation(parts, span),
            ExprKind::Name(_) | ExprKind::Select(..) | ExprKind::TypeApply(..) => self.application(expr, hint),
            ExprKind::Apply(..) | ExprKind::ApplyInfix(..) | ExprKind::New(..) => self.application(expr, hint),
            ExprKind::MethodValue(method) => self.infer(method, hint),
            ExprKind::Tuple(fields)
                if let [(Some(name), value)] = fields.as_slice()
                    && self.means_assignment(name, hint)? =>
            {
                self.assignment(&ast::Expr { kind: ExprKind::Name(name.clone()), span: name.span }, value, span)
            }
            ExprKind::Tuple(fields) => {
                let fields = fields.iter().map(|(name, value)| Operand::named(name.as_ref(), value)).collect();
                self.infer_operand(Operand::tuple(fields, span), hint)
            }
            ExprKind::Lambda(params, body) => self.lambda(params, body, hint, span),
            ExprKind::Cases(cases) => self.function_of_cases(cases, hint, span),
            ExprKind::Block(statements) => self.scoped(|checker| checker.block(statements, hint, span)),
            ExprKind::If(condition, then, otherwise) => {
                self.conditional(condition, then, otherwise.as_deref(), hint, span)
            }
            ExprKind::While(condition, body) => {
                let (condition, body) = (self.check(condition, &Con::Bool.into())?, self.check(body, &Ty::unit())?);
                let label = self.next_serial();
                let round = condition.if_else(body, Expr::unit(span).break_to(label, Ty::unit()), span);
                Ok(Expr::op(Op::Loop, [round], Ty::unit(), span).labelled(label))
            }
            ExprKind::Match(subject, cases) => {
                let subject = self.infer(subject, None)?;
                self.match_or_fail(subject, cases, hint, span)
            }
            ExprKind::Assign(target, value) => self.assignment(target, value, span),
            ExprKind::Ascribe(value, ty) => {
                let ty = self.written_type(ty)?;
                Ok(Expr { ty: ty.clone(), ..self.check(value, &ty)? })
            }
            ExprKind::Try { body, cases, finally } => self.try_catch(body, cases, finally.as_deref(), hint, span),
            ExprKind::Throw(exception) => {
                let throwable = self.library_type("Throwable", [])?;
                let exception = self.check(exception, &throwable)?;
                self.call_runtime("raise", vec![exception], span)
            }
            ExprKind::Return(value) => self.early_return(value.as_deref(), span),
        }
    }

    /// One of several branches. If it is known what is wanted, each is converted on its own.
    pub(super) fn branch(&mut self, expr: &ast::Expr, hint: Option<&Ty>) -> Checked<Expr> {
        match hint.filter(|hint| self.head(hint).con().is_some()) {
            Some(wanted) => self.check(expr, wanted),
            None => self.infer(expr, None),
        }
    }

    fn conditional(
        &mut self,
        condition: &ast::Expr,
        then: &ast::Expr,
        otherwise: Option<&ast::Expr>,
        hint: Option<&Ty>,
        span: Span,
    ) -> Checked<Expr> {
        let condition = self.check(condition, &Con::Bool.into())?;
        let branches = match otherwise {
            Some(otherwise) => vec![self.branch(then, hint)?, self.branch(otherwise, hint)?],
            None => vec![self.check(then, &Ty::unit())?, Expr::unit(span)],
        };
        let (branches, ty) = self.join_branches(branches)?;
        Ok(Expr::op(Op::If, [condition].into_iter().chain(branches).collect::<Vec<_>>(), ty, span))
    }

    fn interpolation(&mut self, parts: &[Part], span: Span) -> Checked<Expr> {
        let mut pieces = Vec::new();
        for part in parts {
            pieces.push(match part {
                Part::Text(text) => Expr::string(text, span),
                Part::Value(value, None) => self.text_of(value)?,
                Part::Value(value, Some(format)) => {
                    let (checked, span) = (self.infer(value, None)?, value.span);
                    self.call_method(Expr::string(format, span), "format", vec![checked], span)?
                }
            });
        }
        self.concatenation(pieces, span)
    }

    pub(super) fn concatenation(&mut self, mut pieces: Vec<Expr>, span: Span) -> Checked<Expr> {
        if pieces.len() == 1 {
            return Ok(pieces.remove(0));
        }
        self.call_runtime("join", vec![Expr::array(pieces, Con::String.into(), span), Expr::string("", span)], span)
    }

    fn try_catch(
        &mut self,
        body: &ast::Expr,
        cases: &[ast::Case],
        finally: Option<&ast::Expr>,
        hint: Option<&Ty>,
        span: Span,
    ) -> Checked<Expr> {
        let catching = |body: Expr, handler: Expr| {
            let ty = body.ty.clone();
            Expr::op(Op::Catch, [body, handler], ty, span)
        };
        let returns = if finally.is_some() { self.context.returns.take() } else { self.context.returns.clone() };
        let mut attempt = self.branch(body, hint)?;
        if !cases.is_empty() {
            let mut statements = Vec::new();
            let caught = self.call_runtime("caught", Vec::new(), span)?;
            let caught = self.evaluate_once(caught, &mut statements);
            let mut arms = self.arms(&caught, cases, |checker, body| checker.branch(body, hint))?;
            for arm in &mut arms {
                arm.tests.push(self.call_runtime("handled", Vec::new(), span)?);
            }
            let rethrow = self.call_runtime("rethrow", Vec::new(), span)?;
            let handler = self.first_matching(arms, rethrow)?.after(statements);
            let (mut both, _) = self.join_branches(vec![attempt, handler])?;
            attempt = catching(both.remove(0), both.remove(0));
        }
        if let Some(finally) = finally {
            let (cleanup, mut statements) = (self.check(finally, &Ty::unit())?, Vec::new());
            let cleanup = self.closure(Vec::new(), cleanup, span);
            let cleanup = Expr::op(Op::Apply, [self.evaluate_once(cleanup, &mut statements)], Ty::unit(), span);
            let rethrow = self.call_runtime("rethrow", Vec::new(), span)?;
            let supersede = self.call_runtime("supersede", Vec::new(), span)?;
            let cleanup_after_fault = catching(cleanup.clone(), self.coerce(supersede, &Ty::unit())?);
            let handler = self.coerce(rethrow, &attempt.ty)?.after(vec![cleanup_after_fault]);
            let result = self.evaluate_once(catching(attempt, handler), &mut statements);
            statements.push(cleanup);
            attempt = result.after(statements);
        }
        self.context.returns = returns;
        Ok(attempt)
    }

    fn early_return(&mut self, value: Option<&ast::Expr>, span: Span) -> Checked<Expr> {
        let Some((label, ty)) = self.context.returns.clone() else {
            return Err(Diagnostic::new("`return` works only directly in a def that declares the type of its result")
                .at(span, "this cannot return")
                .help("inside a lambda, a `for` or a `try` with `finally`, use `while`, `find` or `exists` instead"));
        };
        let value = match value {
            Some(value) => self.check(value, &ty)?,
            None => self.coerce(Expr::unit(span), &ty)?,
        };
        Ok(value.break_to(label, self.fresh()))
    }

    fn literal(&mut self, literal: &Literal, span: Span) -> Checked<Expr> {
        Ok(match literal {
            Literal::Unit => Expr::unit(span),
            Literal::Bool(value) => Expr::boolean(*value, span),
            Literal::Int(value) => Expr::int(*value, span),
            Literal::Double(value) => Expr::op(Op::Double(*value), [], Con::Double, span),
            Literal::Char(value) => Expr::op(Op::Integer(u32::from(*value).into()), [], Con::Char, span),
            Literal::String(text) => Expr::string(text, span),
            Literal::Pattern(source) => self.pattern_literal(source, span)?,
        })
    }
}
