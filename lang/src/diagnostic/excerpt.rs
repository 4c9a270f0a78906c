//! Draws labels under the source they point at.
//!
//! ariadne prints whole lines as they are, so it is given a copy of the source that is safe and short enough to show.

use std::collections::BTreeMap;
use std::ops::Range;

use ariadne::{Color, Config, IndexType, Label, Report, ReportKind};

use super::{displayable, escape_controls};
use crate::source::{Source, Sources, Span};

/// A line of more bytes than this is cut down to the surroundings of its labels.
const MAX_LINE_BYTES: usize = 160;
/// How many bytes of a long line are kept on each side of a label's ends.
const CONTEXT_BYTES: usize = 40;
/// The same for a narrow terminal, which gets the most that fits.
const NARROW_CONTEXT_BYTES: [usize; 7] = [40, 32, 26, 20, 16, 12, 8];

/// Which lines are cut, and how much of them is kept.
#[derive(Clone, Copy)]
struct Cut {
    max_line_bytes: usize,
    context_bytes: usize,
}

/// The lines of one drawing for each source that the labels point into.
pub fn draw(labels: &[(Span, String)], sources: &Sources, colour: bool, width: usize) -> Vec<String> {
    let mut drawn = Vec::new();
    let mut lines = Vec::new();
    for (first, _) in labels {
        if let Some(source) = sources.get(first.source)
            && !drawn.contains(&first.source)
        {
            let own = labels.iter().filter(|(span, _)| span.source == first.source);
            let own: Vec<_> = own.map(|(span, text)| (within(&source.text, *span), text.as_str())).collect();
            lines.extend(draw_source(source, &own, colour, cut_to_fit(source, &own, width)));
            drawn.push(first.source);
        }
    }
    lines
}

/// The whole characters of `text` under `span`, less any blanks at the end.
fn within(text: &str, span: Span) -> Range<usize> {
    let start = text.floor_char_boundary(span.start as usize);
    let end = text.ceil_char_boundary(span.end as usize).max(start);
    start..start + text[start..end].trim_end_matches([' ', '\t', '\r', '\n']).len()
}

/// A drawing that wraps points at the wrong text.
fn cut_to_fit(source: &Source, labels: &[(Range<usize>, &str)], width: usize) -> Cut {
    let mut cut = Cut { max_line_bytes: MAX_LINE_BYTES, context_bytes: CONTEXT_BYTES };
    for context_bytes in NARROW_CONTEXT_BYTES {
        // The first line names the source, and no cut shortens that.
        if draw_source(source, labels, false, cut).iter().skip(1).all(|line| line.chars().count() <= width) {
            break;
        }
        cut = Cut { max_line_bytes: 0, context_bytes };
    }
    cut
}

fn draw_source(source: &Source, labels: &[(Range<usize>, &str)], colour: bool, cut: Cut) -> Vec<String> {
    let excerpt = Excerpt::new(&source.text, labels.iter().flat_map(|(range, _)| [range.start, range.end]), cut);
    let mut placed: Vec<_> = labels.iter().enumerate().collect();
    // ariadne starts a new drawing whenever a label ends on an earlier line than the one before it.
    placed.sort_by_key(|(_, (range, _))| range.end);
    let placed = placed.into_iter().map(|(index, (range, text))| {
        let paint = if index == 0 { Color::Red } else { Color::Blue };
        Label::new(("", excerpt.locate(range))).with_message(displayable(text)).with_color(paint)
    });

    let mut drawing = Vec::new();
    Report::build(ReportKind::Error, ("", 0..0))
        .with_config(Config::new().with_color(colour).with_index_type(IndexType::Byte))
        .with_labels(placed)
        .finish()
        .write(("", ariadne::Source::from(&excerpt.text)), &mut drawing)
        .expect("writing to memory cannot fail");

    // The caller writes the heading, and the place is counted in the real source, as columns differ in the copy.
    let drawing = String::from_utf8_lossy(&drawing).replacen(":1:1", &place(source, labels[0].0.start), 1);
    drawing.lines().skip(1).map(|line| line.trim_end().to_owned()).collect()
}

/// `name:line:column`
fn place(source: &Source, offset: usize) -> String {
    let before = &source.text[..offset];
    let line = before.matches('\n').count() + 1;
    let column = before.chars().rev().take_while(|&character| character != '\n').count() + 1;
    format!("{}:{line}:{column}", displayable(&source.name))
}

/// A copy of a source in which the lines with a mark are escaped and cut short, and all others are empty.
struct Excerpt {
    text: String,
    /// Where each mark, a byte offset in the source, lies in `text`.
    marks: BTreeMap<usize, usize>,
}

impl Excerpt {
    fn new(source: &str, marks: impl Iterator<Item = usize>, cut: Cut) -> Self {
        let mut excerpt = Self { text: String::new(), marks: marks.map(|mark| (mark, 0)).collect() };
        let mut start = 0;
        for line in source.split('\n') {
            if excerpt.marks.range(start..=start + line.len()).next().is_some() {
                excerpt.copy_line(line, start, cut);
            }
            excerpt.text.push('\n');
            start += line.len() + 1;
        }
        excerpt
    }

    fn copy_line(&mut self, line: &str, start: usize, cut: Cut) {
        let marks: Vec<usize> = self.marks.range(start..=start + line.len()).map(|(mark, _)| mark - start).collect();
        let mut in_cut = false;
        // The added space gives a label at the end of the line something to point at.
        for (index, character) in line.char_indices().chain([(line.len(), ' ')]) {
            if marks.contains(&index) {
                self.marks.insert(start + index, self.text.len());
            }
            let shown =
                line.len() <= cut.max_line_bytes || marks.iter().any(|mark| mark.abs_diff(index) <= cut.context_bytes);
            match character {
                _ if !shown && in_cut => {}
                _ if !shown => self.text.push('…'),
                '\t' => self.text.push('\t'),
                '\r' if index + 1 == line.len() => self.text.push(' '),
                _ => self.text += &escape_controls(character.encode_utf8(&mut [0; 4])),
            }
            in_cut = !shown;
        }
    }

    /// Where `range` lies in the copy. An empty range is widened to one character.
    fn locate(&self, range: &Range<usize>) -> Range<usize> {
        let start = self.marks[&range.start];
        start..self.marks[&range.end].max(self.text.ceil_char_boundary(start + 1))
    }
}
