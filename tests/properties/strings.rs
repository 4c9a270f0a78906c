//! The shortcuts for strings agree with Rust's plain operations, wherever the text lies in memory.

use super::{Case, Random, check};
use crate::support::Sandbox;

/// Enough for several blocks of the file and batches of the cache, and so for many collections.
const LINES: usize = 12_000;
/// Around the widths of a word, of the two words that are compared inline, and of the window of `split`.
const LENGTHS: &[usize] = &[0, 0, 1, 1, 2, 3, 4, 7, 8, 9, 15, 16, 17, 31, 32, 33, 62, 63, 64, 65];

const PREAMBLE: &str = r#"
val file = sc.text_file("lines.txt", 3)
val cached = file.map(line => line).cache()
val built = file.map(line => ("<" + line).drop(1))
val collected = cached.collect()
def attempt[T](work: => T): String = try work.to_string catch { case _: Exception => "fails" }
"#;

#[test]
fn string_operations_agree_with_rust() {
    let (mut random, sandbox) = (Random::new(), Sandbox::new());
    let lines: Vec<_> = (0..LINES).map(|_| line(&mut random)).collect();
    sandbox.write("lines.txt", lines.join("\n") + "\n");
    let mut cases = Vec::new();
    for source in ["file", "cached", "built", "collected"] {
        for kind in (0..2).flat_map(|_| 0..OPERATIONS) {
            let (expression, model) = operation(kind, &lines, &mut random);
            let collect = if source == "collected" { "" } else { ".collect()" };
            cases.push(Case {
                program: format!("println({source}.map(line => attempt({expression})){collect}.mk_string(\"\\n\"))"),
                expected: lines.iter().map(|line| model(line).unwrap_or("fails".to_owned()) + "\n").collect(),
            });
        }
    }
    check(&sandbox, &[], PREAMBLE, &cases);
    check(&sandbox, &["--no-optimize"], PREAMBLE, &cases);
}

fn line(random: &mut Random) -> String {
    let count = random.pick(&[1, 1, 2, 2, 3, 5, 14]);
    let longest = random.pick(&[6, LENGTHS.len()]);
    (0..count).map(|_| field(random, &LENGTHS[..longest])).collect::<Vec<_>>().join(",")
}

/// Small alphabets make for long common prefixes, and for near matches.
fn field(random: &mut Random, lengths: &[usize]) -> String {
    let alphabet = random.pick(&["a", "aaaaaaab", "ab", "aé日😀", "0123456789", "0123456789", "0019-+/:", "a\0"]);
    let (alphabet, length, mut field) = (Vec::from_iter(alphabet.chars()), random.pick(lengths), String::new());
    while field.len() < length {
        field.push(random.pick(&alphabet));
    }
    field
}

const OPERATIONS: usize = 10;

/// What an expression gives for a line, unless it fails.
type Model = Box<dyn Fn(&str) -> Option<String>>;

fn operation(kind: usize, lines: &[String], random: &mut Random) -> (String, Model) {
    let (index, other) = (random.pick(&[0, 1, 2, 4, 11, 12, 13]), random.below(3));
    let split = random.pick(&["line.split(',')", "line.split(\",\")"]);
    let (sample, length) = (&lines[random.below(lines.len())], random.pick(LENGTHS));
    let text = sample[..sample.floor_char_boundary(length)].to_owned();
    let literal = format!("\"{}\"", text.replace('\0', "\\u0000"));
    let total = |model: fn(&str, &str) -> String| -> Model {
        let text = text.clone();
        Box::new(move |line| Some(model(line, &text)))
    };
    match kind {
        0 => (format!("{split}({index})"), Box::new(move |line| Some(nth(line, index)?.to_owned()))),
        1 => (
            format!("{{ val fields = {split}; fields({other}) + \"|\" + fields({index}) }}"),
            Box::new(move |line| Some(format!("{}|{}", nth(line, other)?, nth(line, index)?))),
        ),
        2 => (
            format!("{split}({other}).to_int"),
            Box::new(move |line| Some(nth(line, other)?.parse::<i64>().ok()?.to_string())),
        ),
        3 => (format!("line.contains({literal})"), total(|line, text| line.contains(text).to_string())),
        4 => (
            format!("({split}(1).contains({literal}), line.contains({split}(0) + \"a\"))"),
            Box::new(move |line| {
                Some(format!("({},{})", nth(line, 1)?.contains(&text), line.contains(&format!("{}a", nth(line, 0)?))))
            }),
        ),
        5 => (format!("line.starts_with({literal})"), total(|line, text| line.starts_with(text).to_string())),
        6 => (format!("line.ends_with({literal})"), total(|line, text| line.ends_with(text).to_string())),
        7 => (
            format!("(line == {literal}, line.compare({literal}))"),
            total(|line, text| format!("({},{})", line == text, line.cmp(text) as i8)),
        ),
        8 => (
            format!("{{ val fields = {split}; (fields(0) == fields(1), fields(0).compare(fields(1))) }}"),
            Box::new(|line| {
                Some(format!("({},{})", nth(line, 0)? == nth(line, 1)?, nth(line, 0)?.cmp(nth(line, 1)?) as i8))
            }),
        ),
        // A hash depends on the text alone, and not on the bytes that follow it.
        _ => (
            format!("{{ val field = {split}({other}); field.hash_code == (field + \"!\").drop_right(1).hash_code }}"),
            Box::new(move |line| nth(line, other).map(|_| true.to_string())),
        ),
    }
}

/// As in Java, empty fields at the end do not count, unless the line has no separator.
fn nth(line: &str, index: usize) -> Option<&str> {
    let kept = line.trim_end_matches(',');
    kept.split(',').nth(index).filter(|_| line.is_empty() || !kept.is_empty())
}
