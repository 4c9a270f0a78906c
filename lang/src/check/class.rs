//! Classes and tuples: their fields, and how their values are built and taken apart.

use std::rc::Rc;

use super::{
    Checked, Checker, Context,
    definition::{DefId, DefKind, Owner},
    errors,
    name::snake_case,
    scope::{Entry, Scope, Term, TypeName},
    tree::{Action, Expr},
    types::{Con, Ty},
};
use crate::{
    diagnostic::Diagnostic,
    ir::{MemoryOp, Op},
    source::Span,
    syntax::ast::{self, ExprKind, FieldKeyword, Name, Passing},
};

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) struct ClassId {
    pub index: usize,
    pub in_prelude: bool,
}

pub(super) struct Class {
    pub ast: Rc<ast::Class>,
    pub owner: Owner,
    pub constructor: DefId,
    /// Those of a user's class. The prelude's are found in its index.
    pub methods: Vec<DefId>,
    scope: Scope,
    /// In terms of the type parameters. A `var` is a cell.
    fields: Option<Rc<[Ty]>>,
}

impl Checker {
    /// Declares a user's class, and checks all of it.
    pub(super) fn declare_class(&mut self, ast: &Rc<ast::Class>) -> Checked<()> {
        errors::refuse_repeats(ast.fields.iter().map(|field| &field.name))?;
        let id = ClassId { index: self.classes.len(), in_prelude: false };
        self.declare(Entry::Type(ast.name.text.clone(), TypeName::Class(id)));
        self.declare(Entry::Term(ast.name.text.clone(), Term::Class(id)));
        self.new_class(ast.clone(), self.context.scope.clone());

        let (owner, scope) = (self.class(id).owner.clone(), self.context.scope.clone());
        let written = ast.methods.iter().map(|method| (method.clone(), DefKind::Written));
        let copy = (Rc::new(copy_method(ast)), DefKind::Constructor(id));
        let methods =
            written.chain([copy]).map(|(def, kind)| self.new_def(def, kind, Some(owner.clone()), scope.clone()));
        self.classes[id.index].methods = methods.collect();
        let defs = [vec![self.class(id).constructor], self.class(id).methods.clone()].concat();
        defs.into_iter().try_for_each(|def| self.check_definition(def).and_then(|()| self.refuse_growing_val(def)))
    }

    /// A `val` in the body of a class is computed at each use, so what was added to it would be lost.
    fn refuse_growing_val(&mut self, def: DefId) -> Checked<()> {
        let (ast, ty) = (self.defs[def].ast.clone(), self.result_type(def)?);
        if ast.is_val && (self.as_trait(&ty, "Growable")?.is_some() || self.head(&ty).is_library("StringBuilder")) {
            return Err(changing_val(ast.name.span));
        }
        Ok(())
    }

    /// Such a `val` may be an array to read, but what was assigned to its items would be lost too.
    pub(super) fn refuse_updating_val(&self, collection: &Expr) -> Checked<()> {
        match &collection.action {
            Action::Call(def, _) if self.defs[*def].ast.is_val => Err(changing_val(collection.span)),
            Action::Op(Op::Memory(MemoryOp::Get)) => self.refuse_updating_val(&collection.args[0]),
            _ => Ok(()),
        }
    }

    pub(super) fn new_class(&mut self, ast: Rc<ast::Class>, scope: Scope) -> ClassId {
        let id = ClassId { index: self.classes.len(), in_prelude: !ast.name.span.is_users() };
        let generics = self.scoped(|checker| checker.new_generics(&ast.type_params));
        let receiver = Ty::of(Con::Class(id, ast.name.text.clone()), generics.clone());
        let constructor = Rc::new(constructor(&ast, ast.name.clone(), ast.type_params.clone(), ast.fields.clone()));
        let constructor = self.new_def(constructor, DefKind::Constructor(id), None, scope.clone());
        let owner = Owner { generics, receiver };
        self.classes.push(Class { ast, owner, constructor, methods: Vec::new(), scope, fields: None });
        id
    }

    pub(super) fn declared_fields(&mut self, id: ClassId) -> Checked<Rc<[Ty]>> {
        let Class { ast, owner, scope, fields, .. } = self.class(id);
        if let Some(known) = fields {
            return Ok(known.clone());
        }
        let (ast, generics, scope) = (ast.clone(), owner.generics.clone(), scope.clone());
        let fields: Rc<[Ty]> = self.within(Context { scope, ..Context::default() }, |checker| {
            checker.declare_generics(&generics, &generics);
            let field_type = |field: &ast::Param| {
                let ty = checker.parameter_type(field)?;
                Ok(if field.keyword == Some(FieldKeyword::Var) { Ty::of(Con::Cell, [ty]) } else { ty })
            };
            ast.fields.iter().map(field_type).collect::<Checked<_>>()
        })?;
        Ok(self.classes[id.index].fields.insert(fields).clone())
    }

    /// The types of the fields of a tuple or a class. Other types have none.
    pub(super) fn field_types(&mut self, ty: &Ty) -> Checked<Vec<Ty>> {
        Ok(match self.head(ty) {
            Ty::Con(Con::Tuple(_), fields) => fields.to_vec(),
            Ty::Con(Con::Class(id, _), args) => {
                let fields = self.declared_fields(id)?;
                fields.iter().map(|field| field.substitute(&self.class(id).owner.generics, &args)).collect()
            }
            _ => Vec::new(),
        })
    }

