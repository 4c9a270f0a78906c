//! `def`s: their signatures, and their bodies for each list of type arguments.

use std::rc::Rc;

use super::{
    Checked, Checker, Context,
    class::ClassId,
    derive::Derived,
    errors,
    overload::Candidate,
    reflect::Reflection,
    scope::{Entry, Scope, Term},
    tree::{BodyId, Expr, VarId},
    types::Ty,
};
use crate::{
    builtins::Builtin,
    diagnostic::Diagnostic,
    ir::{MemoryOp, Op, ScalarOp},
    prelude::{self, Container},
    source::Span,
    syntax::ast::{self, Name, Passing},
};

/// For how many lists of types one input may need a def. One that calls itself with larger types needs ever more.
const MAX_NEW_INSTANCES: usize = 1000;

pub(super) type DefId = usize;

pub(super) struct Def {
    pub ast: Rc<ast::Def>,
    pub kind: DefKind,
    pub owner: Option<Owner>,
    pub scope: Scope,
    signature: Option<Rc<Signature>>,
    /// In terms of the signature's type parameters.
    result: Option<Ty>,
    was_entered: bool,
}

#[derive(Clone)]
pub(super) enum DefKind {
    Written,
    Builtin(&'static Builtin),
    /// A call is this operation on the receiver and the arguments.
    Intrinsic(Op),
    /// A method that every type has, whose body follows from the type.
    Derived(Derived),
    /// A member of `Fields`, whose body follows from its first type argument.
    Reflection(Reflection),
    Constructor(ClassId),
}

/// The type that a method belongs to, in terms of its own type parameters.
#[derive(Clone)]
pub(super) struct Owner {
    pub generics: Vec<Ty>,
    pub receiver: Ty,
}

struct Signature {
    /// The owner's type parameters, and then the def's own.
    generics: Vec<Ty>,
    /// What each parameter is inside the body: a function if it is passed by name, and a `Seq` if it is repeated.
    lists: Vec<Vec<Ty>>,
    bounds: Vec<Bound>,
}

/// `subject <: Trait[args]`
#[derive(Clone)]
pub(super) struct Bound {
    pub subject: Ty,
    pub required: &'static Container,
    pub args: Vec<Ty>,
}

/// The signature of a def at one call.
pub(super) struct Instance {
    pub def: DefId,
    pub ast: Rc<ast::Def>,
    pub type_args: Vec<Ty>,
    pub lists: Vec<Vec<Ty>>,
    pub bounds: Vec<Bound>,
}

impl DefKind {
    /// What a def of the prelude that has no body stands for.
    pub fn supplied_by_compiler(owner: &str, name: &Name) -> Checked<Self> {
        let op = match (owner, &*name.text) {
            ("Array" | "Columns", "apply") => Op::Memory(MemoryOp::Get),
            ("Array", "update") => Op::Memory(MemoryOp::Set),
            ("Array" | "Columns", "length") => Op::Memory(MemoryOp::Length),
            ("Array", "part") => Op::Memory(MemoryOp::Slice),
            ("String", "byte_length") => Op::Memory(MemoryOp::ByteLength),
            ("String", "byte") => Op::Memory(MemoryOp::Byte),
            ("Int", "to_double" | "to_char") | ("Double" | "Char" | "Boolean", "to_int") => {
                Op::Scalar(ScalarOp::Convert)
            }
            ("Int", "wrapping_add") => Op::Scalar(ScalarOp::WrappingAdd),
            ("Int", "wrapping_sub") => Op::Scalar(ScalarOp::WrappingSubtract),
            ("Int", "wrapping_mul") => Op::Scalar(ScalarOp::WrappingMultiply),
            ("Int", "least") => Op::Scalar(ScalarOp::Least),
            ("Int", "greatest") => Op::Scalar(ScalarOp::Greatest),
            ("Int", "mul_high") => Op::Scalar(ScalarOp::MultiplyHigh),
            ("Int", "reverse_bytes") => Op::Scalar(ScalarOp::ReverseBytes),
            ("Double", "bits") => Op::Scalar(ScalarOp::Bits),
            ("Double", "abs") => Op::Scalar(ScalarOp::Absolute),
            ("Double", "floor") => Op::Scalar(ScalarOp::Floor),
            ("math", "sqrt") => Op::Scalar(ScalarOp::SquareRoot),
            (prelude::RUNTIME, "new_array") => Op::Memory(MemoryOp::NewArray),
            (prelude::RUNTIME, "tabulate") => Op::Memory(MemoryOp::Tabulate),
            (prelude::RUNTIME, "boxed") => Op::Memory(MemoryOp::Box),
            (prelude::RUNTIME, "unboxed") => Op::Memory(MemoryOp::Unbox),
            (prelude::RUNTIME, "zero") => Op::Zero,
            (prelude::RUNTIME, "rarely") => Op::Rarely,
            (prelude::RUNTIME, "apart") => Op::Apart,
            (prelude::RUNTIME, "catching") => Op::Catch,
            (prelude::ANY, method) if let Some(derived) = Derived::named(method) => return Ok(Self::Derived(derived)),
            ("Fields", member) if let Some(member) = Reflection::named(member) => return Ok(Self::Reflection(member)),
            _ => return Err(Diagnostic::new(format!("`{}` needs a body", name.text)).at(name.span, "declared here")),
        };
        Ok(Self::Intrinsic(op))
    }
}

impl Checker {
    pub(super) fn new_def(&mut self, ast: Rc<ast::Def>, kind: DefKind, owner: Option<Owner>, scope: Scope) -> DefId {
        self.defs.push(Def { ast, kind, owner, scope, signature: None, result: None, was_entered: false });
        self.defs.len() - 1
    }

