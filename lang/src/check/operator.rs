//! Operators on numbers and booleans, equality, and assignment. All other operators are ordinary methods.

use super::{
    Checked, Checker,
    arguments::Operand,
    call::Lists,
    name::{Designator, snake_case},
    tree::{Action, Expr},
    types::{Con, Ty},
};
use crate::{
    diagnostic::Diagnostic,
    ir::{Comparison, MemoryOp, Op, ScalarOp},
    source::Span,
    syntax::ast::{self, ExprKind, Name},
};

fn binary_op(operator: &str) -> Option<ScalarOp> {
    Some(match operator {
        "+" => ScalarOp::Add,
        "-" => ScalarOp::Subtract,
        "*" => ScalarOp::Multiply,
        "/" => ScalarOp::Divide,
        "%" => ScalarOp::Remainder,
        "&" => ScalarOp::And,
        "|" => ScalarOp::Or,
        "^" => ScalarOp::Xor,
        "<<" => ScalarOp::ShiftLeft,
        ">>" => ScalarOp::ShiftRight,
        ">>>" => ScalarOp::ShiftRightUnsigned,
        "==" => ScalarOp::Compare(Comparison::Equal),
        "!=" => ScalarOp::Compare(Comparison::NotEqual),
        "<" => ScalarOp::Compare(Comparison::Less),
        "<=" => ScalarOp::Compare(Comparison::LessOrEqual),
        ">" => ScalarOp::Compare(Comparison::Greater),
        ">=" => ScalarOp::Compare(Comparison::GreaterOrEqual),
        _ => return None,
    })
}

/// The `+` of `+=`.
fn operator_before_equals(name: &str) -> Option<&str> {
    let is_symbolic = !name.starts_with(|c: char| c.is_alphanumeric() || c == '_' || c == '=');
    name.strip_suffix('=').filter(|_| is_symbolic && binary_op(name).is_none())
}

/// The type that two scalars are compared or combined as.
fn common_scalar(left: &Ty, right: &Ty) -> Option<Con> {
    match (left.con()?, right.con()?) {
        (Con::Bool, Con::Bool) => Some(Con::Bool),
        (Con::Int | Con::Char, Con::Int | Con::Char) => Some(Con::Int),
        (Con::Int | Con::Char | Con::Double, Con::Int | Con::Char | Con::Double) => Some(Con::Double),
        _ => None,
    }
}

/// The left side of an assignment.
enum Place {
    /// A value, which may be what a cell holds.
    Value(Expr),
    /// `collection(indexes)`, whose parts have been evaluated.
    Item(Expr, Vec<Expr>),
}

impl Checker {
    /// `owner.name`. If that is a built-in operator, it takes its operand from `lists`.
    pub(super) fn selection(&mut self, owner: &ast::Expr, name: &Name, lists: &mut Lists) -> Checked<Designator> {
        if let Some(operator) = operator_before_equals(&name.text)
            && let Some((operands, span)) = lists.pop_front()
        {
            return self.update(owner, name, operator, operands, span).map(Designator::Value);
        }
        let designator = match &*snake_case(&name.text) {
            "contains" => self.searched(owner)?,
            "mk_string" => self.with_shown_items(owner)?,
            "to_string" if matches!(owner.kind, ExprKind::Apply(..)) => Designator::Value(self.shown(owner)?),
            _ => self.designator(owner)?,
        };
        if name.text.starts_with(char::is_alphabetic) && !name.text.starts_with("unary_") {
            return self.select(designator, owner.span, name);
        }
        let receiver = self.value_of(designator, None, owner.span)?;
        self.operator(receiver, name, lists)
    }

    /// The receiver of `contains`. `map.key_set` would build a set for each question, so the map itself is asked.
    fn searched(&mut self, receiver: &ast::Expr) -> Checked<Designator> {
        let ExprKind::Select(owner, name) = &receiver.kind else { return self.designator(receiver) };
        if snake_case(&name.text) != "key_set" {
            return self.designator(receiver);
        }
        let map = self.infer(owner, None)?;
        if self.as_trait(&map.ty, "MapOps")?.is_some() { Ok(Designator::Value(map)) } else { self.member(map, name) }
    }

