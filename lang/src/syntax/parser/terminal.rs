//! Rules for single tokens, and the small shapes that the rest of the grammar shares.

use chumsky::prelude::*;

use super::Rule;
use super::error::{self, Error};
use crate::diagnostic::Diagnostic;
use crate::source::Span;
use crate::syntax::ast::{Literal, Name};
use crate::syntax::token::{Bracket, Keyword, Token};

/// A token that errors do not mention, as it is only one of many that could come next.
pub fn token(token: impl Into<Token>) -> Rule<Span> {
    just(token.into()).to_span().boxed()
}

/// A token that must come next. Errors call it `description`.
pub fn expect(expected: impl Into<Token>, description: &'static str) -> Rule<Span> {
    token(expected).labelled(description).boxed()
}

pub fn token_where(wanted: fn(&Token) -> bool) -> Rule<()> {
    select! { token if wanted(&token) => () }.boxed()
}

/// A name that is not an operator.
pub fn word() -> Rule<Name> {
    select! { Token::Name(text) | Token::Quoted(text) = extra => Name { text, span: extra.span() } }.boxed()
}

pub fn operator(wanted: fn(&str) -> bool) -> Rule<Name> {
    select! { Token::Operator(text) = extra if wanted(&text) => Name { text, span: extra.span() } }.boxed()
}

pub fn star() -> Rule<Name> {
    operator(|text| text == "*")
}

pub fn word_or_operator() -> Rule<Name> {
    select! {
        Token::Name(text) | Token::Quoted(text) | Token::Operator(text) = extra => Name { text, span: extra.span() }
    }
    .boxed()
}

/// The name that a definition gives or a dot selects.
pub fn name() -> Rule<Name> {
    word_or_operator().labelled(error::NAME).boxed()
}

/// `a.b.c`
pub fn path() -> Rule<Vec<Name>> {
    word().labelled(error::NAME).separated_by(token(Token::Dot)).at_least(1).collect().boxed()
}

/// A literal, with the minus sign of a negative number.
pub fn literal() -> Rule<Literal> {
    let minus = operator(|text| text == "-");
    let int = select! { Token::Int(value) => value };
    let int = int.or(minus.clone().ignore_then(int).map(|value| -value)).validate(|value, extra, emitter| {
        Literal::Int(i64::try_from(value).unwrap_or_else(|_| {
            emitter.emit(Error::from(Diagnostic::new("this number does not fit in 64 bits").at(extra.span(), "here")));
            0
        }))
    });
    let other = select! {
        Token::Bool(value) => Literal::Bool(value),
        Token::Double(value) => Literal::Double(value),
        Token::Char(value) => Literal::Char(value),
        Token::String(value) => Literal::String(value),
        Token::Pattern(value) => Literal::Pattern(value),
    };
    choice((other, int, minus.ignore_then(select! { Token::Double(value) => Literal::Double(-value) }))).boxed()
}

/// Any number of line breaks and semicolons.
pub fn separators() -> Rule<()> {
    token_where(Token::is_separator).repeated().boxed()
}

/// Skips a line break where a statement cannot end, as after `if (…)`.
pub fn line_break() -> Rule<()> {
    token_where(|token| matches!(token, Token::Newline | Token::BlankLine)).or_not().ignored().boxed()
}

/// Looks ahead for a bracket on this line or the very next.
pub fn bracket_ahead(bracket: Bracket) -> Rule<()> {
    token(Token::Newline).or_not().then(token(Token::Open(bracket)).rewind()).ignored().boxed()
}

/// Looks ahead for something that no expression can run on into.
pub fn expression_end() -> Rule<()> {
    let closer = token_where(|token| {
        use Keyword::{Case, Catch, Else, Finally};
        token.is_separator()
            || matches!(token, Token::Close(_) | Token::Comma | Token::Keyword(Case | Catch | Else | Finally))
    });
    closer.or(end()).rewind().boxed()
}

/// `rule`, tried only at a token that `starts` accepts. One look saves trying each of its many alternatives.
pub fn starting_with<T: 'static>(starts: fn(&Token) -> bool, rule: Rule<T>) -> Rule<T> {
    token_where(starts).rewind().ignore_then(rule).boxed()
}

/// An optional `start` and `rest`. Once `start` has matched, `rest` must.
pub fn committed<S: 'static, T: 'static>(start: Rule<S>, rest: Rule<T>) -> Rule<Option<T>> {
    start.clone().ignore_then(rest).map(Some).or(start.not().map(|()| None)).boxed()
}

pub fn enclosed<T: 'static>(bracket: Bracket, inner: Rule<T>) -> Rule<T> {
    inner.delimited_by(token(Token::Open(bracket)), expect(Token::Close(bracket), bracket.closing())).boxed()
}

/// Items between brackets, with commas between them and perhaps after the last. Only `()` may be empty.
pub fn list<T: 'static>(bracket: Bracket, item: Rule<T>) -> Rule<Vec<T>> {
    let (least, next) = match bracket {
        Bracket::Round => (0, "`,` or `)`"),
        Bracket::Square => (1, "`,` or `]`"),
        Bracket::Curly => (1, "`,` or `}`"),
    };
    item.separated_by(token(Token::Comma))
        .at_least(least)
        .allow_trailing()
        .collect()
        .delimited_by(token(Token::Open(bracket)), expect(Token::Close(bracket), next))
        .boxed()
}

/// `@name(arguments)`, which has no effect.
pub fn annotation() -> Rule<()> {
    let arguments = skipped(Bracket::Square).or_not().then(skipped(Bracket::Round).or_not());
    token(Token::At).then(path()).then(arguments).ignored().boxed()
}

/// Skips a pair of brackets and whatever they hold.
pub fn skipped(bracket: Bracket) -> Rule<()> {
    let contents = recursive(|contents| {
        let plain = token_where(|token| !matches!(token, Token::Open(_) | Token::Close(_)));
        let open = token_where(|token| matches!(token, Token::Open(_)));
        plain.or(contents.delimited_by(open, any())).repeated().boxed()
    });
    enclosed(bracket, contents.boxed())
}
