//! Types.

use chumsky::prelude::*;

use super::state::nested;
use super::terminal::{annotation, list, path, token, word};
use super::{Rule, error};
use crate::source::Span;
use crate::syntax::ast::{Name, Type, TypeKind};
use crate::syntax::build;
use crate::syntax::token::{Bracket, Token};

/// What stands before a possible `=>`, which decides whether `(A, B)` is a tuple or two parameters.
enum Head {
    Named(Vec<Name>, Vec<Type>),
    Parenthesized(Vec<(Option<Name>, Type)>),
}

pub fn any_type() -> Rule<Type> {
    recursive(|ty| {
        let ty = ty.boxed();
        let result = token(Token::Arrow).ignore_then(ty.clone()).or_not();
        let whole = head(ty).then(result).map_with(|((head, head_span), result), extra| {
            let Some(result) = result else { return head.into_type(head_span) };
            let params = match head {
                Head::Parenthesized(fields) => fields.into_iter().map(|(_, ty)| ty).collect(),
                named @ Head::Named(..) => vec![named.into_type(head_span)],
            };
            Type { kind: TypeKind::Function { params, result: Box::new(result) }, span: extra.span() }
        });
        nested(whole.boxed())
    })
    .boxed()
}

/// A type that stops before `=>`, as in `case n: Int => …`.
pub fn simple_type() -> Rule<Type> {
    head(any_type()).map(|(head, span)| head.into_type(span)).boxed()
}

/// `: Type`, if it is there.
pub fn optional_type(ty: Rule<Type>) -> Rule<Option<Type>> {
    token(Token::Colon).ignore_then(ty).or_not().boxed()
}

fn head(ty: Rule<Type>) -> Rule<(Head, Span)> {
    let field = word().then_ignore(token(Token::Colon)).or_not().then(ty.clone()).boxed();
    let arguments = list(Bracket::Square, ty).or_not();
    let named = path().then(arguments).map(|(path, args)| Head::Named(path, args.unwrap_or_default()));
    named
        .or(list(Bracket::Round, field).map(Head::Parenthesized))
        .map_with(|head, extra| (head, extra.span()))
        .then_ignore(annotation().repeated())
        .labelled(error::TYPE)
        .boxed()
}

impl Head {
    fn into_type(self, span: Span) -> Type {
        let kind = match self {
            Head::Named(path, args) => TypeKind::Named { path, args },
            Head::Parenthesized(mut fields) => match fields.as_slice() {
                [] => TypeKind::Named { path: vec![build::name("Unit", span)], args: Vec::new() },
                [(None, _)] => fields.remove(0).1.kind,
                _ => TypeKind::Tuple(fields),
            },
        };
        Type { kind, span }
    }
}
