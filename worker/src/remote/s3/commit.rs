//! Saves without a rename, which S3 lacks.
//!
//! Each attempt uploads its part under the final name, and leaves the upload pending. The driver claims the
//! destination, completes the uploads of the accepted attempts, and adds `_SUCCESS`. So no byte is copied, and a late
//! attempt can change nothing. Every upload has a record in a hidden folder, by which the others are aborted.

use std::{
    collections::HashSet,
    io::{self, ErrorKind, Write},
    iter,
    sync::Arc,
};

use futures_util::{StreamExt, TryFutureExt, TryStreamExt, stream};
use object_store::{ObjectStore, ObjectStoreExt, PutMode, aws::AmazonS3, multipart::MultipartStore, path::Path};
use rapidhash::v3::rapidhash_v3;

use super::{
    Bucket,
    error::explain,
    key,
    upload::{Pending, Upload},
};
use crate::{
    folder::unique_name,
    remote::{
        Url,
        waiting::{REQUESTS_AT_ONCE, RUNTIME, clean_up, wait},
    },
    save::{Commit, INCOMPLETE, Part, RemoteSave, STAGING_PREFIX, SUCCESS},
};

/// How the name of an upload's record ends.
const RECORD: &str = ".upload";

/// Where one save keeps things.
#[derive(Clone)]
pub struct Keys {
    destination: Path,
    /// All saves to one destination share it, so the one that succeeds can clear what killed ones left.
    staging: Path,
    /// It starts the names of this save in `staging`.
    id: String,
    is_one_file: bool,
}

impl Keys {
    pub fn of(save: &RemoteSave) -> io::Result<Self> {
        let destination = key(&save.destination)?;
        let staging = format!("{STAGING_PREFIX}{:016x}", rapidhash_v3(destination.as_ref().as_bytes()));
        let staging = key(&save.parent().join(&staging))?;
        Ok(Self { destination, staging, id: save.id.clone(), is_one_file: save.is_one_file })
    }

    pub fn begin_attempt(&self, bucket: &Bucket, part: &str) -> io::Result<Upload> {
        let key = if self.is_one_file { self.staged(part) } else { self.in_destination(part) };
        self.begin_upload(bucket, key)
    }

    fn begin_upload(&self, bucket: &Bucket, key: Path) -> io::Result<Upload> {
        // As a task of its own, it cannot be interrupted between making the upload and recording it.
        let recorded = RUNTIME.spawn(self.clone().record_upload(bucket.client.clone(), key));
        Ok(Upload::new(bucket.settings.uploader()?, wait(async { recorded.await? })?))
    }

    /// The driver removes the sign of life before it lists the records. So either it finds this one, or this finds out.
    async fn record_upload(self, client: AmazonS3, key: Path) -> io::Result<Pending> {
        let (id, record) =
            (client.create_multipart(&key).await.map_err(explain)?, self.staged(&(unique_name("") + RECORD)));
        let name = record.filename().unwrap_or_default().to_owned();
        let pending = Pending { key: key.into(), id, record: name, pieces: Vec::new() };
        let recorded = async {
            client.put(&record, serde_json::to_vec(&pending)?.into()).await.map_err(explain)?;
            client.head(&self.sign_of_life()).await.map_err(explain).map_err(|error| match error.kind() {
                ErrorKind::NotFound => io::Error::other("the save was given up, or another to the same path has ended"),
                _ => error,
            })
        };
        if let Err(error) = recorded.await {
            let _ = pending.abort(&client).and_then(|()| client.delete(&record).map_err(explain)).await;
            return Err(error);
        }
        Ok(pending)
    }

    fn sign_of_life(&self) -> Path {
        self.staged("open")
    }

    fn staged(&self, name: &str) -> Path {
        self.staging.clone().join(format!("{}.{name}", self.id))
    }

    fn in_destination(&self, name: &str) -> Path {
        self.destination.clone().join(name)
    }
}

pub struct S3Commit {
    bucket: Arc<Bucket>,
    url: Url,
    keys: Keys,
    progress: Progress,
    /// The records of the uploads that need no aborting.
    completed: HashSet<String>,
}

enum Progress {
    Writing,
    /// The claim may be this save's. If it is, so are these objects.
    Claiming(Vec<Path>),
    Published,
}

impl S3Commit {
    pub fn begin(bucket: Arc<Bucket>, save: &RemoteSave) -> io::Result<Self> {
        let (url, keys) = (save.destination.clone(), Keys::of(save)?);
        wait(bucket.client.put(&keys.sign_of_life(), "".into()).map_err(explain))?;
        Ok(Self { bucket, url, keys, progress: Progress::Writing, completed: HashSet::new() })
    }

    /// Of the saves that race for one destination, S3 lets one make the claim.
    async fn claim(&mut self) -> io::Result<()> {
        let (client, claim) = (&self.bucket.client, self.keys.in_destination(INCOMPLETE));
        self.progress = Progress::Claiming(Vec::new());
        client.put_opts(&claim, self.keys.id.clone().into(), PutMode::Create.into()).await.map_err(explain)?;
        let is_a_file = match client.head(&self.keys.destination).await {
            Err(object_store::Error::NotFound { .. }) => false,
            outcome => outcome.map(|_| true).map_err(explain)?,
        };
        let entries = self.bucket.entries(&self.keys.destination, "").await?;
        let is_taken = is_a_file || entries.iter().any(|(name, _)| name != INCOMPLETE);
        if is_taken { Err(ErrorKind::AlreadyExists.into()) } else { Ok(()) }
    }

