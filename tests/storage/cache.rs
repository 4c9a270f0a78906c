//! The cache keeps what fits, and whatever becomes of a block, the answer stays the same.

use super::{SH, cluster};
use crate::{cluster::harness::assert_survives, support::assert_mentions, terminal::Terminal};

/// `stamped` has partitions of 80 kB that tell when they were computed. `kept` counts those that stay as they are.
const STAMPED: &str = r#"
    val seen = sc.long_accumulator("seen")
    def stamped(partitions: Int, records: Int = 10000) = sc.parallelize(1 to partitions, partitions).flat_map { _ =>
      seen.add(1)
      val now = System.nano_time
      (0 until records).map(_ => now)
    }
    def stamps(rdd: RDD[Int]) = rdd.map_partitions(records => Iterator(records.max)).collect()
    def kept(rdd: RDD[Int], before: Array[Int]) = stamps(rdd).zip(before).count { case (now, then_) => now == then_ }"#;
/// Three quarters of it hold five of those partitions, and not six.
const FIVE_PARTITIONS: &str = "580k";

#[test]
fn what_fits_is_kept_and_the_rest_is_computed_again_without_counting_twice() {
    let script = format!(
        "{STAMPED}
        val rdd = stamped(10).cache()
        val first = stamps(rdd)
        println((rdd.count(), kept(rdd, first), kept(rdd, first), seen.value))"
    );
    let cluster = cluster(1, FIVE_PARTITIONS);
    assert_survives(cluster.spawn(&script), "(100000,5,5,10)\n", &[]);
}

#[test]
fn a_partition_larger_than_the_budget_is_never_whole_in_memory() {
    let cluster = cluster(0, "");
    let script = format!(
        "{STAMPED}
        val rdd = stamped(1, 100000).cache()
        println((kept(rdd, stamps(rdd)), rdd.count(), seen.value))"
    );
    cluster.run_local(FIVE_PARTITIONS, &script).assert_prints("(0,100000,1)\n");
    assert!(cluster.spilled("cache") > 800_000);
    assert_eq!(cluster.names_in("tmp"), [""; 0]);
}

