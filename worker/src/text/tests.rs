use std::{
    fs,
    io::{Read, Write},
    os::unix::{ffi::OsStrExt, net::UnixListener},
    path::Path,
};

use lang::{Interrupt, Place};
use proptest::{prelude::*, test_runner::RngSeed};
use tempfile::TempDir;

use super::{blocks::BlockLimits, split::Extent, *};
use crate::files::FileError;

struct Folder(TempDir);

impl Folder {
    fn with<B: AsRef<[u8]>>(files: &[(&str, B)]) -> Self {
        let folder = Self(tempfile::tempdir().unwrap());
        for (name, content) in files {
            folder.write(name, content);
        }
        folder
    }

    /// Each file holds its own name.
    fn with_names(names: &[&str]) -> Self {
        Self::with(&names.iter().map(|&name| (name, name)).collect::<Vec<_>>())
    }

    fn write(&self, name: impl AsRef<Path>, content: impl AsRef<[u8]>) {
        let path = self.0.path().join(name);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, content).unwrap();
    }

    fn splits(&self, path: &str, min_partitions: usize) -> Vec<TextSplit> {
        splits(path, self.0.path(), min_partitions).unwrap()
    }

    /// The lines joined by `|`, or the error message.
    fn read(&self, path: &str) -> String {
        splits(path, self.0.path(), 3).map_or_else(|error| error.to_string(), |splits| read(&splits))
    }
}

fn read(splits: &[TextSplit]) -> String {
    let mut lines = Vec::new();
    let mut buffer = Vec::new();
    let outcome = splits.iter().try_for_each(|split| {
        let mut reader = TextReader::open(split)?;
        while let Some(block) = reader.next_block(&mut buffer)? {
            lines.extend(plain_lines(&buffer[block]));
        }
        Ok(())
    });
    outcome.map_or_else(|error: TextError| error.to_string(), |()| String::from_utf8_lossy(&lines.join(&b'|')).into())
}

fn read_bytes(content: impl AsRef<[u8]>) -> String {
    Folder::with(&[("log", content)]).read("log")
}

fn plain_lines(mut text: &[u8]) -> Vec<Vec<u8>> {
    let mut lines = Vec::new();
    while !text.is_empty() {
        let (line, rest) = text.split_at(text.iter().position(|byte| b"\r\n".contains(byte)).unwrap_or(text.len()));
        lines.push(line.to_vec());
        text = rest.strip_prefix(b"\r\n").or(rest.get(1..)).unwrap_or_default();
    }
    lines
}

fn gzip(text: &[u8]) -> Vec<u8> {
    let mut compressed = Vec::new();
    flate2::read::GzEncoder::new(text, Default::default()).read_to_end(&mut compressed).unwrap();
    compressed
}

fn bzip2(text: &[u8]) -> Vec<u8> {
    let mut compressed = Vec::new();
    bzip2::read::BzEncoder::new(text, Default::default()).read_to_end(&mut compressed).unwrap();
    compressed
}

fn xz(text: &[u8]) -> Vec<u8> {
    let mut encoder = lzma_rust2::XzWriter::new(Vec::new(), lzma_rust2::XzOptions::with_preset(0)).unwrap();
    encoder.write_all(text).unwrap();
    encoder.finish().unwrap()
}

fn zstd(text: &[u8]) -> Vec<u8> {
    let mut encoder = zstd::Encoder::new(Vec::new(), 1).unwrap();
    encoder.include_checksum(true).unwrap();
    encoder.write_all(text).unwrap();
    encoder.finish().unwrap()
}

fn lz4(text: &[u8]) -> Vec<u8> {
    let frame = lz4_flex::frame::FrameInfo::new().content_checksum(true);
    let mut encoder = lz4_flex::frame::FrameEncoder::with_frame_info(frame, Vec::new());
    encoder.write_all(text).unwrap();
    encoder.finish().unwrap()
}

type Compress = fn(&[u8]) -> Vec<u8>;
const COMPRESSORS: [Compress; 5] = [gzip, bzip2, xz, zstd, lz4];

