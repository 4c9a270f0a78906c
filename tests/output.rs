//! Tables, charts, `--format`, and answers saved as one file.

use std::{fs, process::Stdio};

use crate::{
    support::{Outcome, Process, Sandbox, assert_mentions},
    terminal::{COLUMNS, Terminal},
};

const HOSTS: &str = r#"
case class Host(name: String, load: Double, errors: Option[Int], tags: Seq[String])
val hosts = sc.parallelize(Seq(
  Host("web, \"one\"", 0.5, Some(-7), Seq("a")),
  Host("=1+1", 12.25, None, Seq()),
  Host("-", 0.0 / 0.0, Some(1024), Seq())), 2)
"#;
const HOSTS_CSV: &str = r#"name,load,errors,tags
"web, ""one""",0.5,-7,List(a)
'=1+1,12.25,,List()
-,NaN,1024,List()
"#;
const HOSTS_JSON: &str = r#"{"name":"web, \"one\"","load":0.5,"errors":-7,"tags":["a"]}
{"name":"=1+1","load":12.25,"errors":null,"tags":[]}
{"name":"-","load":"NaN","errors":1024,"tags":[]}
"#;

fn formatted(format: &str, code: &str) -> Outcome {
    Sandbox::new().run(&["--cores", "2", "--format", format, "-e", code])
}

#[test]
fn rows_go_to_standard_output_and_remarks_to_standard_error() {
    let table =
        " name         load  errors  tags\n web, \"one\"   0.50      -7  List(a)\n =1+1        12.25          List()\n";
    let outcome =
        Sandbox::new().eval(&format!("{HOSTS}hosts.show(2); hosts.collect().show(2); hosts.filter(_ => false).show()"));
    assert_eq!((outcome.stdout, outcome.stderr.as_str()), (table.repeat(2), "2 of 3 rows\n2 of 3 rows\nno rows\n"));
}

#[test]
fn lines_show_their_place_and_matches_are_marked() {
    let sandbox = Sandbox::new();
    sandbox.write("logs/a.log", "one\ntwo\nthree\nfour\n");
    let code =
        r#"sc.lines("logs").grep("^one", context = 1).show(); sc.text_file("logs").grep("f", context = 1).show()"#;
    sandbox.eval(code).assert_prints(" a.log:1 > one\n a.log:2   two\n   three\n > four\n");
}

#[test]
fn show_runs_each_record_once() {
    let code = "val seen = sc.long_accumulator
        sc.parallelize(1 to 90, 9).map { n => seen.add(1); n }.filter(_ > 78).show(3); seen.value";
    let outcome = Sandbox::new().eval(code);
    assert_eq!((outcome.stdout.as_str(), outcome.stderr.as_str()), (" 79\n 80\n 81\n90\n", "3 of 12 rows\n"));
}

