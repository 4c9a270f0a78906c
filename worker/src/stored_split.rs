//! Where a partition of a stored RDD lies. The engine carries this as bytes.

use engine::{Opaque, Split};
use serde::{Deserialize, Serialize};

use crate::{objects::ObjectSplit, text::TextSplit};

#[derive(Serialize, Deserialize)]
pub(crate) enum StoredSplit {
    Text(TextSplit),
    Objects(ObjectSplit),
    /// Encoded, so that a worker that was built without Parquet can still say so.
    Parquet(Opaque),
}

impl StoredSplit {
    /// `hosts` can read it fastest.
    pub fn into_split(self, hosts: Vec<String>) -> Split {
        Split { place: Opaque::encode(&self), hosts }
    }
}

impl From<TextSplit> for Split {
    fn from(split: TextSplit) -> Self {
        let hosts = split.hosts.clone();
        StoredSplit::Text(split).into_split(hosts)
    }
}

impl From<ObjectSplit> for Split {
    fn from(split: ObjectSplit) -> Self {
        let hosts = split.hosts.clone();
        StoredSplit::Objects(split).into_split(hosts)
    }
}
