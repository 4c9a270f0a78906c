//! `sc.text_file`, from a script or the prompt. The rules for paths and splits have unit tests in `worker`.

use std::{fs, process::Command};

use crate::{
    support::{Sandbox, assert_mentions, data},
    terminal::Terminal,
};

const SHOW_LOG: &str = r#"sc.text_file("app.log", 3).collect().mk_string("|")"#;

/// Each was written by the format's own tool, as two members that meet in the middle of a line.
fn compressed_files() -> [Vec<u8>; 5] {
    ["gz", "bz2", "xz", "zst", "lz4"].map(|format| fs::read(data(&format!("compressed/two-members.{format}"))).unwrap())
}

#[test]
fn compression_is_recognized_by_content() {
    let sandbox = Sandbox::new();
    for content in compressed_files() {
        sandbox.write("app.log", content);
        sandbox.eval(SHOW_LOG).assert_prints("INFO start|ERROR disk full|INFO stop\n");
    }
}

#[test]
fn a_file_that_is_cut_short_gives_no_answer() {
    let sandbox = Sandbox::new();
    for content in compressed_files() {
        sandbox.write("app.log", &content[..content.len() - 3]);
        let outcome = sandbox.eval(SHOW_LOG);
        outcome.assert_fails(1, &["cannot decompress app.log"]);
        assert_eq!(outcome.stdout, "");
    }
}

#[test]
fn archives_and_pipes_are_refused() {
    let sandbox = Sandbox::new();
    for (archive, message) in [("zip", "app.log holds a zip archive"), ("tar.gz", "app.log holds a tar archive")] {
        fs::copy(data(&format!("compressed/archive.{archive}")), sandbox.path("app.log")).unwrap();
        sandbox.eval(SHOW_LOG).assert_fails(1, &[message]);
    }
    assert!(Command::new("mkfifo").arg(sandbox.path("pipe")).status().unwrap().success());
    sandbox.eval(r#"sc.text_file("pipe").count()"#).assert_fails(1, &["pipe is a pipe"]);
}

#[test]
fn marks_endings_and_invalid_bytes() {
    let sandbox = Sandbox::new();
    sandbox.write("app.log", b"\xef\xbb\xbfone\r\ntwo\rcaf\xe9\n\nlast");
    sandbox.eval(SHOW_LOG).assert_prints("one|two|caf\u{fffd}||last\n");
}

#[test]
fn a_failure_shows_its_file_and_line() {
    let sandbox = Sandbox::new();
    sandbox.write("logs/a.log", "1\n2\n");
    // The bad line is in a later block of a later split.
    sandbox.write("logs/b.log", format!("{}oops\r\n3\r\n", "12345\r\n".repeat(100_000)));
    let outcome = sandbox.eval(r#"sc.text_file("logs", 3).filter(_ != "2").map(_.to_int).reduce(_ + _)"#);
    outcome.assert_fails(1, &["_.to_int", "logs/b.log:100001", "oops"]);
}

#[test]
fn an_rdd_ignores_what_is_appended_after_its_first_use() {
    let sandbox = Sandbox::new();
    let mut terminal = Terminal::open(&sandbox);
    terminal.enter(r#"val lines = sc.text_file("app.log")"#);
    sandbox.write("app.log", "line\n".repeat(100));
    assert_eq!(terminal.enter("lines.count()"), "res0: Int = 100");
    sandbox.write("app.log", "line\n".repeat(200));
    assert_eq!(terminal.enter("lines.count()"), "res1: Int = 100");
    assert_eq!(terminal.enter(r#"sc.text_file("app.log").count()"#), "res2: Int = 200");
}

#[test]
fn a_replaced_file_is_never_mixed_with_cached_partitions() {
    let sandbox = Sandbox::new();
    sandbox.write("app.log", "old\n".repeat(100));
    let mut terminal = Terminal::open(&sandbox);
    terminal.enter(r#"val lines = sc.text_file("app.log", 4).persist()"#);
    assert_eq!(terminal.enter("val first = lines.first()"), "first: String = old");
    fs::rename(sandbox.path("app.log"), sandbox.path("app.log.1")).unwrap();
    sandbox.write("app.log", "new\n".repeat(100));
    assert_mentions(&terminal.enter("lines.count()"), &["app.log has been rewritten or replaced", "sc.text_file"]);
    assert_eq!(terminal.enter(r#"val first = sc.text_file("app.log").first()"#), "first: String = new");
}

#[test]
fn no_error_repeats_the_credentials_in_a_url() {
    let sandbox = Sandbox::new();
    for path in ["s3n://KEY:hunter2@logs/a", "s3://KEY:hunter2@logs/{a", "a,,gs://KEY:hunter2/x@logs/a"] {
        for code in [r#"sc.text_file(sys.env("URL")).count()"#, r#"sc.range(0, 1).save_as_text_file(sys.env("URL"))"#] {
            let output = sandbox.command(&["-e", code]).env("URL", path).output().unwrap();
            let message = String::from_utf8_lossy(&output.stderr);
            assert!(message.contains("://…") && !message.contains("hunter2"), "{message}");
        }
    }
}
