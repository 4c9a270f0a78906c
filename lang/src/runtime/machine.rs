//! The state of one running program: the driver's session, or one fused loop of a task.

use std::{
    collections::HashMap,
    mem,
    panic::{self, AssertUnwindSafe},
    sync::{Arc, atomic::Ordering},
    time::Duration,
};

use super::{
    Control, Entry, Interrupt, Program, Step, abi::Text, heap::Heap, outlet::Outlet, pages::KeptPages, pile::Piles,
    search::Searches,
};
use crate::{
    fault::Fault,
    host::{AccumulatorUpdate, Driver, TaskIo},
    ir::{Code, FunctionId, Kind},
    session::Preview,
    sieves::Sieves,
    text::chars::CharIndex,
};

/// The stack that a thread needs to run a session or a pipeline. Only the part that is used takes memory.
pub const STACK_BYTES: usize = 256 << 20;
/// How much of it generated code may use. The rest is for the compiler, which may be called at any depth.
const PROGRAM_STACK_BYTES: usize = 64 << 20;

/// Every generated function, and every Rust function that they call. It reads its arguments from the words at
/// `io` and writes its result there. `context` is a closure's address, or something that a routine needs to know.
pub type Routine = unsafe extern "C" fn(control: *const Control, context: usize, io: *mut u64) -> Status;

#[derive(PartialEq, Eq)]
#[repr(transparent)]
pub struct Status(u8);

impl Status {
    const DONE: Self = Self(0);
    /// The fault is the last of [`Machine::faults`].
    const FAILED: Self = Self(1);
}

pub struct Machine<'h> {
    pub host: Host<'h>,
    /// The faults that are on their way to a handler, or being handled. The last is the newest.
    pub faults: Vec<Fault>,
    /// What this program has added to accumulators; on the driver, what its jobs have added too.
    pub accumulators: Vec<AccumulatorUpdate>,
    pub chars: CharIndex,
    pub(super) heap: Heap,
    pub(super) control: Arc<Control>,
    pub(super) searches: Searches,
    /// The addresses and lengths of strings on their way into an array.
    pub(super) pieces: Vec<[usize; 2]>,
    scratch: String,
    interrupt: Interrupt,
    stack_base: usize,
}

pub enum Host<'h> {
    Driver(DriverState),
    Task(TaskState<'h>),
}

pub struct DriverState {
    pub driver: Box<dyn Driver>,
    pub args: Vec<String>,
    pub program: Arc<Program>,
    /// What the lines of the current input have reported for the prompt to echo.
    pub(crate) previews: Vec<Preview>,
    pub(crate) sieves: Sieves,
    /// The words of every binding that later lines can reach.
    pub bindings: HashMap<u32, Vec<u64>>,
    /// The code that was extracted for closures over these functions.
    pub(super) shipped: HashMap<Vec<FunctionId>, Arc<Code>>,
}

impl DriverState {
    pub fn new(driver: Box<dyn Driver>, args: Vec<String>, program: Arc<Program>) -> Self {
        Self {
            driver,
            args,
            program,
            previews: Vec::new(),
            sieves: Sieves::default(),
            bindings: HashMap::new(),
            shipped: HashMap::new(),
        }
    }
}

pub struct TaskState<'h> {
    pub io: &'h mut dyn TaskIo,
    /// How many inputs the steps have claimed.
    pub inputs: usize,
    /// The input and the index of the record that was last asked about.
    pub noted: Option<(usize, usize)>,
    pub piles: Piles,
    /// By number. One that is closed leaves a gap.
    pub(super) outlets: Vec<Option<Outlet>>,
    pub pages: KeptPages,
    pub(super) steps: &'h [Step],
    /// The state of each captured generator, by its address.
    pub(super) streams: HashMap<usize, u64>,
}

impl TaskState<'_> {
    /// The index of the partition that the loop ends in.
    pub fn partition(&self) -> usize {
        self.steps.last().map_or(0, |step| step.partition)
    }
}

