//! Frees what running code can no longer reach, by marking and sweeping.
//!
//! The stack is scanned conservatively: any word that looks like an address in the heap keeps its object. So code
//! generation need not track references at all. The heap itself is scanned precisely, by layout.

use std::{arch::asm, mem, ops::Range, time::Duration};

use super::heap::{Chunk, Heap, MIN_ALLOWANCE, MIN_NEW_HANDLES, Memory, Pool};
use crate::{fault::Fault, ir::Slot};

/// More text buffers than this are not kept for reuse.
const MAX_SPARE_BUFFERS: usize = 8;
/// Collecting this many chunks takes about as long as the smallest job, which is what a new handle is mostly for.
const CHUNKS_PER_HANDLE: usize = 64;
/// Many times what collecting a chunk takes.
const TIME_PER_CHUNK: Duration = Duration::from_micros(20);

impl Heap {
    /// Collects, keeping what `roots` and this thread's stack below `stack_base` lead to.
    ///
    /// # Safety
    /// `stack_base` is an address in a frame that is still on this thread's stack, and every object that will be
    /// used again can be reached from those places.
    #[inline(never)]
    pub unsafe fn collect(&mut self, roots: impl Iterator<Item = usize>, stack_base: usize) -> Result<(), Fault> {
        let registers = callee_saved_registers();
        let stack = (&raw const registers) as usize..stack_base;

        self.chunks.sort_by_key(|chunk| chunk.addresses.start);
        // A cached batch that was read twice was adopted twice.
        self.chunks.dedup_by_key(|chunk| chunk.addresses.start);
        let mut marker =
            Marker { chunks: &mut self.chunks, recent: 0, latest: 0..0, pending: Vec::new(), stranded: Vec::new() };
        // SAFETY: the range is the part of the stack between this frame and the caller's `stack_base`.
        let on_stack = stack.clone().step_by(8).map(|address| unsafe { read_stack(address) });
        roots.chain(registers).chain(on_stack).for_each(|word| marker.mark(word));
        marker.trace();
        let stranded = marker.worth_rescuing();

        let mut handles = mem::take(&mut self.handles);
        handles.retain(|(address, _)| marker.is_marked(*address));
        for (position, (address, _)) in handles.iter().enumerate() {
            // SAFETY: the handle's object is marked, so it is still there.
            unsafe { (*address as *mut usize).write(position) };
        }
        self.handles = handles;

        let (Live { scanned, held }, mut dead_input) = self.sweep();
        if let Err(fault) = stranded.into_iter().try_for_each(|string| self.rescue(string)) {
            self.chunks.append(&mut dead_input);
            return Err(fault);
        }
        for chunk in dead_input {
            if let Memory::Text(buffer) = chunk.memory
                && self.spare_buffers.len() < MAX_SPARE_BUFFERS
            {
                self.spare_buffers.push(buffer);
            }
        }
        let held = held + self.outside_bytes.get();
        // Waiting until twice as much is allocated as was scanned keeps the total cost linear. So does a smaller share,
        // which is all that a heap near its budget can afford.
        let room = self.budget.saturating_sub(held).max(scanned / 4);
        self.allowance = ((2 * scanned).min(room) + stack.len()).max(MIN_ALLOWANCE) as isize;
        self.handle_limit = 2 * self.handles.len() + MIN_NEW_HANDLES + self.chunks.len() / CHUNKS_PER_HANDLE;
        self.check_limit(held)
    }

    /// Has the next new handle start a collection, if that would take a small part of `time`.
    pub fn afford_collection(&mut self, time: Duration) {
        if time > TIME_PER_CHUNK * (self.chunks.len() + CHUNKS_PER_HANDLE) as u32 {
            self.handle_limit = 0;
        }
    }