    async fn complete(&mut self, uploads: &[Pending]) -> io::Result<()> {
        let client = &self.bucket.settings.uploader()?;
        let completions = stream::iter(uploads).map(|upload| upload.complete(client));
        completions.buffer_unordered(REQUESTS_AT_ONCE).try_collect::<()>().await?;
        self.completed.extend(uploads.iter().map(|upload| upload.record.clone()));
        Ok(())
    }

    /// Aborts the uploads that are pending, and empties the hidden folder.
    async fn sweep(&self) -> io::Result<()> {
        let client = &self.bucket.client;
        self.delete(vec![self.keys.sign_of_life()]).await?;
        // Once the destination exists, no other save to it can succeed.
        let prefix = if matches!(self.progress, Progress::Published) { "" } else { &self.keys.id };
        let names: Vec<_> =
            self.bucket.entries(&self.keys.staging, prefix).await?.into_iter().map(|(name, _)| name).collect();
        let path = |name: &String| self.keys.staging.clone().join(name.as_str());
        let abort = async |record: Path| match self.read(&record).await? {
            Some(content) => serde_json::from_slice::<Pending>(&content)?.abort(client).await,
            None => Ok(()),
        };
        let records = names.iter().filter(|name| name.ends_with(RECORD) && !self.completed.contains(*name));
        stream::iter(records)
            .map(|name| abort(path(name)))
            .buffer_unordered(REQUESTS_AT_ONCE)
            .try_collect::<()>()
            .await?;
        self.delete(names.iter().map(path).collect()).await
    }

    /// The claim goes last, since it warns readers of whatever else is left.
    async fn withdraw(&self, objects: &[Path]) -> io::Result<()> {
        let claim = self.keys.in_destination(INCOMPLETE);
        if self.read(&claim).await?.is_some_and(|holder| holder == self.keys.id) {
            self.delete(objects.to_vec()).await?;
            self.delete(vec![claim]).await?;
        }
        Ok(())
    }

    async fn read(&self, key: &Path) -> io::Result<Option<bytes::Bytes>> {
        match self.bucket.client.get(key).and_then(|response| response.bytes()).await {
            Err(object_store::Error::NotFound { .. }) => Ok(None),
            outcome => outcome.map(Some).map_err(explain),
        }
    }

    async fn delete(&self, keys: Vec<Path>) -> io::Result<()> {
        let deletions = self.bucket.client.delete_stream(stream::iter(keys).map(Ok).boxed());
        deletions.map_ok(drop).try_collect().await.map_err(explain)
    }
}

impl Commit for S3Commit {
    /// It is not interrupted, so that no request is still on its way when a failed save is withdrawn.
    fn publish_folder(&mut self, parts: &[Part]) -> io::Result<()> {
        let (uploads, success) = (uploads(parts)?, self.keys.in_destination(SUCCESS));
        RUNTIME.block_on(async {
            self.claim().await?;
            let objects = iter::once(Ok(success.clone())).chain(uploads.iter().map(Pending::path));
            self.progress = Progress::Claiming(objects.collect::<io::Result<_>>()?);
            self.complete(&uploads).await?;
            self.bucket.client.put(&success, "".into()).await.map_err(explain)?;
            self.progress = Progress::Published;
            Ok(())
        })
    }

    /// S3 joins only pieces of at least 5 MiB, so the parts pass through this process.
    fn publish_file(&mut self, header: &str, parts: &[Part]) -> io::Result<()> {
        let uploads = uploads(parts)?;
        // The save that took the name has aborted these uploads, which would be the less helpful error.
        if wait(self.bucket.entry(&self.url))?.is_some() {
            return Err(ErrorKind::AlreadyExists.into());
        }
        wait(self.complete(&uploads))?;
        let mut whole = self.keys.begin_upload(&self.bucket, self.keys.destination.clone())?;
        whole.write_all(header.as_bytes())?;
        for upload in &uploads {
            let mut content = wait(self.bucket.client.get(&upload.path()?).map_err(explain))?.into_stream();
            while let Some(bytes) = wait(content.try_next().map_err(explain))? {
                whole.write_all(&bytes)?;
            }
        }
        let whole = whole.into_pending()?;
        RUNTIME.block_on(whole.complete(&self.bucket.settings.exclusive_uploader()?))?;
        self.completed.insert(whole.record);
        self.progress = Progress::Published;
        Ok(())
    }
}

impl Drop for S3Commit {
    fn drop(&mut self) {
        clean_up(&format!("what the save to {} left", self.url), async {
            if matches!(self.progress, Progress::Published) && !self.keys.is_one_file {
                self.delete(vec![self.keys.in_destination(INCOMPLETE)]).await?;
            }
            // An upload that has been aborted can no longer appear after its part was deleted.
            self.sweep().await?;
            if let Progress::Claiming(objects) = &self.progress { self.withdraw(objects).await } else { Ok(()) }
        });
    }
}

fn uploads(parts: &[Part]) -> io::Result<Vec<Pending>> {
    parts.iter().map(|part| Ok(serde_json::from_str(part.receipt)?)).collect()
}
