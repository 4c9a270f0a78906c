//! Real masters, workers and shells, which are killed, frozen and cut off. Each test also shows that its fault happened.

mod access;
mod checkpoints;
mod copies;
pub mod harness;
mod links;
mod lookup;
mod namespaces;
mod proxy;
mod publishing;
mod recovery;
mod rejects;
mod scaling;
mod scripts;
mod sessions;
