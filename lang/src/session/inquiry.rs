//! What the prompt asks of a session besides running an input.

use super::{Echo, Session};
use crate::{
    check::{CURSOR, snake_case},
    diagnostic::Diagnostic,
    prelude,
    source::SourceId,
    syntax::{self, ast::Statement},
};

/// Errors in a text that is being completed are never shown, so it is not kept among the sources.
const DRAFT: SourceId = SourceId::User(u32::MAX);
/// How many ways to end an unfinished input are tried.
const MAX_ENDINGS: usize = 64;

impl Session {
    /// The names that begin with `start` and may follow `before`, which need not be finished. They are sorted.
    pub fn complete(&mut self, before: &str, start: &str) -> Vec<String> {
        let names = endings(&syntax::outline(before).closers).into_iter().find_map(|ending| {
            self.checker.names_at_cursor(&syntax::parse(DRAFT, &format!("{before}{CURSOR}{ending}")).ok()?)
        });
        // What every value or record can do would bury the fields of a row.
        let is_universal = |name: &str| {
            prelude::index().containers(prelude::ANY).flat_map(|any| &any.members).any(|member| member.name == name)
        };
        let mut names = names.unwrap_or_default();
        names.retain(|name| match start {
            "" => name != "copy" && !is_universal(name),
            _ => name.starts_with(start) || name.starts_with(&*snake_case(start)),
        });
        names.retain(|name| name.chars().all(|c| c.is_alphanumeric() || c == '_'));
        names.sort_unstable();
        names.dedup();
        names
    }

    /// The type of an expression, which is not run. `name` is for messages.
    pub fn type_of(&mut self, name: &str, text: &str) -> Result<String, Vec<Diagnostic>> {
        match syntax::parse(self.sources.add(name, text), text)?.as_slice() {
            [Statement::Expr(expr)] => self.checker.type_of(expr).map_err(|problem| vec![problem]),
            _ => Err(vec![Diagnostic::new("only a single expression has a type")]),
        }
    }

    /// Everything that the user has named and not hidden, oldest first, without values.
    pub fn bindings(&mut self) -> Result<Vec<Echo>, Diagnostic> {
        self.checker.bindings()
    }
}

/// Texts that may finish an input, likeliest first. A call may lack arguments, and an `if`, a `case` or a `val` its
/// body.
fn endings(closers: &[&str]) -> Vec<String> {
    let mut endings = vec![String::new()];
    for &closer in closers.iter().rev() {
        let forms = match closer {
            ")" => &[")", ", ???)", ") ???", ", ???, ???)"][..],
            "}" => &["}", " => ???}", "} ???"],
            _ => &[closer],
        };
        let longer = forms.iter().flat_map(|form| endings.iter().map(move |inner| format!("{inner}{form}")));
        endings = longer.take(MAX_ENDINGS).collect();
    }
    endings.push(format!("{} = ???", endings[0]));
    endings
}
