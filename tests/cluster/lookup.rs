//! Tasks that look keys up in an RDD that is spread over the workers.

use super::harness::{Cluster, assert_survives};

/// Tasks 0 to 2 shuffle the squares, 3 to 5 cut them into pages, and 6 to 11 look them up.
const SQUARES: &str = "
    val seen = sc.long_accumulator
    val squares = sc.parallelize(1 to 3000, 3).map(n => (n, n * n)).partition_by(new HashPartitioner(3))
    val found = sc.parallelize(1 to 600, 6).map { n => seen.add(1); squares.lookup(n * 10).sum }
    println((found.reduce(_ + _), seen.value))";
const SQUARES_OUTPUT: &str = "(904505000,600)\n";

#[test]
fn one_core_is_enough_as_no_task_waits_for_another() {
    let cluster = Cluster::start(1);
    cluster.spawn(SQUARES).finish().assert_prints(SQUARES_OUTPUT);
    assert_eq!(cluster.tasks().len(), 12);
}

#[test]
fn pages_that_are_lost_or_damaged_are_computed_again() {
    let mut cluster = Cluster::start(3);
    cluster.arm("hold-0-6");
    let shell = cluster.spawn(SQUARES);
    cluster.kill_at("hold-0-6");
    assert_survives(shell, SQUARES_OUTPUT, &["lost worker"]);
    assert!(cluster.restored() > 0);

    let cluster = Cluster::start(3);
    cluster.arm("hold-0-5");
    let shell = cluster.spawn(SQUARES);
    cluster.wait_at("hold-0-5");
    cluster.wait_for_tasks(6);
    cluster.arm("flip");
    cluster.release("hold-0-5");
    assert_survives(shell, SQUARES_OUTPUT, &["cannot fetch from", "wrong length or checksum"]);
}
