//! The memory of running code. Allocation bumps a pointer, and objects never move.
//!
//! Objects have no headers: each chunk holds objects of one size and one layout, so any address inside an object
//! leads to its start. That is what lets a substring or a slice be just an address and a length.

use std::{
    alloc,
    any::Any,
    cell::Cell,
    mem,
    ops::Range,
    ptr::NonNull,
    rc::Rc,
    sync::{Arc, atomic::Ordering::Relaxed},
};

use super::control::Control;
use crate::{
    fault::Fault,
    host::{Batch, RddHandle},
    ir::{Kind, Layout, Type},
};

/// The largest array or string.
pub const MAX_OBJECT_BYTES: usize = 16 << 30;
/// The least allocation between two collections. It is small, so that a scan keeps reusing memory that is in cache.
pub(super) const MIN_ALLOWANCE: usize = 256 << 10;
/// The fewest new handles between two collections. A dead one may keep cached partitions, whatever the heap's size.
pub(super) const MIN_NEW_HANDLES: usize = 8;

/// What is alive may come to this many times the budget, as a closure's own values cannot be spilled.
const LIMIT_IN_BUDGETS: usize = 3;
const MIN_LIMIT: usize = 64 << 20;

const CHUNK_WORDS: usize = 2048;
const FEW_CHUNKS: usize = 32;
/// Larger objects get a chunk of their own.
const MAX_SMALL_WORDS: usize = 256;
/// Up to this size, there is a pool for each number of words. Then there is one for each power of two.
pub const MAX_EXACT_WORDS: usize = 32;
const SIZE_CLASSES: usize = MAX_EXACT_WORDS + 1 + (MAX_SMALL_WORDS / MAX_EXACT_WORDS).ilog2() as usize;

pub struct Heap {
    pub(super) chunks: Vec<Chunk>,
    /// One for each layout and size class.
    pub(super) pools: Vec<Pool>,
    /// Text buffers that are free again.
    pub(super) spare_buffers: Vec<Vec<u8>>,
    /// Objects of Rust's, each with the address that stands for it, which holds its position here.
    pub(super) handles: Vec<(usize, Rc<dyn Any>)>,
    /// What the objects among them that count as memory take.
    pub(super) outside_bytes: Rc<Cell<usize>>,
    /// How many more bytes may be allocated before a collection is due.
    pub(super) allowance: isize,
    /// How many handles there may be before a collection is due.
    pub(super) handle_limit: usize,
    /// How many bytes the heap should stay within.
    pub(super) budget: usize,
    pub bytes_layout: &'static Layout,
    pub references_layout: &'static Layout,
    pub string_type: Type,
    control: Arc<Control>,
}

pub(super) struct Chunk {
    pub addresses: Range<usize>,
    pub object_bytes: usize,
    pub layout: &'static Layout,
    /// A bit for each object, set while the collector runs.
    pub marks: Vec<u64>,
    pub memory: Memory,
}

pub(super) enum Memory {
    Pooled {
        _words: Words,
        pool: usize,
    },
    Large {
        _words: Words,
    },
    /// A block of an input file. Strings that outlive it are copied out.
    Text(Vec<u8>),
    /// Encoded records. Strings that outlive it are copied out, unless the block store keeps it anyway.
    Batch(Batch),
}

impl Memory {
    /// Whether this is input that is freed once nothing here points into it.
    pub fn is_passing_input(&self) -> bool {
        match self {
            Self::Text(_) => true,
            Self::Batch(batch) => Arc::strong_count(batch) == 1,
            Self::Pooled { .. } | Self::Large { .. } => false,
        }
    }
}

/// Generated code takes objects of up to [`MAX_EXACT_WORDS`] from a pool by itself.
#[derive(Default)]
pub struct Pool {
    /// Zeroed addresses from here to `end`, handed out from the start.
    pub next: usize,
    pub end: usize,
    /// Runs of dead objects.
    pub(super) holes: Vec<Range<usize>>,
}

impl Pool {
    /// The index of the pool for objects that have this layout and no words. Those for more words follow.
    pub fn first_for(layout: &Layout) -> usize {
        layout.index * SIZE_CLASSES
    }
}

impl Heap {
    pub fn new(control: Arc<Control>, budget: usize) -> Self {
        Self {
            chunks: Vec::new(),
            pools: Vec::new(),
            spare_buffers: Vec::new(),
            handles: Vec::new(),
            outside_bytes: Rc::default(),
            allowance: MIN_ALLOWANCE as isize,
            handle_limit: MIN_NEW_HANDLES,
            budget,
            bytes_layout: Type::new(Kind::Int).layout,
            references_layout: Type::new(Kind::Handle).layout,
            string_type: Type::new(Kind::String),
            control,
        }
    }

