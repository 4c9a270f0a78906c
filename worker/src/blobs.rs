//! The code, captured values and parallelized batches that the master has sent, and what was loaded from them.

use std::{
    collections::{HashMap, HashSet, VecDeque, hash_map::Entry},
    sync::{Arc, Mutex, OnceLock},
};

use engine::{Batch, Blob, BlobId, Closure, wire};
use lang::{Fault, LoadedClosure, Program};

use crate::{internal_fault, lock};

/// A loop drops each iteration's RDDs before it defines the next ones, and machine code belongs to a loaded program.
/// Keeping this many programs after their last use means that an iteration compiles nothing new.
const RETIRED_PROGRAMS: usize = 256;

#[derive(Default)]
pub struct BlobStore(Mutex<Tables>);

#[derive(Default)]
struct Tables {
    blobs: HashMap<BlobId, Kept>,
    closures: HashMap<Closure, Loading<LoadedClosure>>,
    /// The latest is last.
    retired: VecDeque<(BlobId, Loading<Program>)>,
}

struct Kept {
    content: Batch,
    sessions: usize,
    /// Used if the blob is code.
    program: Loading<Program>,
    /// The loaded closures that have to go when this blob does.
    closures: HashSet<Closure>,
}

/// The first task that needs the value loads it, outside the store's lock, and others wait for that.
type Loading<T> = Arc<OnceLock<Result<Arc<T>, Fault>>>;

impl BlobStore {
    pub fn keep(&self, new: Vec<Blob>) {
        let Tables { blobs, retired, .. } = &mut *lock(&self.0);
        for Blob { id, content } in new {
            let kept = blobs.entry(id).or_insert_with(|| {
                let revived = retired.iter().rposition(|(code, _)| *code == id).and_then(|at| retired.remove(at));
                let program = revived.map(|(_, program)| program).unwrap_or_default();
                Kept { content, sessions: 0, program, closures: HashSet::new() }
            });
            kept.sessions += 1;
        }
    }

    pub fn forget(&self, ids: &[BlobId]) {
        let tables = &mut *lock(&self.0);
        for &id in ids {
            let Entry::Occupied(mut kept) = tables.blobs.entry(id) else { continue };
            kept.get_mut().sessions -= 1;
            if kept.get().sessions == 0 {
                let kept = kept.remove();
                tables.unload(id, kept);
            }
        }
    }

    pub fn batch(&self, id: BlobId) -> Result<Batch, Fault> {
        Ok(lock(&self.0).kept(id)?.content.clone())
    }

    pub fn closure(&self, closure: Closure) -> Result<Arc<LoadedClosure>, Fault> {
        let mut tables = lock(&self.0);
        if let Some(loaded) = tables.closures.get(&closure).and_then(|loading| loading.get()) {
            return loaded.clone();
        }
        let captures = tables.kept(closure.captures)?.content.clone();
        let (code, program) = tables.kept(closure.code).map(|kept| (kept.content.clone(), kept.program.clone()))?;
        for id in closure.blobs() {
            tables.kept(id)?.closures.insert(closure);
        }
        let loading = tables.closures.entry(closure).or_default().clone();
        drop(tables);

        let program = program.get_or_init(|| Program::load(wire::decode_batch(&code).map_err(internal_fault)?));
        loading.get_or_init(|| LoadedClosure::load(&program.clone()?, &captures)).clone()
    }
}

impl Tables {
    fn kept(&mut self, id: BlobId) -> Result<&mut Kept, Fault> {
        self.blobs.get_mut(&id).ok_or_else(|| internal_fault("a task names a blob that this worker lacks"))
    }

    fn unload(&mut self, id: BlobId, kept: Kept) {
        for closure in kept.closures {
            self.closures.remove(&closure);
            for partner in closure.blobs() {
                self.blobs.entry(partner).and_modify(|partner| _ = partner.closures.remove(&closure));
            }
        }
        if kept.program.get().is_some() {
            if self.retired.len() == RETIRED_PROGRAMS {
                self.retired.pop_front();
            }
            self.retired.push_back((id, kept.program));
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn keep(store: &BlobStore, word: u64) -> BlobId {
        let blob = Blob::new([u64::MAX, word].into());
        store.keep(vec![blob.clone()]);
        blob.id
    }

    #[test]
    fn a_blob_stays_until_every_session_has_had_it_forgotten() {
        let store = BlobStore::default();
        let [id, _] = [keep(&store, 7), keep(&store, 7)];
        store.forget(&[id]);
        assert_eq!(store.batch(id).unwrap()[1], 7);
        store.forget(&[id]);
        assert!(store.batch(id).is_err());
    }

    #[test]
    fn ten_thousand_iterations_leave_a_bounded_trace() {
        let store = BlobStore::default();
        let lasting = keep(&store, 0);
        for iteration in 1..=10_000 {
            let passing = keep(&store, iteration);
            // Neither is real code, but a failure to load is remembered as a success would be.
            assert!(store.closure(Closure { code: lasting, captures: passing }).is_err());
            assert!(store.closure(Closure { code: passing, captures: lasting }).is_err());
            store.forget(&[passing]);
        }
        let tables = lock(&store.0);
        assert_eq!((tables.blobs.len(), tables.closures.len(), tables.retired.len()), (1, 0, RETIRED_PROGRAMS));
        assert!(tables.blobs[&lasting].closures.is_empty());
    }

    #[test]
    fn code_that_comes_back_is_not_loaded_again() {
        let store = BlobStore::default();
        let code = keep(&store, 0);
        assert!(store.closure(Closure { code, captures: code }).is_err());
        store.forget(&[code]);
        keep(&store, 0);
        assert!(lock(&store.0).blobs[&code].program.get().is_some());
    }
}
