//! Character literals, strings and interpolated strings.

use std::rc::Rc;

use super::{Lexer, is_name_part, is_name_start};
use crate::diagnostic::Diagnostic;
use crate::source::Span;
use crate::syntax::token::Token;
use crate::syntax::{Rejection, unsupported};

pub(super) const TRIPLE_QUOTE: &str = r#"""""#;

/// How the characters between a string's quotes are read.
#[derive(Clone, Copy)]
struct Quoting {
    opening: Span,
    triple: bool,
    /// Backslashes stand for themselves.
    raw: bool,
    /// `$` brings in a value.
    interpolated: bool,
    /// `%` starts a format.
    formatted: bool,
}

impl Lexer<'_> {
    pub(super) fn string(&mut self) -> Result<Rc<str>, Rejection> {
        let quoting = self.open_string();
        let text = self.string_text(Quoting { raw: quoting.triple, ..quoting })?;
        self.close_string(quoting);
        Ok(text.into())
    }

    /// Reads a string whose `interpolator` began at `start`, and pushes its tokens.
    pub(super) fn interpolated_string(&mut self, interpolator: &str, start: usize) -> Result<(), Rejection> {
        if !matches!(interpolator, "s" | "f" | "raw") {
            let problem = self.problem(format!("unknown string interpolator `{interpolator}`"), start);
            return Err(problem.help(r#"write s"…", f"…", raw"…" or p"…""#).into());
        }
        let (raw, formatted) = (interpolator == "raw", interpolator == "f");
        let quoting = Quoting { raw, formatted, interpolated: true, ..self.open_string() };
        self.push(Token::StringStart, start)?;
        loop {
            let start = self.at;
            let text = self.string_text(quoting)?;
            if !text.is_empty() {
                self.push(Token::Text(text.into()), start)?;
            }
            let start = self.at;
            if !self.eat("$") {
                self.close_string(quoting);
                return self.push(Token::StringEnd, start);
            }
            self.interpolated_value(start)?;
            if formatted {
                self.format()?;
            }
        }
    }

    pub(super) fn character(&mut self) -> Result<Token, Diagnostic> {
        let start = self.at;
        self.bump();
        let first = match self.peek() {
            Some('\\') => Some(self.escape()?),
            Some('\n' | '\r') => None,
            _ => self.bump(),
        };
        if let Some(character) = first
            && self.eat("'")
        {
            return Ok(Token::Char(character));
        }
        let line = self.rest().lines().next().unwrap_or_default();
        if first.is_some_and(is_name_start) && !line.contains('\'') {
            self.take_while(is_name_part);
            return Err(unsupported("symbol literals", self.span_from(start), "write a string, in double quotes"));
        }
        if first != Some('\'') {
            self.at += line.find('\'').map_or(0, |quote| quote + 1);
        }
        Err(self.problem("single quotes hold exactly one character", start).help("write a string in double quotes"))
    }

    fn open_string(&mut self) -> Quoting {
        let start = self.at;
        let triple = self.eat(TRIPLE_QUOTE);
        if !triple {
            self.bump();
        }
        Quoting { opening: self.span_from(start), triple, raw: false, interpolated: false, formatted: false }
    }

    fn close_string(&mut self, quoting: Quoting) {
        self.at += if quoting.triple { TRIPLE_QUOTE.len() } else { 1 };
    }

    /// Reads up to the closing quotes, or to the `$` of a value.
    fn string_text(&mut self, quoting: Quoting) -> Result<String, Rejection> {
        let mut text = String::new();
        loop {
            text += self.take_while(|c| !matches!(c, '"' | '\\' | '$' | '%' | '\n' | '\r'));
            match self.rest().as_bytes() {
                [] => return Err(unclosed(quoting)),
                [b'\n', ..] if !quoting.triple => return Err(unclosed(quoting)),
                [b'"', ..] if !quoting.triple => return Ok(text),
                // Of a longer run of quotes, the last three close the string.
                [b'"', b'"', b'"', after @ ..] if !after.starts_with(b"\"") => return Ok(text),
                [b'\r', b'\n', ..] => self.at += 1,
                [b'\\', ..] if quoting.raw => self.raw_backslash(quoting, &mut text),
                [b'\\', ..] => text.push(self.escape()?),
                [b'$', escaped @ (b'$' | b'"'), ..] if quoting.interpolated => {
                    text.push(char::from(*escaped));
                    self.at += 2;
                }
                [b'$', ..] if quoting.interpolated => return Ok(text),
                [b'%', ..] if quoting.formatted => text.push(self.percent()?),
                _ => text.extend(self.bump()),
            }
        }
    }

    fn escape(&mut self) -> Result<char, Diagnostic> {
        if let Some(character) = self.unicode_escape() {
            return Ok(character);
        }
        let start = self.at;
        self.bump();
        match self.bump() {
            Some('b') => Ok('\u{8}'),
            Some('t') => Ok('\t'),
            Some('n') => Ok('\n'),
            Some('f') => Ok('\u{c}'),
            Some('r') => Ok('\r'),
            Some(itself @ ('"' | '\'' | '\\')) => Ok(itself),
            Some('u') => Err(self
                .problem(r"`\u` is not followed by the code of a character", start)
                .help("write four hexadecimal digits; a surrogate needs its other half")),
            _ => Err(self
                .problem(format!("unknown escape `{}`", self.text[start..self.at].trim_end()), start)
                .help(r#"write `\\` for a backslash; a regular expression is easiest in """triple quotes""""#)),
        }
    }

    /// Scala 2.13 reads Unicode escapes even in raw text, and lets a backslash shield the quote of `raw"…"`.
    fn raw_backslash(&mut self, quoting: Quoting, text: &mut String) {
        if let Some(character) = self.unicode_escape() {
            return text.push(character);
        }
        text.extend(self.bump());
        if self.peek().is_some_and(|next| next == '\\' || (next == '"' && !quoting.triple)) {
            text.extend(self.bump());
        }
    }

    /// Reads `\uXXXX`, or two that make a surrogate pair. Reads nothing unless they spell a character.
    fn unicode_escape(&mut self) -> Option<char> {
        const LENGTH: usize = r"\u0000".len();
        let rest = self.rest();
        let units = (0..).map_while(|index| {
            let digits = rest.get(index * LENGTH..(index + 1) * LENGTH)?.strip_prefix(r"\u")?;
            u16::from_str_radix(digits, 16).ok().filter(|_| !digits.starts_with('+'))
        });
        let character = char::decode_utf16(units).next()?.ok()?;
        self.at += character.len_utf16() * LENGTH;
        Some(character)
    }

    /// Reads the name or block after the `$` at `dollar`.
    fn interpolated_value(&mut self, dollar: usize) -> Result<(), Rejection> {
        if self.peek() == Some('{') {
            let outside = self.layout.depth();
            while self.advance()? && self.layout.depth() > outside {}
            return Ok(());
        }
        let start = self.at;
        let name = self.take_while(|c| is_name_part(c) && c != '$');
        if !name.starts_with(is_name_start) || name == "_" {
            let problem = self.problem("expected a name or `{` after `$`", dollar);
            return Err(problem.help("write `$$` for a dollar sign").into());
        }
        self.push(Token::Name(name.into()), start)
    }

    /// Reads the format after a value in `f"…"`, if there is one.
    fn format(&mut self) -> Result<(), Rejection> {
        let start = self.at;
        if self.rest().starts_with("%%") || self.rest().starts_with("%n") || !self.eat("%") {
            return Ok(());
        }
        self.take_while(|c| "-#+ 0,(".contains(c));
        self.take_while(|c| c.is_ascii_digit() || c == '.');
        if !self.peek().is_some_and(|c| c.is_ascii_alphabetic()) {
            let problem = self.problem("this format has no conversion letter", start);
            return Err(problem.help("formats look like `%d`, `%-8s` or `%.2f`; write `%%` for a percent sign").into());
        }
        self.bump();
        self.push(Token::Format(self.text[start..self.at].into()), start)
    }

    /// Reads a `%` in `f"…"` that is no value's format.
    fn percent(&mut self) -> Result<char, Diagnostic> {
        let start = self.at;
        self.bump();
        if self.eat("%") {
            Ok('%')
        } else if self.eat("n") {
            Ok('\n')
        } else {
            let help = "put a format right after its value, as in `$x%.2f`; write `%%` for a percent sign";
            Err(self.problem("this `%` follows no value", start).help(help))
        }
    }
}

fn unclosed(quoting: Quoting) -> Rejection {
    let problem = Diagnostic::new("this string is never closed").at(quoting.opening, "opened here");
    if quoting.triple {
        Rejection::incomplete(problem)
    } else {
        problem.help(r#"end it with `"` on the same line, or use """triple quotes""" for several lines"#).into()
    }
}
