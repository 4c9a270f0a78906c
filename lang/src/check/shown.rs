//! Values that are only turned into text. There is no `Any`, but here none is needed: each alternative is shown as
//! what it is, so `println(age.get_or_else("unknown"))` and `Seq(name, age).mk_string(",")` work as in Scala.

use super::{
    Checked, Checker,
    arguments::{Form, Operand},
    call::Lists,
    library::internal,
    name::{Designator, snake_case},
    named_tuple::tuple_con,
    tree::Expr,
    types::Con,
};
use crate::syntax::ast::{self, ExprKind, Statement, TypeKind};

/// In the prelude, a parameter of the generic type `Shown` is one that its def only turns into text.
pub(super) fn is_only_shown(param: &ast::Param) -> bool {
    !param.name.span.is_users() && matches!(&param.ty.kind, TypeKind::Named { path, .. } if &*path[0].text == "Shown")
}

impl Checker {
    /// The value of an expression, or one that has the same text.
    pub(super) fn shown(&mut self, expr: &ast::Expr) -> Checked<Expr> {
        let span = expr.span;
        self.deeper(span, |checker| match &expr.kind {
            ExprKind::Block(statements) if let [Statement::Expr(only)] = statements.as_slice() => checker.shown(only),
            ExprKind::If(condition, then, Some(otherwise)) => {
                let condition = checker.check(condition, &Con::Bool.into())?;
                Ok(condition.if_else(checker.text_of(then)?, checker.text_of(otherwise)?, span))
            }
            ExprKind::Match(subject, cases) => {
                let subject = checker.infer(subject, None)?;
                checker.match_with(subject, cases, span, Self::text_of)
            }
            ExprKind::Tuple(fields) if fields.len() > 1 => {
                let fields = fields.iter().map(|(name, value)| Operand::named(name.as_ref(), value)).collect();
                checker.shown_operand(Operand::tuple(fields, span))
            }
            ExprKind::Apply(callee, args)
                if let ExprKind::Select(owner, name) = &callee.kind
                    && snake_case(&name.text) == "get_or_else" =>
            {
                let (receiver, lenient) = (checker.infer(owner, None)?, internal("shown_or_else"));
                let name = if checker.has_member(&receiver.ty, &lenient)? { &lenient } else { name };
                let method = checker.member(receiver, name)?;
                checker.apply(method, Lists::from([(args.iter().map(Operand::written).collect(), span)]), None, span)
            }
            _ => checker.infer(expr, None),
        })
    }

    pub(super) fn shown_operand(&mut self, operand: Operand) -> Checked<Expr> {
        match operand.form {
            Form::Written(expr) => self.shown(expr),
            Form::Tuple(fields) => {
                tuple_con(fields.iter().map(|field| field.name))?;
                let fields = fields.into_iter().map(|field| self.shown_operand(field)).collect::<Checked<_>>()?;
                Ok(Expr::tuple(fields, operand.span))
            }
            _ => self.infer_operand(operand, None),
        }
    }

    pub(super) fn text_of(&mut self, expr: &ast::Expr) -> Checked<Expr> {
        let value = self.shown(expr)?;
        self.call_runtime("show", vec![value], expr.span)
    }

    /// The receiver of `mk_string`, whose items need no common type if it is written as `Seq(…)` or `Array(…)`.
    pub(super) fn with_shown_items(&mut self, receiver: &ast::Expr) -> Checked<Designator> {
        if let ExprKind::Apply(callee, args) = &receiver.kind
            && matches!(callee.kind, ExprKind::Name(_))
            && args.iter().all(|arg| arg.name.is_none() && !arg.spread)
            && let maker @ Designator::Object("Seq" | "Array") = self.designator(callee)?
            && !args.is_empty()
        {
            let mut items: Vec<Expr> = args.iter().map(|arg| self.shown(&arg.value)).collect::<Checked<_>>()?;
            // Scala widens numbers if there is nothing else among the items.
            if !items.iter().all(|item| matches!(self.head(&item.ty).con(), Some(Con::Int | Con::Double | Con::Char))) {
                let texts = items.into_iter().map(|item| self.call_runtime("show", vec![item], receiver.span));
                items = texts.collect::<Checked<_>>()?;
            }
            return self.apply_to_values(maker, items, receiver.span).map(Designator::Value);
        }
        self.designator(receiver)
    }
}
