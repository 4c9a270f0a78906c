//! Arrays of any type, and the work that built-ins do on them without looking at the items.

use std::{ops::Range, ptr, slice};

use super::{
    Machine,
    abi::{Argument, Outcome, Shaped, Words},
    bytes,
    codec::{self, Access, Closures, Columns},
};
use crate::{
    builtins::Shape,
    fault::Fault,
    host::{Batch, Input},
    ir::{Kind, Type},
    text,
};

/// The owner of an ordinary array. A read-only one has 0, and the items of a sequence may have a [`Room`].
pub(super) const WRITABLE: usize = 1;

/// An `Array[T]`. It is valid until the built-in that got or made it returns.
#[derive(Clone, Copy)]
pub struct Items {
    pub(super) address: *mut u64,
    pub(super) length: usize,
    pub(super) owner: usize,
    pub(super) item: Type,
}

/// The unused ends of an allocation that several immutable sequences share. Whichever of them borders an unused end
/// may grow into it, which the others cannot see. That makes `::` and `:+` take constant time on average.
struct Room {
    start: *mut u64,
    used_start: *mut u64,
    used_end: *mut u64,
    end: *mut u64,
}

impl Items {
    pub fn item(self) -> Type {
        self.item
    }

    fn words(self) -> usize {
        self.length * self.item.width()
    }

    fn room(self) -> Option<*mut Room> {
        (self.owner > WRITABLE).then_some(self.owner as *mut Room)
    }

    /// # Safety
    /// `target` has room for the items.
    unsafe fn copy_to(self, target: *mut u64) {
        if self.words() > 0 {
            // SAFETY: as the caller promises.
            unsafe { ptr::copy(self.address, target, self.words()) };
        }
    }

    pub fn encode(self) -> Result<Batch, Fault> {
        codec::encode(self, &mut Closures::Refused)
    }

    pub(super) fn as_words(&self) -> &[u64] {
        // SAFETY: the items are alive, and no built-in writes to them while it reads them this way.
        if self.words() == 0 { &[] } else { unsafe { slice::from_raw_parts(self.address, self.words()) } }
    }

    pub(super) fn overlap(self, words: &[i64]) -> bool {
        let others = words.as_ptr_range();
        self.address.cast_const().cast() < others.end && others.start < self.address.wrapping_add(self.words()).cast()
    }

    /// One word of each item.
    fn column(&self, word: usize) -> impl Iterator<Item = usize> {
        self.as_words().chunks_exact(self.item.width()).map(move |item| item[word] as usize)
    }

    /// Starts to bring each string and array into the processor's cache.
    pub fn prefetch(self) {
        for (length_word, _) in self.item.spans() {
            self.column(length_word - 1).for_each(|address| bytes::prefetch(address as *const u8));
        }
    }

    /// The bytes of the strings and arrays that the items hold themselves.
    pub fn span_bytes(self) -> usize {
        self.item.spans().map(|(word, item_bytes)| self.column(word).sum::<usize>() * item_bytes).sum()
    }

    /// The item at an index, as an array.
    pub fn only(self, index: usize) -> Result<Self, Fault> {
        if index >= self.length {
            return Err(super::routines::bad_index(index as i64, self.length as i64));
        }
        Ok(Self { address: self.address.wrapping_add(index * self.item.width()), length: 1, ..self })
    }

    pub fn erase(self) -> Result<(), Fault> {
        if self.words() > 0 {
            if self.owner == 0 {
                return Err(super::routines::read_only());
            }
            // SAFETY: the array is alive and writable, and zeros are a value of every type.
            unsafe { self.address.write_bytes(0, self.words()) };
        }
        Ok(())
    }

    /// Overwrites the start of `target` with these items.
    pub fn copy_into(self, target: Self) -> Result<(), Fault> {
        if self.length > target.length {
            return Err(super::routines::bad_index(self.length as i64 - 1, target.length as i64));
        }
        if target.owner == 0 && self.length > 0 {
            return Err(super::routines::read_only());
        }
        // SAFETY: the lengths were just compared.
        unsafe { self.copy_to(target.address) };
        Ok(())
    }
}

