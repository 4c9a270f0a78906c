//! Reads the end of a file, and makes a tree of its columns in which all the ways to write a list look alike.

use std::ops::Range;

use lang::columnar::simplified;
use parquet::{
    basic::{ConvertedType, Repetition},
    file::metadata::{ParquetMetaData, ParquetMetaDataReader},
    schema::types::{SchemaDescriptor, Type},
};

use super::{
    MAX_DEPTH, hints, partition,
    problem::{Problem, decoding},
    stored::{Stored, Unit},
};
use crate::files::OpenFile;

pub const MAGIC: &[u8; 4] = b"PAR1";
/// The footer's length and the magic.
const TAIL_BYTES: u64 = 8;
/// Most footers lie within this much of the end, so that one request gets them.
const GUESSED_BYTES: u64 = 64 << 10;

pub struct Footer {
    pub metadata: ParquetMetaData,
    /// A struct of the file's own columns, and then of those that its folders give it.
    pub root: Column,
}

pub struct Column {
    pub name: String,
    /// With the names of the columns around it.
    pub path: String,
    pub kind: Kind,
    pub is_nullable: bool,
    /// The definition level from which it is not null. The items of a list start one higher.
    pub level: i16,
    /// How many lists it is in.
    pub lists: i16,
    /// The numbers of the leaves in it, of which only a folder has none.
    pub leaves: Range<usize>,
}

pub enum Kind {
    Leaf(Stored),
    Struct(Vec<Column>),
    List(Box<Column>),
    /// A list of structs of a key and a value.
    Map(Box<Column>),
    /// The value in the name of a folder, unless that stands for null.
    Folder(Option<String>),
}

impl Footer {
    pub fn read(file: &OpenFile) -> Result<Self, Problem> {
        let bytes = footer_bytes(file)?;
        let metadata = decoding(|| ParquetMetaDataReader::decode_metadata(&bytes))?;
        let about = metadata.file_metadata();
        let add = |rows: i64, more: i64| rows.checked_add(more).filter(|_| more >= 0);
        if metadata.row_groups().iter().map(|group| group.num_rows()).try_fold(0, add) != Some(about.num_rows()) {
            return Err(Problem::Damaged("its row groups do not add up to its count of rows".to_owned()));
        }
        let mut tree = Tree { schema: about.schema_descr(), durations: hints::durations(about), next_leaf: 0 };
        let place = Place { path: "", level: 0, lists: 0, depth: 0 };
        let mut columns = tree.fields(about.schema(), place)?;
        for (key, value) in partition::keys(&file.fixed().name, about.created_by().unwrap_or_default()) {
            if columns.iter().all(|column| simplified(&column.name) != simplified(&key)) {
                columns.push(Place { path: &key, ..place }.column(&key, Kind::Folder(value), 0..0));
            }
        }
        let root = place.column("", Kind::Struct(columns), 0..tree.next_leaf);
        Ok(Self { metadata, root })
    }
}

impl Column {
    /// The column of one of its leaves.
    pub fn leaf(&self, number: usize) -> &Self {
        match &self.kind {
            Kind::Struct(columns) => {
                // Folders come last, and have no leaves.
                let is_before = |column: &Self| (1..=number).contains(&column.leaves.end);
                columns[columns.partition_point(is_before)].leaf(number)
            }
            Kind::List(item) | Kind::Map(item) => item.leaf(number),
            Kind::Leaf(_) | Kind::Folder(_) => self,
        }
    }
}

fn footer_bytes(file: &OpenFile) -> Result<Vec<u8>, Problem> {
    let length = file.fixed().length;
    let mut bytes = file.read(length.saturating_sub(GUESSED_BYTES)..length)?;
    let footer_length = match bytes.last_chunk::<{ TAIL_BYTES as usize }>() {
        Some(&[a, b, c, d, ref magic @ ..]) if magic == MAGIC => u32::from_le_bytes([a, b, c, d]),
        Some([.., b'P', b'A', b'R', b'E']) => return Err(Problem::unfit("it is encrypted")),
        _ if length == 0 => return Err(Problem::unfit("it is empty, and so is not a Parquet file")),
        _ if file.read(0..MAGIC.len() as u64)? == MAGIC => {
            return Err(Problem::Damaged("it has no footer, so it was cut short or is still being written".to_owned()));
        }
        _ => return Err(Problem::unfit("it is not a Parquet file")),
    };
    let wanted = u64::from(footer_length) + TAIL_BYTES;
    let start = length.checked_sub(wanted).ok_or(Problem::Damaged("its footer is longer than it is".to_owned()))?;
    if wanted > bytes.len() as u64 {
        bytes = file.read(start..length)?;
    }
    Ok(bytes[bytes.len() - wanted as usize..][..footer_length as usize].to_vec())
}

