//! The scratch folder is private and leaves nothing behind, and a full disk is an error like any other.

use std::{
    os::unix::fs::PermissionsExt,
    process::{Command, Stdio},
};

use super::cluster;
use crate::{
    cluster::harness::{SUMS, SUMS_OUTPUT, assert_survives, wait_until},
    support::Process,
};

#[test]
fn nothing_touches_the_disk_within_the_budget() {
    let cluster = cluster(0, "");
    cluster.run_local("8m", &format!("{SUMS}\nprint(sh(\"ls tmp\"))")).assert_prints(SUMS_OUTPUT);
    assert_eq!(cluster.spilled("shuffle"), 0);
}

#[test]
fn the_next_start_clears_the_folder_of_a_killed_shell_and_no_other() {
    let cluster = cluster(0, "");
    cluster.sandbox.write("tmp/rddsh-scratch-notes/kept", "");
    cluster.arm("hold-0-6");
    let doomed = cluster.spawn_local("1k", SUMS);
    cluster.wait_at("hold-0-6");
    cluster.run_local("1k", SUMS).assert_prints(SUMS_OUTPUT);
    let names = cluster.names_in("tmp");
    let [live, _] = &names[..] else { panic!("{names:?}") };
    assert_eq!(cluster.sandbox.path("tmp").join(live).metadata().unwrap().permissions().mode() & 0o777, 0o700);

    drop(doomed);
    assert_eq!(cluster.names_in("tmp"), names);
    cluster.run_local("1k", "1").assert_prints("1\n");
    assert_eq!(cluster.names_in("tmp"), ["rddsh-scratch-notes"]);
}

#[test]
fn workers_free_the_files_of_a_session_that_has_ended() {
    let cluster = cluster(2, "1k");
    assert_survives(cluster.spawn(SUMS), SUMS_OUTPUT, &[]);
    let script = "println(sc.parallelize(1 to 9000, 3).repartition(3).coalesce(1).count())";
    assert_survives(cluster.spawn(script), "9000\n", &[]);
    assert!(cluster.spilled("shuffle") > 72_000);
    wait_until("the scratch folders go", || cluster.names_in("tmp").is_empty().then_some(()));
}

#[test]
fn a_task_leaves_a_full_disk_for_another_worker_and_then_fails_naming_the_file() {
    let cluster = cluster(2, "1k");
    let script = "println(sc.parallelize(1 to 9000, 4).repartition(1).map(_ => 1).count())";
    cluster.arm("full-spill");
    assert_survives(cluster.spawn(script), "9000\n", &["no storage space", "trying another worker"]);
    cluster.arm("full-spill-everywhere");
    cluster.spawn(script).finish().assert_fails(1, &["error: cannot spill to", "/tmp/rddsh-scratch-", "TMPDIR"]);
    wait_until("the partial files go", || cluster.names_in("tmp").is_empty().then_some(()));
}

#[test]
fn a_wide_shuffle_on_disk_needs_few_descriptors() {
    let cluster = cluster(0, "");
    let script = "println(sc.range(0, 40000, 1, 200).map(n => (n, n)).partition_by(200).values.reduce(_ + _))";
    let mut command = Command::new("sh");
    command.args(["-c", r#"ulimit -n 40; exec "$@""#, "sh", env!("CARGO_BIN_EXE_rddsh")]);
    command.args(["--cores", "2", "--memory", "1k", "-e", script]).env("TMPDIR", cluster.sandbox.path("tmp"));
    command.env("RDDSH_GATES", cluster.sandbox.path("gates"));
    Process::spawn(command.stdout(Stdio::piped())).finish().assert_prints("799980000\n");
    assert!(cluster.spilled("shuffle") > 640_000);
}
