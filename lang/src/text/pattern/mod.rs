//! The patterns that are written `p"from {ip} port {port:Int}"`.
//!
//! Holes for any text cut a pattern into *stretches* of literals, blanks and typed holes, which can match in only one
//! way from a given start. Each stretch takes the first place where it matches, and is never tried again, so a search
//! takes time in proportion to the line's length times the pattern's.

mod syntax;
#[cfg(test)]
mod tests;
mod value;

use std::{cell::RefCell, mem, ops::Range, slice};

use memchr::memmem::Finder;

use self::syntax::Element;
pub use self::value::{Calendar, Kind};
use super::scan::{Needle, Positions};
use crate::fault::Fault;

const BLANKS: [u8; 2] = *b" \t";

/// What was found for one field: the offsets of its text, or a mark in place of the second. `prelude/text/slots.rdd`
/// reads them.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[repr(C)]
pub struct Slot(pub i64, pub i64);

impl Slot {
    pub const ABSENT: Self = Self(0, -1);
    /// A key that stands alone.
    pub const FLAG: Self = Self(0, -3);

    #[inline]
    pub fn text(range: Range<usize>) -> Self {
        Self(range.start as i64, range.end as i64)
    }

    /// An integer that has been read already, or the microseconds of a time or a duration.
    #[inline]
    pub fn number(number: i64) -> Self {
        Self(number, -2)
    }
}

pub struct Pattern {
    stretches: Vec<Stretch>,
    /// The field that takes the rest of the line.
    rest: Option<usize>,
    /// Whether it starts with a hole and a space. That hole is the first word, even of an indented line.
    skips_indent: bool,
    /// The first field that is a time with no year, and the numbers of its stretch and its piece.
    yearless: Option<(usize, usize, usize)>,
    /// For [`Self::yearless_time`], whose caller has none.
    slots: RefCell<Vec<Slot>>,
}

#[derive(Default)]
struct Stretch {
    /// The field that takes the text before it.
    gap: Option<usize>,
    pieces: Vec<Piece>,
    source: String,
}

enum Piece {
    Literal(Box<Finder<'static>>),
    Blanks,
    /// A space at the end of a pattern: blanks, or the end of the line.
    Break,
    /// With the number of its field.
    Value(Kind, Option<usize>),
}

/// The name and the kind of each field that a pattern gives. A string has no kind.
pub fn fields(source: &str) -> Result<Vec<(String, Option<Kind>)>, Fault> {
    let field = |(element, _)| if let Element::Hole { name, kind } = element { Some((name?, kind)) } else { None };
    Ok(syntax::elements(source)?.into_iter().filter_map(field).collect())
}

impl Pattern {
    pub fn new(source: &str) -> Result<Self, Fault> {
        let mut elements = syntax::elements(source)?;
        fit_to_neighbours(&mut elements);
        let skips_indent = matches!(elements[..], [(Element::Hole { kind: None, .. }, _), (Element::Blanks, _), ..]);
        let (mut stretches, mut open, mut fields) = (Vec::new(), Stretch::default(), 0..);
        for (element, written) in elements {
            open.pieces.push(match element {
                Element::Literal(text) => Piece::Literal(Box::new(Finder::new(&text).into_owned())),
                Element::Blanks => Piece::Blanks,
                Element::Hole { name, kind: Some(kind) } => Piece::Value(kind, name.and_then(|_| fields.next())),
                Element::Hole { name, kind: None } => {
                    let next = Stretch { gap: name.and_then(|_| fields.next()), ..Stretch::default() };
                    stretches.push(mem::replace(&mut open, next));
                    continue;
                }
            });
            open.source += written;
        }
        if let Some(last @ Piece::Blanks) = open.pieces.last_mut() {
            *last = Piece::Break;
        }
        let rest = open.gap.filter(|_| open.pieces.is_empty());
        stretches.push(open);
        stretches.retain(|stretch| !stretch.pieces.is_empty());
        let yearless = stretches.iter().enumerate().find_map(|(number, stretch)| {
            stretch.pieces.iter().enumerate().find_map(|(place, piece)| match piece {
                Piece::Value(Kind::Time(format), field) if format.needs_year() => Some(((*field)?, number, place)),
                _ => None,
            })
        });
        Ok(Self { stretches, rest, skips_indent, yearless, slots: vec![Slot::ABSENT; fields.start].into() })
    }

    pub fn needs_year(&self) -> bool {
        self.yearless.is_some()
    }

    /// The first time with no year that it finds in a line, as if it were in a leap year. A line that does not match
    /// still shows how time passes, so there the hole is looked for alone.
    pub fn yearless_time(&self, text: &str) -> Option<i64> {
        let ((field, stretch, piece), mut slots) = (self.yearless?, self.slots.borrow_mut());
        if self.find(text, Calendar::LEAP, &mut slots).is_err() {
            let hole = slice::from_ref(&self.stretches[stretch].pieces[piece]);
            Search { text, calendar: Calendar::LEAP, slots: &mut slots }.find(hole, 0)?;
        }
        Some(slots[field].0)
    }

    /// Each stretch as it was written.
    pub fn stretches(&self) -> impl Iterator<Item = &str> {
        self.stretches.iter().map(|stretch| stretch.source.as_str())
    }

