//! Programs that are given whole: a file, standard input, or the argument of `-e`.

use std::{
    fs::File,
    io::{self, Read},
    path::Path,
};

use lang::Mode;

use crate::{
    follow,
    options::Options,
    shell::{Shell, Status},
};

/// Stops a log that was named by mistake from being read into memory.
const MAX_SCRIPT_BYTES: u64 = 16 << 20;

pub struct Script {
    /// What errors call it.
    pub name: String,
    pub text: String,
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
        Ok(match (&options.code, options.script()) {
            (Some(code), _) => Some(Self { name: "-e".to_owned(), text: code.clone() }),
            _ if options.reads_script_from_stdin() => Some(Self::read("<stdin>".to_owned(), Ok(io::stdin()))?),
            (None, path) => path.map(Self::open).transpose()?,
        })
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
            Ok(text) => Ok(Self { name, text }),
            Err(cause) => Err(UnreadableScript { name, cause }),
        }
    }

    pub fn run(self, shell: &mut Shell, options: &Options) -> Status {
        let mode = match options {
            Options { format: Some(_), .. } | Options { every: Some(_), .. } => Mode::Rows,
            Options { code: Some(_), .. } => Mode::Expression,
            _ => Mode::Script,
        };
        match (shell.prepare(&self.name, &self.text, mode), options.every) {
            (Ok(program), Some(every)) => follow::run(shell, &program, every),
            (Ok(program), None) => shell.run_as_script(&program),
            (Err(status), _) => status,
        }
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
