//! Takes a second copy of a block from the worker that holds it.

use std::sync::Arc;

use engine::{Copying, Fetch, JobId, Piece, Shape};

use crate::{
    peers::Peers,
    store::{BlockStore, Role},
    trouble::Trouble,
};

/// Returns the checksum of the copy that this worker then has, which may be one that it had before.
pub async fn copy(copying: Copying, peers: &Peers, store: &BlockStore) -> Result<Option<u64>, Trouble> {
    let Copying { block: id, shape, checksum, holder, address } = copying;
    let (role, pieces) = match shape {
        Shape::Cache(level) => (
            Role::Cache { storage: id.storage, level, job: JobId::COPYING, is_recovery: true },
            vec![Piece { block: id, bucket: None }],
        ),
        Shape::Shuffle { buckets } => {
            (Role::Shuffle(id.storage), (0..buckets).map(|bucket| Piece { block: id, bucket: Some(bucket) }).collect())
        }
    };
    let mut block = peers.fetch_as(role, &Fetch { holder, address, pieces }).await?;
    // Every batch was checked on its way, but they came in another order than they were written in.
    Arc::get_mut(&mut block).expect("nothing else has seen the block").checksum = checksum;
    Ok(store.publish(id, role, &block).checksum)
}
