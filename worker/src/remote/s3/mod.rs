//! A bucket of S3, or of a service that speaks its protocol. A folder is a prefix that ends in `/`.

mod commit;
mod credentials;
mod error;
mod profile;
mod settings;
mod upload;

use std::{io, ops::Range, sync::Arc};

use bytes::Bytes;
use engine::Opaque;
use futures_util::{StreamExt, TryFutureExt, TryStreamExt, stream::BoxStream};
use object_store::{
    GetOptions, GetResult, ObjectMeta, ObjectStore, ObjectStoreExt,
    aws::AmazonS3,
    list::{PaginatedListOptions, PaginatedListResult, PaginatedListStore},
    path::Path,
};
use serde::{Deserialize, Serialize};

use self::{error::explain, settings::Settings};
use super::{Content, Entry, Listed, RemoteFile, Store, Url, stream::GLANCE_BYTES, waiting::wait};
use crate::{
    files::Change,
    save::{Attempt, Commit, RemoteSave},
};

pub struct Bucket {
    client: AmazonS3,
    settings: Settings,
}

impl Bucket {
    pub fn connect(name: &str) -> io::Result<Self> {
        let (settings, client) = Settings::find(name)?;
        Ok(Self { client, settings })
    }

    async fn entry(&self, url: &Url) -> io::Result<Option<Entry>> {
        let Ok(key) = key(url) else { return Ok(None) };
        let head = if key.is_root() { None } else { Some(self.client.head(&key).await) };
        let file = match head {
            Some(Ok(object)) if object.size > 0 => return Ok(Some(file_entry(object))),
            // Some tools mark a folder with an empty object of the same name.
            Some(Ok(object)) => Ok(Some(file_entry(object))),
            None | Some(Err(object_store::Error::NotFound { .. })) => Ok(None),
            // The answer to a HEAD has no body, so only the listing can say what is wrong.
            Some(Err(error)) if error::is_refusal(&error) => Err(explain(error)),
            Some(Err(error)) => return Err(explain(error)),
        };
        match self.has_objects(&key).await {
            Ok(has_objects) if key.is_root() || has_objects => Ok(Some(Entry::Folder)),
            Err(error) if !matches!(file, Ok(Some(_))) => Err(error),
            _ => file,
        }
    }

    async fn has_objects(&self, folder: &Path) -> io::Result<bool> {
        let mut page_token = None;
        loop {
            let options = PaginatedListOptions { max_keys: Some(1), page_token, ..Default::default() };
            let page = self.page(folder, "", options).await?;
            page_token = page.page_token;
            if !page.result.objects.is_empty() || page_token.is_none() {
                return Ok(!page.result.objects.is_empty());
            }
        }
    }

    /// S3 gives at most 1,000 names a page, and may give fewer on a page that is not the last.
    async fn entries(&self, folder: &Path, prefix: &str) -> io::Result<Vec<(String, Entry)>> {
        let (mut entries, mut page_token) = (Vec::new(), None);
        let name = |key: &Path| key.filename().unwrap_or_default().to_owned();
        loop {
            let options = PaginatedListOptions { delimiter: Some("/".into()), page_token, ..Default::default() };
            let page = self.page(folder, prefix, options).await?;
            entries.extend(page.result.common_prefixes.iter().map(|key| (name(key), Entry::Folder)));
            // The marker of the folder itself, `folder/`, arrives without its slash. EMR has markers of its own.
            let is_marker = |object: &ObjectMeta| {
                object.location == *folder || (object.size == 0 && object.location.as_ref().ends_with("_$folder$"))
            };
            let objects = page.result.objects.into_iter().filter(|object| !is_marker(object));
            entries.extend(objects.map(|object| (name(&object.location), file_entry(object))));
            page_token = page.page_token;
            if page_token.is_none() {
                return Ok(entries);
            }
        }
    }