    /// The names that users can select the fields of a type by, in order.
    pub(super) fn field_names(&self, ty: &Ty) -> Vec<String> {
        match ty.con() {
            Some(Con::Tuple(Some(names))) => names.iter().map(ToString::to_string).collect(),
            Some(Con::Tuple(None)) => (1..=ty.args().len()).map(|position| format!("_{position}")).collect(),
            Some(&Con::Class(id, _)) => {
                let ast = &self.class(id).ast;
                ast.fields
                    .iter()
                    .filter(|field| is_public(ast, field))
                    .map(|field| field.name.text.to_string())
                    .collect()
            }
            _ => Vec::new(),
        }
    }

    /// Whether values of a type are kept in a box, as they may hold others of their kind.
    pub(super) fn is_boxed(&mut self, ty: &Ty) -> Checked<bool> {
        let Some(&Con::Class(id, _)) = self.head(ty).con() else { return Ok(false) };
        let is_own = |con: &Con| matches!(con, Con::Class(other, _) if *other == id);
        Ok(self.declared_fields(id)?.iter().any(|field| field.mentions(&is_own)))
    }

    pub(super) fn find_field(&mut self, ty: &Ty, name: &Name) -> Checked<Option<(usize, Ty)>> {
        let position = match ty.con() {
            Some(Con::Tuple(names)) => {
                let numbered =
                    name.text.strip_prefix('_').and_then(|digits| digits.parse::<usize>().ok()?.checked_sub(1));
                let position =
                    |wanted: &str| names.iter().flat_map(|names| names.iter()).position(|own| **own == *wanted);
                position(&name.text).or_else(|| position(&snake_case(&name.text))).or(numbered)
            }
            Some(&Con::Class(id, _)) => {
                let ast = &self.class(id).ast;
                let wanted = if id.in_prelude { snake_case(&name.text) } else { (*name.text).into() };
                let is_visible = |field| is_public(ast, field) || !name.span.is_users();
                ast.fields.iter().position(|field| *field.name.text == *wanted && is_visible(field))
            }
            _ => None,
        };
        let Some(position) = position else { return Ok(None) };
        Ok(self.field_types(ty)?.into_iter().nth(position).map(|field| (position, field)))
    }

    pub(super) fn select_field(&mut self, mut record: Expr, index: usize, field: Ty, name: Span) -> Checked<Expr> {
        let span = if record.span.source == name.source { record.span.to(name) } else { name };
        if self.is_boxed(&record.ty)? {
            let fields = Ty::tuple(self.field_types(&record.ty)?);
            record = Expr::op(Op::Memory(MemoryOp::Unbox), [record], fields, span);
        }
        Ok(record.field(index, field, span).loaded())
    }

    /// The value of each field of a tuple or a class. `record` is repeated.
    pub(super) fn fields_of(&mut self, record: &Expr) -> Checked<Vec<Expr>> {
        let types = self.field_types(&record.ty)?.into_iter().enumerate();
        types.map(|(index, ty)| self.select_field(record.clone(), index, ty, record.span)).collect()
    }

    pub(super) fn construct(&mut self, ty: Ty, values: Vec<Expr>, span: Span) -> Checked<Expr> {
        let in_place = |(value, field): (Expr, Ty)| if field.is(&Con::Cell) { value.in_cell() } else { value };
        let fields: Vec<Expr> = values.into_iter().zip(self.field_types(&ty)?).map(in_place).collect();
        Ok(if self.is_boxed(&ty)? {
            Expr::op(Op::Memory(MemoryOp::Box), [Expr::tuple(fields, span)], ty, span)
        } else {
            Expr::op(Op::Record, fields, ty, span)
        })
    }

    /// A new value of a class, once each `require(…)` in the body of the class has passed.
    pub(super) fn meeting_requirements(&mut self, id: ClassId, mut record: Expr) -> Expr {
        let mut statements = Vec::new();
        for def in self.class(id).methods.clone() {
            if &*self.defs[def].ast.name.text == ast::Def::REQUIREMENT {
                record = self.evaluate_once(record, &mut statements);
                let action = Action::Call(def, record.ty.args().to_vec());
                statements.push(Expr { action, args: vec![record.clone()], ty: Ty::unit(), span: record.span });
            }
        }
        record.after(statements)
    }
}

fn changing_val(span: Span) -> Diagnostic {
    Diagnostic::new("a `val` in the body of a class cannot hold a mutable collection")
        .at(span, "this is computed anew at each use")
        .help("make it a parameter of the class, with the collection as its default")
}

fn is_public(class: &ast::Class, field: &ast::Param) -> bool {
    class.is_case || field.keyword == Some(FieldKeyword::Val)
}

fn constructor(class: &ast::Class, name: Name, type_params: Vec<ast::TypeParam>, params: Vec<ast::Param>) -> ast::Def {
    let named = |name: &Name, args| ast::Type {
        kind: ast::TypeKind::Named { path: vec![name.clone()], args },
        span: name.span,
    };
    let result = named(&class.name, class.type_params.iter().map(|param| named(&param.name, Vec::new())).collect());
    let param_lists = vec![ast::ParamList { implicit: false, params }];
    ast::Def { name, private: false, is_val: false, type_params, param_lists, result: Some(result), body: None }
}

/// A constructor whose parameters default to the fields of `this`.
fn copy_method(class: &ast::Class) -> ast::Def {
    let name = |text: &str| Name { text: text.into(), span: class.name.span };
    let expr = |kind| ast::Expr { kind, span: class.name.span };
    let params = class.fields.iter().map(|field| {
        let default = expr(ExprKind::Select(Box::new(expr(ExprKind::Name(name("this")))), field.name.clone()));
        ast::Param { default: (field.passing == Passing::Value).then_some(default), ..field.clone() }
    });
    constructor(class, name("copy"), Vec::new(), params.collect())
}
