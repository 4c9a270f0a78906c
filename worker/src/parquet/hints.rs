//! What writers say of a file's columns beside its schema. Parquet has no type for a duration, so Spark and Arrow store
//! plain integers, and keep a schema of their own in the footer.

use base64::prelude::{BASE64_STANDARD, Engine};
use lang::columnar::{Field, Scalar, Schema};
use parquet::file::metadata::{FileMetaData, KeyValue};
use serde_json::{Value, json};

use super::{MAX_DEPTH, stored::Unit};

const SPARK_SCHEMA: &str = "org.apache.spark.sql.parquet.row.metadata";
const ARROW_SCHEMA: &str = "ARROW:schema";

/// For each leaf, its unit if it is a duration. It is empty if the file does not say.
pub fn durations(file: &FileMetaData) -> Vec<Option<Unit>> {
    let leaves = file.schema_descr().num_columns();
    let of_spark = |text: &str| {
        let mut units = Vec::new();
        add_spark_leaves(&serde_json::from_str(text).ok()?, &mut units);
        Some(units)
    };
    let of_arrow = |text: &str| arrow_leaves(&BASE64_STANDARD.decode(text).ok()?, leaves);
    let units = entry(file, ARROW_SCHEMA).and_then(of_arrow).or_else(|| entry(file, SPARK_SCHEMA).and_then(of_spark));
    units.filter(|units| units.len() == leaves).unwrap_or_default()
}

/// Whether Spark counted old days by the Julian calendar, as it did before version 3 and still does on request.
pub fn has_julian_days(file: &FileMetaData) -> bool {
    let has = |key: &str| file.key_value_metadata().into_iter().flatten().any(|entry| entry.key == key);
    entry(file, "org.apache.spark.version").is_some_and(|version| version.starts_with("2."))
        || has("org.apache.spark.legacyDateTime")
        || has("org.apache.spark.legacyINT96")
}

fn entry<'a>(file: &'a FileMetaData, key: &str) -> Option<&'a str> {
    file.key_value_metadata()?.iter().find(|entry| entry.key == key)?.value.as_deref()
}

/// What tells Spark, and rddsh, which of our columns are durations.
pub fn spark_schema(fields: &[Field]) -> KeyValue {
    KeyValue::new(SPARK_SCHEMA.to_owned(), spark_struct(fields).to_string())
}

fn spark_struct(fields: &[Field]) -> Value {
    let field = |field: &Field| {
        let ty = spark_type(&field.schema);
        json!({"name": field.name, "type": ty, "nullable": true, "metadata": {}})
    };
    json!({"type": "struct", "fields": fields.iter().map(field).collect::<Vec<_>>()})
}

fn spark_type(schema: &Schema) -> Value {
    match schema {
        Schema::Scalar(Scalar::Boolean) => json!("boolean"),
        Schema::Scalar(Scalar::Int) => json!("long"),
        Schema::Scalar(Scalar::Double) => json!("double"),
        Schema::Scalar(Scalar::Char | Scalar::String | Scalar::Json) => json!("string"),
        Schema::Scalar(Scalar::Time) => json!("timestamp"),
        Schema::Scalar(Scalar::Duration) => json!("interval day to second"),
        Schema::Option(value) => spark_type(value),
        Schema::Seq(item) => json!({"type": "array", "elementType": spark_type(item), "containsNull": true}),
        Schema::Map(entry) => {
            let [key, value] = entry.each_ref().map(spark_type);
            json!({"type": "map", "keyType": key, "valueType": value, "valueContainsNull": true})
        }
        Schema::Record(fields) => spark_struct(fields),
    }
}

