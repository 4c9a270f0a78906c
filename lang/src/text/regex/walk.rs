//! Matches the patterns that parse log lines: literals and runs of a class, in groups and alternatives.
//!
//! An automaton pays for every byte, whereas a walk skips a run a vector at a time. It backtracks as Java does, but on
//! a budget that is linear in the text. When that is spent, it leaves the search to an automaton.

use std::ops::Range;

use regex_syntax::hir::{ClassUnicode, Hir, HirKind, Look, Repetition};

use super::{Group, engine::GaveUp, shortcut::sure_bytes};
use crate::text::{
    scan::{ByteSet, Needle},
    unicode,
};

/// No step leads backwards, so this also bounds the depth of recursion.
const MAX_STEPS: usize = 200;
/// The budget for each byte of the text, in steps taken and places tried.
const BUDGET_PER_BYTE: usize = 4;
/// Skipping so many bytes of a run costs as much as a step.
const BYTES_PER_STEP: usize = 8;

pub struct Walk {
    steps: Vec<Step>,
}

/// A stretch of the pattern. Its parts come in this order, and any may be missing.
///
/// A step as large as a whole field of a log line, such as ` (\S+)`, is much quicker than one for each part.
#[derive(Default)]
struct Step {
    /// A group, counted from zero. It closes on the way in, as the run before may have several ends to try.
    closes: Option<usize>,
    literal: Vec<u8>,
    opens: Option<usize>,
    run: Option<Box<Run>>,
    /// Never in a step that has a run.
    exit: Option<Exit>,
}

/// The parts of a step, in order.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Part {
    Closes,
    Literal,
    Opens,
    /// A run or an exit.
    Last,
}

#[derive(Clone, Copy)]
enum Exit {
    /// Tries the next step, and failing that the one given.
    Fork(usize),
    Jump(usize),
    TextStart,
    TextEnd,
}

/// From `least` to `most` characters of a set.
struct Run {
    set: ClassUnicode,
    bytes: ByteSet,
    least: usize,
    most: Option<usize>,
    choice: Choice,
    /// The byte that must come after it, if there is just one.
    next_byte: Option<u8>,
}

/// Which length of a run to try first.
#[derive(Clone, Copy)]
enum Choice {
    /// No length but the longest can work, so there is nothing to come back to.
    Only,
    Longest,
    Shortest,
}

impl Walk {
    /// `None` if the pattern is of another kind.
    pub fn new(tree: &Hir) -> Option<Self> {
        let mut builder = Builder { steps: Vec::new(), filled: Part::Last };
        builder.add(tree)?;
        let mut steps = builder.steps;
        for index in 0..steps.len() {
            if let Some((Step { run: Some(run), .. }, later)) = steps[index..].split_first_mut() {
                run.look_ahead(
                    later.iter().find(|step| !step.literal.is_empty() || step.run.is_some() || step.exit.is_some()),
                );
            }
        }
        Some(Self { steps })
    }

    /// Whether exactly the `span` of `text` matches. If so, `inner` holds the groups from the first on.
    pub fn matches(&self, text: &str, span: Range<usize>, inner: &mut [Group]) -> Result<bool, GaveUp> {
        inner.fill(None);
        let budget = BUDGET_PER_BYTE * span.len() + MAX_STEPS;
        let ends_text = span.end == text.len();
        Walker { steps: &self.steps, text: &text[..span.end], ends_text, inner, opened: 0, budget }.walk(0, span.start)
    }
}

struct Builder {
    steps: Vec<Step>,
    /// The latest part of the last step.
    filled: Part,
}

