//! The prompt, as it looks on a terminal.

use std::{fs, os::unix::fs::PermissionsExt};

use crate::{
    support::{Sandbox, assert_mentions},
    terminal::{COLUMNS, CTRL_C, CTRL_D, Terminal, UP},
};

const LOG: &str = "\
INFO\tweb\tstarted\t09:00
ERROR\tHDFS\tblock lost\t09:01
ERROR\tweb\ttimeout\t09:02
ERROR\tHDFS\tdisk full\t09:03
";

#[test]
fn mines_a_log() {
    let sandbox = Sandbox::new();
    sandbox.write("app.log", LOG);
    let mut terminal = Terminal::open(&sandbox);
    for (input, echo) in [
        (r#"val lines = sc.text_file("app.log")"#, "lines: RDD[String]"),
        (r#"val errors = lines.filter(_.starts_with("ERROR")).persist()"#, "errors: RDD[String]"),
        ("errors.count()", "res0: Int = 3"),
        (r#"val word = "HDFS""#, "word: String = HDFS"),
        (
            r"errors.filter(_.contains(word)).map(_.split('\t')(3)).collect()",
            "res1: Array[String] = Array(09:01, 09:03)",
        ),
    ] {
        assert_eq!(terminal.enter(input), echo);
    }
    terminal.press(CTRL_D);
    assert_eq!(terminal.exit_status(), 0);
}

#[test]
fn an_unfinished_input_goes_on() {
    let sandbox = Sandbox::new();
    let mut terminal = Terminal::open(&sandbox);
    terminal.press("def twice(n: Int): Int = {\n");
    terminal.wait_for("unfinished");
    terminal.press("  n * 2\n}\n");
    assert_eq!(terminal.next_prompt(), "rdd> def twice(n: Int): Int = {\n  n * 2\n}\ndef twice(n: Int): Int");
    assert_eq!(terminal.enter("val n =\n  twice(21)"), "n: Int = 42");
}

#[test]
fn a_pasted_chain_is_one_input_and_one_history_entry() {
    let sandbox = Sandbox::new();
    let mut terminal = Terminal::open(&sandbox);
    let chain = "val evens = sc.parallelize(1 to 10)\n  .filter(_ % 2 == 0)\n  .count()";
    assert_eq!(terminal.paste(chain), "evens: Int = 5");
    terminal.press(&format!("{UP}\n"));
    assert_eq!(terminal.next_prompt(), format!("rdd> {chain}\nevens: Int = 5"));
}

#[test]
fn a_leading_dot_applies_to_the_last_result() {
    let sandbox = Sandbox::new();
    let mut terminal = Terminal::open(&sandbox);
    terminal.enter("val numbers = sc.parallelize(1 to 10)");
    assert_eq!(terminal.enter("  .filter(_ > 7)"), "res0: RDD[Int]");
    assert_eq!(terminal.enter(".count()"), "res1: Int = 3");
    terminal.enter(r#"val `two words` = "abc""#);
    assert_eq!(terminal.enter(".length"), "res2: Int = 3");
}

#[test]
fn lines_sent_at_once_all_run() {
    let sandbox = Sandbox::new();
    let mut terminal = Terminal::open(&sandbox);
    terminal.press("val a = 20\nval b = a + 1\nb * 2\n");
    terminal.wait_for("res0: Int = 42");
}

#[test]
fn history_outlives_the_session_and_is_private() {
    let sandbox = Sandbox::new();
    let mut first = Terminal::open(&sandbox);
    first.enter("6 * 7");
    drop(first);
    let mut second = Terminal::open(&sandbox);
    second.press(&format!("{UP}\n"));
    assert_eq!(second.next_prompt(), "rdd> 6 * 7\nres0: Int = 42");
    let file = fs::metadata(sandbox.path(".local/state/rddsh/history")).unwrap();
    assert_eq!(file.permissions().mode() & 0o777, 0o600);
}

#[test]
fn history_can_be_moved_and_cannot_end_the_session() {
    let sandbox = Sandbox::new();
    let open = |history| {
        let mut command = sandbox.command(&[]);
        command.env("RDDSH_HISTORY", history);
        Terminal::open_with(command)
    };
    open("kept").enter("1 + 1");
    assert_mentions(&fs::read_to_string(sandbox.path("kept")).unwrap(), &["1 + 1"]);
    let mut terminal = open("kept/in/a/file");
    assert_mentions(&terminal.enter("1"), &["history will not be saved", "res0: Int = 1"]);
    assert_eq!(terminal.enter("2"), "res1: Int = 2");
}

#[test]
fn errors_lose_no_binding_and_no_cached_partition() {
    let sandbox = Sandbox::new();
    sandbox.write("app.log", LOG);
    let mut terminal = Terminal::open(&sandbox);
    terminal.enter(r#"val lines = sc.text_file("app.log").persist()"#);
    assert_eq!(terminal.enter("lines.count()"), "res0: Int = 4");
    fs::remove_file(sandbox.path("app.log")).unwrap();
    assert_mentions(&terminal.enter("lines.cuont()"), &["cuont", "`count`"]);
    assert_mentions(&terminal.enter("val lines = Seq(1, 2)(5)"), &["Seq(1, 2)(5)"]);
    assert_mentions(&terminal.enter("lines.map(_.to_int).collect()"), &["_.to_int", "record"]);
    assert_eq!(terminal.enter("val n = lines.count()"), "n: Int = 4");
}

#[test]
fn ctrl_c_clears_the_line() {
    let sandbox = Sandbox::new();
    let mut terminal = Terminal::open(&sandbox);
    terminal.press(&format!("val x = (1 +\n2{CTRL_C}"));
    terminal.next_prompt();
    assert_eq!(terminal.enter("3"), "res0: Int = 3");
}

#[test]
fn ctrl_c_stops_the_driver_and_the_input_binds_nothing() {
    let sandbox = Sandbox::new();
    let mut terminal = Terminal::open(&sandbox);
    terminal.enter("val x = 1");
    terminal.press("val x = 2; println(\"started\"); while (true) {}\n");
    terminal.wait_for("started");
    terminal.press(CTRL_C);
    assert!(terminal.next_prompt().ends_with("\nstarted\ninterrupted"));
    assert_eq!(terminal.enter("val y = x"), "y: Int = 1");
}

#[test]
fn ctrl_c_ends_a_sleep_and_exit_ends_the_session() {
    let sandbox = Sandbox::new();
    let mut terminal = Terminal::open(&sandbox);
    terminal.press("println(\"ASLEEP\".to_lower_case); Thread.sleep(Long.MaxValue)\n");
    terminal.wait_for("asleep");
    terminal.press(CTRL_C);
    assert!(terminal.next_prompt().ends_with("interrupted"));
    terminal.press("sys.exit(3)\n");
    assert_eq!(terminal.exit_status(), 3);
}

#[test]
fn a_long_job_shows_progress_and_ctrl_c_frees_its_cores() {
    let sandbox = Sandbox::new();
    let mut terminal = Terminal::open(&sandbox);
    terminal.enter("val numbers = sc.parallelize(1 to 4, 4)");
    let job = "numbers.map { n => while (n > 2) {}; n }.count()";
    terminal.press(&format!("{job}\n"));
    terminal.wait_for("[===============>              ] 2/4 tasks");
    terminal.press(CTRL_C);
    assert_eq!(terminal.next_prompt(), format!("rdd> {job}\ninterrupted"));
    assert_eq!(terminal.enter("val n = numbers.count()"), "n: Int = 4");
}

#[test]
fn collections_are_tables() {
    let sandbox = Sandbox::new();
    let mut terminal = Terminal::open(&sandbox);
    terminal.enter("case class Host(name: String, errors: Int)");
    let table = "\
hosts: Seq[Host] =
┌──────┬────────┐
│ name │ errors │
╞══════╪════════╡
│ web1 │      7 │
│ db   │   1024 │
└──────┴────────┘";
    assert_eq!(terminal.enter(r#"val hosts = Seq(Host("web1", 7), Host("db", 1024))"#), table);

    let large = terminal.enter(r#"sc.parallelize(1 to 5000).map(n => (n, (1 to 60).mk_string(" "))).collect()"#);
    assert!(large.ends_with(" of 5000 rows"), "{large}");
    assert!(large.lines().filter(|row| row.starts_with('│')).all(|row| row.ends_with('│')), "{large}");
}

#[test]
fn a_log_line_cannot_drive_the_terminal() {
    let sandbox = Sandbox::new();
    sandbox.write("app.log", "a\x1b[2Jb\n");
    let mut terminal = Terminal::open(&sandbox);
    terminal.enter(r#"val lines = sc.text_file("app.log")"#);
    for input in ["lines.first()", "lines.collect()", "lines.map((_, 1)).collect()", "lines.map(_.to_int).collect()"] {
        assert_mentions(&terminal.enter(input), &[r"a\u001b[2Jb"]);
    }
    assert!(terminal.screen().contents().starts_with("rdd> val lines"), "the screen was never cleared");
}

#[test]
fn the_prompt_does_not_erase_an_unended_line() {
    let sandbox = Sandbox::new();
    assert_eq!(Terminal::open(&sandbox).enter(r#"print("no newline")"#), "no newline");
}

#[test]
fn errors_are_coloured_unless_no_color_is_set() {
    let sandbox = Sandbox::new();
    for (no_color, expected) in [("", true), ("1", false)] {
        let mut command = sandbox.command(&[]);
        command.env("NO_COLOR", no_color);
        let mut terminal = Terminal::open_with(command);
        terminal.enter("missing");
        let mut first_row_of_error = (0..COLUMNS).filter_map(|column| terminal.screen().cell(1, column));
        assert_eq!(first_row_of_error.any(|cell| cell.fgcolor() != vt100::Color::Default), expected);
    }
}

#[test]
fn commands() {
    let sandbox = Sandbox::new();
    sandbox.write("my setup.rdd", "val limit = 3\nprintln(\"loaded\")\n");
    let mut terminal = Terminal::open(&sandbox);
    assert_mentions(&terminal.enter(":help"), &[":load FILE", ":quit"]);
    assert_eq!(terminal.enter(":load my setup.rdd"), "loaded\nlimit: Int = 3");
    assert_mentions(&terminal.enter(":load gone.rdd"), &["cannot read the script gone.rdd"]);
    assert_mentions(&terminal.enter(":laod x"), &["unknown command `:laod`", "did you mean `:load`?"]);
    assert_eq!(terminal.enter("val next = limit + 1"), "next: Int = 4");
    terminal.press(":quit\n");
    assert_eq!(terminal.exit_status(), 0);
}

#[test]
fn types_and_bindings_are_shown_without_running_anything() {
    let sandbox = Sandbox::new();
    let mut terminal = Terminal::open(&sandbox);
    assert_eq!(terminal.enter(":vars"), "nothing is defined yet");
    terminal.enter(r#"val n = 1; def twice(n: Int) = n * 2; var n = "one"; val lines = sc.text_file("gone.log")"#);
    assert_eq!(terminal.enter(":type .map(l => (text = l, size = l.length)).first()"), "(text: String, size: Int)");
    assert_mentions(&terminal.enter(":t lines.cuont()"), &["did you mean `count`?"]);
    assert_eq!(terminal.enter(":vars"), "def twice(n: Int): Int\nn: String\nlines: RDD[String]");
    assert_eq!(terminal.enter(":help twice"), "def twice(n: Int): Int");
}

#[test]
fn a_saved_session_runs_as_a_script() {
    let sandbox = Sandbox::new();
    sandbox.write(".config/rddsh/init.rdd", "def bonus = 100\n");
    let mut terminal = Terminal::open(&sandbox);
    for input in ["def f(n: Int) = n", "def f(n: Int) = n * 2", "(1 to 4).map(f)", "broken", "1 / 0", ".sum", "7"] {
        terminal.enter(input);
    }
    assert_eq!(terminal.enter("{ println(res1 + bonus) }"), "120");
    assert_eq!(terminal.enter(":save session.rdd"), "saved 7 inputs to session.rdd");
    assert_mentions(&terminal.enter(":save session.rdd"), &["it already exists"]);
    sandbox.run(&["session.rdd"]).assert_prints("120\n");
    assert_mentions(&fs::read_to_string(sandbox.path("session.rdd")).unwrap(), &["\nval res1 = res0.sum\n7\n"]);
}

#[test]
fn a_broken_start_up_file_is_reported_and_the_prompt_goes_on() {
    let sandbox = Sandbox::new();
    sandbox.write(".config/rddsh/init.rdd", "val a = missing\n");
    let mut terminal = Terminal::open(&sandbox);
    assert_mentions(&terminal.screen().contents(), &["`missing` is not defined", "init.rdd:1:9"]);
    assert_eq!(terminal.enter("1"), "res0: Int = 1");
    sandbox.eval("1").assert_prints("1\n");
}

#[test]
fn a_long_job_says_how_much_came_from_the_cache() {
    let sandbox = Sandbox::new();
    let mut terminal = Terminal::open(&sandbox);
    terminal.enter("val numbers = sc.parallelize(1 to 4, 4).cache(); numbers.first()");
    terminal.press("numbers.foreach(n => if (n == 1) Thread.sleep(500))\n");
    assert_mentions(&terminal.next_prompt(), &["\ntook ", " s; 1 of 4 partitions came from the cache"]);
}

#[test]
fn history_can_be_searched() {
    let sandbox = Sandbox::new();
    let mut terminal = Terminal::open(&sandbox);
    terminal.enter("600 + 6");
    terminal.enter("1");
    terminal.press("\x12600\n");
    terminal.wait_for("res2: Int = 606");
}

#[test]
fn inputs_are_coloured_unless_no_color_is_set() {
    let sandbox = Sandbox::new();
    for (no_color, expected) in [("", 4), ("1", 1)] {
        let mut command = sandbox.command(&[]);
        command.env("NO_COLOR", no_color);
        let mut terminal = Terminal::open_with(command);
        terminal.enter(r#"val s = "a" * 2"#);
        let mut colours: Vec<_> =
            [5, 9, 14, 19].map(|column| terminal.screen().cell(0, column).unwrap().fgcolor()).into();
        colours.dedup();
        assert_eq!(colours.len(), expected);
    }
}