/// The parser of JSON has bounded the depth.
fn add_spark_leaves(ty: &Value, units: &mut Vec<Option<Unit>>) {
    if let Some(name) = ty.as_str() {
        let is_duration =
            matches!(name.split(' ').collect::<Vec<_>>()[..], ["interval", "day" | "hour" | "minute" | "second", ..]);
        return units.push(is_duration.then_some(Unit::Micros));
    }
    let fields = ty["fields"].as_array().into_iter().flatten().map(|field| &field["type"]);
    let parts = ["elementType", "keyType", "valueType", "sqlType"].into_iter().filter_map(|key| ty.get(key));
    fields.chain(parts).for_each(|part| add_spark_leaves(part, units));
}

/// Reads a message of Arrow's that holds a schema. The numbers are those of its `Message.fbs` and `Schema.fbs`.
fn arrow_leaves(message: &[u8], most: usize) -> Option<Vec<Option<Unit>>> {
    const MESSAGE_HEADER: usize = 2;
    const SCHEMA_FIELDS: usize = 1;
    const FIELD_TYPE_TAG: usize = 2;
    const FIELD_TYPE: usize = 3;
    const FIELD_CHILDREN: usize = 5;
    const DURATION_TAG: u8 = 18;
    const DURATION_UNIT: usize = 0;
    const UNITS: [Unit; 4] = [Unit::Seconds, Unit::Millis, Unit::Micros, Unit::Nanos];

    fn add(field: Table, depth: usize, most: usize, units: &mut Vec<Option<Unit>>) -> Option<()> {
        let children = field.tables(FIELD_CHILDREN).unwrap_or_default();
        if depth > MAX_DEPTH || units.len() == most {
            return None;
        } else if field.byte(FIELD_TYPE_TAG) == Some(DURATION_TAG) {
            let unit = field.table(FIELD_TYPE)?.byte(DURATION_UNIT);
            units.push(Some(unit.map_or(Some(Unit::Millis), |unit| UNITS.get(usize::from(unit)).copied())?));
        } else if children.is_empty() {
            units.push(None);
        }
        children.into_iter().try_for_each(|child| add(child, depth + 1, most, units))
    }

    // A length comes first, and in all but the oldest files a mark before that.
    let bytes = message.strip_prefix(&[0xff; 4]).unwrap_or(message).get(4..)?;
    let (fields, mut units) = (Table::behind(bytes, 0)?.table(MESSAGE_HEADER)?.tables(SCHEMA_FIELDS)?, Vec::new());
    fields.into_iter().try_for_each(|field| add(field, 0, most, &mut units)).map(|()| units)
}

/// A table of FlatBuffers. Each step gives `None` if the field is absent or the bytes make no sense.
#[derive(Clone, Copy)]
struct Table<'a> {
    bytes: &'a [u8],
    start: usize,
}

impl<'a> Table<'a> {
    /// What the offset at `place` points to.
    fn behind(bytes: &'a [u8], place: usize) -> Option<Self> {
        Some(Self { bytes, start: place + u32::from_le_bytes(*bytes.get(place..)?.first_chunk()?) as usize })
    }

    fn read<const N: usize>(self, place: usize) -> Option<[u8; N]> {
        self.bytes.get(place..)?.first_chunk().copied()
    }

    fn place_of(self, field: usize) -> Option<usize> {
        let index = self.start.checked_add_signed(-(i32::from_le_bytes(self.read(self.start)?) as isize))?;
        let short = |offset: usize| self.read(index + offset).map(u16::from_le_bytes).map(usize::from);
        let entry = 4 + 2 * field;
        let offset = short(entry).filter(|&offset| offset != 0 && Some(entry) < short(0))?;
        Some(self.start + offset)
    }

    fn byte(self, field: usize) -> Option<u8> {
        self.bytes.get(self.place_of(field)?).copied()
    }

    fn table(self, field: usize) -> Option<Self> {
        Self::behind(self.bytes, self.place_of(field)?)
    }

    fn tables(self, field: usize) -> Option<Vec<Self>> {
        let vector = self.table(field)?.start;
        let count = u32::from_le_bytes(self.read(vector)?) as usize;
        (1..=count).map(|item| Self::behind(self.bytes, vector + 4 * item)).collect()
    }
}
