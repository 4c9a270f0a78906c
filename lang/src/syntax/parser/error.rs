//! The parser's errors, and their wording.

use chumsky::DefaultExpected;
use chumsky::label::LabelError;
use chumsky::util::MaybeRef;

use super::Tokens;
use crate::diagnostic::Diagnostic;
use crate::source::Span;
use crate::syntax::lexer::Lexed;
use crate::syntax::token::{Bracket, Keyword, Token};
use crate::syntax::{Rejection, unsupported};

// The expectations that have advice of their own.
pub const EXPRESSION: &str = "an expression";
pub const MEMBER: &str = "a `def` or `val`";
pub const NAME: &str = "a name";
pub const OPERAND: &str = "an operand";
pub const PATTERN: &str = "a pattern";
pub const STATEMENT: &str = "a statement";
pub const TYPE: &str = "a type";

/// How many refusals are reported for one text.
const MAX_REFUSALS: usize = 10;

pub enum Error {
    /// The grammar does not allow the token that starts at this byte. Parsing stops.
    Mismatch {
        at: u32,
        /// What the first labelled rule to fail here wanted. Rules that merely could have matched have no label.
        expected: Option<&'static str>,
    },
    /// Something well formed that the language does not take. Parsing goes on.
    Refusal(Box<Diagnostic>),
}

/// Words the errors from parsing `lexed`.
pub fn explain(errors: Vec<Error>, lexed: &Lexed<'_>) -> Rejection {
    let mut diagnostics = Vec::new();
    for error in errors {
        match error {
            Error::Refusal(diagnostic) => diagnostics.push(*diagnostic),
            // A mismatch cuts its statement short, which may be what caused a refusal, so it is reported alone.
            Error::Mismatch { at, expected } => {
                let found = lexed.tokens.iter().find(|(_, span)| span.start >= at);
                let span = found.map_or(lexed.end, |&(_, span)| span);
                let (written, after) = lexed.text[span.start as usize - lexed.offset..].split_at(span.range().len());
                let mismatch = Mismatch { expected, found: found.map(|(token, _)| token), span };
                let diagnostic = mismatch.unsupported(after).unwrap_or_else(|| mismatch.describe(written));
                return Rejection { diagnostics: vec![diagnostic], incomplete: found.is_none() };
            }
        }
    }
    diagnostics.truncate(MAX_REFUSALS);
    Rejection { diagnostics, incomplete: false }
}

struct Mismatch<'tokens> {
    expected: Option<&'static str>,
    /// Absent at the end of the input.
    found: Option<&'tokens Token>,
    span: Span,
}

