//! Joins the language to the engine: closures become blobs, actions become jobs, and a job's news reaches the console.

mod checkpoints;
mod keeper;
#[cfg(test)]
mod tests;

use std::{
    collections::HashMap,
    env,
    path::{Path, PathBuf},
    rc::Rc,
    sync::{Arc, Weak},
    time::{Duration, Instant},
};

use engine::{
    Action, Blob, Blobs, Closure, Codec, Connection, Context, ContextError, Handle, JobNews, Level, Monitor, Opaque,
    RddId, Reads, Split, Table,
};
use lang::{
    Bookmark, Code, Derivation, Driver, Fault, Figure, Interrupt, JobOutput, OutputStyle, Place, RddHandle,
    RecordCodec, SaveFormat, ShippedClosure, StorageLevel, columnar::Field, source::Source,
};
use worker::{
    Budget, check_result_size, internal_fault, io_fault, objects, parquet,
    save::{Layout, OutputFolder},
    text,
};

use self::checkpoints::Checkpoints;
use crate::{
    input::{self, StandardInput},
    script::Script,
};

/// The longest that a job goes without looking for Ctrl-C and showing its progress.
const HEARTBEAT: Duration = Duration::from_millis(25);
/// How long a failed job waits to see whether an earlier partition fails too. The earliest is the one to report, so
/// that a script fails the same way every time, but a slow partition must not hold up the report.
const FAILURE_GRACE: Duration = Duration::from_millis(250);

// Neither crate may depend on the other, so each has to name the limit.
const _: () = assert!(lang::MAX_PARTITIONS == engine::MAX_PARTITIONS);

/// Where a program's output and the progress of its jobs are shown.
pub trait Console {
    fn print(&mut self, text: &str) -> Result<(), Fault>;

    fn draw(&mut self, figure: Figure) -> Result<(), Fault>;

    fn remark(&mut self, text: &str) -> Result<(), Fault>;

    fn output_style(&self) -> OutputStyle;

    fn task_ended(&mut self, reads: Reads);

    /// Called at every change, and several times a second in between.
    fn progress(&mut self, finished_tasks: usize, total_tasks: usize);

    /// Tells of a fault that the job expects to survive.
    fn notice(&mut self, text: &str);

    fn job_ended(&mut self);
}

pub struct ClusterDriver {
    context: Context,
    console: Box<dyn Console>,
    input: StandardInput,
    interrupt: Interrupt,
    packer: Packer,
    checkpoints: Checkpoints,
    budget: Budget,
}

impl ClusterDriver {
    pub fn new(
        connection: Connection,
        console: Box<dyn Console>,
        input: StandardInput,
        interrupt: Interrupt,
        budget: Budget,
    ) -> Self {
        worker::heed(&interrupt);
        Self {
            context: Context::new(connection),
            console,
            input,
            interrupt,
            packer: Packer::default(),
            checkpoints: Checkpoints::default(),
            budget,
        }
    }

    pub fn monitor(&self) -> Monitor {
        self.context.monitor()
    }

    /// An RDD of the splits that `find` gives, for a path and the folder that it starts from, when it is first used.
    fn define_stored<S: Into<Split>>(
        &mut self,
        path: &str,
        find: impl Fn(&str, &Path) -> Result<Vec<S>, Fault> + 'static,
        codec: Codec,
        blobs: &Blobs,
    ) -> Result<RddHandle, Fault> {
        let (path, folder, input) = (path.to_owned(), working_dir()?, self.input.clone());
        let list = move || {
            let found = match path.as_str() {
                input::PATH => find(input::FILE_NAME, &input.folder().map_err(|fault| Opaque::encode(&fault))?),
                _ => find(&path, &folder),
            };
            let splits = found.map_err(|fault| Opaque::encode(&fault))?;
            Ok(splits.into_iter().map(S::into).collect())
        };
        Ok(Rc::new(self.context.define_stored(list, codec, blobs).map_err(explain)?))
    }

