//! Where records come from, and the count of those that are skipped.

use std::convert::Infallible;

use super::{
    driver::{Description, define},
    task::totals,
};
use crate::{
    fault::{Fault, Record},
    host::{Derivation, FirstSkipped, Place, RddHandle, Tally},
    runtime::{Machine, abi::Handle},
    sieves::{LOCALLY_SKIPPED, Sieve},
};

/// A file and a line, as the prelude passes them. The line is 0 if the place is not known.
type Position<'a> = (&'a str, usize);

fn place((file, line): Position) -> Option<Place> {
    (line > 0).then(|| Place { file: file.to_owned(), line })
}

/// Characters that spoil a line which looks right.
const UNSEEN: [(char, &str); 4] = [
    ('\u{1b}', "terminal colour codes"),
    ('\u{a0}', "a no-break space"),
    ('\u{feff}', "a byte order mark"),
    ('\0', "a NUL"),
];

#[inline]
fn tally<'m>(machine: &'m mut Machine, sieve: usize) -> &'m mut Tally {
    totals(machine, sieve as u64).tally.get_or_insert_default()
}

builtins! {
    /// The file and line of the record that was last noted, if it came from a text file.
    fn Runtime::noted_place(machine: &mut Machine) -> Result<Option<(String, usize)>, Fault> {
        let task = machine.task()?;
        let Some((input, record)) = task.noted.take() else { return Ok(None) };
        Ok(task.io.locate(input, record)?.map(|place| (place.file, place.line)))
    }

    /// The file of the record that was last noted, unless it is the `known` one.
    fn Runtime::noted_file(machine: &mut Machine, known: &str) -> Result<Option<String>, Fault> {
        let task = machine.task()?;
        let file = task.noted.take().and_then(|(input, _)| task.io.text_file(input)).map_or("", |file| file.name());
        Ok((file != known).then(|| file.to_owned()))
    }

    /// Adds a record that knows its own place to the pending fault, if that has none.
    fn Runtime::note_line(machine: &mut Machine, text: &str, position: Position) -> () {
        if let Some(fault) = machine.faults.last_mut() {
            fault.record.get_or_insert_with(|| Record::new(text, place(position)));
        }
    }

    fn Runtime::is_strict(machine: &mut Machine) -> Result<bool, Fault> {
        Ok(machine.driver()?.sieves.is_strict)
    }

    /// Why a record is bad, with what in its text may be the unseen cause.
    fn Runtime::full_reason(reason: &str, text: &str) -> String {
        let unseen = UNSEEN.iter().find(|(character, _)| text.contains(*character));
        unseen.map_or_else(|| reason.to_owned(), |(_, name)| format!("{reason} (it holds {name})"))
    }

    fn Runtime::refuse_record(message: &str, help: &str, text: &str, position: Position) -> Result<Infallible, Fault> {
        let record = Some(Record::new(text, place(position)));
        Err(Fault { record, ..Fault::exception("BadRecordException", message).help(help) })
    }

    /// Says that `rdd` is what a sieve lets through. `others` are its rejects and its census.
    fn Runtime::add_sieve(
        machine: &mut Machine,
        rdd: Handle,
        id: usize,
        method: &str,
        others: (Handle, Handle),
        skips: bool,
    ) -> Result<(), Fault> {
        let (rdd, rejects, census) = (machine.rdd(rdd)?, machine.rdd(others.0)?, machine.rdd(others.1)?);
        machine.driver()?.sieves.add(&rdd, id as u64, Sieve::new(method, rejects, skips.then_some(census)));
        Ok(())
    }

    fn Runtime::rejects(machine: &mut Machine, of: Handle, rdd: Description) -> Result<RddHandle, Fault> {
        let of = machine.rdd(of)?;
        let how = Derivation::Union(machine.driver()?.sieves.rejects(&of));
        define(machine, how, rdd)
    }

    /// Says what the user calls an RDD, so that a note can point to its rejects.
    fn Runtime::name_rdd(machine: &mut Machine, rdd: Handle, name: &str) -> Result<(), Fault> {
        let rdd = machine.rdd(rdd)?;
        machine.driver()?.sieves.name(&rdd, name);
        Ok(())
    }

    fn Runtime::start_tally(machine: &mut Machine, sieve: usize, partition: usize) -> () {
        tally(machine, sieve).partition = partition;
    }

    /// Counts a record as skipped, and says whether it is the first of its partition.
    fn Runtime::count_skipped(machine: &mut Machine, sieve: usize) -> bool {
        let tally = tally(machine, sieve);
        tally.skipped += 1;
        tally.skipped == 1
    }

    /// A record with no place of its own is at that of the record that was last noted.
    fn Runtime::first_skipped(machine: &mut Machine, sieve: usize, text: &str, at: Position) -> Result<(), Fault> {
        let task = machine.task()?;
        let bookmark = task.noted.take().and_then(|(input, record)| task.io.bookmark(input, record));
        let first = place(at).map(FirstSkipped::At).or(bookmark.map(FirstSkipped::Bookmarked));
        tally(machine, sieve).first = first.or_else(|| Some(FirstSkipped::Text(Record::new(text, None).text)));
        Ok(())
    }

    /// Counts what `parse` skipped of a local collection, on the driver or in a task.
    fn Runtime::count_skipped_locally(machine: &mut Machine, skipped: i64, total: i64) -> () {
        let totals = totals(machine, LOCALLY_SKIPPED);
        totals.long_sum += skipped;
        totals.count += total;
    }

    fn Runtime::end_tally(machine: &mut Machine, sieve: usize, total: usize) -> () {
        tally(machine, sieve).total = Some(total as u64);
    }
}
