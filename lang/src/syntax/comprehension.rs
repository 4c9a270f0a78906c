//! Rewrites `for` to calls of `foreach`, `map`, `flat_map` and `filter`.

use super::ast::{Case, Expr, ExprKind, LambdaParam, Literal, Name, Pattern, PatternKind, Statement, Type, Val};
use super::build::{self, covering};

/// `pattern <- source`, with the clauses between it and the next generator.
pub struct Generator {
    pub pattern: Pattern,
    pub source: Expr,
    pub clauses: Vec<Clause>,
}

pub enum Clause {
    /// `if condition`
    Guard(Expr),
    /// A run of `pattern = value`.
    Definitions(Vec<(Pattern, Expr)>),
}

/// `for (generators) body`. Guards become `if`, so they see the effects of earlier rounds and build no collection.
pub fn for_loop(generators: Vec<Generator>, body: Expr) -> Expr {
    generators.into_iter().rfold(body, |body, Generator { pattern, source, clauses }| {
        let body = clauses.into_iter().rfold(body, |body, clause| match clause {
            Clause::Guard(condition) => {
                let span = covering(condition.span, body.span);
                Expr { kind: ExprKind::If(Box::new(condition), Box::new(body), None), span }
            }
            Clause::Definitions(definitions) => with_definitions(definitions, body),
        });
        call(matching(source, &pattern), "foreach", pattern, body)
    })
}

/// `for (generators) yield body`
pub fn for_yield(generators: Vec<Generator>, body: Expr) -> Expr {
    generators.into_iter().rev().enumerate().fold(body, |body, (index, generator)| {
        let Generator { mut pattern, source, clauses } = generator;
        let mut source = matching(source, &pattern);
        for clause in clauses {
            (source, pattern) = match clause {
                Clause::Guard(condition) => (call(source, "filter", pattern.clone(), condition), pattern),
                Clause::Definitions(definitions) => tupled(source, pattern, definitions),
            };
        }
        call(source, if index == 0 { "map" } else { "flat_map" }, pattern, body)
    })
}

/// Maps each element to a tuple of itself and the defined values. Also gives the pattern that unpacks those tuples.
fn tupled(source: Expr, element: Pattern, definitions: Vec<(Pattern, Expr)>) -> (Expr, Pattern) {
    let span = definitions.iter().fold(element.span, |span, (_, value)| covering(span, value.span));
    let (mut patterns, mut fields) = (Vec::new(), Vec::new());
    let mut add_field = |pattern: Pattern| {
        patterns.push(pattern.clone());
        let (name, pattern) = named(pattern);
        fields.push((None, build::variable(name)));
        pattern
    };
    let element = add_field(element);
    let definitions = definitions.into_iter().map(|(pattern, value)| (add_field(pattern), value)).collect();
    let body = with_definitions(definitions, Expr { kind: ExprKind::Tuple(fields), span });
    (call(source, "map", element, body), Pattern { kind: PatternKind::Tuple(patterns), span })
}

/// A name for the whole value that `pattern` matches, and a like pattern that binds it.
fn named(pattern: Pattern) -> (Name, Pattern) {
    let span = pattern.span;
    let (name, kind) = match pattern.kind {
        PatternKind::Bind(ref name, _) => (name.clone(), pattern.kind),
        PatternKind::Typed(inner, ty) => {
            let (name, inner) = named(*inner);
            (name, PatternKind::Typed(Box::new(inner), ty))
        }
        _ => (build::invented_name(span), PatternKind::Bind(build::invented_name(span), Box::new(pattern))),
    };
    (name, Pattern { kind, span })
}

fn with_definitions(definitions: Vec<(Pattern, Expr)>, body: Expr) -> Expr {
    let span = definitions.iter().fold(body.span, |span, (pattern, _)| covering(span, pattern.span));
    let vals = definitions.into_iter().map(|(pattern, value)| {
        let (pattern, annotation) = split_annotation(pattern);
        Statement::Val(Val { mutable: false, pattern, annotation, value })
    });
    build::sequence(vals.chain([Statement::Expr(body)]).collect(), span)
}

fn split_annotation(pattern: Pattern) -> (Pattern, Option<Type>) {
    match pattern.kind {
        PatternKind::Typed(inner, ty) => (*inner, Some(ty)),
        _ => (pattern, None),
    }
}

/// The elements of `source` that match `pattern`.
fn matching(source: Expr, pattern: &Pattern) -> Expr {
    if !can_fail(pattern) {
        return source;
    }
    let span = pattern.span;
    let case = |pattern, kept| Case { pattern, guard: None, body: build::literal(Literal::Bool(kept), span) };
    let cases = vec![case(pattern.clone(), true), case(build::wildcard(span), false)];
    let filter = build::name("filter", source.span);
    build::call(source, filter, Expr { kind: ExprKind::Cases(cases), span })
}

fn can_fail(pattern: &Pattern) -> bool {
    match &pattern.kind {
        PatternKind::Wildcard => false,
        PatternKind::Bind(_, inner) | PatternKind::Typed(inner, _) => can_fail(inner),
        PatternKind::Tuple(fields) => fields.iter().any(can_fail),
        PatternKind::Equal(_) | PatternKind::Extract(..) | PatternKind::Rest | PatternKind::Alternatives(_) => true,
    }
}

/// `source.method { case pattern => body }`, with a plain lambda where the pattern is only a name.
fn call(source: Expr, method: &str, pattern: Pattern, body: Expr) -> Expr {
    let span = covering(pattern.span, body.span);
    let kind = match as_parameter(&pattern) {
        Some(parameter) => ExprKind::Lambda(vec![parameter], Box::new(body)),
        None => ExprKind::Cases(vec![Case { pattern, guard: None, body }]),
    };
    // A missing method is the fault of the source, so its name points there.
    let method = build::name(method, source.span);
    build::call(source, method, Expr { kind, span })
}

fn as_parameter(pattern: &Pattern) -> Option<LambdaParam> {
    let name = match &pattern.kind {
        PatternKind::Wildcard => build::invented_name(pattern.span),
        PatternKind::Bind(name, inner) if inner.kind == PatternKind::Wildcard => name.clone(),
        PatternKind::Typed(inner, ty) => {
            return Some(LambdaParam { annotation: Some(ty.clone()), ..as_parameter(inner)? });
        }
        _ => return None,
    };
    Some(LambdaParam { name, annotation: None })
}
