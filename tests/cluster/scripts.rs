//! The scripts whose output was recorded from Spark, on three workers.

use std::{
    hash::{BuildHasher, BuildHasherDefault, DefaultHasher},
    path::Path,
    process::Stdio,
};

use super::harness::Cluster;
use crate::{
    scripts::{problem_with, scripts_in},
    support::{Process, Sandbox, in_parallel, repository},
};

/// The first run counts a script's tasks. In the second, the worker that ends one of them, chosen by a seed, dies.
#[test]
fn scripts_print_what_spark_prints_with_and_without_a_worker_dying() {
    let seed = std::env::var("RDDSH_KILL_SEED").unwrap_or_default();
    let scripts = scripts_in(&repository().join("tests/scripts/spark"), true);
    let outcomes = in_parallel(&scripts, |script| {
        let cluster = Cluster::start(3);
        let problem = run(&cluster, script);
        let tasks = cluster.tasks().len();
        if tasks == 0 {
            return (problem, false);
        }
        let chance = BuildHasherDefault::<DefaultHasher>::new().hash_one((&seed, script.file_name()));
        let gate = format!("crash-after-{}", tasks + 1 + chance as usize % tasks);
        cluster.arm(&gate);
        let after_kill = run(&cluster, script);
        (problem + &after_kill.replacen(" gave:", &format!(" with {gate} gave:"), 1), cluster.taker(&gate).is_some())
    });
    let (problems, kills): (String, Vec<bool>) = outcomes.into_iter().unzip();
    assert!(problems.is_empty(), "{problems}");
    let kills = kills.into_iter().filter(|&killed| killed).count();
    println!("{} scripts, {kills} kills", scripts.len());
    assert!(kills >= 40, "only {kills} workers died");
}

fn run(cluster: &Cluster, script: &Path) -> String {
    let (scratch, mut command) = (Sandbox::new(), cluster.command(&["--master", &cluster.address]));
    command.arg(script).current_dir(repository().join("tests")).env("SCRATCH", scratch.path(""));
    problem_with(&Process::spawn(command.stdout(Stdio::piped())).finish(), script)
}
