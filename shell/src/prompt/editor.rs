//! Reads one input, which may have many lines.

use std::{borrow::Cow, io};

use rustyline::{
    Config, Context, Editor, Helper,
    completion::Completer,
    error::ReadlineError,
    highlight::Highlighter,
    hint::{Hint, Hinter},
    history::FileHistory,
    validate::{ValidationContext, ValidationResult, Validator},
};

use super::history::{self, HistoryFile};
use crate::console::{has_colour, report_error};

const PROMPT: &str = "rdd> ";
/// For output that is not a terminal, or a terminal that does not tell its size.
const DEFAULT_WIDTH: u16 = 80;

pub struct LineEditor {
    editor: Editor<MultiLine, FileHistory>,
    history_file: HistoryFile,
}

impl LineEditor {
    pub fn new() -> rustyline::Result<Self> {
        let mut editor = Editor::with_config(Config::builder().max_history_size(history::MAX_ENTRIES)?.build())?;
        editor.set_helper(Some(MultiLine));
        let history_file = HistoryFile::load(editor.history_mut());
        Ok(Self { editor, history_file })
    }

    /// The next input that is not blank, or `None` after Ctrl-D. A bracketed paste is one input.
    pub fn read(&mut self) -> rustyline::Result<Option<String>> {
        loop {
            match self.editor.readline(PROMPT) {
                Ok(input) if input.trim().is_empty() => {}
                Ok(input) => {
                    self.history_file.record(self.editor.history_mut(), input.trim_end());
                    return Ok(Some(input));
                }
                Err(ReadlineError::Interrupted) => {}
                Err(ReadlineError::Io(error)) if error.kind() == io::ErrorKind::InvalidData => {
                    report_error("the input is not UTF-8");
                }
                Err(ReadlineError::Eof) => return Ok(None),
                Err(error) => return Err(error),
            }
        }
    }

    pub fn width(&mut self) -> u16 {
        self.editor.dimensions().map_or(DEFAULT_WIDTH, |(columns, _)| columns)
    }
}

/// Makes Enter start another line while the input is unfinished.
struct MultiLine;

fn is_unfinished(input: &str) -> bool {
    !input.trim_start().starts_with(':') && lang::syntax::is_incomplete(input)
}

impl Validator for MultiLine {
    fn validate(&self, context: &mut ValidationContext) -> rustyline::Result<ValidationResult> {
        Ok(if is_unfinished(context.input()) { ValidationResult::Incomplete } else { ValidationResult::Valid(None) })
    }
}

/// Further lines have no prompt, so without this an open bracket would look like a job that never ends.
struct UnfinishedHint;

impl Hint for UnfinishedHint {
    fn display(&self) -> &str {
        "  (unfinished: go on, or press Ctrl-C)"
    }

    fn completion(&self) -> Option<&str> {
        None
    }
}

impl Hinter for MultiLine {
    type Hint = UnfinishedHint;

    fn hint(&self, input: &str, cursor: usize, _: &Context) -> Option<UnfinishedHint> {
        (cursor == input.len() && input.ends_with('\n') && is_unfinished(input)).then_some(UnfinishedHint)
    }
}

impl Highlighter for MultiLine {
    fn highlight_hint<'h>(&self, hint: &'h str) -> Cow<'h, str> {
        if has_colour(&io::stdout()) { format!("\x1b[2m{hint}\x1b[0m").into() } else { hint.into() }
    }
}

impl Completer for MultiLine {
    type Candidate = String;
}

impl Helper for MultiLine {}