    /// Zeroed room for `count` values. It lasts until a collection finds no address that points into it.
    #[inline]
    pub fn allocate(&mut self, layout: &'static Layout, count: usize) -> Result<*mut u64, Fault> {
        let words = layout.width.saturating_mul(count);
        if words > MAX_SMALL_WORDS {
            return self.allocate_large(layout, words);
        }
        let (class, class_words) = size_class(words);
        let index = Pool::first_for(layout) + class;
        if self.pools.get(index).is_none_or(|pool| pool.next == pool.end) {
            self.refill(index, layout, class_words)?;
        }
        let next = &mut self.pools[index].next;
        Ok(mem::replace(next, *next + class_words * 8) as *mut u64)
    }

    #[inline]
    pub fn new_bytes(&mut self, length: usize) -> Result<&mut [u8], Fault> {
        let start = self.allocate(self.bytes_layout, length.div_ceil(8))?;
        // SAFETY: the allocation is new, zeroed, and at least `length` bytes long.
        Ok(unsafe { std::slice::from_raw_parts_mut(start.cast::<u8>(), length) })
    }

    /// Copies pieces of text, end to end, and returns the address.
    #[inline]
    pub fn store_bytes<'a>(&mut self, pieces: impl Iterator<Item = &'a [u8]>, length: usize) -> Result<usize, Fault> {
        let mut room = self.new_bytes(length)?;
        let start = room.as_mut_ptr();
        for piece in pieces {
            let (target, rest) = room.split_at_mut(piece.len());
            target.copy_from_slice(piece);
            room = rest;
        }
        Ok(start as usize)
    }

    /// A buffer to read text into, with any content.
    pub fn take_buffer(&mut self) -> Vec<u8> {
        self.spare_buffers.pop().unwrap_or_default()
    }

    pub fn return_buffer(&mut self, buffer: Vec<u8>) {
        self.spare_buffers.push(buffer);
    }

    /// Keeps a buffer unchanged for as long as strings point into it.
    pub fn adopt_text(&mut self, buffer: Vec<u8>) {
        let (start, bytes) = (buffer.as_ptr() as usize, buffer.len());
        self.charge(bytes);
        self.add_chunk(start, bytes, 1, self.bytes_layout, Memory::Text(buffer));
    }

    /// Keeps a batch for as long as values point into it.
    pub fn adopt_batch(&mut self, batch: Batch) {
        let (start, bytes) = (batch.as_ptr() as usize, size_of_val(&*batch));
        // The one that is being decoded does not count as another holder.
        let is_passing = Arc::strong_count(&batch) <= 2;
        self.charge(size_of::<Chunk>() + if is_passing { bytes } else { bytes / 16 });
        self.add_chunk(start, bytes, 1, self.bytes_layout, Memory::Batch(batch));
    }

    /// An address that stands for one of the driver's objects. See [`Heap::hold`].
    pub fn attach(&mut self, handle: RddHandle) -> Result<usize, Fault> {
        if self.handles.len() >= self.handle_limit {
            self.charge(self.allowance.unsigned_abs() + 1);
        }
        self.hold(handle)
    }

    /// An address that stands for an object, which is dropped when that address is collected.
    pub fn hold(&mut self, held: Rc<dyn Any>) -> Result<usize, Fault> {
        let object = self.allocate(self.bytes_layout, 1)?;
        // SAFETY: the allocation is new and one word long.
        unsafe { object.write(self.handles.len() as u64) };
        self.handles.push((object as usize, held));
        Ok(object as usize)
    }

    /// # Safety
    /// `address` came from [`Heap::hold`], and has not been collected.
    pub unsafe fn handle(&self, address: usize) -> Rc<dyn Any> {
        // SAFETY: the object is alive, by the caller's promise.
        let position = unsafe { *(address as *const usize) };
        self.handles[position].1.clone()
    }

    pub fn contains(&self, address: usize) -> bool {
        self.chunks.iter().any(|chunk| chunk.addresses.contains(&address))
    }

    /// The most bytes that can be alive.
    pub fn limit(&self) -> usize {
        self.budget.saturating_mul(LIMIT_IN_BUDGETS).max(MIN_LIMIT)
    }

    pub(super) fn check_limit(&self, bytes: usize) -> Result<(), Fault> {
        let help = "hold fewer values at once, or use more partitions";
        if bytes > self.limit() { Err(out_of_memory("a task", bytes, self.limit(), help)) } else { Ok(()) }
    }

    pub fn is_due(&self) -> bool {
        self.allowance < 0
    }

    /// Counts memory towards the next collection.
    #[inline]
    pub fn charge(&mut self, bytes: usize) {
        self.allowance -= bytes as isize;
        if self.is_due() {
            self.control.request_safepoint();
        }
    }

    #[inline(never)]
    fn refill(&mut self, index: usize, layout: &'static Layout, object_words: usize) -> Result<(), Fault> {
        if self.pools.len() <= index {
            self.pools.resize_with(index + 1, Pool::default);
            self.control.pools.store(self.pools.as_mut_ptr() as usize, Relaxed);
            self.control.pool_count.store(self.pools.len(), Relaxed);
        }
        let hole = match self.pools[index].holes.pop() {
            Some(hole) => hole,
            None => {
                // A short task allocates little, but of many sizes.
                let length = if self.chunks.len() < FEW_CHUNKS { MAX_SMALL_WORDS } else { CHUNK_WORDS };
                let words = Words::zeroed(length)?;
                let (start, count) = (words.address(), length / object_words);
                self.add_chunk(start, object_words * 8, count, layout, Memory::Pooled { _words: words, pool: index })
            }
        };
        // A little at a time, so that a pool that is hardly used hardly counts.
        let end = hole.end.min(hole.start + MAX_SMALL_WORDS / object_words * object_words * 8);
        // SAFETY: a hole lies inside a chunk that the heap owns, and holds only dead objects.
        unsafe { (hole.start as *mut u8).write_bytes(0, end - hole.start) };
        let pool = &mut self.pools[index];
        (pool.next, pool.end) = (hole.start, end);
        pool.holes.extend(Some(end..hole.end).filter(|rest| !rest.is_empty()));
        self.charge(end - hole.start);
        Ok(())
    }

    #[inline(never)]
    fn allocate_large(&mut self, layout: &'static Layout, count: usize) -> Result<*mut u64, Fault> {
        self.check_limit(count.saturating_mul(8))?;
        let words = Words::zeroed(count)?;
        self.charge(count * 8);
        Ok(self.add_chunk(words.address(), count * 8, 1, layout, Memory::Large { _words: words }).start as *mut u64)
    }

    fn add_chunk(
        &mut self,
        start: usize,
        object_bytes: usize,
        objects: usize,
        layout: &'static Layout,
        memory: Memory,
    ) -> Range<usize> {
        let addresses = start..start + object_bytes * objects;
        let marks = vec![0; objects.div_ceil(64)];
        self.chunks.push(Chunk { addresses: addresses.clone(), object_bytes, layout, marks, memory });
        addresses
    }
}

