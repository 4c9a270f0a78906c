use proptest::{prelude::*, test_runner::RngSeed};

use super::*;
use crate::text::time::Zone;

/// The text of each field, or the number that was read from it.
fn parse(source: &str, line: &str) -> Option<Vec<String>> {
    let mut slots = vec![Slot::ABSENT; fields(source).unwrap().len()];
    Pattern::new(source).unwrap().find(line, Calendar { year: 1970, zone: &Zone::UTC }, &mut slots).ok()?;
    let text = |&Slot(start, end)| if end < 0 { start.to_string() } else { line[start as usize..end as usize].into() };
    Some(slots.iter().map(text).collect())
}

#[track_caller]
fn check(source: &str, line: &str, expected: &str) {
    assert_eq!(parse(source, line).map_or("no match".to_owned(), |fields| fields.join("|")), expected);
}

#[test]
fn a_hole_takes_the_shortest_text_that_fits() {
    check(
        "for {user} from {ip} port {port:Int}",
        "no for invalid user  x from a from b port 22 ssh",
        "invalid user  x|a from b|22",
    );
    check("{month} {day:Int} {rest}", "  Jul \t 1 a b ", "Jul|1|a b ");
    check("{a},{b},{_},{c}", ",é,,", "|é|");
    check("{a}\t{b}\t{c}", "x y\t\tz", "x y||z");
    check("{{{key}}} {ok:Boolean}", "a {b} TRUE", "b|TRUE");
    check("id={n:Int};", "id=x; id=7;", "7");
    check("{a} {b} {c}", "x  y", "no match");
}

#[test]
fn a_value_is_never_part_of_a_longer_one() {
    check("took {n:Int}", "took -15ms", "-15");
    check("{n:Int}{unit}", "range 3-15ms", "3|-15ms");
    check("{major:Int}.{minor:Int}", "v10.2", "10|2");
    check("{x:Double} s", "in 1.5e-3 s", "1.5e-3");
    check("took {d:Duration}", "took 1m30s.", "90000000");
    check("{a:Int} {b:Int}", "+007 -9223372036854775808", "7|-9223372036854775808");
    for line in ["n 1.5 bytes", "n 1,234 bytes", "n 1.2.3 bytes"] {
        check("{n:Int} bytes", line, "no match");
        check("n {n:Int}", line, "no match");
    }
    check("{x:Double}", "10.0.0.1", "no match");
    check("{ok:Boolean}", "untrue truest", "no match");
}

#[test]
fn a_value_is_read_whole_or_not_at_all() {
    check("took {d:Duration}", "took 1m 30s 200 OK", "90000000");
    check("took {d:Duration} in all", "took 1h 1 min in all", "3660000000");
    check("{a:Duration} {b:Duration}", "1m 30s", "60000000|30000000");
    for line in ["0xff", "0xf3", "1e-3", "1E+3", "1e3"] {
        check("{n:Int}", line, "no match");
    }
    check("{n:Int} ms", "1e-3 ms", "no match");
    check("took {n:Int}ms", "took 12ms", "12");
    check("{n:Int}", "10xfaster", "10");
    for line in [
        "1970-01-01 1:00:00 PM",
        "1970-01-01  13:00:00",
        "1970-01-01 15:00:00+02:00",
        "1970-01-01 15:00:00.000 +0200 up",
        "1970-01-01 15:00:00 UTC+02:00",
        "1970-01-01 11:00:00am GMT-2",
        "1970-01-01 13:00:00 PM: suspend",
    ] {
        check("{at:Time}", line, "46800000000");
        check("{at:%F %T}", line, "46800000000");
    }
    check("{at:%a %F %T}", "Thu 1970-01-01 02:00:01+02:00", "1000000");
    check("{at:Time}", "1970-01-01_12:00:01 AM", "1000000");
    check("{at:Time}", "1970-01-01T130000 1970-01-01_13-00-00", "no match");
}

#[test]
fn a_final_space_matches_the_end_of_the_line() {
    check("user {name} ", "user ann", "ann");
    check("user {name} ", "user ann left", "ann");
    check("user {name} ", "user ", "no match");
    check("port {n:Int} ", "port 22", "22");
}