impl<'h> Machine<'h> {
    pub fn new(host: Host<'h>, interrupt: Interrupt) -> Self {
        let control = Arc::<Control>::default();
        interrupt.watch(&control);
        let budget = match &host {
            Host::Driver(_) => usize::MAX,
            Host::Task(task) => task.io.working_memory(),
        };
        Self {
            host,
            faults: Vec::new(),
            accumulators: Vec::new(),
            chars: CharIndex::default(),
            heap: Heap::new(control.clone(), budget),
            control,
            searches: Searches::default(),
            pieces: Vec::new(),
            scratch: String::new(),
            interrupt,
            stack_base: 0,
        }
    }

    /// Runs the function of a line object, whose parameters are the bindings `uses`. It returns a record, whose
    /// fields become the bindings `defines`.
    pub(crate) fn run_line(&mut self, line: &Entry, uses: &[u32], defines: &[u32]) -> Result<(), Fault> {
        let (function, address) = (&line.function, line.compile()?);
        let bindings = &self.driver()?.bindings;
        let mut io: Vec<u64> = uses.iter().flat_map(|binding| &bindings[binding]).copied().collect();
        assert_eq!(
            io.len(),
            function.params.iter().map(|param| param.width()).sum::<usize>(),
            "bindings have other types"
        );
        io.resize(io.len().max(function.result().width()), 0);
        // SAFETY: the checker gave each parameter the type of its binding, and `io` has room for the result.
        unsafe { self.run(address, &mut io) }?;

        let Kind::Record(fields) = &function.result().info().kind else { return Ok(()) };
        let (bindings, mut words) = (&mut self.driver()?.bindings, io.into_iter());
        for (&binding, field) in defines.iter().zip(fields) {
            bindings.insert(binding, words.by_ref().take(field.width()).collect());
        }
        Ok(())
    }

    /// # Safety
    /// `address` is generated code that stays loaded, and `io` holds its arguments and has room for its result.
    #[inline(never)]
    pub(super) unsafe fn run(&mut self, address: usize, io: &mut [u64]) -> Result<(), Fault> {
        if self.interrupt.is_raised() {
            return Err(Fault::cancelled());
        }
        let control = self.control.clone();
        self.stack_base = (&raw const control) as usize;
        control.stack_limit.store(self.stack_base - PROGRAM_STACK_BYTES, Ordering::Relaxed);
        control.machine.store(std::ptr::from_mut(self).cast(), Ordering::Relaxed);
        // SAFETY: the caller vouches for the code and its arguments. `self` is not used until the call returns.
        let status = unsafe { mem::transmute::<usize, Routine>(address)(Arc::as_ptr(&control), 0, io.as_mut_ptr()) };
        let fault = mem::take(&mut self.faults).pop();
        if status == Status::DONE { Ok(()) } else { Err(fault.unwrap_or_else(|| Fault::fatal("a fault was lost"))) }
    }

    /// The way back from generated code into Rust. A failure or a panic becomes a status, so nothing unwinds.
    ///
    /// # Safety
    /// `control` is what [`Machine::run`] passed to the code that is calling.
    #[inline(always)]
    pub unsafe fn reenter(control: *const Control, body: impl FnOnce(&mut Machine) -> Result<(), Fault>) -> Status {
        // SAFETY: `run` stored this pointer, and leaves the machine alone while the code runs.
        let machine = unsafe { &mut *(*control).machine.load(Ordering::Relaxed).cast::<Machine>() };
        let fault = match panic::catch_unwind(AssertUnwindSafe(|| body(machine))) {
            Ok(Ok(())) => return Status::DONE,
            Ok(Err(fault)) => fault,
            Err(_) => Fault::fatal("a built-in function panicked, which is a bug in rddsh"),
        };
        machine.faults.push(fault);
        Status::FAILED
    }

    /// Does what the safepoint was requested for.
    ///
    /// # Safety
    /// The caller is generated code, with every reference that it still needs in its registers and frames.
    pub(super) unsafe fn safepoint(control: *const Control) -> Status {
        // SAFETY: as the caller promises.
        unsafe {
            (*control).safepoint_requested.swap(0, Ordering::SeqCst);
            Self::reenter(control, |machine| {
                if machine.interrupt.is_raised() {
                    machine.control.request_safepoint();
                    return Err(Fault::cancelled());
                }
                if machine.heap.is_due() { machine.collect(machine.stack_base) } else { Ok(()) }
            })
        }
    }

