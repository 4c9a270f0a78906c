//! Text to syntax trees: a lexer that applies Scala's rules for line breaks, then a parser over its tokens.

pub mod ast;
mod build;
mod comprehension;
mod lexer;
mod parser;
mod precedence;
#[cfg(test)]
mod tests;
mod token;

use self::ast::{Declaration, Statement};
pub use self::lexer::outline::{Outline, Piece, outline};
use crate::diagnostic::Diagnostic;
use crate::source::{SourceId, Span};

/// How deeply constructs may nest, and how long a chain of operators, calls or `for` clauses may be, counting the
/// chains inside it. Each level adds only a few nodes, so later passes may recurse over a tree.
pub const MAX_DEPTH: usize = 1000;

/// Parses a script, or one input at the prompt.
pub fn parse(source: SourceId, text: &str) -> Result<Vec<Statement>, Vec<Diagnostic>> {
    lexer::lex(source, text, 0).and_then(parser::script).map_err(|rejection| rejection.diagnostics)
}

/// Parses one declaration of the prelude. `text` starts at byte `offset` of its file.
pub fn parse_declaration(source: SourceId, text: &str, offset: usize) -> Result<Declaration, Vec<Diagnostic>> {
    lexer::lex(source, text, offset).and_then(parser::declaration).map_err(|rejection| rejection.diagnostics)
}

/// Whether `text` stops in the middle of something, so that the prompt should read another line.
pub fn is_incomplete(text: &str) -> bool {
    lexer::lex(SourceId::User(0), text, 0).and_then(parser::script).is_err_and(|rejection| rejection.incomplete)
}

/// Whether a word needs back quotes to be a name.
pub fn is_reserved(word: &str) -> bool {
    token::Token::reserved(word).is_some()
}

/// Whether `line` continues the line before it, as one that starts with a dot or `else` does.
pub fn continues(line: &str) -> bool {
    lexer::first_token(line).is_some_and(|token| token.continues_statement())
}

/// What `written` stands for between double quotes, if it may be written there.
pub fn string_value(written: &str) -> Option<String> {
    match lexer::first_token(&format!("\"{written}\""))? {
        token::Token::String(value) => Some(value.to_string()),
        _ => None,
    }
}

/// Why a text has no tree.
struct Rejection {
    diagnostics: Vec<Diagnostic>,
    /// Whether more text could mend it.
    incomplete: bool,
}

impl Rejection {
    fn incomplete(diagnostic: Diagnostic) -> Self {
        Self { diagnostics: vec![diagnostic], incomplete: true }
    }

    fn too_deep(span: Span) -> Self {
        Diagnostic::new(format!("this code is nested or chained more than {MAX_DEPTH} levels deep"))
            .at(span, "the limit is passed here")
            .help("name some of its parts with `val` or `def`")
            .into()
    }
}

impl From<Diagnostic> for Rejection {
    fn from(diagnostic: Diagnostic) -> Self {
        Self { diagnostics: vec![diagnostic], incomplete: false }
    }
}

/// The error for a piece of Scala that the language leaves out. `constructs` names it in the plural.
fn unsupported(constructs: &str, span: Span, instead: impl Into<String>) -> Diagnostic {
    Diagnostic::new(format!("{constructs} are not supported")).at(span, "used here").help(instead)
}
