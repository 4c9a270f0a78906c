//! Works out the fields that fit some Parquet files.
//!
//! Spark and DuckDB declare every column as optional, so one is made an `Option` only if it may really hold a null.

use std::{
    collections::{BTreeSet, HashMap},
    path::Path,
    sync::atomic::{AtomicU64, Ordering::Relaxed},
};

use lang::{
    Fault,
    columnar::{Field, Scalar, Schema, Stripe, can_be_name},
};

use super::{
    chunk::Chunk,
    convert,
    footer::{Column, Footer, Kind, MAGIC},
    leaf::Leaf,
    partition,
    problem::Problem,
    stored::Stored,
};
use crate::{
    files::{FileError, OpenFile, inspect_table},
    io_fault,
};

/// How much is read to learn what footers do not say. Past it, whatever may be null is an `Option`.
const MAX_SEARCHED_BYTES: u64 = 256 << 20;
const WINDOW_BYTES: u64 = 4 << 20;
const SEARCHED_ROWS: usize = 1024;
/// The type of a column that holds only nulls, which gives way to any other.
const UNKNOWN: Schema = Schema::Record(Vec::new());

/// Fields that fit all the files that `path` stands for. A column that no field can be named for is left out.
pub fn fields(path: &str, working_dir: &Path) -> Result<Vec<Field>, Fault> {
    let searched = AtomicU64::new(0);
    let of_file = |file: &OpenFile| {
        let footer = Footer::read(file)?;
        Inference { file, footer: &footer, searched: &searched, levels: HashMap::new() }.schema(&footer.root)
    };
    let schemas = inspect_table(path, working_dir, |file| of_file(file).map_err(|problem| problem.in_file(file)))?;
    match schemas.into_iter().reduce(merge).map(settle) {
        Some(Schema::Record(fields)) => Ok(fields),
        _ => Err(io_fault(format_args!("no class fits {path}: it has no Parquet file with a column"))),
    }
}

/// Whether the first file that `path` stands for starts as Parquet does.
pub fn is_parquet(path: &str, working_dir: &Path) -> bool {
    // Giving the answer as an error ends the search at the first file.
    struct Answer(bool);
    impl From<FileError> for Answer {
        fn from(_: FileError) -> Self {
            Self(false)
        }
    }
    let answer = |file: &OpenFile| Err::<(), _>(Answer(file.read(0..MAGIC.len() as u64)? == MAGIC));
    matches!(inspect_table(path, working_dir, answer), Err(Answer(true)))
}

struct Inference<'a> {
    file: &'a OpenFile,
    footer: &'a Footer,
    searched: &'a AtomicU64,
    /// The definition levels that occur in each leaf that has been searched.
    levels: HashMap<usize, Option<BTreeSet<i16>>>,
}

