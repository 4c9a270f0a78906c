//! What the parser remembers as it goes: how deep it is, and which placeholders await their lambda.

use std::mem;

use chumsky::input::{Checkpoint, Cursor};
use chumsky::inspector::Inspector;
use chumsky::prelude::*;

use super::error::Error;
use super::{Extra, Rule, Tokens};
use crate::source::Span;
use crate::syntax::MAX_DEPTH;
use crate::syntax::ast::{Expr, ExprKind, LambdaParam};
use crate::syntax::token::Token;

#[derive(Default)]
pub struct State {
    depth: Depth,
    /// Where [`MAX_DEPTH`] was passed. From then on every nested rule fails at once.
    pub too_deep: Option<Span>,
    /// A parameter for each `_` that no expression has bound yet, in the order written.
    pub placeholders: Vec<LambdaParam>,
}

#[derive(Clone, Copy, Default)]
pub struct Depth {
    /// How many [`nested`] rules have begun and not ended.
    nesting: usize,
    /// The most links on any path through the finished parts of the innermost [`chain`].
    links: usize,
}

impl State {
    /// The parameter that `expr` stands for, if it is nothing but an unbound `_`.
    pub fn bare_placeholder(&mut self, expr: &Expr) -> Option<&mut LambdaParam> {
        self.placeholders.last_mut().filter(|last| matches!(&expr.kind, ExprKind::Name(name) if *name == last.name))
    }

    fn check_depth(&mut self, depth: usize, span: Span) -> Result<(), Error> {
        if depth > MAX_DEPTH {
            self.too_deep.get_or_insert(span);
        }
        self.too_deep.map_or(Ok(()), |span| Err(Error::mismatch(span)))
    }
}

/// A rule that can hold itself, and so counts towards [`MAX_DEPTH`].
pub fn nested<T: 'static>(rule: Rule<T>) -> Rule<T> {
    let enter = empty::<Tokens, Extra>().try_map_with(|(), extra| {
        let span = extra.span();
        let state = extra.state();
        state.depth.nesting += 1;
        state.check_depth(state.depth.nesting, span)
    });
    enter
        .ignore_then(rule)
        .validate(|output, extra, _| {
            extra.state().depth.nesting -= 1;
            output
        })
        .boxed()
}

/// A rule whose flat output is about to be folded into a tree `links` deep. It fails before that gets too deep to drop.
pub fn chain<T: 'static>(rule: Rule<T>, links: fn(&T) -> usize) -> Rule<T> {
    empty::<Tokens, Extra>()
        .map_with(|(), extra| mem::take(&mut extra.state().depth.links))
        .then(rule)
        .try_map_with(move |(beside, output), extra| {
            let span = extra.span();
            let state = extra.state();
            let within = state.depth.links + links(&output);
            state.depth.links = within.max(beside);
            state.check_depth(within, span).map(|()| output)
        })
        .boxed()
}

/// Pairs the output of `rule` with the placeholders that it left unbound, unless `passes_on` says it cannot bind them.
pub fn with_placeholders<T: 'static>(
    rule: Rule<T>,
    passes_on: fn(&T, &mut State) -> bool,
) -> Rule<(T, Vec<LambdaParam>)> {
    empty::<Tokens, Extra>()
        .map_with(|(), extra| extra.state().placeholders.len())
        .then(rule)
        .validate(move |(earlier, output), extra, _| {
            let state = extra.state();
            let own = if passes_on(&output, state) { Vec::new() } else { state.placeholders.split_off(earlier) };
            (output, own)
        })
        .boxed()
}

/// A rule that fails leaves the depth as it found it.
impl Inspector<'static, Tokens> for State {
    type Checkpoint = Depth;

    fn on_token(&mut self, _: &Token) {}

    fn on_save(&self, _: &Cursor<'static, '_, Tokens>) -> Depth {
        self.depth
    }

    fn on_rewind(&mut self, checkpoint: &Checkpoint<'static, '_, Tokens, Depth>) {
        self.depth = *checkpoint.inspector();
    }
}
