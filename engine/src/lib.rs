//! Lineage, stage planning and scheduling.
//!
//! A shell describes RDDs to a [`Context`], which passes them to the [`Master`] over a [`Connection`]. The master cuts
//! each job into stages and [`Task`]s, and sends those down a [`WorkerLink`]. The engine never sees a record: closures,
//! batches, faults and input splits are bytes that it carries. [`net`] puts the three in separate processes.

mod atlas;
mod blob;
mod connection;
mod context;
mod definition;
mod directory;
mod lineage;
mod master;
mod message;
pub mod net;
mod plan;
mod publication;
mod rdd;
mod scheduler;
mod storage;
mod task;
pub mod wire;

pub use atlas::{Atlas, Inputs, Locations, MapHolder};
pub use blob::{Batch, Blob, BlobId, Blobs, Closure};
pub use connection::{Connection, Disconnected};
pub use context::{BackgroundJob, Context, ContextError, Handle, Monitor, RunningJob};
pub use definition::{Codec, Definition, Derivation, MAX_PARTITIONS, RddId, Split, Table};
pub use lineage::LineageError;
pub use master::{Master, MasterAddress, Reporter, WorkerLink};
pub use message::{
    Action, Copying, Fetch, Holding, JobId, JobNews, Offer, Order, Piece, Reads, Report, SessionId, Setback,
    StorageStatus, TaskId, TaskOutput, Unfetched, WorkerId, WorkerStatus,
};
pub use publication::Refusal;
pub use rdd::{Compute, Dependencies, Partition, Rdd, Shuffle};
pub use storage::{BlockId, Footprint, Level, Shape, StorageId};
pub use task::{Segment, Sink, Source, Step, TableInput, Task};
pub use wire::Opaque;
