//! Blocks, and the statements in them and at the top level.

use std::rc::Rc;

use super::{
    Checked, Checker,
    definition::{DefId, DefKind},
    pattern::{Matching, bound_names},
    scope::{Entry, Scope, Term, TypeName},
    tree::Expr,
    types::Ty,
};
use crate::{
    diagnostic::Diagnostic,
    source::Span,
    syntax::ast::{self, ExprKind, PatternKind, Statement},
};

/// Cuts statements into those that are checked together: defs that follow each other, or else one statement.
pub(super) fn groups(statements: &[Statement]) -> impl Iterator<Item = &[Statement]> {
    statements.chunk_by(|left, right| matches!((left, right), (Statement::Def(_), Statement::Def(_))))
}

impl Checker {
    pub(super) fn block(&mut self, statements: &[Statement], hint: Option<&Ty>, span: Span) -> Checked<Expr> {
        let (leading, last) = match statements {
            [leading @ .., Statement::Expr(last)] => (leading, Some(last)),
            _ => (statements, None),
        };
        let mut checked = Vec::new();
        for group in groups(leading) {
            self.statements(group, false, &mut checked)?;
        }
        Ok(last.map_or(Ok(Expr::unit(span)), |last| self.infer(last, hint))?.after(checked))
    }

    /// Checks one of the [`groups`], declares its names, and adds what it runs to `out`.
    pub(super) fn statements(&mut self, group: &[Statement], top_level: bool, out: &mut Vec<Expr>) -> Checked<()> {
        match &group[0] {
            Statement::Expr(expr) => out.push(self.check(expr, &Ty::unit())?),
            Statement::Val(val) => self.val(val, top_level, out)?,
            Statement::Def(_) => self.defs(group, top_level)?,
            Statement::Class(class) => self.declare_class(class)?,
            Statement::Alias(alias) => {
                self.scoped(|checker| {
                    checker.new_generics(&alias.type_params);
                    checker.written_type(&alias.ty)
                })?;
                self.declare(Entry::Type(
                    alias.name.text.clone(),
                    TypeName::Alias(alias.clone(), self.context.scope.clone()),
                ));
            }
            Statement::Import(import) => self.import(import)?,
            Statement::ImportScript { span, .. } => {
                return Err(Diagnostic::new("a script can be imported only at the top level")
                    .at(*span, "this is inside a block"));
            }
        }
        Ok(())
    }

    fn val(&mut self, val: &ast::Val, top_level: bool, out: &mut Vec<Expr>) -> Checked<()> {
        let value = match val.annotation.as_ref().map(|ty| self.written_type(ty)).transpose()? {
            Some(ty) => self.scoped(|checker| {
                if top_level {
                    checker.allow_recursion(val);
                }
                checker.check(&val.value, &ty).map(|value| Expr { ty, ..value })
            })?,
            None => self.infer(&val.value, None)?,
        };
        if let PatternKind::Bind(name, inner) = &val.pattern.kind
            && inner.kind == PatternKind::Wildcard
        {
            self.name_value(name, if val.mutable { value.in_cell() } else { value }, out);
            return Ok(());
        }
        let value = self.evaluate_once(value, out);
        let failure = self.call_runtime("no_match", vec![value.clone()], val.pattern.span)?;
        let on_mismatch = self.coerce(failure, &Ty::unit())?;
        self.whole_pattern(&val.pattern, value, &mut Matching { statements: out, on_mismatch })?;
        for name in bound_names(&val.pattern).into_iter().filter(|_| val.mutable) {
            let Some(&Term::Variable(first)) = self.context.scope.term(&name.text) else { continue };
            self.name_value(name, self.read(first, name.span).in_cell(), out);
        }
        Ok(())
    }

