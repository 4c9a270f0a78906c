//! Checked functions, each compiled to machine code when it is first called.

use std::{
    collections::{HashMap, HashSet},
    sync::{
        Arc, Mutex, OnceLock, PoisonError, RwLock, Weak,
        atomic::{AtomicU64, AtomicUsize, Ordering},
    },
};

use super::KnownClosure;
use crate::{
    codegen::{self, MachineCode},
    fault::Fault,
    ir::{self, Code, Function, FunctionId, Op, Optimization, Type},
    plugins,
};

/// A set of functions that only grows. The driver has one for its session, and a worker one for each closure.
pub struct Program {
    /// Never used again in this process, unlike an address.
    serial: u64,
    entries: RwLock<Vec<Arc<Entry>>>,
    pub(crate) optimization: Optimization,
}

/// One function of a program. Closures and compiled calls hold its address, which is valid while the program lives.
pub(crate) struct Entry {
    /// Where the machine code starts, or 0.
    pub address: AtomicUsize,
    pub id: FunctionId,
    pub function: Function,
    /// The record of the function's captures.
    pub environment: Type,
    /// What its code may take for granted of the closures among the captures. It is empty if nothing is known.
    pub captured: Vec<Option<KnownClosure>>,
    program: Weak<Program>,
    this: Weak<Self>,
    is_recursive: OnceLock<bool>,
    compiled: Mutex<Option<MachineCode>>,
}

impl Program {
    pub(crate) fn new(optimization: Optimization) -> Arc<Self> {
        static SERIALS: AtomicU64 = AtomicU64::new(0);
        Arc::new(Self { serial: SERIALS.fetch_add(1, Ordering::Relaxed), entries: RwLock::default(), optimization })
    }

    /// Checks the code of a shipped closure.
    pub fn load(code: Code) -> Result<Arc<Self>, Fault> {
        code.plugins.iter().try_for_each(plugins::Identity::require)?;
        let program = Self::new(code.optimization);
        program.extend(code.functions)?;
        Ok(program)
    }

    /// Checks functions and adds them, numbered from [`Program::next_id`].
    pub(crate) fn extend(self: &Arc<Self>, functions: Vec<Function>) -> Result<(), Fault> {
        let mut entries = self.entries.write().unwrap_or_else(PoisonError::into_inner);
        let first = entries.len();
        let find = |id: FunctionId| match (id as usize).checked_sub(first) {
            Some(position) => functions.get(position),
            None => Some(&entries[id as usize].function),
        };
        for function in &functions {
            ir::verify(function, &find).map_err(|problem| Fault::fatal(format!("invalid code: {problem}")))?;
        }
        let ids = (first as FunctionId..).zip(functions);
        entries.extend(ids.map(|(id, function)| Entry::new(Arc::downgrade(self), id, function, Vec::new())));
        Ok(())
    }

    pub(crate) fn next_id(&self) -> FunctionId {
        self.entries.read().unwrap_or_else(PoisonError::into_inner).len() as FunctionId
    }

    pub(crate) fn entry(&self, id: FunctionId) -> Option<Arc<Entry>> {
        self.entries.read().unwrap_or_else(PoisonError::into_inner).get(id as usize).cloned()
    }

    /// The `roots`, which must differ, followed by every other function that they can reach.
    fn reachable(&self, roots: Vec<FunctionId>) -> Vec<FunctionId> {
        let entries = self.entries.read().unwrap_or_else(PoisonError::into_inner);
        let (mut seen, mut found, mut next): (HashSet<_>, _, _) = (roots.iter().copied().collect(), roots, 0);
        while let Some(&id) = found.get(next) {
            found.extend(entries[id as usize].function.references().filter(|&other| seen.insert(other)));
            next += 1;
        }
        found
    }

    /// The code that closures over `roots` need. Those are its first functions, in the same order.
    pub(crate) fn extract(&self, roots: Vec<FunctionId>) -> Code {
        let ids = self.reachable(roots);
        let renumbered: HashMap<FunctionId, FunctionId> = ids.iter().copied().zip(0..).collect();
        let mut functions: Vec<_> = ids.iter().filter_map(|&id| Some(self.entry(id)?.function.clone())).collect();
        for node in functions.iter_mut().flat_map(|function| &mut function.nodes) {
            if let Op::Call(id) | Op::Closure(id) = &mut node.op {
                *id = renumbered[id];
            }
        }
        Code { plugins: plugins::called_by(&functions), functions, optimization: self.optimization }
    }
}

impl Entry {
    fn new(
        program: Weak<Program>,
        id: FunctionId,
        function: Function,
        captured: Vec<Option<KnownClosure>>,
    ) -> Arc<Self> {
        Arc::new_cyclic(|this| Self {
            address: AtomicUsize::new(0),
            id,
            environment: Type::record(function.captures.iter().copied()),
            function,
            captured,
            program,
            this: this.clone(),
            is_recursive: OnceLock::new(),
            compiled: Mutex::default(),
        })
    }

    /// The same function, only for closures that captured these. Whoever makes such closures must keep it.
    pub fn knowing(&self, captured: Vec<Option<KnownClosure>>) -> Arc<Self> {
        Self::new(self.program.clone(), self.id, self.function.clone(), captured)
    }

    pub fn program(&self) -> Arc<Program> {
        self.program.upgrade().expect("whoever runs a function holds its program")
    }

    /// Names this function among all that the process ever loads.
    pub fn identity(&self) -> (u64, FunctionId) {
        (self.program().serial, self.id)
    }

    /// Another function of the same program, which this one refers to.
    pub fn sibling(&self, id: FunctionId) -> Arc<Entry> {
        self.program().entry(id).expect("references were verified")
    }

    pub fn is_recursive(&self) -> bool {
        *self.is_recursive.get_or_init(|| {
            let callees: HashSet<FunctionId> = self.function.references().collect();
            self.program().reachable(callees.into_iter().collect()).contains(&self.id)
        })
    }

    /// Compiles the function unless that was done, and returns where its code starts.
    pub fn compile(&self) -> Result<usize, Fault> {
        let mut compiled = self.compiled.lock().unwrap_or_else(PoisonError::into_inner);
        let code = match &mut *compiled {
            Some(code) => code,
            absent => absent.insert(codegen::compile_function(self.this.upgrade().expect("it is in use"))?),
        };
        self.address.store(code.address(), Ordering::Release);
        Ok(code.address())
    }
}
