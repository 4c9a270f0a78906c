//! Standard input as data. It is spooled to a file, so that lineage can read it again as it does any other.

use std::{
    cell::RefCell,
    collections::VecDeque,
    env,
    fs::{self, File},
    io::{self, IsTerminal, Seek, SeekFrom, Write},
    os::fd::AsFd,
    path::PathBuf,
    rc::Rc,
    sync::Arc,
    thread,
    time::{Duration, Instant},
};

use lang::{Fault, Interrupt};
use nix::{
    errno::Errno,
    poll::{PollFd, PollFlags, poll},
    unistd,
};
use worker::{OwnedFolder, io_fault, scratch_folder};

use crate::options::Follow;

/// The path that stands for standard input in a program.
pub const PATH: &str = "-";
/// The name of the spool in its folder, which is what errors and line rows call it.
pub const FILE_NAME: &str = "stdin";
const READ_BYTES: usize = 256 << 10;
/// The longest wait for input without a look for Ctrl-C.
const POLL_MILLIS: u8 = 25;
/// What arrives within this time leaves the window together.
const WINDOW_GRAIN: Duration = Duration::from_millis(50);

/// Clones share their state. Nothing is read until a program first uses it.
#[derive(Clone)]
pub struct StandardInput {
    spool: Rc<RefCell<Option<Spool>>>,
    holds_script: bool,
    follow: Option<Follow>,
    interrupt: Interrupt,
}

impl StandardInput {
    pub fn new(holds_script: bool, follow: Option<Follow>, interrupt: Interrupt) -> Self {
        Self { spool: Rc::default(), holds_script, follow, interrupt }
    }

    /// The folder of [`FILE_NAME`]. The file has all of the input, or when that is followed, its whole lines so far.
    pub fn folder(&self) -> Result<PathBuf, Fault> {
        let mut opened = self.spool.borrow_mut();
        if opened.is_none() {
            self.check_is_data()?;
            let spool = opened.insert(Spool::create(self.follow).map_err(cannot_spool)?);
            // What is there already belongs to the first round.
            if let Some(Follow { every, .. }) = self.follow {
                let started = Instant::now();
                while started.elapsed() < every && (self.receive(spool)? || spool.is_waiting_for_a_line()) {}
            }
        }
        let spool = opened.as_mut().expect("it was just opened");
        while self.follow.is_none() && !spool.has_ended {
            self.receive(spool)?;
        }
        Ok(spool.folder.path().to_owned())
    }

    /// Takes in input for a while, or to its end, and says whether a program may now give another answer.
    pub fn wait(&self, duration: Duration) -> Result<bool, Fault> {
        let (started, mut opened) = (Instant::now(), self.spool.borrow_mut());
        let Some(spool) = opened.as_mut() else {
            while started.elapsed() < duration && !self.interrupt.is_raised() {
                thread::sleep(Duration::from_millis(POLL_MILLIS.into()));
            }
            return if self.interrupt.is_raised() { Err(Fault::cancelled()) } else { Ok(true) };
        };
        let length = spool.length;
        while started.elapsed() < duration && !spool.has_ended {
            self.receive(spool)?;
        }
        let has_grown = spool.length > length;
        Ok(spool.expire().map_err(cannot_spool)? || has_grown)
    }

    pub fn has_ended(&self) -> bool {
        self.spool.borrow().as_ref().is_some_and(|spool| spool.has_ended)
    }

    fn check_is_data(&self) -> Result<(), Fault> {
        if self.holds_script {
            Err(io_fault("standard input holds the script, so it cannot be data too").help("give the code with `-e`"))
        } else if io::stdin().is_terminal() {
            Err(io_fault("standard input is the terminal")
                .help("pipe the data in, as in `cat app.log | rddsh -e CODE`"))
        } else {
            Ok(())
        }
    }

