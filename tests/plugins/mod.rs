//! Native functions: in a script, at the prompt and on workers, and libraries that are no good.

mod compile;

use std::fs;

use self::compile::{in_c, in_rust};
use crate::{
    support::{Outcome, Sandbox, assert_mentions, repository},
    terminal::Terminal,
};

fn eval(plugin: &str, flags: &[&str], code: &str) -> Outcome {
    Sandbox::new().run(&[&["--plugin", &in_rust(plugin), "--cores", "1"], flags, &["-e", code]].concat())
}

#[test]
fn every_type_crosses_both_ways() {
    let code = r#"import specimen._
        println((answer, specimen.answer()))
        println(rotate(-7, 2.5, true, 'é', "x", Some((Long.MaxValue, 'z'))))
        println(rotate(a = 0, b = 1, c = false, d = 'a', e = "", f = None))
        println(reverse(Array((Some("a"), Array(None, Some(1)), true), (None, Array[Option[Int]](), false))))
        println((dot(Array(0.5, 2.0), Array(4, 3)), dot(Array[Double](), Array[Int]()) == 0))
        println(Seq("id-1", "2", "").map(label(_, "id-")))
        val made = copies("n", 2); made(0) = "mine"; println((made, copies("", 0).length))
        println(Seq("1", "2").map(number).sum)"#;
    let expected = "(42,42)\n(Some((9223372036854775807,z)),-7,2.5,true,é,x)\n(None,0,1.0,false,a,)\n\
                    Array((None,Array(),false), (Some(a),Array(None, Some(1)),true))\n(8.0,true)\n\
                    List(id-1, id-2, id-)\n(Array(mine, n1),0)\n3\n";
    eval("specimen", &[], code).assert_prints(expected);
    eval("specimen", &["--no-optimize"], code).assert_prints(expected);
}

#[test]
fn results_survive_collections_caches_and_shuffles() {
    let code = r#"
        def made(n: Int) = specimen.reverse(specimen.copies(s"$n-", 3).map(c => (Some(c), Array(Some(n)), true)))
        def own(n: Int) = Array(2, 1, 0).map(i => (Some(s"$n-$i"), Array(Some(n)), true))
        val kept = (1 to 20000).map(made)
        val rows = sc.parallelize(1 to 20000, 3).map(n => (n, made(n))).cache().repartition(2)
        (kept == (1 to 20000).map(own), rows.filter { case (n, row) => row == own(n) }.count())"#;
    eval("specimen", &["--master", "local-cluster[2]"], code).assert_prints("(true,20000)\n");
}

