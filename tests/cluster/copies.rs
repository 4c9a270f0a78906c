//! Second copies of blocks: replicated storage levels, and automatic checkpoints.

use super::harness::{Cluster, assert_survives, wait_until};
use crate::support::assert_mentions;

#[test]
fn a_replicated_rdd_loses_nothing_with_a_worker_and_is_copied_again() {
    let mut cluster = Cluster::start(3);
    let mut prompt = cluster.prompt();
    prompt.enter("val squares = sc.parallelize(1 to 60, 6).map(n => n * n).persist(StorageLevel.MEMORY_ONLY_2)");
    prompt.enter("squares.count()");
    for victim in 0..2 {
        cluster.workers[victim].kill();
        wait_until("it is lost, and its copies are replaced", || {
            (cluster.loads() == vec![0; 2 - victim]).then_some(())
        });
        assert_mentions(&prompt.enter("println(squares.reduce(_ + _))"), &["73810"]);
    }
    assert_eq!(cluster.tasks().iter().map(|task| task.cached).sum::<u32>(), 6);
}

#[test]
fn a_worker_that_is_lost_in_iteration_200_of_pagerank_costs_fewer_than_ten_iterations() {
    let code = "
        val seen = sc.long_accumulator
        val edges = sc.parallelize(0 until 300, 3).flat_map(n => Seq((n, n * n % 300), (n, (n + 1) % 300)))
        val links = edges.group_by_key(3).cache()
        var ranks = links.map_values(_ => 1.0)
        for (_ <- 1 to 205) {
          val shares = links.join(ranks).values.flat_map { case (urls, rank) => seen.add(1); urls.map((_, rank / 2)) }
          ranks = shares.reduce_by_key(_ + _, 3).map_values(0.15 + 0.85 * _)
        }
        println((ranks.values.max(), seen.value))";
    let mut cluster = Cluster::start(3);
    let expected = cluster.sandbox.eval(code).stdout;
    cluster.arm("hold-0-600");
    let shell = cluster.spawn(code);
    cluster.kill_at("hold-0-600");
    assert_survives(shell, &expected, &["lost worker"]);
    // An iteration is three tasks. From lineage alone, some 200 would be run again.
    let repeated = cluster.tasks().len() - 3 * 207;
    assert!((1..=15).contains(&repeated), "{repeated} tasks were run again");
}
