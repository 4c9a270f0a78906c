//! Why running code stopped.

use serde::{Deserialize, Serialize};

use crate::{diagnostic::Diagnostic, host::Place, source::Span};

/// The most characters of a record that a failure carries.
const MAX_RECORD: usize = 1000;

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
    pub place: Option<Place>,
}

impl Record {
    pub(crate) fn new(text: &str, place: Option<Place>) -> Box<Self> {
        Box::new(Self { text: text.chars().take(MAX_RECORD).collect(), place })
    }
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

    pub fn rdd_in_task() -> Self {
        Self::fatal("an RDD, or `sc`, cannot be used inside a task or be part of a record").help(
            "use a join, or `collect()` the RDD first and capture the result; \
             a task can also `lookup` keys in an RDD that has a partitioner, as after `partition_by`",
        )
    }

    pub fn help(self, help: impl Into<String>) -> Self {
        Self { help: Some(help.into()), ..self }
    }
}

impl From<Fault> for Diagnostic {
    fn from(fault: Fault) -> Self {
        let labels = fault.span.map(|span| (span, "failed here".to_owned()));
        let is_bad_number = matches!(&fault.kind, FaultKind::Exception(class) if **class == *"NumberFormatException");
        let help = match fault.help {
            Some(help) if is_bad_number && fault.record.as_ref().is_some_and(|record| record.place.is_some()) => {
                Some(format!(r#"{help}; `parse(p"…")` sets such lines aside"#))
            }
            help => help,
        };
        let notes = fault.record.map(|record| match record.place {
            Some(Place { file, line }) => [("record", format!("{file}:{line}")), ("", record.text)].to_vec(),
            None => [("record", record.text)].to_vec(),
        });
        Self { message: fault.message, labels: labels.into_iter().collect(), notes: notes.unwrap_or_default(), help }
    }
}
