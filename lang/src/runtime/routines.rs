//! The Rust functions that generated code calls on its own account, and the failures that it detects inline.
//!
//! Each is a [`Routine`](super::abi::Routine), and is safe to call only from generated code, with the context and
//! the words that its comment names.
#![allow(clippy::missing_safety_doc)]

use super::{
    Control, Entry, Machine,
    abi::{self, Argument, Outcome, Status},
};
use crate::{
    builtins,
    fault::Fault,
    ir::Layout,
    source::Span,
    text::split::{self, Separator},
};

/// A place in generated code that can fail.
pub struct FailureSite {
    pub problem: Problem,
    pub span: Option<Span>,
}

#[derive(Clone, Copy)]
pub enum Problem {
    /// A callee failed, and its fault is pending.
    Inherited,
    Overflow,
    DivisionByZero,
    /// The details are the index and the length.
    Index,
    /// The details are the two ends.
    Slice,
    NegativeLength,
    NotACharacter,
    ReadOnly,
    UnsetReference,
    OtherType,
    StackOverflow,
    Unreachable,
}

/// Words: a [`FailureSite`], and as many details as its problem has. It always fails.
pub unsafe extern "C" fn raise(control: *const Control, _: usize, io: *mut u64) -> Status {
    // SAFETY: see the module's comment.
    unsafe {
        let (site, detail) = (&*(*io as *const FailureSite), |index: usize| *io.add(index) as i64);
        Machine::reenter(control, |machine| {
            let fault = match site.problem {
                Problem::Inherited => machine.faults.pop().expect("a failed call leaves a fault"),
                Problem::Overflow => overflow(),
                Problem::DivisionByZero => Fault::exception("ArithmeticException", "/ by zero"),
                Problem::Index => bad_index(detail(1), detail(2)),
                Problem::Slice => Fault::exception(
                    "IndexOutOfBoundsException",
                    format!("{} until {} is out of bounds", detail(1), detail(2)),
                ),
                Problem::NegativeLength => {
                    Fault::exception("NegativeArraySizeException", format!("an array cannot have {} items", detail(1)))
                }
                Problem::NotACharacter => Fault::exception(
                    "IllegalArgumentException",
                    format!("{} is not the code of a character", detail(1)),
                ),
                Problem::ReadOnly => read_only(),
                Problem::UnsetReference => unset_reference(),
                Problem::OtherType => {
                    Fault::exception("ClassCastException", "this was made for values of another type")
                }
                Problem::StackOverflow => Fault::exception("StackOverflowError", "calls are nested too deeply")
                    .help("check that the recursion ends; a call in tail position uses no stack"),
                Problem::Unreachable => Fault::fatal("code that cannot be reached was reached"),
            };
            Err(Fault { span: fault.span.or(site.span), ..fault })
        })
    }
}

pub fn overflow() -> Fault {
    Fault::exception("ArithmeticException", "the result does not fit in a 64-bit integer")
        .help("use `to_double` for large numbers, or `wrapping_add` and `wrapping_mul` to wrap around")
}

pub fn bad_index(index: i64, length: i64) -> Fault {
    Fault::exception("ArrayIndexOutOfBoundsException", format!("index {index} is out of bounds for length {length}"))
}

pub fn read_only() -> Fault {
    Fault::fatal("a task cannot change a cached, captured or broadcast value")
        .help("change a copy, which `clone` makes; to send numbers to the driver, use an accumulator")
}

pub fn unset_reference() -> Fault {
    Fault::exception("NullPointerException", "this item of an array was never given a value")
}

/// Runs `body` on the arguments at `io`, and writes its result there.
#[inline(always)]
unsafe fn respond<A: Argument, R: Outcome>(
    control: *const Control,
    io: *mut u64,
    body: impl FnOnce(&mut Machine, A) -> R,
) -> Status {
    // SAFETY: the caller names the types that generated code passes and expects.
    unsafe { abi::serve(control, 0, io, |words| body(Argument::read(words), A::read(words))) }
}

/// Context: a [`Layout`]. Words: a count, and then the address of that many zeroed values.
pub unsafe extern "C" fn allocate(control: *const Control, layout: usize, io: *mut u64) -> Status {
    // SAFETY: see the module's comment.
    unsafe {
        respond(control, io, |machine, count| Ok(machine.heap.allocate(&*(layout as *const Layout), count)? as usize))
    }
}

/// Context: an [`Entry`], whose address is set afterwards. It uses no words.
pub unsafe extern "C" fn compile(control: *const Control, entry: usize, _: *mut u64) -> Status {
    // SAFETY: see the module's comment.
    unsafe { Machine::reenter(control, |_| (*(entry as *const Entry)).compile().map(drop)) }
}

/// Context: the number of a search site. Words: a text and a needle, and then whether the one holds the other.
pub unsafe extern "C" fn contains(control: *const Control, site: usize, io: *mut u64) -> Status {
    // SAFETY: see the module's comment.
    unsafe { respond(control, io, |machine, (text, needle)| machine.searches.contains(&*control, site, text, needle)) }
}

/// Context: the number of a search site. Words: a text and a pattern, and then whether the one may match in the other.
pub unsafe extern "C" fn may_match(control: *const Control, site: usize, io: *mut u64) -> Status {
    // SAFETY: see the module's comment.
    unsafe {
        respond(control, io, |machine, (text, pattern)| {
            let clear = |bytes: &[u8]| builtins::with_regex(pattern, |regex| Ok(regex.clear_bytes(bytes))).ok()?;
            machine.searches.may_match(&*control, site, text, pattern, clear)
        })
    }
}

/// Context: how many fields are wanted. Words: a text and a character, and then as for [`write_fields`].
pub unsafe extern "C" fn first_fields_by_char(control: *const Control, wanted: usize, io: *mut u64) -> Status {
    // SAFETY: see the module's comment.
    unsafe { respond(control, io, |_, (text, char)| write_fields(text, &Separator::Char(char), wanted, io)) }
}

/// Context: how many fields are wanted. Words: a text and a pattern, and then as for [`write_fields`].
pub unsafe extern "C" fn first_fields_by_pattern(control: *const Control, wanted: usize, io: *mut u64) -> Status {
    // SAFETY: see the module's comment.
    unsafe {
        respond(control, io, |_, (text, pattern)| {
            builtins::with_separator(pattern, |separator| write_fields(text, separator, wanted, io))
        })
    }
}

/// Returns how many of the wanted fields there are, for the first word, and writes them after it.
#[inline(always)]
unsafe fn write_fields(text: &str, separator: &Separator, wanted: usize, io: *mut u64) -> Result<usize, Fault> {
    // SAFETY: generated code has made room for a count and `wanted` strings.
    let fields = unsafe { std::slice::from_raw_parts_mut(io.add(1).cast::<[usize; 2]>(), wanted) };
    split::first_fields(text, separator, wanted, |index, field| fields[index] = [field.as_ptr() as usize, field.len()])
}

/// It uses no context and no words.
pub unsafe extern "C" fn safepoint(control: *const Control, _: usize, _: *mut u64) -> Status {
    // SAFETY: see the module's comment.
    unsafe { Machine::safepoint(control) }
}
