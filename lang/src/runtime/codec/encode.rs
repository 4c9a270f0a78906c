//! Writes values as columns.

use std::{collections::VecDeque, iter};

use super::{
    Closures,
    column::{Column, Flat},
    cycle,
};
use crate::{
    fault::Fault,
    host::Batch,
    ir::{Kind, Type, TypeInfo},
    runtime::{Entry, Generator, Items},
};

/// This also keeps every length within 32 bits.
const MAX_BATCH_BYTES: usize = u32::MAX as usize;
/// A value that contains itself would grow without end, so one that comes to this many words is searched for that.
const SUSPICIOUS_WORDS: usize = 1 << 20;

pub fn encode(items: Items, closures: &mut Closures) -> Result<Batch, Fault> {
    encode_rows(Rows { ty: items.item, runs: vec![(items.address.cast_const(), items.length)] }, items, closures)
}

/// Encodes some of `items`.
pub(super) fn encode_rows(rows: Rows, items: Items, closures: &mut Closures) -> Result<Batch, Fault> {
    let mut encoder =
        Encoder { item: rows.ty, out: vec![rows.ty.fingerprint, rows.count() as u64], queue: VecDeque::new() };
    let mut next = Some(rows);
    let mut is_finite = false;
    while let Some(rows) = next {
        if !is_finite && encoder.out.len() + rows.count() * rows.ty.width() > SUSPICIOUS_WORDS {
            cycle::refuse(items)?;
            is_finite = true;
        }
        encoder.columns(&rows, closures)?;
        next = encoder.queue.pop_front();
    }
    Ok(encoder.out.into())
}

pub(super) fn within_limit(words: usize) -> Result<usize, Fault> {
    if words > MAX_BATCH_BYTES / 8 { Err(too_large()) } else { Ok(words) }
}

fn too_large() -> Fault {
    Fault::fatal("a value is too large to ship or store")
        .help("a closure's captures, and a record of an RDD with those next to it, may take up to 4 GiB")
}

/// Values of one type, as runs of an address and a count. All of them are alive.
pub(super) struct Rows {
    pub ty: Type,
    pub runs: Vec<(*const u64, usize)>,
}

impl Rows {
    fn count(&self) -> usize {
        self.runs.iter().map(|(_, count)| count).sum()
    }

    /// The address of the word at `offset` in each value.
    #[inline]
    fn addresses(&self, offset: usize) -> impl Iterator<Item = *const u64> {
        let width = self.ty.width();
        self.runs
            .iter()
            .flat_map(move |&(start, count)| (0..count).map(move |row| start.wrapping_add(row * width + offset)))
    }

    /// The `N` words at `offset` in each value, which must be a leaf of the type.
    #[inline]
    fn leaves<const N: usize>(&self, offset: usize) -> impl Iterator<Item = [u64; N]> {
        // SAFETY: each run holds as many values as it says, and the leaf lies inside each.
        self.addresses(offset).map(|address| unsafe { *address.cast() })
    }
}

struct Encoder {
    /// The type of the batch's records.
    item: Type,
    out: Vec<u64>,
    queue: VecDeque<Rows>,
}

impl Encoder {
    fn columns(&mut self, rows: &Rows, closures: &mut Closures) -> Result<(), Fault> {
        let count = rows.count();
        for leaf in &rows.ty.leaves {
            if let Some(flat) = Flat::of(&leaf.kind) {
                let mut column = Column::new(flat, self.item);
                // SAFETY: the values are alive, and the shape is that of the leaf.
                unsafe { column.extend(rows.addresses(leaf.offset), count) };
                column.drain_into(count, self.grow(column.words(count))?);
                continue;
            }
            match &leaf.kind {
                &Kind::Array(item) => {
                    let ends = rows.leaves(leaf.offset).scan(0, |end: &mut u64, [_, length]| {
                        *end = end.saturating_add(length);
                        Some(*end)
                    });
                    self.numbers(count + 1, iter::once(0).chain(ends))?;
                    let runs = rows.leaves(leaf.offset).map(|[start, length]| (start as *const u64, length as usize));
                    self.enqueue(item, runs.filter(|&(_, length)| length > 0).collect());
                }
                Kind::Cell(_) | Kind::Function(..) | Kind::Dynamic => {
                    self.references(count, rows.leaves(leaf.offset), &leaf.kind, closures)?;
                }
                Kind::Generator => {
                    for (word, [address]) in self.grow(count)?.iter_mut().zip(rows.leaves(leaf.offset)) {
                        *word =
                            Generator(address as *mut _).seed_for_copy(matches!(closures, Closures::Shipping(..)))?;
                    }
                }
                Kind::Handle if count == 0 => {}
                Kind::Handle => {
                    let Closures::Shipping(_, handles) = closures else { return Err(Fault::rdd_in_task()) };
                    handles.extend(rows.leaves(leaf.offset).map(|[address]| address as usize));
                }
                Kind::Columns(_) => return Err(Fault::fatal("the input of a task cannot be part of a record")),
                _ => unreachable!("the other leaves are flat"),
            }
        }
        Ok(())
    }

