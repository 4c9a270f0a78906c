//! The reference pages are written from the declarations of the built-ins, and every example in them is run.

use std::{env, fs, process::Stdio};

use lang::reference::{self, Entry};

use crate::support::{Process, Sandbox, in_parallel, repository};

/// Starting a session for each example would take minutes. This is printed between those that share one.
const SEPARATOR: &str = "\u{1}";
const EXAMPLES_PER_SESSION: usize = 40;

const PAGES: [(&str, &str); 8] = [
    ("rdd", "RDDs"),
    ("collections", "Collections"),
    ("text", "Strings and regular expressions"),
    ("numbers", "Numbers, vectors and random values"),
    ("time", "Times and durations"),
    ("summaries", "Summaries"),
    ("formats", "JSON values and Parquet"),
    ("core", "Options, exceptions and the rest"),
];

#[test]
fn every_example_prints_what_it_says() {
    let examples: Vec<_> = reference::entries().unwrap().into_iter().flat_map(|entry| entry.examples).collect();
    let sessions: Vec<_> = examples.chunks(EXAMPLES_PER_SESSION).collect();
    let problems = in_parallel(&sessions, |examples| {
        // As `-e` does, this prints the value of the last statement unless it is `Unit`.
        let show = "def show[T](value: T): Unit = if (value.to_string != \"()\") print(value)\n";
        let calls = examples.iter().map(|example| format!("show({{ {} }})\nprint(\"{SEPARATOR}\")\n", example.code));
        let sandbox = Sandbox::new();
        let mut command =
            sandbox.command(&["--cores", "2", "-e", &[show.to_owned()].into_iter().chain(calls).collect::<String>()]);
        let outcome = Process::spawn(command.current_dir(repository()).stdout(Stdio::piped())).finish();
        let wrong = examples
            .iter()
            .zip(outcome.stdout.split(SEPARATOR))
            .filter(|(example, printed)| example.output != printed.trim_end_matches('\n'));
        let wrong: String = wrong.map(|(example, printed)| format!("{} printed {printed:?}\n", example.code)).collect();
        if outcome.status == Some(0) { wrong } else { format!("{wrong}{:?} {}\n", outcome.status, outcome.stderr) }
    });
    assert!(examples.len() > 500 && problems.concat().is_empty(), "{}", problems.concat());
}

/// `UPDATE_REFERENCE=1 cargo test reference` writes the pages again.
#[test]
fn the_pages_are_up_to_date() {
    let entries = reference::entries().unwrap();
    assert!(entries.iter().all(|entry| PAGES.iter().any(|(topic, _)| *topic == entry.topic)));
    for (topic, title) in PAGES {
        let own: Vec<_> = entries.iter().filter(|entry| entry.topic == topic).collect();
        let (path, page) = (repository().join(format!("docs/reference/{topic}.md")), page(title, &own));
        if env::var_os("UPDATE_REFERENCE").is_some() {
            fs::write(&path, &page).unwrap();
        }
        assert!(fs::read_to_string(&path).is_ok_and(|known| known == page), "set UPDATE_REFERENCE to update {path:?}");
    }
}

fn page(title: &str, entries: &[&Entry]) -> String {
    let mut page = format!("# {title}\n\nThis page is generated from the declarations of the built-ins.\n");
    for section in entries.chunk_by(|left, right| left.owner == right.owner) {
        page += &match section[0].owner {
            "" => "\n## Everywhere\n".to_owned(),
            "T" => "\n## Any value\n".to_owned(),
            owner => format!("\n## `{owner}`\n"),
        };
        for entry in section {
            page += &format!("\n- `{}`\n  {}\n", entry.heading, entry.description);
            for example in &entry.examples {
                let outcome =
                    if example.output.is_empty() { "nothing".to_owned() } else { format!("`{}`", example.output) };
                page += &format!("  `{}` gives {outcome}.\n", example.code);
            }
        }
    }
    page
}