    /// Inside `val f: A => B = x => …`, the name means a def that gives the same function.
    fn allow_recursion(&mut self, val: &ast::Val) {
        if let PatternKind::Bind(name, _) = &val.pattern.kind
            && !val.mutable
            && is_only_a_function(&val.value)
        {
            let def = ast::Def::without_parameters(name.clone(), val.annotation.clone(), val.value.clone());
            let id = self.new_def(Rc::new(def), DefKind::Written, None, Scope::default());
            self.declare(Entry::Term(name.text.clone(), Term::Defs(vec![id])));
            self.defs[id].scope = self.context.scope.clone();
        }
    }

    /// Defs that follow each other may call each other, and those of one name are overloads.
    ///
    /// At the top level each is a line of its own, as at the prompt: it sees the earlier meaning of a name that a
    /// later one defines again, and replaces an earlier def that has the same parameters.
    fn defs(&mut self, group: &[Statement], top_level: bool) -> Checked<()> {
        let written =
            group.iter().filter_map(|statement| if let Statement::Def(def) = statement { Some(def) } else { None });
        let ids: Vec<DefId> =
            written.map(|def| self.new_def(def.clone(), DefKind::Written, None, Scope::default())).collect();
        let is_new = |&id: &DefId| {
            let name = &self.defs[id].ast.name.text;
            !top_level || !(self.context.scope.term(name).is_some() || crate::prelude::index().has_name(name))
        };
        let upcoming: Vec<DefId> = ids.iter().copied().filter(is_new).collect();
        let outer = self.context.scope.clone();
        self.declare_overloads(upcoming, &ids, false);
        for (position, &id) in ids.iter().enumerate() {
            if top_level {
                self.declare_overloads([id], &ids[..=position], true);
            }
            self.defs[id].scope = self.context.scope.clone();
        }
        if top_level {
            self.context.scope = outer;
            self.declare_overloads(ids.iter().copied(), &ids, true);
        }
        ids.into_iter().try_for_each(|id| self.check_definition(id))
    }

    /// Declares the name of each def, as meaning all those of that name in `among`. Of those with the same
    /// parameters it means the last, or else the first.
    fn declare_overloads(&mut self, defs: impl IntoIterator<Item = DefId>, among: &[DefId], last_wins: bool) {
        for id in defs {
            let name: Rc<str> = self.defs[id].ast.name.text.clone();
            let mut overloads: Vec<DefId> = Vec::new();
            for &other in among.iter().filter(|&&other| self.defs[other].ast.name.text == name) {
                match overloads.iter().position(|&known| same_parameters(&self.defs[known].ast, &self.defs[other].ast))
                {
                    Some(replaced) if last_wins => overloads[replaced] = other,
                    Some(_) => {}
                    None => overloads.push(other),
                }
            }
            self.declare(Entry::Term(name, Term::Defs(overloads)));
        }
    }
}

/// Whether evaluating an expression makes a function and does nothing else.
fn is_only_a_function(expr: &ast::Expr) -> bool {
    match &expr.kind {
        ExprKind::Block(statements) => matches!(&**statements, [Statement::Expr(only)] if is_only_a_function(only)),
        kind => matches!(kind, ExprKind::Lambda(..) | ExprKind::Cases(_)),
    }
}

/// Whether the first lists of two defs are written with the same types.
fn same_parameters(left: &ast::Def, right: &ast::Def) -> bool {
    let types = |def: &ast::Def| {
        def.param_lists
            .iter()
            .take(1)
            .flat_map(|list| &list.params)
            .map(|param| spelling(&param.ty))
            .collect::<Vec<_>>()
    };
    types(left) == types(right)
}

fn spelling(ty: &ast::Type) -> String {
    let list = |types: &mut dyn Iterator<Item = &ast::Type>| types.map(spelling).collect::<Vec<_>>().join(",");
    match &ty.kind {
        ast::TypeKind::Named { path, args } => format!("{}[{}]", path[path.len() - 1].text, list(&mut args.iter())),
        ast::TypeKind::Tuple(fields) => format!("({})", list(&mut fields.iter().map(|(_, ty)| ty))),
        ast::TypeKind::Function { params, result } => format!("({})=>{}", list(&mut params.iter()), spelling(result)),
    }
}
