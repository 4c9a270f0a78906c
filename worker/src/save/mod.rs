//! Saved RDDs, in Spark's layout. Every attempt at a task writes a part that no reader can see. The driver then
//! publishes those of the accepted attempts, in the way that their kind of storage allows.

mod local;
mod part;
#[cfg(test)]
mod tests;

use std::{
    ffi::OsString,
    fmt::Display,
    fs,
    io::{self, ErrorKind, Write},
    path::Path,
};

use engine::Opaque;
use lang::{Fault, SaveFormat};
use serde::{Deserialize, Serialize};

use self::local::{LocalAttempt, LocalCommit};
pub(crate) use self::part::PartFile;
use crate::{files::Location, folder::unique_name, io_fault, remote::Url};

/// Starts the name of the hidden folder beside a destination.
pub(crate) const STAGING_PREFIX: &str = ".rddsh-save-";
/// Marks a folder that has all its parts.
pub(crate) const SUCCESS: &str = "_SUCCESS";
/// Marks a folder that is still getting its parts, where they cannot all appear at once.
pub(crate) const INCOMPLETE: &str = "_INCOMPLETE";

/// A save that is under way. Dropping it before [`OutputFolder::publish`] removes all that it made.
pub struct OutputFolder {
    staging: Staging,
    layout: Layout,
    commit: Box<dyn Commit>,
}

pub enum Layout {
    /// A file for each partition.
    Folder,
    /// One file: the header, and then the partitions.
    File { header: String },
}

/// What tasks know of a save.
#[derive(Serialize, Deserialize)]
struct Staging {
    /// The destination as the user wrote it.
    name: String,
    target: Target,
    format: SaveFormat,
    partitions: usize,
}

#[derive(Serialize, Deserialize)]
enum Target {
    /// The hidden folder. It is not a `PathBuf`, which serde refuses unless it is UTF-8.
    Local(OsString),
    Remote(RemoteSave),
}

#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct RemoteSave {
    /// It is never a root.
    pub destination: Url,
    /// No other save has it.
    pub id: String,
    pub is_one_file: bool,
}

/// The driver's side of a save. Dropping it removes whatever it has not published.
///
/// If the destination has been taken meanwhile, publishing changes nothing and fails with [`ErrorKind::AlreadyExists`].
pub(crate) trait Commit {
    fn publish_folder(&mut self, parts: &[Part]) -> io::Result<()>;

    fn publish_file(&mut self, header: &str, parts: &[Part]) -> io::Result<()>;
}

pub(crate) struct Part<'a> {
    pub name: String,
    /// What the accepted attempt gave when it finished.
    pub receipt: &'a str,
}

/// The bytes of one attempt at a part.
pub(crate) trait Attempt: Write + Send {
    /// Returns its receipt, once all of it is durable.
    fn finish(self: Box<Self>) -> io::Result<String>;
}

impl OutputFolder {
    /// Fails if anything is at `path` already.
    pub fn prepare(
        path: &str,
        working_dir: &Path,
        layout: Layout,
        format: SaveFormat,
        partitions: usize,
    ) -> Result<Self, Fault> {
        let begun = match Location::parse(path).map_err(|bad| cannot_save(&Location::shown(path), bad))? {
            Location::Local("") => return Err(io_fault("cannot save to an empty path")),
            Location::Local(local) => LocalCommit::begin(&working_dir.join(local))
                .map(|commit| (Target::Local(commit.hidden_folder().into()), Box::new(commit) as _)),
            Location::Remote(destination) => {
                let save =
                    RemoteSave { destination, id: unique_name(""), is_one_file: !matches!(layout, Layout::Folder) };
                save.begin().map(|commit| (Target::Remote(save), commit))
            }
        };
        let (target, commit) = begun.map_err(|cause| not_published(path, cause))?;
        Ok(Self { staging: Staging { name: path.to_owned(), target, format, partitions }, layout, commit })
    }

    /// Tells tasks where to write.
    pub fn for_tasks(&self) -> Opaque {
        Opaque::encode(&self.staging)
    }

    /// Puts the output in place, given the receipt of the attempt that was accepted for each partition.
    pub fn publish(mut self, receipts: &[String]) -> Result<(), Fault> {
        let Staging { name, partitions, .. } = &self.staging;
        if receipts.len() != *partitions {
            return Err(cannot_save(name, format_args!("{} of its {partitions} parts were written", receipts.len())));
        }
        let parts =
            receipts.iter().enumerate().map(|(index, receipt)| Part { name: self.staging.part_name(index), receipt });
        let parts: Vec<_> = parts.collect();
        let published = match &self.layout {
            Layout::Folder => self.commit.publish_folder(&parts),
            Layout::File { header } => self.commit.publish_file(header, &parts),
        };
        published.map_err(|cause| not_published(name, cause))
    }
}

impl Staging {
    fn part_name(&self, partition: usize) -> String {
        format!("part-{partition:05}{}", part::extension(&self.format))
    }

    fn begin_attempt(&self, partition: usize) -> io::Result<Box<dyn Attempt>> {
        match &self.target {
            Target::Local(folder) => Ok(Box::new(LocalAttempt::begin(folder.as_ref(), partition)?)),
            Target::Remote(save) => {
                save.destination.with_store(|store| store.begin_attempt(save, &self.part_name(partition)))
            }
        }
    }
}

impl RemoteSave {
    #[cfg(any(feature = "hdfs", feature = "s3"))]
    pub fn parent(&self) -> Url {
        self.destination.parent().expect("a root always exists, so nothing is saved to one")
    }

    fn begin(&self) -> io::Result<Box<dyn Commit>> {
        self.destination.with_store(|store| {
            if self.destination.names().is_empty() || store.look_up(&self.destination)?.is_some() {
                return Err(ErrorKind::AlreadyExists.into());
            }
            store.begin_save(self.clone())
        })
    }
}

/// The absolute path of a new folder inside `path`, for the checkpoints of one session.
pub fn new_checkpoint_folder(path: &str, working_dir: &Path) -> Result<String, Fault> {
    let unusable =
        |path: &str, cause: &dyn Display| io_fault(format_args!("cannot keep checkpoints in {path}: {cause}"));
    let name = unique_name("rddsh-");
    let folder = match Location::parse(path).map_err(|bad| unusable(&Location::shown(path), &bad))? {
        Location::Local("") => Err(io::Error::other("the path is empty")),
        Location::Local(local) => {
            let folder = working_dir.join(local).join(name).into_os_string().into_string();
            let folder = folder.map_err(|_| io::Error::other("its whole path is not UTF-8"));
            folder.and_then(|folder| fs::create_dir_all(&folder).map(|()| folder))
        }
        // The first checkpoint makes the folder. A save that is begun and dropped shows now whether it may.
        Location::Remote(url) => {
            let trial = RemoteSave { destination: url.join(&name), id: unique_name(""), is_one_file: false };
            trial.begin().map(|_| trial.destination.to_string())
        }
    };
    folder.map_err(|cause| unusable(path, &cause))
}

fn not_published(name: &str, cause: io::Error) -> Fault {
    if cause.kind() == ErrorKind::AlreadyExists {
        return cannot_save(name, "it already exists").help("choose another path, or remove this one first");
    }
    cannot_save(name, cause)
}

fn cannot_save(name: &str, cause: impl Display) -> Fault {
    io_fault(format_args!("cannot save to {name}: {cause}"))
}