#[test]
fn a_call_is_type_checked_and_an_error_can_be_caught() {
    eval("specimen", &[], r#"println("ran"); specimen.unlucky("7")"#).assert_fails(1, &["Int", "String"]);
    let code = r#"try specimen.number("x") catch { case e: IllegalArgumentException => println(e.get_message); 0 }"#;
    eval("specimen", &[], code).assert_prints("specimen.number: invalid digit found in string\n0\n");
}

#[test]
fn a_result_past_the_memory_limit_fails_its_task() {
    let code = r#"sc.parallelize(Seq(100), 1).map(n => specimen.copies("x" * 4000000, n).length).sum"#;
    eval("specimen", &["--memory", "1m"], code).assert_fails(1, &["memory"]);
}

#[test]
fn the_prompt_describes_and_completes_a_plugin_and_outlives_its_panics() {
    let sandbox = Sandbox::new();
    let args = ["--plugin", &in_rust("inet"), "--plugin", &in_rust("specimen")];
    let mut prompt = Terminal::open_with(sandbox.command(&args));
    let heading = "inet: def in_network(address: String, network: String): Boolean";
    assert_mentions(&prompt.enter(":help inet.in_network"), &[heading, "lies in a network", "inet 0.1.0", "// true"]);
    assert_mentions(&prompt.enter(":help specimen"), &["answer copies dot"]);
    prompt.enter("val numbers = sc.parallelize(1 to 20, 2)");
    for code in ["specimen.unlucky(13)", "numbers.map(n => Try(specimen.unlucky(n))).count()"] {
        assert_mentions(&prompt.enter(code), &["specimen.unlucky panicked: 13 is unlucky, at tests/plugins/"]);
    }
    assert_eq!(prompt.enter(r#"val n = numbers.filter(n => inet.isPrivate(s"$n.0.0.1")).count()"#), "n: Int = 1");
    prompt.press("specim\t");
    prompt.wait_for_row("rdd> specimen");
    prompt.press(".unl\t");
    prompt.wait_for_row("rdd> specimen.unlucky");
}

#[test]
fn the_example_does_what_it_says() {
    let source = fs::read_to_string(repository().join("examples/plugins/inet/src/lib.rs")).unwrap();
    let examples = source.lines().filter_map(|line| line.split_once("@example ")?.1.split_once(" ==> "));
    let (code, expected): (String, String) =
        examples.map(|(code, output)| (format!("println({code})\n"), format!("{output}\n"))).unzip();
    assert_eq!(code.lines().count(), 8);
    eval("inet", &[], &code).assert_prints(&expected);
    eval("inet", &[], r#"inet.in_network("10.0.0.1", "10.0.0.0/33")"#).assert_fails(1, &["no prefix of 33 bits"]);
}

#[test]
fn a_plugin_may_be_written_in_c() {
    let sandbox = Sandbox::new();
    in_c(&sandbox, "plain.so", &[]);
    let outcome = sandbox.run(&["--plugin", "plain.so", "-e", r#"println(plain.repeat("ab")); plain.repeat("")"#]);
    assert_eq!(outcome.stdout, "Array(ab, ab)\n");
    outcome.assert_fails(1, &["plain.repeat: empty"]);
}

#[test]
fn a_library_that_is_no_good_is_refused_with_the_reason() {
    let sandbox = Sandbox::new();
    let refused = |file, reason| sandbox.run(&["--plugin", file, "-e", "1"]).assert_fails(2, &[reason]);
    for (flag, reason) in [
        ("-DABI=7", "bad.so: it has version 7 of the ABI, and this rddsh needs 1"),
        ("-Drddsh_plugin=other", "it has no symbol `rddsh_plugin`"),
        (r#"-DNAME="math""#, "cannot be called `math`"),
        (r#"-DNAME="scala""#, "cannot be called `scala`"),
        (r#"-DNAME="My\033Own""#, r#""My\u{1b}Own" is not snake_case"#),
        (r#"-DNAME="\377""#, "is not UTF-8"),
        (r#"-DPARAM="val""#, "in its function `repeat`, the name `val` is a keyword"),
        ("-DKIND=RDDSH_OPTION", "a type is not one of the ABI's"),
    ] {
        in_c(&sandbox, "bad.so", &[flag]);
        refused("bad.so", reason);
    }
    in_c(&sandbox, "good.so", &[]);
    sandbox.write("half.so", &fs::read(sandbox.path("good.so")).unwrap()[..2000]);
    sandbox.write("text.so", "no library\n".repeat(10));
    refused("half.so", "cut short");
    refused("text.so", "invalid ELF header");
    refused("absent.so", "cannot load the plugin absent.so: No such file");
    refused(".", "it is not a file");
    let twice = sandbox.run(&["--plugin", "good.so", "--plugin", "good.so", "-e", "1"]);
    twice.assert_fails(2, &["two plugins are called `plain`"]);
}

#[cfg(debug_assertions)]
mod on_a_cluster {
    use super::*;
    use crate::cluster::harness::{Cluster, wait_until};

    fn add_worker(cluster: &mut Cluster, flags: &[&str]) {
        let mut command = cluster.worker_command(&cluster.address);
        command.args(flags);
        cluster.add_worker_with(command);
    }

    #[test]
    fn a_worker_needs_the_same_build_and_loads_nothing_that_a_shell_names() {
        let mut cluster = Cluster::start(0);
        in_c(&cluster.sandbox, "plain.so", &[]);
        in_c(&cluster.sandbox, "other.so", &["-DCOPIES=3"]);
        fs::copy(cluster.sandbox.path("plain.so"), cluster.sandbox.path("copy.so")).unwrap();
        let code =
            r#"val words = sc.parallelize(Seq("a"), 1); println(words.count()); words.flat_map(plain.repeat).count()"#;
        let mut run_on = |flags| {
            add_worker(&mut cluster, flags);
            let outcome = cluster.sandbox.run(&["--master", &cluster.address, "--plugin", "plain.so", "-e", code]);
            cluster.workers.last_mut().unwrap().kill();
            wait_until("the worker is lost", || cluster.loads().is_empty().then_some(()));
            assert!(outcome.stdout.starts_with("1\n"), "{outcome:?}");
            outcome
        };
        run_on(&[]).assert_fails(1, &["needs the plugin plain 1.0 (build ", "a worker does not have it", "--plugin"]);
        run_on(&["--plugin", "other.so"]).assert_fails(1, &["but a worker has plain 1.0 (build "]);
        run_on(&["--plugin", "copy.so"]).assert_prints("1\n2\n");
    }

    #[test]
    fn a_panic_leaves_the_worker_running() {
        let (mut cluster, plugin) = (Cluster::start(0), in_rust("specimen"));
        add_worker(&mut cluster, &["--plugin", &plugin]);
        let run = |last: u32| {
            let code = format!("sc.parallelize(1 to {last}).map(specimen.unlucky).reduce(_ + _)");
            cluster.sandbox.run(&["--master", &cluster.address, "--plugin", &plugin, "-e", &code])
        };
        run(20).assert_fails(1, &["specimen.unlucky panicked: 13 is unlucky"]);
        run(12).assert_prints("78\n");
        assert!(!cluster.master.log().contains("lost worker"));
    }
}