#[test]
fn a_time_is_found_anywhere() {
    check("{at:%F %T},{_} {level} [", "é 1970-01-01 00:00:02,250 INFO [main]", "2000000|INFO");
    check("[{at:Time}]", "[x] [1970-01-01T01:00:00+01:00]", "0");
    check("{at:%F}", "1970-02-30", "no match");
}

#[test]
fn malformed_patterns_say_what_is_wrong() {
    for (source, problem) in [
        ("{a", "never closed"),
        ("{} x", "no name for a hole"),
        ("{a:Float}", "cannot have the type \"Float\""),
        ("{a}{b}", "where one hole ends"),
        ("{a} {a:Int}", "two holes named `a`"),
        ("plain {_}", "no hole with a name"),
    ] {
        let message = Pattern::new(source).err().unwrap().message;
        assert!(message.contains(problem), "{source}: {message}");
    }
}

/// Each would take hours if a search went back, or scanned a run again from each of its bytes.
#[test]
fn hostile_lines_take_linear_time() {
    let holes: String = (0..40).map(|number| format!("{{h{number}}}a")).collect();
    check(&format!("{holes}b"), &"a".repeat(1 << 20), "no match");
    check("{a} {n:Int}", &format!("x{}", " ".repeat(1 << 20)), "no match");
    check("{n:Double}x", &"1".repeat(1 << 20), "no match");
}

/// Tries every length for every hole, shortest first.
fn oracle(elements: &[&str], line: &str, at: usize, is_sought: bool) -> Option<Vec<String>> {
    let Some((&element, later)) = elements.split_first() else { return Some(Vec::new()) };
    let go_on = |end: usize, is_sought| {
        let fields = oracle(later, line, end, is_sought)?;
        Some(["{}", "{:Int}"].contains(&element).then(|| line[at..end].to_owned()).into_iter().chain(fields).collect())
    };
    let (bytes, rest) = (line.as_bytes(), &line[at..]);
    let end_of = |text: &str, run: &[char]| line.len() - text.trim_start_matches(run).len();
    match element {
        "{}" | "{_}" if later.is_empty() => go_on(line.len(), true),
        "{}" | "{_}" if later == [" "] && rest.is_empty() => None,
        " " if later.is_empty() && rest.is_empty() => go_on(at, false),
        "{}" | "{_}" => (at..=line.len()).filter(|&end| line.is_char_boundary(end)).find_map(|end| go_on(end, true)),
        " " => go_on(Some(end_of(rest, &[' ', '\t'])).filter(|&end| end > at)?, false),
        "{:Int}" => {
            let unsigned = rest.strip_prefix('-').unwrap_or(rest);
            let (end, is_last) = (end_of(unsigned, &['1']), matches!(later, [] | ["{}" | "{_}", ..]));
            let fits = unsigned.starts_with('1')
                && (!is_sought || Kind::Int.may_start(bytes, at))
                && (!is_last || Kind::Int.may_end(bytes, end));
            fits.then(|| go_on(end, false))?
        }
        literal => rest.starts_with(literal).then(|| go_on(at + literal.len(), false))?,
    }
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), cases: 20_000, ..ProptestConfig::default() })]

    #[test]
    fn agrees_with_trying_every_way(
        mut elements in prop::collection::vec(
            prop::sample::select(vec!["{}", "{}", "{_}", "{:Int}", " ", " ", "a", "ab", "é", ".", "-"]),
            1..7,
        ),
        line in "(a|ab|b|é| |  |\t|1|11|-|\\.){0,14}",
    ) {
        let is_gap = |element: &str| element == "{}" || element == "{_}";
        elements.dedup_by(|next, last| (is_gap(next) && is_gap(last)) || (*next == " " && *last == " "));
        let named = |(number, element): (usize, &&str)| match *element {
            "{}" | "{:Int}" => format!("{{h{number}{}", &element[1..]),
            other => other.to_owned(),
        };
        let source: String = elements.iter().enumerate().map(named).collect();
        if source.contains('h') {
            let is_word_first = matches!(elements[..], [first, " ", ..] if is_gap(first));
            let start = if is_word_first { line.len() - line.trim_start().len() } else { 0 };
            if !is_gap(elements[0]) {
                elements.insert(0, "{_}");
            }
            prop_assert_eq!(parse(&source, &line), oracle(&elements, &line, start, true), "{}", source);
        }
    }
}
