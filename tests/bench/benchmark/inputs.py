"""Writes the input files. Each has a random stream of its own, so it is the same whichever others are written."""

import gzip
import shutil
import sys
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path

import polars as pl

from . import lines
from .source import Source

CHUNK_ROWS = 500_000
ROWS_PER_SMALL_FILE = 100

Lines = Callable[[Source, int, int], pl.Expr]


@dataclass(frozen=True)
class Input:
    lines: Lines
    rows: int
    scaled: bool = True
    header: bytes = b""

    def chunks(self, source: Source) -> Iterator[pl.DataFrame]:
        total = max(int(self.rows * source.scale), 1) if self.scaled else self.rows
        for start in range(0, total, CHUNK_ROWS):
            yield pl.select(self.lines(source, start, min(CHUNK_ROWS, total - start)))


INPUTS = {
    "access.log": Input(lines.access_log, 3_000_000),
    "app.log": Input(lines.app_log, 8_000_000),
    "app.log.gz": Input(lines.app_log, 8_000_000),
    "edges.txt": Input(lines.edges, 8_000_000),
    "events.csv": Input(lines.events_csv, 10_000_000, header=b"time,level,service,user,millis,message\n"),
    "events.jsonl": Input(lines.events_json, 3_000_000),
    "huge.log": Input(lines.app_log, 92_000_000),
    "pagecounts.txt": Input(lines.pagecounts, 20_000_000),
    "parts": Input(lines.app_log, 10_000 * ROWS_PER_SMALL_FILE),
    "points.txt": Input(lines.points, 4_000_000),
    "sales.txt": Input(lines.sales, 10_000_000),
    "small.log": Input(lines.app_log, 9_200, scaled=False),
    "text.txt": Input(lines.text, 4_000_000),
}


def write_missing(folder: Path, names: set[str], scale: float, seed: int) -> None:
    missing = sorted(name for name in names if not (folder / name).exists())
    if not missing:
        return
    # An input gets its name only when it is whole, so an interrupted run leaves nothing that looks finished.
    unfinished = folder / "unfinished"
    shutil.rmtree(unfinished, ignore_errors=True)
    unfinished.mkdir(parents=True)
    source = Source(seed, scale)
    for name in missing:
        print(f"writing {folder / name}", file=sys.stderr)
        source.start_stream(name)
        path = unfinished / name
        (write_file if path.suffix else write_folder)(path, INPUTS[name], source)
        path.rename(folder / name)
    unfinished.rmdir()


def write_file(path: Path, contents: Input, source: Source) -> None:
    with gzip.open(path, "wb", compresslevel=6) if path.suffix == ".gz" else path.open("wb") as out:
        out.write(contents.header)
        for chunk in contents.chunks(source):
            out.write(encoded(chunk))


def write_folder(path: Path, contents: Input, source: Source) -> None:
    path.mkdir()
    files = (rows for chunk in contents.chunks(source) for rows in chunk.iter_slices(ROWS_PER_SMALL_FILE))
    for number, rows in enumerate(files):
        (path / f"{number:05}.log").write_bytes(encoded(rows))


def encoded(rows: pl.DataFrame) -> bytes:
    text: str = rows.write_csv(include_header=False, quote_style="never")
    return text.encode()
