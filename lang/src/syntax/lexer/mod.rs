//! Text to tokens.

mod layout;
mod number;
pub mod outline;
mod string;

use self::layout::{Gap, Layout};
use super::token::{Bracket, Token};
use super::{Rejection, unsupported};
use crate::diagnostic::Diagnostic;
use crate::source::{SourceId, Span};

/// The tokens of a text. Their brackets are balanced.
pub struct Lexed<'text> {
    pub tokens: Vec<(Token, Span)>,
    /// The empty span after the last token.
    pub end: Span,
    pub text: &'text str,
    /// Where `text` starts in its source.
    pub offset: usize,
}

pub fn lex(source: SourceId, text: &str, offset: usize) -> Result<Lexed<'_>, Rejection> {
    if u32::try_from(offset + text.len()).is_err() {
        return Err(Diagnostic::new("a script may hold at most 4 GiB").into());
    }
    let mut lexer = Lexer::new(source, text, offset);
    lexer.eat("\u{feff}");
    if lexer.eat("#!") {
        lexer.take_while(|c| c != '\n');
    }
    while lexer.advance()? {}
    let last = lexer.span_from(lexer.at);
    let tokens = lexer.layout.finish()?;
    let last = tokens.last().map_or(last, |&(_, span)| span);
    Ok(Lexed { tokens, end: Span { start: last.end, ..last }, text, offset })
}

pub fn first_token(text: &str) -> Option<Token> {
    let mut lexer = Lexer::new(SourceId::User(0), text, 0);
    lexer.advance().ok()?;
    Some(lexer.layout.finish().ok()?.into_iter().next()?.0)
}

struct Lexer<'text> {
    source: SourceId,
    text: &'text str,
    offset: usize,
    /// The next byte of `text` to read.
    at: usize,
    layout: Layout,
}

impl<'text> Lexer<'text> {
    fn new(source: SourceId, text: &'text str, offset: usize) -> Self {
        Self { source, text, offset, at: 0, layout: Layout::default() }
    }

    /// Reads one token, or all those of an interpolated string. Returns false at the end of the text.
    fn advance(&mut self) -> Result<bool, Rejection> {
        self.skip_blanks_and_comments()?;
        let start = self.at;
        let Some(first) = self.peek() else { return Ok(false) };
        let token = match first {
            '0'..='9' => self.number()?,
            '.' if self.rest()[1..].starts_with(|c: char| c.is_ascii_digit()) => self.number()?,
            '"' => Token::String(self.string()?),
            '\'' => self.character()?,
            '`' => self.quoted_name()?,
            '$' => return Err(self.dollar_name(start)),
            _ if is_name_start(first) => {
                let word = self.word();
                match Token::reserved(word) {
                    Some(token) => token,
                    None if self.peek() == Some('"') && word == "p" => Token::Pattern(self.string()?),
                    None if self.peek() == Some('"') => return self.interpolated_string(word, start).map(|()| true),
                    None => Token::Name(word.into()),
                }
            }
            _ if is_symbol(first) => {
                let symbols = self.symbols();
                // It is made of symbols, but stands where a value does.
                let unreserved = if symbols == "???" { Token::Name } else { Token::Operator };
                Token::reserved(symbols).unwrap_or_else(|| unreserved(symbols.into()))
            }
            _ => self.punctuation(first)?,
        };
        self.push(token, start)?;
        Ok(true)
    }

    fn skip_blanks_and_comments(&mut self) -> Result<(), Rejection> {
        loop {
            match self.take_while(|c| c.is_ascii_whitespace()).matches('\n').count() {
                0 => {}
                1 => self.layout.skip(Gap::Newline),
                _ => self.layout.skip(Gap::BlankLine),
            }
            if self.eat("//") {
                self.take_while(|c| c != '\n');
            } else if self.rest().starts_with("/*") {
                self.skip_block_comment()?;
            } else {
                return Ok(());
            }
        }
    }

    fn skip_block_comment(&mut self) -> Result<(), Rejection> {
        let opening = self.span(self.at, self.at + 2);
        let mut depth = 0_usize;
        loop {
            if self.eat("/*") {
                depth += 1;
            } else if self.eat("*/") {
                depth -= 1;
                if depth == 0 {
                    return Ok(());
                }
            } else {
                match self.bump() {
                    Some('\n') => self.layout.skip(Gap::Newline),
                    Some(_) => {}
                    None => {
                        let problem = Diagnostic::new("this comment is never closed").at(opening, "opened here");
                        return Err(Rejection::incomplete(problem.help("end it with `*/`; comments nest")));
                    }
                }
            }
        }
    }

