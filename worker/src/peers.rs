//! Blocks on their way between workers.
//!
//! A request is a list of pieces. The answer is the length and checksum of each of their batches, or nothing if a piece
//! is not there, and then the batches themselves, unencoded, one to a frame.

use std::{
    collections::HashMap,
    iter,
    sync::{Arc, Mutex},
    time::Instant,
};

use engine::{
    Batch, Fetch, Piece, Unfetched, WorkerId,
    net::{Link, LinkError, SILENCE_LIMIT, Secret},
};
use tokio::task::JoinSet;

use crate::{
    batch::checksum,
    blocks::{BlockStore, Fetched},
    lock,
};

/// For each piece, the bytes and the checksum of each batch.
type Manifest = Option<Vec<Vec<(usize, u64)>>>;

pub struct Peers {
    pub own_address: String,
    secret: Secret,
    /// Links that may be used again, and since when.
    idle: Mutex<HashMap<WorkerId, Vec<(Link, Instant)>>>,
}

impl Peers {
    pub fn new(own_address: String, secret: Secret) -> Self {
        Self { own_address, secret, idle: Mutex::default() }
    }

    /// Fetches from all the holders at once, and stops at the first failure.
    pub async fn fetch_all(self: Arc<Self>, fetches: Vec<Fetch>) -> Result<Fetched, Unfetched> {
        let fetch = |fetch: Fetch| {
            let peers = self.clone();
            async move {
                peers.fetch(&fetch).await.map_err(|error| Unfetched { holder: fetch.holder, cause: error.to_string() })
            }
        };
        let mut under_way: JoinSet<_> = fetches.into_iter().map(fetch).collect();
        let mut fetched = Fetched::new();
        while let Some(outcome) = under_way.join_next().await {
            fetched.extend(outcome.expect("a fetch does not panic, and is not aborted while it is awaited")?);
        }
        Ok(fetched)
    }

    async fn fetch(&self, Fetch { holder, address, pieces }: &Fetch) -> Result<Fetched, FetchError> {
        let mut link = match self.take_idle(*holder) {
            Some(link) => link,
            None => Link::connect(address, &self.secret).await?,
        };
        link.send(pieces).await?;
        let manifest = link.receive::<Manifest>().await?.filter(|manifest| manifest.len() == pieces.len());
        let mut fetched = Fetched::new();
        for (&piece, expected) in pieces.iter().zip(manifest.ok_or(FetchError::Missing)?) {
            let batches = fetched.entry(piece).or_default();
            for expected in expected {
                batches.push(verify(&link.read_frame().await?, expected).ok_or(FetchError::Damaged)?);
            }
        }
        lock(&self.idle).entry(*holder).or_default().push((link, Instant::now()));
        Ok(fetched)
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

fn verify(bytes: &[u8], (length, expected): (usize, u64)) -> Option<Batch> {
    if bytes.len() != length || !length.is_multiple_of(size_of::<u64>()) {
        return None;
    }
    let mut batch: Batch = iter::repeat_n(0, length / size_of::<u64>()).collect();
    bytemuck::cast_slice_mut(Arc::get_mut(&mut batch)?).copy_from_slice(bytes);
    (checksum(&batch) == expected).then_some(batch)
}

#[derive(Debug, thiserror::Error)]
enum FetchError {
    #[error(transparent)]
    Link(#[from] LinkError),
    #[error("it does not have a block")]
    Missing,
    #[error("a block has the wrong length or checksum")]
    Damaged,
}

/// Answers another worker until it has no more to ask.
pub async fn serve_blocks(mut link: Link, blocks: Arc<BlockStore>) {
    loop {
        if let Err(error) = answer(&mut link, &blocks).await {
            return tracing::debug!("the link from {} has ended: {error}", link.peer);
        }
    }
}

async fn answer(link: &mut Link, blocks: &BlockStore) -> Result<(), LinkError> {
    let pieces: Vec<Piece> = link.receive().await?;
    let found: Option<Vec<Vec<(Batch, u64)>>> = pieces.into_iter().map(|piece| blocks.export(piece)).collect();
    let describe = |piece: &Vec<(Batch, u64)>| piece.iter().map(|(batch, sum)| (size_of_val(&**batch), *sum)).collect();
    link.send::<Manifest>(&found.as_ref().map(|pieces| pieces.iter().map(describe).collect())).await?;
    for (batch, _) in found.into_iter().flatten().flatten() {
        #[cfg(debug_assertions)]
        let batch = crate::gates::before_sending(batch);
        link.write_frame(bytemuck::cast_slice(&batch)).await?;
    }
    link.flush().await
}
