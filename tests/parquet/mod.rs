//! Parquet with no outside program. The scripts in `tests/services/exchange` wrote `tests/data/parquet`.

use std::{fs, path::PathBuf, process::Stdio};

use crate::{
    scripts::problem_with,
    support::{Process, Sandbox, assert_mentions, data, repository},
    terminal::Terminal,
};

fn script(name: &str) -> PathBuf {
    repository().join("tests/parquet").join(name)
}

/// Code that may use what `events.rdd` defines.
fn with_events(code: &str) -> String {
    format!("import {:?}\n{code}", script("events.rdd"))
}

#[test]
fn what_duckdb_spark_and_pandas_wrote_is_read() {
    let (sandbox, here, cluster) = (Sandbox::new(), ["--cores", "2"], ["--master", "local-cluster[2]"]);
    for (name, flags) in [("duckdb.rdd", here), ("spark.rdd", cluster), ("pandas.rdd", here)] {
        let mut command = sandbox.command(&flags);
        command.arg(script(name)).current_dir(data("parquet"));
        assert_eq!(problem_with(&Process::spawn(command.stdout(Stdio::piped())).finish(), &script(name)), "");
    }
}

#[test]
fn a_cluster_saves_in_every_codec() {
    let code = with_events(
        r#"for (codec <- Seq("none", "snappy", "gzip", "zstd", "lz4")) {
          sc.parallelize(events, 4).save_as_parquet_file(codec, codec)
          has_events(codec)
        }"#,
    );
    let sandbox = Sandbox::new();
    let outcome = sandbox.run(&["--master", "local-cluster[2]", "-e", &code]);
    outcome.assert_prints("none: true\nsnappy: true\ngzip: true\nzstd: true\nlz4: true\n");
    assert!(sandbox.path("snappy/part-00003.snappy.parquet").exists() && sandbox.path("snappy/_SUCCESS").exists());
}

