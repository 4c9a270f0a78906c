//! Lines with their places, and what becomes of bad records. Patterns and formats are in `scripts/parsing`.

use std::fs;

use crate::{
    support::{Outcome, Sandbox, assert_mentions, data},
    terminal::Terminal,
};

/// Lines 2 and 5 do not match [`PARSE`].
fn with_log() -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.write("logs/app.log", "took 1\nstarting\ntook 3\r\ntook 4\ntook 5.5\ntook 6");
    sandbox
}

const PARSE: &str = r#"parse(p"took {ms:Int}")"#;
const NOTE: &str = "note: parse skipped 2 of 6 lines, first at app.log:2; see rows.rejects\n";

#[track_caller]
fn assert_gives(outcome: Outcome, stdout: &str, stderr: &str) {
    assert_eq!((outcome.status, outcome.stdout.as_str(), outcome.stderr.as_str()), (Some(0), stdout, stderr));
}

#[test]
fn each_statement_gets_one_exact_note_however_its_rows_are_found() {
    let sandbox = with_log();
    for source in [r#"lines("logs", 1)"#, r#"lines("logs", 40)"#, r#"text_file("logs", 9)"#] {
        let code = format!(
            "val rows = sc.{source}.{PARSE}.cache()
             println(rows.sort_by(-_.ms).first().ms + rows.union(rows).count())
             println(rows.map(_.ms).rejects.map(bad => (bad.file, bad.line, bad.text)).collect().to_seq)
             rows.count()"
        );
        let stdout = "14\nList((logs/app.log,2,starting), (logs/app.log,5,took 5.5))\n4\n";
        assert_gives(sandbox.eval(&code), stdout, &NOTE.repeat(2));
    }
}

