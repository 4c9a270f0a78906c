//! What running code asks of the world around it. `lang` opens no file or socket, so the shell and the worker
//! implement these traits.

use std::{any::Any, ops::Range, rc::Rc, sync::Arc};

use serde::{Deserialize, Serialize};

use crate::{
    columnar::{Field, Schema},
    fault::Fault,
    ir::Code,
    output::{Figure, OutputStyle},
    source::Source,
};

/// A few thousand records at most, encoded by column. Only `lang` looks inside.
pub type Batch = Arc<[u64]>;

/// More partitions than this are a mistake, and would only exhaust the driver.
pub const MAX_PARTITIONS: usize = 1_000_000;

/// The driver's own object for an RDD. It is dropped once the program can no longer reach it.
pub type RddHandle = Rc<dyn Any>;

/// A closure on its way to workers.
#[derive(Clone, Debug)]
pub struct ShippedClosure {
    /// Every function that the closure can reach. Closures made by the same code share one `Arc`.
    pub code: Arc<Code>,
    /// The values that it captured, as they were when it was handed to an RDD operation.
    pub captures: Batch,
    pub tables: Vec<Table>,
}

/// A shuffled RDD whose map output a closure reads with [`TaskIo::read_page`].
#[derive(Clone, Debug)]
pub struct Table {
    pub name: u64,
    pub rdd: RddHandle,
}

/// The two ends of a fused loop over the records of one RDD.
#[derive(Clone, Debug)]
pub struct RecordCodec {
    /// A first step, which feeds the records of input 0 to the next.
    pub read: ShippedClosure,
    /// A last step, which writes the records that it is fed to bucket 0.
    pub write: ShippedClosure,
}

/// How an RDD comes from storage or from its parents.
pub enum Derivation {
    /// The lines of files, which are looked for on first use.
    TextFile { path: String, min_partitions: usize },
    /// The same files, each as a partition with one record: its path and its text.
    WholeFiles { path: String },
    /// The records of object files, which must hold this type. Each file is a partition.
    ObjectFile { path: String, element: ElementType },
    /// The rows of Parquet files, as stripes of this schema. Each row group is a partition.
    ParquetFile { path: String, schema: Schema },
    /// A partition for each of the given lists.
    Parallelized(Vec<Vec<Batch>>),
    /// `step` is fed a partition of `parent`, and may read the same partition of each of `sides` as further inputs.
    Narrow { parent: RddHandle, sides: Vec<RddHandle>, step: ShippedClosure },
    /// Like `Narrow`, with a partition for every pair: number `i * n + j` feeds `step` partition `i` of `parent`,
    /// with partition `j` of the `n` that `side` has.
    Cartesian { parent: RddHandle, side: RddHandle, step: ShippedClosure },
    /// The partitions of all the parents, one after another.
    Union(Vec<RddHandle>),
    /// Each partition is the listed partitions of `parent`, one after another.
    Coalesced { parent: RddHandle, groups: Vec<Vec<usize>> },
    /// `scatter` is a last step that writes each record of `parent` to a bucket. Partition `i` is bucket `i` of every
    /// partition of `parent`, in their order.
    Shuffled { parent: RddHandle, scatter: ShippedClosure, partitions: usize },
}

impl Derivation {
    pub fn parents(&self) -> Vec<&RddHandle> {
        match self {
            Self::Narrow { parent, sides, step } => {
                [parent].into_iter().chain(sides).chain(step.tables.iter().map(|table| &table.rdd)).collect()
            }
            Self::Cartesian { parent, side, .. } => vec![parent, side],
            Self::Union(parents) => parents.iter().collect(),
            Self::Coalesced { parent, .. } | Self::Shuffled { parent, .. } => vec![parent],
            _ => Vec::new(),
        }
    }
}

/// The type of an RDD's records, as other sessions know it.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct ElementType {
    /// The type as users write it, and the fields of their classes in it.
    pub schema: String,
    /// Of its layout. Every batch of it starts with this.
    pub fingerprint: u64,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub enum SaveFormat {
    /// What the last step gives [`TaskIo::write_text`].
    Text(Option<Compression>),
    /// What the last step gives [`TaskIo::write`].
    Objects(ElementType),
    /// The stripes that the last step gives [`TaskIo::write`].
    Parquet(Schema, ParquetCodec),
}

#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub enum ParquetCodec {
    None,
    Snappy,
    Gzip,
    Zstd,
    Lz4,
}

