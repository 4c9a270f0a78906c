//! The one way to find files and read them, whatever their format and wherever they are.
//!
//! [`inspect_files`] turns a path into files, and fixes each as it is now. A [`FixedFile`] travels in a split. It can
//! be opened anywhere, any number of times, and either gives the same bytes or fails.

mod block_map;
mod error;
mod fixed;
mod local;
mod paths;
mod place;

use std::path::Path;

pub(crate) use self::place::Location;
pub use self::{
    block_map::{Block, BlockMap},
    error::{Change, FileError},
    fixed::{FileRange, FixedFile, OpenFile},
};
use self::{
    paths::{Finder, Subfolders},
    place::Place,
};
use crate::save::SUCCESS;

/// What `inspect` makes of each file that `path` stands for, in reading order. Several may be inspected at once.
pub fn inspect_files<T: Send, E: From<FileError> + Send>(
    path: &str,
    working_dir: &Path,
    inspect: impl Fn(&OpenFile) -> Result<T, E> + Sync,
) -> Result<Vec<T>, E> {
    inspect_found(path, Finder { working_dir, subfolders: Subfolders::Refused }, inspect)
}

/// The same, with the files in folders such as `day=2024-05-01`, however deep.
pub fn inspect_table<T: Send, E: From<FileError> + Send>(
    path: &str,
    working_dir: &Path,
    inspect: impl Fn(&OpenFile) -> Result<T, E> + Sync,
) -> Result<Vec<T>, E> {
    inspect_found(path, Finder { working_dir, subfolders: Subfolders::Partitions }, inspect)
}

fn inspect_found<T: Send, E: From<FileError> + Send>(
    path: &str,
    finder: Finder,
    inspect: impl Fn(&OpenFile) -> Result<T, E> + Sync,
) -> Result<Vec<T>, E> {
    Place::map_all(&finder.files(path)?, |file| inspect(&OpenFile::fix(file, finder.working_dir)?))
}

/// Whether `path` is one folder, which a save has marked as complete.
pub fn is_saved_folder(path: &str, working_dir: &Path) -> Result<bool, FileError> {
    let finder = Finder { working_dir, subfolders: Subfolders::Refused };
    match finder.literal(path)? {
        Some(folder) if folder.is_folder(working_dir) => Ok(folder.join(SUCCESS).look_up(working_dir)?.is_some()),
        _ => Ok(false),
    }
}