    /// Letters and digits, then symbols if an underscore joins them on, as in `unary_-`.
    fn word(&mut self) -> &'text str {
        let start = self.at;
        let letters = self.take_while(is_name_part);
        if letters.len() > 1 && letters.ends_with('_') {
            self.symbols();
        }
        &self.text[start..self.at]
    }

    fn symbols(&mut self) -> &'text str {
        let start = self.at;
        while self.peek().is_some_and(is_symbol) && !self.rest().starts_with("//") && !self.rest().starts_with("/*") {
            self.bump();
        }
        &self.text[start..self.at]
    }

    fn quoted_name(&mut self) -> Result<Token, Rejection> {
        let start = self.at;
        self.bump();
        let name = self.take_while(|c| c != '`' && !c.is_control());
        if name.is_empty() || !self.eat("`") {
            return Err(self.problem("expected a name between back quotes", start).into());
        }
        if name.starts_with('$') {
            return Err(self.dollar_name(start));
        }
        Ok(Token::Quoted(name.into()))
    }

    /// Such names belong to the parser.
    fn dollar_name(&mut self, start: usize) -> Rejection {
        self.take_while(is_name_part);
        let instead = "start a name with a letter; to put a value in a string, write s\"… $name …\"";
        unsupported("names that start with `$`", self.span_from(start), instead).into()
    }

    fn punctuation(&mut self, sign: char) -> Result<Token, Rejection> {
        let start = self.at;
        self.bump();
        Ok(match sign {
            '(' => Token::Open(Bracket::Round),
            '[' => Token::Open(Bracket::Square),
            '{' => Token::Open(Bracket::Curly),
            ')' => Token::Close(Bracket::Round),
            ']' => Token::Close(Bracket::Square),
            '}' => Token::Close(Bracket::Curly),
            ',' => Token::Comma,
            '.' => Token::Dot,
            ';' => Token::Semicolon,
            _ => {
                let problem = self.problem(format!("unexpected character `{sign}` (U+{:04X})", u32::from(sign)), start);
                return Err(match sign {
                    '“' | '”' | '‘' | '’' => problem.help("use straight quotes"),
                    _ if sign.is_whitespace() => problem.help("use an ordinary space"),
                    _ => problem,
                }
                .into());
            }
        })
    }

    fn rest(&self) -> &'text str {
        &self.text[self.at..]
    }

    fn peek(&self) -> Option<char> {
        self.rest().chars().next()
    }

    fn bump(&mut self) -> Option<char> {
        let next = self.peek()?;
        self.at += next.len_utf8();
        Some(next)
    }

    fn eat(&mut self, expected: &str) -> bool {
        let found = self.rest().starts_with(expected);
        if found {
            self.at += expected.len();
        }
        found
    }

    fn take_while(&mut self, wanted: impl Fn(char) -> bool) -> &'text str {
        let rest = self.rest();
        let length = rest.find(|c| !wanted(c)).unwrap_or(rest.len());
        self.at += length;
        &rest[..length]
    }

    fn push(&mut self, token: Token, start: usize) -> Result<(), Rejection> {
        self.layout.push(token, self.span_from(start))
    }

    fn span(&self, start: usize, end: usize) -> Span {
        Span { source: self.source, start: (self.offset + start) as u32, end: (self.offset + end) as u32 }
    }

    fn span_from(&self, start: usize) -> Span {
        self.span(start, self.at)
    }

    /// A problem with the text read since `start`.
    fn problem(&self, message: impl Into<String>, start: usize) -> Diagnostic {
        Diagnostic::new(message).at(self.span_from(start), "here")
    }
}

fn is_name_start(c: char) -> bool {
    c.is_alphabetic() || c == '_'
}

fn is_name_part(c: char) -> bool {
    c.is_alphanumeric() || c == '_' || c == '$'
}

fn is_symbol(c: char) -> bool {
    // Beyond ASCII: the multiplication and division signs, and Unicode's blocks of arrows and mathematical operators.
    "!#%&*+-/:<=>?@\\^|~".contains(c) || matches!(c, '×' | '÷' | '\u{2190}'..='\u{22ff}')
}
