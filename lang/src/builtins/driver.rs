//! What the driver's part of the prelude asks of the shell: lineage, jobs, and echoes.

use std::time::Instant;

use crate::{
    fault::Fault,
    host::{
        Compression, Derivation, Driver, ElementType, JobOutput, MAX_PARTITIONS, RddHandle, RecordCodec, SaveFormat,
        StorageLevel,
    },
    ir::Type,
    runtime::{
        Dynamic, Host, Items, Machine,
        abi::{Array, Handle},
    },
    session::Preview,
};

/// The most characters of one value, or of one cell, that the prompt is given to echo.
const MAX_ECHOED: usize = 2000;

/// The closures that read and write an RDD's records, and the id of its partitioner, which is negative for none.
pub(super) type Description = (Dynamic, Dynamic, i64);

pub(super) fn define(
    machine: &mut Machine,
    how: Derivation,
    (read, write, partitioner): Description,
) -> Result<RddHandle, Fault> {
    let codec = RecordCodec { read: machine.ship(read)?, write: machine.ship(write)? };
    let state = machine.driver()?;
    let sieves = state.sieves.inherited(how.parents());
    let rdd = state.driver.define(how, codec, partitioner.try_into().ok())?;
    sieves.into_iter().for_each(|sieves| state.sieves.set(&rdd, sieves));
    Ok(rdd)
}

/// Runs a job on so many partitions of an RDD, or on all, and keeps account of the records that it skips.
pub(super) fn run_job(
    machine: &mut Machine,
    rdd: Handle,
    partitions: Option<usize>,
    job: impl FnOnce(&mut dyn Driver, &RddHandle) -> Result<JobOutput, Fault>,
) -> Result<JobOutput, Fault> {
    let (rdd, state) = (machine.rdd(rdd)?, machine.driver()?);
    let started = Instant::now();
    let outcome = job(&mut *state.driver, &rdd);
    let is_whole = outcome.is_ok() && partitions.is_none_or(|count| state.driver.partitions(&rdd) == Ok(count));
    let outcome = state.sieves.after_job(&mut *state.driver, &rdd, is_whole, outcome);
    machine.note_job(started.elapsed());
    outcome
}

pub(super) fn partition_count(count: usize) -> Result<usize, Fault> {
    if (1..=MAX_PARTITIONS).contains(&count) {
        return Ok(count);
    }
    let message = format!("the number of partitions must be from 1 to {MAX_PARTITIONS}, not {}", count as i64);
    Err(Fault::exception("IllegalArgumentException", message))
}

fn rdds(machine: &Machine, handles: Array<Handle>) -> Result<Vec<RddHandle>, Fault> {
    handles.map(|handle| machine.rdd(handle)).collect()
}

fn count_updates(machine: &mut Machine, output: &mut JobOutput) -> Result<(), Fault> {
    output.updates.drain(..).try_for_each(|update| super::task::accumulate(machine, update))
}

pub(super) fn save(
    machine: &mut Machine,
    rdd: Handle,
    write: Dynamic,
    path: &str,
    format: SaveFormat,
) -> Result<(), Fault> {
    let write = machine.ship(write)?;
    let mut output = run_job(machine, rdd, None, |driver, rdd| driver.save(rdd, write, path, format))?;
    count_updates(machine, &mut output)
}

