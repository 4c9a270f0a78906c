//! Workers, blocks and masters are lost, and the answer stays the same.

use std::{fs, process::Stdio};

use rustix::process::Signal;

use super::harness::{Cluster, SUMS, SUMS_OUTPUT, assert_survives, wait_until};
use crate::{
    support::{Process, assert_mentions},
    terminal::Terminal,
};

#[test]
fn a_worker_dies_during_a_task_and_only_its_work_is_done_again() {
    let mut cluster = Cluster::start(3);
    cluster.arm("hold-0-6");
    let shell = cluster.spawn(SUMS);
    let victim = cluster.kill_at("hold-0-6");
    assert_survives(shell, SUMS_OUTPUT, &["note: lost worker ", "the connection closed"]);
    let maps_lost = cluster.tasks().iter().filter(|task| task.pid == victim && task.index < 6).count();
    assert!(maps_lost > 0 && cluster.restored() as usize == maps_lost, "{:?}", cluster.tasks());
}

#[test]
fn a_job_goes_on_when_a_worker_joins_after_all_have_died() {
    let mut cluster = Cluster::start(3);
    cluster.arm("hold-0-7");
    let mut prompt = cluster.prompt();
    prompt.press("sc.parallelize(1 to 600, 6).map(n => (n % 3, n)).reduce_by_key(_ + _, 3).values.sum\n");
    cluster.wait_at("hold-0-7");
    cluster.workers.iter().for_each(|worker| worker.signal(Signal::KILL));
    prompt.wait_for("no workers: waiting up to 30 s");
    cluster.add_worker();
    assert_mentions(&prompt.next_prompt(), &["= 180300"]);
    assert_eq!(cluster.restored(), 6);
}

#[test]
fn a_job_goes_on_when_all_workers_die_before_they_have_read_their_tasks() {
    let mut cluster = Cluster::start(2);
    cluster.workers.iter().for_each(|worker| worker.signal(Signal::STOP));
    let shell = cluster.spawn(SUMS);
    wait_until("tasks are on their way", || (cluster.loads() == [2, 2]).then_some(()));
    cluster.workers.iter().for_each(|worker| worker.signal(Signal::KILL));
    wait_until("both are lost", || cluster.loads().is_empty().then_some(()));
    assert!(cluster.tasks().is_empty());
    cluster.add_worker();
    assert_survives(shell, SUMS_OUTPUT, &["of its 2 tasks and 0 blocks"]);
}

#[test]
fn a_worker_that_restarts_on_its_port_is_not_asked_for_the_blocks_that_it_had() {
    let mut cluster = Cluster::start(2);
    let mut prompt = cluster.prompt();
    prompt.enter("val groups = sc.parallelize(1 to 60, 6).map(n => (n % 3, n)).group_by_key(3); groups.count()");
    let (port, victim) = (cluster.block_port(), cluster.workers[0].id());
    let maps_lost = cluster.tasks().iter().filter(|task| task.pid == victim && task.index < 6).count();
    cluster.worker(victim).kill();
    let mut command = cluster.worker_command(&cluster.address);
    command.args(["--listen", &port]);
    cluster.add_worker_with(command);
    let shown = prompt.enter("println(groups.map(_._2.sum).reduce(_ + _))");
    assert!(shown.contains("lost worker") && shown.ends_with("1830") && !shown.contains("cannot fetch"), "{shown}");
    assert_eq!(cluster.master.log().matches(&format!("joined at {port} ")).count(), 2);
    assert!(maps_lost > 0 && cluster.restored() as usize == maps_lost);
}

#[test]
fn a_job_fails_if_no_worker_ever_joins_and_the_shell_goes_on() {
    let mut cluster = Cluster::start(0);
    let mut prompt = cluster.prompt();
    prompt.enter("val numbers = sc.parallelize(1 to 5)");
    assert_mentions(&prompt.enter(":workers"), &["no workers have joined"]);
    assert_mentions(&prompt.enter("numbers.count()"), &["no workers: waiting", "has had no workers for 30 s"]);
    cluster.add_worker();
    assert_eq!(prompt.enter("val n = numbers.count()"), "n: Int = 5");
}

