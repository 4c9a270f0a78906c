//! The expressions that start with a keyword: `if`, loops, `try`, `throw` and `return`.

use chumsky::prelude::*;

use super::Rule;
use super::pattern::{defining_pattern, typed};
use super::state::chain;
use super::terminal::{committed, enclosed, expect, expression_end, line_break, separators, token, token_where};
use super::types::{any_type, optional_type};
use crate::syntax::ast::{Case, Expr, ExprKind, Literal, Statement};
use crate::syntax::build;
use crate::syntax::comprehension::{self, Clause, Generator};
use crate::syntax::token::{Bracket, Keyword, Token};

pub fn control(expr: &Rule<Expr>, infix: &Rule<Expr>, cases: &Rule<Vec<Case>>) -> Rule<Expr> {
    let inner = expr.clone().map(Box::new).boxed();
    let condition = enclosed(Bracket::Round, inner.clone()).labelled("a condition in parentheses").boxed();
    let condition_and_body = condition.clone().then_ignore(line_break()).then(inner.clone()).boxed();

    let otherwise = token(Token::Semicolon).or_not().then(token(Keyword::Else)).boxed();
    let if_else = token(Keyword::If)
        .ignore_then(condition_and_body.clone())
        .then(committed(otherwise, inner.clone()))
        .map(|((condition, then), otherwise)| ExprKind::If(condition, then, otherwise));

    let while_loop =
        token(Keyword::While).ignore_then(condition_and_body).map(|(condition, body)| ExprKind::While(condition, body));

    let do_while = token(Keyword::Do)
        .ignore_then(expr.clone())
        .then_ignore(separators().then(expect(Keyword::While, "`while`")))
        .then(condition)
        .map_with(|(body, condition), extra| {
            let round = build::sequence(vec![Statement::Expr(body), Statement::Expr(*condition)], extra.span());
            ExprKind::While(Box::new(round), Box::new(build::literal(Literal::Unit, extra.span())))
        });

    let try_catch = token(Keyword::Try)
        .ignore_then(inner.clone())
        .then(committed(token(Keyword::Catch), cases.clone().labelled("`{`").boxed()))
        .then(committed(token(Keyword::Finally), inner.clone()))
        .map(|((body, cases), finally)| ExprKind::Try { body, cases: cases.unwrap_or_default(), finally });

    let throw = token(Keyword::Throw).ignore_then(inner.clone()).map(ExprKind::Throw);
    let returned = expression_end().map(|()| None).or(inner.map(Some));

    choice([
        if_else.boxed(),
        comprehension(expr, infix),
        while_loop.boxed(),
        do_while.boxed(),
        try_catch.boxed(),
        throw.boxed(),
        token(Keyword::Return).ignore_then(returned).map(ExprKind::Return).boxed(),
    ])
    .map_with(|kind, extra| Expr { kind, span: extra.span() })
    .boxed()
}

fn comprehension(expr: &Rule<Expr>, infix: &Rule<Expr>) -> Rule<ExprKind> {
    let generators = generators(expr, infix);
    let flat = token(Keyword::For)
        .ignore_then(
            enclosed(Bracket::Round, generators.clone())
                .or(enclosed(Bracket::Curly, generators))
                .labelled("`(` or `{`"),
        )
        .then(line_break().ignore_then(token(Keyword::Yield).or_not()).then(expr.clone()));
    chain(flat.boxed(), |(generators, _)| generators.iter().map(|generator| 1 + generator.clauses.len()).sum())
        .map(|(generators, (yields, body))| match yields {
            Some(_) => comprehension::for_yield(generators, body).kind,
            None => comprehension::for_loop(generators, body).kind,
        })
        .boxed()
}

fn generators(expr: &Rule<Expr>, infix: &Rule<Expr>) -> Rule<Vec<Generator>> {
    let separator = token_where(Token::is_separator).then(separators()).boxed();
    let pattern = defining_pattern().then(optional_type(any_type())).map(typed).boxed();
    let guard = separators().ignore_then(token(Keyword::If)).ignore_then(infix.clone().labelled("a condition"));
    let definition =
        separator.clone().ignore_then(pattern.clone()).then_ignore(token(Token::Equals)).then(expr.clone());
    let clause = guard.map(Clause::Guard).or(definition.repeated().at_least(1).collect().map(Clause::Definitions));
    token(Keyword::Case)
        .or_not()
        .ignore_then(pattern)
        .then_ignore(expect(Token::LeftArrow, "`<-`"))
        .then(expr.clone())
        .then(clause.boxed().repeated().collect())
        .map(|((pattern, source), clauses)| Generator { pattern, source, clauses })
        .separated_by(separator)
        .at_least(1)
        .allow_trailing()
        .collect()
        .boxed()
}
