use std::{fs, iter, path::Path};

use engine::Batch;
use lang::Fault;

use super::*;

fn element(schema: &str) -> ElementType {
    ElementType { schema: schema.to_owned(), fingerprint: 7 }
}

fn file_of(batches: &[&[u64]], part: usize, parts: usize) -> Vec<u8> {
    let mut bytes = Vec::new();
    let mut writer = ObjectWriter::start(&mut bytes, &element("Int"), part, parts).unwrap();
    batches.iter().for_each(|batch| writer.write(&mut bytes, batch).unwrap());
    writer.finish(&mut bytes).unwrap();
    bytes
}

fn read(path: &str, folder: &Path, schema: &str) -> Result<Vec<Batch>, Fault> {
    let mut batches = Vec::new();
    for split in splits(path, folder, &element(schema))? {
        let mut reader = ObjectReader::open(&split)?;
        batches.extend(iter::from_fn(|| reader.next_batch().transpose()).collect::<Result<Vec<_>, _>>()?);
    }
    Ok(batches)
}

#[test]
fn any_flipped_bit_cut_or_addition_is_an_error_that_names_the_file() {
    let (folder, whole) = (tempfile::tempdir().unwrap(), file_of(&[&[1, 2], &[3, 4]], 0, 1));
    let outcome = |bytes: &[u8]| {
        fs::write(folder.path().join("data"), bytes).unwrap();
        read("data", folder.path(), "Int")
    };
    assert_eq!(outcome(&whole).unwrap().concat(), [1, 2, 3, 4]);

    let flipped = |bit: usize| {
        let mut bytes = whole.clone();
        bytes[bit / 8] ^= 1 << (bit % 8);
        bytes
    };
    let (start, frames, end) = (&whole[..72], &whole[72..136], &whole[136..]);
    let others = [[start, &frames[32..], &frames[..32], end].concat(), [start, end].concat(), whole.repeat(2)];
    let cuts = (0..whole.len()).map(|length| whole[..length].to_vec());
    for bytes in (0..whole.len() * 8).map(flipped).chain(cuts).chain(others) {
        assert!(outcome(&bytes).unwrap_err().message.starts_with("cannot read data: "));
    }
}

#[test]
fn the_wrong_type_version_or_set_of_files_is_refused() {
    let folder = tempfile::tempdir().unwrap();
    let write = |name: &str, bytes: &[u8]| fs::write(folder.path().join(name), bytes).unwrap();
    let problem = |path, schema| read(path, folder.path(), schema).unwrap_err().message;
    write("part-00000", &file_of(&[&[1]], 0, 2));
    write("_SUCCESS", b"");
    assert_eq!(problem("part-*", "Double"), "cannot read part-00000: it holds records of type Int, not Double");
    assert_eq!(problem(".", "Int"), "cannot read .: part-00001 of its 2 parts is missing");

    let split = splits("part-*", folder.path(), &element("Int")).unwrap().remove(0);
    write("part-00000", &file_of(&[&[2]], 0, 2));
    assert!(ObjectReader::open(&split).err().unwrap().message.contains("replaced since the RDD first read it"));

    write("newer", bytemuck::cast_slice(&[MAGIC, 2]));
    assert_eq!(
        problem("newer", "Int"),
        "cannot read newer: it has format version 2, and this rddsh reads up to version 1"
    );
    write("text", b"just some lines\nof text\n");
    assert_eq!(problem("text", "Int"), "cannot read text: it is not an object file of rddsh");
}
