//! `sc.stdin`, and following it with `--every`.

use std::{fs, process::Stdio};

use crate::{
    support::{Process, Sandbox, data},
    terminal::{CTRL_C, Terminal},
};

#[test]
fn it_can_be_read_again_and_leaves_no_file() {
    let input: String = (1..=50_000).map(|n| format!("{n}\r\n")).collect();
    for flags in [["--cores", "2"], ["--master", "local-cluster[2]"]] {
        let sandbox = Sandbox::new();
        let code = r#"(sc.stdin.count(), sc.stdin.map(_.to_int).reduce(_ + _), sc.text_file("-", 7).first())"#;
        let mut command = sandbox.command(&[flags[0], flags[1], "-e", code]);
        let process = Process::spawn(command.env("TMPDIR", sandbox.path("")).stdout(Stdio::piped()));
        process.with_input(&input).finish().assert_prints("(50000,1250025000,1)\n");
        assert_eq!(fs::read_dir(sandbox.path("")).unwrap().count(), 0);
    }
}

#[test]
fn it_is_read_like_a_file() {
    let sandbox = Sandbox::new();
    let path = data("compressed/two-members.gz");
    let expected = sandbox.eval(&format!("sc.text_file({path:?}).collect()")).stdout;
    sandbox.spawn(&["-e", "sc.stdin.collect()"]).with_input(fs::read(path).unwrap()).finish().assert_prints(&expected);
    sandbox.spawn(&["-e", "sc.stdin.map(_.to_int).sum()"]).with_input("1\nx\n").finish().assert_fails(1, &["stdin:2"]);
}

#[test]
fn it_is_refused_when_it_is_the_script_or_the_terminal() {
    let sandbox = Sandbox::new();
    sandbox.spawn(&[]).with_input("sc.stdin.count()").finish().assert_fails(1, &["standard input holds the script"]);
    assert!(Terminal::open(&sandbox).enter("sc.stdin.count()").contains("standard input is the terminal"));
}

#[test]
fn ctrl_c_ends_the_wait_for_it() {
    let sandbox = Sandbox::new();
    let mut process = sandbox.spawn(&["-e", r#"sc.parallelize(Seq("waiting")).foreach(println); sc.stdin.count()"#]);
    assert_eq!(process.head(), "waiting");
    process.interrupt();
    process.finish().assert_fails(130, &["interrupted"]);
}

#[test]
fn following_reruns_on_whole_lines_and_outlives_a_failed_round() {
    let sandbox = Sandbox::new();
    let mut process = sandbox.spawn(&[
        "--every",
        "20ms",
        "--format",
        "jsonl",
        "-e",
        r#"println("round"); sc.stdin.map(_.to_int).reduce(_ + _)"#,
    ]);
    let mut next_line = process.follow();
    let mut next_sum = || std::iter::repeat_with(&mut next_line).find(|line| line != "round").unwrap();
    process.send("1\n2");
    assert_eq!(next_sum(), "1");
    process.send("0\n300");
    assert_eq!(next_sum(), "21");
    assert_eq!(process.finish().status, Some(0));
    assert_eq!(next_sum(), "321");

    let mut process = sandbox.spawn(&["--every", "20ms", "-e", r#"println("round"); sc.stdin.first()"#]);
    let mut next_line = process.follow();
    assert_eq!(next_line(), "round");
    process.send("late\n");
    while next_line() != " late" {}
    process.finish().assert_fails(0, &["the RDD is empty"]);
}

#[test]
fn a_window_forgets_old_lines() {
    let sandbox = Sandbox::new();
    let code = "sc.stdin.collect().mk_string";
    let mut process = sandbox.spawn(&["--every", "20ms", "--window", "400ms", "--format", "jsonl", "-e", code]);
    let mut next_line = process.follow();
    for line in ["old", "new"] {
        process.send(&format!("{line}\n"));
        while next_line() != format!("\"{line}\"") {}
        assert_eq!(next_line(), "\"\"");
    }
}

#[test]
fn on_a_terminal_each_round_replaces_the_last() {
    let sandbox = Sandbox::new();
    sandbox.write("logs/a.log", "one\n");
    let mut terminal = Terminal::spawn(sandbox.command(&["--every", "20ms", "-e", r#"sc.text_file("logs")"#]));
    terminal.wait_for_screen(" one");
    sandbox.write("logs/b.log", "two\n");
    terminal.wait_for_screen(" one\n two");
    terminal.press(CTRL_C);
    assert_eq!(terminal.exit_status(), 130);
}
