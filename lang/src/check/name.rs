//! Finds what a name or a path stands for: in the scope, and then in the prelude.

use std::borrow::Cow;

use super::{
    Checked, Checker,
    call::Lists,
    class::ClassId,
    overload::{Candidate, Overloads},
    scope::{Entry, Package, Term},
    tree::Expr,
    types::Con,
};
use crate::{
    diagnostic::Diagnostic,
    ir::Op,
    prelude,
    source::Span,
    syntax::ast::{self, ExprKind, Name},
};

/// The packages that a path may start with, and those that may follow.
const ROOT_PACKAGES: &[&str] = &["scala", "java", "org", "collection", "util", "immutable"];
const INNER_PACKAGES: &[&str] = &[
    "collection",
    "util",
    "immutable",
    "lang",
    "matching",
    "control",
    "annotation",
    "reflect",
    "language",
    "apache",
    "spark",
    "rdd",
    "storage",
    "broadcast",
    "mllib",
    "ml",
    "linalg",
    "regex",
    "SparkContext",
    "Predef",
    "Implicits",
    "chaining",
    "jdk",
    "CollectionConverters",
    "JavaConverters",
];
/// Names that Scala programs import, and that have nothing to do here.
const IDLE_IMPORTS: &[&str] = &["tailrec", "ClassTag", "postfixOps", "Serializable"];

/// What an expression names, before it is known whether arguments follow.
pub(super) enum Designator {
    Value(Expr),
    Defs(Overloads),
    Class(ClassId),
    Object(&'static str),
    Package(Package),
}

/// The built-in spelling of a name in Spark's camelCase: `makeRDD` is `make_rdd`.
pub(crate) fn snake_case(name: &str) -> Cow<'_, str> {
    if !name.starts_with(|c: char| c.is_ascii_lowercase()) || !name.contains(|c: char| c.is_ascii_uppercase()) {
        return Cow::Borrowed(name);
    }
    let name = name.replace("NaN", "Nan").replace("RDDs", "Rdds");
    let (mut snake, mut previous) = (String::new(), '_');
    for c in name.chars() {
        if c.is_ascii_uppercase() && !previous.is_ascii_uppercase() {
            snake.push('_');
        }
        snake.push(c.to_ascii_lowercase());
        previous = c;
    }
    Cow::Owned(snake)
}

/// Whether a name at the start of a path is a package.
pub(crate) fn is_package(name: &str) -> bool {
    name == "mutable" || ROOT_PACKAGES.contains(&name)
}

impl Checker {
    pub(super) fn designator(&mut self, expr: &ast::Expr) -> Checked<Designator> {
        match &expr.kind {
            ExprKind::Name(name) => self.lookup(name)?.ok_or_else(|| self.unknown_name(name)),
            ExprKind::Select(owner, name) => self.selection(owner, name, &mut Lists::new()),
            ExprKind::TypeApply(callee, written) => {
                let designator = self.designator(callee)?;
                let types = written.iter().map(|ty| self.written_type(ty)).collect::<Checked<_>>()?;
                let mut overloads = self.callee(designator, callee.span)?;
                overloads.type_args = Some(types);
                Ok(Designator::Defs(overloads))
            }
            _ => self.infer(expr, None).map(Designator::Value),
        }
    }

    pub(super) fn lookup(&mut self, name: &Name) -> Checked<Option<Designator>> {
        for entry in self.context.scope.clone().entries() {
            let found = match entry {
                Entry::Term(own, term) if *own == name.text => Some(self.designate(term.clone(), name)),
                Entry::Members(Term::Variable(this)) => {
                    let receiver = self.read(*this, name.span);
                    self.own_member(receiver, name)?
                }
                Entry::Members(owner) => self.term_in(owner, name)?.map(|term| self.designate(term, name)),
                Entry::Term(..) | Entry::Type(..) => None,
            };
            if found.is_some() {
                return Ok(found);
            }
        }
        let term = match &*name.text {
            "mutable" => Some(Term::Package(Package::Mutable)),
            root if ROOT_PACKAGES.contains(&root) => Some(Term::Package(Package::Plain)),
            _ => self.prelude_term(name)?,
        };
        Ok(term.map(|term| self.designate(term, name)))
    }

    fn designate(&mut self, term: Term, name: &Name) -> Designator {
        match term {
            Term::Variable(id) => {
                self.variables[id as usize].pinned |= self.context.in_definition;
                let value = self.read(id, name.span);
                Designator::Value(match value.ty.as_function().filter(|_| self.variable(id).by_name) {
                    Some((_, result)) => Expr::op(Op::Apply, [value.clone()], result.clone(), name.span),
                    None if name.span.is_users() && !value.ty.is(&Con::Cell) => self.reopened(value),
                    None => value.loaded(),
                })
            }
            Term::Defs(defs) => {
                Designator::Defs(Overloads::new(name, None, defs.into_iter().map(Candidate::plain).collect()))
            }
            Term::Class(id) => Designator::Class(id),
            Term::Object(name) => Designator::Object(name),
            Term::Package(package) => Designator::Package(package),
        }
    }

