//! Expressions, from the loosest forms down to infix operators.

use chumsky::prelude::*;

use super::state::{chain, nested, with_placeholders};
use super::terminal::{annotation, expression_end, list, star, starting_with, token, word, word_or_operator};
use super::types::{any_type, optional_type};
use super::{Rule, block, control, error, operand};
use crate::diagnostic::Diagnostic;
use crate::syntax::ast::{Argument, Case, Expr, ExprKind, LambdaParam, Name, Type};
use crate::syntax::token::{Bracket, Keyword, Token};
use crate::syntax::{build, precedence, unsupported};

pub fn expression() -> Rule<Expr> {
    recursive(|expr| {
        let expr = expr.boxed();
        let body = block::body(&expr);
        // A guard is made of operands, whose braces may hold guards.
        let infix = recursive(|infix| operators(operand::operand(&expr, &body, &block::cases(&infix.boxed(), &body))));
        let infix = infix.boxed();
        let cases = block::cases(&infix, &body);
        let lambda = lambda_head(empty().to(None).boxed()).then(expr.clone()).map_with(|(params, body), extra| Expr {
            kind: ExprKind::Lambda(params, Box::new(body)),
            span: extra.span(),
        });
        let control =
            starting_with(|token| matches!(token, Token::Keyword(_)), control::control(&expr, &infix, &cases));
        let any = choice((control, lambda, with_ending(matches(infix, cases), &expr)));
        nested(binding_placeholders(any.labelled(error::EXPRESSION).boxed()))
    })
    .boxed()
}

/// `(a, b: Type) =>`, or a lone parameter with whatever `lone_annotation` reads after it.
pub fn lambda_head(lone_annotation: Rule<Option<Type>>) -> Rule<Vec<LambdaParam>> {
    let param = |annotation: Rule<Option<Type>>| {
        let name = word().or(token(Token::Underscore).map(build::invented_name));
        name.then(annotation).map(|(name, annotation)| LambdaParam { name, annotation }).boxed()
    };
    // Most parentheses hold no parameters, so a failure in them should not speak of parameters.
    let several = param(optional_type(any_type()))
        .separated_by(token(Token::Comma))
        .allow_trailing()
        .collect()
        .delimited_by(token(Token::Open(Bracket::Round)), token(Token::Close(Bracket::Round)));
    param(lone_annotation).map(|only| vec![only]).or(several).then_ignore(token(Token::Arrow)).boxed()
}

/// `(a, name = b, rest: _*)`
pub fn arguments(expr: &Rule<Expr>) -> Rule<Vec<Argument>> {
    let spread = token(Token::Colon).then(token(Token::Underscore)).then(star());
    let argument = expr.clone().then(spread.or_not()).map(|(expr, spread)| {
        let (name, value) = named(expr);
        Argument { name, value, spread: spread.is_some() }
    });
    list(Bracket::Round, argument.boxed())
}

/// Reads `name = value` as a named argument or field, unless it has parentheses of its own.
pub fn named(expr: Expr) -> (Option<Name>, Expr) {
    let Expr { kind: ExprKind::Assign(target, value), span } = expr else { return (None, expr) };
    match target.kind {
        ExprKind::Name(name) if name.span.start == span.start => (Some(name), *value),
        _ => (None, Expr { kind: ExprKind::Assign(target, value), span }),
    }
}

/// Makes a lambda of an expression that holds placeholders, unless it is a bare `_` or `_: Type`.
fn binding_placeholders(expr: Rule<Expr>) -> Rule<Expr> {
    with_placeholders(expr, |expr, state| state.bare_placeholder(expr).is_some())
        .map(|(body, params)| match params.is_empty() {
            true => body,
            false => Expr { span: body.span, kind: ExprKind::Lambda(params, Box::new(body)) },
        })
        .boxed()
}

enum Ending {
    /// `= value`
    Assign(Expr),
    /// `: Type`
    Ascribe(Type),
}

