//! Tests against real services and other people's programs. `tests/services/run` installs those and runs these.

// Only a debug build has the gates that some of these tests hold workers at.
#![cfg(debug_assertions)]

mod exchange;
mod hdfs;
mod kubernetes;
mod remote;
mod s3;
mod service;
mod slurm;

// These are shared with the end-to-end tests, which use the rest of them.
#[allow(dead_code)]
#[path = "../plugins/compile.rs"]
mod compile;
#[allow(dead_code)]
#[path = "../cluster/harness.rs"]
mod harness;
#[allow(dead_code)]
#[path = "../support.rs"]
mod support;
#[allow(dead_code)]
#[path = "../terminal.rs"]
mod terminal;
