//! Why running code stopped.

use serde::{Deserialize, Serialize};

use crate::{diagnostic::Diagnostic, source::Span};

/// A failure at run time. It travels from a task to the driver, which has the source to show it with.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Fault {
    pub kind: FaultKind,
    pub message: String,
    /// The innermost expression of the user's that failed.
    pub span: Option<Span>,
    /// The record that the stage was working on.
    pub record: Option<Box<Record>>,
    pub help: Option<String>,
    /// Whether it ended a task. Spark would have wrapped it in a `SparkException`.
    pub ended_task: bool,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum FaultKind {
    /// A failure that `try` can catch, with the name of its class on the JVM, such as `NumberFormatException`.
    Exception(Box<str>),
    /// A failure of rddsh or of the machine, which no program can catch.
    Fatal,
    /// The user pressed Ctrl-C, or the task is no longer needed.
    Cancelled,
    /// The program called `sys.exit` with this status.
    Exit(u8),
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Record {
    pub text: String,
    /// The file and line.
    pub place: Option<String>,
}

impl Fault {
    fn new(kind: FaultKind, message: String) -> Self {
        Self { kind, message, span: None, record: None, help: None, ended_task: false }
    }

    pub fn exception(class: &str, message: impl Into<String>) -> Self {
        Self::new(FaultKind::Exception(class.into()), message.into())
    }

    pub fn fatal(message: impl Into<String>) -> Self {
        Self::new(FaultKind::Fatal, message.into())
    }

    pub fn cancelled() -> Self {
        Self::new(FaultKind::Cancelled, "interrupted".to_owned())
    }

    pub fn exit(status: u8) -> Self {
        Self::new(FaultKind::Exit(status), format!("the program ended with status {status}"))
    }

    pub fn help(self, help: impl Into<String>) -> Self {
        Self { help: Some(help.into()), ..self }
    }
}

impl From<Fault> for Diagnostic {
    fn from(fault: Fault) -> Self {
        let labels = fault.span.map(|span| (span, "failed here".to_owned()));
        let notes = fault.record.map(|record| match record.place {
            Some(place) => [("at", place), ("record", record.text)].to_vec(),
            None => [("record", record.text)].to_vec(),
        });
        Self {
            message: fault.message,
            labels: labels.into_iter().collect(),
            notes: notes.unwrap_or_default(),
            help: fault.help,
        }
    }
}
