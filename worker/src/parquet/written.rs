//! The Parquet schema that a type is saved with, in the forms that Spark, DuckDB and Arrow all read.

use std::sync::Arc;

use lang::columnar::{Field, Scalar, Schema};
use parquet::{
    basic::{LogicalType, Repetition, TimeUnit, Type as Physical},
    errors::Result,
    schema::types::{Type, TypePtr},
};

pub fn message(fields: &[Field]) -> Result<TypePtr> {
    Ok(Arc::new(Type::group_type_builder("schema").with_fields(columns(fields)?).build()?))
}

fn columns(fields: &[Field]) -> Result<Vec<TypePtr>> {
    fields.iter().map(|field| required(&field.name, &field.schema)).collect()
}

fn required(name: &str, schema: &Schema) -> Result<TypePtr> {
    column(name, schema, Repetition::REQUIRED)
}

fn column(name: &str, schema: &Schema, repetition: Repetition) -> Result<TypePtr> {
    match schema {
        Schema::Option(value) => column(name, value, Repetition::OPTIONAL),
        Schema::Record(fields) => group(name, repetition, None, columns(fields)?),
        Schema::Seq(item) => {
            let items = group("list", Repetition::REPEATED, None, vec![required("element", item)?])?;
            group(name, repetition, Some(LogicalType::List), vec![items])
        }
        Schema::Map(entry) => {
            let pair = vec![required("key", &entry[0])?, required("value", &entry[1])?];
            let entries = group("key_value", Repetition::REPEATED, None, pair)?;
            group(name, repetition, Some(LogicalType::Map), vec![entries])
        }
        Schema::Scalar(scalar) => {
            let (physical, logical) = match scalar {
                Scalar::Boolean => (Physical::BOOLEAN, None),
                Scalar::Int | Scalar::Duration => (Physical::INT64, None),
                Scalar::Time => (Physical::INT64, Some(LogicalType::timestamp(true, TimeUnit::MICROS))),
                Scalar::Double => (Physical::DOUBLE, None),
                Scalar::Char | Scalar::String => (Physical::BYTE_ARRAY, Some(LogicalType::String)),
                Scalar::Json => (Physical::BYTE_ARRAY, Some(LogicalType::Json)),
            };
            let leaf = Type::primitive_type_builder(name, physical);
            Ok(Arc::new(leaf.with_repetition(repetition).with_logical_type(logical).build()?))
        }
    }
}

fn group(name: &str, repetition: Repetition, logical: Option<LogicalType>, fields: Vec<TypePtr>) -> Result<TypePtr> {
    let group = Type::group_type_builder(name).with_repetition(repetition).with_logical_type(logical);
    Ok(Arc::new(group.with_fields(fields).build()?))
}
