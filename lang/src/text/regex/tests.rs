//! The expected values are those of Java 17.

use proptest::{prelude::*, test_runner::RngSeed};

use super::*;
use crate::fault::FaultKind;

fn replaced(pattern: &str, text: &str, replacement: &str) -> Result<String, Fault> {
    let mut out = String::new();
    Regex::new(pattern)?.replace_all(text, replacement, &mut out).map(|()| out)
}

/// Each case is a pattern and a text in which the matches are marked with `«` and `»`.
fn check_matches(cases: &[(&str, &str)]) {
    for &(pattern, marked) in cases {
        assert_eq!(replaced(pattern, &marked.replace(['«', '»'], ""), "«$0»").as_deref(), Ok(marked), "{pattern}");
    }
}

fn groups<'a>(pattern: &str, text: &'a str, anchor: Anchor) -> Option<Vec<Option<&'a str>>> {
    let regex = Regex::new(pattern).unwrap();
    let mut groups = vec![Some(0..0); 1 + regex.group_count()];
    let matched = regex.captures(text, 0, anchor, &mut groups).unwrap();
    matched.then(|| groups.into_iter().skip(1).map(|group| group.map(|range| &text[range])).collect())
}

#[test]
fn classes_are_ascii_unless_asked() {
    check_matches(&[
        (r"\w+", "«caf»é ٣ «a_1»"),
        (r"(?U)\w+", "«café» «٣»"),
        (r"\d|\s", "٣\u{a0}«1»«\x0b»"),
        (r"\h+", "a« \u{a0}»\n"),
        (r"\p{Punct}+", "a«<$|»b¿"),
        (r"\p{XDigit}+", "«fF0»g"),
        (r"\pL\p{IsGreek}\P{Lu}", "«éλx» éλX"),
        (r"\p{InCombiningDiacriticalMarks}", "e«\u{301}»"),
        (r"\p{javaWhitespace}", "\u{a0}«\x1c»"),
        ("(?i)é|k", "É«é»«K»\u{212a}"),
        ("(?iu)é", "«É»"),
        (r"(?i)[^a]\p{Lower}", "AA«bB»"),
    ]);
}

#[test]
fn brackets_follow_javas_rules() {
    check_matches(&[
        ("[]a]+", "«]a»["),
        ("[a-z&&[^aeiou]]+", "a«bc»e"),
        ("[^a[b]]", "ab«c»"),
        (r"[\w-.]+", "«a-b.c»,"),
        ("[+--~~]+", "«+,-~»."),
        ("[[:alpha:]]+", "b«:al»"),
        (r"[\Q^]\E]+", "a«^]»"),
        (r"[^\u0000-\uFFFF]", "é«😀»"),
        ("a]}", "«a]}»"),
    ]);
}

#[test]
fn escapes_flags_and_quantifiers_follow_javas_rules() {
    check_matches(&[
        (r"\<\0101\x42\u0043\x{44}\cI\e\>", "«<ABCD\t\x1b>»"),
        (r"\uD83D\uDE00", "«😀»"),
        (r"\Qa.*\E+", "ab «a.**»"),
        (r"\R", "«\r\n»«\n»«\u{2028}»"),
        ("(?x) a [b c] # comment\n \\ d", "«ac d» a  d"),
        ("a(?i)b|c", "«aB»Ab«C»"),
        ("(a(?i)b)c", "«aBc»aBC"),
        ("a*+a", "aaa"),
        ("(?>a|ab)c", "abc«ac»"),
        ("^*a{2}{3}", "«aa»a"),
        ("x*", "«»é«x»«»"),
        (r"(?<w>\w)\k<w>\11", "aaa «bbb1»"),
        (r"(?i)(a)\1", "«aA»"),
        (r"(?<=pid=|id:)\d+(?!\.)", "port=2 pid=«22» id:«3»"),
        (r"\G\d", "«1»«2» 3"),
    ]);
}