#[test]
fn a_frozen_worker_is_given_up_and_rejoins_as_another() {
    let mut cluster = Cluster::start(3);
    cluster.arm("hold-0-6");
    let shell = cluster.spawn(SUMS);
    let frozen = cluster.wait_at("hold-0-6");
    cluster.worker(frozen).signal(Signal::STOP);
    assert_survives(shell, SUMS_OUTPUT, &["it was silent"]);
    cluster.master.wait_for("it was silent for 10 s");
    cluster.worker(frozen).signal(Signal::CONT);
    cluster.wait_for_joins(4);
    cluster.wait_for_cancel("hold-0-6");
    let before = cluster.tasks().len();
    cluster.spawn(SUMS).finish().assert_prints(SUMS_OUTPUT);
    assert!(cluster.tasks()[before..].iter().any(|task| task.pid == frozen));
}

#[test]
fn a_straggler_is_backed_up_and_one_attempt_is_saved_and_counted() {
    let cluster = Cluster::start(3);
    cluster.arm("hold-0-1");
    let code = r#"val seen = sc.long_accumulator("seen")
        sc.parallelize(1 to 3, 3).map { n => seen.add(n); n }.save_as_text_file("saved/out"); seen.value"#;
    cluster.spawn(code).finish().assert_prints("6\n");
    assert!(cluster.tasks().iter().any(|task| (task.index, task.attempt) == (1, 1)), "{:?}", cluster.tasks());
    cluster.wait_for_cancel("hold-0-1");
    let count = |folder| fs::read_dir(cluster.sandbox.path(folder)).unwrap().count();
    assert_eq!((count("saved"), count("saved/out")), (1, 4));
    assert_eq!(fs::read_to_string(cluster.sandbox.path("saved/out/part-00001")).unwrap(), "2\n");
}

#[test]
fn a_task_that_kills_its_workers_is_named_and_a_local_cluster_replaces_them() {
    let cluster = Cluster::start(0);
    cluster.arm("crash-0-1-0");
    cluster.arm("crash-0-1-1");
    let mut prompt = Terminal::open_with(cluster.command(&["--master", "local-cluster[2]", "--cores", "1"]));
    prompt.enter("val numbers = sc.parallelize(1 to 4, 2)");
    assert_mentions(&prompt.enter("numbers.count()"), &["2 workers died while they computed partition 1 of RDD"]);
    assert_ne!(cluster.wait_at("crash-0-1-0"), cluster.wait_at("crash-0-1-1"));
    wait_until("two workers", || (prompt.enter(":workers").matches("127.0.0.1").count() == 2).then_some(()));
    assert_mentions(&prompt.enter("val n = numbers.count()"), &["n: Int = 4"]);
}

