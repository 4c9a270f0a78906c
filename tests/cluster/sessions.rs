//! Shells that are interrupted, die, or share a cluster.

use std::{fs, process::Stdio};

use rustix::process::Signal;

use super::harness::{Cluster, SUMS, SUMS_OUTPUT, wait_until};
use crate::{
    support::{Process, assert_mentions},
    terminal::CTRL_C,
};

#[test]
fn ctrl_c_stops_tasks_on_workers_and_their_caches_survive() {
    let cluster = Cluster::start(1);
    let mut prompt = cluster.prompt();
    prompt.enter("val numbers = sc.parallelize(1 to 4, 4).cache()");
    prompt.enter("numbers.count()");
    prompt.press("val n = numbers.map { n => while (n > 2) {}; n }.count()\n");
    prompt.wait_for("2/4 tasks");
    prompt.press(CTRL_C);
    assert_mentions(&prompt.next_prompt(), &["interrupted"]);
    assert_eq!(prompt.enter("val n = numbers.count()"), "n: Int = 4");
    assert_eq!(cluster.tasks().iter().map(|task| task.cached).sum::<u32>(), 4);
}

#[test]
fn ctrl_c_stops_a_task_that_is_fetching_and_map_output_survives() {
    let cluster = Cluster::start(2);
    let mut prompt = cluster.prompt();
    prompt.enter("val groups = sc.parallelize(1 to 60, 6).map(n => (n % 2, n)).group_by_key(2); groups.count()");
    cluster.workers[0].signal(Signal::STOP);
    prompt.press("val interrupted = groups.count()\n");
    wait_until("the other worker waits for its input", || (cluster.loads() == [1, 1]).then_some(()));
    prompt.press(CTRL_C);
    assert_mentions(&prompt.next_prompt(), &["\ninterrupted"]);
    // Had the fetch run into its deadline, the frozen worker would have been lost by now.
    wait_until("it is idle", || (cluster.loads() == [1, 0]).then_some(()));
    cluster.workers[0].signal(Signal::CONT);
    assert_mentions(&prompt.enter("interrupted"), &["error"]);
    assert_eq!(prompt.enter("val n = groups.count()"), "n: Int = 2");
    assert_eq!(cluster.tasks().iter().filter(|task| task.job == 2).count(), 2);
}

#[test]
fn the_tasks_of_a_shell_that_dies_are_cancelled() {
    let cluster = Cluster::start(1);
    cluster.arm("hold-0-6");
    let shell = cluster.spawn(SUMS);
    cluster.wait_at("hold-0-6");
    drop(shell);
    cluster.wait_for_cancel("hold-0-6");
    cluster.spawn(SUMS).finish().assert_prints(SUMS_OUTPUT);
}

#[test]
fn the_workers_of_a_local_cluster_die_with_their_shell() {
    let cluster = Cluster::start(0);
    cluster.arm("hold-0-0");
    let shell = Process::spawn(cluster.command(&["--master", "local-cluster[1]", "-e", SUMS]).stdout(Stdio::piped()));
    let worker = cluster.wait_at("hold-0-0");
    drop(shell);
    // A process that has ended has no command line, even before it is reaped.
    wait_until("the worker ends", || {
        fs::read(format!("/proc/{worker}/cmdline")).unwrap_or_default().is_empty().then_some(())
    });
}

#[test]
fn two_shells_use_the_same_names_for_different_things() {
    let cluster = Cluster::start(2);
    let (mut first, mut second) = (cluster.prompt(), cluster.prompt());
    first.enter("case class Row(n: Int)");
    second.enter("case class Row(text: String, n: Double)");
    first.enter("val rows = sc.parallelize(Seq(Row(1), Row(2)), 2).cache()");
    second.enter(r#"val rows = sc.parallelize(Seq(Row("a", 0.5)), 2).cache()"#);
    let show = "println(rows.collect().to_list)";
    assert_eq!([first.enter(show), second.enter(show)], ["List(Row(1), Row(2))", "List(Row(a,0.5))"]);
    second.enter("rows.unpersist()");
    assert_eq!(first.enter(show), "List(Row(1), Row(2))");
    assert_eq!(cluster.tasks().iter().map(|task| task.cached).sum::<u32>(), 4);
}

#[test]
fn a_short_job_does_not_wait_for_a_long_one() {
    let cluster = Cluster::start(1);
    let _long = cluster.spawn("sc.parallelize(1 to 10000, 10000).foreach(_ => Thread.sleep(50))");
    wait_until("the long job runs", || cluster.tasks().pop());
    cluster.spawn("sc.parallelize(1 to 3, 3).count()").finish().assert_prints("3\n");
    assert!(cluster.tasks().len() < 10_000);
}

#[test]
fn a_file_that_workers_cannot_see_is_explained() {
    let cluster = Cluster::start(1);
    cluster.sandbox.write("app.log", "one\n");
    let mut prompt = cluster.prompt();
    prompt.enter(r#"val lines = sc.text_file("app.log"); lines.get_num_partitions"#);
    fs::remove_file(cluster.sandbox.path("app.log")).unwrap();
    assert_mentions(&prompt.enter("lines.count()"), &["app.log", "this was on the worker at 127.0.0.1:"]);
}
