//! One fault at a time, as a list of events. Ten ticks are a second.

use super::{
    cluster::Cluster,
    events::{SHELL, cluster},
};
use crate::{
    Derivation, Opaque, Split,
    message::{JobId, WorkerId},
    scheduler::{Event, Loss},
};

impl Cluster {
    fn placements(&self) -> Vec<(usize, u64)> {
        self.launched.iter().map(|task| (task.id.index, task.worker.0)).collect()
    }

    fn abandoned(&self, job: JobId) -> Option<String> {
        self.heard(SHELL, job).abandoned
    }
}

#[test]
fn only_lost_partitions_are_computed_again_and_they_are_not_counted_again() {
    let mut cluster = cluster(&[1, 1, 1]);
    let source = cluster.numbers(6);
    let mapped = cluster.map(source);
    cluster.persist(mapped);
    let (before, _) = cluster.collect(mapped, &[0, 1, 2, 3, 4, 5]);
    cluster.lose(WorkerId(1), Loss::Crashed);
    let job = cluster.start(SHELL, mapped, &[0, 1, 2, 3, 4, 5]);
    cluster.finish_all();
    let heard = cluster.heard(SHELL, job);
    assert_eq!((heard.partitions, heard.updates, cluster.steps_run), (before, vec![], 8));
    assert_eq!(heard.notices, ["lost worker 1 at host1: it went; redoing what is needed of its 0 tasks and 2 blocks"]);
    cluster.collect(mapped, &[0, 1, 2, 3, 4, 5]);
    assert_eq!(cluster.steps_run, 8);
}

#[test]
fn map_output_that_is_lost_under_its_readers_is_repaired() {
    let mut cluster = cluster(&[1, 1]);
    let source = cluster.numbers(4);
    let mapped = cluster.map(source);
    let shuffled = cluster.shuffle(mapped, 2);
    let job = cluster.start(SHELL, shuffled, &[0, 1]);
    (0..4).for_each(|_| cluster.finish(0));
    cluster.lose(WorkerId(1), Loss::Left);
    cluster.finish_all();
    let heard = cluster.heard(SHELL, job);
    assert_eq!((heard.partitions, heard.updates.len(), cluster.steps_run), (vec![vec![0, 2], vec![1, 3]], 4, 6));
}

#[test]
fn blocks_that_can_never_be_fetched_end_the_job_naming_both_ends() {
    let mut cluster = cluster(&[1, 1]);
    let split = |host: u64| Split { place: Opaque::encode(&vec![host]), hosts: vec![host.to_string()] };
    let source = cluster.define(SHELL, |_| Derivation::Stored([0, 1].map(split).to_vec()));
    let shuffled = cluster.shuffle(source, 1);
    cluster.fetches_fail = true;
    let job = cluster.start(SHELL, shuffled, &[0]);
    cluster.finish_all();
    let reason = "worker 0 at host0 cannot fetch from worker 1 at host1: no route; gave up after 4 rounds";
    assert_eq!(cluster.abandoned(job).unwrap(), reason);
}

#[test]
fn a_straggler_gets_a_backup_and_the_loser_is_cancelled() {
    let mut cluster = cluster(&[1, 1]);
    let source = cluster.numbers(2);
    let job = cluster.start(SHELL, source, &[0, 1]);
    cluster.finish(1);
    cluster.tick(19);
    assert_eq!(cluster.placements(), [(0, 0)]);
    cluster.tick(50);
    assert_eq!(cluster.placements(), [(0, 0), (0, 1)]);
    cluster.finish(1);
    assert_eq!(cluster.cancelled(), [true]);
    cluster.finish_all();
    let heard = cluster.heard(SHELL, job);
    assert_eq!((heard.partitions, heard.faults), (vec![vec![0], vec![1]], vec![]));
}

#[test]
fn a_task_waits_three_seconds_for_the_worker_that_has_its_input() {
    let mut cluster = cluster(&[1]);
    let source = cluster.numbers(3);
    cluster.persist(source);
    cluster.collect(source, &[0, 1, 2]);
    cluster.join(1, 1);
    cluster.start(SHELL, source, &[0, 1, 2]);
    cluster.tick(29);
    assert_eq!(cluster.placements(), [(0, 0), (1, 0)]);
    cluster.tick(1);
    assert_eq!((cluster.placements()[2], cluster.launched[2].fetches.len()), ((2, 1), 1));
}

#[test]
fn a_task_that_kills_workers_is_named_and_its_neighbour_is_not() {
    let mut cluster = cluster(&[1]);
    let source = cluster.numbers(2);
    let job = cluster.start(SHELL, source, &[0, 1]);
    (1..3).for_each(|id| cluster.join(id, 1));
    cluster.lose(WorkerId(0), Loss::Crashed);
    cluster.tick(3);
    assert_eq!(cluster.placements(), [(0, 1), (1, 2)]);
    cluster.lose(WorkerId(2), Loss::Crashed);
    let reason = "2 workers died while they computed partition 1 of RDD 2; the last was worker 2 at host2";
    assert_eq!(cluster.abandoned(job).unwrap(), reason);
}

#[test]
fn a_job_outlives_all_its_workers_by_thirty_seconds() {
    let mut cluster = cluster(&[1, 1, 1]);
    let source = cluster.numbers(1);
    let job = cluster.start(SHELL, source, &[0]);
    (0..3).for_each(|id| cluster.lose(WorkerId(id), Loss::Crashed));
    cluster.tick(300);
    assert_eq!(cluster.heard(SHELL, job).notices.last().unwrap(), "no workers: waiting up to 30 s for one to join");
    assert_eq!(cluster.abandoned(job), None);
    cluster.tick(1);
    assert_eq!(cluster.abandoned(job).unwrap(), "the cluster has had no workers for 30 s");
}

#[test]
fn the_report_of_a_worker_that_was_given_up_changes_nothing() {
    let mut cluster = cluster(&[1, 1]);
    let source = cluster.numbers(1);
    let job = cluster.start(SHELL, source, &[0]);
    let (worker, mut late) = cluster.execute(0);
    late.output.batches = vec![[99].into()];
    cluster.lose(worker, Loss::CutOff);
    cluster.handle(Event::Report(worker, late));
    cluster.finish_all();
    assert_eq!(cluster.heard(SHELL, job).partitions, [[0]]);
}
