//! The types of IR, and how their values lie in memory: as a run of 64-bit words, with records unboxed.

use std::{
    collections::HashMap,
    hash::{Hash, Hasher},
    ops::Deref,
    sync::{LazyLock, Mutex, PoisonError},
};

use serde::{Deserialize, Serialize};

/// An interned type. Equal types are the same pointer, in every program of the process, and are never freed.
#[derive(Clone, Copy, Serialize, Deserialize)]
#[serde(into = "Vec<u32>", try_from = "Vec<u32>")]
pub(crate) struct Type(&'static TypeInfo);

#[derive(Clone, PartialEq, Eq, Hash)]
pub(crate) enum Kind {
    Bool,
    Int,
    Double,
    Char,
    /// The address and length of UTF-8 text.
    String,
    /// A tuple or class; `Unit` has no fields.
    Record(Vec<Type>),
    /// Address, length and owner. The owner is 0 if the array is read-only.
    Array(Type),
    /// The records of a batch, which can only be read: an address and a length.
    Columns(Type),
    /// The address of a flag that says whether it may be written, followed by the value.
    Cell(Type),
    /// The address of a pointer to the function's entry, followed by the captures.
    Function(Vec<Type>, Type),
    /// The address of a type, followed by a value of it. Recursive classes are kept this way, so types are finite.
    Dynamic,
    /// A reference to one of the driver's own objects, which cannot be shipped.
    Handle,
    /// A `Cell` with the state of a random stream. Each closure that ships it gets a stream of its own.
    Generator,
}

pub(crate) struct TypeInfo {
    pub kind: Kind,
    /// Everything but records, in order.
    pub leaves: Vec<Leaf>,
    pub layout: &'static Layout,
    /// The same in every process.
    pub fingerprint: u64,
}

/// A part of a value that is not a record, and the word where it starts.
pub(crate) struct Leaf {
    pub offset: usize,
    pub kind: Kind,
}

/// What the collector must know of a type. Types that look alike to it share one.
pub(crate) struct Layout {
    /// Layouts are numbered from 0 without gaps.
    pub index: usize,
    /// Repeats to fill an object. It is empty if the object holds no references.
    pub slots: Vec<Slot>,
    pub width: usize,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) enum Slot {
    Plain,
    Reference,
    /// The address of a string, whose length is the next word.
    Text,
}

#[derive(Default)]
struct Interner {
    types: HashMap<Kind, Type>,
    layouts: HashMap<Vec<Slot>, &'static Layout>,
}

static INTERNER: LazyLock<Mutex<Interner>> = LazyLock::new(Mutex::default);

impl Type {
    /// The most types that one type may be made of, itself included. This bounds its width and depth too.
    pub const MAX_PARTS: usize = 4096;

    pub fn new(kind: Kind) -> Self {
        let mut interner = INTERNER.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some(&known) = interner.types.get(&kind) {
            return known;
        }
        let leaves = leaves_of(&kind);
        let slots: Vec<Slot> = leaves.iter().flat_map(|leaf| leaf.kind.slots()).copied().collect();
        let index = interner.layouts.len();
        let layout = *interner.layouts.entry(slots).or_insert_with_key(|slots| {
            let traced = if slots.iter().all(|&slot| slot == Slot::Plain) { Vec::new() } else { slots.clone() };
            Box::leak(Box::new(Layout { index, slots: traced, width: slots.len() }))
        });
        let (code, parts) = kind.split();
        let identity: Vec<u64> = parts.iter().map(|part| part.fingerprint).chain([u64::from(code)]).collect();
        let fingerprint = rapidhash::v3::rapidhash_v3(bytemuck::cast_slice(&identity));
        let new = Self(Box::leak(Box::new(TypeInfo { kind: kind.clone(), leaves, layout, fingerprint })));
        interner.types.insert(kind, new);
        new
    }

    pub fn record(fields: impl IntoIterator<Item = Type>) -> Self {
        Self::new(Kind::Record(fields.into_iter().collect()))
    }

    pub fn unit() -> Self {
        Self::record([])
    }

    /// The object behind a cell, closure or dynamic value that holds this type: one word, then the value.
    pub fn tagged(self) -> Self {
        Self::record([Self::new(Kind::Int), self])
    }

    pub fn info(self) -> &'static TypeInfo {
        self.0
    }

    pub fn from_info(info: &'static TypeInfo) -> Self {
        Self(info)
    }

    /// How many words a value takes.
    pub fn width(self) -> usize {
        self.layout.width
    }

    /// The type that an array or cell holds.
    pub fn item(self) -> Option<Type> {
        match self.kind {
            Kind::Array(item) | Kind::Cell(item) | Kind::Columns(item) => Some(item),
            _ => None,
        }
    }

    /// Whether a value is one plain word, so that an array of them is its own column.
    pub fn is_scalar(self) -> bool {
        self.width() == 1 && self.layout.slots.is_empty()
    }

    /// For each string and array among the leaves, the word that holds its length, and the bytes of one of its items.
    pub fn spans(self) -> impl Iterator<Item = (usize, usize)> {
        self.0.leaves.iter().filter_map(|leaf| match leaf.kind {
            Kind::String => Some((leaf.offset + 1, 1)),
            Kind::Array(item) => Some((leaf.offset + 1, item.width() * 8)),
            _ => None,
        })
    }

    /// Whether a value may lead to memory that a program can write.
    pub fn may_be_mutable(self) -> bool {
        self.leaves.iter().any(|leaf| matches!(leaf.kind, Kind::Array(_) | Kind::Cell(_) | Kind::Dynamic))
    }
}