impl Inference<'_> {
    fn schema(&mut self, column: &Column) -> Result<Schema, Problem> {
        let schema = match &column.kind {
            &Kind::Leaf(stored) => self.leaf_schema(stored, column.leaves.start)?,
            Kind::Folder(None) => UNKNOWN.optional(),
            Kind::Folder(Some(text)) => Schema::Scalar(partition::guess(text)),
            Kind::Map(entry) if let Kind::Struct(pair) = &entry.kind => {
                Schema::Map(Box::new([self.schema(&pair[0])?, self.schema(&pair[1])?]))
            }
            Kind::List(item) | Kind::Map(item) => Schema::Seq(Box::new(self.schema(item)?)),
            Kind::Struct(columns) => {
                let field = |column: &Column| Ok(Field::new(&column.name, self.schema(column)?));
                let named = columns.iter().filter(|column| can_be_name(&column.name));
                Schema::Record(named.map(field).collect::<Result<_, Problem>>()?)
            }
        };
        Ok(if column.is_nullable && self.may_have_null(column)? { schema.optional() } else { schema })
    }

    /// The natural type, unless some value turns out not to fit that.
    fn leaf_schema(&self, stored: Stored, leaf: usize) -> Result<Schema, Problem> {
        let bytes = || Schema::Seq(Box::new(Schema::Scalar(Scalar::Int)));
        let Some(&natural) = stored.types().first() else {
            return Ok(if stored.has_bytes() { bytes() } else { UNKNOWN });
        };
        let mut fits = true;
        if matches!(stored, Stored::Unsigned | Stored::Decimal(_) | Stored::Interval | Stored::Binary) {
            let try_values = |leaf: &Leaf| convert::append(&leaf.values, stored, natural, &mut Stripe::default());
            self.search(leaf, |leaf| fits = fits && try_values(leaf).is_ok())?;
        }
        Ok(match (fits, stored.has_bytes()) {
            (true, _) => Schema::Scalar(natural),
            (false, true) => bytes(),
            (false, false) => Schema::Scalar(Scalar::String),
        })
    }

    fn may_have_null(&mut self, column: &Column) -> Result<bool, Problem> {
        let leaf = column.leaves.start;
        // Writers differ in what they count as the nulls of a nested column.
        if matches!(column.kind, Kind::Leaf(_)) && column.level == 1 && column.lists == 0 {
            let groups = self.footer.metadata.row_groups().iter();
            let counts = groups.map(|group| group.columns().get(leaf)?.statistics()?.null_count_opt());
            if let Some(counts) = counts.collect::<Option<Vec<_>>>() {
                return Ok(counts.iter().any(|&count| count > 0));
            }
        }
        if !self.levels.contains_key(&leaf) {
            let mut levels = BTreeSet::new();
            let note = |leaf: &Leaf| levels.extend(leaf.definitions.iter().filter(|&&level| level < leaf.chunk.level));
            self.levels.insert(leaf, self.search(leaf, note)?.then_some(levels));
        }
        Ok(self.levels[&leaf].as_ref().is_none_or(|levels| levels.contains(&(column.level - 1))))
    }

    /// Shows `visit` all of a leaf, and says so, unless too much has been read.
    fn search(&self, leaf: usize, mut visit: impl FnMut(&Leaf)) -> Result<bool, Problem> {
        for group in self.footer.metadata.row_groups().iter().filter(|group| group.num_rows() > 0) {
            let chunk = Chunk::of(group, leaf, &self.footer.root, self.file)?;
            let bytes = chunk.bytes.end - chunk.bytes.start;
            if self.searched.fetch_add(bytes, Relaxed) + bytes > MAX_SEARCHED_BYTES {
                return Ok(false);
            }
            let mut leaf = Leaf::open(chunk, self.file, WINDOW_BYTES)?;
            while leaf.read(SEARCHED_ROWS)? > 0 {
                visit(&leaf);
            }
        }
        Ok(true)
    }
}

/// A type for the values of both. Where there is none it gives `String`, which fits any folder or decimal.
fn merge(one: Schema, other: Schema) -> Schema {
    use Scalar::{Double, Int};
    match (one, other) {
        (one, other) if one == other || other == UNKNOWN => one,
        (one, other) if one == UNKNOWN => other,
        (Schema::Option(one), Schema::Option(other)) => merge(*one, *other).optional(),
        (Schema::Option(one), other) => merge(*one, other).optional(),
        (one, Schema::Option(other)) => merge(one, *other).optional(),
        (Schema::Seq(one), Schema::Seq(other)) => Schema::Seq(Box::new(merge(*one, *other))),
        (Schema::Map(one), Schema::Map(other)) => {
            let ([key, value], [other_key, other_value]) = (*one, *other);
            Schema::Map(Box::new([merge(key, other_key), merge(value, other_value)]))
        }
        (Schema::Record(fields), Schema::Record(mut others)) => {
            let mut merged = Vec::new();
            for Field { name, schema, .. } in fields {
                let other = others.extract_if(.., |other| other.name == name).next();
                merged.push(Field::new(name, merge(schema, other.map_or(UNKNOWN.optional(), |other| other.schema))));
            }
            merged.extend(others.into_iter().map(|other| Field::new(other.name, other.schema.optional())));
            Schema::Record(merged)
        }
        (Schema::Scalar(Int | Double), Schema::Scalar(Int | Double)) => Schema::Scalar(Double),
        // Bytes that happen to be text in one of the files.
        (bytes @ Schema::Seq(_), _) | (_, bytes @ Schema::Seq(_)) => bytes,
        _ => Schema::Scalar(Scalar::String),
    }
}

/// Gives a type to what is still unknown.
fn settle(schema: Schema) -> Schema {
    match schema {
        _ if schema == UNKNOWN => Schema::Scalar(Scalar::String),
        Schema::Scalar(_) => schema,
        Schema::Option(value) => settle(*value).optional(),
        Schema::Seq(item) => Schema::Seq(Box::new(settle(*item))),
        Schema::Map(entry) => Schema::Map(Box::new(entry.map(settle))),
        Schema::Record(fields) => {
            Schema::Record(fields.into_iter().map(|field| Field::new(field.name, settle(field.schema))).collect())
        }
    }
}