#[test]
fn lines_and_words_end_where_java_says() {
    check_matches(&[
        (".+", "«a»\r«b»\u{85}«c»\u{2029}"),
        ("(?d).+", "«a\rb»\n"),
        ("(?s).+", "«a\nb»"),
        ("$", "a\nb«»\r\n«»"),
        (r"a\Z", "«a»\u{2028}"),
        (r"a\z", "a\n"),
        ("(?m)^", "«»a\r\n«»b\u{85}«»c\n"),
        ("(?m)^", ""),
        ("(?m)$", "a«»\r\nb«»\rc«»"),
        (r"\b", "«»café«» «»a_1«»"),
        (r"\b", "«»e\u{301}«» ⚠\u{fe0f}«»a«»‿«»b«»"),
        (r"\B", "a«»e«»\u{301} «»"),
    ]);
}

#[test]
fn anchors_choose_among_matches() {
    assert_eq!(groups("(a|ab)(c)?", "xab", Anchor::Anywhere), Some(vec![Some("a"), None]));
    assert_eq!(groups("(a|ab)(c)?", "xab", Anchor::Prefix), None);
    assert_eq!(groups("(a|ab)(c)?", "ab", Anchor::Whole), Some(vec![Some("ab"), None]));
    assert_eq!(groups("(?=a)(a|ab)", "ab", Anchor::Whole), Some(vec![Some("ab")]));
    assert_eq!(groups("(a)$", "a\n", Anchor::Whole), None);
    assert_eq!(groups("(b){0}a", "a", Anchor::Anywhere), Some(vec![None]));

    let regex = Regex::new("^a|(?<second>b)").unwrap();
    assert_eq!([0, 1, 3, 4].map(|from| regex.find_at("aab", from).unwrap()), [Some(0..1), Some(2..3), None, None]);
    assert_eq!((regex.is_match("cb"), regex.matches("cb")), (Ok(true), Ok(false)));
    assert_eq!((regex.group_index("second"), regex.group_index("first")), (Some(1), None));
}