impl Mismatch<'_> {
    /// Recognizes Scala that the grammar leaves out by its first token, and the text `after` it.
    fn unsupported(&self, after: &str) -> Option<Diagnostic> {
        use Keyword::*;
        const HIERARCHY: &str = "use one case class with a field that says which kind it is, or `Either` for two kinds";
        let (constructs, instead) = match (self.found?, self.expected) {
            (Token::Keyword(Null), _) => ("`null` values", "use an `Option`, with `None` for a missing value"),
            (Token::Keyword(Implicit), _) => ("implicits", "pass the value as an ordinary argument"),
            (Token::Keyword(_), Some(NAME | PATTERN)) => return None,
            (Token::Keyword(Class), _) => ("plain classes", "write `case class`"),
            (Token::Keyword(Trait), _) => ("traits", HIERARCHY),
            (Token::Keyword(Sealed), _) => ("`sealed` hierarchies", HIERARCHY),
            (Token::Keyword(Abstract), _) => ("abstract classes", HIERARCHY),
            (Token::Keyword(Super), _) => ("calls through `super`", "a case class has no parent: call a `def` instead"),
            (Token::Keyword(With), _) => ("mixins and compound types", "use one case class"),
            (Token::Keyword(Object), _) => ("objects", "write the members at the top level, where they run in order"),
            (Token::Keyword(Package), _) => ("packages", "remove this line"),
            (Token::Keyword(ForSome), _) | (Token::Underscore, Some(TYPE)) => {
                ("wildcard types", "name the type, or give the `def` a type parameter")
            }
            (Token::UpperBound | Token::LowerBound | Token::ViewBound, _) => ("type bounds", "remove the bound"),
            (Token::StringStart, Some(PATTERN)) => (
                "interpolated patterns",
                r#"match a regular expression: `val Pair = "(.*)=(.*)".r`, `case Pair(k, v)`"#,
            ),
            (Token::Operator(sign), Some(EXPRESSION | STATEMENT))
                if &**sign == "<" && after.starts_with(char::is_alphabetic) =>
            {
                ("XML literals", "write the markup as a string")
            }
            _ => return None,
        };
        Some(unsupported(constructs, self.span, instead))
    }

    fn describe(&self, written: &str) -> Diagnostic {
        let found = match self.found {
            None => "end of input".to_owned(),
            Some(Token::Newline | Token::BlankLine) => "end of line".to_owned(),
            Some(Token::String(_) | Token::Pattern(_) | Token::StringStart) => "a string".to_owned(),
            Some(Token::Quoted(_)) => written.to_owned(),
            Some(_) => format!("`{written}`"),
        };
        let diagnostic = match self.expected {
            Some(expected) => Diagnostic::new(format!("expected {expected}, found {found}")),
            None => Diagnostic::new(format!("did not expect {found}")),
        };
        Diagnostic { help: self.advice(written), ..diagnostic.at(self.span, "here") }
    }

    fn advice(&self, written: &str) -> Option<String> {
        use Keyword::*;
        Some(match (self.found?, self.expected?) {
            (Token::Keyword(_), NAME | PATTERN) => {
                format!("{written} is a reserved word; to use it as a name, put it in back quotes: `{written}`")
            }
            (Token::Keyword(If | For | Try | Throw), OPERAND) => format!("put the whole `{written}` in parentheses"),
            (Token::Keyword(Case), EXPRESSION) => "cases go in braces, as in `xs.map { case (a, b) => a }`".into(),
            (Token::Keyword(Val | Var | Def), EXPRESSION) => "definitions go in a block, between braces".into(),
            (Token::Operator(sign), STATEMENT) if sign.starts_with('#') => "a comment starts with `//`".into(),
            (Token::Operator(_), STATEMENT) => "to continue a line, end it with the operator".into(),
            (Token::Open(Bracket::Square), EXPRESSION | OPERAND | STATEMENT) => "write a list as `List(1, 2)`".into(),
            (Token::Int(_) | Token::String(_), TYPE) => "square brackets hold types; index with `xs(0)`".into(),
            (_, MEMBER) => "the body of a case class holds only methods, values and `require(…)`".into(),
            _ => return None,
        })
    }
}

impl Error {
    pub fn mismatch(span: Span) -> Self {
        Error::Mismatch { at: span.start, expected: None }
    }
}

impl From<Diagnostic> for Error {
    fn from(diagnostic: Diagnostic) -> Self {
        Error::Refusal(Box::new(diagnostic))
    }
}

impl chumsky::error::Error<'static, Tokens> for Error {
    fn merge(self, other: Self) -> Self {
        if matches!(self, Error::Mismatch { expected: None, .. }) { other } else { self }
    }
}

impl LabelError<'static, Tokens, DefaultExpected<'static, Token>> for Error {
    fn expected_found<E>(_: E, _: Option<MaybeRef<'static, Token>>, span: Span) -> Self {
        Error::mismatch(span)
    }
}

impl LabelError<'static, Tokens, &'static str> for Error {
    fn expected_found<E>(labels: E, _: Option<MaybeRef<'static, Token>>, span: Span) -> Self
    where
        E: IntoIterator<Item = &'static str>,
    {
        Error::Mismatch { at: span.start, expected: labels.into_iter().next() }
    }

    fn label_with(&mut self, label: &'static str) {
        if let Error::Mismatch { expected, .. } = self {
            *expected = Some(label);
        }
    }
}
