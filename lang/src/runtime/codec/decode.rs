//! Reads columns back into values. Strings, and read-only arrays of numbers, stay where they are in the batch.

use std::{collections::VecDeque, ptr, sync::Arc};

use super::{Access, Closures, HEADER_WORDS, column::NARROW_BATCH_WORDS, record_count};
use crate::{
    fault::Fault,
    host::Batch,
    ir::{Kind, Type},
    runtime::{Entry, Items, heap::Heap},
};

pub fn decode(heap: &mut Heap, batch: &Batch, item: Type, access: Access, closures: &Closures) -> Result<Items, Fault> {
    let length = record_count(batch);
    let address = heap.allocate(item.layout, length)?;
    // SAFETY: the array is new, and as long as the batch.
    unsafe { decode_into(heap, batch, item, access, closures, address) }?;
    Ok(Items { address, length, owner: access as usize, item })
}

/// # Safety
/// `start` is zeroed room in `heap` for all the records of the batch.
pub unsafe fn decode_into(
    heap: &mut Heap,
    batch: &Batch,
    item: Type,
    access: Access,
    closures: &Closures,
    start: *mut u64,
) -> Result<(), Fault> {
    let reader = Reader::open(batch, item)?;
    let is_narrow = item.kind == Kind::String && batch.len() < NARROW_BATCH_WORDS;
    let mut decoder = Decoder { heap, reader, access, closures, queue: VecDeque::new(), is_narrow, borrows: false };
    let mut next = Some(Rows { ty: item, start, stride: item.width(), count: record_count(batch) });
    while let Some(rows) = next {
        decoder.columns(&rows)?;
        next = decoder.queue.pop_front();
    }
    if decoder.borrows {
        heap.adopt_batch(batch.clone());
    }
    Ok(())
}

pub(super) fn damaged() -> Fault {
    Fault::fatal("stored records are damaged")
}

/// Room in the heap for `count` values, `stride` words apart.
struct Rows {
    ty: Type,
    start: *mut u64,
    stride: usize,
    count: usize,
}

impl Rows {
    /// Sets the `N` words at `offset` in each value, which must be a leaf of the type.
    #[inline]
    fn fill<const N: usize>(&self, offset: usize, leaves: impl Iterator<Item = [u64; N]>) {
        for (row, leaf) in (0..self.count).zip(leaves) {
            // SAFETY: there is room for `count` values, and the leaf lies inside each.
            unsafe { self.start.add(row * self.stride + offset).cast::<[u64; N]>().write(leaf) };
        }
    }
}

struct Decoder<'a> {
    heap: &'a mut Heap,
    reader: Reader<'a>,
    access: Access,
    closures: &'a Closures<'a>,
    queue: VecDeque<Rows>,
    /// Whether offsets have 16 bits.
    is_narrow: bool,
    /// Whether a value points into the batch.
    borrows: bool,
}

