//! Keeps inputs from one session to the next.

use std::{
    fs::DirBuilder,
    os::unix::fs::DirBuilderExt,
    path::{Path, PathBuf},
};

use lang::diagnostic::escape_controls;
use rustyline::history::{FileHistory, History};

use crate::console::remark;

pub const MAX_ENTRIES: usize = 10_000;

/// Has no path if history is turned off or has failed: the session then goes on with what is in memory.
pub struct HistoryFile(Option<PathBuf>);

impl HistoryFile {
    pub fn load(history: &mut FileHistory) -> Self {
        let location = super::own_file("RDDSH_HISTORY", ("XDG_STATE_HOME", ".local/state"), "history");
        // rustyline sets mode 0600 on whatever it writes to, which must not be /dev/null.
        let mut file = Self(location.filter(|path| path.is_file() || !path.exists()));
        file.attempt(|path| if path.exists() { history.load(path) } else { Ok(()) });
        file
    }

    /// Appends at once and under a lock, so that neither a crash nor a second shell loses an entry.
    pub fn record(&mut self, history: &mut FileHistory, input: &str) {
        let added = history.add(input);
        self.attempt(|path| {
            added?;
            if let Some(folder) = path.parent() {
                DirBuilder::new().recursive(true).mode(0o700).create(folder)?;
            }
            history.append(path)
        });
    }

    fn attempt(&mut self, action: impl FnOnce(&Path) -> rustyline::Result<()>) {
        if let Some(path) = &self.0
            && let Err(error) = action(path)
        {
            remark(&escape_controls(&format!("history will not be saved: cannot use {}: {error}", path.display())));
            self.0 = None;
        }
    }
}
