//! Regular expressions with Java's syntax and meaning.
//!
//! A pattern is translated for the `regex` crates. A search then takes the first of these that can serve it:
//! 1. a `Shortcut`, if the pattern is a literal or one class;
//! 2. a `Walk`, which finds the groups of a typical log pattern a vector at a time, and gives up if it goes astray;
//! 3. an `Engine`: automata that take linear time, or backtracking for the patterns that automata cannot express.

mod cache;
mod class;
mod cursor;
mod dialect;
mod engine;
mod escape;
mod property;
mod replace;
mod shortcut;
#[cfg(test)]
mod tests;
mod translate;
mod walk;

use std::{cell::OnceCell, ops::Range, slice};

use regex_automata::{MatchKind, util::prefilter::Prefilter};
use regex_syntax::hir::{Hir, HirKind, literal::Extractor};

pub use self::cache::Regexes;
pub(super) use self::shortcut::Shortcut;
use self::{
    dialect::Dialect,
    engine::Engine,
    translate::{Translation, translate},
    walk::Walk,
};
use super::quoted;
use crate::fault::Fault;

/// Up to this many groups are kept on the stack.
const FEW_GROUPS: usize = 12;

/// A shorter piece of a pattern is in too many lines to be worth a search of its own.
const SHORTEST_NEEDED: usize = 3;
/// How many parts of a pattern are tried for such a piece.
const MAX_NEEDED_OFFSET: usize = 16;

/// The byte offsets of a group, if it took part in the match.
pub type Group = Option<Range<usize>>;

/// Where a match must lie, in the text from the start of the search.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Anchor {
    /// Java's `find`.
    Anywhere,
    /// Java's `lookingAt`.
    Prefix,
    /// Java's `matches`.
    Whole,
}

/// A compiled pattern, for one thread.
///
/// Offsets are in bytes, and must lie between characters. A search fails only by passing a limit of its engine.
pub struct Regex {
    pattern: Box<str>,
    translation: Translation,
    shortcut: Option<Shortcut>,
    walk: Option<Walk>,
    /// Finds pieces of text, one of which is in every match. It is built when it is first needed.
    needed: OnceCell<Option<Prefilter>>,
    /// Each is built when it is first needed. They are indexed by dialect, then by whether the match must be whole.
    engines: [[OnceCell<Box<Engine>>; 2]; 2],
}

impl Regex {
    pub fn new(pattern: &str) -> Result<Self, Fault> {
        let translation = translate(pattern, Dialect::Quick)?;
        let tree = translation.is_regular.then(|| regex_syntax::parse(&translation.pattern).ok()).flatten();
        let regex = Self {
            pattern: pattern.into(),
            shortcut: tree.as_ref().filter(|_| translation.group_count == 0).and_then(Shortcut::new),
            walk: tree.as_ref().and_then(Walk::new),
            needed: OnceCell::new(),
            translation,
            engines: Default::default(),
        };
        if tree.is_none() {
            // Only the engine knows whether it can run such a pattern.
            regex.engine(Dialect::Quick, Anchor::Anywhere)?;
        }
        Ok(regex)
    }

    /// The pattern as it was written.
    pub fn pattern(&self) -> &str {
        &self.pattern
    }

    /// The number of capturing groups, not counting the whole match.
    pub fn group_count(&self) -> usize {
        self.translation.group_count
    }

    pub fn group_index(&self, name: &str) -> Option<usize> {
        self.translation.names.get(name).copied()
    }

    /// The name and the number of each group that has a name.
    pub fn named_groups(&self) -> impl Iterator<Item = (&str, usize)> {
        self.translation.names.iter().map(|(name, &number)| (&**name, number))
    }

    /// How many of the first `bytes` lack the text that a match needs, if it needs any.
    pub fn clear_bytes(&self, bytes: &[u8]) -> Option<usize> {
        let needed = self.needed.get_or_init(|| needed_text(&self.translation)).as_ref()?;
        Some(needed.find(bytes, (0..bytes.len()).into()).map_or(bytes.len(), |found| found.start))
    }

    /// Whether there is a match anywhere in `text`.
    pub fn is_match(&self, text: &str) -> Result<bool, Fault> {
        self.captures(text, 0, Anchor::Anywhere, &mut [])
    }

    /// Whether the whole of `text` matches.
    pub fn matches(&self, text: &str) -> Result<bool, Fault> {
        self.captures(text, 0, Anchor::Whole, &mut [])
    }

    /// The first match that starts at `from` or later.
    #[inline]
    pub fn find_at(&self, text: &str, from: usize) -> Result<Group, Fault> {
        self.search(text, from, Anchor::Anywhere, &mut [])
    }

    /// Every match, in order.
    pub fn find_all(&self, text: &str) -> impl Iterator<Item = Result<Range<usize>, Fault>> {
        let mut from = Some(0);
        std::iter::from_fn(move || {
            let found = self.find_at(text, from.take()?).transpose()?;
            from = found.as_ref().ok().map(|found| resume_after(text, found));
            Some(found)
        })
    }

    /// Searches from `from`, and returns whether there is a match. If so, `groups` holds the whole match and then as
    /// many groups as it has room for.
    ///
    /// Assertions see the text before `from`, so `^` does not match there. If `from` is past the end, nothing matches.
    #[inline]
    pub fn captures(&self, text: &str, from: usize, anchor: Anchor, groups: &mut [Group]) -> Result<bool, Fault> {
        let Some((whole, inner)) = groups.split_first_mut() else {
            return Ok(self.search(text, from, anchor, &mut [])?.is_some());
        };
        *whole = self.search(text, from, anchor, inner)?;
        Ok(whole.is_some())
    }

