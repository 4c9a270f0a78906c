//! Runs the binary in a folder of its own, and never waits for it without a deadline.

use std::{
    fs,
    io::{BufRead, BufReader, Read, Write},
    path::{Path, PathBuf},
    process::{Child, Command, Stdio},
    sync::mpsc,
    thread,
    time::Duration,
};

use rustix::process::{Pid, Signal, kill_process};
use tempfile::TempDir;

/// Only a hang should take this long, even on a busy machine.
pub const DEADLINE: Duration = Duration::from_secs(60);

/// A temporary folder that is both the working folder and the home of the shells started in it.
pub struct Sandbox(TempDir);

impl Sandbox {
    pub fn new() -> Self {
        Self(tempfile::tempdir().unwrap())
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    pub fn write(&self, name: &str, content: impl AsRef<[u8]>) {
        let path = self.path(name);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, content).unwrap();
    }

    pub fn command(&self, args: &[&str]) -> Command {
        let mut command = Command::new(env!("CARGO_BIN_EXE_rddsh"));
        command.args(args).current_dir(&self.0).env("HOME", self.0.path()).env("TERM", "xterm");
        command.env("LC_ALL", "C.UTF-8").env_remove("RDDSH_INIT");
        command.env_remove("NO_COLOR").env_remove("RDDSH_HISTORY").env_remove("XDG_STATE_HOME");
        command.env_remove("RDDSH_SECRET_FILE").env_remove("XDG_CONFIG_HOME").env_remove("RDDSH_LOG");
        command
    }

    pub fn spawn(&self, args: &[&str]) -> Process {
        Process::spawn(self.command(args).stdout(Stdio::piped()))
    }

    pub fn run(&self, args: &[&str]) -> Outcome {
        self.spawn(args).finish()
    }

    /// Runs `code` with `-e` on two cores.
    pub fn eval(&self, code: &str) -> Outcome {
        self.run(&["--cores", "2", "-e", code])
    }
}

pub fn repository() -> &'static Path {
    Path::new(env!("CARGO_MANIFEST_DIR")).parent().unwrap()
}

/// A file under `tests/data`.
pub fn data(name: &str) -> PathBuf {
    repository().join("tests/data").join(name)
}

/// `work` for each item, in order, on a few threads.
pub fn in_parallel<T: Sync, R: Send>(items: &[T], work: impl Fn(&T) -> R + Sync) -> Vec<R> {
    let threads = thread::available_parallelism().map_or(1, usize::from);
    thread::scope(|scope| {
        let parts = items.chunks(items.len().div_ceil(threads).max(1));
        let running: Vec<_> = parts.map(|part| scope.spawn(|| part.iter().map(&work).collect::<Vec<_>>())).collect();
        running.into_iter().flat_map(|thread| thread.join().unwrap()).collect()
    })
}

/// A running `rddsh`, which is killed if the test ends first.
pub struct Process(Child);

impl Process {
    pub fn spawn(command: &mut Command) -> Self {
        Self(command.stdin(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap())
    }

    pub fn with_input(mut self, input: impl AsRef<[u8]>) -> Self {
        self.0.stdin.take().unwrap().write_all(input.as_ref()).unwrap();
        self
    }

    /// Writes to standard input, and leaves it open.
    pub fn send(&mut self, input: &str) {
        self.0.stdin.as_mut().unwrap().write_all(input.as_bytes()).unwrap();
    }

    /// The lines of standard output as they come. Each call waits for the next.
    pub fn follow(&mut self) -> impl FnMut() -> String + use<> {
        let (output, (sender, lines)) = (BufReader::new(self.0.stdout.take().unwrap()), mpsc::channel());
        thread::spawn(move || output.lines().try_for_each(|line| sender.send(line.unwrap())));
        move || lines.recv_timeout(DEADLINE).expect("rddsh should print before the deadline")
    }

    /// Waits for the first line of standard output, then closes the pipe as `head -1` would.
    pub fn head(&mut self) -> String {
        let output = BufReader::new(self.0.stdout.take().unwrap());
        in_background(|| output.lines().next().unwrap().unwrap())()
    }

    pub fn id(&self) -> u32 {
        self.0.id()
    }

    pub fn interrupt(&self) {
        kill_process(Pid::from_child(&self.0), Signal::INT).unwrap();
    }

    pub fn finish(mut self) -> Outcome {
        drop(self.0.stdin.take());
        let (stdout, stderr) = (self.0.stdout.take(), self.0.stderr.take());
        let (stdout, stderr) = (in_background(|| read_all(stdout)), in_background(|| read_all(stderr)));
        // Standard error stays open until the process ends, so the last of these does not wait.
        Outcome { stdout: stdout(), stderr: stderr(), status: self.0.wait().unwrap().code() }
    }
}

impl Drop for Process {
    fn drop(&mut self) {
        let _ = self.0.kill();
        let _ = self.0.wait();
    }
}

fn read_all(pipe: Option<impl Read>) -> String {
    pipe.map_or_else(String::new, |pipe| std::io::read_to_string(pipe).unwrap())
}

/// Starts `work`, and returns a function that waits for its result.
fn in_background<T: Send + 'static>(work: impl FnOnce() -> T + Send + 'static) -> impl FnOnce() -> T {
    let (sender, receiver) = mpsc::channel();
    thread::spawn(move || sender.send(work()));
    move || receiver.recv_timeout(DEADLINE).expect("rddsh should answer before the deadline")
}

#[derive(Debug)]
pub struct Outcome {
    /// `None` if a signal ended the process.
    pub status: Option<i32>,
    pub stdout: String,
    pub stderr: String,
}

impl Outcome {
    /// Asserts success, exactly this output, and nothing on standard error.
    #[track_caller]
    pub fn assert_prints(&self, expected: &str) {
        assert_eq!((self.status, self.stdout.as_str(), self.stderr.as_str()), (Some(0), expected, ""));
    }

    #[track_caller]
    pub fn assert_fails(&self, status: i32, mentions: &[&str]) {
        assert_eq!(self.status, Some(status), "{self:#?}");
        assert_mentions(&self.stderr, mentions);
    }
}

#[track_caller]
pub fn assert_mentions(text: &str, mentions: &[&str]) {
    for mention in mentions {
        assert!(text.contains(mention), "expected `{mention}` in:\n{text}");
    }
}
