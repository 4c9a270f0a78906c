//! Parquet files. The worker knows the format, and `prelude/formats/stripes.rdd` the records.

use super::driver::{Description, define, save};
use crate::{
    columnar::{Schema, classes::classes},
    fault::Fault,
    host::{Derivation, ParquetCodec, RddHandle, SaveFormat},
    runtime::{
        Dynamic, Items, Machine,
        abi::{Array, Handle},
    },
};

type Parts<'a> = Array<'a, ((&'a str, usize), (&'a str, bool))>;

fn schema(mut parts: Parts) -> Result<Schema, Fault> {
    Schema::from_parts(&mut parts).ok_or_else(|| Fault::fatal("the description of a type is malformed"))
}

fn codec(name: &str) -> Result<ParquetCodec, Fault> {
    match name {
        "snappy" => Ok(ParquetCodec::Snappy),
        "zstd" => Ok(ParquetCodec::Zstd),
        "gzip" => Ok(ParquetCodec::Gzip),
        "lz4" => Ok(ParquetCodec::Lz4),
        "none" => Ok(ParquetCodec::None),
        _ => {
            Err(Fault::exception("IllegalArgumentException", format!("there is no codec called {name:?} for Parquet"))
                .help(r#"use "snappy", "zstd", "gzip", "lz4" or "none""#))
        }
    }
}

builtins! {
    /// An RDD of stripes.
    fn Runtime::parquet_file(
        machine: &mut Machine,
        path: &str,
        parts: Parts,
        rdd: Description,
    ) -> Result<RddHandle, Fault> {
        define(machine, Derivation::ParquetFile { path: path.to_owned(), schema: schema(parts)? }, rdd)
    }

    fn Runtime::save_parquet(
        machine: &mut Machine,
        rdd: Handle,
        write: Dynamic,
        path: &str,
        format: (Parts, &str),
    ) -> Result<(), Fault> {
        save(machine, rdd, write, path, SaveFormat::Parquet(schema(format.0)?, codec(format.1)?))
    }

    /// Gives the file that this task saves an array of one stripe.
    fn Runtime::write_stripe(machine: &mut Machine, stripe: Items) -> Result<(), Fault> {
        machine.task()?.io.write(0, stripe.encode()?)
    }

    /// Case classes that fit the files.
    fn Runtime::parquet_classes(machine: &mut Machine, path: &str, name: &str) -> Result<String, Fault> {
        Ok(classes(&machine.driver()?.driver.parquet_fields(path)?, name))
    }
}
