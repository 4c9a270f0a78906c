use std::ops::Range;

use proptest::{prelude::*, test_runner::RngSeed};

use super::{edges::edges, *};
use crate::{fault::Fault, host::TextFile};

const COMMAS: Dialect = Dialect { separator: b',', has_quotes: true };
const CELL: &str = r#""([a,é \n]|""){0,30}"|([aé][a"]{0,30})?"#;

struct Part<'a>(&'a str, Range<usize>);

impl TextFile for Part<'_> {
    fn name(&self) -> &str {
        "test.csv"
    }

    fn start(&self) -> u64 {
        0
    }

    fn length(&self) -> Option<u64> {
        Some(self.0.len() as u64)
    }

    fn tail(&self, bytes: u64) -> Result<Vec<u8>, Fault> {
        self.read((self.0.len() as u64).saturating_sub(bytes)..u64::MAX)
    }

    fn own_part(&self) -> Range<u64> {
        self.1.start as u64..self.1.end as u64
    }

    fn read(&self, bytes: Range<u64>) -> Result<Vec<u8>, Fault> {
        Ok(self.0.as_bytes()[bytes.start as usize..self.0.len().min(bytes.end as usize)].to_vec())
    }
}

/// The records that a task would find in one part of a file.
fn records_in(text: &str, part: Range<usize>) -> Vec<String> {
    let (foreign, tail) = edges(&Part(text, part.clone()), COMMAS, 0).unwrap();
    let own = lines_of(text[part].as_bytes()).into_iter().skip(foreign);
    let (mut records, mut is_open) = (Vec::<String>::new(), false);
    let mut lines = own.map(|(_, line)| String::from_utf8_lossy(line).into_owned()).peekable();
    for line in lines.peek().is_some().then(|| lines.chain(tail)).into_iter().flatten() {
        match records.last_mut() {
            Some(record) if is_open => *record += &format!("\n{line}"),
            _ => records.push(line.clone()),
        }
        is_open = COMMAS.is_open_after(line.as_bytes(), is_open);
    }
    records
}

fn records_by_line(text: &str) -> Vec<String> {
    let starts: Vec<usize> = lines_of(text.as_bytes()).iter().map(|&(start, _)| start).chain([text.len()]).collect();
    starts.windows(2).flat_map(|part| records_in(text, part[0]..part[1])).collect()
}

fn cells(record: &str) -> Vec<String> {
    let mut cells = Vec::new();
    let shape = COMMAS.split(record, |_, cell| cells.push(COMMAS.unescape(cell).into_owned()));
    assert!(matches!(shape, Shape::Cells { count, .. } if count == cells.len()), "{shape:?} for {record:?}");
    cells
}

#[test]
fn spaces_count_only_inside_quotes() {
    assert_eq!(cells(r#" a b , " c " ,5" disk,"""""#), ["a b", " c ", "5\" disk", "\""]);
    assert_eq!(COMMAS.split(r#""GET /" 200,x"#, |_, _| ()), Shape::Stray);
    assert_eq!(COMMAS.split("a,,b, ,", |_, _| ()), Shape::Cells { count: 5, filled: 3 });
}

#[test]
fn a_record_up_to_the_limit_is_seen_from_its_end() {
    let filler = "x".repeat(1023) + "\n";
    let text = format!("a,\"\n{}\"\nb\n", filler.repeat(edges::MAX_JOINED_BYTES / filler.len() - 1));
    assert_eq!(records_in(&text, text.len() - 4..text.len()), ["b"]);
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 1000, rng_seed: RngSeed::Fixed(1), ..ProptestConfig::default() })]

    #[test]
    fn agrees_with_the_csv_crate(
        rows in prop::collection::vec(prop::collection::vec(CELL, 2..6), 0..8),
        ending in "\n|\r\n|\r",
    ) {
        let text: String = rows.iter().map(|row| row.join(",") + &ending).collect();
        let oracle = ::csv::ReaderBuilder::new().has_headers(false).flexible(true).from_reader(text.as_bytes());
        let expected: Vec<Vec<String>> =
            oracle.into_records().map(|record| record.unwrap().iter().map(String::from).collect()).collect();
        prop_assert_eq!(records_by_line(&text).iter().map(|record| cells(record)).collect::<Vec<_>>(), expected);
    }

    #[test]
    fn even_malformed_text_has_the_same_records_wherever_it_is_cut(text in "[a\",\n\r ]{0,60}") {
        prop_assert_eq!(records_by_line(&text), records_in(&text, 0..text.len()));
    }
}
