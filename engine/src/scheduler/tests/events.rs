//! One behaviour at a time, as a list of events.

use super::{
    cluster::{Cluster, MAX_STEPS},
    toy::Toy,
};
use crate::{
    message::{Reply, Request},
    scheduler::{Event, job::MAX_UNPRINTED_BYTES},
    *,
};

/// The first session of a cluster.
pub const SHELL: SessionId = SessionId(1);

pub fn cluster(cores: &[usize]) -> Cluster {
    let mut cluster = Cluster::new(cores);
    assert_eq!(cluster.open_session(), SHELL);
    cluster
}

/// Partition `n` holds the number `n`.
fn numbers(partitions: u64) -> impl FnOnce(&mut Blobs) -> Derivation {
    let split = |number| Split { place: Opaque::encode(&vec![number]), hosts: Vec::new() };
    move |_| Derivation::Stored((0..partitions).map(split).collect())
}

impl Cluster {
    pub fn numbers(&mut self, partitions: u64) -> RddId {
        self.define(SHELL, numbers(partitions))
    }

    fn narrow(&mut self, parent: RddId, sides: &[RddId], step: Toy) -> RddId {
        self.define(SHELL, |blobs| Derivation::Narrow { parent, sides: sides.to_vec(), step: step.ship(blobs) })
    }

    /// Changes nothing, but counts in `steps_run`.
    pub fn map(&mut self, parent: RddId) -> RddId {
        self.narrow(parent, &[], Toy::Fail(0))
    }

    pub fn shuffle(&mut self, parent: RddId, partitions: usize) -> RddId {
        self.define(SHELL, |blobs| Derivation::Shuffled { parent, scatter: Toy::Scatter.ship(blobs), partitions })
    }

    pub fn persist(&mut self, rdd: RddId) -> RddId {
        self.request(SHELL, Request::SetPersisted(rdd, Some(Level::MEMORY)));
        rdd
    }

    /// Runs a job to its end, and returns its partitions and how many tasks it took.
    pub fn collect(&mut self, rdd: RddId, partitions: &[usize]) -> (Vec<Vec<u64>>, usize) {
        let job = self.start(SHELL, rdd, partitions);
        self.finish_all();
        let heard = self.heard(SHELL, job);
        assert!(heard.ended && heard.faults.is_empty() && heard.finished == heard.total, "{heard:?}");
        (heard.partitions, heard.total)
    }

    pub fn cancelled(&self) -> Vec<bool> {
        self.launched.iter().map(|task| task.cancelled).collect()
    }
}

#[test]
fn results_merge_in_partition_order_whatever_the_order_of_arrival() {
    for order in 0..24 {
        let mut cluster = cluster(&[2]);
        let rdd = cluster.numbers(4);
        let job = cluster.start(SHELL, rdd, &[0, 1, 2, 3]);
        for position in [order / 6, order / 2 % 3, order % 2, 0] {
            cluster.finish(position);
        }
        assert_eq!(cluster.heard(SHELL, job).partitions, [[0], [1], [2], [3]]);
    }
}

#[test]
fn only_the_partitions_asked_for_are_computed() {
    let mut cluster = cluster(&[1]);
    let (plain, other) = (cluster.numbers(3), cluster.numbers(5));
    let shuffled = cluster.shuffle(other, 2);
    let both = cluster.define(SHELL, |_| Derivation::Union(vec![plain, shuffled]));
    assert_eq!(cluster.collect(both, &[]), (vec![], 0));
    assert_eq!(cluster.collect(both, &[2, 0]), (vec![vec![2], vec![0]], 2));
    assert_eq!(cluster.collect(both, &[4]), (vec![vec![1, 3]], 6));
}

#[test]
fn shuffle_output_serves_later_jobs_until_its_rdd_is_released() {
    let mut cluster = cluster(&[1]);
    let source = cluster.numbers(5);
    let shuffled = cluster.shuffle(source, 2);
    let child = cluster.map(shuffled);
    assert_eq!(cluster.collect(shuffled, &[0]), (vec![vec![0, 2, 4]], 6));
    cluster.request(SHELL, Request::Release(vec![source, shuffled]));
    assert_eq!(cluster.collect(child, &[1]), (vec![vec![1, 3]], 1));
    cluster.request(SHELL, Request::Release(vec![child]));
    cluster.assert_empty();
}