/// Whether a batch, known by its first word, holds only numbers and strings, which no program can tell from copies.
pub fn is_plain(fingerprint: u64) -> bool {
    let is_plain = |leaf: &Leaf| matches!(leaf.kind, Kind::Bool | Kind::Int | Kind::Double | Kind::Char | Kind::String);
    let interner = INTERNER.lock().unwrap_or_else(PoisonError::into_inner);
    interner.types.values().any(|ty| ty.fingerprint == fingerprint && ty.leaves.iter().all(is_plain))
}

fn leaves_of(kind: &Kind) -> Vec<Leaf> {
    let Kind::Record(fields) = kind else {
        return vec![Leaf { offset: 0, kind: kind.clone() }];
    };
    let (mut leaves, mut start) = (Vec::new(), 0);
    for field in fields {
        leaves.extend(field.leaves.iter().map(|leaf| Leaf { offset: start + leaf.offset, kind: leaf.kind.clone() }));
        start += field.width();
    }
    leaves
}

impl Kind {
    /// The words of a leaf.
    fn slots(&self) -> &'static [Slot] {
        match self {
            Self::Bool | Self::Int | Self::Double | Self::Char => &[Slot::Plain],
            Self::String => &[Slot::Text, Slot::Plain],
            Self::Array(_) => &[Slot::Reference, Slot::Plain, Slot::Reference],
            Self::Cell(_) | Self::Function(..) | Self::Dynamic | Self::Handle | Self::Generator => &[Slot::Reference],
            Self::Columns(_) => &[Slot::Reference, Slot::Plain],
            Self::Record(_) => &[],
        }
    }

    /// A number for the constructor, and the types that it is applied to. [`Kind::join`] undoes this.
    fn split(&self) -> (u32, Vec<Type>) {
        match self {
            Self::Bool => (0, vec![]),
            Self::Int => (1, vec![]),
            Self::Double => (2, vec![]),
            Self::Char => (3, vec![]),
            Self::String => (4, vec![]),
            Self::Dynamic => (5, vec![]),
            Self::Handle => (6, vec![]),
            Self::Generator => (7, vec![]),
            Self::Array(item) => (8, vec![*item]),
            Self::Cell(item) => (9, vec![*item]),
            Self::Record(fields) => (10, fields.clone()),
            Self::Function(params, result) => (11, [params.as_slice(), &[*result]].concat()),
            Self::Columns(item) => (12, vec![*item]),
        }
    }

    fn join(code: u32, parts: &[Type]) -> Option<Self> {
        Some(match (code, parts) {
            (0, []) => Self::Bool,
            (1, []) => Self::Int,
            (2, []) => Self::Double,
            (3, []) => Self::Char,
            (4, []) => Self::String,
            (5, []) => Self::Dynamic,
            (6, []) => Self::Handle,
            (7, []) => Self::Generator,
            (8, &[item]) => Self::Array(item),
            (9, &[item]) => Self::Cell(item),
            (10, fields) => Self::Record(fields.to_vec()),
            (11, [params @ .., result]) => Self::Function(params.to_vec(), *result),
            (12, &[item]) => Self::Columns(item),
            _ => return None,
        })
    }
}

/// A type travels in postfix order, so that reading one needs no recursion. A token is a count of parts and a code.
impl From<Type> for Vec<u32> {
    fn from(ty: Type) -> Self {
        let (mut tokens, mut pending) = (Vec::new(), vec![ty]);
        while let Some(next) = pending.pop() {
            let (code, parts) = next.kind.split();
            tokens.push((parts.len() as u32) << 4 | code);
            pending.extend(parts);
        }
        tokens.reverse();
        tokens
    }
}

impl TryFrom<Vec<u32>> for Type {
    type Error = &'static str;

    fn try_from(tokens: Vec<u32>) -> Result<Self, Self::Error> {
        const MALFORMED: &str = "malformed type";
        if tokens.len() > Self::MAX_PARTS {
            return Err("type too large");
        }
        let mut stack = Vec::new();
        for token in tokens {
            let first = stack.len().checked_sub(token as usize >> 4).ok_or(MALFORMED)?;
            let kind = Kind::join(token & 15, &stack[first..]).ok_or(MALFORMED)?;
            stack.truncate(first);
            stack.push(Self::new(kind));
        }
        if let [ty] = stack[..] { Ok(ty) } else { Err(MALFORMED) }
    }
}

impl Deref for Type {
    type Target = TypeInfo;

    fn deref(&self) -> &TypeInfo {
        self.0
    }
}

impl PartialEq for Type {
    fn eq(&self, other: &Self) -> bool {
        std::ptr::eq(self.0, other.0)
    }
}

impl Eq for Type {}

impl Hash for Type {
    fn hash<H: Hasher>(&self, state: &mut H) {
        state.write_u64(self.fingerprint);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_type_survives_its_wire_form() {
        let (int, string) = (Type::new(Kind::Int), Type::new(Kind::String));
        let row = Type::record([string, Type::new(Kind::Array(int)), Type::unit()]);
        let ty = Type::new(Kind::Function(vec![row, int], string));
        assert_eq!(Type::try_from(Vec::from(ty)), Ok(ty));
        assert_eq!(row.width(), 5);
    }

    #[test]
    fn malformed_types_are_refused() {
        for tokens in [vec![], vec![1, 1], vec![1 << 4 | 8], vec![15], vec![1; Type::MAX_PARTS + 1]] {
            assert!(Type::try_from(tokens).is_err());
        }
    }
}