#[test]
fn a_path_that_exists_is_not_a_pattern() {
    let folder = Folder::with_names(&["web[1].log", "web1.log", "eu,west", "a:{b} 100%", "_audit"]);
    for name in ["web[1].log", "eu,west", "a:{b} 100%", "_audit"] {
        assert_eq!(folder.read(name), name);
    }
    assert_eq!(folder.read("web[0-9].log"), "web1.log");
    assert_eq!(folder.read("_audit,web[1].log"), "_audit|web[1].log");
    assert_eq!(folder.read(r"web\[?\].*"), "web[1].log");
}

#[test]
fn globs_match_in_name_order() {
    let folder = Folder::with_names(&["b/2.log", "b/é.log", "a/1.log", "a/10.log", "a/.swap", "_tmp/1.log", "c"]);
    assert_eq!(folder.read("*/?.log"), "a/1.log|b/2.log|b/é.log");
    assert_eq!(folder.read("[^a]/[1-3].log"), "b/2.log");
    assert_eq!(folder.read("{b/2,a/{10,1},a/1}.log"), "a/1.log|a/10.log|b/2.log");
    assert_eq!(folder.read("c,a/1{,0}.log,c"), "c|a/1.log|a/10.log|c");
    assert_eq!(folder.read("**"), "a/1.log|a/10.log|b/2.log|b/é.log|c");
    assert_eq!(folder.read("a/../_tmp/*"), "_tmp/1.log");
}

#[test]
fn file_uris_are_paths() {
    let folder = Folder::with_names(&["a,b", "c"]);
    let root = folder.0.path().display();
    assert_eq!(folder.read(&format!("file://{root}/a,b")), "a,b");
    assert_eq!(folder.read(&format!("file:{root}/c,file://localhost{root}/a*")), "c|a,b");
}

#[test]
fn a_name_need_not_be_utf8() {
    let folder = Folder::with_names(&[]);
    folder.write(std::ffi::OsStr::from_bytes(b"caf\xe9.log"), "line");
    assert_eq!(folder.read("*.log"), "line");
}

#[test]
fn bad_paths_are_explained() {
    let folder = Folder::with_names(&["logs/a", "logs/old/b", "_hidden"]);
    let _socket = UnixListener::bind(folder.0.path().join("socket")).unwrap();
    std::os::unix::fs::symlink("gone", folder.0.path().join("link")).unwrap();
    for (path, message) in [
        ("", "the path `` is empty"),
        ("logs/a,", "the path `logs/a,` is empty, or has an empty item"),
        ("logs/b", "no such file or folder: logs/b"),
        ("~/a", "no such file or folder: ~/a (`~` is not expanded"),
        ("logs/a,logs/*.gz", "no file matches logs/*.gz"),
        ("_h*", "no file matches _h*: patterns skip names"),
        ("logs/[a", "logs/[a is neither a file nor a valid pattern"),
        ("logs/{a,b", "logs/{a,b is neither a file nor a valid pattern"),
        ("logs", "logs/old is a folder inside a folder"),
        ("gs://bucket/key", "cannot read gs://bucket/key: only local paths"),
        ("s3a://KEY:secret@bucket/key", "cannot read s3a://…: a URL may not hold credentials"),
        ("file://host/a", "cannot read file://host/a: only local paths"),
        ("socket", "socket is a socket"),
        ("/dev/null", "/dev/null is a device"),
        ("link", "cannot read link: No such file"),
        (&"{a,b}".repeat(40), "the braces in {a,b}"),
    ] {
        assert!(folder.read(path).starts_with(message), "{path}: {}", folder.read(path));
    }
}

#[test]
#[cfg(target_os = "linux")]
fn a_file_that_hides_its_length_is_not_taken_for_empty() {
    assert!(Folder::with_names(&[]).read("/proc/version").contains("whose length is not that of its content"));
}

