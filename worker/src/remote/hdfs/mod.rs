//! HDFS, through its own protocols and without a JVM. Hadoop's configuration files apply.

mod commit;
mod locations;

use std::{collections::HashMap, io, ops::Range, sync::Arc};

use bytes::Bytes;
use engine::Opaque;
use futures_util::{StreamExt, TryFutureExt, TryStreamExt, stream::BoxStream};
use hadoop_native::config::Configuration;
use hdfs_native::{Client, ClientBuilder, HdfsError, client::FileStatus, file::FileReader};
use rapidhash::v3::rapidhash_v3;
use serde::{Deserialize, Serialize};

use self::locations::Locator;
use super::{
    Content, Entry, Listed, RemoteFile, Store, Url, first_line,
    stream::GLANCE_BYTES,
    waiting::{RUNTIME, wait},
};
use crate::{
    files::Change,
    save::{Attempt, Commit, RemoteSave},
};

const DEFAULT_PORT: u16 = 8020;
const FAILOVER_ATTEMPTS: &str = "dfs.client.failover.max.attempts";
/// Hadoop's 15 take minutes. That is worth waiting for only where a standby may take over.
const ATTEMPTS_WITHOUT_STANDBY: &str = "3";

pub struct Hdfs {
    client: Client,
    locator: Locator,
}

#[derive(Serialize, Deserialize)]
struct Version {
    modified: Option<String>,
    /// It tells a file that was appended to from a longer one that took its place.
    checksum_of_ends: u64,
}

impl Hdfs {
    /// `authority` is a name service, a host with or without a port, or nothing for `fs.defaultFS`.
    pub fn connect(authority: &str) -> io::Result<Self> {
        let config = Configuration::new(None, None).map_err(|error| explain(error.into()))?;
        let default = || config.get("fs.defaultFS")?.strip_prefix("hdfs://")?.split('/').next();
        let no_default =
            || io::Error::other("the URL names no NameNode, and neither does fs.defaultFS in HADOOP_CONF_DIR");
        let mut service = if authority.is_empty() { default().ok_or_else(no_default)? } else { authority }.to_owned();

        let ids = config.get(&format!("dfs.ha.namenodes.{service}")).into_iter().flat_map(|ids| ids.split(','));
        let addresses = ids.filter_map(|id| config.get(&format!("dfs.namenode.rpc-address.{service}.{id}")));
        let (mut name_nodes, mut overrides) = (addresses.map(str::to_owned).collect::<Vec<_>>(), HashMap::new());
        if name_nodes.is_empty() {
            if !service.contains(':') {
                service = format!("{service}:{DEFAULT_PORT}");
            }
            name_nodes.push(service.clone());
            overrides.insert(FAILOVER_ATTEMPTS, config.get(FAILOVER_ATTEMPTS).unwrap_or(ATTEMPTS_WITHOUT_STANDBY));
        }
        let builder = ClientBuilder::new().with_url(format!("hdfs://{service}")).with_config(overrides);
        let client = builder.with_io_runtime(RUNTIME.handle().clone()).build().map_err(explain)?;
        Ok(Self { client, locator: Locator::new(service, name_nodes, config) })
    }

    /// It goes on reading the blocks that the file has now, whatever takes its name later.
    fn reader(&self, url: &Url, length: u64) -> io::Result<RemoteFile> {
        let reader = ask(self.client.read(&url.path()))?.ok_or(Change::Deleted)?;
        if reader.file_length() as u64 >= length {
            return Ok(RemoteFile::new(reader));
        }
        // The client's length leaves out a last block that has been opened again, and it reads no further.
        match self.look_up(url)? {
            Some(Entry::File(now)) if now.length >= length => {
                Err(io::Error::other("its last block cannot be read until the program that is writing it closes it"))
            }
            _ => Err(Change::Shortened.into()),
        }
    }
}

impl Store for Hdfs {
    fn look_up(&self, url: &Url) -> io::Result<Option<Entry>> {
        Ok(ask(self.client.get_file_info(&url.path()))?.as_ref().map(entry))
    }

