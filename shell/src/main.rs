//! The `rddsh` binary.

pub mod driver;
pub mod local;

fn main() {}
