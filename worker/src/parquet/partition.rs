//! The columns that folders such as `day=2024-05-01` give to the files in them.

use lang::{
    columnar::{Scalar, is_json, parse_time},
    parse_duration,
};
use serde::{Deserialize, Serialize};

/// How Hive, Spark, DuckDB and Arrow name the folder of nulls.
const NULL: &str = "__HIVE_DEFAULT_PARTITION__";

/// The key and the value of each such folder in the path of a file that `writer` made. Of a repeated key the innermost
/// counts.
pub fn keys(path: &str, writer: &str) -> Vec<(String, Option<String>)> {
    let is_old_duckdb = writer == "DuckDB" || writer.starts_with("DuckDB version v1.");
    let is_null = |value| value == NULL || is_old_duckdb && value == "NULL";
    let mut keys = Vec::new();
    for (key, value) in path.rsplit('/').skip(1).filter_map(|folder| folder.split_once('=')) {
        let key = unescape(key);
        if keys.iter().all(|(inner, _)| *inner != key) {
            keys.insert(0, (key, (!is_null(value)).then(|| unescape(value))));
        }
    }
    keys
}

/// Undoes escapes such as `%2F`. A `%` that starts none is kept.
fn unescape(name: &str) -> String {
    let (mut bytes, mut rest) = (Vec::new(), name.as_bytes());
    let digit = |byte: &u8| char::from(*byte).to_digit(16);
    loop {
        rest = match rest {
            [b'%', high, low, after @ ..] if let Some((high, low)) = digit(high).zip(digit(low)) => {
                bytes.push((high * 16 + low) as u8);
                after
            }
            [byte, after @ ..] => {
                bytes.push(*byte);
                after
            }
            [] => return String::from_utf8(bytes).unwrap_or_else(|_| name.to_owned()),
        };
    }
}

/// The value of a folder, as a stripe holds it.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub enum Constant {
    Int(i64),
    Double(f64),
    String(String),
}

impl Constant {
    pub fn parse(text: &str, scalar: Scalar) -> Option<Self> {
        let string = || Self::String(text.to_owned());
        match scalar {
            Scalar::Boolean => text.to_ascii_lowercase().parse::<bool>().ok().map(i64::from).map(Self::Int),
            Scalar::Int => text.parse().ok().map(Self::Int),
            Scalar::Double => text.parse().ok().map(Self::Double),
            Scalar::Time => parse_time(text).map(Self::Int),
            Scalar::Duration => parse_duration(text).map(Self::Int),
            Scalar::Char => (text.chars().count() == 1).then(string),
            Scalar::Json => is_json(text).then(string),
            Scalar::String => Some(string()),
        }
    }
}

/// The type that a folder's value most likely has. `007` stays text, so that it keeps its zeros.
pub fn guess(text: &str) -> Scalar {
    match text {
        _ if text.parse::<i64>().is_ok_and(|number| number.to_string() == text) => Scalar::Int,
        _ if text.contains('-') && parse_time(text).is_some() => Scalar::Time,
        "true" | "false" => Scalar::Boolean,
        _ => Scalar::String,
    }
}
