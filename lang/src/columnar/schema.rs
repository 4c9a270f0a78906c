//! A type of the language, as far as a file can tell.

use std::fmt;

use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Schema {
    Scalar(Scalar),
    Option(Box<Schema>),
    /// Any collection but a map.
    Seq(Box<Schema>),
    /// The key and the value.
    Map(Box<[Schema; 2]>),
    /// A case class or a tuple.
    Record(Vec<Field>),
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Field {
    pub name: String,
    pub schema: Schema,
    /// Whether it needs a column. One that is an `Option` or has a default does not.
    pub is_required: bool,
}

/// Each is named as its type is.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Scalar {
    Boolean,
    Int,
    Double,
    Char,
    String,
    Json,
    Time,
    Duration,
}

/// One part of a type as the prelude lists them, parents first: its kind and how many parts it has, then the name of
/// its field and whether that is required.
pub(crate) type Part<'a> = ((&'a str, usize), (&'a str, bool));

impl Schema {
    pub(crate) fn from_parts<'a>(parts: &mut impl Iterator<Item = Part<'a>>) -> Option<Self> {
        Field::from_parts(parts).map(|field| field.schema)
    }

    /// Itself if it is an `Option`, and else an `Option` of it.
    pub fn optional(self) -> Self {
        if matches!(self, Self::Option(_)) { self } else { Self::Option(Box::new(self)) }
    }
}

impl Field {
    pub fn new(name: impl Into<String>, schema: Schema) -> Self {
        Self { name: name.into(), is_required: !matches!(schema, Schema::Option(_)), schema }
    }

    fn from_parts<'a>(parts: &mut impl Iterator<Item = Part<'a>>) -> Option<Self> {
        let ((kind, count), (name, is_required)) = parts.next()?;
        let schema = match kind {
            "Option" => Schema::Option(Box::new(Schema::from_parts(parts)?)),
            "Seq" => Schema::Seq(Box::new(Schema::from_parts(parts)?)),
            "Map" => Schema::Map(Box::new([Schema::from_parts(parts)?, Schema::from_parts(parts)?])),
            "Record" => Schema::Record((0..count).map(|_| Self::from_parts(parts)).collect::<Option<_>>()?),
            _ => Schema::Scalar(Scalar::ALL.into_iter().find(|scalar| format!("{scalar:?}") == kind)?),
        };
        Some(Self { name: name.to_owned(), schema, is_required })
    }
}

impl Scalar {
    const ALL: [Self; 8] =
        [Self::Boolean, Self::Int, Self::Double, Self::Char, Self::String, Self::Json, Self::Time, Self::Duration];
}

/// As users would write it, with named tuples for classes.
impl fmt::Display for Schema {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Scalar(scalar) => write!(f, "{scalar:?}"),
            Self::Option(value) => write!(f, "Option[{value}]"),
            Self::Seq(item) => write!(f, "Seq[{item}]"),
            Self::Map(entry) => write!(f, "Map[{}, {}]", entry[0], entry[1]),
            Self::Record(fields) => {
                let fields: Vec<_> = fields.iter().map(|field| format!("{}: {}", field.name, field.schema)).collect();
                write!(f, "({})", fields.join(", "))
            }
        }
    }
}
