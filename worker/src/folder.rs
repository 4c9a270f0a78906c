//! A folder that goes with the process that made it.
//!
//! The owner holds a lock on a file inside, which the system releases however the process ends. So a folder whose lock
//! can be taken was made by an rddsh that has died.

use std::{
    fs::{self, DirBuilder, File},
    hash::{BuildHasher, RandomState},
    io::{self, ErrorKind},
    os::unix::fs::DirBuilderExt,
    path::{Path, PathBuf},
};

const LOCK_FILE: &str = "rddsh.lock";

pub struct OwnedFolder {
    path: PathBuf,
    lock: Option<File>,
}

impl OwnedFolder {
    /// Makes a folder in `parent` with a new name that starts with `prefix`.
    pub fn create(parent: &Path, prefix: &str, mode: u32) -> io::Result<Self> {
        let path = parent.join(unique_name(prefix));
        DirBuilder::new().mode(mode).create(&path)?;
        let mut folder = Self { path, lock: None };
        // The file gets its name only once it is locked. Where there are no locks, nobody takes the owner for dead.
        let unlocked = folder.path.join("unlocked");
        if folder.lock.insert(File::create_new(&unlocked)?).try_lock().is_ok() {
            fs::rename(unlocked, folder.path.join(LOCK_FILE))?;
        }
        Ok(folder)
    }

    /// Removes the folders in `parent` whose owners have died.
    pub fn remove_orphans(parent: &Path, prefix: &str) {
        for entry in fs::read_dir(parent).into_iter().flatten().flatten() {
            let is_ours = entry.file_name().as_encoded_bytes().starts_with(prefix.as_bytes())
                && entry.file_type().is_ok_and(|kind| kind.is_dir());
            let open_lock = || File::options().read(true).write(true).open(entry.path().join(LOCK_FILE));
            if is_ours && open_lock().is_ok_and(|lock| lock.try_lock().is_ok()) {
                remove(&entry.path());
            }
        }
    }

    pub fn path(&self) -> &Path {
        &self.path
    }
}

impl Drop for OwnedFolder {
    fn drop(&mut self) {
        // NFS cannot remove a folder with an open file in it.
        self.lock = None;
        remove(&self.path);
    }
}

pub fn remove(folder: &Path) {
    // A cancelled task may still create its file between the emptying and the removal, but only once.
    const ATTEMPTS: usize = 100;
    let was_refilled = |error: io::Error| error.kind() == ErrorKind::DirectoryNotEmpty;
    for _ in 0..ATTEMPTS {
        if !fs::remove_dir_all(folder).is_err_and(was_refilled) {
            break;
        }
    }
}

pub fn unique_name(prefix: &str) -> String {
    format!("{prefix}{:016x}", RandomState::new().hash_one(prefix))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_the_folders_of_dead_owners_are_removed() {
        let root = tempfile::tempdir().unwrap();
        let [live, mut dead, mut other] =
            ["x-", "x-", "y-"].map(|prefix| OwnedFolder::create(root.path(), prefix, 0o700).unwrap());
        (dead.lock, other.lock) = (None, None);
        let (unmarked, link) = (root.path().join("x-of-the-user"), root.path().join("x-link"));
        fs::create_dir(&unmarked).unwrap();
        std::os::unix::fs::symlink(other.path(), &link).unwrap();

        OwnedFolder::remove_orphans(root.path(), "x-");
        let exists = [live.path(), dead.path(), other.path(), &unmarked, &link].map(Path::exists);
        assert_eq!(exists, [true, false, true, true, true]);
    }
}
