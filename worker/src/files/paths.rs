//! Turns the path that a user wrote into a list of files.

use std::{
    collections::BTreeSet,
    ffi::OsString,
    fs,
    io::{self, ErrorKind},
    path::{Path, PathBuf},
};

use glob::Pattern;

use super::FileError;

/// The most patterns that the braces of one glob may expand to.
pub(super) const MAX_ALTERNATIVES: usize = 10_000;

/// Which folders inside a folder are read with it.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Subfolders {
    Refused,
    /// Those whose names are like `key=value`.
    Partitions,
}

/// The files that `path` stands for, in reading order. They are relative to `working_dir` if `path` is.
pub fn find_files(path: &str, working_dir: &Path, subfolders: Subfolders) -> Result<Vec<PathBuf>, FileError> {
    let finder = Finder { working_dir, subfolders };
    let items = if finder.literal(path).is_some() { vec![path] } else { split_list(path) };
    let mut files = Vec::new();
    for item in items {
        if item.is_empty() {
            return Err(FileError::EmptyPath { list: path.to_owned() });
        }
        for found in finder.literal(item).map_or_else(|| finder.glob(item), |found| Ok(BTreeSet::from([found])))? {
            files.extend(finder.files_of(found)?);
        }
    }
    Ok(files)
}

struct Finder<'a> {
    working_dir: &'a Path,
    subfolders: Subfolders,
}

impl Finder<'_> {
    fn literal(&self, item: &str) -> Option<PathBuf> {
        let spellings = [Some(item), local_path(item)].into_iter().flatten();
        spellings.filter(|path| !path.is_empty()).map(PathBuf::from).find(|path| self.exists(path))
    }

    fn exists(&self, path: &Path) -> bool {
        self.working_dir.join(path).symlink_metadata().is_ok()
    }

    fn is_folder(&self, path: &Path) -> bool {
        self.working_dir.join(path).is_dir()
    }

    fn glob(&self, item: &str) -> Result<BTreeSet<PathBuf>, FileError> {
        let pattern = local_path(item).ok_or_else(|| FileError::NotLocal { name: item.to_owned() })?;
        let mut matches = BTreeSet::new();
        let mut skipped_hidden = false;
        for alternative in expand_braces(pattern)? {
            matches.extend(self.walk(&alternative, item, &mut skipped_hidden)?);
        }
        match (matches.is_empty(), item.to_owned()) {
            (false, _) => Ok(matches),
            (true, pattern) if skipped_hidden => Err(FileError::OnlyHiddenMatches { pattern }),
            (true, pattern) if item.contains(['*', '?', '[', '{']) => Err(FileError::NoMatch { pattern }),
            (true, name) => Err(FileError::NotFound { name }),
        }
    }

    /// Matches a pattern without braces, one component at a time. `item` is the glob that it came from.
    fn walk(&self, pattern: &str, item: &str, skipped_hidden: &mut bool) -> Result<Vec<PathBuf>, FileError> {
        let mut matches = vec![PathBuf::from(if pattern.starts_with('/') { "/" } else { "" })];
        for component in pattern.split('/').filter(|component| !component.is_empty()) {
            let parents = std::mem::take(&mut matches);
            if !component.contains(['*', '?', '[', '\\']) {
                for child in parents.iter().map(|parent| parent.join(component)) {
                    match self.working_dir.join(&child).symlink_metadata() {
                        Ok(_) => matches.push(child),
                        Err(cause) if matches!(cause.kind(), ErrorKind::NotFound | ErrorKind::NotADirectory) => {}
                        Err(cause) => return Err(FileError::unreadable(&child.to_string_lossy(), cause)),
                    }
                }
                continue;
            }
            let wildcard = compile(component).ok_or_else(|| FileError::BadPattern { pattern: item.to_owned() })?;
            for parent in parents.iter().filter(|parent| self.is_folder(parent)) {
                for name in self.list(parent)?.iter().filter(|name| wildcard.matches(&name.to_string_lossy())) {
                    if is_hidden(name) {
                        *skipped_hidden = true;
                    } else {
                        matches.push(parent.join(name));
                    }
                }
            }
        }
        matches.retain(|path| !path.as_os_str().is_empty());
        Ok(matches)
    }

    fn files_of(&self, path: PathBuf) -> Result<Vec<PathBuf>, FileError> {
        if !self.is_folder(&path) {
            return Ok(vec![path]);
        }
        let mut files = Vec::new();
        for name in self.list(&path)?.iter().filter(|name| !is_hidden(name)) {
            let (child, is_partition) = (path.join(name), name.as_encoded_bytes().contains(&b'='));
            if is_partition && self.subfolders == Subfolders::Partitions {
                files.extend(self.files_of(child)?);
            } else if self.is_folder(&child) {
                return Err(FileError::NestedFolder { name: child.display().to_string() });
            } else {
                files.push(child);
            }
        }
        Ok(files)
    }

    fn list(&self, folder: &Path) -> Result<BTreeSet<OsString>, FileError> {
        let absolute = self.working_dir.join(folder);
        fs::read_dir(&absolute)
            .and_then(|entries| entries.map(|entry| Ok(entry?.file_name())).collect::<io::Result<_>>())
            .map_err(|cause| FileError::unreadable(&absolute.to_string_lossy(), cause))
    }
}