fn with_ending(start: Rule<Expr>, expr: &Rule<Expr>) -> Rule<Expr> {
    let assign = token(Token::Equals).ignore_then(expr.clone()).map(|value| Some(Ending::Assign(value)));
    let ascription = annotation().map(|()| None).or(any_type().map(|ty| Some(Ending::Ascribe(ty))));
    let ending = assign.or(token(Token::Colon).ignore_then(ascription)).or_not().map(Option::flatten);
    start
        .then(ending.boxed())
        .validate(|(start, ending), extra, emitter| {
            let kind = match ending {
                None => return start,
                Some(Ending::Assign(value)) => {
                    if !is_place(&start) {
                        let problem = Diagnostic::new("only a variable, a field or an element can be assigned to");
                        let help = "compare with `==`, or define names with `val`";
                        emitter.emit(problem.at(start.span, "this is none of those").help(help).into());
                    }
                    ExprKind::Assign(Box::new(start), Box::new(value))
                }
                Some(Ending::Ascribe(ty)) => match extra.state().bare_placeholder(&start) {
                    Some(LambdaParam { annotation: annotation @ None, .. }) => {
                        *annotation = Some(ty);
                        start.kind
                    }
                    _ => ExprKind::Ascribe(Box::new(start), ty),
                },
            };
            Expr { kind, span: extra.span() }
        })
        .boxed()
}

fn is_place(expr: &Expr) -> bool {
    match &expr.kind {
        ExprKind::Name(_) | ExprKind::Select(..) => true,
        // `a(i)` has its argument strictly inside it, while `a % i` ends with it and `i :: a` starts with it.
        ExprKind::Apply(_, arguments) => arguments
            .iter()
            .all(|Argument { value, .. }| expr.span.start < value.span.start && value.span.end < expr.span.end),
        _ => false,
    }
}

/// `subject match { … } match { … }`
fn matches(subject: Rule<Expr>, cases: Rule<Vec<Case>>) -> Rule<Expr> {
    let link = token(Keyword::Match).ignore_then(cases.labelled("`{`")).map_with(|cases, extra| (cases, extra.span()));
    chain(subject.then(link.repeated().collect::<Vec<_>>()).boxed(), |(_, links)| links.len())
        .map(|(subject, links)| {
            links.into_iter().fold(subject, |subject, (cases, span)| Expr {
                span: subject.span.to(span),
                kind: ExprKind::Match(Box::new(subject), cases),
            })
        })
        .boxed()
}

/// Operands with operators or method names between them.
fn operators(operand: Rule<Expr>) -> Rule<Expr> {
    let right = operand.clone().labelled(error::OPERAND);
    let link = word_or_operator().then_ignore(token(Token::Newline).or_not()).then(right);
    let postfix = word().then_ignore(expression_end()).validate(|Name { text, span }, _, emitter| {
        let instead = format!("write `.{text}`, or add the comma or operand that is missing");
        emitter.emit(unsupported("postfix operators", span, instead).into());
    });
    let flat = operand.then(link.repeated().collect::<Vec<_>>()).then_ignore(postfix.or_not());
    chain(flat.boxed(), |(_, links)| links.len())
        .validate(|(first, links), _, emitter| {
            if let Some(problem) = precedence::ambiguity(links.iter().map(|(operator, _)| operator)) {
                emitter.emit(problem.into());
            }
            precedence::associate(first, links, infix_call)
        })
        .boxed()
}

fn infix_call(left: Expr, operator: Name, right: Expr) -> Expr {
    if precedence::groups_right(&operator) {
        return build::call(right, operator, left);
    }
    let fields = match right.kind {
        ExprKind::Tuple(fields) if fields.len() > 1 => fields,
        _ => return build::call(left, operator, right),
    };
    let span = left.span.to(right.span);
    let arguments = fields.into_iter().map(|(name, value)| Argument { name, value, spread: false }).collect();
    Expr { kind: ExprKind::ApplyInfix(Box::new(build::select(left, operator)), arguments), span }
}
