//! Line objects: each top-level statement is a function from the earlier bindings that it uses to its own.

use std::{collections::HashSet, sync::Arc};

use super::{
    Checked, Checker, Context, errors,
    scope::{Entry, Scope, Term, TypeName},
    statement::groups,
    tree::{Action, BodyId, Expr, VarId},
    types::{Con, Ty},
};
use crate::{
    ir::FunctionId,
    output::Column,
    prelude,
    runtime::Program,
    session::{Echo, Mode, Shown},
    source::Span,
    syntax::ast::{Name, Statement},
};

pub(crate) struct Line {
    pub function: FunctionId,
    pub uses: Vec<VarId>,
    pub defines: Vec<VarId>,
    /// The bindings that nothing can reach after this line.
    pub hides: Vec<VarId>,
}

/// An input on its way to lines.
#[derive(Default)]
struct Input {
    /// Each body with the bindings that it defines and hides.
    lines: Vec<(BodyId, Vec<VarId>, Vec<VarId>)>,
    echoes: Vec<Echo>,
}

impl Checker {
    /// What to come back to if an input fails.
    pub(crate) fn checkpoint(&self) -> (Context, usize) {
        (self.context.clone(), self.results)
    }

    pub(crate) fn restore(&mut self, checkpoint: (Context, usize)) {
        (self.context, self.results) = checkpoint;
    }

    /// Checks a whole input and adds it to the program. The echoes lack their values, which the lines pass to the
    /// `echo` built-in in the same order.
    pub(crate) fn input(
        &mut self,
        statements: &[Statement],
        mode: Mode,
        program: &Arc<Program>,
    ) -> Checked<(Vec<Line>, Vec<Echo>)> {
        let (mut input, mut groups) = (Input::default(), groups(statements).peekable());
        while let Some(group) = groups.next() {
            let is_shown = mode == Mode::Prompt || groups.peek().is_none();
            self.top_level(group, if is_shown { mode } else { Mode::Script }, &mut input)?;
        }
        self.lower(&input.lines.iter().map(|(body, ..)| *body).collect::<Vec<_>>(), program)?;
        let lines = input.lines.into_iter().map(|(body, defines, hides)| self.line(body, defines, hides));
        Ok((lines.collect::<Checked<_>>()?, input.echoes))
    }

    /// The line that computes a binding of the prelude.
    pub(crate) fn initializer(&mut self, variable: VarId, program: &Arc<Program>) -> Checked<Line> {
        let span = prelude::NOWHERE;
        let value = self.environment_initializer(variable).unwrap_or_else(|| {
            let def = self.initializer_of(variable).expect("the user's bindings are set by their lines");
            let ty = self.variable(variable).ty.clone();
            Expr { action: Action::Call(def, Vec::new()), args: Vec::new(), ty, span }
        });
        let body = self.new_body("line", Vec::new(), Expr::tuple(vec![value], span));
        self.lower(&[body], program)?;
        self.line(body, vec![variable], Vec::new())
    }

    fn line(&self, body: BodyId, defines: Vec<VarId>, mut hides: Vec<VarId>) -> Checked<Line> {
        let (function, uses) = self.bodies[body].lowered.as_ref().expect("it was just lowered");
        if let Some((&local, used)) = uses.iter().find(|(variable, _)| !self.variable(**variable).is_binding) {
            return Err(errors::out_of_its_block(&self.variable(local).name, used.span));
        }
        hides.retain(|&variable| !self.variable(variable).pinned);
        Ok(Line { function: *function, uses: uses.keys().copied().collect(), defines, hides })
    }

    fn top_level(&mut self, group: &[Statement], mode: Mode, input: &mut Input) -> Checked<()> {
        let (before, mut statements) = (self.context.scope.clone(), Vec::new());
        let named_at = match group {
            [Statement::Expr(expr)] if mode != Mode::Script => {
                let value = self.infer(expr, None)?;
                self.name_result(value, &mut statements);
                Some(expr.span)
            }
            _ => self.statements(group, true, &mut statements).map(|()| None)?,
        };

        let (after, span) =
            (self.context.scope.clone(), statements.first().map_or(prelude::NOWHERE, |first| first.span));
        let (mut defines, mut hides) = (Vec::new(), Vec::new());
        for entry in newest_of_each_name(&after, &before) {
            if let Entry::Term(name, term) = entry {
                hides.extend(before.term(name).and_then(variable_of));
                defines.extend(variable_of(term));
            }
            self.settle_entry(entry)?;
            statements.extend(self.naming_an_rdd(entry, span)?);
            if mode == Mode::Prompt || (mode != Mode::Script && named_at.is_some()) {
                self.echo(entry, mode, named_at, span, &mut statements, &mut input.echoes)?;
            }
        }
        if statements.is_empty() && hides.is_empty() {
            return Ok(());
        }
        defines.iter().for_each(|&variable| self.variables[variable as usize].is_binding = true);
        let bindings = Expr::tuple(defines.iter().map(|&variable| self.read(variable, span)).collect(), span);
        input.lines.push((self.new_body("line", Vec::new(), bindings.after(statements)), defines, hides));
        Ok(())
    }

