//! S3 and HDFS, as the little that `files` and `save` need of them.
//!
//! Each process finds its own credentials, so only URLs and versions travel. Nothing starts until a URL is used.

// A build without either store keeps what they share.
#![cfg_attr(not(all(feature = "hdfs", feature = "s3")), allow(dead_code, unused_imports))]

#[cfg(feature = "hdfs")]
mod hdfs;
#[cfg(feature = "s3")]
mod s3;
mod stream;
mod url;
mod waiting;

use std::{
    collections::{BTreeMap, btree_map},
    io,
    ops::Range,
    sync::{Arc, Mutex},
};

use bytes::Bytes;
use engine::Opaque;
use futures_util::stream::BoxStream;

use self::url::Scheme;
pub use self::{
    stream::{RemoteFile, RemoteRange},
    url::{BadUrl, Url, holds_credentials},
    waiting::{heed, is_interrupted, map_at_once},
};
use crate::{
    lock,
    save::{Attempt, Commit, RemoteSave},
};

/// One bucket, or one HDFS. An error that holds a [`Change`](crate::files::Change) means that a file has changed.
pub trait Store: Send + Sync {
    fn look_up(&self, url: &Url) -> io::Result<Option<Entry>>;

    /// What is directly in a folder, with at least the names that start with `prefix`. A missing folder is empty.
    fn list(&self, folder: &Url, prefix: &str) -> io::Result<Vec<(String, Entry)>>;

    /// Opens a file for the first time. It also gives the version, for `open`.
    fn fix(&self, url: &Url, listed: &Listed) -> io::Result<(RemoteFile, Opaque)>;

    fn open(&self, url: &Url, length: u64, version: &Opaque) -> io::Result<RemoteFile>;

    fn begin_save(self: Arc<Self>, save: RemoteSave) -> io::Result<Box<dyn Commit>>;

    /// `part` is the name that the file will have if this attempt is accepted.
    fn begin_attempt(self: Arc<Self>, save: &RemoteSave, part: &str) -> io::Result<Box<dyn Attempt>>;
}

#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
pub enum Entry {
    Folder,
    File(Listed),
}

/// What a listing says of a file.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
pub struct Listed {
    pub length: u64,
    /// It changes when the file does.
    tag: Option<String>,
    block_bytes: Option<u64>,
}

/// One version of a file.
trait Content: Send + Sync {
    /// `bytes` is not empty, and lies within the file.
    fn stream(&self, bytes: Range<u64>) -> BoxStream<'static, io::Result<Bytes>>;
}

/// By the URLs of their roots.
static CLIENTS: Mutex<BTreeMap<Url, Arc<dyn Store>>> = Mutex::new(BTreeMap::new());

impl Url {
    /// Does `work` with the client of this URL's store.
    pub fn with_store<T>(&self, work: impl FnOnce(Arc<dyn Store>) -> io::Result<T>) -> io::Result<T> {
        let store = match lock(&CLIENTS).entry(self.root()) {
            btree_map::Entry::Occupied(known) => known.get().clone(),
            btree_map::Entry::Vacant(room) => room.insert(connect(self)?).clone(),
        };
        work(store).inspect_err(|_| self.forget_store())
    }

    /// After a failure the next client is a new one, so that settings which have been put right take effect.
    pub fn forget_store(&self) {
        lock(&CLIENTS).remove(&self.root());
    }
}

fn connect(url: &Url) -> io::Result<Arc<dyn Store>> {
    match url.scheme {
        #[cfg(feature = "hdfs")]
        Scheme::Hdfs => Ok(Arc::new(hdfs::Hdfs::connect(&url.authority)?)),
        #[cfg(not(feature = "hdfs"))]
        Scheme::Hdfs => Err(io::Error::other("this rddsh was built without the Cargo feature `hdfs`")),
        #[cfg(feature = "s3")]
        Scheme::S3 | Scheme::S3a => Ok(Arc::new(s3::Bucket::connect(&url.authority)?)),
        #[cfg(not(feature = "s3"))]
        Scheme::S3 | Scheme::S3a => Err(io::Error::other("this rddsh was built without the Cargo feature `s3`")),
    }
}

/// The first line of what a server said, without anything that could steer a terminal.
fn first_line(message: &str) -> String {
    message.lines().next().unwrap_or_default().replace(char::is_control, " ")
}