#[test]
fn splits_fall_where_hadoop_puts_them() {
    let folder = Folder::with(&[("a", vec![b'x'; 100]), ("empty", vec![]), ("packed", gzip(&[b'x'; 100]))]);
    let ends = |path, min_partitions| -> Vec<_> {
        let end = |split: TextSplit| match split.extent {
            Extent::Plain { bytes, .. } => Some(bytes.end),
            Extent::Encoded | Extent::Whole => None,
        };
        folder.splits(path, min_partitions).into_iter().map(end).collect()
    };
    assert_eq!(ends("a", 0), [Some(100)]);
    assert_eq!(ends("a", 3), [33, 66, 100].map(Some));
    assert_eq!(ends("a", 6), [16, 32, 48, 64, 80, 96, 100].map(Some));
    assert_eq!(ends("a,empty,a", 2), [100, 0, 100].map(Some));
    assert_eq!(ends("packed", 4), [None]);
    fs::File::options().write(true).open(folder.0.path().join("a")).unwrap().set_len(70 << 20).unwrap();
    assert_eq!(ends("a", 1), [32 << 20, 64 << 20, 70 << 20].map(Some));
    assert!(matches!(splits("a", folder.0.path(), usize::MAX), Err(TextError::TooManySplits { .. })));
}

#[test]
fn a_line_that_starts_at_a_boundary_belongs_to_the_earlier_split() {
    let folder = Folder::with(&[("log", "a\nb\nc\nd\n")]);
    assert_eq!(folder.splits("log", 2).chunks(1).map(read).collect::<Vec<_>>(), ["a|b|c", "d"]);
}

#[test]
fn joined_members_are_all_read() {
    for compress in COMPRESSORS {
        assert_eq!(read_bytes([compress(b"one\ntw"), compress(b""), compress(b"o\nthree")].concat()), "one|two|three");
        assert_eq!(read_bytes(gzip(&compress(b"twice"))), "twice");
        assert_eq!(read_bytes(compress(b"")), "");
    }
}

#[test]
fn a_short_or_damaged_stream_is_an_error() {
    for compress in COMPRESSORS {
        let member = compress(b"the first line\nand the second\n");
        let mut joined = member.repeat(2);
        for length in (10..joined.len()).filter(|&length| length != member.len()) {
            let outcome = read_bytes(&joined[..length]);
            assert!(outcome.starts_with("cannot decompress log"), "{:x?}: {outcome}", &joined[..length]);
        }
        joined[member.len() / 2] ^= 1;
        assert!(read_bytes(&joined).starts_with("cannot decompress log"), "{joined:x?}");
    }
}

#[test]
fn archives_are_refused_but_text_that_resembles_them_is_not() {
    let tar = [&[b'x'; 257][..], b"ustar\x0000"].concat();
    assert!(read_bytes(b"PK\x03\x04").starts_with("log holds a zip archive"));
    assert!(read_bytes(gzip(&tar)).starts_with("log holds a tar archive"));
    assert!(read_bytes(b"\xff\xfe\0\0a\0\0\0").starts_with("log holds UTF-32"));
    assert!(read_bytes((0..5).fold(vec![], |inner, _| gzip(&inner))).contains("compressed many times over"));
    for text in ["BZh9 is a user name", "PK", "PAR1 ok", "LZIP"] {
        assert_eq!(read_bytes(text), text);
    }
}

#[test]
fn a_byte_order_mark_selects_the_encoding() {
    let units = || "\u{feff}Ċ਍\r\n€😀".encode_utf16();
    let little_endian: Vec<u8> = units().flat_map(u16::to_le_bytes).collect();
    let big_endian: Vec<u8> = units().flat_map(u16::to_be_bytes).collect();
    for content in [gzip(&little_endian), little_endian, big_endian] {
        assert_eq!(read_bytes(content), "Ċ਍|€😀");
    }
    assert_eq!(read_bytes("\u{feff}a\n\u{feff}b"), "a|\u{feff}b");
}

#[test]
fn what_is_appended_later_is_not_read() {
    let folder = Folder::with(&[("log", "one\ntw")]);
    let splits = folder.splits("log", 2);
    folder.write("log", "one\ntwo\nthree\n");
    assert_eq!(read(&splits), "one|tw");
    assert_eq!(folder.read("log"), "one|two|three");
}

