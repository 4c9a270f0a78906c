//! Saved text, in Spark's layout. Every attempt at a task writes a file of its own in a hidden folder beside the
//! destination. The driver gathers those of the accepted attempts in a subfolder, and renames that once.

use std::{
    ffi::OsString,
    fmt::Display,
    fs::{self, File},
    hash::{BuildHasher, RandomState},
    io::{self, BufWriter, ErrorKind, Write},
    path::{Path, PathBuf},
};

use engine::Opaque;
use lang::Fault;
use serde::{Deserialize, Serialize};

use crate::{internal_fault, io_fault, text::local_path};

const WRITE_BUFFER_BYTES: usize = 64 << 10;

/// A save that is under way. Dropping it before [`OutputFolder::publish`] removes all that it made.
pub struct OutputFolder {
    staging: Staging,
    destination: PathBuf,
    /// The folders on the way to the destination that did not exist, innermost first.
    new_parents: Vec<PathBuf>,
}

#[derive(Serialize, Deserialize)]
struct Staging {
    /// The destination as the user wrote it.
    name: String,
    /// Not a `PathBuf`, which serde refuses unless it is UTF-8.
    folder: OsString,
}

impl OutputFolder {
    /// Fails if anything is at `path` already.
    pub fn prepare(path: &str, working_dir: &Path) -> Result<Self, Fault> {
        let destination: PathBuf = match local_path(path) {
            None => return Err(cannot_save(path, "only local paths and file:/// URIs are supported")),
            Some("") => return Err(io_fault("cannot save to an empty path")),
            Some(local) => working_dir.join(local).components().collect(),
        };
        refuse_existing(path, &destination)?;
        let parent = destination.parent().filter(|_| destination.file_name().is_some());
        let parent = parent.ok_or_else(|| cannot_save(path, "the path does not end in a name"))?;
        let is_missing = |folder: &&Path| folder.symlink_metadata().is_err();
        let new_parents = parent.ancestors().take_while(is_missing).map(Path::to_owned).collect();
        let folder = parent.join(format!(".rddsh-save-{:016x}", RandomState::new().hash_one(path)));

        let output =
            Self { staging: Staging { name: path.to_owned(), folder: folder.into() }, destination, new_parents };
        fs::create_dir_all(&output.staging.folder).map_err(|cause| cannot_save(path, cause))?;
        Ok(output)
    }

    /// Tells tasks where to write.
    pub fn for_tasks(&self) -> Opaque {
        Opaque::encode(&self.staging)
    }

    /// Moves the folder into place, given the name of the file that was accepted for each partition.
    pub fn publish(mut self, files: &[String]) -> Result<(), Fault> {
        let (name, attempts) = (&self.staging.name, Path::new(&self.staging.folder));
        let folder = attempts.join("accepted");
        fs::create_dir(&folder).map_err(|cause| cannot_save(name, cause))?;
        for (partition, file) in files.iter().enumerate() {
            let missing =
                |cause| cannot_save(name, format_args!("part {partition} is not where a worker put it: {cause}"));
            let file = attempts.join(Path::new(file).file_name().unwrap_or_default());
            fs::rename(file, folder.join(format!("part-{partition:05}"))).map_err(missing)?;
        }
        File::create_new(folder.join("_SUCCESS")).map_err(|cause| cannot_save(name, cause))?;
        // A rename cannot replace a file or a folder with content, so a race after this check destroys no data.
        refuse_existing(name, &self.destination)?;
        fs::rename(folder, &self.destination).map_err(|cause| cannot_save(name, cause))?;
        self.new_parents.clear();
        Ok(())
    }

    /// Like `publish`, but the destination becomes one file: `header`, and then the parts.
    pub fn publish_as_file(mut self, header: &str, files: &[String]) -> Result<(), Fault> {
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
        self.new_parents.clear();
        Ok(())
    }
}

impl Drop for OutputFolder {
    fn drop(&mut self) {
        // A cancelled task may still create its file between the emptying and the removal, but only once.
        const ATTEMPTS: usize = 100;
        let was_refilled = |error: io::Error| error.kind() == ErrorKind::DirectoryNotEmpty;
        for _ in 0..ATTEMPTS {
            if !fs::remove_dir_all(&self.staging.folder).is_err_and(was_refilled) {
                break;
            }
        }
        for parent in &self.new_parents {
            // This fails, as it should, if someone else has put something there.
            let _ = fs::remove_dir(parent);
        }
    }
}

/// The file that one task writes.
pub(crate) struct PartFile {
    name: String,
    file_name: String,
    file: BufWriter<File>,
}

impl PartFile {
    pub fn create(folder: &Opaque, partition: usize) -> Result<Self, Fault> {
        let Staging { name, folder } = folder.decode().map_err(internal_fault)?;
        let file_name = format!("attempt-{partition}-{:016x}", RandomState::new().hash_one(partition));
        let file = File::create_new(Path::new(&folder).join(&file_name));
        let file = file.map_err(|cause| cannot_save(&name, cause))?;
        Ok(Self { name, file_name, file: BufWriter::with_capacity(WRITE_BUFFER_BYTES, file) })
    }

    pub fn write(&mut self, text: &str) -> Result<(), Fault> {
        self.file.write_all(text.as_bytes()).map_err(|cause| cannot_save(&self.name, cause))
    }

    /// Returns the name of the file.
    pub fn close(mut self) -> Result<String, Fault> {
        self.file.flush().map_err(|cause| cannot_save(&self.name, cause))?;
        Ok(self.file_name)
    }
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

    fn write_part(output: &OutputFolder, partition: usize, text: &str) -> String {
        let mut part = PartFile::create(&output.for_tasks(), partition).unwrap();
        part.write(text).unwrap();
        part.close().unwrap()
    }

    #[test]
    fn the_folder_appears_whole_under_new_parents() {
        let root = tempfile::tempdir().unwrap();
        let output = OutputFolder::prepare("a/b/out/", root.path()).unwrap();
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
        let output = OutputFolder::prepare("a/b/out", root.path()).unwrap();
        write_part(&output, 0, "one\n");
        let folder = output.for_tasks();
        drop(output);
        assert!(PartFile::create(&folder, 1).is_err());
        assert_eq!(names(root.path()), [""; 0]);
    }

    #[test]
    fn of_two_saves_to_one_path_the_first_to_finish_wins() {
        let root = tempfile::tempdir().unwrap();
        let [first, second] = [(); 2].map(|()| OutputFolder::prepare("out", root.path()).unwrap());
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
            assert_eq!(OutputFolder::prepare(path, root.path()).err().unwrap().message, message);
        }
        assert_eq!(names(root.path()), ["empty", "file"]);
    }
}
