//! Matches one list of arguments to its parameters, and checks them.

use super::{
    Checked, Checker,
    call::Values,
    definition::Instance,
    errors,
    name::{Designator, snake_case},
    named_tuple::tuple_con,
    overload::Overloads,
    shown::is_only_shown,
    tree::{Action, Expr},
    types::{Con, Ty},
};
use crate::{
    diagnostic::Diagnostic,
    ir::Op,
    source::Span,
    syntax::ast::{self, ExprKind, Name, Passing},
};

/// An argument, or a field of a tuple.
pub(super) struct Operand<'a> {
    pub name: Option<&'a Name>,
    pub spread: bool,
    pub form: Form<'a>,
    pub span: Span,
}

pub(super) enum Form<'a> {
    Written(&'a ast::Expr),
    Checked(Expr),
    /// A def that is passed as a function, once it is known which function is wanted.
    Method(Overloads),
    /// Several arguments that are passed as one.
    Tuple(Vec<Operand<'a>>),
}

impl<'a> Operand<'a> {
    pub fn written(argument: &'a ast::Argument) -> Self {
        Self { spread: argument.spread, ..Self::named(argument.name.as_ref(), &argument.value) }
    }

    pub fn named(name: Option<&'a Name>, value: &'a ast::Expr) -> Self {
        Self { name, spread: false, form: Form::Written(value), span: value.span }
    }

    pub fn tuple(fields: Vec<Self>, span: Span) -> Self {
        Self { name: None, spread: false, form: Form::Tuple(fields), span }
    }

    /// Whether this needs the types of its parameters from outside, and so is checked after other arguments.
    fn is_function_literal(&self) -> bool {
        match &self.form {
            Form::Written(expr) => function_literal(expr).is_some(),
            Form::Method(_) => true,
            Form::Checked(_) | Form::Tuple(_) => false,
        }
    }
}

impl From<Expr> for Operand<'_> {
    fn from(value: Expr) -> Self {
        Self { name: None, spread: false, span: value.span, form: Form::Checked(value) }
    }
}

fn function_literal(expr: &ast::Expr) -> Option<&ast::Expr> {
    match &expr.kind {
        ExprKind::Lambda(..) | ExprKind::Cases(_) | ExprKind::MethodValue(_) => Some(expr),
        ExprKind::Block(statements) if let Some(ast::Statement::Expr(last)) = statements.last() => {
            function_literal(last)
        }
        _ => None,
    }
}

/// The prelude's `num_partitions: Partitioner` stands for two overloads of Spark's, and has the names of both.
fn answers_to(param: &ast::Param, name: &Name) -> bool {
    let takes_partitioner = !param.name.span.is_users()
        && matches!(&param.ty.kind, ast::TypeKind::Named { path, .. } if &*path[0].text == "Partitioner");
    param.name.text == name.text
        || *param.name.text == *snake_case(&name.text)
        || (takes_partitioner && matches!(&*name.text, "partitioner" | "p"))
}

/// The position of the parameter that each operand is for.
pub(super) fn assign(def: &ast::Def, list: &ast::ParamList, operands: &[Operand], span: Span) -> Checked<Vec<usize>> {
    let params = &list.params;
    let repeated = params.iter().position(|param| param.passing == Passing::Repeated);
    let wrong_count =
        || errors::wrong_count(&format!("`{}`", def.name.text), "argument", params.len(), operands.len(), span);
    let (mut positions, mut given) = (Vec::new(), vec![false; params.len()]);
    for (index, operand) in operands.iter().enumerate() {
        let position = match operand.name {
            Some(name) => {
                let position = params.iter().position(|param| answers_to(param, name));
                position.ok_or_else(|| errors::unknown_parameter(def, list, name))?
            }
            None => repeated.map_or(index, |repeated| index.min(repeated)),
        };
        let was_given = std::mem::replace(given.get_mut(position).ok_or_else(wrong_count)?, true);
        if operand.spread && (Some(position) != repeated || index + 1 < operands.len() || was_given) {
            return Err(
                Diagnostic::new("`: _*` passes all the arguments of a repeated parameter").at(operand.span, "not here")
            );
        }
        if was_given && Some(position) != repeated {
            let message = format!("`{}` is given twice", params[position].name.text);
            return Err(Diagnostic::new(message).at(operand.span, "the second time"));
        }
        positions.push(position);
    }
    let is_missing =
        |(param, given): &(&ast::Param, bool)| !given && param.default.is_none() && param.passing != Passing::Repeated;
    match params.iter().zip(given).find(is_missing) {
        Some((param, _)) => Err(wrong_count().help(format!("`{}` is missing", param.name.text))),
        None => Ok(positions),
    }
}