    /// Notes that a job has run. If it took far longer than a collection would, the next new RDD starts one: what the
    /// job has left on the workers is likely to be large, and by then of no more use.
    pub fn note_job(&mut self, elapsed: Duration) {
        self.heap.afford_collection(elapsed);
    }

    /// How many RDDs the heap holds, whether or not anything leads to them.
    pub fn handle_count(&self) -> usize {
        self.heap.handles.len()
    }

    /// Lets go of the RDDs that no binding leads to any more.
    pub fn release_unreachable(&mut self) -> Result<(), Fault> {
        // SAFETY: `&mut self` outside of a built-in means that no code is running, so only bindings hold references.
        if self.heap.handles.is_empty() { Ok(()) } else { unsafe { self.collect(0) } }
    }

    /// # Safety
    /// As for [`Heap::collect`].
    unsafe fn collect(&mut self, stack_base: usize) -> Result<(), Fault> {
        Searches::forget(&self.control);
        self.chars.clear();
        let (bindings, pages) = match &self.host {
            Host::Driver(driver) => (Some(driver.bindings.values().flatten().map(|&word| word as usize)), None),
            Host::Task(task) => (None, Some(task.pages.roots())),
        };
        let roots = bindings.into_iter().flatten().chain(pages.into_iter().flatten());
        // SAFETY: as the caller promises.
        unsafe { self.heap.collect(roots.chain([self.searches.batch_address()]), stack_base) }
    }

    /// The most bytes that the program can keep alive.
    pub fn heap_limit(&self) -> usize {
        self.heap.limit()
    }

    pub fn driver(&mut self) -> Result<&mut DriverState, Fault> {
        match &mut self.host {
            Host::Driver(driver) => Ok(driver),
            Host::Task(_) => Err(Fault::fatal("this works only on the driver, not inside a task")),
        }
    }

    pub fn task(&mut self) -> Result<&mut TaskState<'h>, Fault> {
        match &mut self.host {
            Host::Task(task) => Ok(task),
            Host::Driver(_) => Err(Fault::fatal("this works only inside a task")),
        }
    }

    /// Makes a string of pieces.
    #[inline]
    pub fn concatenate<'a>(&mut self, pieces: impl Iterator<Item = &'a str> + Clone) -> Result<Text, Fault> {
        let length = pieces.clone().map(str::len).sum();
        Ok(Text([self.heap.store_bytes(pieces.map(str::as_bytes), length)?, length]))
    }

    /// Makes a string of what `convert` gives for each byte of `text`, unless either has more than ASCII.
    #[inline]
    pub fn map_ascii(&mut self, text: &str, convert: impl Fn(&u8) -> u8) -> Result<Option<Text>, Fault> {
        const LANES: usize = 16;
        let (room, bytes, mut seen) = (self.heap.new_bytes(text.len())?, text.as_bytes(), [0; LANES]);
        let mut map = |room: &mut [u8], bytes: &[u8]| {
            for ((target, byte), seen) in room.iter_mut().zip(bytes).zip(&mut seen) {
                *target = convert(byte);
                *seen |= *byte | *target;
            }
        };
        // The last vector overlaps the one before, as a loop over single bytes would take longer than all the others.
        match bytes.len().checked_sub(LANES) {
            None => map(room, bytes),
            Some(last) => {
                for start in (0..bytes.len()).step_by(LANES).map(|start| start.min(last)) {
                    map(&mut room[start..][..LANES], &bytes[start..][..LANES]);
                }
            }
        }
        Ok(seen.is_ascii().then_some(Text([room.as_ptr() as usize, room.len()])))
    }

    /// Makes a string of characters.
    #[inline]
    pub fn collect_chars(&mut self, chars: impl Iterator<Item = char>) -> Result<Text, Fault> {
        self.build(|out| {
            out.extend(chars);
            Ok(())
        })
    }

    /// Makes a string of what `write` appends to an empty buffer.
    #[inline]
    pub fn build(&mut self, write: impl FnOnce(&mut String) -> Result<(), Fault>) -> Result<Text, Fault> {
        let mut scratch = mem::take(&mut self.scratch);
        scratch.clear();
        let text = write(&mut scratch).and_then(|()| self.concatenate([scratch.as_str()].into_iter()));
        self.scratch = scratch;
        text
    }
}