    /// Runs `check` in the scope of a def, with its type parameters standing for `type_args`.
    pub(super) fn inside<T>(
        &mut self,
        def: DefId,
        type_args: &[Ty],
        check: impl FnOnce(&mut Self) -> Checked<T>,
    ) -> Checked<T> {
        let signature = self.signature(def)?;
        self.within(Context { scope: self.defs[def].scope.clone(), returns: None, in_definition: true }, |checker| {
            checker.declare_generics(&signature.generics, type_args);
            check(checker)
        })
    }

    fn signature(&mut self, def: DefId) -> Checked<Rc<Signature>> {
        let Def { ast, owner, scope, signature, .. } = &self.defs[def];
        if let Some(known) = signature {
            return Ok(known.clone());
        }
        let (ast, scope) = (ast.clone(), scope.clone());
        let inherited = owner.as_ref().map(|owner| owner.generics.clone()).unwrap_or_default();
        self.within(Context { scope, ..Context::default() }, |checker| {
            checker.declare_generics(&inherited, &inherited);
            let own = checker.new_generics(&ast.type_params);
            let mut bounds = Vec::new();
            for (param, subject) in ast.type_params.iter().zip(&own) {
                if let Some((required, args)) = param.bound.as_ref().map(|ty| checker.written_trait(ty)).transpose()? {
                    bounds.push(Bound { subject: subject.clone(), required, args });
                }
            }
            let lists =
                ast.param_lists.iter().map(|list| list.params.iter().map(|p| checker.parameter_type(p)).collect());
            let lists = lists.collect::<Checked<_>>()?;
            checker.defs[def].result = ast.result.as_ref().map(|ty| checker.written_type(ty)).transpose()?;
            let signature = Rc::new(Signature { generics: [inherited, own].concat(), lists, bounds });
            Ok(checker.defs[def].signature.insert(signature).clone())
        })
    }

    pub(super) fn parameter_type(&mut self, param: &ast::Param) -> Checked<Ty> {
        let ty = self.written_type(&param.ty)?;
        match param.passing {
            Passing::Value => Ok(ty),
            Passing::ByName => Ok(Ty::function([], ty)),
            Passing::Repeated => self.library_type("Seq", [ty]),
        }
    }

