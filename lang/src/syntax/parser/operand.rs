//! What operators work on: a primary expression with its selections and calls, perhaps after a sign.

use chumsky::prelude::*;

use super::expression::{arguments, named};
use super::state::chain;
use super::terminal::{bracket_ahead, enclosed, list, literal, name, operator, starting_with, token, word};
use super::types::{any_type, simple_type};
use super::{Rule, error};
use crate::source::Span;
use crate::syntax::ast::{Argument, Case, Expr, ExprKind, LambdaParam, Literal, Name, Part, Statement, Type};
use crate::syntax::token::{Bracket, Keyword, Token};
use crate::syntax::{build, unsupported};

enum Suffix {
    Select(Name),
    Apply(Vec<Argument>),
    TypeApply(Vec<Type>),
    MethodValue,
}

pub fn operand(expr: &Rule<Expr>, body: &Rule<Expr>, cases: &Rule<Vec<Case>>) -> Rule<Expr> {
    let braces = braces(body, cases);
    let suffixes = suffixes(expr, &braces);
    // A block that ends its line is not applied to a block that starts the next.
    let after_braces = token(Token::Newline).rewind().map(|_| Vec::new()).or(suffixes.clone());
    let flat = primary(expr, body).then(suffixes).or(braces.then(after_braces));
    let suffixed = chain(flat.boxed(), |(_, suffixes)| suffixes.len())
        .map(|(primary, suffixes)| suffixes.into_iter().fold(primary, add_suffix))
        .boxed();
    let prefixed = operator(is_prefix).then(suffixed.clone().labelled(error::OPERAND));
    let prefixed =
        prefixed.map(|(sign, operand)| build::select(operand, build::name(&format!("unary_{}", sign.text), sign.span)));
    suffixed.or(prefixed).boxed()
}

fn is_prefix(operator: &str) -> bool {
    matches!(operator, "-" | "+" | "!" | "~")
}

fn suffixes(expr: &Rule<Expr>, braces: &Rule<Expr>) -> Rule<Vec<(Suffix, Span)>> {
    let member = name().validate(|member, _, emitter| {
        let refusal = match &*member.text {
            "asInstanceOf" | "as_instance_of" => Some(("casts", "convert the value, with `to_int` or the like")),
            "isInstanceOf" | "is_instance_of" => Some(("type tests", "use `match`, with a pattern for each case")),
            _ => None,
        };
        if let Some((constructs, instead)) = refusal {
            emitter.emit(unsupported(&format!("{constructs} with `{}`", member.text), member.span, instead).into());
        }
        member
    });
    let suffix = choice((
        token(Token::Dot).ignore_then(member).map(Suffix::Select),
        arguments(expr).map(Suffix::Apply),
        list(Bracket::Square, any_type()).map(Suffix::TypeApply),
        bracket_ahead(Bracket::Curly)
            .ignore_then(braces.clone())
            .map(|block| Suffix::Apply(vec![build::positional(block)])),
        token(Token::Underscore).map(|_| Suffix::MethodValue),
    ));
    let starts_suffix =
        |token: &Token| matches!(token, Token::Dot | Token::Open(_) | Token::Newline | Token::Underscore);
    starting_with(starts_suffix, suffix.map_with(|suffix, extra| (suffix, extra.span())).boxed())
        .repeated()
        .collect()
        // Braces on the next line that failed as an argument must not be tried again as a statement.
        .then_ignore(bracket_ahead(Bracket::Curly).not())
        .boxed()
}

fn add_suffix(receiver: Expr, (suffix, span): (Suffix, Span)) -> Expr {
    let span = receiver.span.to(span);
    let receiver = Box::new(receiver);
    let kind = match suffix {
        Suffix::Select(member) => ExprKind::Select(receiver, member),
        Suffix::Apply(arguments) => ExprKind::Apply(receiver, arguments),
        Suffix::TypeApply(types) => ExprKind::TypeApply(receiver, types),
        Suffix::MethodValue => ExprKind::MethodValue(receiver),
    };
    Expr { kind, span }
}

fn primary(expr: &Rule<Expr>, body: &Rule<Expr>) -> Rule<Expr> {
    let placeholder = token(Token::Underscore).map_with(|span, extra| {
        let name = build::invented_name(span);
        extra.state().placeholders.push(LambdaParam { name: name.clone(), annotation: None });
        name
    });
    let this = token(Keyword::This).map(|span| build::name("this", span));
    let called_operator = operator(|text| !is_prefix(text)).then_ignore(token(Token::Open(Bracket::Round)).rewind());
    // Where a call was not meant, the error belongs at the operator rather than after it.
    let called_operator = called_operator.or_not().filter_map(|operator| operator);
    let parenthesized = list(Bracket::Round, expr.clone()).map(|mut fields| match fields.len() {
        0 => ExprKind::Literal(Literal::Unit),
        // The second pair of parentheses in `buffer += ((a, b))` says that the tuple is not a list of arguments.
        1 if matches!(fields[0].kind, ExprKind::Tuple(_)) => ExprKind::Block(vec![Statement::Expr(fields.remove(0))]),
        // Only the checker knows whether `(x = 1)` is a tuple or assigns.
        1 if !matches!(&fields[0].kind, ExprKind::Assign(target, _) if matches!(target.kind, ExprKind::Name(_))) => {
            fields.remove(0).kind
        }
        _ => ExprKind::Tuple(fields.into_iter().map(named).collect()),
    });
    choice((
        word().or(placeholder).map(ExprKind::Name).boxed(),
        literal().map(ExprKind::Literal).boxed(),
        parenthesized.boxed(),
        interpolated(body),
        new(expr),
        this.or(called_operator).map(ExprKind::Name).boxed(),
    ))
    .map_with(|kind, extra| Expr { kind, span: extra.span() })
    .boxed()
}

/// A block, or a function written in braces.
fn braces(body: &Rule<Expr>, cases: &Rule<Vec<Case>>) -> Rule<Expr> {
    let block = enclosed(Bracket::Curly, body.clone()).map(|body| match body.kind {
        kind @ (ExprKind::Block(_) | ExprKind::Lambda(..)) => kind,
        _ => ExprKind::Block(vec![Statement::Expr(body)]),
    });
    block.or(cases.clone().map(ExprKind::Cases)).map_with(|kind, extra| Expr { kind, span: extra.span() }).boxed()
}

fn interpolated(body: &Rule<Expr>) -> Rule<ExprKind> {
    let text = select! { Token::Text(text) => Part::Text(text.to_string()) };
    let format = select! { Token::Format(format) => format.to_string() };
    let value = word().map(build::variable).or(enclosed(Bracket::Curly, body.clone()));
    text.or(value.then(format.or_not()).map(|(value, format)| Part::Value(value, format)))
        .repeated()
        .collect()
        .delimited_by(token(Token::StringStart), token(Token::StringEnd))
        .map(ExprKind::Interpolated)
        .boxed()
}

fn new(expr: &Rule<Expr>) -> Rule<ExprKind> {
    let class_body = token(Token::Open(Bracket::Curly)).rewind().or_not();
    token(Keyword::New)
        .ignore_then(simple_type())
        .then(arguments(expr).or_not())
        .then(class_body)
        .validate(|((class, arguments), class_body), _, emitter| {
            if let Some(span) = class_body {
                let instead = "pass a function, as in `Ordering.by(_.size)`, or define a case class";
                emitter.emit(unsupported("anonymous classes", span, instead).into());
            }
            ExprKind::New(class, arguments.unwrap_or_default())
        })
        .boxed()
}