    /// Frees dead chunks and notes the holes in the others. Returns what is alive, and the dead chunks of input,
    /// which stranded strings still point into.
    fn sweep(&mut self) -> (Live, Vec<Chunk>) {
        let is_input = |chunk: &Chunk| matches!(chunk.memory, Memory::Text(_) | Memory::Batch(_));
        let dead = self.chunks.extract_if(.., |chunk| chunk.marks.iter().all(|&word| word == 0));
        let dead_input = dead.filter(is_input).collect();

        self.pools.iter_mut().for_each(|pool| *pool = Pool::default());
        let mut live = Live { scanned: 0, held: 0 };
        for chunk in &mut self.chunks {
            let bytes = chunk.marks.iter().map(|word| word.count_ones() as usize).sum::<usize>() * chunk.object_bytes;
            // Blocks and long arrays of numbers cost nothing to scan, and should not delay the reuse of other memory.
            let is_skipped = chunk.layout.slots.is_empty() && !matches!(chunk.memory, Memory::Pooled { .. });
            live.scanned += if is_skipped { bytes / 32 } else { bytes };
            live.held += if is_input(chunk) && !chunk.memory.is_passing_input() { 0 } else { bytes };
            if let Memory::Pooled { pool, .. } = chunk.memory {
                chunk.add_holes_to(&mut self.pools[pool]);
            }
            chunk.marks.fill(0);
        }
        (live, dead_input)
    }

    /// Copies a string out of input that is about to be freed.
    fn rescue(&mut self, string: *mut [usize; 2]) -> Result<(), Fault> {
        // SAFETY: `string` lies in a marked object. The marker saw that its bytes lie in a buffer, which the caller
        // still holds.
        unsafe {
            let [address, length] = *string;
            let bytes = std::slice::from_raw_parts(address as *const u8, length);
            (*string)[0] = self.store_bytes([bytes].into_iter(), length)?;
        }
        Ok(())
    }
}

/// In bytes.
struct Live {
    scanned: usize,
    /// Batches that the block store keeps anyway do not count.
    held: usize,
}

struct Marker<'a> {
    /// Sorted by address.
    chunks: &'a mut [Chunk],
    /// The chunk that was found last, which is likely to hold the next address too.
    recent: usize,
    /// The addresses of the object that was marked last. The strings of a batch all point into one.
    latest: Range<usize>,
    /// The chunks and addresses of marked objects that are not yet scanned.
    pending: Vec<(usize, usize)>,
    /// Strings in the heap that point into input which no root keeps, each with its chunk and its length.
    stranded: Vec<(*mut [usize; 2], usize, usize)>,
}

