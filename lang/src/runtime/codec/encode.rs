//! Writes values as columns.

use std::{collections::VecDeque, slice};

use super::{Closures, cycle};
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
    let mut encoder = Encoder { out: vec![items.item.fingerprint, items.length as u64], queue: VecDeque::new() };
    let mut next = Some(Rows { ty: items.item, runs: vec![(items.address.cast_const(), items.length)] });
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

fn too_large() -> Fault {
    Fault::fatal("a value is too large to ship or store")
        .help("a closure's captures, and any thousand records of an RDD, may take up to 4 GiB")
}

/// Values of one type, as runs of an address and a count. All of them are alive.
struct Rows {
    ty: Type,
    runs: Vec<(*const u64, usize)>,
}

impl Rows {
    fn count(&self) -> usize {
        self.runs.iter().map(|(_, count)| count).sum()
    }

    /// The `N` words at `offset` in each value, which must be a leaf of the type.
    #[inline]
    fn leaves<const N: usize>(&self, offset: usize) -> impl Iterator<Item = [u64; N]> {
        let width = self.ty.width();
        self.runs.iter().flat_map(move |&(start, count)| {
            // SAFETY: the run holds `count` values, and the leaf lies inside each.
            (0..count).map(move |row| unsafe { *start.add(row * width + offset).cast() })
        })
    }
}

struct Encoder {
    out: Vec<u64>,
    queue: VecDeque<Rows>,
}

impl Encoder {
    fn columns(&mut self, rows: &Rows, closures: &mut Closures) -> Result<(), Fault> {
        let count = rows.count();
        for leaf in &rows.ty.leaves {
            match &leaf.kind {
                Kind::String => {
                    let bytes = self.numbers(count, rows.leaves(leaf.offset).map(|[_, length]| length))?;
                    let mut room = self.grow::<u8>(bytes)?;
                    rows.leaves(leaf.offset).filter(|&[_, length]| length > 0).for_each(|[address, length]| {
                        let target = room.split_off_mut(..length as usize).expect("the lengths were added up");
                        // SAFETY: this is a live string.
                        target.copy_from_slice(unsafe { slice::from_raw_parts(address as *const u8, target.len()) });
                    });
                }
                &Kind::Array(item) => {
                    self.numbers(count, rows.leaves(leaf.offset).map(|[_, length]| length))?;
                    let runs = rows.leaves(leaf.offset).map(|[start, length]| (start as *const u64, length as usize));
                    let runs = runs.filter(|&(_, length)| length > 0).collect();
                    if item.is_scalar() {
                        self.columns(&Rows { ty: item, runs }, closures)?;
                    } else {
                        self.enqueue(item, runs);
                    }
                }
                Kind::Cell(_) | Kind::Function(..) | Kind::Dynamic => {
                    self.references(count, rows.leaves(leaf.offset), &leaf.kind, closures)?;
                }
                Kind::Generator => {
                    for (word, [address]) in self.grow(count)?.iter_mut().zip(rows.leaves(leaf.offset)) {
                        *word =
                            Generator(address as *mut _).seed_for_copy(matches!(closures, Closures::Shipping(_)))?;
                    }
                }
                Kind::Handle if count == 0 => {}
                Kind::Handle => {
                    return Err(Fault::fatal("an RDD, or `sc`, cannot be used inside a task or be part of a record")
                        .help("use a join, or `collect()` the RDD first and capture the result"));
                }
                Kind::Bool | Kind::Int | Kind::Double | Kind::Char | Kind::Record(_) => {
                    let mut room = self.grow(count)?.iter_mut();
                    rows.leaves(leaf.offset).for_each(|[word]| *room.next().expect("the rows were counted") = word);
                }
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
        self.numbers(count, positions.into_iter()).map(drop)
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
                    Closures::Shipping(ids) => ids.iter().position(|&id| id == entry.id).unwrap_or_else(|| {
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

    /// Writes a column of 32-bit numbers, and returns their sum.
    #[inline]
    fn numbers(&mut self, count: usize, numbers: impl Iterator<Item = u64>) -> Result<usize, Fault> {
        let (mut room, mut largest) = (self.grow::<u32>(count)?.iter_mut(), 0);
        let sum = numbers.fold(0, |sum, number| {
            *room.next().expect("the rows were counted") = number as u32;
            largest |= number;
            number.wrapping_add(sum)
        });
        if largest > u64::from(u32::MAX) { Err(too_large()) } else { Ok(sum as usize) }
    }

    /// Room for `count` more values, padded to whole words.
    #[inline]
    fn grow<T: bytemuck::Pod>(&mut self, count: usize) -> Result<&mut [T], Fault> {
        let (start, words) = (self.out.len(), count.saturating_mul(size_of::<T>()).div_ceil(8));
        if start + words > MAX_BATCH_BYTES / 8 {
            return Err(too_large());
        }
        self.out.resize(start + words, 0);
        Ok(&mut bytemuck::cast_slice_mut(&mut self.out[start..])[..count])
    }
}
