//! Checked code to IR. What a function takes from outside becomes its captures, or its first parameters.

use std::{
    collections::{HashMap, HashSet},
    sync::Arc,
};

use super::{
    Checked, Checker,
    captures::{Reached, Uses},
    errors,
    tree::{Action, BodyId, Expr, VarId},
    types::{Con, Ty},
};
use crate::{
    diagnostic::Diagnostic,
    ir::{Function, FunctionId, Kind, Node, NodeId, Op, Type},
    runtime::Program,
    source::Span,
};

/// One function on its way to IR.
struct Lowering<'a> {
    checker: &'a mut Checker,
    /// The bodies that are being lowered together.
    batch: &'a HashMap<BodyId, (FunctionId, &'a Uses)>,
    origin: Span,
    locals: HashMap<VarId, u32>,
    in_scope: HashSet<VarId>,
    /// Numbered from 0, so that the same source gives the same code whatever was checked before it.
    labels: HashMap<u32, u32>,
    nodes: Vec<Node>,
}

impl Checker {
    /// Adds the `roots`, and all that they reach, to the program. If it fails, nothing is added.
    pub(super) fn lower(&mut self, roots: &[BodyId], program: &Arc<Program>) -> Checked<()> {
        let reached = self.reach(roots)?;
        let ids = program.next_id()..;
        let batch = reached.iter().zip(ids.clone()).map(|(summary, id)| (summary.body, (id, &summary.uses))).collect();
        let functions = reached.iter().map(|summary| self.lower_function(summary, &batch)).collect::<Checked<_>>()?;
        program.extend(functions).map_err(Diagnostic::from)?;
        for (summary, id) in reached.into_iter().zip(ids) {
            let body = &mut self.bodies[summary.body];
            body.lowered = Some((id, summary.uses));
            body.expr = Expr::unit(summary.origin).into();
        }
        Ok(())
    }

    fn lower_function(&mut self, summary: &Reached, batch: &HashMap<BodyId, (FunctionId, &Uses)>) -> Checked<Function> {
        let (body, origin) = (&self.bodies[summary.body], summary.origin);
        let (name, expr, is_closure) = (Arc::from(&*body.name), body.expr.clone(), body.is_closure);
        let inputs: Vec<VarId> = summary.uses.keys().chain(&body.params).copied().collect();
        let types = inputs.iter().map(|&input| self.lower_type(&self.variable(input).ty.clone(), origin));
        let mut captures: Vec<Type> = types.collect::<Checked<_>>()?;
        let params = captures.split_off(if is_closure { summary.uses.len() } else { 0 });

        let (in_scope, locals) = (inputs.iter().copied().collect(), inputs.into_iter().zip(0..).collect());
        let mut lowering =
            Lowering { checker: self, batch, origin, locals, in_scope, labels: HashMap::new(), nodes: Vec::new() };
        lowering.expr(&expr)?;
        Ok(Function { name, captures, params, nodes: lowering.nodes })
    }

    pub(super) fn lower_type(&mut self, ty: &Ty, span: Span) -> Checked<Type> {
        let ty = self.settle(ty);
        self.lower_settled(&ty, span).map(|(lowered, _)| lowered)
    }

    /// The IR type, and how many types it is made of.
    fn lower_settled(&mut self, ty: &Ty, span: Span) -> Checked<(Type, usize)> {
        if let Some(&known) = self.lowered_types.get(ty) {
            return Ok(known);
        }
        let (con, is_boxed) = (ty.con().expect("the type is settled"), self.is_boxed(ty)?);
        let parts = match con {
            Con::Class(..) => self.field_types(ty)?,
            _ => ty.args().to_vec(),
        };
        let parts = parts.iter().filter(|_| !is_boxed).map(|part| self.lower_settled(part, span));
        let (mut parts, sizes): (Vec<Type>, Vec<usize>) = parts.collect::<Checked<_>>()?;
        let size = 1 + sizes.iter().sum::<usize>();
        if size > Type::MAX_PARTS {
            return Err(errors::type_too_large(span));
        }
        let lowered = Type::new(match con {
            Con::Bool => Kind::Bool,
            Con::Int => Kind::Int,
            Con::Double => Kind::Double,
            Con::Char => Kind::Char,
            Con::String => Kind::String,
            Con::Array => Kind::Array(parts[0]),
            Con::Columns => Kind::Columns(parts[0]),
            Con::Cell => Kind::Cell(parts[0]),
            Con::Function => {
                let result = parts.pop().expect("a function has a result");
                Kind::Function(parts, result)
            }
            Con::Handle => Kind::Handle,
            Con::Generator => Kind::Generator,
            Con::Dynamic => Kind::Dynamic,
            Con::Class(..) if is_boxed => Kind::Dynamic,
            Con::Nothing | Con::Tuple(_) | Con::Class(..) => Kind::Record(parts),
            Con::Param(..) | Con::Like => {
                return Err(Diagnostic::new(format!("the type {ty} is used outside of its def")).at(span, "here"));
            }
        });
        self.lowered_types.insert(ty.clone(), (lowered, size));
        Ok((lowered, size))
    }
}

