//! Generated programs, held against a model in Rust or against each other. Starting a process costs more than a
//! case, so many cases share one, and a failure prints its case instead of shrinking it.

mod parquet;
mod pipelines;
mod programs;
mod strings;
mod vectors;

use std::env;

use crate::support::Sandbox;

/// Few enough that a process ends long before its deadline, even on a busy machine.
const CASES_PER_PROCESS: usize = 10;
const END: &str = "end of case\n";

/// A program, and what it must print.
struct Case {
    program: String,
    expected: String,
}

/// Runs the programs as blocks of scripts that start with `preamble`, and returns what each printed.
fn outputs<'a>(
    sandbox: &Sandbox,
    flags: &[&str],
    preamble: &str,
    programs: impl Iterator<Item = &'a String>,
) -> Vec<String> {
    let blocks: Vec<_> = programs.map(|program| format!("locally {{\n{program}\n}}\nprint({END:?})\n")).collect();
    blocks.chunks(CASES_PER_PROCESS).flat_map(|blocks| run_blocks(sandbox, flags, preamble, blocks)).collect()
}

fn run_blocks(sandbox: &Sandbox, flags: &[&str], preamble: &str, blocks: &[String]) -> Vec<String> {
    sandbox.write("cases.rdd", [preamble, &blocks.concat()].join("\n"));
    let outcome = sandbox.run(&[flags, &["--cores", "2", "cases.rdd"]].concat());
    let running = blocks.get(outcome.stdout.matches(END).count());
    assert_eq!(outcome.status, Some(0), "with {flags:?}:\n{}\n{}", outcome.stderr, running.map_or("", String::as_str));
    assert_eq!(running, None);
    outcome.stdout.split_terminator(END).map(str::to_owned).collect()
}

fn check(sandbox: &Sandbox, flags: &[&str], preamble: &str, cases: &[Case]) {
    let outputs = outputs(sandbox, flags, preamble, cases.iter().map(|case| &case.program));
    for (Case { program, expected }, output) in cases.iter().zip(outputs) {
        for (number, (line, expected)) in output.lines().zip(expected.lines()).enumerate() {
            assert_eq!(line, expected, "in line {} of the output, with {flags:?}, of:\n{program}", number + 1);
        }
        assert_eq!(output.lines().count(), expected.lines().count(), "lines, with {flags:?}, from:\n{program}");
    }
}

/// SplitMix64.
struct Random(u64);

impl Random {
    /// The same stream in every run, unless `RDDSH_TEST_SEED` asks for another.
    fn new() -> Self {
        Self(env::var("RDDSH_TEST_SEED").map_or(2012, |seed| seed.parse().expect("a seed is a number")))
    }

    fn below(&mut self, limit: usize) -> usize {
        self.0 = self.0.wrapping_add(0x9e37_79b9_7f4a_7c15);
        let bits = (self.0 ^ self.0 >> 30).wrapping_mul(0xbf58_476d_1ce4_e5b9);
        let bits = (bits ^ bits >> 27).wrapping_mul(0x94d0_49bb_1331_11eb);
        (bits ^ bits >> 31) as usize % limit
    }

    fn pick<T: Clone>(&mut self, choices: &[T]) -> T {
        choices[self.below(choices.len())].clone()
    }
}

/// All that the programs print.
fn same_with_and_without_optimization(preamble: &str, programs: Vec<String>) -> String {
    let sandbox = Sandbox::new();
    let [fast, plain] = [&[][..], &["--no-optimize"]].map(|flags| outputs(&sandbox, flags, preamble, programs.iter()));
    for ((program, fast), plain) in programs.iter().zip(&fast).zip(&plain) {
        assert_eq!(fast, plain, "from:\n{program}");
    }
    fast.concat()
}

/// The forms for one kind of hole that have holes of their own, and those that have none.
type Forms = (&'static [&'static str], &'static [&'static str]);

/// Fills each hole of a form, which is a `#` and a letter, with one that nests at most `depth` more.
fn expand(form: &str, depth: usize, forms: fn(&str) -> Forms, random: &mut Random) -> String {
    let mut pieces = form.split('#');
    let mut text = pieces.next().unwrap().to_owned();
    for piece in pieces {
        let (compound, simple) = forms(&piece[..1]);
        let choices = if random.below(4) < depth { compound } else { simple };
        text += &expand(random.pick(choices), depth.saturating_sub(1), forms, random);
        text += &piece[1..];
    }
    text
}
