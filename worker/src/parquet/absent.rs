//! What stands for Parquet in a build without its feature. Every way in fails, so the types have no values.

use std::{convert::Infallible, io, marker::PhantomData, path::Path};

use engine::{Batch, Opaque, Split};
use lang::{
    Fault, ParquetCodec,
    columnar::{Field, Schema},
};

use crate::io_fault;

const MISSING: &str = "this rddsh was built without the Cargo feature `parquet`";

pub fn splits(path: &str, _: &Path, _: &Schema) -> Result<Vec<Split>, Fault> {
    Err(io_fault(format_args!("cannot read {path}: {MISSING}")))
}

pub fn fields(path: &str, _: &Path) -> Result<Vec<Field>, Fault> {
    Err(io_fault(format_args!("cannot read {path}: {MISSING}")))
}

pub fn is_parquet(path: &str, _: &Path) -> bool {
    path.ends_with(".parquet")
}

pub(crate) enum ParquetReader {}

impl ParquetReader {
    pub fn open(_: &Opaque) -> Result<Self, Fault> {
        Err(io_fault(MISSING))
    }

    pub fn next_batch(&mut self) -> Result<Option<Batch>, Fault> {
        match *self {}
    }
}

pub(crate) struct ParquetWriter<W>(Infallible, PhantomData<W>);

impl<W> ParquetWriter<W> {
    pub fn start(_: W, _: &Schema, _: ParquetCodec) -> io::Result<Self> {
        Err(io::Error::other(MISSING))
    }

    pub fn write(&mut self, _: &Batch) -> io::Result<()> {
        match self.0 {}
    }

    pub fn finish(self) -> io::Result<W> {
        match self.0 {}
    }
}
