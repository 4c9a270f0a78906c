//! The published names, and the storages that they keep alive.
//!
//! Every session that shares a storage has its own view of where the blocks are, and so has the registry. The storage
//! is freed when it has lost both its names and its last session.

use std::collections::{BTreeMap, BTreeSet};

use super::Outbox;
use crate::{
    directory::Directory,
    message::{Order, SessionId},
    net::MAX_PAYLOAD_BYTES,
    plan::Catalog,
    publication::{Answer, Publication, Question, Refusal},
    storage::StorageId,
};

pub struct Registry {
    /// With the publisher, while it is connected.
    names: BTreeMap<String, (Publication, Option<SessionId>)>,
    pub directory: Directory,
    /// Storages that have lost their names.
    withdrawn: BTreeSet<StorageId>,
}

impl Registry {
    pub fn new() -> Self {
        // It only ever shares the storages of sessions, so it needs no name of its own.
        Self { names: BTreeMap::new(), directory: Directory::new(SessionId(u64::MAX)), withdrawn: BTreeSet::new() }
    }

    pub fn answer(&mut self, question: Question, asker: SessionId, catalog: &Catalog) -> Result<Answer, Refusal> {
        match question {
            Question::Publish { name, .. } if self.names.contains_key(&name) => Err(Refusal::Taken(name)),
            Question::Publish { name, rdd, element_type } => {
                let (storage, level) = catalog.cache_of(rdd).ok_or(Refusal::NotPersisted)?;
                let ancestors = catalog.lineage.ancestors(rdd, |_| true).into_iter();
                let definitions: Vec<_> = ancestors.map(|id| catalog.lineage[id].as_ref().clone()).collect();
                let blobs = catalog.lineage.blobs_of(&definitions);
                if blobs.bytes() > MAX_PAYLOAD_BYTES {
                    return Err(Refusal::TooLarge(blobs.bytes()));
                }
                if !self.directory.is_open(storage) {
                    self.directory.share(storage, rdd, &catalog.directory);
                }
                self.withdrawn.remove(&storage);
                self.names
                    .insert(name, (Publication { element_type, definitions, blobs, storage, level }, Some(asker)));
                Ok(Answer::Done)
            }
            Question::Open { name, element_type: wanted } => match self.names.get(&name) {
                None => Err(Refusal::Unknown(name)),
                Some((publication, _)) if publication.element_type == wanted => Ok(Answer::Opened(publication.clone())),
                Some((other, _)) => Err(Refusal::OtherType { name, published: other.element_type.clone(), wanted }),
            },
            Question::Unpublish(name) => match self.names.get(&name) {
                None => Err(Refusal::Unknown(name)),
                Some((_, Some(publisher))) if *publisher != asker => Err(Refusal::Owned(name)),
                Some(&(Publication { storage, .. }, _)) => {
                    self.names.remove(&name);
                    if self.names.values().all(|(other, _)| other.storage != storage) {
                        self.withdrawn.insert(storage);
                    }
                    Ok(Answer::Done)
                }
            },
            Question::Names => Ok(Answer::Names(self.names.keys().cloned().collect())),
        }
    }

    pub fn note_departure(&mut self, session: SessionId) {
        self.names.values_mut().for_each(|(_, publisher)| _ = publisher.take_if(|publisher| *publisher == session));
    }

    /// Overrules sessions that would free a shared storage, and frees those that nothing needs any longer.
    pub fn decide_frees(&mut self, is_in_use: impl Fn(StorageId) -> bool, outbox: &mut Outbox) {
        outbox.orders.retain(|(_, order)| !matches!(order, Order::Free(storage) if self.directory.is_open(*storage)));
        for storage in self.withdrawn.extract_if(.., |&storage| !is_in_use(storage)) {
            outbox
                .orders
                .extend(self.directory.close(storage).into_iter().map(|worker| (worker, Order::Free(storage))));
        }
    }
}
