//! The methods that a tuple or a class has without declaring them. They work field by field.

use super::{
    Checked, Checker,
    tree::{Expr, VarId},
    types::{Con, Ty},
};
use crate::{
    diagnostic::Diagnostic,
    ir::{Comparison, Op, ScalarOp},
    source::Span,
};

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Derived {
    ToString,
    /// The text of each field, for a row of a table.
    Cells,
    Equals,
    HashCode,
    Compare,
    /// Whether values are equal just if their integers and strings are.
    IsPlain,
}

impl Derived {
    pub fn named(name: &str) -> Option<Self> {
        Some(match name {
            "to_string" => Self::ToString,
            "cells" => Self::Cells,
            "equals" => Self::Equals,
            "hash_code" => Self::HashCode,
            "compare" => Self::Compare,
            "is_plain" => Self::IsPlain,
            _ => return None,
        })
    }
}

impl Checker {
    /// Whether a type is shown as its fields.
    pub(super) fn is_product(&self, ty: &Ty) -> bool {
        match ty.con() {
            Some(&Con::Class(id, _)) => self.class(id).ast.is_case,
            con => matches!(con, Some(Con::Tuple(_))),
        }
    }

    /// The body of a method whose parameters are `this` and, for some, another value of its type.
    pub(super) fn derive(&mut self, method: Derived, params: &[VarId], span: Span) -> Checked<Expr> {
        let (this, that) = (self.read(params[0], span), self.read(params[params.len() - 1], span));
        let ty = self.resolve(&this.ty);
        let (own, others) = (self.fields_of(&this)?, self.fields_of(&that)?);
        let has_fields =
            matches!(ty.con(), Some(Con::Tuple(_) | Con::Class(..) | Con::Nothing)) && !ty.is_library("RDD");
        let refusal =
            |what: &str| Err(Diagnostic::new(format!("values of type {ty} cannot be {what}")).at(span, "needed here"));
        match method {
            Derived::ToString | Derived::Cells => self.derive_text(method, this, own, span),
            Derived::IsPlain => Ok(Expr::boolean(self.is_plain(&ty)?, span)),
            Derived::Equals | Derived::HashCode if !has_fields => {
                refusal(if method == Derived::Equals { "compared" } else { "keys" })
            }
            Derived::Compare if !self.is_product(&ty) && !ty.is(&Con::Nothing) => refusal("put in order"),
            Derived::Equals => {
                own.into_iter().zip(others).try_rfold(Expr::boolean(true, span), |rest, (own, other)| {
                    Ok(self.call_runtime("equal", vec![own, other], span)?.if_else(
                        rest,
                        Expr::boolean(false, span),
                        span,
                    ))
                })
            }
            Derived::HashCode => own
                .into_iter()
                .try_fold(Expr::int(0, span), |hash, field| self.call_runtime("mix", vec![hash, field], span)),
            Derived::Compare => own.into_iter().zip(others).try_rfold(Expr::int(0, span), |rest, (own, other)| {
                let (order, mut statements) = (self.call_runtime("order", vec![own, other], span)?, Vec::new());
                let order = self.evaluate_once(order, &mut statements);
                let is_tie = Op::Scalar(ScalarOp::Compare(Comparison::Equal));
                let is_tie = Expr::op(is_tie, [order.clone(), Expr::int(0, span)], Con::Bool, span);
                Ok(is_tie.if_else(rest, order, span).after(statements))
            }),
        }
    }

    fn is_plain(&mut self, ty: &Ty) -> Checked<bool> {
        let ty = self.head(ty);
        let goes_by_fields = match ty.con() {
            Some(Con::Bool | Con::Int | Con::Char | Con::String) => return Ok(true),
            Some(Con::Tuple(_)) => true,
            Some(&Con::Class(id, _)) => {
                let ast = &self.class(id).ast;
                let is_own = |name: &str| matches!(name, "equals" | "hash_code" | "hashCode");
                // `None` is all zeros.
                ty.is_library("Option") || !(id.in_prelude || ast.methods.iter().any(|def| is_own(&def.name.text)))
            }
            _ => false,
        };
        if !goes_by_fields || self.is_boxed(&ty)? {
            return Ok(false);
        }
        self.field_types(&ty)?.iter().try_fold(true, |all, field| Ok(all && self.is_plain(field)?))
    }

    fn derive_text(&mut self, method: Derived, this: Expr, fields: Vec<Expr>, span: Span) -> Checked<Expr> {
        let ty = self.resolve(&this.ty);
        let parts = match ty.as_function() {
            _ if self.is_product(&ty) => fields,
            _ if method == Derived::Cells => vec![this],
            Some((params, _)) => return Ok(Expr::string(&format!("<function{}>", params.len()), span)),
            None => return Ok(Expr::string(&format!("<{ty}>"), span)),
        };
        let texts =
            parts.into_iter().map(|part| self.call_runtime("show", vec![part], span)).collect::<Checked<_>>()?;
        let texts = Expr::array(texts, Con::String.into(), span);
        if method == Derived::Cells {
            return Ok(texts);
        }
        let name = if let Some(Con::Class(_, name)) = ty.con() { &**name } else { "" };
        let inside = self.call_runtime("join", vec![texts, Expr::string(",", span)], span)?;
        self.concatenation(vec![Expr::string(&format!("{name}("), span), inside, Expr::string(")", span)], span)
    }
}
