//! Why a Parquet file cannot be read.

use std::{
    cell::Cell,
    io,
    panic::{self, AssertUnwindSafe},
    sync::Once,
};

use lang::{Fault, columnar::quoted};
use parquet::errors::ParquetError;

use crate::{
    files::{FileError, OpenFile},
    io_fault,
};

pub enum Problem {
    File(FileError),
    /// With the cause.
    Damaged(String),
    /// The file is whole, but cannot give what was asked for.
    Unfit {
        cause: String,
        help: Option<String>,
    },
}

impl Problem {
    pub fn unfit(cause: impl Into<String>) -> Self {
        Self::Unfit { cause: cause.into(), help: None }
    }

    pub fn with_help(cause: impl Into<String>, help: impl Into<String>) -> Self {
        Self::Unfit { cause: cause.into(), help: Some(help.into()) }
    }

    /// Says where the damage is.
    pub fn in_column(self, name: &str) -> Self {
        match self {
            Self::Damaged(cause) => Self::Damaged(format!("column {}: {cause}", quoted(name))),
            other => other,
        }
    }

    /// A change to the file comes first, because it can look like any other problem.
    pub fn in_file(self, file: &OpenFile) -> Fault {
        let name = &file.fixed().name;
        match file.check_unchanged().map_or_else(Self::File, |()| self) {
            Self::File(error) => error.into(),
            Self::Damaged(cause) => io_fault(format_args!("cannot read {name}: it is damaged: {cause}")),
            Self::Unfit { cause, help } => Fault { help, ..io_fault(format_args!("cannot read {name}: {cause}")) },
        }
    }
}

impl From<FileError> for Problem {
    fn from(error: FileError) -> Self {
        Self::File(error)
    }
}

impl From<ParquetError> for Problem {
    fn from(error: ParquetError) -> Self {
        // The crate's messages may quote the file.
        let printable = |cause: String| cause.replace(char::is_control, "?");
        match error {
            ParquetError::General(cause) | ParquetError::EOF(cause) => Self::Damaged(printable(cause)),
            ParquetError::NYI(cause) => Self::unfit(format!("it uses what rddsh cannot read: {}", printable(cause))),
            ParquetError::External(cause) => {
                let damaged = Self::Damaged(printable(cause.to_string()));
                cause.downcast::<io::Error>().ok().and_then(|cause| cause.downcast().ok()).map_or(damaged, Self::File)
            }
            other => Self::Damaged(printable(other.to_string())),
        }
    }
}

thread_local! {
    static IS_DECODING: Cell<bool> = const { Cell::new(false) };
}

/// Runs a decoder of the `parquet` crate. Some of those panic on damaged bytes, which is no fault of ours to report.
pub fn decoding<T>(decode: impl FnOnce() -> Result<T, ParquetError>) -> Result<T, Problem> {
    static QUIETEN: Once = Once::new();
    QUIETEN.call_once(|| {
        let report = panic::take_hook();
        panic::set_hook(Box::new(move |panic| {
            if !IS_DECODING.get() {
                report(panic);
            }
        }));
    });
    IS_DECODING.set(true);
    let outcome = panic::catch_unwind(AssertUnwindSafe(decode));
    IS_DECODING.set(false);
    Ok(outcome.map_err(|_| Problem::Damaged("its bytes cannot be decoded".to_owned()))??)
}
