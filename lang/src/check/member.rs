//! Finds the fields and methods of a type.

use super::{
    Checked, Checker,
    class::ClassId,
    definition::DefId,
    library::Applied,
    name::{Designator, snake_case},
    overload::{Candidate, Overloads},
    tree::Expr,
    types::{Con, Ty},
};
use crate::{
    prelude::{self, Container},
    source::Span,
    syntax::ast::Name,
};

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

    /// Calls a method on behalf of the expression at `span`.
    pub(super) fn call_method(&mut self, receiver: Expr, name: &str, args: Vec<Expr>, span: Span) -> Checked<Expr> {
        let callee = self.member(receiver, &Name { text: name.into(), span })?;
        self.apply_to_values(callee, args, span)
    }
}

/// The name under which the prelude has containers for a type, or one under which it has none.
pub(super) fn library_name(ty: &Ty) -> &str {
    match ty.con() {
        Some(Con::Class(ClassId { in_prelude: false, .. }, _) | Con::Param(..)) | None => "",
        Some(con) => con.name(),
    }
}
