//! The language of rddsh: a statically typed subset of Scala, compiled to machine code.
//!
//! A [`Session`] takes a text through [`syntax`], `check` (types, and lowering to [`ir`]), `codegen` and `runtime`.
//! On a worker, [`Pipelines`] takes shipped closures through the last two. This crate opens no file or socket: it
//! asks for everything through the traits in [`host`].

mod builtins;
mod check;
mod codegen;
pub mod columnar;
pub mod diagnostic;
mod fault;
pub mod host;
pub mod ir;
mod output;
mod plugins;
mod prelude;
pub mod reference;
mod runtime;
mod session;
mod sieves;
pub mod source;
pub mod spelling;
pub mod syntax;
mod text;

pub use self::{
    diagnostic::Diagnostic,
    fault::{Fault, FaultKind, Record},
    host::*,
    ir::{Code, Optimization, is_plain},
    output::{Column, Figure, FigureStyle, Format, OutputStyle},
    plugins::Plugin,
    runtime::{Interrupt, LoadedClosure, MAX_STEPS, Pipelines, Program, STACK_BYTES, Step},
    session::{Echo, Failure, Mode, Prepared, Session, Shown},
    source::Sources,
    text::time::parse_duration,
};