    fn name_result(&mut self, value: Expr, statements: &mut Vec<Expr>) {
        let ty = self.settle(&value.ty);
        if ty.is_unit() || ty.is(&Con::Nothing) {
            return statements.push(value);
        }
        self.name_value(&Name { text: format!("res{}", self.results).into(), span: value.span }, value, statements);
        self.results += 1;
    }

    /// Tells the driver what an RDD is called, for the note that points to its rejects.
    fn naming_an_rdd(&mut self, entry: &Entry, span: Span) -> Checked<Option<Expr>> {
        let Entry::Term(name, Term::Variable(id)) = entry else { return Ok(None) };
        let value = self.read(*id, span).loaded();
        if !self.head(&value.ty).is_library("RDD") {
            return Ok(None);
        }
        let node = self.fields_of(&value)?.swap_remove(0);
        self.call_runtime("name_rdd", vec![node, Expr::string(name, span)], span).map(Some)
    }

    /// A later line may not decide what this one left open, as this one will have run by then.
    fn settle_entry(&mut self, entry: &Entry) -> Checked<()> {
        let types = match entry {
            Entry::Term(_, Term::Variable(id)) => vec![self.variable(*id).ty.clone()],
            Entry::Term(_, Term::Defs(defs)) => {
                defs.iter().map(|&def| self.result_type(def)).collect::<Checked<_>>()?
            }
            Entry::Term(_, Term::Class(id)) => {
                self.class(*id).methods.clone().into_iter().map(|def| self.result_type(def)).collect::<Checked<_>>()?
            }
            _ => Vec::new(),
        };
        self.settle(&Ty::tuple(types));
        Ok(())
    }

    fn echo(
        &mut self,
        entry: &Entry,
        mode: Mode,
        named_at: Option<Span>,
        span: Span,
        statements: &mut Vec<Expr>,
        echoes: &mut Vec<Echo>,
    ) -> Checked<()> {
        let Entry::Term(name, Term::Variable(id)) = entry else { return self.echo_definition(entry, echoes) };
        let value = self.read(*id, span).loaded();
        let ty = self.resolve(&value.ty);
        let (shown, reporter) = self.way_to_show(&ty, mode)?;
        statements.extend(reporter.map(|reporter| self.call_runtime(reporter, vec![value], span)).transpose()?);
        if mode != Mode::Rows {
            echoes.push(Echo { name: name.to_string(), ty: ty.to_string(), shown, named_at });
        }
        Ok(())
    }

    pub(super) fn echo_definition(&mut self, entry: &Entry, echoes: &mut Vec<Echo>) -> Checked<()> {
        let mut definition =
            |name: &str, ty| echoes.push(Echo { name: name.to_owned(), ty, shown: Shown::Definition, named_at: None });
        match entry {
            Entry::Term(name, Term::Defs(defs)) => {
                for &def in defs {
                    if self.defs[def].ast.name.span.is_users() {
                        definition(name, self.describe_def(def)?);
                    }
                }
            }
            Entry::Term(name, Term::Class(_)) => definition(name, format!("case class {name}")),
            Entry::Type(name, TypeName::Alias(alias, _)) if alias.name.span.is_users() => {
                definition(name, format!("type {name}"))
            }
            _ => {}
        }
        Ok(())
    }

    /// An empty echo for a value of this type, and the function of the prelude that reports what belongs in it.
    fn way_to_show(&mut self, ty: &Ty, mode: Mode) -> Checked<(Shown, Option<&'static str>)> {
        if mode == Mode::Rows {
            return Ok((Shown::Nothing, Some("echo_rows")));
        }
        if ty.is(&Con::Function) || ty.is_library("RDD") {
            return Ok((Shown::Nothing, None));
        }
        let is_text = ty.is(&Con::String) || ty.is_library("StringBuilder");
        let is_table = mode == Mode::Prompt && !is_text && !ty.is_library("Option") && !ty.is_library("Iterator");
        let Some(row) = self.as_trait(ty, "Iterable")?.filter(|_| is_table).map(|args| self.resolve(&args[0])) else {
            return Ok((
                Shown::Text(String::new()),
                Some(if mode == Mode::Prompt { "echo_start" } else { "echo_whole" }),
            ));
        };
        let (headings, types) = if self.is_product(&row) {
            (self.field_names(&row), self.field_types(&row)?)
        } else {
            (vec![String::new()], vec![row])
        };
        let column = |(heading, ty): (String, Ty)| Column { heading, numeric: ty.is(&Con::Int) || ty.is(&Con::Double) };
        let columns = headings.into_iter().zip(types).map(column).collect();
        Ok((Shown::Table { columns, rows: Vec::new(), total: 0, inline: String::new() }, Some("echo_table")))
    }
}

fn variable_of(term: &Term) -> Option<VarId> {
    if let Term::Variable(id) = term { Some(*id) } else { None }
}

/// The entries that `after` adds to `before` and that are not hidden by others, in the order of their declaration.
pub(super) fn newest_of_each_name<'a>(after: &'a Scope, before: &'a Scope) -> Vec<&'a Entry> {
    let mut seen = HashSet::new();
    let mut entries: Vec<_> =
        after.since(before).filter(|entry| !matches!(entry, Entry::Term(name, _) if !seen.insert(name))).collect();
    entries.reverse();
    entries
}
