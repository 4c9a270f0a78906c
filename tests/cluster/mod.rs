//! Real masters, workers and shells, which are killed, frozen and cut off. Each test also shows that its fault happened.

mod access;
pub mod harness;
mod namespaces;
mod recovery;
mod rejects;
mod scripts;
mod sessions;
