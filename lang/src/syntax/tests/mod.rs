mod errors;
mod limits;
mod sexp;
mod trees;

use super::{continues, is_incomplete};
use crate::source::SourceId;

const SOURCE: SourceId = SourceId::User(0);

#[test]
fn unfinished_input_asks_for_more() {
    let open = ["f(1,", "{ a", "xs[", "\"\"\"a", "s\"\"\"${", "/* /* */", "case class A(x: Int) {"];
    let cut = ["1 +", "xs.", "val x =", "def f(x: Int): Int", "if (a)", "x =>", "@tailrec", "do {}", "a match", "!"];
    for text in open.into_iter().chain(cut) {
        assert!(is_incomplete(text) && is_incomplete(&format!("{text}\n")), "{text}");
    }
}

#[test]
fn whole_or_hopeless_input_does_not() {
    for text in ["", "// (", "f(1)", "\"(\"", "if (a) b", "case class A(x: Int)", "\"open", "f(]", "1 2", "exit now"] {
        assert!(!is_incomplete(text), "{text}");
    }
}

#[test]
fn lines_that_continue_another() {
    for line in
        [".map(f)", "  .map {", "else b", "\tyield x", "match {", "catch {", "finally f()", "extends A", "with B"]
    {
        assert!(continues(line), "{line}");
    }
    for line in ["", ".5 + 1", "elsewhere", "match_all(x)", "+ 1", "(a)", "\"open"] {
        assert!(!continues(line), "{line}");
    }
}
