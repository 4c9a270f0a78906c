//! What inference has found out about type variables.

use super::{
    Checker,
    types::{Con, Ty},
};

#[derive(Default)]
pub(super) struct Unifier {
    solutions: Vec<Option<Ty>>,
    /// The variables that were solved, in order, so that an attempt can be undone.
    trail: Vec<u32>,
}

impl Unifier {
    fn undo_since(&mut self, mark: usize) {
        for var in self.trail.drain(mark..) {
            self.solutions[var as usize] = None;
        }
    }
}

impl Checker {
    pub(super) fn fresh(&mut self) -> Ty {
        self.unifier.solutions.push(None);
        Ty::Var(self.unifier.solutions.len() as u32 - 1)
    }

    /// The type with its outermost constructor, if that is known.
    pub(super) fn head<'a>(&'a self, mut ty: &'a Ty) -> Ty {
        while let Ty::Var(var) = ty
            && let Some(solution) = &self.unifier.solutions[*var as usize]
        {
            ty = solution;
        }
        ty.clone()
    }

    /// The type with all that is known of it.
    pub(super) fn resolve(&self, ty: &Ty) -> Ty {
        match self.head(ty) {
            Ty::Con(con, args) if !args.is_empty() => Ty::of(con, args.iter().map(|arg| self.resolve(arg))),
            other => other,
        }
    }

    /// The type for good: what is still unknown becomes `Nothing`.
    pub(super) fn settle(&mut self, ty: &Ty) -> Ty {
        match self.head(ty) {
            Ty::Var(var) => self.unifier.solutions[var as usize].insert(Con::Nothing.into()).clone(),
            Ty::Con(con, args) if !args.is_empty() => Ty::of(con, args.iter().map(|arg| self.settle(arg))),
            other => other,
        }
    }

    /// Whether the type is made of no more than `budget` others. It takes no longer than that to find out.
    pub(super) fn is_within(&self, ty: &Ty, budget: &mut usize) -> bool {
        let Some(rest) = budget.checked_sub(1) else { return false };
        *budget = rest;
        self.head(ty).args().iter().all(|arg| self.is_within(arg, budget))
    }

    /// Makes the types equal, or changes nothing and returns false.
    pub(super) fn unify(&mut self, left: &Ty, right: &Ty) -> bool {
        self.attempt(|checker| checker.unify_parts(left, right).then_some(())).is_some()
    }

    /// Keeps what `infer` finds out only if it succeeds.
    pub(super) fn attempt<T>(&mut self, infer: impl FnOnce(&mut Self) -> Option<T>) -> Option<T> {
        let mark = self.unifier.trail.len();
        let result = infer(self);
        if result.is_none() {
            self.unifier.undo_since(mark);
        }
        result
    }

    /// Keeps nothing that `infer` finds out.
    pub(super) fn probe<T>(&mut self, infer: impl FnOnce(&mut Self) -> T) -> T {
        let mark = self.unifier.trail.len();
        let result = infer(self);
        self.unifier.undo_since(mark);
        result
    }

    fn unify_parts(&mut self, left: &Ty, right: &Ty) -> bool {
        match (self.head(left), self.head(right)) {
            (Ty::Var(left), Ty::Var(right)) if left == right => true,
            (Ty::Var(var), other) | (other, Ty::Var(var)) => {
                if self.occurs(var, &other) {
                    return false;
                }
                self.unifier.solutions[var as usize] = Some(other);
                self.unifier.trail.push(var);
                true
            }
            (Ty::Con(left, left_args), Ty::Con(right, right_args)) => {
                left.agrees_with(&right)
                    && left_args.len() == right_args.len()
                    && left_args.iter().zip(right_args.iter()).all(|(left, right)| self.unify_parts(left, right))
            }
        }
    }

    fn occurs(&self, var: u32, ty: &Ty) -> bool {
        let ty = self.head(ty);
        ty == Ty::Var(var) || ty.args().iter().any(|arg| self.occurs(var, arg))
    }
}
