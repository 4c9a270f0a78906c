//! What can be told of a text that is still being typed, for highlighting and completion.

use std::ops::Range;

use super::{Lexer, string::TRIPLE_QUOTE};
use crate::{
    source::SourceId,
    syntax::token::{Bracket, Token},
};

#[derive(Debug, Default, PartialEq, Eq)]
pub struct Outline {
    /// In order. Names and signs are left out.
    pub pieces: Vec<(Range<usize>, Piece)>,
    /// What would end each bracket and string that is open at the end of the text, outermost first.
    pub closers: Vec<&'static str>,
    /// If the text ends inside a string, where the string's opening quotes start.
    pub open_quote: Option<usize>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Piece {
    Keyword,
    /// A number or a truth value.
    Constant,
    /// A string, the literal part of an interpolated one, or a character.
    Text,
    Comment,
}

/// Reads as far as the first mistake.
pub fn outline(text: &str) -> Outline {
    let mut lexer = Lexer::new(SourceId::User(0), text, 0);
    while let Ok(true) = lexer.advance() {}
    let (mut outline, mut end, mut openers) = (Outline::default(), 0, Vec::new());
    for (token, span) in lexer.layout.tokens() {
        let range = span.range();
        outline.add_comment(text, end..range.start.max(end));
        end = range.end;
        match token {
            Token::Open(Bracket::Round) => openers.push((range.start, ")")),
            Token::Open(Bracket::Square) => openers.push((range.start, "]")),
            Token::Open(Bracket::Curly) => openers.push((range.start, "}")),
            Token::StringStart => openers.extend(quotes_after_prefix(text, range.start)),
            Token::Close(_) | Token::StringEnd => _ = openers.pop(),
            _ => {}
        }
        outline.pieces.extend(Piece::of(token).map(|piece| (range, piece)));
    }

    let is_quote = |closer: &str| closer.starts_with('"');
    if !openers.last().is_some_and(|(_, closer)| is_quote(closer)) {
        let mut rest = Lexer { at: end, ..Lexer::new(SourceId::User(0), text, 0) };
        let _ = rest.skip_blanks_and_comments();
        outline.add_comment(text, end..rest.at);
        end = rest.at;
        openers.extend(quotes_after_prefix(text, end));
    }
    outline.open_quote = openers.last().filter(|(_, closer)| is_quote(closer)).map(|(start, _)| *start);
    if outline.open_quote.is_some() {
        outline.pieces.push((end..text.len(), Piece::Text));
    }
    outline.closers = openers.into_iter().map(|(_, closer)| closer).collect();
    outline
}

/// The place and the kind of the quotes, if a string such as `"…` or `raw"""…` begins at `start`.
fn quotes_after_prefix(text: &str, start: usize) -> Option<(usize, &'static str)> {
    let quoted = text[start..].trim_start_matches(char::is_alphabetic);
    let quotes = [TRIPLE_QUOTE, "\""].into_iter().find(|quotes| quoted.starts_with(quotes))?;
    Some((text.len() - quoted.len(), quotes))
}

impl Outline {
    /// Between two tokens there are only blanks, comments, and the `$` of an interpolation.
    fn add_comment(&mut self, text: &str, gap: Range<usize>) {
        if text[gap.clone()].contains('/') {
            self.pieces.push((gap, Piece::Comment));
        }
    }
}

impl Piece {
    fn of(token: &Token) -> Option<Self> {
        use Token::*;
        match token {
            Keyword(_) => Some(Self::Keyword),
            Bool(_) | Int(_) | Double(_) => Some(Self::Constant),
            Char(_) | String(_) | Pattern(_) | StringStart | Text(_) | Format(_) | StringEnd => Some(Self::Text),
            _ => None,
        }
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    #[test]
    fn pieces_are_told_apart() {
        let text = r#"val n = f(1, /* "one" */ s"a$b") + "open"#;
        let pieces = outline(text).pieces.into_iter().map(|(range, piece)| format!("{piece:?} {}", text[range].trim()));
        let expected = [
            "Keyword val",
            "Constant 1",
            r#"Comment /* "one" */"#,
            r#"Text s""#,
            "Text a",
            r#"Text ""#,
            r#"Text "open"#,
        ];
        assert_eq!(pieces.collect::<Vec<_>>(), expected);
    }

    #[test]
    fn what_is_open_is_found() {
        let open = |text| (outline(text).closers.concat(), outline(text).open_quote);
        assert_eq!(open(r#"f(")") { g[x"#), ("}]".into(), None));
        assert_eq!(open(r#"f(s"${row."#), (r#")"}"#.into(), None));
        assert_eq!(open(r#"f("logs/a"#), (r#")""#.into(), Some(2)));
        assert_eq!(open(r#"raw"""a"b"#), (r#"""""#.into(), Some(3)));
        assert_eq!(open(r#"1 // "("#), (String::new(), None));
    }

    proptest! {
        #[test]
        fn pieces_of_any_text_follow_each_other(text in r#"([sfp]"|"""|\$\{|//|/\*|[-"'`$%\\(){}é1a \n])*"#) {
            let mut end = 0;
            for (range, _) in outline(&text).pieces {
                prop_assert!(range.start >= end && text.get(range.clone()).is_some());
                end = range.end;
            }
        }
    }
}
