"""The peers of the extra workloads that vary where data comes from and goes to, and its size."""

import sys
import time
from collections.abc import Callable, Iterator
from pathlib import Path

import polars as pl
import pyarrow as pa

from .engines import open_clickhouse, open_duckdb, polars, ripgrep, scan, sql
from .registry import Query, answer, peer, same_job
from .tables import APP

same_job("cluster_wordcount", "wordcount_file")
same_job("cluster_join", "join_cached")

SLOW = "select service, count(*) from {} where latency > 1000 group by service order by service"


def slow(frame: pl.LazyFrame) -> pl.LazyFrame:
    return frame.filter(pl.col.latency > 1000).group_by("service").len().sort("service")


for workload, table in {
    "gzip_file": "gzipped",
    "small_files": "parts",
    "input_1mb": "small",
    "input_10gb": "huge",
}.items():
    sql(workload, SLOW.format(table))
    polars(workload, table, slow)

ripgrep("stdin_grep", None, "--fixed-strings", "timeout")
sql("stdin_fields", SLOW.format("piped"))


@peer("stdin_fields", "polars")
def stdin_polars(data: Path) -> Iterator[Query]:
    def query() -> str:
        piped = sys.stdin.buffer.read()
        frame = pl.scan_csv(piped, separator="\t", schema=pl.Schema(APP), has_header=False, quote_char=None)
        return answer(slow(frame).collect().rows())

    yield query


def saving(save: Callable[[str], object]) -> Query:
    """A query that saves under a new name each time, and answers with the name."""

    def query() -> str:
        name = f"saved-{time.time_ns()}.tsv"
        save(name)
        return name

    return query


SAVED = "select time, host, message from app where level != 'INFO'"


@peer("save_text", "duckdb")
def save_duckdb(data: Path) -> Iterator[Query]:
    db = open_duckdb(data, SAVED, "set preserve_insertion_order = false")
    yield saving(lambda name: db.execute(f"copy ({SAVED}) to '{name}' (delimiter '\t', header false)"))


@peer("save_text", "clickhouse")
def save_clickhouse(data: Path) -> Iterator[Query]:
    db = open_clickhouse(data, SAVED)
    yield saving(lambda name: db.query(f"insert into function file('{Path(name).resolve()}', TSVRaw) {SAVED}"))


@peer("save_text", "polars")
def save_polars(data: Path) -> Iterator[Query]:
    rows = scan(data, "app").filter(pl.col.level != "INFO").select("time", "host", "message")
    yield saving(lambda name: rows.sink_csv(name, separator="\t", include_header=False, quote_style="never"))


# These engines hand over a large result as columns, which is far quicker than as Python's tuples.
POPULAR = "select title, views from t where views > 500"


def totals(rows: pa.Table) -> str:
    return answer([[len(rows), rows["views"].to_numpy().sum()]])


@peer("collect_large", "duckdb")
def collect_duckdb(data: Path) -> Iterator[Query]:
    db = open_duckdb(data, POPULAR, "create table t as select title, views from pages")
    yield lambda: totals(db.execute(POPULAR).to_arrow_table())


@peer("collect_large", "clickhouse")
def collect_clickhouse(data: Path) -> Iterator[Query]:
    db = open_clickhouse(data, POPULAR, "select title, views from pages")
    db.query("set output_format_arrow_compression_method = 'none'")
    yield lambda: totals(db.query(POPULAR, "ArrowTable"))


@peer("collect_large", "polars")
def collect_polars(data: Path) -> Iterator[Query]:
    pages = scan(data, "pages").select("title", "views").collect()

    def query() -> str:
        rows = pages.filter(pl.col.views > 500)
        return answer([[len(rows), rows["views"].sum()]])

    yield query