    /// The declared type of the result, or else the type of the body.
    pub(super) fn result_type(&mut self, def: DefId) -> Checked<Ty> {
        self.signature(def)?;
        if self.defs[def].result.is_none() {
            self.check_definition(def)?;
        }
        let Def { ast, result, .. } = &self.defs[def];
        result.clone().ok_or_else(|| {
            Diagnostic::new(format!("`{}` calls itself, so it must declare the type of its result", ast.name.text))
                .at(ast.name.span, "declared here")
                .help(format!("write it as in `def {}(…): Int = …`", ast.name.text))
        })
    }

    /// Checks a def as it is written, unless that has been started.
    pub(super) fn check_definition(&mut self, def: DefId) -> Checked<()> {
        if std::mem::replace(&mut self.defs[def].was_entered, true) {
            return Ok(());
        }
        let (ast, generics) = (self.defs[def].ast.clone(), self.signature(def)?.generics.clone());
        errors::refuse_repeats(ast.param_lists.iter().flat_map(|list| &list.params).map(|param| &param.name))?;
        if let Some(body) = self.check_body(def, &generics, true)? {
            let result = self.resolve(&self.bodies[body].expr.ty);
            self.defs[def].result.get_or_insert(result);
            if generics.is_empty() {
                self.instances.insert((def, generics), body);
            }
        }
        Ok(())
    }

    /// The body of a def for these types, which must be settled.
    pub(super) fn body_for(&mut self, def: DefId, type_args: Vec<Ty>) -> Checked<BodyId> {
        let key = (def, type_args);
        if let Some(&known) = self.instances.get(&key) {
            return Ok(known);
        }
        let count = self.new_instances.entry(def).or_default();
        *count += 1;
        if *count > MAX_NEW_INSTANCES {
            let name = &self.defs[def].ast.name;
            return Err(Diagnostic::new(format!("`{}` is needed for more than {MAX_NEW_INSTANCES} types", name.text))
                .at(name.span, "compiled once for each")
                .help("a def may not call itself with ever larger types"));
        }
        let body = self.check_body(def, &key.1, false)?.expect("only defs with a body are called");
        self.instances.insert(key, body);
        Ok(body)
    }

    fn check_body(&mut self, def: DefId, type_args: &[Ty], with_defaults: bool) -> Checked<Option<BodyId>> {
        let signature = self.signature(def)?;
        let Def { ast, kind, owner, result, .. } = &self.defs[def];
        let (ast, kind, specialize) =
            (ast.clone(), kind.clone(), |ty: &Ty| ty.substitute(&signature.generics, type_args));
        let (receiver, result) =
            (owner.as_ref().map(|owner| specialize(&owner.receiver)), result.as_ref().map(specialize));
        let result = result.map(|ty| self.normalize(&ty)).transpose()?;

        self.inside(def, type_args, |checker| {
            let mut params: Vec<VarId> = receiver.into_iter().map(|ty| checker.declare_this(ty)).collect();
            for (param, ty) in
                ast.param_lists.iter().flat_map(|list| &list.params).zip(signature.lists.iter().flatten())
            {
                if let Some(default) = param.default.as_ref().filter(|_| with_defaults) {
                    checker.check_argument_syntax(default, param, ty)?;
                }
                params.push(checker.declare_parameter(param, specialize(ty)));
            }
            let expr = match (kind, &ast.body, result) {
                (DefKind::Derived(derived), ..) => checker.derive(derived, &params, ast.name.span)?,
                (DefKind::Reflection(member), ..) => checker.reflect(member, &type_args[0], &params, ast.name.span)?,
                (_, Some(body), Some(result)) => checker.returning(body, result)?,
                (_, Some(body), None) => checker.infer(body, None)?,
                (_, None, _) => return Ok(None),
            };
            Ok(Some(checker.new_body(&ast.name.text, params, expr)))
        })
    }