#[test]
fn a_partition_that_is_known_not_to_fit_stays_off_the_disk_unless_a_script_could_tell() {
    let times_written = |records: &str, action: &str, expected: &str| {
        let cluster = cluster(0, "");
        cluster.sandbox.write(
            "app.log",
            "a line of the log
"
            .repeat(1000),
        );
        let script = format!(r#"val rdd = {records}.cache(); rdd.count(); sh("cp gates/spills first"); {action}"#);
        let outcome = cluster.run_local("1k", &script);
        assert_mentions(&(outcome.stdout + &outcome.stderr), &[expected]);
        let log = |name| cluster.sandbox.path(name).metadata().unwrap().len();
        log("gates/spills") / log("first")
    };
    let (lines, total) = (r#"sc.text_file("app.log", 1)"#, "rdd.map(_.length).sum()");
    assert_eq!(times_written(lines, total, "17000"), 1);
    assert_eq!(times_written(&format!("{lines}.map {{ line => print(\"\"); line }}"), total, "17000"), 2);
    assert_eq!(times_written(&format!("{lines}.map(_.split(' '))"), r#"rdd.foreach(_(0) = "")"#, "clone"), 2);
    assert_eq!(times_written(r#"sc.lines("app.log", 1)"#, "rdd.map(_.line).max()", "1000"), 2);
}

#[test]
fn the_least_recently_used_rdd_is_evicted_and_computed_again() {
    let script = format!(
        "{STAMPED}
        val (a, b, c) = (stamped(2).cache(), stamped(2).cache(), stamped(3).cache())
        val (first_a, first_b) = (stamps(a), stamps(b))
        a.count()
        val first_c = stamps(c)
        println((kept(a, first_a), kept(c, first_c), kept(b, first_b), seen.value))"
    );
    cluster(0, "").run_local(FIVE_PARTITIONS, &script).assert_prints("(2,3,0,7)\n");
}

#[test]
fn a_task_whose_input_is_evicted_after_it_was_planned_runs_again() {
    let cluster = cluster(1, FIVE_PARTITIONS);
    let script = format!(
        "{STAMPED}
        val parent = stamped(2, 25000).cache()
        parent.count()
        println((parent.map(_ => 1).cache().sum(), seen.value))"
    );
    assert_survives(cluster.spawn(&script), "(50000.0,2)\n", &[]);
    assert!(cluster.tasks().iter().any(|task| task.attempt == 1 && task.restored == 1), "{:?}", cluster.tasks());
}

#[test]
fn each_level_keeps_partitions_in_its_own_way() {
    let cluster = cluster(0, "");
    let mut prompt = Terminal::open_with(cluster.local_command("16m"));
    assert_eq!(prompt.enter(":storage"), "nothing is cached");
    for (level, records, memory, disk) in [
        ("MEMORY_ONLY", 100_000, "78", "0 B"),
        ("MEMORY_ONLY_SER", 100_000, "KiB", "0 B"),
        ("DISK_ONLY", 100_000, "0 B", "KiB"),
        ("MEMORY_AND_DISK", 2_000_000, "0 B", "15."),
    ] {
        prompt.enter(&format!("val ones = sc.range(0, {records}, 1, 1).map(_ => 1).persist(StorageLevel.{level})"));
        assert_eq!(prompt.enter("val n = ones.count() + ones.reduce(_ + _)"), format!("n: Int = {}", 2 * records));
        let table = prompt.enter(":storage");
        let row = table.lines().find(|line| line.contains("ones")).unwrap_or_else(|| panic!("{table}"));
        let cells: Vec<_> = row.split(['│', '┆', '|']).map(str::trim).filter(|cell| !cell.is_empty()).collect();
        assert_eq!(cells[..3], ["ones", level, "1 of 1"], "{table}");
        assert!(cells[4].contains(memory) && cells[5].contains(disk), "{table}");
        assert!(level != "MEMORY_ONLY_SER" || cells[4].find('.') < Some(3), "it should be compressed:\n{table}");
        assert_eq!(table.matches("1 of 1").count(), 1, "what no name reaches should be gone:\n{table}");
    }
    assert_eq!(cluster.restored(), 0);
}

#[test]
fn a_block_on_disk_that_is_deleted_overwritten_or_cut_is_computed_again() {
    let cluster = cluster(0, "");
    let script = format!(
        r#"{STAMPED}
        val rdd = stamped(4).persist(StorageLevel.DISK_ONLY)
        val first = stamps(rdd)
        sh("set -- tmp/*/cache-*; rm $1; echo damage | dd of=$2 conv=notrunc status=none; : > $3")
        val copy = rdd.map {{ stamp => seen.add(1); stamp }}.cache()
        println((kept(copy, first), kept(rdd, stamps(copy)), seen.value))"#
    );
    let notes = ["cannot read back", "No such file", "wrong checksum", "computing it again"];
    assert_survives(cluster.spawn_local("8m", &script), "(1,4,40004)\n", &notes);
    assert_eq!(cluster.restored(), 3);
}

#[test]
fn what_a_task_cached_before_it_met_a_damaged_block_still_counts_once() {
    let cluster = cluster(0, "");
    let script = format!(
        r#"{STAMPED}
        val on_disk = stamped(1).persist(StorageLevel.DISK_ONLY)
        on_disk.count()
        sh("rm tmp/*/cache-*")
        println((stamped(1).cache().zip(on_disk).count(), seen.value))"#
    );
    assert_survives(cluster.spawn_local("8m", &script), "(10000,2)\n", &["computing it again"]);
}

#[test]
fn damaged_shuffle_files_are_written_again_here_and_on_a_cluster() {
    let script = r#"
        val seen = sc.long_accumulator("seen")
        val pairs = sc.parallelize(1 to 6000, 6).map { n => seen.add(1); (n % 7, n) }.partition_by(4)
        println(pairs.values.sum())
        sh("for file in tmp/*/shuffle-*; do yes | head -c 20000 | dd of=$file conv=notrunc status=none; done")
        println((pairs.values.sum(), seen.value))"#;
    for workers in [0, 2] {
        let cluster = cluster(workers, "1k");
        let shell =
            if workers == 0 { cluster.spawn_local("1k", script) } else { cluster.spawn(&format!("{SH}\n{script}")) };
        assert_survives(shell, "1.8003E7\n(1.8003E7,6000)\n", &["wrong checksum", "computing it again"]);
        assert!(cluster.restored() >= 6);
        assert_eq!(cluster.spilled("fetched") > 0, workers > 0);
    }
}

#[test]
fn take_caches_whole_partitions_and_two_readers_compute_one_once() {
    let script = format!(
        "{STAMPED}
        val rdd = stamped(2).cache()
        rdd.take(1)
        println((seen.value, rdd.union(rdd).count(), seen.value))"
    );
    let cluster = cluster(0, "");
    cluster.run_local("8m", &script).assert_prints("(1,40000,2)\n");
    assert_eq!((cluster.tasks().iter().map(|task| task.cached).sum::<u32>(), cluster.restored()), (2, 0));
}

#[test]
fn a_session_within_its_share_keeps_its_cache_when_another_wants_more() {
    let cluster = cluster(1, FIVE_PARTITIONS);
    let mut modest = cluster.prompt();
    cluster.sandbox.write("stamped.rdd", STAMPED);
    modest.enter(":load stamped.rdd");
    modest.enter("val rdd = stamped(2).cache(); val first = stamps(rdd)");
    let greedy = format!("{STAMPED}\nval rdd = stamped(10).cache()\nprintln(kept(rdd, stamps(rdd)))");
    assert_survives(cluster.spawn(&greedy), "3\n", &[]);
    assert_eq!(modest.enter("val n = kept(rdd, first)"), "n: Int = 2");

    modest.enter("val more = stamped(3).cache(); more.count()");
    assert_survives(cluster.spawn(&greedy), "3\n", &[]);
    assert_mentions(&modest.enter(":storage"), &["0 of 2", "2 of 3"]);
}
