//! A result that is too large for the driver fails its job, and the session goes on.

use super::cluster;
use crate::{support::assert_mentions, terminal::Terminal};

/// A megabyte for each record.
const WIDE: &str =
    r#"def wide(records: Int, parts: Int) = sc.parallelize(1 to records, parts).map(_ => "x" * 1000000)"#;

#[test]
fn a_large_result_is_cancelled_as_it_arrives() {
    let cluster = cluster(0, "");
    let mut prompt = Terminal::open_with(cluster.local_command("8m"));
    prompt.enter(WIDE);
    assert_mentions(&prompt.enter("wide(1000, 1000).collect()"), &["the result is larger than the 64 MiB", "`take`"]);
    assert!(cluster.tasks().len() < 500, "{} tasks ran", cluster.tasks().len());
    assert_eq!(prompt.enter("val n = wide(1000, 1000).take(2).length"), "n: Int = 2");
}

#[test]
fn one_task_can_neither_return_nor_print_without_end() {
    let cluster = cluster(0, "");
    for action in ["sc.range(0, 1000000000, 1, 1).collect()", "wide(100000, 1).foreach(println)"] {
        let outcome = cluster.run_local("8m", &format!("{WIDE}\n{action}"));
        outcome.assert_fails(1, &["the output of one task is larger than the 64 MiB"]);
    }
}

#[test]
fn a_program_that_prints_without_end_is_stopped() {
    cluster(0, "").run_local("8m", r#"sh("yes")"#).assert_fails(1, &["`sh` printed more than 64 MiB"]);
}
