//! Operations on text, with Java's behaviour. The built-ins wrap them.
//!
//! They sit in per-record loops, so their common cases allocate nothing. They know nothing of the language's values.

mod decimal;
pub mod lines;
pub mod number;
