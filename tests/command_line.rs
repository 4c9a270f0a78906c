//! Options, scripts, the standard streams and the exit status.

use std::process::Stdio;

use crate::{
    support::{Process, Sandbox, assert_mentions},
    terminal::Terminal,
};

/// A job that ends only when it is cancelled.
const ENDLESS_JOB: &str = "sc.parallelize(1 to 2, 2).map { n => while (true) {}; n }.count()";

#[test]
fn code_prints_its_final_value() {
    let sandbox = Sandbox::new();
    sandbox.eval("val n = 4; sc.parallelize(1 to n).map(_ * 2).reduce(_ + _)").assert_prints("20\n");
    sandbox.eval("-1 + 3").assert_prints("2\n");
    sandbox.eval(r#"println("only this")"#).assert_prints("only this\n");
    sandbox.eval("").assert_prints("");
}

#[test]
fn a_final_value_is_exact_in_a_pipe_and_escaped_on_a_terminal() {
    let sandbox = Sandbox::new();
    let code = r#""a\u001b[2Jb\nc""#;
    sandbox.eval(code).assert_prints("a\x1b[2Jb\nc\n");
    let mut terminal = Terminal::spawn(sandbox.command(&["-e", code]));
    assert_eq!(terminal.exit_status(), 0);
    assert_eq!(terminal.screen().contents(), "a\\u001b[2Jb\nc");
}

#[test]
fn a_script_gets_its_arguments_and_prints_only_what_it_asks_to() {
    let sandbox = Sandbox::new();
    sandbox.write("job.rdd", "\u{feff}val all = args.mk_string(\"|\")\r\nprintln(all)\r\n42\r\n");
    sandbox.run(&["--memory", "512m", "job.rdd", "a b", "--cores", "-e"]).assert_prints("a b|--cores|-e\n");
}

#[test]
fn standard_input_is_a_script() {
    let sandbox = Sandbox::new();
    let script = "val n = sc.parallelize(1 to 5)\n  .count()\nprintln(n + args.length)\nn\n";
    sandbox.spawn(&[]).with_input(script).finish().assert_prints("5\n");
    sandbox.spawn(&["-", "x", "y"]).with_input(script).finish().assert_prints("7\n");
}

#[test]
fn a_script_ends_with_the_status_that_it_asks_for() {
    let sandbox = Sandbox::new();
    sandbox.eval(r#"println("before"); sys.exit(); println("after")"#).assert_prints("before\n");
    sandbox.eval("try sys.exit(3) catch { case _: Throwable => () }").assert_fails(3, &[]);
    sandbox.eval("sc.parallelize(1 to 2).foreach(n => System.exit(0))").assert_fails(1, &["only on the driver"]);
}

#[test]
fn a_script_can_say_why_it_fails() {
    let code = r#"Console.err.println("no input"); new Exception("no disk").print_stack_trace(); sys.exit(2)"#;
    Sandbox::new().eval(code).assert_fails(2, &["no input\njava.lang.Exception: no disk\n"]);
}

#[test]
fn tasks_see_the_environment() {
    let code =
        r#"sc.parallelize(1 to 2).map(n => sys.env("GREETING") + n + sys.env("GREET" + "ING".take(n + 2))).collect()"#;
    let sandbox = Sandbox::new();
    let mut command = sandbox.command(&["-e", code]);
    command.env("GREETING", "héllo").stdout(Stdio::piped());
    Process::spawn(&mut command).finish().assert_prints("Array(héllo1héllo, héllo2héllo)\n");
}

#[test]
fn cores_set_the_default_parallelism() {
    Sandbox::new().run(&["--cores", "3", "-e", "sc.default_parallelism"]).assert_prints("3\n");
}

#[test]
fn a_script_is_checked_whole_before_it_runs() {
    let sandbox = Sandbox::new();
    sandbox.write("job.rdd", "println(1)\nprintln(missing)\n");
    let outcome = sandbox.run(&["job.rdd"]);
    outcome.assert_fails(1, &["job.rdd:2:9", "missing"]);
    assert_eq!(outcome.stdout, "");
    assert!(!outcome.stderr.contains('\x1b'), "a pipe gets no colour");
}

#[test]
fn a_failure_keeps_what_was_printed_before_it() {
    let outcome = Sandbox::new().eval(r#"println("before"); println("x".to_int); println("after")"#);
    outcome.assert_fails(1, &[r#""x".to_int"#]);
    assert_eq!(outcome.stdout, "before\n");
}

#[test]
fn bad_usage_has_status_2() {
    let sandbox = Sandbox::new();
    sandbox.write("latin1.rdd", b"1\n\"caf\xe9\"\n");
    for (args, message) in [
        (&["--colour"][..], "unexpected argument '--colour'"),
        (&["--cores", "0"], "invalid value '0' for '--cores <N>'"),
        (&["--memory", "8"], "such as 512m or 8g"),
        (&["--format", "xml"], "possible values: table, csv, jsonl"),
        (&["--every", "2", "-e", "1"], "such as 2s or 10m"),
        (&["--every", "2s"], "needs -e CODE or a script"),
        (&["--window", "2s", "-e", "1"], "--every <TIME>"),
        (&["job.rdd"], "cannot read the script job.rdd: No such file"),
        (&["."], "cannot read the script .: Is a directory"),
        (&["latin1.rdd"], "line 2 is not UTF-8"),
        (&["/dev/zero"], "larger than the limit of 16 MiB"),
    ] {
        sandbox.run(args).assert_fails(2, &[message]);
    }
}

#[test]
fn a_closed_pipe_ends_a_script_quietly_even_inside_try() {
    let sandbox = Sandbox::new();
    let mut process = sandbox.spawn(&["-e", r#"while (true) { try { println("y") } catch { case _: Throwable => } }"#]);
    assert_eq!(process.head(), "y");
    process.finish().assert_prints("");
}

#[test]
#[cfg(target_os = "linux")]
fn output_that_cannot_be_written_is_a_failure() {
    let sandbox = Sandbox::new();
    let full_disk = std::fs::File::options().write(true).open("/dev/full").unwrap();
    let outcome = Process::spawn(sandbox.command(&["-e", "println(1)"]).stdout(full_disk)).finish();
    outcome.assert_fails(1, &["cannot write to standard output: No space left"]);
}

#[test]
fn output_is_flushed_during_a_job_and_ctrl_c_gives_status_130() {
    let sandbox = Sandbox::new();
    let mut process = sandbox.spawn(&["-e", &format!(r#"println("started"); {ENDLESS_JOB}"#)]);
    assert_eq!(process.head(), "started");
    process.interrupt();
    let outcome = process.finish();
    assert_eq!((outcome.status, outcome.stderr.as_str()), (Some(130), "interrupted\n"));
}

#[test]
fn code_gets_arguments_too() {
    Sandbox::new().run(&["-e", "args.mk_string(\"|\")", "master", "--cores"]).assert_prints("master|--cores\n");
}

#[test]
fn the_binary_writes_its_man_page_and_completions() {
    let sandbox = Sandbox::new();
    assert_mentions(&sandbox.run(&["--man-page"]).stdout, &[".TH rddsh 1", r"\-\-every"]);
    for shell in ["bash", "zsh", "fish"] {
        assert_mentions(&sandbox.run(&["--completions", shell]).stdout, &["jsonl", "worker"]);
    }
}

#[test]
fn slurm_needs_an_allocation() {
    let sandbox = Sandbox::new();
    let mut command = sandbox.command(&["--master", "slurm", "-e", "1"]);
    Process::spawn(command.env_remove("SLURM_JOB_ID")).finish().assert_fails(1, &["under salloc or sbatch"]);
}