impl Machine<'_> {
    /// The items of both, sharing memory with one of them if it has room. Neither may ever be written to.
    pub fn join_sequences(&mut self, front: Items, back: Items) -> Result<Items, Fault> {
        // Items that take no memory can be doubled until their count overflows.
        let length =
            (front.length as i64).checked_add(back.length as i64).ok_or_else(super::routines::overflow)? as usize;
        if front.words() == 0 || back.words() == 0 {
            return Ok(Items { length, ..if front.words() == 0 { back } else { front } });
        }
        // SAFETY: an owner other than a flag is a `Room` made below, and every write goes to its unused part.
        unsafe {
            if let Some(room) = front.room().map(|room| &mut *room)
                && room.used_end == front.address.add(front.words())
                && room.end.offset_from_unsigned(room.used_end) >= back.words()
            {
                back.copy_to(room.used_end);
                room.used_end = room.used_end.add(back.words());
                return Ok(Items { length, ..front });
            }
            if let Some(room) = back.room().map(|room| &mut *room)
                && room.used_start == back.address
                && room.used_start.offset_from_unsigned(room.start) >= front.words()
            {
                room.used_start = room.used_start.sub(front.words());
                front.copy_to(room.used_start);
                return Ok(Items { address: room.used_start, length, ..back });
            }
        }

        // The longer one is the one that is growing. One that has outgrown a room may be growing at both ends.
        let appending = front.length >= back.length;
        let regrown = if appending { front } else { back }.room().is_some();
        let spare = |at_this_end: bool| if at_this_end || regrown { length / 2 + 1 } else { 0 };
        let (before, after, width) = (spare(!appending), spare(appending), front.item.width());
        let start = self.heap.allocate(front.item.layout, before + length + after)?;
        let room = self.heap.allocate(self.heap.references_layout, size_of::<Room>() / 8)?.cast::<Room>();
        // SAFETY: both allocations are new and large enough.
        unsafe {
            let (used_start, used_end) = (start.add(before * width), start.add((before + length) * width));
            front.copy_to(used_start);
            back.copy_to(used_start.add(front.words()));
            room.write(Room { start, used_start, used_end, end: used_end.add(after * width) });
            Ok(Items { address: used_start, length, owner: room as usize, item: front.item })
        }
    }

    /// Makes the items share nothing that can be written. What is read-only is copied too if it `must_be_writable`.
    pub fn detach(&mut self, items: Items, must_be_writable: bool) -> Result<(), Fault> {
        let leaves = &items.item.info().leaves;
        if items.owner == 0 || leaves.iter().any(|leaf| codec::Flat::of(&leaf.kind).is_none()) {
            let batch = codec::encode(items, &mut Closures::Local)?;
            return codec::decode(&mut self.heap, &batch, items.item, Access::Writable, &Closures::Local)?
                .copy_into(items);
        }
        for leaf in leaves {
            let Kind::Array(item) = leaf.kind else { continue };
            for row in 0..items.length {
                // SAFETY: the leaf is an array, which is an address, a length and an owner. The copy has room for it.
                unsafe {
                    let words = items.address.add(row * items.item.width() + leaf.offset).cast::<[usize; 3]>();
                    let [address, length, owner] = *words;
                    if owner != 0 || must_be_writable {
                        let copy = self.heap.allocate(item.layout, length)?;
                        Items { address: address as *mut u64, length, owner, item }.copy_to(copy);
                        *words = [copy as usize, length, WRITABLE];
                    }
                }
            }
        }
        Ok(())
    }

    /// The records of all the batches, in one new array.
    pub fn decode_all(&mut self, batches: &[Batch], item: Type) -> Result<Items, Fault> {
        self.decode_joined(batches, item, Access::Writable, &Closures::Refused)
    }

    pub(super) fn decode_joined(
        &mut self,
        batches: &[Batch],
        item: Type,
        access: Access,
        closures: &Closures,
    ) -> Result<Items, Fault> {
        let length = batches.iter().map(codec::record_count).sum();
        let all = Items { address: self.heap.allocate(item.layout, length)?, length, owner: access as usize, item };
        let mut next = all.address;
        for batch in batches {
            // SAFETY: the array has room for the records of every batch.
            unsafe { codec::decode_into(&mut self.heap, batch, item, access, closures, next) }?;
            next = next.wrapping_add(codec::record_count(batch) * item.width());
        }
        Ok(all)
    }

    /// The next records of a task's input. There are none only at its end.
    pub fn read_input(&mut self, input: usize, item: Type) -> Result<Columns, Fault> {
        loop {
            let mut buffer = self.heap.take_buffer();
            let (batch, access) = match self.task()?.io.read(input, &mut buffer)? {
                Input::Text(range) if range.is_empty() => continue,
                Input::Text(range) if item.kind == Kind::String => {
                    return Ok(Columns::of_rows(self.adopt_lines(buffer, range, item)));
                }
                Input::File(path, text) if item == Type::record([self.heap.string_type; 2]) => {
                    let text = String::from_utf8_lossy(&text);
                    let mut pair = [&*path, &*text].map(|piece| [piece.as_ptr() as u64, piece.len() as u64]);
                    (Items { address: pair.as_mut_ptr().cast(), length: 1, owner: 0, item }.encode()?, Access::Writable)
                }
                Input::Text(_) | Input::File(..) => {
                    return Err(Fault::fatal("a text file was read as records of another type"));
                }
                Input::Shared(batch) => (batch, Access::ReadOnly),
                Input::Private(batch) => (batch, Access::Writable),
                Input::End => return Ok(Columns::EMPTY),
            };
            self.heap.return_buffer(buffer);
            let records = codec::view(&mut self.heap, &batch, item, access, &Closures::Refused)?;
            if item.leaves.iter().any(|leaf| leaf.kind == Kind::String) {
                // SAFETY: the heap has adopted the batch, and the collector keeps the one that is being searched.
                unsafe { self.searches.enter_batch(bytemuck::cast_slice(&batch)) };
            }
            if records.length > 0 {
                return Ok(records);
            }
        }
    }

    /// The array of a block's lines goes into its buffer. So it keeps the block, and the collector never scans it.
    fn adopt_lines(&mut self, mut buffer: Vec<u8>, range: Range<usize>, item: Type) -> Items {
        self.pieces.clear();
        if !text::lines::split_lines(&buffer[range.clone()], |start, length| self.pieces.push([start, length])) {
            let repaired = String::from_utf8_lossy(&buffer[range]).into_owned().into_bytes();
            let length = repaired.len();
            self.heap.return_buffer(buffer);
            return self.adopt_lines(repaired, 0..length, item);
        }
        let needed = range.end + size_of::<usize>() + size_of_val(self.pieces.as_slice());
        buffer.resize(buffer.len().max(needed), 0);
        let (text, spare) = buffer.split_at_mut(range.end);
        let (block, (_, lines, _)) = (&text[range], bytemuck::pod_align_to_mut::<u8, [usize; 2]>(spare));
        for (line, [start, length]) in lines.iter_mut().zip(&self.pieces) {
            *line = [block.as_ptr() as usize + start, *length];
        }
        let items = Items { address: lines.as_mut_ptr().cast(), length: self.pieces.len(), owner: 0, item };
        // SAFETY: the heap adopts the buffer next, and the collector keeps the block that is being searched.
        unsafe { self.searches.enter_batch(block) };
        self.heap.adopt_text(buffer);
        items
    }

    /// An array of the strings that `cut` passes to its argument, all of which must be parts of `text`.
    #[inline]
    pub fn substrings<'a>(
        &mut self,
        text: &'a str,
        cut: impl FnOnce(&mut Substrings<'_, 'a>) -> Result<(), Fault>,
    ) -> Result<Strings, Fault> {
        self.pieces.clear();
        cut(&mut Substrings { pieces: &mut self.pieces, _of: text })?;
        let address = self.heap.allocate(self.heap.string_type.layout, self.pieces.len())?;
        Ok(Strings(self.move_pieces(address)))
    }

    /// `address` is a new array of as many strings as there are pieces.
    fn move_pieces(&mut self, address: *mut u64) -> Items {
        // SAFETY: both callers have just allocated that room.
        unsafe { ptr::copy_nonoverlapping(self.pieces.as_ptr(), address.cast(), self.pieces.len()) };
        Items { address, length: self.pieces.len(), owner: WRITABLE, item: self.heap.string_type }
    }
}

