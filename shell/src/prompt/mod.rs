//! The interactive loop: read an input, run it, echo what it bound.

mod command;
mod complete;
mod echo;
mod editor;
mod help;
mod highlight;
mod history;
mod storage;
mod transcript;
mod workspace;

use std::{cell::RefCell, env, path::PathBuf};

use self::{command::Command, editor::LineEditor, workspace::Workspace};
use crate::shell::{Shell, Status};

/// Takes inputs until the user leaves.
pub fn run(shell: Shell) -> rustyline::Result<Status> {
    // The editor looks into the workspace while it completes, and the loop changes it in between.
    let workspace = RefCell::new(Workspace::new(shell));
    let mut editor = LineEditor::new(&workspace)?;
    let mut outcome = start_up_file().map_or(Ok(()), |path| workspace.borrow_mut().start_up(&path));
    loop {
        if let Err(status @ (Status::OutputClosed | Status::Exited(_))) = outcome {
            return Ok(status);
        }
        let Some(input) = editor.read()? else { return Ok(Status::Success) };
        outcome = match Command::parse(&input) {
            Ok(command) => workspace.borrow_mut().obey(command),
            Err(problem) => Err(workspace.borrow_mut().shell.report(&[problem])),
        };
    }
}

/// The default may be missing, but a file that the user names may not.
fn start_up_file() -> Option<PathBuf> {
    own_file("RDDSH_INIT", ("XDG_CONFIG_HOME", ".config"), "init.rdd")
        .filter(|path| path.exists() || env::var_os("RDDSH_INIT").is_some())
}

/// The path that `variable` gives, where empty means none, or else `rddsh/NAME` in one of the XDG folders.
fn own_file(variable: &str, (folder_variable, in_home): (&str, &str), name: &str) -> Option<PathBuf> {
    if let Some(path) = env::var_os(variable) {
        return (!path.is_empty()).then(|| path.into());
    }
    let folder = env::var_os(folder_variable).map(PathBuf::from).filter(|folder| folder.is_absolute());
    Some(folder.or_else(|| Some(env::home_dir()?.join(in_home)))?.join("rddsh").join(name))
}