#[test]
fn a_note_claims_no_total_until_every_line_has_been_read() {
    let outcome = with_log().eval(&format!(r#"sc.text_file("logs", 1).{PARSE}.take(2).length"#));
    assert_gives(
        outcome,
        "2\n",
        "note: parse skipped 1 of the lines read so far, first at app.log:2; see the RDD's `rejects`\n",
    );
}

#[test]
fn what_a_failed_job_has_cached_is_still_counted() {
    let code = format!(
        r#"val rows = sc.lines("logs", 2).{PARSE}.cache()
           println(Try(rows.map(_.ms / 0).count()).is_failure)
           rows.count()"#
    );
    assert_gives(with_log().eval(&code), "true\n4\n", NOTE);
}

#[test]
fn lines_from_no_file_are_counted_too() {
    let code = format!(
        r#"val lines = Seq("took 1", "\u001b[2J")
           println(lines.{PARSE})
           sc.parallelize(lines).{PARSE}.count()"#
    );
    let notes = "note: parse skipped 1 of 2 lines of a local collection\n\
                 note: parse skipped 1 of 2 lines, first \"\\u{1b}[2J\"; see the RDD's `rejects`\n";
    assert_gives(Sandbox::new().eval(&code), "List((1))\n1\n", notes);
}

#[test]
fn fail_and_strict_stop_at_the_first_bad_record() {
    let (sandbox, record) = (with_log(), "record: logs/app.log:2\n    starting\n");
    let failing = sandbox.eval(r#"sc.text_file("logs", 1).parse(p"took {ms:Int}", on_bad = Fail).count()"#);
    failing.assert_fails(1, &["nothing matches `took {ms:Int}`", record, "`on_bad = Skip`"]);
    let rows = format!(r#"sc.lines("logs", 1).cache().{PARSE}"#);
    let strict = sandbox.run(&["--strict", "-e", &format!("println({rows}.rejects.count()); {rows}.count()")]);
    strict.assert_fails(1, &[record, "`--strict`"]);
    assert_eq!(strict.stdout, "2\n");
}

#[test]
fn the_prompt_echoes_the_type_of_a_row_and_then_the_note() {
    let sandbox = with_log();
    let mut prompt = Terminal::open(&sandbox);
    assert_eq!(prompt.enter(r#"val log = sc.lines("logs")"#), "log: RDD[(file: String, line: Int, text: String)]");
    assert_eq!(prompt.enter(&format!("val rows = log.{PARSE}")), "rows: RDD[(ms: Int)]");
    assert_mentions(&prompt.enter("rows.count()"), &[&format!("res0: Int = 4\n{}", NOTE.trim_end())]);
}

/// Each answer is worked out again from the collected lines, in the plainest way.
const ACROSS_PARTITIONS: &str = r#"
    val plain = Seq("a.log", "b.gz", "c.log").flat_map { file =>
      sc.text_file(file, 1).collect().zip_with_index.map { case (text, index) => (file, index + 1, text) }
    }
    def is_near(row: (String, Int, String), context: Int): Boolean =
      plain.exists(other => other._1 == row._1 && (other._2 - row._2).abs <= context && other._3.contains("ERROR"))
    val starts = plain.indices.filter(index => plain(index)._2 == 1 || plain(index)._3.matches("[A-Z].*"))
    val joined = starts.zip(starts.tail :+ plain.length).map { case (from, until) =>
      (plain(from)._1, plain(from)._2, plain.slice(from, until).map(_._3).mk_string("\n"))
    }
    for (partitions <- Seq(1, 7, 150)) {
      val lines = sc.lines("a.log,b.gz,c.log", partitions)
      assert(lines.collect().to_seq == plain)
      assert(sc.records("a.log,b.gz,c.log", "^[A-Z]", partitions).collect().to_seq == joined)
      for (context <- Seq(0, 1, 3, 1000)) {
        val near = plain.filter(is_near(_, context))
        assert(lines.grep("ERROR", context).collect().to_seq == near)
        assert(sc.text_file("a.log,b.gz,c.log", partitions).grep("ERR.R".r, context).collect().to_seq == near.map(_._3))
      }
    }
    (plain.length, joined.length, plain.count(is_near(_, 1)))"#;

#[test]
fn numbers_context_and_records_do_not_depend_on_partitions() {
    let sandbox = Sandbox::new();
    sandbox.write("a.log", "  orphan\nINFO a\r\nERROR b\n  at x\n\n  at y\rINFO c\nINFO d\nINFO e\nERROR f\nERROR g");
    sandbox.write("b.gz", fs::read(data("compressed/two-members.gz")).unwrap());
    sandbox.write("c.log", "  at z\n  at w\nINFO h\nINFO i\nINFO j\nERROR k\n  at v\n");
    sandbox.eval(ACROSS_PARTITIONS).assert_prints("(21,16,12)\n");
    sandbox.run(&["--master", "local-cluster[2]", "-e", ACROSS_PARTITIONS]).assert_prints("(21,16,12)\n");
}

#[test]
fn each_file_starts_in_the_given_year() {
    let sandbox = Sandbox::new();
    let log = |days: &[&str]| days.iter().map(|day| format!("{day} 00:00:00 db-1 cron: tick\n")).collect::<String>();
    sandbox.write("a.log", log(&["Dec 31", "Jan  1", "Dec 31", "Jan  1", "Oct  5", "Feb 29"]));
    sandbox.write("b.log", log(&["Jan  2", "Nov  3"]));
    let code = r#"for (partitions <- Seq(1, 30)) {
        val days = sc.text_file("*.log", partitions).parse(p"{at:%b %e %T}", year = 2014).map(_.at).collect()
        assert(days == sc.lines("*.log", partitions).parse_syslog(year = 2014).map(_.at).collect())
        println(days.map(_.year - 2000).mk_string(" "))
    }"#;
    sandbox.eval(code).assert_prints(&"14 15 14 15 15 16 14 14\n".repeat(2));
}

#[test]
fn lines_that_are_left_out_still_count_for_the_year() {
    let sandbox = Sandbox::new();
    sandbox.write("a.log", "Jan  5 00:00:00 h p: ERR\nJun  1 00:00:00 h p: ok\nDec 30 00:00:00 h p: ERR\n");
    sandbox.write("b.log", "Dec 30 00:00:00 h p: ok\nJan  1 00:00:00 h p: ERR\n");
    let code = r#"for (partitions <- Seq(1, 9)) {
        val lines = sc.text_file("*.log", partitions)
        println(lines.grep("ERR").grep("p").cache().parse_syslog(year = 2016).map(_.at.year).collect())
        println(lines.parse(p"{at:%b %e %T} {_}: ERR", year = 2016).map(_.at.year).collect())
        println(lines.grep("Jan  1", context = 1).parse_syslog(year = 2016).map(_.at.year).collect())
        println(lines.filter(_.contains("ERR")).parse_syslog(year = 2016).map(_.at.year).take(2))
        var word = "ERR"
        val errors = lines.filter(_.contains(word)).filter(!_.starts_with("Jan  5")).cache()
        word = "ok"
        println(errors.parse_syslog(year = 2016).map(_.at.year).collect())
        println(sc.lines("*.log", partitions).filter(_.line == 2).parse_syslog(year = 2016).map(_.at.year).collect())
    }"#;
    let years = "Array(2016, 2016, 2017)\nArray(2016, 2016, 2017)\nArray(2016, 2017)\nArray(2016, 2016)\n\
                 Array(2016, 2017)\nArray(2016, 2017)\n";
    for outcome in [sandbox.eval(code), sandbox.run(&["--master", "local-cluster[2]", "-e", code])] {
        assert_eq!(outcome.stdout, years.repeat(2), "{}", outcome.stderr);
    }
}

#[test]
fn a_record_with_no_end_is_refused() {
    let sandbox = Sandbox::new();
    sandbox.write("app.log", format!("{}\n", "x".repeat(1 << 20)).repeat(17));
    sandbox.eval(r#"sc.records("app.log", starts = "^ERROR").count()"#).assert_fails(1, &["16 MiB", "`starts`"]);
}
