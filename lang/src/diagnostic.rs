//! What the user is told when an input is rejected or fails.

mod excerpt;
#[cfg(test)]
mod tests;

use std::borrow::Cow;
use std::fmt::Write;

use ariadne::{Color, Fmt};

use crate::source::{Sources, Span};

/// The most characters shown of a message, label, note or help. A record can be megabytes long.
const MAX_TEXT_CHARS: usize = 500;

/// One problem, as data. Every field may hold the user's text unescaped.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Diagnostic {
    /// One lower-case sentence without a full stop.
    pub message: String,
    /// Places in the source, each with a few words. The first is where the problem is.
    pub labels: Vec<(Span, String)>,
    /// Facts that follow the source, each under a heading such as `record`. One with none continues the last.
    pub notes: Vec<(&'static str, String)>,
    /// What to write or do instead.
    pub help: Option<String>,
}

impl Diagnostic {
    pub fn new(message: impl Into<String>) -> Self {
        Self { message: message.into(), labels: Vec::new(), notes: Vec::new(), help: None }
    }

    pub fn at(mut self, span: Span, label: impl Into<String>) -> Self {
        self.labels.push((span, label.into()));
        self
    }

    pub fn note(mut self, heading: &'static str, text: impl Into<String>) -> Self {
        self.notes.push((heading, text.into()));
        self
    }

    pub fn help(mut self, help: impl Into<String>) -> Self {
        self.help = Some(help.into());
        self
    }

    /// The report for the user, with no final line break. Labels outside the user's own text are left out.
    pub fn render(&self, sources: &Sources, colour: bool) -> String {
        self.render_within(sources, colour, usize::MAX)
    }

    /// The same, with the source cut so that its drawing fits `width` columns.
    pub fn render_within(&self, sources: &Sources, colour: bool, width: usize) -> String {
        let paint = |text: &str, paint: Color| text.fg(colour.then_some(paint)).to_string();
        let mut lines = vec![format!("{} {}", paint("error:", Color::Red), displayable(&self.message))];
        lines.extend(excerpt::draw(&self.labels, sources, colour, width));
        let help = self.help.iter().map(|help| ("help", help));
        for (heading, text) in self.notes.iter().map(|(heading, text)| (*heading, text)).chain(help) {
            let heading = if heading.is_empty() { " ".to_owned() } else { paint(&format!("{heading}:"), Color::Cyan) };
            lines.push(format!("  {heading} {}", displayable(text)));
        }
        lines.join("\n")
    }
}

/// Spells out the characters that a terminal would obey rather than show, as `\t`, `\n`, `\r` or `\u001b`.
pub fn escape_controls(text: &str) -> Cow<'_, str> {
    if !text.contains(is_control) {
        return Cow::Borrowed(text);
    }
    let mut escaped = String::with_capacity(text.len());
    for character in text.chars() {
        match character {
            '\t' | '\n' | '\r' => escaped.extend(character.escape_default()),
            _ if is_control(character) => {
                write!(escaped, "\\u{:04x}", u32::from(character)).expect("writing to a string cannot fail");
            }
            _ => escaped.push(character),
        }
    }
    Cow::Owned(escaped)
}

/// C0, DEL and C1, the line and paragraph separators, and the marks that reorder text.
fn is_control(character: char) -> bool {
    character.is_control()
        || matches!(character, '\u{61c}' | '\u{200e}' | '\u{200f}' | '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}')
}

/// Escapes `text`, and cuts the middle out of a long one: a message often ends with its verdict.
fn displayable(text: &str) -> String {
    let length = text.chars().count();
    if length <= MAX_TEXT_CHARS {
        return escape_controls(text).into_owned();
    }
    let tail_length = MAX_TEXT_CHARS / 5;
    let head: String = text.chars().take(MAX_TEXT_CHARS - tail_length).collect();
    let tail: String = text.chars().skip(length - tail_length).collect();
    format!("{}… ({} more characters) …{}", escape_controls(&head), length - MAX_TEXT_CHARS, escape_controls(&tail))
}
