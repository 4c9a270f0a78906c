//! What the user reads when a text is rejected.

use crate::source::Sources;
use crate::syntax::parse;

fn reports(texts: &[&str]) -> String {
    let report = |text: &&str| {
        let mut sources = Sources::default();
        let problems = parse(sources.add("input", text), text).expect_err(text);
        problems.iter().map(|problem| problem.render(&sources, false) + "\n\n").collect::<String>()
    };
    texts.iter().map(report).collect()
}

#[test]
fn bad_tokens() {
    let reports = reports(&[
        "println(f(1)\nval x = 2",
        "xs.map { x => f(x }",
        "f(1))",
        "a /* b /* c */",
        "val s = \"open\nval t = 1",
        r#""\d+".r"#,
        r#""\ud83d""#,
        "line.split('ab')",
        "''",
        "12abc",
        "9223372036854775808",
        "1e999",
        "println(“hi”)",
        "val `a = 1",
        r#"s"cost: $5""#,
        r#"f"100% of $n""#,
        r#"f"$n%5""#,
    ]);
    insta::assert_snapshot!(reports);
}

#[test]
fn bad_grammar() {
    let reports = reports(&[
        "val x =",
        "val x\nval y = 1",
        "val type = 1",
        "f(1 2)",
        "f(a, , b)",
        "println \"hi\"",
        "a\n  && b",
        "# note",
        "n += if (a) 1 else 2",
        "if x > 1 then 2",
        "def f(x) = x",
        "def f(x: Int): Int\nf(1)",
        "xs.map(case (a, b) => a)",
        "xs.map(x => val y = x)",
        "x match { 1 => 2 }",
        "x match { case 1 -> 2 }",
        "for (x in xs) f(x)",
        "s\"${1 + }\"",
        "val f = _",
        "if (n % 2 = 0) a",
        "val xs = [1, 2]",
        "xs[0]",
        "a +: b + c",
        "val a, b = Array.tabulate(rows, columns)((row, column) => row * columns + column)",
        "val Array(_*, last) = xs",
        "case class A(x: Int) { println(x > 0) }",
    ]);
    insta::assert_snapshot!(reports);
}

#[test]
fn unsupported_scala() {
    let reports = reports(&[
        "class A(x: Int)",
        "trait A",
        "case object A",
        "sealed trait A",
        "abstract class A",
        "implicit val n = 1",
        "def f(implicit n: Int) = n",
        "if (x == null) 1",
        "x.asInstanceOf[Int]; x.isInstanceOf[Int]",
        "package a.b",
        "val x = <a>b</a>",
        "f('name)",
        "df.select($\"name\")",
        "val ys = xs toList\nval n = 1",
        "case class A(x: Int) extends B(x)",
        "json\"{}\"",
        "case class A(x: Int) { var y = 0; val (a, b) = z }",
        "new Ordering[Int] { def compare(a: Int, b: Int) = 0 }",
        "def f[T <: A](x: T) = x",
        "def f(xs: Seq[_]) = 1",
        "x match { case s\"$a-$b\" => a }",
    ]);
    insta::assert_snapshot!(reports);
}
