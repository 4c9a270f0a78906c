//! Carries the messages of shells, the master and workers between processes.

mod client;
mod link;
mod secret;
mod server;

use serde::{Deserialize, Serialize};

pub use self::{
    client::{Remote, Unreachable},
    link::{Link, LinkError, MAX_PAYLOAD_BYTES, SILENCE_LIMIT, VERSION, accept_links},
    secret::{Secret, SecretError},
    server::serve,
};
use crate::message::{Offer, Report};

/// The first message to a master.
#[derive(Serialize, Deserialize)]
enum Caller {
    Shell,
    Worker(Offer),
}

/// From a worker to the master.
#[derive(Serialize, Deserialize)]
enum Bulletin {
    Report(Box<Report>),
    /// The worker was told to stop, so its tasks are not to blame.
    Leaving,
}

/// Groups items into as few messages as [`MAX_PAYLOAD_BYTES`] allows.
pub(crate) fn parcels<T>(items: impl IntoIterator<Item = T>, bytes: impl Fn(&T) -> usize) -> Vec<Vec<T>> {
    let (mut parcels, mut room) = (Vec::<Vec<T>>::new(), 0_usize);
    for item in items {
        let size = bytes(&item);
        match parcels.last_mut() {
            Some(last) if size <= room => last.push(item),
            _ => {
                parcels.push(vec![item]);
                room = MAX_PAYLOAD_BYTES;
            }
        }
        room = room.saturating_sub(size);
    }
    parcels
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn parcels_are_filled_in_order_up_to_the_limit() {
        let thirds = |count: &usize| count * (MAX_PAYLOAD_BYTES / 3);
        assert_eq!(parcels([1, 2, 1, 3, 0, 2], thirds), [vec![1, 2], vec![1], vec![3, 0], vec![2]]);
    }
}
