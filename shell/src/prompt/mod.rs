//! The interactive loop: read an input, run it, echo what it bound.

mod command;
mod echo;
mod editor;
mod help;
mod history;

use std::path::Path;

use lang::{Mode, Shown, Sources};

use self::{command::Command, editor::LineEditor};
use crate::{
    console::{report, report_error},
    script::Script,
    shell::{Shell, Status},
};

/// Takes inputs until the user leaves.
pub fn run(shell: &mut Shell) -> rustyline::Result<Status> {
    let mut prompt = Prompt { shell, editor: LineEditor::new()?, inputs_run: 0, last_result: None };
    while let Some(input) = prompt.editor.read()? {
        prompt.shell.clear_interrupt();
        let outcome = match Command::parse(&input) {
            Ok(Command::Quit) => break,
            Ok(Command::Help) => prompt.shell.print_line(command::HELP),
            Ok(Command::Describe(name)) => match help::describe(name) {
                Ok(text) => prompt.shell.print_line(&text),
                Err(problem) => {
                    report(&problem, &Sources::default());
                    continue;
                }
            },
            Ok(Command::Load(path)) => prompt.load(path),
            Ok(Command::Workers) => prompt.list_workers(),
            Ok(Command::Run(code)) => prompt.run_typed(code),
            Err(problem) => {
                report(&problem, &Sources::default());
                continue;
            }
        };
        if let Err(status @ (Status::OutputClosed | Status::Exited(_))) = outcome {
            return Ok(status);
        }
    }
    Ok(Status::Success)
}

struct Prompt<'a> {
    shell: &'a mut Shell,
    editor: LineEditor,
    inputs_run: usize,
    /// The name of the latest value, to which an input that starts with a dot applies.
    last_result: Option<String>,
}

impl Prompt<'_> {
    fn run_typed(&mut self, code: &str) -> Result<(), Status> {
        self.inputs_run += 1;
        let code = match &self.last_result {
            Some(name) if starts_with_selection(code) => format!("{}{}", as_identifier(name), code.trim_start()),
            _ => code.to_owned(),
        };
        self.run_and_echo(&format!("line{}", self.inputs_run), &code)
    }

    fn load(&mut self, path: &Path) -> Result<(), Status> {
        let script = Script::open_in_session(path).map_err(|error| {
            report_error(error);
            Status::Failed
        })?;
        self.run_and_echo(&script.name, &script.text)
    }

    fn list_workers(&mut self) -> Result<(), Status> {
        let workers = self.shell.workers().map_err(|error| {
            report_error(error);
            Status::Failed
        })?;
        self.shell.print_line(&echo::render_workers(&workers, self.editor.width()))
    }

    fn run_and_echo(&mut self, name: &str, code: &str) -> Result<(), Status> {
        for echo in self.shell.run(name, code, Mode::Prompt)? {
            self.shell.print_line(&echo::render(&echo, self.editor.width()))?;
            if !matches!(echo.shown, Shown::Definition) {
                self.last_result = Some(echo.name);
            }
        }
        Ok(())
    }
}

/// True of `.count()`, but not of `.5`.
fn starts_with_selection(code: &str) -> bool {
    code.trim_start().strip_prefix('.').is_some_and(|rest| !rest.starts_with(|next: char| next.is_ascii_digit()))
}

fn as_identifier(name: &str) -> String {
    if name.chars().all(|c| c.is_alphanumeric() || c == '_') { name.to_owned() } else { format!("`{name}`") }
}