pub fn out_of_memory(what: &str, bytes: usize, limit: usize, help: &str) -> Fault {
    Fault::fatal(format!(
        "{what} needs at least {} MiB of memory, and may have {} MiB",
        bytes.div_ceil(1 << 20),
        limit >> 20
    ))
    .help(format!("{help}; or give workers more with `--memory`"))
}

/// The class of an object and the words that it really takes.
#[inline]
fn size_class(words: usize) -> (usize, usize) {
    if words <= MAX_EXACT_WORDS {
        (words, words.max(1))
    } else {
        let rounded = words.next_power_of_two();
        (MAX_EXACT_WORDS + (rounded / MAX_EXACT_WORDS).ilog2() as usize, rounded)
    }
}

/// Memory that generated code reaches by address. A `Box` would claim to be its only user.
pub(super) struct Words(NonNull<u8>, alloc::Layout);

impl Words {
    fn zeroed(count: usize) -> Result<Self, Fault> {
        let bytes = count.saturating_mul(8);
        let refusal = |reason: &str| Fault::fatal(format!("cannot make an array or string of {bytes} bytes: {reason}"));
        let layout = alloc::Layout::from_size_align(bytes, 8).ok().filter(|_| bytes <= MAX_OBJECT_BYTES);
        let layout = layout.ok_or_else(|| refusal(&format!("the limit is {} GiB", MAX_OBJECT_BYTES >> 30)))?;
        // SAFETY: both callers ask for at least `MAX_SMALL_WORDS`, so the size is not zero.
        let start = NonNull::new(unsafe { alloc::alloc_zeroed(layout) });
        Ok(Self(start.ok_or_else(|| refusal("out of memory"))?, layout))
    }

    fn address(&self) -> usize {
        self.0.as_ptr() as usize
    }
}

impl Drop for Words {
    fn drop(&mut self) {
        // SAFETY: this is the address and the layout that `zeroed` allocated.
        unsafe { alloc::dealloc(self.0.as_ptr(), self.1) };
    }
}
