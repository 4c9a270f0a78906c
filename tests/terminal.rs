//! Runs the binary on a pseudo-terminal, and shows tests the screen that a user would see.

use std::{
    fs::File,
    io::{Read, Write},
    process::Command,
    sync::mpsc::{self, Receiver, RecvTimeoutError},
    thread,
    time::Instant,
};

use rexpect::process::{PtyProcess, WaitStatus};
use rustix::termios::{Winsize, tcsetwinsize};

use crate::support::{DEADLINE, Sandbox};

pub const CTRL_C: &str = "\x03";
pub const CTRL_D: &str = "\x04";
pub const UP: &str = "\x1b[A";
pub const COLUMNS: u16 = 100;
/// So many that no test scrolls.
const ROWS: u16 = 300;
const PROMPT: &str = "rdd> ";

pub struct Terminal {
    process: PtyProcess,
    keyboard: File,
    output: Receiver<Vec<u8>>,
    emulator: vt100::Parser,
    /// The row of the prompt at which the current input began.
    input_row: u16,
}

impl Terminal {
    /// Starts a shell on two cores, and waits for its prompt.
    pub fn open(sandbox: &Sandbox) -> Self {
        Self::open_with(sandbox.command(&["--cores", "2"]))
    }

    pub fn open_with(command: Command) -> Self {
        let mut terminal = Self::spawn(command);
        terminal.wait_until(Self::is_at_prompt);
        terminal.input_row = terminal.cursor_row();
        terminal
    }

    pub fn spawn(command: Command) -> Self {
        let mut process = PtyProcess::new(command).unwrap();
        process.set_kill_timeout(Some(1000));
        let keyboard = process.get_file_handle().unwrap();
        tcsetwinsize(&keyboard, Winsize { ws_row: ROWS, ws_col: COLUMNS, ws_xpixel: 0, ws_ypixel: 0 }).unwrap();
        let mut display = keyboard.try_clone().unwrap();
        let (sender, output) = mpsc::channel();
        thread::spawn(move || {
            let mut bytes = [0; 4096];
            while let Ok(count @ 1..) = display.read(&mut bytes)
                && sender.send(bytes[..count].to_vec()).is_ok()
            {}
        });
        let emulator = vt100::Parser::new(ROWS.try_into().unwrap(), COLUMNS.try_into().unwrap(), 0);
        Self { process, keyboard, output, emulator, input_row: 0 }
    }

    pub fn press(&mut self, keys: &str) {
        self.keyboard.write_all(keys.replace('\n', "\r").as_bytes()).unwrap();
    }

    /// Types one input, and returns what appears between it and the next prompt.
    #[track_caller]
    pub fn enter(&mut self, input: &str) -> String {
        self.press(&format!("{input}\n"));
        let screen = self.next_prompt();
        // On a busy machine any job may be long enough for a remark on its time.
        screen
            .lines()
            .skip(input.lines().count())
            .filter(|row| !row.starts_with("took "))
            .collect::<Vec<_>>()
            .join("\n")
    }

    /// Like `enter`, but as terminals send a paste.
    #[track_caller]
    pub fn paste(&mut self, input: &str) -> String {
        self.enter(&format!("\x1b[200~{input}\x1b[201~"))
    }

    /// Waits for a new prompt, and returns the rows from the previous one down to it.
    #[track_caller]
    pub fn next_prompt(&mut self) -> String {
        self.wait_until(|terminal| terminal.cursor_row() > terminal.input_row && terminal.is_at_prompt());
        let rows = self.rows().take((self.cursor_row() - self.input_row).into()).collect::<Vec<_>>();
        self.input_row = self.cursor_row();
        rows.join("\n")
    }

    /// Waits for `text` to appear below the first row of the current input.
    #[track_caller]
    pub fn wait_for(&mut self, text: &str) {
        self.wait_until(|terminal| terminal.rows().skip(1).any(|row| row.contains(text)));
    }

    /// Waits for the row of the cursor to read `text`.
    #[track_caller]
    pub fn wait_for_row(&mut self, text: &str) {
        let row = |terminal: &Self| terminal.screen().rows(0, COLUMNS).nth(terminal.cursor_row().into()).unwrap();
        self.wait_until(|terminal| row(terminal).trim_end() == text);
    }

    /// Waits for the whole screen to read `text`.
    #[track_caller]
    pub fn wait_for_screen(&mut self, text: &str) {
        self.wait_until(|terminal| terminal.screen().contents().trim_end() == text);
    }

    /// Waits for the process to end, and returns its exit status.
    #[track_caller]
    pub fn exit_status(&mut self) -> i32 {
        let deadline = Instant::now() + DEADLINE;
        while self.receive(deadline) {}
        match self.process.wait().unwrap() {
            WaitStatus::Exited(_, status) => status,
            other => panic!("rddsh ended with {other:?}"),
        }
    }

    pub fn screen(&self) -> &vt100::Screen {
        self.emulator.screen()
    }

    /// The rows from the current input on.
    fn rows(&self) -> impl Iterator<Item = String> {
        self.screen().rows(0, COLUMNS).skip(self.input_row.into()).map(|row| row.trim_end().to_owned())
    }

    fn cursor_row(&self) -> u16 {
        self.screen().cursor_position().0
    }

    fn is_at_prompt(&self) -> bool {
        let (row, column) = self.screen().cursor_position();
        self.screen().contents_between(row, 0, row, column) == PROMPT
    }

    #[track_caller]
    fn wait_until(&mut self, condition: impl Fn(&Self) -> bool) {
        let deadline = Instant::now() + DEADLINE;
        while !condition(self) {
            assert!(self.receive(deadline), "rddsh ended early:\n{}", self.screen().contents());
        }
    }

    /// Draws the next output. Returns false if the process has closed the terminal.
    #[track_caller]
    fn receive(&mut self, deadline: Instant) -> bool {
        let received = self.output.recv_timeout(deadline.saturating_duration_since(Instant::now()));
        let is_late = received == Err(RecvTimeoutError::Timeout) || Instant::now() > deadline;
        assert!(!is_late, "still waiting at the deadline:\n{}", self.screen().contents());
        received.map(|bytes| self.emulator.process(&bytes)).is_ok()
    }
}