#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub enum Compression {
    Gzip,
    Zstd,
    Bzip2,
}

/// How the partitions of a persisted RDD are kept.
#[derive(Clone, Copy, Debug)]
pub struct StorageLevel {
    pub memory: bool,
    pub disk: bool,
    pub compressed: bool,
    pub replicas: usize,
}

/// What the driver's code can do.
pub trait Driver: Keeper {
    /// Writes to standard output.
    fn print(&mut self, text: &str) -> Result<(), Fault>;

    /// Writes a table or a chart to standard output.
    fn draw(&mut self, figure: Figure) -> Result<(), Fault>;

    /// Writes a line about the output to standard error, after the output itself.
    fn remark(&mut self, text: &str) -> Result<(), Fault>;

    fn output_style(&self) -> OutputStyle;

    /// Reads the script that an `import "path"` names, in the text that is called `importer`.
    fn read_script(&mut self, path: &str, importer: &str) -> Result<Source, Fault>;

    /// Works out where a line is, if its file can still be read.
    fn locate(&mut self, bookmark: &Bookmark) -> Option<Place>;

    /// Fields that fit the columns of the Parquet files at `path`.
    fn parquet_fields(&mut self, path: &str) -> Result<Vec<Field>, Fault>;

    /// How many tasks can run at once.
    fn default_parallelism(&self) -> usize;

    /// Adds an RDD to the lineage, and computes nothing. RDDs with equal `partitioner`s and equally many partitions
    /// put equal keys in the same partition.
    fn define(&mut self, how: Derivation, codec: RecordCodec, partitioner: Option<u64>) -> Result<RddHandle, Fault>;

    fn id(&self, rdd: &RddHandle) -> u64;

    fn partitions(&mut self, rdd: &RddHandle) -> Result<usize, Fault>;

    fn partitioner(&self, rdd: &RddHandle) -> Option<u64>;

    /// Starts to keep the partitions of an RDD as they are computed, or drops them and stops.
    fn set_persisted(&mut self, rdd: &RddHandle, level: Option<StorageLevel>);

    /// Runs a job, relays what its tasks print, and returns the records of the given partitions in that order.
    fn collect(&mut self, rdd: &RddHandle, partitions: &[usize]) -> Result<JobOutput, Fault>;

    /// Like `save` for text, but `path` becomes one file: `header`, and then the text of each partition.
    fn save_file(
        &mut self,
        rdd: &RddHandle,
        write: ShippedClosure,
        path: &str,
        header: &str,
    ) -> Result<JobOutput, Fault>;

    /// Runs a job that makes the folder `path`, with a file for what `write` makes of each partition.
    fn save(
        &mut self,
        rdd: &RddHandle,
        write: ShippedClosure,
        path: &str,
        format: SaveFormat,
    ) -> Result<JobOutput, Fault>;
}

/// What keeps an RDD beyond its lineage or its session.
pub trait Keeper {
    /// Makes a new folder inside `path`, and returns its whole path.
    fn make_checkpoint_dir(&mut self, path: &str) -> Result<String, Fault>;

    /// Marks an RDD for the next action that uses it. A local checkpoint has no files.
    fn checkpoint(&mut self, rdd: &RddHandle, files: Option<CheckpointFiles>);

    /// Where the checkpoint is, once any writing is over. That is empty for a local one.
    fn checkpoint_path(&mut self, rdd: &RddHandle) -> Result<Option<String>, Fault>;

    /// The RDD is persisted.
    fn publish(&mut self, rdd: &RddHandle, name: &str, element_type: &str) -> Result<(), Fault>;

    fn open_published(&mut self, name: &str, element_type: &str) -> Result<RddHandle, Fault>;

    fn published_names(&mut self) -> Result<Vec<String>, Fault>;

    fn unpublish(&mut self, name: &str) -> Result<(), Fault>;
}

#[derive(Clone)]
pub struct CheckpointFiles {
    /// What [`Keeper::make_checkpoint_dir`] gave.
    pub folder: String,
    pub element: ElementType,
}

#[derive(Debug, Default)]
pub struct JobOutput {
    pub batches: Vec<Batch>,
    /// From every task of the job that counted, in an order that does not depend on timing.
    pub updates: Vec<AccumulatorUpdate>,
}

