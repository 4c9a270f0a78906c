//! Task execution, sources, sinks and the block store.

pub mod text;
