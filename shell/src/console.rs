//! Standard output for what a program prints, and standard error for the progress bar and for errors.

use std::{
    cell::RefCell,
    env,
    fmt::Display,
    io::{self, BufWriter, ErrorKind, IsTerminal, Stdout, Write},
    rc::Rc,
    time::{Duration, Instant},
};

use engine::Reads;
use indicatif::{ProgressBar, ProgressStyle};
use lang::{Diagnostic, Fault, Figure, Format, OutputStyle, Sources, diagnostic::escape_controls};
use rustix::termios::tcgetwinsize;

use crate::{
    draw::{self, Canvas, Drawing},
    driver::Console,
};

const OUTPUT_BUFFER_BYTES: usize = 64 << 10;
/// Quicker jobs show no progress bar.
const PROGRESS_DELAY: Duration = Duration::from_millis(500);
/// The most rows of a final value that `--format table` draws. It must hold them all to align them.
const MAX_TABLE_ROWS: usize = 10_000;
/// The columns and rows of a terminal that does not tell its size.
const DEFAULT_SIZE: (u16, u16) = (80, 24);
/// The rows of the screen that a redrawn table leaves for its heading, remarks and the cursor.
const RESERVED_ROWS: u16 = 4;
const CLEAR_SCREEN: &str = "\x1b[H\x1b[J";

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
    format: Format,
    is_exact: bool,
    /// What tasks have read since it was last asked, if any have run.
    reads: Option<Reads>,
    /// How many times `--every` has started the program.
    rounds: usize,
    /// What sets this round apart from the last. It waits for the first output, so that the screen is never blank.
    separator: Option<&'static str>,
}

impl Streams {
    pub fn new(format: Format, is_exact: bool) -> Self {
        Self(Rc::new(RefCell::new(State {
            output: BufWriter::with_capacity(OUTPUT_BUFFER_BYTES, io::stdout()),
            is_terminal: io::stdout().is_terminal(),
            is_mid_line: false,
            is_closed: false,
            job_started: None,
            bar: None,
            format,
            is_exact,
            reads: None,
            rounds: 0,
            separator: None,
        })))
    }

    pub fn is_terminal(&self) -> bool {
        self.0.borrow().is_terminal
    }

    /// It is asked for each time, as a terminal may be resized.
    pub fn canvas(&self) -> Canvas {
        let width = self.is_terminal().then(|| terminal_size().0);
        Canvas { width, has_colour: has_colour(&io::stdout()), has_unicode: is_locale_utf8() }
    }

    /// For prose, which is wrapped even in a pipe.
    pub fn width(&self) -> usize {
        terminal_size().0.into()
    }

    pub fn take_reads(&self) -> Option<Reads> {
        self.0.borrow_mut().reads.take()
    }

    /// Has the next output replace the screen, or in a pipe stand apart from the last.
    pub fn start_round(&self) {
        let mut state = self.0.borrow_mut();
        state.separator = if state.is_terminal && !is_dumb_terminal() {
            Some(CLEAR_SCREEN)
        } else {
            (state.rounds > 0 && state.format == Format::Table).then_some("\n")
        };
        state.rounds += 1;
    }

    /// Makes way for something on standard error.
    pub fn yield_screen(&mut self) -> Result<(), Fault> {
        self.end_line();
        self.0.borrow_mut().clear_bar();
        self.print("")?;
        self.flush()
    }

    pub fn print_drawing(&mut self, Drawing { text, remark }: Drawing) -> Result<(), Fault> {
        self.end_line();
        self.print(&text)?;
        remark.map_or(Ok(()), |remark| self.remark(&remark))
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

    fn draw(&mut self, figure: Figure) -> Result<(), Fault> {
        self.print_drawing(draw::draw(figure, self.canvas()))
    }

    fn remark(&mut self, text: &str) -> Result<(), Fault> {
        self.yield_screen()?;
        let text = escape_controls(text);
        remark(&if has_colour(&io::stderr()) { format!("\x1b[2m{text}\x1b[0m") } else { text.into_owned() });
        Ok(())
    }

    fn output_style(&self) -> OutputStyle {
        let &State { format, is_exact, is_terminal, rounds, .. } = &*self.0.borrow();
        let on_screen = || terminal_size().1.saturating_sub(RESERVED_ROWS).max(1).into();
        let table_rows = if is_terminal && rounds > 0 { on_screen() } else { MAX_TABLE_ROWS };
        OutputStyle { format, is_exact, is_terminal, table_rows }
    }

    fn task_ended(&mut self, reads: Reads) {
        let mut state = self.0.borrow_mut();
        let total = state.reads.get_or_insert_default();
        total.cached += reads.cached;
        total.from_source += reads.from_source;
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
        // As in `end_line`, a later flush reports the error.
        let _ = self.remark(&format!("note: {text}"));
    }

    fn job_ended(&mut self) {
        let mut state = self.0.borrow_mut();
        state.job_started = None;
        state.clear_bar();
    }
}

impl State {
    fn write(&mut self, text: &str) -> io::Result<()> {
        if let Some(separator) = self.separator.take() {
            self.clear_bar();
            self.output.write_all(separator.as_bytes())?;
        }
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
    // A bar that wrapped would leave a line behind at each redraw.
    let cells = terminal_size().0.saturating_sub(30).min(30);
    let template = format!("[{{bar:{cells}}}] {{pos}}/{{len}} tasks, {{elapsed}}");
    let style = ProgressStyle::with_template(&template).expect("the template is valid");
    ProgressBar::no_length().with_style(style.progress_chars("=> ")).with_elapsed(elapsed)
}

pub fn report(problem: &Diagnostic, sources: &Sources) {
    let width = if io::stderr().is_terminal() { terminal_size().0.into() } else { usize::MAX };
    remark(problem.render_within(sources, has_colour(&io::stderr()), width).trim_end());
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
    stream.is_terminal() && env::var_os("NO_COLOR").is_none_or(|value| value.is_empty()) && !is_dumb_terminal()
}

fn is_dumb_terminal() -> bool {
    env::var_os("TERM").is_some_and(|term| term == "dumb")
}

fn is_locale_utf8() -> bool {
    let mut settings = ["LC_ALL", "LC_CTYPE", "LANG"].into_iter().filter_map(|name| env::var(name).ok());
    settings
        .find(|locale| !locale.is_empty())
        .is_some_and(|locale| locale.to_lowercase().replace('-', "").contains("utf8"))
}

/// Columns and rows.
fn terminal_size() -> (u16, u16) {
    let size = tcgetwinsize(io::stdout()).or_else(|_| tcgetwinsize(io::stderr())).ok();
    size.filter(|size| size.ws_col > 0 && size.ws_row > 0).map_or(DEFAULT_SIZE, |size| (size.ws_col, size.ws_row))
}
