//! What an orchestrator does to a cluster: it probes it, and starts and stops workers while jobs run.

use rustix::process::Signal;

use super::harness::{Cluster, SUMS, SUMS_OUTPUT, assert_survives, wait_until};

#[test]
fn workers_that_join_during_a_job_take_over_from_those_that_are_stopped() {
    let mut cluster = Cluster::start(1);
    cluster.arm("hold-0-1");
    let shell = cluster.spawn(SUMS);
    let first = cluster.wait_at("hold-0-1");
    (0..3).for_each(|_| cluster.add_worker());
    wait_until("a new worker has run a task", || cluster.tasks().iter().find(|task| task.pid != first).map(drop));
    cluster.workers[..3].iter().for_each(|worker| worker.signal(Signal::TERM));
    assert!(cluster.workers[..3].iter_mut().all(|worker| worker.exit_status() == Some(0)));
    assert_survives(shell, SUMS_OUTPUT, &["it was shut down"]);
    assert!(cluster.restored() > 0);
}

/// Two workers that died under one task, or four that were cut off, would fail the job.
#[test]
fn a_task_is_not_blamed_however_many_workers_are_stopped_under_it() {
    let mut cluster = Cluster::start(1);
    cluster.arm("hold-0-1");
    let shell = cluster.spawn(
        r#"val seen = sc.long_accumulator("seen")
        sc.parallelize(1 to 3, 3).map { n => seen.add(n); n }.save_as_text_file("saved/out")
        (seen.value, sc.text_file("saved/out").collect().to_list)"#,
    );
    for round in 0..6 {
        let pid = cluster.workers[round].id();
        let held = cluster.sandbox.path(&format!("gates/hold-0-1.{pid}"));
        wait_until("the worker has the task", || held.exists().then_some(()));
        cluster.worker(pid).signal(Signal::TERM);
        assert_eq!(cluster.worker(pid).exit_status(), Some(0));
        if round < 5 {
            cluster.arm("hold-0-1");
        }
        cluster.add_worker();
    }
    assert_survives(shell, "(6,List(1, 2, 3))\n", &["it was shut down"]);
    assert_eq!(cluster.master.log().matches("it was shut down").count(), 6);
    assert_eq!(std::fs::read_dir(cluster.sandbox.path("saved")).unwrap().count(), 1);
}

#[test]
fn a_probe_passes_only_while_a_process_answers_and_leaves_no_warning() {
    let mut cluster = Cluster::start(1);
    let (master, worker) = (cluster.address.clone(), cluster.block_port());
    for address in [&master, &worker] {
        cluster.sandbox.run(&["probe", address]).assert_prints("");
    }
    cluster.master.signal(Signal::STOP);
    cluster.sandbox.run(&["probe", &master]).assert_fails(1, &[&master, "it was silent"]);
    assert!(!(cluster.master.log() + &cluster.workers[0].log()).contains("WARN"));
    cluster.master.kill();
    cluster.workers[0].wait_for("lost the master");
    cluster.sandbox.run(&["probe", &worker]).assert_fails(1, &["refused"]);
}