fn is_hidden(name: &OsString) -> bool {
    matches!(name.as_encoded_bytes(), [b'.' | b'_', ..])
}

/// The path without any `file:` prefix, or `None` if it names another scheme or host.
pub fn local_path(item: &str) -> Option<&str> {
    let prefixes = ["file://localhost", "file://", "file:"];
    if let Some(path) = prefixes.iter().find_map(|prefix| item.strip_prefix(prefix)) {
        return path.starts_with('/').then_some(path);
    }
    let is_scheme = |text: &str| text.chars().all(|c| c.is_ascii_alphanumeric() || "+-.".contains(c));
    (!item.split_once("://").is_some_and(|(scheme, _)| is_scheme(scheme))).then_some(item)
}

/// The braces and commas that are neither escaped nor in a character class, each with its offset and the number of
/// braces around it.
fn punctuation(text: &str) -> impl Iterator<Item = (usize, char, usize)> {
    let (mut depth, mut escaped, mut in_class) = (0, false, false);
    text.char_indices().filter_map(move |(offset, character)| {
        match character {
            _ if escaped => escaped = false,
            '\\' => escaped = true,
            '[' => in_class = true,
            ']' => in_class = false,
            _ if in_class => {}
            ',' => return Some((offset, ',', depth)),
            '{' => {
                depth += 1;
                return Some((offset, '{', depth - 1));
            }
            '}' if depth > 0 => {
                depth -= 1;
                return Some((offset, '}', depth));
            }
            _ => {}
        }
        None
    })
}

/// Splits at the commas outside braces.
fn split_list(list: &str) -> Vec<&str> {
    let commas = punctuation(list).filter(|&(_, mark, depth)| (mark, depth) == (',', 0)).map(|(offset, ..)| offset);
    let mut start = 0;
    commas.chain([list.len()]).map(|end| &list[std::mem::replace(&mut start, end + 1)..end]).collect()
}

/// Rewrites `a{b,c/d}` as `ab` and `ac/d`.
fn expand_braces(pattern: &str) -> Result<Vec<String>, FileError> {
    let mut expanded = Vec::new();
    let mut pending = vec![pattern.to_owned()];
    while let Some(text) = pending.pop() {
        let outermost = |brace| punctuation(&text).find(|&(_, mark, depth)| (mark, depth) == (brace, 0));
        match (outermost('{'), outermost('}')) {
            (Some((open, ..)), Some((close, ..))) => {
                let (before, after) = (&text[..open], &text[close + 1..]);
                pending.extend(split_list(&text[open + 1..close]).iter().map(|item| format!("{before}{item}{after}")));
            }
            (Some(_), None) => return Err(FileError::BadPattern { pattern: pattern.to_owned() }),
            (None, _) => expanded.push(text),
        }
        if expanded.len() + pending.len() > MAX_ALTERNATIVES {
            return Err(FileError::TooManyAlternatives { pattern: pattern.to_owned() });
        }
    }
    Ok(expanded)
}

/// Compiles one component. Hadoop's globs differ from those of `glob` in `[^x]`, in `\x`, and in that `**` is `*`.
fn compile(component: &str) -> Option<Pattern> {
    let mut translated = String::new();
    let mut characters = component.chars();
    while let Some(character) = characters.next() {
        match character {
            '\\' => translated += &Pattern::escape(&characters.next().unwrap_or('\\').to_string()),
            '^' if translated.ends_with('[') => translated.push('!'),
            '*' if translated.ends_with('*') => {}
            _ => translated.push(character),
        }
    }
    Pattern::new(&translated).ok()
}
