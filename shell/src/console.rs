//! Standard output for what a program prints, and standard error for the progress bar and for errors.

use std::{
    cell::RefCell,
    env,
    fmt::Display,
    io::{self, BufWriter, ErrorKind, IsTerminal, Stdout, Write},
    rc::Rc,
    time::{Duration, Instant},
};

use indicatif::{ProgressBar, ProgressStyle};
use lang::{Diagnostic, Fault, Sources, diagnostic::escape_controls};

use crate::driver::Console;

const OUTPUT_BUFFER_BYTES: usize = 64 << 10;
/// Quicker jobs show no progress bar.
const PROGRESS_DELAY: Duration = Duration::from_millis(500);

/// Clones share their state, so that the driver and the prompt never write over each other.
#[derive(Clone)]
pub struct Streams(Rc<RefCell<State>>);

struct State {
    output: BufWriter<Stdout>,
    is_terminal: bool,
    /// The terminal's cursor follows printed text, which a bar or a prompt would erase.
    is_mid_line: bool,
    is_closed: bool,
    job_started: Option<Instant>,
    bar: Option<ProgressBar>,
}

impl Streams {
    pub fn new() -> Self {
        Self(Rc::new(RefCell::new(State {
            output: BufWriter::with_capacity(OUTPUT_BUFFER_BYTES, io::stdout()),
            is_terminal: io::stdout().is_terminal(),
            is_mid_line: false,
            is_closed: false,
            job_started: None,
            bar: None,
        })))
    }

    pub fn is_terminal(&self) -> bool {
        self.0.borrow().is_terminal
    }

    /// Whether a write has found that nobody reads standard output any more.
    pub fn is_closed(&self) -> bool {
        self.0.borrow().is_closed
    }

    pub fn flush(&self) -> Result<(), Fault> {
        let mut state = self.0.borrow_mut();
        state.output.flush().map_err(|error| state.fault(&error))
    }

    /// Moves a terminal's cursor to a fresh line, if it is not on one.
    pub fn end_line(&mut self) {
        if self.0.borrow().is_mid_line {
            // What was not written stays in the buffer, so the next flush reports the error.
            let _ = self.print("\n");
        }
    }
}

impl Console for Streams {
    fn print(&mut self, text: &str) -> Result<(), Fault> {
        let mut state = self.0.borrow_mut();
        state.write(text).map_err(|error| state.fault(&error))
    }

    fn progress(&mut self, finished_tasks: usize, total_tasks: usize) {
        let mut state = self.0.borrow_mut();
        // As in `end_line`, a later flush reports the error.
        let _ = state.output.flush();
        let elapsed = state.job_started.get_or_insert_with(Instant::now).elapsed();
        if elapsed >= PROGRESS_DELAY && !state.is_mid_line {
            state.bar.get_or_insert_with(|| new_bar(elapsed)).update(|bar| {
                bar.set_len(total_tasks as u64);
                bar.set_pos(finished_tasks as u64);
            });
        }
    }

    fn notice(&mut self, text: &str) {
        self.end_line();
        self.0.borrow_mut().clear_bar();
        remark(&format!("note: {}", escape_controls(text)));
    }

    fn job_ended(&mut self) {
        let mut state = self.0.borrow_mut();
        state.job_started = None;
        state.clear_bar();
    }
}

impl State {
    fn write(&mut self, text: &str) -> io::Result<()> {
        if !self.is_terminal || text.is_empty() {
            return self.output.write_all(text.as_bytes());
        }
        self.clear_bar();
        self.is_mid_line = !text.ends_with('\n');
        self.output.write_all(text.as_bytes())?;
        self.output.flush()
    }

    /// Fatal, so that a `try` around `println` cannot keep a script running after its reader has gone.
    fn fault(&mut self, error: &io::Error) -> Fault {
        self.is_closed |= error.kind() == ErrorKind::BrokenPipe;
        Fault::fatal(format!("cannot write to standard output: {error}"))
    }

    fn clear_bar(&mut self) {
        if let Some(bar) = self.bar.take() {
            bar.finish_and_clear();
        }
    }
}

/// indicatif draws nothing unless standard error is a terminal.
fn new_bar(elapsed: Duration) -> ProgressBar {
    let style = ProgressStyle::with_template("[{bar:30}] {pos}/{len} tasks, {elapsed}").expect("the template is valid");
    ProgressBar::no_length().with_style(style.progress_chars("=> ")).with_elapsed(elapsed)
}

pub fn report(problem: &Diagnostic, sources: &Sources) {
    remark(problem.render(sources, has_colour(&io::stderr())).trim_end());
}

/// Reports an error that is about no source text.
pub fn report_error(message: impl Display) {
    report(&Diagnostic::new(message.to_string()), &Sources::default());
}

pub fn report_interruption() {
    // Writes over the `^C` that a terminal echoes.
    remark(if io::stderr().is_terminal() { "\rinterrupted" } else { "interrupted" });
}

pub fn remark(text: &str) {
    // Unlike `eprintln!`, this does not panic if standard error is closed, and then there is nobody left to tell.
    let _ = writeln!(io::stderr(), "{text}");
}

pub fn has_colour(stream: &impl IsTerminal) -> bool {
    stream.is_terminal()
        && env::var_os("NO_COLOR").is_none_or(|value| value.is_empty())
        && env::var_os("TERM").is_none_or(|term| term != "dumb")
}