#[test]
fn any_final_value_becomes_rows() {
    formatted("csv", &format!("{HOSTS}hosts")).assert_prints(HOSTS_CSV);
    formatted("jsonl", &format!("{HOSTS}hosts.show(); hosts.collect()")).assert_prints(&HOSTS_JSON.repeat(2));
    for (format, code, expected) in [
        ("csv", "42", "value\n42\n"),
        ("csv", r#"Map("a" -> 1)"#, "key,value\na,1\n"),
        ("csv", "sc.empty_rdd[(ip: String, n: Int)]", "ip,n\n"),
        ("csv", r#"sc.parallelize(Seq(Map("a" -> "1"), Map("=b" -> "2")), 2)"#, "a,'=b\n1,\n,2\n"),
        ("csv", r#"sc.parallelize(Seq("a", "b c")).map(_.split(" "))"#, "_1,_2\na,\nb,c\n"),
        (
            "csv",
            r#"Seq("""{"a": "-x", "n": -1}""", """{"a": null, "b": [1, 2]}""").map(Json.parse)"#,
            "a,n,b\n'-x,-1,\n,,\"[1,2]\"\n",
        ),
        ("jsonl", r#"Json.parse("{\"a\": \"\u009b\"}")"#, "{\"a\":\"\\u009b\"}\n"),
        ("jsonl", r#""text""#, "\"text\"\n"),
        ("jsonl", r#"(id = 1, by = Map(2 -> ("x", true)))"#, "{\"id\":1,\"by\":{\"2\":{\"_1\":\"x\",\"_2\":true}}}\n"),
        ("jsonl", "case class Tree(kids: Seq[Tree]); Tree(Seq(Tree(Seq())))", "{\"kids\":[{\"kids\":[]}]}\n"),
        ("table", "sc.parallelize(9 to 10).map(n => (n = n, even = n % 2 == 0))", "  n  even\n  9  false\n 10  true\n"),
    ] {
        formatted(format, code).assert_prints(expected);
    }
    Sandbox::new().run(&["--format", "csv", "--exact", "-e", r#""=1""#]).assert_prints("value\n=1\n");
}

#[test]
fn a_large_result_streams_and_ends_quietly_with_its_reader() {
    let sandbox = Sandbox::new();
    let mut process = sandbox.spawn(&["--format", "jsonl", "-e", "sc.range(0, 100000000, 1, 5000)"]);
    assert_eq!(process.head(), "0");
    process.finish().assert_prints("");
}

#[test]
fn charts_have_bars_for_rows_and_bins_for_numbers() {
    let sandbox = Sandbox::new();
    let code = r#"sc.parallelize(Seq("get" -> 80, "put" -> 1)).chart()"#;
    sandbox.eval(code).assert_prints(&format!(" get  80 {}\n put   1 ▌\n", "█".repeat(40)));
    let in_ascii = Process::spawn(sandbox.command(&["-e", code]).env("LC_ALL", "C").stdout(Stdio::piped()));
    in_ascii.finish().assert_prints(&format!(" get  80 {}\n put   1 #\n", "#".repeat(40)));

    let bins = sandbox.eval("Seq(0.1, 0.3, 0.3, 1.95, 1.0 / 0).chart()");
    assert_mentions(&bins.stdout, &[" [0.1, 0.2)  1 █", "\n [0.2, 0.3)  0\n [0.3, 0.4)  2 █", "\n   [1.9, 2)  1 █"]);
    assert_eq!(bins.stderr, "left out, as NaN or infinite: 1 of the numbers\n");
    let durations = sandbox.eval(r#"Seq("a" -> 5.seconds).chart(); Seq(1.second, 2.seconds).chart()"#);
    assert_mentions(&durations.stdout, &[" a  5s █", " [1s, 1.05s)  1 █"]);
    sandbox.eval(r#"Seq("a").chart()"#).assert_fails(1, &["a chart needs numbers", "count_by"]);
}

#[test]
fn a_log_line_cannot_drive_the_terminal_or_overflow_it() {
    let sandbox = Sandbox::new();
    sandbox.write("app.log", format!("a\x1b[2J\u{202e}b {}\n", "long ".repeat(50)));
    let rows = r#"println("kept"); sc.text_file("app.log").map(text => (text = text, n = 1))"#;
    for (format, ending, height) in [("table", "", 3), ("table", ".chart()", 2), ("csv", "", 5), ("jsonl", "", 4)] {
        let mut terminal = Terminal::spawn(sandbox.command(&["--format", format, "-e", &format!("{rows}{ending}")]));
        assert_eq!(terminal.exit_status(), 0);
        assert_mentions(&terminal.screen().contents(), &["kept", r"a\u001b[2J\u202eb"]);
        assert_eq!(terminal.screen().rows(0, COLUMNS).filter(|row| !row.is_empty()).count(), height, "{format}");
    }
}

#[test]
fn an_answer_is_saved_as_one_file() {
    for flags in [["--cores", "2"], ["--master", "local-cluster[2]"]] {
        let sandbox = Sandbox::new();
        let code = r#"hosts.save_csv("out/a.csv"); hosts.save_jsonl("out/a.jsonl")
            hosts.map(_.name).save_csv("out/b", ';', exact = true)"#;
        sandbox.run(&[flags[0], flags[1], "-e", &format!("{HOSTS}{code}")]).assert_prints("");
        let saved = ["a.csv", "a.jsonl", "b"].map(|name| fs::read_to_string(sandbox.path("out").join(name)).unwrap());
        assert_eq!(saved, [HOSTS_CSV, HOSTS_JSON, "value\n\"web, \"\"one\"\"\"\n=1+1\n-\n"]);
        assert_eq!(fs::read_dir(sandbox.path("out")).unwrap().count(), 3);
    }
}

#[test]
fn what_is_saved_exactly_reads_back_the_same() {
    let code = r#"
      case class Row(text: String, at: Option[Time], took: Option[Duration])
      val texts = Seq(" a ", "=1", "x,\"y\"", "two\nlines", "日本\u001b", "\t")
      val full = Row("full", Some(Time(2026, 3, 14, 9)), Some(-1500.millis))
      val rows = sc.parallelize(full +: texts.map(Row(_, None, None)), 3)
      rows.save_csv("a.csv", exact = true); rows.save_jsonl("a.jsonl")
      Seq(sc.csv_file[Row]("a.csv"), sc.json_file[Row]("a.jsonl")).map(_.collect().to_seq == rows.collect().to_seq)"#;
    Sandbox::new().eval(code).assert_prints("List(true, true)\n");
}

#[test]
fn the_columns_of_an_untyped_file_keep_their_order() {
    let (sandbox, csv) = (Sandbox::new(), "l,k,j,i,h,g,f,e,d,c,b,a\n1,2,3,4,5,6,7,8,9,10,11,12\n");
    sandbox.write("wide.csv", csv);
    sandbox
        .run(&["--format", "csv", "-e", r#"sc.csv_file("wide.csv").cache().filter(_("a") == "12")"#])
        .assert_prints(csv);
    let changed = r#"val row = sc.csv_file("wide.csv").first()
        ((row + ("m" -> "0") - "l").size, (row - "a")("b"), row == row.to_seq.to_map)"#;
    sandbox.eval(changed).assert_prints("(12,11,true)\n");
}

#[test]
fn a_save_is_all_or_nothing_and_replaces_nothing() {
    let sandbox = Sandbox::new();
    sandbox.eval(r#"sc.parallelize(0 to 9, 5).map(n => 1 / (9 - n)).save_csv("new/a.csv")"#).assert_fails(1, &["zero"]);
    assert_eq!(fs::read_dir(sandbox.path("")).unwrap().count(), 0);

    // The file appears while the job runs.
    let racing = r#"sc.parallelize(Seq("theirs"), 1).pipe("tee a.jsonl").save_jsonl("a.jsonl")"#;
    sandbox.eval(racing).assert_fails(1, &["cannot save to a.jsonl: it already exists"]);
    assert_eq!(fs::read_to_string(sandbox.path("a.jsonl")).unwrap(), "theirs\n");
    assert_eq!(fs::read_dir(sandbox.path("")).unwrap().count(), 1);
}