impl Checker {
    /// Checks the operands for one list of a call, and adds them to `values` in the order of the parameters.
    pub(super) fn check_list(
        &mut self,
        instance: &Instance,
        index: usize,
        operands: Vec<Operand>,
        values: &mut Values,
        span: Span,
    ) -> Checked<()> {
        let (list, types) = (&instance.ast.param_lists[index], &instance.lists[index]);
        let mut given: Vec<Vec<Operand>> = list.params.iter().map(|_| Vec::new()).collect();
        let positions = assign(&instance.ast, list, &operands, span)?;
        for (&position, operand) in positions.iter().zip(operands) {
            given[position].push(operand);
        }
        let mut order: Vec<_> = given.into_iter().enumerate().collect();
        order.sort_by_key(|(_, operands)| operands.first().is_some_and(Operand::is_function_literal));

        let mut checked: Vec<Option<Expr>> = vec![None; types.len()];
        for (position, mut operands) in order {
            let (param, ty) = (&list.params[position], &types[position]);
            checked[position] = match param.passing {
                Passing::Repeated if !operands.iter().any(|operand| operand.spread) => {
                    Some(self.repeated(operands, ty, span)?)
                }
                _ => operands.pop().map(|operand| self.check_argument(operand, param, ty)).transpose()?,
            };
            self.solve_bounds(instance, false, span)?;
        }
        // Named arguments are evaluated in the order in which they are written.
        if !positions.is_sorted() {
            self.evaluate_so_far(values);
            for position in positions {
                checked[position] = checked[position].take().map(|arg| self.evaluate_once(arg, &mut values.statements));
            }
        }
        for ((value, param), ty) in checked.into_iter().zip(&list.params).zip(types) {
            let value = value
                .map_or_else(|| self.default_argument(instance, param, ty, values), Ok)
                .map_err(|problem| if span.is_users() { errors::shown_at(problem, span) } else { problem })?;
            values.args.push(value);
        }
        Ok(())
    }

    fn check_argument(&mut self, operand: Operand, param: &ast::Param, ty: &Ty) -> Checked<Expr> {
        let span = operand.span;
        let check = |checker: &mut Self, ty: &Ty| {
            let is_shown = is_only_shown(param) && checker.head(ty).con().is_none();
            let value =
                if is_shown { checker.shown_operand(operand) } else { checker.infer_operand(operand, Some(ty)) };
            checker.coerce(value?, ty)
        };
        if param.passing != Passing::ByName {
            return check(self, ty);
        }
        let body = self.in_lambda(|checker| check(checker, &ty.args()[0]))?;
        Ok(self.closure(Vec::new(), body, span))
    }

    pub(super) fn check_argument_syntax(&mut self, value: &ast::Expr, param: &ast::Param, ty: &Ty) -> Checked<Expr> {
        self.check_argument(Operand::named(None, value), param, ty)
    }

    /// A default is checked in the scope of its def, where it may use `this` and the parameters before it.
    pub(super) fn default_argument(
        &mut self,
        instance: &Instance,
        param: &ast::Param,
        ty: &Ty,
        values: &mut Values,
    ) -> Checked<Expr> {
        let default = param.default.as_ref().expect("`assign` saw that it has one");
        let has_receiver = self.defs[instance.def].owner.is_some();
        self.inside(instance.def, &instance.type_args, |checker| {
            if !matches!(default.kind, ExprKind::Literal(_)) {
                let params = instance.ast.param_lists.iter().flat_map(|list| &list.params).map(Some);
                for (param, arg) in has_receiver.then_some(None).into_iter().chain(params).zip(&mut values.args) {
                    let variable = match param {
                        Some(param) => checker.declare_parameter(param, arg.ty.clone()),
                        None => checker.declare_this(arg.ty.clone()),
                    };
                    let read = checker.read(variable, arg.span);
                    values.statements.push(std::mem::replace(arg, read).bound_to(variable));
                }
            }
            checker.check_argument_syntax(default, param, ty)
        })
    }

    /// The `Seq` of the operands.
    fn repeated(&mut self, operands: Vec<Operand>, sequence: &Ty, span: Span) -> Checked<Expr> {
        let item = &sequence.args()[0];
        let mut items: Vec<Expr> = Vec::new();
        let is_known = self.head(item).con().is_some();
        for operand in operands {
            items.push(match items.first().map(|first| first.ty.clone()) {
                _ if is_known => self.check_operand(operand, item)?,
                Some(first) if operand.is_function_literal() => self.check_operand(operand, &first)?,
                _ => self.infer_operand(operand, None)?,
            });
        }
        let (items, joined) = self.join(items, "the items have different types")?;
        if !self.unify(item, &joined) {
            return Err(self.mismatch(item, &joined, span));
        }
        Ok(Expr::op(Op::Record, [Expr::array(items, item.clone(), span)], sequence.clone(), span))
    }

