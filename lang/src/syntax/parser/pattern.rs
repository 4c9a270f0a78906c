//! Patterns.

use chumsky::prelude::*;

use super::state::chain;
use super::terminal::{list, literal, operator, path, star, token, token_where, word};
use super::types::{optional_type, simple_type};
use super::{Rule, error};
use crate::diagnostic::Diagnostic;
use crate::syntax::ast::{Expr, Literal, Name, Pattern, PatternKind, Type};
use crate::syntax::token::{Bracket, Token};
use crate::syntax::{build, precedence};

/// The pattern of a `case`.
pub fn pattern() -> Rule<Pattern> {
    recursive(|pattern| {
        untyped(pattern.boxed())
            .then(optional_type(simple_type()))
            .map(typed)
            .separated_by(operator(|text| text == "|"))
            .at_least(1)
            .collect::<Vec<_>>()
            .map_with(|mut choices, extra| match choices.len() {
                1 => choices.remove(0),
                _ => Pattern { kind: PatternKind::Alternatives(choices), span: extra.span() },
            })
            .boxed()
    })
    .boxed()
}

/// The pattern of a `val` or a `for` clause, up to any type. Here a lone name is bound whatever its case.
pub fn defining_pattern() -> Rule<Pattern> {
    let after_name = token_where(|next| matches!(next, Token::Colon | Token::Comma | Token::Equals | Token::LeftArrow));
    let lone_name = word().then_ignore(after_name.rewind()).map(build::binding);
    lone_name.or(untyped(pattern())).labelled(error::PATTERN).boxed()
}

pub fn typed((pattern, ty): (Pattern, Option<Type>)) -> Pattern {
    match ty {
        Some(ty) => Pattern { span: pattern.span.to(ty.span), kind: PatternKind::Typed(Box::new(pattern), ty) },
        None => pattern,
    }
}

/// `name @ head :: tail`, or any part of it.
fn untyped(pattern: Rule<Pattern>) -> Rule<Pattern> {
    let simple = simple(pattern);
    let links = operator(|text| text != "|").then(simple.clone()).repeated().collect::<Vec<_>>();
    let infix = chain(simple.then(links).boxed(), |(_, links)| links.len()).validate(|(first, links), _, emitter| {
        if let Some(problem) = precedence::ambiguity(links.iter().map(|(operator, _)| operator)) {
            emitter.emit(problem.into());
        }
        precedence::associate(first, links, |left, operator, right| Pattern {
            span: left.span.to(right.span),
            kind: PatternKind::Extract(build::variable(operator), vec![left, right]),
        })
    });
    optionally_bound(infix.boxed())
}

fn optionally_bound(pattern: Rule<Pattern>) -> Rule<Pattern> {
    word()
        .then_ignore(token(Token::At))
        .or_not()
        .then(pattern)
        .map_with(|(name, pattern), extra| match name {
            Some(name) => Pattern { kind: PatternKind::Bind(name, Box::new(pattern)), span: extra.span() },
            None => pattern,
        })
        .boxed()
}

fn simple(pattern: Rule<Pattern>) -> Rule<Pattern> {
    let after_path = token_where(|next| matches!(next, Token::Dot | Token::Open(Bracket::Round)));
    let variable = select! {
        Token::Name(text) = extra if !text.starts_with(char::is_uppercase) => Name { text, span: extra.span() }
    };
    let variable = variable.then_ignore(after_path.not()).map(|name| build::binding(name).kind);
    let constant = literal().map_with(|literal, extra| PatternKind::Equal(build::literal(literal, extra.span())));
    let named = stable_path().then(extracted(pattern.clone()).or_not()).map(|(path, parts)| match parts {
        Some(parts) => PatternKind::Extract(path, parts),
        None => PatternKind::Equal(path),
    });
    let parenthesized = list(Bracket::Round, pattern).map_with(|mut fields, extra| match fields.len() {
        0 => PatternKind::Equal(build::literal(Literal::Unit, extra.span())),
        1 => fields.remove(0).kind,
        _ => PatternKind::Tuple(fields),
    });
    choice((variable, token(Token::Underscore).to(PatternKind::Wildcard), constant, named, parenthesized))
        .map_with(|kind, extra| Pattern { kind, span: extra.span() })
        .labelled(error::PATTERN)
        .boxed()
}

fn stable_path() -> Rule<Expr> {
    chain(path(), Vec::len)
        .map(|mut path| {
            let first = build::variable(path.remove(0));
            path.into_iter().fold(first, build::select)
        })
        .boxed()
}

/// The parenthesized patterns after an extractor.
fn extracted(pattern: Rule<Pattern>) -> Rule<Vec<Pattern>> {
    let rest = token(Token::Underscore).then(star()).to_span().map(|span| Pattern { kind: PatternKind::Rest, span });
    list(Bracket::Round, optionally_bound(rest.boxed()).or(pattern).boxed())
        .validate(|parts, _, emitter| {
            if let Some(early) = parts.iter().rev().skip(1).find(|part| is_rest(part)) {
                emitter.emit(Diagnostic::new("`_*` must be the last pattern").at(early.span, "here").into());
            }
            parts
        })
        .boxed()
}

fn is_rest(pattern: &Pattern) -> bool {
    match &pattern.kind {
        PatternKind::Bind(_, inner) => is_rest(inner),
        kind => *kind == PatternKind::Rest,
    }
}