fn compression(codec: &str) -> Result<Option<Compression>, Fault> {
    match codec {
        "none" => Ok(None),
        "gzip" => Ok(Some(Compression::Gzip)),
        "zstd" => Ok(Some(Compression::Zstd)),
        "bzip2" => Ok(Some(Compression::Bzip2)),
        _ => Err(Fault::exception("IllegalArgumentException", format!("there is no codec called {codec:?}"))
            .help(r#"use "gzip", "zstd", "bzip2" or "none""#)),
    }
}

/// A type is given as an empty array of it, and its `Fields.schema`.
pub(super) fn element_type((none, schema): (Items, &str)) -> ElementType {
    ElementType { schema: schema.to_owned(), fingerprint: none.item().fingerprint }
}

fn cut_short(text: &str) -> String {
    text.char_indices().nth(MAX_ECHOED).map_or_else(|| text.to_owned(), |(end, _)| format!("{}…", &text[..end]))
}

builtins! {
    fn Runtime::print(machine: &mut Machine, text: &str) -> Result<(), Fault> {
        match &mut machine.host {
            Host::Driver(state) => state.driver.print(text),
            Host::Task(task) => task.io.print(text),
        }
    }

    fn Runtime::arguments(machine: &mut Machine) -> Result<Vec<String>, Fault> {
        Ok(machine.driver()?.args.clone())
    }

    fn Runtime::preview(
        machine: &mut Machine,
        text: &str,
        is_whole: bool,
        rows: Array<Array<&str>>,
        total: usize,
    ) -> Result<(), Fault> {
        let text = if is_whole { text.to_owned() } else { cut_short(text) };
        let rows = rows.map(|cells| cells.map(cut_short).collect()).collect();
        machine.driver()?.previews.push(Preview { text, rows, total });
        Ok(())
    }

    fn Runtime::default_parallelism(machine: &mut Machine) -> Result<usize, Fault> {
        Ok(machine.driver()?.driver.default_parallelism())
    }

    /// The number, if an RDD can have that many partitions.
    fn Runtime::partition_count(count: usize) -> Result<usize, Fault> {
        partition_count(count)
    }

    fn Runtime::text_file(
        machine: &mut Machine,
        path: &str,
        min_partitions: usize,
        rdd: Description,
    ) -> Result<RddHandle, Fault> {
        define(machine, Derivation::TextFile { path: path.to_owned(), min_partitions }, rdd)
    }

    fn Runtime::whole_text_files(machine: &mut Machine, path: &str, rdd: Description) -> Result<RddHandle, Fault> {
        define(machine, Derivation::WholeFiles { path: path.to_owned() }, rdd)
    }

    fn Runtime::object_file(
        machine: &mut Machine,
        path: &str,
        element: (Items, &str),
        rdd: Description,
    ) -> Result<RddHandle, Fault> {
        define(machine, Derivation::ObjectFile { path: path.to_owned(), element: element_type(element) }, rdd)
    }

    /// Each partition is given as its batches.
    fn Runtime::parallelized(
        machine: &mut Machine,
        partitions: Array<Array<Items>>,
        rdd: Description,
    ) -> Result<RddHandle, Fault> {
        let partitions = partitions.map(|batches| batches.map(Items::encode).collect()).collect::<Result<_, _>>()?;
        define(machine, Derivation::Parallelized(partitions), rdd)
    }

    fn Runtime::narrow(
        machine: &mut Machine,
        parent: Handle,
        sides: Array<Handle>,
        step: Dynamic,
        rdd: Description,
    ) -> Result<RddHandle, Fault> {
        let how = Derivation::Narrow {
            parent: machine.rdd(parent)?,
            sides: rdds(machine, sides)?,
            step: machine.ship(step)?,
        };
        define(machine, how, rdd)
    }

    fn Runtime::cartesian(
        machine: &mut Machine,
        parent: Handle,
        side: Handle,
        step: Dynamic,
        rdd: Description,
    ) -> Result<RddHandle, Fault> {
        let how =
            Derivation::Cartesian { parent: machine.rdd(parent)?, side: machine.rdd(side)?, step: machine.ship(step)? };
        define(machine, how, rdd)
    }

    fn Runtime::union(machine: &mut Machine, parents: Array<Handle>, rdd: Description) -> Result<RddHandle, Fault> {
        let how = Derivation::Union(rdds(machine, parents)?);
        define(machine, how, rdd)
    }

    fn Runtime::coalesced(
        machine: &mut Machine,
        parent: Handle,
        groups: Array<Array<usize>>,
        rdd: Description,
    ) -> Result<RddHandle, Fault> {
        let how =
            Derivation::Coalesced { parent: machine.rdd(parent)?, groups: groups.map(Iterator::collect).collect() };
        define(machine, how, rdd)
    }

    fn Runtime::shuffled(
        machine: &mut Machine,
        parent: Handle,
        scatter: Dynamic,
        partitions: usize,
        rdd: Description,
    ) -> Result<RddHandle, Fault> {
        let how = Derivation::Shuffled { parent: machine.rdd(parent)?, scatter: machine.ship(scatter)?, partitions };
        define(machine, how, rdd)
    }

    fn Runtime::rdd_id(machine: &mut Machine, rdd: Handle) -> Result<i64, Fault> {
        let rdd = machine.rdd(rdd)?;
        Ok(machine.driver()?.driver.id(&rdd) as i64)
    }

    fn Runtime::partitions(machine: &mut Machine, rdd: Handle) -> Result<usize, Fault> {
        let rdd = machine.rdd(rdd)?;
        machine.driver()?.driver.partitions(&rdd)
    }

    /// Negative if it has none.
    fn Runtime::partitioner_id(machine: &mut Machine, rdd: Handle) -> Result<i64, Fault> {
        let rdd = machine.rdd(rdd)?;
        Ok(machine.driver()?.driver.partitioner(&rdd).map_or(-1, |id| id as i64))
    }

    /// The level is given as the fields of a `StorageLevel`.
    fn Runtime::set_persisted(
        machine: &mut Machine,
        rdd: Handle,
        level: (bool, bool, bool),
        replicas: usize,
    ) -> Result<(), Fault> {
        let (disk, memory, deserialized) = level;
        let level = (memory || disk).then_some(StorageLevel { memory, disk, compressed: !deserialized, replicas });
        let rdd = machine.rdd(rdd)?;
        machine.driver()?.driver.set_persisted(&rdd, level);
        Ok(())
    }

    fn Runtime::collect(
        machine: &mut Machine,
        item: Type,
        rdd: Handle,
        partitions: Array<usize>,
        accumulates: bool,
    ) -> Result<Items, Fault> {
        let partitions: Vec<usize> = partitions.collect();
        let mut output = run_job(machine, rdd, Some(partitions.len()), |driver, rdd| driver.collect(rdd, &partitions))?;
        output.updates.retain(|update| accumulates || update.is_lasting);
        count_updates(machine, &mut output)?;
        machine.decode_all(&output.batches, item)
    }

    fn Runtime::save_file(
        machine: &mut Machine,
        rdd: Handle,
        write: Dynamic,
        path: &str,
        header: &str,
    ) -> Result<(), Fault> {
        let write = machine.ship(write)?;
        let mut output = run_job(machine, rdd, None, |driver, rdd| driver.save_file(rdd, write, path, header))?;
        count_updates(machine, &mut output)
    }

    fn Runtime::save_text(
        machine: &mut Machine,
        rdd: Handle,
        write: Dynamic,
        path: &str,
        codec: &str,
    ) -> Result<(), Fault> {
        save(machine, rdd, write, path, SaveFormat::Text(compression(codec)?))
    }

    fn Runtime::save_objects(
        machine: &mut Machine,
        rdd: Handle,
        write: Dynamic,
        path: &str,
        element: (Items, &str),
    ) -> Result<(), Fault> {
        save(machine, rdd, write, path, SaveFormat::Objects(element_type(element)))
    }
}
