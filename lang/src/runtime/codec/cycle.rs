//! Finds out whether a value contains itself. A batch keeps no identities, so it cannot hold such a value.

use std::collections::HashMap;

use crate::{
    fault::Fault,
    ir::{Kind, Type, TypeInfo},
    runtime::{Entry, Items},
};

pub fn refuse(items: Items) -> Result<(), Fault> {
    let root = Run { ty: items.item, start: items.address, count: items.length };
    let (mut visits, mut is_open) = (vec![Visit::Enter(root)], HashMap::new());
    while let Some(visit) = visits.pop() {
        match visit {
            Visit::Leave(run) => _ = is_open.insert(run, false),
            Visit::Enter(run) => match is_open.get(&run) {
                Some(true) => {
                    return Err(Fault::fatal("a value that contains itself cannot be shipped or stored")
                        .help("let its parts refer to each other by keys or positions"));
                }
                Some(false) => {}
                None => {
                    is_open.insert(run, true);
                    visits.push(Visit::Leave(run));
                    visits.extend(run.children().map(Visit::Enter));
                }
            },
        }
    }
    Ok(())
}

enum Visit {
    Enter(Run),
    Leave(Run),
}

/// Live values that lie end to end.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
struct Run {
    ty: Type,
    start: *const u64,
    count: usize,
}

impl Run {
    /// What these values refer to, as far as it could lead back to them.
    fn children(self) -> impl Iterator<Item = Run> {
        self.ty.info().leaves.iter().filter(|leaf| may_recur(&leaf.kind)).flat_map(move |leaf| {
            // SAFETY: the run holds `count` values, and the leaf lies inside each.
            (0..self.count).filter_map(move |row| unsafe {
                Self::behind(self.start.add(row * self.ty.width() + leaf.offset), &leaf.kind)
            })
        })
    }

    /// # Safety
    /// `place` holds a live array, cell, closure or dynamic value, as `kind` says.
    unsafe fn behind(place: *const u64, kind: &Kind) -> Option<Self> {
        // SAFETY: an array is an address and a length. The others are null, or point to a tag and then a value.
        unsafe {
            let object = Some(*place as *const u64).filter(|object| !object.is_null())?;
            let ty = match *kind {
                Kind::Array(ty) => return Some(Self { ty, start: object, count: *place.add(1) as usize }),
                Kind::Cell(ty) => ty,
                Kind::Dynamic => Type::from_info(&*(*object as *const TypeInfo)),
                _ => (*(*object as *const Entry)).environment,
            };
            Some(Self { ty, start: object.add(1), count: 1 })
        }
    }
}

/// Types are finite, so every cycle passes through a closure or a dynamic value.
fn may_recur(kind: &Kind) -> bool {
    match kind {
        Kind::Array(item) | Kind::Cell(item) => item.leaves.iter().any(|leaf| may_recur(&leaf.kind)),
        other => matches!(other, Kind::Function(..) | Kind::Dynamic),
    }
}