impl Builder {
    fn add(&mut self, tree: &Hir) -> Option<()> {
        match tree.kind() {
            HirKind::Empty => {}
            HirKind::Literal(literal) => self.step_for(Part::Literal)?.literal = literal.0.to_vec(),
            HirKind::Class(_) => {
                self.step_for(Part::Last)?.run = Some(Run::new(unicode::of_hir(tree)?, 1, Some(1), true))
            }
            HirKind::Look(Look::Start) => self.step_for(Part::Last)?.exit = Some(Exit::TextStart),
            HirKind::Look(Look::End) => self.step_for(Part::Last)?.exit = Some(Exit::TextEnd),
            HirKind::Look(_) => return None,
            HirKind::Capture(capture) => {
                let group = Some(capture.index as usize - 1);
                self.step_for(Part::Opens)?.opens = group;
                self.add(&capture.sub)?;
                self.step_for(Part::Closes)?.closes = group;
            }
            HirKind::Concat(parts) => parts.iter().try_for_each(|part| self.add(part))?,
            HirKind::Alternation(branches) => self.add_alternatives(branches)?,
            HirKind::Repetition(Repetition { min, max, greedy, sub }) => match (unicode::of_hir(sub), min, max) {
                (Some(set), ..) => self.step_for(Part::Last)?.run = Some(Run::new(set, *min, *max, *greedy)),
                (None, 0, Some(1)) if *greedy => self.add_alternatives(&[Hir::clone(sub), Hir::empty()])?,
                _ => return None,
            },
        }
        Some(())
    }

    fn add_alternatives(&mut self, branches: &[Hir]) -> Option<()> {
        let (last, others) = branches.split_last()?;
        let mut jumps = Vec::new();
        for branch in others {
            let fork = self.reserve_exit()?;
            self.add(branch)?;
            jumps.push(self.reserve_exit()?);
            self.steps[fork].exit = Some(Exit::Fork(self.steps.len()));
        }
        self.add(last)?;
        // The jumps must land at the start of a step.
        self.filled = Part::Last;
        for jump in jumps {
            self.steps[jump].exit = Some(Exit::Jump(self.steps.len()));
        }
        Some(())
    }

    /// The index of a step whose exit is yet to be set.
    fn reserve_exit(&mut self) -> Option<usize> {
        self.step_for(Part::Last)?;
        Some(self.steps.len() - 1)
    }

    /// The last step if `part` can still go in it, or else a new one.
    fn step_for(&mut self, part: Part) -> Option<&mut Step> {
        if std::mem::replace(&mut self.filled, part) >= part {
            self.steps.push(Step::default());
        }
        if self.steps.len() > MAX_STEPS { None } else { self.steps.last_mut() }
    }
}

impl Run {
    fn new(set: ClassUnicode, least: u32, most: Option<u32>, is_greedy: bool) -> Box<Self> {
        let choice = match is_greedy {
            _ if most == Some(least) => Choice::Only,
            true => Choice::Longest,
            false => Choice::Shortest,
        };
        let (least, most) = (least as usize, most.map(|most| most as usize));
        Box::new(Self { bytes: sure_bytes(&set), set, least, most, choice, next_byte: None })
    }

    /// Learns from the `next` step that matches anything where this run can end.
    fn look_ahead(&mut self, next: Option<&Step>) {
        let is_disjoint = match next {
            Some(Step { literal, .. }) if !literal.is_empty() => {
                self.next_byte = literal.first().copied();
                String::from_utf8_lossy(literal).starts_with(|first| !unicode::contains(&self.set, first))
            }
            None | Some(Step { exit: Some(Exit::TextEnd), .. }) => true,
            Some(Step { run: Some(next), .. }) if next.least > 0 => {
                let mut common = next.set.clone();
                common.intersect(&self.set);
                common.ranges().is_empty()
            }
            Some(_) => false,
        };
        if is_disjoint {
            self.choice = Choice::Only;
        }
    }

    /// The end of the longest run from `start`, however short.
    #[inline(always)]
    fn longest(&self, text: &str, start: usize) -> usize {
        if let Some(most) = self.most {
            return start + self.length_of(text[start..].chars().take(most));
        }
        let mut end = start;
        loop {
            end = self.bytes.skip(text.as_bytes(), end);
            if text.as_bytes().get(end).is_none_or(u8::is_ascii) {
                return end;
            }
            match self.length_of(text[end..].chars().take_while(|c| !c.is_ascii())) {
                0 => return end,
                length => end += length,
            }
        }
    }