    fn list(&self, folder: &Url, _prefix: &str) -> io::Result<Vec<(String, Entry)>> {
        let path = folder.path();
        let statuses = ask(self.client.list_status(&path, false))?.unwrap_or_default();
        let name = |status: &FileStatus| status.path.rsplit('/').next().unwrap_or_default().to_owned();
        // A file lists itself.
        Ok(statuses.iter().filter(|status| status.path != path).map(|status| (name(status), entry(status))).collect())
    }

    fn fix(&self, url: &Url, listed: &Listed) -> io::Result<(RemoteFile, Opaque)> {
        let mut file = self.reader(url, listed.length)?;
        file.head = file.read(0..listed.length.min(GLANCE_BYTES))?.into();
        file.blocks.bytes = listed.block_bytes.unwrap_or(file.blocks.bytes);
        file.blocks.blocks = wait(self.locator.blocks(&url.path(), listed.length))?;
        let version =
            Version { modified: listed.tag.clone(), checksum_of_ends: checksum_of_ends(&file, listed.length)? };
        Ok((file, Opaque::encode(&version)))
    }

    fn open(&self, url: &Url, length: u64, version: &Opaque) -> io::Result<RemoteFile> {
        let version: Version = version.decode().map_err(io::Error::other)?;
        // In this order, a file that is replaced between the two is found out.
        let file = self.reader(url, length)?;
        let Some(Entry::File(now)) = self.look_up(url)? else { return Err(Change::Deleted.into()) };
        let is_same = now.tag == version.modified
            || (now.length > length && checksum_of_ends(&file, length)? == version.checksum_of_ends);
        if is_same { Ok(file) } else { Err(Change::Replaced.into()) }
    }

    fn begin_save(self: Arc<Self>, save: RemoteSave) -> io::Result<Box<dyn Commit>> {
        Ok(Box::new(commit::HdfsCommit::begin(self, save)?))
    }

    fn begin_attempt(self: Arc<Self>, save: &RemoteSave, part: &str) -> io::Result<Box<dyn Attempt>> {
        Ok(Box::new(commit::HdfsAttempt::begin(&self, save, part)?))
    }
}

impl Content for FileReader {
    fn stream(&self, bytes: Range<u64>) -> BoxStream<'static, io::Result<Bytes>> {
        self.read_range_stream(bytes.start as usize, (bytes.end - bytes.start) as usize).map_err(explain).boxed()
    }
}

fn entry(status: &FileStatus) -> Entry {
    if status.isdir {
        return Entry::Folder;
    }
    let (tag, block_bytes) = (Some(status.modification_time.to_string()), status.blocksize.filter(|&bytes| bytes > 0));
    Entry::File(Listed { length: status.length as u64, tag, block_bytes })
}

fn checksum_of_ends(file: &RemoteFile, length: u64) -> io::Result<u64> {
    let checked = length.min(GLANCE_BYTES);
    Ok(rapidhash_v3(&[file.read(0..checked)?, file.read(length - checked..length)?].concat()))
}

/// Gives `None` if there is no such file.
fn ask<T>(request: impl Future<Output = hdfs_native::Result<T>>) -> io::Result<Option<T>> {
    match wait(request.map_err(explain)) {
        Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(None),
        outcome => outcome.map(Some),
    }
}

/// Java's messages go on with a stack trace, and the client's with all that it knows of each DataNode.
fn explain(error: HdfsError) -> io::Error {
    let (kind, message) = match error {
        HdfsError::FileNotFound(message) => (io::ErrorKind::NotFound, message),
        HdfsError::AlreadyExists(message) => (io::ErrorKind::AlreadyExists, message),
        HdfsError::PermissionDenied(message) => (io::ErrorKind::PermissionDenied, message),
        HdfsError::RPCError(_, message) | HdfsError::FatalRPCError(_, message) => (io::ErrorKind::Other, message),
        HdfsError::IOError(cause) => (io::ErrorKind::Other, format!("HDFS does not answer: {cause}")),
        HdfsError::DataTransferError(message) if message.starts_with("All DataNodes failed") => {
            (io::ErrorKind::Other, "no DataNode could give one of its blocks".to_owned())
        }
        HdfsError::DataTransferError(message) => (io::ErrorKind::Other, format!("a DataNode failed: {message}")),
        other => (io::ErrorKind::Other, other.to_string()),
    };
    io::Error::new(kind, first_line(&message))
}
