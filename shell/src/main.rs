//! The `rddsh` binary: a prompt, or one script, or the master or a worker of a cluster.

mod allocator;
mod cluster;
mod console;
mod draw;
mod driver;
mod follow;
mod input;
mod local;
mod manual;
mod options;
mod prompt;
mod script;
mod shell;

use std::{io, process::ExitCode, thread};

use lang::Interrupt;
use tokio::{
    signal::unix::{SignalKind, signal},
    sync::oneshot,
};

use crate::{
    console::report_error,
    options::Options,
    script::Script,
    shell::{Shell, Status},
};

fn main() -> ExitCode {
    let status = run(Options::parse_checked());
    worker::remove_scratch();
    status.into()
}

fn run(options: Options) -> Status {
    if let Some(status) = manual::print_chosen(&options) {
        return status;
    }
    if let Some(role) = &options.role {
        let outcome = cluster::serve(role).inspect_err(|error| report_error(error));
        return outcome.map_or(Status::Failed, |()| Status::Success);
    }
    if let Err(error) = worker::load_plugins(&options.plugins.paths) {
        report_error(error);
        return Status::BadUsage;
    }
    match Script::chosen_by(&options) {
        Ok(script) => supervise(options, script).unwrap_or_else(|error| {
            report_error(format_args!("cannot start: {error}"));
            Status::Failed
        }),
        Err(error) => {
            report_error(error);
            Status::BadUsage
        }
    }
}

/// Runs the session on a thread with the stack that compiled code needs, while this one listens for Ctrl-C.
#[tokio::main(flavor = "current_thread")]
async fn supervise(options: Options, script: Option<Script>) -> io::Result<Status> {
    let mut ctrl_c = signal(SignalKind::interrupt())?;
    let interrupt = Interrupt::default();
    let is_script = script.is_some();
    let (send_status, mut status) = oneshot::channel();
    thread::Builder::new().name("session".to_owned()).stack_size(lang::STACK_BYTES).spawn({
        let interrupt = interrupt.clone();
        move || send_status.send(run_session(&options, script, interrupt))
    })?;
    loop {
        tokio::select! {
            // The sender is dropped only by a panic, which has printed its own message.
            status = &mut status => return status.unwrap_or(Ok(Status::Failed)),
            _ = ctrl_c.recv() => {
                // A script that waits on a full pipe cannot notice the first.
                if is_script && interrupt.is_raised() {
                    return Ok(Status::Interrupted);
                }
                interrupt.raise();
            }
        }
    }
}

fn run_session(options: &Options, script: Option<Script>, interrupt: Interrupt) -> io::Result<Status> {
    let mut shell = match Shell::start(options, interrupt.clone()) {
        Err(_) if interrupt.is_raised() => return Ok(Status::Interrupted),
        started => started?,
    };
    match script {
        Some(script) => Ok(script.run(&mut shell, options)),
        None => prompt::run(shell).map_err(io::Error::other),
    }
}