impl Marker<'_> {
    #[inline]
    fn find(&mut self, address: usize) -> Option<usize> {
        if !self.chunks.get(self.recent)?.addresses.contains(&address) {
            let index = self.chunks.partition_point(|chunk| chunk.addresses.end <= address);
            self.chunks.get(index).filter(|chunk| chunk.addresses.start <= address)?;
            self.recent = index;
        }
        Some(self.recent)
    }

    fn is_marked(&mut self, address: usize) -> bool {
        self.find(address).is_some_and(|index| self.chunks[index].is_marked(self.chunks[index].object_at(address)))
    }

    #[inline]
    fn mark(&mut self, address: usize) {
        if let Some(index) = self.find(address) {
            self.mark_in(index, address);
        }
    }

    #[inline]
    fn mark_in(&mut self, index: usize, address: usize) {
        let chunk = &mut self.chunks[index];
        let object = chunk.object_at(address);
        let start = chunk.addresses.start + object * chunk.object_bytes;
        self.latest = start..start + chunk.object_bytes;
        if !chunk.is_marked(object) {
            chunk.marks[object / 64] |= 1 << (object % 64);
            if !chunk.layout.slots.is_empty() {
                self.pending.push((index, start));
            }
        }
    }

    fn trace(&mut self) {
        while let Some((index, start)) = self.pending.pop() {
            let (layout, words) = (self.chunks[index].layout, self.chunks[index].object_bytes / 8);
            for first in (0..words / layout.width).map(|value| value * layout.width) {
                for (offset, slot) in (first..).zip(&layout.slots).filter(|(_, slot)| **slot != Slot::Plain) {
                    let place = (start as *mut usize).wrapping_add(offset);
                    // SAFETY: the word is inside the object, and all of a chunk is initialized. A dead object that the
                    // stack seemed to point to holds stale addresses, which `find` sorts out like any other word.
                    match (slot, unsafe { *place }) {
                        (_, address) if self.latest.contains(&address) || address <= 1 => {}
                        // SAFETY: a string's length follows its address.
                        (Slot::Text, address) => self.mark_string(place.cast(), address, unsafe { *place.add(1) }),
                        (_, address) => self.mark(address),
                    }
                }
            }
        }
    }

    #[inline]
    fn mark_string(&mut self, string: *mut [usize; 2], address: usize, length: usize) {
        let Some(index) = self.find(address) else { return };
        let chunk = &self.chunks[index];
        if !chunk.memory.is_passing_input() {
            self.mark_in(index, address);
        } else if !chunk.is_marked(0) && length <= chunk.addresses.end - address {
            self.stranded.push((string, index, length));
        }
    }

    /// The stranded strings to copy. Input stays if the copies would come to over half of it.
    fn worth_rescuing(&mut self) -> Vec<*mut [usize; 2]> {
        let (stranded, mut bytes) = (mem::take(&mut self.stranded), vec![0; self.chunks.len()]);
        for &(_, index, length) in &stranded {
            bytes[index] += length;
            if bytes[index] > self.chunks[index].object_bytes / 2 {
                self.chunks[index].marks[0] = 1;
            }
        }
        stranded
            .into_iter()
            .filter(|&(_, index, _)| !self.chunks[index].is_marked(0))
            .map(|(string, ..)| string)
            .collect()
    }
}

impl Chunk {
    #[inline]
    fn object_at(&self, address: usize) -> usize {
        (address - self.addresses.start) / self.object_bytes
    }

    #[inline]
    fn is_marked(&self, object: usize) -> bool {
        self.marks[object / 64] & 1 << (object % 64) != 0
    }

    /// The first object from `object` on that is marked, or not. It is past the last object if there is none.
    fn next_with_mark(&self, object: usize, marked: bool) -> usize {
        let flip = if marked { 0 } else { u64::MAX };
        let found = (object / 64..self.marks.len()).find_map(|index| {
            let wanted = if index == object / 64 { u64::MAX << (object % 64) } else { u64::MAX };
            let bits = (self.marks[index] ^ flip) & wanted;
            (bits != 0).then(|| index * 64 + bits.trailing_zeros() as usize)
        });
        found.unwrap_or(self.marks.len() * 64)
    }

    fn add_holes_to(&self, pool: &mut Pool) {
        let count = self.addresses.len() / self.object_bytes;
        let address = |object: usize| self.addresses.start + object.min(count) * self.object_bytes;
        let mut start = self.next_with_mark(0, false);
        while start < count {
            let end = self.next_with_mark(start, true);
            pool.holes.push(address(start)..address(end));
            start = self.next_with_mark(end, false);
        }
    }
}

/// Reads a word that may never have been written, which Rust itself may not do.
///
/// # Safety
/// `address` is aligned and inside the used part of this thread's stack.
#[inline(always)]
unsafe fn read_stack(address: usize) -> usize {
    let word;
    // SAFETY: the caller promises that the address can be read.
    unsafe {
        #[cfg(target_arch = "x86_64")]
        asm!("mov {}, [{}]", out(reg) word, in(reg) address, options(nostack, readonly, preserves_flags));
        #[cfg(target_arch = "aarch64")]
        asm!("ldr {}, [{}]", out(reg) word, in(reg) address, options(nostack, readonly, preserves_flags));
    }
    word
}

