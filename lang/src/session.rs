//! One user's bindings, and the way of an input through the crate: parse, check, compile, run.

mod inquiry;

use std::{collections::VecDeque, sync::Arc};

use crate::{
    check::{Checker, Line},
    diagnostic::Diagnostic,
    fault::Fault,
    host::Driver,
    ir::Optimization,
    output::Column,
    runtime::{DriverState, Host, Interrupt, Machine, Program},
    sieves::LOCALLY_SKIPPED,
    source::{Sources, Span},
    syntax::{self, ast::Statement},
};

/// It must live on a thread with a stack of [`STACK_BYTES`](crate::STACK_BYTES).
pub struct Session {
    sources: Sources,
    checker: Checker,
    program: Arc<Program>,
    machine: Machine<'static>,
}

/// What an input shows besides what it prints.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Mode {
    Script,
    /// The whole value of a final expression, unless it is `Unit`.
    Expression,
    /// The value of a final expression as rows, in the format of the driver's output. An RDD is computed.
    Rows,
    /// The start of every new binding. The value of a bare expression is bound as `res0`, `res1` and so on.
    Prompt,
}

/// An input that has been checked, and can be run any number of times.
pub struct Prepared {
    lines: Vec<Line>,
    /// Without their values.
    echoes: Vec<Echo>,
    mode: Mode,
}

#[derive(Debug)]
pub enum Failure {
    /// Nothing has run.
    Rejected(Vec<Diagnostic>),
    Failed(Fault),
}

/// A new name. None of its texts is escaped.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Echo {
    pub name: String,
    pub ty: String,
    pub shown: Shown,
    /// The bare expression that the session chose this name for.
    pub named_at: Option<Span>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Shown {
    /// An RDD or a function, whose type says all that there is to say.
    Nothing,
    /// A def, class or alias. [`Echo::ty`] is its whole heading.
    Definition,
    Text(String),
    /// The first rows of a collection of `total`. `inline` is the same rows as `println` prints them.
    Table {
        columns: Vec<Column>,
        rows: Vec<Vec<String>>,
        total: usize,
        inline: String,
    },
}

/// What a line reports of a value that is to be echoed.
pub(crate) struct Preview {
    pub text: String,
    pub rows: Vec<Vec<String>>,
    pub total: usize,
}

impl Session {
    /// `args` are what the program sees as `args`.
    pub fn new(driver: Box<dyn Driver>, interrupt: Interrupt, args: &[String], optimization: Optimization) -> Self {
        let (program, checker) = (Program::new(optimization), Checker::new(interrupt.clone()));
        let machine = Machine::new(Host::Driver(DriverState::new(driver, args.to_vec(), program.clone())), interrupt);
        Self { sources: Sources::default(), checker, program, machine }
    }

    /// Makes every bad record a failure, whatever `on_bad` says.
    pub fn refuse_bad_records(&mut self) {
        self.driver().sieves.is_strict = true;
    }

    /// Remarks on the records that the last statement's jobs skipped. It is for after that statement's echo.
    pub fn remark_on_skipped(&mut self) -> Result<(), Fault> {
        let local = self.machine.accumulators.extract_if(.., |totals| totals.accumulator == LOCALLY_SKIPPED).next();
        let state = self.driver();
        let mut notes = state.sieves.take_notes(&mut *state.driver);
        if let Some(local) = local.filter(|local| local.long_sum > 0) {
            notes.push(format!("parse skipped {} of {} lines of a local collection", local.long_sum, local.count));
        }
        notes.iter().try_for_each(|note| state.driver.remark(&format!("note: {note}")))
    }

    pub fn sources(&self) -> &Sources {
        &self.sources
    }

    /// Checks the whole text, and then runs it. If either fails, it binds nothing. `name` is for messages.
    pub fn run(&mut self, name: &str, text: &str, mode: Mode) -> Result<Vec<Echo>, Failure> {
        let checkpoint = self.checker.checkpoint();
        let outcome = self.prepare(name, text, mode).and_then(|input| self.execute(&input).map_err(Failure::Failed));
        if outcome.is_err() {
            self.checker.restore(checkpoint);
        }
        outcome
    }