#[test]
fn independent_stages_run_side_by_side() {
    let mut cluster = cluster(&[4]);
    let sides = [(); 2].map(|()| {
        let source = cluster.numbers(2);
        let once = cluster.shuffle(source, 2);
        cluster.shuffle(once, 2)
    });
    let joined = cluster.narrow(sides[0], &sides[1..], Toy::Mix(1));
    cluster.start(SHELL, joined, &[0, 1]);
    assert_eq!(cluster.launched.len(), 4);
}

#[test]
fn a_cached_partition_cuts_the_lineage_until_it_is_unpersisted() {
    let mut cluster = cluster(&[1]);
    let source = cluster.numbers(2);
    let mapped = cluster.map(source);
    cluster.persist(mapped);
    cluster.collect(mapped, &[1]);
    cluster.collect(mapped, &[0, 1]);
    cluster.collect(mapped, &[0, 1]);
    assert_eq!((cluster.steps_run, cluster.blocks.len()), (2, 2));
    cluster.request(SHELL, Request::SetPersisted(mapped, None));
    cluster.collect(mapped, &[0, 1]);
    assert_eq!((cluster.steps_run, cluster.blocks.len()), (4, 0));
}

#[test]
fn tasks_that_share_a_persisted_partition_compute_it_once() {
    let mut cluster = cluster(&[4]);
    let source = cluster.numbers(2);
    let mapped = cluster.map(source);
    cluster.persist(mapped);
    let twice = cluster.define(SHELL, |_| Derivation::Union(vec![mapped, mapped]));
    assert_eq!(cluster.collect(twice, &[0, 1, 2, 3]).0, [[0], [1], [0], [1]]);
    assert_eq!(cluster.steps_run, 2);
}

#[test]
fn a_task_goes_to_its_cached_partition_or_else_to_its_host() {
    let mut cluster = cluster(&[1, 1, 1]);
    let split = |host: u64| Split { place: Opaque::encode(&vec![host]), hosts: vec![host.to_string()] };
    let hosted = cluster.define(SHELL, |_| Derivation::Stored([2, 2, 2, 1].map(split).to_vec()));
    let cached = cluster.numbers(4);
    cluster.persist(cached);
    let mut placements = |rdd, partitions: &[usize]| {
        cluster.start(SHELL, rdd, partitions);
        let mut placed = Vec::new();
        while let Some(task) = cluster.launched.first() {
            placed.push((partitions[task.id.index], task.worker.0));
            cluster.finish(0);
        }
        placed.sort_unstable();
        placed
    };
    assert_eq!(placements(hosted, &[0, 1, 2, 3]), [(0, 2), (1, 2), (2, 2), (3, 1)]);
    assert_eq!(placements(cached, &[0, 1, 2, 3]), [(0, 0), (1, 1), (2, 2), (3, 0)]);
    assert_eq!(placements(cached, &[2, 3, 1]), [(1, 1), (2, 2), (3, 0)]);
}

#[test]
fn a_failure_is_told_at_once_and_the_earliest_is_told_last() {
    let mut cluster = cluster(&[2]);
    let source = cluster.numbers(6);
    let failing = cluster.narrow(source, &[], Toy::Fail(0b110));
    let job = cluster.start(SHELL, failing, &[0, 1, 2, 3, 4, 5]);
    cluster.finish(2);
    assert_eq!((cluster.heard(SHELL, job).faults, cluster.cancelled()), (vec![2], vec![false, false, true]));
    cluster.finish_all();
    let heard = cluster.heard(SHELL, job);
    assert_eq!((heard.faults, heard.partitions, heard.ended), (vec![2, 1], vec![vec![0]], true));
    assert_eq!(cluster.steps_run, 3);
}

#[test]
fn cancelling_stops_every_task_and_keeps_whole_partitions() {
    let mut cluster = cluster(&[1]);
    let source = cluster.numbers(4);
    let mapped = cluster.map(source);
    cluster.persist(mapped);
    let job = cluster.start(SHELL, mapped, &[0, 1, 2, 3]);
    let (worker, late) = cluster.execute(0);
    cluster.request(SHELL, Request::Cancel(job));
    assert!(cluster.heard(SHELL, job).ended);
    assert_eq!(cluster.cancelled(), [true]);
    cluster.handle(Event::Report(worker, late));
    cluster.finish_all();
    assert!(cluster.scheduler.workers.are_idle());
    assert_eq!(cluster.collect(mapped, &[0, 1, 2, 3]).0, [[0], [1], [2], [3]]);
    assert_eq!(cluster.steps_run, 4);
}

