//! What the declarations of the built-ins say about them, for `:help`, the reference pages and their tests.

use crate::{diagnostic::Diagnostic, prelude};

/// One documented method, function or value. A method that only overrides another has no entry of its own.
#[derive(Debug)]
pub struct Entry {
    /// The type, trait or object that it belongs to, such as `RDD[(K, V)]`; empty at the top level.
    pub owner: &'static str,
    pub name: &'static str,
    /// Such as `def starts_with(prefix: String): Boolean`.
    pub heading: String,
    pub description: String,
    pub examples: Vec<Example>,
}

/// Code, and what `rddsh -e` prints for it.
#[derive(Debug)]
pub struct Example {
    pub code: &'static str,
    pub output: &'static str,
}

/// Every entry, by owner and name. It fails only if a declaration does not parse.
pub fn entries() -> Result<Vec<Entry>, Diagnostic> {
    let mut entries = Vec::new();
    for (owner, member) in prelude::index().public_members() {
        let (examples, prose): (Vec<_>, Vec<_>) =
            member.doc().into_iter().partition(|line| line.starts_with("@example "));
        let examples = examples.into_iter().map(|line| {
            let (code, output) = line["@example ".len()..].split_once(" ==>").unwrap_or((line, ""));
            Example { code, output: output.trim_start() }
        });
        if !prose.is_empty() {
            let (heading, description) = (member.heading()?, prose.join(" "));
            entries.push(Entry { owner, name: member.name, heading, description, examples: examples.collect() });
        }
    }
    entries
        .sort_by(|left, right| (left.owner, left.name, &left.heading).cmp(&(right.owner, right.name, &right.heading)));
    Ok(entries)
}
