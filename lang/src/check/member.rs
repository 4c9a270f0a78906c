//! Finds the fields and methods of a type, and the declarations of the prelude, which are read on first use.

use std::{collections::HashMap, ptr, rc::Rc};

use super::{
    Checked, Checker, Context,
    call::{Candidate, Overloads},
    class::ClassId,
    definition::{DefId, DefKind, Owner},
    name::{Designator, snake_case},
    scope::{Entry, Scope, Term, TypeName},
    tree::{Expr, VarId},
    types::{Con, Ty},
};
use crate::{
    prelude::{self, Container, Member},
    source::Span,
    syntax::ast::{self, Declaration, Name},
};

/// What has been made of the prelude so far, by the address of each item in its index.
#[derive(Default)]
pub(super) struct PreludeCache {
    defs: HashMap<*const Member, DefId>,
    headings: HashMap<*const Container, Rc<Heading>>,
    classes: HashMap<*const Container, ClassId>,
    values: HashMap<DefId, VarId>,
}

/// The types that a class, extension or trait gives its members to.
struct Heading {
    owner: Owner,
    /// Each trait with its arguments, in terms of the owner's type parameters.
    traits: Vec<(&'static Container, Vec<Ty>)>,
}

/// A container that applies to a type, with the arguments for its type parameters.
type Applied = (&'static Container, Vec<Ty>);

impl Checker {
    /// `receiver.name`
    pub(super) fn member(&mut self, receiver: Expr, name: &Name) -> Checked<Designator> {
        let ty = self.head(&receiver.ty);
        if ty.con().is_none() {
            return Err(self.type_not_known(receiver.span));
        }
        if let Some((index, field)) = self.find_field(&ty, name)? {
            return Ok(Designator::Value(self.select_field(receiver, index, field, name.span)?));
        }
        let mut candidates = self.methods(&ty, name)?;
        if candidates.is_empty() {
            candidates = self.methods_under(prelude::ANY, &ty, name)?;
        }
        if candidates.is_empty() {
            return Err(self.unknown_member(&ty, name));
        }
        Ok(Designator::Defs(Overloads::new(name, Some(receiver), candidates)))
    }

    /// A member that the type has of its own, and not like every other type.
    pub(super) fn own_member(&mut self, receiver: Expr, name: &Name) -> Checked<Option<Designator>> {
        if self.has_member(&receiver.ty, name)? { self.member(receiver, name).map(Some) } else { Ok(None) }
    }

    pub(super) fn has_member(&mut self, ty: &Ty, name: &Name) -> Checked<bool> {
        let ty = self.head(ty);
        Ok(self.find_field(&ty, name)?.is_some() || !self.probe(|checker| checker.methods(&ty, name))?.is_empty())
    }

    pub(super) fn methods(&mut self, ty: &Ty, name: &Name) -> Checked<Vec<Candidate>> {
        match ty.con() {
            Some(&Con::Class(id, _)) if !id.in_prelude => {
                let named = |def: &&DefId| snake_case(&self.defs[**def].ast.name.text) == snake_case(&name.text);
                let defs = self.class(id).methods.iter().filter(named);
                Ok(defs.map(|&def| Candidate { def, owner_args: ty.args().to_vec() }).collect())
            }
            Some(Con::Param(..)) | None => Ok(Vec::new()),
            Some(con) => self.methods_under(con.name(), ty, name),
        }
    }

    /// The methods of a type's class and extensions hide those of their traits, which hide those of theirs.
    fn methods_under(&mut self, head: &str, ty: &Ty, name: &Name) -> Checked<Vec<Candidate>> {
        let wanted = snake_case(&name.text);
        let mut level = Vec::new();
        for container in prelude::index().containers(head) {
            // Applying an extension may decide a type that is still open, so only one that is of use is applied.
            if self.offers(container, &|container| container.visible(&wanted, name.span).next().is_some())? {
                level.extend(self.apply_container(container, ty)?);
            }
        }
        while !level.is_empty() {
            let mut found = Vec::new();
            for (container, args) in &level {
                for member in container.visible(&wanted, name.span) {
                    let owner = self.heading(container)?.owner.clone();
                    found.push(Candidate {
                        def: self.prelude_def(member, Some(owner), None)?,
                        owner_args: args.clone(),
                    });
                }
            }
            if !found.is_empty() {
                return Ok(found);
            }
            level = self.traits_of(&level, ty)?;
        }
        Ok(Vec::new())
    }

    /// The arguments with which a type has a trait, if it does.
    pub(super) fn as_trait(&mut self, ty: &Ty, name: &str) -> Checked<Option<Vec<Ty>>> {
        let ty = self.head(ty);
        let mut level = Vec::new();
        for container in prelude::index().containers(library_name(&ty)) {
            if self.offers(container, &|container| container.name == name)? {
                level.extend(self.apply_container(container, &ty)?);
            }
        }
        while !level.is_empty() {
            level = self.traits_of(&level, &ty)?;
            if let Some((_, args)) = level.iter().find(|(container, _)| container.name == name) {
                return Ok(Some(args[1..].to_vec()));
            }
        }
        Ok(None)
    }

    /// The names of the methods that the user can call on a type.
    pub(super) fn method_names(&mut self, ty: &Ty) -> Checked<Vec<String>> {
        let (mut names, mut level) = (Vec::new(), Vec::new());
        if let Some(&Con::Class(id, _)) = ty.con() {
            names.extend(self.class(id).methods.iter().map(|&def| self.defs[def].ast.name.text.to_string()));
        }
        for container in [library_name(ty), prelude::ANY].into_iter().flat_map(|head| prelude::index().containers(head))
        {
            level.extend(self.probe(|checker| checker.apply_container(container, ty))?);
        }
        while !level.is_empty() {
            let members = level.iter().flat_map(|(container, _)| &container.members);
            names.extend(members.filter(|member| !member.private).map(|member| member.name.to_owned()));
            level = self.traits_of(&level, ty)?;
        }
        Ok(names)
    }

    /// Whether a container, or a trait that it leads to, is `wanted`.
    fn offers(&mut self, container: &'static Container, wanted: &impl Fn(&Container) -> bool) -> Checked<bool> {
        if wanted(container) || !container.has_traits() {
            return Ok(wanted(container));
        }
        for (parent, _) in &self.heading(container)?.traits {
            if self.offers(parent, wanted)? {
                return Ok(true);
            }
        }
        Ok(false)
    }

    fn apply_container(&mut self, container: &'static Container, ty: &Ty) -> Checked<Option<Applied>> {
        let owner = &self.heading(container)?.owner;
        let args: Vec<Ty> = owner.generics.iter().map(|_| self.fresh()).collect();
        Ok(self.unify(&owner.receiver.substitute(&owner.generics, &args), ty).then_some((container, args)))
    }

    fn traits_of(&mut self, level: &[Applied], this: &Ty) -> Checked<Vec<Applied>> {
        let mut next = Vec::new();
        for (container, args) in level {
            let heading = self.heading(container)?;
            for (parent, written) in &heading.traits {
                let own = written.iter().map(|ty| ty.substitute(&heading.owner.generics, args));
                next.push((*parent, [this.clone()].into_iter().chain(own).collect()));
            }
        }
        Ok(next)
    }

    fn heading(&mut self, container: &'static Container) -> Checked<Rc<Heading>> {
        if let Some(known) = self.prelude.headings.get(&ptr::from_ref(container)) {
            return Ok(known.clone());
        }
        let heading = Rc::new(self.within(Context::default(), |checker| checker.read_heading(container))?);
        self.prelude.headings.insert(container, heading.clone());
        Ok(heading)
    }

    fn read_heading(&mut self, container: &'static Container) -> Checked<Heading> {
        let (owner, traits) = match container.parse()? {
            Declaration::Class(class) => {
                let id = self.prelude_class(container)?;
                let owner = self.class(id).owner.clone();
                self.declare_generics(&owner.generics, &owner.generics);
                (owner, class.traits.clone())
            }
            Declaration::Extension { type_params, receiver, traits } => {
                let generics = self.new_generics(&type_params);
                (Owner { receiver: self.written_type(&receiver)?, generics }, traits)
            }
            Declaration::Trait { type_params, traits, .. } => {
                let this = Ty::from(Con::Param(self.next_serial(), "This".into()));
                (
                    Owner { generics: [vec![this.clone()], self.new_generics(&type_params)].concat(), receiver: this },
                    traits,
                )
            }
            Declaration::Def(_) | Declaration::Alias(_) => unreachable!("the index tells containers by their keyword"),
        };
        let traits = traits.iter().map(|written| self.written_trait(written)).collect::<Checked<_>>()?;
        Ok(Heading { owner, traits })
    }

    pub(super) fn written_trait(&mut self, written: &ast::Type) -> Checked<Applied> {
        if let ast::TypeKind::Named { path, args } = &written.kind
            && let Some(container) = prelude::index().trait_named(&path[0].text)
        {
            return Ok((container, args.iter().map(|arg| self.written_type(arg)).collect::<Checked<_>>()?));
        }
        Err(crate::diagnostic::Diagnostic::new("there is no such trait").at(written.span, "unknown"))
    }

    fn prelude_def(
        &mut self,
        member: &'static Member,
        owner: Option<Owner>,
        object: Option<&'static str>,
    ) -> Checked<DefId> {
        if let Some(&known) = self.prelude.defs.get(&ptr::from_ref(member)) {
            return Ok(known);
        }
        let Declaration::Def(ast) = member.parse()? else { unreachable!("the index tells a def by its keyword") };
        let kind = match member.builtin() {
            Some(builtin) => DefKind::Builtin(builtin),
            None if ast.body.is_some() => DefKind::Written,
            None => DefKind::supplied_by_compiler(member.owner, &ast.name)?,
        };
        let scope = object.map(|object| Scope::default().with(Entry::Members(Term::Object(object))));
        let id = self.new_def(ast, kind, owner, scope.unwrap_or_default());
        self.prelude.defs.insert(member, id);
        Ok(id)
    }

    pub(super) fn object_member(&mut self, object: &'static str, name: &Name) -> Checked<Vec<DefId>> {
        let wanted = snake_case(&name.text);
        let members = prelude::index().object(object).filter(|member| member.is_visible(&wanted, name.span));
        let own_scope = Some(object).filter(|&object| object != prelude::TOP_LEVEL);
        members.map(|member| self.prelude_def(member, None, own_scope)).collect()
    }

    pub(super) fn prelude_term(&mut self, name: &Name) -> Checked<Option<Term>> {
        let index = prelude::index();
        if let Some(object) = index.object_named(&name.text, name.span) {
            return Ok(Some(Term::Object(object)));
        }
        if let Some(value) = index.value(&name.text, name.span) {
            let def = self.prelude_def(value, None, None)?;
            return self.prelude_value(def).map(|variable| Some(Term::Variable(variable)));
        }
        let defs = self.object_member(prelude::TOP_LEVEL, name)?;
        Ok((!defs.is_empty()).then_some(Term::Defs(defs)))
    }

    /// A `val` of the prelude is a binding like the user's, which is computed before the first line that needs it.
    fn prelude_value(&mut self, def: DefId) -> Checked<VarId> {
        if let Some(&known) = self.prelude.values.get(&def) {
            return Ok(known);
        }
        let (name, ty) = (self.defs[def].ast.name.text.clone(), self.result_type(def)?);
        let variable = self.new_variable(&name, ty);
        self.prelude.values.insert(def, variable);
        Ok(variable)
    }

    pub(super) fn initializer_of(&self, variable: VarId) -> Option<DefId> {
        self.prelude.values.iter().find_map(|(&def, &own)| (own == variable).then_some(def))
    }

    pub(super) fn prelude_type(&mut self, name: &str) -> Checked<Option<TypeName>> {
        let index = prelude::index();
        if let Some(alias) = index.alias(name) {
            let Declaration::Alias(ast) = alias.parse()? else {
                unreachable!("the index tells an alias by its keyword")
            };
            return Ok(Some(TypeName::Alias(ast, Scope::default())));
        }
        index.class(name).map(|container| self.prelude_class(container).map(TypeName::Class)).transpose()
    }

    fn prelude_class(&mut self, container: &'static Container) -> Checked<ClassId> {
        if let Some(&known) = self.prelude.classes.get(&ptr::from_ref(container)) {
            return Ok(known);
        }
        let Declaration::Class(ast) = container.parse()? else {
            unreachable!("the index tells a class by its keyword")
        };
        let id = self.new_class(ast, Scope::default());
        self.prelude.classes.insert(container, id);
        Ok(id)
    }

    /// A class of the prelude that the checker itself needs, applied to `args`.
    pub(super) fn library_type(&mut self, name: &str, args: impl IntoIterator<Item = Ty>) -> Checked<Ty> {
        let id = self.prelude_class(prelude::index().class(name).expect("the prelude declares it"))?;
        Ok(Ty::of(Con::Class(id, self.class(id).ast.name.text.clone()), args))
    }

    /// Calls a function of the prelude's `Runtime` object on behalf of the expression at `span`.
    pub(super) fn call_runtime(&mut self, name: &str, args: Vec<Expr>, span: Span) -> Checked<Expr> {
        let callee = self.select(Designator::Object(prelude::RUNTIME), span, &internal(name))?;
        self.apply_to_values(callee, args, span)
    }

    /// Calls a method on behalf of the expression at `span`.
    pub(super) fn call_method(&mut self, receiver: Expr, name: &str, args: Vec<Expr>, span: Span) -> Checked<Expr> {
        let callee = self.member(receiver, &Name { text: name.into(), span })?;
        self.apply_to_values(callee, args, span)
    }
}

/// A name as the prelude would write it, which may see what is private.
pub(super) fn internal(name: &str) -> Name {
    Name { text: name.into(), span: prelude::NOWHERE }
}

/// The name under which the prelude has containers for a type, or one under which it has none.
pub(super) fn library_name(ty: &Ty) -> &str {
    match ty.con() {
        Some(Con::Class(ClassId { in_prelude: false, .. }, _) | Con::Param(..)) | None => "",
        Some(con) => con.name(),
    }
}
