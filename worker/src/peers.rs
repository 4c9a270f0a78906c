//! Blocks on their way between workers.
//!
//! A request is a list of pieces. The answer comes in parcels, so that neither end holds more than one outside its
//! budget. A parcel is a manifest, and then its batches, unencoded, one to a frame.

use std::{
    collections::HashMap,
    sync::{Arc, Mutex},
    time::Instant,
};

use engine::{
    Batch, BlockId, Fetch, Piece, Unfetched, WorkerId,
    net::{Link, LinkError, SILENCE_LIMIT, Secret},
};
use serde::{Deserialize, Serialize};
use tokio::task::{JoinSet, spawn_blocking};

use crate::{
    batch::{checksum, from_bytes},
    lock,
    store::{Block, BlockBuilder, BlockReader, BlockStore, Fetched, Role},
    trouble::{Loss, Trouble},
};

/// A parcel ends with the batch that takes it past this size.
const PARCEL_BYTES: usize = 1 << 20;

#[derive(Serialize, Deserialize)]
struct Manifest {
    batches: Vec<Label>,
    is_last: bool,
}

#[derive(Serialize, Deserialize)]
struct Label {
    /// A position in the request.
    piece: usize,
    checksum: u64,
}

pub struct Peers {
    pub own_address: String,
    secret: Secret,
    store: Arc<BlockStore>,
    /// Links that may be used again, and since when.
    idle: Mutex<HashMap<WorkerId, Vec<(Link, Instant)>>>,
}

impl Peers {
    pub fn new(own_address: String, secret: Secret, store: Arc<BlockStore>) -> Self {
        Self { own_address, secret, store, idle: Mutex::default() }
    }

    /// Fetches from all the holders at once, and stops at the first failure.
    pub async fn fetch_all(self: Arc<Self>, fetches: Vec<Fetch>) -> Result<Fetched, Trouble> {
        let fetch = |fetch: Fetch| {
            let peers = self.clone();
            async move { peers.fetch(&fetch).await }
        };
        let mut under_way: JoinSet<_> = fetches.into_iter().map(fetch).collect();
        let mut fetched = Fetched::new();
        while let Some(outcome) = under_way.join_next().await {
            fetched.extend(outcome.expect("a fetch does not panic, and is not aborted while it is awaited")?);
        }
        Ok(fetched)
    }

    async fn fetch(&self, fetch: &Fetch) -> Result<Fetched, Trouble> {
        let block = self.fetch_as(Role::Fetched, fetch).await?;
        Ok(fetch.pieces.iter().enumerate().map(|(bucket, &piece)| (piece, (block.clone(), bucket))).collect())
    }

    /// Makes one block, with a bucket for each piece.
    pub async fn fetch_as(&self, role: Role, fetch: &Fetch) -> Result<Arc<Block>, Trouble> {
        let &Fetch { holder, ref address, ref pieces } = fetch;
        let unfetched = |cause: String| Trouble::Unfetched(Unfetched { holder, cause });
        let broken = |error: LinkError| unfetched(error.to_string());
        let mut link = match self.take_idle(holder) {
            Some(link) => link,
            None => Link::connect(address, &self.secret).await.map_err(broken)?,
        };
        link.send(pieces).await.map_err(broken)?;
        let mut builder = BlockBuilder::new(&self.store, role);
        let block = loop {
            let answer: Result<Manifest, Loss> = link.receive().await.map_err(broken)?;
            let manifest = answer.map_err(|loss| Trouble::Lost(Some(holder), loss))?;
            let mut batches = Vec::new();
            for label in manifest.batches {
                let batch = from_bytes(&link.read_frame().await.map_err(broken)?);
                let batch = batch.filter(|batch| checksum(batch) == label.checksum);
                let batch = batch.ok_or_else(|| unfetched("a block has the wrong length or checksum".to_owned()))?;
                batches.push((label.piece, batch));
            }
            let append = move || {
                batches.into_iter().try_for_each(|(piece, batch)| builder.append(piece, batch)).map(|()| builder)
            };
            if manifest.is_last {
                break off_the_network(|| append()?.finish()).await?;
            }
            builder = off_the_network(append).await?;
        };
        lock(&self.idle).entry(holder).or_default().push((link, Instant::now()));
        Ok(block)
    }

    /// The other end closes a link that has been silent for too long, so one that is halfway there is dropped.
    fn take_idle(&self, holder: WorkerId) -> Option<Link> {
        let mut idle = lock(&self.idle);
        idle.retain(|_, links| {
            links.retain(|(_, since)| since.elapsed() < SILENCE_LIMIT / 2);
            !links.is_empty()
        });
        idle.get_mut(&holder)?.pop().map(|(link, _)| link)
    }
}

/// Answers another worker until it has no more to ask.
pub async fn serve_blocks(mut link: Link, store: Arc<BlockStore>) {
    loop {
        if let Err(error) = answer(&mut link, &store).await {
            return tracing::debug!("the link from {} has ended: {error}", link.peer);
        }
    }
}

async fn answer(link: &mut Link, store: &Arc<BlockStore>) -> Result<(), LinkError> {
    let mut export = Export { store: store.clone(), pieces: link.receive().await?, next: 0, open: None };
    loop {
        let parcel;
        (parcel, export) = off_the_network(move || (export.pack(), export)).await;
        let (manifest, batches) = match parcel {
            Ok(parcel) => parcel,
            Err(loss) => return link.send(&Err::<Manifest, _>(loss)).await,
        };
        link.send(&Ok::<_, Loss>(&manifest)).await?;
        for batch in batches {
            #[cfg(debug_assertions)]
            let batch = crate::gates::before_sending(batch);
            link.write_frame(bytemuck::cast_slice(&batch)).await?;
        }
        if manifest.is_last {
            return link.flush().await;
        }
    }
}

/// How far a request has been answered.
struct Export {
    store: Arc<BlockStore>,
    pieces: Vec<Piece>,
    next: usize,
    open: Option<BlockReader>,
}

impl Export {
    fn pack(&mut self) -> Result<(Manifest, Vec<Batch>), Loss> {
        let (mut labels, mut batches, mut bytes) = (Vec::new(), Vec::new(), 0);
        while let Some(&Piece { block, bucket }) = self.pieces.get(self.next).filter(|_| bytes < PARCEL_BYTES) {
            match self.next_batch(block, bucket.unwrap_or(0))? {
                Some(batch) => {
                    bytes += size_of_val(&*batch);
                    labels.push(Label { piece: self.next, checksum: checksum(&batch) });
                    batches.push(batch);
                }
                None => (self.next, self.open) = (self.next + 1, None),
            }
        }
        Ok((Manifest { batches: labels, is_last: self.next == self.pieces.len() }, batches))
    }

    fn next_batch(&mut self, id: BlockId, bucket: usize) -> Result<Option<Batch>, Loss> {
        let reader = match &mut self.open {
            Some(reader) => reader,
            closed => closed.insert(self.store.get(id, None).ok_or_else(|| Loss::absent(vec![id]))?.read(bucket)),
        };
        reader.next_batch().map_err(|error| self.store.give_up(id, &error))
    }
}

/// Runs work that may wait for the disk, which the thread that sends heartbeats must not.
async fn off_the_network<T: Send + 'static>(work: impl FnOnce() -> T + Send + 'static) -> T {
    match spawn_blocking(work).await {
        Ok(outcome) => outcome,
        Err(error) if error.is_panic() => std::panic::resume_unwind(error.into_panic()),
        // The runtime is shutting down, and is about to drop this future too.
        Err(_) => std::future::pending().await,
    }
}