    /// Spools what comes within [`POLL_MILLIS`], and says whether anything did.
    fn receive(&self, spool: &mut Spool) -> Result<bool, Fault> {
        if self.interrupt.is_raised() {
            return Err(Fault::cancelled());
        }
        let stdin = io::stdin();
        let read = match poll(&mut [PollFd::new(stdin.as_fd(), PollFlags::POLLIN)], POLL_MILLIS) {
            Ok(0) => return Ok(false),
            ready => ready.and_then(|_| unistd::read(&stdin, &mut spool.buffer)),
        };
        match read {
            Ok(count) => spool.append(count).map(|()| count > 0).map_err(cannot_spool),
            Err(Errno::EINTR | Errno::EAGAIN) => Ok(false),
            Err(cause) => Err(io_fault(format_args!("cannot read standard input: {cause}"))),
        }
    }
}

struct Spool {
    folder: Arc<OwnedFolder>,
    file: File,
    length: u64,
    has_ended: bool,
    buffer: Vec<u8>,
    follow: Option<Follow>,
    /// When following, the line that has not ended yet. A round must not take half of it for all of it.
    unfinished: Vec<u8>,
    /// With a window: when each stretch of the file began to arrive, and where it ends.
    arrivals: VecDeque<(Instant, u64)>,
}

impl Spool {
    fn create(follow: Option<Follow>) -> io::Result<Self> {
        let folder = scratch_folder()?;
        let file = File::create_new(folder.path().join(FILE_NAME))?;
        let (buffer, unfinished, arrivals) = (vec![0; READ_BYTES], Vec::new(), VecDeque::new());
        Ok(Self { folder, file, length: 0, has_ended: false, buffer, follow, unfinished, arrivals })
    }

    fn is_waiting_for_a_line(&self) -> bool {
        self.length == 0 && !self.has_ended
    }

    /// Takes `count` bytes from the buffer. None means that the input has ended.
    fn append(&mut self, count: usize) -> io::Result<()> {
        self.has_ended = count == 0;
        let bytes = &self.buffer[..count];
        let is_whole = self.follow.is_none() || self.has_ended;
        let whole = if is_whole { Some(count) } else { bytes.iter().rposition(|&byte| byte == b'\n').map(|at| at + 1) };
        if let Some(whole) = whole {
            self.file.write_all(&self.unfinished)?;
            self.file.write_all(&bytes[..whole])?;
            self.length += (std::mem::take(&mut self.unfinished).len() + whole) as u64;
        }
        self.unfinished.extend(&bytes[whole.unwrap_or(0)..]);
        if self.window().is_some() {
            let recent = self.arrivals.pop_back_if(|(start, _)| start.elapsed() < WINDOW_GRAIN);
            self.arrivals.push_back((recent.map_or_else(Instant::now, |(start, _)| start), self.length));
        }
        Ok(())
    }

    /// Drops the lines that arrived before the window, and says whether there were any.
    fn expire(&mut self) -> io::Result<bool> {
        let (window, mut expired) = (self.window().unwrap_or(Duration::MAX), 0);
        while let Some((_, end)) = self.arrivals.pop_front_if(|(start, _)| start.elapsed() > window) {
            expired = end;
        }
        if expired == 0 {
            return Ok(false);
        }
        let next = self.folder.path().join("stdin-window");
        let mut kept = File::create_new(&next)?;
        self.file.seek(SeekFrom::Start(expired))?;
        self.length = io::copy(&mut self.file, &mut kept)?;
        fs::rename(next, self.folder.path().join(FILE_NAME))?;
        self.file = kept;
        self.arrivals.iter_mut().for_each(|(_, end)| *end -= expired);
        Ok(true)
    }

    fn window(&self) -> Option<Duration> {
        self.follow?.window
    }
}

/// Fatal, because what was read and not written is lost to a program that would try again.
fn cannot_spool(cause: io::Error) -> Fault {
    Fault::fatal(format!("cannot keep standard input in {}: {cause}", env::temp_dir().display()))
        .help("it goes to the folder that TMPDIR names")
}