    /// The first half of [`Session::run`]. A session takes no further input after a failure of either half.
    pub fn prepare(&mut self, name: &str, text: &str, mode: Mode) -> Result<Prepared, Failure> {
        let statements = self.parse(name, text, &mut Vec::new()).map_err(Failure::Rejected)?;
        match self.checker.input(&statements, mode, &self.program) {
            Ok((lines, echoes)) => Ok(Prepared { lines, echoes, mode }),
            Err(_) if self.checker.is_interrupted() => Err(Failure::Failed(Fault::cancelled())),
            Err(problem) => Err(Failure::Rejected(vec![problem])),
        }
    }

    /// The statements of a text, with those of the scripts that it imports in their place. Each is imported once.
    fn parse(&mut self, name: &str, text: &str, imported: &mut Vec<String>) -> Result<Vec<Statement>, Vec<Diagnostic>> {
        let mut statements = Vec::new();
        for statement in syntax::parse(self.sources.add(name, text), text)? {
            let Statement::ImportScript { path, span } = statement else {
                statements.push(statement);
                continue;
            };
            let script = self.driver().driver.read_script(&path, name);
            let script = script.map_err(|fault| vec![Diagnostic::from(Fault { span: Some(span), ..fault })])?;
            if !imported.contains(&script.name) {
                imported.push(script.name.clone());
                statements.extend(self.parse(&script.name, &script.text, imported)?);
            }
        }
        Ok(statements)
    }

    pub fn execute(&mut self, Prepared { lines, echoes, mode }: &Prepared) -> Result<Vec<Echo>, Fault> {
        let (mut defined, mut echoes) = (Vec::<u32>::new(), echoes.clone());
        let handles = self.machine.handle_count();
        let outcome = lines.iter().try_for_each(|line| {
            self.remark_on_skipped()?;
            self.run_line(line)?;
            defined.extend(&line.defines);
            // What this input hid of its own can go at once. The rest is needed again if the input fails.
            self.unbind(line.hides.iter().filter(|hidden| defined.contains(hidden)));
            Ok(())
        });
        let unreachable: Vec<u32> =
            if outcome.is_ok() { lines.iter().flat_map(|line| line.hides.clone()).collect() } else { defined };
        self.unbind(&unreachable);
        let mut previews = VecDeque::from(std::mem::take(&mut self.driver().previews));
        // A collection takes as long as the driver's heap is large, so it needs a reason.
        if *mode == Mode::Prompt && (!unreachable.is_empty() || self.machine.handle_count() != handles) {
            self.machine.release_unreachable()?;
        }
        outcome?;

        for echo in &mut echoes {
            match &mut echo.shown {
                Shown::Text(text) if let Some(preview) = previews.pop_front() => *text = preview.text,
                Shown::Table { rows, total, inline, .. } if let Some(preview) = previews.pop_front() => {
                    (*rows, *total, *inline) = (preview.rows, preview.total, preview.text);
                }
                _ => {}
            }
        }
        Ok(echoes)
    }

    fn run_line(&mut self, line: &Line) -> Result<(), Fault> {
        for &binding in &line.uses {
            if !self.driver().bindings.contains_key(&binding) {
                let initializer = self.checker.initializer(binding, &self.program);
                self.run_line(&initializer.map_err(|problem| {
                    if self.checker.is_interrupted() { Fault::cancelled() } else { Fault::fatal(problem.message) }
                })?)?;
            }
        }
        let entry = self.program.entry(line.function).expect("the checker added it");
        self.machine.run_line(&entry, &line.uses, &line.defines)
    }

    fn unbind<'a>(&mut self, bindings: impl IntoIterator<Item = &'a u32>) {
        for binding in bindings {
            self.driver().bindings.remove(binding);
        }
    }

    fn driver(&mut self) -> &mut DriverState {
        self.machine.driver().expect("a session's machine is the driver")
    }
}
