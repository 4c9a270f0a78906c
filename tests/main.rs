//! Tests of the `rddsh` binary from the outside. They form one test program, so that it is linked only once.

mod command_line;
mod memory;
mod prompt;
mod properties;
mod reading_text;
mod reference;
mod scripts;
mod support;
mod terminal;
