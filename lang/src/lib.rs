//! The language of rddsh: a statically typed subset of Scala, compiled to machine code.
//!
//! A [`Session`] takes a text through [`syntax`], `check` (types, and lowering to [`ir`]), `codegen` and `runtime`.
//! On a worker, [`Pipelines`] takes shipped closures through the last two. This crate opens no file or socket: it
//! asks for everything through the traits in [`host`].

mod builtins;
mod check;
mod codegen;
pub mod diagnostic;
mod fault;
pub mod host;
pub mod ir;
mod prelude;
pub mod reference;
mod runtime;
mod session;
pub mod source;
pub mod syntax;
mod text;

pub use self::{
    diagnostic::Diagnostic,
    fault::{Fault, FaultKind, Record},
    host::*,
    ir::{Code, Optimization},
    runtime::{Interrupt, LoadedClosure, MAX_STEPS, Pipelines, Program, STACK_BYTES, Step},
    session::{Column, Echo, Failure, Mode, Session, Shown},
    source::Sources,
};
