//! What a closure takes to the workers.

mod support;

use std::sync::Arc;

use rddsh_lang::*;
use support::{Recorder, on_large_stack};

struct Shipped {
    code: Arc<Code>,
    captures: Batch,
}

/// The closures that these lines ship, each typed at the prompt.
fn shipped_by(lines: &'static [&'static str]) -> Vec<Shipped> {
    on_large_stack(move || {
        let recorder = Recorder::default();
        let mut session = Session::new(Box::new(recorder.clone()), Interrupt::default(), &[], Optimization::On);
        for line in lines {
            session.run("line", line, Mode::Script).unwrap();
        }
        recorder.0.take().into_iter().map(|ShippedClosure { code, captures, .. }| Shipped { code, captures }).collect()
    })
}

fn bytes(closure: &Shipped) -> &[u8] {
    bytemuck::cast_slice(&closure.captures)
}

fn captures(closure: &Shipped, text: &str) -> bool {
    memchr::memmem::find(bytes(closure), text.as_bytes()).is_some()
}

#[test]
fn a_closure_ships_the_binding_it_uses_and_not_a_large_one_from_the_same_line() {
    let shipped = shipped_by(&[
        r#"val (word, large) = ("needle", Array.fill(1000000)(7)); val other = "haystack""#,
        r#"val lines = sc.text_file("app.log")"#,
        "lines.filter(_.contains(word))",
        "lines.filter(_.length > large(0))",
    ]);
    assert!(captures(&shipped[0], "needle") && !captures(&shipped[0], "haystack"));
    assert!(bytes(&shipped[0]).len() < 500, "{} bytes", bytes(&shipped[0]).len());
    assert!(bytes(&shipped[1]).len() > 8_000_000 && !captures(&shipped[1], "needle"));
}

#[test]
fn a_closure_reaches_bindings_through_defs_and_methods() {
    let shipped = shipped_by(&[
        r#"val unit = "parsec"; val unused = "haystack""#,
        "case class Length(n: Int) { override def toString = n + unit; def other = unused }",
        "def describe(line: String) = Seq(Length(line.length)).mk_string",
        r#"sc.text_file("app.log").map(describe)"#,
    ]);
    assert!(captures(&shipped[0], "parsec") && !captures(&shipped[0], "haystack"));
}

#[test]
fn the_rounds_of_a_loop_share_their_code_and_capture_their_own_values() {
    let shipped = shipped_by(&[
        r#"val lines = sc.text_file("app.log"); var word = "first""#,
        r#"for (_ <- 1 to 2) { lines.filter(_.contains(word)); word = "second" }"#,
    ]);
    assert!(Arc::ptr_eq(&shipped[0].code, &shipped[1].code));
    assert!(captures(&shipped[0], "first") && captures(&shipped[1], "second"));
}

#[test]
fn shipped_code_has_a_text_form_and_is_checked_against_its_captures() {
    let shipped = shipped_by(&[r#"val n = 1; sc.text_file("a").filter(_.ends_with("!")).map(_.length + n)"#]);
    assert!(shipped[0].code.to_string().contains(r#"Builtin("String.ends_with", None)"#), "{}", shipped[0].code);
    let program = Program::load((*shipped[0].code).clone()).unwrap();
    assert!(LoadedClosure::load(&program, &shipped[0].captures).is_ok());
    assert!(LoadedClosure::load(&program, &shipped[1].captures).is_err());
    for length in 0..shipped[0].captures.len() {
        assert!(LoadedClosure::load(&program, &shipped[0].captures[..length].into()).is_err());
    }
}

#[test]
fn a_closure_ships_only_the_environment_variables_that_it_names() {
    // Cargo sets both for a test.
    let (name, folder) = (env!("CARGO_PKG_NAME"), env!("CARGO_MANIFEST_DIR"));
    let shipped = shipped_by(&[
        r#"val lines = sc.text_file("app.log"); def name = sys.env.get("CARGO_PKG_NAME")"#,
        r#"lines.map(_ + sys.env("CARGO_PKG_NAME"))"#,
        r#"lines.map(line => sys.env.getOrElse("CARGO_PKG_NAME", line) + sys.env.contains("UNSET"))"#,
        r#"lines.map(_ + System.getenv("CARGO_PKG_NAME"))"#,
        "lines.map(_ + name)",
    ]);
    assert_eq!(
        Vec::from_iter(shipped.iter().map(|closure| (captures(closure, name), captures(closure, folder)))),
        [(true, false); 4]
    );
}

#[test]
fn a_closure_that_computes_a_name_or_uses_the_whole_environment_ships_none_of_it() {
    let shipped = shipped_by(&[
        r#"val lines = sc.text_file("app.log"); def setting(name: String) = sys.env.get(name)"#,
        "lines.map(setting)",
        "lines.map(line => System.getenv(line))",
        "lines.map(_ + sys.env.size)",
    ]);
    assert_eq!(Vec::from_iter(shipped.iter().map(|closure| captures(closure, env!("CARGO_MANIFEST_DIR")))), [false; 3]);
}
