//! The one way to find files and read them, whatever their format.
//!
//! [`inspect_files`] turns a path into files, and fixes each as it is now. A [`FixedFile`] travels in a split. It can be
//! opened anywhere, any number of times, and either gives the same bytes or fails.

mod error;
mod fixed;
mod local;
mod paths;

use std::path::Path;

use self::paths::Subfolders;
pub use self::{
    error::FileError,
    fixed::{FileRange, FixedFile, OpenFile},
    paths::local_path,
};

/// What `inspect` makes of each file that `path` stands for, in reading order. Several may be inspected at once.
pub fn inspect_files<T: Send, E: From<FileError> + Send>(
    path: &str,
    working_dir: &Path,
    inspect: impl Fn(&OpenFile) -> Result<T, E> + Sync,
) -> Result<Vec<T>, E> {
    inspect_found(path, working_dir, Subfolders::Refused, inspect)
}

/// The same, with the files in folders such as `day=2024-05-01`, however deep.
pub fn inspect_table<T: Send, E: From<FileError> + Send>(
    path: &str,
    working_dir: &Path,
    inspect: impl Fn(&OpenFile) -> Result<T, E> + Sync,
) -> Result<Vec<T>, E> {
    inspect_found(path, working_dir, Subfolders::Partitions, inspect)
}

fn inspect_found<T: Send, E: From<FileError> + Send>(
    path: &str,
    working_dir: &Path,
    subfolders: Subfolders,
    inspect: impl Fn(&OpenFile) -> Result<T, E> + Sync,
) -> Result<Vec<T>, E> {
    paths::find_files(path, working_dir, subfolders)?
        .iter()
        .map(|file| inspect(&OpenFile::fix(file, working_dir)?))
        .collect()
}

/// Whether `path` is one folder, which a save has marked as complete.
pub fn is_saved_folder(path: &str, working_dir: &Path) -> bool {
    local_path(path).is_some_and(|path| working_dir.join(path).join("_SUCCESS").exists())
}
