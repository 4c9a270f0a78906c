//! Turns the path that a user wrote into a list of files.

use std::{collections::BTreeSet, io::ErrorKind, path::Path};

use glob::Pattern;

use super::{
    FileError,
    place::{Location, Place},
};
use crate::{
    remote::{BadUrl, Entry, holds_credentials},
    save::{INCOMPLETE, SUCCESS},
};

/// The most patterns that the braces of one glob may expand to.
pub(super) const MAX_ALTERNATIVES: usize = 10_000;
const WILDCARDS: [char; 4] = ['*', '?', '[', '\\'];

pub(super) struct Finder<'a> {
    pub working_dir: &'a Path,
    pub subfolders: Subfolders,
}

/// Which folders inside a folder are read with it.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Subfolders {
    Refused,
    /// Those whose names are like `key=value`.
    Partitions,
}

impl Finder<'_> {
    /// The files that `path` stands for, in reading order.
    pub fn files(&self, path: &str) -> Result<Vec<Place>, FileError> {
        // Any later error would repeat them.
        if holds_credentials(path) {
            return Err(FileError::BadLocation { name: Location::shown(path), cause: BadUrl::Credentials.into() });
        }
        let (mut places, items) = (Vec::from_iter(self.literal(path)?), split_list(path));
        for &item in if places.is_empty() { &items[..] } else { &[] } {
            if item.is_empty() {
                return Err(FileError::EmptyPath { list: path.to_owned() });
            }
            match if item == path { None } else { self.literal(item)? } {
                Some(found) => places.push(found),
                None => places.extend(self.glob(item)?),
            }
        }
        self.files_in(&places)
    }

    /// What exists at `item` as it is written.
    pub fn literal(&self, item: &str) -> Result<Option<Place>, FileError> {
        let local = |path: &str| Place::Local(path.into()).look_up(self.working_dir).ok().flatten();
        match Location::parse(item) {
            Ok(Location::Local(path)) => Ok(local(item).or_else(|| local(path))),
            Ok(Location::Remote(url)) if item.matches("://").count() == 1 => {
                let may_be_pattern = item.contains(WILDCARDS) || item.contains(['{', ',']);
                let folder = Place::Remote(url, Entry::Folder);
                match folder.look_up(self.working_dir) {
                    // In S3, `data` may be an object as well as the start of `data/a`.
                    Ok(Some(found)) if item.ends_with('/') && found != folder => {
                        let children = folder.children("", self.working_dir)?;
                        Ok(Some(if children.is_empty() { found } else { folder }))
                    }
                    // What it stands for may be allowed, even if asking for that very name is not.
                    Err(FileError::Unreadable { cause, .. })
                        if may_be_pattern && cause.kind() == ErrorKind::PermissionDenied =>
                    {
                        Ok(None)
                    }
                    outcome => outcome,
                }
            }
            _ => Ok(local(item)),
        }
    }

    fn glob(&self, item: &str) -> Result<BTreeSet<Place>, FileError> {
        let mut matches = BTreeSet::new();
        let mut skipped_hidden = false;
        for alternative in expand_braces(item)? {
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
    fn walk(&self, pattern: &str, item: &str, skipped_hidden: &mut bool) -> Result<Vec<Place>, FileError> {
        let location = Location::parse(pattern);
        let location = location.map_err(|cause| FileError::BadLocation { name: Location::shown(item), cause })?;
        let (start, components): (_, Vec<_>) = match &location {
            Location::Local(path) => {
                let start = Place::Local(if path.starts_with('/') { "/" } else { "" }.into());
                (start, path.split('/').filter(|component| !component.is_empty()).collect())
            }
            Location::Remote(url) => {
                (Place::Remote(url.root(), Entry::Folder), url.names().iter().map(String::as_str).collect())
            }
        };
        let mut matches = vec![start];
        for component in &components {
            matches.retain(|parent| parent.is_folder(self.working_dir));
            let Some((prefix, _)) = component.split_once(WILDCARDS) else {
                matches.iter_mut().for_each(|place| *place = place.join(component));
                // A local folder that may not be searched is an error here, and not merely no match.
                if matches!(location, Location::Local(_)) {
                    matches = self.existing(&matches)?;
                }
                continue;
            };
            let wildcard = compile(component).ok_or_else(|| FileError::BadPattern { pattern: item.to_owned() })?;
            let children = Place::map_all(&matches, |parent| self.matching(parent, prefix, &wildcard))?;
            matches = children.into_iter().flatten().collect();
            *skipped_hidden |= matches.iter().any(|child| self.skips(child));
            matches.retain(|child| !self.skips(child));
        }
        if components.last().is_some_and(|last| last.contains(WILDCARDS)) {
            Ok(matches)
        } else {
            self.existing(&matches)
        }
    }

    /// The children of `parent` that `wildcard` matches, all of whose names start with `prefix`.
    fn matching(&self, parent: &Place, prefix: &str, wildcard: &Pattern) -> Result<Vec<Place>, FileError> {
        let mut children = parent.children(prefix, self.working_dir)?;
        children.retain(|child| wildcard.matches(&child.name().to_string_lossy()));
        if children.iter().any(|child| child.name().as_encoded_bytes().starts_with(b"part-")) {
            refuse_incomplete(parent, &parent.children("_", self.working_dir)?)?;
        }
        Ok(children)
    }

    fn existing(&self, places: &[Place]) -> Result<Vec<Place>, FileError> {
        Ok(Place::map_all(places, |place| place.look_up(self.working_dir))?.into_iter().flatten().collect())
    }

    fn files_in(&self, places: &[Place]) -> Result<Vec<Place>, FileError> {
        Ok(Place::map_all(places, |place| self.files_of(place))?.into_iter().flatten().collect())
    }

    fn files_of(&self, place: &Place) -> Result<Vec<Place>, FileError> {
        if !place.is_folder(self.working_dir) {
            return Ok(vec![place.clone()]);
        }
        let mut children = place.children("", self.working_dir)?;
        refuse_incomplete(place, &children)?;
        children.retain(|child| !self.skips(child));
        match children.iter().find(|child| !self.is_partition(child) && child.is_folder(self.working_dir)) {
            Some(folder) => Err(FileError::NestedFolder { name: folder.to_string() }),
            None if children.iter().any(|child| self.is_partition(child)) => self.files_in(&children),
            None => Ok(children),
        }
    }

    /// As in Spark, the key of a partition may start with `_`.
    fn skips(&self, place: &Place) -> bool {
        place.is_hidden() && !self.is_partition(place)
    }

    fn is_partition(&self, place: &Place) -> bool {
        let name = place.name().as_encoded_bytes();
        self.subfolders == Subfolders::Partitions && name.contains(&b'=') && !name.starts_with(b".")
    }
}

/// `children` has at least those of the folder that start with `_`.
fn refuse_incomplete(folder: &Place, children: &[Place]) -> Result<(), FileError> {
    let has = |marker: &str| children.iter().any(|child| child.name() == marker);
    if has(INCOMPLETE) && !has(SUCCESS) { Err(FileError::Incomplete { name: folder.to_string() }) } else { Ok(()) }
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