#[test]
fn late_news_of_a_freed_block_is_not_believed() {
    let mut cluster = cluster(&[1]);
    let rdd = cluster.numbers(1);
    cluster.persist(rdd);
    let job = cluster.start(SHELL, rdd, &[0]);
    let (worker, late) = cluster.execute(0);
    cluster.request(SHELL, Request::Cancel(job));
    cluster.request(SHELL, Request::SetPersisted(rdd, None));
    cluster.persist(rdd);
    cluster.handle(Event::Report(worker, late));
    assert!(cluster.blocks.is_empty());
    assert_eq!(cluster.collect(rdd, &[0]).0, [[0]]);
}

#[test]
fn a_blob_is_sent_once_and_forgotten_with_its_last_rdd() {
    let mut cluster = cluster(&[1]);
    let source = cluster.numbers(3);
    cluster.collect(source, &[0, 1, 2]);
    let (sent, held) = (cluster.blobs_sent, cluster.blobs.len());
    for round in 0..100 {
        let mapped = cluster.narrow(source, &[], Toy::Mix(30 + 3 * round));
        cluster.collect(mapped, &[0, 1, 2]);
        cluster.request(SHELL, Request::Release(vec![mapped]));
    }
    assert_eq!((cluster.blobs_sent, cluster.blobs.len()), (sent + 200, held));
}

#[test]
fn the_next_slot_goes_to_the_session_that_uses_fewest() {
    let mut cluster = cluster(&[1]);
    let long = cluster.numbers(100);
    cluster.start(SHELL, long, &Vec::from_iter(0..100));
    let other = cluster.open_session();
    let short = cluster.define(other, numbers(1));
    cluster.start(other, short, &[0]);
    cluster.finish(0);
    assert_eq!(Vec::from_iter(cluster.launched.iter().map(|task| task.id.session)), [SHELL, other]);
}

#[test]
fn a_job_waits_for_a_shell_that_prints_slowly() {
    let mut cluster = cluster(&[1]);
    let rdd = cluster.numbers(4);
    let job = cluster.start(SHELL, rdd, &[0, 1, 2, 3]);
    let (worker, mut report) = cluster.execute(0);
    report.output.printed = "x".repeat(MAX_UNPRINTED_BYTES + 1);
    cluster.handle(Event::Report(worker, report));
    cluster.finish_all();
    assert_eq!(cluster.heard(SHELL, job).finished, 2);
    cluster.request(SHELL, Request::Printed(job, MAX_UNPRINTED_BYTES + 1));
    assert_eq!(cluster.launched.len(), 2);
}

#[test]
fn a_job_starts_when_the_first_worker_joins() {
    let mut cluster = cluster(&[]);
    let rdd = cluster.numbers(1);
    let job = cluster.start(SHELL, rdd, &[0]);
    cluster.join(7, 1);
    cluster.finish(0);
    assert_eq!(cluster.heard(SHELL, job).partitions, [[0]]);
}

#[test]
fn a_session_cannot_touch_the_rdds_or_the_job_of_another() {
    let mut cluster = cluster(&[1]);
    let rdd = cluster.numbers(1);
    let job = cluster.start(SHELL, rdd, &[0]);
    let other = cluster.open_session();
    cluster.request(other, Request::Cancel(job));
    cluster.request(other, Request::Release(vec![rdd]));
    assert_eq!(cluster.replies[&other].last(), Some(&Reply::Dismissed(format!("there is no RDD {}", rdd.0))));
    cluster.finish(0);
    assert_eq!(cluster.heard(SHELL, job).partitions, [[0]]);
}

#[test]
fn a_long_chain_becomes_full_loops() {
    let mut cluster = cluster(&[1]);
    let source = cluster.numbers(1);
    let last = (0..99_999).fold(source, |rdd, _| cluster.map(rdd));
    cluster.start(SHELL, last, &[0]);
    assert_eq!(cluster.launched[0].task.segments.len(), 99_999 / (MAX_STEPS - 2));
    cluster.finish_all();
    assert_eq!(cluster.steps_run, 99_999);
    cluster.request(SHELL, Request::Release((source.0..=last.0).map(RddId).collect()));
    cluster.assert_empty();
}

#[test]
fn each_diamond_is_computed_once_whether_or_not_it_is_cached() {
    for cached in [false, true] {
        let mut cluster = cluster(&[1]);
        let source = cluster.numbers(1);
        let last = (0..30).fold(source, |rdd, _| {
            let zipped = cluster.narrow(rdd, &[rdd], Toy::Mix(1));
            if cached { cluster.persist(zipped) } else { zipped }
        });
        cluster.collect(last, &[0]);
        assert_eq!(cluster.steps_run, 30);
    }
}