    fn run_save(
        &mut self,
        rdd: &RddHandle,
        write: &ShippedClosure,
        path: &str,
        format: SaveFormat,
        layout: Layout,
    ) -> Result<JobOutput, Fault> {
        // The input is listed first, so that it cannot include folders that the save makes.
        let partitions = self.partitions(rdd)?;
        let folder = OutputFolder::prepare(path, &working_dir()?, layout, format, partitions)?;
        let mut blobs = Blobs::default();
        let action = Action::Save { write: self.packer.pack(write, &mut blobs), folder: folder.for_tasks() };
        let (output, files) = self.run(rdd, (0..partitions).collect(), action, blobs)?;
        folder.publish(&files)?;
        Ok(output)
    }

    fn run(
        &mut self,
        rdd: &RddHandle,
        partitions: Vec<usize>,
        action: Action,
        blobs: Blobs,
    ) -> Result<(JobOutput, Vec<String>), Fault> {
        self.advance_checkpoints(Duration::ZERO);
        let is_whole = partitions.len() == self.partitions(rdd)?;
        let outcome = self.follow(rdd, partitions, action, blobs).map(|(mut output, files)| {
            output.updates.extend(self.checkpoint_after_action(handle(rdd), is_whole));
            (output, files)
        });
        self.console.job_ended();
        outcome
    }

    /// What takes the place of the parent, if the closure that it is fed to looks keys up in tables.
    fn consulting(&mut self, how: &Derivation) -> Result<Option<Handle>, Fault> {
        let (Derivation::Narrow { parent, step, .. } | Derivation::Shuffled { parent, scatter: step, .. }) = how else {
            return Ok(None);
        };
        let tables: Vec<_> = step.tables.iter().map(|table| Table { name: table.name, rdd: id(&table.rdd) }).collect();
        (!tables.is_empty()).then(|| self.context.consulting(id(parent), tables).map_err(explain)).transpose()
    }

    /// Starts a job and follows it to its end, which also gives the files that it saved. Returning before then cancels it.
    fn follow(
        &mut self,
        rdd: &RddHandle,
        partitions: Vec<usize>,
        action: Action,
        blobs: Blobs,
    ) -> Result<(JobOutput, Vec<String>), Fault> {
        let mut job = self.context.run(handle(rdd), partitions, action, blobs).map_err(explain)?;
        let (mut output, mut saved) = (JobOutput::default(), Vec::new());
        let mut progress = None;
        let (mut failure, mut failed_at) = (None, None::<Instant>);
        while failed_at.is_none_or(|time| time.elapsed() < FAILURE_GRACE) {
            if self.interrupt.is_raised() {
                return Err(Fault::cancelled());
            }
            match job.news(HEARTBEAT).map_err(explain)? {
                Some(JobNews::Progress { finished, total, result_bytes }) => {
                    check_result_size("the result", result_bytes, self.budget.result_bytes())?;
                    progress = Some((finished, total));
                }
                Some(JobNews::Output(task, _)) => {
                    self.console.task_ended(task.reads);
                    if !task.printed.is_empty() {
                        self.console.print(&task.printed)?;
                    }
                    output.batches.extend(task.batches);
                    saved.extend(task.saved);
                    for update in task.updates {
                        output.updates.push(update.decode().map_err(internal_fault)?);
                    }
                }
                Some(JobNews::Failed(fault)) => {
                    failure = Some(decode_fault(&fault));
                    failed_at.get_or_insert_with(Instant::now);
                }
                Some(JobNews::Abandoned(reason)) => return Err(Fault::fatal(reason)),
                Some(JobNews::Notice(text)) => self.console.notice(&text),
                Some(JobNews::Ended) => break,
                None => {}
            }
            if let Some((finished, total)) = progress {
                self.console.progress(finished, total);
            }
        }
        failure.map_or(Ok((output, saved)), Err)
    }
}

