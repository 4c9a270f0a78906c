//! Runs of statements: a script, the inside of braces, and the clauses of a `match`.

use std::mem;

use chumsky::prelude::*;

use super::expression::lambda_head;
use super::pattern::pattern;
use super::state::{chain, with_placeholders};
use super::terminal::{enclosed, expect, separators, token, token_where};
use super::types::{optional_type, simple_type};
use super::{Rule, definition, error};
use crate::diagnostic::Diagnostic;
use crate::source::Span;
use crate::syntax::ast::{Case, Expr, ExprKind, LambdaParam, Statement};
use crate::syntax::build;
use crate::syntax::token::{Bracket, Keyword, Token};

pub fn script(expr: &Rule<Expr>) -> Rule<Vec<Statement>> {
    series(statement(expr)).map(|statements| statements.into_iter().flatten().collect()).boxed()
}

enum Item {
    Statements(Vec<Statement>),
    /// `x =>`, whose body is the rest of the block.
    LambdaHead(Vec<LambdaParam>),
}

/// The statements between braces or after `case … =>`, as one expression.
pub fn body(expr: &Rule<Expr>) -> Rule<Expr> {
    let head = lambda_head(optional_type(simple_type())).map(Item::LambdaHead);
    let item = head.or(statement(expr).map(Item::Statements)).map_with(|item, extra| (item, extra.span()));
    chain(series(item.boxed()), |items| items.iter().filter(|(item, _)| matches!(item, Item::LambdaHead(_))).count())
        .map_with(|items, extra| nest_lambdas(items, extra.span()))
        .boxed()
}

fn nest_lambdas(items: Vec<(Item, Span)>, whole: Span) -> Expr {
    // Working from the end: the statements seen so far, last first, and their span.
    let mut rest = Vec::new();
    let mut span = items.last().map_or(whole, |&(_, last)| last);
    let in_order = |rest: Vec<Statement>, span| build::sequence(rest.into_iter().rev().collect(), span);
    for (item, item_span) in items.into_iter().rev() {
        match item {
            Item::Statements(statements) => rest.extend(statements.into_iter().rev()),
            Item::LambdaHead(params) => {
                let kind = ExprKind::Lambda(params, Box::new(in_order(mem::take(&mut rest), span)));
                rest.push(Statement::Expr(Expr { kind, span: item_span.to(span) }));
            }
        }
        span = item_span.to(span);
    }
    in_order(rest, span)
}

/// `{ case pattern if guard => body … }`
pub fn cases(infix: &Rule<Expr>, body: &Rule<Expr>) -> Rule<Vec<Case>> {
    let guard = token(Keyword::If).ignore_then(infix.clone().labelled("a condition"));
    let case = expect(Keyword::Case, "`case`")
        .ignore_then(pattern())
        .then(guard.or_not())
        .then_ignore(expect(Token::Arrow, "`=>`"))
        .then(body.clone())
        .map(|((pattern, guard), body)| Case { pattern, guard, body });
    enclosed(Bracket::Curly, case.repeated().at_least(1).collect().boxed())
}

/// Any number of `item`, with any line breaks and semicolons around them.
pub fn series<T: 'static>(item: Rule<T>) -> Rule<Vec<T>> {
    separators().ignore_then(item.then_ignore(separators()).repeated().collect()).boxed()
}

/// `rule` as a whole statement: nothing may follow on its line, and no `_` may reach out of it.
pub fn whole_statement<T: 'static>(rule: Rule<T>) -> Rule<T> {
    let next =
        token_where(|next| next.is_separator() || matches!(next, Token::Close(_) | Token::Keyword(Keyword::Case)));
    with_placeholders(rule, |_, _| false)
        .validate(|(output, unbound), _, emitter| {
            if let Some(first) = unbound.first() {
                let problem =
                    Diagnostic::new("this `_` is not part of a larger expression").at(first.name.span, "here");
                emitter.emit(problem.help("give a value, or write a function such as `x => x`").into());
            }
            output
        })
        .then_ignore(next.or(end()).rewind().labelled("the end of the statement"))
        .boxed()
}

/// One statement as written, which is several if it defines or imports several things.
fn statement(expr: &Rule<Expr>) -> Rule<Vec<Statement>> {
    let expression = expr.clone().map(|expr| vec![Statement::Expr(expr)]);
    whole_statement(definition::definition(expr).or(expression).labelled(error::STATEMENT).boxed())
}
