//! Lets generated code read the records of a batch where they lie, so that a column that is not used costs nothing.

use std::ptr;

use super::{
    Access, Closures,
    column::Flat,
    decode::{self, Reader},
    record_count,
};
use crate::{
    fault::Fault,
    host::Batch,
    ir::{Kind, Type},
    runtime::{Items, heap::Heap},
};

/// A `Columns[T]`. If [`columnar_leaves`] has leaves for `T`, the address is that of a table of words:
///
/// | Word | Holds |
/// |---|---|
/// | 0 | the table's own address |
/// | [`OWNER_WORD`] | the owner of the arrays |
/// | [`values_word`] of a leaf | the address of its values |
/// | the next | the address of its offsets, if it has any |
///
/// Otherwise it is that of the decoded records.
pub struct Columns {
    pub(in crate::runtime) address: *mut u64,
    pub(in crate::runtime) length: usize,
}

pub const OWNER_WORD: usize = 1;

pub fn values_word(leaf: usize) -> usize {
    2 + 2 * leaf
}

/// A lone string is left out, because lines of text come as rows.
pub fn columnar_leaves(item: Type) -> Option<Vec<(usize, Flat)>> {
    Flat::leaves(item).filter(|_| item.kind != Kind::String)
}

impl Columns {
    pub const EMPTY: Self = Self { address: ptr::null_mut(), length: 0 };

    /// The type of `rows` must not be columnar.
    pub(in crate::runtime) fn of_rows(rows: Items) -> Self {
        debug_assert!(columnar_leaves(rows.item).is_none());
        Self { address: rows.address, length: rows.length }
    }
}

pub fn view(heap: &mut Heap, batch: &Batch, item: Type, access: Access, closures: &Closures) -> Result<Columns, Fault> {
    let Some(leaves) = columnar_leaves(item) else {
        return decode::decode(heap, batch, item, access, closures).map(Columns::of_rows);
    };
    let (mut reader, length) = (Reader::open(batch, item)?, record_count(batch));
    let address = heap.allocate(heap.references_layout, values_word(leaves.len()))?;
    let mut table = vec![address as usize, access as usize];
    for (_, flat) in leaves {
        let Flat::Span { item_bytes } = flat else {
            table.extend([reader.take::<u64>(length)?.as_ptr() as usize, 0]);
            continue;
        };
        // What every task shares was written by a task or a driver, and checking it would read every column.
        let (offsets, count) =
            if access == Access::ReadOnly { reader.trusted_offsets::<u32>(length) } else { reader.offsets(length) }?;
        let values = reader.take::<u8>(count * item_bytes)?;
        let is_copied = access == Access::Writable && item_bytes > 1;
        let start =
            if is_copied { heap.store_bytes([values].into_iter(), values.len())? } else { values.as_ptr() as usize };
        table.extend([start, offsets.as_ptr() as usize]);
    }
    // SAFETY: the allocation is new, and has a word for each of the table's.
    unsafe { ptr::copy_nonoverlapping(table.as_ptr(), address.cast(), table.len()) };
    heap.adopt_batch(batch.clone());
    Ok(Columns { address, length })
}
