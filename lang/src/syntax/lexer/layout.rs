//! Matches brackets, and decides which line breaks separate statements (section 1.2 of Scala's specification).

use crate::diagnostic::Diagnostic;
use crate::source::Span;
use crate::syntax::token::{Bracket, Keyword, Token};
use crate::syntax::{MAX_DEPTH, Rejection};

/// Collects tokens, putting a line break between two of them wherever it counts.
#[derive(Default)]
pub struct Layout {
    tokens: Vec<(Token, Span)>,
    /// What encloses the next token, outermost first.
    regions: Vec<Region>,
    /// What has been skipped since the last token.
    gap: Gap,
}

#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
pub enum Gap {
    #[default]
    SameLine,
    Newline,
    BlankLine,
}

enum Region {
    Brackets(Bracket, Span),
    /// From `case` to its arrow.
    CasePattern,
}

impl Layout {
    pub fn skip(&mut self, gap: Gap) {
        self.gap = self.gap.max(gap);
    }

    pub fn push(&mut self, token: Token, span: Span) -> Result<(), Rejection> {
        self.break_line_before(&token);
        let in_pattern = matches!(self.regions.last(), Some(Region::CasePattern));
        match token {
            Token::Open(_) if self.depth() >= MAX_DEPTH => return Err(Rejection::too_deep(span)),
            Token::Open(bracket) => self.regions.push(Region::Brackets(bracket, span)),
            Token::Close(bracket) => self.close(bracket, span)?,
            Token::Keyword(Keyword::Case) if !in_pattern => self.regions.push(Region::CasePattern),
            Token::Arrow | Token::LeftArrow | Token::Keyword(Keyword::Class) if in_pattern => {
                self.regions.pop();
            }
            _ => {}
        }
        self.tokens.push((token, span));
        Ok(())
    }

    pub fn tokens(&self) -> &[(Token, Span)] {
        &self.tokens
    }

    pub fn depth(&self) -> usize {
        self.regions.len()
    }

    pub fn finish(mut self) -> Result<Vec<(Token, Span)>, Rejection> {
        let Some((open, span)) = self.leave_brackets() else { return Ok(self.tokens) };
        let problem = Diagnostic::new(format!("this {} is never closed", open.opening()));
        Err(Rejection::incomplete(problem.at(span, format!("needs a matching {}", open.closing()))))
    }

    fn break_line_before(&mut self, next: &Token) {
        let line_break = match std::mem::take(&mut self.gap) {
            Gap::SameLine => return,
            Gap::Newline => Token::Newline,
            Gap::BlankLine => Token::BlankLine,
        };
        if let None | Some(Region::Brackets(Bracket::Curly, _)) = self.regions.last()
            && let Some((previous, span)) = self.tokens.last()
            && previous.can_end_statement()
            && next.can_begin_statement()
        {
            self.tokens.push((line_break, Span { start: span.end, ..*span }));
        }
    }

    fn close(&mut self, bracket: Bracket, span: Span) -> Result<(), Diagnostic> {
        match self.leave_brackets() {
            Some((open, _)) if open == bracket => Ok(()),
            Some((open, opened)) => {
                Err(Diagnostic::new(format!("expected {}, found {}", open.closing(), bracket.closing()))
                    .at(span, "here")
                    .at(opened, format!("this {} is still open", open.opening())))
            }
            None => Err(Diagnostic::new(format!("this {} closes nothing", bracket.closing()))
                .at(span, format!("no {} is open here", bracket.opening()))),
        }
    }

    fn leave_brackets(&mut self) -> Option<(Bracket, Span)> {
        loop {
            if let Region::Brackets(bracket, span) = self.regions.pop()? {
                return Some((bracket, span));
            }
        }
    }
}