    /// Fills a slot for each field, or gives the number of the stretch that has no match.
    #[inline]
    pub fn find(&self, text: &str, calendar: Calendar, slots: &mut [Slot]) -> Result<(), usize> {
        let mut search = Search { text, calendar, slots };
        let mut at = if self.skips_indent { search.end_of_blanks(0) } else { 0 };
        for (number, stretch) in self.stretches.iter().enumerate() {
            let found = search.find(&stretch.pieces, at).ok_or(number)?;
            search.fill(stretch.gap, Slot::text(at..found.start));
            at = found.end;
        }
        search.fill(self.rest, Slot::text(at..text.len()));
        Ok(())
    }
}

/// Says how far the values may reach whose length depends on what comes after their hole.
fn fit_to_neighbours(mut elements: &mut [(Element, &str)]) {
    while let [(element, _), later @ ..] = elements {
        match (element, &*later) {
            (Element::Hole { kind: Some(Kind::Time(format)), .. }, [] | [(Element::Blanks, _)]) => format.read_on(),
            (
                Element::Hole { kind: Some(Kind::Duration { is_one_word }), .. },
                [(Element::Blanks, _), (Element::Hole { kind: Some(Kind::Duration { .. }), .. }, _), ..],
            ) => *is_one_word = true,
            _ => {}
        }
        elements = later;
    }
}

struct Search<'a> {
    text: &'a str,
    calendar: Calendar<'a>,
    slots: &'a mut [Slot],
}

impl Search<'_> {
    /// The first match of some pieces that starts at `from` or later.
    #[inline(always)]
    fn find(&mut self, pieces: &[Piece], from: usize) -> Option<Range<usize>> {
        let (bytes, mut next) = (self.text.as_bytes(), from);
        match pieces {
            [Piece::Literal(literal), rest @ ..] => loop {
                let start = position(literal, bytes, next)?;
                if let Some(end) = self.follow(rest, start + literal.needle().len()) {
                    return Some(start..end);
                }
                next = start + 1;
            },
            // The word is rarer than the blanks before it.
            [Piece::Blanks, Piece::Literal(literal), rest @ ..] => loop {
                let word = position(literal, bytes, next)?;
                let blanks = bytes[from..word].iter().rev().take_while(|&&byte| BLANKS.accepts(byte)).count();
                if let Some(end) = (blanks > 0).then(|| self.follow(rest, word + literal.needle().len())).flatten() {
                    return Some(word - blanks..end);
                }
                next = word + 1;
            },
            [Piece::Blanks, rest @ ..] => loop {
                let start = next + Positions::new(&bytes[next..], BLANKS).next()?;
                next = self.end_of_blanks(start + 1);
                if let Some(end) = self.follow(rest, next) {
                    return Some(start..end);
                }
            },
            [Piece::Value(kind, _), ..] => (from..bytes.len())
                .filter(|&start| kind.may_start(bytes, start))
                .find_map(|start| Some(start..self.follow(pieces, start)?)),
            [Piece::Break, ..] => match Positions::new(&bytes[from..], BLANKS).next() {
                Some(length) => Some(from + length..self.end_of_blanks(from + length)),
                None => (from < bytes.len()).then_some(bytes.len()..bytes.len()),
            },
            [] => Some(from..from),
        }
    }

    /// Where the pieces end, if they match from `at`. Most often there are none, which is worth no call.
    #[inline(always)]
    fn follow(&mut self, pieces: &[Piece], at: usize) -> Option<usize> {
        if pieces.is_empty() { Some(at) } else { self.follow_some(pieces, at) }
    }

    fn follow_some(&mut self, pieces: &[Piece], mut at: usize) -> Option<usize> {
        let bytes = self.text.as_bytes();
        for piece in pieces {
            at = match piece {
                // Literals are mostly too short to pay for a call of `memcmp`.
                Piece::Literal(literal) => {
                    let end = at + literal.needle().len();
                    bytes.get(at..end)?.iter().eq(literal.needle()).then_some(end)?
                }
                Piece::Blanks => Some(self.end_of_blanks(at)).filter(|&end| end > at)?,
                Piece::Break => Some(self.end_of_blanks(at)).filter(|&end| end > at || end == bytes.len())?,
                Piece::Value(kind, field) => {
                    let (end, slot) = kind.read(self.text, at, self.calendar)?;
                    self.fill(*field, slot);
                    end
                }
            };
        }
        match pieces.last() {
            Some(Piece::Value(kind, _)) if !kind.may_end(bytes, at) => None,
            _ => Some(at),
        }
    }

    #[inline]
    fn end_of_blanks(&self, start: usize) -> usize {
        start + self.text.as_bytes()[start..].iter().take_while(|&&byte| BLANKS.accepts(byte)).count()
    }

    #[inline]
    fn fill(&mut self, field: Option<usize>, slot: Slot) {
        if let Some(field) = field {
            self.slots[field] = slot;
        }
    }
}

/// Where a literal is next, from `from` on.
#[inline(always)]
fn position(literal: &Finder, bytes: &[u8], from: usize) -> Option<usize> {
    let rest = &bytes[from..];
    Some(from + if let &[only] = literal.needle() { Positions::new(rest, only).next() } else { literal.find(rest) }?)
}
