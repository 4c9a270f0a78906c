//! Saved RDDs, in Spark's layout. Every attempt at a task writes a file of its own in a hidden folder beside the
//! destination. The driver gathers those of the accepted attempts in a subfolder, and renames that once.

mod part;

use std::{
    ffi::OsString,
    fmt::Display,
    fs::{self, File},
    io::{self, ErrorKind, Write},
    path::{Path, PathBuf},
};

use engine::Opaque;
use lang::{Fault, SaveFormat};
use serde::{Deserialize, Serialize};

pub(crate) use self::part::PartFile;
use crate::{files::local_path, folder::OwnedFolder, io_fault};

const STAGING_PREFIX: &str = ".rddsh-save-";

/// A save that is under way. Dropping it before [`OutputFolder::publish`] removes all that it made.
pub struct OutputFolder {
    staging: Staging,
    destination: PathBuf,
    attempts: OwnedFolder,
    /// Dropped after `attempts`, which is inside them.
    new_parents: NewParents,
}

#[derive(Serialize, Deserialize)]
struct Staging {
    /// The destination as the user wrote it.
    name: String,
    /// Not a `PathBuf`, which serde refuses unless it is UTF-8.
    folder: OsString,
    format: SaveFormat,
    partitions: usize,
}

impl OutputFolder {
    /// Fails if anything is at `path` already. It also clears what saves beside it left when their shells were killed.
    pub fn prepare(path: &str, working_dir: &Path, format: SaveFormat, partitions: usize) -> Result<Self, Fault> {
        let destination: PathBuf = match local_path(path) {
            None => return Err(cannot_save(path, "only local paths and file:/// URIs are supported")),
            Some("") => return Err(io_fault("cannot save to an empty path")),
            Some(local) => working_dir.join(local).components().collect(),
        };
        refuse_existing(path, &destination)?;
        let parent = destination.parent().filter(|_| destination.file_name().is_some());
        let parent = parent.ok_or_else(|| cannot_save(path, "the path does not end in a name"))?;
        let is_missing = |folder: &&Path| folder.symlink_metadata().is_err();
        let new_parents = NewParents(parent.ancestors().take_while(is_missing).map(Path::to_owned).collect());
        OwnedFolder::remove_orphans(parent, STAGING_PREFIX);
        let attempts = fs::create_dir_all(parent).and_then(|()| OwnedFolder::create(parent, STAGING_PREFIX, 0o777));
        let attempts = attempts.map_err(|cause| cannot_save(path, cause))?;
        let staging = Staging { name: path.to_owned(), folder: attempts.path().into(), format, partitions };
        Ok(Self { staging, destination, attempts, new_parents })
    }

    /// Tells tasks where to write.
    pub fn for_tasks(&self) -> Opaque {
        Opaque::encode(&self.staging)
    }

    /// Moves the folder into place, given the name of the file that was accepted for each partition.
    pub fn publish(self, files: &[String]) -> Result<(), Fault> {
        let (Staging { name, format, partitions, .. }, attempts) = (&self.staging, self.attempts.path());
        if files.len() != *partitions {
            return Err(cannot_save(name, format_args!("{} of its {partitions} parts were written", files.len())));
        }
        let folder = attempts.join("accepted");
        fs::create_dir(&folder).map_err(|cause| cannot_save(name, cause))?;
        for (partition, file) in files.iter().enumerate() {
            let missing =
                |cause| cannot_save(name, format_args!("part {partition} is not where a worker put it: {cause}"));
            let file = attempts.join(Path::new(file).file_name().unwrap_or_default());
            fs::rename(file, folder.join(format!("part-{partition:05}{}", part::extension(format))))
                .map_err(missing)?;
        }
        let sealed = File::create_new(folder.join("_SUCCESS")).and_then(|_| sync_folder(&folder));
        sealed.map_err(|cause| cannot_save(name, cause))?;
        // A rename cannot replace a file or a folder with content, so a race after this check destroys no data.
        refuse_existing(name, &self.destination)?;
        let lost_race = |cause| refuse_existing(name, &self.destination).err().unwrap_or(cannot_save(name, cause));
        fs::rename(folder, &self.destination).map_err(lost_race)?;
        self.sync_parents()
    }

    fn sync_parents(&self) -> Result<(), Fault> {
        let mut changed = self.destination.ancestors().skip(1).take(self.new_parents.0.len() + 1);
        changed.try_for_each(sync_folder).map_err(|cause| {
            io_fault(format_args!("{} was saved, but may not outlast a loss of power: {cause}", self.staging.name))
        })
    }