    pub(super) fn shortcut(&self) -> Option<&Shortcut> {
        self.shortcut.as_ref()
    }

    /// Returns the match, and sets `inner` to its groups from the first on.
    #[inline]
    fn search(&self, text: &str, from: usize, anchor: Anchor, inner: &mut [Group]) -> Result<Group, Fault> {
        if from > text.len() {
            return Ok(None);
        }
        match &self.shortcut {
            Some(shortcut) if anchor == Anchor::Anywhere && inner.is_empty() => Ok(shortcut.find(text, from)),
            _ => self.search_in_either_dialect(text, from, anchor, inner),
        }
    }

    fn search_in_either_dialect(
        &self,
        text: &str,
        from: usize,
        anchor: Anchor,
        inner: &mut [Group],
    ) -> Result<Group, Fault> {
        let doubts = self.translation.doubts;
        if !doubts.apply_to_end(text) {
            let found = self.search_quickly(text, from, anchor, inner)?;
            if !doubts.apply_near(text, from..found.as_ref().map_or(text.len(), |found| found.end)) {
                return Ok(found);
            }
        }
        self.run(Dialect::Exact, text, from, anchor, inner)
    }

    fn search_quickly(&self, text: &str, from: usize, anchor: Anchor, inner: &mut [Group]) -> Result<Group, Fault> {
        if let Some(walk) = &self.walk {
            // An automaton is quick to find where a match lies, and slow to find its groups.
            let span = match anchor {
                Anchor::Whole => from..text.len(),
                _ => match self.run(Dialect::Quick, text, from, anchor, &mut [])? {
                    Some(span) if !inner.is_empty() => span,
                    found => return Ok(found),
                },
            };
            if let Ok(matched) = walk.matches(text, span.clone(), inner) {
                return Ok(matched.then_some(span));
            }
        }
        self.run(Dialect::Quick, text, from, anchor, inner)
    }

    fn run(
        &self,
        dialect: Dialect,
        text: &str,
        from: usize,
        anchor: Anchor,
        inner: &mut [Group],
    ) -> Result<Group, Fault> {
        self.engine(dialect, anchor)?.search(text, from, anchor != Anchor::Anywhere, inner).map_err(|_| {
            let (pattern, text) = (quoted(&self.pattern), quoted(&text[from..]));
            Fault::exception("RuntimeException", format!("the pattern {pattern} backtracks too much on {text}")).help(
                "avoid repeating a repetition, as in (a+)+, or do without look-around, back-references and possessives",
            )
        })
    }

    fn engine(&self, dialect: Dialect, anchor: Anchor) -> Result<&Engine, Fault> {
        let is_whole = anchor == Anchor::Whole;
        let cell = &self.engines[dialect as usize][usize::from(is_whole)];
        if let Some(engine) = cell.get() {
            return Ok(engine);
        }
        let engine = Engine::new(&translate(&self.pattern, dialect)?, is_whole);
        let engine = engine.map_err(|problem| bad_pattern(&self.pattern, problem))?;
        Ok(cell.get_or_init(|| Box::new(engine)))
    }
}

/// A quick search for the first piece of a pattern that is likely to be rare.
fn needed_text(translation: &Translation) -> Option<Prefilter> {
    let tree = translation.is_regular.then(|| regex_syntax::parse(&translation.pattern).ok())??;
    let parts = if let HirKind::Concat(parts) = tree.kind() { parts } else { slice::from_ref(&tree) };
    (0..parts.len().min(MAX_NEEDED_OFFSET)).find_map(|first| {
        let starts = Extractor::new().limit_class(2).extract(&Hir::concat(parts[first..].to_vec()));
        let starts = starts.literals().filter(|all| all.iter().all(|start| start.len() >= SHORTEST_NEEDED))?;
        Prefilter::new(MatchKind::LeftmostFirst, starts).filter(Prefilter::is_fast)
    })
}

/// Gives `search` room for `count` groups.
#[inline]
pub fn with_groups<T>(count: usize, search: impl FnOnce(&mut [Group]) -> T) -> T {
    let mut few = [const { None }; FEW_GROUPS];
    let groups = if count <= FEW_GROUPS { &mut few[..count] } else { &mut vec![None; count][..] };
    search(groups)
}

/// Where Java looks for the match after `found`: at its end, or one character on if it is empty.
#[inline]
pub fn resume_after(text: &str, found: &Range<usize>) -> usize {
    if found.is_empty() { found.end + text[found.end..].chars().next().map_or(1, char::len_utf8) } else { found.end }
}

/// Appends Java's `Pattern.quote`: a pattern that matches exactly `text`.
pub fn quote(text: &str, out: &mut String) {
    out.extend([r"\Q", &text.replace(r"\E", r"\E\\E\Q"), r"\E"]);
}

/// Appends Java's `Matcher.quoteReplacement`: a replacement that inserts exactly `text`.
pub fn quote_replacement(text: &str, out: &mut String) {
    for c in text.chars() {
        if matches!(c, '\\' | '$') {
            out.push('\\');
        }
        out.push(c);
    }
}

#[cold]
fn bad_pattern(pattern: &str, problem: &str) -> Fault {
    Fault::exception("PatternSyntaxException", format!("the pattern {} {problem}", quoted(pattern)))
}