/// What generated code left in these registers is either still there, or was saved on the stack on the way here.
#[inline(always)]
fn callee_saved_registers() -> [usize; 10] {
    let mut saved = [0; 10];
    // SAFETY: the instructions write only into `saved`.
    unsafe {
        #[cfg(target_arch = "x86_64")]
        asm!(
            "mov [rax], rbx", "mov [rax + 8], r12", "mov [rax + 16], r13", "mov [rax + 24], r14", "mov [rax + 32], r15",
            in("rax") saved.as_mut_ptr(), options(nostack, preserves_flags),
        );
        #[cfg(target_arch = "aarch64")]
        asm!(
            "stp x19, x20, [x0]", "stp x21, x22, [x0, 16]", "stp x23, x24, [x0, 32]", "stp x25, x26, [x0, 48]",
            "stp x27, x28, [x0, 64]",
            in("x0") saved.as_mut_ptr(), options(nostack, preserves_flags),
        );
    }
    saved
}

#[cfg(test)]
mod tests {
    use std::sync::Arc;

    use super::*;
    use crate::ir::{Kind, Type};

    /// Collects with no stack to scan, so that only `roots` and the registers count.
    fn collect(heap: &mut Heap, roots: &[usize]) {
        // SAFETY: the tests use only what they pass as roots afterwards.
        unsafe { heap.collect(roots.iter().copied(), 0) }.unwrap();
    }

    fn new_string(heap: &mut Heap, address: usize, length: usize) -> *mut [usize; 2] {
        let string = heap.allocate(Type::new(Kind::String).layout, 1).unwrap().cast::<[usize; 2]>();
        // SAFETY: the object is two words long.
        unsafe { string.write([address, length]) };
        string
    }

    fn text_of(string: *mut [usize; 2]) -> Vec<u8> {
        // SAFETY: the tests keep the string alive.
        unsafe { std::slice::from_raw_parts((*string)[0] as *const u8, (*string)[1]).to_vec() }
    }

    #[test]
    fn an_inner_address_keeps_its_object_while_the_rest_is_reused() {
        let mut heap = Heap::new(Arc::default(), usize::MAX);
        let text = heap.store_bytes([b"kept text".as_slice()].into_iter(), 9).unwrap();
        let string = new_string(&mut heap, text + 5, 4);
        for _ in 0..100 {
            for _ in 0..10_000 {
                heap.store_bytes([b"throwaway".as_slice()].into_iter(), 9).unwrap();
            }
            collect(&mut heap, &[string as usize + 8]);
        }
        assert_eq!(text_of(string), b"text");
        assert!(heap.chunks.len() < 10, "{} chunks are left", heap.chunks.len());
    }

    #[test]
    fn a_block_stays_if_copies_of_its_strings_would_be_larger() {
        let (mut heap, buffer) = (Heap::new(Arc::default(), usize::MAX), vec![b'x'; 100_000]);
        let suffixes =
            (0..100).map(|start| new_string(&mut heap, buffer.as_ptr() as usize + start, buffer.len() - start));
        let suffixes: Vec<_> = suffixes.map(|string| string as usize).collect();
        heap.adopt_text(buffer);
        collect(&mut heap, &suffixes);
        assert_eq!(heap.chunks.len(), 2, "the strings and the block");
    }

    #[test]
    fn a_string_that_outlives_its_block_is_copied_out() {
        let mut heap = Heap::new(Arc::default(), usize::MAX);
        let strings: Vec<_> = (0..MAX_SPARE_BUFFERS)
            .map(|_| {
                let buffer = b"ERROR disk full\n".to_vec();
                let string = new_string(&mut heap, buffer.as_ptr() as usize + 6, 4);
                heap.adopt_text(buffer);
                string
            })
            .collect();
        collect(&mut heap, &strings.iter().map(|&string| string as usize).collect::<Vec<_>>());
        assert!(!heap.spare_buffers.is_empty());
        heap.spare_buffers.iter_mut().for_each(|buffer| buffer.fill(0));
        assert!(strings.into_iter().all(|string| text_of(string) == b"disk"));
    }
}
