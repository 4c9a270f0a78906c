//! Any text, however deep, long or broken, gives a tree or a diagnostic.

use proptest::prelude::*;
use proptest::sample::{Index, select};
use proptest::test_runner::RngSeed;

use super::SOURCE;
use crate::source::Sources;
use crate::syntax::{MAX_DEPTH, parse, parse_declaration};

/// What goes before and after an operand to put it one level deeper.
const LAYERS: &[(&str, &str)] = &[
    ("(", ")"),
    ("{", "}"),
    ("f(a, ", ")"),
    ("-(", ")"),
    ("x => ", ""),
    ("{ x => ", "}"),
    ("((a, b) => ", ")"),
    ("f\n{", "}"),
    ("a = ", ""),
    ("if (a) b else ", ""),
    ("if (a) if (b) c else {", "}"),
    ("try try a catch { case b => c + {", "} }"),
    ("a match { case b if {", "} => }"),
    ("for (a <- return if (", ") b) c"),
    ("{ case class A()\n{ def f = ", "} }"),
    ("s\"${", "}\""),
    ("", ".a"),
    ("", "(a)"),
    ("", " + a"),
    ("", " :: a"),
    ("", " match { case a => }"),
];

fn layered((before, after): (&str, &str), core: &str, depth: usize) -> String {
    format!("{}{core}{}", before.repeat(depth), after.repeat(depth))
}

/// The first error, if any, from parsing and dropping `text` on a stack as large as a session's.
fn first_error(text: String) -> Option<String> {
    let thread = std::thread::Builder::new().stack_size(256 << 20);
    let parsing = thread.spawn(move || parse(SOURCE, &text).err().map(|mut problems| problems.remove(0).message));
    parsing.unwrap().join().unwrap()
}

#[track_caller]
fn assert_too_deep(text: String) {
    let start: String = text.chars().take(40).collect();
    assert_eq!(
        first_error(text).as_deref(),
        Some("this code is nested or chained more than 1000 levels deep"),
        "{start}"
    );
}

/// A grammar that parsed any layer twice would never finish these.
#[test]
fn nesting_is_parsed_once_whether_or_not_it_is_valid() {
    for &layer in LAYERS {
        assert_eq!(first_error(layered(layer, "a", 200)), None, "{layer:?}");
        let error = first_error(layered(layer, "(a + ,)", 200));
        assert_eq!(error.as_deref(), Some("expected an operand, found `,`"), "{layer:?}");
    }
}

#[test]
fn the_limit_is_where_it_is_stated() {
    for layer in [("(", ")"), ("f(", ")"), ("", " + a"), ("", ".a"), ("x => ", "")] {
        assert_eq!(first_error(layered(layer, "a", MAX_DEPTH - 1)), None, "{layer:?}");
        assert_too_deep(layered(layer, "a", MAX_DEPTH + 1));
    }
}

#[test]
fn every_kind_of_depth_is_limited() {
    let depth = 3 * MAX_DEPTH;
    for &layer in LAYERS {
        assert_too_deep(layered(layer, "a", depth));
    }
    assert_too_deep(format!("{{ {} a }}", "x => ".repeat(depth)));
    assert_too_deep(format!("for (a <- b {}) yield a", "if c ".repeat(depth)));
    assert_too_deep(format!("for ({}) a", "a <- b; ".repeat(depth)));
    assert_too_deep(format!("type A = {} B", "B => ".repeat(depth)));
    assert_too_deep(format!("val {} b = c", "a :: ".repeat(depth)));
    assert_too_deep(format!("val {}B(c) = d", "a.".repeat(depth)));
    // Each of these chains is short, but every one hangs from the bottom of the next.
    assert_too_deep(layered(("(", &format!("){}", " + a".repeat(50))), "a", 50));
}

#[test]
fn length_is_not_limited() {
    assert_eq!(first_error(format!("f({})", "a,".repeat(100_000))), None);
    assert_eq!(first_error(format!("{{{}}}", "a.b\n".repeat(20_000))), None);
}

const SCRIPT: &str = r#"import scala.util.{Try, Success => Ok}
case class Hit[T](ip: String, n: Int = 0x1f) extends Serializable { def +(o: Hit[T]) = copy(n = n + o.n) }
@tailrec def f(xs: Int*)(g: => (Int, Char) => Unit): Long = if (xs.isEmpty) -1L else f(xs.tail: _*)(g)
val (a, `b é`) = for { Some(x) <- xs; y = x * 2.5e3 if y > '\u0041' } yield (x, y) /* why */
lines.map { l => s"$l ${f"${l.size}%5d"}\n" + """\d""" }
  .filter(_ != "")
try a match { case h :: t if !h => throw new E(t); case Array(_, r @ _*) | _ => do n += 1 while (n < 3) } finally ()
"#;

/// Parses `text` both ways, and renders whatever is wrong with it.
fn survives(text: &str) {
    let mut sources = Sources::default();
    let source = sources.add("input", text);
    for problems in [parse(source, text).err(), parse_declaration(source, text, 0).err()].into_iter().flatten() {
        assert!(!problems.is_empty());
        for problem in problems {
            assert!(problem.labels.iter().all(|(span, _)| text.get(span.range()).is_some()), "{problem:?}");
            assert!(!problem.render(&sources, false).contains(|c: char| c.is_control() && c != '\n'));
        }
    }
}

fn fragment() -> impl Strategy<Value = String> {
    let pieces: Vec<_> = SCRIPT.split_inclusive(|c: char| !c.is_alphanumeric()).map(str::to_owned).collect();
    prop_oneof![4 => select(pieces), 1 => any::<char>().prop_map(String::from), 1 => Just(String::new())]
}

#[test]
fn the_script_to_mutate_is_valid() {
    assert_eq!(parse(SOURCE, SCRIPT).map(|statements| statements.len()), Ok(6));
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 1000, rng_seed: RngSeed::Fixed(2012), ..ProptestConfig::default() })]

    #[test]
    fn random_text_never_panics(fragments in prop::collection::vec(fragment(), 0..12)) {
        survives(&fragments.concat());
    }

    #[test]
    fn a_mutated_script_never_panics(edits in prop::collection::vec((any::<Index>(), 0..4_usize, fragment()), 1..3)) {
        let mut text = SCRIPT.to_owned();
        for (place, length, replacement) in edits {
            let start = text.floor_char_boundary(place.index(text.len()));
            text.replace_range(start..text.ceil_char_boundary(start + length), &replacement);
        }
        survives(&text);
    }
}