/// What one run of a fused loop added to one accumulator.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct AccumulatorUpdate {
    pub accumulator: u64,
    pub count: i64,
    pub long_sum: i64,
    pub double_sum: f64,
    pub items: Vec<Vec<u64>>,
    /// Whether the loop's records went into the cache or a shuffle, so that no later job runs it again.
    pub is_lasting: bool,
    /// If the accumulator is that of a step which skips bad records, this is all that the update holds.
    pub tally: Option<Box<Tally>>,
}

/// How many records of one partition a step has skipped.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Tally {
    pub partition: usize,
    pub skipped: u64,
    /// How many records it was fed, unless the loop stopped before their end.
    pub total: Option<u64>,
    pub first: Option<FirstSkipped>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum FirstSkipped {
    At(Place),
    Bookmarked(Bookmark),
    /// The start of a record that comes from no file.
    Text(String),
}

/// A line of a file, counted from 1.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Place {
    pub file: String,
    pub line: usize,
}

/// A line whose [`Place`] has not been worked out, since that means counting the lines before it.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Bookmark(pub Vec<u64>);

/// The next piece of one input of a fused loop.
pub enum Input {
    /// Records that every task must see unchanged: a cached or parallelized partition.
    Shared(Batch),
    /// Records whose arrays this task may update.
    Private(Batch),
    /// These bytes of the buffer are whole lines, with their endings. They need not be valid UTF-8.
    Text(Range<usize>),
    /// The path of a file, and all of its text, which need not be valid UTF-8.
    File(String, Vec<u8>),
    End,
}

/// The text file that an input is a part of, for a reader that needs more of it. Offsets count bytes of decoded text.
pub trait TextFile {
    fn name(&self) -> &str;

    /// The offset of the first line.
    fn start(&self) -> u64;

    /// It is known unless the file must be decoded. Such a file is always read whole.
    fn length(&self) -> Option<u64>;

    /// The lines that the input has.
    fn own_part(&self) -> Range<u64>;

    /// Gives fewer bytes only at the end of the file.
    fn read(&self, bytes: Range<u64>) -> Result<Vec<u8>, Fault>;

    /// The last bytes of the text, or all of it if it is shorter. All of an encoded file is decoded for this.
    fn tail(&self, bytes: u64) -> Result<Vec<u8>, Fault>;
}

/// A program with its arguments, and what to give it.
pub struct Pipe {
    pub command: Vec<String>,
    pub environment: Vec<(String, String)>,
    pub input: String,
}

/// What the code of a task can do. Input 0 feeds the first step; the sides of later steps follow in order.
pub trait TaskIo {
    /// Reads on in an input. Text goes into `buffer`, which may hold anything, and is grown if it is too short.
    fn read(&mut self, input: usize, buffer: &mut Vec<u8>) -> Result<Input, Fault>;

    /// Where a record of the piece last read from `input` is, if it came from a text file.
    fn locate(&mut self, input: usize, record: usize) -> Result<Option<Place>, Fault>;

    /// Like `locate`, but it reads nothing.
    fn bookmark(&self, input: usize, record: usize) -> Option<Bookmark>;

    /// The text file that `input` is being read from.
    fn text_file(&self, input: usize) -> Option<&dyn TextFile>;

    fn write(&mut self, bucket: usize, batch: Batch) -> Result<(), Fault>;

    /// How many bytes this loop may hold in tables and sort buffers before it spills. It never changes on one worker.
    fn working_memory(&self) -> usize;

    /// Appends to a numbered run on disk, which lasts as long as this loop.
    fn spill(&mut self, run: usize, batch: Batch) -> Result<(), Fault>;

    /// Batch number `position` of a run, or `None` past its end.
    fn read_spilled(&mut self, run: usize, position: usize) -> Result<Option<Batch>, Fault>;

    /// How many partitions a table has, if a closure of the task was shipped with it.
    fn table_partitions(&self, name: u64) -> Option<usize>;

    /// What one partition of a table wrote to one bucket.
    fn read_page(&mut self, name: u64, partition: usize, page: usize) -> Result<Vec<Batch>, Fault>;

    /// Appends to the file that this task saves.
    fn write_text(&mut self, text: &str) -> Result<(), Fault>;

    /// Runs another program to its end, and returns what it printed.
    fn pipe(&mut self, pipe: Pipe) -> Result<Vec<u8>, Fault>;

    /// Keeps text for the driver's standard output.
    fn print(&mut self, text: &str) -> Result<(), Fault>;
}
