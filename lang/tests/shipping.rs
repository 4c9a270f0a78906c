//! What a closure takes to the workers.

use std::{cell::RefCell, rc::Rc, sync::Arc, thread};

use rddsh_lang::{source::Source, *};

/// Keeps the step of each narrow RDD, and runs nothing.
#[derive(Clone, Default)]
struct Recorder(Rc<RefCell<Vec<ShippedClosure>>>);

impl Driver for Recorder {
    fn define(&mut self, how: Derivation, _: RecordCodec, _: Option<u64>) -> Result<RddHandle, Fault> {
        if let Derivation::Narrow { step, .. } = how {
            self.0.borrow_mut().push(step);
        }
        Ok(Rc::new(()))
    }

    fn default_parallelism(&self) -> usize {
        2
    }

    fn id(&self, _: &RddHandle) -> u64 {
        0
    }

    fn partitioner(&self, _: &RddHandle) -> Option<u64> {
        None
    }

    fn set_persisted(&mut self, _: &RddHandle, _: bool) {}

    fn print(&mut self, _: &str) -> Result<(), Fault> {
        Err(refusal())
    }

    fn read_script(&mut self, _: &str, _: &str) -> Result<Source, Fault> {
        Err(refusal())
    }

    fn partitions(&mut self, _: &RddHandle) -> Result<usize, Fault> {
        Err(refusal())
    }

    fn collect(&mut self, _: &RddHandle, _: &[usize]) -> Result<JobOutput, Fault> {
        Err(refusal())
    }

    fn save_text(&mut self, _: &RddHandle, _: ShippedClosure, _: &str) -> Result<JobOutput, Fault> {
        Err(refusal())
    }
}

fn refusal() -> Fault {
    Fault::fatal("defining an RDD should not need this")
}

/// The closures that these lines ship, each typed at the prompt.
fn shipped_by(lines: &'static [&'static str]) -> Vec<ShippedClosure> {
    let run = move || {
        let recorder = Recorder::default();
        let mut session = Session::new(Box::new(recorder.clone()), Interrupt::default(), &[], Optimization::On);
        for line in lines {
            session.run("line", line, Mode::Script).unwrap();
        }
        recorder.0.take()
    };
    thread::Builder::new().stack_size(STACK_BYTES).spawn(run).unwrap().join().unwrap()
}

fn bytes(closure: &ShippedClosure) -> &[u8] {
    bytemuck::cast_slice(&closure.captures)
}

fn captures(closure: &ShippedClosure, text: &str) -> bool {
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
