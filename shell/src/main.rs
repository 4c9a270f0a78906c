//! The `rddsh` binary.

fn main() {}
