//! Lineage, stage planning and scheduling.
//!
//! A shell describes RDDs to a [`Context`], which passes them to the [`Master`] over a [`Connection`]. The master cuts
//! each job into stages and [`Task`]s, and sends those down a [`WorkerLink`]. The engine never sees a record: closures,
//! batches, faults and input splits are bytes that it carries.

mod blob;
mod context;
mod definition;
mod lineage;
mod master;
mod message;
mod plan;
mod rdd;
mod scheduler;
mod storage;
mod task;
pub mod wire;

pub use blob::{Batch, Blob, BlobId, Blobs, Closure};
pub use context::{Context, ContextError, Handle, RunningJob};
pub use definition::{Codec, Definition, Derivation, RddId, Split};
pub use lineage::LineageError;
pub use master::{Connection, Disconnected, Master, MasterAddress, Reporter, WorkerLink};
pub use message::{Action, JobNews, Offer, Order, Report, SessionId, TaskId, TaskOutput};
pub use rdd::{Compute, Dependencies, Partition, Rdd, Shuffle};
pub use storage::{BlockId, StorageId};
pub use task::{Segment, Sink, Source, Step, Task};
pub use wire::Opaque;
