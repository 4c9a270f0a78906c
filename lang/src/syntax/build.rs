//! Shorthands for the nodes that the parser invents.

use super::ast::{Argument, Expr, ExprKind, Literal, Name, Pattern, PatternKind, Statement};
use crate::source::Span;

pub fn name(text: &str, span: Span) -> Name {
    Name { text: text.into(), span }
}

/// A name for the `_` or pattern at `span`. Its position makes it unique.
pub fn invented_name(span: Span) -> Name {
    name(&format!("${}", span.start), span)
}

pub fn variable(name: Name) -> Expr {
    Expr { span: name.span, kind: ExprKind::Name(name) }
}

pub fn literal(literal: Literal, span: Span) -> Expr {
    Expr { kind: ExprKind::Literal(literal), span }
}

pub fn select(receiver: Expr, member: Name) -> Expr {
    Expr { span: covering(receiver.span, member.span), kind: ExprKind::Select(Box::new(receiver), member) }
}

/// `receiver.method(argument)`
pub fn call(receiver: Expr, method: Name, argument: Expr) -> Expr {
    let method = select(receiver, method);
    let span = covering(method.span, argument.span);
    Expr { kind: ExprKind::Apply(Box::new(method), vec![positional(argument)]), span }
}

pub fn positional(value: Expr) -> Argument {
    Argument { name: None, value, spread: false }
}

/// The statements as one expression, which is a block only if it must be.
pub fn sequence(statements: Vec<Statement>, span: Span) -> Expr {
    match <[Statement; 1]>::try_from(statements) {
        Ok([Statement::Expr(only)]) => only,
        Ok(only) => Expr { kind: ExprKind::Block(only.into()), span },
        Err(statements) if statements.is_empty() => literal(Literal::Unit, span),
        Err(statements) => Expr { kind: ExprKind::Block(statements), span },
    }
}

pub fn wildcard(span: Span) -> Pattern {
    Pattern { kind: PatternKind::Wildcard, span }
}

/// The pattern that matches anything and calls it `name`.
pub fn binding(name: Name) -> Pattern {
    let span = name.span;
    Pattern { kind: PatternKind::Bind(name, Box::new(wildcard(span))), span }
}

/// The smallest span that holds both, whichever comes first.
pub fn covering(one: Span, other: Span) -> Span {
    Span { start: one.start.min(other.start), end: one.end.max(other.end), ..one }
}