    /// `owner.name`, where `owner` stands at `span`.
    pub(super) fn select(&mut self, owner: Designator, span: Span, name: &Name) -> Checked<Designator> {
        let (term, owner) = match owner {
            Designator::Object(object) if !self.object_member(object, name)?.is_empty() || !is_value(object) => {
                (Term::Object(object), Some(object))
            }
            Designator::Package(package) => (Term::Package(package), None),
            Designator::Class(_) if &*name.text == "apply" => return Ok(owner),
            _ => {
                let receiver = self.value_of(owner, None, span)?;
                return self.member(receiver, name);
            }
        };
        let found = self.term_in(&term, name)?.ok_or_else(|| self.unknown_in_object(owner, name))?;
        Ok(self.designate(found, name))
    }

    /// A member of an object or a package.
    fn term_in(&mut self, owner: &Term, name: &Name) -> Checked<Option<Term>> {
        match owner {
            // In Scala, `math` is also the package of `Ordering`.
            Term::Object("math") if &*name.text == "Ordering" => self.prelude_term(name),
            Term::Object("Ordering") if &*name.text == "Implicits" => Ok(Some(Term::Package(Package::Plain))),
            Term::Object(object) => {
                let defs = self.object_member(object, name)?;
                Ok((!defs.is_empty()).then_some(Term::Defs(defs)))
            }
            Term::Package(_) if &*name.text == "mutable" => Ok(Some(Term::Package(Package::Mutable))),
            Term::Package(Package::Plain) if &*name.text == "hadoop" => Ok(Some(Term::Package(Package::Hadoop))),
            Term::Package(Package::Hadoop) if matches!(&*name.text, "io" | "compress") => Ok(Some(owner.clone())),
            Term::Package(Package::Plain) if INNER_PACKAGES.contains(&&*name.text) => Ok(Some(owner.clone())),
            Term::Package(package) => self.prelude_term(&package.qualify(name)),
            Term::Variable(_) | Term::Defs(_) | Term::Class(_) => Ok(None),
        }
    }

    /// The object or package at the end of a path of names.
    pub(super) fn namespace(&mut self, first: &Name, rest: &[Name]) -> Checked<Term> {
        let mut designator = self.lookup(first)?.ok_or_else(|| self.unknown_in_object(None, first))?;
        for name in rest {
            designator = self.select(designator, first.span, name)?;
        }
        match designator {
            Designator::Object(object) => Ok(Term::Object(object)),
            Designator::Package(package) => Ok(Term::Package(package)),
            _ => Err(Diagnostic::new("only built-in packages and objects have names to import")
                .at(rest.last().unwrap_or(first).span, "this is a value")),
        }
    }

    pub(super) fn import(&mut self, import: &ast::Import) -> Checked<()> {
        let owner = match import.path.split_first() {
            Some((first, rest)) => self.namespace(first, rest)?,
            None => Term::Package(Package::Plain),
        };
        for (name, alias) in import.names.iter().filter(|(name, _)| !IDLE_IMPORTS.contains(&&*name.text)) {
            let term = self.term_in(&owner, name)?;
            let ty = self.type_in(&owner, name)?;
            if term.is_none() && ty.is_none() {
                let object = if let Term::Object(object) = owner { Some(object) } else { None };
                return Err(self.unknown_in_object(object, name));
            }
            let entries = [
                term.map(|term| Entry::Term(alias.text.clone(), term)),
                ty.map(|ty| Entry::Type(alias.text.clone(), ty)),
            ];
            entries.into_iter().flatten().for_each(|entry| self.declare(entry));
        }
        // The names of plain packages are always visible, and declaring them again would hide the user's.
        if import.wildcard && !matches!(owner, Term::Package(Package::Plain)) {
            self.declare(Entry::Members(owner));
        }
        Ok(())
    }
}

/// Whether an object such as `None` stands for a value, which its member `value` gives.
pub(super) fn is_value(object: &str) -> bool {
    prelude::index().object(object).any(|member| member.name == "value")
}

impl Package {
    /// What the prelude calls a name of this package.
    pub fn qualify(self, name: &Name) -> Name {
        let mutable = format!("Mutable{}", name.text);
        let exists = self == Self::Mutable && prelude::index().has_name(&mutable);
        if exists { Name { text: mutable.into(), span: name.span } } else { name.clone() }
    }
}

#[cfg(test)]
mod tests {
    use super::snake_case;

    #[test]
    fn camel_case_has_one_built_in_spelling() {
        let spellings = ["startsWith", "makeRDD", "isNaN", "log10", "MaxValue", "flat_map"].map(snake_case);
        assert_eq!(spellings, ["starts_with", "make_rdd", "is_nan", "log10", "MaxValue", "flat_map"]);
    }
}