impl Driver for ClusterDriver {
    fn print(&mut self, text: &str) -> Result<(), Fault> {
        self.console.print(text)
    }

    fn draw(&mut self, figure: Figure) -> Result<(), Fault> {
        self.console.draw(figure)
    }

    fn remark(&mut self, text: &str) -> Result<(), Fault> {
        self.console.remark(text)
    }

    fn output_style(&self) -> OutputStyle {
        self.console.output_style()
    }

    fn read_script(&mut self, path: &str, importer: &str) -> Result<Source, Fault> {
        let unreadable = |cause| io_fault(format_args!("cannot read the script {path}: {cause}"));
        // A script has one name however it is reached, so that it is imported once.
        let file = Path::new(importer).with_file_name("").join(path).canonicalize().map_err(unreadable)?;
        let name = file.strip_prefix(working_dir()?).unwrap_or(&file).display().to_string();
        Ok(Source { name, text: Script::open_in_session(&file).map_err(io_fault)?.text })
    }

    fn locate(&mut self, bookmark: &Bookmark) -> Option<Place> {
        text::locate(bookmark, &self.interrupt).ok()
    }

    fn parquet_fields(&mut self, path: &str) -> Result<Vec<Field>, Fault> {
        match path {
            input::PATH => parquet::fields(input::FILE_NAME, &self.input.folder()?),
            _ => parquet::fields(path, &working_dir()?),
        }
    }

    fn default_parallelism(&self) -> usize {
        self.context.cores()
    }

    fn define(&mut self, how: Derivation, codec: RecordCodec, partitioner: Option<u64>) -> Result<RddHandle, Fault> {
        let (mut blobs, consulting) = (Blobs::default(), self.consulting(&how)?);
        let fed = |parent| consulting.as_ref().map_or_else(|| id(parent), Handle::id);
        let mut pack = |closure: &ShippedClosure| self.packer.pack(closure, &mut blobs);
        let codec = Codec { read: pack(&codec.read), write: pack(&codec.write) };
        // `how` is only borrowed, because it may have the last handles of the parents.
        let derivation = match &how {
            &Derivation::TextFile { ref path, min_partitions } => {
                let find =
                    move |path: &str, folder: &Path| text::splits(path, folder, min_partitions).map_err(io_fault);
                return self.define_stored(path, find, codec, &blobs);
            }
            Derivation::ObjectFile { path, element } => {
                let element = element.clone();
                return self.define_stored(
                    path,
                    move |path, folder| objects::splits(path, folder, &element),
                    codec,
                    &blobs,
                );
            }
            Derivation::ParquetFile { path, schema } => {
                let schema = schema.clone();
                let find = move |path: &str, folder: &Path| parquet::splits(path, folder, &schema);
                return self.define_stored(path, find, codec, &blobs);
            }
            Derivation::WholeFiles { path } => {
                return self.define_stored(
                    path,
                    |path, folder| text::whole_files(path, folder).map_err(io_fault),
                    codec,
                    &blobs,
                );
            }
            Derivation::Parallelized(partitions) => engine::Derivation::Parallelized(
                (partitions.iter())
                    .map(|batches| batches.iter().map(|batch| blobs.add(Blob::new(batch.clone()))).collect())
                    .collect(),
            ),
            Derivation::Narrow { parent, sides, step } => engine::Derivation::Narrow {
                parent: fed(parent),
                sides: sides.iter().map(id).collect(),
                step: pack(step),
            },
            Derivation::Cartesian { parent, side, step } => {
                engine::Derivation::Cartesian { parent: id(parent), side: id(side), step: pack(step) }
            }
            Derivation::Union(parents) => engine::Derivation::Union(parents.iter().map(id).collect()),
            Derivation::Coalesced { parent, groups } => {
                engine::Derivation::Coalesced { parent: id(parent), groups: groups.clone() }
            }
            Derivation::Shuffled { parent, scatter, partitions } => {
                engine::Derivation::Shuffled { parent: fed(parent), scatter: pack(scatter), partitions: *partitions }
            }
        };
        Ok(Rc::new(self.context.define(derivation, codec, partitioner, &blobs).map_err(explain)?))
    }

