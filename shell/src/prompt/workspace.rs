//! What the prompt remembers besides the session, and what each command does with it.

use std::{
    collections::HashMap,
    fmt::Display,
    path::Path,
    time::{Duration, Instant},
};

use engine::{RddId, Reads};
use lang::{Echo, Mode, Shown};

use super::{
    command::{self, Command},
    echo, help, storage,
    transcript::Transcript,
};
use crate::{
    console::report_error,
    script::Script,
    shell::{Shell, Status},
};

/// An input whose jobs take this long is followed by a remark on how long.
const LONG_INPUT: Duration = Duration::from_millis(500);

pub struct Workspace {
    pub shell: Shell,
    inputs_run: usize,
    /// The name of the latest value, to which an input that starts with a dot applies.
    last_result: Option<String>,
    transcript: Transcript,
}

impl Workspace {
    pub fn new(shell: Shell) -> Self {
        Self { shell, inputs_run: 0, last_result: None, transcript: Transcript::default() }
    }

    pub fn obey(&mut self, command: Command) -> Result<(), Status> {
        self.shell.clear_interrupt();
        match command {
            Command::Run(code) => self.run_typed(code),
            Command::Help => self.shell.print_line(&command::help(self.shell.streams().width())),
            Command::Describe(name) => self.describe(name),
            Command::Type(code) => self.print_type(code),
            Command::Vars => self.list_bindings(),
            Command::Infer(path) => self.infer(path),
            Command::Load(path) => self.load(path).and_then(|echoes| self.echo(echoes)),
            Command::Save(path) => self.save(path),
            Command::Storage => {
                let names = self.names_of_rdds()?;
                let statuses = self.shell.storage().map_err(failure)?;
                self.shell.print_drawing(storage::render(&statuses, &names, self.shell.streams().canvas()))
            }
            Command::Workers => {
                let workers = self.shell.workers().map_err(failure)?;
                self.shell.print_drawing(echo::render_workers(&workers, self.shell.streams().canvas()))
            }
            Command::Quit => Err(Status::Exited(0)),
        }
    }

    /// Runs a script, and echoes nothing of it.
    pub fn start_up(&mut self, path: &Path) -> Result<(), Status> {
        self.load(path).map(drop)
    }

    /// The code, with the name of the last result before it if it starts with a dot.
    pub fn in_full(&self, code: &str) -> String {
        match &self.last_result {
            Some(name) if starts_with_selection(code) => format!("{}{}", as_identifier(name), code.trim_start()),
            _ => code.to_owned(),
        }
    }

    fn run_typed(&mut self, code: &str) -> Result<(), Status> {
        let (name, code, started) = (self.next_name(), self.in_full(code), Instant::now());
        self.shell.streams().take_reads();
        let source = self.shell.session().sources().next_id();
        let echoes = self.shell.run(&name, &code)?;
        let elapsed = started.elapsed();
        self.transcript.add_input(&code, &echoes, source);
        self.echo(echoes)?;
        match self.shell.streams().take_reads() {
            Some(reads) if elapsed >= LONG_INPUT => self.shell.remark(&describe_work(elapsed, reads)),
            _ => Ok(()),
        }
    }

    fn load(&mut self, path: &Path) -> Result<Vec<Echo>, Status> {
        let script = Script::open_in_session(path).map_err(failure)?;
        let echoes = self.shell.run(&script.name, &script.text)?;
        self.transcript.add_script(path, &echoes);
        Ok(echoes)
    }

    fn echo(&mut self, echoes: Vec<Echo>) -> Result<(), Status> {
        for echo in echoes {
            self.shell.print_drawing(echo::render(&echo, self.shell.streams().canvas()))?;
            if echo.shown != Shown::Definition {
                self.last_result = Some(echo.name);
            }
        }
        self.shell.print_notes()
    }

    fn print_type(&mut self, code: &str) -> Result<(), Status> {
        let (name, code) = (self.next_name(), self.in_full(code));
        let ty = self.shell.session().type_of(&name, &code).map_err(|problems| self.shell.report(&problems))?;
        self.shell.print_value(&ty)
    }