struct Tree<'a> {
    schema: &'a SchemaDescriptor,
    durations: Vec<Option<Unit>>,
    next_leaf: usize,
}

/// What a column takes from those around it.
#[derive(Clone, Copy)]
struct Place<'a> {
    path: &'a str,
    level: i16,
    lists: i16,
    depth: usize,
}

impl Place<'_> {
    fn column(self, name: &str, kind: Kind, leaves: Range<usize>) -> Column {
        let Self { path, level, lists, .. } = self;
        Column { name: name.to_owned(), path: path.to_owned(), kind, is_nullable: false, level, lists, leaves }
    }

    fn of_items(self) -> Self {
        Self { level: self.level + 1, lists: self.lists + 1, ..self }
    }
}

impl Tree<'_> {
    fn fields(&mut self, group: &Type, place: Place) -> Result<Vec<Column>, Problem> {
        let mut columns = Vec::new();
        for field in group.get_fields() {
            let path =
                if place.depth == 0 { field.name().to_owned() } else { format!("{}.{}", place.path, field.name()) };
            let column = self.field(field, Place { path: &path, ..place })?;
            columns.extend((!column.leaves.is_empty()).then_some(column));
        }
        Ok(columns)
    }

    fn field(&mut self, field: &Type, place: Place) -> Result<Column, Problem> {
        match field.get_basic_info().repetition() {
            Repetition::REQUIRED => self.value(field, place),
            Repetition::OPTIONAL => {
                Ok(Column { is_nullable: true, ..self.value(field, Place { level: place.level + 1, ..place })? })
            }
            Repetition::REPEATED => {
                let item = self.value(field, place.of_items())?;
                let leaves = item.leaves.clone();
                Ok(place.column(field.name(), Kind::List(Box::new(item)), leaves))
            }
        }
    }

    /// One value of a field, whatever its repetition.
    fn value(&mut self, field: &Type, place: Place) -> Result<Column, Problem> {
        if place.depth == MAX_DEPTH {
            return Err(Problem::unfit(format!("its columns are nested more than {MAX_DEPTH} deep")));
        }
        let (first, inside) = (self.next_leaf, Place { depth: place.depth + 1, ..place });
        let kind = if field.is_primitive() {
            self.next_leaf += 1;
            Kind::Leaf(Stored::of(&self.schema.column(first), self.durations.get(first).copied().flatten()))
        } else {
            self.group(field, inside)?
        };
        Ok(place.column(field.name(), kind, first..self.next_leaf))
    }

    fn group(&mut self, group: &Type, place: Place) -> Result<Kind, Problem> {
        let is_repeated = |field: &Type| field.get_basic_info().repetition() == Repetition::REPEATED;
        Ok(match (group.get_basic_info().converted_type(), group.get_fields()) {
            (ConvertedType::LIST, [entry]) if is_repeated(entry) => {
                // By the format's rules for old files, the repeated field is the item unless it only wraps one.
                let is_wrapper = entry.is_group()
                    && matches!(entry.get_fields(), [item] if !is_repeated(item))
                    && entry.name() != "array"
                    && entry.name() != format!("{}_tuple", group.name());
                let place = place.of_items();
                let item =
                    if is_wrapper { self.field(&entry.get_fields()[0], place) } else { self.value(entry, place) };
                Kind::List(Box::new(item?))
            }
            (ConvertedType::MAP | ConvertedType::MAP_KEY_VALUE, [entry]) if is_repeated(entry) => {
                let entry = Box::new(self.value(entry, place.of_items())?);
                let is_pair = matches!(&entry.kind, Kind::Struct(fields) if fields.len() == 2);
                if is_pair { Kind::Map(entry) } else { Kind::List(entry) }
            }
            _ => Kind::Struct(self.fields(group, place)?),
        })
    }
}
