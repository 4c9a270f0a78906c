//! What the language shares with formats that store records by column, such as Parquet.
//!
//! The prelude describes a type as a [`Schema`]. Records of it cross in [`Stripe`]s, which have one layout whatever the
//! type, and code that is compiled for the type puts the records together or takes them apart.

pub(crate) mod classes;
mod schema;

pub use self::{
    classes::can_be_name,
    schema::{Field, Scalar, Schema},
};
pub use crate::{
    runtime::{Stripe, StripeStrings},
    text::{
        csv::names::{columns_named, is_near_miss, simplified},
        quoted,
        time::parse_field as parse_time,
    },
};

pub fn is_json(text: &str) -> bool {
    crate::text::json::value(text).is_ok()
}