impl Decoder<'_> {
    fn columns(&mut self, rows: &Rows) -> Result<(), Fault> {
        for leaf in &rows.ty.leaves {
            match &leaf.kind {
                Kind::String if self.is_narrow => self.strings::<u16>(rows, leaf.offset)?,
                Kind::String => self.strings::<u32>(rows, leaf.offset)?,
                &Kind::Array(item) => self.arrays(rows, leaf.offset, item)?,
                Kind::Cell(_) | Kind::Function(..) | Kind::Dynamic => self.references(rows, leaf.offset, &leaf.kind)?,
                Kind::Generator => {
                    let cells = self.heap.allocate(self.heap.bytes_layout, rows.count.saturating_mul(2))?;
                    let states = Rows { start: cells, stride: 2, ..*rows };
                    states.fill(0, self.reader.take(rows.count)?.iter().map(|&state| [self.access as u64, state]));
                    rows.fill(leaf.offset, (0..).map(|row| [cells.wrapping_add(row * 2) as u64]));
                }
                Kind::Handle => {}
                Kind::Columns(_) => return Err(damaged()),
                Kind::Bool | Kind::Int | Kind::Double | Kind::Char | Kind::Record(_) => {
                    rows.fill(leaf.offset, self.reader.take(rows.count)?.iter().map(|&word| [word]));
                }
            }
        }
        Ok(())
    }

    fn strings<O: Offset>(&mut self, rows: &Rows, offset: usize) -> Result<(), Fault> {
        let (offsets, bytes) = self.reader.offsets::<O>(rows.count)?;
        rows.fill(offset, spans(self.reader.take::<u8>(bytes)?.as_ptr() as u64, offsets, 1));
        self.borrows = true;
        Ok(())
    }

    fn arrays(&mut self, rows: &Rows, offset: usize, item: Type) -> Result<(), Fault> {
        let ((offsets, count), stride) = (self.reader.offsets::<u32>(rows.count)?, item.width());
        let start = if item.is_scalar() && self.access == Access::ReadOnly {
            self.borrows = true;
            self.reader.take::<u64>(count)?.as_ptr()
        } else {
            let items = Rows { ty: item, start: self.heap.allocate(item.layout, count)?, stride, count };
            let start = items.start;
            if item.is_scalar() {
                self.columns(&items)?;
            } else if count > 0 {
                self.queue.push_back(items);
            }
            start
        };
        let owner = self.access as u64;
        rows.fill(offset, spans(start as u64, offsets, stride * 8).map(|[address, length]| [address, length, owner]));
        Ok(())
    }

    fn references(&mut self, rows: &Rows, offset: usize, kind: &Kind) -> Result<(), Fault> {
        let tags: Vec<(u64, Type)> = (0..self.reader.word()?).map(|_| self.tag(kind)).collect::<Result<_, _>>()?;
        let positions = self.reader.take::<u32>(rows.count)?;
        let mut counts = vec![0; tags.len() + 1];
        for &position in positions {
            *counts.get_mut(position as usize).ok_or_else(damaged)? += 1;
        }
        // For each position, the next object and the distance to the one after. Position 0 stays null.
        let mut cursors = vec![(ptr::null_mut(), 0)];
        for (&(tag, ty), &count) in tags.iter().zip(&counts[1..]) {
            let (objects, stride) = (self.heap.allocate(ty.tagged().layout, count)?, ty.width() + 1);
            Rows { ty, start: objects, stride, count }.fill(0, std::iter::repeat([tag]));
            self.queue.push_back(Rows { ty, start: objects.wrapping_add(1), stride, count });
            cursors.push((objects, stride));
        }
        let addresses = positions.iter().map(|&position| {
            let (next, stride) = &mut cursors[position as usize];
            [std::mem::replace(next, next.wrapping_add(*stride)) as u64]
        });
        rows.fill(offset, addresses);
        Ok(())
    }

    /// Reads a tag, and returns it with the type of what follows it in memory.
    fn tag(&mut self, kind: &Kind) -> Result<(u64, Type), Fault> {
        match (kind, self.closures) {
            (Kind::Cell(item), _) => Ok((self.access as u64, *item)),
            (Kind::Dynamic, _) => {
                let count = self.reader.word()? as usize;
                let held = Type::try_from(self.reader.take::<u32>(count)?.to_vec()).map_err(|_| damaged())?;
                Ok((ptr::from_ref(held.info()) as u64, held))
            }
            (_, Closures::Local) => {
                let address = self.reader.word()?;
                // SAFETY: a local batch was encoded a moment ago, from closures of the running program.
                Ok((address, unsafe { &*(address as *const Entry) }.environment))
            }
            (_, Closures::Loading(program)) => {
                let entry = u32::try_from(self.reader.word()?).ok().and_then(|id| program.entry(id));
                let entry = entry.filter(|entry| entry.function.signature().kind == *kind).ok_or_else(damaged)?;
                Ok((Arc::as_ptr(&entry) as u64, entry.environment))
            }
            (_, Closures::Refused | Closures::Shipping(..)) => Err(damaged()),
        }
    }
}

pub(super) trait Offset: bytemuck::Pod + Ord + Into<u64> {}

impl Offset for u16 {}
impl Offset for u32 {}

/// The words of a batch that are yet to be read.
pub(super) struct Reader<'a>(&'a [u64]);

impl<'a> Reader<'a> {
    pub fn open(batch: &'a Batch, item: Type) -> Result<Self, Fault> {
        if batch.len() < HEADER_WORDS || batch[0] != item.fingerprint {
            return Err(Fault::fatal("stored records have another type than the one that is being read"));
        }
        Ok(Self(&batch[HEADER_WORDS..]))
    }

    /// The offsets of `count` spans, and the last of them.
    pub fn offsets<O: Offset>(&mut self, count: usize) -> Result<(&'a [O], usize), Fault> {
        Some(self.trusted_offsets::<O>(count)?).filter(|(offsets, _)| offsets.is_sorted()).ok_or_else(damaged)
    }

    pub fn trusted_offsets<O: Offset>(&mut self, count: usize) -> Result<(&'a [O], usize), Fault> {
        self.take::<O>(count.saturating_add(1)).map(|offsets| (offsets, offsets[count].into() as usize))
    }

    fn word(&mut self) -> Result<u64, Fault> {
        Ok(self.take(1)?[0])
    }

    #[inline]
    pub fn take<T: bytemuck::Pod>(&mut self, count: usize) -> Result<&'a [T], Fault> {
        let words = self.0.split_off(..count.saturating_mul(size_of::<T>()).div_ceil(8)).ok_or_else(damaged)?;
        Ok(&bytemuck::cast_slice(words)[..count])
    }
}

/// The address and length of each of the spans that lie end to end from `start`.
#[inline]
fn spans<O: Offset>(start: u64, offsets: &[O], item_bytes: usize) -> impl Iterator<Item = [u64; 2]> {
    let span = move |[from, until]: [u64; 2]| [start + from * item_bytes as u64, until - from];
    offsets.array_windows().map(move |ends| span(ends.map(O::into)))
}
