//! Random well-typed programs print the same, and fail in the same way, with and without optimization.

use super::{Forms, Random, expand, same_with_and_without_optimization};

const CASES: usize = 100;

/// What generated code may use besides `a`, `b`, `n`, `text` and `items`.
const PREAMBLE: &str = r#"
case class Box(var held: Int, label: String)
def twice(f: Int => Int, n: Int): Int = f(f(n))
def repeat(f: Int => Int, times: Int, n: Int): Int = if (times <= 0) n else repeat(f, times - 1, f(n))
def either(first: Boolean, left: => Int, right: => Int): Int = if (first) left else right
def garbage(n: Int): Int = Array.tabulate(3000)(i => "garbage " + i).length
"#;

/// In a form, `I`, `B`, `T` and `S` after a `#` stand for an integer, a boolean, a text and a statement.
const INTEGERS: &[&str] = &[
    "(#I + #I)",
    "(#I - #I)",
    "(#I * #I)",
    "(#I / #I)",
    "(#I % #I)",
    "(-(#I))",
    "(#I << #I ^ #I >>> #I)",
    "(#I).wrapping_mul(#I)",
    "((#I).to_double / 3).to_int",
    "(if (#B) #I else #I)",
    "items(#I % 5)",
    "#T.length",
    "#T.to_int",
    "#T.hash_code",
    "#T.compare(#T)",
    "{ #S; #I }",
    "{ var a = #I; #S; a }",
    "{ val f = (n: Int) => { #S; #I }; f(#I) + f(#I) }",
    "{ val f = if (#B) (n: Int) => { a += 1; #I } else (n: Int) => #I; f(#I) }",
    "{ val box = Box(#I, #T); val same = box; same.held += #I; box.held }",
    "{ val fields = #T.split(','); if (#B) fields(1).length else fields(0).length }",
    "{ val fields = #T.split(\",\"); if (#B) fields(0) = #T; fields(0).length + fields.length }",
    "{ def down(n: Int): Int = if (n <= 0) #I else down(n - 1) + #I; down(3) }",
    "{ def find(): Int = { var n = 0; while (n < 3) { try { if (n > a) return n } catch { case _: Exception => }; n += 1 }; #I }; find() }",
    "twice(n => #I, #I)",
    "repeat(n => #I, 3, #I)",
    "either(#B, #I, #I)",
    "(try #I catch { case _: ArithmeticException => #I })",
    "(try #I catch { case e: Exception => log += e.to_string; #I } finally { #S })",
    "(#I match { case 0 | 1 => #I case n if #B => #I case -1 => #I case _ => #I })",
    "((#I, Option(#T).filter(_ => #B)) match { case (n, Some(found)) => found.length ^ #I case (0, None) => #I })",
    "Seq(#I, #I).map(n => #I).fold_left(#I)((n, next) => #I ^ next)",
    "(0 until 3).map { n => var own = n; () => { own += #I; own } }.map(f => f() - f()).sum",
];
const BOOLEANS: &[&str] = &[
    "(#I < #I)",
    "(#I == #I)",
    "(#B && #B)",
    "(#B || #B)",
    "(!#B)",
    "(#T == #T)",
    "#T.contains(#T)",
    "#T.starts_with(#T)",
    "#T.ends_with(#T)",
];
const TEXTS: &[&str] = &[
    "(#T + #T).take(90)",
    "(#I).to_string",
    "(if (#B) #T else #T)",
    "#T.split(',')(0)",
    "#T.split(\",\")(2)",
    "#T.drop(#I % 9)",
    "{ val kept = #T + n; garbage(n); kept }",
];
const STATEMENTS: &[&str] = &[
    "a = #I",
    "b += #I",
    "text = #T",
    "items(#I & 3) = #I",
    "log += #T",
    "if (#B) { #S } else { #S }",
    "for (n <- 0 until 3) { #S; #S }",
    "{ var round = 0; while (round < 3 && #B) { round += 1; #S } }",
    "try { #S; #S } catch { case e: Exception => log += e.to_string }",
    "if (#B) throw new IllegalStateException(#T)",
];

const SIMPLE_INTEGERS: &[&str] =
    &["a", "a", "b", "b", "n", "n", "0", "1", "2", "(-1)", "7", "3037000500L", "Long.MaxValue", "Long.MinValue"];
const SIMPLE_BOOLEANS: &[&str] = &["true", "false", "(a < b)", "(n != 1)"];
const SIMPLE_TEXTS: &[&str] = &["text", "text", r#""""#, r#""12""#, r#""é,b,,""#, r#""1,22,a field of 19 bytes,4""#];
const SIMPLE_STATEMENTS: &[&str] = &["a += 1", "b = n", "text += \",\""];

#[test]
fn optimization_changes_no_result_and_no_failure() {
    let mut random = Random::new();
    let all = same_with_and_without_optimization(PREAMBLE, (0..CASES).map(|_| program(&mut random)).collect());
    assert!(all.matches("Success").count() > CASES / 2 && all.matches("Failure").count() > CASES / 2, "{all}");
}

/// It runs one function for several arguments, on the driver or in a task, and prints all that it changed.
fn program(random: &mut Random) -> String {
    let body = expand("#S; #S; #I", 4, forms, random);
    let inputs = random.pick(&["Seq(0, 1, 5, -3)", "sc.parallelize(Seq(0, 1, 5, -3), 1)"]);
    format!(
        r#"{inputs}.map {{ n =>
  var a = n; var b = 2; var text = "4,5," + n
  val items = Array(1, 2, 3, 4)
  val log = scala.collection.mutable.ArrayBuffer.empty[String]
  val result = scala.util.Try {{ {body} }}
  s"$result $a $b $text $items $log"
}}.foreach(println)"#
    )
}

fn forms(hole: &str) -> Forms {
    match hole {
        "I" => (INTEGERS, SIMPLE_INTEGERS),
        "B" => (BOOLEANS, SIMPLE_BOOLEANS),
        "T" => (TEXTS, SIMPLE_TEXTS),
        _ => (STATEMENTS, SIMPLE_STATEMENTS),
    }
}