    fn returning(&mut self, body: &ast::Expr, result: Ty) -> Checked<Expr> {
        let label = self.next_serial();
        self.context.returns = Some((label, result.clone()));
        let expr = self.check(body, &result)?;
        Ok(if expr.breaks_to(label) { expr.labelled(label) } else { expr })
    }

    pub(super) fn declare_this(&mut self, ty: Ty) -> VarId {
        let this = self.declare_variable(&"this".into(), ty);
        self.declare(Entry::Members(Term::Variable(this)));
        this
    }

    pub(super) fn declare_parameter(&mut self, param: &ast::Param, ty: Ty) -> VarId {
        let id = self.declare_variable(&param.name.text, ty);
        self.variables[id as usize].by_name = param.passing == Passing::ByName;
        id
    }

    /// Gives a def's own type parameters the types that were written, or else unknown ones.
    pub(super) fn instantiate(
        &mut self,
        candidate: &Candidate,
        written: Option<&[Ty]>,
        span: Span,
    ) -> Checked<Instance> {
        let (signature, ast) = (self.signature(candidate.def)?, self.defs[candidate.def].ast.clone());
        let mut own: Vec<Ty> = ast.type_params.iter().map(|_| self.fresh()).collect();
        if let Some(written) = written {
            // A parameter with a bound is the prelude's way to take any collection, and Scala has none there.
            let visible = ast.type_params.iter().filter(|param| param.bound.is_none()).count();
            if written.len() != visible && written.len() != own.len() {
                return Err(errors::wrong_count(
                    &format!("`{}`", ast.name.text),
                    "type argument",
                    visible,
                    written.len(),
                    span,
                ));
            }
            own[..written.len()].clone_from_slice(written);
        }
        let type_args = [candidate.owner_args.clone(), own].concat();
        let specialize = |types: &[Ty]| types.iter().map(|ty| ty.substitute(&signature.generics, &type_args)).collect();
        let bounds = signature.bounds.iter().map(|bound| Bound {
            subject: bound.subject.substitute(&signature.generics, &type_args),
            required: bound.required,
            args: specialize(&bound.args),
        });
        let (bounds, lists) = (bounds.collect(), signature.lists.iter().map(|list| specialize(list)).collect());
        Ok(Instance { def: candidate.def, ast, type_args, lists, bounds })
    }

    /// The result of a call, in which any `Like` is still to be worked out.
    pub(super) fn declared_result(&mut self, instance: &Instance) -> Checked<Ty> {
        let result = self.result_type(instance.def)?;
        Ok(self.resolve(&result).substitute(&self.signature(instance.def)?.generics, &instance.type_args))
    }

    pub(super) fn instance_result(&mut self, instance: &Instance) -> Checked<Ty> {
        let result = self.declared_result(instance)?;
        self.normalize(&result)
    }

    /// A def as it would be declared, with the types that were inferred.
    pub(super) fn describe_def(&mut self, def: DefId) -> Checked<String> {
        let (ast, signature, result) = (self.defs[def].ast.clone(), self.signature(def)?, self.result_type(def)?);
        let mut text = format!("def {}", ast.name.text);
        if !ast.type_params.is_empty() {
            text +=
                &format!("[{}]", ast.type_params.iter().map(|param| &*param.name.text).collect::<Vec<_>>().join(", "));
        }
        for (list, types) in ast.param_lists.iter().zip(&signature.lists) {
            let params = list.params.iter().zip(types).map(|(param, ty)| match param.passing {
                Passing::Value => format!("{}: {ty}", param.name.text),
                Passing::ByName => format!("{}: => {}", param.name.text, ty.args()[0]),
                Passing::Repeated => format!("{}: {}*", param.name.text, ty.args()[0]),
            });
            text += &format!("({})", params.collect::<Vec<_>>().join(", "));
        }
        Ok(format!("{text}: {}", self.resolve(&result)))
    }
}
