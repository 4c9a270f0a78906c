//! Programs that are given whole: a file, standard input, or the argument of `-e`.

use std::{
    fs::File,
    io::{self, IsTerminal, Read},
    path::Path,
};

use lang::{Mode, Shown};

use crate::{
    options::Options,
    shell::{Shell, Status},
};

/// Stops a log that was named by mistake from being read into memory.
const MAX_SCRIPT_BYTES: u64 = 16 << 20;

pub struct Script {
    /// What errors call it.
    pub name: String,
    pub text: String,
    mode: Mode,
}

#[derive(Debug, thiserror::Error)]
#[error("cannot read the script {name}: {cause}")]
pub struct UnreadableScript {
    pub name: String,
    pub cause: io::Error,
}

impl Script {
    /// The script that the command line asks for, or `None` if it asks for the prompt.
    pub fn chosen_by(options: &Options) -> Result<Option<Self>, UnreadableScript> {
        Ok(Some(match (&options.code, options.script()) {
            (Some(code), _) => Self { name: "-e".to_owned(), text: code.clone(), mode: Mode::Expression },
            (None, Some(path)) if path != "-" => Self::open(path)?,
            (None, None) if io::stdin().is_terminal() => return Ok(None),
            (None, _) => Self::read("<stdin>".to_owned(), Ok(io::stdin()))?,
        }))
    }

    /// Refuses a pipe or a device, as Ctrl-C could not end the wait for one.
    pub fn open_in_session(path: &Path) -> Result<Self, UnreadableScript> {
        if path.exists() && !path.is_file() {
            return Self::read(path.display().to_string(), Err::<File, _>(io::Error::other("it is not a file")));
        }
        Self::open(path)
    }

    fn open(path: &Path) -> Result<Self, UnreadableScript> {
        Self::read(path.display().to_string(), File::open(path))
    }

    fn read(name: String, source: io::Result<impl Read>) -> Result<Self, UnreadableScript> {
        match source.and_then(read_text) {
            Ok(text) => Ok(Self { name, text, mode: Mode::Script }),
            Err(cause) => Err(UnreadableScript { name, cause }),
        }
    }

    pub fn run(self, shell: &mut Shell) -> Status {
        let outcome = shell.run(&self.name, &self.text, self.mode).and_then(|echoes| {
            echoes.iter().try_for_each(|echo| match &echo.shown {
                Shown::Text(value) => shell.print_value(value),
                _ => Ok(()),
            })
        });
        outcome.err().unwrap_or(Status::Success)
    }
}

fn read_text(source: impl Read) -> io::Result<String> {
    let mut bytes = Vec::new();
    if source.take(MAX_SCRIPT_BYTES + 1).read_to_end(&mut bytes)? as u64 > MAX_SCRIPT_BYTES {
        return Err(io::Error::other(format!("it is larger than the limit of {} MiB", MAX_SCRIPT_BYTES >> 20)));
    }
    let text = str::from_utf8(&bytes).map_err(|error| {
        let line = bytes[..error.valid_up_to()].split(|&byte| byte == b'\n').count();
        io::Error::other(format!("line {line} is not UTF-8"))
    })?;
    Ok(text.strip_prefix('\u{feff}').unwrap_or(text).to_owned())
}
