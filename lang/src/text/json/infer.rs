//! Works out the classes that fit some lines of JSON.

use super::{inside_quotes, items, members, value};
use crate::{
    columnar::{Field, Scalar, Schema, can_be_name},
    text::time::{Format, Zone},
};

/// An object with more different keys than this is taken for a map.
const MAX_FIELDS: usize = 100;

/// What has been seen in one place.
#[derive(Default)]
struct Place {
    kind: Kind,
    /// How many values, not counting nulls.
    values: usize,
    has_null: bool,
}

#[derive(Default)]
enum Kind {
    #[default]
    Unknown,
    Plain(Scalar),
    Array(Box<Place>),
    Object(Vec<(String, Place)>),
}

/// The fields of a class that fits the lines, or else the reason why none does.
pub fn fields<'a>(lines: impl Iterator<Item = &'a str>) -> Result<Vec<Field>, String> {
    let mut top = Place::default();
    lines.filter_map(|line| value(line).ok()).filter(|line| line.starts_with('{')).for_each(|line| top.add(line));
    if let Schema::Record(fields) = top.schema(false) {
        return Ok(fields);
    }
    match top.kind {
        Kind::Object(fields) if fields.len() > MAX_FIELDS => Err(format!("they have over {MAX_FIELDS} different keys")),
        Kind::Object(fields) if !fields.is_empty() => {
            Err("a key is empty, or has a backquote or a control character, so no field can have its name".into())
        }
        _ => Err("none is a JSON object with keys".into()),
    }
}

impl Place {
    fn add(&mut self, value: &str) {
        if value == "null" {
            self.has_null = true;
            return;
        }
        self.values += 1;
        match (&self.kind, value.as_bytes()[0]) {
            (Kind::Unknown, b'[') => self.kind = Kind::Array(Box::default()),
            (Kind::Unknown, b'{') => self.kind = Kind::Object(Vec::new()),
            _ => {}
        }
        self.kind = Kind::Plain(match (&mut self.kind, scalar_of(value)) {
            (Kind::Array(item), None) if value.starts_with('[') => {
                return items(value, |value| item.add(value)).unwrap_or_default();
            }
            (Kind::Object(fields), None) if value.starts_with('{') => {
                _ = members(value, |key, value| match fields.iter().position(|(name, _)| key.is(name)) {
                    Some(known) => fields[known].1.add(value),
                    None if fields.len() > MAX_FIELDS => {}
                    None => fields.push_mut((key.name().into_owned(), Place::default())).1.add(value),
                });
                return;
            }
            (Kind::Unknown, Some(new)) => new,
            (Kind::Plain(known), Some(new)) if *known == new => new,
            (Kind::Plain(Scalar::Int | Scalar::Double), Some(Scalar::Int | Scalar::Double)) => Scalar::Double,
            (Kind::Plain(Scalar::Time | Scalar::String), Some(Scalar::Time | Scalar::String)) => Scalar::String,
            _ => Scalar::Json,
        });
    }

    fn schema(&self, may_be_missing: bool) -> Schema {
        let field = |(key, place): &(String, Place)| Field::new(key, place.schema(place.values < self.values));
        let schema = match &self.kind {
            Kind::Unknown => Schema::Scalar(Scalar::Json),
            Kind::Plain(scalar) => Schema::Scalar(*scalar),
            Kind::Array(item) => Schema::Seq(Box::new(item.schema(false))),
            Kind::Object(fields)
                if (1..=MAX_FIELDS).contains(&fields.len()) && fields.iter().all(|(key, _)| can_be_name(key)) =>
            {
                Schema::Record(fields.iter().map(field).collect())
            }
            Kind::Object(_) => Schema::Map(Box::new([Scalar::String, Scalar::Json].map(Schema::Scalar))),
        };
        if may_be_missing || self.has_null { schema.optional() } else { schema }
    }
}

/// `None` for an array or an object.
fn scalar_of(value: &str) -> Option<Scalar> {
    Some(match (value.as_bytes()[0], inside_quotes(value)) {
        // A date alone, or something like a version, is as likely to be meant as text.
        (_, Some(text)) if text.contains(':') && Format::ISO.read(text, 0, &Zone::UTC).is_some() => Scalar::Time,
        (_, Some(_)) => Scalar::String,
        (b'[' | b'{', _) => return None,
        (b't' | b'f', _) => Scalar::Boolean,
        _ if value.parse::<i64>().is_ok() => Scalar::Int,
        // An id that is too large for an Int would lose digits as a Double.
        _ if !value.contains(['.', 'e', 'E']) => Scalar::String,
        _ => Scalar::Double,
    })
}
