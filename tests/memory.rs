//! Memory stays flat where the job needs no more, and a closure carries no more than it uses.
#![cfg(target_os = "linux")]

use std::{fs::File, io::Write};

use crate::support::Sandbox;

const LIMIT_MB: u64 = 150;

/// What a script prints, and the most memory that the process ever had.
fn run_and_measure(sandbox: &Sandbox, script: &str) -> (String, u64) {
    let probe = r#"print(sc.parallelize(Seq(1), 1).pipe(Seq("sh", "-c", "grep VmHWM /proc/$PPID/status")).first())"#;
    let outcome = sandbox.eval(&format!("{script}\n{probe}"));
    let (printed, peak) = outcome.stdout.split_once("VmHWM:").unwrap_or_else(|| panic!("{outcome:#?}"));
    (printed.trim_end().to_owned(), peak.trim_end_matches("kB").trim().parse::<u64>().unwrap() >> 10)
}

#[track_caller]
fn assert_flat(sandbox: &Sandbox, script: &str, expected: &str) {
    let (printed, megabytes) = run_and_measure(sandbox, script);
    assert_eq!(printed, expected);
    assert!(megabytes < LIMIT_MB, "the peak was {megabytes} MB");
}

/// Kept all together, these strings would take 700 MB. One in ten thousand is kept.
const CHURN: &str = r#"
def churn(count: Int): (Int, Int) = {
  val kept = ArrayBuffer[String]()
  var bytes = 0
  for (i <- 0 until count) {
    val text = "request number " + i
    bytes += text.length
    if (i % 10000 == 0) kept += text
  }
  (bytes, kept.count(text => text.stripPrefix("request number ").toInt % 10000 == 0))
}"#;

/// The text takes 400 MB, in memory and in the file.
#[test]
fn parquet_is_saved_and_read_a_row_group_at_a_time() {
    let script = r#"sc.range(0, 8000, 1, 1).map(n => f"$n%05d" * 10000).save_as_parquet_file("out", "none")
        println(sc.parquet_file[String]("out").filter(_.starts_with("07")).count())"#;
    assert_flat(&Sandbox::new(), script, "1000");
}

#[test]
fn thirty_million_strings_come_and_go_on_the_driver() {
    assert_flat(&Sandbox::new(), &format!("{CHURN}\nprintln(churn(30000000))"), "(678888890,3000)");
}

#[test]
fn thirty_million_strings_come_and_go_in_a_task() {
    let script = format!("{CHURN}\nprintln(sc.parallelize(Seq(30000000), 1).map(churn).first())");
    assert_flat(&Sandbox::new(), &script, "(678888890,3000)");
}

#[test]
fn recursion_frees_what_it_made_on_the_way_back() {
    let script = r#"
        def reversed(text: String): String = if (text.isEmpty) "" else reversed(text.tail) + text.head
        println(reversed("ab" * 20000).take(4))"#;
    assert_flat(&Sandbox::new(), script, "baba");
}

#[test]
fn a_few_kept_lines_do_not_pin_the_file() {
    let sandbox = Sandbox::new();
    let mut file = File::create(sandbox.path("app.log")).unwrap();
    for block in 0..4000 {
        write!(file, "ERROR {block}\n{}", format!("INFO {:995}\n", "").repeat(100)).unwrap();
    }
    let script = r#"
        val errors = sc.textFile("app.log").coalesce(1).mapPartitions(_.filter(_.startsWith("ERROR")).toList.iterator)
        val cached = sc.textFile("app.log").filter(_.startsWith("ERROR")).cache()
        println((errors.map(_.drop(6).toInt).sum(), cached.count()))"#;
    assert_flat(&sandbox, script, "(7998000.0,4000)");
}

#[test]
fn what_no_name_can_reach_is_freed() {
    let rebinding = "val big = Array.fill(4000000)(1)\n".repeat(12);
    let script = format!(
        "{rebinding}
        var total = big.length
        for (round <- 1 to 150) total += sc.parallelize(1 to 500000).map(_ + round).cache().count()
        println(total)"
    );
    let (printed, megabytes) = run_and_measure(&Sandbox::new(), &script);
    assert_eq!(printed, "79000000");
    assert!(megabytes < 400, "the peak was {megabytes} MB, and keeping everything takes 980");
}