pub struct Substrings<'m, 'a> {
    pieces: &'m mut Vec<[usize; 2]>,
    _of: &'a str,
}

impl<'a> Substrings<'_, 'a> {
    #[inline]
    pub fn push(&mut self, piece: &'a str) {
        self.pieces.push([piece.as_ptr() as usize, piece.len()]);
    }
}

/// An `Array[String]` that a built-in has made.
pub struct Strings(Items);

impl Shaped for Strings {
    const SHAPE: Shape = Shape::Array(&Shape::String);
}

impl Outcome for Strings {
    #[inline]
    unsafe fn write(self, words: &mut Words) -> Result<(), Fault> {
        // SAFETY: all arrays have the same words.
        unsafe { self.0.write(words) }
    }
}

impl Shaped for Items {
    const SHAPE: Shape = Shape::Array(&Shape::Item);
}

impl Argument for Items {
    #[inline]
    unsafe fn read(words: &mut Words) -> Self {
        // SAFETY: an array is an address, a length and an owner.
        let ((address, length, owner), item) = unsafe { <((usize, usize, usize), Type)>::read(words) };
        Self { address: address as *mut u64, length, owner, item }
    }
}

impl Outcome for Items {
    #[inline]
    unsafe fn write(self, words: &mut Words) -> Result<(), Fault> {
        // SAFETY: an array is an address, a length and an owner.
        unsafe { (self.address as usize, self.length, self.owner).write(words) }
    }
}

impl Shaped for Columns {
    const SHAPE: Shape = Shape::Columns;
}

impl Outcome for Columns {
    #[inline]
    unsafe fn write(self, words: &mut Words) -> Result<(), Fault> {
        // SAFETY: columns are an address and a length.
        unsafe { (self.address as usize, self.length).write(words) }
    }
}
