//! Runs a partition through another program, for `pipe`.

use std::{
    io::{self, Read, Write},
    process::{Child, Command, Stdio},
    sync::mpsc::{self, RecvTimeoutError},
    thread,
    time::Duration,
};

use lang::{Fault, Interrupt, Pipe};

use crate::io_fault;

/// The longest that a cancelled task goes on waiting for its program.
const PATIENCE: Duration = Duration::from_millis(20);

/// What the program prints, which may take `most_bytes`. Its standard error is the worker's.
pub fn run(pipe: Pipe, most_bytes: usize, interrupt: &Interrupt) -> Result<Vec<u8>, Fault> {
    let (program, arguments) = pipe.command.split_first().ok_or_else(|| io_fault("`pipe` needs a command"))?;
    let failed = |cause: io::Error| io_fault(format_args!("cannot run `{program}`: {cause}"));
    let mut command = Command::new(program);
    command.args(arguments).envs(pipe.environment).stdin(Stdio::piped()).stdout(Stdio::piped());
    let mut child = Running(command.spawn().map_err(failed)?);
    let (mut stdin, stdout) = child.0.stdin.take().zip(child.0.stdout.take()).expect("both are piped");

    // A program such as `head` may stop reading early, which is no failure.
    thread::spawn(move || stdin.write_all(pipe.input.as_bytes()));
    let (sender, receiver) = mpsc::channel();
    thread::spawn(move || {
        let mut output = Vec::new();
        sender.send(stdout.take(most_bytes as u64 + 1).read_to_end(&mut output).map(|_| output))
    });

    let (mut output, mut pause) = (None, Duration::from_micros(100));
    let status = loop {
        if interrupt.is_raised() {
            return Err(Fault::cancelled());
        }
        match receiver.recv_timeout(PATIENCE) {
            Ok(Ok(printed)) if printed.len() > most_bytes => {
                return Err(Fault::fatal(format!(
                    "`{program}` printed more than {} MiB for one partition",
                    most_bytes >> 20
                ))
                .help("use more partitions, or raise `--memory`"));
            }
            Ok(read) => output = Some(read.map_err(failed)?),
            Err(RecvTimeoutError::Timeout) => {}
            Err(RecvTimeoutError::Disconnected) if let Some(status) = child.0.try_wait().map_err(failed)? => {
                break status;
            }
            Err(RecvTimeoutError::Disconnected) => {
                thread::sleep(pause);
                pause = PATIENCE.min(pause * 2);
            }
        }
    };
    let failure =
        || Fault::exception("IllegalStateException", format!("`{}` ended with {status}", pipe.command.join(" ")));
    output.filter(|_| status.success()).ok_or_else(failure)
}

/// A program that does not outlive its task.
struct Running(Child);

impl Drop for Running {
    fn drop(&mut self) {
        // Both fail only if it has ended already.
        _ = self.0.kill();
        _ = self.0.wait();
    }
}
