use super::{Diagnostic, escape_controls};
use crate::source::{SourceId, Sources, Span};

/// The span of the first `part` in a source.
fn find(sources: &Sources, source: SourceId, part: &str) -> Span {
    let start = sources.get(source).unwrap().text.find(part).unwrap();
    Span { source, start: start as u32, end: (start + part.len()) as u32 }
}

/// The report on `text` with a label under each of `parts`.
fn report(text: &str, parts: &[&str], colour: bool) -> String {
    let mut sources = Sources::default();
    let source = sources.add("job.rdd", text);
    let label = |problem: Diagnostic, part: &&str| problem.at(find(&sources, source, part), "here");
    parts.iter().fold(Diagnostic::new("it failed"), label).render(&sources, colour)
}

#[test]
fn controls_are_spelled_out() {
    assert_eq!(
        escape_controls("é \\ \"\t\n\r\0\x1b[2J\x7f\u{9b}\u{202e}"),
        r#"é \ "\t\n\r\u0000\u001b[2J\u007f\u009b\u202e"#
    );
}

#[test]
fn a_report_needs_no_source() {
    let prelude = Span { source: SourceId::Prelude(0), start: 0, end: 1 };
    let problem = Diagnostic::new("a\x1b").help("c\n").at(prelude, "unseen").note("record", "b\tb");
    assert_eq!(problem.render(&Sources::default(), false), "error: a\\u001b\n  record: b\\tb\n  help: c\\n");
}

#[test]
fn a_long_note_loses_its_middle() {
    let problem = Diagnostic::new("a").note("record", format!("{}end", "é".repeat(10_000)));
    let expected = format!("error: a\n  record: {}… (9503 more characters) …{}end", "é".repeat(400), "é".repeat(97));
    assert_eq!(problem.render(&Sources::default(), false), expected);
}

#[test]
fn the_source_is_cut_to_fit_a_terminal() {
    let mut sources = Sources::default();
    let source = sources.add("line1", &format!("{}.oops{}", "rows.map(f)".repeat(7), ".sum()".repeat(9)));
    let report = Diagnostic::new("a").at(find(&sources, source, "oops"), "here").render_within(&sources, false, 60);
    assert!(report.contains("rows.map(f).oops.sum()"), "{report}");
    assert!(report.lines().all(|line| line.chars().count() <= 60), "{report}");
}

#[test]
fn colour_is_only_used_on_request() {
    assert!(report("a b", &["b"], true).contains("\x1b[31m"));
    assert!(!report("a b", &["b"], false).contains('\x1b'));
}

#[test]
fn labels_in_several_sources() {
    let mut sources = Sources::default();
    let (first, second) = (sources.add("line 1", "def f(s: String) = s.to_int"), sources.add("line 2", "\nxs.map(f)"));
    let problem = Diagnostic::new("\"close,\" is not an Int")
        .at(find(&sources, first, "to_int"), "failed here")
        .at(find(&sources, second, "map"), "called here")
        .note("record", "app.log:154")
        .help("to_int_option gives None for such text");
    insta::assert_snapshot!(problem.render(&sources, false));
}

#[test]
fn awkward_source() {
    let long = format!("f({}bad, {}worse)", "\"é\", ".repeat(5000), "1, ".repeat(5000));
    let reports = [
        report("a\r\n\tf(\"\x1b[2J\u{202e}\u{2028}漢\", bad)\r\nb", &["bad"], false),
        report(&long, &["worse", "bad"], false),
        report(&long, &[&long], false),
        report("first\nf {\n  a\n  b\n}\nskipped\nlast", &["last", "{\n  a\n  b\n}\n", "first"], false),
        report("", &[""], false),
    ];
    insta::assert_snapshot!(reports.join("\n\n"));
}

#[test]
fn a_span_outside_its_text_is_clamped() {
    let mut sources = Sources::default();
    let source = sources.add("job.rdd", "é");
    for (start, end, place) in [(1, 1, "job.rdd:1:1"), (7, 9, "job.rdd:1:2"), (2, 0, "job.rdd:1:2")] {
        assert!(Diagnostic::new("a").at(Span { source, start, end }, "b").render(&sources, false).contains(place));
    }
}
