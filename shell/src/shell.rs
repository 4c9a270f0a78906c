//! A session of the language, joined to a cluster and to the terminal.

use std::{io, process::ExitCode};

use engine::{Disconnected, Monitor, WorkerStatus};
use lang::{
    Diagnostic, Echo, Failure, Fault, FaultKind, Interrupt, Mode, Optimization, Session, diagnostic::escape_controls,
};

use crate::{
    cluster,
    console::{self, Streams},
    driver::{ClusterDriver, Console},
    local,
    options::{MasterChoice, Options},
};

pub struct Shell {
    session: Session,
    monitor: Monitor,
    streams: Streams,
    interrupt: Interrupt,
}

/// How a run ended. By the time there is one, the user has been told all there is to tell.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Status {
    Success,
    /// Whoever read standard output has seen enough, as `head` does.
    OutputClosed,
    Failed,
    BadUsage,
    Interrupted,
    /// The program called `sys.exit`.
    Exited(u8),
}

impl From<Status> for ExitCode {
    fn from(status: Status) -> Self {
        Self::from(match status {
            Status::Success | Status::OutputClosed => 0,
            Status::Failed => 1,
            Status::BadUsage => 2,
            Status::Interrupted => 130,
            Status::Exited(status) => status,
        })
    }
}

impl Shell {
    pub fn start(options: &Options, interrupt: Interrupt) -> io::Result<Self> {
        let connection = match &options.master {
            None => local::start(options.resources.cores(), options.resources.budget_each(1))?,
            Some(MasterChoice::LocalCluster(workers)) => cluster::start_local(*workers, &options.resources)?,
            Some(MasterChoice::Address(address)) => cluster::remote(address)?.connect().map_err(io::Error::other)?,
        };
        let streams = Streams::new();
        let driver = ClusterDriver::new(connection, Box::new(streams.clone()), interrupt.clone());
        let monitor = driver.monitor();
        let optimization = if options.no_optimize { Optimization::Off } else { Optimization::On };
        let session = Session::new(Box::new(driver), interrupt.clone(), &options.args(), optimization);
        Ok(Self { session, monitor, streams, interrupt })
    }

    pub fn workers(&self) -> Result<Vec<WorkerStatus>, Disconnected> {
        self.monitor.workers()
    }

    /// Runs one input, flushes what it printed, and reports its failure if it fails.
    pub fn run(&mut self, name: &str, text: &str, mode: Mode) -> Result<Vec<Echo>, Status> {
        let is_prompt = matches!(mode, Mode::Prompt);
        let outcome = self.session.run(name, text, mode);
        if is_prompt || outcome.is_err() {
            self.streams.end_line();
        }
        let flushed = self.streams.flush();
        match outcome {
            // A program that says it has succeeded has not, if its output was lost.
            Err(Failure::Failed(fault)) if fault.kind == FaultKind::Exit(0) => {
                Err(self.report_fault(flushed.err().unwrap_or(fault)))
            }
            Ok(echoes) => flushed.map(|()| echoes).map_err(|fault| self.report_fault(fault)),
            Err(Failure::Failed(fault)) => Err(self.report_fault(fault)),
            Err(Failure::Rejected(problems)) => Err(self.report(&problems)),
        }
    }

    /// Forgets a Ctrl-C that was meant for an earlier input.
    pub fn clear_interrupt(&self) {
        self.interrupt.clear();
    }

    pub fn print_line(&mut self, text: &str) -> Result<(), Status> {
        let printed = self.streams.print(&format!("{text}\n")).and_then(|()| self.streams.flush());
        printed.map_err(|fault| self.report_fault(fault))
    }

    /// Prints the final value of `-e`: exactly for a program to read, but never so that it can drive a terminal.
    pub fn print_value(&mut self, value: &str) -> Result<(), Status> {
        if !self.streams.is_terminal() {
            return self.print_line(value);
        }
        self.print_line(&value.split('\n').map(escape_controls).collect::<Vec<_>>().join("\n"))
    }

    fn report_fault(&self, fault: Fault) -> Status {
        if let FaultKind::Exit(status) = fault.kind {
            Status::Exited(status)
        } else if fault.kind == FaultKind::Cancelled {
            console::report_interruption();
            Status::Interrupted
        } else if fault.kind == FaultKind::Fatal && self.streams.is_closed() {
            Status::OutputClosed
        } else {
            self.report(&[fault.into()])
        }
    }

    fn report(&self, problems: &[Diagnostic]) -> Status {
        for problem in problems {
            console::report(problem, self.session.sources());
        }
        Status::Failed
    }
}
