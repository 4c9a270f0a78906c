//! Checkpoints that are written while workers die, skipped at first, or damaged afterwards.

use std::{fs, path::PathBuf};

use super::harness::{Cluster, assert_survives};
use crate::{support::assert_mentions, terminal::Terminal};

/// After this, job 0 is the next action, and job 1 writes the checkpoint.
fn prompt_with_marked_rdd(cluster: &Cluster) -> Terminal {
    let mut prompt = cluster.prompt();
    prompt.enter(r#"sc.set_checkpoint_dir("kept"); val seen = sc.long_accumulator"#);
    prompt.enter("val numbers = sc.parallelize(1 to 30, 3).map { n => seen.add(1); n }; numbers.checkpoint()");
    prompt
}

/// What is in the session's checkpoint folder.
fn checkpoints(cluster: &Cluster) -> Vec<PathBuf> {
    let entries = |folder| fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path());
    entries(cluster.sandbox.path("kept")).flat_map(entries).collect()
}

const SHOW: &str = "println((numbers.reduce(_ + _), seen.value))";

#[test]
fn actions_go_on_from_lineage_until_the_last_part_is_written() {
    let cluster = Cluster::start(2);
    let mut prompt = prompt_with_marked_rdd(&cluster);
    cluster.arm("hold-1-2");
    assert_eq!(prompt.enter(SHOW), "(465,30)");
    cluster.wait_at("hold-1-2");
    assert!(checkpoints(&cluster).iter().all(|folder| !folder.join("_SUCCESS").exists()));
    assert_eq!(prompt.enter(SHOW), "(465,30)");
    assert_eq!(prompt.enter("println(numbers.is_checkpointed)"), "true");
    assert!(matches!(&checkpoints(&cluster)[..], [only] if only.join("_SUCCESS").exists()));
}

#[test]
fn a_worker_dies_before_during_or_after_the_writing() {
    let code = r#"sc.set_checkpoint_dir("kept"); val seen = sc.long_accumulator
        val sums = sc.parallelize(1 to 30, 3).map { n => seen.add(1); (n % 3, n) }.reduce_by_key(_ + _, 3).values
        sums.checkpoint()
        println((sums.count(), sums.is_checkpointed, sums.reduce(_ + _), seen.value))
        println(sc.object_file[Int](sums.get_checkpoint_file.get).collect().to_list)"#;
    for gate in ["crash-0-5-0", "crash-1-0-0", "crash-1-2-0", "crash-2-0-0"] {
        let cluster = Cluster::start(3);
        cluster.arm(gate);
        assert_survives(cluster.spawn(code), "(3,true,465,30)\nList(165, 145, 155)\n", &["lost worker"]);
        assert!(cluster.taker(gate).is_some() && checkpoints(&cluster).len() == 1);
    }
}

#[test]
fn a_checkpoint_outlives_every_worker_and_the_master_but_damage_to_it_is_an_error() {
    let mut cluster = Cluster::start(1);
    let mut prompt = cluster.prompt();
    cluster.sandbox.write("input", "a\nb\nc\nd\n");
    prompt.enter(r#"sc.set_checkpoint_dir("kept"); val lines = sc.text_file("input", 2); lines.count()"#);
    assert_eq!(prompt.enter("lines.checkpoint(); println(lines.is_checkpointed)"), "false");
    assert_eq!(prompt.enter("println((lines.map(_.length).first(), lines.is_checkpointed))"), "(1,true)");

    fs::remove_file(cluster.sandbox.path("input")).unwrap();
    assert_eq!(prompt.enter("println(lines.collect().mk_string)"), "abcd");
    cluster.restart_master();
    assert_mentions(&prompt.enter("println(lines.collect().mk_string)"), &["reconnecting", "abcd"]);

    let part = checkpoints(&cluster)[0].join("part-00001");
    let bytes = fs::read(&part).unwrap();
    fs::write(&part, &bytes[..bytes.len() - 9]).unwrap();
    assert_mentions(&prompt.enter("lines.count()").replace('\n', ""), &["error", "part-00001"]);
}

#[test]
fn a_checkpoint_that_cannot_be_written_leaves_the_lineage_and_is_tried_again() {
    let cluster = Cluster::start(1);
    let mut prompt = prompt_with_marked_rdd(&cluster);
    cluster.arm("full-write-everywhere");
    let shown = prompt.enter("println((numbers.count(), numbers.is_checkpointed))");
    assert_mentions(&shown, &["was not checkpointed", "(30,false)"]);
    assert_eq!(checkpoints(&cluster), [""; 0].map(PathBuf::from));
    fs::remove_file(cluster.sandbox.path("gates/full-write-everywhere")).unwrap();
    assert_eq!(prompt.enter(SHOW), "(465,30)");
    assert_eq!(prompt.enter("println(numbers.is_checkpointed)"), "true");
}