    /// The bytes that the leading members of `chars` take.
    #[inline(never)]
    fn length_of(&self, chars: impl Iterator<Item = char>) -> usize {
        let is_member =
            |&c: &char| if c.is_ascii() { self.bytes.accepts(c as u8) } else { unicode::contains(&self.set, c) };
        chars.take_while(is_member).map(char::len_utf8).sum()
    }

    /// An offset after the start of the last character that the run needs, if `start..end` has enough.
    #[inline(always)]
    fn earliest_end(&self, text: &str, start: usize, end: usize) -> Option<usize> {
        match self.least {
            0 | 1 => Some(start + self.least).filter(|&earliest| earliest <= end),
            least => text[start..end].char_indices().nth(least - 1).map(|(offset, _)| start + offset + 1),
        }
    }
}

/// The state of one search.
struct Walker<'a> {
    steps: &'a [Step],
    /// Up to where the match must end.
    text: &'a str,
    /// Whether that is the end of the whole text.
    ends_text: bool,
    inner: &'a mut [Group],
    /// Groups open in order, so none from this one on is set.
    opened: usize,
    budget: usize,
}

impl Walker<'_> {
    /// Whether the steps from `next` match the text from `at`.
    fn walk(&mut self, mut next: usize, mut at: usize) -> Result<bool, GaveUp> {
        let (steps, text) = (self.steps, self.text);
        while let Some(step) = steps.get(next) {
            next += 1;
            if let Some(Some(range)) = step.closes.and_then(|group| self.inner.get_mut(group)) {
                range.end = at;
            }
            // Literals are short, so a loop beats a call to `memcmp`.
            for byte in &step.literal {
                if text.as_bytes().get(at) != Some(byte) {
                    return Ok(false);
                }
                at += 1;
            }
            if let Some(group) = step.opens.filter(|&group| group < self.inner.len()) {
                (self.inner[group], self.opened) = (Some(at..at), group + 1);
            }
            if let Some(run) = &step.run {
                let end = run.longest(text, at);
                self.spend((end - at) / BYTES_PER_STEP)?;
                let Some(earliest) = run.earliest_end(text, at, end) else { return Ok(false) };
                match run.choice {
                    Choice::Only => at = end,
                    Choice::Longest => return self.try_ends(run, next, (earliest..end + 1).rev()),
                    Choice::Shortest => return self.try_ends(run, next, earliest..end + 1),
                }
            } else if let Some(exit) = step.exit {
                match exit {
                    Exit::Fork(_) if self.attempt(next, at)? => return Ok(true),
                    Exit::Fork(target) | Exit::Jump(target) => next = target,
                    Exit::TextStart if at == 0 => {}
                    Exit::TextEnd if at == text.len() && self.ends_text => {}
                    Exit::TextStart | Exit::TextEnd => return Ok(false),
                }
            }
        }
        Ok(at == text.len())
    }

    #[inline(never)]
    fn try_ends(
        &mut self,
        run: &Run,
        next: usize,
        mut ends: impl ExactSizeIterator<Item = usize>,
    ) -> Result<bool, GaveUp> {
        let text = self.text;
        let may_end = |&end: &usize| match run.next_byte {
            Some(byte) => text.as_bytes().get(end) == Some(&byte),
            None => text.is_char_boundary(end),
        };
        let untried = ends.len();
        while let Some(end) = ends.find(may_end) {
            if self.attempt(next, end)? {
                return Ok(true);
            }
        }
        self.spend(untried).map(|()| false)
    }

    /// Like `walk`, but a failure leaves no group open that was not before.
    fn attempt(&mut self, next: usize, at: usize) -> Result<bool, GaveUp> {
        self.spend(1)?;
        let opened = self.opened;
        let matched = self.walk(next, at)?;
        if !matched {
            self.inner[opened..self.opened].fill(None);
            self.opened = opened;
        }
        Ok(matched)
    }

    #[inline(always)]
    fn spend(&mut self, cost: usize) -> Result<(), GaveUp> {
        self.budget = self.budget.checked_sub(cost).ok_or(GaveUp)?;
        Ok(())
    }
}