#[test]
fn a_log_line_is_parsed_without_building_an_engine() {
    let regex = Regex::new(r#"^(\S+) \S+ \S+ \[([^\]]+)\] "(\S+) (.*?) [^"]*" (\d{3}) (\d+|-) .*$"#).unwrap();
    let line = r#"198.18.4.1 - - [14/Nov/2023:22:13:20 +0000] "GET /café HTTP/1.1" 200 45 "-" "Mozilla/5.0 (é)""#;
    let mut groups = [const { None }; 7];
    assert_eq!(regex.captures(line, 0, Anchor::Whole, &mut groups), Ok(true));
    let [_, fields @ ..] = groups.map(|group| &line[group.unwrap()]);
    assert_eq!(fields, ["198.18.4.1", "14/Nov/2023:22:13:20 +0000", "GET", "/café", "200", "45"]);
    assert!(regex.engines.as_flattened().iter().all(|engine| engine.get().is_none()));
}

#[test]
fn hostile_patterns_end_with_an_answer_or_an_error() {
    let text = "a".repeat(5000);
    assert_eq!(groups("(.*)(.*)(.*)(.*)(.*)b", &text, Anchor::Whole), None);
    assert_eq!(groups("(a+)+b", &text, Anchor::Anywhere), None);

    let fault = Regex::new(r"((?=a)a|a(?!b))+\1[bc]").unwrap().is_match(&text[..50]).unwrap_err();
    assert!(fault.message.contains("backtracks too much"), "{}", fault.message);
    let fault = Regex::new("((a{1000}){1000}){1000}").unwrap().is_match("a").unwrap_err();
    assert!(fault.message.contains("is too large"), "{}", fault.message);

    let nested = |depth| format!(r"{}\b{}", "(a".repeat(depth), ")*+".repeat(depth));
    assert_eq!(Regex::new(&nested(cursor::MAX_NESTING)).unwrap().is_match("a‿"), Ok(true));
    assert!(Regex::new(&nested(100_000)).is_err_and(|fault| fault.message.ends_with("nests more than 28 deep")));
}

#[test]
fn replacements_refer_to_groups() {
    assert_eq!(replaced(r"([a-z]+)(\d)", "id7", "$1_x$2y$21").unwrap(), "id_x7y71");
    assert_eq!(replaced(r"(?<n>\d)|(x)", "5", r"\$${n}$2\\").unwrap(), r"$5\");
    assert_eq!(replaced(&"(.)".repeat(11), "abcdefghijk", "$11$12").unwrap(), "ka2");
    assert_eq!(replaced("a", "b", "$").unwrap(), "b");
    for (replacement, class) in
        [("$", "IllegalArgument"), ("${x}", "IllegalArgument"), ("\\", "IllegalArgument"), ("$1", "IndexOutOfBounds")]
    {
        let fault = replaced("a", "a", replacement).unwrap_err();
        assert_eq!(fault.kind, FaultKind::Exception(format!("{class}Exception").into()));
    }
    let mut out = String::new();
    Regex::new(r"\d+").unwrap().replace_first("a1b22", "#", &mut out).unwrap();
    assert_eq!(out, "a#b22");
}

#[test]
fn quoted_text_stands_for_itself() {
    let text = r"a.\E$1\";
    let (mut pattern, mut replacement) = (String::new(), String::new());
    quote(text, &mut pattern);
    quote_replacement(text, &mut replacement);
    assert_eq!(pattern, r"\Qa.\E\\E\Q$1\\E");
    assert_eq!(replaced(&pattern, &format!("<{text}>"), &replacement.repeat(2)), Ok(format!("<{text}{text}>")));
}

#[test]
fn bad_patterns_say_what_is_wrong() {
    let cases = [
        ("(a", "has a ( that is never closed"),
        ("a)", "has a ) that closes nothing"),
        ("[]", "has a [ that is never closed"),
        ("*", "has a * with nothing to repeat"),
        ("a{", "has a { that does not start a count such as {2} or {1,3}"),
        ("a{2,1}", "has a count that runs backwards"),
        ("[z-a]", "has a range that does not run from one character up to another"),
        ("\\", r"ends with a lone \"),
        (r"[\b]", r"has \b, which means nothing there"),
        (r"\xg", r"has no valid character code after \x"),
        (r"\p{Nope}", r#"has the unknown or unsupported property "Nope""#),
        ("(?P<a>b)", "has a (? that starts no known kind of group"),
        ("(?<a_b>c)", "has a malformed group name"),
        ("(?<a>)(?<a>)", r#"has two groups named "a""#),
        (r"(a)\2", "refers to group 2, which it does not have"),
    ];
    for (pattern, problem) in cases {
        let Err(fault) = Regex::new(pattern) else { panic!("{pattern} was accepted") };
        assert_eq!(fault.kind, FaultKind::Exception("PatternSyntaxException".into()));
        assert_eq!(fault.message, format!("the pattern \"{pattern}\" {problem}"));
    }
}

fn pattern() -> impl Strategy<Value = String> {
    let atom = r"(a|b|é|ab|\.|\\w|\\S|\[\^a\]|\[aé\])(|\?|\*|\+|\*\?|\+\?|\{2\}|\{2,\}|\{1,2\})|\^|\$|\\b";
    atom.prop_recursive(3, 12, 3, |inner| {
        prop_oneof![
            prop::collection::vec(inner.clone(), 2..4).prop_map(|parts| parts.concat()),
            (inner.clone(), r"\??").prop_map(|(inner, optional)| format!("({inner}){optional}")),
            (inner.clone(), inner).prop_map(|(first, second)| format!("(?:({first})|{second})")),
        ]
    })
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..ProptestConfig::default() })]

    #[test]
    fn fast_paths_agree_with_the_exact_translation(
        pattern in pattern(),
        texts in prop::collection::vec("[aabé \n]{0,6}|[aé]{20}b", 8),
    ) {
        let regex = Regex::new(&pattern).unwrap();
        for text in &texts {
            for anchor in [Anchor::Anywhere, Anchor::Prefix, Anchor::Whole] {
                let (mut fast, mut exact) = (vec![None; regex.group_count()], vec![None; regex.group_count()]);
                let found = regex.search(text, 0, anchor, &mut fast).unwrap().map(|whole| (whole, fast));
                let expected = regex.run(Dialect::Exact, text, 0, anchor, &mut exact).unwrap();
                prop_assert_eq!(found, expected.map(|whole| (whole, exact)), "{:?} {:?}", text, anchor);
            }
        }
    }

    #[test]
    fn any_pattern_compiles_or_is_refused(pattern in r"[\[\](){}\\?*+|^$&<>=!,.1aQEpkxé-]{0,10}") {
        if let Ok(regex) = Regex::new(&pattern) {
            prop_assert!(regex.is_match("aé\n").is_ok());
        }
    }
}
