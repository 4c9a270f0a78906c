//! Values while their code is being emitted.
//!
//! A closure, a `var` or the result of `split` or `map` starts out symbolic and costs no allocation. If a later use needs
//! the real thing, a closure is built there and then. The others have an identity, so they must be real from the
//! start: the use leaves a demand, and the function is emitted again.

use std::{
    collections::{BTreeSet, HashMap, HashSet},
    rc::Rc,
    sync::Arc,
};

use cranelift_codegen::ir::{self as clif, InstBuilder, Value, types};
use cranelift_frontend::Variable;

use super::{
    emitter::{Emitter, MEMORY},
    tabulate::Unmade,
};
use crate::{
    ir::{Kind, Type},
    runtime::Entry,
};

/// Names a node, and the calls through which it was inlined. It is the same in every pass.
pub(super) type Site = u64;

#[derive(Clone)]
pub(super) enum Val {
    Word(Value),
    /// The fields of a record, or the words of a string or an array.
    Parts(Rc<[Val]>),
    /// A closure over a known function, with its captures.
    Closure(Arc<Entry>, Rc<[Val]>),
    /// A cell whose words are kept in registers.
    Cell(Site, Rc<[Variable]>),
    /// Of the result of a `split`, the fields that are wanted, and their count up to the last of those.
    Fields(Site, Value, Rc<[(usize, Val)]>),
    /// An array whose items are worked out where they are read.
    Unmade(Rc<Unmade>),
}

impl Val {
    pub fn unit() -> Self {
        Self::Parts(Rc::new([]))
    }

    pub fn of_words(words: &[Value]) -> Self {
        Self::Parts(words.iter().map(|&word| Self::Word(word)).collect())
    }

    pub fn word(&self) -> Value {
        match self {
            Self::Word(word) => *word,
            _ => unreachable!("the verifier saw a scalar here"),
        }
    }

    pub fn parts(&self) -> &[Val] {
        match self {
            Self::Parts(parts) => parts,
            _ => unreachable!("the verifier saw a record or a string here"),
        }
    }

    /// Whether passing this to a function that is not inlined would lose something.
    pub fn is_symbolic(&self) -> bool {
        match self {
            Self::Word(_) => false,
            Self::Parts(parts) => parts.iter().any(Self::is_symbolic),
            Self::Closure(..) | Self::Cell(..) | Self::Fields(..) | Self::Unmade(_) => true,
        }
    }

    /// Groups words as a value of `ty`.
    pub fn assemble(ty: Type, words: &mut impl Iterator<Item = Value>) -> Self {
        match &ty.kind {
            Kind::Record(fields) => Self::Parts(fields.iter().map(|&field| Self::assemble(field, words)).collect()),
            Kind::String | Kind::Array(_) | Kind::Columns(_) => {
                Self::Parts(words.take(ty.width()).map(Self::Word).collect())
            }
            _ => Self::Word(words.next().expect("there is a word for each of the type's")),
        }
    }
}

/// The register type of each word of a value.
pub(super) fn word_types(ty: Type) -> impl Iterator<Item = clif::Type> {
    ty.info()
        .leaves
        .iter()
        .flat_map(|leaf| match leaf.kind {
            Kind::Bool => &[types::I8][..],
            Kind::Double => &[types::F64],
            Kind::String | Kind::Columns(_) => &[types::I64; 2],
            Kind::Array(_) => &[types::I64; 3],
            _ => &[types::I64],
        })
        .copied()
}

/// What earlier passes have found out about symbolic values.
#[derive(Default)]
pub(super) struct Demands {
    allow_symbolic: bool,
    changed: bool,
    real: HashSet<Site>,
    fields: HashMap<Site, BTreeSet<usize>>,
}

impl Demands {
    pub fn start_pass(&mut self, allow_symbolic: bool) {
        (self.allow_symbolic, self.changed) = (allow_symbolic, false);
    }

    /// Whether this pass has made a new demand, and so has emitted wrong code.
    pub fn changed(&self) -> bool {
        self.changed
    }

    pub fn may_be_symbolic(&self, site: Site) -> bool {
        self.allow_symbolic && !self.real.contains(&site)
    }

    /// For a site that this pass has not made symbolic.
    pub fn rule_out(&mut self, site: Site) {
        self.real.insert(site);
    }

    pub fn make_real(&mut self, site: Site) {
        self.changed |= self.real.insert(site);
    }

    /// The positions, in ascending order.
    pub fn fields_wanted(&self, site: Site) -> Vec<usize> {
        self.fields.get(&site).into_iter().flatten().copied().collect()
    }

    pub fn want_field(&mut self, site: Site, position: usize) {
        self.changed |= self.fields.entry(site).or_default().insert(position);
    }
}

impl Emitter<'_> {
    /// The words that stand for a value in memory.
    pub fn words(&mut self, value: &Val) -> Vec<Value> {
        match value {
            Val::Word(word) => vec![*word],
            Val::Parts(parts) => self.words_of_all(parts),
            Val::Closure(entry, captures) => {
                let tag = self.address_of::<Entry>(entry);
                vec![self.new_tagged(tag, &Val::Parts(captures.clone()), entry.environment)]
            }
            Val::Cell(site, _) => {
                self.demands.make_real(*site);
                vec![self.control]
            }
            Val::Fields(site, ..) => {
                self.demands.make_real(*site);
                vec![self.control; 3]
            }
            Val::Unmade(array) => {
                self.demands.make_real(array.site);
                vec![self.control; 3]
            }
        }
    }

    pub fn words_of_all(&mut self, values: &[Val]) -> Vec<Value> {
        values.iter().flat_map(|value| self.words(value)).collect()
    }

    /// Reads a value that starts `offset` words after `address`.
    pub fn load(&mut self, address: Value, offset: usize, ty: Type) -> Val {
        let mut words = word_types(ty)
            .zip(offset..)
            .map(|(word_type, position)| self.builder.ins().load(word_type, MEMORY, address, position as i32 * 8));
        Val::assemble(ty, &mut words)
    }

    pub fn store(&mut self, address: Value, offset: usize, value: &Val) {
        let words = self.words(value);
        self.store_words(address, offset, &words);
    }

    pub fn store_words(&mut self, address: Value, offset: usize, words: &[Value]) {
        for (&word, position) in words.iter().zip(offset..) {
            let is_bool = self.builder.func.dfg.value_type(word) == types::I8;
            let word = if is_bool { self.builder.ins().uextend(types::I64, word) } else { word };
            self.builder.ins().store(MEMORY, word, address, position as i32 * 8);
        }
    }

    pub fn zero(&mut self, ty: Type) -> Val {
        let mut words = word_types(ty).map(|word_type| match word_type {
            types::F64 => self.builder.ins().f64const(0.0),
            _ => self.builder.ins().iconst(word_type, 0),
        });
        Val::assemble(ty, &mut words)
    }

    pub fn boolean(&mut self, value: bool) -> Val {
        Val::Word(self.builder.ins().iconst(types::I8, i64::from(value)))
    }
}
