//! What Tab does at the prompt.

use crate::{
    support::{Sandbox, assert_mentions},
    terminal::{CTRL_C, Terminal},
};

/// Types the first text of each case and Tab, and expects that to add the second.
#[track_caller]
fn assert_completes(terminal: &mut Terminal, cases: &[(&str, &str)]) {
    for (typed, inserted) in cases {
        terminal.press(&format!("{typed}\t"));
        terminal.wait_for_row(&format!("rdd> {typed}{inserted}"));
        terminal.press(CTRL_C);
        terminal.next_prompt();
    }
}

#[test]
fn names_and_members_complete_by_type_even_in_unfinished_code() {
    let sandbox = Sandbox::new();
    let mut terminal = Terminal::open(&sandbox);
    terminal.enter("case class Request(path: String, millis: Int); def pair(a: Int, b: Int) = a");
    terminal.enter(r#"val requests = sc.parallelize(Seq(Request("/", 3)))"#);
    assert_completes(
        &mut terminal,
        &[
            ("reques", "ts"),
            ("requests.zip_with_i", "ndex"),
            (".zip_with_i", "ndex"),
            ("requests.filter(_.mi", "llis"),
            ("requests.filter(_.path.to_upp", "er_case"),
            ("requests.map(r => (route = r.path, n = 1)).filter(_.ro", "ute"),
            ("requests.map { request => s\"${request.pa", "th"),
            ("requests.map(r => pair(r.mi", "llis"),
            ("requests.map(r => if (r.mi", "llis"),
            ("requests.collect { case row if row.mi", "llis"),
            ("for (one <- requests.coll", "ect"),
            ("val local_name = 1; local_n", "ame"),
            ("math.sq", "rt"),
            ("val r: Requ", "est"),
            (":va", "rs"),
            (":type requests.first().mi", "llis"),
            (":help String.to_upp", "er_case"),
        ],
    );
    assert_mentions(&terminal.enter("local_name"), &["is not defined"]);
    terminal.press("requests.filter(_.\t");
    terminal.wait_for("millis  path");
}

#[test]
fn paths_complete_in_strings_and_cannot_drive_the_terminal() {
    let sandbox = Sandbox::new();
    for name in ["logs/app.log", "logs/.hidden", "my \"own\"/x.log", "odd/a\x1b[2J.log", "setup.rdd"] {
        sandbox.write(name, "");
    }
    assert_completes(
        &mut Terminal::open(&sandbox),
        &[
            ("sc.text_file(\"lo", "gs/"),
            ("sc.text_file(\"setup.rdd,logs/", "app.log"),
            ("sc.text_file(\"my", r#" \"own\"/"#),
            (r#"sc.text_file("my \"own\"/"#, "x.log"),
            ("sc.text_file(\"odd/", r"a\u001b[2J.log"),
            (":load set", "up.rdd"),
        ],
    );
}
