//! Data larger than memory, and disks that fail. Scratch folders lie in the sandbox's `tmp`.

mod cache;
mod limits;
mod saving;
mod scratch;

use std::{
    fs,
    path::Path,
    process::{Command, Stdio},
};

use crate::{
    cluster::harness::Cluster,
    support::{Outcome, Process},
};

/// Defines `sh(command)`, with which a script reaches into its own sandbox between two actions.
const SH: &str =
    r#"def sh(line: String) = sc.parallelize(Seq(1), 1).pipe(Seq("sh", "-c", line)).collect().mk_string(" ")"#;

/// A cluster whose workers each have one core and this budget. With none, it is only a sandbox with gates.
fn cluster(workers: usize, memory: &str) -> Cluster {
    let mut cluster = Cluster::start(0);
    fs::create_dir(cluster.sandbox.path("tmp")).unwrap();
    for _ in 0..workers {
        let mut command = cluster.worker_command(&cluster.address);
        command.args(["--memory", memory]).env("TMPDIR", cluster.sandbox.path("tmp"));
        cluster.add_worker_with(command);
    }
    cluster
}

impl Cluster {
    /// A shell that runs tasks in its own process.
    fn local_command(&self, memory: &str) -> Command {
        let mut command = self.command(&["--cores", "2", "--memory", memory]);
        command.env("TMPDIR", self.sandbox.path("tmp"));
        command
    }

    fn spawn_local(&self, memory: &str, code: &str) -> Process {
        Process::spawn(self.local_command(memory).args(["-e", &format!("{SH}\n{code}")]).stdout(Stdio::piped()))
    }

    fn run_local(&self, memory: &str, code: &str) -> Outcome {
        self.spawn_local(memory, code).finish()
    }

    /// How many bytes have gone to scratch files of one kind.
    fn spilled(&self, kind: &str) -> u64 {
        let log = fs::read_to_string(self.sandbox.path("gates/spills")).unwrap_or_default();
        log.lines().filter_map(|line| line.strip_prefix(kind)?.trim().parse::<u64>().ok()).sum()
    }

    fn names_in(&self, folder: &str) -> Vec<String> {
        names_in(&self.sandbox.path(folder))
    }
}

fn names_in(folder: &Path) -> Vec<String> {
    let entries = fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().file_name().into_string().unwrap());
    let mut names: Vec<_> = entries.collect();
    names.sort();
    names
}
