use proptest::{prelude::*, test_runner::RngSeed};

use super::{format::read_with_jiff, *};

/// The time in UTC, and the text that is left.
fn read<'a>(format: &str, text: &'a str, zone: &str) -> Option<(String, &'a str)> {
    let (time, length) = Format::new(format).unwrap().read_start(text, 2016, &Zone::named(zone).unwrap())?;
    let mut shown = String::new();
    write_time(time, &mut shown).unwrap();
    Some((shown, &text[length..]))
}

#[test]
fn the_times_of_common_logs_are_read_up_to_their_end() {
    for (format, text, time, rest) in [
        ("%b %e %T", "Feb 29 15:16:01 combo", "2016-02-29 15:16:01", " combo"),
        ("%b %e %T", "Jul  1 00:21:28", "2016-07-01 00:21:28", ""),
        ("%d/%b/%Y:%T %z", "10/Oct/2000:13:55:36 -0700]", "2000-10-10 20:55:36", "]"),
        ("%a %b %d %T %Y", "Sun Dec 04 04:47:44 2005]", "2005-12-04 04:47:44", "]"),
        ("%y%m%d %H%M%S", "081109 203615 148", "2008-11-09 20:36:15", " 148"),
        ("%F %T,%f", "2015-10-18 18:01:47,978 INFO", "2015-10-18 18:01:47.978", " INFO"),
        ("%m/%d/%Y %I:%M %p", "1/2/2024 12:05 AM", "2024-01-02 00:05:00", ""),
        ("%s%.f", "1117838570.25 x", "2005-06-03 22:42:50.250", " x"),
        ("%T", "23:59:60", "1970-01-01 23:59:59", ""),
        ("", "2024-01-02", "2024-01-02 00:00:00", ""),
        ("", "2024/1/2 3:04 up", "2024-01-02 03:04:00", " up"),
        ("", "2024-01-02T03:04:05.123456789+05:30,", "2024-01-01 21:34:05.123456", ","),
        ("", "2024-01-02 03:04:05 -0100 x", "2024-01-02 04:04:05", " x"),
        ("", "2024-01-02 03:04:05 -12 x", "2024-01-02 03:04:05", " -12 x"),
        ("", "2024-01-02 03:04:05 Zookeeper", "2024-01-02 03:04:05", " Zookeeper"),
        ("", "2024-01-02 03:04:05,7", "2024-01-02 03:04:05", ",7"),
        ("", "9999-12-31 23:59:59", "9999-12-31 23:59:59", ""),
        ("", "0001-01-01T00:00:00Z", "0001-01-01 00:00:00", ""),
    ] {
        assert_eq!(read(format, text, "UTC"), Some((time.to_owned(), rest)), "{format}");
    }
}

#[test]
fn what_is_no_time_is_refused() {
    for (format, text) in [
        ("%F", "2015-02-29"),
        ("%Y/%m/%d", "17/06/09"),
        ("%F %T", "2015-01-01 24:00:00"),
        ("%a %F", "Mon 2005-12-04"),
        ("", "01/02/2024"),
        ("", ""),
    ] {
        assert_eq!(read(format, text, "UTC"), None, "{text}");
    }
    for format in ["yyyy-MM-dd", "%F %", "%K", "%F %Z", "%I:%M"] {
        assert!(Format::new(format).is_err(), "{format}");
    }
    assert!(Zone::named("Mars/Olympus").is_err());
}

#[test]
fn the_length_of_a_count_tells_its_unit() {
    for text in ["1117838570.25", "1117838570250", "1117838570250000", "1117838570250000999"] {
        assert_eq!(parse_field(text), Some(1_117_838_570_250_000), "{text}");
    }
    assert_eq!(["20240102", "20240102030405", "-117838570"].map(parse_field), [None; 3]);
}

#[test]
fn a_zone_counts_unless_the_text_has_an_offset() {
    let in_paris = |text| read("", text, "Europe/Paris").unwrap().0;
    assert_eq!(in_paris("2024-01-15 12:00"), "2024-01-15 11:00:00");
    assert_eq!(in_paris("2024-07-15 12:00"), "2024-07-15 10:00:00");
    assert_eq!(in_paris("2024-10-27 02:30"), "2024-10-27 00:30:00");
    assert_eq!(in_paris("2024-07-15 12:00Z"), "2024-07-15 12:00:00");
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..ProptestConfig::default() })]

    #[test]
    fn steps_agree_with_jiff(
        time in 0..3_000_000_000_000_000i64,
        zone in prop::sample::select(vec!["UTC", "America/St_Johns", "Asia/Tokyo"]),
        format in prop::sample::select(vec!["%F %T%.f", "%b %e %k:%M:%S", "%d/%h/%Y:%T %z", "%y%m%d%H%M%S.%3f%:z"]),
    ) {
        let (zone, mut text) = (Zone::named(zone).unwrap(), String::new());
        write_formatted(time, format, &zone, &mut text).unwrap();
        text += " and so on";
        let read = Format::new(format).unwrap().read_start(&text, 2016, &zone);
        prop_assert!(read.is_some());
        prop_assert_eq!(read, read_with_jiff(format, &text, 2016, &zone));
    }

    #[test]
    fn what_is_printed_reads_back(micros in -60_000_000_000_000_000..60_000_000_000_000_000i64) {
        let (mut time, mut duration) = (String::new(), String::new());
        write_time(micros, &mut time).unwrap();
        write_duration(micros, &mut duration);
        prop_assert_eq!(Format::ISO.read(&time, 0, &Zone::UTC), Some(micros));
        prop_assert_eq!(parse_duration(&duration), Some(micros));
    }
}
