//! What the user is told when an input is rejected or fails.

use crate::source::Span;

/// One problem, as data. Every field may hold the user's text unescaped.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Diagnostic {
    /// One lower-case sentence without a full stop.
    pub message: String,
    /// Places in the source, each with a few words. The first is where the problem is.
    pub labels: Vec<(Span, String)>,
    /// Facts that follow the source, each under a heading such as `record`.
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
}