    pub(super) fn check_operand(&mut self, operand: Operand, expected: &Ty) -> Checked<Expr> {
        let value = self.infer_operand(operand, Some(expected))?;
        self.coerce(value, expected)
    }

    pub(super) fn infer_operand(&mut self, operand: Operand, hint: Option<&Ty>) -> Checked<Expr> {
        match operand.form {
            Form::Written(expr) => self.infer(expr, hint),
            Form::Checked(value) => Ok(value),
            Form::Method(overloads) => self.value_of(Designator::Defs(overloads), hint, operand.span),
            Form::Tuple(fields) => {
                let hint = hint.map(|hint| self.head(hint));
                let hint =
                    hint.filter(|hint| matches!(hint.con(), Some(Con::Tuple(_))) && hint.args().len() == fields.len());
                let con = tuple_con(fields.iter().map(|field| field.name))?;
                if let Some(hint) = &hint {
                    self.refuse_other_names(&fields, hint)?;
                }
                let fields = fields.into_iter().enumerate().map(|(index, field)| match &hint {
                    Some(hint) => self.check_operand(field, &hint.args()[index]),
                    None => self.infer_operand(field, None),
                });
                let fields: Vec<Expr> = fields.collect::<Checked<_>>()?;
                let ty = Ty::of(con, fields.iter().map(|field| field.ty.clone()));
                Ok(Expr { action: Action::Op(Op::Record), args: fields, ty, span: operand.span })
            }
        }
    }

    /// Checks an operand before it is known which overload it is for, unless it is a function.
    pub(super) fn precheck<'a>(&mut self, operand: Operand<'a>) -> Checked<Operand<'a>> {
        let Operand { name, spread, span, .. } = operand;
        let form = match operand.form {
            _ if operand.is_function_literal() => return Ok(operand),
            Form::Written(expr @ ast::Expr { kind: ExprKind::Name(_) | ExprKind::Select(..), .. }) => {
                match self.designator(expr)? {
                    Designator::Defs(overloads) if self.needs_arguments(&overloads) => Form::Method(overloads),
                    class @ Designator::Class(_) => Form::Method(self.callee(class, span)?),
                    other => Form::Checked(self.value_of(other, None, span)?),
                }
            }
            _ => Form::Checked(self.infer_operand(operand, None)?),
        };
        Ok(Operand { name, spread, form, span })
    }

    /// Whether the first list of a def takes these prechecked operands.
    pub(super) fn accepts(&mut self, instance: &Instance, operands: &[Operand], allow_conversions: bool) -> bool {
        let Some(list) = instance.ast.param_lists.first() else { return true };
        let Ok(positions) = assign(&instance.ast, list, operands, instance.ast.name.span) else { return false };
        let fits = operands.iter().zip(positions).all(|(operand, position)| {
            let ty = &instance.lists[0][position];
            let is_wrapped = list.params[position].passing != Passing::Value && !operand.spread;
            let ty = self.head(if is_wrapped { &ty.args()[0] } else { ty });
            match &operand.form {
                Form::Checked(value) if allow_conversions => self.converts(&value.ty, &ty, value.span),
                Form::Checked(value) => self.unify(&value.ty, &ty),
                Form::Written(expr)
                    if let Some(ExprKind::Lambda(own, _)) = function_literal(expr).map(|literal| &literal.kind)
                        && let Some((params, _)) = ty.as_function() =>
                {
                    own.len() == params.len() || allow_conversions
                }
                _ => ty.con().is_none() || ty.is(&Con::Function) || ty.is_library("PartialFunction"),
            }
        });
        fits && self.solve_bounds(instance, false, instance.ast.name.span).is_ok()
    }

    /// Checks each bound whose subject is known, which says what its items are. In the end, one that is still
    /// unknown may as well be a sequence.
    pub(super) fn solve_bounds(&mut self, instance: &Instance, is_last: bool, span: Span) -> Checked<()> {
        for bound in &instance.bounds {
            if self.head(&bound.subject).con().is_none() {
                if is_last {
                    let sequence = self.library_type("Seq", bound.args.clone())?;
                    self.unify(&bound.subject, &sequence);
                }
                continue;
            }
            let found = self.as_trait(&bound.subject, bound.required.name)?;
            if !found
                .as_ref()
                .is_some_and(|found| self.unify(&Ty::tuple(found.clone()), &Ty::tuple(bound.args.clone())))
            {
                let items =
                    found.and(bound.args.first()).map(|item| format!(" of {}", self.resolve(item))).unwrap_or_default();
                let message = format!(
                    "`{}` needs a collection{items}, not {}",
                    instance.ast.name.text,
                    self.resolve(&bound.subject)
                );
                return Err(Diagnostic::new(message).at(span, "in this call"));
            }
        }
        Ok(())
    }
}
