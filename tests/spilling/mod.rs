//! Aggregation, grouping, joins and sorts on more data than memory (fault 13).

use std::{fs, process::Stdio};

use crate::{
    support::{Outcome, Process, Sandbox},
    terminal::Terminal,
};

/// What a script prints under a memory budget, and how many bytes its operators spilled.
fn run_within(memory: &str, script: &str) -> (Outcome, usize) {
    let sandbox = Sandbox::new();
    let mut command = sandbox.command(&["--cores", "2", "--memory", memory, "-e", script]);
    let outcome = Process::spawn(command.env("RDDSH_GATES", sandbox.path("")).stdout(Stdio::piped())).finish();
    let spills = fs::read_to_string(sandbox.path("spills")).unwrap_or_default();
    (outcome, spills.lines().filter_map(|line| line.strip_prefix("runs ")?.parse::<usize>().ok()).sum())
}

#[test]
fn the_budget_changes_no_record_and_no_order() {
    let script = include_str!("operators.rdd");
    let (roomy, spilled) = run_within("4g", script);
    assert_eq!(roomy.stdout.lines().filter(|line| line.contains(" true ")).count(), 13, "{roomy:#?}");
    assert_eq!(spilled, 0);
    let (tight, spilled) = run_within("256k", script);
    assert_eq!(tight.stdout, roomy.stdout, "{tight:#?}");
    assert!(spilled > 40 << 20, "only {spilled} bytes were spilled");
}

/// 90 MB of rows, nine in ten with one key.
const SKEWED: &str = r#"
val padding = "x" * 300
val rows = sc.range(0, 300000, 1, 4).map(i => (if (i % 10 == 0) "key " + i else "hot", padding))"#;

#[test]
fn a_hot_key_is_joined_sorted_and_reduced_on_ten_times_the_budget() {
    let script = format!(
        r#"{SKEWED}
        val few = sc.parallelize(Seq("hot" -> 1, "hot" -> 2, "key 10" -> 3, "absent" -> 4))
        println((few.join(rows).count(), rows.join(few).count(), rows.sortByKey().keys.first()))
        println(rows.aggregateByKey(0)(_ + _.length, _ + _).values.max())"#
    );
    let (outcome, spilled) = run_within("8m", &script);
    assert_eq!(outcome.stdout, "(540001,540001,hot)\n81000000\n", "{outcome:#?}");
    assert!(spilled > 160 << 20, "only {spilled} bytes were spilled");
}

#[test]
fn a_group_that_cannot_fit_fails_its_job_and_names_the_key() {
    let sandbox = Sandbox::new();
    let mut terminal = Terminal::open_with(sandbox.command(&["--cores", "2", "--memory", "8m"]));
    terminal.paste(SKEWED.trim());
    let failure = terminal.enter("rows.groupByKey().count()");
    assert!(failure.contains("the group of the key hot needs at least"), "{failure}");
    let long_key = "rows.map(_.swap).mapValues(_.length).groupByKey().map(_._2.size).max()";
    assert!(terminal.enter(long_key).contains("Int = 300000"), "only the values of a group have to fit");
    assert!(terminal.enter(r#"rows.filter(_._1 != "hot").groupByKey().count()"#).contains("Int = 30000"));
}

#[test]
fn a_closure_that_holds_too_much_fails_its_job_only() {
    let sandbox = Sandbox::new();
    let mut terminal = Terminal::open_with(sandbox.command(&["--cores", "2", "--memory", "8m"]));
    terminal.enter("val one = sc.parallelize(Seq(10000), 1)");
    let hoarded = terminal.enter(r#"one.foreach { n => var all = Seq(""); while (true) all :+= "x" * n }"#);
    assert!(hoarded.contains("and may have 64 MiB"), "{hoarded}");
    let allocated = terminal.enter("one.map(n => new Array[Int](n * n).length).count()");
    assert!(allocated.contains("a task needs at least 763 MiB"), "{allocated}");
    assert!(terminal.enter("one.count()").contains("Int = 1"));
}

#[test]
fn large_records_and_combiners_pass_through_a_small_heap() {
    let script = r#"
        def numbers(count: Int) = sc.range(0, count, 1, 1)
        def on_disk[T](rdd: RDD[T]) = rdd.persist(StorageLevel.DISK_ONLY).count()
        println(on_disk(numbers(20).map(_ => new Array[Int](700000))))
        println(on_disk(numbers(12000).map(i => if (i < 10000) "" else "x" * 50000)))
        def combined(count: Int, length: Int) = numbers(count).map((_, 0))
          .combineByKey[Array[Int]](_ => new Array[Int](length), (a, _) => a, (a, _) => a, 1, false)
        println((combined(300, 40000).count(), combined(2000, 8000).count()))
        val (zeros, few) = (numbers(1500000).map(_ => (0, 0)), numbers(2).map((_, 0)))
        println((zeros.fullOuterJoin(few).count(), few.fullOuterJoin(zeros).count(), zeros.intersection(few).count()))"#;
    let (outcome, _) = run_within("8m", script);
    assert_eq!(outcome.stdout, "20\n12000\n(300,2000)\n(1500001,1500001,1)\n", "{outcome:#?}");
}