    fn references(
        &mut self,
        count: usize,
        addresses: impl Iterator<Item = [u64; 1]>,
        kind: &Kind,
        closures: &mut Closures,
    ) -> Result<(), Fault> {
        let mut groups: Vec<(u64, Vec<(*const u64, usize)>)> = Vec::new();
        let mut position_of = |object: *const u64| {
            // SAFETY: a reference that is set points to a tag and then a value.
            let tag = if matches!(kind, Kind::Cell(_)) { 0 } else { unsafe { *object } };
            let position = groups.iter().position(|(known, _)| *known == tag).unwrap_or_else(|| {
                groups.push((tag, Vec::new()));
                groups.len() - 1
            });
            groups[position].1.push((object.wrapping_add(1), 1));
            position as u64 + 1
        };
        let positions: Vec<u64> =
            addresses.map(|[address]| if address == 0 { 0 } else { position_of(address as *const u64) }).collect();

        self.out.push(groups.len() as u64);
        for (tag, runs) in groups {
            let held = self.tag(tag, kind, closures)?;
            self.enqueue(held, runs);
        }
        self.numbers(count, positions.into_iter())
    }

    /// Writes a tag, and returns the type of what follows it in memory.
    fn tag(&mut self, tag: u64, kind: &Kind, closures: &mut Closures) -> Result<Type, Fault> {
        match kind {
            Kind::Cell(item) => Ok(*item),
            Kind::Dynamic => {
                // SAFETY: the tag of a dynamic value is its type.
                let held = Type::from_info(unsafe { &*(tag as *const TypeInfo) });
                let tokens = Vec::<u32>::from(held);
                self.out.push(tokens.len() as u64);
                self.grow(tokens.len())?.copy_from_slice(&tokens);
                Ok(held)
            }
            _ => {
                // SAFETY: the tag of a closure is its entry, whose program is running.
                let entry = unsafe { &*(tag as *const Entry) };
                self.out.push(match closures {
                    Closures::Local => tag,
                    Closures::Shipping(ids, _) => ids.iter().position(|&id| id == entry.id).unwrap_or_else(|| {
                        ids.push(entry.id);
                        ids.len() - 1
                    }) as u64,
                    Closures::Refused | Closures::Loading(_) => {
                        return Err(Fault::fatal("a record that holds a function or an iterator cannot be stored")
                            .help("turn an iterator into a sequence with `to_list`; capture functions instead"));
                    }
                });
                Ok(entry.environment)
            }
        }
    }

    fn enqueue(&mut self, ty: Type, runs: Vec<(*const u64, usize)>) {
        if !runs.is_empty() {
            self.queue.push_back(Rows { ty, runs });
        }
    }

    /// Writes a column of 32-bit numbers.
    fn numbers(&mut self, count: usize, numbers: impl Iterator<Item = u64>) -> Result<(), Fault> {
        for (room, number) in self.grow::<u32>(count)?.iter_mut().zip(numbers) {
            *room = u32::try_from(number).map_err(|_| too_large())?;
        }
        Ok(())
    }

    /// Room for `count` more values, padded to whole words.
    #[inline]
    fn grow<T: bytemuck::Pod>(&mut self, count: usize) -> Result<&mut [T], Fault> {
        let (start, words) = (self.out.len(), count.saturating_mul(size_of::<T>()).div_ceil(8));
        self.out.resize(within_limit(start + words)?, 0);
        Ok(&mut bytemuck::cast_slice_mut(&mut self.out[start..])[..count])
    }
}