    fn infer(&mut self, path: &Path) -> Result<(), Status> {
        let literal = path.to_string_lossy().replace('\\', r"\\").replace('"', r#"\""#);
        let code = if worker::parquet::is_parquet(&path.to_string_lossy(), Path::new(".")) {
            format!(r#"println(Parquet.infer("{literal}"))"#)
        } else {
            format!(r#"println(Json.infer(sc.text_file("{literal}")))"#)
        };
        self.shell.run(":infer", &code).map(drop)
    }

    fn list_bindings(&mut self) -> Result<(), Status> {
        let bindings = self.bindings()?;
        if bindings.is_empty() {
            return self.shell.remark("nothing is defined yet");
        }
        self.print_bindings(&bindings)
    }

    fn names_of_rdds(&mut self) -> Result<HashMap<RddId, String>, Status> {
        let is_rdd = |binding: &Echo| matches!(binding.shown, Shown::Nothing) && binding.ty.starts_with("RDD[");
        let rdds = self.bindings()?.into_iter().rev().filter(is_rdd);
        let with_id = |Echo { name, .. }| {
            let echoes =
                self.shell.session().run(":storage", &format!("{}.id", as_identifier(&name)), Mode::Expression);
            let Shown::Text(id) = echoes.ok()?.pop()?.shown else { return None };
            Some((RddId(id.parse().ok()?), name))
        };
        Ok(rdds.filter_map(with_id).collect())
    }

    fn describe(&mut self, name: &str) -> Result<(), Status> {
        let own: Vec<Echo> = self.bindings()?.into_iter().filter(|binding| binding.name == name).collect();
        match help::describe(name, self.shell.streams().width()) {
            Ok(text) => self.print_bindings(&own).and_then(|()| self.shell.print_line(&text)),
            Err(problem) if own.is_empty() => Err(self.shell.report(&[problem])),
            Err(_) => self.print_bindings(&own),
        }
    }

    fn bindings(&mut self) -> Result<Vec<Echo>, Status> {
        self.shell.session().bindings().map_err(|problem| self.shell.report(&[problem]))
    }

    fn print_bindings(&mut self, bindings: &[Echo]) -> Result<(), Status> {
        let canvas = self.shell.streams().canvas();
        bindings.iter().try_for_each(|binding| self.shell.print_drawing(echo::render(binding, canvas)))
    }

    fn save(&mut self, path: &Path) -> Result<(), Status> {
        let name = path.display();
        let count =
            self.transcript.save(path).map_err(|cause| failure(format_args!("cannot save to {name}: {cause}")))?;
        self.shell.remark(&format!("saved {count} input{} to {name}", if count == 1 { "" } else { "s" }))
    }

    /// What errors call the next input.
    fn next_name(&mut self) -> String {
        self.inputs_run += 1;
        format!("line{}", self.inputs_run)
    }
}

fn failure(error: impl Display) -> Status {
    report_error(error);
    Status::Failed
}

fn describe_work(elapsed: Duration, Reads { cached, from_source }: Reads) -> String {
    let time = match elapsed.as_secs() {
        ..60 => format!("{:.1} s", elapsed.as_secs_f64()),
        seconds => format!("{} min {} s", seconds / 60, seconds % 60),
    };
    match cached + from_source {
        0 => format!("took {time}, from the output of an earlier shuffle"),
        total => format!("took {time}; {cached} of {total} partitions came from the cache"),
    }
}

/// True of `.count()`, but not of `.5`.
fn starts_with_selection(code: &str) -> bool {
    code.trim_start().strip_prefix('.').is_some_and(|rest| !rest.starts_with(|next: char| next.is_ascii_digit()))
}

fn as_identifier(name: &str) -> String {
    if name.chars().all(|c| c.is_alphanumeric() || c == '_') { name.to_owned() } else { format!("`{name}`") }
}
