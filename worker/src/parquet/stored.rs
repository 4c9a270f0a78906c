//! What the values of a leaf column mean, and which types of the language can hold them.

use std::fmt;

use lang::columnar::Scalar;
use parquet::{
    basic::{ConvertedType, LogicalType, TimeUnit, Type as Physical},
    schema::types::ColumnDescriptor,
};
use serde::{Deserialize, Serialize};

/// The most digits of any decimal type that is in use.
const MAX_SCALE: i32 = 76;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Stored {
    Boolean,
    Signed,
    Unsigned,
    Float,
    /// An integer, of whose digits so many are after the point.
    Decimal(u32),
    Text,
    Json,
    Uuid,
    Binary,
    /// Bytes of one length, which are more likely a number or a hash than text.
    Fixed,
    Date,
    Timestamp(Unit),
    /// This includes a time of day.
    Duration(Unit),
    /// Months, days and milliseconds.
    Interval,
    /// Every value is null.
    Null,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Unit {
    Seconds,
    Millis,
    Micros,
    Nanos,
}

impl Stored {
    /// `duration` is the unit that the writer's own schema gives for the column, if it calls it a duration.
    pub fn of(column: &ColumnDescriptor, duration: Option<Unit>) -> Self {
        use ConvertedType as Converted;
        // The crate fills in the converted type wherever a logical one has its like.
        match (column.logical_type_ref(), column.converted_type(), column.physical_type()) {
            (Some(LogicalType::Timestamp(time)), ..) => Self::Timestamp(Unit::from(&time.unit)),
            (Some(LogicalType::Time(time)), ..) => Self::Duration(Unit::from(&time.unit)),
            (Some(LogicalType::Uuid), ..) => Self::Uuid,
            (Some(LogicalType::Float16), ..) => Self::Float,
            (Some(LogicalType::Unknown), ..) => Self::Null,
            (_, Converted::UTF8 | Converted::ENUM, _) => Self::Text,
            (_, Converted::JSON, _) => Self::Json,
            (_, Converted::DECIMAL, _) if (0..=MAX_SCALE).contains(&column.type_scale()) => {
                Self::Decimal(column.type_scale().unsigned_abs())
            }
            (_, Converted::DATE, _) => Self::Date,
            (_, Converted::TIME_MILLIS, _) => Self::Duration(Unit::Millis),
            (_, Converted::TIME_MICROS, _) => Self::Duration(Unit::Micros),
            (_, Converted::TIMESTAMP_MILLIS, _) => Self::Timestamp(Unit::Millis),
            (_, Converted::TIMESTAMP_MICROS, _) => Self::Timestamp(Unit::Micros),
            (_, Converted::INTERVAL, _) => Self::Interval,
            (_, Converted::UINT_8 | Converted::UINT_16 | Converted::UINT_32 | Converted::UINT_64, _) => Self::Unsigned,
            (.., Physical::BOOLEAN) => Self::Boolean,
            (.., Physical::INT32) => Self::Signed,
            (.., Physical::INT64) => duration.map_or(Self::Signed, Self::Duration),
            (.., Physical::INT96) => Self::Timestamp(Unit::Nanos),
            (.., Physical::FLOAT | Physical::DOUBLE) => Self::Float,
            (.., Physical::BYTE_ARRAY) => Self::Binary,
            (.., Physical::FIXED_LEN_BYTE_ARRAY) => Self::Fixed,
        }
    }

    /// The types that can take such values, the most natural first. A value that would change is refused by itself.
    pub fn types(self) -> &'static [Scalar] {
        use Scalar::*;
        match self {
            Self::Boolean => &[Boolean],
            Self::Signed => &[Int, Double],
            Self::Unsigned | Self::Decimal(0) => &[Int, Double, String],
            Self::Decimal(_) => &[Double, String],
            Self::Float => &[Double],
            Self::Text | Self::Binary => &[String, Char, Json],
            Self::Json => &[Json, String],
            Self::Uuid => &[String],
            Self::Timestamp(Unit::Nanos) => &[Time, Int],
            Self::Date | Self::Timestamp(_) => &[Time],
            Self::Duration(Unit::Nanos) => &[Duration, Int],
            Self::Duration(_) | Self::Interval => &[Duration],
            Self::Fixed | Self::Null => &[],
        }
    }

    /// Whether a collection of `Int` can take the bytes of each value.
    pub fn has_bytes(self) -> bool {
        matches!(self, Self::Binary | Self::Fixed | Self::Interval)
    }
}

/// What a column holds, for a message.
impl fmt::Display for Stored {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Boolean => "booleans",
            Self::Signed | Self::Unsigned => "integers",
            Self::Float => "floating-point numbers",
            Self::Decimal(_) => "decimals",
            Self::Text => "strings",
            Self::Json => "JSON",
            Self::Uuid => "UUIDs",
            Self::Binary | Self::Fixed => "bytes",
            Self::Date => "dates",
            Self::Timestamp(_) => "timestamps",
            Self::Duration(_) | Self::Interval => "durations",
            Self::Null => "only nulls",
        })
    }
}

impl From<&TimeUnit> for Unit {
    fn from(unit: &TimeUnit) -> Self {
        match unit {
            TimeUnit::MILLIS => Self::Millis,
            TimeUnit::MICROS => Self::Micros,
            TimeUnit::NANOS => Self::Nanos,
        }
    }
}