    fn operator(&mut self, left: Expr, name: &Name, lists: &mut Lists) -> Checked<Designator> {
        let ty = self.head(&left.ty);
        if let Some(result) = self.unary(&left, &ty, name)? {
            return Ok(Designator::Value(result));
        }
        let is_equality = matches!(&*name.text, "==" | "!=");
        let is_lazy = matches!(&*name.text, "&&" | "||") && ty.is(&Con::Bool);
        let is_scalar = binary_op(&name.text).is_some() && (ty.con().is_none() || common_scalar(&ty, &ty).is_some());
        let Some((mut operands, span)) =
            lists.pop_front_if(|(list, _)| !list.is_empty() && (is_equality || is_lazy || is_scalar))
        else {
            return self.member(left, name);
        };
        let operand = if operands.len() == 1 { operands.remove(0) } else { Operand::tuple(operands, span) };
        if is_lazy {
            let (right, decided) = (self.check_operand(operand, &ty)?, Expr::boolean(&*name.text == "||", span));
            let (then, otherwise) = if &*name.text == "&&" { (right, decided) } else { (decided, right) };
            return Ok(Designator::Value(left.if_else(then, otherwise, span)));
        }

        let right = self.infer_operand(operand, None)?;
        if ty.con().is_none() || self.head(&right.ty).con().is_none() {
            self.unify(&ty, &right.ty);
        }
        if is_equality {
            let equal = self.equality(left, right, span)?;
            return Ok(Designator::Value(if &*name.text == "==" { equal } else { equal.not() }));
        }
        let op = binary_op(&name.text).expect("`is_scalar` found it");
        match self.scalar(op, left, right, span)? {
            Ok(result) => Ok(Designator::Value(result)),
            Err([left, right]) if self.takes_as_method(&left, name, &right)? => {
                lists.push_front((vec![right.into()], span));
                self.member(left, name)
            }
            Err([left, right]) => Err(self.operator_does_not_apply(name, &left, &right)),
        }
    }

    /// Whether an operator on a number is a method of the prelude, as in `1 + "st"` and `2.0 * vector`.
    fn takes_as_method(&mut self, left: &Expr, name: &Name, right: &Expr) -> Checked<bool> {
        let candidates = self.methods(&self.head(&left.ty), name)?;
        let operands = [Expr::op(Op::Zero, [], right.ty.clone(), right.span).into()];
        for candidate in candidates {
            let instance = self.instantiate(&candidate, None, name.span)?;
            if self.probe(|checker| checker.accepts(&instance, &operands, false)) {
                return Ok(true);
            }
        }
        Ok(false)
    }

    fn unary(&mut self, operand: &Expr, ty: &Ty, name: &Name) -> Checked<Option<Expr>> {
        let (op, con) = match (&*name.text, ty.con()) {
            ("unary_!", Some(Con::Bool)) => (Some(ScalarOp::Not), Con::Bool),
            ("unary_~", Some(Con::Int | Con::Char)) => (Some(ScalarOp::Not), Con::Int),
            ("unary_-" | "unary_+", _) if let Some(con @ (Con::Int | Con::Double)) = common_scalar(ty, ty) => {
                ((&*name.text == "unary_-").then_some(ScalarOp::Negate), con)
            }
            _ => return Ok(None),
        };
        let span = Span { start: name.span.start.min(operand.span.start), ..operand.span };
        let operand = self.coerce(operand.clone(), &con.clone().into())?;
        Ok(Some(match op {
            Some(op) => Expr::op(Op::Scalar(op), [operand], con, span),
            None => operand,
        }))
    }

    /// Gives the operands back if the operation is not defined for them.
    fn scalar(&mut self, op: ScalarOp, left: Expr, right: Expr, span: Span) -> Checked<Result<Expr, [Expr; 2]>> {
        use ScalarOp::*;
        let common = common_scalar(&self.head(&left.ty), &self.head(&right.ty)).filter(|con| match op {
            Compare(_) => true,
            And | Or | Xor => *con != Con::Double,
            ShiftLeft | ShiftRight | ShiftRightUnsigned => *con == Con::Int,
            _ => *con != Con::Bool,
        });
        let Some(common) = common.map(Ty::from) else { return Ok(Err([left, right])) };
        let operands = vec![self.coerce(left, &common)?, self.coerce(right, &common)?];
        Ok(Ok(match op {
            Remainder if common.is(&Con::Double) => self.call_runtime("remainder", operands, span)?,
            Compare(_) => Expr::op(Op::Scalar(op), operands, Con::Bool, span),
            _ => Expr::op(Op::Scalar(op), operands, common, span),
        }))
    }

    pub(super) fn equality(&mut self, left: Expr, right: Expr, span: Span) -> Checked<Expr> {
        match self.scalar(ScalarOp::Compare(Comparison::Equal), left, right, span)? {
            Ok(equal) => Ok(equal),
            Err(operands) => {
                let (operands, _) = self.join(operands.into(), "values of different types are never equal")?;
                self.call_runtime("equal", operands, span)
            }
        }
    }

