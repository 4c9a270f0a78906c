//! Finds the variables that each function takes from outside, directly or through the functions that it reaches.
//!
//! Bindings of earlier lines are such variables too. So a closure captures exactly the bindings that it can reach,
//! and never the line object that they are in.

use std::collections::{BTreeMap, HashMap, HashSet};

use super::{
    Checked, Checker,
    definition::DefId,
    tree::{Action, BodyId, Expr, VarId},
};
use crate::{
    diagnostic::Diagnostic,
    ir::{Kind, MemoryOp, Op, Type},
    source::Span,
};

/// The variables that a function takes from outside, in a fixed order.
pub(super) type Uses = BTreeMap<VarId, Use>;

#[derive(Clone, Copy, PartialEq)]
pub(super) struct Use {
    pub span: Span,
    assigns: bool,
    /// Whether the value is put to any use but `lookup`.
    is_read: bool,
    /// If it is an RDD that keys are looked up in, the body that prepares it for tasks.
    pub preparer: Option<BodyId>,
}

impl Use {
    /// Both together, at the place of the one that a task could be refused for.
    fn and(self, other: Self) -> Self {
        let span = if (other.assigns, other.is_read) > (self.assigns, self.is_read) { other.span } else { self.span };
        let (assigns, is_read) = (self.assigns || other.assigns, self.is_read || other.is_read);
        Self { span, assigns, is_read, preparer: self.preparer.or(other.preparer) }
    }
}

impl Reached {
    fn note(&mut self, variable: VarId, used: Use) {
        self.uses.entry(variable).and_modify(|known| *known = known.and(used)).or_insert(used);
    }
}

/// A body that is not yet part of the program.
pub(super) struct Reached {
    pub body: BodyId,
    /// The nearest of the user's expressions that leads here.
    pub origin: Span,
    pub uses: Uses,
    declares: HashSet<VarId>,
    references: Vec<(BodyId, Span)>,
}

impl Checker {
    /// Every new body that `roots` lead to, with the roots first. This is what has generic defs checked for the
    /// types that they are called with.
    pub(super) fn reach(&mut self, roots: &[BodyId]) -> Checked<Vec<Reached>> {
        let mut pending: Vec<(BodyId, Span)> = roots.iter().map(|&root| (root, self.bodies[root].expr.span)).collect();
        let mut positions: HashMap<BodyId, usize> = roots.iter().copied().zip(0..).collect();
        let mut reached: Vec<Reached> = Vec::new();
        self.new_instances.clear();
        while let Some(&(body, origin)) = pending.get(reached.len()) {
            let declares = self.bodies[body].params.iter().copied().collect();
            let mut summary = Reached { body, origin, uses: Uses::new(), declares, references: Vec::new() };
            self.summarize(&self.bodies[body].expr.clone(), &mut summary)?;
            summary.uses.retain(|variable, _| !summary.declares.contains(variable));
            for &(other, span) in summary.references.iter().filter(|(other, _)| self.bodies[*other].lowered.is_none()) {
                positions.entry(other).or_insert_with(|| {
                    pending.push((other, span));
                    pending.len() - 1
                });
            }
            reached.push(summary);
        }
        // Callees mostly come after their callers, so going backwards settles in a few rounds.
        while (0..reached.len())
            .rev()
            .fold(false, |changed, index| changed | self.inherit(&mut reached, index, &positions))
        {}
        for summary in &reached {
            if self.bodies[summary.body].runs_in_task {
                self.check_task_code(summary)?;
            }
        }
        Ok(reached)
    }

