//! A session of the language, joined to a cluster and to the terminal.

use std::{
    io::{self, IsTerminal},
    process::ExitCode,
};

use engine::{Disconnected, Monitor, StorageStatus, WorkerStatus};
use lang::{
    Diagnostic, Echo, Failure, Fault, FaultKind, Interrupt, Mode, Optimization, Prepared, Session, Shown,
    diagnostic::escape_controls,
};

use crate::{
    cluster,
    console::{self, Streams},
    draw::Drawing,
    driver::{ClusterDriver, Console},
    input::StandardInput,
    local,
    options::{MasterChoice, Options},
};

pub struct Shell {
    session: Session,
    monitor: Monitor,
    streams: Streams,
    input: StandardInput,
    interrupt: Interrupt,
    /// Last, so that the workers outlast the session.
    _slurm: Option<cluster::JobStep>,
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
        let budget = options.resources.budget_each(1);
        let mut slurm = None;
        let connection = match &options.master {
            None => local::start(options.resources.cores(), budget)?,
            Some(MasterChoice::LocalCluster(workers)) => cluster::start_local(*workers, options)?,
            Some(MasterChoice::Slurm) => {
                let (connection, step) = cluster::start_slurm(options, &interrupt)?;
                slurm = Some(step);
                connection
            }
            Some(MasterChoice::Address(address)) => cluster::remote(address)?.connect().map_err(io::Error::other)?,
        };
        let streams = Streams::new(options.format.unwrap_or_default(), options.exact);
        let input = StandardInput::new(options.reads_script_from_stdin(), options.follow(), interrupt.clone());
        let driver =
            ClusterDriver::new(connection, Box::new(streams.clone()), input.clone(), interrupt.clone(), budget);
        let monitor = driver.monitor();
        let optimization = if options.no_optimize { Optimization::Off } else { Optimization::On };
        let mut session = Session::new(Box::new(driver), interrupt.clone(), &options.args(), optimization);
        if options.strict {
            session.refuse_bad_records();
        }
        Ok(Self { session, monitor, streams, input, interrupt, _slurm: slurm })
    }

    pub fn session(&mut self) -> &mut Session {
        &mut self.session
    }

    pub fn streams(&self) -> &Streams {
        &self.streams
    }

    pub fn input(&self) -> &StandardInput {
        &self.input
    }

    pub fn storage(&self) -> Result<Vec<StorageStatus>, Disconnected> {
        self.monitor.storage()
    }

    pub fn workers(&self) -> Result<Vec<WorkerStatus>, Disconnected> {
        self.monitor.workers()
    }

    /// Runs one input of the prompt, flushes what it printed, and reports its failure if it fails.
    pub fn run(&mut self, name: &str, text: &str) -> Result<Vec<Echo>, Status> {
        let outcome = self.session.run(name, text, Mode::Prompt);
        self.streams.end_line();
        self.conclude(outcome)
    }

    pub fn prepare(&mut self, name: &str, text: &str, mode: Mode) -> Result<Prepared, Status> {
        self.session.prepare(name, text, mode).map_err(|failure| self.report_failure(failure))
    }

    /// Runs a program, and prints its final value if its mode has one.
    pub fn run_as_script(&mut self, program: &Prepared) -> Status {
        let outcome = self.session.execute(program).map_err(Failure::Failed);
        let printed = self.conclude(outcome).and_then(|echoes| {
            echoes.iter().try_for_each(|echo| match &echo.shown {
                Shown::Text(value) => self.print_value(value),
                Shown::Nothing if io::stderr().is_terminal() && echo.ty.starts_with("RDD[") => {
                    self.remark(&format!("the value is an {}; `.show()` or `--format` computes its rows", echo.ty))
                }
                _ => Ok(()),
            })
        });
        // A round that prints nothing still replaces the one before.
        printed.and_then(|()| self.print("")).and_then(|()| self.print_notes()).err().unwrap_or(Status::Success)
    }

    /// Says what records the last statement skipped.
    pub fn print_notes(&mut self) -> Result<(), Status> {
        self.session.remark_on_skipped().map_err(|fault| self.report_fault(fault))
    }

    fn conclude(&mut self, outcome: Result<Vec<Echo>, Failure>) -> Result<Vec<Echo>, Status> {
        let mut flushed = self.streams.flush();
        // What was skipped may be the cause of a failure.
        if outcome.is_err() {
            flushed = flushed.and_then(|()| self.session.remark_on_skipped());
        }
        match outcome {
            // A program that says it has succeeded has not, if its output was lost.
            Err(Failure::Failed(fault)) if fault.kind == FaultKind::Exit(0) => {
                Err(self.report_fault(flushed.err().unwrap_or(fault)))
            }
            Ok(echoes) => flushed.map(|()| echoes).map_err(|fault| self.report_fault(fault)),
            Err(failure) => Err(self.report_failure(failure)),
        }
    }

    /// Forgets a Ctrl-C that was meant for an earlier input.
    pub fn clear_interrupt(&self) {
        self.interrupt.clear();
    }

    pub fn print_line(&mut self, text: &str) -> Result<(), Status> {
        self.print(&format!("{text}\n"))
    }

    pub fn print_drawing(&mut self, drawing: Drawing) -> Result<(), Status> {
        self.write(|streams| streams.print_drawing(drawing))
    }

    pub fn remark(&mut self, text: &str) -> Result<(), Status> {
        self.write(|streams| streams.remark(text))
    }

    fn print(&mut self, text: &str) -> Result<(), Status> {
        self.write(|streams| streams.print(text))
    }

    fn write(&mut self, write: impl FnOnce(&mut Streams) -> Result<(), Fault>) -> Result<(), Status> {
        write(&mut self.streams).and_then(|()| self.streams.flush()).map_err(|fault| self.report_fault(fault))
    }

    /// Prints the final value of `-e`: exactly for a program to read, but never so that it can drive a terminal.
    pub fn print_value(&mut self, value: &str) -> Result<(), Status> {
        if !self.streams.is_terminal() {
            return self.print_line(value);
        }
        self.print_line(&value.split('\n').map(escape_controls).collect::<Vec<_>>().join("\n"))
    }

    fn report_failure(&mut self, failure: Failure) -> Status {
        match failure {
            Failure::Failed(fault) => self.report_fault(fault),
            Failure::Rejected(problems) => self.report(&problems),
        }
    }

    pub fn report_fault(&mut self, fault: Fault) -> Status {
        if let FaultKind::Exit(status) = fault.kind {
            Status::Exited(status)
        } else if fault.kind == FaultKind::Cancelled {
            self.streams.end_line();
            console::report_interruption();
            Status::Interrupted
        } else if fault.kind == FaultKind::Fatal && self.streams.is_closed() {
            Status::OutputClosed
        } else {
            self.report(&[fault.into()])
        }
    }

    pub fn report(&mut self, problems: &[Diagnostic]) -> Status {
        // If standard output has failed too, the problem still needs telling.
        let _ = self.streams.yield_screen();
        for problem in problems {
            console::report(problem, self.session.sources());
        }
        Status::Failed
    }
}
