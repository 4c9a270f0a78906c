//! The types in the signature of a built-in.

use std::fmt;

use crate::ir::{Kind, Type};

#[derive(Clone, Copy)]
pub enum Shape {
    /// A parameter that the language does not see.
    Hidden,
    Bool,
    Int,
    Double,
    Char,
    String,
    Nothing,
    Dynamic,
    Handle,
    Generator,
    /// The type parameter `T`.
    Item,
    /// Of `T`.
    Columns,
    Array(&'static Shape),
    Option(&'static Shape),
    Tuple(&'static [Shape]),
}

impl Shape {
    /// The IR type, where `T` is `item`.
    pub(crate) fn to_type(self, item: Option<Type>) -> Option<Type> {
        Some(Type::new(match self {
            Self::Bool => Kind::Bool,
            Self::Int => Kind::Int,
            Self::Double => Kind::Double,
            Self::Char => Kind::Char,
            Self::String => Kind::String,
            Self::Dynamic => Kind::Dynamic,
            Self::Handle => Kind::Handle,
            Self::Generator => Kind::Generator,
            Self::Hidden | Self::Nothing => Kind::Record(Vec::new()),
            Self::Item => return item,
            Self::Columns => Kind::Columns(item?),
            Self::Array(inner) => Kind::Array(inner.to_type(item)?),
            Self::Option(inner) => Kind::Record(vec![Type::new(Kind::Bool), inner.to_type(item)?]),
            Self::Tuple(fields) => Kind::Record(fields.iter().map(|field| field.to_type(item)).collect::<Option<_>>()?),
        }))
    }

    /// Whether a value refers to nothing.
    #[inline]
    pub fn is_numbers(self) -> bool {
        match self {
            Self::Bool | Self::Int | Self::Double | Self::Char => true,
            Self::Tuple(fields) => fields.iter().all(|field| field.is_numbers()),
            _ => false,
        }
    }

    /// How many words a value takes.
    pub const fn width(self) -> usize {
        match self {
            Self::Hidden | Self::Nothing | Self::Tuple([]) => 0,
            Self::Bool | Self::Int | Self::Double | Self::Char | Self::Dynamic | Self::Handle | Self::Generator => 1,
            Self::String | Self::Columns => 2,
            Self::Array(_) => 3,
            Self::Option(inner) => 1 + inner.width(),
            Self::Tuple([first, rest @ ..]) => first.width() + Self::Tuple(rest).width(),
            Self::Item => panic!("a built-in takes and gives a `T` only in an array"),
        }
    }
}

impl fmt::Display for Shape {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Bool => f.write_str("Boolean"),
            Self::Int => f.write_str("Int"),
            Self::Double => f.write_str("Double"),
            Self::Char => f.write_str("Char"),
            Self::String => f.write_str("String"),
            Self::Nothing => f.write_str("Nothing"),
            Self::Dynamic => f.write_str("Dynamic"),
            Self::Handle => f.write_str("Handle"),
            Self::Generator => f.write_str("Generator"),
            Self::Item => f.write_str("T"),
            Self::Columns => f.write_str("Columns[T]"),
            Self::Array(inner) => write!(f, "Array[{inner}]"),
            Self::Option(inner) => write!(f, "Option[{inner}]"),
            Self::Hidden | Self::Tuple([]) => f.write_str("Unit"),
            Self::Tuple(fields) => write!(f, "({})", fields.iter().map(Self::to_string).collect::<Vec<_>>().join(", ")),
        }
    }
}
