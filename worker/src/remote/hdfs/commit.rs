//! Saves as on a local disk: attempts write in a hidden folder, and one rename puts the accepted ones in place.

use std::{
    io::{self, Write},
    iter,
    sync::Arc,
};

use bytes::Bytes;
use futures_util::{StreamExt, TryFutureExt, TryStreamExt, stream};
use hdfs_native::{WriteOptions, file::FileWriter};

use super::{Hdfs, explain};
use crate::{
    folder::unique_name,
    remote::{
        RemoteFile, Store, Url,
        waiting::{REQUESTS_AT_ONCE, RUNTIME, clean_up, wait},
    },
    save::{Attempt, Commit, Part, RemoteSave, STAGING_PREFIX, SUCCESS},
};

/// Before the umask.
const FOLDER_MODE: u32 = 0o777;

pub struct HdfsCommit {
    hdfs: Arc<Hdfs>,
    save: RemoteSave,
    /// The folders on the way to the destination that did not exist, innermost first.
    new_parents: Vec<Url>,
}

impl HdfsCommit {
    pub fn begin(hdfs: Arc<Hdfs>, save: RemoteSave) -> io::Result<Self> {
        let mut new_parents = Vec::new();
        for parent in iter::successors(Some(save.parent()), Url::parent) {
            if hdfs.look_up(&parent)?.is_some() {
                break;
            }
            new_parents.push(parent);
        }
        let commit = Self { hdfs, save, new_parents };
        wait(commit.hdfs.client.mkdirs(&staging(&commit.save).path(), FOLDER_MODE, true).map_err(explain))?;
        Ok(commit)
    }

    /// The NameNode refuses to rename onto anything that exists. It is not interrupted, so its outcome is known.
    fn rename_into_place(&mut self, staged: &Url) -> io::Result<()> {
        RUNTIME
            .block_on(self.hdfs.client.rename(&staged.path(), &self.save.destination.path(), false))
            .map_err(explain)?;
        self.new_parents.clear();
        Ok(())
    }
}

impl Commit for HdfsCommit {
    fn publish_folder(&mut self, parts: &[Part]) -> io::Result<()> {
        let (client, staging) = (&self.hdfs.client, staging(&self.save));
        let folder = staging.join("accepted");
        let accept = async |part: &Part| {
            client.rename(&staging.join(part.receipt).path(), &folder.join(&part.name).path(), false).await
        };
        let gather = async {
            client.mkdirs(&folder.path(), FOLDER_MODE, false).await?;
            stream::iter(parts).map(accept).buffer_unordered(REQUESTS_AT_ONCE).try_collect::<()>().await?;
            client.create(&folder.join(SUCCESS).path(), WriteOptions::default()).await?.close().await
        };
        wait(gather.map_err(explain))?;
        self.rename_into_place(&folder)
    }

    fn publish_file(&mut self, header: &str, parts: &[Part]) -> io::Result<()> {
        let (staging, mut whole) =
            (staging(&self.save), Box::new(HdfsAttempt::begin(&self.hdfs, &self.save, "whole")?));
        whole.write_all(header.as_bytes())?;
        for part in parts {
            let reader = wait(self.hdfs.client.read(&staging.join(part.receipt).path()).map_err(explain))?;
            let length = reader.file_length() as u64;
            io::copy(&mut RemoteFile::new(reader).range(0..length), &mut whole)?;
        }
        self.rename_into_place(&staging.join(&whole.finish()?))
    }
}

impl Drop for HdfsCommit {
    fn drop(&mut self) {
        let (client, staging) = (&self.hdfs.client, staging(&self.save));
        clean_up(&staging.to_string(), async {
            client.delete(&staging.path(), true).await.map_err(explain)?;
            for parent in &self.new_parents {
                // This fails, as it should, once anything else is there.
                let _ = client.delete(&parent.path(), false).await;
            }
            Ok(())
        });
    }
}

/// One that is not finished goes with the hidden folder.
pub struct HdfsAttempt {
    name: String,
    /// It is given up at the first failure.
    writer: Option<FileWriter>,
}

impl HdfsAttempt {
    pub fn begin(hdfs: &Hdfs, save: &RemoteSave, part: &str) -> io::Result<Self> {
        let name = unique_name(&format!("{part}-attempt-"));
        // A task that is late must not bring the hidden folder back.
        let options = WriteOptions::default().create_parent(false);
        let writer = wait(hdfs.client.create(&staging(save).join(&name).path(), options).map_err(explain))?;
        Ok(Self { name, writer: Some(writer) })
    }

    fn take_writer(&mut self) -> io::Result<FileWriter> {
        self.writer.take().ok_or_else(|| io::Error::other("an earlier write failed"))
    }
}

impl Write for HdfsAttempt {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        let mut writer = self.take_writer()?;
        let count = wait(writer.write_bytes(Bytes::copy_from_slice(bytes)).map_err(explain))?;
        self.writer = Some(writer);
        Ok(count)
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

impl Attempt for HdfsAttempt {
    fn finish(mut self: Box<Self>) -> io::Result<String> {
        wait(self.take_writer()?.close().map_err(explain))?;
        Ok(self.name)
    }
}

fn staging(save: &RemoteSave) -> Url {
    save.parent().join(&format!("{STAGING_PREFIX}{}", save.id))
}
