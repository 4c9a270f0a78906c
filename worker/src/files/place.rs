//! The steps of a search for files, on a local disk or in a remote store.

use std::{
    ffi::{OsStr, OsString},
    fs,
    io::{self, ErrorKind},
    path::{Path, PathBuf},
};

use super::FileError;
use crate::remote::{self, BadUrl, Entry, Url};

/// What a path that the user wrote refers to.
pub enum Location<'a> {
    Local(&'a str),
    Remote(Url),
}

#[derive(Debug, thiserror::Error)]
pub enum BadLocation {
    #[error("only local paths and file:///, hdfs:// and s3:// URLs are supported")]
    Scheme,
    #[error(transparent)]
    Url(#[from] BadUrl),
}

impl<'a> Location<'a> {
    pub fn parse(path: &'a str) -> Result<Self, BadLocation> {
        if remote::holds_credentials(path) {
            return Err(BadUrl::Credentials.into());
        }
        if let Some(url) = Url::parse(path) {
            return Ok(Self::Remote(url?));
        }
        if let Some(path) = ["file://localhost", "file://", "file:"].iter().find_map(|prefix| path.strip_prefix(prefix))
        {
            return if path.starts_with('/') { Ok(Self::Local(path)) } else { Err(BadLocation::Scheme) };
        }
        let is_scheme = |text: &str| text.chars().all(|c| c.is_ascii_alphanumeric() || "+-.".contains(c));
        let has_scheme = path.split_once("://").is_some_and(|(scheme, _)| is_scheme(scheme));
        if has_scheme { Err(BadLocation::Scheme) } else { Ok(Self::Local(path)) }
    }
}

impl Location<'_> {
    /// `path` as an error may show it.
    pub fn shown(path: &str) -> String {
        match path.split_once("://") {
            Some((scheme, _)) if remote::holds_credentials(path) => format!("{scheme}://…"),
            _ => path.to_owned(),
        }
    }
}

/// A file or a folder. They sort by name, one level at a time.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Place {
    /// It is relative to the working folder if the user's path is.
    Local(PathBuf),
    Remote(Url, Entry),
}

impl Place {
    /// A remote one is taken for a folder until it is looked up. A user may be allowed to list it, but not its parent.
    pub fn join(&self, name: &str) -> Self {
        match self {
            Self::Local(path) => Self::Local(path.join(name)),
            Self::Remote(url, _) => Self::Remote(url.join(name), Entry::Folder),
        }
    }

    pub fn look_up(&self, working_dir: &Path) -> Result<Option<Self>, FileError> {
        let found = match self {
            Self::Local(path) if path.as_os_str().is_empty() => Ok(None),
            Self::Local(path) => match working_dir.join(path).symlink_metadata() {
                Err(cause) if matches!(cause.kind(), ErrorKind::NotFound | ErrorKind::NotADirectory) => Ok(None),
                outcome => outcome.map(|_| Some(self.clone())),
            },
            Self::Remote(url, _) => {
                url.with_store(|store| Ok(store.look_up(url)?.map(|entry| Self::Remote(url.clone(), entry))))
            }
        };
        found.map_err(|cause| FileError::unreadable(&self.to_string(), cause))
    }

    pub fn is_folder(&self, working_dir: &Path) -> bool {
        match self {
            Self::Local(path) => working_dir.join(path).is_dir(),
            Self::Remote(_, entry) => *entry == Entry::Folder,
        }
    }

    /// What is in this folder, in order, with at least the names that start with `prefix`.
    pub fn children(&self, prefix: &str, working_dir: &Path) -> Result<Vec<Self>, FileError> {
        let mut children: Vec<_> = match self {
            Self::Local(path) => {
                let absolute = working_dir.join(path);
                let names = fs::read_dir(&absolute).and_then(|entries| {
                    entries.map(|entry| Ok(entry?.file_name())).collect::<io::Result<Vec<OsString>>>()
                });
                let names = names.map_err(|cause| FileError::unreadable(&absolute.to_string_lossy(), cause))?;
                names.iter().map(|name| Self::Local(path.join(name))).collect()
            }
            Self::Remote(url, _) => {
                let entries = url.with_store(|store| store.list(url, prefix));
                let entries = entries.map_err(|cause| FileError::unreadable(&url.to_string(), cause))?;
                entries.into_iter().map(|(name, entry)| Self::Remote(url.join(&name), entry)).collect()
            }
        };
        children.sort();
        Ok(children)
    }

    /// The last part of its path.
    pub fn name(&self) -> &OsStr {
        match self {
            Self::Local(path) => path.file_name().unwrap_or_default(),
            Self::Remote(url, _) => url.names().last().map_or(OsStr::new(""), OsStr::new),
        }
    }

    pub fn is_hidden(&self) -> bool {
        matches!(self.name().as_encoded_bytes(), [b'.' | b'_', ..])
    }

    /// `work` for each place, in order. Remote ones mostly wait, so many are worked on at once.
    pub fn map_all<T: Send, E: Send>(
        places: &[Self],
        work: impl Fn(&Self) -> Result<T, E> + Sync,
    ) -> Result<Vec<T>, E> {
        if places.iter().any(|place| matches!(place, Self::Remote(..))) {
            remote::map_at_once(places, work)
        } else {
            places.iter().map(work).collect()
        }
    }
}

impl std::fmt::Display for Place {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        match self {
            Self::Local(path) => path.display().fmt(f),
            Self::Remote(url, _) => url.fmt(f),
        }
    }
}