    fn id(&self, rdd: &RddHandle) -> u64 {
        id(rdd).0
    }

    fn partitions(&mut self, rdd: &RddHandle) -> Result<usize, Fault> {
        self.context.partitions(handle(rdd)).map_err(explain)
    }

    fn partitioner(&self, rdd: &RddHandle) -> Option<u64> {
        self.context.partitioner(handle(rdd))
    }

    fn set_persisted(&mut self, rdd: &RddHandle, level: Option<StorageLevel>) {
        let level = level.map(|StorageLevel { memory, disk, compressed, replicas }| Level {
            memory,
            disk,
            compressed,
            replicas,
        });
        self.context.set_persisted(handle(rdd), level);
    }

    fn collect(&mut self, rdd: &RddHandle, partitions: &[usize]) -> Result<JobOutput, Fault> {
        Ok(self.run(rdd, partitions.to_vec(), Action::Collect, Blobs::default())?.0)
    }

    fn save(
        &mut self,
        rdd: &RddHandle,
        write: ShippedClosure,
        path: &str,
        format: SaveFormat,
    ) -> Result<JobOutput, Fault> {
        self.run_save(rdd, &write, path, format, Layout::Folder)
    }

    fn save_file(
        &mut self,
        rdd: &RddHandle,
        write: ShippedClosure,
        path: &str,
        header: &str,
    ) -> Result<JobOutput, Fault> {
        self.run_save(rdd, &write, path, SaveFormat::Text(None), Layout::File { header: header.to_owned() })
    }
}

/// Turns closures into blobs, and encodes each piece of code once however many closures share it.
#[derive(Default)]
struct Packer {
    /// The weak reference keeps the address from being used for other code.
    encoded: HashMap<*const Code, (Weak<Code>, Blob)>,
    /// How many entries the last sweep for dead code left.
    survivors: usize,
}

impl Packer {
    fn pack(&mut self, closure: &ShippedClosure, blobs: &mut Blobs) -> Closure {
        if self.encoded.len() > 2 * self.survivors {
            self.encoded.retain(|_, (code, _)| code.strong_count() > 0);
            self.survivors = self.encoded.len();
        }
        let encode = || (Arc::downgrade(&closure.code), Blob::new(Opaque::encode(&*closure.code).to_batch()));
        let (_, code) = self.encoded.entry(Arc::as_ptr(&closure.code)).or_insert_with(encode);
        Closure { code: blobs.add(code.clone()), captures: blobs.add(Blob::new(closure.captures.clone())) }
    }
}

fn working_dir() -> Result<PathBuf, Fault> {
    env::current_dir().map_err(|cause| io_fault(format_args!("cannot find the working directory: {cause}")))
}

fn handle(rdd: &RddHandle) -> &Handle {
    rdd.downcast_ref().expect("a program's RDDs all come from its driver")
}

fn id(rdd: &RddHandle) -> RddId {
    handle(rdd).id()
}

fn explain(error: ContextError) -> Fault {
    match error {
        ContextError::Listing(fault) => decode_fault(&fault),
        ContextError::Lineage(error) => Fault::exception("IllegalArgumentException", error.to_string()),
        ContextError::Refused(refusal) => Fault::exception("IllegalArgumentException", refusal.to_string()),
        ContextError::TooLarge(_)
        | ContextError::WrongAnswer
        | ContextError::Dismissed(_)
        | ContextError::Disconnected(_) => Fault::fatal(error.to_string()),
    }
}

fn decode_fault(fault: &Opaque) -> Fault {
    fault.decode().unwrap_or_else(internal_fault)
}
