//! Reads one input, which may have many lines.

use std::{borrow::Cow, cell::RefCell, io};

use rustyline::{
    CompletionType, Config, Context, Editor, Helper,
    completion::{Completer, Pair},
    error::ReadlineError,
    highlight::{CmdKind, Highlighter},
    hint::{Hint, Hinter},
    history::FileHistory,
    validate::{ValidationContext, ValidationResult, Validator},
};

use super::{
    complete::complete,
    highlight::highlight,
    history::{self, HistoryFile},
    workspace::Workspace,
};
use crate::console::{has_colour, report_error};

const PROMPT: &str = "rdd> ";
/// Colour takes a redraw at each key, so a longer input has none.
const MAX_HIGHLIGHTED_BYTES: usize = 2000;
/// Tab asks before it lists more names than this. Those of an RDD are fewer.
const MAX_UNASKED_CANDIDATES: usize = 200;

pub struct LineEditor<'a> {
    editor: Editor<Assistant<'a>, FileHistory>,
    history_file: HistoryFile,
}

impl<'a> LineEditor<'a> {
    pub fn new(workspace: &'a RefCell<Workspace>) -> rustyline::Result<Self> {
        let config = Config::builder()
            .max_history_size(history::MAX_ENTRIES)?
            .completion_type(CompletionType::List)
            .completion_show_all_if_ambiguous(true)
            .completion_prompt_limit(MAX_UNASKED_CANDIDATES);
        let mut editor = Editor::with_config(config.build())?;
        editor.set_helper(Some(Assistant { workspace, has_colour: has_colour(&io::stdout()) }));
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
}

/// Completes and colours an input, and makes Enter start another line while it is unfinished.
struct Assistant<'a> {
    workspace: &'a RefCell<Workspace>,
    has_colour: bool,
}

fn is_unfinished(input: &str) -> bool {
    !input.trim_start().starts_with(':') && lang::syntax::is_incomplete(input)
}

impl Validator for Assistant<'_> {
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

impl Hinter for Assistant<'_> {
    type Hint = UnfinishedHint;

    fn hint(&self, input: &str, cursor: usize, _: &Context) -> Option<UnfinishedHint> {
        (cursor == input.len() && input.ends_with('\n') && is_unfinished(input)).then_some(UnfinishedHint)
    }
}

impl Highlighter for Assistant<'_> {
    fn highlight<'l>(&self, input: &'l str, _: usize) -> Cow<'l, str> {
        if self.has_colour && input.len() <= MAX_HIGHLIGHTED_BYTES { highlight(input).into() } else { input.into() }
    }

    fn highlight_char(&self, input: &str, _: usize, kind: CmdKind) -> bool {
        self.has_colour && input.len() <= MAX_HIGHLIGHTED_BYTES && kind != CmdKind::MoveCursor
    }

    fn highlight_hint<'h>(&self, hint: &'h str) -> Cow<'h, str> {
        if self.has_colour { format!("\x1b[2m{hint}\x1b[0m").into() } else { hint.into() }
    }
}

impl Completer for Assistant<'_> {
    type Candidate = Pair;

    fn complete(&self, input: &str, cursor: usize, _: &Context) -> rustyline::Result<(usize, Vec<Pair>)> {
        Ok(complete(&input[..cursor], &mut self.workspace.borrow_mut()))
    }
}

impl Helper for Assistant<'_> {}
