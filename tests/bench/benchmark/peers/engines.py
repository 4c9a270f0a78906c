"""Makes a peer out of one query. DuckDB and ClickHouse are imported late, so that no process holds both."""

import re
import subprocess
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import TYPE_CHECKING

import polars as pl

from .registry import Query, answer, peer
from .tables import TABLES, WHOLE_LINE, Table

if TYPE_CHECKING:
    from chdb.session import Session
    from duckdb import DuckDBPyConnection

Step = Callable[[pl.LazyFrame], pl.LazyFrame]


def sql(workload: str, query: str, cached: str = "") -> None:
    """A query that DuckDB and ClickHouse both take. The result of `cached` is loaded as the table `t`."""
    duckdb(workload, query, cached and f"create table t as {cached}")
    clickhouse(workload, query, cached)


def duckdb(workload: str, query: str, setup: str = "") -> None:
    @peer(workload, "duckdb")
    def run(data: Path) -> Iterator[Query]:
        db, text = open_duckdb(data, query, setup), query.replace("$data", str(data))
        yield lambda: answer(db.execute(text).fetchall())


def open_duckdb(data: Path, query: str, setup: str = "") -> "DuckDBPyConnection":
    from duckdb import connect

    db = connect()
    db.execute("set enable_progress_bar = false")
    types = {str: "varchar", int: "bigint", float: "double"}
    for name, (files, separator, columns) in tables_in(f"{query} {setup}").items():
        schema = {column: types[kind] for column, kind in columns.items()}
        options = f"delim='{separator}', columns={schema}, header=false, quote='', escape='', auto_detect=false"
        db.execute(f"create view {name} as from read_csv('{data / files}', {options})")
    db.execute(setup)
    return db


def clickhouse(workload: str, query: str, cached: str = "") -> None:
    """The results of the one or two queries in `cached` are loaded as the tables `t` and `u`."""

    @peer(workload, "clickhouse")
    def run(data: Path) -> Iterator[Query]:
        db, text = open_clickhouse(data, query, cached), query.replace("$data", str(data))
        yield lambda: answer(row.split("\t") for row in str(db.query(text, "TSVRaw")).splitlines())


def open_clickhouse(data: Path, query: str, cached: str = "") -> "Session":
    from chdb.session import Session

    db = Session()
    types = {str: "String", int: "Int64", float: "Float64"}
    for name, (files, separator, columns) in tables_in(f"{query} {cached}").items():
        schema = ", ".join(f"{column} {types[kind]}" for column, kind in columns.items())
        form = {WHOLE_LINE: "LineAsString", "\t": "TSVRaw", " ": "CSV"}[separator]
        db.query(f"create view {name} as select * from file('{data / files}', {form}, '{schema}')")
        if separator == " ":
            db.query("set format_csv_delimiter = ' ', input_format_csv_allow_whitespace_or_tab_as_delimiter = 1")
    for table, select in zip("tu", filter(None, cached.split(";")), strict=False):
        db.query(f"create table {table} engine = Memory as {select}")
    return db


def tables_in(query: str) -> dict[str, Table]:
    """The tables that a query reads. The files of the others may not have been written."""
    return {name: TABLES[name] for name in re.findall(r"\bfrom (\w+)", query) if name in TABLES}


def polars(workload: str, source: str | Callable[[Path], pl.LazyFrame], query: Step, cache: Step | None = None) -> None:
    @peer(workload, "polars")
    def run(data: Path) -> Iterator[Query]:
        frame = scan(data, source) if isinstance(source, str) else source(data)
        if cache:
            frame = cache(frame).collect().lazy()
        yield lambda: answer(query(frame).collect().rows())


def scan(data: Path, table: str) -> pl.LazyFrame:
    files, separator, columns = TABLES[table]
    if separator == WHOLE_LINE:
        return pl.scan_lines(data / files, name="line")
    return pl.scan_csv(data / files, separator=separator, schema=pl.Schema(columns), has_header=False, quote_char=None)


def whole(frame: pl.LazyFrame) -> pl.LazyFrame:
    return frame


def top_five(frame: pl.LazyFrame, *columns: str) -> pl.LazyFrame:
    return frame.select(columns).sort(columns, descending=True).head(5)


def ripgrep(workload: str, file: str | None, *arguments: str) -> None:
    """Counts the matching lines of a file, or else of standard input."""

    @peer(workload, "ripgrep")
    def run(data: Path) -> Iterator[Query]:
        command = ["rg", "--count", *arguments, str(data / file) if file else "-"]
        yield lambda: subprocess.check_output(command, text=True).strip()
