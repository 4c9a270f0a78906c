//! Tokens to trees, with chumsky.
//!
//! No expression is parsed twice, which keeps parsing linear: alternatives part ways before the first expression in
//! them, and an optional piece that an enclosing rule could also claim is [`terminal::committed`].

mod block;
mod control;
mod definition;
mod error;
mod expression;
mod import;
mod operand;
mod pattern;
mod state;
mod terminal;
mod types;

use std::ops::Range;

use chumsky::input::{MappedInput, Stream};
use chumsky::prelude::*;

use self::error::Error;
use self::state::State;
use super::Rejection;
use super::ast::{Declaration, Statement};
use super::lexer::Lexed;
use super::token::Token;
use crate::source::{SourceId, Span};

type Spanned = (Token, Span);
/// The input owns its tokens, so rules borrow nothing and one grammar serves every text.
type Tokens = MappedInput<'static, Token, Span, Stream<std::vec::IntoIter<Spanned>>, fn(Spanned) -> Spanned>;
type Extra = extra::Full<Error, State, ()>;
/// A parser that yields a `T`. Boxing each rule keeps the types, and so the time to compile them, small.
type Rule<T> = Boxed<'static, 'static, Tokens, T, Extra>;

struct Grammar {
    script: Rule<Vec<Statement>>,
    declaration: Rule<Declaration>,
}

thread_local! {
    /// Building the grammar costs more than parsing a declaration with it.
    static GRAMMAR: Grammar = {
        let expr = expression::expression();
        Grammar { script: block::script(&expr), declaration: definition::declaration(&expr) }
    };
}

pub fn script(lexed: Lexed<'_>) -> Result<Vec<Statement>, Rejection> {
    GRAMMAR.with(|grammar| run(&grammar.script, lexed))
}

pub fn declaration(lexed: Lexed<'_>) -> Result<Declaration, Rejection> {
    GRAMMAR.with(|grammar| run(&grammar.declaration, lexed))
}

fn run<T>(rule: &Rule<T>, lexed: Lexed<'_>) -> Result<T, Rejection> {
    let input: Tokens = Stream::from_iter(lexed.tokens.clone()).map(lexed.end, std::convert::identity);
    let mut state = State::default();
    let result = rule.parse_with_state(input, &mut state).into_result();
    match state.too_deep {
        Some(span) => Err(Rejection::too_deep(span)),
        None => result.map_err(|errors| error::explain(errors, &lexed)),
    }
}

impl chumsky::span::Span for Span {
    type Context = SourceId;
    type Offset = u32;

    fn new(source: SourceId, range: Range<u32>) -> Self {
        // A rule that matched no token is given the start of the next one and the end of the one before.
        Span { source, start: range.start, end: range.end.max(range.start) }
    }

    fn context(&self) -> SourceId {
        self.source
    }

    fn start(&self) -> u32 {
        self.start
    }

    fn end(&self) -> u32 {
        self.end
    }
}
