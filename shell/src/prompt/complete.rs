//! What Tab offers: commands, names and members by type, and paths.

use std::{collections::BTreeSet, fs};

use lang::{diagnostic::escape_controls, reference, syntax};
use rustyline::completion::Pair;

use super::{
    command::{self, Argument},
    workspace::Workspace,
};

/// A longer list helps nobody, and rustyline cannot show more than 65,535.
const MAX_CANDIDATES: usize = 10_000;

/// Where the word that ends `typed` starts, and what could replace it.
pub fn complete(typed: &str, workspace: &mut Workspace) -> (usize, Vec<Pair>) {
    let (word, candidates) = match typed.trim_start().strip_prefix(':').map(|rest| rest.split_once(' ').ok_or(rest)) {
        None => in_code(typed, workspace),
        Some(Err(word)) => (word, starting_with(word, command::names().map(str::to_owned))),
        Some(Ok((name, argument))) => match (command::argument_of(name), argument.trim_start()) {
            (Some(Argument::Code), code) => in_code(code, workspace),
            (Some(Argument::Name), name) => (name, starting_with(name, built_in_names(name))),
            (Some(Argument::File), path) => in_path(path.trim_start_matches(['"', '\'']), false),
            (Some(Argument::None) | None, _) => ("", Vec::new()),
        },
    };
    (typed.len() - word.len(), candidates)
}

fn in_code<'a>(typed: &'a str, workspace: &mut Workspace) -> (&'a str, Vec<Pair>) {
    if let Some(quote) = syntax::outline(typed).open_quote {
        let text = typed[quote..].trim_start_matches('"');
        // A path may be a list.
        return in_path(text.rsplit(',').next().unwrap_or(text), !typed[quote..].starts_with(r#"""""#));
    }
    if typed.rsplit_once('\n').is_some_and(|(_, line)| line.trim().is_empty()) {
        return ("", starting_with("", ["  ".to_owned()]));
    }
    let before = typed.trim_end_matches(|c: char| c.is_alphanumeric() || c == '_');
    let (word, before) = (&typed[before.len()..], workspace.in_full(before));
    workspace.shell.clear_interrupt();
    (word, starting_with("", workspace.shell.session().complete(&before, word)))
}

/// The last part of a path, and the entries of its folder that begin so. A hidden one must be asked for by its dot.
fn in_path(typed: &str, has_escapes: bool) -> (&str, Vec<Pair>) {
    let (folder, start) = typed.split_at(typed.rfind('/').map_or(0, |slash| slash + 1));
    let folder = if has_escapes { syntax::string_value(folder).unwrap_or_default() } else { folder.to_owned() };
    let entries = fs::read_dir(if folder.is_empty() { "." } else { &folder }).into_iter().flatten().flatten();
    let names = entries.filter_map(|entry| {
        let name = entry.file_name().into_string().ok().filter(|name| !name.starts_with('.') || !start.is_empty())?;
        // Where nothing can be escaped, a name that would drive the terminal is not offered.
        let name =
            if has_escapes { quoted(&name) } else { Some(name).filter(|name| escape_controls(name) == *name)? };
        name.starts_with(start).then(|| if entry.path().is_dir() { name + "/" } else { name })
    });
    (start, starting_with(start, names))
}

/// Text as it is written between double quotes.
pub fn quoted(text: &str) -> String {
    escape_controls(&text.replace('\\', r"\\").replace('"', r#"\""#)).into_owned()
}

/// What `:help` takes: owners and members, or after a dot the members of one owner.
fn built_in_names(typed: &str) -> Vec<String> {
    let entries = reference::entries().unwrap_or_default();
    let names = entries.iter().flat_map(|entry| match typed.contains('.') {
        true => vec![format!("{}.{}", entry.owner_name(), entry.name)],
        false => vec![entry.owner_name().to_owned(), entry.name.to_owned()],
    });
    names.filter(|name| name.starts_with(char::is_alphabetic)).collect()
}

fn starting_with(start: &str, names: impl IntoIterator<Item = String>) -> Vec<Pair> {
    let names: BTreeSet<String> = names.into_iter().filter(|name| name.starts_with(start)).collect();
    // The last one stays, so that Tab inserts only what all of them share.
    let last = names.len().saturating_sub(1);
    let kept = names.into_iter().enumerate().filter(|&(index, _)| index < MAX_CANDIDATES || index == last);
    kept.map(|(_, name)| Pair { display: name.clone(), replacement: name }).collect()
}
