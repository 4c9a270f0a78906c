//! The tree that each form of the language parses to.

use super::SOURCE;
use super::sexp::Sexp;
use crate::source::SourceId;
use crate::syntax::ast::{Declaration, Expr, ExprKind, Statement};
use crate::syntax::{parse, parse_declaration};

#[track_caller]
fn check(text: &str, expected: &str) {
    assert_eq!(parse(SOURCE, text).map(|statements| statements.sexp()), Ok(expected.to_owned()), "{text}");
}

#[test]
fn numbers() {
    check(
        "42; 1_000L; 007; 0xff; 0b101; 2.5; .5; 1e3; 1.5E-2; 2d; 1.5f",
        "42 1000 7 255 5 2.5 0.5 1000.0 0.015 2.0 1.5",
    );
    check("0xffffffff; 0xffffffffL; 0xffffffffffffffffL; -0x1f", "-1 4294967295 -1 -31");
    check("-9223372036854775808L; 9223372036854775807", "-9223372036854775808 9223372036854775807");
    check("-5.abs; -0.0; 1.max(2); 1.e; 3 -1; -x.abs", "-5.abs -0.0 (1.max 2) 1.e (3.- 1) x.abs.unary_-");
}

#[test]
fn characters_and_strings() {
    check(r"'a'; '\n'; '\''; '\u0041'; 'é'; '\ud83d\ude00'", r"'a' '\n' '\'' 'A' 'é' '😀'");
    check(r#""a\t\"\\ $x 5% // /*"; """#, r#""a\t\"\\ $x 5% // /*" """#);
    check(r#""""\d "q" \u0041 \\u0041 C:\users\"""; "#, r#""\\d \"q\" A \\\\u0041 C:\\users\\""#);
    check("\"\"\"a\r\nb\"\"\"\"", r#""a\nb\"""#);
}

#[test]
fn interpolation() {
    check(r#"s"$a.b$c_1 $$ $" \t${x + 1}""#, r#"(string a ".b" c_1 " $ \" \t" (x.+ 1))"#);
    check(r#"s"a${s"b${f("}")}"}c""#, r#"(string "a" (string "b" (f "}")) "c")"#);
    check(r#"f"$x%-8.2f%% $y%n${z}%,d$w%%""#, r#"(string x%-8.2f "% " y "\n" z%,d w "%")"#);
    check(r#"raw"\d$x\"%d"; s"""a"$b\n"""; s"""#, r#"(string "\\d" x "\\\"%d") (string "a\"" b "\n") (string)"#);
    check("f(s\"\"\"${\nval a = 1\na\n}\"\"\")", "(f (string {(val a 1) a}))");
}

#[test]
fn names_and_comments() {
    check("`a b`.`type`; x_+; a.unary_-; é1; this.x", "a b.type x_+ a.unary_- é1 this.x");
    check("a +/* x /* y */ z */b +// c\nd", "((a.+ b).+ d)");
    check("\u{feff}#!/usr/bin/env rddsh\r\na\r\nb /*\n*/ c", "a b c");
    check(" ;\n// nothing\n", "");
}

#[test]
fn operators() {
    check("a - b - c * d", "((a.- b).- (c.* d))");
    check("a | b ^ c & d == e < f :+ g + h % i ~ j", "(a.| (b.^ (c.& (d.== (e.< (f.:+ (g.+ (h.% (i.~ j)))))))))");
    check("a :: b :: c; a +: b :+ c", "((c.:: b).:: a) ((b.+: a).:+ c)");
    check("1 to n + 1 by 2; a += b max c; a <= b != c", "((1.to (n.+ 1)).by 2) (a.+= (b.max c)) ((a.<= b).!= c)");
    check("!a && -b.c; ~=(a, b)", "(a.unary_!.&& b.c.unary_-) (~= a b)");
    check("m put (k, v); (a, b) :: c; a + (b)", "(infix m.put k v) (c.:: (tuple a b)) (a.+ b)");
}

#[test]
fn calls_and_tuples() {
    check("f(); f(a,\n b,\n)(c); f[A, B](x).y", "(f) ((f a b) c) (f[A B] x).y");
    check("f(n = 1, (m = 2), a.b = 3, xs: _*)", "(f n=1 (tuple m=2) (set a.b 3) xs...)");
    check("(); (a); (a, b); (ip = a, n = 1); (x = 1)", "() a (tuple a b) (tuple ip=a n=1) (tuple x=1)");
    check("f { x = 1 }; a(i) = b; (a: Int); f _", "(f {(set x 1)}) (set (a i) b) (: a Int) (method f)");
    check("new A; new a.B[T](1).c", "(new A) (new a.B[T] 1).c");
}

#[test]
fn line_breaks() {
    check("a\n.b\n// c\n\n.c; d.\ne", "a.b.c d.e");
    check("a +\nb\n-c\n(d)", "(a.+ b) c.unary_- d");
    check("f(a\n+ b, {c\nd})", "(f (a.+ b) {c d})");
    check("f\n{ a }\n\n{ b }\n{ c }", "(f {a}) {b} {c}");
    check("if (a)\n\nb\nelse\nc\nd\nmatch { case e\nif f => }", "(if a b c) (match d [e if f ()])");
    check("def f\n(a: A)\n(b: B)\n= a\nreturn\nb", "(def f (a:A) (b:B) a) (return) b");
}

#[test]
fn lambdas() {
    check("x => y => x; () => 1; _ => 2", "(=> (x) (=> (y) x)) (=> () 1) (=> ($22) 2)");
    check("f((a, b: Int) => a, (c) => c)", "(f (=> (a b:Int) a) (=> (c) c))");
    check("f { x =>\nval y = x\ny }", "(f (=> (x) {(val y x) y}))");
    check("f { x: (A, B) => g; (a, b) => }", "(f (=> (x:(tuple A B)) {g (=> (a b) ())}))");
    check("f { case a => b; c\ncase _ => d case e => }", "(f (cases [a {b c}] [_ d] [e ()]))");
}

#[test]
fn placeholders() {
    check("f(_+_)", "(f (=> ($2 $4) ($2.+ $4)))");
    check("f(g(_), _.a)", "(f (=> ($4) (g $4)) (=> ($8) $8.a))");
    check("f(g(_.a))", "(f (g (=> ($4) $4.a)))");
    check("f((_, 1)); f((_))", "(f (=> ($3) (tuple $3 1))) (=> ($14) (f $14))");
    check("(_: Int) * 2", "(=> ($1:Int) ($1.* 2))");
    check("f { _.a }; f(k = _.a)", "(f (=> ($4) $4.a)) (f k=(=> ($17) $17.a))");
    check("f(x = _); if (_) a", "(f (=> ($6) (set x $6))) (=> ($14) (if $14 a))");
    check("f(_ match { case _ => 1 })", "(f (=> ($2) (match $2 [_ 1])))");
}

#[test]
fn control() {
    check("if (a) if (b) c; else d", "(if a (if b c d))");
    check("while (a) b; do { c }\nwhile (d)", "(while a b) (while {{c} d} ())");
    check("try a\ncatch { case e: E => b }\nfinally c; try d", "(try a [e:E b] finally c) (try d)");
    check("if (a) return else return b; throw new E(c)", "(if a (return) (return b)) (throw (new E c))");
    check("a + b match { case c => d } match { case e => f }", "(match (match (a.+ b) [c d]) [e f])");
    check("(a: @unchecked) match { case b if (c) => d }", "(match a [b if c d])");
}

#[test]
fn patterns() {
    let check_pattern = |text, expected| check(&format!("{{ case {text} => 0 }}"), &format!("(cases [{expected} 0])"));
    check_pattern(r#"-1 | 'a' | "s" | () | None | `x` | a.b"#, r#"(| =-1 ='a' ="s" =() =None =x =a.b)"#);
    check_pattern("(a, _x, (_), p @ P(q: Int))", "(tuple a _x _ p@(P q:Int))");
    check_pattern("a.B(c, rest @ _*) | re(_*) | A()", "(| (a.B c rest@_*) (re _*) (A))");
    check_pattern("all @ a :: b :: Nil", "all@(:: a (:: b =Nil))");
    check_pattern("_: A | _: B[C]", "(| _:A _:B[C])");
}

#[test]
fn loops() {
    check("for (x <- xs; _ <- ys) f", "(xs.foreach (=> (x) (ys.foreach (=> ($14) f))))");
    check("for (N: Int <- xs if a; y = b)\nf", "(xs.foreach (=> (N:Int) (if a {(val y b) f})))");
    check("for ((a, b) <- xs) f", "(xs.foreach (cases [(tuple a b) f]))");
    check("for (case A(b) <- xs) f", "((xs.filter (cases [(A b) true] [_ false])).foreach (cases [(A b) f]))");
}

#[test]
fn comprehensions() {
    check(
        "for {\nx <- xs\nif a\ny <- ys\n}\nyield f",
        "((xs.filter (=> (x) a)).flat_map (=> (x) (ys.map (=> (y) f))))",
    );
    check(
        "for (x <- xs; y: Int = a; (p, q) = b) yield f",
        "((xs.map (=> (x) {(val y:Int a) (val $26@(tuple p q) b) (tuple x y $26)})).map \
         (cases [(tuple x y:Int (tuple p q)) f]))",
    );
}

#[test]
fn definitions() {
    check(
        "lazy val N: Int = 1; var (a, B) = c; var i, j = 0",
        "(val N:Int 1) (var (tuple a =B) c) (var i 0) (var j 0)",
    );
    check("val h :: t = xs; val _ = a", "(val (:: h t) xs) (val _ a)");
    check(
        "@tailrec\nprivate[this] final def f[+A: B: C](a: => A, b: Int = 1)(c: A*): A = a",
        "(def private f [A] (a:=>A b:Int=1) (c:A*) :A a)",
    );
    check("@throws[E](\"(\") def f()\n{ a }; def +(b: B) = b", "(def f () :Unit {a}) (def + (b:B) b)");
    check(
        "final case class A[T](val x: T, private var y: Int) extends java.io.Serializable\n\
         { override def toString = x\nprivate val z: Int = y }",
        "(case class A [T] (Val/x:T Var/y:Int) (def toString x) (def private z :Int y))",
    );
    check("{ case class A(x: Int)\nA(1) }", "{(case class A (x:Int)) (A 1)}");
}

#[test]
fn types() {
    check("type F[A] = A => (A, m.B[A]) => (C)", "(type F [A] (=> (A) (=> (A m.B[A]) C)))");
    check("type F = ((A, B)) => () => (ip: C, n: D)", "(type F (=> ((tuple A B)) (=> () (tuple ip=C n=D))))");
}

#[test]
fn imports() {
    check("import a.b.c, d._\nimport e.*; import f", "(import a.b c>c) (import d _) (import e _) (import f>f)");
    check("import a.{\nb,\nc => d, e => _, _\n}; import \"x.rdd\"", r#"(import a b>b c>d _) (import "x.rdd")"#);
}

#[test]
fn prelude_declarations() {
    let declared = |text| parse_declaration(SourceId::Prelude(0), text, 0).unwrap().sexp();
    assert_eq!(declared("\n// Why.\nprivate def f(a: A): B\n"), "(def private f (a:A) :B)");
    assert_eq!(declared("def f[C <: I[T]](implicit o: O = g) = o"), "(def f [C<:I[T]] (implicit o:O=g) o)");
    assert_eq!(declared("class A[T](var n: Int) extends B[T] with C"), "(class A [T] (Var/n:Int) B[T] C)");
    assert_eq!(declared("case class ::[T](h: T)"), "(case class :: [T] (h:T))");
    assert_eq!(declared("trait A[T] extends B[T]"), "(trait A [T] B[T])");
    assert_eq!(declared("extension [K, V] RDD[(K, V)] extends A[K]"), "(extension [K V] RDD[(tuple K V)] A[K])");
    assert_eq!(declared("extension String"), "(extension String)");
    assert_eq!(declared("type Long = Int"), "(type Long Int)");
}

#[test]
fn a_declaration_has_the_spans_of_its_file() {
    let Ok(Declaration::Def(def)) = parse_declaration(SourceId::Prelude(3), "def name", 100) else { panic!() };
    assert_eq!((def.name.span.source, def.name.span.range()), (SourceId::Prelude(3), 104..108));
    let problems = parse_declaration(SourceId::Prelude(3), "def 12", 100).unwrap_err();
    assert_eq!((&*problems[0].message, problems[0].labels[0].0.range()), ("expected a name, found `12`", 104..106));
}

#[test]
fn invented_calls_cover_their_source() {
    // The text of a call, of its method's name and of its argument.
    let spans = |text: &'static str| {
        let statements = parse(SOURCE, text).unwrap();
        let [Statement::Expr(Expr { kind: ExprKind::Apply(method, arguments), span })] = &*statements else { panic!() };
        let ExprKind::Select(_, name) = &method.kind else { panic!() };
        [*span, name.span, arguments[0].value.span].map(|span| &text[span.range()])
    };
    assert_eq!(spans(" (a + b) * -c "), ["(a + b) * -c", "*", "-c"]);
    assert_eq!(spans("a.b :: c"), ["a.b :: c", "::", "a.b"]);
    assert_eq!(spans("xs.map(_ + 1)"), ["xs.map(_ + 1)", "map", "_ + 1"]);
    assert_eq!(spans("for (x <- xs) f(x)"), ["for (x <- xs) f(x)", "xs", "x <- xs) f(x)"]);
}