impl Lowering<'_> {
    fn expr(&mut self, expr: &Expr) -> Checked<NodeId> {
        let Action::Closure(body) = expr.action else { return self.node(expr) };
        let mut steps = self.prepare_lookups(body)?;
        let closure = self.node(expr)?;
        if steps.is_empty() {
            return Ok(closure);
        }
        steps.push(closure);
        self.push(Op::Sequence, steps, &expr.ty, None)
    }

    /// Any closure may end up in a task, so the RDDs that it looks keys up in are made ready when it is made.
    fn prepare_lookups(&mut self, closure: BodyId) -> Checked<Vec<NodeId>> {
        let uses = self.function_of(closure).1.iter().filter(|(variable, _)| self.in_scope.contains(variable));
        let rdds: Vec<_> = uses.filter_map(|(&variable, used)| Some((variable, used.preparer?))).collect();
        let prepare = |(variable, preparer)| {
            let mut args = Vec::new();
            let function = self.reference(preparer, &mut args)?;
            args.push(self.expr(&self.checker.read(variable, self.origin).loaded())?);
            self.push(Op::Call(function), args, &Ty::unit(), None)
        };
        rdds.into_iter().map(prepare).collect()
    }

    fn node(&mut self, expr: &Expr) -> Checked<NodeId> {
        let mut args = Vec::new();
        let op = match &expr.action {
            Action::Op(Op::Block(label)) => Op::Block(numbered(&mut self.labels, *label)),
            Action::Op(Op::Break(label)) => Op::Break(numbered(&mut self.labels, *label)),
            Action::Op(op) => op.clone(),
            Action::Read(variable) => Op::Local(numbered(&mut self.locals, *variable)),
            Action::Bind(variable) => Op::Let(numbered(&mut self.locals, *variable)),
            Action::Closure(body) => Op::Closure(self.reference(*body, &mut args)?),
            Action::Call(..) => {
                let body = self.checker.callee_body(expr, self.origin)?;
                Op::Call(self.reference(body, &mut args)?)
            }
            Action::Builtin(builtin, item) => Op::Builtin(
                builtin.name.into(),
                item.as_ref().map(|ty| self.checker.lower_type(ty, self.origin)).transpose()?,
            ),
        };
        for arg in &expr.args {
            args.push(self.expr(arg)?);
            self.in_scope.extend(arg.bound_variable());
        }
        for variable in expr.args.iter().filter_map(Expr::bound_variable) {
            self.in_scope.remove(&variable);
        }
        self.push(op, args, &expr.ty, expr.span.is_users().then_some(expr.span))
    }

    /// The function of a body. What it takes from outside is added to `args`.
    fn reference(&mut self, body: BodyId, args: &mut Vec<NodeId>) -> Checked<FunctionId> {
        let (id, uses) = self.function_of(body);
        if let Some((&variable, used)) = uses.iter().find(|(variable, _)| !self.in_scope.contains(variable)) {
            return Err(errors::out_of_its_block(&self.checker.variable(variable).name, used.span));
        }
        for variable in uses.keys().copied().collect::<Vec<_>>() {
            let (local, ty) = (numbered(&mut self.locals, variable), self.checker.variable(variable).ty.clone());
            args.push(self.push(Op::Local(local), Vec::new(), &ty, None)?);
        }
        Ok(id)
    }

    fn function_of(&self, body: BodyId) -> (FunctionId, &Uses) {
        self.checker.bodies[body].lowered.as_ref().map_or_else(|| self.batch[&body], |(id, uses)| (*id, uses))
    }

    fn push(&mut self, op: Op, args: Vec<NodeId>, ty: &Ty, span: Option<Span>) -> Checked<NodeId> {
        let ty = self.checker.lower_type(ty, span.unwrap_or(self.origin))?;
        self.nodes.push(Node { op, args, ty, span });
        Ok(self.nodes.len() as NodeId - 1)
    }
}

fn numbered(numbers: &mut HashMap<u32, u32>, key: u32) -> u32 {
    let next = numbers.len() as u32;
    *numbers.entry(key).or_insert(next)
}