    /// `target = value`
    pub(super) fn assignment(&mut self, target: &ast::Expr, value: &ast::Expr, span: Span) -> Checked<Expr> {
        if let ExprKind::Apply(collection, indexes) = &target.kind {
            let collection = self.infer(collection, None)?;
            self.refuse_updating_val(&collection)?;
            let update = self.updater(collection, target.span)?;
            let operands = indexes.iter().map(Operand::written).chain([Operand::named(None, value)]).collect();
            return self.apply(update, Lists::from([(operands, span)]), None, span);
        }
        let current = self.infer(target, None)?;
        let cell = self.cell_of(current)?;
        let value = self.check(value, &cell.ty.args()[0])?;
        Ok(store(cell, value, span))
    }

    /// `target += operands`: a call if the target has such a method, and else `target = target + operands`.
    fn update(
        &mut self,
        target: &ast::Expr,
        name: &Name,
        operator: &str,
        operands: Vec<Operand>,
        span: Span,
    ) -> Checked<Expr> {
        let (mut statements, mut lists) = (Vec::new(), Lists::from([(operands, span)]));
        let place = self.place(target, &mut statements)?;
        let (current, item) = match place {
            Place::Value(value) => (value, None),
            Place::Item(collection, indexes) => (
                self.call_method(collection.clone(), "apply", indexes.clone(), target.span)?,
                Some((collection, indexes)),
            ),
        };
        if self.has_member(&current.ty, name)? {
            let method = self.member(current, name)?;
            return Ok(self.apply(method, lists, None, span)?.after(statements));
        }

        let mut combined = |checker: &mut Self, current| {
            let callee = checker.operator(current, &Name { text: operator.into(), span: name.span }, &mut lists)?;
            checker.apply(callee, std::mem::take(&mut lists), None, span)
        };
        let assignment = if let Some((collection, mut args)) = item {
            args.push(combined(self, current)?);
            let update = self.updater(collection, target.span)?;
            self.apply_to_values(update, args, span)?
        } else {
            let cell = self.cell_of(current)?;
            let cell = self.evaluate_once(cell, &mut statements);
            let value = combined(self, cell.clone().loaded())?;
            let value = self.coerce(value, &cell.ty.args()[0])?;
            store(cell, value, span)
        };
        Ok(assignment.after(statements))
    }

    fn place(&mut self, target: &ast::Expr, statements: &mut Vec<Expr>) -> Checked<Place> {
        let ExprKind::Apply(callee, args) = &target.kind else { return self.infer(target, None).map(Place::Value) };
        let mut designator = self.designator(callee)?;
        if matches!(&designator, Designator::Defs(overloads) if !self.needs_arguments(overloads) && !args.is_empty()) {
            designator = Designator::Value(self.value_of(designator, None, callee.span)?);
        }
        let Designator::Value(collection) = designator else {
            let lists = Lists::from([(args.iter().map(Operand::written).collect(), target.span)]);
            return self.apply(designator, lists, None, callee.span).map(Place::Value);
        };
        self.refuse_updating_val(&collection)?;
        let (collection, mut indexes) = (self.evaluate_once(collection, statements), Vec::new());
        for arg in args {
            let index = self.infer(&arg.value, None)?;
            indexes.push(self.evaluate_once(index, statements));
        }
        Ok(Place::Item(collection, indexes))
    }

    fn updater(&mut self, collection: Expr, span: Span) -> Checked<Designator> {
        let ty = self.resolve(&collection.ty);
        self.own_member(collection, &Name { text: "update".into(), span })?.ok_or_else(|| {
            Diagnostic::new(format!("the items of a {ty} cannot be assigned to"))
                .at(span, "this is immutable")
                .help("use an Array, an ArrayBuffer or a mutable.Map, or make a changed copy with `updated`")
        })
    }

    fn cell_of(&self, mut value: Expr) -> Checked<Expr> {
        match value.action {
            Action::Op(Op::Memory(MemoryOp::Load)) => Ok(value.args.remove(0)),
            Action::Read(id) => Err(Diagnostic::new(format!("`{}` cannot be assigned to", self.variable(id).name))
                .at(value.span, "this is not a `var`")
                .help("declare it with `var`")),
            _ => Err(Diagnostic::new("this cannot be assigned to")
                .at(value.span, "this is not a `var`")
                .help("`copy(field = …)` makes a changed copy of a case class")),
        }
    }
}

fn store(cell: Expr, value: Expr, span: Span) -> Expr {
    Expr::op(Op::Memory(MemoryOp::Store), [cell, value], Ty::unit(), span)
}
