//! The declarations of the prelude, which are read on first use.

use std::{collections::HashMap, ptr, rc::Rc};

use super::{
    Checked, Checker, Context,
    class::ClassId,
    definition::{DefId, DefKind, Owner},
    name::{Designator, snake_case},
    scope::{Entry, Scope, Term, TypeName},
    tree::{Expr, VarId},
    types::{Con, Ty},
};
use crate::{
    diagnostic::Diagnostic,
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
pub(super) struct Heading {
    pub owner: Owner,
    /// Each trait with its arguments, in terms of the owner's type parameters.
    pub traits: Vec<Applied>,
}

/// A container that applies to a type, with the arguments for its type parameters.
pub(super) type Applied = (&'static Container, Vec<Ty>);

impl Checker {
    pub(super) fn heading(&mut self, container: &'static Container) -> Checked<Rc<Heading>> {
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
        Err(Diagnostic::new("there is no such trait").at(written.span, "unknown"))
    }

    pub(super) fn prelude_def(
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
        self.variables[variable as usize].is_binding = true;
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
}

/// A name as the prelude would write it, which may see what is private.
pub(super) fn internal(name: &str) -> Name {
    Name { text: name.into(), span: prelude::NOWHERE }
}
