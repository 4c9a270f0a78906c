//! Parquet files. The `parquet` crate decodes and encodes pages, and this module joins their columns to stripes.
//!
//! The driver reads each file's [`footer`], and holds the user's type against it to make a [`plan`]. That travels in
//! the split of each row group, so a task reads nothing but the columns in use.

mod chunk;
mod convert;
mod footer;
mod hints;
mod infer;
mod leaf;
mod pages;
mod partition;
mod plan;
mod problem;
mod reader;
mod split;
mod stored;
#[cfg(test)]
mod tests;
mod writer;
mod written;

pub use self::{
    infer::{fields, is_parquet},
    split::splits,
};
pub(crate) use self::{reader::ParquetReader, writer::ParquetWriter};

/// The one column of records that are no case classes or tuples, as Spark names it.
const VALUE_COLUMN: &str = "value";
/// The deepest nesting of a file's columns that is looked into. No type of the language that is read goes deeper.
const MAX_DEPTH: usize = 64;
