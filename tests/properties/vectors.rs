//! Loops over arrays are fused, written out and done two items at a time. Random programs that share, change and
//! overrun their arrays cannot tell.

use super::{Forms, Random, expand, same_with_and_without_optimization};

const CASES: usize = 60;

/// `w` is captured, so loops over five items are written out.
const PREAMBLE: &str = r#"
val w = Array(0.1, -2.5, 3.0, 1e-3, 7.25)
def add_scaled(to: Array[Double], x: Array[Double], factor: Double, from: Int): Unit = {
  var i = from
  while (i < to.length) { to(i) += x(i) * factor; i += 1 }
}
def dot(x: Array[Double], y: Array[Double]): Double = {
  var (sum, i) = (0.0, 0)
  while (i < x.length) { sum += x(i) * y(i); i += 1 }
  sum
}
def last_round(x: Array[Double]): Array[Double] = {
  var round = 0
  while (true) { round += 1; if (round > 2) return x.map(_ * 2) }
  throw new Exception("never")
}
"#;

/// In a form, `V`, `D` and `S` after a `#` stand for an array, a number and a statement.
const VECTORS: &[&str] = &[
    "{ val c = #D; #V.map(_ * c) }",
    "#V.map(_ - total)",
    "#V.map(_ + a(0))",
    "#V.map { x => total += x; total }",
    "#V.zip(#V).map { case (x, y) => (x - y) / y }",
    "{ val v = #V; v.indices.map(i => v(i) + b(i)).to_array }",
    "{ val v = #V; #S; v }",
    "{ val v = #V; v.map(x => v.map(_ * x)).last }",
    "last_round(#V)",
    "(if (total > 1) #V else #V)",
];
const NUMBERS: &[&str] = &[
    "#V.sum",
    "#V.apply(n - 1)",
    "dot(#V, #V)",
    "(#D - #D)",
    "DenseVector(#V).squared_distance(DenseVector(#V))",
    "{ val v = #V; var (sum, round) = (0.0, 0); while (round != 2) { sum += v(0); #S; round += 1 }; sum }",
    "(try #D catch { case _: Exception => total })",
];
const STATEMENTS: &[&str] = &[
    "total += #D",
    "add_scaled(a, #V, #D, 0)",
    "add_scaled(#V.clone(), #V, #D, n % 3 - 1)",
    "add_scaled(b, #V, #D, n % 2)",
    "{ val v = #V; for (i <- 0 until n) { a(i) = v(i) * 3; b(i) = a(i) + v(i) } }",
    "{ val v = #V; for (i <- a.indices) { b(i) = v(i) + 1; a(0) += b(i) } }",
    "{ val v = #V; for (i <- a.indices) if (v(i) > 1) a(i) = -v(i) }",
    "{ #S; #S }",
];

fn forms(hole: &str) -> Forms {
    match hole {
        "V" => (VECTORS, &["a", "a", "b", "w"]),
        "D" => (NUMBERS, &["0.3", "total", "a(0)"]),
        _ => (STATEMENTS, &["a(0) = total", "b(1) += 1", "total *= 2"]),
    }
}

#[test]
fn optimization_changes_no_digit_and_no_failure() {
    let mut random = Random::new();
    let mut program = || {
        let body = expand("#S; #V.mk_string(\" \") + #D", 4, forms, &mut random);
        format!(
            r#"sc.parallelize(Seq(5, 5, 4, 6, 0, 5), 1).zip_with_index().map {{ case (n, turn) =>
  val a = Array.tabulate(n)(i => i / 7.0 + turn)
  val b = if (turn == 1) a else w.map(_ * turn)
  var total = w(0)
  val result = scala.util.Try {{ {body} }}
  s"$result $total $a $b"
}}.foreach(println)"#
        )
    };
    let all = same_with_and_without_optimization(PREAMBLE, (0..CASES).map(|_| program()).collect());
    assert!(all.matches("Success").count() > CASES && all.matches("Failure").count() > CASES, "{all}");
}
