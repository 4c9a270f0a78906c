//! Parquet and text, to and from the real DuckDB, Spark and pandas.

use std::{fs, process::Stdio};

use crate::{
    service::installed,
    support::{Sandbox, repository},
};

#[test]
fn duckdb_reads_our_parquet_and_we_read_its() {
    exchange_with("duckdb");
}

#[test]
fn pandas_reads_our_parquet_and_we_read_its() {
    exchange_with("pandas");
}

#[test]
fn spark_reads_our_parquet_and_text_and_we_read_its() {
    exchange_with("spark");
}

/// We save, the other program checks that and writes files of its own, and we read those.
fn exchange_with(program: &str) {
    let (sandbox, scripts) = (Sandbox::new(), repository().join("tests/parquet"));
    let run = |name: &str| sandbox.run(&["--cores", "2", scripts.join(name).to_str().unwrap()]);
    run("ours.rdd").assert_prints("");

    let python = installed("exchange/bin/python");
    // Spark's JVM ends with the process that started it.
    let theirs = std::process::Command::new("timeout")
        .arg("300")
        .args([&python, &repository().join(format!("tests/services/exchange/with_{program}.py"))])
        .current_dir(sandbox.path(""))
        .envs([("HOME", sandbox.path("")), ("PYSPARK_PYTHON", python)])
        .envs([("SPARK_LOCAL_IP", "127.0.0.1"), ("PYTHONDONTWRITEBYTECODE", "1"), ("TZ", "UTC")])
        .stdin(Stdio::null())
        .output()
        .unwrap();
    assert!(theirs.status.success(), "{}", String::from_utf8_lossy(&theirs.stderr));

    run(&format!("{program}.rdd")).assert_prints(&fs::read_to_string(scripts.join(format!("{program}.out"))).unwrap());
}
