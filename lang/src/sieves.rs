//! The driver's account of bad records. A *sieve* is a step that sets some records aside, such as `parse`.
//!
//! A tally replaces an earlier one for the same partition, so no retry or rerun counts a record twice, and a partition
//! that comes from the cache still has its count.

use std::{
    any::Any,
    cell::{Cell, OnceCell, RefCell},
    collections::{BTreeMap, HashMap},
    mem,
    rc::{Rc, Weak},
};

use crate::{
    fault::Fault,
    host::{Driver, FirstSkipped, JobOutput, Place, RddHandle, Tally},
    text::quoted,
};

/// The accumulator that counts the lines of local collections, and sums those that were skipped.
pub const LOCALLY_SKIPPED: u64 = 0;

#[derive(Default)]
pub struct Sieves {
    /// Whether every bad record is a failure.
    pub is_strict: bool,
    /// The RDDs that have a sieve in their lineage, by their address.
    rdds: HashMap<*const (), Downstream>,
    /// How many of those the last sweep left.
    survivors: usize,
    /// The sieves of the jobs that have run since the last notes.
    used: SieveSet,
}

type SieveSet = BTreeMap<u64, Rc<Sieve>>;

struct Downstream {
    /// It also keeps the address from being used for another RDD.
    rdd: Weak<dyn Any>,
    sieves: Rc<SieveSet>,
}

pub struct Sieve {
    /// The method that made it.
    method: String,
    rejects: RddHandle,
    /// An RDD that makes the same tallies and has no records, unless the sieve fails rather than skips.
    census: Option<RddHandle>,
    /// The first name that an RDD with this sieve was given.
    binding: OnceCell<String>,
    tallies: RefCell<BTreeMap<usize, Tally>>,
    /// A job that failed has reported nothing, but may have left partitions in the cache or in a shuffle.
    may_have_lost_tallies: Cell<bool>,
}

impl Sieves {
    pub fn add(&mut self, rdd: &RddHandle, id: u64, sieve: Sieve) {
        let mut sieves = SieveSet::clone(&self.of(rdd));
        sieves.insert(id, Rc::new(sieve));
        self.set(rdd, Rc::new(sieves));
    }

    /// The sieves that an RDD with these parents has.
    pub fn inherited<'a>(&self, parents: impl IntoIterator<Item = &'a RddHandle>) -> Option<Rc<SieveSet>> {
        let sets = parents.into_iter().filter_map(|parent| Some(self.rdds.get(&address(parent))?.sieves.clone()));
        sets.reduce(|mut all, more| {
            Rc::make_mut(&mut all).extend(SieveSet::clone(&more));
            all
        })
    }

    pub fn set(&mut self, rdd: &RddHandle, sieves: Rc<SieveSet>) {
        if self.rdds.len() > 2 * self.survivors {
            self.sweep();
        }
        self.rdds.insert(address(rdd), Downstream { rdd: Rc::downgrade(rdd), sieves });
    }

    /// The RDDs of what was set aside on the way to `rdd`.
    pub fn rejects(&self, rdd: &RddHandle) -> Vec<RddHandle> {
        self.of(rdd).values().map(|sieve| sieve.rejects.clone()).collect()
    }

    pub fn name(&self, rdd: &RddHandle, name: &str) {
        self.of(rdd).values().for_each(|sieve| _ = sieve.binding.set(name.to_owned()));
    }

    /// Takes the tallies out of what a job on `rdd` gave. `is_whole` says that it was for every partition.
    pub fn after_job(
        &mut self,
        driver: &mut dyn Driver,
        rdd: &RddHandle,
        is_whole: bool,
        outcome: Result<JobOutput, Fault>,
    ) -> Result<JobOutput, Fault> {
        let sieves = self.of(rdd);
        let mut output = outcome.inspect_err(|_| sieves.values().for_each(|it| it.may_have_lost_tallies.set(true)))?;
        record_tallies(&sieves, &mut output);
        for sieve in sieves.values().filter(|sieve| is_whole && sieve.may_have_lost_tallies.get()) {
            if let Some(census) = &sieve.census {
                let missing = sieve.unfinished(driver.partitions(census)?);
                record_tallies(&sieves, &mut driver.collect(census, &missing)?);
            }
            sieve.may_have_lost_tallies.set(false);
        }
        self.used.extend(SieveSet::clone(&sieves));
        Ok(output)
    }

    /// A note for each sieve that has been used since the last call, if it has skipped anything.
    pub fn take_notes(&mut self, driver: &mut dyn Driver) -> Vec<String> {
        let notes = mem::take(&mut self.used).values().filter_map(|sieve| sieve.note(driver)).collect();
        self.sweep();
        notes
    }

    fn of(&self, rdd: &RddHandle) -> Rc<SieveSet> {
        self.inherited([rdd]).unwrap_or_default()
    }

    /// Forgets the RDDs that are gone. A sieve that goes with them may have had the last handle of others.
    fn sweep(&mut self) {
        loop {
            self.survivors = self.rdds.len();
            self.rdds.retain(|_, downstream| downstream.rdd.strong_count() > 0);
            if self.rdds.len() == self.survivors {
                return;
            }
        }
    }
}