/// Saves two columns without compression, and returns the file.
fn two_columns(sandbox: &Sandbox) -> Vec<u8> {
    let rows = r#"Seq((kept = 1, other = Seq("needle", "pin")), (kept = 2, other = Seq("needle")))"#;
    sandbox.eval(&format!(r#"sc.parallelize({rows}, 1).save_as_parquet_file("out", "none")"#)).assert_prints("");
    fs::read(sandbox.path("out/part-00000.parquet")).unwrap()
}

#[test]
fn only_the_columns_in_use_are_read() {
    let sandbox = Sandbox::new();
    let mut file = two_columns(&sandbox);
    let needle = file.windows(6).position(|bytes| bytes == b"needle").unwrap();
    file[needle] = b'N';
    sandbox.write("damaged", file);
    sandbox.eval(r#"sc.parquet_file[(kept: Int)]("damaged").map(_.kept).collect()"#).assert_prints("Array(1, 2)\n");
    let outcome = sandbox.eval(r#"sc.parquet_file[(other: Seq[String])]("damaged").count()"#);
    outcome.assert_fails(1, &[r#"cannot read damaged: it is damaged: column "other": Page CRC checksum mismatch"#]);
}

/// What each of the files gives as `ty`: its rows, or a message that starts with its name.
fn read_each(sandbox: &Sandbox, ty: &str, files: &[Vec<u8>]) -> Vec<Result<String, String>> {
    files.iter().enumerate().for_each(|(number, file)| sandbox.write(&format!("file-{number}"), file));
    let code = format!(r#"for (n <- 0 until {}) {{ rows[{ty}](s"file-$n"); print("\u001e\u001e") }}"#, files.len());
    let outcome = sandbox.eval(&with_events(&code));
    assert_eq!((outcome.status, outcome.stderr.as_str()), (Some(0), ""));
    let read = |(number, text): (usize, &str)| match text.strip_prefix(&format!("cannot read file-{number}: ")) {
        Some(cause) => Err(cause.to_owned()),
        None => Ok(text.to_owned()),
    };
    let outcomes: Vec<_> = outcome.stdout.split_terminator("\n\u{1e}\u{1e}").enumerate().map(read).collect();
    assert_eq!(outcomes.len(), files.len());
    outcomes
}

/// The file with a bit changed, for every `step`th of its bytes.
fn with_each_flip(file: &[u8], step: usize) -> Vec<Vec<u8>> {
    let flipped = |place: usize| [&file[..place], &[file[place] ^ 1 << (place % 8)], &file[place + 1..]].concat();
    (0..file.len()).step_by(step).map(flipped).collect()
}

#[test]
fn no_flipped_bit_changes_a_value_that_we_saved() {
    let sandbox = Sandbox::new();
    let files = with_each_flip(&two_columns(&sandbox), 1);
    let outcomes = read_each(&sandbox, "(kept: Int, other: Seq[String])", &files);
    assert!(outcomes.iter().filter(|outcome| outcome.is_err()).count() > 200);
    for (place, outcome) in outcomes.iter().enumerate() {
        assert!(
            outcome.as_ref().is_ok_and(|rows| rows == "(1,List(needle, pin)) (2,List(needle))") || outcome.is_err(),
            "byte {place}: {outcome:?}"
        );
    }
}

#[test]
fn damage_to_files_without_checksums_is_never_a_panic() {
    let files = ["duckdb/events.parquet", "duckdb/events-v2.parquet"].map(|name| fs::read(data("parquet").join(name)));
    let files: Vec<_> = files.into_iter().flat_map(|file| with_each_flip(&file.unwrap(), 7)).collect();
    let outcomes = read_each(&Sandbox::new(), "Event", &files);
    assert!(outcomes.iter().flatten().all(|rows| rows.starts_with("Event(")), "{outcomes:?}");
    assert!(outcomes.iter().filter(|outcome| outcome.is_err()).count() > 200);
}

#[test]
fn other_files_are_refused() {
    let sandbox = Sandbox::new();
    let whole = two_columns(&sandbox);
    let cases: [(&[u8], _); 5] = [
        (b"", "it is empty"),
        (b"kept\n1\n", "it is not a Parquet file"),
        (&whole[..whole.len() - 1], "it was cut short"),
        (b"PAR1\xff\xff\xff\xffPAR1", "its footer is longer than it is"),
        (b"PARE\0\0\0\0PARE", "it is encrypted"),
    ];
    let outcomes = read_each(&sandbox, "(kept: Int)", &cases.map(|(file, _)| file.to_vec()));
    outcomes.into_iter().zip(cases).for_each(|(outcome, (_, cause))| assert_mentions(&outcome.unwrap_err(), &[cause]));
}

#[test]
fn a_large_partition_becomes_several_row_groups_and_partitions() {
    let code = r#"sc.range(0, 80, 1, 1).map(n => (n = n, text = "x" * (1 << 20), late = Option.when(n < 70)(n)))
          .save_as_parquet_file("out", "zstd")
        val back = sc.parquet_file[(n: Int, text: String)]("out")
        println((back.map(_.n).glom().map(_.head).collect(), back.map(_.text.length).reduce(_ + _)))
        sc.parquet_file[(late: Int)]("out").count()"#;
    let outcome = Sandbox::new().eval(code);
    assert_eq!(outcome.stdout, format!("(Array(0, 32, 64),{})\n", 80 << 20));
    outcome.assert_fails(1, &[r#"in row 71, column "late" is null"#]);
}

#[test]
fn a_replaced_file_is_noticed_and_infer_knows_parquet() {
    let sandbox = Sandbox::new();
    let file = two_columns(&sandbox);
    let mut terminal = Terminal::open(&sandbox);
    assert_mentions(&terminal.enter(":infer out"), &["case class Row(kept: Int, other: Seq[String])"]);
    assert_mentions(&terminal.enter(r#"val kept = sc.parquet_file[(kept: Int)]("out"); kept.count()"#), &["= 2"]);
    sandbox.write("out/part-00000.parquet", &file[1..]);
    assert_mentions(&terminal.enter("kept.count()"), &["since this RDD first used it"]);
}
