use lang::Column;
use proptest::prelude::*;
use unicode_width::UnicodeWidthStr;

use super::*;

const TABLE: FigureStyle = FigureStyle::Table { truncate: true };

/// A heading that starts with `#` is that of a column of numbers.
fn drawn(style: FigureStyle, headings: &[&str], rows: &[&[&str]], width: u16) -> String {
    let column = |heading: &&str| Column { heading: heading.replace('#', ""), numeric: heading.starts_with('#') };
    let rows = rows.iter().map(|row| row.iter().map(|&cell| cell.into()).collect()).collect();
    let figure = Figure { style, columns: headings.iter().map(column).collect(), rows };
    let Drawing { text, remark } = draw(figure, Canvas { width: Some(width), has_colour: false, has_unicode: true });
    text + &remark.unwrap_or_default()
}

#[test]
fn text_gives_way_to_numbers() {
    let rows: &[&[&str]] = &[&["日本語のとても長い説明がここに入ります", "7"], &["\x1b[2J\u{202e}", "1024"]];
    let expected = " text                      n\n 日本語のとても長い説…     7\n \\u001b[2J\\u202e        1024\n";
    assert_eq!(drawn(TABLE, &["text", "#n"], rows, 29), expected);
}

#[test]
fn columns_that_do_not_fit_are_named() {
    let table = drawn(TABLE, &["at", "#bytes", "agent"], &[&["2015-10-18 18:04:00", "123456", "curl/8.1"]], 30);
    assert_eq!(
        table,
        " at                    bytes\n 2015-10-18 18:04:00  123456\nno room for agent; try show(truncate = false)"
    );
    let rows: &[&[&str]] = &[&["2015-10-18 18:04:00", "1"], &["", "2"]];
    let upright = drawn(FigureStyle::Table { truncate: false }, &["at", "#bytes"], rows, 26);
    assert_eq!(upright, " at: 2015-10-18 18:04:00\n bytes: 1\n\n at:\n bytes: 2\n");
}

#[test]
fn fractions_line_up_and_never_vanish() {
    let column = |cells: &[&str]| {
        let rows: Vec<&[&str]> = cells.chunks(1).collect();
        drawn(TABLE, &["#value"], &rows, 80).split_whitespace().collect::<Vec<_>>().join(" ")
    };
    assert_eq!(column(&["453.2349", "0.5869"]), "453.2 0.6");
    assert_eq!(column(&["1234.56", "7.0", "NaN"]), "1234.56 7.00 NaN");
    assert_eq!(column(&["1.0E7", "0.30000000000000004"]), "10000000.0 0.3");
    assert_eq!(column(&["2500.12345", "1.0E-9", "1.0E300"]), "2500.123 1.0E-9 1.0E300");
    assert_eq!(column(&["9007199254740993"]), "9007199254740993");
}

#[test]
fn lines_show_their_place_and_their_mark() {
    let rows: &[&[&str]] = &[&["logs/a.log", "9", "fine", " "], &["logs/a.log", "10", "FATAL: the disk is full", ">"]];
    let expected = " a.log:9    fine\n a.log:10 > FATAL: the disk is f…\n";
    assert_eq!(drawn(TABLE, &["file", "#line", "text", ""], rows, 34), expected);
}

#[test]
fn rejects_stand_under_their_reasons() {
    let rows: &[&[&str]] = &[&["a", "1", "x", "no time"], &["a", "2", "y", "no time"], &["", "0", "z", "no host"]];
    let expected = " no time:\n   a:1  x\n   a:2  y\n no host:\n        z\n";
    assert_eq!(drawn(TABLE, &["file", "#line", "text", "reason"], rows, 80), expected);
}

#[test]
fn a_record_keeps_its_lines_unless_it_is_truncated() {
    let rows: &[&[&str]] = &[&["boom\n  at f"], &["ok"]];
    assert_eq!(drawn(TABLE, &["value"], rows, 80), " boom\\n  at f\n ok\n");
    assert_eq!(drawn(FigureStyle::Table { truncate: false }, &["value"], rows, 80), " boom\n   at f\n\n ok\n");
}

#[test]
fn a_chart_scales_its_bars_and_shortens_times() {
    let rows: &[&[&str]] = &[
        &["2015-10-18 23:58:00", "1"],
        &["2015-10-18 23:59:00", "0"],
        &["2015-10-19 00:00:00", "100"],
        &["2015-10-19 00:01:00", "-50"],
    ];
    let expected = " 2015-10-18 23:58    1 ▏\n            23:59    0\n \
                    2015-10-19 00:00  100 ████████████████\n            00:01  -50 ░░░░░░░░\n";
    assert_eq!(drawn(FigureStyle::Chart, &["time", "#count"], rows, 40), expected);
}

proptest! {
    #[test]
    fn any_text_fits_and_is_harmless(
        cells in prop::array::uniform4("[a 日é\u{301}\x1b\n\u{9b}\u{202e}]{0,40}"),
        width in 8_u16..100,
    ) {
        let [a, b, c, d] = cells.each_ref().map(String::as_str);
        for style in [TABLE, FigureStyle::Table { truncate: false }, FigureStyle::Chart] {
            let text = drawn(style, &["x", "y", "#n"], &[&[a, b, "1"], &[c, d, "20"]], width);
            for line in text.lines().filter(|line| !line.starts_with("no room")) {
                prop_assert!(line.width() <= width.into(), "{text}");
                prop_assert_eq!(lang::diagnostic::escape_controls(line), line);
            }
        }
    }
}
