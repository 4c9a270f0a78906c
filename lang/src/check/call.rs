//! Calls: of defs, with currying and partial application, and of values.

use std::collections::VecDeque;

use super::{
    Checked, Checker,
    arguments::Operand,
    definition::{DefKind, Instance},
    errors,
    library::internal,
    name::{Designator, is_value},
    overload::{Candidate, Overloads, may_be_left_out, required_lists},
    scope::TypeName,
    tree::{Action, Expr, VarId},
    types::{Con, Ty},
    written_type::is_exception,
};
use crate::{
    diagnostic::Diagnostic,
    ir::Op,
    source::Span,
    syntax::ast::{self, ExprKind, Name},
};

/// The lists of arguments that are still to be applied, each with the span of the call up to its end.
pub(super) type Lists<'a> = VecDeque<(Vec<Operand<'a>>, Span)>;

impl Checker {
    /// A name, a selection or a `new`, with any number of argument lists.
    pub(super) fn application(&mut self, expr: &ast::Expr, hint: Option<&Ty>) -> Checked<Expr> {
        let (mut callee, mut lists) = (expr, Lists::new());
        while let ExprKind::Apply(inner, args) | ExprKind::ApplyInfix(inner, args) = &callee.kind {
            lists.push_front((args.iter().map(Operand::written).collect(), callee.span));
            callee = inner;
        }
        let designator = match &callee.kind {
            ExprKind::Select(owner, name) => self.selection(owner, name, &mut lists)?,
            ExprKind::New(ty, args) => return self.instantiation(ty, args, lists, hint, callee.span),
            _ => self.designator(callee)?,
        };
        self.apply(designator, lists, hint, callee.span)
    }

    /// Applies what stands at `span` to each list in turn.
    pub(super) fn apply(
        &mut self,
        mut callee: Designator,
        mut lists: Lists,
        hint: Option<&Ty>,
        mut span: Span,
    ) -> Checked<Expr> {
        while !lists.is_empty() {
            let value = match callee {
                Designator::Value(function) if self.head(&function.ty).is(&Con::Function) => {
                    let (operands, span) = lists.pop_front().expect("there is a list");
                    self.apply_function(function, operands, span)?
                }
                other => {
                    let overloads = self.callee(other, span)?;
                    self.call(overloads, &mut lists, hint, span)?
                }
            };
            (span, callee) = (value.span, Designator::Value(value));
        }
        self.value_of(callee, hint, span)
    }

    /// Calls with values that are checked already. With none, it calls as if no list were written.
    pub(super) fn apply_to_values(&mut self, callee: Designator, args: Vec<Expr>, span: Span) -> Checked<Expr> {
        let list = (!args.is_empty()).then(|| (args.into_iter().map(Operand::from).collect(), span));
        self.apply(callee, list.into_iter().collect(), None, span)
    }

    /// The value of something that is given no arguments.
    pub(super) fn value_of(&mut self, designator: Designator, hint: Option<&Ty>, span: Span) -> Checked<Expr> {
        let overloads = match designator {
            Designator::Value(value) => return Ok(value),
            Designator::Object(object) if is_value(object) => self.object_method(object, "value", span)?,
            Designator::Object(_) if !hint.is_some_and(|hint| self.head(hint).is(&Con::Function)) => None,
            other => Some(self.callee(other, span)?),
        };
        let overloads = overloads.ok_or_else(|| errors::not_a_value(span))?;
        self.call(overloads, &mut Lists::new(), hint, span)
    }

    /// The defs that are meant when something is called.
    pub(super) fn callee(&mut self, designator: Designator, span: Span) -> Checked<Overloads> {
        let apply = Name { text: "apply".into(), span };
        match designator {
            Designator::Defs(overloads) => Ok(overloads),
            Designator::Class(id) => {
                let class = self.class(id);
                Ok(Overloads::new(&class.ast.name, None, vec![Candidate::plain(class.constructor)]))
            }
            Designator::Object(object) => {
                self.object_method(object, "apply", span)?.ok_or_else(|| errors::not_a_value(span))
            }
            Designator::Package(_) => Err(errors::not_a_value(span)),
            Designator::Value(value) if self.head(&value.ty).con().is_none() => Err(self.type_not_known(span)),
            Designator::Value(value) => match (self.resolve(&value.ty), self.own_member(value, &apply)?) {
                (_, Some(Designator::Defs(overloads))) => Ok(overloads),
                (ty, _) => Err(Diagnostic::new(format!("a value of type {ty} takes no arguments"))
                    .at(span, "this is not a function")),
            },
        }
    }

