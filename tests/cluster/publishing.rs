//! RDDs that one shell publishes and others read.

use super::harness::{Cluster, assert_survives};
use crate::support::assert_mentions;

const PUBLISH: &str = r#"
    case class Row(n: Int)
    val seen = sc.long_accumulator
    val pairs = sc.parallelize(1 to 600, 6).map { n => seen.add(1); if (n == 7) println("once"); (n % 30, n) }
    pairs.reduce_by_key(_ + _, 6).map_values(sum => Row(sum + 1000)).publish("sums")
    seen.value"#;

/// Its accumulator has the same number as the publisher's.
const READ: &str = r#"
    case class Row(n: Int)
    val seen = sc.long_accumulator
    val sums = sc.published[(Int, Row)]("sums")
    println((sums.values.map(_.n).reduce(_ + _), sums.partitioner, seen.value))"#;
const READ_OUTPUT: &str = "(210300,Some(HashPartitioner(6)),0)\n";

impl Cluster {
    fn cached(&self) -> u32 {
        self.tasks().iter().map(|task| task.cached).sum()
    }
}

#[test]
fn a_published_rdd_outlives_its_shell_and_the_loss_of_a_worker() {
    let mut cluster = Cluster::start(3);
    cluster.spawn(PUBLISH).finish().assert_prints("once\n600\n");
    let published = cluster.tasks();
    cluster.spawn(READ).finish().assert_prints(READ_OUTPUT);
    assert_eq!((cluster.tasks().len() - published.len(), cluster.cached()), (6, 6));

    let victim = published.iter().find(|task| task.cached > 0).unwrap().pid;
    let lost: u32 = published.iter().filter(|task| task.pid == victim).map(|task| task.cached).sum();
    cluster.worker(victim).kill();
    cluster.master.wait_for("lost worker");
    assert_survives(cluster.spawn(READ), READ_OUTPUT, &[]);
    // What one reader has restored serves the next.
    cluster.spawn(READ).finish().assert_prints(READ_OUTPUT);
    assert_eq!(cluster.cached(), 6 + lost);
}

#[test]
fn a_published_rdd_can_only_be_read_and_only_as_its_type() {
    let cluster = Cluster::start(2);
    let (mut owner, mut reader) = (cluster.prompt(), cluster.prompt());
    owner.enter("case class Row(counts: Array[Int])");
    owner.enter(r#"val rows = sc.parallelize(1 to 4, 2).map(n => Row(Array(n))).publish("rows")"#);
    reader.enter("case class Row(sizes: Array[Int])");
    assert_mentions(&reader.enter(r#"sc.published[Row]("rows")"#), &["counts", "sizes"]);
    assert_mentions(&reader.enter(r#"sc.published[Int]("rose")"#), &["nothing is published as `rose`"]);

    reader.enter("case class Row(counts: Array[Int])");
    reader.enter(r#"val rows = sc.published[Row]("rows")"#);
    assert_mentions(&reader.enter("rows.foreach(_.counts(0) = 9)"), &["clone"]);
    assert_mentions(&reader.enter(r#"rows.map(_ => 1).publish("rows")"#), &["`rows` is published already"]);
    assert_mentions(&reader.enter(r#"sc.unpublish("rows")"#), &["another shell"]);
    let before = cluster.cached();
    reader.enter("rows.unpersist()");
    owner.enter("rows.unpersist()");
    owner.enter(r#"sc.unpublish("rows")"#);
    assert_eq!(reader.enter("println((rows.map(_.counts(0)).reduce(_ + _), sc.published_names))"), "(10,List())");
    assert_eq!(cluster.cached(), before);
}

#[test]
fn a_reader_goes_on_from_lineage_after_the_master_restarts() {
    let mut cluster = Cluster::start(1);
    let code = r#"val doubles = sc.parallelize(1 to 4).map(n => (n, n * 2)).partition_by(2)
        sc.parallelize(1 to 4, 2).flat_map(doubles.lookup(_)).publish("even"); ()"#;
    cluster.spawn(code).finish().assert_prints("");
    let mut reader = cluster.prompt();
    reader.enter(r#"val even = sc.published[Int]("even")"#);
    cluster.restart_master();
    cluster.wait_for_joins(1);
    assert_mentions(&reader.enter("println((even.reduce(_ + _), sc.published_names))"), &["(20,List())"]);
    assert_eq!(cluster.cached(), 4);
}
