//! Lineage, stage planning and scheduling.
//!
//! A shell describes RDDs to a [`Context`], which passes them to the [`Master`] over a [`Connection`]. The master cuts
//! each job into stages and [`Task`]s, and sends those down a [`WorkerLink`]. The engine never sees a record: closures,
//! batches, faults and input splits are bytes that it carries. [`net`] puts the three in separate processes.

mod blob;
mod connection;
mod context;
mod definition;
mod lineage;
mod master;
mod message;
pub mod net;
mod plan;
mod rdd;
mod scheduler;
mod storage;
mod task;
pub mod wire;

pub use blob::{Batch, Blob, BlobId, Blobs, Closure};
pub use connection::{Connection, Disconnected};
pub use context::{Context, ContextError, Handle, Monitor, RunningJob};
pub use definition::{Codec, Definition, Derivation, RddId, Split};
pub use lineage::LineageError;
pub use master::{Master, MasterAddress, Reporter, WorkerLink};
pub use message::{
    Action, Fetch, Holding, JobId, JobNews, Offer, Order, Piece, Reads, Report, SessionId, Setback, StorageStatus,
    TaskId, TaskOutput, Unfetched, WorkerId, WorkerStatus,
};
pub use rdd::{Compute, Dependencies, Partition, Rdd, Shuffle};
pub use storage::{BlockId, Footprint, Level, StorageId};
pub use task::{Segment, Sink, Source, Step, Task};
pub use wire::Opaque;
