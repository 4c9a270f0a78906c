//! What shells and the master say about published RDDs.
//!
//! A publication is a lineage, and the storage in which its last RDD is cached. A shell that opens it borrows a copy of
//! the lineage and shares the storage. So it recovers lost partitions as it would its own, whoever else has left.

use serde::{Deserialize, Serialize};

use crate::{
    blob::Blobs,
    definition::{Definition, RddId},
    storage::{Level, StorageId},
};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Publication {
    pub element_type: String,
    /// Parents first, with the publisher's numbers.
    pub definitions: Vec<Definition>,
    pub blobs: Blobs,
    pub storage: StorageId,
    pub level: Level,
}

/// Each has one [`Answer`].
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Question {
    Publish { name: String, rdd: RddId, element_type: String },
    Open { name: String, element_type: String },
    Unpublish(String),
    Names,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Answer {
    Done,
    Opened(Publication),
    Names(Vec<String>),
    Refused(Refusal),
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, thiserror::Error)]
pub enum Refusal {
    #[error("nothing is published as `{0}`")]
    Unknown(String),
    #[error("`{0}` is published already")]
    Taken(String),
    #[error("`{0}` was published by another shell, which is still connected")]
    Owned(String),
    #[error("`{name}` holds records of type {published}, not {wanted}")]
    OtherType { name: String, published: String, wanted: String },
    #[error("only a persisted RDD can be published")]
    NotPersisted,
    #[error("the lineage has {} MiB of parallelized records and captured values, which is too much to publish", .0 >> 20)]
    TooLarge(usize),
}