    fn summarize(&mut self, expr: &Expr, summary: &mut Reached) -> Checked<()> {
        let span = if expr.span.is_users() { expr.span } else { summary.origin };
        let read = Use { span, assigns: false, is_read: true, preparer: None };
        let mut args = &expr.args[..];
        match &expr.action {
            Action::Read(variable) => summary.note(*variable, read),
            Action::Bind(variable) => _ = summary.declares.insert(*variable),
            Action::Op(Op::Memory(MemoryOp::Store)) if let Action::Read(variable) = expr.args[0].action => {
                summary.note(variable, Use { assigns: true, ..read });
            }
            Action::Closure(body) => summary.references.push((*body, span)),
            Action::Call(def, _) => {
                summary.references.push((self.callee_body(expr, span)?, span));
                if let Some(rdd) = self.looked_up(*def, args) {
                    let preparation = self.call_runtime("prepare_lookup", vec![args[0].clone()], span)?;
                    let preparer = self.callee_body(&preparation, span)?;
                    summary.references.push((preparer, span));
                    summary.note(rdd, Use { is_read: false, preparer: Some(preparer), ..read });
                    args = &args[1..];
                }
            }
            Action::Op(_) | Action::Builtin(..) => {}
        }
        args.iter().try_for_each(|arg| self.summarize(arg, summary))
    }

    /// The variable, if this is a call of an RDD's `lookup` on one.
    fn looked_up(&self, def: DefId, args: &[Expr]) -> Option<VarId> {
        let is_of_rdd = || self.defs[def].owner.as_ref().is_some_and(|owner| owner.receiver.is_library("RDD"));
        let receiver = args.first().filter(|_| self.is_prelude_def(def, "lookup") && is_of_rdd())?;
        let place = if receiver.is_op(&Op::Memory(MemoryOp::Load)) { &receiver.args[0] } else { receiver };
        if let Action::Read(variable) = place.action { Some(variable) } else { None }
    }

    /// The body that a call runs. A problem inside the prelude is shown at `origin`.
    pub(super) fn callee_body(&mut self, call: &Expr, origin: Span) -> Checked<BodyId> {
        let Action::Call(def, type_args) = &call.action else { unreachable!("only calls have a callee") };
        let type_args = type_args.iter().map(|ty| self.settle(ty)).collect();
        self.body_for(*def, type_args).map_err(|problem| super::errors::shown_at(problem, origin))
    }

    /// Adds to a body's uses those of the bodies that it refers to, and says whether any was new.
    fn inherit(&self, reached: &mut [Reached], index: usize, positions: &HashMap<BodyId, usize>) -> bool {
        let (own, mut news) = (&reached[index], Vec::new());
        for (other, _) in &own.references {
            let uses =
                self.bodies[*other].lowered.as_ref().map_or_else(|| &reached[positions[other]].uses, |(_, uses)| uses);
            let is_new = |variable, used: &Use| own.uses.get(variable).is_none_or(|known| known.and(*used) != *known);
            news.extend(
                uses.iter()
                    .filter(|(variable, used)| !own.declares.contains(variable) && is_new(variable, used))
                    .map(|(variable, used)| (*variable, *used)),
            );
        }
        news.iter().for_each(|&(variable, used)| reached[index].note(variable, used));
        !news.is_empty()
    }

    fn check_task_code(&mut self, closure: &Reached) -> Checked<()> {
        for (&variable, used) in &closure.uses {
            let (name, ty) = (self.variable(variable).name.clone(), self.variable(variable).ty.clone());
            if used.assigns {
                return Err(Diagnostic::new(format!("a task cannot assign to `{name}`, which is the driver's"))
                    .at(used.span, "this would change only the task's copy")
                    .help("add to an accumulator (`sc.long_accumulator`), or use `reduce` or `aggregate`"));
            }
            if used.is_read && holds_handle(self.lower_type(&ty, used.span)?) {
                return Err(Diagnostic::new(format!("`{name}` cannot be used inside a task"))
                    .at(used.span, "RDDs and `sc` exist only on the driver")
                    .help("use a `join`, or compute the value first and give it a name"));
            }
        }
        Ok(())
    }
}

fn holds_handle(ty: Type) -> bool {
    ty.leaves.iter().any(|leaf| match leaf.kind {
        Kind::Array(item) | Kind::Cell(item) => holds_handle(item),
        _ => leaf.kind == Kind::Handle,
    })
}
