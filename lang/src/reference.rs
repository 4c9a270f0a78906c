//! What the declarations of the built-ins say about them, for `:help`, the reference pages and their tests.

use std::collections::HashMap;

use crate::{
    check::snake_case,
    diagnostic::Diagnostic,
    prelude::{self, ANY, TOP_LEVEL},
};

/// One documented method, function or value. A method that only overrides another has no entry of its own.
#[derive(Debug)]
pub struct Entry {
    /// `rdd`, `collections`, `text`, `numbers`, `time` or `core`. All the entries of one owner have the same.
    pub topic: &'static str,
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

impl Entry {
    /// The owner without its type arguments.
    pub fn owner_name(&self) -> &'static str {
        self.owner.split('[').next().unwrap_or(self.owner)
    }

    /// Whether a name such as `reduceByKey`, `String` or `math.max` means this entry or its owner.
    pub fn is_named(&self, name: &str) -> bool {
        let is_owner = |name| self.owner_name() == name;
        match name.split_once('.') {
            Some((owner, member)) => is_owner(owner) && self.name == snake_case(member),
            None => is_owner(name) || self.name == snake_case(name),
        }
    }
}

/// Every entry, by owner and name. It fails only if a declaration does not parse.
pub fn entries() -> Result<Vec<Entry>, Diagnostic> {
    let mut folders = HashMap::<_, Vec<_>>::new();
    for (_, member) in prelude::index().public_members().filter(|(_, member)| ![ANY, TOP_LEVEL].contains(&member.owner))
    {
        folders.entry(member.owner).or_default().extend(member.folder());
    }
    let topic_of = |owner| {
        let folders = folders.get(owner).map_or(&[][..], Vec::as_slice);
        let count = |folder| folders.iter().filter(|&&other| other == folder).count();
        folders.iter().copied().max_by_key(|&folder| (count(folder), folder)).unwrap_or("core")
    };

    let mut entries = Vec::new();
    for (owner, member) in prelude::index().public_members() {
        let (examples, prose): (Vec<_>, Vec<_>) =
            member.doc().into_iter().partition(|line| line.starts_with("@example "));
        let examples = examples.into_iter().map(|line| {
            let (code, output) = line["@example ".len()..].split_once(" ==>").unwrap_or((line, ""));
            Example { code, output: output.strip_prefix(' ').unwrap_or(output) }
        });
        if !prose.is_empty() {
            let (heading, description) = (member.heading()?, prose.join(" "));
            entries.push(Entry {
                topic: topic_of(member.owner),
                owner,
                name: member.name,
                heading,
                description,
                examples: examples.collect(),
            });
        }
    }
    entries
        .sort_by(|left, right| (left.owner, left.name, &left.heading).cmp(&(right.owner, right.name, &right.heading)));
    Ok(entries)
}