#[test]
fn any_other_change_is_an_error() {
    let middle = "line\n".repeat(5000);
    let folder = Folder::with(&[("log", format!("a{middle}z"))]);
    let splits = folder.splits("log", 4);
    for (content, change) in [
        (format!("b{middle}z"), "been rewritten or replaced"),
        (format!("a{middle}y and more"), "been rewritten or replaced"),
        (format!("a{middle}"), "become shorter"),
    ] {
        folder.write("log", content);
        let expected = format!("log has {change} since this RDD first used it: call `sc.text_file` to read it again");
        assert_eq!(read(&splits[1..2]), expected);
    }
    fs::remove_file(folder.0.path().join("log")).unwrap();
    assert!(read(&splits).starts_with("log has been moved or deleted"));
}

#[test]
fn a_change_during_a_read_is_an_error() {
    for replacement in ["", "new\nnew\n"] {
        let folder = Folder::with(&[("log", "old\nold\n")]);
        let mut reader = TextReader::open(&folder.splits("log", 1)[0]).unwrap();
        folder.write("log", replacement);
        let outcome = reader.next_block(&mut Vec::new()).and_then(|_| reader.next_block(&mut Vec::new()));
        assert!(matches!(outcome, Err(TextError::File(FileError::Changed { .. }))));
    }
}

#[test]
fn a_line_over_the_limit_is_an_error() {
    let folder = Folder::with(&[("log", format!("{}\n{}\n", "x".repeat(90), "y".repeat(200)))]);
    let limits = BlockLimits { block_bytes: 8, max_line_bytes: 100 };
    let mut reader = TextReader::with_limits(&folder.splits("log", 1)[0], limits).unwrap();
    assert_eq!(reader.next_block(&mut Vec::new()).unwrap(), Some(0..91));
    assert!(matches!(reader.next_block(&mut Vec::new()), Err(TextError::LineTooLong { .. })));
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), cases: 600, ..ProptestConfig::default() })]

    #[test]
    fn any_cuts_give_the_lines_of_one_plain_pass(
        nuls in prop_oneof![Just(0), 3..40_usize],
        mark in prop::sample::select(vec!["", "\u{feff}"]),
        text in prop::collection::vec(prop::sample::select(b"\r\r\n\n\0ab\xc3\xa9".to_vec()), 0..80),
        cuts in prop::collection::btree_set(1..120_u64, 0..30),
        compressed in prop::bool::weighted(0.2),
        block_bytes in 1..40_usize,
    ) {
        let content = [&vec![0; nuls], mark.as_bytes(), &text].concat();
        let leading_nuls = if mark.is_empty() { text.iter().take_while(|&&byte| byte == 0).count() } else { 0 };
        let folder = Folder::with(&[("log", if compressed { gzip(&content) } else { content })]);
        let mut splits = folder.splits("log", 1);
        if let TextSplit { file, extent: Extent::Plain { text_start, bytes }, .. } = splits[0].clone() {
            let offsets: Vec<u64> = [0].iter().chain(cuts.range(..bytes.end)).chain([&bytes.end]).copied().collect();
            let extents = offsets.windows(2).map(|pair| Extent::Plain { text_start, bytes: pair[0]..pair[1] });
            splits = extents.map(|extent| TextSplit { file: file.clone(), extent, hosts: Vec::new() }).collect();
        }

        let mut lines = Vec::new();
        for split in &splits {
            let mut reader = TextReader::with_limits(split, BlockLimits { block_bytes, ..Default::default() })?;
            loop {
                let mut used_buffer = vec![b'\n'; lines.len()];
                let Some(block) = reader.next_block(&mut used_buffer)? else { break };
                let (place, interrupt) = (Ok(Place { file: "log".into(), line: lines.len() + 1 }), Interrupt::default());
                prop_assert_eq!(&locate(&reader.bookmark(0), &interrupt), &place);
                // The first to be asked for may be in any block.
                if lines.len() % 3 != 1 {
                    prop_assert_eq!(&reader.locate(0, &interrupt), &place);
                }
                lines.extend(plain_lines(&used_buffer[block]));
            }
        }
        prop_assert_eq!(lines, plain_lines(&text[leading_nuls..]));
    }
}
