//! A closure's way from the driver to a worker: as the IR that it can reach, and the values that it captured.

use std::{ops::RangeInclusive, sync::Arc};

use super::{
    Entry, Items, Machine, Program,
    codec::{self, Access, Closures},
    heap::Heap,
};
use crate::{
    fault::Fault,
    host::{Batch, ShippedClosure, Table},
    ir::{FunctionId, Kind, Type, TypeInfo},
};

/// How many of the closures inside one step are inlined into its loop. Any others are called.
const MAX_KNOWN_CLOSURES: usize = 64;
/// Loops over vectors of such a length are written out.
const VECTOR_LENGTHS: RangeInclusive<usize> = 2..=32;
/// How many references are followed in search of one.
const MAX_VECTOR_DEPTH: usize = 12;

/// A value of hidden type, as an argument of a built-in.
#[derive(Clone, Copy)]
pub struct Dynamic(pub(super) u64);

impl Machine<'_> {
    /// Takes a snapshot of the closure that a dynamic value holds.
    pub fn ship(&mut self, closure: Dynamic) -> Result<ShippedClosure, Fault> {
        let (mut word, mut roots, mut handles) = (closure.0, Vec::new(), Vec::new());
        let items = Items { address: &raw mut word, length: 1, owner: 0, item: Type::new(Kind::Dynamic) };
        let captures = codec::encode(items, &mut Closures::Shipping(&mut roots, &mut handles))?;
        let tables = self.tables_among(&handles)?;
        let driver = self.driver()?;
        let code =
            driver.shipped.entry(roots).or_insert_with_key(|roots| Arc::new(driver.program.extract(roots.clone())));
        Ok(ShippedClosure { code: code.clone(), captures, tables })
    }

    /// A closure may capture an RDD only for the sake of the table that it holds.
    fn tables_among(&self, handles: &[usize]) -> Result<Vec<Table>, Fault> {
        // SAFETY: the closure that is being shipped leads to each handle.
        let set = handles.iter().filter(|&&address| address != 0).map(|&address| unsafe { self.heap.handle(address) });
        let tables: Vec<Table> = set.filter_map(|handle| handle.downcast_ref().cloned()).collect();
        if tables.is_empty() && !handles.is_empty() { Err(Fault::rdd_in_task()) } else { Ok(tables) }
    }
}

/// A shipped closure, ready to be a step of any number of tasks at once.
pub struct LoadedClosure {
    pub(super) address: u64,
    pub(super) known: KnownClosure,
    pub(super) program: Arc<Program>,
    /// The length of a short array of `Double`s among the captures, such as the weights of a model.
    pub(super) vector_length: Option<usize>,
    /// Holds the captures, and is never collected.
    heap: Heap,
}

// SAFETY: the heap holds no handles, as those are never decoded. Everything in it is read-only to generated code.
unsafe impl Send for LoadedClosure {}
// SAFETY: as above.
unsafe impl Sync for LoadedClosure {}

impl LoadedClosure {
    pub fn load(program: &Arc<Program>, captures: &Batch) -> Result<Arc<Self>, Fault> {
        let (mut heap, closures) = (Heap::new(Arc::default(), usize::MAX), Closures::Loading(program));
        let items = codec::decode(&mut heap, captures, Type::new(Kind::Dynamic), Access::ReadOnly, &closures)?;
        // SAFETY: the items were just decoded as dynamic values, each null or the address of a type and a value.
        let closure = unsafe {
            let dynamic = (items.length == 1).then(|| *items.address as *const u64).filter(|object| !object.is_null());
            let closure = dynamic.filter(|&object| matches!((*(*object as *const TypeInfo)).kind, Kind::Function(..)));
            closure.and_then(|object| Some((*object.add(1), KnownClosure::at(*object.add(1), &mut 0)?)))
        };
        let (address, known) = closure.ok_or_else(|| Fault::fatal("what was shipped is not a closure"))?;
        // SAFETY: the item was just decoded.
        let vector_length = unsafe { vector_length(items.address, items.item, MAX_VECTOR_DEPTH) };
        Ok(Arc::new(Self { address, known, program: program.clone(), vector_length, heap }))
    }

    pub(super) fn holds(&self, address: usize) -> bool {
        self.heap.contains(address)
    }
}

/// The length of the first short array of `Double`s that a value leads to, by the first items of other arrays.
///
/// # Safety
/// `address` is that of a live value of the type.
unsafe fn vector_length(address: *const u64, ty: Type, depth: usize) -> Option<usize> {
    let depth = depth.checked_sub(1)?;
    // SAFETY: each leaf lies in the value. An array is an address and a length, and a reference leads to a tag.
    ty.leaves.iter().find_map(|leaf| unsafe {
        let (target, length) = (*address.add(leaf.offset) as *const u64, || *address.add(leaf.offset + 1) as usize);
        let tagged =
            |held: &dyn Fn() -> Type| (!target.is_null()).then(|| vector_length(target.add(1), held(), depth))?;
        match leaf.kind {
            Kind::Array(item) if item.kind == Kind::Double => {
                Some(length()).filter(|length| VECTOR_LENGTHS.contains(length))
            }
            Kind::Array(item) if length() > 0 => vector_length(target, item, depth),
            Kind::Cell(item) => tagged(&|| item),
            Kind::Dynamic => tagged(&|| Type::from_info(&*(*target as *const TypeInfo))),
            Kind::Function(..) => tagged(&|| (*(*target as *const Entry)).environment),
            _ => None,
        }
    })
}

/// The functions of a closure and of the closures that it captured. A loop is compiled for these, and takes all
/// other captured values as arguments.
#[derive(Clone)]
pub(crate) struct KnownClosure {
    pub entry: Arc<Entry>,
    /// One for each leaf of the captures that is a closure.
    pub captured: Vec<Option<KnownClosure>>,
}

impl KnownClosure {
    /// # Safety
    /// `address` is null or a live closure.
    unsafe fn at(address: u64, seen: &mut usize) -> Option<Self> {
        if address == 0 || *seen == MAX_KNOWN_CLOSURES {
            return None;
        }
        *seen += 1;
        let object = address as *const u64;
        // SAFETY: a closure is its entry and then its captures.
        unsafe {
            let entry = &*(*object as *const Entry);
            let closures = entry.environment.leaves.iter().filter(|leaf| matches!(leaf.kind, Kind::Function(..)));
            let captured = closures.map(|leaf| Self::at(*object.add(1 + leaf.offset), seen)).collect();
            Some(Self { entry: entry.sibling(entry.id), captured })
        }
    }

    /// Appends what tells this apart from closures that need other code.
    pub(super) fn describe(&self, key: &mut Vec<Option<(u64, FunctionId)>>) {
        key.push(Some(self.entry.identity()));
        for captured in &self.captured {
            match captured {
                Some(closure) => closure.describe(key),
                None => key.push(None),
            }
        }
    }
}
