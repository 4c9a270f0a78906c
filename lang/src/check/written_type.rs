//! Types as programs write them.

use super::{
    Checked, Checker, Context,
    library::internal,
    named_tuple::tuple_con,
    scope::{Entry, Package, Term, TypeName},
    types::{Con, Ty},
};
use crate::syntax::ast::{self, Name, TypeKind};

/// The types that are part of the compiler, and whether users may name them.
const PRIMITIVES: &[(&str, Con, bool)] = &[
    ("Int", Con::Int, true),
    ("Long", Con::Int, true),
    ("Double", Con::Double, true),
    ("Boolean", Con::Bool, true),
    ("Char", Con::Char, true),
    ("String", Con::String, true),
    ("Unit", Con::Tuple(None), true),
    ("Nothing", Con::Nothing, true),
    ("Dynamic", Con::Dynamic, false),
    ("Handle", Con::Handle, false),
    ("Generator", Con::Generator, false),
];

pub(super) fn primitive_names() -> impl Iterator<Item = &'static str> {
    PRIMITIVES.iter().filter(|(.., public)| *public).map(|(name, ..)| *name).chain(["Array"])
}

/// Every exception has the type `Throwable`, and carries the name of its class as a string.
pub(super) fn is_exception(name: &str) -> bool {
    name.ends_with("Exception") || name.ends_with("Error") || name == "Throwable"
}

/// With no type argument, `Vector` means what it does in the RDD paper and in MLlib: a vector of numbers.
fn is_library_vector(meaning: &TypeName) -> bool {
    matches!(meaning, TypeName::Alias(alias, _) if &*alias.name.text == "Vector" && !alias.name.span.is_users())
}

impl Checker {
    pub(super) fn written_type(&mut self, written: &ast::Type) -> Checked<Ty> {
        let ty = match &written.kind {
            TypeKind::Function { params, result } => {
                Ty::function(self.written_types(params)?, self.written_type(result)?)
            }
            TypeKind::Tuple(fields) => {
                let types = self.written_types(fields.iter().map(|(_, ty)| ty))?;
                Ty::of(tuple_con(fields.iter().map(|(name, _)| name.as_ref()))?, types)
            }
            TypeKind::Named { path, args } => {
                let (meaning, args) = (self.type_at(path)?, self.written_types(args)?);
                if args.is_empty() && is_library_vector(&meaning) {
                    return self.library_type("DenseVector", []);
                }
                self.apply_type(meaning, args, written)?
            }
        };
        self.refuse_if_huge(&ty, written.span)?;
        Ok(ty)
    }

    fn written_types<'a>(&mut self, written: impl IntoIterator<Item = &'a ast::Type>) -> Checked<Vec<Ty>> {
        written.into_iter().map(|ty| self.written_type(ty)).collect()
    }

    fn apply_type(&mut self, meaning: TypeName, args: Vec<Ty>, written: &ast::Type) -> Checked<Ty> {
        let wanted = match &meaning {
            TypeName::Exactly(_) => 0,
            TypeName::Container(_) | TypeName::Like(_) => 1,
            TypeName::Class(id) => self.class(*id).owner.generics.len(),
            TypeName::Alias(alias, _) => alias.type_params.len(),
        };
        if args.len() != wanted {
            return Err(super::errors::wrong_count("this type", "type argument", wanted, args.len(), written.span));
        }
        Ok(match meaning {
            TypeName::Exactly(ty) => ty,
            TypeName::Container(con) => Ty::of(con, args),
            TypeName::Like(this) => Ty::of(Con::Like, [this, args[0].clone()]),
            TypeName::Class(id) => Ty::of(Con::Class(id, self.class(id).ast.name.text.clone()), args),
            TypeName::Alias(alias, scope) => self.within(Context { scope, ..Context::default() }, |checker| {
                alias.type_params.iter().zip(args).for_each(|(param, arg)| checker.declare_type(&param.name.text, arg));
                checker.written_type(&alias.ty)
            })?,
        })
    }

    pub(super) fn type_at(&mut self, path: &[Name]) -> Checked<TypeName> {
        let (name, owners) = path.split_last().expect("a path has a name");
        let found = match owners.split_first() {
            Some((first, rest)) => {
                let owner = self.namespace(first, rest)?;
                self.type_in(&owner, name)?
            }
            None => self.type_in_scope(name)?,
        };
        found.ok_or_else(|| self.unknown_type(name))
    }

    fn type_in_scope(&mut self, name: &Name) -> Checked<Option<TypeName>> {
        for entry in self.context.scope.clone().entries() {
            match entry {
                Entry::Type(own, meaning) if *own == name.text => return Ok(Some(meaning.clone())),
                Entry::Members(owner @ Term::Package(package)) if package.qualify(name) != *name => {
                    return self.type_in(owner, name);
                }
                _ => {}
            }
        }
        self.type_in(&Term::Package(Package::Plain), name)
    }

    /// A type of the prelude, as a package or an object offers it.
    pub(super) fn type_in(&mut self, owner: &Term, name: &Name) -> Checked<Option<TypeName>> {
        let name = if let Term::Package(package) = owner { package.qualify(name) } else { name.clone() };
        let is_named =
            |(own, _, public): &&(&str, Con, bool)| **own == *name.text && (*public || !name.span.is_users());
        if let Some((_, con, _)) = PRIMITIVES.iter().find(is_named) {
            return Ok(Some(TypeName::Exactly(con.clone().into())));
        }
        match &*name.text {
            "Array" => Ok(Some(TypeName::Container(Con::Array))),
            "Columns" if !name.span.is_users() => Ok(Some(TypeName::Container(Con::Columns))),
            other => self.prelude_type(if is_exception(other) { "Throwable" } else { other }),
        }
    }

    /// Declares type parameters, each standing for a type of its own.
    pub(super) fn new_generics(&mut self, params: &[ast::TypeParam]) -> Vec<Ty> {
        let generics: Vec<Ty> =
            params.iter().map(|p| Con::Param(self.next_serial(), p.name.text.clone()).into()).collect();
        self.declare_generics(&generics, &generics);
        generics
    }

    /// Makes the name of each of the `generics` stand for its argument.
    pub(super) fn declare_generics(&mut self, generics: &[Ty], args: &[Ty]) {
        for (generic, arg) in generics.iter().zip(args) {
            let Some(Con::Param(_, name)) = generic.con() else { continue };
            self.declare_type(name, arg.clone());
            if &**name == "This" {
                self.declare(Entry::Type("Like".into(), TypeName::Like(arg.clone())));
            }
        }
    }

    /// Replaces each `Like[U]` with the result of the first `rebuilt` of its collection that takes a `Seq[U]`.
    pub(super) fn normalize(&mut self, ty: &Ty) -> Checked<Ty> {
        let Ty::Con(con, args) = ty else { return Ok(ty.clone()) };
        if !ty.mentions(&|con| *con == Con::Like) {
            return Ok(ty.clone());
        }
        let args = args.iter().map(|arg| self.normalize(arg)).collect::<Checked<Vec<_>>>()?;
        let (Con::Like, [this, item]) = (con, args.as_slice()) else { return Ok(Ty::of(con.clone(), args)) };
        let (this, items, name) = (self.head(this), self.library_type("Seq", [item.clone()])?, internal("rebuilt"));
        for candidate in self.methods(&this, &name)? {
            let instance = self.instantiate(&candidate, None, name.span)?;
            if self.unify(&instance.lists[0][0], &items) {
                return self.instance_result(&instance);
            }
        }
        Err(self.unknown_member(&this, &name))
    }
}
