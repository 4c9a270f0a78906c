//! Builds plugins as their authors would.

use std::{
    env::consts::{DLL_PREFIX, DLL_SUFFIX},
    process::Command,
    sync::Once,
};

use crate::support::{Sandbox, repository};

/// The path of `inet` or `specimen`.
pub fn in_rust(name: &str) -> String {
    const TARGET: &str = concat!(env!("CARGO_TARGET_TMPDIR"), "/plugins");
    static BUILD: Once = Once::new();
    let args = ["build", "--offline", "-p", "rddsh-inet", "-p", "rddsh-specimen", "--target-dir", TARGET];
    BUILD.call_once(|| succeed(Command::new(env!("CARGO")).args(args)));
    format!("{TARGET}/debug/{DLL_PREFIX}{name}{DLL_SUFFIX}")
}

/// Compiles `plain.c` into a file of the sandbox.
pub fn in_c(sandbox: &Sandbox, file: &str, flags: &[&str]) {
    let args = ["-shared", "-fPIC", "-Wall", "-Werror", "-Iworker/plugin", "tests/plugins/plain.c", "-o"];
    succeed(Command::new("cc").args(args).arg(sandbox.path(file)).args(flags));
}

fn succeed(command: &mut Command) {
    let output = command.current_dir(repository()).output().unwrap();
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
}