    async fn page(
        &self,
        folder: &Path,
        prefix: &str,
        options: PaginatedListOptions,
    ) -> io::Result<PaginatedListResult> {
        let prefix = if folder.is_root() { prefix.to_owned() } else { format!("{folder}/{prefix}") };
        self.client.list_paginated(Some(&prefix), options).await.map_err(explain)
    }
}

impl Store for Bucket {
    fn look_up(&self, url: &Url) -> io::Result<Option<Entry>> {
        wait(self.entry(url))
    }

    fn list(&self, folder: &Url, prefix: &str) -> io::Result<Vec<(String, Entry)>> {
        wait(self.entries(&key(folder)?, prefix))
    }

    fn fix(&self, url: &Url, listed: &Listed) -> io::Result<(RemoteFile, Opaque)> {
        let version = Version { e_tag: listed.tag.clone(), id: None };
        let (mut object, mut head) = (Object { client: self.client.clone(), key: key(url)?, version }, Bytes::new());
        // An empty object has no range to ask for.
        if listed.length > 0 {
            let response = wait(object.clone().get(0..listed.length.min(GLANCE_BYTES)))?;
            object.version.id = response.meta.version.clone();
            head = wait(response.bytes().map_err(explain))?;
        }
        let version = Opaque::encode(&object.version);
        Ok((RemoteFile { head, ..RemoteFile::new(object) }, version))
    }

    fn open(&self, url: &Url, _length: u64, version: &Opaque) -> io::Result<RemoteFile> {
        let version = version.decode().map_err(io::Error::other)?;
        Ok(RemoteFile::new(Object { client: self.client.clone(), key: key(url)?, version }))
    }

    fn begin_save(self: Arc<Self>, save: RemoteSave) -> io::Result<Box<dyn Commit>> {
        Ok(Box::new(commit::S3Commit::begin(self, &save)?))
    }

    fn begin_attempt(self: Arc<Self>, save: &RemoteSave, part: &str) -> io::Result<Box<dyn Attempt>> {
        Ok(Box::new(commit::Keys::of(save)?.begin_attempt(&self, part)?))
    }
}

#[derive(Clone)]
struct Object {
    client: AmazonS3,
    key: Path,
    version: Version,
}

#[derive(Clone, Serialize, Deserialize)]
struct Version {
    e_tag: Option<String>,
    /// Only a bucket that keeps versions has these.
    id: Option<String>,
}

impl Object {
    /// It asks for an old version only when it has to, since that takes a permission of its own.
    async fn get(self, bytes: Range<u64>) -> io::Result<GetResult> {
        let current = GetOptions { range: Some(bytes.into()), if_match: self.version.e_tag, ..Default::default() };
        let change = match self.client.get_opts(&self.key, current.clone()).await {
            Err(object_store::Error::Precondition { .. }) => Change::Replaced,
            Err(object_store::Error::NotFound { .. }) => Change::Deleted,
            // The range is checked first, by some servers.
            Err(error) if error::has_code(&error, "InvalidRange") => Change::Replaced,
            outcome => return outcome.map_err(explain),
        };
        let Some(id) = self.version.id else { return Err(change.into()) };
        let old = self.client.get_opts(&self.key, GetOptions { version: Some(id), ..current }).await;
        old.map_err(|error| if error::is_refusal(&error) { change.into() } else { explain(error) })
    }
}

impl Content for Object {
    fn stream(&self, bytes: Range<u64>) -> BoxStream<'static, io::Result<Bytes>> {
        let body = |response: GetResult| response.into_stream().map_err(explain);
        self.clone().get(bytes).map_ok(body).try_flatten_stream().boxed()
    }
}

fn key(url: &Url) -> io::Result<Path> {
    Path::parse(url.path())
        .map_err(|_| io::Error::other("a name in S3 may not be `.` or `..`, or hold a control character"))
}

fn file_entry(object: ObjectMeta) -> Entry {
    Entry::File(Listed { length: object.size, tag: object.e_tag, block_bytes: None })
}