#[test]
fn map_output_that_is_lost_between_actions_is_not_counted_again_or_caught() {
    let mut cluster = Cluster::start(3);
    let mut prompt = cluster.prompt();
    prompt.enter(r#"val seen = sc.long_accumulator("seen")"#);
    prompt.enter("val sums = sc.parallelize(1 to 60, 6).map { n => seen.add(1); (n % 3, n) }.group_by_key(3)");
    prompt.enter("sums.count()");
    let victim = cluster.workers[0].id();
    let maps_lost = cluster.tasks().iter().filter(|task| task.pid == victim && task.index < 6).count();
    cluster.worker(victim).kill();
    cluster.master.wait_for("lost worker");
    let shown = prompt.enter("println((Try(sums.map(_._2.sum).reduce(_ + _)), seen.value))");
    assert_mentions(&shown, &["note: lost worker", "(Success(1830),60)"]);
    assert_eq!(cluster.restored() as usize, maps_lost);
}

#[test]
fn tasks_that_depend_on_order_are_repeatable() {
    let code = "val mixed = sc.parallelize(1 to 9000, 4).map(n => (n % 97, n)).partition_by(new HashPartitioner(4))
        println(mixed.sample(false, 0.5, 7).repartition(4).glom().map(_.map(_._2).mk_string(\",\").hash_code).collect().to_list)
        println(mixed.zip_with_index().map { case ((_, n), index) => n * index }.reduce(_ + _))";
    let mut cluster = Cluster::start(3);
    let expected = cluster.sandbox.eval(code).stdout;
    cluster.arm("hold-0-10");
    let shell = cluster.spawn(code);
    cluster.kill_at("hold-0-10");
    assert_survives(shell, &expected, &["lost worker"]);
    assert!(cluster.restored() > 0);
}

#[test]
fn map_output_that_comes_out_differently_is_never_mixed_with_the_first() {
    let mut cluster = Cluster::start(3);
    cluster.arm("hold-0-6");
    let shell = cluster.spawn("sc.parallelize(1 to 6, 6).map(n => (n, System.nano_time())).group_by_key(3).count()");
    cluster.kill_at("hold-0-6");
    shell.finish().assert_fails(1, &["gave other records when it was computed again"]);
}

#[test]
fn a_damaged_block_is_treated_as_lost() {
    for gate in ["flip", "cut"] {
        let cluster = Cluster::start(3);
        cluster.arm(gate);
        assert_survives(cluster.spawn(SUMS), SUMS_OUTPUT, &["cannot fetch from", "wrong length or checksum"]);
        assert!(cluster.taker(gate).is_some() && cluster.restored() > 0);
    }
}

#[test]
fn k_means_recomputes_only_the_partitions_of_a_worker_that_dies_in_its_sixth_iteration() {
    let code = "
        val points = sc.parallelize(0 until 9000, 9).map { n =>
          val random = new Random(n)
          DenseVector(n % 3 * 4 + random.next_gaussian(), random.next_gaussian())
        }.persist()
        var centres = Seq(DenseVector(1, 1), DenseVector(2, 1), DenseVector(1, 2))
        for (_ <- 1 to 10) {
          val nearest = points.map(p => (centres.indices.min_by(c => p.squared_distance(centres(c))), (p, 1)))
          val sums = nearest.reduce_by_key((a, b) => (a._1 + b._1, a._2 + b._2), 3).collect()
          centres = sums.sort_by(_._1).map { case (_, (sum, count)) => sum / count }.to_seq
        }
        println(centres)";
    let mut cluster = Cluster::start(3);
    let expected = cluster.sandbox.eval(code).stdout;
    cluster.arm("hold-5-4");
    let shell = cluster.spawn(code);
    let victim = cluster.kill_at("hold-5-4");
    assert_survives(shell, &expected, &["lost worker"]);

    let tasks = cluster.tasks();
    let cached_in = |job| tasks.iter().filter(move |task| task.job == job).map(|task| task.cached).sum::<u32>();
    let lost = tasks.iter().filter(|task| task.job == 0 && task.pid == victim).map(|task| task.cached).sum();
    assert!(lost > 0);
    assert_eq!(Vec::from_iter((0..10).map(cached_in)), [9, 0, 0, 0, 0, lost, 0, 0, 0, 0]);
}

#[test]
fn an_action_resumes_from_lineage_after_the_master_restarts() {
    let mut cluster = Cluster::start(1);
    cluster.arm("hold-0-7");
    let mut command = cluster.sandbox.command(&["--master", &cluster.address, "-e", SUMS]);
    let shell = Process::spawn(command.stdout(Stdio::piped()));
    cluster.wait_at("hold-0-7");
    cluster.restart_master();
    assert_survives(shell, SUMS_OUTPUT, &[&format!("lost the master at {}", cluster.address), "reconnecting"]);
    assert_eq!(cluster.restored(), 6);
}

#[test]
fn a_prompt_keeps_its_rdds_while_the_master_is_away() {
    let mut cluster = Cluster::start(1);
    let mut prompt = cluster.prompt();
    prompt.enter(r#"val seen = sc.long_accumulator("seen")"#);
    prompt.enter("val numbers = sc.parallelize(1 to 4, 2).map { n => seen.add(1); n }.cache()");
    prompt.enter("numbers.count()");
    cluster.master.kill();
    assert_mentions(&prompt.enter("numbers.count()"), &["cannot connect to the master at", &cluster.address]);
    cluster.restart_master();
    cluster.wait_for_joins(1);
    assert_mentions(&prompt.enter("println((numbers.count(), numbers.count(), seen.value))"), &["(4,4,4)"]);
    assert_eq!(cluster.restored(), 2);
}

#[test]
fn sigterm_stops_a_worker_and_a_master_in_good_order() {
    let mut cluster = Cluster::start(2);
    cluster.arm("hold-0-6");
    let shell = cluster.spawn(SUMS);
    let pid = cluster.wait_at("hold-0-6");
    cluster.worker(pid).signal(Signal::TERM);
    assert_eq!(cluster.worker(pid).exit_status(), Some(0));
    assert_survives(shell, SUMS_OUTPUT, &["it was shut down"]);
    cluster.master.signal(Signal::TERM);
    assert_eq!(cluster.master.exit_status(), Some(0));
}