    /// Like `publish`, but the destination becomes one file: `header`, and then the parts.
    pub fn publish_as_file(self, header: &str, files: &[String]) -> Result<(), Fault> {
        let (name, attempts) = (&self.staging.name, Path::new(&self.staging.folder));
        let join = || {
            let mut whole = tempfile::Builder::new().make_in(attempts, |path| File::create_new(path))?;
            whole.write_all(header.as_bytes())?;
            for file in files {
                let part = attempts.join(Path::new(file).file_name().unwrap_or_default());
                io::copy(&mut File::open(&part)?, whole.as_file_mut())?;
                fs::remove_file(part)?;
            }
            whole.as_file().sync_all()?;
            whole.persist_noclobber(&self.destination).map_err(io::Error::from)
        };
        join().map_err(|cause| refuse_existing(name, &self.destination).err().unwrap_or(cannot_save(name, cause)))?;
        self.sync_parents()
    }
}

/// The folders on the way to a destination that did not exist, innermost first. Dropping this removes them.
struct NewParents(Vec<PathBuf>);

impl Drop for NewParents {
    fn drop(&mut self) {
        for parent in &self.0 {
            // This fails, as it should, once the destination or anything else is there.
            let _ = fs::remove_dir(parent);
        }
    }
}

/// Makes the names in a folder outlast a loss of power.
fn sync_folder(folder: &Path) -> io::Result<()> {
    File::open(folder)?.sync_all()
}

/// A link counts as existing even if it leads nowhere.
fn refuse_existing(name: &str, destination: &Path) -> Result<(), Fault> {
    match destination.symlink_metadata() {
        Ok(_) => Err(cannot_save(name, "it already exists").help("choose another path, or remove this one first")),
        Err(cause) if cause.kind() == ErrorKind::NotFound => Ok(()),
        Err(cause) => Err(cannot_save(name, cause)),
    }
}

fn cannot_save(name: &str, cause: impl Display) -> Fault {
    io_fault(format_args!("cannot save to {name}: {cause}"))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn names(folder: &Path) -> Vec<String> {
        let entries = fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().file_name().into_string().unwrap());
        let mut names: Vec<_> = entries.collect();
        names.sort();
        names
    }

    fn prepare(path: &str, root: &Path, partitions: usize) -> Result<OutputFolder, Fault> {
        OutputFolder::prepare(path, root, SaveFormat::Text(None), partitions)
    }

    fn write_part(output: &OutputFolder, partition: usize, text: &str) -> String {
        let mut part = PartFile::create(&output.for_tasks(), partition).unwrap();
        part.write_text(text).unwrap();
        part.close().unwrap()
    }

    #[test]
    fn the_folder_appears_whole_under_new_parents() {
        let root = tempfile::tempdir().unwrap();
        let output = prepare("a/b/out/", root.path(), 2).unwrap();
        let files = [write_part(&output, 0, "one\n"), write_part(&output, 1, "")];
        write_part(&output, 0, "an attempt that lost\n");
        let out = root.path().join("a/b/out");
        assert!(!out.exists());
        output.publish(&files).unwrap();
        assert_eq!(names(&root.path().join("a/b")), ["out"]);
        assert_eq!(names(&out), ["_SUCCESS", "part-00000", "part-00001"]);
        assert_eq!(fs::read_to_string(out.join("part-00000")).unwrap(), "one\n");
    }

    #[test]
    fn a_failed_save_leaves_nothing_even_if_a_task_is_late() {
        let root = tempfile::tempdir().unwrap();
        let output = prepare("a/b/out", root.path(), 2).unwrap();
        write_part(&output, 0, "one\n");
        let folder = output.for_tasks();
        drop(output);
        assert!(PartFile::create(&folder, 1).is_err());
        assert_eq!(names(root.path()), [""; 0]);
    }

    #[test]
    fn of_two_saves_to_one_path_the_first_to_finish_wins() {
        let root = tempfile::tempdir().unwrap();
        let [first, second] = [0, 1].map(|partitions| prepare("out", root.path(), partitions).unwrap());
        let files = [write_part(&second, 0, "second\n")];
        first.publish(&[]).unwrap();
        assert_eq!(second.publish(&files).unwrap_err().message, "cannot save to out: it already exists");
        assert_eq!([names(root.path()), names(&root.path().join("out"))], [["out"], ["_SUCCESS"]]);
    }

    #[test]
    fn bad_destinations_are_refused_before_any_work() {
        let root = tempfile::tempdir().unwrap();
        fs::write(root.path().join("file"), "kept").unwrap();
        fs::create_dir(root.path().join("empty")).unwrap();
        for (path, message) in [
            ("file", "cannot save to file: it already exists"),
            ("empty", "cannot save to empty: it already exists"),
            ("file/out", "cannot save to file/out: Not a directory (os error 20)"),
            ("new/..", "cannot save to new/..: the path does not end in a name"),
            ("hdfs://name/out", "cannot save to hdfs://name/out: only local paths and file:/// URIs are supported"),
            ("", "cannot save to an empty path"),
        ] {
            assert_eq!(prepare(path, root.path(), 1).err().unwrap().message, message);
        }
        assert_eq!(names(root.path()), ["empty", "file"]);
    }
}
