//! Whatever is typed, a session answers with a result, a diagnostic or a fault, and goes on.

mod support;

use std::{fs, path::Path, sync::mpsc, thread, time::Duration};

use proptest::{prelude::*, sample::Index, test_runner::RngSeed};
use rddsh_lang::*;
use support::{Recorder, on_large_stack};

/// A mutation can make a loop endless. Being stopped is as good an answer as any, so no test depends on this.
const PATIENCE: Duration = Duration::from_millis(300);

fn new_session(interrupt: &Interrupt) -> Session {
    Session::new(Box::new(Recorder::default()), interrupt.clone(), &[], Optimization::On)
}

/// The message of a failure, or else the text of the last value.
fn answer(session: &mut Session, text: &str) -> String {
    let problem = match session.run("input", text, Mode::Prompt) {
        Ok(mut echoes) => return echoes.pop().map(|echo| format!("{:?}", echo.shown)).unwrap_or_default(),
        Err(Failure::Rejected(mut problems)) => problems.remove(0),
        Err(Failure::Failed(fault)) => fault.into(),
    };
    assert!(!problem.render(session.sources(), false).is_empty());
    problem.message
}

/// Types each text at one prompt, which has to stay in order throughout.
fn survives(texts: Vec<String>) {
    on_large_stack(move || {
        let interrupt = Interrupt::default();
        let mut session = new_session(&interrupt);
        answer(&mut session, "val kept_throughout = Seq(6, 7)");
        for text in texts {
            let (done, waiting) = mpsc::channel::<()>();
            let watcher = interrupt.clone();
            let watchdog = thread::spawn(move || {
                if waiting.recv_timeout(PATIENCE) == Err(mpsc::RecvTimeoutError::Timeout) {
                    watcher.raise();
                }
            });
            let message = answer(&mut session, &text);
            drop(done);
            watchdog.join().unwrap();
            interrupt.clear();
            let bugs = ["invalid code", "panicked", "could not generate", "fault was lost", "cannot be reached"];
            assert!(!bugs.iter().any(|bug| message.contains(bug)), "{message}, from:\n{text}");
        }
        assert_eq!(answer(&mut session, "kept_throughout(0) * kept_throughout(1)"), r#"Text("42")"#);
    });
}

/// The scripts that test the language, each as its words and other characters.
fn scripts() -> Vec<Vec<String>> {
    let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("../tests/scripts/spark/lang");
    let mut paths: Vec<_> = fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path()).collect();
    paths.retain(|path| path.extension().is_some_and(|extension| extension == "rdd"));
    paths.sort();
    paths.iter().map(|path| tokens(&fs::read_to_string(path).unwrap())).collect()
}

fn tokens(text: &str) -> Vec<String> {
    let chars: Vec<char> = text.chars().collect();
    chars.chunk_by(|&left, &right| is_in_word(left) && is_in_word(right)).map(String::from_iter).collect()
}

fn is_in_word(c: char) -> bool {
    c.is_alphanumeric() || c == '_'
}

/// The statements of a script: each starts at the margin, with a word.
fn statements(script: &str) -> Vec<String> {
    let lines: Vec<_> = script.split_inclusive('\n').collect();
    lines.chunk_by(|_, next| !next.starts_with(is_in_word)).map(<[_]>::concat).collect()
}

fn config(cases: u32) -> ProptestConfig {
    // Shrinking would take longer than reading the input, which a failure prints.
    ProptestConfig {
        cases,
        rng_seed: RngSeed::Fixed(2012),
        max_shrink_iters: 0,
        failure_persistence: None,
        ..Default::default()
    }
}

#[test]
fn random_text_gets_an_answer() {
    let tokens = scripts().concat();
    let text = prop::collection::vec(any::<Index>(), 1..8);
    proptest!(config(10), |(texts in prop::collection::vec(text, 200))| {
        survives(texts.iter().map(|text| text.iter().map(|token| token.get(&tokens).as_str()).collect()).collect());
    });
}

/// Each statement is typed a few times with one word changed, which seldom upsets the parser, and then as it was.
#[test]
fn mutated_scripts_get_an_answer() {
    let scripts = scripts();
    proptest!(config(12), |(script: Index, edits in prop::collection::vec(any::<(Index, Index)>(), 500))| {
        let script = script.get(&scripts);
        let is_word = |token: &String| token.starts_with(is_in_word);
        let others = ["???", "()", "Nil", "None", "_", "1.5", "return", "Seq()", "(1, 2)"].map(str::to_owned);
        let words: Vec<_> = script.iter().filter(|token| is_word(token)).chain(others.iter().cycle().take(90)).collect();
        let mut texts = Vec::new();
        for (statement, edits) in statements(&script.concat()).into_iter().zip(edits.chunks(8)) {
            for (place, replacement) in edits {
                let mut tokens = tokens(&statement);
                let places: Vec<_> = (0..tokens.len()).filter(|&position| is_word(&tokens[position])).collect();
                tokens[*place.get(&places)] = (*replacement.get(&words)).clone();
                texts.push(tokens.concat());
            }
            texts.push(statement);
        }
        survives(texts);
    });
}

#[test]
fn nesting_runs_within_the_limit_and_is_refused_past_it() {
    on_large_stack(|| {
        let mut session = new_session(&Interrupt::default());
        let layers = [
            ("(", ")"),
            ("{ ", " }"),
            ("identity(", ")"),
            ("if (false) 0 else ", ""),
            ("0 + ", ""),
            ("try { ", " } finally ()"),
        ];
        for (before, after) in layers {
            let mut nested = |depth| answer(&mut session, &format!("{}7{}", before.repeat(depth), after.repeat(depth)));
            assert_eq!(nested(syntax::MAX_DEPTH / 4), r#"Text("7")"#, "in `{before}`");
            assert!(nested(syntax::MAX_DEPTH + 1).contains("levels deep"), "in `{before}`");
        }
    });
}

#[test]
fn a_failed_input_binds_nothing_and_hides_nothing() {
    on_large_stack(|| {
        let mut session = new_session(&Interrupt::default());
        answer(&mut session, r#"val word = "kept" * 2; def pair[T](item: T) = (item, word)"#);
        assert_eq!(answer(&mut session, r#"val word = 1; val other = pair(word); 1 / 0"#), "/ by zero");
        assert!(answer(&mut session, r#"val word = 2; pair(2.5); word.missing"#).contains("missing"));
        assert!(answer(&mut session, "other").contains("other"));
        assert_eq!(answer(&mut session, "pair(1)._2 + pair(2.5)._1 + word"), r#"Text("keptkept2.5keptkept")"#);
    });
}
