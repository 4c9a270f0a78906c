//! Forms that no program of today writes, and numbers of every size.

use std::{fs::File, sync::Arc};

use lang::columnar::{Scalar, Schema, Stripe};
use parquet::{file::writer::SerializedFileWriter, schema::parser::parse_message_type};
use proptest::prelude::*;

use super::{convert, fields, leaf::Values, partition, stored::Stored};

/// The type that is inferred for a file with no rows.
fn type_of(columns: &str) -> String {
    let (folder, schema) = (tempfile::tempdir().unwrap(), parse_message_type(&format!("message m {{ {columns} }}")));
    let file = File::create(folder.path().join("file")).unwrap();
    SerializedFileWriter::new(file, Arc::new(schema.unwrap()), Arc::default()).unwrap().close().unwrap();
    Schema::Record(fields("file", folder.path()).unwrap()).to_string()
}

#[test]
fn old_lists_and_maps_follow_the_formats_rules() {
    let list = |entry: &str| type_of(&format!("required group l (LIST) {{ repeated {entry} }}"));
    assert_eq!(type_of("repeated int32 l;"), "(l: Seq[Int])");
    assert_eq!(list("int32 element;"), "(l: Seq[Int])");
    assert_eq!(list("group bag { optional int32 n; }"), "(l: Seq[Int])");
    assert_eq!(list("group element { required int32 n; required double x; }"), "(l: Seq[(n: Int, x: Double)])");
    assert_eq!(list("group array { required int32 n; }"), "(l: Seq[(n: Int)])");
    assert_eq!(list("group l_tuple { required int32 n; }"), "(l: Seq[(n: Int)])");
    assert_eq!(list("group array (LIST) { repeated int32 array; }"), "(l: Seq[Seq[Int]])");
    let pairs = "repeated group map { required binary k (UTF8); required int32 v; }";
    assert_eq!(type_of(&format!("required group m (MAP_KEY_VALUE) {{ {pairs} }}")), "(m: Map[String, Int])");
}

#[test]
fn folders_give_their_keys() {
    let keys = |writer| partition::keys("t/a=0/b%3D=NULL/a=50%/c=%C3%A9%2f/x=1.parquet", writer);
    let key = |key: &str, value: &str| (key.to_owned(), Some(value.to_owned()));
    assert_eq!(keys("parquet-mr"), [key("b=", "NULL"), key("a", "50%"), key("c", "é/")]);
    assert_eq!(keys("DuckDB version v1.1.3")[0], ("b=".to_owned(), None));
}

proptest! {
    #[test]
    fn a_decimal_becomes_the_nearest_double_or_is_refused(bits: i128, shift in 0..128_u32, scale in 0..39_u32) {
        let digits: i128 = bits >> shift;
        let values = Values { byte_arrays: vec![digits.to_be_bytes().to_vec().into()], count: 1, ..Values::default() };
        let mut stripe = Stripe::default();
        prop_assert!(convert::append(&values, Stored::Decimal(scale), Scalar::String, &mut stripe).is_ok());
        let text = String::from_utf8(stripe.strings.as_bytes().to_vec()).unwrap();
        prop_assert_eq!(text.replace('.', "").parse(), Ok(digits));
        prop_assert_eq!(text.split_once('.').map_or(0, |(_, fraction)| fraction.len()), scale as usize);
        match convert::append(&values, Stored::Decimal(scale), Scalar::Double, &mut stripe) {
            Ok(()) => prop_assert_eq!(stripe.doubles, [text.parse::<f64>().unwrap()]),
            Err(_) => prop_assert!(digits.unsigned_abs() >= 10_u128.pow(15)),
        }
    }
}
