//! The language of rddsh.

pub mod diagnostic;
pub mod source;
pub mod syntax;
pub mod text;
