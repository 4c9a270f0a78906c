//! A saved folder is whole or absent, and object files stay readable.

use std::fs;

use rustix::process::Signal;

use super::{cluster, names_in};
use crate::{
    cluster::harness::{Cluster, assert_survives, wait_until},
    support::{Sandbox, data},
};

const SAVE: &str = r#"sc.parallelize(1 to 6, 3).save_as_text_file("saved/out")"#;

#[track_caller]
fn assert_saved(cluster: &Cluster) {
    assert_eq!(cluster.names_in("saved"), ["out"]);
    assert_eq!(cluster.names_in("saved/out"), ["_SUCCESS", "part-00000", "part-00001", "part-00002"]);
    let part = |number| fs::read_to_string(cluster.sandbox.path(&format!("saved/out/part-0000{number}"))).unwrap();
    assert_eq!([0, 1, 2].map(part), ["1\n2\n", "3\n4\n", "5\n6\n"]);
}

#[test]
fn of_two_attempts_that_each_wrote_a_part_one_is_published() {
    for loses_reply in [false, true] {
        let mut cluster = cluster(2, "1m");
        cluster.arm("hold-0-1");
        let shell = cluster.spawn(SAVE);
        let pid = cluster.wait_at("hold-0-1");
        cluster.worker(pid).signal(if loses_reply { Signal::KILL } else { Signal::STOP });
        assert_survives(shell, "", &[]);
        assert_eq!(cluster.tasks().iter().filter(|task| task.index == 1).count(), 2);
        assert_saved(&cluster);
    }
}

#[test]
fn a_save_that_fails_is_interrupted_or_is_killed_leaves_no_destination() {
    let cluster = cluster(0, "");
    let failing = r#"sc.parallelize(1 to 6, 3).map(n => 1 / (6 - n)).save_as_text_file("saved/out")"#;
    cluster.run_local("1m", failing).assert_fails(1, &["zero"]);
    assert!(!cluster.sandbox.path("saved").exists());

    cluster.arm("hold-0-2");
    let shell = cluster.spawn_local("1m", SAVE);
    cluster.wait_at("hold-0-2");
    shell.interrupt();
    assert_eq!(shell.finish().status, Some(130));
    assert!(!cluster.sandbox.path("saved").exists());

    cluster.arm("hold-0-1");
    let shell = cluster.spawn_local("1m", SAVE);
    cluster.wait_at("hold-0-1");
    drop(shell);
    assert!(matches!(&cluster.names_in("saved")[..], [hidden] if hidden.starts_with(".rddsh-save-")));
    cluster.run_local("1m", SAVE).assert_prints("");
    assert_saved(&cluster);
}

#[test]
fn an_existing_destination_is_refused_before_any_work_and_at_the_rename() {
    let cluster = cluster(0, "");
    cluster.arm("hold-0-0");
    let slow = cluster.spawn_local("1m", &SAVE.replace("1 to 6", "7 to 9"));
    let pid = cluster.wait_at("hold-0-0");
    cluster.run_local("1m", SAVE).assert_prints("");
    fs::remove_file(cluster.sandbox.path(&format!("gates/hold-0-0.{pid}"))).unwrap();
    slow.finish().assert_fails(1, &["cannot save to saved/out: it already exists"]);

    let over_its_input = r#"sc.text_file("saved/out").save_as_text_file("saved/out")"#;
    cluster.run_local("1m", over_its_input).assert_fails(1, &["it already exists"]);
    assert_eq!(cluster.tasks().len(), 6);
    assert_saved(&cluster);
}

#[test]
fn a_part_that_the_driver_cannot_see_fails_the_save() {
    let cluster = cluster(1, "1m");
    cluster.arm("hold-0-2");
    let shell = cluster.spawn(SAVE);
    let pid = cluster.wait_at("hold-0-2");
    let staging = cluster.sandbox.path("saved").join(&cluster.names_in("saved")[0]);
    let part = names_in(&staging).into_iter().find(|name| name.starts_with("attempt-1-")).unwrap();
    fs::remove_file(staging.join(part)).unwrap();
    fs::remove_file(cluster.sandbox.path(&format!("gates/hold-0-2.{pid}"))).unwrap();
    shell.finish().assert_fails(1, &["part 1 is not where a worker put it"]);
    assert!(!cluster.sandbox.path("saved").exists());
}

#[test]
fn a_full_disk_moves_a_save_to_another_worker_and_then_fails_it() {
    for step in ["write", "sync"] {
        let cluster = cluster(2, "1m");
        cluster.arm(&format!("full-{step}"));
        assert_survives(cluster.spawn(SAVE), "", &["no storage space", "trying another worker"]);
        assert_saved(&cluster);

        cluster.arm(&format!("full-{step}-everywhere"));
        let outcome = cluster.spawn(&SAVE.replace("/out", "/more")).finish();
        outcome.assert_fails(1, &["error: cannot save to saved/more: no storage space"]);
        wait_until("nothing is left", || (cluster.names_in("saved") == ["out"]).then_some(()));
    }
}

#[test]
fn compressed_text_is_read_back() {
    let sandbox = Sandbox::new();
    let script = r#"
        import org.apache.hadoop.io.compress.GzipCodec
        val numbers = sc.parallelize(1 to 50000, 2).filter(_ <= 25000)
        numbers.saveAsTextFile("gz", classOf[GzipCodec])
        numbers.save_as_text_file("zst", "zstd")
        numbers.saveAsTextFile("bz2", classOf[org.apache.hadoop.io.compress.BZip2Codec])
        println(Seq("gz", "zst", "bz2").map(sc.text_file(_).map(_.to_int).reduce(_ + _)).distinct)
        numbers.save_as_text_file("rar", "rar")"#;
    let outcome = sandbox.eval(script);
    outcome.assert_fails(1, &["there is no codec called \"rar\""]);
    assert_eq!(outcome.stdout, "List(312512500)\n");
    for (extension, magic) in [("gz", &b"\x1f\x8b"[..]), ("zst", b"\x28\xb5"), ("bz2", b"BZh")] {
        assert!(fs::read(sandbox.path(&format!("{extension}/part-00001.{extension}"))).unwrap().starts_with(magic));
    }
}

#[test]
fn objects_of_another_type_are_refused_even_if_they_look_alike() {
    let sandbox = Sandbox::new();
    let save = r#"case class Span(from: Int, to: Int); sc.parallelize(Seq((n = 1, span = Span(2, 3)))).save_as_object_file("out")"#;
    sandbox.eval(save).assert_prints("");
    let read =
        |fields| sandbox.eval(&format!(r#"case class Span({fields}); sc.object_file[(Int, Span)]("out").first()"#));
    read("from: Int, to: Int").assert_prints("(1,Span(2,3))\n");
    let problem = "cannot read out/part-00000: it holds records of type (Int, Span) with Span(from: Int, to: Int), not";
    read("to: Int, from: Int").assert_fails(1, &[problem]);
}

/// Files that a released version wrote may never be written again: a new format gets a folder of its own.
#[test]
fn object_files_of_every_version_can_be_read() {
    let versions = names_in(&data("objects")).into_iter().filter(|name| name.starts_with("version-"));
    let folders: Vec<_> = versions.map(|name| data("objects").join(name).display().to_string()).collect();
    let (sandbox, script) = (Sandbox::new(), data("objects/fixtures.rdd").display().to_string());
    sandbox.run(&[&script, "write", "today"]).assert_prints("");
    assert!(!folders.is_empty());
    for folder in folders.iter().map(String::as_str).chain(["today"]) {
        sandbox.run(&[&script, "read", folder]).assert_prints("all records are as they were written\n");
    }
}
