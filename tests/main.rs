//! Tests of the `rddsh` binary from the outside. They form one test program, so that it is linked only once.

// Only a debug build has the gates that these tests hold workers at.
#[cfg(debug_assertions)]
mod cluster;
mod command_line;
mod completion;
mod formats;
mod memory;
mod output;
mod parquet;
mod parsing_logs;
mod plugins;
mod prompt;
mod properties;
mod reading_text;
mod reference;
mod scripts;
mod standard_input;
#[cfg(debug_assertions)]
mod storage;
// Only a debug build says what it spills.
#[cfg(debug_assertions)]
mod spilling;
mod support;
mod terminal;
mod tutorial;
