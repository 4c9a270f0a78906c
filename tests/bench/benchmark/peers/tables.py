"""The inputs as tables, under the names that queries use."""

from typing import NamedTuple

WHOLE_LINE = "\x01"
"""A separator that no input holds."""
X = [f"x{i}" for i in range(10)]
LINE: dict[str, type] = {"line": str}
APP: dict[str, type] = {"level": str, "service": str, "host": str, "time": str, "latency": int, "message": str}


class Table(NamedTuple):
    files: str
    separator: str
    columns: dict[str, type]


TABLES = {
    "lines": Table("app.log", WHOLE_LINE, LINE),
    "access": Table("access.log", WHOLE_LINE, LINE),
    "text": Table("text.txt", WHOLE_LINE, LINE),
    "app": Table("app.log", "\t", APP),
    "gzipped": Table("app.log.gz", "\t", APP),
    "parts": Table("parts/*.log", "\t", APP),
    "small": Table("small.log", "\t", APP),
    "huge": Table("huge.log", "\t", APP),
    "pages": Table("pagecounts.txt", " ", {"project": str, "title": str, "views": int, "size": int}),
    "edges": Table("edges.txt", " ", {"src": int, "dst": int}),
    "sales": Table("sales.txt", " ", {"customer": int, "amount": int}),
    "points": Table("points.txt", " ", dict.fromkeys(["y", *X], float)),
    "piped": Table("/dev/stdin", "\t", APP),
}
