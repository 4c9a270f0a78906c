//! A multipart upload, which no reader can see until it is completed.

use std::{
    io::{self, Write},
    mem,
};

use object_store::{
    aws::AmazonS3,
    multipart::{MultipartStore, PartId},
    path::Path,
};
use serde::{Deserialize, Serialize};
use tokio::task::JoinHandle;

use super::error::explain;
use crate::{
    remote::waiting::{RUNTIME, wait},
    save::Attempt,
};

/// S3 takes pieces of 5 MiB to 5 GiB, and 10,000 of them. Doubling after each 1,000 reaches nearly 8 TiB.
const FIRST_PIECE_BYTES: usize = 8 << 20;
const PIECES_OF_ONE_SIZE: usize = 1000;

/// All that it takes to complete or abort an upload, from any process.
#[derive(Clone, Serialize, Deserialize)]
pub struct Pending {
    pub key: String,
    pub id: String,
    /// The name of the object that notes it.
    pub record: String,
    /// The ETag of each.
    pub pieces: Vec<String>,
}

impl Pending {
    pub async fn complete(&self, client: &AmazonS3) -> io::Result<()> {
        let pieces = self.pieces.iter().map(|tag| PartId { content_id: tag.clone() }).collect();
        client.complete_multipart(&self.path()?, &self.id, pieces).await.map(drop).map_err(explain)
    }

    /// One that has ended already needs nothing more.
    pub async fn abort(&self, client: &AmazonS3) -> io::Result<()> {
        let outcome = client.abort_multipart(&self.path()?, &self.id).await.map_err(explain);
        outcome.or_else(|error| if error.kind() == io::ErrorKind::NotFound { Ok(()) } else { Err(error) })
    }

    pub fn path(&self) -> io::Result<Path> {
        Path::parse(&self.key).map_err(io::Error::other)
    }
}

/// It fills one piece while the one before is being sent.
pub struct Upload {
    client: AmazonS3,
    pending: Pending,
    filling: Vec<u8>,
    sending: Option<JoinHandle<io::Result<PartId>>>,
    has_failed: bool,
}

impl Upload {
    pub fn new(client: AmazonS3, pending: Pending) -> Self {
        Self { client, pending, filling: Vec::new(), sending: None, has_failed: false }
    }

    /// Sends the rest. Even an empty object needs a piece.
    pub fn into_pending(mut self) -> io::Result<Pending> {
        if !self.filling.is_empty() || self.sending.is_none() {
            self.send()?;
        }
        self.await_sending()?;
        Ok(self.pending.clone())
    }

    fn piece_bytes(&self) -> usize {
        FIRST_PIECE_BYTES << (self.pending.pieces.len() / PIECES_OF_ONE_SIZE)
    }

    fn send(&mut self) -> io::Result<()> {
        self.await_sending()?;
        let (client, key, id) = (self.client.clone(), self.pending.path()?, self.pending.id.clone());
        let (index, piece) = (self.pending.pieces.len(), mem::take(&mut self.filling).into());
        self.sending =
            Some(RUNTIME.spawn(async move { client.put_part(&key, &id, index, piece).await.map_err(explain) }));
        Ok(())
    }

    fn await_sending(&mut self) -> io::Result<()> {
        // An encoder that is dropped after a failure goes on writing. Its pieces must not close the gap.
        if mem::replace(&mut self.has_failed, true) {
            return Err(io::Error::other("an earlier piece was not sent"));
        }
        if let Some(sending) = &mut self.sending {
            self.pending.pieces.push(wait(async { sending.await? })?.content_id);
        }
        (self.sending, self.has_failed) = (None, false);
        Ok(())
    }
}

impl Write for Upload {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        if self.filling.len() >= self.piece_bytes() {
            self.send()?;
        }
        let count = bytes.len().min(self.piece_bytes() - self.filling.len());
        self.filling.extend_from_slice(&bytes[..count]);
        Ok(count)
    }

    /// Only the last piece may be short.
    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

impl Attempt for Upload {
    fn finish(self: Box<Self>) -> io::Result<String> {
        Ok(serde_json::to_string(&self.into_pending()?)?)
    }
}

/// The upload itself is aborted by the driver, which would also have to if this process had died.
impl Drop for Upload {
    fn drop(&mut self) {
        self.sending.as_ref().inspect(|sending| sending.abort());
    }
}
