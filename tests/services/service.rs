//! What the tests of all services share.

use std::{
    env, fs,
    path::{Path, PathBuf},
    process::{Command, Stdio},
};

use crate::support::{Process, Sandbox, repository};

/// Something that `tests/services/run` has installed.
pub fn installed(name: &str) -> PathBuf {
    assert_isolated();
    let path = repository().join("target/services").join(name);
    assert!(path.exists(), "{} is missing: use tests/services/run", path.display());
    path
}

/// A program in a sandbox, with `rddsh` on its path, and no variable that could lead it to a cluster of the user's.
pub fn command_in(sandbox: &Sandbox, program: &str, args: &[&str]) -> Command {
    let binaries = Path::new(env!("CARGO_BIN_EXE_rddsh")).parent().unwrap();
    let path = format!("{}:{}", binaries.display(), env::var("PATH").unwrap());
    let mut command = Command::new(program);
    command.args(args).current_dir(sandbox.path("")).env_clear();
    command.env("PATH", path).env("HOME", sandbox.path("")).env("TERM", "xterm");
    command
}

/// The standard output of a command that must succeed.
#[track_caller]
pub fn output_of(command: &mut Command) -> String {
    let outcome = Process::spawn(command.stdout(Stdio::piped())).finish();
    assert_eq!(outcome.status, Some(0), "{command:?}: {}", outcome.stderr);
    outcome.stdout
}

/// Services listen widely and clients look for cloud addresses, so neither may start where there is a network.
pub fn assert_isolated() {
    let routes = fs::read_to_string("/proc/net/route").unwrap();
    let mut interfaces = routes.lines().skip(1).filter_map(|route| route.split_whitespace().next());
    assert!(interfaces.all(|name| name == "lo"), "this test needs a network of its own: use tests/services/run");
}

#[test]
fn there_is_no_network_but_loopback() {
    assert!(installed("").is_dir());
}