    pub(super) fn object_method(
        &mut self,
        object: &'static str,
        method: &str,
        span: Span,
    ) -> Checked<Option<Overloads>> {
        let candidates: Vec<_> =
            self.object_member(object, &internal(method))?.into_iter().map(Candidate::plain).collect();
        Ok((!candidates.is_empty()).then(|| Overloads::new(&Name { text: object.into(), span }, None, candidates)))
    }

    /// `new Type(args)`. For a built-in type, users get the `create` or else the `apply` of its object.
    fn instantiation<'a>(
        &mut self,
        written: &ast::Type,
        args: &'a [ast::Argument],
        mut later_lists: Lists<'a>,
        hint: Option<&Ty>,
        span: Span,
    ) -> Checked<Expr> {
        let ast::TypeKind::Named { path, args: type_args } = &written.kind else {
            return Err(errors::not_a_value(span));
        };
        let (last, mut operands) = (&path[path.len() - 1], args.iter().map(Operand::written).collect::<Vec<_>>());
        let mut overloads = match self.type_at(path)? {
            TypeName::Class(id)
                if !id.in_prelude || (!span.is_users() && self.class(id).ast.name.text == last.text) =>
            {
                self.callee(Designator::Class(id), span)?
            }
            _ if is_exception(&last.text) => {
                operands.insert(0, Expr::string(&last.text, last.span).into());
                self.object_method("Throwable", "create", span)?.expect("the prelude declares it")
            }
            _ => {
                let mut object = self.lookup(&path[0])?.ok_or_else(|| self.unknown_name(&path[0]))?;
                for name in &path[1..] {
                    object = self.select(object, span, name)?;
                }
                let create = if let Designator::Object(name) = object {
                    self.object_method(name, "create", span)?
                } else {
                    None
                };
                create.map_or_else(|| self.callee(object, span), Ok)?
            }
        };
        if !type_args.is_empty() {
            overloads.type_args = Some(type_args.iter().map(|ty| self.written_type(ty)).collect::<Checked<_>>()?);
        }
        later_lists.push_front((operands, span));
        self.apply(Designator::Defs(overloads), later_lists, hint, span)
    }

    pub(super) fn apply_function(&mut self, function: Expr, mut operands: Vec<Operand>, span: Span) -> Checked<Expr> {
        let ty = self.head(&function.ty);
        let (params, result) = ty.as_function().expect("the caller saw a function");
        if params.len() == 1 && operands.len() > 1 {
            operands = vec![Operand::tuple(operands, span)];
        }
        if operands.len() != params.len() {
            return Err(errors::wrong_count("this function", "argument", params.len(), operands.len(), span));
        }
        let mut args = vec![function];
        for (operand, param) in operands.into_iter().zip(params) {
            if operand.name.is_some() || operand.spread {
                return Err(
                    Diagnostic::new("a function value takes only plain arguments").at(operand.span, "this is not one")
                );
            }
            args.push(self.check_operand(operand, param)?);
        }
        Ok(self.diverging(Expr::op(Op::Apply, args, result.clone(), span)))
    }

    /// Calls one of the overloads with as many lists as it takes. Those that are missing make it a function.
    fn call(
        &mut self,
        mut overloads: Overloads,
        lists: &mut Lists,
        hint: Option<&Ty>,
        mut span: Span,
    ) -> Checked<Expr> {
        let mut lambdas: Vec<Vec<VarId>> = Vec::new();
        // The wanted function says what the arguments will be, which picks among overloads.
        if lists.is_empty()
            && let Some((params, _)) = hint.map(|hint| self.head(hint)).as_ref().and_then(Ty::as_function)
            && self.may_be_function(&overloads, params.len())
        {
            let reads = self.stand_ins(params, &mut lambdas, span);
            lists.push_back((reads.into_iter().map(Operand::from).collect(), span));
        }
        let instance = self.choose(&overloads, lists.front_mut(), span)?;
        let is_exact =
            lambdas.is_empty() && lists.len() <= instance.lists.len() && lists.len() >= required_lists(&instance.ast);
        if let Some(hint) = hint.filter(|_| is_exact) {
            self.take_hint(&instance, hint)?;
        }

        let in_task = overloads.name.span.is_users()
            && overloads.receiver.as_ref().is_some_and(|receiver| self.head(&receiver.ty).is_library("RDD"));
        let mut values = Values { args: overloads.receiver.take().into_iter().collect(), statements: Vec::new() };
        if !lambdas.is_empty() {
            self.evaluate_so_far(&mut values);
        }
        let mut outside = std::mem::take(&mut values.statements);
        for (index, (list, types)) in instance.ast.param_lists.iter().zip(&instance.lists).enumerate() {
            if let Some((operands, end)) = lists.pop_front() {
                span = end;
                self.check_list(&instance, index, operands, &mut values, span)?;
            } else if may_be_left_out(list) {
                self.check_list(&instance, index, Vec::new(), &mut values, span)?;
            } else {
                if lambdas.is_empty() {
                    self.evaluate_so_far(&mut values);
                    outside.append(&mut values.statements);
                }
                values.args.extend(self.stand_ins(types, &mut lambdas, span));
            }
            self.solve_bounds(&instance, index + 1 == instance.lists.len(), span)?;
        }
        if in_task {
            values.statements.iter().chain(&values.args[1..]).for_each(|arg| self.mark_as_task_code(arg));
        }

        let mut call = self.emit_call(&instance, values.args, span)?.after(values.statements);
        // Scala lets a call have an empty list that its def does not.
        if instance.lists.is_empty() && !self.head(&call.ty).is(&Con::Function) {
            call.span = lists.pop_front_if(|(operands, _)| operands.is_empty()).map_or(span, |(_, end)| end);
        }
        Ok(lambdas.into_iter().rfold(call, |body, params| self.closure(params, body, span)).after(outside))
    }

    /// Adds the parameters of a lambda, and returns them as arguments.
    fn stand_ins(&mut self, types: &[Ty], lambdas: &mut Vec<Vec<VarId>>, span: Span) -> Vec<Expr> {
        let params: Vec<VarId> = types.iter().map(|ty| self.new_variable("argument", ty.clone())).collect();
        let reads = params.iter().map(|&param| self.read(param, span)).collect();
        lambdas.push(params);
        reads
    }

    pub(super) fn evaluate_so_far(&mut self, values: &mut Values) {
        let args = std::mem::take(&mut values.args).into_iter();
        values.args = args.map(|arg| self.evaluate_once(arg, &mut values.statements)).collect();
    }

    /// Lets the type that is wanted of a call say what its type arguments are, if it can.
    fn take_hint(&mut self, instance: &Instance, hint: &Ty) -> Checked<()> {
        let (result, hint) = (self.declared_result(instance)?, self.head(hint));
        // A result that could be anything is better left open: it may yet be converted to what is wanted.
        let is_open = self.head(&result).con().is_none() && !hint.is(&Con::Double);
        if !is_open && hint.con().is_some() && !result.mentions(&|con| *con == Con::Like) {
            self.unify(&result, &hint);
        }
        Ok(())
    }

    fn emit_call(&mut self, instance: &Instance, mut args: Vec<Expr>, span: Span) -> Checked<Expr> {
        let ty = self.instance_result(instance)?;
        let action = match self.defs[instance.def].kind.clone() {
            DefKind::Written | DefKind::Derived(_) | DefKind::Reflection(_) => {
                Action::Call(instance.def, instance.type_args.clone())
            }
            DefKind::Builtin(builtin) => Action::Builtin(builtin, instance.type_args.first().cloned()),
            DefKind::Intrinsic(op) => Action::Op(op),
            DefKind::Constructor(id) => {
                let fields = args.split_off(args.len() - self.class(id).ast.fields.len());
                let record = self.construct(ty, fields, span)?;
                return Ok(self.meeting_requirements(id, record).after(args));
            }
        };
        let call = self.narrow_environment(Expr { action, args, ty, span })?;
        let call = self.diverging(call);
        Ok(if instance.ast.name.span.is_users() { self.reopened(call) } else { call })
    }

    /// An expression of type `Nothing` fits anywhere.
    pub(super) fn diverging(&mut self, expr: Expr) -> Expr {
        if !self.head(&expr.ty).is(&Con::Nothing) {
            return expr;
        }
        let span = expr.span;
        Expr::op(Op::Diverge, [expr], self.fresh(), span)
    }

    fn mark_as_task_code(&mut self, arg: &Expr) {
        match arg.action {
            Action::Closure(body) => self.bodies[body].runs_in_task = true,
            Action::Bind(_) | Action::Op(Op::Sequence | Op::Record) => {
                arg.args.iter().for_each(|arg| self.mark_as_task_code(arg))
            }
            _ => {}
        }
    }
}

/// The receiver and the arguments of a call so far, and the statements that must come before them.
pub(super) struct Values {
    pub args: Vec<Expr>,
    pub statements: Vec<Expr>,
}