impl Sieve {
    pub fn new(method: &str, rejects: RddHandle, census: Option<RddHandle>) -> Self {
        let (binding, tallies, may_have_lost_tallies) = Default::default();
        Self { method: method.to_owned(), rejects, census, binding, tallies, may_have_lost_tallies }
    }

    /// The partitions that no job is known to have read to their end.
    fn unfinished(&self, partitions: usize) -> Vec<usize> {
        let tallies = self.tallies.borrow();
        (0..partitions).filter(|index| tallies.get(index).is_none_or(|tally| tally.total.is_none())).collect()
    }

    fn note(&self, driver: &mut dyn Driver) -> Option<String> {
        let is_finished = self.unfinished(driver.partitions(self.census.as_ref()?).ok()?).is_empty();
        let mut tallies = self.tallies.borrow_mut();
        let skipped: u64 = tallies.values().map(|tally| tally.skipped).sum();
        let total: u64 = tallies.values().filter_map(|tally| tally.total).sum();
        let first = tallies.values_mut().find_map(|tally| tally.first.as_mut())?;
        if let FirstSkipped::Bookmarked(bookmark) = first
            && let Some(place) = driver.locate(bookmark)
        {
            *first = FirstSkipped::At(place);
        }
        let first = match first {
            FirstSkipped::At(Place { file, line }) => {
                format!(", first at {}:{line}", file.rsplit('/').next().unwrap_or(file))
            }
            FirstSkipped::Text(text) => format!(", first {}", quoted(text)),
            FirstSkipped::Bookmarked(_) => String::new(),
        };
        let out_of = if is_finished { format!("{total} lines") } else { "the lines read so far".to_owned() };
        let rejects = self.binding.get().map_or("the RDD's `rejects`".to_owned(), |name| format!("{name}.rejects"));
        Some(format!("{} skipped {skipped} of {out_of}{first}; see {rejects}", self.method))
    }
}

fn record_tallies(sieves: &SieveSet, output: &mut JobOutput) {
    for update in output.updates.extract_if(.., |update| update.tally.is_some()) {
        let (Some(sieve), Some(tally)) = (sieves.get(&update.accumulator), update.tally) else { continue };
        let mut tallies = sieve.tallies.borrow_mut();
        let is_less = |known: &Tally| tally.total.is_none() && (known.total.is_some() || known.skipped > tally.skipped);
        if !tallies.get(&tally.partition).is_some_and(is_less) {
            tallies.insert(tally.partition, *tally);
        }
    }
}

fn address(rdd: &RddHandle) -> *const () {
    Rc::as_ptr(rdd).cast()
}
