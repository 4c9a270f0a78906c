//! The conversions that happen without being asked for. They stand in for Scala's subtyping and implicits.

use super::{
    Checked, Checker,
    arguments::Operand,
    call::Lists,
    library::internal,
    member::library_name,
    name::Designator,
    overload::{Candidate, Overloads},
    tree::Expr,
    types::{Con, Ty},
};
use crate::{
    diagnostic::Diagnostic,
    ir::{Op, ScalarOp},
    prelude,
    source::Span,
};

impl Checker {
    pub(super) fn coerce(&mut self, value: Expr, expected: &Ty) -> Checked<Expr> {
        if self.unify(&value.ty, expected) {
            return Ok(value);
        }
        let (found, span) = (value.ty.clone(), value.span);
        self.attempt(|checker| checker.convert(value, expected)).ok_or_else(|| self.mismatch(expected, &found, span))
    }

    /// A value such as `val none = None` has nothing in it, so each use may decide anew what it would hold.
    pub(super) fn reopened(&mut self, value: Expr) -> Expr {
        let ty = self.head(&value.ty);
        let is_nothing = |checker: &Self, arg: &Ty| checker.head(arg).is(&Con::Nothing);
        let Some(con @ Con::Class(..)) = ty.con().filter(|_| ty.args().iter().any(|arg| is_nothing(self, arg))) else {
            return value;
        };
        let args = ty.args().iter().map(|arg| if is_nothing(self, arg) { self.fresh() } else { arg.clone() });
        let open = Ty::of(con.clone(), args);
        self.attempt(|checker| checker.convert(value.clone(), &open)).unwrap_or(value)
    }

    /// Whether `coerce` would succeed. If so, the types are unified as it would.
    pub(super) fn converts(&mut self, found: &Ty, expected: &Ty, span: Span) -> bool {
        let sample = Expr::op(Op::Zero, [], found.clone(), span);
        self.unify(found, expected) || self.attempt(|checker| checker.convert(sample, expected)).is_some()
    }

    fn convert(&mut self, value: Expr, expected: &Ty) -> Option<Expr> {
        let (found, expected, span) = (self.head(&value.ty), self.head(expected), value.span);
        let widen = |value, con: Con| Expr::op(Op::Scalar(ScalarOp::Convert), [value], con, span);
        let converted = match (found.con()?, expected.con()?) {
            (Con::Nothing, _) => self.diverging(value),
            _ if expected.is_unit() => Expr::unit(span).after(vec![value]),
            (Con::Char, Con::Int) => widen(value, Con::Int),
            (Con::Int, Con::Double) => widen(value, Con::Double),
            (Con::Char, Con::Double) => widen(widen(value, Con::Int), Con::Double),
            (_, Con::Function) => self.as_function(value, &expected).ok()?,
            _ => self.convert_by_prelude(value, &expected).ok()??,
        };
        self.unify(&converted.ty, &expected).then_some(converted)
    }

    /// Wraps a map, a set, or a function of other types, in a lambda that applies it.
    fn as_function(&mut self, value: Expr, expected: &Ty) -> Checked<Expr> {
        let ((params, result), span) = (expected.as_function().expect("the caller saw a function"), value.span);
        if self.head(&value.ty).as_function().is_some_and(|(own, _)| own.len() != params.len()) {
            return Err(self.mismatch(expected, &value.ty, span));
        }
        let mut statements = Vec::new();
        let callee = Designator::Value(self.evaluate_once(value, &mut statements));
        let params: Vec<_> = params.iter().map(|ty| self.new_variable("argument", ty.clone())).collect();
        let operands = params.iter().map(|&param| Operand::from(self.read(param, span))).collect();
        let call = self.apply(callee, Lists::from([(operands, span)]), None, span)?;
        let body = self.coerce(call, result)?;
        Ok(self.closure(params, body, span).after(statements))
    }

    /// Calls the first `convert` in the object of the expected type that takes the value as it is.
    fn convert_by_prelude(&mut self, value: Expr, expected: &Ty) -> Checked<Option<Expr>> {
        let (name, span) = (internal("convert"), value.span);
        let Some(object) = prelude::index().object_named(library_name(expected), name.span) else { return Ok(None) };
        let operands = [Operand::from(Expr::op(Op::Zero, [], value.ty.clone(), span))];
        for candidate in self.object_member(object, &name)?.into_iter().map(Candidate::plain) {
            let instance = self.instantiate(&candidate, None, span)?;
            if self.probe(|checker| checker.accepts(&instance, &operands, false)) {
                let callee = Designator::Defs(Overloads::new(&name, None, vec![candidate]));
                return self.apply_to_values(callee, vec![value], span).map(Some);
            }
        }
        Ok(None)
    }

    /// Converts values to the one type that they can all have. `problem` says what is wrong if there is none.
    pub(super) fn join(&mut self, values: Vec<Expr>, problem: &str) -> Checked<(Vec<Expr>, Ty)> {
        let first = values.first().map_or_else(|| self.fresh(), |value| value.ty.clone());
        let Some(odd) = values.iter().position(|value| !self.unify(&value.ty, &first)) else {
            return Ok((values, first));
        };

        let item = self.fresh();
        let targets = [first.clone(), values[odd].ty.clone(), Con::Double.into(), self.library_type("Seq", [item])?];
        // A string is a sequence and anything converts to `Unit`, but neither is what mixing them means.
        let has_string = values.iter().any(|value| self.head(&value.ty).is(&Con::String));
        for target in targets.into_iter().filter(|_| !has_string) {
            let all_convert =
                |checker: &mut Self| values.iter().all(|value| checker.converts(&value.ty, &target, value.span));
            if !self.head(&target).is_unit() && self.probe(all_convert) {
                let converted = values.into_iter().map(|value| self.coerce(value, &target)).collect::<Checked<_>>()?;
                return Ok((converted, target));
            }
        }
        let (first, odd) = (&values[0], &values[odd]);
        Err(Diagnostic::new(format!("{problem}: {} and {}", self.resolve(&first.ty), self.resolve(&odd.ty)))
            .at(odd.span, format!("this is {}", self.resolve(&odd.ty)))
            .at(first.span, format!("this is {}", self.resolve(&first.ty)))
            .help("there is no `Any`: convert one of them, or use a tuple, an Option or an Either"))
    }

    /// Like `join`; but if one branch gives nothing, then none does.
    pub(super) fn join_branches(&mut self, branches: Vec<Expr>) -> Checked<(Vec<Expr>, Ty)> {
        if branches.iter().any(|branch| self.head(&branch.ty).is_unit()) {
            let discarded = branches.into_iter().map(|branch| self.coerce(branch, &Ty::unit()));
            return Ok((discarded.collect::<Checked<_>>()?, Ty::unit()));
        }
        self.join(branches, "the branches have different types")
    }
}
